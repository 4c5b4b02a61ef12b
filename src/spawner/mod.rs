/// Gives [`Pool`](crate::Pool) these methods of [`Spawner`] too.
///
/// `Deref` would be shorter, but `pool.clone()` would then compile, and return a spawner.
macro_rules! for_pool_too {
    ($(#[$doc:meta])* impl<T, E> Spawner<T, E> { $($method:tt)* }) => {
        $(#[$doc])*
        impl<T, E> crate::Spawner<T, E> { $($method)* }

        $(#[$doc])*
        impl<T, E> crate::Pool<T, E> { $($method)* }
    };
}

mod core;
mod objects;
mod timers;
mod values;
mod waiting;

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::NoEvent;
use crate::raw::{Counted, Home};
pub(crate) use crate::timer::Core;

/// Creates objects, releases them and sets their timers, from any thread and at any time.
///
/// It comes from [`Pool::spawner`](crate::Pool::spawner), is cheap to clone, and borrows nothing.
/// It never sees a published object, and so it can go on working while another thread holds the
/// pool mutably. No method waits for another thread, except during a change of an object's
/// [time scale](Self::set_time_scale), or in a pool that is [waitable](crate::Builder::waitable), is
/// [deterministic](crate::Builder::deterministic) or
/// [replaces its oldest](crate::Builder::replace_oldest).
///
/// It may outlive its pool, and then fails with [`Error::Closed`](crate::Error::Closed). The pool's memory is freed with
/// the last spawner, so one that is kept inside an object can form a cycle, as an `Arc` can.
///
/// ```
/// use bandolier::Pool;
///
/// let pool = Pool::new(|| 0_u32);
/// std::thread::scope(|scope| {
///     for id in 0..4 {
///         let spawner = pool.spawner();
///         scope.spawn(move || spawner.spawn(|object| *object = id));
///     }
/// });
/// assert_eq!(pool.pin().iter().map(|(_, id)| id).sum::<u32>(), 6);
/// ```
pub struct Spawner<T, E = NoEvent> {
    core: Counted<Core>,
    /// The pool takes and gives both, so it is invariant in them. It owns some, too.
    types: PhantomData<(*mut (T, E), T, E)>,
}

// SAFETY: a spawner reaches an object only while it is that object's one owner, which moves objects
// between threads but never shares them. Events are both moved and shared. All else that it reaches
// is atomic, behind a lock, or a closure that is `Send + Sync`.
unsafe impl<T: Send, E: Send + Sync> Send for Spawner<T, E> {}
// SAFETY: the same bounds as for `Send`, since a thread with a reference can clone it.
unsafe impl<T: Send, E: Send + Sync> Sync for Spawner<T, E> {}

// A pool is consistent after any panic, and drops an object that a hook has left half done.
impl<T, E> UnwindSafe for Spawner<T, E> {}
impl<T, E> RefUnwindSafe for Spawner<T, E> {}
impl<T, E> Unpin for Spawner<T, E> {}

impl<T, E> Spawner<T, E> {
    /// # Safety
    ///
    /// The pool must be for these types, and `core` must count as a user of it.
    pub(crate) unsafe fn new(core: Counted<Core>) -> Self {
        let types = PhantomData;
        Self { core, types }
    }

    /// The spawner of the pool at `home`, without counting another user.
    ///
    /// # Safety
    ///
    /// That pool must be for these types, and must have a user meanwhile.
    #[inline]
    pub(crate) unsafe fn at(home: Home) -> ManuallyDrop<Self> {
        // SAFETY: passed on to the caller. It is not dropped, so it need not count.
        ManuallyDrop::new(unsafe { Self::new(Counted::at(home)) })
    }

    #[inline]
    pub(crate) fn core(&self) -> &Core {
        &self.core
    }

    /// For the methods that [`Pool`](crate::Pool) shares, which has one of this name too.
    #[inline]
    fn as_spawner(&self) -> &Self {
        self
    }

    /// Another user of the pool, whose types are forgotten.
    pub(crate) fn user(&self) -> User {
        User(self.core.clone())
    }
}

impl<T, E> Clone for Spawner<T, E> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: it is the same pool, and the clone counts.
        unsafe { Self::new(self.core.clone()) }
    }
}

impl<T, E> Drop for Spawner<T, E> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is a user, and is not used again.
        unsafe { Core::leave(&self.core) };
    }
}

impl<T, E> fmt::Debug for Spawner<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner")
            .field("closed", &self.core().store.is_closed())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}

/// Keeps a pool's memory as a spawner does, without its types.
pub(crate) struct User(Counted<Core>);

impl std::ops::Deref for User {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.0
    }
}

impl Drop for User {
    fn drop(&mut self) {
        // SAFETY: this is a user, and is not used again.
        unsafe { Core::leave(&self.0) };
    }
}
