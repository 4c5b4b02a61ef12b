//! Idle objects: the idle set, the caches, stealing and trimming.

use bandolier::Budget;

use crate::support::*;

#[test]
fn two_acquirers() {
    model(5, || {
        let pool = build(uncapped(2));
        let take = || pool.acquire().unwrap();
        let (mut a, mut b) = race(warm(&pool), take, take);
        assert_ne!(a.handle(), b.handle());
        assert_eq!(pool.stats().capacity, 2);
    });
}

/// The stalled take has read bits that are cleared and set again.
#[test]
fn stalled_pop_against_two_pops_and_a_push() {
    model(4, || {
        let pool = build(manual(3));
        for handle in [1, 2, 3].map(|value| spawn(&pool, value)) {
            pool.release(handle);
            pool.collect();
        }
        let (mut a, mut b) = race(
            warm(&pool),
            || pool.acquire().unwrap(),
            || {
                let first = spawn(&pool, 1);
                let second = pool.acquire().unwrap();
                pool.release(first);
                assert_eq!(pool.collect(), 1);
                second
            },
        );
        assert_ne!(a.handle(), b.handle());
        assert_available(&pool, 1);
    });
}

#[test]
fn steal_against_owners_pop() {
    model(5, || {
        let pool = build(fixed(1));
        fill_cache(&pool, 1);
        let take = || pool.acquire().ok();
        let (owner, thief) = race(warm(&pool), take, take);
        assert!(owner.is_some() != thief.is_some());
    });
}

#[test]
fn steal_against_owners_pop_and_push() {
    model(2, || {
        let pool = build(fixed(1));
        fill_cache(&pool, 1);
        let lease = || u32::from(lease_once(&pool));
        let (owner, thief) = race(warm(&pool), || lease() + lease(), lease);
        assert_eq!(pool.acquire().unwrap().get(), owner + thief);
        assert_available(&pool, 1);
    });
}

#[test]
fn two_thieves_against_the_owner() {
    model(1, || {
        let pool = build(fixed(2));
        let leases = [(); 2].map(|()| pool.acquire().unwrap());
        assert_exhausted(&pool);
        drop(leases);
        let take = || pool.acquire().ok();
        let leases: [_; 3] = race3(warm(&pool), take, take, take).into();
        assert_eq!(leases.iter().flatten().count(), 2);
        drop(leases);
        assert_available(&pool, 2);
    });
}

#[test]
fn cache_overflows_against_a_refill() {
    model(1, || {
        let pool = build(uncapped(4));
        let leases = [(); 4].map(|()| pool.acquire().unwrap());
        let (_, [mut a, mut b]) = race(
            warm(&pool),
            || leases.into_iter().for_each(|mut lease| lease.bump()),
            || [(); 2].map(|()| pool.acquire().unwrap()),
        );
        assert_ne!(a.handle(), b.handle());
        let stats = pool.stats();
        assert_eq!((stats.leased, stats.idle), (2, probes_alive() - 2));
    });
}

#[test]
fn cache_of_a_capped_pool_overflows_against_an_acquire() {
    model(2, || {
        let pool = build(fixed(3));
        let leases = [(); 3].map(|()| pool.acquire().unwrap());
        race(
            warm(&pool),
            || leases.into_iter().for_each(|mut lease| lease.bump()),
            || lease_once(&pool),
        );
        assert_available(&pool, 3);
    });
}

#[test]
fn named_lease_dropped_on_another_thread_against_a_spawn() {
    model(4, || {
        let pool = build(wiping(fixed(1)));
        let mut lease = pool.acquire().unwrap();
        let early = lease.handle();
        let (spawned, ()) = race(warm(&pool), || pool.spawn(Probe::bump), || drop(lease));
        assert_ne!(spawned, Ok(early));
        assert!(!pool.is_live(early));
        assert_available(&pool, usize::from(spawned.is_err()));
    });
}

