//! Walking the live slots in a range of indices.
//!
//! The range is taken in *blocks* of up to 64 slots. Pages that are not in use are skipped, and a
//! block's free bits give a mask of the slots that are worth trying, so gaps cost no mispredicted
//! branch. Each slot is still checked at the moment it is yielded, so an object that ends during
//! the walk is skipped.
//!
//! Finding the next block is not inlined, and takes no reference to the scan. That keeps `next`
//! small enough to be inlined into every loop, and lets the scan's fields stay in registers.

use std::ops::Range;
use std::ptr::NonNull;
use std::{hint, mem, slice};

use super::key::Key;
use super::pages::{Free, Slot, Slots, min};
use super::word::Word;
use crate::raw::util::memory::prefetch;
use crate::sync::AtomicU32;
use crate::sync::Ordering::{Acquire, Relaxed};

/// A *miss* is a slot that is in the mask and is not live, such as a pending or a cached one. After
/// a block with more misses than this, the next mask is checked against the state words first.
const FEW_MISSES: u32 = 4;

/// A scan prefetches ahead only if the pool's objects take more bytes than this. In a smaller pool
/// that only costs time.
const LARGE: usize = 4 << 20;

/// Yields each live object's key and address. An address may be dereferenced only under a pin that
/// was taken before the scan began.
pub(crate) struct Scan<'a, T> {
    slots: &'a Slots<T>,
    block: Block<T>,
    /// What is left after the block. It is inside pages that are visible.
    rest: Range<u32>,
}

/// Neighbouring slots of one page.
struct Block<T> {
    words: NonNull<AtomicU32>,
    /// The address of the first slot's object. It was read after one of the slots was found live,
    /// so a pin keeps the storage from being freed. A scan without a pin does not dereference it.
    objects: NonNull<T>,
    /// Each step prefetches the object at its own offset from here. That is in a later block if
    /// `look_ahead` has chosen one. Otherwise it is this block, which is harmless and saves a
    /// branch.
    ahead: NonNull<T>,
    first: u32,
    /// The slots that are still to be tried, by their distance from the first.
    mask: u64,
    /// How many were tried and found not live.
    misses: u32,
}

impl<T> Block<T> {
    const LEN: usize = min(Slots::<T>::LEN, u64::BITS as usize);

    const EMPTY: Self = Self {
        words: NonNull::dangling(),
        objects: NonNull::dangling(),
        ahead: NonNull::dangling(),
        first: 0,
        mask: 0,
        misses: 0,
    };

    /// The first block in `range` that has a live slot there. `range` must be in visible pages.
    #[inline(never)]
    fn find(slots: &Slots<T>, mut range: Range<u32>, check_words: bool) -> Option<Self> {
        let (len, page_len) = (Self::LEN as u32, Slots::<T>::LEN as u32);
        while range.start < range.end {
            if range.start.is_multiple_of(page_len) {
                let pages = range.start / page_len..range.end.div_ceil(page_len);
                range.start = next_page_in_use(slots, pages)? * page_len;
            }
            let first = slots.get(range.start - range.start % len)?;
            let from_start = u64::MAX << (range.start - first.index());
            let to_end = u64::MAX >> (u64::BITS - len.min(range.end - first.index()));
            let candidates = !Self::free_mask(first) & from_start & to_end;
            if let Some(mut block) = Self::new(first, candidates, check_words) {
                block.look_ahead(slots);
                return Some(block);
            }
            range.start = first.index() + len;
        }
        None
    }

    /// Starts prefetching a later block, if the pool is larger than the processor's nearer caches
    /// and this block has neighbouring candidates. The hardware's prefetcher restarts at every 4
    /// KiB boundary, and falls behind.
    #[inline]
    fn look_ahead(&mut self, slots: &Slots<T>) {
        let distance = (Slots::<T>::LEN / 4).max(Self::LEN) as u32;
        if (slots.len() as usize).saturating_mul(Slots::<T>::STRIDE) > LARGE
            && self.mask & self.mask >> 1 != 0
            && let Some(later) = slots.get(self.first + distance)
        {
            let words = later.words()[..Self::LEN].chunks(16);
            words.for_each(|line| prefetch(line.as_ptr()));
            self.ahead = later.object();
        }
    }

    #[inline]
    fn free_mask(first: Slot<'_, T>) -> u64 {
        let groups = (0..Self::LEN).step_by(Slots::<T>::GROUP);
        let bits = groups.map(|offset| u64::from(free_bits(first.plus(offset))) << offset);
        bits.fold(0, |mask, bits| mask | bits)
    }

