//! An object's list of invokes, which anyone pushes on and walks while the driver unlinks and frees.

use bandolier::{Handle, TimerId};

use crate::support::*;

/// One object with invokes of the events 1, 2 and so on, which are due after `delays` in ms.
fn listed<const N: usize>(delays: [u64; N]) -> (Pool<Probe>, Handle<Probe>, [TimerId; N]) {
    let (pool, handle) = roomy();
    let timers = std::array::from_fn(|n| invoke(&pool, handle, delays[n], n as u32 + 1));
    (pool, handle, timers)
}

fn invoke(pool: &Pool<Probe>, handle: Handle<Probe>, delay: u64, event: u32) -> TimerId {
    pool.invoke(handle, ms(delay), Probe::new(event)).unwrap()
}

#[test]
fn reading_an_event_against_its_retirement() {
    model(5, || {
        let (pool, handle, _) = listed([1]);
        let read = || pool.is_invoking_of(handle, &Probe::new(1));
        race(warm(&pool), || fired(&pool, ms(1)), read);
        assert_no_timers(&pool);
    });
}

#[test]
fn push_against_a_walk() {
    model(5, || {
        let (pool, handle, _) = listed([5]);
        let find = || assert!(pool.is_invoking_of(handle, &Probe::new(1)));
        race(warm(&pool), || invoke(&pool, handle, 5, 2), find);
    });
}

#[test]
fn unlink_of_the_head_against_a_push() {
    model(3, || {
        let (pool, handle, _) = listed([5, 1]);
        let push = || invoke(&pool, handle, 5, 3);
        let (events, _) = race(warm(&pool), || fired(&pool, ms(1)), push);
        // This reuses the record, which would make a cycle if it were still listed.
        invoke(&pool, handle, 5, 4);
        assert_eq!((events, pool.cancel_invoke(handle)), (vec![2], 3));
        assert_no_timers(&pool);
    });
}

#[test]
fn unlink_from_the_middle_against_a_walk() {
    model(4, || {
        let (pool, handle, _) = listed([5, 1, 5]);
        let find = || assert!(pool.is_invoking_of(handle, &Probe::new(1)));
        race(warm(&pool), || fired(&pool, ms(1)), find);
        assert_eq!(pool.cancel_invoke(handle), 2);
    });
}

#[test]
fn unlink_against_a_push_and_a_walk() {
    model(1, || {
        let (pool, handle, _) = listed([5, 1]);
        race3(
            warm(&pool),
            || fired(&pool, ms(1)),
            || invoke(&pool, handle, 5, 3),
            || assert!(pool.is_invoking_of(handle, &Probe::new(1))),
        );
        assert_eq!(pool.cancel_invoke(handle), 2);
    });
}

#[test]
fn stalled_walk_against_the_reuse_of_its_record() {
    model(4, || {
        let (pool, handle, _) = listed([5, 1]);
        race(
            warm(&pool),
            || (fired(&pool, ms(1)), invoke(&pool, handle, 5, 3)),
            || assert!(pool.is_invoking_of(handle, &Probe::new(1))),
        );
        assert_eq!(pool.cancel_invoke(handle), 2);
    });
}

#[test]
fn stalled_cancel_against_the_reuse_of_its_record() {
    model(4, || {
        let (pool, handle, [old]) = listed([1]);
        let ((events, new), cancelled) = race(
            warm(&pool),
            || (fired(&pool, ms(1)), invoke(&pool, handle, 5, 2)),
            || pool.cancel_timer(old),
        );
        assert_eq!(events.len() + usize::from(cancelled), 1);
        assert_eq!(pool.time_left(new), Some(ms(5)));
    });
}

/// A walk notes where the rest of the list is dead, which a record that is being set is not.
#[test]
fn skip_hint_against_a_push() {
    model(4, || {
        let (pool, handle, [old]) = listed([5]);
        assert!(pool.cancel_timer(old));
        let push = || invoke(&pool, handle, 5, 2);
        race(warm(&pool), push, || pool.is_invoking(handle));
        assert_eq!(pool.cancel_invoke(handle), 1);
    });
}

