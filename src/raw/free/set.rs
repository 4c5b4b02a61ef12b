//! A set of free slots: a bitmap in each page, under a [`Summary`] of the pages.
//!
//! A set bit stands for the slot. Setting it gives the slot up, and whoever clears it owns the
//! slot, so there is no ABA problem, and one read-modify-write moves a whole group. Searches take
//! the lowest slots first, which keeps the live objects together and lets the high pages run empty.

use std::iter;
use std::ops::ControlFlow;

use crate::error::Error;
use crate::raw::slot::pages::{Free, Slot, Slots};
use crate::raw::util::summary::Summary;
use crate::sync::Ordering::{AcqRel, Relaxed, Release};
use crate::sync::{AtomicU32, fence_after_rmw};

/// Some slots of one group, which their holder owns.
pub(crate) struct Group<'a, T> {
    pub(crate) first: Slot<'a, T>,
    pub(crate) bits: u32,
}

impl<'a, T> Group<'a, T> {
    #[inline]
    pub(crate) fn of(slot: Slot<'a, T>) -> Self {
        let (first, bits) = (slot.group(), slot.bit());
        Self { first, bits }
    }

    /// How far each slot is from the first of the group, in order.
    #[inline]
    pub(crate) fn offsets(&self) -> impl Iterator<Item = usize> + use<T> {
        let mut bits = self.bits;
        iter::from_fn(move || {
            let offset = (bits != 0).then(|| bits.trailing_zeros())?;
            bits &= bits - 1;
            Some(offset as usize)
        })
    }

    /// The lowest slot. There must be one.
    #[inline]
    pub(crate) fn lowest(&self) -> Slot<'a, T> {
        self.first.plus(self.bits.trailing_zeros() as usize)
    }
}

pub(crate) struct FreeSet {
    kind: Free,
    pages: Summary,
}

impl FreeSet {
    pub(crate) fn new(kind: Free) -> Self {
        let pages = Summary::default();
        Self { kind, pages }
    }

    /// Makes room for a page, before any of its slots has an owner.
    pub(crate) fn cover(&self, page: u32) -> Result<(), Error> {
        self.pages.cover(page)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.pages.allocated_bytes()
    }

    /// True only if the set is empty. It can stay false for an empty set until a search has found
    /// that out.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// The slots of a group that are in the set, without taking them.
    #[inline]
    pub(crate) fn peek<T>(&self, group: Slot<'_, T>) -> u32 {
        group.free_bits(self.kind).load(Relaxed)
    }

    #[inline]
    pub(crate) fn contains<T>(&self, slot: Slot<'_, T>) -> bool {
        self.peek(slot) & slot.bit() != 0
    }

    #[inline]
    pub(crate) fn insert<T>(&self, group: Group<'_, T>) {
        // Release pairs with the Acquire in `take_bits`, and hands the slots over.
        (group.first.free_bits(self.kind)).fetch_or(group.bits, Release);
        // Pairs with the fence in `Summary::remove_if`.
        fence_after_rmw();
        self.pages.insert(group.first.page_number());
    }

    /// Inserts slots that the caller owns. Consecutive ones of the same group take one
    /// read-modify-write together.
    #[inline]
    pub(crate) fn insert_each<'a, T: 'a>(&self, slots: impl Iterator<Item = Slot<'a, T>>) {
        let mut open: Option<Group<'a, T>> = None;
        for slot in slots {
            match &mut open {
                Some(group) if group.first.index() == slot.group().index() => {
                    group.bits |= slot.bit()
                }
                _ => open
                    .replace(Group::of(slot))
                    .into_iter()
                    .for_each(|group| self.insert(group)),
            }
        }
        open.into_iter().for_each(|group| self.insert(group));
    }

