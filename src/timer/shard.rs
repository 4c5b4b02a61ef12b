//! What the timers keep in each shard, and the store's types with that filled in.

use super::dead_queue::DeadQueue;
use super::inbox::Inbox;
use crate::raw::{self, Counter, Link};

#[derive(Default)]
pub(crate) struct ShardTimers {
    pub(super) inbox: Inbox,
    /// The first of a batch of free records, which only the shard's owner takes from.
    pub(super) spare_records: Link,
    pub(super) dead_queue: DeadQueue,
    /// The timers that this shard's owner has set, less those that it has ended. Only the wrapping
    /// sum over a pool means anything.
    pub(super) count: Counter,
}

impl AsRef<Inbox> for ShardTimers {
    #[inline]
    fn as_ref(&self) -> &Inbox {
        &self.inbox
    }
}

pub(crate) type Store<T> = raw::Store<T, ShardTimers>;
pub(crate) type RawLease<T> = raw::RawLease<T, ShardTimers>;
pub(crate) type StorePin<'a, T> = raw::StorePin<'a, T, ShardTimers>;
pub(crate) type Own<'a> = raw::Own<'a, ShardTimers>;
pub(crate) type Local<'a> = raw::Local<'a, ShardTimers>;

impl Own<'_> {
    /// Takes an invoke that this thread has ended off the count of timers, and queues its record,
    /// whose link field is `link`, for the driver to retire.
    #[inline]
    pub(super) fn queue_dead(self, index: u32, link: &Link) {
        self.extension.count.add(-1);
        self.extension.dead_queue.add(index, link);
    }
}

impl Local<'_> {
    #[inline]
    pub(super) fn count_timers(&self, amount: isize) {
        self.count_extension(|timers| &timers.count, amount);
    }
}

impl<T> Store<T> {
    /// The number of timers that are set, give or take calls in progress.
    pub(crate) fn timers(&self) -> usize {
        self.timer_sum().max(0).cast_unsigned()
    }

    pub(super) fn timer_sum(&self) -> isize {
        let counts = self.extensions().map(|timers| timers.count.get());
        counts.fold(0, usize::wrapping_add).cast_signed()
    }
}
