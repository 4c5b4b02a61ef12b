//! Promise 9 between threads: timers that are set and cancelled while another thread advances.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bandolier::Handle;

use crate::invokes::{fired, pool_of_one};
use crate::support::ledger::Ledger;
use crate::support::threads::{elsewhere, meanwhile, race, until_finished};
use crate::support::{HOUR, MS, SECOND, US, numbers, sorted, timed};

#[test]
fn timers_cancelled_while_the_first_of_eleven_is_held_do_not_fire() {
    let (pool, h) = pool_of_one();
    let timers = [(); 11].map(|()| pool.invoke(h, MS, 0).unwrap());
    let mut calls = Vec::new();
    pool.advance_with(MS, |_, _| {
        calls.push(elsewhere(|| timers.map(|timer| pool.cancel_timer(timer))));
    });
    assert_eq!(calls, [std::array::from_fn(|i| i > 0)]);
    assert_eq!(pool.stats().timers, 0);
}

#[test]
fn each_one_shot_either_fires_or_is_cancelled() {
    const EACH: u32 = 5_000;
    let ledger = Ledger::default();
    let pool = ledger.timed().build().unwrap();
    let shared = pool.spawn(|_| {}).unwrap();
    let mut outcomes = Vec::new();
    let mut frame = |dt| pool.advance_with(dt, |_, due| outcomes.push(due.event().unwrap().value));

    let work = |thread: usize| {
        let attempt = |&id: &u32| {
            let timer = pool.invoke(shared, id % 20 * US, ledger.note(id)).unwrap();
            match id % 3 {
                0 => pool.cancel_timer(timer),
                1 => pool.cancel_invoke_of(shared, &ledger.note(id)) == 1,
                _ => pool.pause_timer(timer) && pool.cancel_timer(timer),
            }
        };
        let first = thread as u32 * EACH;
        (first..first + EACH).filter(attempt).collect::<Vec<_>>()
    };
    let cancelled = until_finished(3, work, || frame(20 * US));
    frame(HOUR);

    outcomes.extend(cancelled.concat());
    assert_eq!(sorted(outcomes), sorted(0..3 * EACH));
    assert_eq!(pool.stats().timers, 0);
    drop(pool);
    ledger.assert_settled();
}

#[test]
fn a_cancelled_lifespan_never_ends_its_object() {
    let pool = numbers().build().unwrap();
    let mut expired = 0;
    let work = |_| {
        let spared = |_: &u32| pool.cancel_release(pool.spawn_for(US, |_| {}).unwrap());
        (0..10_000).filter(spared).count()
    };
    let spared = until_finished(3, work, || pool.advance_with(US, |_, _| expired += 1));
    pool.advance_with(HOUR, |_, _| expired += 1);
    let spared: usize = spared.iter().sum();
    assert_eq!((pool.stats().live, expired), (spared, 30_000 - spared));
}

#[test]
fn a_timer_set_during_an_advance_is_never_early_and_never_lost() {
    let pool = numbers().build().unwrap();
    let frame = 50 * US;
    let work = |_| {
        for delay in (0..5_000).map(|n| n % 100 * US) {
            let earliest = (pool.now() + delay).as_nanos() as u64;
            pool.spawn_for(delay, |n| *n = earliest).unwrap();
        }
    };
    let mut calls = 0;
    let mut advance = || {
        pool.advance_with(frame, |&earliest, due| {
            assert!(due.at().min(pool.now()) >= Duration::from_nanos(earliest));
            calls += 1;
        });
    };
    until_finished(3, work, &mut advance);
    // No delay is as long as two frames.
    advance();
    advance();
    assert_eq!(calls, 15_000);
}

#[test]
fn a_timer_set_during_another_threads_advance_is_at_most_one_advance_late() {
    for delay in [Duration::ZERO, US, MS] {
        let (pool, h) = pool_of_one();
        pool.invoke(h, MS, 0).unwrap();
        let mut events = Vec::new();
        for dt in [SECOND, Duration::ZERO] {
            pool.advance_with(dt, |_, due| {
                events.push(*due.event().unwrap());
                if events.len() == 1 {
                    elsewhere(|| pool.invoke(h, delay, 1).unwrap());
                }
            });
        }
        assert_eq!(events, [0, 1]);
    }
}

#[test]
fn a_repeat_fires_at_most_once_more_after_it_is_stopped() {
    let pool = timed().build().unwrap();
    let calls = [(); 300].map(|()| AtomicU64::new(0));
    let frame = |_| {
        pool.advance_with(MS, |&id, _| _ = calls[id as usize].fetch_add(1, Relaxed));
    };
    let stop = |id: usize| {
        let h = pool.spawn(|n| *n = id as u64).unwrap();
        let timer = pool.invoke_repeating(h, US, 10 * US, 0).unwrap();
        // Give the timer a chance to start, without relying on it.
        (0..10_000).any(|_| calls[id].load(Relaxed) > 0);
        assert!(match id % 3 {
            0 => pool.cancel_timer(timer),
            1 => pool.pause_timer(timer),
            _ => pool.release(h),
        });
        calls[id].fetch_add(0, Relaxed)
    };
    let at_stop: Vec<_> = meanwhile(1, frame, || (0..calls.len()).map(stop).collect());
    frame(0);
    for (calls, at_stop) in calls.iter().zip(at_stop) {
        assert!(calls.load(Relaxed) <= at_stop + 1);
    }
}

