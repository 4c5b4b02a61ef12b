use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::time::Duration;
use std::{fmt, hint};

use crate::timer::RawLease;
use crate::{Error, Handle, NoEvent, Spawner};

/// An object that its holder has to itself, from [`Spawner::acquire`].
///
/// Drop it to give the object back, as with any pool. Or use it as a deferred spawn: set the object
/// up at leisure, and then [`publish`](Self::publish) it. It can be dropped on any thread.
///
/// ```
/// use bandolier::Pool;
///
/// let pool = Pool::new(Vec::<u8>::new);
/// pool.acquire()?.reserve(1500);
/// assert!(pool.acquire()?.capacity() >= 1500);
///
/// let mut packet = pool.acquire()?;
/// packet.extend(b"ping");
/// let handle = packet.publish();
/// assert_eq!(pool.pin().get(handle).unwrap(), b"ping");
/// # Ok::<(), bandolier::Error>(())
/// ```
#[must_use = "dropping a lease gives the object back at once"]
pub struct Lease<'a, T, E = NoEvent> {
    raw: RawLease<T>,
    /// The borrowed spawner keeps the pool alive. No reference to it is stored, since `raw` leads
    /// back to it.
    borrows: PhantomData<(&'a Spawner<T, E>, &'a mut T)>,
}

/// A [`Lease`] that borrows nothing, from [`Spawner::acquire_owned`]. It may outlive its pool.
#[must_use = "dropping a lease gives the object back at once"]
pub struct OwnedLease<T, E = NoEvent> {
    raw: RawLease<T>,
    /// It owns one count of the pool's users: that of the spawner which `into_owned` cloned and
    /// forgot.
    owns: PhantomData<(Spawner<T, E>, Box<T>)>,
}

impl<T, E> Lease<'_, T, E> {
    /// # Safety
    ///
    /// `raw` must be from a `Spawner<T, E>`, and its pool must have a user while the lease exists.
    #[inline]
    pub(crate) unsafe fn new(raw: RawLease<T>) -> Self {
        Self {
            raw,
            borrows: PhantomData,
        }
    }

    /// The handle that the object will have once it is published, say to tell other objects.
    ///
    /// Until then its [state](Spawner::state) is `Reserved`. If the lease is dropped
    /// instead, the handle is stale for ever.
    #[inline]
    pub fn handle(&mut self) -> Handle<T> {
        Handle::new(self.raw.name())
    }

    /// Makes the object live: views can see it from now on, and anyone can release it.
    #[inline]
    pub fn publish(self) -> Handle<T> {
        Handle::new(self.spawner().core().store.publish(self.into_raw()))
    }

    /// Makes the object live until `lifespan` has passed on the pool's clock.
    ///
    /// # Panics
    ///
    /// If there is no memory for the timer, after giving the object back.
    /// [`Spawner::spawn_for`] returns an error instead.
    #[inline]
    pub fn publish_for(self, lifespan: Duration) -> Handle<T> {
        self.try_publish_for(lifespan)
            .expect("no memory for the lifespan")
    }

    /// Turns a lease into one that borrows nothing.
    ///
    /// Call it as `Lease::into_owned(lease)`: a method would hide one of `T`'s.
    #[inline]
    pub fn into_owned(lease: Self) -> OwnedLease<T, E> {
        mem::forget(Spawner::clone(&lease.spawner()));
        OwnedLease {
            raw: lease.into_raw(),
            owns: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn index(lease: &Self) -> u32 {
        lease.raw.index()
    }

    #[inline]
    fn spawner(&self) -> ManuallyDrop<Spawner<T, E>> {
        // SAFETY: by the contract of `new`, `raw` is from such a spawner, and its pool has a user.
        unsafe { Spawner::of(&self.raw) }
    }

    /// As [`publish_for`](Self::publish_for), with an error in place of the panic.
    #[inline(always)]
    pub(crate) fn try_publish_for(self, lifespan: Duration) -> Result<Handle<T>, Error> {
        // No user code runs here, so the lease can give up its destructor, which lets it stay in
        // registers.
        let (spawner, raw) = (self.spawner(), self.into_raw());
        // SAFETY: that is the pool that it came from, and a failure gives it back to us.
        unsafe {
            let core = spawner.core();
            let published = core.timers.publish_for(&core.store, raw, lifespan);
            published.map(Handle::new).map_err(|(raw, error)| {
                drop(Self::new(raw));
                error
            })
        }
    }

    #[inline]
    pub(crate) fn into_raw(self) -> RawLease<T> {
        // SAFETY: the lease is neither dropped nor used again.
        unsafe { ManuallyDrop::new(self).raw.take() }
    }

    /// The slow path of `drop`. It is not `#[cold]`, because a pool with an `on_release` comes here
    /// every time.
    #[inline(never)]
    fn put_back(self) {
        let spawner = self.spawner();
        // SAFETY: that is the store that it came from.
        unsafe { spawner.core().store.put_back(self.into_raw(), &*spawner) };
    }
}

impl<T, E> Drop for Lease<'_, T, E> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `raw` is given up once, and its pool still has a user.
        unsafe {
            if !self.raw.try_return_to_cache() {
                hint::cold_path();
                Self::new(self.raw.take()).put_back();
            }
        }
    }
}

