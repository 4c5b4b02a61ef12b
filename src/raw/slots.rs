//! All the slots of a pool: their pages and chunks, and which of them are free. This module only
//! finds objects: it neither initialises nor drops one.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::{array, hint};

use crossbeam_utils::CachePadded;

use super::key::Key;
use super::skipped::SharedSkipped;
use super::slot::{BackLink, COLUMNS, Cells, Column, PAGE, Page, Shape, Slot};
use super::util::counter::Counter;
use super::util::directory::{Directory, Pages};
use super::util::heap::{self, allocate, drop_boxed};
use super::util::memory::fill;
use super::util::set::{Batch, Set, WHOLE_BLOCK, bits, blocks, within};
use super::util::summary::Summary;
use super::word::{Phase, initial_word, uses_of};
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU32, AtomicU64, RaceCheck};

pub(crate) struct Slots {
    pages: Directory,
    pub(crate) shape: Shape,
    /// The generation that no slot comes back to: it wears out instead.
    pub(crate) first_generation: u32,
    /// Every slot that has ever held an object is below this. It orders nothing.
    pub(super) bound: AtomicU32,
    /// How far ahead the slots from `bound` on start.
    pub(super) skipped: SharedSkipped,
    /// For each column, how many pages have been given it.
    pages_with: [Counter; COLUMNS],
    /// The heap memory of the chunks and the columns.
    bytes: Counter,
    /// The slots with an idle object that is in no cache.
    pub(super) idle: CachePadded<Set>,
    /// The slots with no object, but for those that are worn out.
    pub(super) vacant: CachePadded<Set>,
    /// Includes every page with a slot that is in neither set, so that a scan can skip the others.
    in_use: Summary,
}

impl Slots {
    pub(super) fn new(shape: Shape, first_generation: u32) -> Self {
        Self {
            pages: Directory::default(),
            shape,
            first_generation,
            bound: AtomicU32::new(0),
            skipped: SharedSkipped::default(),
            pages_with: Default::default(),
            bytes: Counter::default(),
            idle: CachePadded::default(),
            vacant: CachePadded::default(),
            in_use: Summary::default(),
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.pages.len() * self.shape.page_layout().size()
            + self.pages.allocated_bytes()
            + self.bytes.get()
            + self.idle.allocated_bytes()
            + self.vacant.allocated_bytes()
            + self.in_use.allocated_bytes()
    }

    /// The number of slots, all of whose pages this thread can see from now on.
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.pages.len() as u32 * PAGE
    }

    /// Every slot that has ever held an object is below this, and this thread can see its page.
    #[inline]
    pub(crate) fn bound(&self) -> u32 {
        self.bound.load(Relaxed).min(self.len())
    }

