//! A lock-free bag of indices that stays fast when their links are scattered and cold.
//!
//! Following a [`Stack`]'s links costs one cache miss after another. So a bag packs whole batches
//! into *magazines*, after Bonwick's, which are read in one go, and links only what is left over.
//! If no magazine is free, the indices are linked instead, so a push neither fails nor allocates.
//!
//! The magazines form a second stack, whose top is a *position*: a magazine's number, and how much
//! of it has been taken. So part of a magazine is popped with one compare-and-swap, and a thread
//! that is preempted holds no more indices than it asked for. Whoever takes a magazine's last index
//! frees the magazine.

use std::{array, iter};

use super::arena::{Arena, Linked};
use super::memory::try_push;
use super::stack::{Batch, Link, Links, NIL, Stack};
use crate::error::Error;
use crate::sync::shrunk;

/// Indices in a magazine.
const LEN: usize = shrunk(32, 2);

struct Magazine {
    /// In a bag, the position that comes after this magazine. Otherwise the next free magazine.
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

/// The magazines that a pool's bags share.
#[derive(Default)]
pub(crate) struct Magazines(Arena<Magazine>);

impl Magazines {
    /// Allocates as many magazines as this many indices would fill.
    pub(crate) fn provide(&self, indices: u32) -> Result<(), Error> {
        match indices / LEN as u32 {
            0 => Ok(()),
            count => self.0.reserve(count),
        }
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.0.allocated_bytes()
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
    /// The indices that are linked one by one. These are popped first.
    loose: Stack,
    /// The magazines.
    packed: Stack,
}

impl Bag {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.loose.is_empty() && self.packed.is_empty()
    }

    /// Pushes indices that the caller owns.
    #[inline]
    pub(crate) fn push(&self, links: &impl Links, magazines: &Magazines, mut indices: &[u32]) {
        while let Some((rest, last)) = indices.split_last_chunk::<LEN>()
            && self.pack(magazines, last)
        {
            indices = rest;
        }
        self.loose.push(links, indices);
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

    /// Replaces the contents of `batch` with up to `max` indices if `allowed`, and returns whether
    /// there are any. `allowed` is called as in [`Stack::pop_if`].
    #[inline]
    pub(crate) fn pop_if(
        &self,
        links: &impl Links,
        magazines: &Magazines,
        max: usize,
        batch: &mut Batch,
        allowed: impl Fn() -> bool + Copy,
    ) -> bool {
        self.loose.pop_if(links, max, batch, allowed);
        if !batch.is_empty() {
            return true;
        }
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
            batch.clear();
            return false;
        };
        if position as usize % LEN + batch.len() == LEN {
            // Earlier poppers have finished reading this magazine: our load of the head acquired
            // the Release of their `Stack::cut`.
            magazines.0.free(&[position / LEN as u32]);
        }
        true
    }

    /// Fills a bag that is not shared yet with the indices of `original` that `take` accepts, laid
    /// out in the same way. If other threads are using `original`, `take` may be offered any index,
    /// and `limit` keeps the walk finite.
    pub(crate) fn copy_from<L: Links>(
        &self,
        links: &impl Links,
        magazines: &Magazines,
        (original, original_links, original_magazines): (&Self, &L, &Magazines),
        limit: usize,
        mut take: impl FnMut(u32) -> bool,
    ) -> Result<(), Error> {
        let (mut position, mut batches) = (original.packed.top(), Vec::new());
        while position != NIL
            && batches.len() < limit
            && let Some((magazine, cells)) = original_magazines.at(position)
        {
            let indices = cells.iter().map(Link::get).filter(|&index| take(index));
            try_push(&mut batches, indices.collect::<Batch>())?;
            position = magazine.below.get();
        }
        for batch in batches.iter().rev().filter(|batch| !batch.is_empty()) {
            if !self.pack(magazines, batch) {
                self.loose.push(links, batch);
            }
        }
        let hints = original.loose.peek(original_links);
        let hints = hints.take(limit);
        self.loose
            .push_each(links, hints.filter(|&index| take(index)));
        Ok(())
    }
}
