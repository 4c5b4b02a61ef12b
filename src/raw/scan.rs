//! Walking the live slots in a range of indices.
//!
//! The range is taken in *blocks* of up to 64 slots, and blocks that are wholly free are skipped.
//! On entering one, a scan makes a mask of the slots that are live and older than its pass, so gaps
//! cost no mispredicted branch. Under a pin none of those can become another object. Each is still
//! checked at the moment it is yielded, so one that ends during the walk is skipped.
//!
//! Finding the next block is not inlined, and takes no reference to the scan. That keeps `next`
//! small enough to be inlined into every loop, and lets the scan's fields stay in registers.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::{hint, iter, mem, slice};

use super::key::Key;
use super::slot::{Column, PAGE, Shape, Slot};
use super::slots::Slots;
use super::util::memory::prefetch;
use super::util::set::{BLOCK, bits, within};
use super::word::Word;
use crate::sync::AtomicU32;
use crate::sync::Ordering::{Acquire, Relaxed};

/// How many bytes ahead of its object each step prefetches. The hardware's own prefetcher restarts at
/// every 4 KiB boundary, and falls behind.
const AHEAD: usize = 2048;

/// The number of a pass that leaves nothing out.
pub(super) const EVERYTHING: u64 = u64::MAX;

#[inline]
fn load(word: &AtomicU32) -> Word {
    // Acquire pairs with the Release in `Store::publish`. The fence in `Slot::live_in_block` does that
    // already, but ThreadSanitizer does not model fences, and would report a race in users' loops.
    Word(word.load(Acquire))
}

/// Neighbouring slots whose objects lie side by side.
#[derive(Clone, Copy)]
struct Block {
    words: NonNull<AtomicU32>,
    /// The address of the first slot's object. It was read after one of the slots was found live,
    /// so a pin keeps the chunk from being freed. A scan without a pin does not use it.
    objects: *mut u8,
    first: u32,
    /// The slots that are still to be tried, by their distance from the first.
    mask: u64,
}

impl Block {
    const EMPTY: Self = Self {
        words: NonNull::dangling(),
        objects: std::ptr::null_mut(),
        first: 0,
        mask: 0,
    };

    /// The first block in `range` that has a slot for `pass` to visit.
    ///
    /// # Safety
    ///
    /// Unless the pass is [`EVERYTHING`], the caller must have a pin.
    #[inline(never)]
    unsafe fn find(slots: &Slots, mut range: Range<u32>, pass: u64) -> Option<Self> {
        let (len, mut may_be_free) = (slots.shape.run_len(), range.start.is_multiple_of(PAGE));
        while range.start < range.end {
            if may_be_free {
                range.start = slots.skip_free(range.clone())?;
            }
            let first = slots.get(range.start & !(len - 1))?;
            let end = range.end.min(first.index + len);
            let mut mask = first.live_in_block();
            if end - range.start < BLOCK {
                mask = (mask >> (first.index % BLOCK)) & within(&(range.start..end), first.index);
            }
            // SAFETY: passed on to the caller.
            if let Some(block) = unsafe { Self::new(slots, first, mask, pass) } {
                return Some(block);
            }
            (range.start, may_be_free) = (end, true);
        }
        None
    }

    /// The block that starts at `first`, unless `pass` has no slot of `mask` to visit.
    ///
    /// # Safety
    ///
    /// As for [`find`](Self::find).
    #[inline]
    unsafe fn new(slots: &Slots, first: Slot<'_>, mut mask: u64, pass: u64) -> Option<Self> {
        // The chunk and the stamps are safe from `trim` only once a slot has been found live.
        if mask == 0 {
            return None;
        }
        if first.latest_stamp().load(Relaxed) >= pass {
            for offset in bits(mask) {
                // SAFETY: this is a pass with a pin, and has found a slot of the page live.
                let stamp = unsafe { first.plus(offset).cell(Column::Stamp) };
                mask ^= u64::from(stamp.is_some_and(|it| it.load(Relaxed) >= pass)) << offset;
            }
        }
        let words = &first.block_words()[(first.index % BLOCK) as usize..];
        // The words of the block after the next, unless the page ends first.
        for line in first.block_words().chunks(16) {
            prefetch(line.as_ptr().wrapping_add(2 * BLOCK as usize));
        }
        (mask != 0).then(|| Self {
            words: NonNull::from(words).cast(),
            // SAFETY: that is the pool's shape.
            objects: unsafe { first.address(slots.shape) },
            first: first.index,
            mask,
        })
    }

    /// Takes the first slot out of the mask, which is not empty.
    #[inline]
    fn take_first(&mut self) -> usize {
        let offset = self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        offset
    }

    /// The key and address of a slot, if it is live.
    ///
    /// # Safety
    ///
    /// The block must have come from `find`, its pool must still be there, and `offset` must have
    /// been in its mask.
    #[inline]
    unsafe fn get<T>(&self, offset: usize) -> Option<(Key, *mut T)> {
        let distance = offset * const { Shape::of::<T>().stride };
        // SAFETY: a block lies in one page.
        let word = load(unsafe { self.words.add(offset).as_ref() });
        if !word.is_live() {
            hint::cold_path();
            return None;
        }
        prefetch(self.objects.wrapping_add(distance + AHEAD));
        // SAFETY: it is live, and so not worn out.
        let key = unsafe { word.key_unchecked(self.first + offset as u32) };
        Some((key, self.objects.wrapping_add(distance).cast()))
    }
}

