//! A collection that finds a backlog becomes the driver, to read notices and free records. Under
//! loom a backlog is more than one, plus two for each timer that is set.

use bandolier::Handle;

use crate::support::*;

/// An object whose lifespan has been set four times, the last to 4 ms.
fn unread_notices() -> (Pool, Handle<Probe>) {
    let pool = build(fixed(1));
    let handle = spawn(&pool, 7);
    (1..=4).for_each(|delay| assert!(pool.release_after(handle, ms(delay))));
    (pool, handle)
}

/// An object with an invoke of event 1 at 1 ms, and four that are cancelled.
fn dead_records() -> (Pool<Probe>, Handle<Probe>) {
    let pool = with_events(fixed(1));
    let handle = spawn(&pool, 7);
    for event in [1, 2, 2, 2, 2] {
        pool.invoke(handle, ms(1), Probe::new(event)).unwrap();
    }
    assert_eq!(pool.cancel_invoke_of(handle, &Probe::new(2)), 4);
    (pool, handle)
}

#[test]
fn reading_notices_against_an_advance() {
    model(2, || {
        let (pool, handle) = unread_notices();
        race(warm(&pool), || pool.collect(), || pool.advance(ms(4)));
        assert!(!pool.is_live(handle));
        assert_available(&pool, 1);
    });
}

#[test]
fn reading_notices_against_their_sender() {
    model(2, || {
        let (pool, handle) = unread_notices();
        let set = || assert!(pool.release_after(handle, ms(2)));
        race(warm(&pool), set, || pool.collect());
        assert_eq!(pool.lifespan_left(handle), Some(ms(2)));
        assert_keeps_its_word(&pool, handle);
    });
}

#[test]
fn two_collections_with_a_backlog() {
    model(2, || {
        let (pool, _) = dead_records();
        race(warm(&pool), || pool.collect(), || pool.collect());
        assert_eq!(probes_alive(), 2, "the object and one event are left");
        assert_eq!(fired(&pool, ms(1)), [1]);
    });
}

#[test]
fn freeing_records_against_a_handler() {
    model(1, || {
        let (pool, _) = dead_records();
        let (_, events) = race(warm(&pool), || pool.collect(), || fired(&pool, ms(1)));
        assert_eq!(events, [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn freeing_records_against_a_walk() {
    model(1, || {
        let (pool, handle) = dead_records();
        let find = || assert!(pool.is_invoking_of(handle, &Probe::new(1)));
        race(warm(&pool), || pool.collect(), find);
        sometimes(probes_alive() == 2);
        assert_eq!(fired(&pool, ms(1)), [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn freeing_records_against_an_invoke() {
    model(1, || {
        let (pool, handle) = dead_records();
        let invoke = || pool.invoke(handle, ms(2), Probe::new(3)).unwrap();
        race(warm(&pool), invoke, || pool.collect());
        sometimes(probes_alive() == 3);
        assert_eq!(fired(&pool, ms(2)), [1, 3]);
        assert_no_timers(&pool);
    });
}
