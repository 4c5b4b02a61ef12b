//! What the public API cannot show, or takes too long to reach: the end of a slot's generations and
//! of its count of holds, and the work that a call leaves undone.

use std::collections::HashSet;
use std::panic::catch_unwind;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use crate::raw::holds::MAX_HOLDS;
use crate::raw::util::set::BATCH;
use crate::raw::word::{MAX_GENERATION, Phase, Word};
use crate::{Error, Growth, Handle, Pool, State};

/// A fixed pool of one object, whose slot has `left` generations before its last.
fn nearly_worn_out(left: u32) -> Pool<u32> {
    let builder = Pool::builder(|| 0).prewarm(1).max(1).growth(Growth::Off);
    let pool = builder.build().unwrap();
    let spawner = pool.spawner();
    let slots = &spawner.core().store.slots;
    let generation = (slots.first_generation + 2 * MAX_GENERATION - 2 - left) % MAX_GENERATION + 1;
    slots
        .get(0)
        .unwrap()
        .set(Word::new(generation, Phase::Idle));
    pool
}

fn a_worn_out_slot_is_replaced(cycle: impl Fn(&Pool<u32>) -> Handle<u32>) {
    let pool = nearly_worn_out(3);
    let handles: Vec<_> = (0..10).map(|_| cycle(&pool)).collect();
    let indices: Vec<_> = handles.iter().map(|handle| handle.index()).collect();
    assert_eq!(indices, [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]);
    assert_eq!(handles.iter().collect::<HashSet<_>>().len(), 10);

    pool.spawn(|_| {}).unwrap();
    assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
    assert_eq!((pool.stats().capacity, pool.stats().live), (1, 1));
    assert!(handles.iter().all(|&old| pool.state(old) == State::Gone));
}

#[test]
fn released_objects_wear_a_slot_out() {
    a_worn_out_slot_is_replaced(|pool| {
        let handle = pool.spawn(|_| {}).unwrap();
        assert!(pool.release(handle));
        handle
    });
}

#[test]
fn dropped_leases_wear_a_slot_out() {
    a_worn_out_slot_is_replaced(|pool| pool.acquire().unwrap().handle());
}

#[test]
fn a_duplicate_does_not_revive_a_worn_out_slot() {
    let mut pool = nearly_worn_out(0);
    let mut lease = pool.acquire_owned().unwrap();
    let last = lease.handle();
    let while_leased = pool.duplicate().unwrap();
    drop(lease);
    for copy in [while_leased, pool.duplicate().unwrap()] {
        assert_eq!(copy.spawn(|_| {}).map(Handle::index), Ok(1));
        assert_eq!(copy.state(last), State::Gone);
    }
}

#[test]
fn removals_wear_a_slot_out() {
    let mut pool = nearly_worn_out(3);
    let mut cycle = |n| {
        let handle = pool.insert(n).unwrap();
        assert_eq!(pool.remove(handle), Some(n));
        handle.index()
    };
    assert!((0..6).map(&mut cycle).eq([0, 0, 0, 0, 1, 1]));
}

#[test]
fn one_hold_too_many_is_a_panic_that_leaves_the_count_as_it_was() {
    let mut pool = Pool::by_value();
    let (handle, spawner) = (pool.insert(7).unwrap(), pool.spawner());
    let count = spawner.core().store.holds.count(0, || 1).unwrap();
    count.add_forgotten(MAX_HOLDS - 1);
    for _ in 0..2 {
        let last = pool.hold(handle).unwrap();
        assert!(catch_unwind(|| drop(last.clone())).is_err());
        assert!(catch_unwind(|| drop(pool.hold(handle))).is_err());
    }
    assert_eq!(pool.remove(handle), Some(7));
}

#[test]
fn a_view_that_opens_after_many_releases_moves_none_of_them_and_holds_none_back() {
    let pool = Pool::new(|| 0);
    pool.spawn_batch(10_240, |_, _, _| {}).unwrap();
    let view = pool.pin();
    pool.release_all();
    drop(view);
    let _view = pool.pin();
    // The last few were still in the ring.
    assert_eq!(pool.core().store.limbo.len_bound(), 10_240 - BATCH);
    assert_eq!(pool.collect(), 10_240);
}

#[test]
fn an_advance_does_not_visit_the_threads_that_have_gone() {
    const THREADS: usize = 200;
    let (pool, all) = (Pool::new(|| 0), Barrier::new(THREADS));
    thread::scope(|scope| {
        let spawn = || (pool.spawn_for(Duration::from_secs(1), |_| {}), all.wait());
        let threads = Vec::from_iter((0..THREADS).map(|_| scope.spawn(spawn)));
        threads.into_iter().for_each(|it| _ = it.join().unwrap());
    });
    let shards = &pool.core().store.shards;
    assert!(shards.active().count() >= THREADS);
    pool.advance(Duration::ZERO);
    // The threads of other tests may have taken a few of their ids over.
    assert!(shards.active().count() < THREADS / 4);
    assert_eq!(pool.stats().timers, THREADS);
    pool.advance(Duration::from_secs(1));
    assert!(pool.is_empty());
}
