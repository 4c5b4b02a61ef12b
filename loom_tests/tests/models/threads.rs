//! Threads that come and go: their ids, and the shards that are filed under them.

use std::cell::Cell;

use bandolier::Spawner;

use crate::support::*;

/// Runs `work` on a thread that then exits, and leaves its shard behind.
fn on_a_thread_that_goes<E: Event, R: 'static>(
    pool: &Pool<E>,
    work: impl FnOnce(&Spawner<Probe, E>) -> R + 'static,
) -> R {
    let spawner = pool.spawner();
    loom::thread::spawn(move || work(&spawner)).join().unwrap()
}

/// A warm-up for two racers. Once both have their ids, a third thread runs `work` and exits, so
/// neither inherits its shard.
fn warm_and_leave<E: Event>(
    pool: &Pool<E>,
    work: impl FnOnce(&Spawner<Probe, E>) + Copy + 'static,
) -> impl Fn() {
    let is_second = Cell::new(false);
    move || {
        pool.register_thread().unwrap();
        if is_second.replace(true) {
            on_a_thread_that_goes(pool, work);
        }
    }
}

/// If one thread exits before the other registers, that inherits a shard with no ordering of its
/// own.
#[test]
fn id_passes_from_an_exiting_thread_to_a_new_one() {
    model(1, || {
        let pool = build(uncapped(2));
        let lease = || assert!(lease_once(&pool));
        race(cold, lease, lease);
        assert_eq!(pool.stats().idle, 2);
    });
}

#[test]
fn two_new_threads_for_one_free_id() {
    model(1, || {
        let pool = build(manual(2));
        let (x, y) = (spawn(&pool, 1), spawn(&pool, 2));
        on_a_thread_that_goes(&pool, |it| it.register_thread().unwrap());
        race3(cold, || (), || pool.release(x), || pool.release(y));
        assert_eq!(pool.collect(), 2);
    });
}

#[test]
fn shard_creation_against_a_collector() {
    model(1, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let (early, _) = race(cold, || pool.collect(), || pool.release(handle));
        assert_eq!(early + pool.collect(), 1);
    });
}

/// Neither shard may drop off the pool's list.
#[test]
fn two_shard_creations() {
    model(1, || {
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
    model(1, || {
        let pool = build(manual(1));
        let x = spawn(&pool, 1);
        on_a_thread_that_goes(&pool, |it| it.register_thread().unwrap());
        let (early, _) = race(cold, || pool.collect(), || pool.release(x));
        assert_eq!(early + pool.collect(), 1);
    });
}

/// The lease still names the shard, which may be inactive by the time the heir returns it.
#[test]
fn deactivation_against_an_heir_that_returns_a_lease() {
    model(0, || {
        let pool = build(manual(1));
        let lease = on_a_thread_that_goes(&pool, |it| it.acquire_owned().unwrap());
        let elsewhere = build(uncapped(0));
        let give_back = || (elsewhere.register_thread(), drop(lease));
        let _ = race(cold, || pool.collect(), give_back);
        assert_available(&pool, 1);
    });
}

/// The shard leaves the version's sum, and the put that the search has missed with it.
#[test]
fn search_against_a_put_by_a_thread_that_then_exits() {
    model(2, || {
        let pool = build(manual(2));
        pool.release(spawn(&pool, 1));
        fill_cache(&pool, 1);
        let put_and_take = || (pool.collect(), pool.acquire().ok());
        let warm_up = || (warm(&pool)(), cold()).1;
        race3(warm_up, || (), put_and_take, || assert!(lease_once(&pool)));
    });
}

/// Under loom the first and third ids share a bucket, so the third thread finds its shard by the chain.
#[test]
fn two_threads_add_shards_to_one_bucket() {
    model(1, || {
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

/// The shard has a notice, so only the driver may deactivate it, and only after reading that.
#[test]
fn deactivation_against_the_driver() {
    model(2, || {
        let pool = build(manual(1));
        let handle = spawn(&pool, 7);
        let warm_up = warm_and_leave(&pool, move |it| assert!(it.release_after(handle, ms(1))));
        race(warm_up, || pool.collect(), || pool.advance(ms(1)));
        assert!(!pool.is_live(handle));
        assert_eq!(pool.stats().timers, 0);
        assert_available(&pool, 1);
    });
}

/// The heir goes on in the same outbox, or gets a shard of its own while the collector has the id.
#[test]
fn deactivation_against_an_heir_that_sends_a_notice() {
    model(0, || {
        let pool = build(manual(1));
        let handle = spawn(&pool, 7);
        on_a_thread_that_goes(&pool, move |it| assert!(it.release_after(handle, ms(9))));
        let shorten = || assert!(pool.release_after(handle, ms(2)));
        race(cold, || pool.advance(ms(0)), shorten);
        assert_eq!(pool.lifespan_left(handle), Some(ms(2)));
        assert_keeps_its_word(&pool, handle);
    });
}

/// The shard's only business with the driver is a dead record.
#[test]
fn deactivation_against_the_freeing_of_an_event() {
    model(2, || {
        let pool = with_events(fixed(1));
        let timer = pool.invoke(spawn(&pool, 7), ms(1), Probe::new(1)).unwrap();
        let warm_up = warm_and_leave(&pool, move |it| assert!(it.cancel_timer(timer)));
        race(warm_up, || pool.collect(), || fired(&pool, ms(0)));
        assert_no_timers(&pool);
    });
}

/// The shard has an object in its cache and another in its ring.
#[test]
fn deactivation_against_a_search() {
    model(0, || {
        let pool = build(fixed(2));
        let [cached, ended] = [1, 2].map(|value| spawn(&pool, value));
        assert_exhausted(&pool);
        let warm_up = warm_and_leave(&pool, move |it| {
            assert!(it.release(cached));
            it.acquire().unwrap().bump();
            assert!(it.release(ended));
        });
        race(warm_up, || pool.collect(), || assert!(lease_once(&pool)));
        assert_eq!(pool.stats().leased + pool.stats().live, 0);
        assert_available(&pool, 2);
    });
}
