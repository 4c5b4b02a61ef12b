//! Promise 7: no idle object is out of another thread's reach.

use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use bandolier::{Error, Growth};

use crate::support::ledger::Ledger;
use crate::support::threads::{elsewhere, race, with_parked};
use crate::support::{Kind, counts, fill, numbers, until_error};

/// How many idle objects a call on a pool without `max` may have in hand.
const IN_HAND: usize = 32;

/// The most leases that `hand_over` has out: one at each end, and a full channel.
const IN_TRANSIT: usize = 34;

/// Takes many leases on this thread, and drops them on another.
fn hand_over<L: Send>(acquire: impl Fn() -> L) {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(IN_TRANSIT - 2);
        scope.spawn(|| receiver.into_iter().for_each(drop));
        for _ in 0..10_000 {
            sender.send(acquire()).unwrap();
        }
    });
}

#[test]
fn exhausted_means_that_every_object_is_leased_live_or_pending() {
    let pool = numbers().max(3).build().unwrap();
    let _view = pool.pin();
    let lease = pool.acquire().unwrap();
    pool.release(fill(&pool, 2)[0]);
    assert_eq!(pool.acquire().unwrap_err(), Error::Exhausted);
    assert_eq!(pool.acquire_owned().unwrap_err(), Error::Exhausted);
    assert_eq!(pool.spawn(|_| unreachable!()), Err(Error::Exhausted));
    assert_eq!(counts(pool.stats()), [0, 1, 1, 1]);
    drop(lease);
    assert!(pool.acquire().is_ok());
}

#[test]
fn a_thread_that_leases_one_and_parks_leaves_the_other_31() {
    for prewarm in [0, 32] {
        let pool = numbers().prewarm(prewarm).max(32).build().unwrap();
        let take_all = || until_error(|| pool.acquire());
        let keep_one = |_| take_all().pop().unwrap();
        assert_eq!(with_parked(1, keep_one, take_all).len(), 31);
    }
}

#[test]
fn objects_returned_on_many_threads_all_come_back_to_one() {
    let pool = numbers().prewarm(300).max(300).build().unwrap();
    let lease_some = |count| drop(Vec::from_iter((0..count).map(|_| pool.acquire().unwrap())));
    race(20, |_| lease_some(15));
    with_parked(100, lease_some, || {
        assert_eq!(until_error(|| pool.acquire()).len(), 300);
        assert_eq!(elsewhere(|| pool.trim(0)), 300);
    });
}

#[test]
fn n_threads_with_one_lease_each_never_exhaust_a_pool_of_n() {
    for threads in [2, 3, 8, 100] {
        for prewarm in [0, threads] {
            let pool = numbers().prewarm(prewarm).max(threads).build().unwrap();
            race(threads, |_| {
                for _ in 0..100_000 / threads {
                    *pool.acquire().unwrap() += 1;
                }
            });
            let uses: u64 = until_error(|| pool.acquire()).iter().map(|n| **n).sum();
            assert_eq!(uses as usize, 100_000 / threads * threads);
        }
    }
}

#[test]
fn leases_that_always_end_on_another_thread_never_exhaust_the_pool() {
    let pool = numbers().max(IN_TRANSIT).build().unwrap();
    hand_over(|| pool.acquire().unwrap());
    assert_eq!(counts(pool.stats())[1..], [0; 3]);
}

#[test]
fn a_lease_that_meets_a_full_cache_is_available_before_any_other_object_moves() {
    let pool = numbers().max(100).build().unwrap();
    let mut leases = Vec::from_iter((0..65).map(|_| pool.acquire().unwrap()));
    *leases[64] = 7;
    drop(leases);
    // It did not wait for room in the cache, where it would be on top.
    let values = Vec::from_iter(until_error(|| pool.acquire()).iter().map(|n| **n));
    assert!(
        values.iter().position(|&n| n == 7) >= Some(32),
        "{values:?}"
    );
}

#[test]
fn an_uncapped_pool_does_not_grow_while_another_thread_has_objects_cached() {
    for returned in [1, 63, 64, 65, 96, 127, 128, 129, 1_000] {
        let pool = numbers().build().unwrap();
        let lease_all = || Vec::from_iter((0..returned).map(|_| pool.acquire().unwrap()));
        let _leases = with_parked(1, |_| drop(lease_all()), lease_all);
        assert_eq!(pool.stats().capacity, returned);
    }
}

#[test]
fn growing_or_collecting_on_a_thread_keeps_nothing_from_trim() {
    for collects in [false, true] {
        let pool = numbers().growth(Growth::Step(1_000)).build().unwrap();
        let work = |_| match collects {
            true => assert_eq!(pool.release_batch(fill(&pool, 1_000)), pool.collect()),
            false => drop(pool.acquire()),
        };
        assert_eq!(with_parked(1, work, || pool.trim(0)), 1_000);
    }
}

#[test]
fn trim_and_closing_reach_what_running_workers_have_cached() {
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let (pool, all) = (kind.of(ledger.builder()).build().unwrap(), Barrier::new(4));
        let (spawner, left) = (pool.spawner(), Mutex::new(Some(pool)));
        race(4, |worker| {
            drop(([(); 50].map(|()| spawner.acquire().unwrap()), all.wait()));
            all.wait();
            if worker == 0 {
                let pool = left.lock().unwrap().take().unwrap();
                let dropped = (
                    pool.trim(10),
                    ledger.objects(),
                    drop(pool),
                    ledger.objects(),
                );
                all.wait();
                return assert_eq!(dropped, (190, 10, (), 0));
            }
            all.wait();
        });
    }
}

#[test]
fn a_thread_that_runs_dry_leaves_another_what_it_does_not_need() {
    let (pool, turn) = (numbers().build().unwrap(), Barrier::new(2));
    let lease = |count| Vec::from_iter((0..count).map(|_| pool.acquire().unwrap()));
    let addresses = |count| Vec::from_iter(lease(count).iter().map(|it| (&raw const **it).addr()));
    race(2, |me| {
        let first = (me == 0).then(|| addresses(8));
        turn.wait();
        let stolen = (me == 1).then(|| lease(1));
        turn.wait();
        // Its own cache gives them in the reverse order of their return, and another's would not.
        if let Some(first) = first {
            assert!(addresses(7).iter().eq(first[1..].iter().rev()));
        }
        turn.wait();
        drop(stolen);
    });
}

#[test]
fn a_producer_reuses_what_its_consumer_drops() {
    let pool = numbers().build().unwrap();
    hand_over(|| pool.acquire_owned().unwrap());
    assert!(
        pool.stats().capacity <= IN_TRANSIT + 2 * IN_HAND,
        "{}",
        pool.stats()
    );
}
