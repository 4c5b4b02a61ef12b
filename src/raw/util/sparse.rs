//! A growable array of atomic numbers whose pages can be given back one by one.

use std::ptr::{self, NonNull};

use super::counter::{Counter, at_least_zero};
use super::memory::prefetch;
use super::table::Table;
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU64};

/// Any thread can read it or add a page to it. The elements of a new page are 0.
pub(crate) struct SparseTable {
    /// For each page, the first element of a leaked [`Page`], or null.
    pages: Table<AtomicPtr<AtomicU64>>,
    /// The base-2 logarithm of the number of elements in a page.
    shift: u32,
    /// The pages that have been allocated and not freed, detached ones included.
    allocated: Counter,
}

/// A page that is not in a table.
pub(crate) struct Page(NonNull<[AtomicU64]>);

// SAFETY: it owns a boxed slice of atomics.
unsafe impl Send for Page {}

impl Page {
    fn new(len: usize) -> Result<Self, Error> {
        let mut elements = Vec::new();
        elements
            .try_reserve_exact(len)
            .map_err(Error::out_of_memory)?;
        elements.resize_with(len, || AtomicU64::new(0));
        Ok(Self(Box::leak(elements.into_boxed_slice()).into()))
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and whoever detached it has waited for its readers.
        let _elements = unsafe { Box::from_raw(self.0.as_ptr()) };
        // This makes a model fail if a reader is not ordered before the freeing.
        #[cfg(loom)]
        for mut element in _elements {
            element.with_mut(|_| ());
        }
    }
}

impl SparseTable {
    /// `page_len` must be a power of two.
    pub(crate) fn new(page_len: usize) -> Self {
        Self {
            pages: Table::default(),
            shift: page_len.ilog2(),
            allocated: Counter::default(),
        }
    }

    #[inline]
    fn page_len(&self) -> usize {
        1 << self.shift
    }

    /// The number of the page that element `index` is in.
    #[inline]
    pub(crate) fn page_of(&self, index: u32) -> u32 {
        index >> self.shift
    }

    #[inline]
    fn start(&self, number: u32) -> Option<NonNull<AtomicU64>> {
        // Acquire pairs with the Release in `add_page`: the elements are initialised.
        NonNull::new(self.pages.get(number)?.load(Acquire))
    }

    #[inline]
    pub(crate) fn page(&self, number: u32) -> Option<&[AtomicU64]> {
        let elements = NonNull::slice_from_raw_parts(self.start(number)?, self.page_len());
        // SAFETY: the page is initialised, and whoever detaches it keeps it for its readers.
        Some(unsafe { elements.as_ref() })
    }

    /// The elements from `index` to the end of its page, or none if that is not there.
    #[inline]
    pub(crate) fn rest_of_page(&self, index: u32) -> &[AtomicU64] {
        let offset = index as usize & (self.page_len() - 1);
        (self.page(self.page_of(index))).map_or(&[], |page| &page[offset..])
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&AtomicU64> {
        let offset = index as usize & (self.page_len() - 1);
        // SAFETY: as in `page`, and the offset is less than a page's length.
        Some(unsafe { self.start(self.page_of(index))?.add(offset).as_ref() })
    }

    /// Prefetches element `index`. This is safe even if its page is being freed.
    #[inline]
    pub(crate) fn prefetch(&self, index: u32) {
        if let Some(page) = self.pages.get(self.page_of(index)) {
            let offset = index as usize & (self.page_len() - 1);
            prefetch(page.load(Relaxed).wrapping_add(offset));
        }
    }

    /// Makes sure that page `number` is there, and that this thread can see it.
    pub(crate) fn add_page(&self, number: u32) -> Result<(), Error> {
        if self.start(number).is_some() {
            return Ok(());
        }
        let place = self.pages.get_or_grow(number, || 0)?;
        let page = Page::new(self.page_len())?;
        let start = page.0.cast().as_ptr();
        // Release pairs with the Acquire in `start`. A thread that loses this race acquires the
        // winner's page in `start` when it next uses it.
        if (place.compare_exchange(ptr::null_mut(), start, Release, Relaxed)).is_ok() {
            std::mem::forget(page);
            self.allocated.add_shared(1);
        }
        Ok(())
    }

    /// Takes page `number` out of the table, if it is there.
    ///
    /// # Safety
    ///
    /// The caller must not drop the page while any reference into it may still be used.
    pub(crate) unsafe fn detach(&self, number: u32) -> Option<Page> {
        // Only a detach changes a pointer that is not null, and `start` has acquired this one.
        let (start, place) = (self.start(number)?, &self.pages[number]);
        let taken = place.compare_exchange(start.as_ptr(), ptr::null_mut(), Relaxed, Relaxed);
        let start = NonNull::new(taken.ok()?)?;
        Some(Page(NonNull::slice_from_raw_parts(start, self.page_len())))
    }

    /// Frees a page that was detached from this table.
    pub(crate) fn free(&self, page: Page) {
        drop(page);
        self.allocated.add_shared(-1);
    }

    /// How many pages it has, give or take calls in progress.
    pub(crate) fn page_count(&self) -> usize {
        at_least_zero(self.allocated.get())
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.pages.allocated_bytes() + self.page_count() * self.page_len() * size_of::<u64>()
    }
}

impl Drop for SparseTable {
    fn drop(&mut self) {
        for number in (0..).take_while(|&number| self.pages.get(number).is_some()) {
            // SAFETY: `&mut self` means that no reference into the page is left.
            drop(unsafe { self.detach(number) });
        }
    }
}