    /// The block that starts at `first`, or `None` if no slot in the mask `candidates` is live.
    /// With `check_words`, those that are not live now are taken out of the mask at once.
    #[inline]
    fn new(first: Slot<'_, T>, candidates: u64, check_words: bool) -> Option<Self> {
        let words = first.words();
        let (mut mask, mut misses) = (candidates, 0);
        if check_words && mask != 0 {
            let bit = |word: &AtomicU32| u64::from(Word(word.load(Relaxed)).is_live());
            mask &= (words[..Self::LEN].iter()).rfold(0, |mask, word| 2 * mask + bit(word));
            misses = (candidates ^ mask).count_ones();
        }
        while mask != 0 {
            if load(&words[mask.trailing_zeros() as usize]).is_live() {
                let objects = first.object();
                return Some(Self {
                    words: NonNull::from(words).cast(),
                    objects,
                    ahead: objects,
                    first: first.index(),
                    mask,
                    misses,
                });
            }
            mask &= mask - 1;
        }
        None
    }

    /// The key and address of a slot, if it is live.
    ///
    /// # Safety
    ///
    /// The block must have come from `find`, its pool must still be there, and `offset` must be
    /// below `LEN`.
    #[inline]
    unsafe fn get(&mut self, offset: usize) -> Option<(Key, NonNull<T>)> {
        // SAFETY: a block lies in one page.
        let word = load(unsafe { self.words.add(offset).as_ref() });
        prefetch(
            self.ahead
                .as_ptr()
                .wrapping_byte_add(offset * Slots::<T>::STRIDE),
        );
        if !word.is_live() {
            hint::cold_path();
            self.misses += 1;
            return None;
        }
        Some((word.key(self.first + offset as u32), self.object(offset)))
    }

    /// Takes the first slot out of the mask, which is not empty.
    #[inline]
    fn take_first(&mut self) -> usize {
        let offset = self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        offset
    }

    #[inline]
    fn object(&self, offset: usize) -> NonNull<T> {
        let object = (self.objects.as_ptr()).wrapping_byte_add(offset * Slots::<T>::STRIDE);
        // SAFETY: as in `Slot::object`.
        unsafe { NonNull::new_unchecked(object) }
    }
}

#[inline]
fn load(word: &AtomicU32) -> Word {
    // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
    Word(word.load(Acquire))
}

/// The free slots of a group. Relaxed is enough: a slot's bit is cleared before it is published, so
/// an object that was published before the scan began is not among them.
#[inline]
fn free_bits<T>(group: Slot<'_, T>) -> u32 {
    group.free_bits(Free::Idle).load(Relaxed) | group.free_bits(Free::Vacant).load(Relaxed)
}

/// The first of `pages` with a slot that is not free. Pages that it finds wholly free are removed
/// from `in_use`, so that later scans skip them.
fn next_page_in_use<T>(slots: &Slots<T>, pages: Range<u32>) -> Option<u32> {
    slots.in_use.iter(pages).find(|&number| {
        let is_whole = |group| free_bits(group) == Slots::<T>::WHOLE_GROUP;
        let is_free = || {
            slots
                .page(number)
                .is_some_and(|page| page.groups().all(is_whole))
        };
        let free = is_free();
        if free {
            slots.in_use.remove_if(number, is_free);
        }
        !free
    })
}

impl<T> Clone for Scan<'_, T> {
    fn clone(&self) -> Self {
        Self {
            slots: self.slots,
            block: Block { ..self.block },
            rest: self.rest.clone(),
        }
    }
}

impl<'a, T> Scan<'a, T> {
    /// The most slots in a [`RawRun`]. None crosses a multiple of it.
    pub(crate) const BLOCK: usize = Block::<T>::LEN;

    /// Covers the slots below `end`.
    #[inline]
    pub(in crate::raw) fn new(slots: &'a Slots<T>, end: u32) -> Self {
        let (block, rest) = (Block::EMPTY, 0..end.min(slots.len()));
        Self { slots, block, rest }
    }

    /// Covers the slots up to the last one below `end` that is live now. This is for deterministic
    /// pools: whether the walk meets an object that is spawned during it must not depend on how
    /// large the pool once was, which a restore does not undo.
    #[inline(never)]
    pub(in crate::raw) fn to_last_live(slots: &'a Slots<T>, end: u32) -> Self {
        let over = |rest| Self {
            rest,
            ..Self::new(slots, 0)
        };
        let last_part = |range: Range<u32>, len: usize| {
            let starts = range.clone().step_by(len).rev();
            let mut parts = starts.map(|start| start..range.end.min(start + len as u32));
            parts.find(|part| over(part.clone()).next().is_some())
        };
        // Narrows down from the last page with a live slot, to its last such block, to the slot. If
        // a racing release empties the page or the block between two steps, the scan ends at its
        // start.
        let end = last_part(0..end.min(slots.len()), Slots::<T>::LEN).map_or(0, |page| {
            last_part(page.clone(), Self::BLOCK).map_or(page.start, |block| {
                let last = over(block.clone()).last();
                last.map_or(block.start, |(key, _)| key.index() + 1)
            })
        });
        Self::new(slots, end)
    }

    /// How many slots lie in blocks that have not been started.
    pub(crate) fn untouched(&self) -> usize {
        self.rest.len()
    }

