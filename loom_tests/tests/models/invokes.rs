//! Firing, cancelling and pausing an invoke exclude each other, and it dies with its object.

use bandolier::{Handle, TimerId};

use crate::support::*;

/// An object with an invoke of event 1 that is due at 1 ms.
fn one_shot() -> (Pool<Probe>, Handle<Probe>, TimerId) {
    let pool = with_events(fixed(1));
    let handle = spawn(&pool, 7);
    let timer = pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
    (pool, handle, timer)
}

/// As above, and every 1 ms after that.
fn repeating() -> (Pool<Probe>, TimerId) {
    let pool = with_events(fixed(1));
    let timer = pool.invoke_repeating(spawn(&pool, 7), ms(1), ms(1), Probe::new(1));
    (pool, timer.unwrap())
}

#[test]
fn cancel_timer_against_fire() {
    model(4, || {
        let (pool, _, timer) = one_shot();
        let cancel = || {
            let cancelled = pool.cancel_timer(timer);
            assert!(cancelled || pool.now() == ms(1), "it fired before its time");
            cancelled
        };
        let (events, cancelled) = race(warm(&pool), || fired(&pool, ms(1)), cancel);
        assert_eq!(events.len() + usize::from(cancelled), 1);
        assert_no_timers(&pool);
    });
}

#[test]
fn cancel_invoke_against_fire() {
    model(4, || {
        let (pool, handle, _) = one_shot();
        let cancel = || pool.cancel_invoke_of(handle, &Probe::new(1));
        let (events, cancelled) = race(warm(&pool), || fired(&pool, ms(1)), cancel);
        assert_eq!(events.len() + cancelled, 1);
        assert_no_timers(&pool);
    });
}

#[test]
fn cancel_against_a_repeat() {
    model(4, || {
        let (pool, timer) = repeating();
        let cancel = || assert!(pool.cancel_timer(timer));
        race(warm(&pool), || fired(&pool, ms(2)), cancel);
        assert_no_timers(&pool);
    });
}

#[test]
fn two_cancels() {
    model(4, || {
        let (pool, handle, timer) = one_shot();
        let (by_id, by_handle) = race(
            warm(&pool),
            || pool.cancel_timer(timer),
            || pool.cancel_invoke(handle),
        );
        assert_eq!(usize::from(by_id) + by_handle, 1);
        assert_no_timers(&pool);
    });
}

