//! Promise 9 for invokes: repeating, coalescing, pausing and cancelling.

use std::time::Duration;

use bandolier::{Error, Handle, MIN_PERIOD, Pool};

use crate::support::ledger::Ledger;
use crate::support::threads::elsewhere;
use crate::support::{HOUR, MS, NS, SECOND, US, YEAR, fill, timed};

pub fn pool_of_one() -> (Pool<u64, u32>, Handle<u64>) {
    let pool = timed().build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    (pool, h)
}

/// Advances by `dt`, and returns the time and the event of each invoke that fired.
pub fn fired(pool: &Pool<u64, u32>, dt: Duration) -> Vec<(Duration, u32)> {
    let mut log = Vec::new();
    pool.advance_with(dt, |_, due| log.extend(due.event().map(|&e| (due.at(), e))));
    log
}

#[test]
fn invokes_stack_and_each_fires_once() {
    let (pool, h) = pool_of_one();
    let timers = [3, 1, 1].map(|ms| pool.invoke(h, ms * MS, 7).unwrap());
    assert_eq!(fired(&pool, HOUR), [(MS, 7), (MS, 7), (3 * MS, 7)]);
    assert!(!pool.is_invoking(h) && pool.is_live(h));
    for timer in timers {
        assert_eq!(pool.time_left(timer), None);
        assert!(!pool.cancel_timer(timer));
    }
}

#[test]
fn a_spent_timer_id_never_names_a_later_timer() {
    let (pool, h) = pool_of_one();
    let mut spent = Vec::new();
    for round in 0..200 {
        let timer = pool.invoke(h, MS, 0).unwrap();
        for &old in &spent {
            assert!(old != timer && !pool.pause_timer(old) && !pool.cancel_timer(old));
        }
        let cancelled = round % 2 == 0 && pool.cancel_timer(timer);
        assert_eq!(fired(&pool, MS).is_empty(), cancelled);
        spent.push(timer);
    }
}

#[test]
fn a_period_under_ten_microseconds_is_an_error() {
    let (pool, h) = pool_of_one();
    assert_eq!(MIN_PERIOD, 10 * US);
    for period in [Duration::ZERO, NS, MIN_PERIOD - NS] {
        let refused = pool.invoke_repeating(h, MS, period, 0);
        assert_eq!(refused, Err(Error::PeriodTooShort));
        assert_eq!(pool.invoke_coalescing(h, MS, period, 0), refused);
    }
    assert!(!pool.is_invoking(h));
    pool.invoke_repeating(h, MIN_PERIOD, MIN_PERIOD, 0).unwrap();
    assert_eq!(fired(&pool, MS).len(), 100);
}

#[test]
fn an_object_that_is_not_live_takes_no_invoke_and_the_event_is_dropped() {
    let ledger = Ledger::default();
    let pool = ledger.timed().build().unwrap();
    let mut lease = pool.acquire().unwrap();
    let [gone, pending] = [(); 2].map(|()| pool.spawn(|_| {}).unwrap());
    pool.release(gone);
    pool.collect();
    pool.release(pending);
    for h in [lease.handle(), pending, gone] {
        let results = [
            pool.invoke(h, MS, ledger.note(0)),
            pool.invoke_repeating(h, MS, MS, ledger.note(0)),
            pool.invoke_coalescing(h, MS, MS, ledger.note(0)),
        ];
        assert_eq!(results, [const { Err(Error::Stale) }; 3]);
    }
    assert_eq!((ledger.events(), pool.stats().timers), (0, 0));
}

#[test]
fn a_repeat_catches_up_after_a_long_frame_without_drift() {
    let (pool, h) = pool_of_one();
    let period = SECOND / 3;
    let timer = pool.invoke_repeating(h, NS, period, 0).unwrap();
    let expected: Vec<_> = (0..=10_800).map(|n| (NS + n * period, 0)).collect();
    assert_eq!(fired(&pool, HOUR), expected);
    assert_eq!(pool.time_left(timer), Some(NS + 10_801 * period - HOUR));
}

#[test]
fn a_coalescing_repeat_fires_once_an_advance_and_keeps_its_phase() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke_coalescing(h, 3 * MS, 10 * MS, 0).unwrap();
    assert_eq!(fired(&pool, 100 * MS), [(3 * MS, 0)]);
    assert_eq!(pool.time_left(timer), Some(3 * MS));
    // This frame ends on a beat, which is skipped with the others.
    assert_eq!(fired(&pool, 23 * MS), [(103 * MS, 0)]);
    assert_eq!(fired(&pool, 10 * MS - NS), []);
    assert_eq!(fired(&pool, NS), [(133 * MS, 0)]);
    assert_eq!(fired(&pool, 100 * YEAR), [(143 * MS, 0)]);
}

