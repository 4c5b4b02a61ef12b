//! Lifespans: two bits in the slot's word, and a deadline beside it.
//!
//! A lifespan that is set before publishing is [`Original`](Lifespan::Original). Its entry carries
//! the generation, and expiring it takes one compare-and-swap, as any release does.
//!
//! Setting one on a live object takes two writes: the deadline, and then the word, to
//! [`Reset`](Lifespan::Reset). The setter holds a pin, so however long it stalls, the slot is not
//! reused and it cannot overwrite a later object's deadline.
//!
//! To expire such a lifespan the driver marks the word [`Expiring`](Lifespan::Expiring), reads the
//! deadline, and ends the object if the mark is still there. A racing setter writes the word at one
//! of three times. Before the mark, the driver reads the new deadline. After the mark, the write
//! removes it, and the object stays live. After the object has ended, the write fails, and the
//! setter reports failure unless its own deadline has passed too.
//!
//! A cancel makes the same two writes. If it left the deadline alone, a stalled setter's word could
//! bring a cancelled one back.

use std::hint;
use std::time::Duration;

use super::driver::Driven;
use super::entry::{Entry, Kind};
use super::outbox::Room;
use super::pace::Pace;
use super::{Core, time};
use crate::error::Error;
use crate::raw::{Column, Count, Ending, Held, Key, Lifespan, Path, Slot, Store, Word};
use crate::state::State;
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// Stored in place of the deadline of a lifespan that was cancelled. It is later than any that can
/// come due.
pub(super) const CANCELLED: u64 = u64::MAX;

impl Core {
    /// Publishes an object with a lifespan. After an error the caller still has it.
    ///
    /// # Safety
    ///
    /// `held` must be from this pool.
    #[inline]
    pub(crate) unsafe fn publish_for(
        &self,
        held: Held<'_>,
        lifespan: Duration,
    ) -> Result<Key, Error> {
        let (Held { shard, slot, .. }, lifespan) = (held, time::nanos(lifespan));
        // SAFETY: we own the slot, and the shard with its outbox.
        unsafe {
            if let Some(own) = shard.own_for(Path::Plain)
                && self.store.publishes_plainly()
                && let Some(cell) = slot.cell(Column::Deadline)
                && let Some(room) = shard.timers.mail.outbox.room()
            {
                own.counts[Count::Published].add(1);
                own.counts[Count::Timers].add(1);
                return Ok(self.start_lifespan(slot, lifespan, cell, room));
            }
            hint::cold_path();
            self.publish_for_slowly(slot, lifespan)
        }
    }

    /// # Safety
    ///
    /// The caller must have acquired the slot from this pool.
    unsafe fn publish_for_slowly(&self, slot: Slot<'_>, lifespan: u64) -> Result<Key, Error> {
        let (local, _lock) = (self.store.local(), self.store.lock());
        // SAFETY: we own the slot, and it is this thread's outbox or we have the lock.
        unsafe {
            let cell = self.store.slots.provide_cell(slot, Column::Deadline)?;
            let room = (self.of_this_thread(&local)?.outbox).reserve(&self.timers.chunks)?;
            self.store.publish_with(slot, &local, || {
                local.count(Count::Timers, 1);
                self.start_lifespan(slot, lifespan, cell, room)
            })
        }
    }

    /// # Safety
    ///
    /// As for [`Store::make_live`]. `cell` must be the slot's deadline.
    #[inline(always)]
    unsafe fn start_lifespan(
        &self,
        slot: Slot<'_>,
        lifespan: u64,
        cell: &AtomicU64,
        room: Room<'_>,
    ) -> Key {
        let deadline = time::deadline(self.timers.clock.origin(), lifespan);
        // It needs no ordering, since the word is written after it.
        cell.store(deadline, Relaxed);
        // SAFETY: the deadline is written, and the rest is passed on to the caller.
        let key = unsafe { self.store.make_live(slot, Lifespan::Original) };
        room.send(Entry::original(deadline, key));
        key
    }

    pub(crate) fn release_after(&self, key: Key, delay: Duration) -> Option<()> {
        let (_lock, _pin) = (self.store.enter().ok()?, self.store.pin());
        let slot = self.store.slots.get(key.index())?;
        slot.live_word(key).filter(|_| !self.store.is_closed())?;
        let local = self.store.local();
        let mine = self.of_this_thread(&local).ok()?;
        // SAFETY: we have found it live under a pin, and have the lock if there is one.
        let (cell, room) = unsafe {
            self.store.slots.provide_cell(slot, Column::Serial).ok()?;
            let cell = self.store.slots.provide_cell(slot, Column::Deadline).ok()?;
            (cell, mine.outbox.reserve(&self.timers.chunks).ok()?)
        };
        let deadline = time::deadline(self.origin_of(slot, key), time::nanos(delay));
        // It needs no ordering, since the word is written after it.
        cell.store(deadline, Relaxed);
        let reset = |word: Word| Some(word.with_lifespan(Lifespan::Reset));
        let Some(before) = Store::retime(slot, key, reset) else {
            // The object has ended. That counts as success if our deadline has passed: the driver
            // may have read it while handling an earlier notice, and expired the object for it.
            // `state` acquires the word, so we see the clock of that advance.
            let has_ended = self.store.state(key) == State::PendingKill;
            let pace = self.timers.paces.get(slot, key).unwrap_or(Pace::NORMAL);
            let is_due = pace.pool_time(deadline) <= self.timers.clock.nanos();
            return (has_ended && is_due).then_some(());
        };
        if !before.has_lifespan() {
            local.count(Count::Timers, 1);
            // A cancel may have come between our two writes and overwritten the deadline, so put
            // that back.
            let _ = cell.compare_exchange(CANCELLED, deadline, Relaxed, Relaxed);
        }
        room.send(Entry::unfinished(Kind::Reset, key));
        Some(())
    }