#[test]
fn invoke_against_advance() {
    model(4, || {
        let pool = with_events(fixed(1));
        let handle = spawn(&pool, 7);
        let invoke = || pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let (early, _) = race(warm(&pool), || fired(&pool, ms(1)), invoke);
        assert_eq!([early, fired(&pool, ms(1))].concat(), [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn invoke_against_release() {
    model(4, || {
        let pool = with_events(fixed(1));
        let handle = spawn(&pool, 7);
        let invoke = || pool.invoke(handle, ms(1), Probe::new(1));
        let _ = race(warm(&pool), invoke, || pool.release(handle));
        assert_no_timers(&pool);
    });
}

#[test]
fn invoke_against_expiry() {
    model(2, || {
        let pool = with_events(fixed(1));
        let handle = pool.spawn_for(ms(1), |_| ()).unwrap();
        let invoke = || pool.invoke(handle, ms(5), Probe::new(1));
        let (events, _) = race(warm(&pool), || fired(&pool, ms(1)), invoke);
        assert_eq!(events, [0]);
        assert_no_timers(&pool);
    });
}

/// The next occupant shares the slot's list, and must get its own event and no other.
#[test]
fn invoke_against_release_and_reuse() {
    model(2, || {
        let (pool, old, _) = one_shot();
        let _ = race(
            warm(&pool),
            || pool.invoke(old, ms(1), Probe::new(2)),
            || {
                pool.release(old);
                pool.invoke(spawn(&pool, 8), ms(1), Probe::new(3)).unwrap()
            },
        );
        assert_eq!(pool.stats().timers, 1);
        assert_eq!(fired(&pool, ms(1)), [3]);
        assert_no_timers(&pool);
    });
}

#[test]
fn two_invokes_on_one_object() {
    model(2, || {
        let (pool, handle) = roomy();
        let invoke = |event| pool.invoke(handle, ms(1), Probe::new(event)).unwrap();
        race(warm(&pool), || invoke(1), || invoke(2));
        assert_eq!(pool.cancel_invoke_of(handle, &Probe::new(1)), 1);
        assert!(pool.is_invoking_of(handle, &Probe::new(2)));
        assert_eq!(fired(&pool, ms(1)), [2]);
        assert_no_timers(&pool);
    });
}

#[test]
fn pause_against_fire() {
    model(4, || {
        let (pool, _, timer) = one_shot();
        let pause = || pool.pause_timer(timer);
        let (events, paused) = race(warm(&pool), || fired(&pool, ms(1)), pause);
        assert_eq!(events.len() + usize::from(paused), 1);
        assert_eq!(fired(&pool, ms(9)), []);
        assert_eq!(pool.resume_timer(timer), paused);
        assert_eq!(fired(&pool, ms(1)).len(), usize::from(paused));
        assert_no_timers(&pool);
    });
}

/// The timer may get back its old deadline, and then has two entries.
#[test]
fn pause_and_resume_against_fire() {
    model(2, || {
        let (pool, _, timer) = one_shot();
        let blink = || assert_eq!(pool.pause_timer(timer), pool.resume_timer(timer));
        let (early, ()) = race(warm(&pool), || fired(&pool, ms(1)), blink);
        assert_eq!([early, fired(&pool, ms(1))].concat(), [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn resume_against_cancel() {
    model(4, || {
        let (pool, _, timer) = one_shot();
        assert!(pool.pause_timer(timer));
        let cancel = || assert!(pool.cancel_timer(timer));
        race(warm(&pool), || pool.resume_timer(timer), cancel);
        assert_no_timers(&pool);
    });
}

/// Whoever sees the next deadline must also see the clock that led to it.
#[test]
fn pause_against_a_repeat() {
    model(3, || {
        let (pool, timer) = repeating();
        let pause = || assert!(pool.pause_timer(timer));
        race(warm(&pool), || fired(&pool, ms(2)), pause);
        assert!(pool.time_left(timer).unwrap() <= ms(1));
        assert_eq!(fired(&pool, ms(9)), []);
    });
}

#[test]
fn time_left_against_a_repeat() {
    model(4, || {
        let (pool, timer) = repeating();
        let left = || pool.time_left(timer).unwrap();
        let (_, left) = race(warm(&pool), || fired(&pool, ms(2)), left);
        assert!(left <= ms(1));
    });
}

/// Whoever sees the new deadline must also see the clock that it was counted from.
#[test]
fn time_left_against_resume_and_advance() {
    model(1, || {
        let (pool, _, timer) = one_shot();
        assert!(pool.pause_timer(timer));
        race3(
            warm(&pool),
            || fired(&pool, ms(5)),
            || assert!(pool.resume_timer(timer)),
            || assert!(pool.time_left(timer) <= Some(ms(1))),
        );
    });
}

/// The pause makes the invoke movable while the cancel, with no pin, takes it for fixed.
#[test]
fn pause_against_cancel() {
    model(4, || {
        let (pool, _, timer) = one_shot();
        let cancel = || assert!(pool.cancel_timer(timer));
        race(warm(&pool), || pool.pause_timer(timer), cancel);
        assert_eq!(pool.time_left(timer), None);
        assert_no_timers(&pool);
    });
}

#[test]
fn restart_against_fire() {
    model(3, || {
        let (pool, _, timer) = one_shot();
        let restart = || pool.restart_timer(timer, ms(5));
        let (events, restarted) = race(warm(&pool), || fired(&pool, ms(1)), restart);
        assert_eq!(events.len() + usize::from(restarted), 1);
        assert_eq!(fired(&pool, ms(3)), []);
        assert_eq!(fired(&pool, ms(2)).len(), usize::from(restarted));
        assert_no_timers(&pool);
    });
}

/// The driver may find the invoke fixed and yet read its new deadline. It must still fire once.
#[test]
fn restart_against_the_reading_of_the_first_notice() {
    model(3, || {
        let (pool, handle) = roomy();
        let timer = pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let restart = || assert!(pool.restart_timer(timer, ms(5)));
        race(warm(&pool), || assert_eq!(fired(&pool, ms(0)), []), restart);
        assert_eq!(fired(&pool, ms(4)), []);
        assert_eq!(fired(&pool, ms(1)), [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn restart_against_pause() {
    model(3, || {
        let (pool, _, timer) = one_shot();
        let restart = || assert!(pool.restart_timer(timer, ms(5)));
        race(warm(&pool), || assert!(pool.pause_timer(timer)), restart);
        assert_eq!(
            (fired(&pool, ms(9)), pool.time_left(timer)),
            (vec![], Some(ms(5)))
        );
    });
}
