//! `trim` frees columns of deadlines, outbox chunks and the wheel while other threads use the timers.
//! A column holds two.

use crate::support::*;

/// A pool whose one object has expired and is idle, so all of its timer memory is spare.
fn spent() -> Pool {
    let pool = build(uncapped(0).max(2));
    pool.spawn_for(ms(1), |_| ()).unwrap();
    pool.advance(ms(1));
    pool.collect();
    pool
}

/// The driver reads the deadline of an object that has gone, while the column and the wheel go.
#[test]
fn trim_against_the_driver_reading_a_stale_notice() {
    model(1, || {
        let pool = spent();
        pool.release(pool.spawn_for(ms(1), |_| ()).unwrap());
        pool.collect();
        race(warm(&pool), || pool.advance(ms(1)), || pool.trim(0));
        assert_keeps_its_word(&pool, pool.spawn_for(ms(2), |_| ()).unwrap());
    });
}

#[test]
fn trim_against_a_timed_spawn() {
    model(1, || {
        let pool = spent();
        let spawn = || pool.spawn_for(ms(2), |_| ());
        if let (Ok(handle), _) = race(warm(&pool), spawn, || pool.trim(0)) {
            assert_keeps_its_word(&pool, handle);
        }
    });
}

#[test]
fn trim_against_lifespan_left() {
    model(2, || {
        let pool = build(uncapped(0).max(1));
        let handle = pool.spawn_for(ms(1), |_| ()).unwrap();
        let end = || (pool.release(handle), pool.collect(), pool.trim(0));
        let (left, _) = race(warm(&pool), || pool.lifespan_left(handle), end);
        assert!([None, Some(ms(1))].contains(&left));
    });
}

/// The wheel holds only a stale entry, so `trim` may drop it. A timer set meanwhile is not lost.
#[test]
fn dropping_the_wheel_against_an_advance() {
    model(1, || {
        let pool = build(fixed(1));
        let handle = spawn(&pool, 7);
        assert!(pool.release_after(handle, ms(1)));
        pool.advance(ms(0));
        assert!(pool.cancel_release(handle));
        let set = || (pool.release_after(handle, ms(2)), pool.advance(ms(1)));
        race(warm(&pool), set, || pool.trim(0));
        assert_keeps_its_word(&pool, handle);
    });
}

/// The first reads notices from a chunk, which the second frees.
#[test]
fn freeing_an_outbox_chunk_against_the_driver() {
    model(1, || {
        let pool = build(fixed(1));
        let handle = spawn(&pool, 7);
        (1..4).for_each(|delay| assert!(pool.release_after(handle, ms(delay))));
        race(warm(&pool), || pool.advance(ms(1)), || pool.trim(0));
        assert_keeps_its_word(&pool, handle);
    });
}

/// The setter has found the object live, so its pin keeps the columns that it is about to write.
#[test]
fn trim_against_a_stalled_release_after() {
    model(2, || {
        let pool = build(uncapped(0).max(1));
        let handle = pool.spawn_for(ms(1), |_| ()).unwrap();
        let end = || (pool.release(handle), pool.collect(), pool.trim(0)).2;
        let (_, dropped) = race(warm(&pool), || pool.release_after(handle, ms(2)), end);
        assert_eq!(pool.stats().timers, 0);
        assert_available(&pool, 1);
        sometimes(dropped == 1);
    });
}

/// The first chunk has been read and is spare, and the sender needs one.
#[test]
fn freeing_an_outbox_chunk_against_a_sender() {
    model(2, || {
        let pool = build(fixed(1));
        let handle = spawn(&pool, 7);
        (1..4).for_each(|delay| assert!(pool.release_after(handle, ms(delay))));
        pool.advance(ms(0));
        let set = || assert!(pool.release_after(handle, ms(5)));
        race(warm(&pool), || pool.trim(0), set);
        assert_eq!(pool.lifespan_left(handle), Some(ms(5)));
        assert_keeps_its_word(&pool, handle);
    });
}
