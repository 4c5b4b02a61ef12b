//! An object's own time, and stepping by frames.

use std::time::Duration;

use bandolier::{Error, MIN_PERIOD, Timeline};

use crate::invokes::{fired, pool_of_one};
use crate::support::threads::race;
use crate::support::{HOUR, MS, NS, SECOND, US, YEAR, fill, numbers, panic_of, timed};

#[test]
fn timers_that_are_set_before_and_after_count_in_the_objects_time() {
    let (pool, h) = pool_of_one();
    let before = pool.invoke_repeating(h, SECOND, SECOND, 1).unwrap();
    pool.release_after(h, 3 * SECOND + MS);
    assert_eq!(fired(&pool, 500 * MS), []);
    pool.set_time_scale(h, 0.5).unwrap();
    let after = pool.invoke(h, 750 * MS, 2).unwrap();
    assert_eq!(fired(&pool, 500 * MS), []);
    assert_eq!(
        [
            pool.time_left(before),
            pool.time_left(after),
            pool.lifespan_left(h)
        ],
        [250, 500, 2_251].map(|left| Some(left * MS))
    );
    let expected = [(1_500, 1), (2_000, 2), (3_500, 1), (5_500, 1)];
    assert_eq!(
        fired(&pool, 4_501 * MS),
        expected.map(|(at, event)| (at * MS, event))
    );
    assert_eq!(pool.next_deadline(), Some(5_502 * MS));
}

#[test]
fn a_frozen_timer_is_not_paused_and_does_not_fire_even_with_no_time_left() {
    let (pool, h) = pool_of_one();
    let [running, paused] = [1, 2].map(|event| pool.invoke(h, SECOND, event).unwrap());
    pool.pause_timer(paused);
    pool.set_time_scale(h, 0.0).unwrap();
    pool.invoke(h, Duration::ZERO, 0).unwrap();
    assert_eq!((fired(&pool, YEAR), pool.next_deadline()), (vec![], None));
    assert!(!pool.is_paused(running) && !pool.resume_timer(running));
    assert_eq!(
        (pool.time_left(running), pool.stats().timers),
        (Some(SECOND), 3)
    );
    pool.set_time_scale(h, 1.0).unwrap();
    assert_eq!(fired(&pool, HOUR), [(YEAR, 0), (YEAR + SECOND, 1)]);
    assert!(pool.is_paused(paused));
}

#[test]
fn a_scale_for_a_while_ends_by_itself_unless_a_later_call_replaces_it() {
    let pool = numbers().build().unwrap();
    let [ended, replaced] = [(); 2].map(|()| pool.spawn_for(3 * SECOND, |_| {}).unwrap());
    for h in [ended, replaced] {
        pool.set_time_scale_for(h, 0.0, 2 * SECOND).unwrap();
    }
    pool.advance(2 * SECOND - NS);
    pool.set_time_scale(replaced, 0.25).unwrap();
    assert_eq!(pool.time_scale(ended), Some(0.0));
    pool.advance(NS);
    assert_eq!(
        [ended, replaced].map(|h| pool.time_scale(h)),
        [Some(1.0), Some(0.25)]
    );
    pool.advance(3 * SECOND - NS);
    assert_eq!(pool.len(), 2);
    pool.advance(NS);
    assert_eq!(
        (pool.time_scale(ended), pool.next_deadline()),
        (None, Some(14 * SECOND - NS))
    );
}

#[test]
fn a_bad_scale_or_handle_is_an_error_and_the_next_object_is_not_scaled() {
    let pool = numbers().max(1).build().unwrap();
    let (h, spawner) = (pool.spawn(|_| {}).unwrap(), pool.spawner());
    pool.set_time_scale(h, 2.0).unwrap();
    for bad in [-0.1, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_eq!(pool.set_time_scale(h, bad), Err(Error::InvalidTimeScale));
        assert_eq!(
            pool.set_time_scale_for(h, bad, MS),
            Err(Error::InvalidTimeScale)
        );
    }
    assert_eq!(pool.time_scale(h), Some(2.0));
    pool.release(h);
    let next = pool.spawn_for(SECOND, |_| {}).unwrap();
    assert_eq!(pool.set_time_scale(h, 0.0), Err(Error::Stale));
    assert_eq!(
        (pool.time_scale(next), pool.next_deadline()),
        (Some(1.0), Some(SECOND))
    );
    drop(pool);
    assert_eq!(spawner.set_time_scale(next, 0.0), Err(Error::Closed));
}

