//! Setting, cancelling and reading a lifespan while the driver expires it.

use bandolier::{EndReason, Handle};

use crate::support::*;

/// Spawns an object that is due to expire at 1 ms, and whose lifespan the driver knows of.
type Doom = fn(&Pool) -> Handle<Probe>;

/// The lifespan is set before publishing.
fn original(pool: &Pool) -> Handle<Probe> {
    let handle = pool.spawn_for(ms(1), |object| object.set(7)).unwrap();
    pool.advance(ms(0));
    handle
}

/// The lifespan is set on a live object, which takes the driver two steps to expire.
fn reset(pool: &Pool) -> Handle<Probe> {
    let handle = spawn(pool, 7);
    assert!(pool.release_after(handle, ms(1)));
    pool.advance(ms(0));
    handle
}

fn release_against_expiry(doom: Doom) {
    let ends = Ends::default();
    let pool = build(ends.watch(fixed(1)));
    let handle = doom(&pool);
    let release = || {
        let won = pool.release(handle);
        assert!(won || pool.now() == ms(1), "it expired before its time");
        won
    };
    let ((), won) = race(warm(&pool), || pool.advance(ms(1)), release);
    let reason = [EndReason::Expired, EndReason::Released][usize::from(won)];
    assert_eq!((pool.collect(), ends.all()), (1, vec![reason]));
    assert_eq!(pool.stats().timers, 0);
}

#[test]
fn release_against_expiry_of_an_original_lifespan() {
    model(5, || release_against_expiry(original));
}

#[test]
fn release_against_expiry_of_a_reset_lifespan() {
    model(5, || release_against_expiry(reset));
}

#[test]
fn two_releases_against_expiry() {
    model(3, || {
        let ends = Ends::default();
        let pool = build(ends.watch(fixed(1)));
        let handle = original(&pool);
        let release = || usize::from(pool.release(handle));
        let mut expired = 0;
        let advance = || pool.advance_with(ms(1), |_, _| expired += 1);
        let ((), a, b) = race3(warm(&pool), advance, release, release);
        assert_eq!((expired + a + b, pool.collect()), (1, 1));
        assert_eq!(ends.all().len(), 1);
    });
}

fn cancel_against_expiry(doom: Doom) {
    let pool = build(fixed(1));
    let handle = doom(&pool);
    let cancel = || pool.cancel_release(handle);
    let ((), cancelled) = race(warm(&pool), || pool.advance(ms(1)), cancel);
    pool.advance(ms(100));
    assert_eq!(pool.is_live(handle), cancelled);
    assert_eq!(pool.stats().timers, 0);
}

#[test]
fn cancel_against_expiry_of_an_original_lifespan() {
    model(5, || cancel_against_expiry(original));
}

#[test]
fn cancel_against_expiry_of_a_reset_lifespan() {
    model(5, || cancel_against_expiry(reset));
}

fn extension_against_expiry(doom: Doom) {
    let pool = build(fixed(1));
    let handle = doom(&pool);
    let extend = || pool.release_after(handle, ms(5));
    let ((), extended) = race(warm(&pool), || pool.advance(ms(1)), extend);
    assert_eq!(pool.is_live(handle), extended);
    assert!(!extended || pool.lifespan_left(handle) >= Some(ms(4)));
    assert_keeps_its_word(&pool, handle);
}

#[test]
fn extension_against_expiry_of_an_original_lifespan() {
    model(5, || extension_against_expiry(original));
}

#[test]
fn extension_against_expiry_of_a_reset_lifespan() {
    model(3, || extension_against_expiry(reset));
}

/// The driver has yet to read the first lifespan, and may find the second's deadline in its place.
#[test]
fn shortening_against_the_notice_of_the_first_lifespan() {
    model(4, || {
        let pool = build(fixed(1));
        let handle = pool.spawn_for(ms(50), |_| ()).unwrap();
        let shorten = || pool.release_after(handle, ms(1));
        let ((), set) = race(warm(&pool), || pool.advance(ms(1)), shorten);
        assert!(set, "it failed, so what ended the object?");
        pool.advance(ms(1));
        assert!(!pool.is_live(handle));
    });
}

#[test]
fn reset_against_cancel() {
    model(5, || {
        let pool = build(fixed(1));
        let handle = reset(&pool);
        race(
            warm(&pool),
            || assert!(pool.release_after(handle, ms(5))),
            || assert!(pool.cancel_release(handle)),
        );
        assert!([None, Some(ms(5))].contains(&pool.lifespan_left(handle)));
        assert_keeps_its_word(&pool, handle);
    });
}

