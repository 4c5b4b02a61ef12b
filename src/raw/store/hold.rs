//! Keeping one object from being reclaimed. [`holds`](crate::raw::reclaim::holds) has the protocol.

use std::ptr::NonNull;

use super::Store;
use crate::raw::reclaim::holds::HoldCount;
use crate::raw::slot::key::Key;
use crate::sync::fence_after_rmw;

/// One hold on an object. It must go back to the store that it came from, and not outlive that.
pub(crate) struct RawHold<T> {
    object: NonNull<T>,
    count: NonNull<HoldCount>,
    index: u32,
}

impl<T> RawHold<T> {
    /// The object's address. The object is not reclaimed while the hold exists.
    #[inline]
    pub(crate) fn object(&self) -> NonNull<T> {
        self.object
    }
}

impl<T, X: Default> Store<T, X> {
    /// Holds the object that `key` names, if it is live.
    #[inline]
    pub(crate) fn hold(&self, key: Key) -> Option<RawHold<T>> {
        // Check before touching the count, so that stale handles do not hold up the slot's later
        // occupants.
        let (slot, index) = (self.slots.get(key.index())?, key.index());
        slot.live_word(key)?;
        let count = self.guards.holds.count(index, || self.index_bound());
        let count = count.expect("no memory for a hold");
        self.add_hold(count, index);
        // Pairs with the fence between an object's end and its being ripe, as the one in
        // `Hazard::protect` does.
        fence_after_rmw();
        if slot.live_word(key).is_none() {
            self.remove_hold(count, index);
            return None;
        }
        let (object, count) = (slot.object(), count.into());
        Some(RawHold {
            object,
            count,
            index,
        })
    }

    /// Adds another hold on the same object, whether or not that is still live.
    ///
    /// # Safety
    ///
    /// `hold` must be from this store.
    #[inline]
    pub(crate) unsafe fn hold_again(&self, hold: &RawHold<T>) -> RawHold<T> {
        // SAFETY: a count stays as long as its store.
        self.add_hold(unsafe { hold.count.as_ref() }, hold.index);
        RawHold { ..*hold }
    }

    /// Gives a hold up.
    ///
    /// # Safety
    ///
    /// `hold` must be from this store, and must not be used again.
    #[inline]
    pub(crate) unsafe fn let_go(&self, hold: &RawHold<T>) {
        // SAFETY: as in `hold_again`.
        self.remove_hold(unsafe { hold.count.as_ref() }, hold.index);
    }

    #[inline]
    fn add_hold(&self, count: &HoldCount, index: u32) {
        if !count.add() {
            self.remove_hold(count, index);
            panic!("an object has 2³⁰ holds, or they were forgotten");
        }
    }

    #[inline]
    fn remove_hold(&self, count: &HoldCount, index: u32) {
        if count.remove() {
            self.unpark(index);
        }
    }

    /// Queues a parked object that the caller now owns, for the next call that reclaims.
    #[cold]
    pub(super) fn unpark(&self, index: u32) {
        match self.order.as_deref().map(|order| (order.lock(), order)) {
            Some((_turn, order)) => order.pending.push_ripe(&self.slots, index),
            None => self.limbo.push_ripe(&self.slots, index),
        }
        self.wake_to_reclaim(|| 1);
    }
}