#[test]
fn no_period_runs_shorter_than_the_minimum_and_slowing_down_gives_it_back() {
    for scale in [2e5, 1e9, f32::MAX] {
        let (pool, h) = pool_of_one();
        let repeat = pool.invoke_repeating(h, Duration::ZERO, SECOND, 0).unwrap();
        let mut times = Vec::new();
        pool.advance_with(MS, |_, due| {
            times.push(due.at());
            pool.set_time_scale(h, scale).unwrap();
        });
        assert_eq!(times, Vec::from_iter((0..=100).map(|n| n * MIN_PERIOD)));
        pool.set_time_scale(h, 1.0).unwrap();
        assert_eq!(pool.time_left(repeat), Some(SECOND));
    }
}

#[test]
fn the_smallest_scale_loses_no_time_left() {
    let (pool, h) = pool_of_one();
    let timer = pool.invoke(h, SECOND, 0).unwrap();
    pool.set_time_scale(h, f32::from_bits(1)).unwrap();
    assert_eq!(fired(&pool, 100 * YEAR), []);
    pool.set_time_scale(h, 1.0).unwrap();
    assert_eq!(pool.time_left(timer), Some(SECOND));
}

#[test]
fn an_objects_ties_keep_their_order_through_a_freeze_and_a_snapshot() {
    let mut pool = timed().build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    let restarted = pool.invoke(h, HOUR, 3).unwrap();
    pool.invoke_repeating(h, SECOND, SECOND, 2).unwrap();
    pool.invoke(h, 2 * SECOND, 1).unwrap();
    assert_eq!(fired(&pool, SECOND), [(SECOND, 2)]);
    pool.restart_timer(restarted, SECOND);
    pool.release_after(h, SECOND);
    pool.invoke(h, SECOND, 4).unwrap();
    pool.set_time_scale(h, 0.0).unwrap();
    for pool in [pool.duplicate().unwrap(), pool] {
        pool.set_time_scale(h, 3.0).unwrap();
        let mut events = Vec::new();
        pool.advance_with(HOUR, |_, due| events.push(due.event().copied()));
        assert_eq!(events, [Some(1), Some(2), Some(3), None]);
    }
}

#[test]
fn handlers_that_thaw_each_other_cannot_keep_an_advance_from_ending() {
    let pool = timed().build().unwrap();
    let pair = fill(&pool, 2);
    pool.set_time_scale(pair[1], 0.0).unwrap();
    pair.iter()
        .for_each(|&h| _ = pool.invoke(h, Duration::ZERO, 0).unwrap());
    let mut calls = 0;
    pool.advance_with(SECOND, |&n, due| {
        calls += 1;
        assert!(calls <= 2);
        pool.set_time_scale(due.handle(), 0.0).unwrap();
        pool.invoke(due.handle(), Duration::ZERO, 0).unwrap();
        pool.set_time_scale(pair[1 - n as usize], 1.0).unwrap();
    });
    assert_eq!(calls, 2);
}

#[test]
fn a_timer_that_must_wait_for_the_next_advance_still_does_after_the_first_change_of_scale() {
    let (pool, h) = pool_of_one();
    [0, 1]
        .iter()
        .for_each(|&event| _ = pool.invoke(h, MS, event).unwrap());
    pool.advance_with(SECOND, |_, due| match due.event() {
        Some(0) => _ = pool.invoke(h, Duration::ZERO, 2).unwrap(),
        Some(1) => pool.set_time_scale(h, 0.5).unwrap(),
        other => panic!("{other:?}"),
    });
    assert_eq!(fired(&pool, Duration::ZERO), [(SECOND, 2)]);
}

