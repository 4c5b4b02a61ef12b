//! The user's code that a store calls, with the object's type erased. Any of it may panic, or call
//! back into the pool.

use std::ptr::NonNull;

use super::key::Key;
use super::util::counted::Home;
use crate::error::Error;
use crate::state::EndReason;

/// A closure that is given an object and an `A`.
pub(crate) struct Hook<A = (), R = ()>(Box<dyn Fn(NonNull<u8>, A) -> R + Send + Sync>);

impl<A, R> Hook<A, R> {
    pub(crate) fn new<T>(hook: impl Fn(&mut T, A) -> R + Send + Sync + 'static) -> Self {
        Self(Box::new(move |object, argument| {
            // SAFETY: only `call` reaches this closure, and its caller vouches for the object.
            hook(unsafe { object.cast().as_mut() }, argument)
        }))
    }

    /// # Safety
    ///
    /// `object` must be of the type that the hook was made for, and be the caller's to write.
    #[inline]
    pub(super) unsafe fn call(&self, object: NonNull<u8>, argument: A) -> R {
        self.0(object, argument)
    }
}

type Prefetch = dyn Fn(&[u32]) + Send + Sync;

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
    /// Prefetches the objects of these slots, for a pool whose values only point to the real ones.
    pub(crate) prefetch: Option<Box<Prefetch>>,
}
