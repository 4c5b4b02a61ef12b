//! Keeping single objects from reuse: a count of the holds on each slot, and a hazard pointer for
//! the object that a timer's handler is using. A pin would keep every other object too.
//!
//! A holder announces itself, and then checks that its object is live. A reclaimer looks for
//! holders after the object has ended. Each has a `SeqCst` fence between the two, so either the
//! hold fails or the reclaimer sees it.
//!
//! A reclaimer that finds a holder *parks* the object: it gives the slot up, and the last holder
//! owns it next. A held object is therefore in no container, and costs other calls nothing.

use crate::error::Error;
use crate::raw::util::set::INDEX_LIMIT;
use crate::raw::util::table::Table;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, fence_after_rmw};

const PARKED: u32 = 1 << 31;

/// The most holds on one slot. Racing threads can each overshoot it by one before they back out, so
/// it would take 2³⁰ of them to reach `PARKED`.
pub(crate) const MAX_HOLDS: u32 = 1 << 30;

#[derive(Default)]
pub(crate) struct HoldCount(AtomicU32);

impl HoldCount {
    /// Adds a hold, and returns false if that is one too many. The caller must remove it either
    /// way.
    #[inline]
    pub(crate) fn add(&self) -> bool {
        self.0.fetch_add(1, Relaxed) & !PARKED < MAX_HOLDS
    }

    /// Removes a hold. Returns true if the caller now owns the slot, which was parked.
    #[inline]
    pub(crate) fn remove(&self) -> bool {
        // Release pairs with the Acquires below and in `Holds`: the holder is done with the object.
        let was_last = self.0.fetch_sub(1, Release) == PARKED + 1;
        // This fails if another thread has just added a hold. That one will find the object ended
        // and remove its hold again, and so take the slot in our place. Acquire pairs with the
        // Release above and with the one in `Holds::park`.
        was_last && (self.0.compare_exchange(PARKED, 0, Acquire, Relaxed)).is_ok()
    }

    #[cfg(all(test, not(loom)))]
    pub(crate) fn add_forgotten(&self, holds: u32) {
        self.0.fetch_add(holds, Relaxed);
    }
}

/// The counts, which a pool allocates with its first hold.
#[derive(Default)]
pub(crate) struct Holds(Table<HoldCount>);

impl Holds {
    /// The count of a slot. If the table has to grow, it grows to `slots()` counts at once.
    #[inline]
    pub(crate) fn count(
        &self,
        index: u32,
        slots: impl FnOnce() -> u32,
    ) -> Result<&HoldCount, Error> {
        self.0.get_or_grow(index, slots)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.0.allocated_bytes()
    }

    /// Whether there has ever been a hold.
    #[inline]
    pub(crate) fn is_used(&self) -> bool {
        self.0.get(0).is_some()
    }

    pub(crate) fn is_parked(&self, index: u32) -> bool {
        (self.0.get(index)).is_some_and(|count| count.0.load(Relaxed) & PARKED != 0)
    }

    /// For the owner of a ripe object: parks it if it is held, and returns whether it was.
    #[inline]
    pub(crate) fn park(&self, index: u32) -> bool {
        let park = |holds| (holds != 0).then_some(holds | PARKED);
        // Release pairs with the Acquire in `HoldCount::remove`, and hands the slot over. Acquire
        // pairs with the Release there.
        (self.0.get(index)).is_some_and(|count| count.0.try_update(Release, Acquire, park).is_ok())
    }

    /// Resets the count of a slot whose remaining holds have all been leaked. Returns true if the
    /// caller now owns the slot, which was parked.
    pub(crate) fn clear(&self, index: u32) -> bool {
        // Acquire pairs with the Release in `park`.
        (self.0.get(index)).is_some_and(|count| count.0.swap(0, Acquire) & PARKED != 0)
    }
}

/// The index of the slot whose object a handler is using, and whether that is parked.
pub(crate) struct Hazard(AtomicU32);

impl Default for Hazard {
    fn default() -> Self {
        Self(AtomicU32::new(Self::NONE))
    }
}

impl Hazard {
    pub(crate) const NONE: u32 = INDEX_LIMIT;

    /// Moves on to another slot, or to [`NONE`](Self::NONE). Only one thread at a time may do this.
    /// It returns the previous slot if that was parked, and the caller then owns it.
    #[inline]
    pub(crate) fn set(&self, index: u32) -> Option<u32> {
        // Release pairs with the Acquires in `get` and `park`: the previous handler is done with
        // its object. Acquire pairs with the Release in `park`, and takes the slot over.
        let before = self.0.swap(index, AcqRel);
        // Pairs with the fence in `Domain::is_quiescent` or `Domain::stamp`, one of which comes
        // between an object's end and its reuse. Either the reclaimer sees the hazard, or this
        // thread sees that the object has ended.
        fence_after_rmw();
        (before & PARKED != 0).then_some(before ^ PARKED)
    }

    #[inline]
    pub(crate) fn get(&self) -> u32 {
        // Acquire pairs with the Release in `set`.
        self.0.load(Acquire) & !PARKED
    }

    /// For the owner of a ripe object: parks it if a handler is using it, and returns whether so.
    pub(crate) fn park(&self, index: u32) -> bool {
        let park = |hazard| (hazard == index).then_some(index | PARKED);
        // Release pairs with the Acquire in `set`, and hands the slot over. Acquire pairs with the
        // Release there.
        self.0.try_update(Release, Acquire, park).is_ok()
    }
}