#[test]
fn a_late_timer_call_on_a_dying_handle_never_reaches_the_next_occupant() {
    let pool = timed().max(1).build().unwrap();
    let target = AtomicU64::new(0);
    let meddle = |thread| {
        let Some(h) = Handle::from_bits(target.load(Relaxed)) else {
            return;
        };
        match thread {
            0 => _ = pool.release_after(h, Duration::ZERO),
            _ => _ = pool.invoke(h, Duration::ZERO, 0),
        }
    };
    let spawn = || loop {
        if let Ok(h) = pool.spawn(|_| {}) {
            return h;
        }
    };
    meanwhile(2, meddle, || {
        for _ in 0..10_000 {
            let victim = spawn();
            target.store(victim.to_bits(), Relaxed);
            fired(&pool, US);
            pool.release(victim);

            let bystander = spawn();
            pool.advance_with(US, |_, due| panic!("{:?} got a call", due.handle()));
            assert_eq!(pool.lifespan_left(bystander), None);
            assert!(!pool.is_invoking(bystander) && pool.release(bystander));
        }
    });
}

#[test]
fn threads_invoking_on_one_object_lose_nothing_and_keep_their_own_order() {
    let (pool, h) = pool_of_one();
    race(4, |thread| {
        for serial in 0..2_000 {
            pool.invoke(h, SECOND, serial * 4 + thread as u32).unwrap();
        }
    });
    let log = fired(&pool, SECOND);
    for thread in 0..4 {
        let own = log.iter().filter(|(_, event)| event % 4 == thread);
        assert!(own.map(|(_, event)| event / 4).eq(0..2_000));
    }
}

#[test]
fn racing_cancels_count_each_invoke_once() {
    let (pool, h) = pool_of_one();
    let cancelled = race(4, |thread| {
        let round = |_| {
            pool.invoke(h, HOUR, 0).unwrap();
            match thread {
                0 => fired(&pool, US).len(),
                1 => pool.cancel_invoke_of(h, &0),
                _ => pool.cancel_invoke(h),
            }
        };
        (0..1_000).map(round).sum::<usize>()
    });
    assert_eq!(cancelled[0], 0);
    let cancelled = cancelled.iter().sum::<usize>() + pool.cancel_invoke(h);
    assert_eq!((cancelled, pool.stats().timers), (4_000, 0));
}

#[test]
fn an_invoke_is_always_found_while_its_neighbours_come_and_go() {
    let ledger = Ledger::default();
    let pool = ledger.timed().build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    pool.invoke_repeating(h, US, 10 * US, ledger.note(1))
        .unwrap();
    let churn = |_| {
        pool.invoke(h, US, ledger.note(2)).unwrap();
        pool.cancel_timer(pool.invoke(h, HOUR, ledger.note(2)).unwrap());
        pool.advance_with(10 * US, |_, _| {});
    };
    meanwhile(2, churn, || {
        let (present, absent) = (ledger.note(1), ledger.note(3));
        for _ in 0..10_000 {
            assert!(pool.is_invoking_of(h, &present) && !pool.is_invoking_of(h, &absent));
        }
    });
}

#[test]
fn advances_from_several_threads_take_turns_and_add_up() {
    let (pool, h) = pool_of_one();
    pool.invoke_repeating(h, MS, MS, 0).unwrap();
    let (inside, log) = (AtomicBool::new(false), Mutex::new(Vec::new()));
    race(4, |_| {
        for _ in 0..500 {
            pool.advance_with(3 * MS, |_, due| {
                assert!(!inside.swap(true, Relaxed), "two handlers ran at once");
                log.lock().unwrap().push(due.at());
                inside.store(false, Relaxed);
            });
        }
    });
    assert_eq!(pool.now(), 6 * SECOND);
    let log = log.into_inner().unwrap();
    assert!(log.into_iter().eq((1..=6_000).map(|n| n * MS)));
}

#[test]
fn a_new_invoke_does_not_take_the_place_of_a_cancelled_one_among_ties() {
    let (pool, h) = pool_of_one();
    pool.invoke(h, MS, 0).unwrap();
    // The wheel keeps a reminder of this one, whose record the second of the ties is to reuse.
    let [cancelled, other] = [SECOND, HOUR].map(|delay| pool.invoke(h, delay, 9).unwrap());
    for timer in [cancelled, other] {
        pool.advance_with(Duration::ZERO, |_, _| {});
        assert!(pool.cancel_timer(timer));
    }
    pool.advance_with(Duration::ZERO, |_, _| {});

    let mut events = Vec::new();
    for dt in [SECOND, Duration::ZERO] {
        pool.advance_with(dt, |_, due| {
            events.extend(due.event().copied());
            if due.event() == Some(&0) {
                elsewhere(|| [1, 2].map(|event| pool.invoke(h, SECOND - MS, event).unwrap()));
            }
        });
    }
    assert_eq!(events, [0, 1, 2]);
}
