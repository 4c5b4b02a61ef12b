//! The timers' work grows in proportion to the timers. These tests count steps, and time nothing.

use std::time::Duration;

use super::probe::{REFUSES, STEPS};
use crate::{Builder, Handle, Pool, Timeline, TimerId};

const MS: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);

fn pool_of(count: usize) -> (Pool<(), u8>, Vec<Handle<()>>) {
    let pool = Builder::new(|| ()).build().unwrap();
    let handles = (0..count).map(|_| pool.spawn(|()| {}).unwrap()).collect();
    (pool, handles)
}

/// Checks that at ten times `size`, `work` takes at most half as many steps again for each.
#[track_caller]
fn assert_linear(name: &str, size: usize, work: impl Fn(usize)) {
    let [small, large] = [size, 10 * size].map(|size| {
        STEPS.set(0);
        work(size);
        STEPS.get() as f64 / size as f64
    });
    println!("{name}: {small:.1} steps each, then {large:.1}");
    assert!(small >= 1.0 && large <= 1.5 * small, "{name} is not linear");
}

#[test]
fn shared_deadlines_with_dead_timers_among_them_are_linear() {
    assert_linear("shared deadlines", 30_000, |size| {
        let (pool, handles) = pool_of(size);
        for &h in &handles {
            assert!(pool.release_after(h, 10 * SECOND));
            pool.invoke_repeating(h, SECOND, SECOND, 0).unwrap();
        }
        pool.advance_with(MS, |(), _| {});
        pool.release_batch(handles.into_iter().step_by(10));
        let mut calls = 0;
        pool.advance_with(3 * SECOND, |(), due| {
            calls += usize::from(pool.release_after(due.handle(), 10 * SECOND));
        });
        assert_eq!(calls, size / 10 * 9 * 3);
    });
}

#[test]
fn cancelling_every_other_invoke_of_one_object_is_linear_in_either_order() {
    for is_reversed in [false, true] {
        assert_linear("one object", 1_000, |size| {
            let (pool, handles) = pool_of(1);
            let mut timers = Vec::from_iter((0..size).map(|_| pool.invoke(handles[0], SECOND, 0)));
            if is_reversed {
                timers.reverse();
            }
            let mut cancelled = timers.into_iter().step_by(2);
            assert!(cancelled.all(|timer| pool.cancel_timer(timer.unwrap())));
            pool.advance_with(MS, |(), _| {});
            assert_eq!(pool.cancel_invoke(handles[0]), size / 2);
        });
    }
}

#[test]
fn a_wheel_that_cannot_grow_is_linear() {
    assert_linear("no memory", 3_000, |size| {
        let (pool, handles) = pool_of(size);
        let arm = |handles: &[Handle<()>]| {
            for (&h, n) in handles.iter().zip(1..) {
                pool.invoke(h, n * MS, 0).unwrap();
            }
        };
        arm(&handles[..size / 4]);
        pool.advance_with(Duration::ZERO, |(), _| {});
        arm(&handles[size / 4..]);
        let mut calls = 0;
        for refuses in [true, true, false] {
            REFUSES.set(refuses);
            pool.advance_with(100 * SECOND, |(), _| calls += 1);
        }
        assert_eq!(calls, size);
    });
}

/// Every timeout is in one far bucket, and the earliest is cancelled each time.
#[test]
fn asking_for_the_next_deadline_after_each_cancel_is_linear() {
    assert_linear("next_deadline", 2_000, |size| {
        let (pool, handles) = pool_of(size);
        let delay = |n: usize| 600 * SECOND + Duration::from_micros(n as u64);
        let set = |n| pool.invoke(handles[n % size], delay(n), 0).unwrap();
        let timers = Vec::from_iter((0..size).map(set));
        for (n, timer) in timers.into_iter().enumerate() {
            assert_eq!(pool.next_deadline(), Some(delay(n)));
            assert!(pool.cancel_timer(timer));
            set(size + n);
        }
    });
}

#[test]
fn a_timeline_with_only_cancelled_timers_is_linear_in_its_pools() {
    assert_linear("pools", 50, |size| {
        let (pools, mut timeline) = (
            Vec::from_iter((0..size).map(|_| pool_of(1))),
            Timeline::new(),
        );
        for ((pool, handles), n) in pools.iter().zip(1..) {
            timeline.add(pool);
            pool.invoke(handles[0], n * MS, 0).unwrap();
            pool.advance_with(Duration::ZERO, |(), _| {});
            pool.cancel_invoke(handles[0]);
        }
        timeline.advance(SECOND, |_| panic!("nothing is due"));
    });
}

