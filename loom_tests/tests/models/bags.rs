//! The bags of limbo and of the depot, and the groups of the idle set. A magazine holds two indices.

use crate::support::*;

#[test]
fn two_takes_from_one_group() {
    model(4, || {
        let pool = build(fixed(2));
        let take = || pool.acquire().unwrap();
        let (mut a, mut b) = race(warm(&pool), take, take);
        assert_ne!(a.handle(), b.handle());
        assert_available(&pool, 0);
    });
}

/// ABA: the magazine comes back to the same position with its indices the other way round.
#[test]
fn stalled_pop_against_the_repacking_of_its_magazine() {
    model(1, || {
        let pool = build(manual(2));
        let (lease, ()) = race(
            warm(&pool),
            || pool.acquire().ok(),
            || {
                let [first, second] = [(); 2].map(|()| pool.spawn(Probe::bump).ok());
                pool.release_batch(second.into_iter().chain(first));
                pool.collect();
            },
        );
        assert_available(&pool, 2 - usize::from(lease.is_some()));
    });
}

/// The collector needs magazines, and may get the one that the other thread is just emptying.
#[test]
fn freeing_a_magazine_against_packing() {
    model(2, || {
        let pool = build(wiping(manual(4)));
        let [x, y, _] = [1, 2, 3].map(|value| spawn(&pool, value));
        pool.release_batch([x, y]);
        let (_lease, collected) = race(warm(&pool), || pool.acquire().unwrap(), || pool.collect());
        assert_eq!(collected, 2);
        assert_available(&pool, 2);
    });
}

#[test]
fn threads_run_from_one_page_into_the_next() {
    model(3, || {
        let pool = build(fixed(4));
        let take = || pool.acquire().unwrap();
        let _leases = race(warm(&pool), || [take(), take(), take()], take);
        assert_available(&pool, 0);
    });
}

/// Two objects become idle before the third is taken, so the pool is never empty.
#[test]
fn search_against_a_packed_push_and_a_pop_from_the_cache() {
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
