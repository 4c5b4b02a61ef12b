//! An atomic `usize` whose every access is `Relaxed`. It serves for statistics and hints, and as a
//! `Cell` that is `Sync` for values that one thread owns or a lock guards.

use crate::sync::Ordering::Relaxed;
use crate::sync::Statistic;

#[derive(Default)]
pub(crate) struct Counter(Statistic);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: usize) {
        self.0.store(value, Relaxed);
    }

    /// Adds with a load and a store, so no other thread may be writing the counter.
    #[inline]
    pub(crate) fn add(&self, amount: isize) {
        self.set(self.get().wrapping_add_signed(amount));
    }

    /// Adds with a read-modify-write, for a counter that any thread may write.
    pub(crate) fn add_shared(&self, amount: isize) {
        self.0.fetch_add(amount.cast_unsigned(), Relaxed);
    }

    /// Replaces the value with what `change` makes of it, and returns the old one.
    pub(crate) fn try_update(
        &self,
        change: impl Fn(usize) -> Option<usize>,
    ) -> Result<usize, usize> {
        self.0.try_update(Relaxed, Relaxed, change)
    }

    /// Raises it to at least `value`, for a counter that any thread may write.
    pub(crate) fn raise_shared(&self, value: usize) {
        self.0.fetch_max(value, Relaxed);
    }
}

/// Reads a wrapping count that calls in progress may have left just below zero.
#[inline]
pub(crate) fn at_least_zero(count: usize) -> usize {
    count.cast_signed().max(0).cast_unsigned()
}
