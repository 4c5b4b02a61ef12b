//! The driver: the one thread that may move the clock, read notices and fire timers.

use std::ops::{ControlFlow, Deref};
use std::ptr::NonNull;
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;
use std::{hint, mem};

use super::entry::{Entry, Kind};
use super::record::When;
use super::records::Graveyard;
use super::time::{self, END, MIN_NANOS, NEVER};
use super::wheel::{AT_MOST_DUE, Demand, Judge, TICK, Wheel};
use super::{Core, ThreadTimers, lifespan, probe};
use crate::error::Error;
use crate::raw::util::counter::at_least_zero;
use crate::raw::util::memory::{prefetch, try_box};
use crate::raw::{Column, Count, FirstPanic, Inside, Key, Local, Slot};
use crate::sync::Ordering::Relaxed;
use crate::sync::{Cell, MutexGuard, shrunk};

/// A long advance frees the records of invokes that are over after this many firings.
const FREE_EVERY: u32 = shrunk(256, 2) as u32;

/// A collection does the driver's housekeeping once there are this many more unread notices or dead
/// records than twice the timers.
const BACKLOG: usize = shrunk(1024, 1);

/// What a handler is told about a timer that is firing.
pub(crate) struct Firing {
    pub(crate) key: Key,
    /// It is initialised, and is not reclaimed before the handler returns.
    pub(crate) object: NonNull<u8>,
    /// The id and the event, which stays as long, or `None` for an expiry.
    pub(crate) invoke: Option<(Key, NonNull<u8>)>,
    pub(crate) at: Duration,
}

pub(crate) type Handler<'a> = &'a mut dyn FnMut(Firing) -> ControlFlow<()>;

/// What the driver has to itself.
#[derive(Default)]
pub(super) struct State {
    /// There is none until the first notice is read.
    pub(super) wheel: Option<Box<Wheel>>,
    /// The time that this advance counts from, which is the previous one's target. The clock is
    /// behind it only if that advance ended in a panic, or was paused.
    start: u64,
    /// Where this advance ends.
    pub(super) target: u64,
    /// Counts advances, and skips 0 when it wraps.
    round: u32,
    /// Counts the invokes that have fired in this advance.
    firings: u32,
    /// The serial number of the latest lifespan that was set again.
    serial: u32,
    /// Whether the last advance has stopped between two timers, and can be taken up again.
    pub(super) is_paused: bool,
    /// Whether a notice has found no room in the wheel since this advance began.
    is_starved: bool,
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
pub(super) struct Driven<'a>(&'a Core);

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
        (timers.wheel_bytes).set(
            self.state
                .wheel
                .as_deref()
                .map_or(0, Wheel::allocated_bytes),
        );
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
    fn finish(self, notice: Entry, serial: &mut u32) -> Option<Entry> {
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
        match (notice.deadline, notice.kind()) {
            (Entry::UNKNOWN, Kind::Invoke) => {
                match self.timers.records.find(notice.key())?.0.when() {
                    When::At(deadline) => Some(deadline),
                    _ => None,
                }
            }
            // SAFETY: we are the driver.
            (Entry::UNKNOWN, _) => unsafe {
                lifespan::deadline_of(self.slot(notice), notice.key())
            },
            (deadline, _) => self.is_current(notice).then_some(deadline),
        }
    }

    /// Ends the object of a lifespan's entry, and its invokes, if the entry is current. The caller
    /// must then count it as ended, and retire it.
    #[inline(always)]
    fn expire(self, entry: Entry, local: &Local<'_>) -> Option<Key> {
        // SAFETY: we are the driver.
        let (key, word) = unsafe { lifespan::expire(self.slot(entry), entry) }?;
        self.stop(local, key, word);
        Some(key)
    }

    /// Expires and retires the objects of these lifespans' entries.
    fn expire_all(self, due: &[Entry], local: &Local<'_>) {
        // Each expiry is a compare-and-swap, which stalls on its cache miss before the next can start.
        let slots = self.store.slots.lookups();
        (due.iter().filter_map(|it| slots.get(it.index()))).for_each(Slot::prefetch_word);
        let (mut ended, mut count) = ([0; AT_MOST_DUE], 0);
        for &entry in due {
            if let Some(slot) = slots.get(entry.index())
                // SAFETY: we are the driver.
                && let Some((key, word)) = unsafe { lifespan::expire(slot, entry) }
            {
                if word.has_invokes() {
                    self.cancel_all_of(key);
                }
                (ended[count], count) = (slot.index, count + 1);
            }
        }
        local.count(Count::Timers, -count.cast_signed());
        local.count(Count::Ended, count.cast_signed());
        // SAFETY: we have ended them.
        unsafe { self.store.retire_all(&ended[..count]) };
    }
}

