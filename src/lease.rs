use std::fmt;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crate::raw::{Held, Own, RawLease, Shape};
use crate::spawner::Core;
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
    raw: RawLease,
    /// The borrowed spawner keeps the pool alive. No reference to it is stored, since `raw` leads
    /// back to it.
    borrows: PhantomData<(&'a Spawner<T, E>, &'a mut T)>,
}

/// A [`Lease`] that borrows nothing, from [`Spawner::acquire_owned`]. It may outlive its pool.
#[must_use = "dropping a lease gives the object back at once"]
pub struct OwnedLease<T, E = NoEvent> {
    raw: RawLease,
    /// It owns one count of the pool's users: that of the spawner which `new` forgot.
    owns: PhantomData<(Spawner<T, E>, Box<T>)>,
}

impl<'a, T, E> Lease<'a, T, E> {
    /// # Safety
    ///
    /// `raw` must be from a `Spawner<T, E>` and own its slot, and its pool must have a user while the
    /// lease exists.
    #[inline]
    pub(crate) unsafe fn new(raw: RawLease) -> Self {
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
        let mut held = self.unpack().1;
        let key = held.name();
        self.raw = held.pack();
        Handle::new(key)
    }

    /// Makes the object live: views can see it from now on, and anyone can release it.
    ///
    /// # Panics
    ///
    /// If a pass is open and there is no memory to keep the object out of it, after giving the object
    /// back. [`Spawner::spawn`] returns an error instead.
    #[inline]
    pub fn publish(self) -> Handle<T> {
        self.try_publish(None)
            .expect("no memory to publish an object")
    }

    /// Makes the object live until `lifespan` has passed on the pool's clock.
    ///
    /// # Panics
    ///
    /// If there is no memory for the timer, after giving the object back.
    /// [`Spawner::spawn_for`] returns an error instead.
    #[inline]
    pub fn publish_for(self, lifespan: Duration) -> Handle<T> {
        self.try_publish(Some(lifespan))
            .expect("no memory for the lifespan")
    }

    /// Turns a lease into one that borrows nothing.
    ///
    /// Call it as `Lease::into_owned(lease)`: a method would hide one of `T`'s.
    #[inline]
    pub fn into_owned(lease: Self) -> OwnedLease<T, E> {
        // SAFETY: by the contract of `new`, it is from such a spawner, and its pool has a user.
        let spawner = Spawner::clone(&*unsafe { Spawner::at(lease.raw.home()) });
        // SAFETY: it is from that spawner's pool, and the plain lease is not dropped.
        unsafe { OwnedLease::new(ManuallyDrop::new(lease).raw, spawner) }
    }

    /// Drops the object in place of giving it back, say a connection that has broken. `on_release` does
    /// not run. The pool creates another when it needs one, even if growth is off.
    ///
    /// Call it as `Lease::discard(lease)`: a method would hide one of `T`'s.
    pub fn discard(lease: Self) {
        let (core, held) = ManuallyDrop::new(lease).unpack();
        // SAFETY: that is the pool that it came from, and the lease is gone.
        unsafe { core.store.throw_away(held) };
    }

    #[inline]
    fn unpack(&self) -> (&'a Core, Held<'a>) {
        // SAFETY: by the contract of `new`, it owns its slot in a pool of `T` that has a user.
        unsafe { Core::of(self.raw, const { Shape::of::<T>() }) }
    }

    /// Makes the object live, or gives it back.
    #[inline]
    fn try_publish(self, lifespan: Option<Duration>) -> Result<Handle<T>, Error> {
        let (core, held) = self.unpack();
        // SAFETY: that is the pool that it came from.
        let key = unsafe { core.publish(held, lifespan) }?;
        mem::forget(self);
        Ok(Handle::new(key))
    }
}

impl<T, E> Drop for Lease<'_, T, E> {
    #[inline]
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: `raw` is given up once, and its pool is of `T` and still has a user.
        unsafe {
            let hooked = |own: Own<'_>, index| Core::put_back_hooked(own, index, raw.object);
            raw.give_back(const { Shape::of::<T>() }, hooked, || Core::put_back(raw));
        }
    }
}

impl<T, E> OwnedLease<T, E> {
    /// # Safety
    ///
    /// `raw` must be from the pool of `spawner`, and own its slot.
    #[inline]
    pub(crate) unsafe fn new(raw: RawLease, spawner: Spawner<T, E>) -> Self {
        mem::forget(spawner);
        let owns = PhantomData;
        Self { raw, owns }
    }

    /// The handle that the object will have once it is published, as for [`Lease::handle`].
    #[inline]
    pub fn handle(&mut self) -> Handle<T> {
        // SAFETY: it is not dropped, so we keep the slot.
        let mut lease = ManuallyDrop::new(unsafe { Lease::<T, E>::new(self.raw) });
        let handle = lease.handle();
        self.raw = lease.raw;
        handle
    }

    /// Makes the object live, as [`Lease::publish`] does.
    ///
    /// # Panics
    ///
    /// As for that.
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

    /// Drops the object in place of giving it back, as [`Lease::discard`] does.
    pub fn discard(lease: Self) {
        // SAFETY: it is neither dropped nor used again.
        unsafe { ManuallyDrop::new(lease).finish(|lease| Lease::discard(lease)) }
    }

    /// Passes the object to `consume` as a plain lease, and then gives up this lease's count of the
    /// pool's users.
    ///
    /// # Safety
    ///
    /// `self` must not be used or dropped afterwards.
    #[inline]
    unsafe fn finish<R>(&mut self, consume: impl FnOnce(Lease<'_, T, E>) -> R) -> R {
        // SAFETY: this is the spawner that `new` forgot, and it outlives the lease.
        unsafe {
            let _user = ManuallyDrop::into_inner(Spawner::<T, E>::at(self.raw.home()));
            consume(Lease::new(self.raw))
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

/// What both kinds of lease are: a pointer that owns its object.
macro_rules! owning_pointer {
    ($lease:ty) => {
        // SAFETY: a lease is a spawner and the only reference to an object.
        unsafe impl<T: Send, E: Send + Sync> Send for $lease {}
        // SAFETY: all that a shared lease gives is `&T`.
        unsafe impl<T: Send + Sync, E: Send + Sync> Sync for $lease {}

        impl<T, E> Deref for $lease {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                // SAFETY: the lease owns the object, and keeps the pool alive.
                unsafe { self.raw.object.cast().as_ref() }
            }
        }

        impl<T, E> DerefMut for $lease {
            #[inline]
            fn deref_mut(&mut self) -> &mut T {
                // SAFETY: as in `deref`.
                unsafe { self.raw.object.cast().as_mut() }
            }
        }

        impl<T, E> AsRef<T> for $lease {
            fn as_ref(&self) -> &T {
                self
            }
        }

        impl<T, E> AsMut<T> for $lease {
            fn as_mut(&mut self) -> &mut T {
                self
            }
        }

        impl<T: fmt::Debug, E> fmt::Debug for $lease {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }
    };
}

owning_pointer!(Lease<'_, T, E>);
owning_pointer!(OwnedLease<T, E>);
