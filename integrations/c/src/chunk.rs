//! A piece of memory that exists while it has users, in one atomic word.
//!
//! The word is 0 with no users. Otherwise it is the memory's address plus their number, which fits below the
//! address because that is aligned. So one compare-and-swap decides between a new user and the last to leave.

use crate::sync::AtomicUsize;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// Every call on one chunk takes the same `align`: a power of two that is above the number of users.
#[derive(Default)]
pub(crate) struct Chunk(AtomicUsize);

impl Chunk {
    /// Adds a user, and returns the address. The first user makes the memory, and discards it again if another
    /// thread was quicker.
    pub(crate) fn enter<E>(
        &self,
        align: usize,
        make: impl Fn() -> Result<usize, E>,
        discard: impl Fn(usize),
    ) -> Result<usize, E> {
        loop {
            // Acquire pairs with the Release below: the memory is allocated.
            let join = |word| (word != 0).then_some(word + 1);
            if let Ok(word) = self.0.try_update(Acquire, Relaxed, join) {
                return Ok(word & !(align - 1));
            }
            let address = make()?;
            match self.0.compare_exchange(0, address + 1, Release, Relaxed) {
                Ok(_) => return Ok(address),
                Err(_) => discard(address),
            }
        }
    }

    /// Takes a user away. The last one gets the address, and is to free the memory.
    pub(crate) fn leave(&self, align: usize) -> Option<usize> {
        let is_last = |word| word & (align - 1) == 1;
        let without = |word| if is_last(word) { 0 } else { word - 1 };
        // Release pairs with the last user's Acquire here: everybody is done with the memory.
        let word = self.0.update(AcqRel, Relaxed, without);
        is_last(word).then_some(word - 1)
    }

    /// The address, for a caller who knows of a user that stays. Whatever told it so has ordered this load.
    #[inline]
    pub(crate) fn address(&self, align: usize) -> usize {
        self.0.load(Relaxed) & !(align - 1)
    }
}
