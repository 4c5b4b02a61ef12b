//! `trim` frees deadlines, inbox chunks and the agenda while other threads use the timers. A page of
//! deadlines holds two.

use crate::support::*;

/// A pool whose one object has expired and is idle, so all of its timer memory is spare.
fn spent() -> Pool {
    let pool = build(uncapped(0).max(2));
    pool.spawn_for(ms(1), |_| ()).unwrap();
    pool.advance(ms(1));
    pool.collect();
    pool
}

/// The driver reads the deadline of an object that has gone, while the page and the agenda go.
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

/// The agenda is replaced, taken, or copied by the driver, and a timer set meanwhile is not lost.
#[test]
fn replacing_the_agenda_against_an_advance() {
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
fn freeing_an_inbox_chunk_against_the_driver() {
    model(1, || {
        let pool = build(fixed(1));
        let handle = spawn(&pool, 7);
        (1..4).for_each(|delay| assert!(pool.release_after(handle, ms(delay))));
        race(warm(&pool), || pool.advance(ms(1)), || pool.trim(0));
        assert_keeps_its_word(&pool, handle);
    });
}
