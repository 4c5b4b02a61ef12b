//! Pages that run empty: scans that skip them, and `trim` freeing their storage. A page holds two
//! slots.

use crate::support::*;

/// A pool whose one page has both its objects in the idle set, and is still marked as in use.
fn idle_page() -> Pool {
    let pool = build(manual(2));
    pool.release_batch([spawn(&pool, 1), spawn(&pool, 2)]);
    assert_eq!(pool.collect(), 2);
    pool
}

#[test]
fn scan_that_finds_a_page_free_against_a_spawn_into_it() {
    model(3, || {
        let pool = idle_page();
        race(warm(&pool), || live_values(&pool), || spawn(&pool, 7));
        assert_eq!(live_values(&pool), [7]);
    });
}

/// The page is in doubt while the first scan looks at it, and the second must still visit it.
#[test]
fn scan_that_finds_a_page_free_against_a_spawn_and_another_scan() {
    model(2, || {
        let pool = idle_page();
        let spawn_and_scan = || (spawn(&pool, 7), assert_eq!(live_values(&pool), [7]));
        race(warm(&pool), || live_values(&pool), spawn_and_scan);
    });
}

#[test]
fn trim_against_a_spawn_into_the_page() {
    model(2, || {
        let pool = build(uncapped(1).max(2));
        let (_, handle) = race(warm(&pool), || pool.trim(0), || spawn(&pool, 7));
        assert_eq!(pool.pin().get(handle).map(Probe::get), Some(7));
        assert_available(&pool, 1);
    });
}

/// The scan must not keep the old storage's address for the object that is spawned into the new.
#[test]
fn scan_against_a_trim_and_a_spawn() {
    model(2, || {
        let pool = build(uncapped(0).max(2));
        pool.release(spawn(&pool, 1));
        pool.collect();
        let renew = || (pool.trim(0), spawn(&pool, 7));
        let (seen, _) = race(warm(&pool), || live_values(&pool), renew);
        assert!(matches!(seen[..], [] | [7]));
    });
}

#[test]
fn two_trims() {
    model(2, || {
        let pool = build(uncapped(1));
        let (a, b) = race(warm(&pool), || pool.trim(0), || pool.trim(0));
        assert_eq!(a + b, 1);
        assert_eq!(spawn(&pool, 7).index(), 0);
    });
}

#[test]
fn runs_against_a_release_and_a_spawn() {
    model(2, || {
        let pool = build(fixed(2));
        let first = spawn(&pool, 7);
        let read = || {
            let view = pool.pin();
            let objects = view.runs().flat_map(|run| run.into_slice());
            assert!(objects.map(Probe::get).all(|value| value == 7));
        };
        race(warm(&pool), read, || {
            (spawn(&pool, 7), pool.release(first), pool.collect())
        });
    });
}
