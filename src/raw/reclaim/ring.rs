//! A shard's queue of retired objects: a single-producer, multi-consumer ring buffer.
//!
//! Its owner writes it with plain stores, and any thread drains it.
//!
//! The positions are 64 bits wide and only grow, so a claim cannot suffer ABA.

use std::array;

use crate::raw::util::stack::{BATCH, Batch, Link};
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

const CAPACITY: usize = BATCH;

pub(crate) struct Ring {
    head: AtomicU64,
    tail: AtomicU64,
    cells: [Link; CAPACITY],
}

impl Default for Ring {
    fn default() -> Self {
        Self {
            head: AtomicU64::new(0),
            tail: AtomicU64::new(0),
            cells: array::from_fn(|_| Link::default()),
        }
    }
}

impl Ring {
    #[inline]
    fn cell(&self, position: u64) -> &Link {
        &self.cells[position as usize % CAPACITY]
    }

    /// For the owner: an upper bound on its length, since others may be draining it.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        (self.tail.load(Relaxed) - self.head.load(Relaxed)) as usize
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.tail.load(Relaxed) <= self.head.load(Relaxed)
    }

    /// For the owner: adds all of `indices`, which are at most a batch, or returns false if they do
    /// not fit.
    #[inline]
    pub(crate) fn push(&self, indices: &[u32]) -> bool {
        let tail = self.tail.load(Relaxed);
        let end = tail + indices.len() as u64;
        // Acquire pairs with the Release in `move_head`: the cells that are reused have been read.
        if tail - self.head.load(Acquire) > (CAPACITY - indices.len()) as u64 {
            return false;
        }
        for (position, &index) in (tail..).zip(indices) {
            self.cell(position).set(index);
        }
        // Release pairs with the Acquire in `peek`, and hands the objects over.
        self.tail.store(end, Release);
        true
    }

    /// Replaces the contents of `batch` with all that the ring holds, oldest first.
    #[inline]
    pub(crate) fn claim(&self, batch: &mut Batch) {
        loop {
            let head = self.peek(batch);
            let end = head + batch.len() as u64;
            if end == head || self.move_head(head, end) {
                return;
            }
        }
    }

    /// For the owner: takes what the ring holds, if that is exactly one index.
    #[inline]
    pub(crate) fn claim_single(&self) -> Option<u32> {
        let (head, tail) = (self.head.load(Relaxed), self.tail.load(Relaxed));
        (head + 1 == tail && self.move_head(head, tail)).then(|| self.cell(head).get())
    }

    #[inline]
    fn move_head(&self, from: u64, to: u64) -> bool {
        // Release pairs with the Acquire in `push`.
        let moved = self.head.compare_exchange(from, to, Release, Relaxed);
        moved.is_ok()
    }

    /// As `claim`, without taking them. Returns the head that it read from. The batch is valid only
    /// if the head has not moved since.
    #[inline]
    pub(crate) fn peek(&self, batch: &mut Batch) -> u64 {
        let head = self.head.load(Relaxed);
        // Acquire pairs with the Release in `push`.
        let len = self.tail.load(Acquire).saturating_sub(head);
        batch.clear();
        batch.extend((0..len.min(CAPACITY as u64)).map(|offset| self.cell(head + offset).get()));
        head
    }
}