// SAFETY: a lease is a spawner and the only reference to an object.
unsafe impl<T: Send, E: Send + Sync> Send for Lease<'_, T, E> {}
// SAFETY: all that a shared lease gives is `&T`.
unsafe impl<T: Send + Sync, E: Send + Sync> Sync for Lease<'_, T, E> {}

impl<T, E> Deref for Lease<'_, T, E> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the lease owns the object, and keeps the pool alive.
        unsafe { self.raw.object().as_ref() }
    }
}

impl<T, E> DerefMut for Lease<'_, T, E> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`.
        unsafe { self.raw.object().as_mut() }
    }
}

impl<T, E> AsRef<T> for Lease<'_, T, E> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T, E> AsMut<T> for Lease<'_, T, E> {
    fn as_mut(&mut self) -> &mut T {
        self
    }
}

impl<T: fmt::Debug, E> fmt::Debug for Lease<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T, E> OwnedLease<T, E> {
    /// The handle that the object will have once it is published, as for [`Lease::handle`].
    #[inline]
    pub fn handle(&mut self) -> Handle<T> {
        Handle::new(self.raw.name())
    }

    /// Makes the object live, as [`Lease::publish`] does.
    #[inline]
    pub fn publish(self) -> Handle<T> {
        // SAFETY: it is neither dropped nor used again.
        unsafe { ManuallyDrop::new(self).finish(|lease| lease.publish()) }
    }

    /// Makes the object live for `lifespan`, as [`Lease::publish_for`] does.
    ///
    /// # Panics
    ///
    /// If there is no memory for the timer, after giving the object back.
    #[inline]
    pub fn publish_for(self, lifespan: Duration) -> Handle<T> {
        // SAFETY: it is neither dropped nor used again.
        unsafe { ManuallyDrop::new(self).finish(|lease| lease.publish_for(lifespan)) }
    }

    /// Passes the object to `consume` as a plain lease, and then gives up this lease's count of the
    /// pool's users.
    ///
    /// # Safety
    ///
    /// `self` must not be used or dropped afterwards.
    #[inline]
    unsafe fn finish<R>(&mut self, consume: impl FnOnce(Lease<'_, T, E>) -> R) -> R {
        // SAFETY: this is the spawner that `into_owned` forgot, and it outlives the lease.
        unsafe {
            let _user = ManuallyDrop::into_inner(Spawner::<T, E>::of(&self.raw));
            consume(Lease::new(self.raw.take()))
        }
    }
}

impl<T, E> Drop for OwnedLease<T, E> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        unsafe { self.finish(|lease| drop(lease)) }
    }
}

// SAFETY: a lease is a spawner and the only reference to an object.
unsafe impl<T: Send, E: Send + Sync> Send for OwnedLease<T, E> {}
// SAFETY: all that a shared lease gives is `&T`.
unsafe impl<T: Send + Sync, E: Send + Sync> Sync for OwnedLease<T, E> {}

impl<T, E> Deref for OwnedLease<T, E> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the lease owns the object, and keeps the pool alive.
        unsafe { self.raw.object().as_ref() }
    }
}

impl<T, E> DerefMut for OwnedLease<T, E> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`.
        unsafe { self.raw.object().as_mut() }
    }
}

impl<T, E> AsRef<T> for OwnedLease<T, E> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T, E> AsMut<T> for OwnedLease<T, E> {
    fn as_mut(&mut self) -> &mut T {
        self
    }
}

impl<T: fmt::Debug, E> fmt::Debug for OwnedLease<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
