//! Promise 9 for `advance`: the order of handlers, the stepping clock and its limits.

use std::iter;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use bandolier::{Builder, Due, MIN_PERIOD, Pool, Timeline};

use crate::invokes::{fired, pool_of_one};
use crate::support::{HOUR, MS, NS, SECOND, US, YEAR, fill, numbers, panic_of, sorted, timed};

/// Ways to cut one minute into frames.
pub fn minutes() -> [Vec<Duration>; 4] {
    let mut rng = fastrand::Rng::with_seed(60);
    let mut rest = 60 * SECOND;
    let uneven = iter::from_fn(|| {
        (!rest.is_zero()).then(|| {
            let longest = 1 << rng.u32(..30);
            let frame = Duration::from_nanos(rng.u64(..longest)).min(rest);
            rest -= frame;
            frame
        })
    });
    [
        vec![60 * SECOND],
        vec![10 * MS; 6_000],
        vec![SECOND / 64; 3_840],
        uneven.collect(),
    ]
}

#[test]
fn ten_milliseconds_go_6000_times_into_any_minute() {
    for frames in minutes() {
        let (pool, h) = pool_of_one();
        pool.invoke_repeating(h, 10 * MS, 10 * MS, 0).unwrap();
        let calls: usize = frames.iter().map(|&dt| fired(&pool, dt).len()).sum();
        assert_eq!((calls, pool.now()), (6_000, 60 * SECOND));
    }
}

#[test]
fn a_game_plays_the_same_however_its_minute_is_sliced() {
    plays_the_same(|| timed().max(40));
    plays_the_same(|| timed().max_live(25));
    plays_the_same(|| timed().max_live(25).replace_oldest());
}

fn plays_the_same(builder: fn() -> Builder<u64, u32>) {
    let logs = minutes().map(|frames| {
        let pool = builder().salt(1).build().unwrap();
        // Replacing them would end the game, so the guns are in a pool of their own.
        let (arsenal, mut timeline) = (timed().build().unwrap(), Timeline::new());
        timeline.add(&arsenal);
        timeline.add(&pool);
        let (guns, mut last) = (fill(&arsenal, 3), None);
        for (&gun, period) in guns.iter().zip([50 * MS, 75 * MS, SECOND / 7]) {
            arsenal.invoke_repeating(gun, MS, period, 0).unwrap();
        }
        let mut rng = fastrand::Rng::with_seed(9);
        let mut log = Vec::new();
        for dt in frames {
            let mut handler = |&serial: &u64, due: Due<'_, u64, u32>| {
                log.push((due.at(), serial, due.event().copied()));
                let (scale, lasting) = (f32::from(rng.u8(..8)) * 0.25, rng.u32(..9) * 25 * MS);
                match last.filter(|_| rng.bool()) {
                    Some(shot) => _ = pool.set_time_scale_for(shot, scale, lasting),
                    None => {
                        _ = due
                            .spawner()
                            .set_time_scale_for(due.handle(), scale, lasting)
                    }
                }
                // Whole multiples of 25 ms make many ties.
                let delay = [rng.u32(1..80) * 25 * MS, rng.u32(20..2_000_000) * US];
                let delay = delay[rng.usize(..2)];
                let h = due.handle();
                match due.event() {
                    Some(0) => {
                        if let Ok(shot) = pool.spawn_for(delay, |n| *n = log.len() as u64) {
                            pool.invoke(shot, delay / 2 + 2 * MIN_PERIOD, 1).unwrap();
                            last = Some(shot);
                        }
                    }
                    Some(_) if rng.bool() => assert!(pool.invoke(h, delay, 2).is_ok()),
                    Some(_) if rng.bool() => assert!(pool.release_after(h, delay)),
                    Some(_) => assert!(pool.release(h)),
                    None => {}
                }
            };
            timeline.advance(dt, |step| {
                step.fire(&arsenal, &mut handler);
                step.fire(&pool, &mut handler);
            });
        }
        log
    });
    assert!(logs[0].len() > 3_000);
    assert!(logs.iter().all(|log| *log == logs[0]));
}

