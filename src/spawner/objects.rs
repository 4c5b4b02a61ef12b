//! The methods of [`Spawner`] that create, end and count objects.

use std::time::Duration;

use scopeguard::ScopeGuard;

use super::Core;
use crate::raw::{Held, Shape};
use crate::{BatchError, Error, Growth, Handle, Lease, OwnedLease, State, Stats};

for_pool_too!(
    /// Objects.
    impl<T, E> Spawner<T, E> {
        /// Takes an idle object, as its last user and the hooks have left it.
        ///
        /// Dropping the lease gives the object back, and [publishing](Lease::publish) it makes it live.
        /// If none is idle, the pool first reclaims released objects, unless that is
        /// [manual](crate::Reclaim::Manual), and then grows.
        ///
        /// # Errors
        ///
        /// - [`Error::Exhausted`] if the pool may not grow and every object is leased, live, pending or
        ///   in the hands of another call. Also at the pool's [`max_live`](crate::Builder::max_live).
        /// - [`Error::Closed`] if the pool has been dropped.
        /// - [`Error::OutOfMemory`] if there was no room for a new object.
        /// - [`Error::ByValue`] if the pool is [by value](crate::Pool::by_value).
        #[inline]
        pub fn acquire(&self) -> Result<Lease<'_, T, E>, Error> {
            // SAFETY: it is from this pool, which the lease does not outlive.
            Ok(unsafe { Lease::new(self.take()?.pack()) })
        }

        #[inline]
        fn take(&self) -> Result<Held<'_>, Error> {
            // SAFETY: that is the pool's shape.
            unsafe { self.core().store.acquire(const { Shape::of::<T>() }) }
        }

        /// Acquires an object, and publishes it with the lifespan that `init` returns. If that panics or
        /// publishing fails, the object goes back.
        #[inline]
        fn spawn_with(
            &self,
            init: impl FnOnce(&mut Held<'_>, &mut T) -> Option<Duration>,
        ) -> Result<Handle<T>, Error> {
            // SAFETY: the guard runs only if the object is still ours, and this pool has a user.
            let put_back = |held: Held<'_>| unsafe { Core::put_back(held.pack()) };
            let mut held = scopeguard::guard(self.take()?, put_back);
            // SAFETY: the object is ours, and is a `T`.
            let object = unsafe { held.object.cast().as_mut() };
            let lifespan = init(&mut held, object);
            // SAFETY: it is from this pool.
            let key = unsafe { self.core().publish(*held, lifespan) }?;
            ScopeGuard::into_inner(held);
            Ok(Handle::new(key))
        }

        /// As [`acquire`](Self::acquire), for a lease that borrows nothing. It costs a clone of the
        /// spawner.
        ///
        /// # Errors
        ///
        /// As for [`acquire`](Self::acquire).
        #[inline]
        pub fn acquire_owned(&self) -> Result<OwnedLease<T, E>, Error> {
            self.acquire().map(Lease::into_owned)
        }

        /// Acquires an object, lets `init` set it up, and publishes it.
        ///
        /// The object is a used one, so `init` should set every field that matters. If it panics, the
        /// object goes back as from a dropped lease.
        ///
        /// # Errors
        ///
        /// As for [`acquire`](Self::acquire).
        #[inline]
        pub fn spawn(&self, init: impl FnOnce(&mut T)) -> Result<Handle<T>, Error> {
            self.spawn_with(|_, object| {
                init(object);
                None
            })
        }

        /// As [`spawn`](Self::spawn), for an object that is released once `lifespan` has passed on the
        /// pool's clock. See [`release_after`](Self::release_after).
        ///
        /// # Errors
        ///
        /// As for [`acquire`](Self::acquire). If there is no memory for the timer, the object goes back
        /// as from a dropped lease.
        #[inline]
        pub fn spawn_for(
            &self,
            lifespan: Duration,
            init: impl FnOnce(&mut T),
        ) -> Result<Handle<T>, Error> {
            self.spawn_with(|_, object| {
                init(object);
                Some(lifespan)
            })
        }

        /// Spawns `count` objects. It costs about the same as that many calls of
        /// [`spawn`](Self::spawn).
        ///
        /// `init` gets each object with its number in the batch and its handle, and the object is live
        /// when `init` returns.
        ///
        /// ```
        /// # use bandolier::{Error, Pool};
        /// let pool = Pool::builder(|| 0.0_f32).max(6).build()?;
        /// let mut ring = Vec::new();
        /// let result = pool.spawn_batch(8, |i, handle, angle| {
        ///     *angle = i as f32 * 45.0;
        ///     ring.push(handle);
        /// });
        /// assert_eq!(result.unwrap_err().spawned(), 6);
        /// assert_eq!(pool.release_batch(ring), 6);
        /// # Ok::<(), Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// The batch stops at the first object that [`acquire`](Self::acquire) would fail on. Those
        /// before it stay live, and the error says how many they are.
        #[inline]
        pub fn spawn_batch(
            &self,
            count: usize,
            mut init: impl FnMut(usize, Handle<T>, &mut T),
        ) -> Result<(), BatchError> {
            self.spawn_each(count, |number, handle, object| {
                init(number, handle, object);
                None
            })
        }

        /// As [`spawn_batch`](Self::spawn_batch), where `init` returns each object's lifespan.
        ///
        /// # Errors
        ///
        /// As for [`spawn_batch`](Self::spawn_batch) and [`spawn_for`](Self::spawn_for).
        #[inline]
        pub fn spawn_batch_for(
            &self,
            count: usize,
            mut init: impl FnMut(usize, Handle<T>, &mut T) -> Duration,
        ) -> Result<(), BatchError> {
            self.spawn_each(count, |number, handle, object| {
                Some(init(number, handle, object))
            })
        }

        /// `init` returns the lifespan, if there is to be one.
        #[inline]
        fn spawn_each(
            &self,
            count: usize,
            mut init: impl FnMut(usize, Handle<T>, &mut T) -> Option<Duration>,
        ) -> Result<(), BatchError> {
            for spawned in 0..count {
                let result =
                    self.spawn_with(|held, object| init(spawned, Handle::new(held.name()), object));
                result.map_err(|cause| BatchError { spawned, cause })?;
            }
            Ok(())
        }

        /// Ends a live object and cancels its timers. Returns false if it was not live.
        ///
        /// If several releases and an expiry race, exactly one succeeds. From then on the object is
        /// PendingKill: views no longer find it, but references that they have given out stay valid. No
        /// hook runs here.
        #[inline]
        pub fn release(&self, handle: Handle<T>) -> bool {
            self.core().release(handle.key)
        }

        /// Releases many objects as [`release`](Self::release) does, at about the same cost for each,
        /// and returns how many of them were live.
        #[inline]
        pub fn release_batch(&self, handles: impl IntoIterator<Item = Handle<T>>) -> usize {
            handles
                .into_iter()
                .filter(|&handle| self.release(handle))
                .count()
        }

        /// Whether the object is published and has not ended.
        #[inline]
        #[must_use]
        pub fn is_live(&self, handle: Handle<T>) -> bool {
            self.core().store.live_word(handle.key).is_some()
        }

        /// Where the object is in its life.
        #[inline]
        #[must_use]
        pub fn state(&self, handle: Handle<T>) -> State {
            self.core().store.state(handle.key)
        }

        /// Prepares this thread to use the pool, which its first call would otherwise do.
        ///
        /// That allocates, and the first time in a thread's life it registers a destructor with the C
        /// library, which can wait for the dynamic loader's lock. Call this as a real-time thread
        /// starts, or in any thread whose first call might come from a destructor of a `pthread_key_t`.
        ///
        /// A thread that first calls from such a destructor never leaves its part of the pool to a
        /// later thread. On Windows the same can happen to one that has become a fiber, since
        /// versions of Rust after 1.96 can tie thread-local destructors to fiber-local storage. So
        /// call this before converting a thread, and convert it back before it exits.
        ///
        /// # Errors
        ///
        /// [`Error::OutOfMemory`] if there was no room for this thread's part of the pool.
        pub fn register_thread(&self) -> Result<(), Error> {
            self.core().store.local().own().map(drop)
        }

        /// Changes how the pool grows from now on.
        ///
        /// # Errors
        ///
        /// An impossible setting gives the [`Error`] that names it, and changes nothing.
        pub fn set_growth(&self, growth: Growth) -> Result<(), Error> {
            self.core().store.set_growth(growth)
        }

        /// Adds up the pool's statistics. It takes time in proportion to the threads, not the objects.
        #[must_use]
        pub fn stats(&self) -> Stats {
            self.core().store.stats()
        }

        /// The heap memory that the pool itself holds: its pages of objects, their bookkeeping, and its
        /// timers. It leaves out whatever the objects, the events and the closures own.
        ///
        /// It is exact when no other call is in progress. [`Pool::trim`](crate::Pool::trim) brings it
        /// down.
        ///
        /// Timer memory has more than one peak. Timers that are set for the 8 ms that the clock is
        /// in, and those that [`next_deadline`](crate::Pool::next_deadline) has looked ahead to,
        /// are in a heap of their own. The records of invokes follow the most that were set or had
        /// ended since the last advance. Each thread keeps some free ones besides, up to 512 if it
        /// advances.
        #[must_use]
        pub fn allocated_bytes(&self) -> usize {
            self.core().allocated_bytes()
        }
    }
);
