//! The idle objects that are in no cache.
//!
//! Everything that comes back goes on one pile, and is taken before any object that was never used,
//! which keeps the live ones close together. Prewarmed objects are dealt out in long runs, and each
//! thread starts at a different one. From a single pile, threads that start together would get
//! alternate slots, and share cache lines for as long as they kept them.

use std::iter;

use crossbeam_utils::CachePadded;

use crate::raw::slot::bag::Bag;
use crate::raw::slot::pages::Slots;
use crate::raw::util::stack::{BATCH, Batch};
use crate::sync::shrunk;

const RUNS: usize = shrunk(8, 2);

#[derive(Default)]
pub(crate) struct FreeList {
    returned: CachePadded<Bag>,
    runs: CachePadded<[Bag; RUNS]>,
}

impl FreeList {
    pub(crate) fn piles(&self) -> impl Iterator<Item = &Bag> {
        iter::once(&*self.returned).chain(&*self.runs)
    }

    /// Takes the slots below `count`, so that the pool's first thread pops them in order.
    pub(crate) fn deal<T>(&self, slots: &Slots<T>, count: u32) {
        let share = count.div_ceil(RUNS as u32).next_multiple_of(BATCH as u32);
        // A single run needs no pile of its own.
        let piles = self.piles().skip(usize::from(count > share));
        for (number, pile) in (0..).zip(piles) {
            let mut run = share * number..count.min(share * (number + 1));
            while !run.is_empty() {
                let mut last: Batch = run.by_ref().rev().take(BATCH).collect();
                last.reverse();
                pile.push(slots, &last);
            }
        }
    }

    #[inline]
    pub(crate) fn push<T>(&self, slots: &Slots<T>, indices: &[u32]) {
        self.returned.push(slots, indices);
    }

    /// As [`Bag::pop`], for the thread with the given number.
    #[inline]
    pub(crate) fn pop<T>(&self, slots: &Slots<T>, thread: usize, max: usize, batch: &mut Batch) {
        // With its bits reversed, each thread starts as far as it can from those before it.
        let (before, from_own) = self
            .runs
            .split_at(thread.reverse_bits() >> (usize::BITS - RUNS.ilog2()));
        let piles = iter::once(&*self.returned).chain(from_own).chain(before);
        batch.clear();
        for pile in piles.filter(|pile| !pile.is_empty()) {
            pile.pop(slots, max, batch);
            if !batch.is_empty() {
                return;
            }
        }
    }

    pub(crate) fn pop_one<T>(&self, slots: &Slots<T>) -> Option<u32> {
        self.piles().find_map(|pile| pile.pop_one(slots))
    }

    /// Changes with every push, once the pool is shared.
    pub(crate) fn version(&self) -> u64 {
        self.returned.version()
    }
}