#[test]
fn ties_fire_in_the_order_set_whenever_that_was() {
    let pool = timed().build().unwrap();
    let mut set = Vec::new();
    // The later a timer is set, the lower the level of the wheel at which it enters.
    for h in fill(&pool, 40).into_iter().rev() {
        let left = YEAR - pool.now();
        match h.index() % 3 {
            0 => assert!(pool.release_after(h, left)),
            1 => assert!(pool.invoke(h, left, 0).is_ok()),
            _ => assert!(pool.invoke_repeating(h, left, YEAR, 0).is_ok()),
        }
        set.push(h);
        assert_eq!(fired(&pool, left / 2), []);
    }
    let mut order = Vec::new();
    pool.advance_with(SECOND, |_, due| order.push(due.handle()));
    assert_eq!(order, set);
}

#[test]
fn a_repeat_counts_as_set_when_it_last_fired() {
    let (pool, h) = pool_of_one();
    pool.invoke_repeating(h, MS, MS, 1).unwrap();
    pool.invoke(h, 2 * MS, 2).unwrap();
    assert_eq!(fired(&pool, MS), [(MS, 1)]);
    pool.invoke(h, MS, 3).unwrap();
    assert_eq!(fired(&pool, MS), [2, 1, 3].map(|event| (2 * MS, event)));
}

#[test]
fn the_clock_stands_at_each_deadline_and_delays_count_from_there() {
    let (pool, h) = pool_of_one();
    pool.invoke(h, 3 * NS, 0).unwrap();
    let mut times = Vec::new();
    pool.advance_with(35 * US, |_, due| {
        assert_eq!(due.spawner().now(), due.at());
        times.push(due.at());
        pool.invoke(h, MIN_PERIOD, 0).unwrap();
    });
    assert_eq!(times, [0, 10, 20, 30].map(|us| us * US + 3 * NS));
    assert_eq!(pool.now(), 35 * US);
}

#[test]
fn a_handler_reuses_what_ended_earlier_in_the_same_advance() {
    for exclusive in [false, true] {
        let mut pool = timed().max(2).build().unwrap();
        let gun = pool.spawn(|_| {}).unwrap();
        pool.invoke_repeating(gun, 10 * MS, 10 * MS, 0).unwrap();
        let spawner = pool.spawner();
        let mut shots = 0;
        let mut fire = |is_gun| shots += u32::from(is_gun && spawner.spawn_for(MS, |_| {}).is_ok());
        match exclusive {
            true => pool.advance_mut(SECOND, |_, due| fire(due.handle() == gun)),
            false => pool.advance_with(SECOND, |_, due| fire(due.handle() == gun)),
        }
        assert_eq!(shots, 100);
    }
}

#[test]
fn a_handler_couples_another_pool_by_advancing_it() {
    let (guns, gun) = pool_of_one();
    let bullets = numbers().build().unwrap();
    guns.invoke_repeating(gun, 50 * MS, 50 * MS, 0).unwrap();
    guns.advance_with(10 * SECOND, |_, due| {
        bullets.advance(due.at() - bullets.now());
        bullets.spawn_for(2 * SECOND, |_| {}).unwrap();
    });
    assert_eq!((bullets.now(), bullets.stats().capacity), (guns.now(), 40));
}

#[test]
fn a_delay_under_ten_microseconds_set_in_a_handler_waits_for_the_next_advance() {
    for delay in [Duration::ZERO, NS, MIN_PERIOD - NS] {
        let (pool, h) = pool_of_one();
        pool.invoke(h, delay, 0).unwrap();
        pool.spawn_for(delay, |_| {}).unwrap();
        for _ in 0..3 {
            let (start, mut calls) = (pool.now(), 0);
            pool.advance_with(5 * SECOND, |_, due| {
                calls += 1;
                assert!(calls <= 2 && pool.now() >= start);
                match due.event() {
                    Some(_) => assert!(pool.invoke(h, delay, 0).is_ok()),
                    None => assert!(pool.spawn_for(delay, |_| {}).is_ok()),
                }
            });
            assert_eq!(calls, 2);
        }
    }
}

