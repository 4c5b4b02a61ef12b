//! The one container that threads share: a set of indices, with a bit for each.
//!
//! Setting a bit gives its index up, and whoever clears it owns the index. So there is no ABA
//! problem, and one read-modify-write moves up to a *block* of 64 neighbours. Searches take the
//! lowest first, and a [`Summary`] lets them skip the *leaves* of 1,024 bits that are empty.

use std::ops::Range;
use std::{array, hint, iter, mem};

use arrayvec::ArrayVec;

use super::masks;
use super::summary::{Summary, WIDTH};
use super::table::Table;
use crate::error::Error;
use crate::sync::Ordering::{AcqRel, Relaxed, Release};
use crate::sync::{AtomicU64, shrunk};

/// Every index is below this.
pub(crate) const INDEX_LIMIT: u32 = 1 << 30;

/// The indices whose bits share a word.
pub(crate) const BLOCK: u32 = shrunk(64, 2) as u32;

/// The bits of a whole block.
pub(crate) const WHOLE_BLOCK: u64 = u64::MAX >> (u64::BITS - BLOCK);

/// The indices that share a flag of the summary.
pub(crate) const LEAF: u32 = shrunk(1024, 2) as u32;

/// The most indices that a call moves at once.
pub(crate) const BATCH: usize = shrunk(64, 2);

/// Indices on their way from one container to another.
pub(crate) type Batch = ArrayVec<u32, BATCH>;

/// The positions of the bits that are set, the lowest first.
#[inline]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = u32> {
    iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// The bits of the block that starts at `first` whose indices are in `range`.
#[inline]
pub(crate) fn within(range: &Range<u32>, first: u32) -> u64 {
    let from = |index: u32| u64::MAX.unbounded_shl(index.saturating_sub(first));
    from(range.start) & !from(range.end) & WHOLE_BLOCK
}

/// The first index of each block that overlaps `range`.
#[inline]
pub(crate) fn blocks(range: &Range<u32>) -> impl DoubleEndedIterator<Item = u32> + Clone + use<> {
    (range.start / BLOCK..range.end.div_ceil(BLOCK)).map(|block| block * BLOCK)
}

struct Leaf([AtomicU64; (LEAF / BLOCK) as usize]);

impl Leaf {
    #[inline]
    fn add(&self, index: u32, mask: u64) {
        // Release pairs with the Acquire in `remove`, and hands the indices over.
        let before = self.word(index).fetch_or(mask, Release);
        debug_assert!(before & mask == 0, "an index has two owners");
    }

    #[inline]
    fn word(&self, index: u32) -> &AtomicU64 {
        &self.0[(index % LEAF / BLOCK) as usize]
    }
}

#[derive(Default)]
pub(crate) struct Set {
    leaves: Table<Leaf, 1024>,
    summary: Summary,
}

impl Set {
    /// Makes room for the indices up to `index`. New ones are not in the set.
    pub(crate) fn cover(&self, index: u32) -> Result<(), Error> {
        self.cover_with(index, 0)
    }

    /// For a set of free indices: makes room for those up to `index`, which are all in it from the
    /// start, and lets searches find that one's leaf.
    ///
    /// Room comes in large steps, so searches must be limited to the indices that exist. If those
    /// come into being after this call, no thread can find one that exists and is not free yet.
    pub(crate) fn cover_full(&self, index: u32) -> Result<(), Error> {
        self.cover_with(index, WHOLE_BLOCK)?;
        self.summary.insert(index / LEAF);
        Ok(())
    }

    fn cover_with(&self, index: u32, word: u64) -> Result<(), Error> {
        if index >= INDEX_LIMIT {
            return Err(Error::OutOfMemory);
        }
        self.summary.cover(index / LEAF)?;
        let leaf = || Leaf(array::from_fn(|_| AtomicU64::new(word)));
        self.leaves.cover(index / LEAF, leaf)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.leaves.allocated_bytes() + self.summary.allocated_bytes()
    }

