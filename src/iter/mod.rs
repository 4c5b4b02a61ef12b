//! Iterators over the live objects of a [`View`](crate::View) or a [`ViewMut`](crate::ViewMut).

#[cfg(feature = "rayon")]
mod parallel;
mod runs;

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;

#[cfg(feature = "rayon")]
pub use parallel::{ParIter, ParIterMut, ParRuns, ParRunsMut};
pub use runs::{Handles, Run, RunMut, Runs, RunsMut};

use crate::Handle;
use crate::raw::Scan;

/// Defines an iterator, and the iterator over its parts, for one kind of reference.
macro_rules! iterators {
    (
        $(#[$iter_doc:meta])* $iter:ident,
        $(#[$split_doc:meta])* $split:ident,
        $reference:ty, $($mutability:ident)?
    ) => {
        $(#[$iter_doc])*
        #[must_use = "iterators do nothing unless they are consumed"]
        pub struct $iter<'a, T> {
            scan: Scan<'a, T>,
            objects: PhantomData<$reference>,
        }

        // SAFETY: it stands for references to the objects. All else that it touches is atomic.
        unsafe impl<'a, T> Send for $iter<'a, T> where $reference: Send {}
        // SAFETY: as for `Send`.
        unsafe impl<'a, T> Sync for $iter<'a, T> where $reference: Sync {}

        impl<'a, T> $iter<'a, T> {
            /// # Safety
            ///
            /// For `'a`, the store must be pinned and the caller must be entitled to such
            /// references to the live objects that `scan` covers.
            #[inline]
            pub(crate) unsafe fn new(scan: Scan<'a, T>) -> Self {
                let objects = PhantomData;
                Self { scan, objects }
            }

            /// Whether it covers enough slots for rayon to split it.
            #[cfg(feature = "rayon")]
            fn is_worth_splitting(&self) -> bool {
                self.scan.untouched() >= 8
            }

            /// The next items that are worth a loop of their own.
            #[inline]
            fn next_block(
                &mut self,
            ) -> Option<impl Iterator<Item = (Handle<T>, $reference)> + use<'a, T>> {
                Some(self.scan.next_block()?.map(|(key, object)| {
                    // SAFETY: as in `next`.
                    (Handle::new(key), unsafe { &$($mutability)? *object })
                }))
            }

            /// Gives the first of `parts` equal shares of the slots to a new iterator.
            fn split_off(&mut self, parts: usize) -> Self {
                let share = self.scan.untouched().div_ceil(parts);
                // SAFETY: we pass on our right to the slots that we give up.
                unsafe { Self::new(self.scan.split_off(share)) }
            }
        }

        impl<'a, T> Iterator for $iter<'a, T> {
            type Item = (Handle<T>, $reference);

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                let (key, object) = self.scan.next()?;
                // SAFETY: it was found live under the pin, and a scan yields no slot twice.
                Some((Handle::new(key), unsafe { &$($mutability)? *object }))
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.scan.size_hint()
            }

            #[inline]
            fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut result: B, mut step: F) -> B {
                while let Some(block) = self.next_block() {
                    for item in block {
                        result = step(result, item);
                    }
                }
                result
            }
        }

        impl<T> FusedIterator for $iter<'_, T> {}

        impl<T> fmt::Debug for $iter<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($iter)).finish_non_exhaustive()
            }
        }

        $(#[$split_doc])*
        #[must_use = "iterators do nothing unless they are consumed"]
        pub struct $split<'a, T> {
            rest: $iter<'a, T>,
            parts: usize,
        }

        impl<'a, T> $split<'a, T> {
            #[track_caller]
            pub(crate) fn new(rest: $iter<'a, T>, parts: usize) -> Self {
                assert!(parts > 0, "a view cannot be split into 0 parts");
                Self { rest, parts }
            }
        }

        impl<'a, T> Iterator for $split<'a, T> {
            type Item = $iter<'a, T>;

            fn next(&mut self) -> Option<Self::Item> {
                let parts = self.parts;
                self.parts = parts.checked_sub(1)?;
                Some(self.rest.split_off(parts))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.parts, Some(self.parts))
            }
        }

        impl<T> ExactSizeIterator for $split<'_, T> {}
        impl<T> FusedIterator for $split<'_, T> {}

        impl<T> fmt::Debug for $split<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut f = f.debug_struct(stringify!($split));
                f.field("parts", &self.parts).finish_non_exhaustive()
            }
        }
    };
}

iterators! {
    /// The live objects and their handles, from [`View::iter`](crate::View::iter).
    Iter,
    /// The parts of a view, from [`View::split`](crate::View::split).
    Split,
    &'a T,
}

iterators! {
    /// The live objects and their handles, from [`ViewMut::iter_mut`](crate::ViewMut::iter_mut).
    IterMut,
    /// The disjoint parts of a view, from [`ViewMut::split_mut`](crate::ViewMut::split_mut).
    SplitMut,
    &'a mut T, mut
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        // SAFETY: it yields only shared references, so two iterators may cover the same objects.
        unsafe { Self::new(self.scan.clone()) }
    }
}

impl<T> Clone for Split<'_, T> {
    fn clone(&self) -> Self {
        let rest = self.rest.clone();
        Self { rest, ..*self }
    }
}