    /// Looks up any index, forged or not.
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<Slot<'_>> {
        Some(Slot::new(self.pages.get((index / PAGE) as usize)?, index))
    }

    /// As [`get`](Self::get), without the bounds check.
    ///
    /// # Safety
    ///
    /// The slot's page must be visible to this thread, as it is if the caller owns the slot.
    #[inline]
    pub(crate) unsafe fn owned(&self, index: u32) -> Slot<'_> {
        debug_assert!(cfg!(loom) || index < self.len());
        // SAFETY: passed on to the caller.
        Slot::new(unsafe { self.pages.page((index / PAGE) as usize) }, index)
    }

    /// For many lookups in a row.
    #[inline]
    pub(crate) fn lookups(&self) -> Lookups<'_> {
        let pages = self.pages.snapshot();
        Lookups { slots: self, pages }
    }

    /// Adds pages of vacant slots until there is a slot `index`.
    pub(super) fn cover(&self, index: u32) -> Result<(), Error> {
        let layout = self.shape.page_layout();
        let make = |number: usize| {
            let first = number as u32 * PAGE;
            // The page comes last, so whoever sees it can count on the rest.
            self.vacant.cover_full(first)?;
            self.idle.cover(first)?;
            self.in_use.cover(number as u32)?;
            let (skipped, start) = (self.skipped.get(), self.first_generation);
            let word = |index| initial_word(start, index, skipped.at(index), Phase::Vacant);
            let page = allocate(layout)?.cast::<Page>();
            // SAFETY: the allocation is fresh, and has room for a page and its pointers.
            unsafe {
                page.write(Page {
                    words: array::from_fn(|at| AtomicU32::new(word(first + at as u32).0)),
                    columns: Default::default(),
                    latest_stamps: Default::default(),
                });
                let chunks = (PAGE >> self.shape.chunk_bits) as usize;
                fill(page.add(1).cast(), chunks, |_| AtomicPtr::<u8>::default());
            }
            Ok(page.cast())
        };
        // SAFETY: a discarded page came from `make` and was never shared.
        let discard = |page: NonNull<u8>| unsafe { heap::free(page.as_ptr(), layout) };
        self.pages.cover((index / PAGE) as usize, make, discard)
    }

    /// Fills the empty `batch` with up to `limit` of the lowest idle objects.
    pub(super) fn take_idle(&self, limit: usize, batch: &mut Batch) {
        self.idle.take(0..self.len(), limit, batch);
        let (Some(first), Some(last)) = (batch.first(), batch.last()) else {
            return;
        };
        // Naming a page too many is harmless, and most often they are close together.
        match (first / PAGE..=last / PAGE, batch.len() as u32) {
            (pages, len) if pages.end() - pages.start() < len => {
                pages.for_each(|page| self.in_use.insert(page))
            }
            _ => batch.iter().for_each(|&index| self.note_in_use(index)),
        }
    }

    /// Takes the lowest idle object.
    pub(super) fn take_one_idle(&self) -> Option<u32> {
        let index = self.idle.take_one(0..self.len());
        index.inspect(|&index| self.note_in_use(index))
    }

    /// Takes the lowest vacant slot of `range`.
    pub(super) fn take_vacant(&self, range: Range<u32>) -> Option<u32> {
        let index = self.vacant.take_one(range.start..range.end.min(self.len()));
        index.inspect(|&index| self.note_in_use(index))
    }

    /// Makes sure that scans visit a slot's page. It must be called after the slot is taken from a
    /// free set, and before it is published.
    #[inline]
    pub(super) fn note_in_use(&self, index: u32) {
        self.in_use.insert(index / PAGE);
    }

    /// The free slots of the block that `index` is in. Relaxed is enough for a scan: a slot's bit
    /// is cleared before it is published.
    #[inline]
    pub(super) fn free_bits(&self, index: u32) -> u64 {
        self.idle.peek(index) | self.vacant.peek(index)
    }

    /// Skips the blocks of `range` whose slots are all free, and returns the first index after
    /// them. A page that it finds wholly free is skipped at once from then on.
    pub(super) fn skip_free(&self, mut range: Range<u32>) -> Option<u32> {
        let in_use = |range| blocks(&range).find(|&first| self.free_bits(first) != WHOLE_BLOCK);
        while !range.is_empty() {
            let pages = range.start / PAGE..range.end.div_ceil(PAGE);
            let number = self.in_use.members(pages).next()?;
            let page = number * PAGE..(number + 1) * PAGE;
            if let Some(first) = in_use(range.start.max(page.start)..page.end) {
                return Some(first.max(range.start)).filter(|&index| index < range.end);
            }
            if range.start <= page.start {
                (self.in_use).remove_if(number, &|| in_use(page.clone()).is_none());
            }
            range.start = page.end;
        }
        None
    }

    /// Allocates a slot's chunk, unless it is there.
    ///
    /// # Safety
    ///
    /// The slot must be one of these. The caller must own it, unless no `trim` can be running.
    pub(super) unsafe fn provide_chunk(&self, slot: Slot<'_>) -> Result<(), Error> {
        // SAFETY: that is the shape of its pool.
        let chunk = unsafe { slot.chunk(self.shape) };
        // Acquire pairs with the Release below: the back link is written.
        if !chunk.load(Acquire).is_null() {
            return Ok(());
        }
        let layout = self.shape.chunk_layout()?;
        let start = allocate(layout)?;
        // SAFETY: the objects start `align` bytes into the fresh allocation, which fits a back link.
        let objects = unsafe {
            let objects = start.add(layout.align());
            objects.cast::<BackLink>().sub(1).write(BackLink {
                page: slot.page,
                first: slot.index - slot.offset(),
                check: RaceCheck::default(),
            });
            objects.as_ptr()
        };
        // Release pairs with the Acquire above, and with that of a failure here.
        match chunk.compare_exchange(ptr::null_mut(), objects, Release, Acquire) {
            Ok(_) => _ = self.bytes.add_shared(layout.size().cast_signed()),
            // SAFETY: it has this layout, and was never shared.
            Err(_) => unsafe { heap::free(start.as_ptr(), layout) },
        }
        Ok(())
    }

    /// A slot's cell of a column, which is allocated if need be.
    ///
    /// # Safety
    ///
    /// As for [`Slot::cell`].
    #[inline]
    pub(crate) unsafe fn provide_cell<'a>(
        &self,
        slot: Slot<'a>,
        column: Column,
    ) -> Result<&'a AtomicU64, Error> {
        loop {
            // SAFETY: passed on to the caller.
            match unsafe { slot.cell(column) } {
                Some(cell) => return Ok(cell),
                None => self.add_column(slot, column)?,
            }
        }
    }

    /// Gives a column to the slot's page. Every page that has never had it gets it too, so that
    /// none needs it later in steady state.
    #[cold]
    fn add_column(&self, slot: Slot<'_>, column: Column) -> Result<(), Error> {
        let add = |slot: Slot<'_>| {
            let place = &slot.page().columns[column as usize];
            if !place.load(Relaxed).is_null() {
                return Ok(());
            }
            let cells = allocate(Layout::new::<Cells>())?.cast::<Cells>();
            // SAFETY: the allocation is fresh, and has room for them.
            unsafe { fill(cells.cast(), PAGE as usize, |_| AtomicU64::new(0)) };
            // Release pairs with the Acquire in `Slot::cell`: the cells are initialised.
            match place.compare_exchange(ptr::null_mut(), cells.as_ptr(), Release, Relaxed) {
                Ok(_) => _ = self.bytes.add_shared(size_of::<Cells>().cast_signed()),
                // SAFETY: it was allocated as a box would be, and never shared.
                Err(_) => unsafe { drop_boxed(cells.as_ptr()) },
            }
            Ok(())
        };
        let pages = &self.pages_with[column as usize];
        for number in pages.get()..self.bound().div_ceil(PAGE) as usize {
            self.get(number as u32 * PAGE).map_or(Ok(()), add)?;
            pages.raise_shared(number + 1);
        }
        add(slot)
    }

    /// Frees the chunks that hold no object, and these columns of the pages that hold none.
    ///
    /// # Safety
    ///
    /// Nobody may be using those columns for a slot that is vacant.
    pub(super) unsafe fn free_unused(&self, columns: &[Column]) {
        let (shape, pages) = (self.shape, (0..self.len()).step_by(PAGE as usize));
        // From now on these pages get a column one at a time.
        (self.pages_with.iter()).for_each(|with| with.raise_shared(pages.len()));
        for page in pages.filter_map(|first| self.get(first)) {
            let chunks = (0..PAGE).step_by(shape.chunk_len() as usize);
            // SAFETY: that is the pool's shape, and `while_vacant` gives us the slots.
            unsafe {
                for first in chunks.map(|offset| page.plus(offset)) {
                    if !first.chunk(shape).load(Relaxed).is_null() {
                        self.while_vacant(first.index, shape.chunk_len(), || {
                            self.free_chunk(first)
                        });
                    }
                }
                for &column in columns.iter().filter(|&&it| page.has_column(it)) {
                    self.while_vacant(page.index, PAGE, || self.free_column(page, column as usize));
                }
            }
        }
    }

    /// For the driver: [levels](super::skipped) the vacant slots after the last that is not, from `least` on.
    pub(super) fn level(&self, least: u32) {
        let (len, first) = (self.len(), self.first_generation);
        let end_of_use = |block: u32| {
            let used = self.vacant.peek(block) ^ WHOLE_BLOCK;
            used.checked_ilog2().map(|last| block + last + 1)
        };
        let start = blocks(&(0..len)).rev().find_map(end_of_use).unwrap_or(0);
        let uses = |slot: Slot<'_>| uses_of(first, slot.index, slot.load(Relaxed));
        let uses_at = |index| self.get(index).map_or(0, uses);
        let Some(level) = self.skipped.get().levelled(start.max(least)..len, uses_at) else {
            return;
        };
        self.skipped.set(level);
        let range = level.start..level.end.min(len);
        for block in blocks(&range).filter_map(|block| self.get(block)) {
            let wanted = within(&range, block.index);
            let taken = self.vacant.take_block(block.index, |it| it & wanted);
            // One that a racing call has used meanwhile may be further on.
            for slot in bits(taken).map(|offset| block.plus(offset)) {
                if uses(slot) < level.uses.cast_signed() {
                    slot.set(initial_word(first, slot.index, level.uses, Phase::Vacant));
                }
            }
            self.vacant.insert_block(block.index, taken);
        }
    }

    /// Runs `action` while owning `len` slots from `first` on, if they are all vacant.
    fn while_vacant(&self, first: u32, len: u32, action: impl FnOnce()) {
        let range = first..first + len;
        let all_of = |block, members: u64| {
            let wanted = within(&range, block);
            if members & wanted == wanted {
                wanted
            } else {
                0
            }
        };
        if blocks(&range).any(|block| all_of(block, self.vacant.peek(block)) == 0) {
            return;
        }
        let take = |&block: &u32| self.vacant.take_block(block, |it| all_of(block, it)) != 0;
        let taken = blocks(&range).take_while(take).count();
        if taken == blocks(&range).count() {
            action();
        }
        for block in blocks(&range).take(taken) {
            self.vacant.insert_block(block, within(&range, block));
        }
    }

    /// # Safety
    ///
    /// The caller must own every slot of the chunk, and none may hold an object.
    unsafe fn free_chunk(&self, slot: Slot<'_>) {
        // Relaxed is enough: the caller acquired each slot from its last owner, and with it every
        // earlier use of the chunk.
        // SAFETY: that is the shape of its pool.
        let objects = unsafe { slot.chunk(self.shape) }.swap(ptr::null_mut(), Relaxed);
        if let (false, Ok(layout)) = (objects.is_null(), self.shape.chunk_layout()) {
            // SAFETY: `provide_chunk` allocated it with this layout, and nobody reads a vacant slot.
            unsafe { heap::free(objects.sub(layout.align()), layout) };
            self.bytes.add_shared(-layout.size().cast_signed());
        }
    }

    /// # Safety
    ///
    /// Nobody may be using the column of this slot's page.
    unsafe fn free_column(&self, slot: Slot<'_>, column: usize) {
        // Acquire pairs with the Release in `add_column`, which may have run on a thread that owned
        // no slot here.
        let cells = slot.page().columns[column].swap(ptr::null_mut(), Acquire);
        if !cells.is_null() {
            // SAFETY: `add_column` allocated it as a box would be, and the caller vouches for the rest.
            unsafe { drop_boxed(cells) };
            self.bytes.add_shared(-size_of::<Cells>().cast_signed());
        }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        let chunks = (0..self.len()).step_by(self.shape.chunk_len() as usize);
        // SAFETY: nobody else can reach a slot any more, and each page has this layout.
        unsafe {
            for slot in chunks.filter_map(|first| self.get(first)) {
                self.free_chunk(slot);
                for column in 0..COLUMNS {
                    self.free_column(slot, column);
                }
            }
            for page in self.pages.pages() {
                heap::free(page.as_ptr(), self.shape.page_layout());
            }
        }
    }
}

