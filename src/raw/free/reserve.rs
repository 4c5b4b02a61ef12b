//! The vacant slots that one thread has set aside to grow the pool into.
//!
//! Threads that grew a pool together one slot at a time would get alternate slots, and share cache
//! lines for as long as they kept the objects. So each takes the vacant slots of a whole group.

use super::set::Group;
use crate::raw::slot::pages::{Slot, Slots};
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// The first index of a group in the high half, and the slots of it in the low one. Any thread may
/// empty it, and only the shard's owner fills it.
#[derive(Default)]
pub(crate) struct Reserve(AtomicU64);

impl Reserve {
    /// For the owner, when it is empty: takes over all of `group` but its lowest slot, and returns that.
    pub(crate) fn fill<'a, T>(&self, group: Group<'a, T>) -> Slot<'a, T> {
        self.set(group.first.index(), group.bits & (group.bits - 1));
        group.lowest()
    }

    /// For the owner, when it is empty.
    pub(crate) fn set(&self, first: u32, bits: u32) {
        // Release pairs with the Acquire in `take`, and hands the slots over.
        (self.0).store(u64::from(first) << 32 | u64::from(bits), Release);
    }

    /// Takes the slots that `pick` chooses, if there are any.
    pub(crate) fn take<'a, T>(
        &self,
        slots: &'a Slots<T>,
        pick: fn(u32) -> u32,
    ) -> Option<Group<'a, T>> {
        let take = |all: u64| (all as u32 != 0).then(|| all & !u64::from(pick(all as u32)));
        // Acquire pairs with the Release in `set`.
        let all = self.0.try_update(Acquire, Relaxed, take).ok()?;
        let (first, bits) = (slots.get((all >> 32) as u32)?, pick(all as u32));
        Some(Group { first, bits })
    }

    /// The first index and the slots, without taking them.
    pub(crate) fn peek(&self) -> (u32, u32) {
        let all = self.0.load(Relaxed);
        ((all >> 32) as u32, all as u32)
    }
}
