//! Generated programs, run on a pool and on a sequential model that must agree at every call.
//!
//! The seed is fixed. `BANDOLIER_SEED` picks another, and `BANDOLIER_CASES` runs more programs.

mod ops;
mod own_time;
mod schedule;
mod stock;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::mem;
use std::sync::mpsc;
use std::time::Duration;

use bandolier::{
    Budget, Builder, Due, EndReason, Error, Handle, InsertError, Lease, MIN_PERIOD, OwnedLease,
    Pool, Reclaim, Snapshot, Spawner, State, TimerId,
};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::ops::{Call, EVENTS, Frame, Pick, Repeat, Settings, Shared, Span, Step};
use self::schedule::{Schedule, Timer};
use self::stock::{Ending, Stock};
use crate::support::{counts, setting, timed};

/// A repeat is cancelled after this many firings, or a short period would fill a long frame.
const MAX_FIRINGS: u32 = 6;

fn picked<T: Copy>(items: &[T], pick: Pick) -> Option<T> {
    items.iter().rev().nth(pick % items.len().max(1)).copied()
}

struct Model {
    spawner: Spawner<u64, u32>,
    log: mpsc::Sender<Ending>,
    stock: Stock,
    schedule: Schedule,
    leases: Vec<(Handle<u64>, OwnedLease<u64, u32>)>,
    /// All that were ever given out.
    handles: Vec<Handle<u64>>,
    timers: Vec<TimerId>,
}

impl Model {
    /// Mostly picks a live object, since calls on others do little.
    fn target(&self, pick: Pick) -> Option<Handle<u64>> {
        let live = self
            .handles
            .iter()
            .filter(|h| self.stock.live.contains_key(h));
        match pick % 4 {
            3 => picked(&self.handles, pick / 4),
            _ => picked(&Vec::from_iter(live.copied()), pick),
        }
    }

    fn length(&self, span: Option<Span>) -> Option<Duration> {
        span.map(|span| self.schedule.length(span))
    }

    /// Takes note of the result of acquiring, and returns a value for the object.
    fn acquired(&mut self, result: Result<Handle<u64>, &Error>) -> u64 {
        let found = match self.stock.is_at_limit() {
            true => self.stock.settings.replaces_oldest && self.replace_oldest(),
            false => self.stock.search(),
        };
        self.stock.count_acquire(found);
        assert_eq!(result.err(), (!found).then_some(&Error::Exhausted));
        if let Ok(h) = result {
            assert!(!self.handles.contains(&h), "{h:?} was given out twice");
            self.handles.push(h);
        }
        self.handles.len() as u64
    }

    /// Takes note of an acquire at the limit, and returns whether it should have succeeded.
    fn replace_oldest(&mut self) -> bool {
        let (stock, oldest) = (&self.stock, self.stock.ages.first().copied());
        let may_reclaim = stock.settings.reclaim == Reclaim::OnDemand && stock.viewed.is_none();
        let makes_room = stock.is_full() && stock.reclaimable() == 0 && may_reclaim;
        match oldest {
            Some(oldest) if makes_room => {
                self.end(oldest, EndReason::Released) && self.stock.search()
            }
            Some(oldest) => self.stock.search() && self.end(oldest, EndReason::Released),
            None => false,
        }
    }

    fn published(&mut self, h: Handle<u64>, value: u64, lifespan: Option<Duration>) {
        self.stock.publish(h, value);
        if let Some(lifespan) = lifespan {
            self.schedule.set(lifespan, Timer::lifespan(h));
        }
    }

    fn end(&mut self, h: Handle<u64>, reason: EndReason) -> bool {
        self.schedule.cancel(|timer| timer.owner == h);
        self.stock.end(h, reason)
    }

    fn drop_lease(&mut self, position: usize) {
        let (_, lease) = self.leases.remove(position);
        let value = *lease;
        drop(lease);
        let endings = self.stock.take_endings();
        assert!(matches!(endings[..], [(_, EndReason::Returned, n)] if n == value));
        self.stock.leased -= 1;
        self.stock.idle += 1;
    }

