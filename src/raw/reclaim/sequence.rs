//! The pending objects of a deterministic pool, in one queue that all threads share.
//!
//! From front to back it has three parts: the objects that are ripe, those that wait for the grace
//! period of one stamp, and those that have no stamp yet. Objects at the gate are in a second
//! queue.
//!
//! Its user keeps it behind a lock.

use super::epoch::Domain;
use crate::raw::slot::pages::Slots;
use crate::raw::util::counter::Counter;
use crate::raw::util::fifo::Fifo;
use crate::sync::Ordering::Relaxed;
use crate::sync::{WideStatistic, fence_after_rmw};

#[derive(Default)]
pub(crate) struct Sequence {
    ended: Fifo,
    /// How many at the front of `ended` are ripe.
    ripe: Counter,
    /// How many after those are waiting for the grace period of `stamp`.
    stamped: Counter,
    stamp: WideStatistic,
    pub(crate) gated: Fifo,
}

impl Sequence {
    /// How many have ended and are not at the gate. Without the lock it is only a hint.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.ended.len()
    }

    #[inline]
    pub(crate) fn push<T>(&self, slots: &Slots<T>, index: u32) {
        self.ended.push_back(slots, index);
    }

    pub(crate) fn push_ripe<T>(&self, slots: &Slots<T>, index: u32) {
        self.ended.push_front(slots, index);
        self.ripe.add(1);
    }

    /// If there is no reader, makes everything ripe and returns true.
    #[inline]
    pub(crate) fn ripen_all(&self, domain: &Domain) -> bool {
        // Pairs with the fences in `Domain::pin_with`, `Hazard::protect` and `Store::hold`. The
        // cheap fence is enough: each object was ended by a compare-and-swap that the lock orders
        // before this, or was restored while there was no reader.
        fence_after_rmw();
        let is_quiescent = !domain.has_readers();
        if is_quiescent {
            self.ripe.set(self.len());
            self.stamped.set(0);
        }
        is_quiescent
    }

    /// Takes the oldest object, if it is ripe or the epoch can be moved on to make it so.
    #[inline]
    pub(crate) fn pop_ripe<T>(&self, slots: &Slots<T>, domain: &Domain) -> Option<u32> {
        if self.ripe.get() == 0 && self.len() > 0 && !self.ripen_all(domain) {
            if self.stamped.get() == 0 {
                self.stamped.set(self.len());
                self.stamp.store(domain.stamp(), Relaxed);
            }
            if domain.try_outlast(self.stamp.load(Relaxed)) {
                self.ripe.set(self.stamped.get());
                self.stamped.set(0);
            }
        }
        self.ripe.set(self.ripe.get().checked_sub(1)?);
        self.ended.pop_front(slots)
    }

    /// For a pool that is closing: takes any object, ripe or not.
    pub(crate) fn pop_any<T>(&self, slots: &Slots<T>) -> Option<u32> {
        self.ripe.set(0);
        self.stamped.set(0);
        (self.gated.pop_front(slots)).or_else(|| self.ended.pop_front(slots))
    }

    pub(crate) fn clear(&self) {
        self.ended.clear();
        self.gated.clear();
        self.ripe.set(0);
        self.stamped.set(0);
    }

    /// Every object in its order, those at the gate last.
    pub(crate) fn iter<T>(&self, slots: &Slots<T>) -> impl Iterator<Item = u32> {
        self.ended.iter(slots).chain(self.gated.iter(slots))
    }
}
