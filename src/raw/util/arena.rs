//! A lock-free slab for the crate's own records, which are made of atomics and named by index. Free
//! records are kept on a [`Stack`].

use std::ops::Index;

use crossbeam_utils::CachePadded;

use super::stack::{INDEX_LIMIT, Link, Links, Stack};
use super::table::Table;
use crate::error::Error;
use crate::sync::AtomicU32;
use crate::sync::Ordering::Relaxed;

/// A record that can be on a [`Stack`].
pub(crate) trait Linked: Default {
    fn link(&self) -> &Link;
}

#[derive(Default)]
pub(crate) struct Arena<X> {
    /// Every lookup reads it, so it is kept away from the fields below, which change often.
    records: CachePadded<Table<X>>,
    free: Stack,
    /// The index of the first record that has never been handed out. It can be `Relaxed`, because
    /// the table orders the initialisation of the records.
    fresh: AtomicU32,
}

impl<X: Linked> Arena<X> {
    /// Takes a record as its last user left it, or a default one.
    #[inline]
    pub(crate) fn allocate(&self) -> Result<u32, Error> {
        loop {
            match self.allocate_reserved() {
                Some(index) => return Ok(index),
                None => self.reserve(self.len() + 1)?,
            }
        }
    }

    /// As `allocate`, if that takes no new memory.
    #[inline]
    pub(crate) fn allocate_reserved(&self) -> Option<u32> {
        let next = |index| self.records.get(index).map(|_| index + 1);
        let Some(index) = self.free.pop_one(self) else {
            return self.fresh.try_update(Relaxed, Relaxed, next).ok();
        };
        self.records.prefetch(self.free.top());
        Some(index)
    }

    /// Makes sure that there is memory for `count` records in all. `count` must not be 0.
    pub(crate) fn reserve(&self, count: u32) -> Result<(), Error> {
        if count > INDEX_LIMIT {
            return Err(Error::OutOfMemory);
        }
        self.records.get_or_grow(count - 1, || count).map(drop)
    }

    /// Gives back records that the caller owns. The first will be reused first.
    pub(crate) fn free(&self, indices: &[u32]) {
        self.free.push(self, indices);
    }

    /// The free records in the order of their reuse. It is only a hint while others allocate.
    pub(crate) fn peek_free(&self) -> impl Iterator<Item = u32> {
        self.free.peek(self).take(self.len() as usize)
    }

    /// Marks every record below `len` as handed out. Their memory must have been reserved.
    pub(crate) fn extend_to(&self, len: u32) {
        self.fresh.fetch_max(len, Relaxed);
    }

    /// The heap memory that it holds.
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.records.allocated_bytes()
    }

    /// How many records have ever been handed out.
    pub(crate) fn len(&self) -> u32 {
        self.fresh.load(Relaxed)
    }

    #[inline]
    pub(crate) fn prefetch_to_write(&self, index: u32) {
        self.records.prefetch_to_write(index);
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&X> {
        self.records.get(index)
    }
}

impl<X> Index<u32> for Arena<X> {
    type Output = X;

    #[inline]
    fn index(&self, index: u32) -> &X {
        &self.records[index]
    }
}

impl<X: Linked> Links for Arena<X> {
    #[inline]
    fn finder<'a>(&'a self) -> impl Fn(u32) -> Option<&'a Link> {
        |index| self.get(index).map(X::link)
    }
}
