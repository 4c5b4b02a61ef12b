//! Promise 9 across the pools of a timeline, and what a step may and may not do.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use bandolier::{Due, MIN_PERIOD, Pool, Timeline};

use crate::clock::minutes;
use crate::invokes::{fired, pool_of_one};
use crate::support::ledger::Ledger;
use crate::support::threads::{elsewhere, race, without_hanging};
use crate::support::{HOUR, MS, SECOND, US, YEAR, fill, numbers, panic_of, timed};

type Timed = Pool<u64, u32>;

fn timeline_of<'a>(pools: impl IntoIterator<Item = &'a Timed>) -> Timeline {
    let mut timeline = Timeline::new();
    pools.into_iter().for_each(|pool| timeline.add(pool));
    timeline
}

/// Advances by `dt`, and returns the time on its own clock and the event of each invoke that fired.
fn fired_on(timeline: &mut Timeline, pools: &[&Timed], dt: Duration) -> Vec<(Duration, u32)> {
    let mut log = Vec::new();
    timeline.advance(dt, |step| {
        for pool in pools {
            step.fire(pool, |_, due| {
                log.extend(due.event().map(|&e| (due.at(), e)))
            });
        }
    });
    log
}

#[test]
fn a_timeline_can_be_kept_anywhere() {
    fn check<T: Send + Sync + Default + std::fmt::Debug + 'static>() {}
    check::<Timeline>();
    Timeline::new().advance(HOUR, |_| panic!("it has no timers"));
}

#[test]
fn three_pools_play_the_same_however_their_minute_is_sliced() {
    let logs = minutes().map(|frames| {
        let pools = [1, 2, 3].map(|salt| timed().salt(salt).max(20).build().unwrap());
        for (pool, period) in pools.iter().zip([50 * MS, 75 * MS, SECOND / 7]) {
            pool.invoke_repeating(fill(pool, 1)[0], MS, period, 0)
                .unwrap();
        }
        let (mut timeline, mut rng) = (timeline_of(&pools), fastrand::Rng::with_seed(9));
        let (mut log, mut shots) = (Vec::new(), Vec::new());
        let mut handler = |number: usize, serial: u64, due: Due<'_, u64, u32>| {
            assert!(pools.iter().all(|pool| pool.now() == due.at()));
            log.push((due.at(), number, serial, due.event().copied()));
            // Whole multiples of 25 ms make many ties.
            let delay = [rng.u32(1..80) * 25 * MS, rng.u32(10..2_000_000) * US][rng.usize(..2)];
            if due.event() == Some(&0) {
                let pool = &pools[rng.usize(..3)];
                if let Ok(shot) = pool.spawn_for(delay, |n| *n = log.len() as u64) {
                    shots.push((
                        pool,
                        shot,
                        pool.invoke(shot, delay / 2 + MIN_PERIOD, 1).unwrap(),
                    ));
                }
            } else if let Some(&(pool, shot, timer)) = shots.iter().nth_back(rng.usize(..20)) {
                match rng.u8(..4) {
                    0 => _ = pool.invoke(shot, delay, 2),
                    1 => _ = pool.release_after(shot, delay),
                    2 => _ = pool.restart_timer(timer, delay),
                    _ => _ = pool.release(shot),
                }
            }
        };
        for dt in frames {
            timeline.advance(dt, |step| {
                for (number, pool) in pools.iter().enumerate() {
                    step.fire(pool, |&serial, due| handler(number, serial, due));
                }
            });
        }
        log
    });
    assert!(logs[0].len() > 4_000);
    assert!(logs.iter().all(|log| *log == logs[0]));
}

