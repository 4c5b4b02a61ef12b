//! A shard's private stack of idle objects, in a pool without `max`.
//!
//! Only the shard's owner uses it, so it needs no read-modify-write and no ordering. Its cells are
//! atomics only so that `duplicate` may look at them.
//!
//! A cell holds the same two words as a lease, so that acquiring and returning are each a copy.
//! Acquiring also spends a [credit](super::counters), and returning earns one. The credit shares a
//! word with the length of the stack, so that one test and one store cover both.

use std::array;

use crate::raw::util::stack::BATCH;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicPtr, AtomicU32};

const CAPACITY: usize = BATCH;

/// How many idle objects move between a cache and the idle set at a time. It is half a cache, so
/// that a thread that hovers at either end does not move them back and forth.
pub(crate) const REFILL: usize = CAPACITY / 2;

/// The most credit that a shard keeps.
pub(crate) const MAX_CREDIT: usize = 64;

/// An object, as the two words of a lease of it.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) object: *mut u8,
    /// See [`Shard::tag`](super::state::Shard::tag).
    pub(crate) tag: *mut u8,
}

/// Room for an [`Entry`], with no ordering of its own.
#[derive(Default)]
pub(super) struct Cell([AtomicPtr<u8>; 2]);

impl Cell {
    #[inline]
    pub(super) fn get(&self) -> Entry {
        let (object, tag) = (self.0[0].load(Relaxed), self.0[1].load(Relaxed));
        Entry { object, tag }
    }

    #[inline]
    pub(super) fn set(&self, entry: Entry) {
        self.0[0].store(entry.object, Relaxed);
        self.0[1].store(entry.tag, Relaxed);
    }
}

/// The length in the low byte, and the credit in the next.
///
/// Both run from 0 to a power of two, so one test of two bits finds out whether either is at its
/// limit, or has gone below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Counts(u32);

impl Counts {
    const CREDIT: u32 = 1 << 8;

    #[inline]
    const fn new(len: usize, credit: usize) -> Self {
        Self(len as u32 + credit as u32 * Self::CREDIT)
    }

    #[inline]
    const fn len(self) -> usize {
        self.0 as u8 as usize
    }

    #[inline]
    const fn credit(self) -> usize {
        (self.0 / Self::CREDIT) as usize
    }

    /// With `by` less, if both have that much. Each part of `by` is 0 or 1.
    #[inline]
    const fn lowered(self, by: Self) -> Option<Self> {
        let lowered = self.0.wrapping_sub(by.0);
        match lowered & 0x8080 {
            0 => Some(Self(lowered)),
            _ => None,
        }
    }

    /// With `by` more, if both have room for that. Each part of `by` is 0 or 1.
    #[inline]
    const fn raised(self, by: Self) -> Option<Self> {
        match self.0 & Self::new(by.len() * CAPACITY, by.credit() * MAX_CREDIT).0 {
            0 => Some(Self(self.0 + by.0)),
            _ => None,
        }
    }
}

/// The counts come first, to share a cache line with the shard's id.
#[repr(C)]
pub(crate) struct Cache {
    counts: AtomicU32,
    cells: [Cell; CAPACITY],
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            counts: AtomicU32::new(0),
            cells: array::from_fn(|_| Cell::default()),
        }
    }
}

impl Cache {
    #[inline]
    fn counts(&self) -> Counts {
        Counts(self.counts.load(Relaxed))
    }

    #[inline]
    fn set_counts(&self, counts: Counts) {
        self.counts.store(counts.0, Relaxed);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.counts().len()
    }

    /// Pops an object and spends `credit`, which is 0 or 1. If it lacks either, it does neither.
    #[inline]
    pub(crate) fn pop(&self, credit: usize) -> Option<Entry> {
        let counts = self.counts().lowered(Counts::new(1, credit))?;
        self.set_counts(counts);
        Some(self.cells[counts.len() % CAPACITY].get())
    }

    /// Pushes an object and earns `credit`, which is 0 or 1. If there is no room for either, it does
    /// neither and returns false.
    #[inline]
    pub(crate) fn push(&self, entry: Entry, credit: usize) -> bool {
        let counts = self.counts();
        let Some(raised) = counts.raised(Counts::new(1, credit)) else {
            return false;
        };
        self.cells[counts.len() % CAPACITY].set(entry);
        self.set_counts(raised);
        true
    }

    /// Pushes `entries` for as long as there is room, and returns how many it took.
    #[inline]
    pub(crate) fn extend(&self, entries: impl Iterator<Item = Entry>) -> usize {
        let counts = self.counts();
        let room = self.cells[counts.len()..].iter();
        let count = room
            .zip(entries)
            .map(|(cell, entry)| cell.set(entry))
            .count();
        self.set_counts(Counts(counts.0 + count as u32));
        count
    }

    /// Pushes `count` entries, for which there is room, so that the first is popped first.
    #[inline]
    pub(crate) fn extend_reversed(&self, count: usize, entries: impl Iterator<Item = Entry>) {
        let counts = self.counts();
        let cells = self.cells[counts.len()..][..count].iter().rev();
        cells.zip(entries).for_each(|(cell, entry)| cell.set(entry));
        self.set_counts(Counts(counts.0 + count as u32));
    }

    /// Pops up to `count` objects. The caller must read them before the next push.
    #[inline]
    pub(crate) fn drain(&self, count: usize) -> impl Iterator<Item = Entry> {
        let counts = self.counts();
        let count = count.min(counts.len());
        self.set_counts(Counts(counts.0 - count as u32));
        let cells = &self.cells[counts.len() - count..counts.len()];
        cells.iter().map(Cell::get)
    }

    /// For any thread: the addresses from the bottom up. They may be anything while the owner works.
    pub(crate) fn peek(&self) -> impl Iterator<Item = *mut u8> {
        self.cells[..self.len()]
            .iter()
            .map(|cell| cell.get().object)
    }

    /// For any thread.
    #[inline]
    pub(crate) fn credit(&self) -> usize {
        self.counts().credit()
    }

    /// `credit` must not be more than [`MAX_CREDIT`].
    #[inline]
    pub(crate) fn set_credit(&self, credit: usize) {
        self.set_counts(Counts::new(self.len(), credit));
    }

    /// Earns one credit, unless there is no room for it.
    #[inline]
    pub(crate) fn try_earn(&self) -> bool {
        let raised = self.counts().raised(Counts::new(0, 1));
        raised.map(|counts| self.set_counts(counts)).is_some()
    }

    /// Spends one credit, unless there is none.
    #[inline]
    pub(crate) fn try_spend(&self) -> bool {
        let lowered = self.counts().lowered(Counts::new(0, 1));
        lowered.map(|counts| self.set_counts(counts)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_move_only_within_both_limits() {
        let parts = |counts: Counts| (counts.len(), counts.credit());
        for (len, credit) in (0..=CAPACITY).flat_map(|n| (0..=MAX_CREDIT).map(move |c| (n, c))) {
            for (objects, credits) in [(1, 1), (1, 0), (0, 1)] {
                let (counts, by) = (Counts::new(len, credit), Counts::new(objects, credits));
                let lowered = len.checked_sub(objects).zip(credit.checked_sub(credits));
                assert_eq!(counts.lowered(by).map(parts), lowered);
                let raised = Some((len + objects, credit + credits));
                let raised = raised.filter(|&(n, c)| n <= CAPACITY && c <= MAX_CREDIT);
                assert_eq!(counts.raised(by).map(parts), raised);
            }
        }
    }
}
