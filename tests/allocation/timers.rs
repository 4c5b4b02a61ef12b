//! What the timers hold as a pool grows, and what `trim` gives back.

use std::time::Duration;

use bandolier::{Pool, Timeline};

use crate::meter::{Meter, requests_in, unmetered};
use crate::support::{HOUR, MS, SECOND, fill, numbers, timed};

const MILLION: usize = 1_000_000;

type Bullet = [u64; 4];

/// This thread's id outlives every pool, so it must not be charged to a meter.
fn meter() -> &'static Meter {
    fill(&numbers().build().unwrap(), 1);
    Meter::new()
}

#[test]
fn a_growing_pool_never_copies_its_timers() {
    let meter = meter();
    meter.run(|| {
        let pool = timed().build().unwrap();
        for _ in 0..300 {
            for n in 0..1_000 {
                let h = pool.spawn_for(HOUR + n * MS, |_| {}).unwrap();
                assert!(n % 2 == 0 || pool.release_after(h, HOUR));
                assert!(n % 4 > 0 || pool.invoke(h, HOUR, 0).is_ok());
            }
            pool.advance_with(16 * MS, |_, _| panic!("nothing is due"));
            assert_eq!(pool.next_deadline(), Some(HOUR));
        }
    });
    assert!(meter.largest() <= 64 << 10, "{} bytes", meter.largest());
}

#[test]
fn after_a_burst_with_lifespans_trim_leaves_a_fifth() {
    for expire in [true, false] {
        let meter = meter();
        meter.run(|| {
            let pool = Pool::new(Bullet::default);
            let fixed = meter.bytes() - pool.allocated_bytes();
            let mut survivors = unmetered(|| Vec::with_capacity(50));
            let mut others = unmetered(|| Vec::with_capacity(MILLION));
            let lifespan = |n: usize, h, _: &mut _| match n % (MILLION / 50) {
                7 => (survivors.push(h), HOUR + n as u32 * MS).1,
                _ => (others.push(h), SECOND + n as u32 % 2_000 * MS).1,
            };
            pool.spawn_batch_for(MILLION, lifespan).unwrap();
            pool.advance(MS);
            let peak = meter.bytes();
            assert_eq!(pool.allocated_bytes() + fixed, peak);
            assert!(peak <= MILLION * (size_of::<Bullet>() + 48), "{peak} bytes");

            match expire {
                true => pool.advance(3 * SECOND),
                false => _ = pool.release_batch(others),
            }
            pool.collect();
            pool.trim(0);
            assert_eq!(pool.allocated_bytes() + fixed, meter.bytes());
            assert!(meter.bytes() <= peak / 5, "{} of {peak}", meter.bytes());

            // One more timer brings back a page of each table, and not the whole of any.
            let trimmed = meter.bytes();
            assert!(pool.release_after(pool.spawn_for(MS, |_| {}).unwrap(), MS));
            pool.advance(MS);
            assert!(meter.bytes() < trimmed + (128 << 10));

            let mut order = survivors.into_iter();
            pool.advance_with(2 * HOUR, |_, due| {
                assert_eq!(Some(due.handle()), order.next())
            });
            assert_eq!(order.next(), None);
        });
        assert_eq!(meter.bytes(), 0);
    }
}

#[test]
fn trim_keeps_every_kind_of_timer_and_the_order_of_ties() {
    let pool = timed().build().unwrap();
    let handles = fill(&pool, 100_000);
    for &h in handles.iter().rev() {
        match h.index() % 2 {
            0 => assert!(pool.release_after(h, HOUR)),
            _ => assert!(pool.invoke(h, HOUR, 0).is_ok()),
        }
    }
    pool.advance_with(MS, |_, _| {});
    let (kept, gone): (Vec<_>, _) = handles.iter().partition(|h| h.index() % 9_999 == 0);
    pool.release_batch(gone);
    let before = pool.allocated_bytes();
    pool.trim(0);
    assert!(pool.allocated_bytes() + 100_000 * 16 < before);

    let mut order = Vec::new();
    pool.advance_with(HOUR, |_, due| order.insert(0, due.handle()));
    assert_eq!(order, kept);
}

