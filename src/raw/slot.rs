//! One slot, and the memory that it is in.
//!
//! ```text
//! page:   [ word × 1,024 ][ columns ][ a pointer for each chunk ]
//!               ▲                        │
//! chunk:  [ page, first index ][ object × up to 1,024 ]
//! ```
//!
//! A page stays as long as the pool, so any handle can be checked against its word without a pin.
//! A *chunk* of about 32 KiB comes with its first object, and `trim` frees it when the last has
//! gone.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ptr::NonNull;

use crossbeam_utils::CachePadded;

use super::key::Key;
use super::util::masks;
use super::util::memory::prefetch;
use super::util::set::{BLOCK, LEAF, WHOLE_BLOCK};
use super::word::{NOT_LIVE, Phase, Word};
use crate::error::Error;
use crate::sync::Ordering::{self, AcqRel, Acquire, Relaxed};
use crate::sync::{AtomicPtr, AtomicU32, AtomicU64, RaceCheck, shrunk};

/// The slots in a page.
pub(crate) const PAGE: u32 = LEAF;

/// Processors fetch cache lines in pairs, so two threads with neighbouring slots would share a pair if a
/// page or a chunk were aligned any less.
const LINE_PAIR: usize = align_of::<CachePadded<u8>>();

/// How the objects of one type lie in their chunks. Code that knows the type passes this as a
/// constant, so that finding an object there costs no more than it would in a generic store.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The distance between two objects. Even zero-sized ones get addresses of their own.
    pub(crate) stride: usize,
    align: usize,
    /// The logarithm of the slots in a chunk.
    pub(super) chunk_bits: u32,
}

impl Shape {
    pub(crate) const fn of<T>() -> Self {
        Self::new(Layout::new::<T>())
    }

    pub(crate) const fn new(object: Layout) -> Self {
        let (size, align) = (object.pad_to_align().size(), object.align());
        let stride = if size == 0 { align } else { size };
        let len = 32768_usize.div_ceil(if stride < 32 { 32 } else { stride });
        Self {
            stride,
            align: if align < LINE_PAIR { LINE_PAIR } else { align },
            chunk_bits: shrunk(len, PAGE as usize).ilog2(),
        }
    }

    #[inline]
    pub(crate) const fn chunk_len(self) -> u32 {
        1 << self.chunk_bits
    }

    /// The most neighbours that are sure to lie side by side and in one block.
    #[inline]
    pub(crate) fn run_len(self) -> u32 {
        self.chunk_len().min(BLOCK)
    }

    /// The objects start `align` bytes in, after a [`BackLink`].
    pub(super) fn chunk_layout(self) -> Result<Layout, Error> {
        let size = self.align.saturating_add(self.stride << self.chunk_bits);
        Layout::from_size_align(size, self.align).map_err(|_| Error::OutOfMemory)
    }

    pub(super) fn page_layout(self) -> Layout {
        let chunks = (PAGE >> self.chunk_bits) as usize * size_of::<AtomicPtr<u8>>();
        let layout = Layout::from_size_align(size_of::<Page>() + chunks, LINE_PAIR);
        layout.expect("a page is a few KiB")
    }
}

/// A number for each slot, which a pool allocates only once it needs them. It means something only
/// while its slot has an object, so `trim` frees the columns of a page that has none.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    /// When a lifespan ends.
    Deadline,
    /// Tells the latest entry of a lifespan that was set again from the earlier ones.
    Serial,
    /// The latest pass that had begun when the object was published. See [`super::passes`].
    Stamp,
    /// A live object's neighbours in the order of publishing. See [`super::limit`].
    Age,
    /// The time scale. `trim` leaves this column and the next, so that reading it takes no pin.
    Scale,
    /// When the time scale ends.
    Until,
}

pub(super) const COLUMNS: usize = Column::Until as usize + 1;

pub(super) type Cells = [AtomicU64; PAGE as usize];

