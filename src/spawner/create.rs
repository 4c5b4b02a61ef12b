//! A pool's factory, with its type erased.

use std::mem::MaybeUninit;

use crate::Error;

type Fill<T> = dyn Fn(u32, &mut MaybeUninit<T>) -> Result<(), Error> + Send + Sync;
type Prefetch = dyn Fn(&[u32]) + Send + Sync;

pub(crate) struct Create<T> {
    /// It writes to the slot, so that a large object is on the stack at most once.
    fill: Box<Fill<T>>,
    /// Only the C library has one, since its values only point to the real objects.
    prefetch: Option<Box<Prefetch>>,
}

impl<T> Create<T> {
    pub(crate) fn new(create: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self {
            fill: Box::new(move |_, place| {
                // SAFETY: a `MaybeUninit` is valid for a write. Its own `write` would make a copy
                // in a debug build.
                unsafe { place.as_mut_ptr().write(create()) };
                Ok(())
            }),
            prefetch: None,
        }
    }

    /// The factory of [`host::builder`](crate::host::builder), which is told the slot's index and
    /// may fail.
    pub(crate) fn by_index(
        create: impl Fn(u32) -> Result<T, Error> + Send + Sync + 'static,
        prefetch: impl Fn(&[u32]) + Send + Sync + 'static,
    ) -> Self {
        Self {
            fill: Box::new(move |index, place| {
                place.write(create(index)?);
                Ok(())
            }),
            prefetch: Some(Box::new(prefetch)),
        }
    }

    /// If it succeeds, `place` is initialised.
    pub(crate) fn fill(&self, index: u32, place: &mut MaybeUninit<T>) -> Result<(), Error> {
        (self.fill)(index, place)
    }

    /// Prefetches these slots' objects if they live outside the slots, and returns whether they do.
    #[inline]
    pub(crate) fn prefetch(&self, indices: &[u32]) -> bool {
        self.prefetch.as_ref().map(|it| it(indices)).is_some()
    }
}