#[test]
fn trim_against_a_lease() {
    model(1, || {
        let pool = build(uncapped(2).max(2));
        fill_cache(&pool, 1);
        race(warm(&pool), || lease_once(&pool), || pool.trim(0));
        assert_eq!(pool.stats().capacity, probes_alive());
        assert_available(&pool, 2);
    });
}

#[test]
fn trim_against_growth_into_the_vacant_slot() {
    model(3, || {
        let pool = build(uncapped(1));
        race(warm(&pool), || pool.trim(0), || spawn(&pool, 7));
        assert_eq!(live_values(&pool), [7]);
        assert_eq!(pool.stats().capacity, probes_alive());
    });
}

/// The search finds the page empty and takes it out of the summary, just as it is filled again.
#[test]
fn search_of_an_empty_page_against_a_collection_into_it() {
    model(3, || {
        let pool = build(manual(1));
        pool.release(spawn(&pool, 7));
        let (lease, _) = race(warm(&pool), || pool.acquire().ok(), || pool.collect());
        assert_available(&pool, 1 - usize::from(lease.is_some()));
    });
}

/// The second collector finds the page in the summary already, and must then find its object too.
#[test]
fn two_collections_into_a_page_that_is_not_in_the_summary() {
    model(2, || {
        let pool = build(manual(2));
        let handles = [spawn(&pool, 1), spawn(&pool, 2)];
        assert!(!lease_once(&pool));
        pool.release_batch(handles);
        let collect = || pool.collect_within(Budget::objects(1));
        race(warm(&pool), collect, || {
            assert!(collect() == 0 || lease_once(&pool))
        });
        assert_available(&pool, 2);
    });
}

/// The cell is taken and filled again between the thief's reading it and claiming it.
#[test]
fn stalled_thief_against_the_reuse_of_its_cell() {
    model(2, || {
        let pool = build(fixed(2));
        let mut other = pool.acquire().unwrap();
        other.set(5);
        fill_cache(&pool, 1);
        let swap = || {
            let first = pool.acquire();
            drop(other);
            first
        };
        let (mine, theirs) = race(warm(&pool), swap, || pool.acquire());
        let handles = [mine, theirs].map(|lease| lease.map(|mut it| (it.bump(), it.handle()).1));
        assert!(handles[0] != handles[1] || handles[0].is_err());
        assert_available(&pool, 2);
    });
}

#[test]
fn collection_against_two_leases() {
    model(1, || {
        let pool = build(wiping(manual(2)));
        let (_stays, ends) = (spawn(&pool, 1), spawn(&pool, 2));
        pool.release(ends);
        let collect_and_lease = || (pool.collect(), lease_once(&pool));
        race(warm(&pool), collect_and_lease, || lease_once(&pool));
        assert_available(&pool, 1);
    });
}

/// `trim` has one of the two objects in hand at a time, so the search finds the other.
#[test]
fn trim_of_one_object_against_a_search_for_the_other() {
    model(2, || {
        let pool = build(manual(4));
        let [_, _, x, y] = [1, 2, 3, 4].map(|value| spawn(&pool, value));
        pool.release_batch([x, y]);
        assert_eq!(pool.collect(), 2);
        race(warm(&pool), || pool.trim(1), || assert!(lease_once(&pool)));
    });
}

#[test]
fn threads_run_from_one_page_into_the_next() {
    model(2, || {
        let pool = build(fixed(4));
        let take = || pool.acquire().unwrap();
        let _leases = race(warm(&pool), || [take(), take(), take()], take);
        assert_available(&pool, 0);
    });
}

/// The pool has no `max`, and the thread whose cache has the object is still running.
#[test]
fn two_trims_reach_a_running_threads_cache() {
    model(1, || {
        let pool = build(uncapped(1));
        fill_cache(&pool, 1);
        let ((), a, b) = race3(warm(&pool), || (), || pool.trim(0), || pool.trim(0));
        assert_eq!((a + b, probes_alive()), (1, 0));
    });
}