    /// True only if the set is empty. It stays false for an empty set until a search has found that
    /// out.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.summary.is_empty()
    }

    #[inline]
    fn word(&self, index: u32) -> &AtomicU64 {
        self.leaves[index / LEAF].word(index)
    }

    /// The members of the block that `index` is in, without taking them.
    #[inline]
    pub(crate) fn peek(&self, index: u32) -> u64 {
        self.word(index).load(Relaxed)
    }

    pub(crate) fn contains(&self, index: u32) -> bool {
        self.peek(index) & 1 << (index % BLOCK) != 0
    }

    /// Takes over some indices of the block that `index` is in.
    #[inline]
    pub(crate) fn insert_block(&self, index: u32, mask: u64) {
        self.leaves[index / LEAF].add(index, mask);
        self.summary.insert(index / LEAF);
    }

    /// Takes over indices that the caller owns. Neighbours share a read-modify-write.
    pub(crate) fn insert(&self, mut indices: &[u32]) {
        let (mut mask, mut flags) = (0, 0);
        while let &[index, ref rest @ ..] = indices {
            debug_assert!(mask & 1 << (index % BLOCK) == 0, "an index is given twice");
            (mask, indices) = (mask | 1 << (index % BLOCK), rest);
            let distance = rest.first().map_or(u32::MAX, |next| next ^ index);
            if distance >= BLOCK {
                self.leaves[index / LEAF].add(index, mem::take(&mut mask));
                flags |= 1 << (index / LEAF % WIDTH);
                if distance >= LEAF * WIDTH {
                    (self.summary).insert_near(index / LEAF, mem::take(&mut flags));
                }
            }
        }
    }

    /// Takes members of the block that `index` is in, and returns them. `pick` is given those that
    /// there are, and says which of them to take. It is called again if they change meanwhile.
    #[inline]
    pub(crate) fn take_block(&self, index: u32, pick: impl FnMut(u64) -> u64) -> u64 {
        remove(self.word(index), pick)
    }

    /// Takes every member a block at a time, and gives `take` the block's first index and those members.
    #[inline]
    pub(crate) fn drain(&self, mut take: impl FnMut(u32, u64)) {
        self.walk(0..INDEX_LIMIT, |word, first, _| {
            if let taken @ 1.. = remove(word, |members| members) {
                take(first, taken);
            }
            true
        });
    }

    /// Shows `visit` the word and the first index of each block that may have members in `range`, and
    /// the bits that are in `range`. It goes from the lowest until `visit` returns false.
    #[inline(always)]
    fn walk(&self, range: Range<u32>, mut visit: impl FnMut(&AtomicU64, u32, u64) -> bool) {
        for number in (self.summary).members(range.start / LEAF..range.end.div_ceil(LEAF)) {
            // A flag can be seen before its leaf, if that is being added just now.
            let Some(Leaf(words)) = self.leaves.get(number) else {
                return;
            };
            let (start, occupied) = (number * LEAF, masks::nonzero(words));
            // Only a search that finds nothing lowers the flag, not the one that empties the leaf. So
            // a leaf that is emptied and filled in every frame keeps it.
            if occupied == 0 {
                (self.summary).remove_if(number, &|| masks::nonzero(words) == 0);
            }
            let is_inside = range.start <= start && start + LEAF <= range.end;
            for block in bits(occupied) {
                let (first, mut wanted) = (start + block * BLOCK, u64::MAX);
                if !is_inside {
                    hint::cold_path();
                    wanted = within(&range, first);
                }
                if !visit(&words[block as usize % words.len()], first, wanted) {
                    return;
                }
            }
        }
    }

    /// Fills the empty `batch` with up to `limit` of the lowest members of `range`.
    pub(crate) fn take(&self, range: Range<u32>, limit: usize, batch: &mut Batch) {
        *batch = Batch::from([0; BATCH]);
        let (out, mut len) = (&mut batch[..limit], 0);
        self.walk(range, |word, first, wanted| {
            let start = len;
            remove(word, |members| {
                let mut left = members & wanted;
                len = start;
                while let (1.., Some(place)) = (left, out.get_mut(len)) {
                    *place = first + left.trailing_zeros();
                    (left, len) = (left & (left - 1), len + 1);
                }
                members & wanted ^ left
            });
            len < limit
        });
        batch.truncate(len);
    }

    /// Takes the lowest member of `range`.
    pub(crate) fn take_one(&self, range: Range<u32>) -> Option<u32> {
        let mut taken = None;
        self.walk(range, |word, first, wanted| {
            let lowest = |members: u64| members & wanted & (members & wanted).wrapping_neg();
            taken = bits(remove(word, lowest)).next().map(|bit| first + bit);
            taken.is_none()
        });
        taken
    }
}

/// Clears the bits that `pick` chooses from those that are set, and returns them.
#[inline]
fn remove(word: &AtomicU64, mut pick: impl FnMut(u64) -> u64) -> u64 {
    let mut picked = 0;
    let clear = |members| {
        picked = pick(members);
        (picked != 0).then_some(members & !picked)
    };
    // Acquire pairs with the Release in `insert_block`. Release pairs with the fence in
    // `Shards::version`: whoever finds these gone also sees what this thread did before.
    let _ = word.try_update(AcqRel, Relaxed, clear);
    picked
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_a_sorted_set() {
        const END: u32 = 20 * LEAF;
        let mut rng = fastrand::Rng::with_seed(1);
        let (set, mut model) = (Set::default(), BTreeSet::new());
        set.cover(END - 1).unwrap();
        for _ in 0..3_000 {
            let near = rng.u32(..END - 200);
            let new = (0..rng.u32(..50)).map(|_| near + rng.u32(..200));
            set.insert(&Vec::from_iter(new.filter(|&index| model.insert(index))));

            let (range, limit) = (rng.u32(..END)..rng.u32(..=END), rng.usize(1..=BATCH));
            let expected = model.iter().copied().filter(|index| range.contains(index));
            let (expected, mut batch) = (Batch::from_iter(expected.take(limit)), Batch::new());
            set.take(range, limit, &mut batch);
            assert_eq!(batch, expected);
            model.retain(|index| !batch.contains(index));

            let range = rng.u32(..END)..END;
            let lowest = model.range(range.clone()).next().copied();
            assert_eq!(set.take_one(range), lowest.and_then(|it| model.take(&it)));
        }
    }
}
