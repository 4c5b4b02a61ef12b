//! Where the objects of a pool lie: side by side, in the order of their slots.
//!
//! They are in [chunks](Chunk) of about 32 KiB. Each object is a user of its chunk, so the memory comes with the
//! first and goes with the last. An object that is larger than that has a chunk to itself.

use std::alloc::{Layout, alloc, dealloc};
use std::ffi::c_void;
use std::ptr;

use bandolier::Error;
use bandolier::host::Table;

use crate::chunk::Chunk;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

/// cbindgen:ignore
const CHUNK_BYTES: usize = 32 << 10;
/// With this many, a chunk is aligned to 1 KiB, which is as much as some engines' allocators give.
/// cbindgen:ignore
pub(crate) const MOST_IN_A_CHUNK: usize = 512;

pub(crate) struct Storage {
    chunks: Table<Chunk, 1024>,
    /// The distance between two objects.
    stride: usize,
    /// A chunk holds `1 << shift` objects.
    shift: u32,
    /// A chunk's alignment, which leaves room to count its objects and one restore.
    align: usize,
    /// How many chunks have memory. It is only a statistic.
    filled: AtomicUsize,
}

impl Storage {
    /// A pool with a small `max` gets small chunks.
    pub(crate) fn new(object: Layout, max: Option<usize>) -> Self {
        let stride = object.pad_to_align().size();
        let needed = max.map_or(MOST_IN_A_CHUNK, |max| max.min(MOST_IN_A_CHUNK));
        let shift = (CHUNK_BYTES / stride)
            .clamp(1, needed.next_power_of_two())
            .ilog2();
        Self {
            chunks: Table::default(),
            stride,
            shift,
            align: object.align().max(2 << shift).max(16),
            filled: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    /// The number of objects in a chunk.
    #[inline]
    pub(crate) fn chunk_len(&self) -> u32 {
        1 << self.shift
    }

    #[inline]
    pub(crate) fn starts_chunk(&self, index: u32) -> bool {
        index & (self.chunk_len() - 1) == 0
    }

    fn chunk_layout(&self) -> Result<Layout, Error> {
        Layout::from_size_align(self.stride << self.shift, self.align)
            .map_err(|_| Error::OutOfMemory)
    }

    #[inline]
    fn place_in(&self, chunk: usize, index: u32) -> *mut c_void {
        let offset = (index & (self.chunk_len() - 1)) as usize * self.stride;
        ptr::with_exposed_provenance_mut(chunk + offset)
    }

    /// Keeps the place of slot `index` until a matching [`leave`](Self::leave), and returns it.
    pub(crate) fn enter(&self, index: u32) -> Result<*mut c_void, Error> {
        let layout = self.chunk_layout()?;
        // SAFETY: an object has a size, so the layout is not empty.
        let make = || match unsafe { alloc(layout) }.expose_provenance() {
            0 => Err(Error::OutOfMemory),
            address => {
                self.filled.fetch_add(1, Relaxed);
                Ok(address)
            }
        };
        // SAFETY: it is from `make`, and was never shared.
        let discard = |address| unsafe { self.free(address) };
        let chunk = self.chunks.get_or_grow(index >> self.shift)?;
        Ok(self.place_in(chunk.enter(self.align, make, discard)?, index))
    }

    /// # Safety
    ///
    /// It must match an [`enter`](Self::enter), whose place is not used again.
    pub(crate) unsafe fn leave(&self, index: u32) {
        let chunk = self.chunks.get(index >> self.shift);
        if let Some(address) = chunk.and_then(|chunk| chunk.leave(self.align)) {
            // SAFETY: we were its last user.
            unsafe { self.free(address) };
        }
    }

    /// # Safety
    ///
    /// `address` must be a chunk's memory that nobody uses again.
    unsafe fn free(&self, address: usize) {
        if let Ok(layout) = self.chunk_layout() {
            // SAFETY: `enter` allocated it with this layout.
            unsafe { dealloc(ptr::with_exposed_provenance_mut(address), layout) };
            self.filled.fetch_sub(1, Relaxed);
        }
    }

    /// The place of a slot that was found live under a view. It reads less memory than asking the slot does.
    #[inline]
    pub(crate) fn place(&self, index: u32) -> *mut c_void {
        let chunk = self.chunks.get(index >> self.shift);
        self.place_in(chunk.map_or(0, |chunk| chunk.address(self.align)), index)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.filled.load(Relaxed) * (self.stride << self.shift) + self.chunks.allocated_bytes()
    }
}
