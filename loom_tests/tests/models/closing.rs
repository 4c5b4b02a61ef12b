//! Dropping the pool while spawners work. The harness checks that everything is dropped just once.

use std::sync::Mutex;

use bandolier::{EndReason, Error};

use crate::support::*;

#[test]
fn publish_against_closing() {
    model(5, || {
        let ends = Ends::default();
        let pool = build(ends.watch(fixed(1)));
        let mut lease = pool.acquire_owned().unwrap();
        let publish = || {
            lease.set(7);
            lease.publish()
        };
        race(warm(&pool), || drop(pool), publish);
        assert_eq!(ends.all(), [EndReason::Closed]);
    });
}

#[test]
fn returning_a_lease_against_closing() {
    model(4, || {
        let pool = build(fixed(1));
        let mut lease = pool.acquire_owned().unwrap();
        race(warm(&pool), || drop(pool), move || lease.bump());
    });
}

/// The fast paths learn of the closing through flags that order nothing.
#[test]
fn cached_object_against_closing() {
    model(2, || {
        let pool = build(uncapped(1));
        fill_cache(&pool, 1);
        let spawner = pool.spawner();
        let lease = || spawner.acquire().map(|mut lease| lease.bump());
        let _ = race(warm(&pool), lease, || drop(pool));
        assert_eq!(lease(), Err(Error::Closed));
    });
}

/// The closing must not miss a new shard, whose fast paths would stay open.
#[test]
fn first_lease_of_a_thread_against_closing() {
    model(1, || {
        let pool = build(uncapped(1));
        let spawner = pool.spawner();
        let (lease, ()) = race(cold, || spawner.acquire(), || drop(pool));
        drop(lease);
        assert_eq!(spawner.acquire().err(), Some(Error::Closed));
        drop(spawner);
        assert_eq!(probes_alive(), 0);
    });
}

fn spawn_against_closing(builder: Builder) {
    let ends = Ends::default();
    let pool = build(ends.watch(builder));
    let spawner = pool.spawner();
    let spawn = move || spawner.spawn(Probe::bump);
    match race(warm(&pool), || drop(pool), spawn).1 {
        Ok(_) => assert_eq!(ends.all(), [EndReason::Closed]),
        Err(error) => assert_eq!((error, ends.all()), (Error::Closed, vec![])),
    }
}

#[test]
fn growth_against_closing() {
    model(3, || spawn_against_closing(uncapped(1)));
}

#[test]
fn spawn_from_a_fixed_pool_against_closing() {
    model(4, || spawn_against_closing(fixed(1)));
}

#[test]
fn release_and_reclaim_against_closing() {
    model(1, || {
        let ends = Ends::default();
        let pool = build(ends.watch(fixed(1)));
        let (handle, spawner) = (spawn(&pool, 7), pool.spawner());
        let churn = move || (spawner.release(handle), spawner.acquire().is_ok());
        let ((), (won, leased)) = race(warm(&pool), || drop(pool), churn);
        let mut expected = vec![[EndReason::Closed, EndReason::Released][usize::from(won)]];
        expected.extend(leased.then_some(EndReason::Returned));
        assert_eq!(ends.all(), expected);
    });
}

#[test]
fn invoke_against_closing() {
    model(2, || {
        let pool = with_events(fixed(1));
        let (handle, spawner) = (spawn(&pool, 7), pool.spawner());
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let invoke = move || spawner.invoke(handle, ms(1), Probe::new(2));
        let ((), result) = race(warm(&pool), || drop(pool), invoke);
        assert!(matches!(result, Ok(_) | Err(Error::Closed)), "{result:?}");
    });
}

#[test]
fn last_two_users_leave() {
    model(5, || {
        let ends = Ends::default();
        let pool = build(ends.watch(uncapped(2)));
        let [a, b] = [(); 2].map(|()| pool.acquire_owned().unwrap());
        drop(pool);
        let finish = |mut lease: bandolier::OwnedLease<Probe>| {
            lease.set(7);
            lease.publish()
        };
        race(cold, || finish(a), || finish(b));
        assert_eq!(ends.all(), [EndReason::Closed; 2]);
    });
}

/// The last sweep runs a hook that hands a new spawner to another thread.
#[test]
fn last_sweep_against_a_user_that_its_hook_revives() {
    model(4, || {
        let (sender, receiver) = loom::sync::mpsc::channel();
        let sender = Mutex::new(Some(sender));
        let pool = build(fixed(2).on_release(move |object, end| {
            object.bump();
            let first = sender.lock().unwrap().take();
            if let Some(sender) = first {
                sender.send(end.spawner().clone()).unwrap();
            }
        }));
        let leases = [(); 2].map(|()| pool.acquire_owned().unwrap());
        let last = pool.spawner();
        drop(pool);
        let [_, second] = leases.map(|lease| lease.publish());
        let revived = move || {
            let spawner = receiver.recv().unwrap();
            spawner.release(second);
            assert_eq!(spawner.acquire().err(), Some(Error::Closed));
        };
        race(cold, || drop(last), revived);
    });
}

/// A pool with `on_release` has a fast path of its own for that.
#[test]
fn returning_a_lease_through_a_hook_against_closing() {
    model(3, || {
        let ends = Ends::default();
        let pool = build(ends.watch(fixed(1)));
        let mut lease = pool.acquire_owned().unwrap();
        race(warm(&pool), move || lease.bump(), || drop(pool));
        assert_eq!(ends.all(), [EndReason::Returned]);
    });
}
