//! Setting, asking about, changing and cancelling invokes, from any thread.

use std::ptr::NonNull;
use std::time::Duration;

use super::entry::{Entry, Kind};
use super::record::{Hint, Phase, Repeat, When};
use super::records::RecordRef;
use super::{Core, paces, time};
use crate::error::Error;
use crate::raw::{Count, Key, Local, Store, Word};
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::fence_after_rmw;

/// A test of an event, which is given that one's address.
pub(crate) type Matches<'a> = &'a dyn Fn(NonNull<u8>) -> bool;

impl Core {
    /// Sets an invoke, and returns its id. If it succeeds, it has moved the event out.
    ///
    /// # Safety
    ///
    /// `event` must be of the pool's type of event, and the caller's to move.
    pub(crate) unsafe fn invoke(
        &self,
        owner: Key,
        (delay, repeat): (Duration, Repeat),
        event: NonNull<u8>,
    ) -> Result<Key, Error> {
        let (records, lock) = (&self.timers.records, self.store.enter()?);
        if self.store.is_closed() {
            return Err(Error::Closed);
        }
        let ended = || self.why_not_live();
        let slot = self.store.slots.get(owner.index()).ok_or(Error::Stale)?;
        let word = slot.live_word(owner).ok_or_else(ended)?;
        let local = self.store.local();
        let mine = self.of_this_thread(&local)?;
        let head = (records.heads).get_or_grow(owner.index(), || self.store.slots.bound())?;
        if !word.has_invokes() {
            Store::retime(slot, owner, |word| Some(word.with_invokes())).ok_or_else(ended)?;
        }
        // SAFETY: it is this thread's outbox, or we have the lock.
        let room = unsafe { mine.outbox.reserve(&self.timers.chunks)? };
        let own = local.own.filter(|_| lock.is_none());
        let record = records.allocate(own.map(|own| &own.shard().timers.spares))?;

        let deadline = time::deadline(self.origin_of(slot, owner), time::nanos(delay));
        let serial = record.serial();
        // SAFETY: we own the record, and nothing fails from here on.
        unsafe { records.put_event(record, event) };
        let state = record.set(owner, When::At(deadline), repeat);
        local.count(Count::Timers, 1);
        // Release pairs with the Acquires in `Records::walk` and `unlink`. Once the record is in the
        // list it can be cancelled and reused, so we do not touch it again.
        head.0.update(Release, Relaxed, |newest| {
            record.older.set(newest);
            record.index
        });
        // Pairs with the fence in `Domain::pin_with`, which a thread that ends the object runs in
        // `cancel_matching`: either that thread sees this record, or we see that the object has ended.
        // It pairs with the one after a change of pace likewise.
        fence_after_rmw();
        let id = records.id(record.index, state);
        room.send(match paces::is_scaled(slot, owner) {
            true => Entry::unfinished(Kind::Invoke, id),
            false => Entry::new(deadline, Kind::Invoke, record.index, serial),
        });
        if slot.live_word(owner).is_none() {
            self.cancel_all_of(owner);
        }
        Ok(id)
    }

    /// Leaves the record of an invoke that this thread has ended to the driver.
    #[inline]
    fn bury(&self, local: &Local<'_>, record: RecordRef<'_>) {
        local.count(Count::Timers, -1);
        local.count(Count::DeadRecords, 1);
        let mine = self.of_this_thread(local).unwrap_or(&self.timers.common);
        mine.dead.push(record);
    }

    /// Cancels the invokes of an object that has ended.
    pub(super) fn cancel_all_of(&self, owner: Key) {
        self.cancel_matching(owner, &|_| true);
    }

    fn cancel_matching(&self, owner: Key, matches: Matches<'_>) -> usize {
        let (local, pin, mut count) = (self.store.local(), self.timers.records.domain.pin(), 0);
        self.timers.records.walk(owner, &pin, |record| {
            if matches(self.timers.records.event_of(record)) && record.end_if(|_| true) {
                self.bury(&local, record);
                count += 1;
            }
            true
        });
        count
    }

    /// Cancels the invokes of a live object whose event `matches`, and returns how many. That may
    /// read the event that it is shown, as may the test of [`is_invoking`](Self::is_invoking).
    pub(crate) fn cancel_invokes(&self, owner: Key, matches: Matches<'_>) -> usize {
        match self.store.enter() {
            Ok(_lock) if self.store.live_word(owner).is_some_and(Word::has_invokes) => {
                self.cancel_matching(owner, matches)
            }
            _ => 0,
        }
    }

