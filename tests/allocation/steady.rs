//! Once a game has reached its peaks, its frames allocate nothing.

use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use bandolier::{Budget, Handle, Pool, Reclaim};

use crate::meter::requests_in;
use crate::support::forged::{assert_all_miss, forgeries};
use crate::support::threads::race;
use crate::support::{HOUR, Kind, MS, SECOND, fill, numbers, timed};

/// Returns the allocations of the frames that come after the warm-up.
fn requests_after(warm_up: usize, steady: usize, mut frame: impl FnMut()) -> usize {
    (0..warm_up).for_each(|_| frame());
    requests_in(|| (0..steady).for_each(|_| frame()))
}

#[test]
fn leases_spawns_and_collections_allocate_nothing() {
    for kind in Kind::BOTH {
        for reclaim in [Reclaim::OnDemand, Reclaim::Manual] {
            let builder = kind.of(numbers()).reclaim(reclaim);
            let builder = builder.ready(|n| (*n += 1, *n % 2 == 0).1);
            let pool = builder.build().unwrap();
            let frame = || {
                drop([(); 200].map(|()| pool.acquire().unwrap()));
                drop(pool.spawner().acquire_owned());
                pool.release_batch([(); 300].map(|()| pool.spawn(|_| {}).unwrap()));
                pool.spawn_batch(500, |_, _, _| {}).unwrap();
                pool.release_all();
                pool.collect_within(Budget::objects(100));
                pool.collect_within(Budget::time(HOUR));
                pool.collect();
                black_box(pool.stats());
            };
            assert_eq!(requests_after(3, 200, frame), 0, "{kind:?}, {reclaim:?}");
        }
    }
}

#[test]
fn views_and_misses_never_allocate() {
    let mut pool = timed().salt(1).build().unwrap();
    let handles = fill(&pool, 1_000);
    let bits = forgeries(&[]);
    let requests = requests_in(|| {
        assert_eq!(pool.pin().split(4).flatten().count(), 1_000);
        let mut view = pool.pin_mut();
        assert_eq!(view.split_mut(4).flatten().count(), 1_000);
        assert!(view.get_disjoint_mut([handles[0], handles[1]]).is_some());
        drop(view);
        assert_all_miss(&mut pool, &bits);
    });
    assert_eq!(requests, 0);
}

#[test]
fn a_pool_that_sets_no_timer_allocates_nothing_to_advance() {
    let pool = numbers().build().unwrap();
    fill(&pool, 100);
    assert_eq!(requests_in(|| (0..100).for_each(|_| pool.advance(HOUR))), 0);
}

/// What a spawning thread does in a frame: every kind of timer call.
fn set_timers(pool: &Pool<u64, u32>, gun: Handle<u64>) {
    for i in 0..40 {
        let h = pool.spawn_for(SECOND + i * MS, |_| {}).unwrap();
        let timer = pool.invoke_repeating(h, i * MS, 112 * MS, 1).unwrap();
        match i % 5 {
            0 => assert!(pool.release(h)),
            1 => assert!(pool.release_after(h, 500 * MS)),
            2 => assert!(pool.pause_timer(timer) && pool.resume_timer(timer)),
            3 => assert!(pool.cancel_timer(timer)),
            _ => assert!(pool.invoke_coalescing(h, MS, MS, 2).is_ok()),
        }
    }
    pool.cancel_invoke_of(gun, &3);
    pool.invoke(gun, HOUR, 3).unwrap();
    pool.release_after(gun, HOUR);
}

#[test]
fn frames_full_of_timers_allocate_nothing() {
    for kind in Kind::BOTH {
        let mut pool = kind.of(timed()).build().unwrap();
        let gun = pool.spawn(|_| {}).unwrap();
        let frame = || {
            set_timers(&pool, gun);
            pool.advance_with(8 * MS, |_, _| {});
            pool.advance_mut(8 * MS, |n, _| *n += 1);
            pool.collect();
        };
        assert_eq!(requests_after(200, 2_500, frame), 0, "{kind:?}");
    }
}

#[test]
fn plain_advance_allocates_nothing_as_the_clock_crosses_every_level() {
    let pool = numbers().build().unwrap();
    let mut bits = 0..;
    let round = |length| {
        pool.spawn_batch_for(500, |i, _, _| length * i as u32 / 500)
            .unwrap();
        (0..4).for_each(|_| pool.advance(length / 4));
    };
    let frame = || round(Duration::from_nanos(4 << bits.next().unwrap()));
    assert_eq!(requests_after(3, 55, frame), 0);
}

#[test]
fn frames_spread_over_threads_allocate_nothing() {
    for kind in Kind::BOTH {
        let pool = kind.of(timed()).build().unwrap();
        let gun = pool.spawn(|_| {}).unwrap();
        let (handed_over, turn) = (Mutex::new(Vec::with_capacity(100)), Barrier::new(4));
        let requests = race(4, |thread| {
            // The threads take turns, so that each frame has the same peaks as the last.
            let frame = || {
                for whose in 0..4 {
                    match (whose == thread).then_some(thread) {
                        Some(0) => pool.advance_with(16 * MS, |_, _| {}),
                        Some(1) => {
                            let leases = (0..100).map(|_| pool.acquire().unwrap());
                            handed_over.lock().unwrap().extend(leases);
                        }
                        Some(2) => handed_over.lock().unwrap().clear(),
                        Some(_) => set_timers(&pool, gun),
                        None => {}
                    }
                    turn.wait();
                }
            };
            requests_after(200, 200, frame)
        });
        assert_eq!(requests, [0; 4], "{kind:?}");
    }
}

#[test]
fn any_steady_number_of_timer_calls_allocates_only_in_the_first_frame() {
    for calls in 885..895 {
        let pool = numbers().build().unwrap();
        let h = pool.spawn(|_| {}).unwrap();
        let frame = || {
            assert!((0..calls).all(|_| pool.release_after(h, SECOND)));
            pool.advance(MS);
        };
        assert_eq!(requests_after(1, 140, frame), 0, "{calls} calls");
    }
}

#[test]
fn what_a_handler_spawns_for_no_time_and_releases_needs_no_room() {
    let pool = numbers().prewarm(4_000).build().unwrap();
    let spawn = |life| pool.spawn_for(life, |_| {}).unwrap();
    (0..2_000).for_each(|_| _ = spawn(SECOND));
    pool.advance(SECOND);
    spawn(SECOND);
    let handler = || (0..500).for_each(|_| assert!(pool.release(spawn(Duration::ZERO))));
    let advance = || pool.advance_with(SECOND, |_, _| handler());
    assert_eq!(requests_in(advance), 0);
}