#[test]
fn the_closure_runs_once_for_each_instant_with_a_timer_that_is_still_set() {
    let [(a, x), (b, y)] = [(); 2].map(|()| pool_of_one());
    let mut timeline = timeline_of([&a, &b, &a]);
    let cancelled = [(&a, x), (&b, y)].map(|(pool, h)| {
        pool.invoke(h, 2 * MS, 0).unwrap();
        pool.invoke(h, MS, 0).unwrap()
    });
    b.spawn_for(3 * MS, |_| {}).unwrap();
    timeline.advance(Duration::ZERO, |_| panic!("nothing is due"));
    assert!(a.cancel_timer(cancelled[0]) && b.cancel_timer(cancelled[1]));

    let mut instants = Vec::new();
    timeline.advance(HOUR, |step| {
        instants.push(a.now());
        step.fire(&a, |_, _| {});
        step.fire(&b, |_, _| {});
    });
    assert_eq!(
        (instants, a.now(), b.now()),
        (vec![2 * MS, 3 * MS], HOUR, HOUR)
    );
}

#[test]
fn each_pool_keeps_its_own_clock_and_ties_go_in_the_order_of_the_closure() {
    for dt in [SECOND, Duration::MAX] {
        let [(a, x), (b, y)] = [(); 2].map(|()| pool_of_one());
        fired(&b, YEAR);
        for ms in [1, 3] {
            a.invoke(x, ms * MS, ms).unwrap();
        }
        for ms in [2, 3] {
            b.invoke(y, ms * MS, 10 * ms).unwrap();
        }
        let log = fired_on(&mut timeline_of([&a, &b]), &[&b, &a], dt);
        let expected = [
            (MS, 1),
            (YEAR + 2 * MS, 20),
            (YEAR + 3 * MS, 30),
            (3 * MS, 3),
        ];
        assert_eq!(log, expected);
    }
}

#[test]
fn a_pool_that_is_not_fired_has_its_lifespans_run_out_after_the_closure() {
    let (guns, gun) = pool_of_one();
    let shells = numbers().build().unwrap();
    let mut timeline = timeline_of([&guns]);
    timeline.add(&shells);
    let shell = shells.spawn_for(MS, |_| {}).unwrap();
    guns.invoke_repeating(gun, MS, MS, 0).unwrap();
    let mut seen = Vec::new();
    timeline.advance(2 * MS, |step| {
        step.fire(&guns, |_, _| seen.push(shells.is_live(shell)))
    });
    assert_eq!((seen, shells.collect()), (vec![true, false], 1));
}

#[test]
fn a_due_invoke_left_unfired_panics_and_is_not_lost() {
    let [(a, x), (b, y)] = [(); 2].map(|()| pool_of_one());
    let mut timeline = timeline_of([&a, &b]);
    a.invoke(x, MS, 1).unwrap();
    b.invoke(y, 2 * MS, 2).unwrap();
    let message = panic_of(|| fired_on(&mut timeline, &[&b], 5 * MS));
    assert!(message.contains("unfired"), "{message}");
    assert!(message.contains("Pool<"), "{message}");
    let log = fired_on(&mut timeline, &[&b, &a], MS);
    assert_eq!(
        (log, a.now(), b.now()),
        (vec![(MS, 1), (2 * MS, 2)], 6 * MS, 6 * MS)
    );
}

#[test]
fn the_whole_call_is_one_advance_for_coalescing_and_for_short_delays() {
    let [(a, x), (b, y)] = [(); 2].map(|()| pool_of_one());
    let mut timeline = timeline_of([&a, &b]);
    a.invoke_repeating(x, MS, MS, 0).unwrap();
    b.invoke_coalescing(y, MS, MS, 1).unwrap();
    let mut events = Vec::new();
    timeline.advance(10 * MS, |step| {
        step.fire(&a, |_, _| _ = b.invoke(y, Duration::ZERO, 2).unwrap());
        step.fire(&b, |_, due| events.push(*due.event().unwrap()));
    });
    assert_eq!(events, [1]);
    assert_eq!(
        fired_on(&mut timeline, &[&b], Duration::ZERO),
        [(10 * MS, 2); 10]
    );
}

