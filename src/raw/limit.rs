//! The limit on live and leased objects: a count of the *places* that are taken.
//!
//! A pool that replaces its oldest object also keeps the live ones in a list, in the order of their
//! publishing. It is linked through [`Column::Age`], under a lock. Whoever takes an object off the list
//! has its place: the call that has ended it gives that up, and a spawn that replaces it keeps it.

use std::iter;

use super::key::Key;
use super::slot::{Column, Slot};
use super::slots::Slots;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, AtomicUsize, Mutex, MutexGuard, lock_briefly};

/// In place of a neighbour.
const NONE: u32 = u32::MAX;

/// The cell of a slot that is not in the list. No slot has slot 0 on both sides.
const UNLINKED: u64 = 0;

/// The cell of an empty list.
const EMPTY: u64 = u64::MAX;

pub(super) struct Limit {
    pub(super) most: usize,
    taken: AtomicUsize,
    /// The cell of [`NONE`], whose neighbours are the newest and the oldest.
    ends: AtomicU64,
    lock: Option<Mutex<()>>,
}

/// What [`Limit::claim`] has got.
pub(super) enum Place {
    Free,
    /// That of this object, which the caller must end before it publishes another.
    Of(Key),
}

impl Limit {
    pub(super) fn new(most: usize, replaces_oldest: bool) -> Self {
        Self {
            most,
            taken: AtomicUsize::new(0),
            ends: AtomicU64::new(EMPTY),
            lock: replaces_oldest.then(|| Mutex::new(())),
        }
    }

    #[inline]
    pub(super) fn replaces_oldest(&self) -> bool {
        self.lock.is_some()
    }

    #[inline]
    pub(super) fn taken(&self) -> usize {
        self.taken.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.taken() >= self.most
    }

    /// Locks the list, if there is one. No user code runs under the lock.
    #[inline]
    pub(super) fn ages<'a>(&'a self, slots: &'a Slots) -> Option<Ages<'a>> {
        let _lock = lock_briefly(self.lock.as_ref()?);
        let ends = &self.ends;
        Some(Ages { _lock, ends, slots })
    }

    /// Whether every place is taken, and no object can be replaced. A waiter is woken when that ends.
    #[inline]
    pub(super) fn has_no_place(&self, slots: &Slots) -> bool {
        let has_none = || self.is_full() && self.ends.load(Relaxed) == EMPTY;
        // An object leaves the list and gives up its place in two steps, under the lock.
        has_none() && self.ages(slots).is_none_or(|_locked| has_none())
    }

    /// Takes a free place, or else that of the oldest object.
    #[inline]
    pub(super) fn claim(&self, slots: &Slots) -> Option<Place> {
        let take = |taken| (taken < self.most).then_some(taken + 1);
        // Acquire pairs with the Release in `leave`: whoever sees the object that gets this place
        // live also sees that the one which had it has ended.
        let take = || self.taken.try_update(Acquire, Relaxed, take).ok();
        if take().is_some() {
            return Some(Place::Free);
        }
        let mut ages = self.ages(slots)?;
        if take().is_some() {
            return Some(Place::Free);
        }
        let oldest = slots.get(ages.links(NONE)[1])?;
        // It is not reused while it is in the list, so the word still has its generation.
        let key = oldest.load(Relaxed).key(oldest.index);
        ages.unlink(oldest.index);
        Some(Place::Of(key))
    }

    /// Gives up the place of a lease.
    #[inline]
    pub(super) fn leave(&self) {
        // Release pairs with the Acquire in `claim`.
        self.taken.fetch_sub(1, Release);
    }

    /// Gives up the place of an object that has ended, unless a spawn has taken that over. Returns
    /// whether it has.
    ///
    /// # Safety
    ///
    /// The caller must have ended the object of this slot of `slots`, and still own it.
    #[inline]
    pub(super) unsafe fn leave_ended(&self, slots: &Slots, slot: Slot<'_>) -> bool {
        // SAFETY: passed on to the caller.
        let is_linked = || unsafe { cell(slot) }.load(Relaxed) != UNLINKED;
        // Only publishing links it, so the first look spares the spawn that replaces it the lock.
        if self.replaces_oldest() && !is_linked() {
            return false;
        }
        let mut ages = self.ages(slots);
        match &mut ages {
            Some(_) if !is_linked() => return false,
            Some(ages) => ages.unlink(slot.index),
            None => {}
        }
        self.leave();
        true
    }

    /// For a load: empties the list, and takes this many places.
    pub(super) fn reset<'a>(&'a self, taken: usize, slots: &'a Slots) -> Option<Ages<'a>> {
        // The lock comes first, or a racing spawn would find the pool full with nothing to replace.
        let ages = self.ages(slots);
        self.taken.store(taken, Relaxed);
        self.ends.store(EMPTY, Relaxed);
        ages
    }
}

/// # Safety
///
/// The slot must have an object that stays while the cell is in use.
#[inline]
pub(super) unsafe fn cell(slot: Slot<'_>) -> &AtomicU64 {
    // SAFETY: `trim` frees no column of a page that has an object.
    unsafe { slot.cell(Column::Age) }.expect("it is provided before a place is claimed")
}

/// The list, locked.
pub(crate) struct Ages<'a> {
    _lock: MutexGuard<'a, ()>,
    ends: &'a AtomicU64,
    slots: &'a Slots,
}

impl Ages<'_> {
    /// The cell of a slot that is in the list, or on its way in.
    #[inline]
    fn cell(&self, index: u32) -> &AtomicU64 {
        if index == NONE {
            return self.ends;
        }
        // SAFETY: whoever links a slot owns it, and whoever ends its object unlinks it before giving
        // it up. The lock has made the page visible.
        unsafe { cell(self.slots.owned(index)) }
    }

    /// A slot's neighbours, the older first.
    #[inline]
    fn links(&self, index: u32) -> [u32; 2] {
        let bits = self.cell(index).load(Relaxed);
        [bits as u32, (bits >> 32) as u32]
    }

    /// Makes `to` the neighbour of `index` on one side.
    #[inline]
    fn point(&mut self, index: u32, side: usize, to: u32) {
        let (cell, shift) = (self.cell(index), 32 * side);
        let other = cell.load(Relaxed) & !(u64::from(u32::MAX) << shift);
        cell.store(other | u64::from(to) << shift, Relaxed);
    }

    /// Adds the newest object.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must have a place and be live before the list is unlocked.
    #[inline]
    pub(super) unsafe fn push(&mut self, index: u32) {
        let newest = self.links(NONE)[0];
        (self.cell(index)).store(u64::from(NONE) << 32 | u64::from(newest), Relaxed);
        self.point(newest, 1, index);
        self.point(NONE, 0, index);
    }

    #[inline]
    fn unlink(&mut self, index: u32) {
        let [older, newer] = self.links(index);
        self.point(older, 1, newer);
        self.point(newer, 0, older);
        self.cell(index).store(UNLINKED, Relaxed);
    }

    /// The slots, the oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        let some = |index| (index != NONE).then_some(index);
        iter::successors(some(self.links(NONE)[1]), move |&it| {
            some(self.links(it)[1])
        })
    }
}
