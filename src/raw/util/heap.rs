//! Where all the memory of a pool comes from, and boxes and vectors that take theirs from there.
//!
//! That is the global allocator, unless the C library has chosen another before the first request.

use std::alloc::Layout;
use std::iter;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::OnceLock;

use allocator_api2::alloc::{AllocError, Allocator, Global};

use crate::error::Error;

/// The first request settles it, so memory goes back where it came from. Building a pool makes one,
/// so only the first calls of a second copy of the crate can wait here.
static SOURCE: OnceLock<&(dyn Allocator + Sync)> = OnceLock::new();

/// The allocator of every pool of this copy of the crate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap;

impl Heap {
    /// Has the memory come from `source`. It returns false, and does nothing, once that is settled.
    #[inline]
    pub fn take_from(source: &'static (dyn Allocator + Sync)) -> bool {
        SOURCE.get().is_none() && SOURCE.set(source).is_ok()
    }
}

fn source() -> &'static dyn Allocator {
    *SOURCE.get_or_init(|| &Global)
}

// SAFETY: every call of every copy goes to the same allocator, which is never dropped.
unsafe impl Allocator for Heap {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        source().allocate(layout)
    }

    unsafe fn deallocate(&self, memory: NonNull<u8>, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { source().deallocate(memory, layout) }
    }

    unsafe fn grow(
        &self,
        memory: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: passed on to the caller.
        unsafe { source().grow(memory, old, new) }
    }
}

/// Allocates uninitialised memory.
pub(crate) fn allocate(layout: Layout) -> Result<NonNull<u8>, Error> {
    (Heap.allocate(layout).map(NonNull::cast)).map_err(Error::out_of_memory)
}

/// # Safety
///
/// `memory` must have come from [`allocate`] with this layout, and must not be used again.
pub(crate) unsafe fn free(memory: *mut u8, layout: Layout) {
    // SAFETY: passed on to the caller. What was allocated is not null.
    unsafe { Heap.deallocate(NonNull::new_unchecked(memory), layout) }
}

/// Moves `value` to the heap. [`drop_boxed`] undoes that.
pub(crate) fn boxed<X>(value: X) -> Result<NonNull<X>, Error> {
    let place = allocate(Layout::new::<X>())?.cast::<X>();
    // SAFETY: the allocation is fresh and has the layout of an `X`.
    unsafe { place.write(value) };
    Ok(place)
}

/// Drops a value, and frees its memory even if that panics.
///
/// # Safety
///
/// It must be alone in memory that was allocated here with its layout, and must not be used again.
pub(crate) unsafe fn drop_boxed<X: ?Sized>(value: *mut X) {
    // SAFETY: passed on to the caller.
    unsafe {
        let layout = Layout::for_value(&*value);
        scopeguard::defer!(free(value.cast(), layout));
        value.drop_in_place();
    }
}

pub(crate) type Box<X> = allocator_api2::boxed::Box<X, Heap>;

/// As `Box::new`, but it fails rather than aborts.
pub(crate) fn try_box<X>(value: X) -> Result<Box<X>, Error> {
    // SAFETY: `boxed` allocates as such a box does.
    Ok(unsafe { Box::from_raw_in(boxed(value)?.as_ptr(), Heap) })
}

/// allocator-api2's vector, which has `Default` and `FromIterator` only for the global allocator.
#[derive(Clone)]
pub(crate) struct Vec<X>(allocator_api2::vec::Vec<X, Heap>);

impl<X> Vec<X> {
    /// As `push`, but it fails rather than aborts.
    pub(crate) fn try_push(&mut self, value: X) -> Result<(), Error> {
        self.try_reserve(1).map_err(Error::out_of_memory)?;
        self.push(value);
        Ok(())
    }

    /// As `extend`, but it fails rather than aborts, and checks for room only once.
    #[inline]
    pub(crate) fn try_extend(
        &mut self,
        values: impl ExactSizeIterator<Item = X>,
    ) -> Result<(), Error> {
        (self.try_reserve(values.len())).map_err(Error::out_of_memory)?;
        let mut len = self.len();
        for (place, value) in iter::zip(self.spare_capacity_mut(), values) {
            place.write(value);
            len += 1;
        }
        // SAFETY: the elements up to there have just been written.
        unsafe { self.set_len(len) };
        Ok(())
    }
}

/// As `Box::new([value; N])`, but it fails rather than aborts, and takes no stack.
pub(crate) fn filled_array<X: Clone, const N: usize>(value: X) -> Result<Box<[X; N]>, Error> {
    let Vec(mut vec) = Vec::default();
    vec.try_reserve_exact(N).map_err(Error::out_of_memory)?;
    vec.resize(N, value);
    (vec.into_boxed_slice().try_into()).map_err(Error::out_of_memory)
}

impl<X> Default for Vec<X> {
    fn default() -> Self {
        Self(allocator_api2::vec::Vec::new_in(Heap))
    }
}

impl<X> FromIterator<X> for Vec<X> {
    fn from_iter<I: IntoIterator<Item = X>>(values: I) -> Self {
        let mut vec = Self::default();
        vec.extend(values);
        vec
    }
}

impl<X> Deref for Vec<X> {
    type Target = allocator_api2::vec::Vec<X, Heap>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<X> DerefMut for Vec<X> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
