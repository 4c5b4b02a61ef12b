//! Sole use of one object.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::time::Duration;

use super::{Handle, Pool};
use crate::Error;
use crate::raw::{Counted, Held, Own, Path};
use crate::spawner::Core;

/// As [`crate::Lease`], but it keeps its slot and shard at hand. Working them out from the object's address
/// would read the head of its chunk, which is one more cache miss for a spawn.
pub struct Lease<'a>(Held<'a>);

impl Pool {
    /// As [`crate::Pool::acquire`].
    #[inline(always)]
    pub fn acquire(&self) -> Result<Lease<'_>, Error> {
        let store = &self.core().store;
        // SAFETY: that is its shape.
        unsafe { store.acquire(store.slots.shape) }.map(Lease)
    }
}

impl<'a> Lease<'a> {
    /// The object's address.
    #[inline]
    pub fn object(&self) -> NonNull<u8> {
        self.0.object
    }

    /// The index of its slot. Unlike asking for its handle, this does not make returning it slower.
    #[inline]
    pub fn index(&self) -> u32 {
        self.0.slot.index
    }

    /// A small number for this thread, if that took the lease and the pool is a plain one. While the thread
    /// runs no other gets that number from the pool, and one that gets it later comes after this one.
    #[inline]
    pub fn thread(&self) -> Option<usize> {
        Some(self.0.shard.own_for(Path::Plain)?.number)
    }

    /// As [`crate::Lease::handle`].
    #[inline]
    pub fn handle(&mut self) -> Handle {
        Handle::new(self.0.name())
    }

    /// Makes the object live, or else gives it back.
    #[inline(always)]
    pub fn publish(self, lifespan: Option<Duration>) -> Result<Handle, Error> {
        let core = self.core();
        // A lease that might be dropped would be copied to the stack, in pieces that stall the processor.
        let held = ManuallyDrop::new(self).0;
        // SAFETY: that is the pool that it came from. After an error the slot is still ours.
        unsafe {
            let key = core.publish(held, lifespan);
            key.map(Handle::new)
                .inspect_err(|_| Core::put_back(held.pack()))
        }
    }

    #[inline]
    fn core(&self) -> &'a Core {
        // SAFETY: a shard has the address of its pool, which is borrowed for `'a`.
        unsafe { Counted::<Core>::value_at(self.0.shard.home) }
    }
}

impl Drop for Lease<'_> {
    #[inline]
    fn drop(&mut self) {
        let raw = self.0.pack();
        let shape = self.core().store.slots.shape;
        // SAFETY: the slot is given up once, and that is the shape of its pool, which has a user.
        unsafe {
            let hooked = |own: Own<'_>, index| Core::put_back_hooked(own, index, raw.object);
            raw.give_back(shape, hooked, || Core::put_back(raw));
        }
    }
}

impl fmt::Debug for Lease<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lease").field(&self.object()).finish()
    }
}