#[test]
fn what_would_hang_inside_a_step_panics_and_leaves_the_pools_working() {
    let calls: [fn(&mut Timed); 5] = [
        |pool| pool.advance_with(MS, |_, _| {}),
        |pool| pool.advance_mut(MS, |_, _| {}),
        |pool| drop(pool.duplicate()),
        |pool| _ = pool.next_deadline(),
        |pool| timeline_of([&pool_of_one().0, pool]).advance(MS, |_| {}),
    ];
    for call in calls {
        let [(a, x), (mut b, _)] = [(); 2].map(|()| pool_of_one());
        let mut timeline = timeline_of([&a, &b]);
        a.invoke_repeating(x, MS, MS, 0).unwrap();
        let message = panic_of(|| timeline.advance(MS, |step| step.fire(&a, |_, _| call(&mut b))));
        assert!(message.contains("timeline"), "{message}");
        assert_eq!(fired_on(&mut timeline, &[&a], MS), [(2 * MS, 0)]);
        assert_eq!((b.next_deadline(), b.now()), (None, 2 * MS));
    }
}

#[test]
fn firing_a_pool_that_is_no_member_panics() {
    let [(member, h), (stranger, _)] = [(); 2].map(|()| pool_of_one());
    member.invoke(h, MS, 0).unwrap();
    let message = panic_of(|| fired_on(&mut timeline_of([&member]), &[&stranger], MS));
    assert!(message.contains("on its timeline"), "{message}");
}

#[test]
fn advancing_a_timeline_from_a_members_handler_or_hook_panics() {
    let timeline = Arc::new(OnceLock::<Mutex<Timeline>>::new());
    let shared = Arc::downgrade(&timeline);
    let advance = move || {
        let timeline = shared.upgrade()?;
        let mut timeline = timeline.get()?.lock().unwrap_or_else(|it| it.into_inner());
        timeline.advance(MS, |_| {});
        Some(())
    };
    let hook = advance.clone();
    let pool = timed().on_acquire(move |_| _ = hook()).build().unwrap();
    pool.spawn_for(MS, |_| {}).unwrap();
    timeline.set(Mutex::new(timeline_of([&pool]))).unwrap();
    assert!(panic_of(|| pool.spawn(|_| {})).contains("hooks"));
    assert!(panic_of(|| pool.advance_with(MS, |_, _| _ = advance())).contains("handlers"));
}

#[test]
fn a_member_may_be_dropped_inside_a_step_on_any_thread() {
    for on_this_thread in [true, false] {
        let ledger = Ledger::default();
        let (clock, h) = pool_of_one();
        clock.invoke_repeating(h, MS, MS, 0).unwrap();
        let doomed = ledger.timed().build().unwrap();
        let victim = doomed.spawn_for(2 * MS, |_| {}).unwrap();
        doomed.invoke(victim, MS, ledger.note(0)).unwrap();
        let mut timeline = timeline_of([&clock]);
        timeline.add(&doomed);

        let (mut doomed, mut ticks) = (Some(doomed), 0);
        timeline.advance(5 * MS, |step| {
            step.fire(&clock, |_, _| ticks += 1);
            match (doomed.take(), on_this_thread) {
                (doomed, true) => drop(doomed),
                (doomed, false) => elsewhere(|| drop(doomed)),
            }
        });
        assert_eq!((ticks, ledger.objects(), ledger.events()), (5, 0, 0));
        assert_eq!(format!("{timeline:?}"), "Timeline { pools: 1, .. }");
    }
}

#[test]
fn a_member_may_be_dropped_with_timers_that_are_due_later_in_the_advance() {
    for delay in [MS, SECOND, HOUR, YEAR] {
        let [(clock, x), (doomed, y)] = [(); 2].map(|()| pool_of_one());
        clock.invoke(x, US, 0).unwrap();
        doomed.invoke(y, delay, 0).unwrap();
        doomed.spawn_for(2 * delay, |_| {}).unwrap();
        let (mut timeline, mut doomed) = (timeline_of([&clock, &doomed]), Some(doomed));
        timeline.advance(3 * delay, |step| {
            step.fire(&clock, |_, _| drop(doomed.take().unwrap()));
        });
        assert_eq!(clock.now(), 3 * delay);
    }
}

