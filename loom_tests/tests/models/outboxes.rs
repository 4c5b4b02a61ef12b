//! Notices on their way to the driver. A chunk holds two.

use crate::support::*;

#[test]
fn first_notice_against_advance() {
    model(5, || {
        let pool = build(fixed(1));
        let spawn = || pool.spawn_for(ms(2), |_| ()).unwrap();
        let (handle, ()) = race(warm(&pool), spawn, || pool.advance(ms(1)));
        assert!(pool.lifespan_left(handle) >= Some(ms(1)));
        assert_keeps_its_word(&pool, handle);
    });
}

/// The driver frees the first chunk while the sender needs a third.
#[test]
fn chunk_reuse_against_the_driver() {
    model(1, || {
        let pool = build(manual(6));
        let send = |count| {
            for _ in 0..count {
                pool.spawn_for(ms(1), |_| ()).unwrap();
            }
        };
        send(4);
        race(warm(&pool), || send(2), || pool.advance(ms(0)));
        assert_eq!(pool.stats().live, 6);
        pool.advance(ms(1));
        assert_eq!(pool.collect(), 6);
    });
}

#[test]
fn chunk_passes_from_one_outbox_to_another() {
    model(2, || {
        let pool = build(manual(4));
        let send = || pool.spawn_for(ms(1), |_| ()).unwrap();
        let _ = [send(), send(), send()];
        race(warm(&pool), || pool.advance(ms(0)), send);
        pool.advance(ms(1));
        assert_eq!(pool.collect(), 4);
    });
}

/// Both need the column of deadlines that `trim` has freed, and one of them a first chunk.
#[test]
fn two_first_senders() {
    model(1, || {
        let pool = build(uncapped(0));
        pool.spawn_for(ms(0), |_| ()).unwrap();
        pool.advance(ms(0));
        assert_eq!((pool.collect(), pool.trim(0)), (1, 1));
        let [a, b] = [(); 2].map(|()| pool.acquire().unwrap());
        race(
            warm(&pool),
            || a.publish_for(ms(1)),
            || b.publish_for(ms(1)),
        );
        pool.advance(ms(1));
        assert_eq!(pool.collect(), 2);
    });
}

#[test]
fn two_drivers() {
    model(4, || {
        let pool = with_events(fixed(1));
        let handle = spawn(&pool, 7);
        (pool.invoke_repeating(handle, ms(1), ms(1), Probe::new(1))).unwrap();
        let frame = || assert_eq!(fired(&pool, ms(1)), [1]);
        race(warm(&pool), frame, frame);
        assert_eq!(pool.now(), ms(2));
    });
}