/// Yields each live object's key and address. An address means something only if the pool is one of
/// `T`, and may be dereferenced only under a pin that was taken before the scan began.
pub(crate) struct Scan<'a, T> {
    slots: &'a Slots,
    block: Block,
    /// What is left after the block.
    rest: Range<u32>,
    pass: u64,
    objects: PhantomData<*mut T>,
}

impl<T> Clone for Scan<'_, T> {
    fn clone(&self) -> Self {
        let rest = self.rest.clone();
        Self { rest, ..*self }
    }
}

impl<'a, T> Scan<'a, T> {
    /// # Safety
    ///
    /// Unless the pass is [`EVERYTHING`], the pool must be pinned for `'a`.
    #[inline]
    pub(super) unsafe fn new(slots: &'a Slots, pass: u64) -> Self {
        Self {
            slots,
            block: Block::EMPTY,
            rest: 0..slots.bound(),
            pass,
            objects: PhantomData,
        }
    }

    /// The most slots in a [`RawRun`]. None crosses a multiple of it.
    #[inline]
    pub(crate) fn run_len(&self) -> usize {
        self.slots.shape.run_len() as usize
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
            block: mem::replace(&mut self.block, Block::EMPTY),
            rest: start..self.rest.start,
            ..*self
        }
    }

    /// As [`split_off`](Self::split_off), with `count` rounded up so that no block is cut in two.
    pub(crate) fn split_off_blocks(&mut self, count: usize) -> Self {
        let start = self.rest.start as usize;
        self.split_off((start + count).next_multiple_of(self.run_len()) - start)
    }

    /// Makes sure that the mask is not empty, unless the scan is over.
    #[inline]
    fn refill(&mut self) -> Option<()> {
        if self.block.mask == 0 {
            hint::cold_path();
            let rest = self.rest.clone();
            self.rest.start = rest.end;
            // SAFETY: by the contract of `new`, the pass has a pin if it needs one.
            self.block = unsafe { Block::find(self.slots, rest, self.pass) }?;
            self.rest.start = self.block.first + self.run_len() as u32;
            // SAFETY: `find` returns no empty block.
            unsafe { hint::assert_unchecked(self.block.mask != 0) };
        }
        Some(())
    }

    /// The objects of the next block. A loop over those is shorter than one over the scan.
    #[inline]
    pub(crate) fn next_block(
        &mut self,
    ) -> Option<impl Iterator<Item = (Key, *mut T)> + use<'a, T>> {
        self.refill()?;
        let mut block = mem::replace(&mut self.block, Block::EMPTY);
        Some(iter::from_fn(move || {
            while block.mask != 0 {
                let offset = block.take_first();
                // SAFETY: the offset was in the mask of a block from `find`.
                if let found @ Some(_) = unsafe { block.get(offset) } {
                    return found;
                }
            }
            None
        }))
    }

    /// The next stretch of a block whose slots are all live.
    #[inline]
    pub(crate) fn next_run(&mut self) -> Option<RawRun<'a, T>> {
        loop {
            self.refill()?;
            let block = &mut self.block;
            let offset = block.mask.trailing_zeros() as usize;
            let len = (block.mask >> offset).trailing_ones() as usize;
            // SAFETY: the mask covers only the block, whose page lives for `'a`.
            let words = unsafe { slice::from_raw_parts(block.words.add(offset).as_ptr(), len) };
            let words = &words[..count_live(words)];
            block.mask &= u64::MAX << (offset + words.len().max(1) - 1) << 1;
            if !words.is_empty() {
                let distance = offset * const { Shape::of::<T>().stride };
                let objects = block.objects.wrapping_add(distance).cast();
                return Some(RawRun {
                    words,
                    objects: std::ptr::slice_from_raw_parts_mut(objects, words.len()),
                    first: block.first + offset as u32,
                });
            }
        }
    }

    /// The slots of the next run, which here goes on through later blocks as far as its chunk does.
    #[inline]
    pub(crate) fn next_long_run(&mut self) -> Option<Range<u32>> {
        let RawRun { first, words, .. } = self.next_run()?;
        let (mut end, chunk_len) = (first + words.len() as u32, self.slots.shape.chunk_len());
        while (self.block.mask, self.rest.start) == (0, end)
            && end < self.rest.end
            && end.is_multiple_of(BLOCK)
            && end & (chunk_len - 1) != 0
            && let Some(next) = self.slots.get(end)
        {
            // The next page's words are asked for a block at a time. All at once, many did not arrive.
            if let Some(later) = self.slots.get(end + PAGE - BLOCK) {
                (later.block_words().chunks(16)).for_each(|line| prefetch(line.as_ptr()));
                prefetch(later.latest_stamp());
            }
            let live = next.live_in_block().trailing_ones();
            // `Block::find` is left to deal with a block that has recent stamps.
            if live == 0 || next.latest_stamp().load(Relaxed) >= self.pass {
                break;
            }
            end = self.rest.end.min(end + live);
            self.rest.start = end;
        }
        Some(first..end)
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
    type Item = (Key, *mut T);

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

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let in_block = self.block.mask.count_ones() as usize;
        (0, Some(self.untouched() + in_block))
    }
}

/// Neighbouring slots that were all found live.
pub(crate) struct RawRun<'a, T> {
    /// Their state words. A pin that was taken before the scan keeps their generations from
    /// changing.
    pub(crate) words: &'a [AtomicU32],
    pub(crate) objects: *mut [T],
    pub(crate) first: u32,
}

impl<'a, T> RawRun<'a, T> {
    #[inline]
    pub(crate) fn keys(&self) -> Keys<'a> {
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
