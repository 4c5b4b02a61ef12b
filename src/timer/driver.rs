//! The driver: the one thread that may read notices, use the wheel and free records.

use std::mem;
use std::ops::Deref;
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;

use super::entry::{Entry, Kind};
use super::record::When;
use super::records::Graveyard;
use super::refiling::Ranks;
use super::time::{MIN_NANOS, NEVER};
use super::wheel::{Demand, Judge, Wheel};
use super::{Core, Mail, lifespan, probe};
use crate::error::Error;
use crate::raw::util::counter::at_least_zero;
use crate::raw::util::heap::{Box, try_box};
use crate::raw::{Column, Count, FirstPanic, Inside, Local, Slot};
use crate::sync::Ordering::Relaxed;
use crate::sync::{Cell, MutexGuard, shrunk};

/// A collection does the driver's housekeeping once there are this many more unread notices or dead
/// records than twice the timers.
const BACKLOG: usize = shrunk(1024, 1);

/// What the driver has to itself.
#[derive(Default)]
pub(super) struct State {
    /// There is none until the first notice is read.
    pub(super) wheel: Option<Box<Wheel>>,
    /// The time that this advance counts from, which is the previous one's target. The clock is
    /// behind it only if that advance ended in a panic, or was paused.
    pub(super) start: u64,
    /// Where this advance ends.
    pub(super) target: u64,
    /// Counts advances, and skips 0 when it wraps.
    pub(super) round: u32,
    /// Counts the invokes that have fired in this advance.
    pub(super) firings: u32,
    /// The serial number of the latest lifespan that was set again.
    pub(super) serial: u32,
    pub(super) ranks: Ranks,
    /// Whether the last advance has stopped between two timers, and can be taken up again.
    pub(super) is_paused: bool,
    /// Whether a notice has found no room in the wheel since this advance began.
    pub(super) is_starved: bool,
    pub(super) graveyard: Graveyard,
}

/// The right to drive a pool, until it is dropped.
pub(crate) struct Driver<'a> {
    pub(super) pool: Driven<'a>,
    pub(super) state: MutexGuard<'a, State>,
}

/// The pool as its driver sees it. There is one only inside a [`Driver`], or copied from there for
/// less long, so its user is the driver.
#[derive(Clone, Copy)]
pub(super) struct Driven<'a>(pub(super) &'a Core);

impl Deref for Driven<'_> {
    type Target = Core;

    #[inline]
    fn deref(&self) -> &Core {
        self.0
    }
}

impl Core {
    /// Whether [`assert_can_advance`](Self::assert_can_advance) would return.
    pub(crate) fn can_advance(&self) -> bool {
        self.store.local().inside() == Inside::Nothing
            && !self.timers.clock.is_driven_by_this_thread()
    }

    /// Panics if this thread is inside one of the pool's hooks, or is the driver already and so
    /// would wait for itself.
    pub(crate) fn assert_can_advance(&self) {
        assert!(
            self.store.local().inside() == Inside::Nothing,
            "a pool cannot be advanced, duplicated, saved, restored or asked for its next deadline from inside \
             one of its own hooks"
        );
        assert!(
            !self.timers.clock.is_driven_by_this_thread(),
            "a pool cannot be advanced, duplicated, saved, restored or asked for its next deadline from inside \
             one of its own handlers, or inside a step of a timeline that it is on"
        );
    }

