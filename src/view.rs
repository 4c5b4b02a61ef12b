use std::fmt;
use std::marker::PhantomData;

use crate::iter::{Iter, IterMut, Runs, RunsMut, Split, SplitMut};
#[cfg(feature = "rayon")]
use crate::iter::{ParIter, ParIterMut};
use crate::raw::{Lookups, Store, StorePin};
use crate::{Handle, NoEvent};

/// Read access to a pool's live objects, from [`Pool::pin`](crate::Pool::pin).
///
/// A view is not a snapshot: it finds objects that are spawned after it was opened, and stops
/// finding those that end. But a reference that it has given out stays valid as long as the view,
/// because no object that it could have seen is reclaimed until then. So keep it for a job or a
/// frame and no longer. [`Stats::held_back`](crate::Stats::held_back) shows one that stays too
/// long.
///
/// It belongs to no thread, and is `Send` if `T` is `Sync`.
///
/// ```
/// use bandolier::Pool;
///
/// let pool = Pool::new(|| "");
/// let view = pool.pin();
/// let orc = pool.spawn(|name| *name = "orc")?;
/// let name = view.get(orc).unwrap();
///
/// pool.release(orc);
/// assert_eq!(view.iter().count(), 0);
/// assert_eq!(*name, "orc");
/// # Ok::<(), bandolier::Error>(())
/// ```
#[must_use = "a view does nothing but hold reclaim back unless it is read"]
pub struct View<'a, T, E = NoEvent> {
    slots: Lookups<'a>,
    pin: StorePin<'a>,
    types: PhantomData<*mut (T, E)>,
}

/// Write access to a pool's live objects, from [`Pool::pin_mut`](crate::Pool::pin_mut).
///
/// All that is said of [`View`] holds for it too. Spawners go on working meanwhile, even from the
/// body of a loop over the view.
///
/// ```
/// use bandolier::Pool;
///
/// let mut pool = Pool::new(|| 0_u32);
/// let spawner = pool.spawner();
/// spawner.spawn_batch(10, |i, _, health| *health = 10 * i as u32)?;
///
/// for (handle, health) in pool.pin_mut().iter_mut() {
///     *health = health.saturating_sub(25);
///     if *health == 0 {
///         spawner.release(handle);
///     }
/// }
/// assert_eq!(pool.stats().live, 7);
/// # Ok::<(), bandolier::Error>(())
/// ```
#[must_use = "a view does nothing but hold reclaim back unless it is used"]
pub struct ViewMut<'a, T, E = NoEvent> {
    slots: Lookups<'a>,
    pin: StorePin<'a>,
    types: PhantomData<*mut (T, E)>,
}

// SAFETY: a view is a `&T` to every live object. All else that it touches is atomic.
unsafe impl<T: Sync, E> Send for View<'_, T, E> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync, E> Sync for View<'_, T, E> {}
// SAFETY: this view is a `&mut T` to every live object. All else that it touches is atomic.
unsafe impl<T: Send, E> Send for ViewMut<'_, T, E> {}
// SAFETY: shared, it gives only `&T`.
unsafe impl<T: Sync, E> Sync for ViewMut<'_, T, E> {}

