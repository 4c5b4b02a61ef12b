//! Advancing: moving the clock, and firing the timers that come due.

use std::ops::ControlFlow;
use std::ptr::NonNull;
use std::time::Duration;
use std::{hint, mem};

use super::driver::{Driven, Driver, State};
use super::entry::{Entry, Kind};
use super::record::When;
use super::time::{self, END, NEVER};
use super::wheel::{AT_MOST_DUE, Judge, TICK};
use super::{Core, probe};
use crate::raw::{Count, Key, Local, Slot};
use crate::sync::shrunk;

/// A long advance frees the records of invokes that are over after this many firings.
const FREE_EVERY: u32 = shrunk(256, 2) as u32;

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

impl Driven<'_> {
    /// Ends the object of a lifespan's entry, and its invokes, if the entry is current. The caller
    /// must then retire it.
    #[inline(always)]
    fn expire(self, entry: Entry, local: &Local<'_>) -> Option<Key> {
        let word = self.end_object(self.slot(entry), entry)?;
        let key = word.key(entry.index());
        self.stop(local, key, word);
        // SAFETY: we have just ended it.
        unsafe { self.store.count_ended(local, &[key.index()]) };
        Some(key)
    }

    /// Expires and retires the objects of these lifespans' entries.
    fn expire_all(self, due: &[Entry], local: &Local<'_>) {
        // Each expiry is a compare-and-swap, which stalls on its cache miss before the next can start.
        let slots = self.store.slots.lookups();
        // SAFETY: whoever sent a notice or loaded an entry could see its page, and happens before.
        let slot_of = |entry: &Entry| unsafe { slots.known(entry.index()) };
        due.iter().map(slot_of).for_each(Slot::prefetch_word);
        let (mut ended, mut count) = ([0; AT_MOST_DUE], 0);
        for entry in due {
            if let Some(word) = self.end_object(slot_of(entry), *entry) {
                if word.has_invokes() {
                    hint::cold_path();
                    self.cancel_all_of(word.key(entry.index()));
                }
                (ended[count % AT_MOST_DUE], count) = (entry.index(), count + 1);
            }
        }
        local.count(Count::Timers, -count.cast_signed());
        // SAFETY: we have ended them.
        unsafe {
            self.store.count_ended(local, &ended[..count]);
            self.store.retire_all(&ended[..count]);
        }
    }
}

impl Driver<'_> {
    /// Moves the clock by `step` and expires what is due, in no particular order. Returns whether
    /// an invoke came due, which is then spent.
    pub(crate) fn advance(&mut self, step: Duration) -> bool {
        self.begin(step);
        let (pool, local, target) = (self.pool, self.pool.0.store.local(), self.state.target);
        // In a deterministic pool, the order in which objects end decides the order in which they are
        // reused. Invokes need the ordered path too. An invoke's record is allocated before its notice
        // is sent, so if there are no records, every entry is a lifespan's.
        let is_ordered = pool.store.options.deterministic || pool.timers.records.len() > 0;
        if is_ordered || time::nanos(step) < TICK / 8 && !cfg!(loom) {
            // Firing runs no user code but events' destructors. Without those, one lock will do for all.
            let lock = pool
                .0
                .store
                .lock()
                .filter(|_| pool.timers.records.len() == 0);
            let mut has_invoked = false;
            let _ = self.fire_until(target, &mut |firing| {
                has_invoked |= firing.invoke.is_some();
                ControlFlow::Continue(())
            });
            drop(lock);
            self.finish();
            return has_invoked;
        }
        pool.timers.clock.set(target);
        if let Some(wheel) = &mut self.state.wheel {
            wheel.drain(target, &mut |due| pool.expire_all(due, &local));
        }
        self.finish();
        false
    }

    /// Steps the clock from deadline to deadline, and calls `handler` for each timer in order. If
    /// that breaks, the clock stays where it is and the rest of the step is forgotten.
    pub(crate) fn advance_with(&mut self, step: Duration, handler: Handler<'_>) {
        self.begin(step);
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
            true => self.receive_from_handlers(),
            false => self.begin(step),
        }
        self.state.is_paused = self.fire_until(self.state.target, handler).is_break();
        match self.state.is_paused {
            true => self.free_dead(),
            false => self.finish(),
        }
    }

    /// Starts an advance: sets the target and reads every outbox.
    pub(crate) fn begin(&mut self, step: Duration) {
        let state = &mut *self.state;
        (state.start, state.is_paused, state.firings) = (state.target, false, 0);
        state.target = time::deadline(state.start, time::nanos(step)).min(END);
        state.round = state.round.checked_add(1).unwrap_or(1);
        state.ranks.begin_advance();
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

    /// Puts the entry of a lifespan off until the next advance, if ending its object could kill an
    /// earlier invoke that the wheel has had no room for. Returns whether it has.
    #[inline]
    fn spare(&mut self, entry: Entry) -> bool {
        let (pool, is_starved) = (self.pool, self.state.is_starved);
        let wheel = self.state.wheel.as_mut();
        let Some(wheel) = wheel.filter(|it| is_starved || it.has_overflowed) else {
            return false;
        };
        let owner = pool.current_object(pool.slot(entry), entry);
        let (records, mut is_at_risk) = (&pool.timers.records, false);
        if let Some(owner) = owner {
            records.walk(owner, &records.domain.pin(), |record| {
                let due = pool.filed_time(owner, record.when().deadline());
                is_at_risk = due.is_none_or(|(time, _)| time <= entry.deadline);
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
        let record = timers.records.get(entry.index())?;
        let (deadline, pace) = self.pool.check(record, entry)?;
        let id = timers.records.id(record.index, record.state());
        let key = record.owner()?;
        // SAFETY: we are the driver, and a handler would have to borrow us to be running.
        unsafe { store.protect(Some(key.index())) };
        let slot = store.slots.get(key.index())?;
        slot.live_word(key)?;
        let (target, soonest) = pace.map_or((state.target, 0), |pace| {
            (
                pace.own_at(state.target),
                pace.soonest_after(entry.deadline),
            )
        });
        match record.claim(deadline, target, soonest)? {
            When::At(next) => {
                let next = entry.at(pace.map_or(next, |pace| pace.pool_time(next)));
                if let Some(wheel) = state.wheel.as_mut().filter(|_| next.deadline < NEVER) {
                    wheel.insert(next);
                }
                if state.ranks.is_used() {
                    state.ranks.note(next, 0);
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
        let clock = &self.pool.timers.clock;
        let time = self.state.start.saturating_add_signed(offset);
        clock.set(time.clamp(clock.nanos(), self.state.target));
    }

    /// Files the timers that the handlers of any pool have set in this one.
    pub(crate) fn receive_from_handlers(&mut self) {
        self.receive_own(&self.pool.0.store.local());
    }

    /// Calls `handler` for each timer that is due at the present instant.
    pub(crate) fn fire_now(&mut self, handler: Handler<'_>) {
        self.receive_from_handlers();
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
                // SAFETY: we have ended it.
                unsafe { pool.store.retire(&local, key.index()) };
            }
        }
        true
    }
}
