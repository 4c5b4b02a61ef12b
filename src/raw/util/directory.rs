//! An append-only list of pages, which any thread can read or extend.
//!
//! Pages are all of one size, so memory follows the number of objects closely. Their addresses are
//! kept in an array that is replaced by a larger copy when it is full. A full array never changes
//! again, so copying it races with nothing, and old arrays are kept for whoever still reads them.

use std::alloc::Layout;
use std::iter;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use super::heap::{self, allocate};
use super::memory::fill;
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize, shrunk};

const FIRST_CAPACITY: usize = shrunk(8, 1);

/// The head of an array. Its `capacity` entries follow it in the same allocation.
#[repr(C)]
struct Array {
    older: *mut Array,
    capacity: usize,
    entries: [AtomicPtr<u8>; 0],
}

impl Array {
    fn layout(capacity: usize) -> Result<Layout, Error> {
        Layout::array::<AtomicPtr<u8>>(capacity)
            .and_then(|entries| Layout::new::<Self>().extend(entries))
            .map(|(layout, _)| layout)
            .map_err(|_| Error::OutOfMemory)
    }

    /// # Safety
    ///
    /// `array` must be allocated, with room for entry `number`.
    #[inline]
    unsafe fn entry(array: *mut Self, number: usize) -> NonNull<AtomicPtr<u8>> {
        // SAFETY: the entry is inside the allocation.
        unsafe {
            NonNull::new_unchecked(&raw mut (*array).entries)
                .cast()
                .add(number)
        }
    }

    /// # Safety
    ///
    /// `array` must have been loaded from the directory after a length greater than `number` was.
    #[inline]
    unsafe fn page(array: *mut Self, number: usize) -> NonNull<u8> {
        // SAFETY: the entry was filled before the length covered it, and later arrays copy it.
        unsafe { NonNull::new_unchecked(Self::entry(array, number).as_ref().load(Relaxed)) }
    }

    /// Frees `array` alone and returns the one before it.
    ///
    /// # Safety
    ///
    /// Nobody may use `array` again.
    unsafe fn free(array: *mut Self) -> *mut Self {
        // SAFETY: the array is ours, and its layout was computed without error when it was made.
        unsafe {
            let Self {
                older, capacity, ..
            } = *array;
            heap::free(array.cast(), Self::layout(capacity).unwrap_unchecked());
            older
        }
    }
}

/// It owns the arrays. The pages belong to whoever owns the directory.
#[derive(Default)]
pub(crate) struct Directory {
    len: AtomicUsize,
    array: AtomicPtr<Array>,
}

