//! The user's code that a store calls, with the object's type erased. Any of it may panic, or call
//! back into the pool.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use allocator_api2::unsize_box;

use super::key::Key;
use super::util::counted::Home;
use super::util::heap::{Box, Heap, drop_boxed};
use crate::error::Error;
use crate::state::EndReason;

type Code<A, R> = dyn Fn(NonNull<u8>, A) -> R + Send + Sync;

/// A closure that is given an object and an `A`.
pub(crate) struct Hook<A = (), R = ()>(ManuallyDrop<Box<Code<A, R>>>);

impl<A, R> Hook<A, R> {
    /// Like `Box::new`, it aborts if there is no memory.
    pub(crate) fn new<T>(hook: impl Fn(&mut T, A) -> R + Send + Sync + 'static) -> Self {
        let erased = move |object: NonNull<u8>, argument| {
            // SAFETY: only `call` reaches this closure, and its caller vouches for the object.
            hook(unsafe { object.cast().as_mut() }, argument)
        };
        Self::untyped(Box::new_in(erased, Heap))
    }

    /// A hook that takes the object's address.
    pub(crate) fn untyped(hook: Box<impl Fn(NonNull<u8>, A) -> R + Send + Sync + 'static>) -> Self {
        Self(ManuallyDrop::new(unsize_box!(hook)))
    }

    /// # Safety
    ///
    /// `object` must be of the type that the hook was made for, and be the caller's to write.
    #[inline]
    pub(super) unsafe fn call(&self, object: NonNull<u8>, argument: A) -> R {
        self.0(object, argument)
    }
}

/// The box's own destructor would leak its memory if that of the closure panicked.
impl<A, R> Drop for Hook<A, R> {
    fn drop(&mut self) {
        // SAFETY: the box is not used again, and has allocated the closure's layout from the heap.
        unsafe { drop_boxed(Box::into_raw(ManuallyDrop::take(&mut self.0))) };
    }
}

/// A pool's closures, which it shares with its duplicates.
#[derive(Default)]
pub(crate) struct Hooks {
    /// It is given an uninitialised place and that slot's index, and initialises the place if it
    /// succeeds. A by-value pool has none.
    pub(crate) create: Option<Hook<u32, Result<(), Error>>>,
    pub(crate) on_acquire: Option<Hook>,
    /// It is given the address of the pool that calls it.
    pub(crate) on_release: Option<Hook<(Home, EndReason, Option<Key>)>>,
    pub(crate) ready: Option<Hook<(), bool>>,
    /// Drops an object in place, if its type needs that.
    pub(crate) drop: Option<Hook>,
}
