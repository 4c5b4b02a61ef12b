//! A shard's queue of ended objects: a single-producer, multi-consumer ring buffer.
//!
//! Its owner writes it with plain stores, and any thread drains it. The positions are 64 bits wide
//! and only grow, so a claim cannot suffer ABA.

use std::array;

use super::util::set::{BATCH, Batch};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64};

const CAPACITY: u64 = BATCH as u64;

pub(crate) struct Ring {
    head: AtomicU64,
    tail: AtomicU64,
    cells: [AtomicU32; BATCH],
}

impl Default for Ring {
    fn default() -> Self {
        Self {
            head: AtomicU64::new(0),
            tail: AtomicU64::new(0),
            cells: array::from_fn(|_| AtomicU32::new(0)),
        }
    }
}

impl Ring {
    #[inline]
    fn cell(&self, position: u64) -> &AtomicU32 {
        &self.cells[(position % CAPACITY) as usize]
    }

    /// How many it holds, give or take calls in progress.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        (self.tail.load(Relaxed)).saturating_sub(self.head.load(Relaxed)) as usize
    }

    /// For the owner: adds an index, or returns false if it is full.
    #[inline]
    pub(crate) fn push(&self, index: u32) -> bool {
        let tail = self.tail.load(Relaxed);
        // Acquire pairs with the Release in `claim`: the cell that is reused has been read.
        if tail - self.head.load(Acquire) == CAPACITY {
            return false;
        }
        self.cell(tail).store(index, Relaxed);
        // Release pairs with the Acquire in `claim`, and hands the object over.
        self.tail.store(tail + 1, Release);
        true
    }

    /// Replaces the contents of `batch` with all that the ring holds, oldest first.
    #[inline]
    pub(crate) fn claim(&self, batch: &mut Batch) {
        let read = |head: u64| {
            // Acquire pairs with the Release in `push`.
            let len = self.tail.load(Acquire).saturating_sub(head).min(CAPACITY);
            batch.clear();
            batch.extend((0..len).map(|distance| self.cell(head + distance).load(Relaxed)));
            (len > 0).then_some(head + len)
        };
        // Release pairs with the Acquire in `push`.
        let _ = self.head.try_update(Release, Relaxed, read);
    }
}
