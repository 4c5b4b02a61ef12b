//! A game of seeded random calls on a deterministic pool, which logs everything that it can observe.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bandolier::{Budget, Builder, Growth, Handle, Lease, Pool, Reclaim, Spawner, TimerId};
use fastrand::Rng;

use super::MS;

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn note(&self, what: impl std::fmt::Debug) {
        self.0.lock().unwrap().push(format!("{what:?}"));
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// The settings that go with `seed`. Its hooks log, and its gate goes by the object alone.
pub fn builder(seed: u64, log: &Log) -> Builder<u64, u32> {
    let (mut rng, log) = (Rng::with_seed(seed), log.clone());
    let builder = if rng.u8(..4) == 0 {
        Builder::by_value()
    } else {
        Builder::new(|| 0)
    };
    let max = rng.usize(1..200);
    let mut builder = builder
        .deterministic(seed as u32)
        .prewarm(rng.usize(..=max));
    builder =
        builder.growth([Growth::Step(1), Growth::Step(40), Growth::Factor(1.5)][rng.usize(..3)]);
    builder = builder.reclaim([Reclaim::OnDemand, Reclaim::Manual][rng.usize(..2)]);
    if rng.bool() {
        builder = builder.max(max);
    }
    if rng.bool() {
        builder = builder.ready(|n: &mut u64| (*n += 1, n.is_multiple_of(3)).1);
    }
    builder = match rng.u8(..4) {
        0 => builder.max_live(rng.usize(1..100)),
        1 => builder.max_live(rng.usize(1..100)).replace_oldest(),
        _ => builder,
    };
    if rng.u8(..4) > 0 {
        builder = builder.on_release(move |n, end| log.note((*n, end.reason(), end.handle())));
    }
    builder
}

/// What the game remembers beside its pool.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Memory {
    handles: Vec<u64>,
    timers: Vec<u64>,
}

impl Memory {
    fn pick(rng: &mut Rng, bits: &[u64]) -> u64 {
        let recent = &bits[bits.len().saturating_sub(30)..];
        rng.choice(recent).copied().unwrap_or(u64::MAX)
    }

    fn handle(&self, rng: &mut Rng) -> Handle<u64> {
        Handle::from_bits(Self::pick(rng, &self.handles)).unwrap()
    }

    /// One call that a handler can make too. Delays are few, so that timers often tie.
    fn call(&mut self, spawner: &Spawner<u64, u32>, rng: &mut Rng, log: &Log) {
        let (h, n, event) = (self.handle(rng), rng.u64(..1_000), rng.u32(..1_000));
        let timer = TimerId::from_bits(Self::pick(rng, &self.timers)).unwrap();
        let delay = [0, 1, 2, 5, 40, 3_000]
            .map(|ms| ms * MS)
            .into_iter()
            .chain([Duration::MAX]);
        let delay = rng.choice(Vec::from_iter(delay)).unwrap();
        let period = rng.u32(2..9) * MS;
        match rng.u8(..19) {
            way @ 0..5 => {
                let spawned = match way {
                    0 => spawner.spawn(|it| *it = n),
                    1 => spawner.spawn_for(delay, |it| *it = n),
                    2 => spawner.insert(n).map_err(Into::into),
                    _ => spawner.insert_for(delay, n).map_err(Into::into),
                };
                self.handles.extend(spawned.iter().map(|h| h.to_bits()));
                log.note(spawned);
            }
            way @ 5..8 => {
                let set = match way {
                    5 => spawner.invoke(h, delay, event),
                    6 => spawner.invoke_repeating(h, delay, period, event),
                    _ => spawner.invoke_coalescing(h, delay, period, event),
                };
                self.timers.extend(set.iter().map(|timer| timer.to_bits()));
                log.note(set);
            }
            8 => log.note(spawner.release(h)),
            9 => log.note((spawner.lifespan_left(h), spawner.release_after(h, delay))),
            10 => log.note((spawner.state(h), spawner.cancel_release(h))),
            11 => log.note((spawner.time_left(timer), spawner.cancel_timer(timer))),
            12 => log.note(spawner.pause_timer(timer) || spawner.resume_timer(timer)),
            13 => log.note(spawner.restart_timer(timer, delay)),
            14 => log.note(
                spawner
                    .acquire()
                    .map(|mut it| (*it = n, rng.bool().then(|| it.handle()))),
            ),
            15 | 16 => {
                let scale = rng.choice([0.0, 0.0, 0.3, 1.0, 2.0, 7.7]).unwrap();
                log.note((
                    spawner.time_scale(h),
                    spawner.set_time_scale_for(h, scale, delay),
                ));
            }
            17 => log.note(spawner.acquire().map(Lease::discard)),
            _ => log.note(spawner.spawn_batch(rng.usize(..40), |_, _, it| *it = n)),
        }
    }

    /// Step number `step` of the game with this seed.
    pub fn play(&mut self, pool: &mut Pool<u64, u32>, (seed, step): (u64, u64), log: &Log) {
        let rng = &mut Rng::with_seed(seed << 32 | step);
        match rng.u8(..40) {
            0..5 => pool.advance_mut(rng.u32(..12) * MS, |n, due| {
                *n += 1;
                log.note((*n, due.handle(), due.timer(), due.event(), due.at()));
                (0..rng.u8(..3)).for_each(|_| self.call(due.spawner(), rng, log));
            }),
            5 => log.note(pool.collect()),
            6 => log.note(pool.collect_within(Budget::objects(rng.usize(..9)))),
            7 => log.note(pool.trim(rng.usize(..60))),
            8 => log.note(pool.remove(self.handle(rng))),
            9 => log.note(pool.retain(|h, n| (h.index() as u64 + *n).is_multiple_of(3))),
            10 => log.note(pool.next_deadline()),
            11 | 12 => {
                let _readers = (rng.bool().then(|| pool.pin()), pool.hold(self.handle(rng)));
                (0..8).for_each(|_| self.call(&pool.spawner(), rng, log));
                log.note(pool.collect());
            }
            13 => log.note(Vec::from_iter(pool.pin().iter())),
            14 => {
                for (h, _) in pool.pin().iter().take(70) {
                    log.note((h, rng.bool().then(|| pool.insert(0).ok())));
                }
            }
            15 => {
                let fault = || pool.advance_mut(9 * MS, |_, _| panic::resume_unwind(Box::new(())));
                log.note(panic::catch_unwind(AssertUnwindSafe(fault)).is_ok());
            }
            _ => self.call(&pool.spawner(), rng, log),
        }
        let stats = pool.stats();
        log.note((super::counts(stats), stats.timers, pool.now()));
    }
}
