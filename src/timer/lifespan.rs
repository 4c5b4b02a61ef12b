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
//!
//! # Who may use a deadline
//!
//! A deadline means something only while the word says that there is a lifespan. `trim` detaches a
//! page of deadlines while it owns all of those slots, and frees it once no reader can be left:
//!
//! | Who | What keeps the page |
//! |---|---|
//! | the slot's owner, or a thread that found it live under a store pin | it is not detached |
//! | `lifespan_left` | a pin of the timers' epoch domain, which holds no object back |
//! | the driver | pages are freed only between advances |
//! | the thread that is trimming | only that thread frees them |

use std::hint;
use std::time::Duration;

use super::entry::{Entry, Kind, Timer};
use super::inbox::Reservation;
use super::serials::Serials;
use super::shard::{Own, RawLease};
use super::{Store, Timers, time};
use crate::error::Error;
use crate::raw::{Ended, Ending, Key, Lifespan, Word};
use crate::state::State;
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// Stored in place of the deadline of a lifespan that was cancelled. It is later than any that can
/// come due.
pub(super) const CANCELLED: u64 = u64::MAX;

/// A deadline that has been written, and room for the notice of it.
struct Prepared<'a> {
    cell: &'a AtomicU64,
    deadline: u64,
    reservation: Reservation<'a>,
}