    /// Takes slots from the group that starts at `first`. `pick` is given the mask of those that
    /// are in the set, and returns the mask of those to take.
    #[inline]
    pub(crate) fn take<'a, T>(
        &self,
        slots: &Slots<T>,
        first: Slot<'a, T>,
        pick: impl Fn(u32) -> u32,
    ) -> Option<Group<'a, T>> {
        let bits = take_bits(first.free_bits(self.kind), pick)?;
        note_in_use(slots, first);
        Some(Group { first, bits })
    }

    /// Goes through the groups from the lowest up, takes what `pick` chooses from each, and passes
    /// that to `receive` until it breaks. `receive` may continue only if `pick` chose all that the
    /// group had, because [`Summary::ascending`] assumes that the pages it goes past are left
    /// empty.
    #[inline]
    pub(crate) fn take_lowest<'a, T>(
        &self,
        slots: &'a Slots<T>,
        pick: impl Fn(u32) -> u32 + Copy,
        mut receive: impl FnMut(Group<'a, T>) -> ControlFlow<()>,
    ) {
        let pages = self.pages.ascending(slots.pages());
        for page in pages.filter_map(|number| slots.page(number)) {
            let (words, mut found) = (page.page_free_bits(self.kind), false);
            let flow = words.iter().enumerate().try_for_each(|(number, word)| {
                let Some(bits) = take_bits(word, pick) else {
                    return ControlFlow::Continue(());
                };
                found = true;
                let first = page.plus(number * Slots::<T>::GROUP);
                receive(Group { first, bits })
            });
            if found {
                note_in_use(slots, page);
            } else {
                // Only a search that finds nothing removes the page, not the one that empties it.
                // So a page that is emptied and refilled in every frame stays in the summary.
                let is_empty = || words.iter().all(|word| word.load(Relaxed) == 0);
                self.pages.remove_if(page.page_number(), is_empty);
            }
            if flow.is_break() {
                return;
            }
        }
    }

    /// Takes one slot of the lowest group that has any: the first at or after bit `start`, wrapping
    /// round.
    #[inline]
    pub(crate) fn take_one<'a, T>(&self, slots: &'a Slots<T>, start: u32) -> Option<Slot<'a, T>> {
        let pick = |free: u32| 1_u32.rotate_left(start + free.rotate_right(start).trailing_zeros());
        Some(self.take_first(slots, pick)?.lowest())
    }

    /// Takes what `pick` chooses from the lowest group that has any slot. `pick` must choose at
    /// least one.
    #[inline]
    pub(crate) fn take_first<'a, T>(
        &self,
        slots: &'a Slots<T>,
        pick: impl Fn(u32) -> u32 + Copy,
    ) -> Option<Group<'a, T>> {
        let mut taken = None;
        self.take_lowest(slots, pick, |group| {
            taken = Some(group);
            ControlFlow::Break(())
        });
        taken
    }

    /// Drains the set from the highest slot down. Each slot is taken only when the iterator yields
    /// it.
    pub(crate) fn drain_down<'a, T>(
        &'a self,
        slots: &'a Slots<T>,
    ) -> impl Iterator<Item = Slot<'a, T>> {
        let groups = slots.each_page().rev().flat_map(|page| page.groups().rev());
        groups.flat_map(move |first| {
            let highest = move || self.take(slots, first, |free| 1 << free.ilog2());
            // Others may keep putting slots back, and must not keep this going for ever.
            let taken = iter::from_fn(highest).take(Slots::<T>::GROUP);
            taken.map(|group| group.lowest())
        })
    }
}

/// Picks the lowest slot, and those that follow it with no gap.
#[inline]
pub(crate) fn lowest_stretch(bits: u32) -> u32 {
    bits & !bits.wrapping_add(lowest(bits))
}

/// Picks the lowest slot.
#[inline]
pub(crate) fn lowest(bits: u32) -> u32 {
    bits & bits.wrapping_neg()
}

/// Clears the bits that `pick` chooses from those that are set, and returns them if there are any.
#[inline]
fn take_bits(word: &AtomicU32, pick: impl Fn(u32) -> u32) -> Option<u32> {
    let take = |free| (free != 0 && pick(free) != 0).then(|| free & !pick(free));
    // Acquire pairs with the Release in `insert`, and Release with the fence in `Shards::version`.
    word.try_update(AcqRel, Relaxed, take).ok().map(&pick)
}

/// Makes sure that scans visit a page. It must be called after slots are taken from the page, and
/// before any of them is published.
#[inline]
fn note_in_use<T>(slots: &Slots<T>, page: Slot<'_, T>) {
    // Pairs with the fence in `Summary::remove_if`, for a scan that has found the page free.
    fence_after_rmw();
    slots.in_use.insert(page.page_number());
}
