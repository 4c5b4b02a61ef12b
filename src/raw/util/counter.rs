//! A number that is only a statistic or a hint. Nothing is ordered by it, and no result but a
//! statistic is wrong if it is stale.
//!
//! Loom does not track it, which would multiply the executions of every model for nothing.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Its arithmetic wraps.
#[derive(Default)]
pub(crate) struct Counter(AtomicUsize);

impl Counter {
    pub(crate) const fn new(value: usize) -> Self {
        Self(AtomicUsize::new(value))
    }

    #[inline]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: usize) {
        self.0.store(value, Relaxed);
    }

    pub(crate) fn replace(&self, value: usize) -> usize {
        self.0.swap(value, Relaxed)
    }

    /// Adds with a load and a store, so no other thread may be writing the counter.
    #[inline]
    pub(crate) fn add(&self, amount: isize) {
        self.set(self.get().wrapping_add_signed(amount));
    }

    /// Adds with a read-modify-write, for a counter that any thread may write. Returns the value
    /// from before.
    pub(crate) fn add_shared(&self, amount: isize) -> usize {
        self.0.fetch_add(amount.cast_unsigned(), Relaxed)
    }

    /// Raises it to at least `value`, for a counter that any thread may write.
    #[inline]
    pub(crate) fn raise_shared(&self, value: usize) {
        if value > self.get() {
            self.0.fetch_max(value, Relaxed);
        }
    }
}

/// Reads a wrapping count that calls in progress may have left just below zero.
#[inline]
pub(crate) fn at_least_zero(count: usize) -> usize {
    count.cast_signed().max(0).cast_unsigned()
}