    fn spawn_batch(&mut self, count: usize, lifespan: Option<Duration>) {
        let spawner = self.spawner.clone();
        let mut spawned = 0;
        let mut init = |i, h, n: &mut u64| {
            assert_eq!(i, spawned);
            spawned += 1;
            *n = self.acquired(Ok(h));
            self.published(h, *n, lifespan);
        };
        let result = match lifespan {
            Some(span) => spawner.spawn_batch_for(count, |i, h, n| (init(i, h, n), span).1),
            None => spawner.spawn_batch(count, init),
        };
        if let Err(error) = &result {
            self.acquired(Err(&error.error()));
        }
        assert_eq!(result.map_or_else(|e| e.spawned(), |()| count), spawned);
    }

    fn invoke(&mut self, owner: Handle<u64>, delay: Duration, repeat: Repeat, event: u32) {
        let spawner = &self.spawner;
        let period = |span| self.schedule.length(span).max(MIN_PERIOD);
        let (result, period) = match repeat {
            Repeat::Never => (spawner.invoke(owner, delay, event), None),
            Repeat::CatchUp(span) => {
                let result = spawner.invoke_repeating(owner, delay, period(span), event);
                (result, Some(period(span)))
            }
            Repeat::Coalesce(span) => {
                let result = spawner.invoke_coalescing(owner, delay, period(span), event);
                (result, Some(period(span)))
            }
        };
        if !self.stock.live.contains_key(&owner) {
            return assert_eq!(result, Err(Error::Stale));
        }
        let id = result.unwrap();
        assert!(!self.timers.contains(&id), "{id:?} was given out twice");
        self.timers.push(id);
        let timer = Timer {
            invoke: Some((id, event)),
            period,
            coalesces: matches!(repeat, Repeat::Coalesce(_)),
            ..Timer::lifespan(owner)
        };
        self.schedule.set(delay, timer);
    }

    fn cancel_timer(&mut self, id: TimerId) {
        let cancelled = self.schedule.cancel(|timer| timer.id() == Some(id));
        assert_eq!(self.spawner.cancel_timer(id), cancelled == 1);
    }

