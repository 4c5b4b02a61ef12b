//! The groups into which one thread's cache has lately overflowed.
//!
//! The thread refills from these before it looks for the lowest idle objects. So one that holds
//! many leases gets its own objects back, and does not trade cache lines with the others.

use std::array;

use crate::raw::util::counter::Counter;
use crate::sync::shrunk;

const CAPACITY: usize = shrunk(64, 2);

/// A stack that forgets its oldest entries. They are only hints, and only the shard's owner writes
/// them.
pub(crate) struct Recent {
    top: Counter,
    len: Counter,
    /// The index of each group's first slot.
    groups: [Counter; CAPACITY],
}

impl Default for Recent {
    fn default() -> Self {
        Self {
            top: Counter::default(),
            len: Counter::default(),
            groups: array::from_fn(|_| Counter::default()),
        }
    }
}

impl Recent {
    #[inline]
    pub(crate) fn push(&self, group: u32) {
        self.top.add(1);
        self.len.set(CAPACITY.min(self.len.get() + 1));
        self.groups[self.top.get() % CAPACITY].set(group as usize);
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<u32> {
        self.len.set(self.len.get().checked_sub(1)?);
        let group = self.groups[self.top.get() % CAPACITY].get();
        self.top.add(-1);
        Some(group as u32)
    }

    pub(crate) fn copy_from(&self, original: &Self) {
        self.top.set(original.top.get());
        self.len.set(original.len.get());
        for (to, from) in self.groups.iter().zip(&original.groups) {
            to.set(from.get());
        }
    }
}
