//! The objects that `ready` has refused, in the order in which it first did.
//!
//! It is a queue built from lock-free stacks, as in the two-stack queue of functional languages:
//! *pouring* one stack into another reverses it. From the oldest to the newest, the objects are in
//!
//! ```text
//! oldest (one)    polled (newest on top)    unpolled (oldest on top)    arrivals (newest on top)
//! ```
//!
//! To *poll* an object is to ask `ready` about it again. One that is refused moves from `unpolled`
//! to `polled`, so a round that is cut short resumes with those that it did not reach. The oldest
//! is the likeliest to be ready, and is kept apart so that every round can start with it. Racing
//! threads may disturb the order, but lose no object.

use crate::raw::slot::pages::Slots;
use crate::raw::util::stack::{BATCH, Batch, Stack};
use crate::sync::shrunk;

/// How many objects an acquire polls, beyond the oldest, before it grows the pool.
pub(crate) const POLLS_BEFORE_GROWTH: usize = shrunk(16, 2);

#[derive(Default)]
pub(crate) struct Gate {
    pub(crate) oldest: Stack,
    pub(crate) polled: Stack,
    pub(crate) unpolled: Stack,
    pub(crate) arrivals: Stack,
}

impl Gate {
    pub(crate) fn stacks(&self) -> [&Stack; 4] {
        [&self.oldest, &self.polled, &self.unpolled, &self.arrivals]
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.stacks().into_iter().all(Stack::is_empty)
    }

    /// Takes the object that was set apart as the oldest, if there is one.
    pub(crate) fn take_oldest<T>(&self, slots: &Slots<T>) -> Option<u32> {
        let oldest = self.oldest.pop_one(slots)?;
        // If several threads polled at once, each has left an object here. Put the others back in
        // the queue.
        pour(slots, &self.oldest, &self.unpolled);
        Some(oldest)
    }

    /// Starts a new round of polling from the front of the queue. Returns whether the round
    /// includes the arrivals. They belong beneath the unpolled objects, and so can join only when
    /// there are none.
    pub(crate) fn rewind<T>(&self, slots: &Slots<T>) -> bool {
        let whole = self.unpolled.is_empty();
        if whole {
            pour(slots, &self.arrivals, &self.unpolled);
        }
        pour(slots, &self.polled, &self.unpolled);
        whole
    }
}

/// Moves what `from` holds to `to`, so that its bottom ends up on top.
fn pour<T>(slots: &Slots<T>, from: &Stack, to: &Stack) {
    let mut batch = Batch::new();
    // Others may keep adding to it, and must not keep this going for ever.
    for _ in 0..=slots.len() as usize / BATCH {
        from.pop(slots, BATCH, &mut batch);
        if batch.is_empty() {
            return;
        }
        batch.reverse();
        to.push(slots, &batch);
    }
}
