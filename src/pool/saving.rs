//! The methods of [`Pool`] that save it and take it back.

use crate::raw::{Cloner, Loader, Purpose};
use crate::spawner::Core;
use crate::{Error, Pool, Snapshot, Spawner};

impl<T: Clone, E: Clone> Pool<T, E> {
    /// Saves the live objects with their handles, the clock and the timers. The pool is not
    /// changed.
    ///
    /// What is leased is idle in the snapshot, and what is pending is gone, unless the pool is
    /// [deterministic](crate::Builder::deterministic). What a racing call does may or may not be in
    /// the snapshot. It waits for a timeline that is advancing the pool.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use bandolier::Pool;
    /// let mut pool = Pool::new(|| 0_u32);
    /// let potion = pool.spawn_for(Duration::from_secs(30), |n| *n = 7)?;
    /// let saved = pool.snapshot()?;
    ///
    /// let loaded = Pool::builder(|| 0_u32).build_from(&saved)?;
    /// assert_eq!(loaded.pin().get(potion), Some(&7));
    /// assert_eq!(loaded.lifespan_left(potion), Some(Duration::from_secs(30)));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if there was no room for it.
    ///
    /// # Panics
    ///
    /// If it is called from inside one of this pool's hooks, or inside a step of a
    /// [`Timeline`](crate::Timeline) that it is on.
    pub fn snapshot(&mut self) -> Result<Snapshot<T, E>, Error> {
        let mut snapshot = Snapshot::blank();
        self.snapshot_into(&mut snapshot).map(|()| snapshot)
    }

    /// As [`snapshot`](Self::snapshot), but overwrites an earlier snapshot, which may be of another
    /// pool. It reuses that one's memory, and its objects through `clone_from`.
    ///
    /// # Errors
    ///
    /// As for [`snapshot`](Self::snapshot). After an error, or a panic in `Clone`, `snapshot` is
    /// [incomplete](Error::SnapshotIncomplete) until it is written again.
    ///
    /// # Panics
    ///
    /// As for [`snapshot`](Self::snapshot).
    pub fn snapshot_into(&mut self, snapshot: &mut Snapshot<T, E>) -> Result<(), Error> {
        let Core { store, timers } = self.spawner.core();
        // SAFETY: `&mut self` lets us read the live objects.
        unsafe { snapshot.take(store, timers, Purpose::Snapshot, Cloner) }
    }

    /// Takes a [deterministic](crate::Builder::deterministic) pool back to a snapshot, in place.
    ///
    /// The same calls then do exactly what they did, or would have done, after that was taken. So
    /// handles and timer ids that were issued since may be issued again. Spawners and timelines go
    /// on working, and no hook runs. An object that was in use and is not in the snapshot is
    /// dropped, and the pool gets a new idle one in its place. The growth setting and the `peak`
    /// and `exhausted` statistics stay as they are.
    ///
    /// ```
    /// # use bandolier::Pool;
    /// let mut pool = Pool::builder(|| 0_u32).deterministic(1).build()?;
    /// let (gun, confirmed) = (pool.spawner(), pool.snapshot()?);
    /// let predicted = gun.spawn(|n| *n = 1)?;
    ///
    /// pool.restore(&confirmed)?;
    /// assert!(pool.is_empty());
    /// assert_eq!(std::thread::spawn(move || gun.spawn(|n| *n = 1)).join().unwrap()?, predicted);
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Each leaves the pool as it was.
    ///
    /// - [`Error::NotDeterministic`], or [`Error::SaltMismatch`] if the snapshot is of a pool with
    ///   another salt.
    /// - [`Error::LeaseOut`] if an object is leased, or in the hands of a call on another thread.
    /// - [`Error::SnapshotOverMax`], [`Error::SnapshotIncomplete`] or [`Error::OutOfMemory`].
    ///
    /// # Panics
    ///
    /// As for [`snapshot`](Self::snapshot). If `Clone`, `Drop` or `create` panics, that object or
    /// timer is left out and the rest is restored. The pool can then be restored again.
    pub fn restore(&mut self, snapshot: &Snapshot<T, E>) -> Result<(), Error> {
        // SAFETY: views and holds borrow the pool.
        unsafe { self.restore_through(snapshot, Cloner) }
    }

    /// Fills `copy`, an empty twin of this deterministic pool.
    pub(super) fn copy_through_snapshot(&mut self, copy: &Spawner<T, E>) -> Result<(), Error> {
        let (mut snapshot, from, to) = (Snapshot::blank(), self.spawner.core(), copy.core());
        // SAFETY: as in `snapshot_into`, and nothing has used the copy.
        unsafe {
            snapshot.take(&from.store, &from.timers, Purpose::Duplicate, Cloner)?;
            snapshot.load(&to.store, &to.timers, copy, Cloner)?;
        }
        to.store.inherit_statistics(&from.store);
        Ok(())
    }
}

impl<T, E: Clone> Pool<T, E> {
    /// # Safety
    ///
    /// No view or hold may be using the pool.
    pub(crate) unsafe fn restore_through<S>(
        &self,
        snapshot: &Snapshot<S, E>,
        loader: impl Loader<T, S>,
    ) -> Result<(), Error> {
        let Core { store, timers } = self.spawner.core();
        if !store.is_deterministic() {
            return Err(Error::NotDeterministic);
        }
        // SAFETY: it is deterministic, loading waits for any handler, and the rest is passed on to
        // the caller.
        unsafe { snapshot.load(store, timers, &self.spawner, loader) }
    }
}
