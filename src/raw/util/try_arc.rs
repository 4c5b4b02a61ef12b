//! An `Arc` whose creation reports failure, as `Arc::try_new` will once it is stable.

use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr;

use super::counted::Counted;
use crate::error::Error;

pub(crate) struct TryArc<X>(Counted<X, ()>);

// SAFETY: as for `Arc`: any clone gives out `&X`, and the last one drops it.
unsafe impl<X: Send + Sync> Send for TryArc<X> {}
// SAFETY: a thread that shares one can clone it, which needs the same bounds as sending it.
unsafe impl<X: Send + Sync> Sync for TryArc<X> {}

impl<X: RefUnwindSafe> UnwindSafe for TryArc<X> {}
impl<X: RefUnwindSafe> RefUnwindSafe for TryArc<X> {}
impl<X> Unpin for TryArc<X> {}

impl<X> TryArc<X> {
    pub(crate) fn new(value: X) -> Result<Self, Error> {
        Counted::new(|_| Ok(value)).map(Self)
    }

    pub(crate) fn ptr_eq(this: &Self, other: &Self) -> bool {
        ptr::eq::<X>(&**this, &**other)
    }
}

impl<X> Clone for TryArc<X> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<X> Deref for TryArc<X> {
    type Target = X;

    #[inline]
    fn deref(&self) -> &X {
        &self.0
    }
}

impl<X> Drop for TryArc<X> {
    fn drop(&mut self) {
        // SAFETY: `self` is not used again, and `leave` has said whether it is the only user.
        unsafe {
            if self.0.leave() {
                self.0.destroy();
            }
        }
    }
}
