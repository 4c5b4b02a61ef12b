//! Keeping a pass from meeting the objects that are published after it began.
//!
//! Passes have numbers that only grow. While one may be open, publishing *stamps* the slot with the
//! latest number, and a pass leaves out the slots whose stamp is its own number or more. Old stamps
//! are lower than any later pass, so nothing ever clears them.
//!
//! Iterators have no destructor, so passes count as open until there is no view at all.

use super::epoch::Domain;
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// A pass may be open.
const OPEN: u64 = 1;
/// Nothing has been stamped with the latest number, so a new pass can share it. That spares a
/// parallel loop with a small pass inside it a shared write for each.
const FRESH: u64 = 2;
/// One in the number, which is above the flags.
const NEXT: u64 = 4;

/// Its accesses are all `Relaxed`. A call that happens before another is seen by it, since they
/// share this one word, and a publication that races with the start of a pass may go either way.
#[derive(Default)]
pub(super) struct Passes(AtomicU64);

impl Passes {
    /// Begins a pass under a pin, and returns its number.
    #[inline]
    pub(super) fn begin(&self) -> u64 {
        let next = |state: u64| (state & FRESH == 0).then_some((state | OPEN | FRESH) + NEXT);
        match self.0.try_update(Relaxed, Relaxed, next) {
            Ok(state) => state / NEXT + 1,
            Err(state) => state / NEXT,
        }
    }

    #[inline]
    pub(super) fn may_be_open(&self) -> bool {
        self.0.load(Relaxed) & OPEN != 0
    }

    /// The stamp for an object that is published now.
    #[inline]
    pub(super) fn stamp(&self) -> u64 {
        let used = |state: u64| (state & FRESH != 0).then_some(state ^ FRESH);
        let (Ok(state) | Err(state)) = self.0.try_update(Relaxed, Relaxed, used);
        state / NEXT
    }

    /// For a thread that has just dropped its pin: notes that no pass is open, if no pin is left.
    pub(super) fn close(&self, domain: &Domain) {
        if domain.has_readers() {
            return;
        }
        // A pass that begins after this changes the number, so the exchange below fails. One that
        // began before has a pin, and the fences in `Domain::pin_with` and `is_quiescent` show it.
        let state = self.0.fetch_and(!FRESH, Relaxed) & !FRESH;
        if domain.is_quiescent() {
            let _ = (self.0).compare_exchange(state, state & !OPEN, Relaxed, Relaxed);
        }
    }
}
