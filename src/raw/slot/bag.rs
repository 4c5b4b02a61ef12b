//! A lock-free stack of slot indices that stays fast when the slots are scattered and cold.
//!
//! Following a [`Stack`]'s links costs one cache miss after another. So a pile packs whole batches
//! into *magazines*, which are read in one go, and links only what is left over. The pool sets aside
//! enough magazines for all its slots. If none is free after all, the indices are linked instead, so
//! a push neither fails nor allocates.
//!
//! The packed stack's top is a *position*: a magazine and how much of it has been taken. Any number
//! of indices is therefore popped with one compare-and-swap, and a thread that stops holds no more
//! than it asked for. Whoever takes a magazine's last index frees it.

use std::{array, iter};

use super::pages::Slots;
use crate::error::Error;
use crate::raw::util::arena::{Arena, Linked};
use crate::raw::util::memory::try_push;
use crate::raw::util::stack::{Batch, Link, NIL, Stack};
use crate::sync::shrunk;

/// Indices in a magazine.
const LEN: usize = shrunk(32, 2);

struct Magazine {
    /// The position under it, or the next free magazine.
    below: Link,
    cells: [Link; LEN],
}

impl Default for Magazine {
    fn default() -> Self {
        Self {
            below: Link::default(),
            cells: array::from_fn(|_| Link::default()),
        }
    }
}

impl Linked for Magazine {
    fn link(&self) -> &Link {
        &self.below
    }
}

/// The magazines that a pool's piles share.
#[derive(Default)]
pub(crate) struct Magazines(Arena<Magazine>);

impl Magazines {
    /// Sets aside enough for this many slots.
    pub(crate) fn provide(&self, slots: u32) -> Result<(), Error> {
        match slots / LEN as u32 {
            0 => Ok(()),
            count => self.0.reserve(count),
        }
    }

    /// The magazine of a position, and the cells from there on.
    #[inline]
    fn at(&self, position: u32) -> Option<(&Magazine, &[Link])> {
        let magazine = self.0.get(position / LEN as u32)?;
        Some((magazine, &magazine.cells[position as usize % LEN..]))
    }
}

#[derive(Default)]
pub(crate) struct Bag {
    /// It is popped first.
    loose: Stack,
    packed: Stack,
}

impl Bag {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.loose.is_empty() && self.packed.is_empty()
    }

    /// Changes with every push.
    pub(crate) fn version(&self) -> u64 {
        u64::from(self.loose.version()) + u64::from(self.packed.version())
    }

    /// Pushes indices that the caller owns. Of these, the first will be popped first.
    #[inline]
    pub(crate) fn push<T>(&self, slots: &Slots<T>, mut indices: &[u32]) {
        while let Some((rest, last)) = indices.split_last_chunk::<LEN>()
            && self.pack(&slots.magazines, last)
        {
            indices = rest;
        }
        self.loose.push(slots, indices);
    }

    /// Pushes up to a magazine of indices, or returns false if none is free.
    #[inline]
    fn pack(&self, magazines: &Magazines, indices: &[u32]) -> bool {
        let Some(number) = magazines.0.allocate_reserved() else {
            return false;
        };
        let (magazine, start) = (&magazines.0[number], LEN - indices.len());
        iter::zip(&magazine.cells[start..], indices).for_each(|(cell, &index)| cell.set(index));
        self.packed
            .push_linked(number * LEN as u32 + start as u32, &magazine.below);
        true
    }

    #[inline]
    pub(crate) fn pop_one<T>(&self, slots: &Slots<T>) -> Option<u32> {
        if self.is_empty() {
            return None;
        }
        let mut batch = Batch::new();
        self.pop(slots, 1, &mut batch);
        batch.pop()
    }

    /// Replaces the contents of `batch` with up to `max` indices, and with none only if it is empty.
    #[inline]
    pub(crate) fn pop<T>(&self, slots: &Slots<T>, max: usize, batch: &mut Batch) {
        self.pop_if(slots, max, batch, || true);
    }

    /// As `pop`, if `allowed`. That is asked after the indices that are taken were pushed.
    #[inline]
    pub(crate) fn pop_if<T>(
        &self,
        slots: &Slots<T>,
        max: usize,
        batch: &mut Batch,
        allowed: impl Fn() -> bool + Copy,
    ) {
        self.loose.pop_if(slots, max, batch, allowed);
        if !batch.is_empty() {
            return;
        }
        let magazines = &slots.magazines;
        let taken = self.packed.cut(|position| {
            batch.clear();
            let (magazine, cells) = magazines.at(position).filter(|_| allowed())?;
            batch.extend(cells.iter().take(max).map(Link::get));
            let emptied = max >= cells.len();
            Some(if emptied {
                magazine.below.get()
            } else {
                position + max as u32
            })
        });
        let Some(position) = taken else {
            return batch.clear();
        };
        if position as usize % LEN + batch.len() == LEN {
            // Those who took from it earlier have finished reading: we have acquired their cuts.
            magazines.0.free(&[position / LEN as u32]);
            magazines.0.prefetch(self.packed.top() / LEN as u32);
        }
    }

    /// Fills a pile that is not shared yet with the indices of `original` that `take` accepts, laid
    /// out in the same way. If other threads are using `original`, `take` may be offered any index.
    pub(crate) fn copy_from<T>(
        &self,
        slots: &Slots<T>,
        (original, original_slots): (&Self, &Slots<T>),
        mut take: impl FnMut(u32) -> bool,
    ) -> Result<(), Error> {
        let (mut position, mut batches) = (original.packed.top(), Vec::new());
        while position != NIL
            && batches.len() < slots.len() as usize
            && let Some((magazine, cells)) = original_slots.magazines.at(position)
        {
            let indices = cells.iter().map(Link::get);
            try_push(
                &mut batches,
                indices.filter(|&index| take(index)).collect::<Batch>(),
            )?;
            position = magazine.below.get();
        }
        for batch in batches.iter().rev().filter(|batch| !batch.is_empty()) {
            if !self.pack(&slots.magazines, batch) {
                self.loose.push(slots, batch);
            }
        }
        let hints = original
            .loose
            .peek(original_slots)
            .take(slots.len() as usize);
        self.loose
            .push_each(slots, hints.filter(|&index| take(index)));
        Ok(())
    }
}