/// The pointers to its chunks follow it. Each is to the first object, or null.
#[repr(C)]
pub(super) struct Page {
    pub(super) words: [AtomicU32; PAGE as usize],
    /// The highest stamp of each block.
    pub(super) latest_stamps: [AtomicU64; (PAGE / BLOCK) as usize],
    pub(super) columns: [AtomicPtr<Cells>; COLUMNS],
}

/// What lies just before a chunk's objects, so that an object's address leads back to its slot.
pub(super) struct BackLink {
    pub(super) page: NonNull<Page>,
    /// The index of the page's first slot.
    pub(super) first: u32,
    pub(super) check: RaceCheck,
}

/// One slot: its index, and the page that it is in, which lives for `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub(super) page: NonNull<Page>,
    pub(crate) index: u32,
    slots: PhantomData<&'a Page>,
}

impl<'a> Slot<'a> {
    #[inline]
    pub(super) fn new(page: NonNull<u8>, index: u32) -> Self {
        let (page, slots) = (page.cast(), PhantomData);
        Self { page, index, slots }
    }

    /// Finds a slot from its object, without going through the directory.
    ///
    /// # Safety
    ///
    /// `object` and `offset` must be those of a slot that the caller owns, and `shape` that of its
    /// pool, which must live for `'a`.
    #[inline]
    pub(super) unsafe fn of_object(object: NonNull<u8>, offset: u32, shape: Shape) -> Self {
        // SAFETY: a chunk stays while it holds an object, and `object` may reach all of it.
        let link = unsafe {
            let objects = object.sub((offset % shape.chunk_len()) as usize * shape.stride);
            objects.cast::<BackLink>().sub(1).as_ref()
        };
        link.check.read();
        Self::new(link.page.cast(), link.first + offset)
    }

