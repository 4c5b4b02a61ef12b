//! Idle objects that a collection has just reclaimed and the next frame is likely to need.
//!
//! In a large pool the objects that end in one frame lie far apart, so the idle set would cost a
//! read-modify-write and a cache miss for each, on the way in and again on the way out. While they
//! are few they wait here instead, in a [`Bag`] of magazines, as in the depot of Bonwick's
//! allocator.
//!
//! That has two costs: scans cannot skip them, as they have no free bit, and they are not reused
//! lowest first. So the store keeps the depot small and puts only low slots in it.

use crate::error::Error;
use crate::raw::slot::pages::Slots;
use crate::raw::util::bag::{Bag, Magazines};
use crate::raw::util::counter::Counter;
use crate::raw::util::stack::Batch;
use crate::sync::shrunk;

/// The depot holds at most one object for this many that are live.
pub(crate) const SHARE: usize = shrunk(16, 1);

#[derive(Default)]
pub(crate) struct Depot {
    bag: Bag,
    /// How many were pushed since it was last found empty.
    pushed: Counter,
    magazines: Magazines,
}

impl Depot {
    /// Makes room for a pool with this many slots.
    pub(crate) fn cover(&self, slots: u32) -> Result<(), Error> {
        self.magazines.provide(slots / SHARE as u32)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.magazines.allocated_bytes()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.bag.is_empty()
    }

    /// An upper bound on how many objects it holds, apart from calls in progress.
    pub(crate) fn len_bound(&self) -> usize {
        if self.is_empty() {
            self.pushed.set(0);
        }
        self.pushed.get()
    }

    /// Takes over idle objects that the caller owns.
    #[inline]
    pub(crate) fn push<T>(&self, slots: &Slots<T>, indices: &[u32]) {
        self.pushed.add_shared(indices.len() as isize);
        self.bag.push(slots, &self.magazines, indices);
    }

    /// Replaces the contents of `batch` with up to `max` objects, and returns whether there are
    /// any.
    #[inline]
    pub(crate) fn pop<T>(&self, slots: &Slots<T>, max: usize, batch: &mut Batch) -> bool {
        self.bag.pop_if(slots, &self.magazines, max, batch, || true)
    }

    /// Fills a depot that is not shared yet, as [`Bag::copy_from`] does.
    pub(crate) fn copy_from<T>(
        &self,
        slots: &Slots<T>,
        (original, original_slots): (&Self, &Slots<T>),
        take: impl FnMut(u32) -> bool,
    ) -> Result<(), Error> {
        self.pushed.set(original.pushed.get());
        let source = (&original.bag, original_slots, &original.magazines);
        (self.bag).copy_from(slots, &self.magazines, source, slots.len() as usize, take)
    }
}