#[test]
fn duration_max_never_fires_and_the_clock_saturates() {
    let (pool, h) = pool_of_one();
    let arm = || {
        assert!(pool.release_after(h, Duration::MAX));
        pool.spawn_for(Duration::MAX, |_| {}).unwrap();
        let timer = pool.invoke(h, Duration::MAX, 0).unwrap();
        assert!(pool.pause_timer(timer) && pool.resume_timer(timer));
        pool.invoke_repeating(h, Duration::MAX, MS, 0).unwrap();
        pool.invoke_coalescing(h, Duration::MAX, MS, 0).unwrap();
    };
    for dt in [HOUR, Duration::MAX, Duration::MAX, NS] {
        arm();
        let before = pool.now();
        pool.advance_with(dt, |_, due| panic!("fired at {:?}", due.at()));
        assert!(pool.now() >= before);
    }
    assert!((290 * YEAR..300 * YEAR).contains(&pool.now()));
    assert_eq!((pool.stats().live, pool.cancel_invoke(h)), (5, 12));
}

#[test]
fn a_deadline_beyond_the_end_of_the_clock_does_not_wrap_round() {
    let (pool, h) = pool_of_one();
    fired(&pool, 200 * YEAR);
    let wraps = [1 << 63, u64::MAX].map(Duration::from_nanos);
    for delay in [100 * YEAR, wraps[0], wraps[1], wraps[1] + 2 * NS] {
        pool.invoke(h, delay, 1).unwrap();
        pool.spawn_for(delay, |_| {}).unwrap();
    }
    pool.invoke_repeating(h, YEAR, Duration::MAX, 2).unwrap();
    pool.invoke_coalescing(h, 2 * YEAR, Duration::MAX, 3)
        .unwrap();
    pool.invoke_coalescing(h, 3 * YEAR, MS, 4).unwrap();
    pool.invoke_repeating(h, 4 * YEAR, 50 * YEAR, 5).unwrap();
    let expected = [(201, 2), (202, 3), (203, 4), (204, 5), (254, 5)];
    let expected = expected.map(|(years, event)| (years * YEAR, event));
    assert_eq!(fired(&pool, Duration::MAX), expected);
    assert_eq!(fired(&pool, Duration::MAX), []);
    assert_eq!(pool.stats().live, 5);
}

#[test]
fn timers_on_and_beside_every_power_of_two_fire_in_order_after_any_uptime() {
    let week = 7 * 24 * 3_600_000_000_000;
    let edges = || (1..62).flat_map(|bit| [(1 << bit) + 1, 1 << bit, (1 << bit) - 1]);
    for uptime in [0, 1, (1 << 36) - 1, 3 * week + 12_345, 1 << 52] {
        // Boundaries of the delay, of the deadline, and the next multiple of each.
        let deadlines: Vec<u64> = edges()
            .flat_map(|edge: u64| [uptime + edge, edge, uptime.next_multiple_of(edge)])
            .filter(|&deadline| deadline >= uptime)
            .collect();
        let arm = || {
            let (pool, h) = pool_of_one();
            fired(&pool, Duration::from_nanos(uptime));
            for (event, deadline) in (0..).zip(&deadlines) {
                let delay = Duration::from_nanos(deadline - uptime);
                pool.invoke(h, delay, event).unwrap();
            }
            pool
        };
        let (leaping, stepping) = (arm(), arm());
        let times = deadlines.iter().copied().map(Duration::from_nanos);
        let expected = sorted(times.zip(0..));
        assert_eq!(fired(&leaping, 200 * YEAR), expected);

        for tied in expected.chunk_by(|a, b| a.0 == b.0) {
            let gap = tied[0].0 - stepping.now();
            if !gap.is_zero() {
                assert_eq!(fired(&stepping, gap - NS), []);
            }
            assert_eq!(fired(&stepping, gap.min(NS)), tied);
        }
    }
}