    #[inline]
    pub(super) fn page(self) -> &'a Page {
        // SAFETY: a page is initialised before it is published, and lives for `'a`.
        unsafe { self.page.as_ref() }
    }

    /// Its place in its page.
    #[inline]
    pub(super) fn offset(self) -> u32 {
        self.index % PAGE
    }

    /// The slot `count` places further on, which the caller knows to be in the same page. If it is
    /// not, this is still a slot of that page, under a wrong index.
    #[inline]
    pub(super) fn plus(self, count: u32) -> Self {
        debug_assert!(self.offset() + count < PAGE);
        Self::new(self.page.cast(), self.index + count)
    }

    #[inline]
    pub(crate) fn word(self) -> &'a AtomicU32 {
        &self.page().words[self.offset() as usize]
    }

    /// The words of the block that it is in.
    #[inline]
    pub(super) fn block_words(self) -> &'a [AtomicU32; BLOCK as usize] {
        &self.page().words.as_chunks().0[(self.offset() / BLOCK) as usize]
    }

    /// A bit for each slot of its block that is live.
    #[inline]
    pub(super) fn live_in_block(self) -> u64 {
        let mask = masks::with_bit::<NOT_LIVE>(self.block_words()) ^ WHOLE_BLOCK;
        // Pairs with the Release in `Store::publish`: we see the objects and the stamps of those that
        // are live.
        crate::sync::fence(Acquire);
        mask
    }

    /// # Safety
    ///
    /// `shape` must be that of its pool.
    #[inline]
    pub(super) unsafe fn chunk(self, shape: Shape) -> &'a AtomicPtr<u8> {
        let number = (self.offset() >> shape.chunk_bits) as usize;
        // SAFETY: a pointer for each chunk follows the page.
        unsafe {
            self.page
                .add(1)
                .cast::<AtomicPtr<u8>>()
                .add(number)
                .as_ref()
        }
    }

    /// The address of its object, which means nothing if the chunk is not there.
    ///
    /// # Safety
    ///
    /// `shape` must be that of its pool.
    #[inline]
    pub(crate) unsafe fn address(self, shape: Shape) -> *mut u8 {
        // Relaxed is enough: the Acquire by which the caller got the object, or found it live, also
        // made the chunk visible.
        // SAFETY: passed on to the caller.
        let objects = unsafe { self.chunk(shape) }.load(Relaxed);
        objects.wrapping_add((self.index & (shape.chunk_len() - 1)) as usize * shape.stride)
    }

    /// The address of its object.
    ///
    /// # Safety
    ///
    /// `shape` must be that of its pool, and the chunk must be there. By the *storage* invariant it
    /// is if the caller owns an object in it, or has found one live and keeps that from reuse.
    #[inline]
    pub(crate) unsafe fn object(self, shape: Shape) -> NonNull<u8> {
        // SAFETY: passed on to the caller.
        unsafe { NonNull::new_unchecked(self.address(shape)) }
    }

    pub(crate) fn has_column(self, column: Column) -> bool {
        !self.page().columns[column as usize].load(Relaxed).is_null()
    }

    /// Its cell of a column, if the page has that.
    ///
    /// # Safety
    ///
    /// `trim` must not free the column while the cell is in use. It does not while the caller owns
    /// a slot of the page, or has found one live under a pin. Nor does it free the timers' columns
    /// while another thread is the driver.
    #[inline]
    pub(crate) unsafe fn cell(self, column: Column) -> Option<&'a AtomicU64> {
        // Acquire pairs with the Release in `Slots::add_column`.
        let cells = self.page().columns[column as usize].load(Acquire);
        // SAFETY: it is null or initialised, and the caller vouches that it stays.
        unsafe { cells.as_ref() }.map(|cells| &cells[self.offset() as usize])
    }

    #[inline]
    pub(crate) fn scale_cell(self) -> Option<&'a AtomicU64> {
        // SAFETY: `trim` does not free that column.
        unsafe { self.cell(Column::Scale) }
    }

    #[inline]
    pub(crate) fn until_cell(self) -> Option<&'a AtomicU64> {
        // SAFETY: `trim` does not free that column.
        unsafe { self.cell(Column::Until) }
    }

    #[inline]
    pub(super) fn latest_stamp(self) -> &'a AtomicU64 {
        &self.page().latest_stamps[(self.offset() / BLOCK) as usize]
    }

    #[inline]
    pub(crate) fn prefetch_word(self) {
        prefetch(self.word());
    }

    #[inline]
    pub(crate) fn prefetch_cell(self, column: Column) {
        let cells = self.page().columns[column as usize].load(Relaxed);
        if !cells.is_null() {
            prefetch((cells.cast::<AtomicU64>()).wrapping_add(self.offset() as usize));
        }
    }

    #[inline]
    pub(crate) fn load(self, ordering: Ordering) -> Word {
        Word(self.word().load(ordering))
    }

    /// Its word, if the object that `key` names in it is live.
    #[inline]
    pub(crate) fn live_word(self, key: Key) -> Option<Word> {
        // Acquire pairs with the Release in `Store::publish`: the object is initialised.
        Some(self.load(Acquire)).filter(|word| word.is_live_as(key))
    }

    /// Replaces the word of a live object with what `change` makes of it, unless that is `None`, as it
    /// must be for a word that is not live. Returns the word from before.
    #[inline]
    pub(super) fn update(self, change: impl Fn(Word) -> Option<Word>) -> Option<Word> {
        let change = |word| change(Word(word)).map(|word| word.0);
        // Acquire pairs with the Release here and in `Store::publish`: whoever ends the object takes
        // it over. Release also pairs with the Acquires in `live_word` and `Store::state`: whoever
        // sees a lifespan set sees its deadline, and whoever sees the end sees what came before. So
        // does a call that fails here because the object has ended.
        self.word()
            .try_update(AcqRel, Acquire, change)
            .ok()
            .map(Word)
    }

    /// Sets the word of a slot that the caller owns. The hand-over orders it for the next owner.
    #[inline]
    pub(super) fn set(self, word: Word) {
        self.word().store(word.0, Relaxed);
    }

    /// Sets the phase of a slot that the caller owns.
    #[inline]
    pub(super) fn set_phase(self, phase: Phase) {
        self.set(self.load(Relaxed).with_phase(phase));
    }
}