#[test]
fn a_handler_slows_an_object_of_another_pool_on_its_timeline() {
    let ((towers, tower), enemies) = (pool_of_one(), numbers().build().unwrap());
    let enemy = enemies.spawn_for(2 * SECOND, |_| {}).unwrap();
    towers.invoke(tower, SECOND, 0).unwrap();
    let (mut timeline, mut ends) = (Timeline::new(), Vec::new());
    timeline.add(&towers);
    timeline.add(&enemies);
    timeline.advance(HOUR, |step| {
        step.fire(&enemies, |_, due| ends.push(due.at()));
        step.fire(&towers, |_, _| {
            enemies.set_time_scale_for(enemy, 0.5, SECOND).unwrap()
        });
    });
    assert_eq!(ends, [2_500 * MS]);
}

#[test]
fn no_timer_is_lost_or_doubled_while_other_threads_change_the_scales() {
    let pool = timed().build().unwrap();
    let (handles, mut counts) = (fill(&pool, 8), vec![0; 8 * 300]);
    let scale = |_| {
        let (h, scale) = (handles[fastrand::usize(..8)], f32::from(fastrand::u8(..4)));
        pool.set_time_scale_for(h, scale, fastrand::u32(..900) * US)
            .unwrap();
    };
    let mut count =
        |step| pool.advance_with(step, |_, due| counts[*due.event().unwrap() as usize] += 1);
    std::thread::scope(|scope| {
        scope.spawn(|| race(2, |_| (0..5_000).for_each(scale)));
        for (event, &h) in (0..8 * 300).zip(handles.iter().cycle()) {
            pool.invoke(h, event % 7 * 100 * US, event).unwrap();
            count(50 * US);
        }
    });
    count(SECOND);
    assert!(counts.iter().all(|&count| count == 1));
}

#[test]
fn a_second_is_exactly_that_many_frames_at_any_rate_and_from_any_time() {
    for rate in [1, 7, 30, 60, 90, 144, 1_000, 44_100] {
        let pool = numbers().build().unwrap();
        pool.advance(200 * YEAR + 1_234_567 * NS);
        pool.advance(pool.until_frame(rate));
        let (start, h) = (pool.now(), pool.spawn_for(SECOND, |_| {}).unwrap());
        for _ in 0..rate {
            let step = pool.until_frame(rate);
            assert!(pool.is_live(h) && step.abs_diff(SECOND / rate) <= NS);
            pool.advance(step);
        }
        assert_eq!((pool.now() - start, pool.is_live(h)), (SECOND, false));
    }
    let pool = numbers().build().unwrap();
    assert_eq!(pool.until_frame(1_000_000_000), NS);
    for rate in [0, u32::MAX] {
        assert!(panic_of(|| pool.until_frame(rate)).contains("frame rate"));
    }
}

#[test]
fn a_repeat_that_is_overdue_owes_no_more_firings_after_a_slow_down() {
    let (pool, h) = pool_of_one();
    pool.set_time_scale(h, 1000.0).unwrap();
    pool.invoke(h, Duration::ZERO, 1).unwrap();
    pool.advance_with(16 * MS, |_, _| {
        (pool.invoke_repeating(h, Duration::ZERO, MIN_PERIOD, 2)).unwrap();
    });
    pool.set_time_scale(h, 1.0).unwrap();
    let count = fired(&pool, 16 * MS).len();
    assert!((3_200..=3_202).contains(&count), "{count}");
}

#[test]
fn a_decimal_scale_counts_as_it_is_written() {
    for hundredths in 1..=2_000 {
        let (pool, h) = pool_of_one();
        pool.set_time_scale(h, hundredths as f32 / 100.0).unwrap();
        pool.release_after(h, hundredths * SECOND);
        assert_eq!(pool.next_deadline(), Some(100 * SECOND), "{hundredths}");
    }
}
