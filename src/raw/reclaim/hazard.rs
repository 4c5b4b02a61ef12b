//! A single hazard pointer, for the object that a timer's handler is using.
//!
//! A pin would protect that object too, but would also keep the handler from reusing any other.

use crate::raw::util::stack::{Link, NIL};
use crate::sync::Ordering::{Acquire, Release, SeqCst};
use crate::sync::fence;

#[derive(Default)]
pub(crate) struct Hazard(Link);

impl Hazard {
    /// Keeps the object in slot `index` from being reclaimed while the guard exists, provided that
    /// it is found live afterwards. Only one thread at a time may do this.
    #[inline]
    pub(crate) fn protect(&self, index: u32) -> impl Drop {
        // Release pairs with the Acquire in `get`: whoever sees this index knows that the previous
        // handler is done with its object.
        self.0.0.store(index, Release);
        // Pairs with the fence between an object's end and its being ripe, which is in
        // `Domain::stamp`, `Domain::is_quiescent`, `Store::reclaim_single` or
        // `Sequence::ripen_all`. Either the thread that reclaims the object sees the hazard, or
        // this one sees that the object has ended.
        fence(SeqCst);
        // Release pairs with the Acquire in `get`: the handler is done with the object.
        scopeguard::guard(&self.0.0, |hazard| hazard.store(NIL, Release))
    }

    /// The slot that must not be reclaimed even if it is ripe, or [`NIL`].
    #[inline]
    pub(crate) fn get(&self) -> u32 {
        // Acquire pairs with the Releases in `protect`.
        self.0.0.load(Acquire)
    }
}