#[test]
fn a_paused_timer_keeps_its_time_left_until_it_is_resumed() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke_repeating(h, 10 * MS, 20 * MS, 0).unwrap();
    assert!(!pool.resume_timer(timer));
    fired(&pool, 4 * MS);

    assert!(elsewhere(|| pool.pause_timer(timer)) && !pool.pause_timer(timer));
    assert_eq!(fired(&pool, 996 * MS), []);
    assert_eq!(pool.time_left(timer), Some(6 * MS));
    assert!(pool.is_paused(timer) && pool.is_invoking(h));

    assert!(pool.resume_timer(timer) && !pool.is_paused(timer));
    assert_eq!(fired(&pool, 30 * MS), [(1_006 * MS, 0), (1_026 * MS, 0)]);
}

#[test]
fn pausing_and_resuming_within_a_frame_fires_once() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke(h, MS, 0).unwrap();
    for _ in 0..1_000 {
        assert!(pool.pause_timer(timer) && pool.resume_timer(timer));
    }
    assert_eq!(fired(&pool, SECOND), [(MS, 0)]);
}

#[test]
fn a_paused_timer_can_be_cancelled_and_dies_with_its_object() {
    let (pool, h) = pool_of_one();
    let timers = [1, 2].map(|event| pool.invoke(h, MS, event).unwrap());
    assert!(timers.iter().all(|&timer| pool.pause_timer(timer)));
    assert!(pool.cancel_timer(timers[0]) && pool.release(h));
    for timer in timers {
        assert!(!pool.is_paused(timer) && !pool.resume_timer(timer));
    }
    assert_eq!(fired(&pool, SECOND), []);
}

#[test]
fn cancelling_invokes_spares_other_events_other_objects_and_the_lifespan() {
    let pool = timed().build().unwrap();
    let handles = fill(&pool, 2);
    for &h in &handles {
        pool.release_after(h, HOUR);
        for event in [1, 2, 1, 3] {
            pool.invoke(h, event * MS, event).unwrap();
        }
    }
    let of = |event| pool.cancel_invoke_of(handles[0], &event);
    assert_eq!([of(1), of(1), of(9)], [2, 0, 0]);
    assert_eq!(elsewhere(|| pool.cancel_invoke(handles[1])), 4);
    assert_eq!(fired(&pool, SECOND), [(2 * MS, 2), (3 * MS, 3)]);
    assert_eq!(pool.lifespan_left(handles[1]), Some(HOUR - SECOND));
}

#[test]
fn a_handler_stops_its_own_repeat_in_the_middle_of_catching_up() {
    for way in 0..4 {
        let (pool, h) = pool_of_one();
        pool.invoke_repeating(h, MS, MS, 0).unwrap();
        let mut calls = 0;
        pool.advance_with(SECOND, |_, due| {
            calls += 1;
            let timer = due.timer().unwrap();
            assert_eq!(pool.time_left(timer), Some(MS));
            if calls == 3 {
                assert!(match way {
                    0 => pool.cancel_timer(timer),
                    1 => pool.cancel_invoke(h) == 1,
                    2 => pool.pause_timer(timer),
                    _ => pool.release(h),
                });
            }
        });
        assert_eq!(calls, 3, "way {way}");
    }
}

#[test]
fn a_handlers_event_survives_the_cancelling_of_its_timer() {
    let ledger = Ledger::default();
    let pool = ledger.timed().build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    pool.invoke_repeating(h, MS, MS, ledger.note(7)).unwrap();
    let mut seen = Vec::new();
    pool.advance_with(SECOND, |_, due| {
        let event = due.event().unwrap();
        for _ in 0..200 {
            pool.cancel_invoke(h);
            pool.collect();
            pool.invoke(h, HOUR, ledger.note(8)).unwrap();
        }
        seen.push(event.clone().value);
    });
    assert_eq!(seen, [7]);
}