    /// Returns `None` if there was nothing to make the call on.
    fn call(&mut self, call: &Call) -> Option<()> {
        let spawner = self.spawner.clone();
        match *call {
            Call::SpawnBatch(1.., _) | Call::Acquire if self.stock.settings.by_value => {
                let batch = spawner.spawn_batch(1, |_, _, _| {}).map_err(Error::from);
                assert_eq!(
                    [batch.err(), spawner.acquire().err()],
                    [const { Some(Error::ByValue) }; 2]
                );
            }
            Call::Spawn(lifespan) | Call::Insert(lifespan) => {
                let inserts = matches!(call, Call::Insert(_)) || self.stock.settings.by_value;
                let (lifespan, value) = (self.length(lifespan), self.handles.len() as u64);
                let refused = |error: InsertError<u64>| {
                    assert_eq!(error.clone().into_inner(), value);
                    error.error()
                };
                let result = match (inserts, lifespan) {
                    (true, Some(lifespan)) => spawner.insert_for(lifespan, value).map_err(refused),
                    (true, None) => spawner.insert(value).map_err(refused),
                    (false, Some(lifespan)) => spawner.spawn_for(lifespan, |n| *n = value),
                    (false, None) => spawner.spawn(|n| *n = value),
                };
                self.acquired(result.as_ref().copied());
                self.published(result.ok()?, value, lifespan);
            }
            Call::Wait => {
                let Settings {
                    waitable, by_value, ..
                } = self.stock.settings;
                let mut result = spawner
                    .acquire_timeout(Duration::ZERO)
                    .map(Lease::into_owned);
                if !waitable || by_value {
                    let error = if waitable {
                        Error::ByValue
                    } else {
                        Error::NotWaitable
                    };
                    assert_eq!(result.err(), Some(error));
                    return None;
                }
                let h = result.as_mut().map(|lease| lease.handle());
                self.acquired(h.map_err(|error| &*error));
                let mut lease = result.ok()?;
                self.leases.push((lease.handle(), lease));
                self.drop_lease(self.leases.len() - 1);
            }
            Call::SpawnBatch(count, lifespan) => self.spawn_batch(count, self.length(lifespan)),
            Call::Acquire => {
                let mut result = spawner.acquire_owned();
                let h = result.as_mut().map(|lease| lease.handle());
                let value = self.acquired(h.map_err(|error| &*error));
                let mut lease = result.ok()?;
                *lease = value;
                self.leases.push((lease.handle(), lease));
            }
            Call::Publish(pick, lifespan) => {
                let (h, lease) = self.leases.remove(pick.checked_rem(self.leases.len())?);
                let (value, lifespan) = (*lease, self.length(lifespan));
                let published = match lifespan {
                    Some(lifespan) => lease.publish_for(lifespan),
                    None => lease.publish(),
                };
                assert_eq!(published, h);
                self.published(h, value, lifespan);
            }
            Call::DropLease(pick) => self.drop_lease(pick.checked_rem(self.leases.len())?),
            Call::Discard(pick) => {
                OwnedLease::discard(self.leases.remove(pick.checked_rem(self.leases.len())?).1);
                self.stock.leased -= 1;
                self.stock.owed += 1;
            }
            Call::Scale(..) if !self.schedule.can_follow_a_scale() => {}
            Call::Scale(pick, quarters, lasting) => {
                let (h, scale, lasting) = (
                    self.target(pick)?,
                    quarters as f32 / 4.0,
                    self.length(lasting),
                );
                let result = match lasting {
                    Some(lasting) => spawner.set_time_scale_for(h, scale, lasting),
                    None => spawner.set_time_scale(h, scale),
                };
                assert_eq!(
                    result,
                    self.stock.live.get(&h).map(drop).ok_or(Error::Stale)
                );
                result.ok()?;
                self.schedule.scale(h, quarters, lasting);
            }
            Call::Release(pick) => {
                let h = self.target(pick)?;
                assert_eq!(spawner.release(h), self.end(h, EndReason::Released));
            }
            Call::ReleaseBatch(ref picks) => {
                let batch = Vec::from_iter(picks.iter().filter_map(|&p| picked(&self.handles, p)));
                let wins = batch.iter().filter(|&&h| self.end(h, EndReason::Released));
                assert_eq!(wins.count(), spawner.release_batch(batch));
            }
            Call::SetGrowth(growth) => {
                assert_eq!(
                    spawner.set_growth(growth).is_ok(),
                    self.stock.set_growth(growth)
                );
            }
            Call::ReleaseAfter(pick, delay) => {
                let (h, delay) = (self.target(pick)?, self.schedule.length(delay));
                let live = self.stock.live.contains_key(&h);
                assert_eq!(spawner.release_after(h, delay), live);
                self.schedule.cancel(|timer| timer.is_lifespan_of(h));
                live.then(|| self.schedule.set(delay, Timer::lifespan(h)));
            }
            Call::CancelRelease(pick) => {
                let h = self.target(pick)?;
                let cancelled = self.schedule.cancel(|timer| timer.is_lifespan_of(h));
                assert_eq!(spawner.cancel_release(h), cancelled == 1);
            }
            Call::Invoke(pick, delay, repeat, event) => {
                self.invoke(
                    self.target(pick)?,
                    self.schedule.length(delay),
                    repeat,
                    event,
                );
            }
            Call::CancelTimer(pick) => self.cancel_timer(picked(&self.timers, pick)?),
            Call::CancelInvoke(pick, event) => {
                let h = self.target(pick)?;
                let cancelled = match event {
                    Some(event) => spawner.cancel_invoke_of(h, &event),
                    None => spawner.cancel_invoke(h),
                };
                assert_eq!(
                    cancelled,
                    self.schedule.cancel(|t| t.is_invoke_of(h, event))
                );
            }
            Call::Pause(pick) => {
                let id = picked(&self.timers, pick)?;
                assert_eq!(spawner.pause_timer(id), self.schedule.pause(id));
            }
            Call::Resume(pick) => {
                let id = picked(&self.timers, pick)?;
                assert_eq!(spawner.resume_timer(id), self.schedule.resume(id));
            }
            Call::Restart(pick, delay) => {
                let (id, delay) = (picked(&self.timers, pick)?, self.schedule.length(delay));
                assert_eq!(
                    spawner.restart_timer(id, delay),
                    self.schedule.restart(id, delay)
                );
            }
        }
        Some(())
    }

