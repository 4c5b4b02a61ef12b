//! Tells a tick whether a worker may have destroyed an actor.
//!
//! A worker kills only the handle, and leaves the actor for a tick to find. Looking up every handle
//! would cost more than all the rest of a tick. So workers count each destroy twice, before and
//! after, and a tick looks handles up only if one has begun that no earlier tick has *accounted* for.
//! A tick accounts for those that had finished when it started.

use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub(super) struct Destroys {
    begun: AtomicU64,
    finished: AtomicU64,
}

impl Destroys {
    /// Runs and counts `destroy`.
    pub(super) fn count<R>(&self, destroy: impl FnOnce() -> R) -> R {
        // Killing the handle is a Release, so whoever has found it dead also sees this.
        self.begun.fetch_add(1, Relaxed);
        let outcome = destroy();
        // Release pairs with the Acquire in `finished`.
        self.finished.fetch_add(1, Release);
        outcome
    }

    /// How many a tick that starts now accounts for.
    pub(super) fn finished(&self) -> u64 {
        // Acquire pairs with the Release in `count`: that tick finds their handles dead.
        self.finished.load(Acquire)
    }

    /// Whether more than `accounted` have begun.
    #[inline]
    pub(super) fn any_beyond(&self, accounted: u64) -> bool {
        self.begun.load(Relaxed) != accounted
    }
}
