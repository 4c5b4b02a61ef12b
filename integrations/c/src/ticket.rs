//! Telling an open lease or view from a copy of one that has been closed.
//!
//! C can copy any struct. So each carries a *ticket*, which is good only while a *counter* that stays with the
//! pool shows the same number. The numbers are odd while something is open, and come round after 2³¹ uses.

use crate::sync::AtomicU32;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub(crate) struct Counter(AtomicU32);

#[derive(Clone, Copy)]
pub(crate) struct Ticket(u32);

impl Counter {
    /// For its owner, or the only thread that could open it: makes a new ticket the only good one.
    #[inline]
    pub(crate) fn issue(&self) -> Ticket {
        let number = self.0.load(Relaxed).wrapping_add(1) | 1;
        self.0.store(number, Relaxed);
        Ticket(number)
    }

    /// Makes the caller its owner, unless it is open.
    #[inline]
    pub(crate) fn try_claim(&self) -> Option<Ticket> {
        let open = |number: u32| number.is_multiple_of(2).then_some(number | 1);
        // Acquire pairs with the Release in `close`: the last owner is done with what the counter guards.
        let closed = self.0.try_update(Acquire, Relaxed, open).ok()?;
        Some(Ticket(closed | 1))
    }

    /// A ticket is checked only by threads that come after its issue, and after its close if it has had one.
    #[inline]
    pub(crate) fn honours(&self, ticket: Ticket) -> bool {
        self.0.load(Relaxed) == ticket.0
    }

    /// Acquire pairs with the Release in `close`: if it is closed, its last owner is done.
    pub(crate) fn is_open(&self) -> bool {
        !self.0.load(Acquire).is_multiple_of(2)
    }

    /// For its owner, who has `ticket`.
    #[inline]
    pub(crate) fn close(&self, ticket: Ticket) {
        self.0.store(ticket.0.wrapping_add(1), Release);
    }
}
