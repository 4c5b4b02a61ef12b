//! The vacant slots that one thread has set aside to grow the pool into.
//!
//! Threads that grew a pool together one slot at a time would get alternate slots, and share cache
//! lines for as long as they kept the objects. Even short stretches are not enough, since the
//! hardware prefetches past the end of one thread's stretch into the next. So each thread takes a
//! stretch that grows with the pool, up to a page.

use std::ops::Range;

use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// A range of indices, with its end in the high half. Any thread may empty it, and only the shard's
/// owner fills it.
#[derive(Default)]
pub(crate) struct Reserve(AtomicU64);

fn unpack(bits: u64) -> Range<u32> {
    bits as u32..(bits >> 32) as u32
}

impl Reserve {
    /// Takes these slots over. Only the shard's owner may call it, and only when the reserve is
    /// empty.
    pub(crate) fn fill(&self, slots: Range<u32>) {
        // Release pairs with the Acquire in `take`, and hands the slots over.
        (self.0).store(u64::from(slots.end) << 32 | u64::from(slots.start), Release);
    }

    /// Takes up to `max` of the lowest slots, if there are any.
    pub(crate) fn take(&self, max: usize) -> Option<Range<u32>> {
        let count = |bits| unpack(bits).len().min(max) as u32;
        let take = |bits| (count(bits) > 0).then(|| bits + u64::from(count(bits)));
        // Acquire pairs with the Release in `fill`.
        let bits = self.0.try_update(Acquire, Relaxed, take).ok()?;
        Some(bits as u32..bits as u32 + count(bits))
    }

    /// The slots, without taking them.
    pub(crate) fn peek(&self) -> Range<u32> {
        unpack(self.0.load(Relaxed))
    }
}