    /// Runs `action` on the deadline of the object that `key` names, if that is live and has one.
    fn with_deadline<R>(
        &self,
        key: Key,
        action: impl FnOnce(Slot<'_>, &AtomicU64) -> Option<R>,
    ) -> Option<R> {
        let (_lock, slot) = (self.store.enter().ok()?, self.store.slots.get(key.index())?);
        // The first look spares most calls the pin.
        slot.live_word(key).filter(|word| word.has_lifespan())?;
        let _pin = self.store.pin();
        slot.live_word(key)?;
        // SAFETY: we have found it live under a pin.
        action(slot, unsafe { slot.cell(Column::Deadline) }?)
    }

    pub(crate) fn cancel_release(&self, key: Key) -> bool {
        let cancel = |slot: Slot<'_>, cell: &AtomicU64| {
            cell.store(CANCELLED, Relaxed);
            let before = Store::retime(slot, key, |word| Some(word.with_lifespan(Lifespan::None)))?;
            before
                .has_lifespan()
                .then(|| self.store.local().count(Count::Timers, -1))
        };
        self.with_deadline(key, cancel).is_some()
    }

    pub(crate) fn lifespan_left(&self, key: Key) -> Option<Duration> {
        self.with_deadline(key, |slot, cell| {
            let deadline = Some(cell.load(Relaxed)).filter(|&it| it != CANCELLED)?;
            Some(time::duration(time::delay(
                self.origin_of(slot, key),
                deadline,
            )))
        })
    }
}

/// What a cell of a timer's column holds. It may be left over from an object that has ended.
///
/// # Safety
///
/// The caller must be the driver.
#[inline]
pub(super) unsafe fn read(slot: Slot<'_>, column: Column) -> Option<u64> {
    // SAFETY: only the driver frees the timers' columns.
    Some(unsafe { slot.cell(column) }?.load(Relaxed))
}

/// The deadline of the object that `key` names, if that is live and has a lifespan.
///
/// # Safety
///
/// The caller must be the driver.
pub(super) unsafe fn deadline_of(slot: Slot<'_>, key: Key) -> Option<u64> {
    slot.live_word(key).filter(|word| word.has_lifespan())?;
    // SAFETY: passed on to the caller.
    unsafe { read(slot, Column::Deadline) }
}

impl Driven<'_> {
    /// The object of a lifespan's entry, if that would expire it.
    #[inline]
    pub(super) fn current_object(self, slot: Slot<'_>, entry: Entry) -> Option<Key> {
        let (key, expected) = match entry.kind() {
            Kind::Original => (entry.key(), Lifespan::Original),
            _ => (slot.load(Relaxed).key(slot.index), Lifespan::Reset),
        };
        slot.live_word(key)
            .filter(|word| word.lifespan() == expected)?;
        (expected == Lifespan::Original || self.latest_deadline(slot, key, entry).is_some())
            .then_some(key)
    }

    /// The deadline of a `Reset` entry on its object's clock, unless somebody has set or cancelled a
    /// lifespan in the slot since the entry was filed, or has changed the pace.
    pub(super) fn latest_deadline(self, slot: Slot<'_>, key: Key, entry: Entry) -> Option<u64> {
        // SAFETY: we are the driver.
        let [serial, deadline] =
            [Column::Serial, Column::Deadline].map(|it| unsafe { read(slot, it) });
        let deadline = deadline.filter(|_| serial == Some(entry.stamp().into()))?;
        (self.filed_time(key, deadline)?.0 == entry.deadline).then_some(deadline)
    }

    /// Ends the object of a lifespan's entry, if that is current. Returns its last live word.
    #[inline(always)]
    pub(super) fn end_object(self, slot: Slot<'_>, entry: Entry) -> Option<Word> {
        if entry.kind() == Kind::Original {
            return Store::expire(slot, entry.stamp());
        }
        hint::cold_path();
        let is_marked = |word: Word| word.lifespan() == Lifespan::Expiring;
        Store::end_if(
            slot,
            self.mark_expiring(slot, entry)?,
            Ending::Expired,
            is_marked,
        )
    }

    fn mark_expiring(self, slot: Slot<'_>, entry: Entry) -> Option<Key> {
        let key = self.current_object(slot, entry)?;
        let change = |from, to| {
            let change = |word: Word| (word.lifespan() == from).then(|| word.with_lifespan(to));
            Store::retime(slot, key, change)
        };
        change(Lifespan::Reset, Lifespan::Expiring)?;
        if self.latest_deadline(slot, key, entry).is_none() {
            change(Lifespan::Expiring, Lifespan::Reset);
            return None;
        }
        Some(key)
    }
}
