//! A hold keeps one object from being reclaimed, and no other.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bandolier::{Builder, Error, Handle, Pool, State};

use crate::support::ledger::Ledger;
use crate::support::threads::{elsewhere, meanwhile, race};
use crate::support::{Kind, MS, counts, fill, numbers, until_error};

#[test]
fn one_held_session_keeps_no_other_from_coming_and_going() {
    for builder in [
        numbers(),
        Builder::by_value(),
        numbers().on_release(|n, _| *n = 0),
    ] {
        let pool = builder.max(2).build().unwrap();
        let h = pool.insert(7).unwrap();
        let held = pool.hold(h).unwrap();
        assert!(pool.release(h) && pool.hold(h).is_none());
        for n in 0..5_000 {
            assert!(pool.release(pool.insert(n).unwrap()));
        }
        pool.insert(0).unwrap();
        assert_eq!(pool.insert(0).unwrap_err().error(), Error::Exhausted);
        assert_eq!((*held, pool.state(h)), (7, State::PendingKill));
        drop(held);
        assert_eq!(pool.insert(0).map(Handle::index), Ok(h.index()));
    }
}

#[test]
fn the_hook_waits_for_the_last_hold_and_is_not_run_by_it() {
    let ledger = Ledger::default();
    let pool = Arc::new(ledger.builder().build().unwrap());
    let h = pool.spawn_for(MS, |probe| probe.value = 7).unwrap();
    let (first, owned) = (pool.hold(h).unwrap(), pool.hold_owned(h).unwrap());
    pool.advance(MS);
    assert_eq!(pool.collect(), 0);
    let (second, also_owned) = (first.clone(), owned.clone());
    elsewhere(|| drop((first, owned)));
    drop(also_owned);
    assert_eq!((pool.collect(), second.value), (0, 7));

    // It is ripe already, so a later view does not hold it back.
    let _view = pool.pin();
    drop(second);
    assert_eq!(ledger.ends(), [0; 4]);
    assert_eq!((pool.collect(), ledger.ends()), (1, [0, 0, 1, 0]));
}

#[test]
fn an_owned_hold_keeps_its_pool_open() {
    let ledger = Ledger::default();
    let pool = Arc::new(ledger.builder().build().unwrap());
    let held = pool.hold_owned(pool.spawn(|_| {}).unwrap()).unwrap();
    drop(pool);
    assert!(held.in_use);
    elsewhere(|| drop(held));
    assert_eq!(ledger.ends(), [0, 0, 0, 1]);
    ledger.assert_settled();
}

#[test]
fn a_forgotten_hold_leaks_one_object_until_the_pool_closes() {
    let ledger = Ledger::default();
    for builder in [ledger.timed(), Ledger::by_value()] {
        let pool = builder.max(10).build().unwrap();
        let (_spawner, h) = (pool.spawner(), pool.insert(ledger.probe()).unwrap());
        mem::forget(pool.hold(h));
        for _ in 0..3 {
            pool.release_all();
            pool.collect();
            pool.trim(0);
            assert_eq!(counts(pool.stats()), [0, 0, 0, 1]);
            assert_eq!(until_error(|| pool.insert(ledger.probe())).len(), 9);
        }
        drop(pool);
        ledger.assert_settled();
    }
}

#[test]
fn removing_or_copying_clears_a_forgotten_hold() {
    for builder in [numbers(), Builder::by_value()] {
        let mut pool = builder.max(1).build().unwrap();
        let h = pool.insert(7).unwrap();
        mem::forget(pool.hold(h));
        let copy = pool.duplicate().unwrap();
        assert!(copy.release(h) && copy.collect() == 1);

        assert_eq!(pool.remove(h), Some(7));
        assert!(pool.release(pool.insert(8).unwrap()) && pool.collect() == 1);
    }
}

#[test]
fn many_holds_at_once_each_keep_their_own() {
    for kind in Kind::BOTH {
        let pool = kind
            .of(numbers())
            .on_release(|n, _| *n = u64::MAX)
            .build()
            .unwrap();
        let handles = fill(&pool, 30_000);
        let holds = Vec::from_iter(handles.iter().step_by(3).map(|&h| pool.hold(h).unwrap()));
        pool.release_all();
        assert_eq!(pool.collect(), 20_000);
        assert!(holds.iter().map(|hold| **hold).eq((0..30_000).step_by(3)));
        drop(holds);
        assert_eq!(pool.collect(), 10_000);
    }
}

#[test]
fn holders_that_race_with_reuse_read_their_own_object_and_lose_none() {
    let pool = Builder::<Box<u64>>::by_value().max(4).build().unwrap();
    let latest = AtomicU64::new(0);
    let read = |_| {
        let held = Handle::from_bits(latest.load(Relaxed)).and_then(|h| pool.hold(h));
        let seen = held.as_ref().map(|n| ***n);
        std::thread::yield_now();
        assert_eq!(held.map(|n| **n), seen);
    };
    let replace = |n| {
        if let Ok(h) = pool.insert(Box::new(n)) {
            Handle::from_bits(latest.swap(h.to_bits(), Relaxed)).map(|old| pool.release(old));
        }
    };
    meanwhile(2, read, || race(2, |_| (0..50_000).for_each(replace)));
    pool.release_all();
    assert_eq!(until_error(|| pool.insert(Box::new(0))).len(), 4);
}

#[test]
fn a_handle_of_another_pool_holds_nothing() {
    let (pool, other) = (Pool::<u64>::by_value(), numbers().build().unwrap());
    pool.insert(1).unwrap();
    assert!(
        fill(&other, 2_000)
            .into_iter()
            .all(|h| pool.hold(h).is_none())
    );
}
