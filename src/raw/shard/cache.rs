//! A shard's stack of idle objects.
//!
//! Only the shard's owner pushes and pops, through [`Own`](super::Own). A pool uses all its caches
//! in one of two ways:
//!
//! - *Private*, without `max`: nobody else takes from it, so neither operation needs a
//!   read-modify-write or any ordering.
//! - *Open*, with `max`: anyone may steal. An index is taken by swapping its cell with `NIL`, so a
//!   push is still plain stores and a pop is one swap. A thief leaves a hole, which the owner skips.
//!
//! Leasing an object spends a [credit](super::counters), and giving it back earns one. The credit
//! shares a word with the top of the stack, so that counting it costs those two paths nothing.
//!
//! The owner keeps each object's address beside its index, so that a lease needs no page lookup.

use std::{array, ptr};

use crate::raw::slot::pages::{Slot, Slots};
use crate::raw::util::stack::{BATCH, Batch, Link, NIL};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU64};

const CAPACITY: usize = BATCH;

/// The most credit that a shard keeps.
pub(crate) const MAX_CREDIT: usize = 64;

/// ```text
///  63              16 15     8 7      0
/// ┌──────────────────┬────────┬────────┐
/// │ pushes, if open  │ credit │  top   │
/// └──────────────────┴────────┴────────┘
/// ```
///
/// `top` counts the cells in use, holes included. Both bytes run from 0 to a power of two, so one
/// test of two bits finds out whether either is at its limit, or has gone below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Level(u64);

impl Level {
    const CREDIT: u64 = 1 << 8;
    const PUSH: u64 = 1 << 16;

    #[inline]
    const fn top(self) -> usize {
        self.0 as u8 as usize
    }

    #[inline]
    const fn credit(self) -> usize {
        (self.0 / Self::CREDIT) as u8 as usize
    }

    /// With one object and one credit less, if there are both.
    #[inline]
    const fn lent(self) -> Option<Self> {
        let lent = self.0.wrapping_sub(Self::CREDIT + 1);
        if lent & 0x8080 == 0 {
            Some(Self(lent))
        } else {
            None
        }
    }

    /// With one object and one credit more, if there is room for both.
    #[inline]
    const fn returned(self, open: bool) -> Option<Self> {
        if self.0 & (MAX_CREDIT as u64 * Self::CREDIT + CAPACITY as u64) != 0 {
            return None;
        }
        Some(Self(self.0 + Self::CREDIT).pushed(1, open))
    }

    #[inline]
    const fn pushed(self, count: usize, open: bool) -> Self {
        Self(self.0.wrapping_add(count as u64 + open as u64 * Self::PUSH))
    }
}

/// An idle object.
#[derive(Clone, Copy)]
pub(crate) struct Cached {
    pub(crate) index: u32,
    pub(crate) address: *mut u8,
}

impl Cached {
    /// What a thief leaves behind.
    const HOLE: Self = Self {
        index: NIL,
        address: ptr::null_mut(),
    };

    #[inline]
    pub(crate) fn new<T>(index: u32, slot: Slot<'_, T>) -> Self {
        let address = slot.value().as_ptr().cast();
        Self { index, address }
    }
}

/// The level comes first, to share a cache line with the shard's token.
#[repr(C)]
pub(crate) struct Cache {
    level: AtomicU64,
    cells: [Link; CAPACITY],
    /// For each cell. Only the owner reads them.
    addresses: [AtomicPtr<u8>; CAPACITY],
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            level: AtomicU64::new(0),
            cells: array::from_fn(|_| Link::default()),
            addresses: array::from_fn(|_| AtomicPtr::default()),
        }
    }
}

/// For the owner.
impl Cache {
    #[inline]
    fn level(&self) -> Level {
        Level(self.level.load(Relaxed))
    }

    #[inline]
    fn set_level(&self, level: Level, open: bool) {
        // Release pairs with the Acquire in `snapshot`: a thief sees cells at least this new.
        self.level
            .store(level.0, if open { Release } else { Relaxed });
    }

    #[inline]
    fn put(&self, position: usize, object: Cached, open: bool) {
        self.addresses[position % CAPACITY].store(object.address, Relaxed);
        let cell = &self.cells[position % CAPACITY].0;
        // Release pairs with the swap in `take`, and hands the object over.
        cell.store(object.index, if open { Release } else { Relaxed });
    }

    #[inline]
    fn take(&self, position: usize, open: bool) -> Option<Cached> {
        let cell = &self.cells[position % CAPACITY];
        let index = if open {
            // Acquire pairs with the Release in `put`. Release pairs with the Acquire in `steal`.
            Some(cell.0.swap(NIL, AcqRel)).filter(|&index| index != NIL)?
        } else {
            cell.get()
        };
        let address = self.addresses[position % CAPACITY].load(Relaxed);
        Some(Cached { index, address })
    }

