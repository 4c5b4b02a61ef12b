//! Where the [`Pace`] of each object is kept, for any thread to read or change.
//!
//! Its scale is in the slot's *head*, with the object's generation. So a loop can ask for that cheaply,
//! and the slot's next object has none. The rest is in a table, and a sequence lock covers both. Only
//! calls on that object wait for the lock. The driver does not: a change leaves the pace *unfiled*, which
//! makes the object's entries stale, and is followed by a notice to file them again.

use super::pace::Pace;
use super::time::NEVER;
use crate::error::Error;
use crate::raw::{Key, Slot, Table};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, fence_after_rmw, yield_now};

/// Bits of a head, which has the generation above them and then the scale.
const HELD: u64 = 1;
const TIMED: u64 = 2;
const GENERATION_SHIFT: u32 = 4;

/// Bits of a version, which counts the changes above them.
const LOCKED: u64 = 1;
const UNFILED: u64 = 2;
const CHANGE: u64 = 4;

#[derive(Default)]
pub(super) struct Rest {
    version: AtomicU64,
    /// `until`, `anchor` and `own`.
    times: [AtomicU64; 3],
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

    /// A slot's entry of the table, which grows to `slots()` entries if it has to grow.
    pub(super) fn provide(&self, index: u32, slots: impl FnOnce() -> u32) -> Result<&Rest, Error> {
        self.0.get_or_grow(index, slots)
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
    pub(super) fn scale(&self, slot: Slot<'_>, key: Key, now: impl FnOnce() -> u64) -> f32 {
        match head_of(slot, key) {
            None => 1.0,
            Some(head) if head & TIMED == 0 => scale_in(head),
            Some(_) => self.timed_scale(slot, key, now()),
        }
    }

    fn timed_scale(&self, slot: Slot<'_>, key: Key, now: u64) -> f32 {
        // Most have run out, whichever change that time is from.
        if self.0[slot.index].times[0].load(Relaxed) <= now {
            return 1.0;
        }
        self.get(slot, key).map_or(1.0, |pace| pace.scale_at(now))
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
        let [until, anchor, own] = self.times.each_ref().map(|time| time.load(Acquire));
        Some(Pace {
            scale: scale_in(head),
            is_held: head & HELD != 0,
            until,
            anchor,
            own,
        })
    }

    /// For the holder of the lock, or a load. `head` must be the slot's.
    pub(super) fn write(&self, head: &AtomicU64, key: Key, pace: Pace) {
        for (cell, time) in self.times.iter().zip([pace.until, pace.anchor, pace.own]) {
            // Release pairs with the Acquire in `read`.
            cell.store(time, Release);
        }
        let flags = u64::from(pace.is_held) * HELD + u64::from(pace.until < NEVER) * TIMED;
        let low = u64::from(key.generation() << GENERATION_SHIFT) | flags;
        // Release pairs with the Acquire in `head_of`.
        head.store(u64::from(pace.scale.to_bits()) << 32 | low, Release);
    }

    /// For a load: forgets that a change has yet to be filed.
    pub(super) fn reset(&self) {
        self.version.fetch_and(!UNFILED, Relaxed);
    }

    /// Replaces an object's pace with what `change` makes of it, and returns both. The caller must keep
    /// the slot from reuse, and then send a notice.
    pub(super) fn change(
        &self,
        (slot, head): (Slot<'_>, &AtomicU64),
        key: Key,
        change: impl FnOnce(Pace) -> Pace,
    ) -> [Pace; 2] {
        let lock = |version| (version & LOCKED == 0).then_some(version | LOCKED);
        // Acquire pairs with the Release below: we go on from the last change.
        while self.version.try_update(Acquire, Relaxed, lock).is_err() {
            yield_now();
        }
        let old = self.read(slot, key).unwrap_or(Pace::NORMAL);
        let pace = change(old);
        self.write(head, key, pace);
        // Release pairs with the Acquires above and in `look`.
        (self.version).update(Release, Relaxed, |it| (it ^ LOCKED | UNFILED) + CHANGE);
        // Pairs with the fence in `Core::invoke`: either that thread sees the head, or the driver sees
        // its record when our notice comes.
        fence_after_rmw();
        [old, pace]
    }
}
