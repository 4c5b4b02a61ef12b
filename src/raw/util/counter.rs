//! A statistic that orders nothing.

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

    /// For a counter that only this thread writes.
    #[inline]
    pub(crate) fn add(&self, amount: isize) {
        self.set(self.get().wrapping_add_signed(amount));
    }

    /// For a counter that any thread may write.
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

    pub(crate) fn raise_shared(&self, value: usize) {
        self.0.fetch_max(value, Relaxed);
    }
}
