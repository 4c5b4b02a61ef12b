//! Where the objects of a pool lie: side by side, in the order of their slots.
//!
//! They are in [chunks](Chunk) that double in size up to about 128 KiB. A processor takes about that long to
//! fetch a stream at full speed: with chunks of 16 KiB a pass over a large pool is 70% slower. Each object is a
//! user of its chunk, so the memory comes with the first and goes with the last.
//!
//! ```text
//! an allocation:  [ slack ][ where the allocation starts ][ object × len ][ slack ]
//!                                                         ▲
//!                                                         the chunk's address
//! ```
//!
//! The slack aligns the address far enough to count the users, which is further than some engines' allocators can.

use std::alloc::{Layout, alloc, alloc_zeroed, dealloc};
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::{iter, ptr};

use bandolier::Error;
use bandolier::host::Table;

use crate::chunk::Chunk;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

/// cbindgen:ignore
const MOST_BYTES: usize = 128 << 10;
/// cbindgen:ignore
const MOST_OBJECTS: usize = 4096;
/// How often the chunks double.
/// cbindgen:ignore
const DOUBLINGS: u32 = 6;

pub(crate) struct Storage {
    /// One for every `1 << least` slots. A longer chunk uses the first of its entries.
    chunks: Table<Chunk, 4096>,
    /// Its size is the distance between two objects.
    object: Layout,
    /// The logarithms of the lengths of the first chunk and of the longest.
    least: u32,
    most: u32,
    /// What the chunks have allocated. It is only a statistic.
    bytes: AtomicUsize,
}

impl Storage {
    pub(crate) fn new(object: Layout) -> Self {
        let object = object.pad_to_align();
        let most = (MOST_BYTES / object.size()).clamp(1, MOST_OBJECTS).ilog2();
        Self {
            chunks: Table::default(),
            object,
            least: most.saturating_sub(DOUBLINGS),
            most,
            bytes: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.object.size()
    }

    /// The slots that share a chunk with this one.
    #[inline]
    pub(crate) fn chunk_of(&self, index: u32) -> Range<u32> {
        let len = 1 << (index | 1 << self.least).ilog2().min(self.most);
        let start = index & !(len - 1);
        start..start + len
    }

    /// The slots of each chunk, as far as they are below `end`.
    pub(crate) fn chunks_below(&self, end: u32) -> impl Iterator<Item = Range<u32>> + Clone {
        iter::successors(Some(self.chunk_of(0)), |last| Some(self.chunk_of(last.end)))
            .take_while(move |slots| slots.start < end)
            .map(move |slots| slots.start..slots.end.min(end))
    }

    /// The alignment of a chunk's address. It leaves room to count its objects and one restore.
    #[inline]
    fn align(slots: &Range<u32>) -> usize {
        (2 * slots.len()).max(16)
    }

    fn layout(&self, slots: &Range<u32>) -> Result<Layout, Error> {
        let slack = Self::align(slots).max(self.object.align());
        Layout::from_size_align(self.stride() * slots.len() + slack, align_of::<*mut u8>())
            .map_err(|_| Error::OutOfMemory)
    }

    fn allocate(&self, slots: &Range<u32>) -> Result<usize, Error> {
        let layout = self.layout(slots)?;
        let allocate = if slots.len() == 1 {
            alloc_zeroed
        } else {
            alloc
        };
        // SAFETY: the layout is not empty.
        let start = unsafe { allocate(layout) };
        if start.is_null() {
            return Err(Error::OutOfMemory);
        }
        self.bytes.fetch_add(layout.size(), Relaxed);
        let align = Self::align(slots).max(self.object.align());
        let address = (start.expose_provenance() + 1).next_multiple_of(align);
        // SAFETY: both are aligned for a pointer, so the address is from one pointer to `align` past the start.
        unsafe {
            start
                .with_addr(address)
                .cast::<*mut u8>()
                .sub(1)
                .write(start)
        };
        Ok(address)
    }

    /// # Safety
    ///
    /// `address` must be from [`allocate`](Self::allocate) for these slots, and not be used again.
    unsafe fn free(&self, slots: &Range<u32>, address: usize) {
        if let Ok(layout) = self.layout(slots) {
            let objects = ptr::with_exposed_provenance::<*mut u8>(address);
            // SAFETY: `allocate` has used this layout, and has put the start right before the objects.
            unsafe { dealloc(objects.sub(1).read(), layout) };
            self.bytes.fetch_sub(layout.size(), Relaxed);
        }
    }

    #[inline]
    fn place_at(&self, address: usize, offset: u32) -> *mut c_void {
        ptr::with_exposed_provenance_mut(address + offset as usize * self.stride())
    }

    /// Keeps the place of slot `index` until a matching [`leave`](Self::leave), and returns it.
    ///
    /// It also says whether that is known to be zeros. A large object is, and then takes no memory until it is used.
    pub(crate) fn enter(&self, index: u32) -> Result<(*mut c_void, bool), Error> {
        let slots = self.chunk_of(index);
        let chunk = self.chunks.get_or_grow(slots.start >> self.least)?;
        let is_new = Cell::new(false);
        let make = || self.allocate(&slots).inspect(|_| is_new.set(true));
        let discard = |address| {
            is_new.set(false);
            // SAFETY: it has just been allocated, and was never shared.
            unsafe { self.free(&slots, address) };
        };
        let address = chunk.enter(Self::align(&slots), make, discard)?;
        Ok((
            self.place_at(address, index - slots.start),
            is_new.get() && slots.len() == 1,
        ))
    }

    /// # Safety
    ///
    /// It must match an [`enter`](Self::enter), whose place is not used again.
    pub(crate) unsafe fn leave(&self, index: u32) {
        let slots = self.chunk_of(index);
        let chunk = self.chunks.get(slots.start >> self.least);
        if let Some(address) = chunk.and_then(|chunk| chunk.leave(Self::align(&slots))) {
            // SAFETY: we were its last user.
            unsafe { self.free(&slots, address) };
        }
    }

    /// The place of a slot whose object the caller owns, or has found live under a view. It reads less memory
    /// than asking the slot does.
    #[inline]
    pub(crate) fn place(&self, index: u32) -> *mut c_void {
        let slots = self.chunk_of(index);
        let chunk = self.chunks.get(slots.start >> self.least);
        let address = chunk.map_or(0, |chunk| chunk.address(Self::align(&slots)));
        self.place_at(address, index - slots.start)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.bytes.load(Relaxed) + self.chunks.allocated_bytes()
    }
}