/// A twin pool tells the canceller the id, so nothing but the record orders the two threads.
#[test]
fn invoke_against_a_cancel_by_a_guessed_id() {
    model(3, || {
        let (_, _, [_, guess]) = listed([5, 5]);
        let (pool, handle, _) = listed([5]);
        let (timer, (cancelled, _)) = race(
            warm(&pool),
            || invoke(&pool, handle, 5, 2),
            || (pool.cancel_timer(guess), fired(&pool, ms(0))),
        );
        assert_eq!(timer, guess);
        assert_eq!(pool.cancel_invoke(handle), 2 - usize::from(cancelled));
        assert_no_timers(&pool);
    });
}

/// A hint must not name the next use of a record that the driver has just retired.
#[test]
fn skip_hint_against_the_retirement_of_its_target() {
    model(3, || {
        let (pool, handle, _) = listed([5, 1, 5]);
        let cancel = || assert_eq!(pool.cancel_invoke_of(handle, &Probe::new(3)), 1);
        race(warm(&pool), || fired(&pool, ms(1)), cancel);
        invoke(&pool, handle, 5, 4);
        assert_eq!(pool.cancel_invoke(handle), 2);
        assert_no_timers(&pool);
    });
}

#[test]
fn following_a_skip_hint_against_the_reuse_of_its_target() {
    model(3, || {
        let (pool, handle, [_, _, newest]) = listed([5, 1, 5]);
        assert!(pool.cancel_timer(newest) && pool.is_invoking(handle));
        race(
            warm(&pool),
            || (fired(&pool, ms(1)), invoke(&pool, handle, 5, 4)),
            || assert!(pool.is_invoking_of(handle, &Probe::new(1))),
        );
        assert_eq!(pool.cancel_invoke(handle), 2);
    });
}

#[test]
fn two_walks_leave_skip_hints() {
    model(3, || {
        let (pool, handle, _) = listed([5, 5, 5]);
        let cancel = |event| assert_eq!(pool.cancel_invoke_of(handle, &Probe::new(event)), 1);
        race(warm(&pool), || cancel(2), || cancel(3));
        assert!(pool.is_invoking_of(handle, &Probe::new(1)));
        assert_eq!(fired(&pool, ms(5)), [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn cancels_against_the_reading_of_their_queue() {
    model(3, || {
        let (pool, handle, [oldest, ..]) = listed([5, 5, 5]);
        assert!(pool.cancel_timer(oldest));
        let cancel = || assert_eq!(pool.cancel_invoke(handle), 2);
        race(warm(&pool), || fired(&pool, ms(0)), cancel);
        assert_no_timers(&pool);
    });
}

/// The guessed id finds the record set, and the event is dropped, before the setter has linked it.
#[test]
fn first_invoke_against_a_cancel_by_a_guessed_id() {
    model(3, || {
        let (_, _, [guess]) = listed([5]);
        let (pool, handle, []) = listed([]);
        let (timer, (cancelled, _)) = race(
            warm(&pool),
            || invoke(&pool, handle, 5, 1),
            || (pool.cancel_timer(guess), fired(&pool, ms(0))),
        );
        assert_eq!(timer, guess);
        assert_eq!(pool.cancel_invoke(handle), usize::from(!cancelled));
        assert_no_timers(&pool);
    });
}

/// Freed records pass from the driver to a thread that has none.
#[test]
fn freed_records_against_their_next_user() {
    model(1, || {
        let (pool, handle, _) = listed([5, 5]);
        assert_eq!(
            (fired(&pool, ms(0)), pool.cancel_invoke(handle)),
            (vec![], 2)
        );
        race(
            warm(&pool),
            || fired(&pool, ms(0)),
            || invoke(&pool, handle, 5, 3),
        );
        invoke(&pool, handle, 6, 4);
        assert_eq!(fired(&pool, ms(6)), [3, 4]);
        assert_no_timers(&pool);
    });
}

#[test]
fn a_walk_against_a_push_finds_the_older_invoke() {
    model(3, || {
        let (pool, handle) = roomy();
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let push = || pool.invoke(handle, ms(1), Probe::new(2));
        assert!(
            race(
                warm(&pool),
                || pool.is_invoking_of(handle, &Probe::new(1)),
                push
            )
            .0
        );
    });
}
