//! The way from release to reuse: the rings, racing collectors and the `ready` gate.

use std::sync::{Arc, OnceLock};

use bandolier::{Budget, EndReason};

use crate::support::*;

#[test]
fn ring_push_against_a_claim() {
    model(5, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let (_, early) = race(warm(&pool), || pool.release(handle), || pool.collect());
        assert_eq!(early + pool.collect(), 1);
    });
}

/// A ring holds two, so the later releases write over the cells that the collector is reading.
#[test]
fn ring_wrap_against_a_claim() {
    model(3, || {
        let ends = Ends::default();
        let pool = build(ends.watch(manual(4)));
        let handles = [1, 2, 3, 4].map(|value| spawn(&pool, value));
        pool.release(handles[0]);
        pool.release(handles[1]);
        race(
            warm(&pool),
            || (pool.release(handles[2]), pool.release(handles[3])),
            || pool.collect(),
        );
        assert_available(&pool, 4);
        assert_eq!(ends.all()[..4], [EndReason::Released; 4]);
    });
}

#[test]
fn two_collectors() {
    model(3, || {
        let ends = Ends::default();
        let pool = build(ends.watch(manual(2)));
        pool.release_batch([spawn(&pool, 1), spawn(&pool, 2)]);
        let (a, b) = race(
            warm(&pool),
            || pool.collect_within(Budget::objects(1)),
            || pool.collect(),
        );
        assert!(a <= 1);
        assert_eq!((a + b + pool.collect(), ends.all().len()), (2, 2));
        assert_available(&pool, 2);
    });
}

#[test]
fn owners_reclaim_against_another_threads() {
    model(0, || {
        let pool = build(wiping(uncapped(1)));
        pool.release(spawn(&pool, 7));
        let take = || pool.acquire().unwrap();
        let (mut owner, mut other) = race(warm(&pool), take, take);
        assert_ne!(owner.handle(), other.handle());
        assert_eq!((owner.get(), other.get()), (0, 0));
        assert_eq!((probes_alive(), pool.collect()), (2, 0));
    });
}

/// A gate that refuses each object `refusals` times after its `on_release`.
fn gated(builder: Builder, refusals: u32) -> Pool {
    build(builder.ready(move |object| {
        object.bump();
        object.get() > refusals
    }))
}

#[test]
fn two_collectors_poll_the_gate() {
    model(4, || {
        let ends = Ends::default();
        let pool = gated(ends.watch(manual(1)), 2);
        pool.release(spawn(&pool, 7));
        assert_eq!(pool.collect(), 0);
        let (a, b) = race(warm(&pool), || pool.collect(), || pool.collect());
        assert_eq!(a + b + pool.collect() + pool.collect(), 1);
        assert_eq!(ends.all(), [EndReason::Released]);
        assert_eq!(pool.acquire().unwrap().get(), 3);
    });
}

#[test]
fn unready_lease_against_an_acquire_that_polls_the_gate() {
    model(4, || {
        let pool = gated(wiping(fixed(1)), 1);
        let lease = pool.acquire().unwrap();
        let ((), early) = race(warm(&pool), || drop(lease), || pool.acquire());
        let lease = early.or_else(|_| pool.acquire()).unwrap();
        assert_eq!(lease.get(), 2);
    });
}

#[test]
fn hook_releases_another_object_against_a_collector() {
    model(1, || {
        let child = Arc::new(OnceLock::new());
        let pool = build(manual(2).on_release({
            let child = child.clone();
            move |object, end| {
                object.set(0);
                end.spawner().release(*child.get().unwrap());
            }
        }));
        let parent = spawn(&pool, 1);
        child.set(spawn(&pool, 2)).unwrap();
        pool.release(parent);
        let (a, b) = race(warm(&pool), || pool.collect(), || pool.collect());
        assert_eq!(a + b + pool.collect() + pool.collect(), 2);
    });
}

/// Each collector takes objects from the gate and puts them back, and none may be lost on the way.
#[test]
fn two_collectors_poll_several_objects_at_the_gate() {
    model(1, || {
        let pool = gated(wiping(manual(3)), 2);
        pool.release_batch([1, 2, 3].map(|value| spawn(&pool, value)));
        assert_eq!(pool.collect(), 0);
        let (a, b) = race(warm(&pool), || pool.collect(), || pool.collect());
        assert_eq!(a + b + pool.collect() + pool.collect(), 3);
    });
}