#[test]
fn the_events_of_ended_timers_are_dropped_long_before_their_deadline() {
    let ledger = Ledger::default();
    let pool = ledger.timed().build().unwrap();
    let frame = || pool.advance_with(MS, |_, _| panic!("nothing is due"));
    let keeper = pool.spawn(|_| {}).unwrap();
    pool.invoke(keeper, HOUR, ledger.note(0)).unwrap();

    for round in 0..100 {
        let h = [keeper, pool.spawn(|_| {}).unwrap()][round % 2];
        let set = |_| pool.invoke(h, HOUR, ledger.note(1)).unwrap();
        let timers: Vec<_> = elsewhere(|| (0..1_000).map(set).collect());
        if round % 3 == 0 {
            frame();
        }
        match round % 4 {
            0 => assert!(timers.iter().all(|&timer| pool.cancel_timer(timer))),
            1 => assert!(pool.release(h)),
            _ => assert_eq!(pool.cancel_invoke_of(h, &ledger.note(1)), 1_000),
        }
        pool.collect();
        frame();
        assert!(ledger.events() <= 3_000, "{}", ledger.events());
    }
    frame();
    frame();
    assert_eq!((ledger.events(), pool.stats().timers), (1, 1));
}

/// Were each call to walk the dead records of those before it, this would run for hours.
#[test]
fn re_arming_many_times_in_one_frame_leaves_the_other_invokes_alone() {
    let (pool, h) = pool_of_one();
    pool.invoke(h, HOUR, 0).unwrap();
    for round in 0..300_000 {
        assert_eq!(pool.cancel_invoke_of(h, &1), usize::from(round > 0));
        pool.invoke(h, MS, 1).unwrap();
    }
    assert!(pool.is_invoking_of(h, &0));
    assert_eq!(pool.cancel_invoke(h), 2);
}

#[test]
fn a_restarted_timer_keeps_its_id_its_event_and_its_period() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke_repeating(h, 5 * MS, 10 * MS, 1).unwrap();
    let tied = pool.invoke(h, 5 * MS, 2).unwrap();
    assert!(pool.restart_timer(timer, 5 * MS));
    assert_eq!(fired(&pool, 6 * MS), [(5 * MS, 2), (5 * MS, 1)]);
    assert!(!pool.restart_timer(tied, MS));

    assert!(elsewhere(|| pool.restart_timer(timer, MS)));
    assert_eq!(fired(&pool, 14 * MS), [(7 * MS, 1), (17 * MS, 1)]);
    assert!(pool.cancel_timer(timer) && !pool.restart_timer(timer, MS));
}

#[test]
fn a_restarted_timer_stays_paused() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke(h, MS, 0).unwrap();
    assert!(pool.pause_timer(timer) && pool.restart_timer(timer, SECOND));
    assert_eq!(
        (fired(&pool, HOUR), pool.time_left(timer)),
        (vec![], Some(SECOND))
    );
    assert!(pool.resume_timer(timer));
    assert_eq!(fired(&pool, HOUR), [(HOUR + SECOND, 0)]);
}

#[test]
fn a_pause_keeps_none_of_the_beats_that_a_coalescing_timer_would_skip() {
    // It is paused by itself, by a later handler, and by one on a skipped beat.
    for (pause_at, left) in [(1_000, 1_000), (5_700, 300), (6_000, 1_000)] {
        let (pool, h) = pool_of_one();
        let timer = pool.invoke_coalescing(h, SECOND, SECOND, 0).unwrap();
        pool.invoke(h, pause_at * MS, 1).unwrap();
        pool.advance_with(10 * SECOND, |_, due| {
            assert!(due.at() != pause_at * MS || pool.is_paused(timer) || pool.pause_timer(timer));
        });
        assert_eq!(pool.time_left(timer), Some(left * MS));
    }
}

#[test]
fn a_pause_keeps_a_coalescing_timers_first_delay_and_that_of_a_restart() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke_coalescing(h, 3 * SECOND, SECOND, 0).unwrap();
    assert!(pool.pause_timer(timer) && pool.resume_timer(timer));
    assert_eq!(pool.time_left(timer), Some(3 * SECOND));
    // The restart gives it the very deadline that the skipping did.
    pool.advance_with(10 * SECOND, |_, _| {
        assert!(pool.restart_timer(timer, 8 * SECOND) && pool.pause_timer(timer));
    });
    assert_eq!(pool.time_left(timer), Some(8 * SECOND));
}

#[test]
fn a_coalescing_timer_fires_once_in_an_advance_even_if_it_is_resumed_or_restarted() {
    for restart in [false, true] {
        let (pool, h) = pool_of_one();
        let timer = pool.invoke_coalescing(h, SECOND, SECOND, 0).unwrap();
        let mut calls = 0;
        pool.advance_with(10 * SECOND, |_, _| {
            calls += 1;
            assert!(match restart {
                true => pool.restart_timer(timer, SECOND),
                false => pool.pause_timer(timer) && pool.resume_timer(timer),
            });
        });
        assert_eq!((calls, pool.time_left(timer)), (1, Some(SECOND)));
    }
}
