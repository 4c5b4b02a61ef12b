//! Where the [`Pace`] of each object is kept, for any thread to read or change.
//!
//! Its scale is in the slot's *head*, with the object's generation. So the slot's next object has none.
//! The scale's end has a column too, from which alone a loop learns that most objects run at 1. The rest is
//! in a table, and a sequence lock covers it all. Only calls on that object wait for the lock. The driver
//! does not: a change leaves the pace *unfiled*, which makes the object's entries stale, and is followed by
//! a notice to file them again.

use super::pace::Pace;
use crate::error::Error;
use crate::raw::{Column, Key, Slot, Slots, Table};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, fence_after_rmw, yield_now};

/// A bit of a head, which has the generation above it and then the scale.
const HELD: u64 = 1;
const GENERATION_SHIFT: u32 = 4;

/// Bits of a version, which counts the changes above them.
const LOCKED: u64 = 1;
const UNFILED: u64 = 2;
const CHANGE: u64 = 4;

#[derive(Default)]
pub(super) struct Rest {
    version: AtomicU64,
    anchor: AtomicU64,
    own: AtomicU64,
}

/// Where one slot's pace is written.
pub(super) struct Cells<'a> {
    slot: Slot<'a>,
    head: &'a AtomicU64,
    until: &'a AtomicU64,
    rest: &'a Rest,
}

/// What one look at an object's pace has found.
#[derive(Clone, Copy)]
pub(super) enum Look {
    /// Its time has never been scaled.
    Unscaled,
    Changing,
    /// A pace, and its version.
    Scaled(Pace, Version),
}

#[derive(Clone, Copy)]
pub(super) struct Version(u64);

impl Version {
    pub(super) fn is_filed(self) -> bool {
        self.0 & UNFILED == 0
    }
}

/// The head of the object that `key` names, if its time has ever been scaled.
#[inline]
fn head_of(slot: Slot<'_>, key: Key) -> Option<u64> {
    // Acquire pairs with the Release in `write`: we see the table's entry, and that it is locked or
    // has changed.
    let head = slot.scale_cell()?.load(Acquire);
    (head as u32 >> GENERATION_SHIFT == key.generation()).then_some(head)
}

#[inline]
fn scale_in(head: u64) -> f32 {
    f32::from_bits((head >> 32) as u32)
}

#[inline]
pub(super) fn is_scaled(slot: Slot<'_>, key: Key) -> bool {
    head_of(slot, key).is_some()
}

#[derive(Default)]
pub(super) struct Paces(Table<Rest>);

impl Paces {
    /// Whether any object's time has ever been scaled.
    #[inline]
    pub(super) fn is_used(&self) -> bool {
        self.0.len() > 0
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.0.allocated_bytes()
    }

    /// Makes room for a slot's pace.
    ///
    /// # Safety
    ///
    /// As for [`Slots::provide_cell`].
    pub(super) unsafe fn provide<'a>(
        &'a self,
        slots: &'a Slots,
        slot: Slot<'a>,
    ) -> Result<Cells<'a>, Error> {
        let rest = self.0.get_or_grow(slot.index, || slots.bound())?;
        // SAFETY: passed on to the caller.
        let cell = |column| unsafe { slots.provide_cell(slot, column) };
        Ok(Cells {
            slot,
            head: cell(Column::Scale)?,
            until: cell(Column::Until)?,
            rest,
        })
    }

    #[inline]
    pub(super) fn look(&self, slot: Slot<'_>, key: Key) -> Look {
        match is_scaled(slot, key) {
            true => self.0[slot.index].look(slot, key),
            false => Look::Unscaled,
        }
    }

    /// The pace of an object whose time has been scaled. It waits for a change that is under way.
    #[inline]
    pub(super) fn get(&self, slot: Slot<'_>, key: Key) -> Option<Pace> {
        loop {
            match self.look(slot, key) {
                Look::Unscaled => return None,
                Look::Changing => yield_now(),
                Look::Scaled(pace, _) => return Some(pace),
            }
        }
    }

    /// The scale of an object, given the pool's time.
    #[inline]
    pub(super) fn scale(&self, slot: Slot<'_>, key: Key, now: u64) -> f32 {
        // An end that has passed means 1, whichever change or object it is from. Acquire pairs with the
        // Release in `write`: the head is from the same change, or from one that is still later.
        let is_running = slot.until_cell().is_some_and(|it| it.load(Acquire) > now);
        match is_running {
            true => head_of(slot, key).map_or(1.0, scale_in),
            false => 1.0,
        }
    }

    /// Prefetches all that a look at a slot's pace reads.
    #[inline]
    pub(super) fn prefetch(&self, slot: Slot<'_>) {
        slot.prefetch_cell(Column::Scale);
        slot.prefetch_cell(Column::Until);
        self.0.prefetch(slot.index);
    }

    /// For the driver: notes that it is filing the timers of this version. Returns false if that is no
    /// longer the latest.
    pub(super) fn mark_filed(&self, slot: Slot<'_>, Version(version): Version) -> bool {
        let cell = &self.0[slot.index].version;
        (cell.compare_exchange(version, version & !UNFILED, Relaxed, Relaxed)).is_ok()
    }
}

