//! The live objects as slices.

use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, slice};

use crate::Handle;
use crate::raw::{Keys, RawRun, Scan};

/// The runs of a view, from [`View::runs`](crate::View::runs).
#[must_use = "iterators do nothing unless they are consumed"]
pub struct Runs<'a, T> {
    scan: Scan<'a, T>,
    objects: PhantomData<&'a T>,
}

/// The runs of a view, from [`ViewMut::runs_mut`](crate::ViewMut::runs_mut).
#[must_use = "iterators do nothing unless they are consumed"]
pub struct RunsMut<'a, T> {
    scan: Scan<'a, T>,
    objects: PhantomData<&'a mut T>,
}

/// Up to 64 neighbouring objects, as a slice. It is never empty.
pub struct Run<'a, T> {
    objects: &'a [T],
    handles: Handles<'a, T>,
}

/// Up to 64 neighbouring objects, as a mutable slice. It is never empty.
pub struct RunMut<'a, T> {
    objects: &'a mut [T],
    handles: Handles<'a, T>,
}

/// The handles of a run's objects, from [`Run::handles`].
#[must_use = "iterators do nothing unless they are consumed"]
pub struct Handles<'a, T> {
    keys: Keys<'a>,
    objects: PhantomData<fn() -> T>,
}

// SAFETY: it stands for `&T` to the objects. All else that it touches is atomic.
unsafe impl<T: Sync> Send for Runs<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Runs<'_, T> {}
// SAFETY: it stands for `&mut T` to the objects. All else that it touches is atomic.
unsafe impl<T: Send> Send for RunsMut<'_, T> {}
// SAFETY: no method reaches an object through `&self`.
unsafe impl<T: Sync> Sync for RunsMut<'_, T> {}

/// What the two iterators have in common beyond `next`.
macro_rules! splittable {
    ($runs:ident) => {
        impl<'a, T> $runs<'a, T> {
            /// # Safety
            ///
            /// For `'a`, the store must be pinned and the caller must be entitled to such
            /// references to the live objects that `scan` covers.
            #[inline]
            pub(crate) unsafe fn new(scan: Scan<'a, T>) -> Self {
                let objects = PhantomData;
                Self { scan, objects }
            }

            /// Cuts what is left into `parts` iterators over about equal ranges of slots, for a job
            /// system. No run is cut in two.
            ///
            /// # Panics
            ///
            /// If `parts` is 0.
            #[track_caller]
            pub fn split(mut self, parts: usize) -> impl ExactSizeIterator<Item = Self> {
                assert!(parts > 0, "runs cannot be split into 0 parts");
                (0..parts).map(move |done| self.split_off(parts - done))
            }

            /// Whether it covers enough slots for rayon to split it.
            #[cfg(feature = "rayon")]
            pub(super) fn is_worth_splitting(&self) -> bool {
                self.scan.untouched() > self.scan.run_len()
            }

            /// The next items that are worth a loop of their own.
            #[cfg(feature = "rayon")]
            #[inline]
            pub(super) fn next_block(
                &mut self,
            ) -> Option<std::iter::Once<<Self as Iterator>::Item>> {
                self.next().map(std::iter::once)
            }

            /// Gives the first of `parts` equal shares of the slots to a new iterator.
            pub(super) fn split_off(&mut self, parts: usize) -> Self {
                let share = self.scan.untouched() / parts;
                // SAFETY: we pass on our right to the slots that we give up.
                unsafe { Self::new(self.scan.split_off_blocks(share)) }
            }
        }

        impl<T> FusedIterator for $runs<'_, T> {}

        impl<T> fmt::Debug for $runs<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($runs)).finish_non_exhaustive()
            }
        }
    };
}

splittable!(Runs);
splittable!(RunsMut);

impl<'a, T> Iterator for Runs<'a, T> {
    type Item = Run<'a, T>;

    #[inline]
    fn next(&mut self) -> Option<Run<'a, T>> {
        let run = self.scan.next_run()?;
        // SAFETY: they were found live under the pin, and we may read them.
        let objects = unsafe { &*run.objects };
        let handles = Handles::of(run);
        Some(Run { objects, handles })
    }
}

impl<'a, T> Iterator for RunsMut<'a, T> {
    type Item = RunMut<'a, T>;

    #[inline]
    fn next(&mut self) -> Option<RunMut<'a, T>> {
        let run = self.scan.next_run()?;
        // SAFETY: they were found live under the pin, and a scan yields no slot twice.
        let objects = unsafe { &mut *run.objects };
        let handles = Handles::of(run);
        Some(RunMut { objects, handles })
    }
}

impl<T> Clone for Runs<'_, T> {
    fn clone(&self) -> Self {
        // SAFETY: it yields only shared references, so two iterators may cover the same objects.
        unsafe { Self::new(self.scan.clone()) }
    }
}

/// What both kinds of run can do.
macro_rules! slice_like {
    ($run:ident, $iter:ident, $($mutability:ident)?) => {
        impl<'a, T> $run<'a, T> {
            /// The handle of each object, in order. Those that have ended since still have theirs.
            ///
            /// It does not borrow the run, so it can be zipped with any iterator over that.
            #[inline]
            pub fn handles(&self) -> Handles<'a, T> {
                self.handles.clone()
            }

            /// The objects, for as long as the view is borrowed.
            #[inline]
            #[must_use]
            pub fn into_slice(self) -> &'a $($mutability)? [T] {
                self.objects
            }
        }

        impl<T> Deref for $run<'_, T> {
            type Target = [T];

            #[inline]
            fn deref(&self) -> &[T] {
                self.objects
            }
        }

        impl<T> AsRef<[T]> for $run<'_, T> {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<'a, T> IntoIterator for $run<'a, T> {
            type Item = &'a $($mutability)? T;
            type IntoIter = slice::$iter<'a, T>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                IntoIterator::into_iter(self.objects)
            }
        }

        impl<'r, T> IntoIterator for &'r $run<'_, T> {
            type Item = &'r T;
            type IntoIter = slice::Iter<'r, T>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $run<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_map().entries(self.handles().zip(self)).finish()
            }
        }
    };
}

slice_like!(Run, Iter,);
slice_like!(RunMut, IterMut, mut);

impl<T> DerefMut for RunMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.objects
    }
}

impl<T> AsMut<[T]> for RunMut<'_, T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<'r, T> IntoIterator for &'r mut RunMut<'_, T> {
    type Item = &'r mut T;
    type IntoIter = slice::IterMut<'r, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T> Clone for Run<'_, T> {
    fn clone(&self) -> Self {
        let handles = self.handles();
        Self { handles, ..*self }
    }
}

impl<'a, T> Handles<'a, T> {
    #[inline]
    fn of(run: RawRun<'a, T>) -> Self {
        let (keys, objects) = (run.keys(), PhantomData);
        Self { keys, objects }
    }
}

impl<T> Iterator for Handles<'_, T> {
    type Item = Handle<T>;

    #[inline]
    fn next(&mut self) -> Option<Handle<T>> {
        self.keys.next().map(Handle::new)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.keys.size_hint()
    }
}

impl<T> ExactSizeIterator for Handles<'_, T> {}
impl<T> FusedIterator for Handles<'_, T> {}

impl<T> Clone for Handles<'_, T> {
    fn clone(&self) -> Self {
        let keys = self.keys.clone();
        Self { keys, ..*self }
    }
}

impl<T> fmt::Debug for Handles<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