    pub(crate) fn is_invoking(&self, owner: Key, matches: Matches<'_>) -> bool {
        let (mut found, lock) = (false, self.store.enter());
        if lock.is_ok() && self.store.live_word(owner).is_some_and(Word::has_invokes) {
            self.timers
                .records
                .walk(owner, &self.timers.records.domain.pin(), |record| {
                    found = matches(self.timers.records.event_of(record));
                    !found
                });
        }
        found
    }

    /// Runs `action` on the record of `id` under a pin, if it is set and its object is live.
    fn with_record<R>(
        &self,
        id: Key,
        action: impl FnOnce(RecordRef<'_>, When) -> Option<R>,
    ) -> Option<R> {
        let (_lock, _pin) = (self.store.enter().ok()?, self.timers.records.domain.pin());
        let (record, state) = self.timers.records.find(id)?;
        let when = Some(record.when_in(state)).filter(|&when| when != When::Over)?;
        self.store.live_word(record.owner()?)?;
        action(record, when)
    }

    /// The time that the delay of a set invoke counts from.
    fn origin_for(&self, record: RecordRef<'_>) -> u64 {
        let owner = (record.owner()).and_then(|it| Some((self.store.slots.get(it.index())?, it)));
        owner.map_or(0, |(slot, owner)| self.origin_of(slot, owner))
    }

    pub(crate) fn cancel_timer(&self, id: Key) -> bool {
        let (Ok(_lock), Some((record, state))) = (self.store.enter(), self.timers.records.find(id))
        else {
            return false;
        };
        // One that is fixed takes no pin. Its record may then have been reused, and `owner` be a
        // later invoke's. But the state has changed too, and `leave_fixed` fails.
        let is_cancelled = state.is(Phase::Fixed)
            && record
                .owner()
                .is_some_and(|owner| self.store.live_word(owner).is_some())
            && record.leave_fixed(state, Phase::Dead)
            || state.may_be_set()
                && self.with_record(id, |it, _| Some(it.end_if(|_| true))) == Some(true);
        if is_cancelled {
            self.bury(&self.store.local(), record);
        }
        is_cancelled
    }

    pub(crate) fn time_left(&self, id: Key) -> Option<Duration> {
        let left = self.with_record(id, |record, when| match when {
            When::At(deadline) => Some(time::delay(self.origin_for(record), deadline)),
            When::Paused(delay) => Some(delay),
            When::Over => None,
        });
        left.map(time::duration)
    }

    pub(crate) fn is_paused(&self, id: Key) -> bool {
        matches!(
            self.with_record(id, |_, when| Some(when)),
            Some(When::Paused(_))
        )
    }

    pub(crate) fn pause_timer(&self, id: Key) -> bool {
        let pause = |record: RecordRef<'_>, _| {
            Some(record.change(|when| {
                let When::At(deadline) = when else {
                    return None;
                };
                let left = time::delay(self.origin_for(record), deadline);
                Some(When::Paused(record.left_in_pause(deadline, left)))
            }))
        };
        self.with_record(id, pause) == Some(true)
    }

    pub(crate) fn resume_timer(&self, id: Key) -> bool {
        self.reschedule(id, &|when, now| match when {
            When::Paused(delay) => Some(When::At(time::deadline(now, delay))),
            _ => None,
        })
    }

    pub(crate) fn restart_timer(&self, id: Key, delay: Duration) -> bool {
        let delay = time::nanos(delay);
        self.reschedule(id, &|when, now| match when {
            When::Paused(_) => Some(When::Paused(delay)),
            _ => Some(When::At(time::deadline(now, delay))),
        })
    }

    /// Changes an invoke as `change` says, unless that is `None`, and tells the driver. `change` is
    /// also given the object's time.
    fn reschedule(&self, id: Key, change: &dyn Fn(When, u64) -> Option<When>) -> bool {
        let reschedule = |record: RecordRef<'_>, _| {
            let local = self.store.local();
            let mine = self.of_this_thread(&local).ok()?;
            // SAFETY: it is this thread's outbox, or we have the lock.
            let room = unsafe { mine.outbox.reserve(&self.timers.chunks) }.ok()?;
            // The new deadline may equal the one in a `Hint::Beat`, and a pause would then shorten
            // it as if the driver had chosen it.
            let is_changed = record.change(|when| {
                change(when, self.origin_for(record)).inspect(|_| record.set_hint(Hint::None))
            });
            is_changed.then(|| room.send(Entry::unfinished(Kind::Invoke, id)))
        };
        self.with_record(id, reschedule).is_some()
    }
}
