//! Spawning and releasing many objects in one call.

use crate::support::*;

/// Spawns up to `count` objects, and returns how many it got.
fn spawn_batch(pool: &Pool, count: usize, value: u32) -> usize {
    let result = pool.spawn_batch(count, |_, _, object| object.set(value));
    result.map_or_else(|error| error.spawned(), |()| count)
}

#[test]
fn two_batches_run_the_pool_out() {
    model(1, || {
        let pool = build(fixed(3));
        let batch = || spawn_batch(&pool, 2, 7);
        let (a, b) = race(warm(&pool), batch, batch);
        assert_eq!((a + b, live_values(&pool)), (3, vec![7; 3]));
    });
}

#[test]
fn batch_from_the_cache_against_a_thief() {
    model(4, || {
        let pool = build(fixed(2));
        fill_cache(&pool, 2);
        let batch = || spawn_batch(&pool, 2, 7);
        let (spawned, _) = race(warm(&pool), batch, || lease_once(&pool));
        assert!(spawned >= 1);
        assert_available(&pool, 2 - spawned);
    });
}

#[test]
fn batch_against_iteration() {
    model(1, || {
        let pool = build(uncapped(1));
        let batch = || spawn_batch(&pool, 3, 7);
        let (_, seen) = race(warm(&pool), batch, || live_values(&pool));
        assert!(seen.iter().all(|&value| value == 7));
    });
}

#[test]
fn two_batches_release_the_same_objects() {
    model(4, || {
        let pool = build(manual(3));
        let [x, y, z] = [1, 2, 3].map(|value| spawn(&pool, value));
        let (a, b) = race(
            warm(&pool),
            || pool.release_batch([x, y, z]),
            || pool.release_batch([z, y, x]),
        );
        assert_eq!((a + b, pool.collect()), (3, 3));
    });
}

#[test]
fn batch_release_against_a_batch_that_reclaims() {
    model(1, || {
        let pool = build(wiping(fixed(3)));
        let handles = [1, 2, 3].map(|value| spawn(&pool, value));
        let (_, spawned) = race(
            warm(&pool),
            || pool.release_batch(handles),
            || spawn_batch(&pool, 2, 7),
        );
        assert_eq!(live_values(&pool), vec![7; spawned]);
        assert_available(&pool, 3 - spawned);
    });
}

#[test]
fn timed_batch_against_advance() {
    model(4, || {
        let pool = build(manual(2));
        let batch = || pool.spawn_batch_for(2, |_, _, _| ms(1)).unwrap();
        race(warm(&pool), batch, || pool.advance(ms(1)));
        pool.advance(ms(1));
        assert_available(&pool, 2);
    });
}
