//! Fetching what the driver is about to touch. None of this changes a result.
//!
//! A timer leads to its record, its slot and its pace, which a frame has most often pushed out of
//! the processor's cache. One at a time, each would be a miss that waits for the one before. So a
//! whole batch is fetched a link at a time, and its misses overlap.

use super::driver::Driven;
use super::entry::{Entry, Kind};
use super::refiling::Ranks;
use crate::raw::util::memory::prefetch;
use crate::raw::{Column, Slot};
use crate::sync::Cell;
use crate::sync::Ordering::Relaxed;

impl<'a> Driven<'a> {
    /// The slot of an entry's object, unless its record has been retired.
    #[inline]
    fn owner_of(self, entry: Entry) -> Option<Slot<'a>> {
        let index = match entry.kind() {
            Kind::Invoke => self.timers.records.get(entry.index())?.owner()?.index(),
            _ => entry.index(),
        };
        self.0.store.slots.get(index)
    }

    /// Prefetches a slot's pace, and a lifespan that counts in it.
    #[inline]
    fn prefetch_scaled(self, slot: Slot<'_>, with_lifespan: bool) {
        self.timers.paces.prefetch(slot);
        slot.prefetch_word();
        if with_lifespan {
            slot.prefetch_cell(Column::Deadline);
            slot.prefetch_cell(Column::Serial);
            self.timers.records.heads.prefetch(slot.index);
        }
    }

    /// In a pool that has time scales, for entries that are about to be checked.
    pub(super) fn prefetch_for_judging(self, entries: &[Entry]) {
        for entry in entries.iter().filter(|it| it.kind() == Kind::Invoke) {
            self.timers.records.prefetch(entry.index());
        }
        for &entry in entries {
            if let Some(slot) = self.owner_of(entry) {
                self.prefetch_scaled(slot, entry.kind() != Kind::Invoke);
            }
        }
    }

    /// For entries that are about to fire.
    #[inline]
    pub(super) fn prefetch_for_firing(self, entries: &[Entry]) {
        for &entry in entries {
            let Some(slot) = self.owner_of(entry) else {
                continue;
            };
            slot.prefetch_word();
            // SAFETY: that is the store's shape.
            prefetch(unsafe { slot.address(self.store.slots.shape) });
            // An expiry cancels its object's invokes.
            if entry.kind() != Kind::Invoke && slot.load(Relaxed).has_invokes() {
                self.timers.records.prefetch_newest(slot.index);
            }
        }
    }

    /// For notices that are about to be filed, some of which may tell of a change of pace.
    pub(super) fn prefetch_for_refiling(self, notices: &[Cell<Entry>], ranks: &Ranks) {
        let records = &self.timers.records;
        let changes = (notices.iter().map(Cell::get)).filter(|it| it.kind() == Kind::Pace);
        for slot in changes.clone().filter_map(|it| self.owner_of(it)) {
            self.prefetch_scaled(slot, true);
            ranks.prefetch(Kind::Reset, slot.index);
        }
        for head in changes.filter_map(|it| records.heads.get(it.index())) {
            records.prefetch(head.get());
            ranks.prefetch(Kind::Invoke, head.get());
        }
    }
}
