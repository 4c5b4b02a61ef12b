//! What stands in for the type of the objects.

use std::alloc::Layout;
use std::fmt;
use std::ptr::NonNull;

use super::Handle;
use crate::raw::util::heap::try_box;
use crate::raw::{Hook, Hooks, Key, Shape};
use crate::{EndReason, Error};

/// The layout of a pool's objects, and the closures that are given their addresses. Each closure has
/// its object to itself. Adding one fails only for lack of memory.
pub struct Objects {
    pub(super) shape: Shape,
    pub(super) hooks: Hooks,
}

impl Objects {
    /// `create` is given an uninitialised place and its slot's index. Its error goes to the call that
    /// needed the object, and should be [`Error::OutOfMemory`] or [`Error::CreateFailed`].
    pub fn new(
        layout: Layout,
        create: impl Fn(NonNull<u8>, u32) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let hooks = Hooks {
            create: Some(Hook::untyped(try_box(create)?)),
            ..Hooks::default()
        };
        let shape = Shape::new(layout);
        Ok(Self { shape, hooks })
    }

    /// Undoes a `create` that has succeeded.
    pub fn on_drop(
        &mut self,
        hook: impl Fn(NonNull<u8>) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.hooks.drop = Some(Hook::untyped(try_box(move |object, ()| hook(object))?));
        Ok(())
    }

    /// As [`Builder::on_release`](crate::Builder::on_release).
    pub fn on_release(
        &mut self,
        hook: impl Fn(NonNull<u8>, Option<Handle>, EndReason) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let hook = move |object, (_, reason, key): (_, _, Option<Key>)| {
            hook(object, key.map(Handle::new), reason);
        };
        self.hooks.on_release = Some(Hook::untyped(try_box(hook)?));
        Ok(())
    }

    /// As [`Builder::ready`](crate::Builder::ready).
    pub fn ready(
        &mut self,
        gate: impl Fn(NonNull<u8>) -> bool + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.hooks.ready = Some(Hook::untyped(try_box(move |object, ()| gate(object))?));
        Ok(())
    }
}

impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objects").finish_non_exhaustive()
    }
}
