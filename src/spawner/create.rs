//! A pool's factory, with its type erased.

use std::mem::MaybeUninit;

use crate::Error;

type Fill<T> = dyn Fn(u32, &mut MaybeUninit<T>) -> Result<(), Error> + Send + Sync;

/// Makes the object of a slot in its place, so that a large one is on the stack at most once.
pub(crate) struct Create<T>(Box<Fill<T>>);

impl<T> Create<T> {
    pub(crate) fn new(create: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self(Box::new(move |_, place| {
            // SAFETY: a `MaybeUninit` is valid for a write. Its own `write` would make a copy in a debug build.
            unsafe { place.as_mut_ptr().write(create()) };
            Ok(())
        }))
    }

    /// `create` is told the slot's index.
    pub(crate) fn fallible(
        create: impl Fn(u32) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move |index, place| {
            place.write(create(index)?);
            Ok(())
        }))
    }

    /// If it succeeds, `place` is initialised.
    pub(crate) fn fill(&self, index: u32, place: &mut MaybeUninit<T>) -> Result<(), Error> {
        self.0(index, place)
    }
}
