//! The free records of a deterministic pool. The lowest index is reused first, so the next timer id
//! depends only on which records are free, and not on the order in which they were freed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::PoisonError;

use crate::error::Error;
use crate::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub(in crate::timer) struct LowestFirst(Mutex<BinaryHeap<Reverse<u32>>>);

impl LowestFirst {
    /// Poisoning is ignored, since nothing that can panic runs under this lock.
    fn lock(&self) -> MutexGuard<'_, BinaryHeap<Reverse<u32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn pop(&self) -> Option<u32> {
        self.lock().pop().map(|lowest| lowest.0)
    }

    /// Makes room for this many records in all.
    pub(super) fn reserve(&self, records: u32) -> Result<(), Error> {
        let mut free = self.lock();
        let more = (records as usize).saturating_sub(free.len());
        free.try_reserve(more).map_err(Error::out_of_memory)
    }

    /// It does not allocate: [`reserve`](Self::reserve) must have made room.
    pub(super) fn push(&self, index: u32) {
        self.lock().push(Reverse(index));
    }

    pub(super) fn clear(&self) {
        self.lock().clear();
    }

    pub(super) fn for_each(&self, visit: impl FnMut(u32)) {
        self.lock().iter().map(|it| it.0).for_each(visit);
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.lock().capacity() * size_of::<u32>()
    }
}