    /// Makes this thread the driver, waiting for any other. Poisoning is ignored, since the state is
    /// whole whenever user code runs.
    pub(crate) fn drive(&self) -> Driver<'_> {
        self.assert_can_advance();
        let state = self.timers.driver.lock();
        self.driver_with(state.unwrap_or_else(PoisonError::into_inner))
    }

    /// As [`drive`](Self::drive), but returns `None` rather than wait.
    pub(crate) fn try_drive(&self) -> Option<Driver<'_>> {
        match self.timers.driver.try_lock() {
            Ok(state) => Some(self.driver_with(state)),
            Err(TryLockError::Poisoned(state)) => Some(self.driver_with(state.into_inner())),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    fn driver_with<'a>(&'a self, state: MutexGuard<'a, State>) -> Driver<'a> {
        self.timers.clock.set_driven_by_this_thread(true);
        let pool = Driven(self);
        Driver { pool, state }
    }

    /// For a collection: keeps the memory of the timers from growing while nobody advances.
    pub(crate) fn tidy(&self) {
        let unread: usize = self.of_each_thread().map(|it| it.outbox.unread()).sum();
        let dead = at_least_zero(self.store.shards.sum(Count::DeadRecords));
        if unread.max(dead) <= BACKLOG || self.store.shards.inside() != Inside::Nothing {
            return;
        }
        // Freeing decides which ids come next, so it depends only on what a snapshot records.
        let limit = BACKLOG + 2 * self.store.timers();
        if unread.max(dead) > limit
            && let Some(mut driver) = self.try_drive()
        {
            if unread > limit && !driver.state.is_paused {
                driver.receive_all();
            }
            if dead > limit {
                driver.free_dead();
            }
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        let timers = &self.pool.timers;
        let wheel = (self.state.wheel.as_deref()).map_or(0, Wheel::allocated_bytes);
        (timers.driver_bytes).set(wheel + self.state.ranks.allocated_bytes());
        timers.clock.set_driven_by_this_thread(false);
    }
}

impl<'a> Driven<'a> {
    /// The slot of a lifespan's entry.
    #[inline]
    pub(super) fn slot(self, entry: Entry) -> Slot<'a> {
        // Whoever sent the notice or loaded the entry could see the page, and happens before.
        (self.0.store.slots.get(entry.index())).expect("a lifespan has a slot")
    }

    pub(super) fn demand(self) -> Demand {
        Demand {
            timers: self.store.timers(),
            invokes: self.timers.records.len() as usize,
        }
    }

    /// Turns an unfinished notice into an entry, unless its timer is over or paused.
    pub(super) fn finish(self, notice: Entry, serial: &mut u32) -> Option<Entry> {
        probe::step();
        let (deadline, kind) = (self.deadline_of(notice)?, notice.kind());
        let stamp = match kind {
            Kind::Invoke => self.timers.records.get(notice.index())?.next_serial(),
            _ => {
                *serial = serial.wrapping_add(1);
                // SAFETY: only the driver frees the timers' columns.
                unsafe { self.slot(notice).cell(Column::Serial) }?.store((*serial).into(), Relaxed);
                *serial
            }
        };
        Some(Entry::new(deadline, kind, notice.index(), stamp))
    }

    /// The deadline that a notice will be filed under, unless it is stale.
    fn deadline_of(self, notice: Entry) -> Option<u64> {
        let (owner, deadline) = match (notice.deadline, notice.kind()) {
            (Entry::UNKNOWN, Kind::Pace) => return self.earliest_of(notice.key()),
            (Entry::UNKNOWN, Kind::Invoke) => {
                let (record, _) = self.timers.records.find(notice.key())?;
                let When::At(deadline) = record.when() else {
                    return None;
                };
                (record.owner()?, deadline)
            }
            // SAFETY: we are the driver.
            (Entry::UNKNOWN, _) => unsafe {
                (
                    notice.key(),
                    lifespan::deadline_of(self.slot(notice), notice.key())?,
                )
            },
            (deadline, _) => return self.is_current(notice).then_some(deadline),
        };
        Some(self.filed_time(owner, deadline)?.0)
    }
}

impl Judge for Driven<'_> {
    #[inline(always)]
    fn is_current(&self, entry: Entry) -> bool {
        probe::step();
        match entry.kind() {
            Kind::Invoke => (self.timers.records.get(entry.index()))
                .is_some_and(|it| self.check(it, entry).is_some()),
            _ => self.current_object(self.slot(entry), entry).is_some(),
        }
    }

    /// It also prefetches what firing them will touch.
    fn weed(&self, entries: &mut [Entry]) -> usize {
        if self.timers.paces.is_used() {
            self.prefetch_for_judging(entries);
        }
        let mut kept = 0;
        for position in 0..entries.len() {
            entries[kept] = entries[position];
            kept += usize::from(self.is_current(entries[position]));
        }
        self.prefetch_for_firing(&entries[..kept]);
        kept
    }
}

impl State {
    /// The wheel, which this makes if there is none.
    pub(super) fn wheel(&mut self, now: u64) -> Result<&mut Wheel, Error> {
        Ok(match &mut self.wheel {
            Some(wheel) => wheel,
            none => none.insert(try_box(Wheel::new(now)?)?),
        })
    }
}

