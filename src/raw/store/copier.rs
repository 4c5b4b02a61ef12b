//! How objects get into an image, and back out of it.

use crate::error::Error;
use crate::raw::util::memory::in_own_frame;

/// Keeps objects of type `T` as values of type `S`, in the order of their slots.
pub(crate) trait Saver<T, S> {
    /// Saves `run` into `saved`, starting at `position`, which is at most `saved.len()`. It
    /// overwrites the elements that are there and appends the rest.
    fn save(&mut self, saved: &mut Vec<S>, position: usize, run: &[T]) -> Result<(), Error>;
}

/// Undoes what a [`Saver`] did, in the same order.
///
/// # Safety
///
/// `load_new` must initialise its place if it succeeds, and leave nothing there otherwise.
pub(crate) unsafe trait Loader<T, S> {
    /// Loads into a slot that has an object.
    fn load_over(&mut self, object: &mut T, saved: &S);

    /// Loads into a slot that has no object. A loader that needs a blank one to load over can call
    /// `create`, which puts that in `place`.
    ///
    /// # Safety
    ///
    /// `place` must be valid for a write, and `create` must initialise it if it succeeds.
    unsafe fn load_new(
        &mut self,
        place: *mut T,
        saved: &S,
        create: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error>;
}

/// Keeps each object as its clone.
pub(crate) struct Cloner;

impl<T: Clone> Saver<T, T> for Cloner {
    #[inline]
    fn save(&mut self, saved: &mut Vec<T>, position: usize, run: &[T]) -> Result<(), Error> {
        let earlier = &mut saved[position..];
        let (over, beyond) = run.split_at(run.len().min(earlier.len()));
        in_own_frame::<T>(|| earlier[..over.len()].clone_from_slice(over));
        (saved.try_reserve(beyond.len())).map_err(Error::out_of_memory)?;
        for object in beyond {
            // SAFETY: there is room for it, and it is counted only once it is written.
            unsafe {
                write_clone(saved.as_mut_ptr().add(saved.len()), object);
                saved.set_len(saved.len() + 1);
            }
        }
        Ok(())
    }
}

// SAFETY: `load_new` writes the place, unless `clone` panics first.
unsafe impl<T: Clone> Loader<T, T> for Cloner {
    #[inline(always)]
    fn load_over(&mut self, object: &mut T, saved: &T) {
        in_own_frame::<T>(|| object.clone_from(saved));
    }

    #[inline(always)]
    unsafe fn load_new(
        &mut self,
        place: *mut T,
        saved: &T,
        _: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe { write_clone(place, saved) };
        Ok(())
    }
}

/// Clones straight into a place, so that a large object is on the stack at most once.
///
/// # Safety
///
/// `place` must be valid for a write.
#[inline]
unsafe fn write_clone<T: Clone>(place: *mut T, object: &T) {
    // SAFETY: passed on to the caller.
    in_own_frame::<T>(|| unsafe { place.write(object.clone()) });
}