/// The stalled setter's word must not bring back the deadline that was cancelled.
#[test]
fn stalled_reset_against_a_reset_and_its_cancel() {
    model(4, || {
        let pool = build(fixed(1));
        let handle = reset(&pool);
        race(
            warm(&pool),
            || assert!(pool.release_after(handle, ms(9))),
            || assert!(pool.release_after(handle, ms(2)) && pool.cancel_release(handle)),
        );
        assert!([None, Some(ms(9))].contains(&pool.lifespan_left(handle)));
        assert_keeps_its_word(&pool, handle);
    });
}

#[test]
fn stalled_cancel_against_reuse() {
    model(4, || {
        let pool = build(fixed(1));
        let old = original(&pool);
        let replace = || (pool.release(old), pool.spawn_for(ms(9), |_| ())).1;
        if let (_, Ok(new)) = race(warm(&pool), || pool.cancel_release(old), replace) {
            assert_eq!(pool.lifespan_left(new), Some(ms(9)));
            assert_keeps_its_word(&pool, new);
        }
        assert_eq!(pool.stats().timers, 0);
    });
}

#[test]
fn reset_against_cancel_and_expiry() {
    model(1, || {
        let pool = build(fixed(1));
        let handle = reset(&pool);
        let ((), extended, cancelled) = race3(
            warm(&pool),
            || pool.advance(ms(1)),
            || pool.release_after(handle, ms(5)),
            || pool.cancel_release(handle),
        );
        assert_eq!(pool.is_live(handle), extended || cancelled);
        assert_keeps_its_word(&pool, handle);
    });
}

#[test]
fn two_resets() {
    model(3, || {
        let (pool, handle) = roomy();
        let set = |delay| assert!(pool.release_after(handle, delay));
        race(warm(&pool), || set(ms(2)), || set(ms(5)));
        assert_eq!(pool.stats().timers, 1);
        assert_eq!(fired(&pool, ms(1)), []);
        assert_eq!(fired(&pool, ms(4)), [0]);
    });
}

/// However long the setter stalls, its deadline must not become the next occupant's.
#[test]
fn stalled_release_after_against_reuse() {
    model(4, || {
        let pool = build(fixed(1));
        let old = reset(&pool);
        let (_, new) = race(
            warm(&pool),
            || pool.release_after(old, ms(2)),
            || {
                pool.release(old);
                pool.spawn_for(ms(9), |_| ())
            },
        );
        if let Ok(new) = new {
            assert_eq!(pool.lifespan_left(new), Some(ms(9)));
            assert_keeps_its_word(&pool, new);
        }
        assert_eq!(pool.stats().timers, 0);
    });
}

#[test]
fn stale_entry_against_the_next_occupants_reset() {
    model(2, || {
        let pool = build(fixed(1));
        let old = reset(&pool);
        let replace = || {
            pool.release(old);
            let new = pool.spawn(|_| ()).ok()?;
            assert!(pool.release_after(new, ms(9)));
            Some(new)
        };
        if let ((), Some(new)) = race(warm(&pool), || pool.advance(ms(1)), replace) {
            assert!(pool.lifespan_left(new) >= Some(ms(8)));
            assert_keeps_its_word(&pool, new);
        }
    });
}

#[test]
fn lifespan_left_against_release_after() {
    model(5, || {
        let pool = build(fixed(1));
        let handle = reset(&pool);
        pool.cancel_release(handle);
        let set = || pool.release_after(handle, ms(5));
        let (_, left) = race(warm(&pool), set, || pool.lifespan_left(handle));
        assert!([None, Some(ms(5))].contains(&left));
    });
}

/// The reader's pin keeps the slot from the collector, and so from the next deadline.
#[test]
fn lifespan_left_against_reuse() {
    model(1, || {
        let pool = build(manual(1));
        let old = original(&pool);
        let (left, ..) = race3(
            warm(&pool),
            || pool.lifespan_left(old),
            || (pool.release(old), pool.collect()),
            || pool.spawn_for(ms(9), |_| ()),
        );
        assert!([None, Some(ms(1))].contains(&left));
    });
}

#[test]
fn lifespan_left_against_release_and_reuse_on_one_thread() {
    model(3, || {
        let pool = build(fixed(1));
        let old = original(&pool);
        let replace = || (pool.release(old), pool.spawn_for(ms(9), |_| ()));
        let (left, _) = race(warm(&pool), || pool.lifespan_left(old), replace);
        assert!([None, Some(ms(1))].contains(&left));
    });
}
