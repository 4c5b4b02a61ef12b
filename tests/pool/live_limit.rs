//! `max_live` and `replace_oldest`.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};

use bandolier::{Error, Lease, Pool};

use crate::support::ledger::{Ledger, Site, survive};
use crate::support::threads::{meanwhile, race};
use crate::support::{SECOND, fill, numbers, panic_of, sorted, timed, until_error};

fn values<E>(pool: &Pool<u64, E>) -> Vec<u64> {
    sorted(pool.pin().iter().map(|(_, &n)| n))
}

#[test]
fn each_of_80_enemies_can_be_replaced_in_one_loop_under_a_limit_of_100() {
    let pool = numbers().max_live(100).build().unwrap();
    fill(&pool, 80);
    for (h, &n) in &pool.pin() {
        pool.release(h);
        pool.spawn(|new| *new = n + 100).unwrap();
    }
    assert_eq!(values(&pool), Vec::from_iter(100..180));
    assert_eq!(until_error(|| pool.acquire()).len(), 20);
}

#[test]
fn an_expiring_object_has_given_up_its_place_in_its_own_handler() {
    let pool = numbers().max_live(1).build().unwrap();
    pool.spawn_for(SECOND, |_| {}).unwrap();
    let mut calls = 0;
    pool.advance_with(5 * SECOND, |_, due| {
        calls += usize::from(due.spawner().spawn_for(SECOND, |_| {}).is_ok());
    });
    assert_eq!(calls, 5);
}

#[test]
fn every_way_of_ending_a_use_gives_its_place_back() {
    let ledger = Ledger::default();
    let mut pool = ledger.builder().max_live(1).build().unwrap();
    drop(pool.acquire().unwrap());
    Lease::discard(pool.acquire().unwrap());
    panic_of(|| pool.spawn(|_| panic!("init")));
    ledger.arm(Site::Acquire, 0);
    assert!(survive(|| pool.spawn(|_| {})).is_none());
    pool.spawn_for(SECOND, |_| {}).unwrap();
    pool.advance(SECOND);
    pool.remove(pool.spawn(|_| {}).unwrap()).unwrap();
    pool.spawn(|_| {}).unwrap();
    assert_eq!(pool.acquire().unwrap_err(), Error::Exhausted);
}

#[test]
fn the_oldest_goes_only_at_the_limit_and_takes_its_timers_along() {
    let pool = timed().max_live(3).replace_oldest().build().unwrap();
    let music = pool.spawn(|n| *n = 0).unwrap();
    pool.invoke(music, 1_000 * SECOND, 0).unwrap();
    for _ in 0..100 {
        pool.spawn_for(SECOND, |n| *n = 9).unwrap();
        pool.advance_with(SECOND, |_, _| {});
    }
    let (mut late, _view) = (pool.acquire().unwrap(), pool.pin());
    pool.insert(1).unwrap();
    *late = 2;
    late.publish();
    assert_eq!(values(&pool), [0, 1, 2]);
    for next in 3..50 {
        pool.insert(next).unwrap();
        assert_eq!(values(&pool), [next - 2, next - 1, next]);
    }
    assert_eq!(pool.stats().timers, 0);
    assert_eq!((until_error(|| pool.acquire()).len(), pool.len()), (3, 0));
}

#[test]
fn a_spawn_that_must_fail_for_max_replaces_nothing() {
    let pool = numbers()
        .max(2)
        .max_live(2)
        .replace_oldest()
        .build()
        .unwrap();
    fill(&pool, 5);
    let view = pool.pin();
    assert_eq!(pool.insert(9).unwrap_err().error(), Error::Exhausted);
    drop(view);
    assert_eq!(values(&pool), [3, 4]);
}

#[test]
fn impossible_settings_and_snapshots_are_named() {
    let error = numbers().replace_oldest().build().unwrap_err();
    assert_eq!(error, Error::ReplaceOldestWithoutMaxLive);
    let none = numbers().max_live(0).replace_oldest().build().unwrap();
    assert_eq!(none.spawn(|_| {}), Err(Error::Exhausted));

    let mut pool = numbers().build().unwrap();
    fill(&pool, 3);
    let saved = pool.snapshot().unwrap();
    let error = numbers().max_live(2).build_from(&saved).unwrap_err();
    assert_eq!(error, Error::SnapshotOverMaxLive);
    // It has kept no order, so the lowest slots count as the oldest.
    let loaded = numbers()
        .max_live(3)
        .replace_oldest()
        .build_from(&saved)
        .unwrap();
    loaded.insert(3).unwrap();
    assert_eq!(values(&loaded), [1, 2, 3]);
}

