//! A Treiber stack of indices, threaded through one link for each index.
//!
//! It moves many indices with one compare-and-swap. A push links them up first. A pop walks the
//! links before it owns them, which is harmless because they are atomics in memory that is never
//! freed. If the head changes meanwhile, the pop starts again.
//!
//! The head carries a count of pushes. An index can come back to the top only through a push, so
//! the count defeats ABA unless a thread sleeps through an exact multiple of 2³² pushes.

use std::{iter, mem};

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64, shrunk};

/// Indices stay below this, which leaves the top two bits of a `u32` for tags.
pub(crate) const INDEX_LIMIT: u32 = 1 << 30;

/// The most indices that move in one step.
pub(crate) const BATCH: usize = shrunk(64, 2);

/// Indices on their way from one container to another.
pub(crate) type Batch = arrayvec::ArrayVec<u32, BATCH>;

/// No index.
pub(crate) const NIL: u32 = u32::MAX;

/// An index or [`NIL`], which is the default.
#[derive(Debug)]
pub(crate) struct Link(pub(crate) AtomicU32);

impl Default for Link {
    fn default() -> Self {
        Self(AtomicU32::new(NIL))
    }
}

impl Link {
    /// Reads it with no ordering of its own.
    #[inline]
    pub(crate) fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    /// Writes it with no ordering of its own.
    #[inline]
    pub(crate) fn set(&self, index: u32) {
        self.0.store(index, Relaxed);
    }
}

/// Where a stack's links are kept.
pub(crate) trait Links {
    /// Returns a function from an index to its link. That must find any index that this thread
    /// owns, or whose push it has acquired. It gives `None` for [`NIL`], and may do so for an index
    /// that came from a racing read.
    fn finder<'a>(&'a self) -> impl Fn(u32) -> Option<&'a Link>;
}

/// The top index in the low half, and the count of pushes in the high half.
#[derive(Clone, Copy)]
struct Head(u64);

impl Head {
    const fn new(top: u32, pushes: u32) -> Self {
        Self((pushes as u64) << 32 | top as u64)
    }

    const fn top(self) -> u32 {
        self.0 as u32
    }

    const fn pushes(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

#[derive(Debug)]
pub(crate) struct Stack(AtomicU64);

impl Default for Stack {
    fn default() -> Self {
        Self(AtomicU64::new(Head::new(NIL, 0).0))
    }
}

impl Stack {
    #[inline]
    fn head(&self) -> Head {
        // Acquire pairs with the Release in `push_linked`, which hands over the links and whatever
        // their indices name, and with the Release in `cut`.
        Head(self.0.load(Acquire))
    }

    #[inline]
    pub(crate) fn top(&self) -> u32 {
        self.head().top()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.top() == NIL
    }

    /// Pushes indices that the caller owns. The first of them ends up on top.
    #[inline]
    pub(crate) fn push(&self, links: &impl Links, indices: &[u32]) {
        self.push_each(links, indices.iter().copied());
    }

    /// As `push`, for an iterator.
    #[inline]
    pub(crate) fn push_each(&self, links: &impl Links, mut indices: impl Iterator<Item = u32>) {
        let Some(first) = indices.next() else { return };
        let find = links.finder();
        let link = |index| find(index).expect("an owned index has a link");
        let last = indices.fold(link(first), |last, index| {
            last.set(index);
            link(index)
        });
        self.push_linked(first, last);
    }

    /// Pushes a chain that is linked up already. `first` is its first index, and `last` is the link
    /// of its last.
    #[inline]
    pub(crate) fn push_linked(&self, first: u32, last: &Link) {
        // Release pairs with the Acquire in `head`. Every change of the head is a
        // read-modify-write, so whoever pops also acquires the pushes below this one.
        self.0.update(Release, Relaxed, |head| {
            last.set(Head(head).top());
            Head::new(first, Head(head).pushes().wrapping_add(1)).0
        });
    }

    #[inline]
    pub(crate) fn pop_one(&self, links: &impl Links) -> Option<u32> {
        self.cut(|top| links.finder()(top).map(Link::get))
    }

    /// Takes the whole stack, and returns its top. The links lead from there to [`NIL`].
    pub(crate) fn take_all(&self) -> u32 {
        self.cut(|_| Some(NIL)).unwrap_or(NIL)
    }

    /// Replaces the contents of `batch` with up to `max` indices, the top one first.
    #[inline]
    pub(crate) fn pop(&self, links: &impl Links, max: usize, batch: &mut Batch) {
        self.pop_if(links, max, batch, || max > 0);
    }

    /// As `pop`, but takes nothing unless `allowed` returns true. That is called after each load of
    /// the head, so every index that is taken was pushed before the call that allowed it.
    #[inline]
    pub(crate) fn pop_if(
        &self,
        links: &impl Links,
        max: usize,
        batch: &mut Batch,
        allowed: impl Fn() -> bool,
    ) {
        let taken = self.cut(|mut rest| {
            let find = allowed().then(|| links.finder())?;
            let walk = iter::from_fn(|| {
                let below = find(rest)?.get();
                Some(mem::replace(&mut rest, below))
            });
            batch.clear();
            batch.extend(walk.take(max));
            Some(rest)
        });
        if taken.is_none() {
            batch.clear();
        }
    }

    /// The compare-and-swap loop behind every pop. `below` is given the top and returns the new
    /// top, or `None` to give up. Returns the old top, or `None` if nothing was popped.
    ///
    /// `below` may run several times, and only what it read in its last run is valid.
    #[inline]
    pub(crate) fn cut(&self, mut below: impl FnMut(u32) -> Option<u32>) -> Option<u32> {
        loop {
            let head = self.head();
            let top = Some(head.top()).filter(|&top| top != NIL)?;
            let cut = Head::new(below(top)?, head.pushes());
            // Release pairs with the Acquire in `head`: our reads are over before anyone reuses
            // what we have read.
            if self
                .0
                .compare_exchange(head.0, cut.0, Release, Relaxed)
                .is_ok()
            {
                return Some(top);
            }
        }
    }

    /// The indices from the top down, without taking them. If another thread is using the stack,
    /// this can yield any index and may never end.
    pub(crate) fn peek<'a>(&self, links: &'a impl Links) -> impl Iterator<Item = u32> + 'a {
        let (mut next, find) = (self.head().top(), links.finder());
        iter::from_fn(move || {
            let below = find(next)?.get();
            Some(mem::replace(&mut next, below))
        })
    }
}