impl Directory {
    /// The number of pages. They are all visible to this thread from now on.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        // Acquire pairs with the Release in `try_push`: the pages and their entries are
        // initialised.
        self.len.load(Acquire)
    }

    #[inline]
    pub(crate) fn get(&self, number: usize) -> Option<NonNull<u8>> {
        // SAFETY: the length covers the number.
        (number < self.len()).then(|| unsafe { self.page(number) })
    }

    /// # Safety
    ///
    /// A call of `len` that returned more than `number` must happen before this one.
    #[inline]
    pub(crate) unsafe fn page(&self, number: usize) -> NonNull<u8> {
        // SAFETY: passed on to the caller.
        unsafe { Array::page(self.array(), number) }
    }

    /// The pages that there are now, for a loop that would otherwise read both fields every time.
    #[inline]
    pub(crate) fn snapshot(&self) -> Pages<'_> {
        Pages {
            len: self.len(),
            array: self.array(),
            directory: PhantomData,
        }
    }

    #[inline]
    fn array(&self) -> *mut Array {
        // Acquire pairs with the Release in `enlarge`. Acquiring the length is not enough, since
        // the array may be newer than that.
        self.array.load(Acquire)
    }

    /// Makes sure that there are more than `number` pages, and that this thread can see them.
    ///
    /// New pages come from `make`, which is told their number. One that is not installed, because
    /// another thread was quicker or memory ran out, goes to `discard`.
    pub(crate) fn cover(
        &self,
        number: usize,
        make: impl Fn(usize) -> Result<NonNull<u8>, Error>,
        discard: impl Fn(NonNull<u8>),
    ) -> Result<(), Error> {
        loop {
            let len = self.len();
            if number < len {
                return Ok(());
            }
            let page = make(len)?;
            // SAFETY: we have just read the length.
            let pushed = unsafe { self.try_push(len, page) };
            if pushed != Ok(true) {
                discard(page);
            }
            pushed?;
        }
    }

    /// Tries to install `page` as page number `len`. Returns false if another thread installed one
    /// first.
    ///
    /// That takes two steps: setting the entry, and then raising the length. A loser helps with the
    /// second, so a winner that is preempted between them holds nobody up.
    ///
    /// # Safety
    ///
    /// `len` must be what a call of [`len`](Self::len) on this thread returned.
    pub(crate) unsafe fn try_push(&self, len: usize, page: NonNull<u8>) -> Result<bool, Error> {
        // SAFETY: `enlarge` returns an array with room for this entry.
        let entry = unsafe { Array::entry(self.enlarge(len)?, len).as_ref() };
        // The winner's Release pairs with a loser's Acquire, since either may publish the page.
        let won = entry.compare_exchange(ptr::null_mut(), page.as_ptr(), Release, Acquire);
        // Release pairs with the Acquire in `len`.
        let _ = self.len.compare_exchange(len, len + 1, Release, Relaxed);
        Ok(won.is_ok())
    }

    /// Returns an array with room for more than `len` pages, replacing the present one if it is
    /// full. `len` must be a length that this thread has read.
    fn enlarge(&self, len: usize) -> Result<*mut Array, Error> {
        let older = self.array();
        // SAFETY: a published array is initialised and lives as long as the directory.
        if unsafe { older.as_ref() }.is_some_and(|array| array.capacity > len) {
            return Ok(older);
        }
        let capacity = (len * 2).max(FIRST_CAPACITY);
        let array = allocate(Array::layout(capacity)?)?.cast::<Array>().as_ptr();
        // SAFETY: the allocation is fresh and has room for the head and `capacity` entries. The
        // pages that are copied are below `len`.
        unsafe {
            array.write(Array {
                older,
                capacity,
                entries: [],
            });
            fill(Array::entry(array, 0), capacity, |number| {
                let page = (number < len).then(|| self.page(number).as_ptr());
                AtomicPtr::new(page.unwrap_or_default())
            });
        }
        // Release pairs with the Acquire in `array`, and with that of a failure here.
        match self.array.compare_exchange(older, array, Release, Acquire) {
            Ok(_) => Ok(array),
            Err(newer) => {
                // SAFETY: it was never published.
                unsafe { Array::free(array) };
                Ok(newer)
            }
        }
    }

    /// The heap memory of the arrays. Each is twice as long as the one before.
    pub(crate) fn allocated_bytes(&self) -> usize {
        // SAFETY: a published array is initialised and lives as long as the directory.
        let follow = |array: *mut Array| unsafe { array.as_ref() };
        let arrays = iter::successors(follow(self.array()), |array| follow(array.older));
        let layouts = arrays.flat_map(|array| Array::layout(array.capacity));
        layouts.map(|layout| layout.size()).sum()
    }

    /// Every page, for the owner to free.
    pub(crate) fn pages(&mut self) -> impl Iterator<Item = NonNull<u8>> {
        // SAFETY: each number is below the length.
        (0..self.len()).map(|number| unsafe { self.page(number) })
    }
}

/// The pages that a [`Directory`] had when [`Directory::snapshot`] was called.
#[derive(Clone, Copy)]
pub(crate) struct Pages<'a> {
    len: usize,
    array: *mut Array,
    directory: PhantomData<&'a Directory>,
}

impl Pages<'_> {
    #[inline]
    pub(crate) fn get(self, number: usize) -> Option<NonNull<u8>> {
        // SAFETY: it is below the length.
        (number < self.len).then(|| unsafe { self.page(number) })
    }

    /// # Safety
    ///
    /// There must have been more than `number` pages.
    #[inline]
    pub(crate) unsafe fn page(self, number: usize) -> NonNull<u8> {
        debug_assert!(number < self.len);
        // SAFETY: the array was read after the length.
        unsafe { Array::page(self.array, number) }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let mut array = self.array.load(Relaxed);
        while !array.is_null() {
            // SAFETY: `&mut self` means that nobody reads the arrays, and each is listed once.
            array = unsafe { Array::free(array) };
        }
    }
}