    /// Checks the start of a handler call against the next firing of the schedule.
    fn enter_handler(&mut self, value: u64, due: &Due<'_, u64, u32>) {
        let (at, timer) = self.schedule.fire().expect("no timer is due");
        let invoke = due.timer().zip(due.event().copied());
        assert_eq!(
            (due.at(), due.handle(), invoke),
            (at, timer.owner, timer.invoke)
        );
        assert_eq!(
            (self.spawner.now(), value),
            (self.schedule.now, self.stock.live[&timer.owner])
        );
        match timer.id() {
            Some(id) if timer.firings == MAX_FIRINGS => self.cancel_timer(id),
            Some(_) => {}
            None => assert!(self.end(timer.owner, EndReason::Expired)),
        }
        self.stock.handled = Some(timer.owner);
    }

    /// Checks one handler call, then plays its script.
    fn handle(&mut self, value: u64, due: &Due<'_, u64, u32>, script: Option<&Vec<Call>>) {
        self.enter_handler(value, due);
        for call in script.into_iter().flatten() {
            self.call(call);
            self.compare();
        }
        self.stock.handled = None;
    }

    /// Runs a frame through `advance`, which must pass each firing to the given handler.
    fn frame(
        &mut self,
        Frame(dt, scripts): &Frame,
        advance: impl FnOnce(Duration, &mut dyn FnMut(u64, Due<'_, u64, u32>)),
    ) {
        let (dt, mut scripts) = (self.schedule.length(*dt), scripts.iter());
        self.schedule.begin_advance(dt);
        advance(dt, &mut |n, due| self.handle(n, &due, scripts.next()));
        self.schedule.end_advance();
    }

    fn shared(&mut self, pool: &Pool<u64, u32>, op: &Shared) {
        match *op {
            Shared::Call(ref call) => _ = self.call(call),
            Shared::Advance(ref frame) => self.frame(frame, |dt, handler| {
                pool.advance_with(dt, |&n, due| handler(n, due));
            }),
            Shared::Collect(budget) => {
                let limit = budget.map_or(usize::MAX, |budget| budget.max(1));
                let owed = self.stock.reclaimable().min(limit);
                let reclaimed = match budget {
                    Some(budget) => pool.collect_within(Budget::objects(budget)),
                    None => pool.collect(),
                };
                assert_eq!(reclaimed, self.stock.reclaimed());
                assert!((owed..=limit).contains(&reclaimed));
            }
            Shared::NextDeadline => assert_eq!(pool.next_deadline(), self.schedule.next_deadline()),
            Shared::ReleaseAll => {
                assert_eq!(pool.release_all(), self.stock.live.len());
                for h in self.stock.live.clone().into_keys() {
                    self.end(h, EndReason::Released);
                }
            }
            Shared::Trim(keep) => {
                assert_eq!(pool.trim(keep), self.stock.idle.saturating_sub(keep));
                self.stock.idle = self.stock.idle.min(keep);
            }
        }
        self.compare();
        let seen: BTreeMap<_, _> = pool.pin().iter().map(|(h, &n)| (h, n)).collect();
        assert_eq!(seen, self.stock.live);
    }

    fn step(&mut self, pool: &mut Pool<u64, u32>, step: &Step) {
        match step {
            Step::Shared(op) => return self.shared(pool, op),
            Step::UnderView(ops) => {
                let view = pool.pin();
                let held: Vec<_> = view.iter().map(|(_, n)| (n, *n)).collect();
                self.stock.viewed = Some(BTreeSet::from_iter(self.stock.live.keys().copied()));
                ops.iter().for_each(|op| self.shared(pool, op));
                assert!(held.iter().all(|&(reference, value)| *reference == value));
                self.stock.viewed = None;
            }
            Step::UnderHolds(picks, ops) => {
                let mut holds = Vec::new();
                for h in picks.iter().filter_map(|&pick| self.target(pick)) {
                    let (hold, value) = (pool.hold(h), self.stock.live.get(&h));
                    assert_eq!(hold.as_deref(), value);
                    holds.extend(hold.map(|hold| (h, *hold, hold)));
                }
                self.stock.held = holds.iter().map(|hold| hold.0).collect();
                ops.iter().for_each(|op| self.shared(pool, op));
                assert!(holds.iter().all(|(_, value, hold)| **hold == *value));
                self.stock.held.clear();
            }
            Step::Remove(pick) => {
                if let Some(h) = self.target(*pick) {
                    self.schedule.cancel(|timer| timer.owner == h);
                    assert_eq!(pool.remove(h), self.stock.remove(h));
                }
            }
            Step::Retain(divisor) => {
                let mut doomed = self.stock.live.clone();
                doomed.retain(|_, n| *n % divisor == 0);
                assert_eq!(pool.retain(|_, n| *n % divisor != 0), doomed.len());
                doomed
                    .into_keys()
                    .for_each(|h| _ = self.end(h, EndReason::Released));
            }
            Step::AdvanceMut(frame) => self.frame(frame, |dt, handler| {
                pool.advance_mut(dt, |n, due| handler(*n, due));
            }),
            Step::WriteAll => {
                pool.pin_mut().iter_mut().for_each(|(_, n)| *n += 1_000);
                self.stock.live.values_mut().for_each(|n| *n += 1_000);
            }
            Step::Duplicate => self.replace(pool, |pool| pool.duplicate()),
            Step::Reload => {
                let builder = builder(self.stock.settings, self.log.clone());
                self.replace(pool, |pool| builder.build_from(&stored(pool.snapshot()?)));
                self.stock.reloaded();
            }
        }
        self.compare();
    }

    fn replace(
        &mut self,
        pool: &mut Pool<u64, u32>,
        copy: impl FnOnce(&mut Pool<u64, u32>) -> Result<Pool<u64, u32>, Error>,
    ) {
        // The model does not say what a copy makes of leased and pending objects.
        self.drop_leases();
        self.shared(pool, &Shared::Collect(None));
        let copy = copy(pool).unwrap();
        (self.spawner, self.schedule.has_scaled) = (copy.spawner(), false);
        drop(mem::replace(pool, copy));
        self.stock.assert_closed();
    }

    fn drop_leases(&mut self) {
        while !self.leases.is_empty() {
            self.drop_lease(0);
        }
    }

    /// Asks the spawner all that it can tell about the counts and the newest handles and timers.
    fn compare(&self) {
        let (spawner, schedule) = (&self.spawner, &self.schedule);
        let stats = spawner.stats();
        assert_eq!(self.stock.take_endings(), []);
        assert_eq!(counts(stats), self.stock.counts());
        assert_eq!(spawner.len(), self.stock.live.len());
        assert_eq!(
            (spawner.now(), stats.timers),
            (schedule.now, schedule.all().count())
        );
        assert_eq!(
            (stats.exhausted, stats.peak),
            (self.stock.exhausted, self.stock.peak)
        );

        for &h in self.handles.iter().rev().take(12) {
            let state = match () {
                () if self.stock.live.contains_key(&h) => State::Live,
                () if self.stock.pending.contains_key(&h) => State::PendingKill,
                () if self.leases.iter().any(|lease| lease.0 == h) => State::Reserved,
                () => State::Gone,
            };
            assert_eq!(
                (spawner.state(h), spawner.is_live(h)),
                (state, state == State::Live)
            );
            assert_eq!(
                spawner.lifespan_left(h),
                schedule.left(|t| t.is_lifespan_of(h))
            );
            let scale = schedule.clock_of(h).setting(schedule.now).0 as f32 / 4.0;
            assert_eq!(
                spawner.time_scale(h),
                (state == State::Live).then_some(scale)
            );
            let invoking = |event| schedule.left(|t| t.is_invoke_of(h, event)).is_some();
            assert_eq!(spawner.is_invoking(h), invoking(None));
            for event in EVENTS {
                assert_eq!(spawner.is_invoking_of(h, &event), invoking(Some(event)));
            }
        }
        for &id in self.timers.iter().rev().take(12) {
            assert_eq!(spawner.time_left(id), schedule.left(|t| t.id() == Some(id)));
            assert_eq!(spawner.is_paused(id), schedule.is_paused(id));
        }
    }
}

/// Takes about half of the snapshots through their stored form, if there is one.
fn stored(snapshot: Snapshot<u64, u32>) -> Snapshot<u64, u32> {
    #[cfg(feature = "serde")]
    if snapshot.now().as_nanos().is_multiple_of(2) {
        return postcard::from_bytes(&postcard::to_stdvec(&snapshot).unwrap()).unwrap();
    }
    snapshot
}

fn builder(settings: Settings, log: mpsc::Sender<Ending>) -> Builder<u64, u32> {
    let builder = if settings.by_value {
        Builder::by_value()
    } else {
        timed()
    };
    let builder = if settings.waitable {
        builder.waitable()
    } else {
        builder
    };
    let builder = builder
        .prewarm(settings.prewarm)
        .reclaim(settings.reclaim)
        .salt(settings.salt)
        .on_release(move |n, end| _ = log.send((end.handle(), end.reason(), *n)));
    let builder = settings.max.into_iter().fold(builder, |b, max| b.max(max));
    let builder = match (settings.max_live, settings.replaces_oldest) {
        (Some(most), true) => builder.max_live(most).replace_oldest(),
        (Some(most), false) => builder.max_live(most),
        (None, _) => builder,
    };
    if settings.deterministic {
        builder.deterministic(settings.salt)
    } else {
        builder
    }
}

fn build(settings: Settings) -> (Pool<u64, u32>, Model) {
    let (log, endings) = mpsc::channel();
    let pool = builder(settings, log.clone()).build().unwrap();
    let model = Model {
        spawner: pool.spawner(),
        log,
        stock: Stock::new(settings, endings),
        schedule: Schedule::default(),
        leases: Vec::new(),
        handles: Vec::new(),
        timers: Vec::new(),
    };
    (pool, model)
}

fn run(settings: Settings, program: &[Step]) {
    let (mut pool, mut model) = build(settings);
    for step in program {
        model.step(&mut pool, step);
    }
    model.drop_leases();
    drop(pool);
    model.stock.assert_closed();
}

fn check<S: Debug>(programs: impl Strategy<Value = Vec<S>>, run: fn(Settings, &[S])) {
    let mut runner = TestRunner::new(Config {
        cases: setting("BANDOLIER_CASES", 400) as u32,
        rng_seed: RngSeed::Fixed(setting("BANDOLIER_SEED", 1)),
        failure_persistence: None,
        max_shrink_iters: 10_000,
        ..Config::default()
    });
    let result = runner.run(&(ops::settings(), programs), |(settings, program)| {
        run(settings, &program);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}

#[test]
fn timers_behave_like_a_sorted_map() {
    check(ops::timer_program(), run);
}

#[test]
fn the_whole_api_behaves_like_its_sequential_model() {
    check(ops::any_program(), run);
}
