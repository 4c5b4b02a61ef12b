//! Threads that come and go: their ids, and the shards that are filed under them.

use loom::thread;

use crate::support::*;

/// If one thread exits before the other registers, that inherits a private cache with no ordering of
/// its own.
#[test]
fn id_passes_from_an_exiting_thread_to_a_new_one() {
    model(2, || {
        let pool = build(uncapped(2));
        let lease = || assert!(lease_once(&pool));
        race(cold, lease, lease);
        assert_eq!(pool.stats().idle, 2);
    });
}

#[test]
fn two_new_threads_for_one_free_id() {
    model(2, || {
        let pool = build(manual(2));
        let (x, y) = (spawn(&pool, 1), spawn(&pool, 2));
        let other = pool.spawner();
        thread::spawn(move || other.release_batch([]))
            .join()
            .unwrap();
        race3(cold, || (), || pool.release(x), || pool.release(y));
        assert_eq!(pool.collect(), 2);
    });
}

#[test]
fn shard_creation_against_a_collector() {
    model(4, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let (early, _) = race(cold, || pool.collect(), || pool.release(handle));
        assert_eq!(early + pool.collect(), 1);
    });
}

/// Neither shard may drop off the pool's list.
#[test]
fn two_shard_creations() {
    model(2, || {
        let other = build(uncapped(0));
        let pool = build(manual(2));
        let churn = || assert!(pool.release(spawn(&pool, 7)));
        race(warm(&other), churn, churn);
        assert_eq!(pool.collect(), 2);
    });
}

#[test]
fn statistics_against_a_new_thread() {
    model(4, || {
        let pool = build(fixed(1));
        let (stats, _) = race(cold, || pool.stats(), || pool.release(spawn(&pool, 7)));
        let parts = stats.idle + stats.leased + stats.live + stats.pending_kill;
        assert_eq!((stats.capacity, parts), (1, 1));
        assert_eq!(pool.stats().pending_kill, 1);
    });
}

/// The collector deactivates the shard, unless the new thread has inherited it first.
#[test]
fn deactivation_against_an_heir_that_releases() {
    model(3, || {
        let pool = build(manual(1));
        let (x, other) = (spawn(&pool, 1), pool.spawner());
        thread::spawn(move || other.register_thread())
            .join()
            .unwrap()
            .unwrap();
        let (early, _) = race(cold, || pool.collect(), || pool.release(x));
        assert_eq!(early + pool.collect(), 1);
    });
}

/// The lease still names the shard, which may be inactive by the time the heir returns it.
#[test]
fn deactivation_against_an_heir_that_returns_a_lease() {
    model(1, || {
        let pool = build(manual(1));
        let other = pool.spawner();
        let lease = thread::spawn(move || other.acquire_owned()).join().unwrap();
        let elsewhere = build(uncapped(0));
        let give_back = || (elsewhere.register_thread(), drop(lease));
        let _ = race(cold, || pool.collect(), give_back);
        assert_available(&pool, 1);
    });
}

/// The shard leaves the version's sum, and the put that the search has missed with it.
#[test]
fn search_against_a_put_by_a_thread_that_then_exits() {
    model(3, || {
        let pool = build(manual(2));
        pool.release(spawn(&pool, 1));
        fill_cache(&pool, 1);
        let put_and_take = || (pool.collect(), pool.acquire().ok());
        let warm_up = || (warm(&pool)(), cold()).1;
        race3(warm_up, || (), put_and_take, || assert!(lease_once(&pool)));
    });
}

#[test]
fn trim_of_an_exited_threads_cache_against_its_heir() {
    model(1, || {
        let pool = build(uncapped(3));
        let (kept, lease) = (pool.acquire().unwrap(), pool.acquire_owned().unwrap());
        let other = pool.spawner();
        thread::spawn(move || other.acquire().unwrap().bump())
            .join()
            .unwrap();
        race(cold, || pool.trim(0), || drop(lease));
        drop(kept);
        pool.trim(0);
        assert_eq!(pool.stats().idle, probes_alive());
    });
}

/// Under loom the first and third ids share a bucket, so the third thread finds its shard by the chain.
#[test]
fn two_threads_add_shards_to_one_bucket() {
    model(2, || {
        let (other, pool) = (build(uncapped(0)), build(uncapped(2)));
        let lease = || assert!(lease_once(&pool));
        race3(warm(&other), lease, || (), lease);
        assert_eq!(pool.stats().idle, probes_alive());
    });
}

/// Both threads try to put their shard at the front of that bucket. The loser must not take the
/// winner's for its own, or the two would write one ring.
#[test]
fn two_threads_of_one_bucket_spawn_and_release() {
    model(1, || {
        let (other, pool) = (build(uncapped(0)), build(manual(2)));
        let churn = || assert!(pool.release(spawn(&pool, 7)));
        race3(warm(&other), churn, || (), churn);
        assert_eq!(pool.collect(), 2);
    });
}
