//! The methods of [`Pool`] that save it and take it back.

use crate::raw::Purpose;
use crate::{Error, Pool, Snapshot, Spawner};

impl<T: Clone, E: Clone> Pool<T, E> {
    /// Saves the live objects with their handles, the clock and the timers. The pool is not
    /// changed.
    ///
    /// What is leased is idle in the snapshot. What is pending is gone, with no hook, unless the
    /// pool is [deterministic](crate::Builder::deterministic): then it is saved with the hooks that
    /// it is owed. What a racing call does to one object or timer is in the snapshot wholly or not
    /// at all, but a call on several may be in it in part.
    ///
    /// It reads every slot that has ever been used, and none that was only prewarmed. It waits for
    /// a timeline that is advancing the pool. Two pools that are saved or restored at once deadlock
    /// if the `Clone`, `Drop` or `create` of each calls the other.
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
        self.snapshot_into(&mut snapshot)?;
        Ok(snapshot)
    }

    /// As [`snapshot`](Self::snapshot), but overwrites an earlier snapshot, which may be of another
    /// pool. It reuses that one's memory, and its objects through `clone_from`.
    ///
    /// With a ring of such snapshots, a pool that is rolled back allocates nothing in a steady
    /// frame.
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
        // SAFETY: `&mut self` lets us read the live objects.
        unsafe { snapshot.take_clones(self.core(), Purpose::Snapshot) }
    }

    /// Takes a [deterministic](crate::Builder::deterministic) pool back to a snapshot, in place.
    ///
    /// The same calls then do exactly what they did, or would have done, after that was taken. So
    /// handles and timer ids that were issued since may be issued again. Spawners and timelines go
    /// on working, and no hook runs. An object that was in use and is not in the snapshot is
    /// dropped, and the pool gets a new idle one in its place. The growth setting and the `peak`
    /// and `exhausted` statistics stay as they are.
    ///
    /// When an event is dropped, and which idle object a spawn gets, are not repeated. Nor is one
    /// case of timing. If a pool's first change of time scale comes from a handler, and makes a
    /// timer due within 10 µs of another handler's setting it, that fires at once. After a restore
    /// it waits for the next advance.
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
    /// - [`Error::SnapshotOverMax`], [`Error::SnapshotOverMaxLive`], [`Error::SnapshotIncomplete`] or
    ///   [`Error::OutOfMemory`].
    ///
    /// # Panics
    ///
    /// As for [`snapshot`](Self::snapshot). If `Clone`, `Drop` or `create` panics, that object or
    /// timer is left out and the rest is restored. The pool can then be restored again. On a
    /// thread that is unwinding already, that gives [`Error::Panicked`] instead.
    pub fn restore(&mut self, snapshot: &Snapshot<T, E>) -> Result<(), Error> {
        // SAFETY: views and holds borrow the pool, and the loader has that snapshot's objects.
        unsafe { snapshot.saved.restore(self.core(), &mut snapshot.cloner()) }
    }

    /// Copies the pool, as for playing in an editor. For rollback, [`restore`](Self::restore) is
    /// cheaper.
    ///
    /// The copy has clones of the live objects under the same handles, and the same clock, timers,
    /// settings and hooks. The same calls from the same threads give the same handles in both. In the
    /// original, only the order in which idle objects are reused may change, and the events of
    /// cancelled invokes may be dropped.
    ///
    /// Objects that are not live cannot be read, so the copy gets new ones in their places:
    ///
    /// - A pending object is pending in the copy too, but no hook runs for it there. If the hooks
    ///   have effects that a replay needs, or `ready` decides when it is reused,
    ///   [`collect`](Self::collect) until none is pending.
    /// - A leased object is idle in the copy, where its handle is stale. The lease, like every
    ///   spawner, still belongs to the original.
    ///
    /// So assigning the copy over the original [closes](Self#closing) that, and its spawners with
    /// it: take new ones after a rollback.
    ///
    /// What a racing call does to an object or a timer may or may not be in the copy. If it is not,
    /// the copy may later give out the same handle or timer id for something else. The call waits
    /// for a timeline that is advancing the pool.
    ///
    /// It takes time in proportion to the capacity. Objects that waited at the `ready` gate are
    /// free in the copy, and so may be reused sooner there.
    ///
    /// ```
    /// # use bandolier::Pool;
    /// let mut pool = Pool::new(|| 0_u32);
    /// let saved = pool.duplicate()?;
    /// let predicted = pool.spawn(|n| *n = 1)?;
    ///
    /// pool = saved; // roll back, and play again
    /// assert!(!pool.is_live(predicted));
    /// assert_eq!(pool.spawn(|n| *n = 1)?, predicted);
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if there was no room for the copy.
    ///
    /// # Panics
    ///
    /// If it is called inside a step of a [`Timeline`](crate::Timeline) that the pool is on, or
    /// from inside one of its hooks. If `Clone` panics, the clones that were made have been in no
    /// pool, and are dropped with no hook.
    pub fn duplicate(&mut self) -> Result<Self, Error> {
        let original = self.core();
        let mut snapshot = Snapshot::<T, E>::blank();
        // SAFETY: the twin is for the same types, and nothing has used it. `&mut self` lets us read
        // the live objects.
        unsafe {
            let copy = Spawner::new(original.empty_twin()?);
            snapshot.take_clones(original, Purpose::Duplicate)?;
            let (saved, mut mover) = snapshot.into_mover();
            saved.load(copy.core(), &mut mover, 0)?;
            copy.core().store.inherit_statistics(&original.store);
            Ok(Self::from_spawner(copy))
        }
    }
}