/// The timers lie in one bucket of an upper level, which has to move down before they are due.
#[test]
fn no_frame_in_which_nothing_fires_touches_more_than_a_fiftieth_of_the_timers() {
    const TIMERS: usize = 200_000;
    for delay in [5, 60, 600].map(|seconds| seconds * SECOND) {
        let pool = Pool::new(|| ());
        pool.spawn_batch_for(TIMERS, |n, _, ()| delay + n as u32 % 100 * MS)
            .unwrap();
        pool.advance(Duration::ZERO);
        while pool.now() + 16 * MS < delay {
            STEPS.set(0);
            pool.advance_with(16 * MS, |(), _| panic!("nothing is due"));
            assert!(
                STEPS.get() <= TIMERS as u64 / 50,
                "{} at {:?}",
                STEPS.get(),
                pool.now()
            );
        }
    }
}

/// A random way to use timers. It depends on its seed, and not on how many objects there are.
struct Mix {
    /// How often each kind of call is made.
    kinds: Vec<u8>,
    /// The delays that calls share. `None` is a random one.
    delays: Vec<Option<Duration>>,
    frame: Duration,
    /// Out of four handlers, how many make a call.
    busy_handlers: u8,
    on_timeline: bool,
}

struct Game<'a> {
    mix: &'a Mix,
    pool: &'a Pool<(), u8>,
    rng: fastrand::Rng,
    /// Each object, and its latest invoke.
    objects: Vec<(Handle<()>, Option<TimerId>)>,
}

impl Mix {
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let delays = [0, 16, 250, 1_000, 10_000, 3_600_000].map(|ms| Some(ms * MS));
        let delays = [&delays[..], &[None, None]].concat();
        let setters = [rng.u8(..4), rng.u8(..4)];
        Self {
            kinds: Vec::from_iter((0..rng.u8(1..6)).map(|_| rng.u8(..11)).chain(setters)),
            delays: Vec::from_iter((0..rng.u8(1..4)).map(|_| delays[rng.usize(..8)])),
            frame: [16, 100, 1_000][rng.usize(..3)] * MS,
            busy_handlers: rng.u8(..=4),
            on_timeline: rng.bool(),
        }
    }

    fn play(&self, size: usize) {
        let (pool, handles) = pool_of(size);
        let mut timeline = Timeline::new();
        timeline.add(&pool);
        let mut game = Game {
            mix: self,
            pool: &pool,
            rng: fastrand::Rng::with_seed(1),
            objects: handles.into_iter().map(|h| (h, None)).collect(),
        };
        for frame in 0..6 {
            (0..size).for_each(|_| game.call());
            if frame == 3 {
                std::hint::black_box(pool.next_deadline());
            }
            // No more calls than objects, or timers that set timers would multiply.
            let mut calls = 0..size;
            let mut handler = || {
                if game.rng.u8(..4) < self.busy_handlers && calls.next().is_some() {
                    game.call();
                }
            };
            match self.on_timeline {
                true => timeline.advance(self.frame, |step| step.fire(&pool, |(), _| handler())),
                false => pool.advance_with(self.frame, |(), _| handler()),
            }
            pool.collect();
        }
    }
}

impl Game<'_> {
    fn call(&mut self) {
        let Self { mix, pool, rng, .. } = self;
        let delay = rng.choice(&mix.delays).unwrap();
        let delay = delay.unwrap_or_else(|| Duration::from_nanos(rng.u64(..2_000_000_000)));
        let (period, event) = (delay.max(250 * MS), rng.u8(..2));
        let pick = rng.usize(..self.objects.len());
        let (h, timer) = &mut self.objects[pick];
        if !pool.is_live(*h) {
            *h = pool.spawn_for(delay, |()| {}).unwrap();
        }
        match rng.choice(&mix.kinds).unwrap() {
            0 => *timer = pool.invoke(*h, delay, event).ok(),
            1 => *timer = pool.invoke_repeating(*h, delay, period, event).ok(),
            2 => *timer = pool.invoke_coalescing(*h, delay, period, event).ok(),
            3 => _ = pool.release_after(*h, delay),
            4 => _ = pool.cancel_release(*h),
            5 => _ = pool.release(*h),
            6 => _ = pool.cancel_invoke_of(*h, &event),
            7 => _ = pool.is_invoking_of(*h, &event),
            8 => _ = timer.map(|timer| pool.cancel_timer(timer)),
            9 => _ = timer.map(|timer| pool.restart_timer(timer, delay)),
            _ => _ = timer.map(|timer| pool.pause_timer(timer) || pool.resume_timer(timer)),
        }
    }
}

/// `BANDOLIER_MIXES` plays more of them.
#[test]
fn random_mixes_of_timer_calls_are_linear() {
    let mixes = std::env::var("BANDOLIER_MIXES").map_or(24, |count| count.parse().unwrap());
    for seed in 0..mixes {
        let mix = Mix::new(seed);
        assert_linear(&format!("mix {seed}"), 3_000, |size| mix.play(size));
    }
}
