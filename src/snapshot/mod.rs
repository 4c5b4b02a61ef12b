//! The logical state of a pool, and the calls that take and load it.

#[cfg(feature = "serde")]
mod check;
#[cfg(feature = "serde")]
mod form;
#[cfg(feature = "serde")]
mod stored;

use std::fmt;
use std::time::Duration;

use crate::raw::{self, FirstPanic, Hooks, Loader, Purpose, Saver};
use crate::timer::{self, Store, Timers};
use crate::{Error, NoEvent};

/// A pool's live objects, handles, clock and timers, from
/// [`Pool::snapshot`](crate::Pool::snapshot).
///
/// [`Builder::build_from`](crate::Builder::build_from) makes a new pool of it, and
/// [`Pool::restore`](crate::Pool::restore) takes a deterministic pool back to it.
///
/// With the `serde` feature it can be stored, in a form that every later version of this crate
/// reads on any platform. Deserialising checks everything, and its error names what is wrong.
#[derive(Clone)]
pub struct Snapshot<T, E = NoEvent> {
    pub(crate) salt: u32,
    /// Whether it is of a deterministic pool.
    pub(crate) is_deterministic: bool,
    /// Whether both images are valid. They are not while they are being written.
    is_whole: bool,
    store: raw::Image<T>,
    timers: timer::Image<E>,
}

impl<T, E> Snapshot<T, E> {
    /// One that has yet to be written.
    pub(crate) fn blank() -> Self {
        Self {
            salt: 0,
            is_deterministic: false,
            is_whole: false,
            store: raw::Image::empty(1),
            timers: timer::Image::default(),
        }
    }

    /// The time on the pool's clock when it was taken.
    #[must_use]
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.timers.now)
    }

    pub(crate) fn first_generation(&self) -> u32 {
        self.store.first_generation
    }

    pub(crate) fn slots(&self) -> &raw::Image<T> {
        &self.store
    }

    pub(crate) fn check_whole(&self) -> Result<(), Error> {
        self.is_whole.then_some(()).ok_or(Error::SnapshotIncomplete)
    }
}

/// The pool's objects are of type `T`, and are kept as `S`.
impl<S, E: Clone> Snapshot<S, E> {
    /// Overwrites this with the state of a pool.
    ///
    /// # Safety
    ///
    /// `store` and `timers` must be of one pool, whose live objects this thread may read.
    pub(crate) unsafe fn take<T>(
        &mut self,
        store: &Store<T>,
        timers: &Timers<E>,
        purpose: Purpose,
        saver: impl Saver<T, S>,
    ) -> Result<(), Error> {
        timers.assert_can_advance(store);
        let mut driver = timers.drive(store);
        let _frozen = store.freeze();
        (self.salt, self.is_deterministic, self.is_whole) =
            (store.options().salt, store.is_deterministic(), false);
        timers.start_saving(store, &mut driver, &mut self.timers)?;
        let visit = |first, words: &_| timers.save_group(store, first, words, &mut self.timers);
        // SAFETY: the store is frozen, being the driver keeps handlers away, and the rest is passed
        // on.
        unsafe { store.save(&mut self.store, purpose, saver, visit) }?;
        timers.finish_saving(store, &driver, &mut self.timers)?;
        self.is_whole = true;
        Ok(())
    }

    /// Loads this into a pool. An error leaves the pool as it was, unless the error comes from the
    /// factory.
    ///
    /// # Safety
    ///
    /// `store` and `timers` must be of one pool, which must be deterministic, or new and unshared.
    /// No view or hold may be using it.
    pub(crate) unsafe fn load<T>(
        &self,
        store: &Store<T>,
        timers: &Timers<E>,
        hooks: &dyn Hooks<T>,
        loader: impl Loader<T, S>,
    ) -> Result<(), Error> {
        self.check_whole()?;
        if (self.salt, self.first_generation()) != (store.options().salt, store.seed()) {
            return Err(Error::SaltMismatch);
        }
        timers.assert_can_advance(store);
        let mut panic = FirstPanic::default();
        let result = {
            let driver = &mut *timers.drive(store);
            let _frozen = store.freeze();
            let plan = store.plan_load(&self.store)?;
            timers.plan_load(store, driver, &self.timers, self.store.slots.len() as u32)?;
            // SAFETY: the images are valid and planned for, the store is frozen or unshared, and
            // being the driver keeps handlers away. The rest is passed on to the caller.
            unsafe {
                let result = store.load(&plan, hooks, loader, &mut panic);
                timers.load(store, driver, &self.timers, &mut panic);
                result
            }
        };
        store.wake_all();
        panic.resume();
        result
    }
}

impl<T, E> fmt::Debug for Snapshot<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("now", &self.now())
            .field("salt", &self.salt)
            .field("objects", &self.store.objects.len())
            .field("timers", &self.timers.places().count())
            .finish_non_exhaustive()
    }
}
