//! The free records of a deterministic pool. It reuses the lowest first, so that which one comes next
//! follows from which are free.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::PoisonError;

use crate::error::Error;
use crate::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub(in crate::timer) struct LowestFirst(Mutex<BinaryHeap<Reverse<u32>>>);

impl LowestFirst {
    /// Nothing that can panic runs under it.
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

    /// There must be room.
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
