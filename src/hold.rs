use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::raw::{RawHold, Store};
use crate::{Handle, NoEvent, Pool};

/// Read access to one object, from [`Pool::hold`].
///
/// It keeps that object from `on_release` and from reuse. Unlike a [`View`](crate::View) it holds
/// back no other, so it can be kept for long, as across an `await`. The object can still end
/// meanwhile: it is then PendingKill, and is reclaimed as usual once its last hold has gone.
/// Dropping a hold runs no hook.
///
/// A hold that is forgotten keeps its object until the pool is dropped or
/// [restored](Pool::restore), or the object is [removed](Pool::remove) while it is still live.
///
/// ```
/// use bandolier::Pool;
///
/// let names = Pool::by_value();
/// let (ada, grace) = (names.insert("Ada")?, names.insert("Grace")?);
/// let held = names.hold(ada).unwrap();
///
/// names.release_batch([ada, grace]);
/// assert_eq!(names.collect(), 1);
/// assert_eq!(*held, "Ada");
///
/// drop(held);
/// assert_eq!(names.collect(), 1);
/// # Ok::<(), bandolier::Error>(())
/// ```
#[must_use = "a hold does nothing but keep its object from reuse unless it is read"]
pub struct Hold<'a, T, E = NoEvent> {
    store: &'a Store,
    raw: RawHold,
    types: PhantomData<*mut (T, E)>,
}

/// As [`Hold`], from [`Pool::hold_owned`]. It borrows nothing, and keeps the `Arc` of its pool.
///
/// Forgetting one therefore leaks the pool, as forgetting any clone of that `Arc` does.
#[must_use = "a hold does nothing but keep its object from reuse unless it is read"]
pub struct OwnedHold<T, E = NoEvent> {
    pool: Arc<Pool<T, E>>,
    raw: RawHold,
}

impl<T, E> Pool<T, E> {
    /// Holds one object for reading, if it is live.
    ///
    /// It costs two atomic operations, so for many objects in one phase of a frame, open a
    /// [view](Self::pin). A pool's first hold allocates four bytes for each slot.
    ///
    /// # Panics
    ///
    /// If there is no memory for that, or the object has 2³⁰ holds already.
    #[inline]
    pub fn hold(&self, handle: Handle<T>) -> Option<Hold<'_, T, E>> {
        let store = self.store();
        let raw = store.hold(handle.key)?;
        let types = PhantomData;
        Some(Hold { store, raw, types })
    }

    /// As [`hold`](Self::hold), for a hold that can be moved into a task.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// let names = Arc::new(bandolier::Pool::by_value());
    /// let ada = names.hold_owned(names.insert("Ada")?).unwrap();
    /// assert_eq!(std::thread::spawn(move || ada.len()).join().unwrap(), 3);
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// As for [`hold`](Self::hold).
    #[inline]
    pub fn hold_owned(self: &Arc<Self>, handle: Handle<T>) -> Option<OwnedHold<T, E>> {
        let raw = self.store().hold(handle.key)?;
        let pool = Arc::clone(self);
        Some(OwnedHold { pool, raw })
    }

    #[inline]
    fn store(&self) -> &Store {
        &self.core().store
    }
}

// SAFETY: a hold is a `&T`. All else that it touches is atomic or behind a lock, and it runs no
// hook.
unsafe impl<T: Sync, E> Send for Hold<'_, T, E> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync, E> Sync for Hold<'_, T, E> {}
// SAFETY: it is a `&T` and an `Arc<Pool>`, which needs these bounds.
unsafe impl<T: Send + Sync, E: Send + Sync> Send for OwnedHold<T, E> {}
// SAFETY: the same bounds as for `Send`, since a thread with a reference can clone it.
unsafe impl<T: Send + Sync, E: Send + Sync> Sync for OwnedHold<T, E> {}

impl<T: RefUnwindSafe, E> UnwindSafe for Hold<'_, T, E> {}
impl<T: RefUnwindSafe, E> RefUnwindSafe for Hold<'_, T, E> {}

impl<T, E> Deref for Hold<'_, T, E> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the hold keeps the object, and its borrow of the pool keeps writers away.
        unsafe { self.raw.object.cast().as_ref() }
    }
}

impl<T, E> Clone for Hold<'_, T, E> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: that is the store that it came from.
        let raw = unsafe { self.store.hold_again(&self.raw) };
        Self { raw, ..*self }
    }
}

impl<T, E> Drop for Hold<'_, T, E> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: that is the store that it came from, and this is its last use.
        unsafe { self.store.let_go(&self.raw) };
    }
}

impl<T, E> AsRef<T> for Hold<'_, T, E> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: fmt::Debug, E> fmt::Debug for Hold<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T, E> Deref for OwnedHold<T, E> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the hold keeps the object, and nobody has `&mut Pool` while we share the `Arc`.
        unsafe { self.raw.object.cast().as_ref() }
    }
}

impl<T, E> Clone for OwnedHold<T, E> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: that is the store that it came from.
        let raw = unsafe { self.pool.store().hold_again(&self.raw) };
        let pool = Arc::clone(&self.pool);
        Self { pool, raw }
    }
}

impl<T, E> Drop for OwnedHold<T, E> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: that is the store that it came from, and this is its last use.
        unsafe { self.pool.store().let_go(&self.raw) };
    }
}

impl<T, E> AsRef<T> for OwnedHold<T, E> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: fmt::Debug, E> fmt::Debug for OwnedHold<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