impl Driver<'_> {
    /// The time on the clock at which the next timer fires.
    pub(crate) fn next_deadline(&mut self) -> Option<Duration> {
        if !self.state.is_paused {
            self.receive_all();
        }
        let (pool, state) = (self.pool, &mut *self.state);
        let filed = state.wheel.as_mut().and_then(|wheel| wheel.earliest(&pool));
        let mut earliest = filed.unwrap_or(NEVER);
        // Notices stay unread if the wheel has no memory for them, or an advance is paused.
        for thread in pool.of_each_thread() {
            let look = |notices: &[Cell<Entry>]| {
                let deadlines = notices.iter().filter_map(|it| pool.deadline_of(it.get()));
                earliest = deadlines.fold(earliest, u64::min);
                notices.len()
            };
            // SAFETY: we are the driver.
            unsafe { thread.outbox.read(None, look) };
        }
        (earliest < NEVER).then(|| Duration::from_nanos(earliest.max(pool.timers.clock.nanos())))
    }

    /// Files all that is waiting to be, between two advances.
    pub(super) fn receive_all(&mut self) {
        let pool @ Driven(Core { store, timers }) = self.pool;
        if let Some(wheel) = &mut self.state.wheel {
            wheel.admit_postponed();
        }
        self.state.is_starved = false;
        let (mut unread, mut queues) = (0, 0);
        for thread in pool.of_each_thread() {
            let count = thread.outbox.unread();
            if count > 0 && unread == 0 {
                // If it fails, it is tried again when the room is needed.
                let _ =
                    (self.state.wheel(timers.clock.nanos())).and_then(|it| it.fit(pool.demand()));
            }
            self.receive(thread, 0);
            (unread, queues) = (unread + count, queues + 1);
        }
        if unread > 0 {
            // Only one of a shard's outbox and the common one is in use.
            timers.chunks.provide_for(unread, (queues - 1).max(1));
        }
        store.retire_gone_threads(&store.local());
    }

    /// Reads this thread's outbox. What a handler has set may be due in this advance, unless it is
    /// for too soon: otherwise a handler that keeps re-arming itself could keep that from ending.
    #[inline]
    pub(super) fn receive_own(&mut self, local: &Local<'_>) {
        let Driven(core @ Core { timers, .. }) = self.pool;
        if let Ok(mine) = core.of_this_thread(local) {
            let too_soon = (timers.clock.nanos() + MIN_NANOS).min(self.state.target + 1);
            self.receive(mine, too_soon);
        }
    }

    /// Files the notices of one outbox, and postpones those that are due before `too_soon`. Without
    /// memory they stay where they are, for another try.
    #[inline]
    fn receive(&mut self, thread: &Mail, too_soon: u64) {
        if thread.outbox.unread() > 0 {
            self.receive_some(thread, too_soon);
        }
    }

    fn receive_some(&mut self, thread: &Mail, too_soon: u64) {
        let (pool, state) = (self.pool, &mut *self.state);
        let has_wheel = state.wheel(pool.timers.clock.nanos()).is_ok();
        let State {
            wheel,
            ranks,
            serial,
            is_starved,
            ..
        } = state;
        *is_starved |= !has_wheel;
        let Some(wheel) = wheel else { return };
        let file = |notices: &[Cell<Entry>]| {
            if pool.timers.paces.is_used() {
                pool.prefetch_for_refiling(notices, ranks);
                ranks.note_all((pool, wheel), notices, too_soon);
            }
            let mut rest = notices;
            let mut result = wheel.make_room(rest.len(), || pool.demand(), &pool);
            while result.is_ok() {
                rest = &rest[wheel.insert_near(rest, too_soon)..];
                let [notice, later @ ..] = rest else { break };
                match notice.get() {
                    entry if entry.deadline != Entry::UNKNOWN => wheel.add(entry, too_soon),
                    notice if notice.kind() == Kind::Pace => {
                        let limits = (too_soon, later.len());
                        result = ranks.refile((pool, wheel), notice.key(), limits, serial);
                    }
                    notice => {
                        (pool.finish(notice, serial)).map_or((), |it| wheel.add(it, too_soon))
                    }
                }
                rest = if result.is_ok() { later } else { rest };
            }
            *is_starved |= result.is_err();
            notices.len() - rest.len()
        };
        // SAFETY: we are the driver, and those are the pool's chunks.
        unsafe { thread.outbox.read(Some(&pool.timers.chunks), file) };
    }

    /// Frees the records of the invokes that are over, except those that a thread may still be
    /// reading. This drops events, and so runs the user's code.
    pub(crate) fn free_dead(&mut self) {
        let (Driven(core @ Core { store, timers }), graveyard) =
            (self.pool, &mut self.state.graveyard);
        if timers.records.len() == 0 {
            return;
        }
        let own = mem::take(&mut graveyard.dead);
        let lists = core.of_each_thread().map(|thread| thread.dead.take());
        let retired: usize = lists
            .chain([own])
            .map(|it| timers.records.retire(it, graveyard))
            .sum();
        let local = store.local();
        local.count(Count::DeadRecords, -retired.cast_signed());
        let own = local.own.filter(|_| !store.options.deterministic);
        let spares = own.map(|own| &own.shard().timers.spares);
        // SAFETY: we are the driver, and a handler would have to borrow us to be using an event.
        unsafe { timers.records.free_retired(graveyard, spares) };
    }

    /// For a pool that is being dropped: drops the events of its invokes, which are all cancelled.
    pub(crate) fn drop_events(&mut self, panic: &mut FirstPanic) {
        let mut is_done = false;
        while !is_done {
            panic.catch(|| {
                self.free_dead();
                is_done = true;
            });
        }
    }

    /// Gives back the memory that the timers which are set do not need.
    pub(crate) fn trim(&mut self) {
        let pool = self.pool;
        if !self.state.is_paused {
            self.receive_all();
            let demand = pool.demand();
            if let Some(wheel) = self
                .state
                .wheel
                .as_mut()
                .filter(|it| it.is_oversized(demand))
                && let Ok(smaller) = wheel.shrunk(demand, &pool)
            {
                **wheel = smaller;
            }
            self.state.wheel.take_if(|wheel| wheel.len() == 0);
        }
        pool.timers.chunks.trim();
        if let Ok(_lock) = pool.store.enter() {
            self.return_spares();
            pool.timers.records.level();
        }
    }
}
