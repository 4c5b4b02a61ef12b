//! Free slots, or free timer records, that three numbers describe.
//!
//! Each has counted its uses, which keeps old handles stale. A save would have to list all those
//! counts. So `trim` *levels* the free ones beyond the last that is in use: each skips ahead to the
//! highest count among them.

use std::ops::Range;

use super::word::MAX_GENERATION;
use crate::sync::AtomicU32;
use crate::sync::Ordering::Relaxed;

/// With the [head start](super::word::head_start), more than this could wear a slot out.
pub(crate) const MOST_SKIPPED: u32 = MAX_GENERATION / 2 - 1;

/// The indices from `start` to `end` have skipped `uses`, and later ones have never been used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Skipped {
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) uses: u32,
}

/// The uses of an index since its head start. Those from a save of version 1 had no head start, and
/// can be behind it.
pub(crate) type Uses = i32;

impl Skipped {
    #[inline]
    pub(crate) fn at(self, index: u32) -> u32 {
        self.uses * u32::from((self.start..self.end).contains(&index))
    }

    /// The part from `start` on. All that skip nothing are equal.
    pub(crate) fn from(self, start: u32) -> Self {
        match start.max(self.start) {
            start if start < self.end && self.uses > 0 => Self { start, ..self },
            _ => Self::default(),
        }
    }

    /// What levelling makes of the indices that exist in `free`, and of those after them, which `self`
    /// describes. It is `None` if that would wear one out.
    pub(crate) fn levelled(self, free: Range<u32>, uses: impl Fn(u32) -> Uses) -> Option<Self> {
        let mut level = Self {
            start: free.start,
            ..self.from(free.end.max(free.start))
        };
        for (index, uses) in free.map(|it| (it, uses(it))).filter(|it| it.1 != 0) {
            level.end = level.end.max(index + 1);
            level.uses = level.uses.max(uses.max(0).cast_unsigned());
        }
        (level.uses <= MOST_SKIPPED).then_some(level)
    }

    /// Takes in as many as it can of the `len` indices before it, the last first, and returns how many
    /// are left. `uses` is `None` for one that is not free.
    #[cfg(feature = "serde")]
    pub(crate) fn absorb(&mut self, len: u32, uses: impl Fn(u32) -> Option<Uses>) -> u32 {
        let is_absorbed = |&index: &u32| {
            let (start, end) = (index, index + 1);
            match uses(index).and_then(|uses| u32::try_from(uses).ok()) {
                Some(0) => {}
                Some(uses @ ..=MOST_SKIPPED) if self.uses == 0 => *self = Self { start, end, uses },
                Some(uses) if (self.start, self.uses) == (end, uses) => self.start = start,
                _ => return false,
            }
            true
        };
        len - (0..len).rev().take_while(is_absorbed).count() as u32
    }
}

/// What a pool gives to the indices that it has yet to use. It needs no ordering: between two loads of
/// a snapshot it only skips more of those, so any mix of its values skips enough.
#[derive(Default)]
pub(crate) struct SharedSkipped([AtomicU32; 3]);

impl SharedSkipped {
    pub(crate) fn get(&self) -> Skipped {
        let [start, end, uses] = self.0.each_ref().map(|it| it.load(Relaxed));
        Skipped { start, end, uses }
    }

    /// For the driver.
    pub(crate) fn set(&self, Skipped { start, end, uses }: Skipped) {
        for (place, value) in self.0.iter().zip([start, end, uses]) {
            place.store(value, Relaxed);
        }
    }
}
