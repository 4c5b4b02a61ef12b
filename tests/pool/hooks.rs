//! Promise 5: objects are reused, and their hooks pair and run where the docs say.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use bandolier::{Budget, EndReason, Error, Pool, Reclaim};

use crate::support::ledger::{Ledger, Site};
use crate::support::threads::{elsewhere, race};
use crate::support::{Kind, MS, fill, numbers};

#[test]
fn a_buffer_keeps_its_allocation_however_it_comes_back() {
    for kind in Kind::BOTH {
        let builder = kind.of(Pool::builder(Vec::<u8>::new));
        let pool = builder.on_acquire(Vec::clear).build().unwrap();
        let mut first = pool.acquire().unwrap();
        first.resize(4096, 1);
        let storage = (first.as_ptr(), first.capacity());
        let check = |buffer: &mut Vec<u8>| {
            assert_eq!((buffer.as_ptr(), buffer.capacity()), storage);
            assert!(buffer.is_empty());
            buffer.push(1);
        };
        drop(first);

        check(&mut pool.acquire_owned().unwrap());
        pool.release(pool.spawn(check).unwrap());
        pool.spawn_for(MS, check).unwrap();
        pool.advance(MS);
        check(&mut pool.acquire().unwrap());
    }
}

#[test]
fn prewarming_creates_objects_but_runs_no_hook() {
    let ledger = Ledger::default();
    let pool = ledger.builder().prewarm(20).build().unwrap();
    assert_eq!(ledger.objects(), 20);
    drop(pool);
    assert_eq!(ledger.calls(Site::Release), 0);
    ledger.assert_settled();
}

#[test]
fn hooks_run_in_the_order_of_a_slots_life() {
    let pool = Pool::builder(|| vec!["create"])
        .on_acquire(|log| log.push("acquire"))
        .on_release(|log, _| log.push("release"))
        .ready(|log| {
            log.push("ready");
            true
        })
        .build()
        .unwrap();
    pool.release(pool.spawn(|log| log.push("init")).unwrap());
    let life = ["create", "acquire", "init", "release", "ready", "acquire"];
    assert_eq!(*pool.acquire().unwrap(), life);
}

#[test]
fn on_release_is_told_how_and_which_object_ended() {
    let (log, ends) = mpsc::channel();
    let pool = numbers()
        .on_release(move |_, end| log.send((end.reason(), end.handle())).unwrap())
        .build()
        .unwrap();

    drop(pool.acquire().unwrap());
    drop(pool.acquire_owned().unwrap());
    let named = pool.acquire().unwrap().handle();
    let released = pool.spawn_for(MS, |_| {}).unwrap();
    pool.release(released);
    let expired = pool.spawn_for(MS, |_| {}).unwrap();
    pool.advance(MS);
    let closed = pool.spawn(|_| {}).unwrap();
    drop(pool);

    let expected = [
        (EndReason::Returned, None),
        (EndReason::Returned, None),
        (EndReason::Returned, Some(named)),
        (EndReason::Released, Some(released)),
        (EndReason::Expired, Some(expired)),
        (EndReason::Closed, Some(closed)),
    ];
    assert_eq!(ends.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn hooks_pair_across_threads_and_every_way_of_ending() {
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let pool = kind.of(ledger.builder()).build().unwrap();
        race(4, |_| {
            for _ in 0..500 {
                drop(pool.acquire().unwrap());
                pool.release(pool.spawn(|_| {}).unwrap());
                pool.spawn_for(MS, |_| {}).unwrap();
                pool.spawn(|_| {}).unwrap();
                pool.advance(MS);
            }
        });
        pool.advance(MS);
        drop(pool);
        assert_eq!(ledger.ends(), [2_000; 4]);
        ledger.assert_settled();
    }
}

#[test]
fn under_manual_only_collect_a_dropped_lease_and_closing_run_on_release() {
    let ledger = Ledger::default();
    let builder = ledger.builder().max(3).reclaim(Reclaim::Manual);
    let pool = builder.build().unwrap();
    pool.release(pool.spawn(|_| {}).unwrap());
    pool.spawn_for(MS, |_| {}).unwrap();
    let lease = pool.acquire().unwrap();

    pool.advance(MS);
    assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
    assert!(pool.spawn_batch(2, |_, _, _| {}).is_err());
    assert_eq!((pool.pin().iter().count(), pool.trim(0)), (0, 0));
    assert_eq!((pool.release_all(), pool.stats().pending_kill), (0, 2));
    assert_eq!(ledger.ends(), [0; 4]);

    elsewhere(|| drop(lease));
    assert_eq!(ledger.ends(), [1, 0, 0, 0]);
    pool.collect();
    assert_eq!(ledger.ends(), [1, 1, 1, 0]);
    pool.release(pool.spawn(|_| {}).unwrap());
    drop(pool);
    assert_eq!(ledger.ends(), [1, 2, 1, 0]);
}

#[test]
fn under_manual_a_budget_of_100_runs_100_hooks_on_the_callers_thread() {
    for kind in Kind::BOTH {
        let threads = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&threads);
        let pool = kind
            .of(numbers())
            .reclaim(Reclaim::Manual)
            .on_release(move |_, _| log.lock().unwrap().push(thread::current().id()))
            .build()
            .unwrap();
        race(4, |_| {
            for _ in 0..2_500 {
                pool.release(fill(&pool, 1)[0]);
            }
        });
        for _ in 0..100 {
            assert_eq!(pool.collect_within(Budget::objects(100)), 100);
            let ran_on = std::mem::take(&mut *threads.lock().unwrap());
            assert_eq!(ran_on, [thread::current().id(); 100]);
        }
        assert_eq!(pool.collect(), 0);
    }
}

#[test]
fn a_discarded_object_is_dropped_with_no_hook_and_replaced_even_if_growth_is_off() {
    let ledger = crate::support::ledger::Ledger::default();
    let builder = ledger
        .builder()
        .prewarm(1)
        .max(1)
        .growth(bandolier::Growth::Off);
    let pool = builder.build().unwrap();
    let mut lease = pool.acquire().unwrap();
    let h = lease.handle();
    bandolier::Lease::discard(lease);
    assert_eq!((ledger.objects(), pool.stats().capacity), (0, 0));
    let mut owned = pool.acquire_owned().unwrap();
    assert_ne!(owned.handle(), h);
    drop(pool);
    bandolier::OwnedLease::discard(owned);
    assert_eq!((ledger.objects(), ledger.ends()), (0, [0; 4]));
}
