//! How the driver learns which invokes are over.

use crate::raw::Link;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64};

/// A shard's queue of the records whose invokes its owner has cancelled or fired. It is linked
/// through the records, so adding to it cannot fail, and it takes no read-modify-write.
///
/// The driver removes nothing. It remembers how many it has seen, and follows only the newer ones.
#[derive(Default)]
pub(super) struct DeadQueue {
    /// The number of records ever added in the high half, and the index of the newest in the low
    /// half.
    added: AtomicU64,
    /// How many of them the driver has seen. Only the driver uses it, and the driver's lock orders
    /// those uses.
    seen: AtomicU32,
}

impl DeadQueue {
    /// For the shard's owner: adds record `index`. `link` is that record's link field.
    #[inline]
    pub(super) fn add(&self, index: u32, link: &Link) {
        let added = self.added.load(Relaxed);
        link.set(added as u32);
        let count = ((added >> 32) as u32).wrapping_add(1);
        // Release pairs with the Acquire in `unseen`: the driver sees the links of the records that
        // it counts.
        (self.added).store(u64::from(count) << 32 | u64::from(index), Release);
    }

    /// For the driver: the newest record, and how many from there on it has not seen.
    #[inline]
    pub(super) fn unseen(&self) -> (u32, u32) {
        let added = self.added.load(Acquire);
        let count = ((added >> 32) as u32).wrapping_sub(self.seen.load(Relaxed));
        (added as u32, count)
    }

    /// For the driver: notes that it has seen `count` more.
    #[inline]
    pub(super) fn mark_seen(&self, count: u32) {
        let seen = self.seen.load(Relaxed).wrapping_add(count);
        self.seen.store(seen, Relaxed);
    }
}
