//! A capped pool says `Exhausted` only if it was empty at some moment.

use bandolier::Growth;

use crate::support::*;

fn two_threads_lease(pool: &Pool, warm_up: impl Fn()) {
    let lease = || assert!(lease_once(pool));
    race(warm_up, || (lease(), lease()), lease);
    assert_available(pool, 2);
}

fn three_threads_lease(pool: &Pool) {
    let lease = || assert!(lease_once(pool));
    race3(warm(pool), lease, lease, lease);
    assert_available(pool, 3);
}

#[test]
fn two_threads_on_two_objects() {
    model(5, || {
        let pool = build(fixed(2));
        two_threads_lease(&pool, warm(&pool));
    });
}

#[test]
fn two_threads_on_two_objects_in_one_cache() {
    model(5, || {
        let pool = build(fixed(2));
        fill_cache(&pool, 2);
        two_threads_lease(&pool, warm(&pool));
    });
}

#[test]
fn two_new_threads_on_two_objects() {
    model(1, || two_threads_lease(&build(fixed(2)), cold));
}

#[test]
fn two_threads_on_two_objects_yet_to_be_created() {
    model(1, || {
        // The page is there already. Adding one has models of its own.
        let pool = build(fixed(2));
        assert_eq!(pool.trim(0), 2);
        assert_exhausted(&pool);
        pool.set_growth(Growth::Step(2)).unwrap();
        let take = || pool.acquire().unwrap();
        drop(race(warm(&pool), take, take));
        assert_available(&pool, 2);
    });
}

#[test]
fn three_threads_on_three_objects() {
    model(1, || {
        let pool = build(fixed(3));
        fill_cache(&pool, 2);
        three_threads_lease(&pool);
    });
}

/// One object becomes idle before the other is taken, so there is always one.
#[test]
fn search_against_a_push_to_the_idle_set_and_a_pop_from_the_cache() {
    model(4, || {
        let pool = build(manual(2));
        pool.release(spawn(&pool, 1));
        fill_cache(&pool, 1);
        race(
            warm(&pool),
            || (pool.collect(), pool.acquire().ok()),
            || assert!(lease_once(&pool)),
        );
    });
}

/// As above, the other way round: `trim` prefers the idle set.
#[test]
fn search_against_a_push_to_the_cache_and_a_pop_from_the_idle_set() {
    model(4, || {
        let pool = build(fixed(2));
        let lease = pool.acquire().unwrap();
        race(
            warm(&pool),
            || (drop(lease), pool.trim(1)),
            || assert!(lease_once(&pool)),
        );
    });
}

/// As above, and the other object is stolen from under the searcher.
#[test]
fn search_against_a_push_to_the_cache_and_a_steal() {
    model(4, || {
        let pool = build(fixed(2));
        let [x, y] = [(); 2].map(|()| pool.acquire().unwrap());
        race(
            warm(&pool),
            || (drop(x), pool.trim(1)),
            || (drop(y), assert!(lease_once(&pool))),
        );
    });
}

#[test]
fn two_growers_for_the_last_place() {
    model(4, || {
        let pool = build(uncapped(0).max(1));
        let take = || pool.acquire().ok();
        let (a, b) = race(warm(&pool), take, take);
        assert!(a.is_some() != b.is_some());
        assert_eq!((probes_alive(), pool.stats().exhausted), (1, 1));
    });
}

/// Two objects become idle before the third is taken, so the pool is never empty.
#[test]
fn search_against_a_collection_of_two_and_a_pop_from_the_cache() {
    model(2, || {
        let pool = build(manual(3));
        pool.release_batch([spawn(&pool, 1), spawn(&pool, 2)]);
        fill_cache(&pool, 1);
        race(
            warm(&pool),
            || (pool.collect(), pool.acquire().ok()),
            || assert!(lease_once(&pool)),
        );
        assert_available(&pool, 3);
    });
}