#[test]
fn racing_spawns_replace_one_object_each_in_bounded_memory() {
    let ended = Arc::new(AtomicUsize::new(0));
    let (count, builder) = (ended.clone(), numbers().max_live(32).replace_oldest());
    let pool = builder
        .on_release(move |_, _| _ = count.fetch_add(1, Relaxed))
        .build()
        .unwrap();
    race(4, |thread| {
        for serial in 0..10_000 {
            pool.spawn(|n| *n = serial * 4 + thread as u64).unwrap();
        }
    });
    pool.collect();
    assert_eq!((pool.len(), ended.load(Relaxed)), (32, 40_000 - 32));
    assert!(pool.stats().capacity < 1_000);
    // What is left of each thread's objects is its latest.
    let left = values(&pool);
    assert!(
        left.iter()
            .all(|n| n + 4 >= 40_000 || left.contains(&(n + 4)))
    );
}

#[test]
fn a_snapshot_that_races_with_spawns_is_within_the_limit_and_in_order() {
    let builder = || numbers().max_live(50).replace_oldest();
    let mut pool = builder().max(5_000).build().unwrap();
    let (spawner, serial) = (pool.spawner(), AtomicUsize::new(0));
    let spawn = |_| _ = spawner.insert(serial.fetch_add(1, Relaxed) as u64);
    meanwhile(1, spawn, || {
        for _ in 0..100 {
            let loaded = builder().build_from(&pool.snapshot().unwrap()).unwrap();
            let before = values(&loaded);
            (0..60 - before.len()).for_each(|_| _ = loaded.insert(u64::MAX).unwrap());
            assert!(values(&loaded).starts_with(&before[before.len().min(10)..]));
        }
    });
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_waiter_is_woken_when_the_view_goes_that_kept_it_from_replacing_at_max() {
    let builder = numbers().max(1).max_live(1).replace_oldest();
    let pool = builder.waitable().build().unwrap();
    fill(&pool, 1);
    let (view, wakes) = (pool.pin(), Arc::new(Wakes::default()));
    let (waker, mut wait) = (Waker::from(wakes.clone()), pin!(pool.acquire_async()));
    let mut poll = || wait.as_mut().poll(&mut Context::from_waker(&waker));
    assert!(poll().is_pending() && wakes.0.load(Relaxed) == 0);
    drop(view);
    assert_eq!(wakes.0.load(Relaxed), 1);
    assert!(matches!(poll(), Poll::Ready(Ok(_))));
}

#[test]
fn a_waiter_is_woken_for_a_place_and_for_an_object_to_replace() {
    for replaces in [false, true] {
        let builder = numbers().max_live(1).waitable();
        let pool = if replaces {
            builder.replace_oldest()
        } else {
            builder
        }
        .build()
        .unwrap();
        let (lease, wakes) = (pool.acquire().unwrap(), Arc::new(Wakes::default()));
        let (waker, mut wait) = (Waker::from(wakes.clone()), pin!(pool.acquire_async()));
        let mut poll = || wait.as_mut().poll(&mut Context::from_waker(&waker));
        assert!(poll().is_pending() && poll().is_pending());
        assert_eq!(wakes.0.load(Relaxed), 0);
        let h = lease.publish();
        if !replaces {
            assert_eq!(wakes.0.load(Relaxed), 0);
            pool.release(h);
        }
        assert_eq!(wakes.0.load(Relaxed), 1);
        assert!(matches!(poll(), Poll::Ready(Ok(_))) && !pool.is_live(h));
    }
}

#[test]
fn a_spawn_that_races_with_the_release_of_the_only_object_finds_its_place() {
    let pool = numbers().max_live(1).replace_oldest().build().unwrap();
    meanwhile(
        1,
        |_| _ = pool.release_all(),
        || (0..50_000).for_each(|_| _ = pool.spawn(|_| {}).unwrap()),
    );
}