impl Judge for Driven<'_> {
    #[inline(always)]
    fn is_current(&self, entry: Entry) -> bool {
        probe::step();
        match entry.kind() {
            Kind::Invoke => {
                (self.timers.records.get(entry.index())).is_some_and(|it| it.is_due_at(entry))
            }
            // SAFETY: we are the driver.
            _ => unsafe { lifespan::current_object(self.slot(entry), entry) }.is_some(),
        }
    }

    /// It also prefetches what firing them will touch.
    fn weed(&self, entries: &mut [Entry]) -> usize {
        let (Self(Core { store, timers }), mut kept) = (*self, 0);
        for position in 0..entries.len() {
            entries[kept] = entries[position];
            kept += usize::from(self.is_current(entries[position]));
        }
        for entry in &entries[..kept] {
            let index = match entry.kind() {
                Kind::Invoke => timers
                    .records
                    .get(entry.index())
                    .and_then(|it| it.owner())
                    .map(Key::index),
                _ => Some(entry.index()),
            };
            if let Some(slot) = index.and_then(|index| store.slots.get(index)) {
                slot.prefetch_word();
                // SAFETY: that is the store's shape.
                prefetch(unsafe { slot.address(store.slots.shape) });
            }
        }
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
    /// Moves the clock by `step` and expires what is due, in no particular order.
    pub(crate) fn advance(&mut self, step: Duration) {
        self.begin(step);
        let (pool, local, target) = (self.pool, self.pool.0.store.local(), self.state.target);
        // In a deterministic pool, the order in which objects end decides the order in which they are
        // reused. Invokes need the ordered path too. An invoke's record is allocated before its notice
        // is sent, so if there are no records, every entry is a lifespan's.
        let is_ordered = pool.store.options.deterministic || pool.timers.records.len() > 0;
        if is_ordered || time::nanos(step) < TICK / 8 && !cfg!(loom) {
            return self.fire_all(&mut |_| ControlFlow::Continue(()));
        }
        pool.timers.clock.set(target);
        if let Some(wheel) = &mut self.state.wheel {
            wheel.drain(target, &mut |due| pool.expire_all(due, &local));
        }
        self.finish();
    }

    /// Steps the clock from deadline to deadline, and calls `handler` for each timer in order. If
    /// that breaks, the clock stays where it is and the rest of the step is forgotten.
    pub(crate) fn advance_with(&mut self, step: Duration, handler: Handler<'_>) {
        self.begin(step);
        self.fire_all(handler);
    }

    fn fire_all(&mut self, handler: Handler<'_>) {
        if self.fire_until(self.state.target, handler).is_break() {
            self.state.target = self.pool.timers.clock.nanos();
            return self.free_dead();
        }
        self.finish();
    }

    /// As [`advance_with`](Self::advance_with), but a handler that breaks only pauses the advance. A
    /// `step` of zero resumes it.
    pub(crate) fn advance_in_parts(&mut self, step: Duration, handler: Handler<'_>) {
        match self.state.is_paused && step.is_zero() {
            // Timers that this thread has set during the pause are treated as if the handler had set
            // them, so they may still fire in this advance.
            true => self.receive_own(&self.pool.0.store.local()),
            false => self.begin(step),
        }
        self.state.is_paused = self.fire_until(self.state.target, handler).is_break();
        match self.state.is_paused {
            true => self.free_dead(),
            false => self.finish(),
        }
    }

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
                true
            };
            // SAFETY: we are the driver.
            unsafe { thread.outbox.read(None, look) };
        }
        (earliest < NEVER).then(|| Duration::from_nanos(earliest.max(pool.timers.clock.nanos())))
    }

    /// Starts an advance: sets the target and reads every outbox.
    pub(crate) fn begin(&mut self, step: Duration) {
        let state = &mut *self.state;
        (state.start, state.is_paused, state.firings) = (state.target, false, 0);
        state.target = time::deadline(state.start, time::nanos(step)).min(END);
        state.round = state.round.checked_add(1).unwrap_or(1);
        self.receive_all();
    }

    /// Ends an advance in which all that was due has fired. This drops events, and so runs the
    /// user's code.
    fn finish(&mut self) {
        self.move_to_target();
        self.free_dead();
    }

    pub(crate) fn move_to_target(&mut self) {
        let State { start, target, .. } = *self.state;
        self.pool.timers.clock.set(target);
        if let Some(wheel) = &mut self.state.wheel {
            wheel.move_to(target, target.saturating_sub(start));
        }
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
    fn receive_own(&mut self, local: &Local<'_>) {
        let Driven(core @ Core { timers, .. }) = self.pool;
        if let Ok(mine) = core.of_this_thread(local) {
            let too_soon = (timers.clock.nanos() + MIN_NANOS).min(self.state.target + 1);
            self.receive(mine, too_soon);
        }
    }

    /// Files the notices of one outbox, and postpones those that are due before `too_soon`. Without
    /// memory they stay where they are, for another try.
    #[inline]
    fn receive(&mut self, thread: &ThreadTimers, too_soon: u64) {
        if thread.outbox.unread() > 0 {
            self.receive_some(thread, too_soon);
        }
    }

    fn receive_some(&mut self, thread: &ThreadTimers, too_soon: u64) {
        let (pool, mut serial, mut is_full) = (self.pool, self.state.serial, false);
        let Ok(wheel) = self.state.wheel(pool.timers.clock.nanos()) else {
            self.state.is_starved = true;
            return;
        };
        let file = |notices: &[Cell<Entry>]| {
            is_full = (wheel.make_room(notices.len(), || pool.demand(), &pool)).is_err();
            if is_full {
                return false;
            }
            for mut entry in notices.iter().map(Cell::get) {
                if !(too_soon..NEVER).contains(&entry.deadline) {
                    hint::cold_path();
                    if entry.deadline == Entry::UNKNOWN {
                        entry = pool.finish(entry, &mut serial).unwrap_or(entry);
                    }
                    if entry.deadline < too_soon {
                        wheel.postpone(entry);
                    }
                    if !(too_soon..NEVER).contains(&entry.deadline) {
                        continue;
                    }
                }
                wheel.insert(entry);
            }
            true
        };
        // SAFETY: we are the driver, and those are the pool's chunks.
        unsafe { thread.outbox.read(Some(&pool.timers.chunks), file) };
        (self.state.serial, self.state.is_starved) = (serial, self.state.is_starved || is_full);
    }

    /// Puts the entry of a lifespan off until the next advance, if ending its object could kill an
    /// earlier invoke that the wheel has had no room for. Returns whether it has.
    #[inline]
    fn spare(&mut self, entry: Entry) -> bool {
        let (
            pool,
            State {
                wheel, is_starved, ..
            },
        ) = (self.pool, &mut *self.state);
        let Some(wheel) = wheel.as_mut().filter(|it| *is_starved || it.has_overflowed) else {
            return false;
        };
        // SAFETY: we are the driver.
        let owner = unsafe { lifespan::current_object(pool.slot(entry), entry) };
        let (records, mut is_at_risk) = (&pool.timers.records, false);
        if let Some(owner) = owner {
            records.walk(owner, &records.domain.pin(), |record| {
                is_at_risk = record.when().deadline() <= entry.deadline;
                !is_at_risk
            });
        }
        if is_at_risk {
            wheel.postpone(entry);
        }
        is_at_risk
    }

    /// Calls `handler` for each timer that is due by `limit`, with the clock at its deadline.
    fn fire_until(&mut self, limit: u64, handler: Handler<'_>) -> ControlFlow<()> {
        let pool @ Driven(Core { store, timers }) = self.pool;
        let local = store.local();
        // Whether an object is protected. The hazard stays until the next firing, which saves a swap.
        let mut protects = scopeguard::guard(false, |protects| {
            if protects {
                // SAFETY: we are the driver, and the handler has returned.
                unsafe { store.protect(None) };
            }
        });
        while let Some(wheel) = &mut self.state.wheel
            && let Some(entry) = wheel.peek(limit, &pool)
        {
            wheel.pop();
            let now = timers.clock.nanos().max(entry.deadline);
            timers.clock.set(now);
            let flow = if entry.kind() == Kind::Invoke {
                *protects = true;
                let Some(firing) = self.claim(entry, now, &local) else {
                    continue;
                };
                let flow = handler(firing);
                self.state.firings = self.state.firings.wrapping_add(1);
                if self.state.firings.is_multiple_of(FREE_EVERY) {
                    self.free_dead();
                }
                flow
            } else {
                if mem::take(&mut *protects) {
                    // SAFETY: as above.
                    unsafe { store.protect(None) };
                }
                if self.spare(entry) {
                    continue;
                }
                let Some(key) = pool.expire(entry, &local) else {
                    continue;
                };
                local.count(Count::Ended, 1);
                // SAFETY: we have ended it, and keep it until the handler is done.
                scopeguard::defer!(unsafe { store.retire(&local, key.index()) });
                handler(Firing {
                    key,
                    // SAFETY: we own the slot.
                    object: unsafe { store.object(pool.slot(entry)) },
                    invoke: None,
                    at: Duration::from_nanos(now),
                })
            };
            // Other threads' timers wait for the next advance.
            self.receive_own(&local);
            flow?;
        }
        ControlFlow::Continue(())
    }

    /// Claims the firing of an invoke's entry, if that is current, and protects its object.
    #[inline]
    fn claim(&mut self, entry: Entry, now: u64, local: &Local<'_>) -> Option<Firing> {
        let (Driven(Core { store, timers }), state) = (self.pool, &mut *self.state);
        let record = timers
            .records
            .get(entry.index())
            .filter(|it| it.is_due_at(entry))?;
        let (id, key) = (
            timers.records.id(record.index, record.state()),
            record.owner()?,
        );
        // SAFETY: we are the driver, and a handler would have to borrow us to be running.
        unsafe { store.protect(Some(key.index())) };
        let slot = store.slots.get(key.index())?;
        slot.live_word(key)?;
        match record.claim(entry.deadline, state.target)? {
            When::At(deadline) => {
                if let Some(wheel) = state.wheel.as_mut().filter(|_| deadline < NEVER) {
                    wheel.insert(entry.at(deadline));
                }
                if !record.runs_in(state.round) {
                    return None;
                }
            }
            _ => {
                local.count(Count::Timers, -1);
                local.count(Count::DeadRecords, 1);
                state.graveyard.dead.push(record);
            }
        }
        Some(Firing {
            key,
            // SAFETY: we have found it live after protecting it.
            object: unsafe { store.object(slot) },
            invoke: Some((id, timers.records.event_of(record))),
            at: Duration::from_nanos(now),
        })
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
        (store.local()).count(Count::DeadRecords, -retired.cast_signed());
        // SAFETY: we are the driver, and a handler would have to borrow us to be using an event.
        unsafe { timers.records.free_retired(graveyard) };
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
    }
}

