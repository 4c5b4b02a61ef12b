//! A lock-free set that says which of many containers *may* hold something.
//!
//! It lets a search skip empty containers. It may name one that is empty, but it never leaves out
//! one that was filled before the search began, wherever other threads have stopped.

use std::ops::Range;
use std::{hint, iter};

use super::table::Table;
use crate::error::Error;
use crate::sync::Ordering::{AcqRel, Relaxed};
use crate::sync::{AtomicU64, fence, fence_after_rmw};

/// The flags in a word.
pub(super) const WIDTH: u32 = 32;

/// How many numbers share a flag of the upper level.
const GROUP: u32 = 8 * WIDTH;

/// A word of flags. Its low half says which are raised, and its high half which are in doubt.
///
/// Whoever fills a container raises its flag afterwards, which is only a load if it is raised
/// already. Lowering is the hard part, since the container may be filled at the same moment. So the
/// flag is first put in doubt, which searches treat as raised, and only then is the container
/// looked at.
#[derive(Default)]
struct Flags(AtomicU64);

impl Flags {
    /// Those that are raised or in doubt.
    #[inline]
    fn get(&self) -> u32 {
        let word = self.0.load(Relaxed);
        (word | word >> WIDTH) as u32
    }

    #[inline]
    fn raise(&self, flags: u32) {
        // Pairs with the fence in `lower_if`: either that thread sees what the caller has put in
        // the container, or this one sees the flag in doubt and raises it again.
        fence_after_rmw();
        if !self.0.load(Relaxed) as u32 & flags != 0 {
            self.0.fetch_or(flags.into(), Relaxed);
        }
    }

    /// Lowers a flag if `is_empty` says so of its container, and nobody else is trying to.
    fn lower_if(&self, flag: u32, is_empty: impl FnOnce() -> bool) {
        let (raised, doubted) = (1_u64 << flag, 1_u64 << WIDTH << flag);
        let doubt = |word| (word & (raised | doubted) == raised).then_some(word ^ raised ^ doubted);
        if self.0.try_update(Relaxed, Relaxed, doubt).is_err() {
            return;
        }
        // Pairs with the fence in `raise`.
        fence_after_rmw();
        let kept = if is_empty() { 0 } else { raised };
        // Acquires from whoever emptied the container, and releases that to the fence in
        // `Shards::version`. So a search that skips the container is ordered after the emptying,
        // as it would be if it had looked.
        fence(AcqRel);
        self.0
            .update(Relaxed, Relaxed, |word| word ^ doubted | kept);
    }
}

/// Two levels of flags, so that one load most often tells that it is empty.
#[derive(Default)]
pub(crate) struct Summary {
    /// The first word of the upper level, which covers a set of eight million.
    top: Flags,
    more_tops: Table<Flags, 128>,
    words: Table<Flags, 128>,
}

impl Summary {
    /// Makes room for the numbers up to `number`.
    pub(crate) fn cover(&self, number: u32) -> Result<(), Error> {
        if let Some(top) = (number / GROUP / WIDTH).checked_sub(1) {
            self.more_tops.get_or_grow(top, || 0)?;
        }
        self.words.get_or_grow(number / WIDTH, || 0).map(drop)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.words.allocated_bytes() + self.more_tops.allocated_bytes()
    }

    /// True only if it is empty.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.top.get() == 0 && self.more_tops.len() == 0
    }

    /// The word of the upper level that has a group's flag.
    #[inline]
    fn top(&self, group: u32) -> Option<&Flags> {
        match (group / WIDTH).checked_sub(1) {
            None => Some(&self.top),
            Some(top) => {
                hint::cold_path();
                self.more_tops.get(top)
            }
        }
    }

    /// Adds a number that is covered. The caller must have just filled its container, with a
    /// read-modify-write.
    #[inline(always)]
    pub(crate) fn insert(&self, number: u32) {
        self.insert_near(number, 1 << (number % WIDTH));
    }

    /// As [`insert`](Self::insert), for some of the [`WIDTH`] numbers that share a word with `number`.
    #[inline(always)]
    pub(super) fn insert_near(&self, number: u32, flags: u32) {
        self.words[number / WIDTH].raise(flags);
        let top = self.top(number / GROUP).expect("the number is covered");
        top.raise(1 << (number / GROUP % WIDTH));
    }

    /// Takes a member out if `is_empty` says so of its container.
    pub(crate) fn remove_if(&self, number: u32, is_empty: &dyn Fn() -> bool) {
        let (word, group) = (&self.words[number / WIDTH], number / GROUP);
        word.lower_if(number % WIDTH, is_empty);
        let is_group_empty = || {
            let words = group * (GROUP / WIDTH)..(group + 1) * (GROUP / WIDTH);
            (words.map_while(|word| self.words.get(word))).all(|word| word.get() == 0)
        };
        if let Some(top) = self
            .top(group)
            .filter(|_| word.get() == 0 && is_group_empty())
        {
            top.lower_if(group % WIDTH, is_group_empty);
        }
    }

    /// The members in `range`, the lowest first.
    #[inline]
    pub(crate) fn members(&self, mut range: Range<u32>) -> impl Iterator<Item = u32> {
        // The flags of the word before `range` that have yet to be yielded.
        let mut left = 0_u32;
        iter::from_fn(move || {
            while left == 0 {
                let group = Some(range.start / GROUP).filter(|_| !range.is_empty())?;
                range.start = match self.top(group)?.get() >> (group % WIDTH) {
                    0 => (group + 1).next_multiple_of(WIDTH) * GROUP,
                    later if later & 1 == 0 => (group + later.trailing_zeros()) * GROUP,
                    _ => {
                        let flags = self.words.get(range.start / WIDTH)?.get();
                        left = flags & u32::MAX << (range.start % WIDTH);
                        (range.start / WIDTH + 1) * WIDTH
                    }
                };
            }
            let number = range.start - WIDTH + left.trailing_zeros();
            left &= left - 1;
            (number < range.end).then_some(number)
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_a_sorted_set() {
        const END: u32 = 40 * GROUP;
        let mut rng = fastrand::Rng::with_seed(1);
        let (summary, mut model) = (Summary::default(), BTreeSet::new());
        summary.cover(END - 1).unwrap();
        for _ in 0..2_000 {
            for number in (0..rng.u32(..3)).map(|_| rng.u32(..END)) {
                summary.insert(number);
                model.insert(number);
            }
            for _ in 0..rng.u32(..4) {
                let range = rng.u32(..END / 2)..rng.u32(END / 2..=END);
                let first = summary.members(range.clone()).next();
                assert!(
                    summary
                        .members(range.clone())
                        .eq(model.range(range.clone()).copied())
                );
                let Some(number) = first else { continue };
                summary.remove_if(number, &|| false);
                assert_eq!(summary.members(range).next(), first);
                summary.remove_if(number, &|| true);
                model.remove(&number);
            }
        }
    }

    #[test]
    fn a_number_in_doubt_is_found_and_may_be_inserted_again() {
        let summary = Summary::default();
        summary.cover(40).unwrap();
        summary.insert(40);
        summary.remove_if(40, &|| {
            assert_eq!(summary.members(0..41).next(), Some(40));
            summary.insert(40);
            true
        });
        assert_eq!(summary.members(0..41).next(), Some(40));
        summary.remove_if(40, &|| true);
        assert!(summary.is_empty());
    }
}