    /// Gives the rest of this block, and the first `count` untouched slots, to a new scan.
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        let start = self.rest.start;
        self.rest.start += count.min(self.untouched()) as u32;
        Self {
            slots: self.slots,
            block: mem::replace(&mut self.block, Block::EMPTY),
            rest: start..self.rest.start,
        }
    }

    /// As [`split_off`](Self::split_off), with `count` rounded up so that no block is cut in two.
    pub(crate) fn split_off_blocks(&mut self, count: usize) -> Self {
        let start = self.rest.start as usize;
        self.split_off((start + count).next_multiple_of(Self::BLOCK) - start)
    }

    /// Makes sure that the mask is not empty, unless the scan is over.
    #[inline]
    fn refill(&mut self) -> Option<()> {
        if self.block.mask == 0 {
            hint::cold_path();
            let rest = self.rest.clone();
            self.rest.start = rest.end;
            self.block = Block::find(self.slots, rest, self.block.misses > FEW_MISSES)?;
            self.rest.start = self.block.first + Self::BLOCK as u32;
            // SAFETY: `find` returns no empty block.
            unsafe { hint::assert_unchecked(self.block.mask != 0) };
        }
        Some(())
    }

    /// The next stretch of a block whose slots are all live.
    #[inline]
    pub(crate) fn next_run(&mut self) -> Option<RawRun<'a, T>> {
        self.next_run_within(|_| usize::MAX)
    }

    /// As [`next_run`](Self::next_run), with at most `most(first)` slots, where `first` is the
    /// run's first index. `most` must not return 0.
    #[inline]
    pub(crate) fn next_run_within(&mut self, most: impl Fn(u32) -> usize) -> Option<RawRun<'a, T>> {
        loop {
            self.refill()?;
            let block = &mut self.block;
            let offset = block.mask.trailing_zeros() as usize;
            let len = (block.mask >> offset).trailing_ones() as usize;
            let len = len.min(most(block.first + offset as u32));
            // SAFETY: the mask covers only the block, whose page lives for `'a`.
            let words = unsafe { slice::from_raw_parts(block.words.add(offset).as_ptr(), len) };
            let words = &words[..count_live(words)];
            block.mask &= u64::MAX << (offset + words.len().max(1) - 1) << 1;
            if !words.is_empty() {
                return Some(RawRun {
                    words,
                    objects: block.object(offset),
                    first: block.first + offset as u32,
                });
            }
        }
    }
}

/// How many of `words` are live, up to the first that is not. Most often they all are, which one
/// pass without branches finds out.
#[inline]
fn count_live(words: &[AtomicU32]) -> usize {
    if Word(words.iter().fold(0, |all, word| all | load(word).0)).is_live() {
        return words.len();
    }
    words.iter().take_while(|word| load(word).is_live()).count()
}

impl<T> Iterator for Scan<'_, T> {
    type Item = (Key, NonNull<T>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.refill()?;
            let offset = self.block.take_first();
            // SAFETY: the offset was in the mask of a block from `find`.
            if let found @ Some(_) = unsafe { self.block.get(offset) } {
                return found;
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let in_block = self.block.mask.count_ones() as usize;
        (0, Some(self.untouched() + in_block))
    }

    /// A full block is a counted loop, which the compiler can unroll.
    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut result: B, mut step: F) -> B {
        while self.refill().is_some() {
            let block = &mut self.block;
            if block.mask == u64::MAX {
                block.mask = 0;
                // SAFETY: each offset was in the mask of a block from `find`.
                let live = (0..Self::BLOCK).filter_map(|offset| unsafe { block.get(offset) });
                result = live.fold(result, &mut step);
            }
            while block.mask != 0 {
                let offset = block.take_first();
                // SAFETY: as above.
                if let Some(item) = unsafe { block.get(offset) } {
                    result = step(result, item);
                }
            }
        }
        result
    }
}

/// Neighbouring slots that were all found live.
pub(crate) struct RawRun<'a, T> {
    /// Their state words. A pin that was taken before the scan keeps their generations from
    /// changing.
    words: &'a [AtomicU32],
    objects: NonNull<T>,
    first: u32,
}

impl<T> Clone for RawRun<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for RawRun<'_, T> {}

impl<'a, T> RawRun<'a, T> {
    #[inline]
    pub(crate) fn objects(self) -> NonNull<[T]> {
        NonNull::slice_from_raw_parts(self.objects, self.words.len())
    }

    #[inline]
    pub(crate) fn first(self) -> u32 {
        self.first
    }

    #[inline]
    pub(crate) fn words(self) -> &'a [AtomicU32] {
        self.words
    }

    #[inline]
    pub(crate) fn keys(self) -> Keys<'a> {
        let (words, next) = (self.words.iter(), self.first);
        Keys { words, next }
    }
}

/// The keys of a [`RawRun`].
#[derive(Clone)]
pub(crate) struct Keys<'a> {
    words: slice::Iter<'a, AtomicU32>,
    next: u32,
}

impl Iterator for Keys<'_> {
    type Item = Key;

    #[inline]
    fn next(&mut self) -> Option<Key> {
        let key = Word(self.words.next()?.load(Relaxed)).key(self.next);
        self.next += 1;
        Some(key)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.words.size_hint()
    }
}