#[test]
fn a_timeline_keeps_a_dropped_pool_until_it_is_next_used() {
    let uses: [fn(&mut Timeline); 3] = [
        |timeline| timeline.advance(MS, |_| {}),
        |timeline| timeline.add(&Pool::new(|| ())),
        |timeline| *timeline = Timeline::new(),
    ];
    for next_use in uses {
        let (witness, mut timeline) = (Arc::new(()), Timeline::new());
        let in_closure = witness.clone();
        timeline.add(&Pool::new(move || in_closure.clone()));
        assert_eq!(Arc::strong_count(&witness), 2);
        next_use(&mut timeline);
        assert_eq!(Arc::strong_count(&witness), 1);
    }
}

#[test]
fn pools_that_stay_are_still_found_after_others_have_dropped_out() {
    let mut pools = Vec::from_iter((0..20).map(|_| pool_of_one()));
    let mut timeline = timeline_of(pools.iter().map(|(pool, _)| pool));
    let mut rng = fastrand::Rng::with_seed(3);
    while !pools.is_empty() {
        pools.swap_remove(rng.usize(..pools.len()));
        pools
            .iter()
            .for_each(|(pool, h)| _ = pool.invoke(*h, MS, 0).unwrap());
        let members = Vec::from_iter(pools.iter().map(|(pool, _)| pool));
        assert_eq!(fired_on(&mut timeline, &members, MS).len(), pools.len());
    }
}

#[test]
fn timelines_that_share_pools_in_any_order_take_turns() {
    let pools = [(); 3].map(|()| pool_of_one());
    for (pool, h) in &pools {
        pool.invoke_repeating(*h, MS, MS, 0).unwrap();
    }
    let calls = race(4, |thread| {
        let members = [0, 1, 2].map(|n| &pools[[n, 2 - n][thread % 2]].0);
        let mut timeline = timeline_of(members);
        let frame = |_| match thread {
            0 => members.iter().map(|pool| fired(pool, MS).len()).sum(),
            _ => fired_on(&mut timeline, &members, MS).len(),
        };
        (0..500).map(frame).sum::<usize>()
    });
    assert_eq!(calls, [1_500; 4]);
    assert!(pools.iter().all(|(pool, _)| pool.now() == 2 * SECOND));
}

#[test]
fn a_waiting_timeline_does_not_keep_one_members_handler_from_advancing_another() {
    let pools = Arc::new([(); 2].map(|()| pool_of_one()));
    // One of the two ways round is against the order in which a timeline takes the pools.
    for (outer, inner) in [(0, 1), (1, 0)] {
        let pools = Arc::clone(&pools);
        without_hanging(move || {
            let ((outer, h), (inner, _)) = (&pools[outer], &pools[inner]);
            outer.invoke(*h, MS, 0).unwrap();
            thread::scope(|scope| {
                outer.advance_with(MS, |_, _| {
                    scope.spawn(|| timeline_of([outer, inner]).advance(MS, |_| {}));
                    // This gives the timeline time to start waiting. The test passes without it.
                    thread::sleep(100 * MS);
                    fired(inner, MS);
                });
            });
        });
    }
    assert!(pools.iter().all(|(pool, _)| pool.now() == 4 * MS));
}

#[test]
fn a_loaded_pool_that_has_replaced_a_member_panics_until_it_is_added() {
    let mut pool = timed().build().unwrap();
    pool.invoke(fill(&pool, 1)[0], SECOND, 7).unwrap();
    let (mut timeline, saved) = (timeline_of([&pool]), pool.snapshot().unwrap());
    pool = timed().build_from(&saved).unwrap();
    for _ in 0..2 {
        assert!(panic_of(|| fired_on(&mut timeline, &[&pool], MS)).contains("`add` the"));
    }
    timeline.add(&pool);
    assert_eq!(fired_on(&mut timeline, &[&pool], HOUR), [(SECOND, 7)]);
}
