//! Walking the live slots in a range of indices.
//!
//! The range is taken in blocks of up to 64 slots. While they are nearly full, every slot is simply
//! tried in turn. Otherwise a mask of the live ones is gathered first, without branching, which
//! spares the walk a misprediction for every gap. Either way a slot is checked at the moment it is
//! yielded, so an object that ends during the walk is skipped.
//!
//! The hardware's prefetcher loses the trail at every page, so the walk prefetches for itself.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::{hint, slice};

use super::key::Key;
use super::pages::{Slot, Slots};
use super::word::Word;
use crate::raw::util::memory::prefetch;
use crate::sync::AtomicU32;
use crate::sync::Ordering::{Acquire, Relaxed};

const BLOCK: usize = u64::BITS as usize;

/// A block with no more gaps than this counts as full.
const FEW_GAPS: u32 = 2;

/// Yields each live object's key and address. Whoever uses the address needs a pin from before.
pub(crate) struct Scan<'a, T> {
    slots: &'a Slots<T>,
    /// The slots that are tried next. They are part of the block.
    run: Run<'a, T>,
    block: Block<'a, T>,
    /// What is left after the block. It is inside pages that are visible.
    rest: Range<u32>,
}

/// Slots that lie in one page.
struct Block<'a, T> {
    first: Option<Slot<'a, T>>,
    index: u32,
    /// Those that are to be tried after the run, by their distance from the first.
    mask: u64,
    gaps: u32,
    /// What to add to an object's address for one that is worth prefetching.
    ahead: usize,
}

/// Neighbouring slots, as the few values that a tight loop steps.
struct Run<'a, T> {
    words: slice::Iter<'a, AtomicU32>,
    /// One place before the next value. Stepping it first spares the loop a copy.
    value: *mut T,
    /// The index after the last.
    end: u32,
}

impl<'a, T> Run<'a, T> {
    #[inline]
    fn empty() -> Self {
        Self {
            words: [].iter(),
            value: ptr::null_mut(),
            end: 0,
        }
    }

    /// # Safety
    ///
    /// The `len` slots from `first` on must be in one page.
    #[inline]
    unsafe fn new(first: Slot<'a, T>, index: u32, len: usize) -> Self {
        Self {
            // SAFETY: passed on to the caller.
            words: unsafe { first.words(len) }.iter(),
            value: first.value().as_ptr().wrapping_sub(1),
            end: index + len as u32,
        }
    }
}

impl<T> Clone for Scan<'_, T> {
    fn clone(&self) -> Self {
        let words = self.run.words.clone();
        Self {
            slots: self.slots,
            run: Run { words, ..self.run },
            block: Block { ..self.block },
            rest: self.rest.clone(),
        }
    }
}

impl<'a, T> Scan<'a, T> {
    /// Covers the slots below `end`.
    #[inline]
    pub(crate) fn new(slots: &'a Slots<T>, end: u32) -> Self {
        Self::over(slots, 0..end.min(slots.len()))
    }

    #[inline]
    fn over(slots: &'a Slots<T>, rest: Range<u32>) -> Self {
        let block = Block {
            first: None,
            index: 0,
            mask: 0,
            gaps: 0,
            ahead: 0,
        };
        let run = Run::empty();
        Self {
            slots,
            run,
            block,
            rest,
        }
    }

    /// How many slots lie in blocks that have not been started.
    pub(crate) fn untouched(&self) -> usize {
        self.rest.len()
    }