/// What both kinds of view can do.
macro_rules! reading {
    ($view:ident) => {
        impl<'a, T, E> $view<'a, T, E> {
            /// # Safety
            ///
            /// The store must be one of `T`. For `'a`, this thread must have the access to live
            /// objects that the view gives.
            #[inline]
            pub(crate) unsafe fn new(store: &'a Store) -> Self {
                Self {
                    slots: store.slots.lookups(),
                    pin: store.pin_view(),
                    types: PhantomData,
                }
            }

            /// The object, if it is live.
            #[inline]
            #[must_use]
            pub fn get(&self, handle: Handle<T>) -> Option<&T> {
                // SAFETY: it is found live under our pin, so it is not reclaimed while the view exists
                // (*grace*). The contract of `new` says that it is a `T`, and lets us read it.
                unsafe { Some(self.slots.object(handle.key)?.as_ref()) }
            }

            /// The live objects, in the order of their [indices](Handle::index).
            ///
            /// The pass begins here. It visits exactly the objects that are live now and still are at
            /// their turn, so it does not meet those that are spawned meanwhile. A later pass does,
            /// even while this one is open.
            ///
            /// It skips the pages of 1,024 slots that have none in use. A pool that spawns while a
            /// pass is open takes 8 bytes more for each slot.
            #[inline]
            pub fn iter(&self) -> Iter<'_, T> {
                // SAFETY: the iterator borrows our pin, and our right to read.
                unsafe { Iter::new(self.pin.scan()) }
            }

            /// The live objects as slices, in the order of [`iter`](Self::iter).
            ///
            /// A run is neighbouring objects that were all live when it was yielded. It ends only at a gap,
            /// at a multiple of 64 slots, or at the end of a page.
            ///
            /// ```
            /// # let pool = bandolier::Pool::new(|| 0.0_f32);
            /// # pool.spawn_batch(100, |i, _, x| *x = i as f32)?;
            /// let (mut upload, mut owners) = (Vec::new(), Vec::new());
            /// for run in pool.pin().runs() {
            ///     upload.extend_from_slice(&run);
            ///     owners.extend(run.handles());
            /// }
            /// # assert_eq!((upload.len(), owners.len()), (100, 100));
            /// # Ok::<(), bandolier::Error>(())
            /// ```
            #[inline]
            pub fn runs(&self) -> Runs<'_, T> {
                // SAFETY: the iterator borrows our pin, and our right to read.
                unsafe { Runs::new(self.pin.scan()) }
            }

            /// Cuts [`iter`](Self::iter) into `parts` iterators over equal ranges of slots, for a
            /// job system.
            ///
            /// # Panics
            ///
            /// If `parts` is 0.
            pub fn split(&self, parts: usize) -> Split<'_, T> {
                Split::new(self.iter(), parts)
            }

            /// As [`iter`](Self::iter), on rayon's threads.
            #[cfg(feature = "rayon")]
            pub fn par_iter(&self) -> ParIter<'_, T>
            where
                T: Sync,
            {
                ParIter(self.iter())
            }
        }

        impl<'v, T, E> IntoIterator for &'v $view<'_, T, E> {
            type Item = (Handle<T>, &'v T);
            type IntoIter = Iter<'v, T>;

            #[inline]
            fn into_iter(self) -> Iter<'v, T> {
                self.iter()
            }
        }

        #[cfg(feature = "rayon")]
        impl<'v, T: Sync, E> rayon::iter::IntoParallelIterator for &'v $view<'_, T, E> {
            type Item = (Handle<T>, &'v T);
            type Iter = ParIter<'v, T>;

            fn into_par_iter(self) -> ParIter<'v, T> {
                self.par_iter()
            }
        }

        impl<T: fmt::Debug, E> fmt::Debug for $view<'_, T, E> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_map().entries(self).finish()
            }
        }
    };
}

reading!(View);
reading!(ViewMut);

