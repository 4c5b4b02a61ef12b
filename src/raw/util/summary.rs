//! A lock-free set that says which of many containers *may* hold something.
//!
//! It lets a search skip empty containers. It may name one that is empty, but it never leaves out
//! one that was filled before the search began, wherever other threads have stopped.
//!
//! Whoever fills a container [inserts](Summary::insert) its number afterwards, which is only a load
//! if the number is there already. Taking a number out is the hard part, since the container may be
//! filled at the same moment. So [`remove_if`](Summary::remove_if) first turns the number from
//! *present* to *in doubt*, which searches still visit, and only then looks at the container. Each
//! side has a `SeqCst` fence between its write and its read, as in Dekker's algorithm: either the
//! remover sees what was put in, or the filler sees that it must insert again.

use std::iter;
use std::ops::Range;

use super::counter::Counter;
use super::table::Table;
use crate::error::Error;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{AtomicU64, AtomicUsize, fence, fence_after_rmw};

/// Numbers in a word. Its low half says which are present, and its high half which are in doubt.
const WIDTH: u32 = 32;

#[derive(Default)]
pub(crate) struct Summary {
    /// The first word is inline, so that a small pool allocates nothing here.
    first: AtomicU64,
    rest: Table<AtomicU64, 512>,
    /// An upper bound on how many numbers are present or in doubt.
    members: AtomicUsize,
    /// Where [`ascending`](Self::ascending) starts. The containers below it are empty, unless a
    /// race has left it too high, which is why that search wraps round.
    lowest: Counter,
}

impl Summary {
    /// Makes room for the numbers up to `number`.
    pub(crate) fn cover(&self, number: u32) -> Result<(), Error> {
        match number / WIDTH {
            0 => Ok(()),
            word => self.rest.get_or_grow(word - 1, || 0).map(drop),
        }
    }

    /// The word that a number is in, or `None` if [`cover`](Self::cover) has not made room for it.
    #[inline]
    fn word(&self, number: u32) -> Option<&AtomicU64> {
        match number / WIDTH {
            0 => Some(&self.first),
            word => self.rest.get(word - 1),
        }
    }

    /// The word of a number that is covered, and the bit that says that it is present.
    #[inline]
    fn place(&self, number: u32) -> (&AtomicU64, u64) {
        let word = self.word(number).expect("the number is covered");
        (word, 1 << (number % WIDTH))
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.rest.allocated_bytes()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.members.load(Relaxed) == 0
    }

    /// Adds a number that is covered. If `remove_if` can race with this, the caller must pass a
    /// `SeqCst` fence between filling the container and this call.
    #[inline]
    pub(crate) fn insert(&self, number: u32) {
        let (word, present) = self.place(number);
        // Acquire pairs with the Release in `insert_absent`: `members` counts the number.
        if word.load(Acquire) & present == 0 {
            self.insert_absent(word, present);
        }
        if (number as usize) < self.lowest.get() {
            self.lowest.set(number as usize);
        }
    }

    #[inline(never)]
    fn insert_absent(&self, word: &AtomicU64, present: u64) {
        self.members.fetch_add(1, Relaxed);
        // Release pairs with the Acquires here and in `insert`: whoever set the bit has counted it,
        // so taking our own count back does not bring `members` to zero.
        if word.fetch_or(present, AcqRel) & (present | present << WIDTH) != 0 {
            self.members.fetch_sub(1, Relaxed);
        }
    }

    /// Takes a number out if `is_empty` says so of its container, and nobody else is trying to.
    pub(crate) fn remove_if(&self, number: u32, is_empty: impl FnOnce() -> bool) {
        let (word, present) = self.place(number);
        let doubted = present << WIDTH;
        let doubt =
            |word| (word & (present | doubted) == present).then_some(word ^ present ^ doubted);
        if word.try_update(Relaxed, Relaxed, doubt).is_err() {
            return;
        }
        // Pairs with the fence before `insert`: see the top of this file.
        fence_after_rmw();
        let kept = if is_empty() { 0 } else { present };
        // Acquires from whoever emptied the container, and releases that to the fences in
        // `Shards::version`. So a search that skips this container is ordered after the emptying,
        // as it would be if it had looked.
        fence(AcqRel);
        let before = word.update(Relaxed, Relaxed, |word| word ^ doubted | kept);
        if (before | kept) & present == 0 {
            self.members.fetch_sub(1, Relaxed);
        }
    }

    /// The lowest member in `range`.
    #[inline]
    pub(crate) fn first_in(&self, mut range: Range<u32>) -> Option<u32> {
        while range.start < range.end {
            let word = self.word(range.start)?.load(Relaxed);
            let later = (word | word >> WIDTH) as u32 >> (range.start % WIDTH);
            if later != 0 {
                return Some(range.start + later.trailing_zeros()).filter(|&n| n < range.end);
            }
            range.start += WIDTH - range.start % WIDTH;
        }
        None
    }

    /// The members in `range`, in order.
    #[inline]
    pub(crate) fn iter(&self, mut range: Range<u32>) -> impl Iterator<Item = u32> {
        iter::from_fn(move || {
            let member = self.first_in(range.clone())?;
            range.start = member + 1;
            Some(member)
        })
    }

    /// The members below `end`, for a search that empties each container that it goes past. It
    /// starts where the last one stopped, or at the lowest number inserted since, and wraps round.
    #[inline]
    pub(crate) fn ascending(&self, end: u32) -> impl Iterator<Item = u32> {
        let start = end.min(self.lowest.get() as u32);
        let mut members = self.iter(start..end).chain(self.iter(0..start));
        iter::from_fn(move || {
            let member = (!self.is_empty()).then(|| members.next())??;
            if member as usize != self.lowest.get() {
                self.lowest.set(member as usize);
            }
            Some(member)
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_a_sorted_set() {
        const END: u32 = 5_000;
        let mut rng = fastrand::Rng::with_seed(1);
        let (summary, mut model) = (Summary::default(), BTreeSet::new());
        summary.cover(END - 1).unwrap();
        for _ in 0..2_000 {
            for number in (0..rng.u32(..3)).map(|_| rng.u32(..END)) {
                summary.insert(number);
                model.insert(number);
            }
            for number in summary.ascending(END).take(rng.usize(..4)) {
                assert_eq!(model.pop_first(), Some(number));
                summary.remove_if(number, || false);
                assert_eq!(summary.first_in(0..END), Some(number));
                summary.remove_if(number, || true);
            }
            let range = rng.u32(..END / 2)..rng.u32(END / 2..END);
            assert!(summary.iter(range.clone()).eq(model.range(range).copied()));
            assert_eq!(summary.is_empty(), model.is_empty());
        }
    }

    #[test]
    fn a_number_in_doubt_is_found_and_may_be_inserted_again() {
        let summary = Summary::default();
        summary.cover(40).unwrap();
        summary.insert(40);
        summary.remove_if(40, || {
            assert_eq!(summary.ascending(41).next(), Some(40));
            summary.insert(40);
            true
        });
        assert_eq!(summary.first_in(0..41), Some(40));
        summary.remove_if(40, || true);
        assert!(summary.is_empty());
    }
}