    /// Gives the first `count` untouched slots to a new scan.
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        let start = self.rest.start;
        self.rest.start += count.min(self.untouched()) as u32;
        Self::over(self.slots, start..self.rest.start)
    }

    /// Steps over one slot of the run, if there is one, and yields it if it is live.
    #[inline(always)]
    fn step(&mut self) -> Option<(Key, NonNull<T>)> {
        let run = &mut self.run;
        let Some(word) = run.words.next() else {
            hint::cold_path();
            return None;
        };
        run.value = run.value.wrapping_add(1);
        prefetch(run.value.wrapping_byte_add(self.block.ahead));
        // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
        let word = Word(word.load(Acquire));
        if word.is_live() {
            let index = run.end - 1 - run.words.len() as u32;
            // SAFETY: it is the address of this word's slot.
            return Some((word.key(index), unsafe {
                NonNull::new_unchecked(run.value)
            }));
        }
        hint::cold_path();
        self.block.gaps += 1;
        None
    }

    /// Replaces the run, which is empty, unless that was the last.
    #[inline(always)]
    fn next_run(&mut self) -> Option<()> {
        let block = &mut self.block;
        let Some(first) = block.first.filter(|_| block.mask != 0) else {
            return self.next_block();
        };
        let offset = block.mask.trailing_zeros();
        block.mask &= block.mask - 1;
        // SAFETY: the mask covers only the block.
        self.run = unsafe { Run::new(first.add(offset as usize), block.index + offset, 1) };
        Some(())
    }

    /// Moves on to the next block, if there is one.
    ///
    /// It makes no call, for which the caller's loop would have to give up its registers.
    #[inline(always)]
    fn next_block(&mut self) -> Option<()> {
        let index = self.rest.clone().next()?;
        // A block does not cross a page, because its size divides a page's.
        let size = BLOCK.min(Slots::<T>::LEN);
        let len = (size - index as usize % size).min(self.rest.len());
        self.rest.start += len as u32;
        // SAFETY: the index was in `rest`.
        let first = unsafe { self.slots.at(index) };
        // About 16 KiB of objects further on, and always the start of a block.
        let later = (index - index % size as u32) + (Slots::<T>::LEN / 2).max(size) as u32;
        let later = self.slots.get(later);
        if let Some(later) = later {
            // SAFETY: it starts a block.
            let words = unsafe { later.words(size) };
            words.chunks(16).for_each(|line| prefetch(line.as_ptr()));
        }

        let mut block = Block {
            first: Some(first),
            index,
            mask: 0,
            gaps: 0,
            ahead: 0,
        };
        if self.block.gaps <= FEW_GAPS {
            let address = |slot: Slot<'_, T>| slot.value().addr().get();
            block.ahead = address(later.unwrap_or(first)).wrapping_sub(address(first));
            // SAFETY: it is a block, in one page.
            self.run = unsafe { Run::new(first, index, len) };
        } else {
            // SAFETY: each is a block, in one page.
            unsafe {
                block.mask = gather(first, len);
                if let Some(later) = later.filter(|_| block.mask != 0) {
                    prefetch_live(later, len);
                }
            }
            block.gaps = len as u32 - block.mask.count_ones();
        }
        self.block = block;
        Some(())
    }
}

/// A bit for each of the `len` slots from `first` on that is live.
///
/// # Safety
///
/// They must be in one page.
#[inline(always)]
unsafe fn gather<T>(first: Slot<'_, T>, len: usize) -> u64 {
    // SAFETY: passed on to the caller.
    let words = unsafe { first.words(len) };
    let bit = |word: &AtomicU32| u64::from(Word(word.load(Relaxed)).is_live());
    words.iter().rfold(0, |mask, word| 2 * mask + bit(word))
}

/// # Safety
///
/// As for [`gather`].
#[inline(always)]
unsafe fn prefetch_live<T>(first: Slot<'_, T>, len: usize) {
    // SAFETY: passed on to the caller.
    let mut mask = unsafe { gather(first, len) };
    while mask != 0 {
        prefetch(
            first
                .value()
                .as_ptr()
                .wrapping_add(mask.trailing_zeros() as usize),
        );
        mask &= mask - 1;
    }
}

impl<T> Iterator for Scan<'_, T> {
    type Item = (Key, NonNull<T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // The first step is outside the loop, so that the caller's loop compiles to a tight one.
        if let found @ Some(_) = self.step() {
            return found;
        }
        loop {
            if self.run.words.len() == 0 {
                self.next_run()?;
            }
            if let found @ Some(_) = self.step() {
                return found;
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let in_block = self.run.words.len() + self.block.mask.count_ones() as usize;
        (0, Some(self.untouched() + in_block))
    }
}