impl<T, E> ViewMut<'_, T, E> {
    /// The object, if it is live.
    #[inline]
    #[must_use]
    pub fn get_mut(&mut self, handle: Handle<T>) -> Option<&mut T> {
        // SAFETY: as in `get`, and `&mut self` makes this the only reference.
        unsafe { Some(self.slots.object(handle.key)?.as_mut()) }
    }

    /// Several objects at once, or `None` if one is not live or is named twice.
    #[must_use]
    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        handles: [Handle<T>; N],
    ) -> Option<[&mut T; N]> {
        // SAFETY: it is a pool of `T`.
        let objects = handles.map(|handle| unsafe { self.slots.object::<T>(handle.key) });
        let repeats = |n: usize| handles[..n].iter().any(|h| h.index() == handles[n].index());
        if objects.contains(&None) || (0..N).any(repeats) {
            return None;
        }
        // SAFETY: each is there, as in `get_mut`, and they are in different slots.
        Some(objects.map(|object| unsafe { object.unwrap_unchecked().as_mut() }))
    }

    /// As [`iter`](Self::iter), for writing. Visiting an object costs no atomic read-modify-write.
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        // SAFETY: the iterator borrows our pin, and our right to write.
        unsafe { IterMut::new(self.pin.scan()) }
    }

    /// As [`runs`](Self::runs), for writing. A loop over a slice is one that the compiler can
    /// vectorise.
    ///
    /// ```
    /// # let mut pool = bandolier::Pool::new(|| 0.0_f32);
    /// # pool.spawn_batch(100, |_, _, x| *x = 1.0)?;
    /// for mut run in pool.pin_mut().runs_mut() {
    ///     run.iter_mut().for_each(|x| *x *= 0.5);
    /// }
    /// # assert!(pool.pin().iter().all(|(_, &x)| x == 0.5));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    #[inline]
    pub fn runs_mut(&mut self) -> RunsMut<'_, T> {
        // SAFETY: the iterator borrows our pin, and our right to write.
        unsafe { RunsMut::new(self.pin.scan()) }
    }

    /// Cuts [`iter_mut`](Self::iter_mut) into `parts` iterators over equal ranges of slots, which
    /// can be sent to different threads.
    ///
    /// The parts may hold unequal numbers of objects, so make a few for each worker.
    ///
    /// ```
    /// # let mut pool = bandolier::Pool::new(|| 0_u32);
    /// # pool.spawn_batch(1000, |_, _, n| *n = 1)?;
    /// let mut view = pool.pin_mut();
    /// std::thread::scope(|scope| {
    ///     for part in view.split_mut(4) {
    ///         scope.spawn(|| part.for_each(|(_, n)| *n += 1));
    ///     }
    /// });
    /// # assert!(view.iter().all(|(_, &n)| n == 2));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `parts` is 0.
    pub fn split_mut(&mut self, parts: usize) -> SplitMut<'_, T> {
        SplitMut::new(self.iter_mut(), parts)
    }

    /// As [`iter_mut`](Self::iter_mut), on rayon's threads.
    #[cfg(feature = "rayon")]
    pub fn par_iter_mut(&mut self) -> ParIterMut<'_, T>
    where
        T: Send,
    {
        ParIterMut(self.iter_mut())
    }
}

impl<'v, T, E> IntoIterator for &'v mut ViewMut<'_, T, E> {
    type Item = (Handle<T>, &'v mut T);
    type IntoIter = IterMut<'v, T>;

    #[inline]
    fn into_iter(self) -> IterMut<'v, T> {
        self.iter_mut()
    }
}

/// For rayon's methods that take anything parallel.
///
/// ```
/// use rayon::prelude::*;
///
/// let mut pool = bandolier::Pool::new(|| 0_u32);
/// pool.spawn_batch(100, |_, _, n| *n = 1)?;
/// let mut view = pool.pin_mut();
/// (&mut view).into_par_iter().for_each(|(_, n)| *n += 1);
///
/// let mut found = Vec::new();
/// found.par_extend(&view);
/// assert_eq!(found.iter().map(|&(_, n)| n).sum::<u32>(), 200);
/// # Ok::<(), bandolier::Error>(())
/// ```
#[cfg(feature = "rayon")]
impl<'v, T: Send, E> rayon::iter::IntoParallelIterator for &'v mut ViewMut<'_, T, E> {
    type Item = (Handle<T>, &'v mut T);
    type Iter = ParIterMut<'v, T>;

    fn into_par_iter(self) -> ParIterMut<'v, T> {
        self.par_iter_mut()
    }
}