    /// Pops the top object and spends a credit, or does neither.
    #[inline]
    pub(crate) fn lend(&self, open: bool) -> Option<Cached> {
        let level = self.level().lent()?;
        let object = self.take(level.top(), open)?;
        self.set_level(level, open);
        Some(object)
    }

    /// Pushes an object and earns a credit, or does neither and returns false.
    #[inline]
    pub(crate) fn take_back(&self, object: Cached, open: bool) -> bool {
        let level = self.level();
        let Some(returned) = level.returned(open) else {
            return false;
        };
        self.put(level.top(), object, open);
        self.set_level(returned, open);
        true
    }

    #[inline]
    pub(crate) fn pop(&self, open: bool) -> Option<u32> {
        let mut level = self.level();
        while level.top() > 0 {
            level.0 -= 1;
            let object = self.take(level.top(), open);
            self.set_level(level, open);
            if let Some(object) = object {
                return Some(object.index);
            }
        }
        None
    }

    /// Pushes as many of `indices` as fit, so that they are popped in order. Returns the others.
    #[inline]
    pub(crate) fn fill<'a, T>(
        &self,
        slots: &Slots<T>,
        indices: &'a [u32],
        open: bool,
    ) -> &'a [u32] {
        let (taken, rest) = indices.split_at(indices.len().min(CAPACITY - self.level().top()));
        let find = slots.finder();
        let cached = |&index: &u32| match find(index) {
            Some(slot) => Cached::new(index, slot),
            None => Cached::HOLE,
        };
        self.extend(taken.iter().rev().map(cached), open);
        rest
    }

    /// Pushes `objects` for as long as there is room, and returns how many it took.
    #[inline]
    pub(crate) fn extend(&self, mut objects: impl Iterator<Item = Cached>, open: bool) -> usize {
        let level = self.level();
        let mut top = level.top();
        while top < CAPACITY
            && let Some(object) = objects.next()
        {
            self.put(top, object, open);
            top += 1;
        }
        let count = top - level.top();
        // A version that changed for nothing would keep a search of an empty pool going.
        if count > 0 {
            self.set_level(level.pushed(count, open), open);
        }
        count
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.level().top() == 0
    }

    /// Earns one credit, unless there is no room for it.
    #[inline]
    pub(crate) fn try_earn(&self) -> bool {
        let level = self.level();
        let room = level.credit() & MAX_CREDIT == 0;
        if room {
            self.set_level(Level(level.0 + Level::CREDIT), true);
        }
        room
    }

    /// `credit` must not be more than [`MAX_CREDIT`].
    #[inline]
    pub(crate) fn set_credit(&self, credit: usize) {
        let others = self.level().0 & !(0xff * Level::CREDIT);
        self.set_level(Level(others + credit as u64 * Level::CREDIT), true);
    }
}

/// For any thread.
impl Cache {
    #[inline]
    pub(crate) fn credit(&self) -> usize {
        self.level().credit()
    }

    /// Takes the coldest index of an open cache.
    pub(crate) fn steal(&self) -> Option<u32> {
        let take = |index| (index != NIL).then_some(NIL);
        // Success is as the swap in `take`. Failure pairs with both: see `Store::version`.
        self.in_use()
            .iter()
            .find_map(|cell| cell.0.try_update(AcqRel, Acquire, take).ok())
    }

    /// Changes with every push to an open cache.
    pub(crate) fn version(&self) -> u64 {
        self.snapshot().0 / Level::PUSH
    }

    /// The cells in the order of popping, holes included, without taking them.
    pub(crate) fn peek(&self) -> Batch {
        self.in_use().iter().rev().map(Link::get).collect()
    }

    fn in_use(&self) -> &[Link] {
        &self.cells[..self.snapshot().top()]
    }

    fn snapshot(&self) -> Level {
        // Acquire pairs with the Release in `set_level`.
        Level(self.level.load(Acquire))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_moves_only_within_both_limits() {
        for top in 0..=CAPACITY {
            for credit in 0..=MAX_CREDIT {
                let level = Level(5 * Level::PUSH + credit as u64 * Level::CREDIT + top as u64);
                let parts = |level: Level| (level.0 / Level::PUSH, level.credit(), level.top());
                let lent = (top > 0 && credit > 0).then(|| (5, credit - 1, top - 1));
                assert_eq!(level.lent().map(parts), lent);
                let room = top < CAPACITY && credit < MAX_CREDIT;
                let returned = room.then_some((6, credit + 1, top + 1));
                assert_eq!(level.returned(true).map(parts), returned);
            }
        }
    }
}