#[test]
fn advancing_from_a_handler_panics_and_leaves_the_pool_working() {
    let (pool, h) = pool_of_one();
    pool.invoke_repeating(h, MS, MS, 0).unwrap();
    let message = panic_of(|| pool.advance_with(MS, |_, _| drop(fired(&pool, HOUR))));
    assert!(message.contains("advance"), "{message}");
    assert_eq!(fired(&pool, MS), [(2 * MS, 0)]);
}

#[test]
fn advancing_from_a_hook_panics() {
    for hook in ["on_acquire", "on_release", "ready"] {
        let this = Arc::new(OnceLock::<Weak<Pool<_>>>::new());
        let shared = Arc::clone(&this);
        let advance = move || shared.get().unwrap().upgrade().map(|pool| pool.advance(MS));
        let builder = match hook {
            "on_acquire" => numbers().on_acquire(move |_| _ = advance()),
            "on_release" => numbers().on_release(move |_, _| _ = advance()),
            _ => numbers().ready(move |_| advance().is_some()),
        };
        let pool = Arc::new(builder.build().unwrap());
        this.set(Arc::downgrade(&pool)).unwrap();
        let message = panic_of(|| {
            pool.release(pool.spawn(|_| {}).unwrap());
            pool.collect();
        });
        assert!(message.contains("advance"), "{hook}: {message}");
        pool.advance(SECOND);
        assert_eq!(pool.now(), SECOND);
    }
}

#[test]
fn ties_keep_their_order_across_a_panic() {
    let (pool, h) = pool_of_one();
    for event in 0..3 {
        pool.invoke(h, MS, event).unwrap();
    }
    let mut log = Vec::new();
    panic_of(|| {
        pool.advance_with(5 * MS, |_, due| {
            log.extend(due.event().copied());
            match due.event() {
                Some(0) => drop(pool.invoke(h, Duration::ZERO, 9)),
                _ => panic!("in a handler"),
            }
        });
    });
    pool.advance_with(Duration::ZERO, |_, due| log.extend(due.event().copied()));
    assert_eq!(log, [0, 1, 2, 9]);
}

#[test]
fn the_next_deadline_is_that_of_a_timer_that_will_fire() {
    let (pool, h) = pool_of_one();
    assert!(pool.release_after(h, Duration::MAX));
    assert_eq!(pool.next_deadline(), None);
    let [far, paused, cancelled] = [YEAR + NS, HOUR, MS].map(|it| pool.invoke(h, it, 0).unwrap());
    assert_eq!(pool.next_deadline(), Some(MS));
    assert!(pool.cancel_timer(cancelled) && pool.pause_timer(paused));
    assert_eq!(pool.next_deadline(), Some(YEAR + NS));

    // Having looked so far ahead, it still takes earlier timers, and keeps the order of ties.
    assert!(pool.invoke(h, YEAR + NS, 1).is_ok() && pool.invoke(h, US, 2).is_ok());
    assert_eq!(pool.next_deadline(), Some(US));
    assert_eq!(
        fired(&pool, 2 * YEAR),
        [(US, 2), (YEAR + NS, 0), (YEAR + NS, 1)]
    );
    assert_eq!((pool.next_deadline(), pool.time_left(far)), (None, None));
}

#[test]
fn the_next_deadline_of_a_timer_that_had_to_wait_is_now() {
    let (pool, h) = pool_of_one();
    pool.invoke(h, MS, 0).unwrap();
    pool.advance_with(SECOND, |_, _| {
        assert!(panic_of(|| pool.next_deadline()).contains("next deadline"));
        pool.invoke(h, Duration::ZERO, 0).unwrap();
    });
    assert_eq!(pool.next_deadline(), Some(SECOND));
}
