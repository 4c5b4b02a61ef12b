//! A reference count whose last user gets to clean up while the value is still shared.
//!
//! Closing runs hooks, and a hook may clone the spawner that it is given. `Arc` drops its value
//! only once the count is zero for good, which is too late for that.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::process;
use std::ptr::NonNull;

use crossbeam_utils::CachePadded;

use super::heap::{allocate, drop_boxed};
use crate::error::Error;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::{AcqRel, Relaxed};

struct Inner<X, Pad> {
    value: X,
    users: Users<Pad>,
}

/// The count, padded to the alignment of `Pad`.
struct Users<Pad>(AtomicUsize, [Pad; 0]);

/// The address of a [`Counted`], with its type erased. A store keeps its pool's in each shard, so
/// that a lease can find the pool.
#[derive(Clone, Copy)]
pub(crate) struct Home(NonNull<u8>);

/// A pointer to a shared value, as `Arc` is. Each clone is a *user*. It has no destructor: its
/// holder calls [`leave`](Self::leave). By default the count has a cache line to itself.
pub(crate) struct Counted<X, Pad = CachePadded<()>>(
    NonNull<Inner<X, Pad>>,
    PhantomData<Inner<X, Pad>>,
);

impl<X, Pad> Counted<X, Pad> {
    /// The size of its allocation.
    pub(crate) const BYTES: usize = size_of::<Inner<X, Pad>>();

    pub(crate) fn new(make: impl FnOnce(Home) -> Result<X, Error>) -> Result<Self, Error> {
        let place = allocate(Layout::new::<Inner<X, Pad>>())?;
        let guard = scopeguard::guard(place.cast::<MaybeUninit<Inner<X, Pad>>>(), |place| {
            // SAFETY: the allocation is ours, has this layout, and holds nothing.
            unsafe { drop_boxed(place.as_ptr()) };
        });
        let inner = place.cast::<Inner<X, Pad>>();
        // The value is some KiB, and each move of it takes stack, of which a fiber or a loom thread
        // has little. So it goes straight to its field.
        match make(Home(place)) {
            // SAFETY: as above.
            Ok(value) => unsafe { (&raw mut (*inner.as_ptr()).value).write(value) },
            Err(error) => return Err(error),
        }
        let users = Users(AtomicUsize::new(1), []);
        // SAFETY: as above.
        unsafe { (&raw mut (*inner.as_ptr()).users).write(users) };
        scopeguard::ScopeGuard::into_inner(guard);
        Ok(Self(inner, PhantomData))
    }

    /// A pointer to the value at `home`, which does not add to the count.
    ///
    /// # Safety
    ///
    /// `home` must be that of a `Counted<X, Pad>`, whose user must stay as long as this is used.
    #[inline]
    pub(crate) unsafe fn at(home: Home) -> Self {
        Self(home.0.cast(), PhantomData)
    }

    /// The value at `home`.
    ///
    /// # Safety
    ///
    /// As for [`at`](Self::at), throughout `'a`.
    #[inline]
    pub(crate) unsafe fn value_at<'a>(home: Home) -> &'a X {
        // SAFETY: there is a user, so the value is there.
        unsafe { &(*home.0.cast::<Inner<X, Pad>>().as_ptr()).value }
    }

    #[inline]
    fn users(&self) -> &AtomicUsize {
        // SAFETY: this is a user, so the allocation is there.
        unsafe { &(*self.0.as_ptr()).users.0 }
    }

    /// Stops being a user and returns false, unless this is the last one: then it stays a user, and
    /// everything that the others did happens before the return.
    ///
    /// # Safety
    ///
    /// After false, `self` must not be used again.
    #[inline]
    pub(crate) unsafe fn leave(&self) -> bool {
        // The Release of each user that leaves pairs with the Acquire of the last.
        let last = self.users().fetch_sub(1, AcqRel) == 1;
        if last {
            self.users().store(1, Relaxed);
        }
        last
    }

    /// Drops the value and frees it.
    ///
    /// # Safety
    ///
    /// This must be the only user, and must not be used again.
    pub(crate) unsafe fn destroy(&self) {
        // SAFETY: it was allocated as a box would be, and nobody else can reach it.
        unsafe { drop_boxed(self.0.as_ptr()) };
    }
}

impl<X, Pad> Clone for Counted<X, Pad> {
    #[inline]
    fn clone(&self) -> Self {
        // As in `Arc`: only leaked clones can raise the count this high, and an overflow would free
        // a value that is in use.
        if self.users().fetch_add(1, Relaxed) > isize::MAX as usize {
            process::abort();
        }
        Self(self.0, PhantomData)
    }
}

impl<X, Pad> Deref for Counted<X, Pad> {
    type Target = X;

    #[inline]
    fn deref(&self) -> &X {
        // SAFETY: this is a user, so the value is there.
        unsafe { &(*self.0.as_ptr()).value }
    }
}