/// Finds slots by index. It keeps a snapshot of the directory, so that a loop of lookups need not
/// reload that each time.
#[derive(Clone, Copy)]
pub(crate) struct Lookups<'a> {
    pub(crate) slots: &'a Slots,
    pages: Pages<'a>,
}

impl<'a> Lookups<'a> {
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<Slot<'a>> {
        match self.pages.get((index / PAGE) as usize) {
            Some(page) => Some(Slot::new(page, index)),
            None => {
                // The pool may have grown.
                hint::cold_path();
                self.slots.get(index)
            }
        }
    }

    /// As [`get`](Self::get), without the bounds check.
    ///
    /// # Safety
    ///
    /// The slot's page must have been visible to this thread when `self` was made.
    #[inline]
    pub(crate) unsafe fn known(&self, index: u32) -> Slot<'a> {
        // SAFETY: passed on to the caller.
        Slot::new(unsafe { self.pages.page((index / PAGE) as usize) }, index)
    }

    /// Where the object that `key` names is, if it is live. The address may be dereferenced only
    /// under a pin that was taken before this call.
    ///
    /// # Safety
    ///
    /// The pool must be one of `T`.
    #[inline]
    pub(crate) unsafe fn object<T>(&self, key: Key) -> Option<NonNull<T>> {
        let slot = self.get(key.index())?;
        if slot.live_word(key).is_none() {
            hint::cold_path();
            return None;
        }
        // SAFETY: that is the pool's shape, and the caller's pin keeps the chunk of a live object.
        Some(unsafe { slot.object(const { Shape::of::<T>() }) }.cast())
    }
}