/// Advancing one instant at a time, so that a timeline can interleave several pools.
///
/// The pools' clocks may differ, so an instant is named by its *offset*: the nanoseconds since the
/// start of the advance. It is negative for a time that the previous advance did not reach, because
/// of a panic.
impl Driver<'_> {
    /// The offset at which a timer is next due in this advance.
    pub(crate) fn next_offset(&mut self) -> Option<i64> {
        probe::step();
        let entry = self.first_current(self.state.target)?;
        let time = entry.deadline.max(self.pool.timers.clock.nanos());
        Some(time.cast_signed() - self.state.start.cast_signed())
    }

    fn first_current(&mut self, limit: u64) -> Option<Entry> {
        let wheel = self.state.wheel.as_mut()?;
        loop {
            let entry = wheel.peek(limit, &self.pool)?;
            if self.pool.is_current(entry) {
                return Some(entry);
            }
            wheel.pop();
        }
    }

    /// Moves the clock to `offset`.
    pub(crate) fn reach(&self, offset: i64) {
        let (clock, time) = (
            &self.pool.timers.clock,
            self.state.start.saturating_add_signed(offset),
        );
        clock.set(time.clamp(clock.nanos(), self.state.target));
    }

    /// Calls `handler` for each timer that is due at the present instant.
    pub(crate) fn fire_now(&mut self, handler: Handler<'_>) {
        self.receive_own(&self.pool.0.store.local());
        let _ = self.fire_until(self.pool.timers.clock.nanos(), handler);
    }

    /// Ends the objects whose lifespans are due at the present instant. Returns false, and leaves
    /// the rest, if it comes to an invoke.
    pub(crate) fn expire_now(&mut self) -> bool {
        let (pool, local) = (self.pool, self.pool.0.store.local());
        self.receive_own(&local);
        while let Some(entry) = self.first_current(pool.timers.clock.nanos()) {
            if entry.kind() == Kind::Invoke {
                // If its object has ended, a racing call is about to cancel it.
                let owner = pool
                    .timers
                    .records
                    .get(entry.index())
                    .and_then(|it| it.owner());
                if owner.is_some_and(|owner| pool.store.live_word(owner).is_some()) {
                    return false;
                }
            }
            self.state.wheel.iter_mut().for_each(|wheel| wheel.pop());
            if entry.kind() != Kind::Invoke
                && !self.spare(entry)
                && let Some(key) = pool.expire(entry, &local)
            {
                local.count(Count::Ended, 1);
                // SAFETY: we have ended it.
                unsafe { pool.store.retire(&local, key.index()) };
            }
        }
        true
    }
}
