//! A growable array of atomics whose elements never move.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::directory::Directory;
use super::heap::{self, allocate};
use super::memory::{fill, line_align_of, prefetch};
use crate::error::Error;
use crate::sync::shrunk;

/// Any thread can read or extend it.
pub(crate) struct Table<X, const PAGE_BYTES: usize = 8192> {
    pages: Directory,
    owns: PhantomData<X>,
}

impl<X, const B: usize> Default for Table<X, B> {
    fn default() -> Self {
        Self {
            pages: Directory::default(),
            owns: PhantomData,
        }
    }
}

impl<X, const PAGE_BYTES: usize> Table<X, PAGE_BYTES> {
    /// Elements in a page: a power of two that fills about `PAGE_BYTES`.
    const PAGE: usize = shrunk(1 << PAGE_BYTES.div_ceil(size_of::<X>()).ilog2(), 2);

    /// Pages start on a cache line, so that an element of that size takes one and not two.
    const LAYOUT: Layout = {
        match Layout::from_size_align(Self::PAGE * size_of::<X>(), line_align_of::<X>()) {
            Ok(layout) => layout,
            Err(_) => panic!("the element is too large"),
        }
    };

    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&X> {
        let (number, offset) = (index as usize / Self::PAGE, index as usize % Self::PAGE);
        // SAFETY: the page exists, holds `PAGE` initialised elements and lives as long as `self`.
        (self.pages.get(number)).map(|page| unsafe { page.cast::<X>().add(offset).as_ref() })
    }

    /// Prefetches an element, if it exists.
    #[inline]
    pub(crate) fn prefetch(&self, index: u32) {
        if let Some(element) = self.get(index) {
            prefetch(element);
        }
    }

    /// The heap memory that it holds.
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.pages.len() * Self::LAYOUT.size() + self.pages.allocated_bytes()
    }

    /// How many elements it has.
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        (self.pages.len() * Self::PAGE) as u32
    }

    /// Returns element `index`. If it does not exist, the table first grows to include it, and to
    /// at least `len()` elements.
    #[inline]
    pub(crate) fn get_or_grow(&self, index: u32, len: impl FnOnce() -> u32) -> Result<&X, Error>
    where
        X: Default,
    {
        if let Some(element) = self.get(index) {
            return Ok(element);
        }
        self.cover(index.max(len().saturating_sub(1)), X::default)?;
        Ok(&self[index])
    }

    /// Adds elements from `element` until there is one at `index`.
    #[cold]
    pub(crate) fn cover(&self, index: u32, element: impl Fn() -> X) -> Result<(), Error> {
        let make = |_| {
            let page = allocate(Self::LAYOUT)?;
            // SAFETY: the allocation is fresh and has room for `PAGE` elements.
            unsafe { fill(page.cast(), Self::PAGE, |_| element()) };
            Ok(page)
        };
        // SAFETY: a discarded page came from `make` and was never shared.
        let discard = |page| unsafe { Self::free(page) };
        self.pages.cover(index as usize / Self::PAGE, make, discard)
    }

    /// # Safety
    ///
    /// `page` must be one of this type's, which nobody uses again.
    unsafe fn free(page: NonNull<u8>) {
        let elements = NonNull::slice_from_raw_parts(page.cast::<X>(), Self::PAGE);
        // SAFETY: a page is an initialised slice, allocated with this layout.
        unsafe {
            elements.drop_in_place();
            heap::free(page.as_ptr(), Self::LAYOUT);
        }
    }
}

impl<X, const B: usize> std::ops::Index<u32> for Table<X, B> {
    type Output = X;

    #[inline]
    fn index(&self, index: u32) -> &X {
        self.get(index).expect("the table covers this index")
    }
}

impl<X, const B: usize> Drop for Table<X, B> {
    fn drop(&mut self) {
        for page in self.pages.pages() {
            // SAFETY: the table is going, and lists each page once.
            unsafe { Self::free(page) };
        }
    }
}