impl Rest {
    fn look(&self, slot: Slot<'_>, key: Key) -> Look {
        // Acquire pairs with the Release in `change`: the fields are at least as new as the version.
        let version = self.version.load(Acquire);
        let pace = self.read(slot, key);
        match pace {
            None => Look::Unscaled,
            Some(_) if version & LOCKED != 0 => Look::Changing,
            Some(_) if (self.version.load(Relaxed) ^ version) & !UNFILED != 0 => Look::Changing,
            Some(pace) => Look::Scaled(pace, Version(version)),
        }
    }

    fn read(&self, slot: Slot<'_>, key: Key) -> Option<Pace> {
        let head = head_of(slot, key)?;
        // Acquire pairs with the Release in `write`: if a field is from a later change, the next load
        // of the version shows that.
        let [until, anchor, own] =
            [slot.until_cell()?, &self.anchor, &self.own].map(|it| it.load(Acquire));
        Some(Pace {
            scale: scale_in(head),
            is_held: head & HELD != 0,
            until,
            anchor,
            own,
        })
    }
}

impl Cells<'_> {
    /// For the holder of the lock, or a load.
    fn write(&self, key: Key, pace: Pace) {
        let low =
            u64::from(key.generation() << GENERATION_SHIFT) | (u64::from(pace.is_held) * HELD);
        // Release pairs with the Acquire in `head_of`.
        (self.head).store(u64::from(pace.scale.to_bits()) << 32 | low, Release);
        let cells = [self.until, &self.rest.anchor, &self.rest.own];
        for (cell, time) in cells.into_iter().zip([pace.until, pace.anchor, pace.own]) {
            // Release pairs with the Acquires in `read` and `scale`.
            cell.store(time, Release);
        }
    }

    /// For a load: sets a pace whose timers count as filed.
    pub(super) fn load(&self, key: Key, pace: Pace) {
        self.write(key, pace);
        self.rest.version.fetch_and(!UNFILED, Relaxed);
    }

    /// Replaces an object's pace with what `change` makes of it. The caller must keep the slot from reuse,
    /// and then send a notice.
    pub(super) fn change(&self, key: Key, change: impl FnOnce(Pace) -> Pace) {
        let Self { slot, rest, .. } = *self;
        let lock = |version| (version & LOCKED == 0).then_some(version | LOCKED);
        // Acquire pairs with the Release below: we go on from the last change.
        while rest.version.try_update(Acquire, Relaxed, lock).is_err() {
            yield_now();
        }
        self.write(key, change(rest.read(slot, key).unwrap_or(Pace::NORMAL)));
        // Release pairs with the Acquires above and in `look`.
        (rest.version).update(Release, Relaxed, |it| (it ^ LOCKED | UNFILED) + CHANGE);
        // Pairs with the fence in `Core::invoke`: either that thread sees the head, or the driver sees
        // its record when our notice comes.
        fence_after_rmw();
    }
}