impl<E> Timers<E> {
    /// Does the part of setting a lifespan that can fail. The caller must own the slot, or have
    /// found it live under a pin.
    #[inline(always)]
    fn write_deadline<'a, T>(
        &'a self,
        store: &Store<T>,
        index: u32,
        lifespan: Duration,
        own: Own<'a>,
    ) -> Result<Prepared<'a>, Error> {
        let cell = self.deadline_cell(store, index)?;
        let reservation = self.inbox_chunks.reserve(own)?;
        let deadline = self.clock.deadline_after(time::nanos(lifespan));
        // Release pairs with the Acquire in `lifespan_left`.
        cell.store(deadline, Release);
        Ok(Prepared {
            cell,
            deadline,
            reservation,
        })
    }

    /// The deadline of a slot that the caller owns, or has found live under a pin.
    #[inline]
    pub(super) fn deadline_cell<T>(
        &self,
        store: &Store<T>,
        index: u32,
    ) -> Result<&AtomicU64, Error> {
        match self.deadlines.get(index) {
            Some(cell) => Ok(cell),
            None => self.add_deadlines(index, store.index_bound()),
        }
    }

    /// Allocates the page of deadlines for slot `index`. It also allocates every page for the first
    /// `slots` slots that has never been allocated, so that none is needed in steady state.
    #[cold]
    fn add_deadlines(&self, index: u32, slots: u32) -> Result<&AtomicU64, Error> {
        let last = self.deadlines.page_of(slots.saturating_sub(1).max(index));
        for number in self.deadline_pages.get() as u32..=last {
            self.deadlines.add_page(number)?;
            self.deadline_pages.raise_shared(number as usize + 1);
        }
        self.deadlines.add_page(self.deadlines.page_of(index))?;
        self.deadlines.get(index).ok_or(Error::OutOfMemory)
    }

    /// For the driver: the deadline that is stored for a slot. It may be left over from an object
    /// that has ended.
    #[inline]
    pub(super) fn deadline_in(&self, index: u32) -> Option<u64> {
        Some(self.deadlines.get(index)?.load(Relaxed))
    }

    /// Publishes an object with a lifespan, or gives it back if there is no memory for that.
    ///
    /// # Safety
    ///
    /// `held` must be from this store.
    #[inline(always)]
    pub(crate) unsafe fn publish_for<T>(
        &self,
        store: &Store<T>,
        held: RawLease<T>,
        lifespan: Duration,
    ) -> Result<Key, (RawLease<T>, Error)> {
        let local;
        // SAFETY: passed on to the caller.
        let own = if let Some(own) = unsafe { store.acquirer(&held) } {
            own
        } else {
            hint::cold_path();
            local = store.local();
            match local.own() {
                Ok(own) => own,
                Err(error) => return Err((held, error)),
            }
        };
        let _turn = store.turn_with_lease();
        let prepared = match self.write_deadline(store, held.index(), lifespan, own) {
            Ok(prepared) => prepared,
            Err(error) => return Err((held, error)),
        };
        own.extension.count.add(1);
        let key = store.publish_timed(held, own);
        prepared.reservation.send(Timer::new(Kind::Original, key).0);
        Ok(key)
    }

    pub(crate) fn release_after<T>(
        &self,
        store: &Store<T>,
        key: Key,
        delay: Duration,
    ) -> Option<()> {
        let _wakes = store.defer_wakes();
        let _turn = store.turn()?;
        let _pin = store.pin();
        store.live_word(key).filter(|_| !store.is_closed())?;
        let local = store.local();
        let prepared = self
            .write_deadline(store, key.index(), delay, local.own().ok()?)
            .ok()?;
        let reset = |word: Word| Some(word.with_lifespan(Lifespan::Reset));
        let Some(before) = store.retime(key, reset) else {
            // The object has ended. That counts as success if our deadline has passed: the driver
            // may have read it while handling an earlier notice, and expired the object for it.
            // `state` acquires the word, so we see the clock of that advance.
            let ended = store.state(key) == State::PendingKill;
            return (ended && prepared.deadline <= self.clock.nanos()).then_some(());
        };
        if before.lifespan() == Lifespan::None {
            local.count_timers(1);
            // A cancel may have come between our two writes and overwritten the deadline, so put
            // that back. Release pairs with the Acquire in `lifespan_left`.
            let _ = prepared
                .cell
                .compare_exchange(CANCELLED, prepared.deadline, Release, Relaxed);
        }
        prepared.reservation.send(Timer::new(Kind::Reset, key).0);
        Some(())
    }

    pub(crate) fn cancel_release<T>(&self, store: &Store<T>, key: Key) -> bool {
        let has_lifespan = |word: Word| word.lifespan() != Lifespan::None;
        let _wakes = store.defer_wakes();
        let Some(_turn) = store.turn() else {
            return false;
        };
        let _pin = store.pin();
        if !store.live_word(key).is_some_and(has_lifespan) {
            return false;
        }
        // This needs no Release: `lifespan_left` returns `None` for `CANCELLED`, whichever object
        // it was stored for.
        if let Some(cell) = self.deadlines.get(key.index()) {
            cell.store(CANCELLED, Relaxed);
        }
        let cancel = |word: Word| Some(word.with_lifespan(Lifespan::None));
        let cancelled = store.retime(key, cancel).is_some_and(has_lifespan);
        if cancelled {
            store.local().count_timers(-1);
        }
        cancelled
    }

    pub(crate) fn lifespan_left<T>(&self, store: &Store<T>, key: Key) -> Option<Duration> {
        // A restore writes the words before it gives them their lifespans.
        let _turn = store.turn()?;
        if store.live_word(key)?.lifespan() == Lifespan::None {
            return None;
        }
        let _pin = self.invokes.domain.pin();
        // Acquire pairs with the Release in `write_deadline`: if this deadline is that of a later
        // object in the slot, the second load of the word finds that ours has ended.
        let deadline = self.deadlines.get(key.index())?.load(Acquire);
        store.live_word(key)?;
        (deadline != CANCELLED).then(|| time::duration(self.clock.delay_until(deadline)))
    }

    #[inline]
    pub(crate) fn prefetch_deadlines(&self, indices: &[u32]) {
        if self.deadline_pages.get() > 0 {
            indices
                .iter()
                .for_each(|&index| self.deadlines.prefetch(index));
        }
    }

    /// The deadline of the object that `key` names, if its lifespan is in the given state.
    #[inline]
    pub(super) fn deadline_if<T>(
        &self,
        store: &Store<T>,
        key: Key,
        lifespan: Lifespan,
    ) -> Option<u64> {
        let word = store.live_word(key)?;
        (word.lifespan() == lifespan).then(|| self.deadline_in(key.index()))?
    }

    /// Ends the object of an `Original` entry, if that is current.
    #[inline]
    pub(super) fn expire_original<T>(&self, store: &Store<T>, entry: Entry) -> Option<Ended<T>> {
        let original = |word: Word| word.lifespan() == Lifespan::Original;
        store.end_if(entry.timer.key(), Ending::Expired, original)
    }

    /// The object of a `Reset` entry, if that is current.
    pub(super) fn reset_to<T>(
        &self,
        store: &Store<T>,
        entry: Entry,
        serials: &Serials,
    ) -> Option<Key> {
        let index = entry.timer.index();
        (serials.get(index)? == entry.timer.stamp()).then_some(())?;
        let key = store.occupant(index)?;
        (self.deadline_if(store, key, Lifespan::Reset)? == entry.deadline).then_some(key)
    }

    /// Ends the object of a `Reset` entry, if that is current.
    pub(super) fn expire_reset<T>(
        &self,
        store: &Store<T>,
        entry: Entry,
        serials: &Serials,
    ) -> Option<Ended<T>> {
        let key = self.reset_to(store, entry, serials)?;
        let turn =
            |from, to| move |word: Word| (word.lifespan() == from).then(|| word.with_lifespan(to));
        store.retime(key, turn(Lifespan::Reset, Lifespan::Expiring))?;
        if self.deadline_in(key.index()) != Some(entry.deadline) {
            store.retime(key, turn(Lifespan::Expiring, Lifespan::Reset));
            return None;
        }
        let marked = |word: Word| word.lifespan() == Lifespan::Expiring;
        store.end_if(key, Ending::Expired, marked)
    }
}
