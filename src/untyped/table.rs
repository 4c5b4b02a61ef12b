//! A side table, for what the C library keeps beside a pool.

use std::fmt;
use std::marker::PhantomData;

use crate::{Error, raw};

/// An array that any thread can read or extend without a lock, and whose elements never move.
pub struct Table<X, const PAGE_BYTES: usize>(raw::Table<X, PAGE_BYTES>, PhantomData<*mut X>);

// SAFETY: it owns its elements. The marker makes it invariant, since `&self` can add one.
unsafe impl<X: Send, const PAGE_BYTES: usize> Send for Table<X, PAGE_BYTES> {}
// SAFETY: shared, it gives `&X`, and lets one thread make an element that another drops.
unsafe impl<X: Send + Sync, const PAGE_BYTES: usize> Sync for Table<X, PAGE_BYTES> {}

impl<X: Default, const PAGE_BYTES: usize> Table<X, PAGE_BYTES> {
    /// Element `index`, if the table reaches that far.
    #[inline]
    pub fn get(&self, index: u32) -> Option<&X> {
        self.0.get(index)
    }

    /// Element `index`, after adding default elements up to there if need be.
    #[inline]
    pub fn get_or_grow(&self, index: u32) -> Result<&X, Error> {
        self.0.get_or_grow(index, || 0)
    }

    /// The heap memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        self.0.allocated_bytes()
    }
}

impl<X, const PAGE_BYTES: usize> Default for Table<X, PAGE_BYTES> {
    fn default() -> Self {
        Self(raw::Table::default(), PhantomData)
    }
}

impl<X, const PAGE_BYTES: usize> fmt::Debug for Table<X, PAGE_BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").finish_non_exhaustive()
    }
}
