//! Racing spawns at the live limit.

use bandolier::Error;

use crate::support::*;

fn try_spawn(pool: &Pool, value: u32) -> bool {
    pool.spawn(|object| object.set(value)).is_ok()
}

/// A pool at its limit, with objects from 1 up and two to spare.
fn replacing(limit: usize) -> Pool {
    let pool = build(fixed(limit + 2).max_live(limit).replace_oldest());
    (1..=limit as u32).for_each(|value| _ = spawn(&pool, value));
    pool
}

#[test]
fn two_spawns_for_the_last_place() {
    model(2, || {
        let pool = build(fixed(2).max_live(1));
        let (a, b) = race(warm(&pool), || try_spawn(&pool, 1), || try_spawn(&pool, 2));
        assert!(a != b);
        assert_eq!((pool.release_all(), pool.stats().leased), (1, 0));
        assert!(try_spawn(&pool, 3) && !try_spawn(&pool, 4));
    });
}

#[test]
fn a_spawn_that_gets_a_place_sees_that_its_object_has_ended() {
    model(3, || {
        let pool = build(manual(2).max_live(1));
        let old = spawn(&pool, 1);
        let follow = || try_spawn(&pool, 2) && (assert!(!pool.is_live(old)), true).1;
        sometimes(race(warm(&pool), || pool.release(old), follow).1);
    });
}

#[test]
fn two_spawns_replace_the_two_oldest() {
    model(2, || {
        let pool = replacing(3);
        race(warm(&pool), || spawn(&pool, 7), || spawn(&pool, 7));
        assert_eq!(live_values(&pool), [3, 7, 7]);
        spawn(&pool, 8);
        assert_eq!(live_values(&pool), [7, 7, 8]);
    });
}

#[test]
fn replacing_the_oldest_against_its_release() {
    model(3, || {
        let pool = replacing(2);
        let oldest = pool.pin().iter().next().unwrap().0;
        sometimes(!race(warm(&pool), || pool.release(oldest), || spawn(&pool, 7)).0);
        assert_eq!(live_values(&pool), [2, 7]);
        spawn(&pool, 8);
        assert_eq!(live_values(&pool), [7, 8]);
    });
}

#[test]
fn two_spawns_that_replace_at_a_limit_of_one() {
    model(2, || {
        let pool = replacing(1);
        let (a, b) = race(warm(&pool), || try_spawn(&pool, 7), || try_spawn(&pool, 7));
        assert!(a || b);
        assert_eq!(live_values(&pool), [7]);
    });
}

#[test]
fn a_snapshot_against_a_replacement_is_within_the_limit() {
    model(2, || {
        let mut pool = replacing(1);
        let (spawner, warm) = (pool.spawner(), warm(&pool));
        let replace = || spawner.spawn(|object| object.set(7)).unwrap();
        let (saved, _) = race(warm, || pool.snapshot().unwrap(), replace);
        let loaded = uncapped(0).max_live(1).replace_oldest().build_from(&saved);
        sometimes(loaded.unwrap().is_empty());
    });
}

#[test]
fn a_waiter_gets_the_place_of_an_object_that_ends() {
    model(2, || {
        let pool = build(manual(2).max_live(1).waitable());
        let old = spawn(&pool, 1);
        assert_eq!(pool.acquire().err(), Some(Error::Exhausted));
        let wait = || drop(pool.acquire_timeout(std::time::Duration::MAX).unwrap());
        race(warm(&pool), wait, || pool.release(old));
    });
}