#[test]
fn trim_inside_a_handler_leaves_what_the_advance_uses_for_a_later_call() {
    let pool = numbers().build().unwrap();
    pool.spawn_batch_for(100_000, |_, _, _| MS).unwrap();
    pool.spawn_for(2 * MS, |_| {}).unwrap();
    pool.advance(MS);
    pool.collect();
    pool.advance_with(MS, |_, _| _ = pool.trim(0));
    let before = pool.allocated_bytes();
    pool.trim(0);
    assert!(pool.allocated_bytes() + 100_000 * (16 + 8) < before);
}

#[test]
fn steady_frames_on_a_timeline_allocate_nothing() {
    let (mut guns, shells) = (timed().build().unwrap(), numbers().build().unwrap());
    let timers = fill(&guns, 10).into_iter();
    let timers = timers.map(|gun| guns.invoke_repeating(gun, MS, 8 * MS, 0).unwrap());
    let timers = Vec::from_iter(timers);
    let mut timeline = Timeline::new();
    timeline.add(&guns);
    timeline.add(&shells);
    let mut frame = || {
        assert!(timers.iter().all(|&timer| guns.restart_timer(timer, MS)));
        timeline.advance(16 * MS, |step| {
            step.fire_mut(&mut guns, |_, _| {
                _ = shells.spawn_for(SECOND, |_| {}).unwrap()
            });
        });
        assert!(shells.next_deadline() > Some(Duration::ZERO));
        shells.collect();
    };
    (0..200).for_each(|_| frame());
    assert_eq!(requests_in(|| (0..1_000).for_each(|_| frame())), 0);
}

#[test]
fn the_next_deadline_is_exact_without_memory() {
    let pool = numbers().build().unwrap();
    let spawn = |n| pool.spawn_for(HOUR + n * MS, |_| {}).unwrap();
    let handles = Vec::from_iter((0..1_500).rev().map(spawn));
    pool.advance(MS);
    let meter = Meter::new();
    meter.refuse(0..usize::MAX);
    for (&h, n) in handles.iter().rev().zip(0..) {
        assert_eq!(meter.run(|| pool.next_deadline()), Some(HOUR + n * MS));
        pool.release(h);
    }
    assert!(meter.requests() > 0);
}

#[test]
fn the_next_deadline_counts_timers_that_the_wheel_has_no_memory_for() {
    for in_wheel in [0, 1] {
        let pool = numbers().build().unwrap();
        pool.spawn_batch_for(in_wheel, |_, _, _| 2 * HOUR).unwrap();
        pool.advance(Duration::ZERO);
        pool.spawn_batch_for(10_000, |_, _, _| HOUR).unwrap();
        pool.release(pool.spawn_for(MS, |_| {}).unwrap());
        pool.spawn_for(SECOND, |_| {}).unwrap();
        let meter = Meter::new();
        meter.refuse(0..usize::MAX);
        assert_eq!(meter.run(|| pool.next_deadline()), Some(SECOND));
        pool.advance(SECOND);
        assert_eq!(pool.next_deadline(), Some(HOUR));
    }
}

#[test]
fn without_memory_no_expiry_overtakes_an_earlier_invoke_of_its_object() {
    const OBJECTS: usize = 3_000;
    for lifespans_first in [false, true] {
        let pool = timed().build().unwrap();
        pool.spawn_for(HOUR, |_| {}).unwrap();
        pool.advance_with(MS, |_, _| {});
        let handles = fill(&pool, OBJECTS as u64);
        for together in handles.chunks(if lifespans_first { 500 } else { 1 }) {
            assert!(together.iter().all(|&h| pool.release_after(h, SECOND)));
            assert!(together.iter().all(|&h| pool.invoke(h, MS, 0).is_ok()));
        }
        let (meter, mut fired) = (Meter::new(), [0, 0]);
        let mut advance = || {
            pool.advance_with(SECOND, |_, due| {
                fired[usize::from(due.event().is_some())] += 1
            })
        };
        meter.refuse(0..usize::MAX);
        (0..20).for_each(|_| meter.run(&mut advance));
        assert!(meter.requests() > 0 && (lifespans_first || pool.len() < OBJECTS));
        advance();
        assert_eq!(fired, [OBJECTS; 2]);
    }
}
