//! A waiter against each way in which an object becomes free. A lost wake-up is a deadlock, which loom
//! reports.

use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use bandolier::{Error, Growth, Handle};
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::*;

fn wait<E>(pool: &Pool<E>) {
    pool.acquire_timeout(Duration::MAX).unwrap().bump();
}

fn waiter_against<R: Send, E: Event>(pool: &Pool<E>, free: impl FnOnce() -> R + Send) {
    race(warm(pool), || wait(pool), free);
}

fn one_live(builder: Builder) -> (Pool, Handle<Probe>) {
    full(builder.waitable())
}

#[test]
fn against_a_lease() {
    model(3, || {
        let pool = build(fixed(1).waitable());
        let mut lease = pool.acquire().unwrap();
        waiter_against(&pool, move || lease.bump());
    });
}

#[test]
fn against_a_release() {
    model(3, || {
        let (pool, handle) = one_live(fixed(1));
        waiter_against(&pool, || pool.release(handle));
    });
}

#[test]
fn against_an_expiry() {
    model(2, || {
        let (pool, handle) = one_live(fixed(1));
        pool.release_after(handle, ms(1));
        pool.advance(ms(0));
        waiter_against(&pool, || pool.advance(ms(1)));
    });
}

#[test]
fn against_a_view_that_goes() {
    model(3, || {
        let (pool, handle) = one_live(fixed(1));
        let view = pool.pin();
        pool.release(handle);
        waiter_against(&pool, || drop(view));
    });
}

/// The view has the object in its hands while it sets that apart as ripe.
#[test]
fn against_a_view_that_opens() {
    model(2, || {
        let (pool, handle) = one_live(fixed(1));
        pool.release(handle);
        waiter_against(&pool, || drop(pool.pin()));
    });
}

#[test]
fn against_a_hold_that_goes() {
    model(3, || {
        let (pool, handle) = one_live(fixed(1));
        let held = pool.hold(handle).unwrap();
        pool.release(handle);
        waiter_against(&pool, move || held.get());
    });
}

#[test]
fn against_a_handler_that_releases_its_object() {
    model(3, || {
        let pool = with_events(fixed(1).waitable());
        pool.invoke(spawn(&pool, 7), ms(1), Probe::new(1)).unwrap();
        fired(&pool, ms(0));
        let fire = || {
            pool.advance_with(ms(1), |it, due| {
                (pool.release(due.handle()), _ = it.get()).1
            })
        };
        waiter_against(&pool, fire);
    });
}

#[test]
fn against_a_collect() {
    model(2, || {
        let (pool, handle) = one_live(manual(1));
        pool.release(handle);
        waiter_against(&pool, || pool.collect());
    });
}

#[test]
fn against_a_removal() {
    model(2, || {
        let (mut pool, handle) = one_live(fixed(1));
        let spawner = pool.spawner();
        let wait = || spawner.acquire_timeout(Duration::MAX).is_ok();
        assert!(race(warm(&pool), wait, || pool.remove(handle)).0);
    });
}

#[test]
fn against_set_growth() {
    model(3, || {
        let pool = build(uncapped(1).max(2).growth(Growth::Off).waitable());
        spawn(&pool, 7);
        waiter_against(&pool, || pool.set_growth(Growth::Step(1)));
    });
}

/// The other call may have the object in its hands as the waiter searches.
#[test]
fn against_an_acquire_that_does_not_wait() {
    model(1, || {
        let (pool, handle) = one_live(fixed(1));
        pool.release(handle);
        waiter_against(&pool, || lease_once(&pool));
    });
}

/// The one that gives up is ahead in the queue, so it may be notified of the lease.
#[test]
fn against_a_lease_and_a_waiter_that_gives_up() {
    model(1, || {
        let pool = build(fixed(1).waitable());
        let (lease, mut first) = (pool.acquire().unwrap(), Box::pin(pool.acquire_async()));
        assert!(
            first
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
                .is_pending()
        );
        race3(warm(&pool), || drop(first), || wait(&pool), || drop(lease));
    });
}

/// Under loom, a limited time is up as soon as there is a need to sleep.
#[test]
fn a_timeout_against_a_lease() {
    model(2, || {
        let pool = build(fixed(1).waitable());
        let lease = pool.acquire().unwrap();
        let (got, ()) = race(
            warm(&pool),
            || pool.acquire_timeout(ms(1)).is_ok(),
            || drop(lease),
        );
        assert_eq!(pool.stats().exhausted, usize::from(!got));
        assert_available(&pool, 1);
    });
}

#[test]
fn against_closing() {
    model(2, || {
        let pool = build(fixed(0).waitable());
        let spawner = pool.spawner();
        let wait = || spawner.acquire_timeout(Duration::MAX).err();
        assert_eq!(
            race(warm(&pool), wait, || drop(pool)).0,
            Some(Error::Closed)
        );
    });
}

/// The waiter may have the object in its hands, refused, just as the collection looks for it.
#[test]
fn against_a_gate_that_opens_and_a_collect() {
    model(1, || {
        let is_open = Arc::new(AtomicBool::new(false));
        let gate = is_open.clone();
        let (pool, handle) = one_live(fixed(1).ready(move |_| gate.load(Relaxed)));
        pool.release(handle);
        assert_eq!(pool.collect(), 0);
        waiter_against(&pool, || (is_open.store(true, Relaxed), pool.collect()));
    });
}

/// `duplicate` has the object in its hands as it empties the rings and the bags.
#[test]
fn against_a_duplicate() {
    model(1, || {
        let (mut pool, handle) = one_live(fixed(1));
        let (spawner, view) = (pool.spawner(), pool.pin());
        pool.release(handle);
        assert_eq!(pool.collect(), 0);
        drop(view);
        let wait = || spawner.acquire_timeout(Duration::MAX).is_ok();
        assert!(race(warm(&pool), wait, || pool.duplicate().unwrap()).0);
    });
}
