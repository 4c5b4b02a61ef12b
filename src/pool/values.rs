//! The methods of [`Pool`] that treat it as a collection of values.

use crate::{Builder, Handle, Pool};

impl<T: Send + 'static> Pool<T> {
    /// An empty pool of values that are not reused, for a type with no blank state.
    ///
    /// Objects come in by [`insert`](Self::insert), and each is dropped when it is reclaimed. For
    /// other settings, or for invokes, use [`Builder::by_value`].
    ///
    /// ```
    /// use bandolier::Pool;
    ///
    /// struct Unit { name: String, health: u32 }
    ///
    /// let mut units = Pool::by_value();
    /// let orc = units.insert(Unit { name: "orc".into(), health: 9 })?;
    /// units.insert(Unit { name: "elf".into(), health: 0 })?;
    ///
    /// assert_eq!(units.retain(|_, unit| unit.health > 0), 1);
    /// assert_eq!(units.remove(orc).unwrap().name, "orc");
    /// assert!(units.is_empty());
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If there is no memory for it.
    #[must_use]
    pub fn by_value() -> Self {
        Builder::by_value().build().expect("no memory for a pool")
    }
}

impl<T, E> Pool<T, E> {
    /// Ends a live object, cancels its timers, and returns its value. No hook runs for it.
    ///
    /// If it races with releases or an expiry, exactly one of them all succeeds. The slot is free
    /// at once, unless a view was forgotten or another thread is setting a lifespan: then it is
    /// pending until it is reclaimed. A pool that reuses objects creates another in its place when
    /// it needs one, even if growth is off.
    pub fn remove(&mut self, handle: Handle<T>) -> Option<T> {
        let mut value = None;
        // SAFETY: views, holds and handlers all borrow the pool. The object is a `T`, and ours to move.
        unsafe {
            self.core()
                .remove(handle.key, &mut |object| value = Some(object.cast().read()))
        };
        value
    }

    /// Releases each live object for which `keep` returns false, and returns how many it released.
    ///
    /// It visits them as [`iter_mut`](crate::ViewMut::iter_mut) does. If `keep` panics, those that
    /// it has turned down stay released.
    pub fn retain(&mut self, mut keep: impl FnMut(Handle<T>, &mut T) -> bool) -> usize {
        let spawner = self.spawner();
        let mut view = self.pin_mut();
        let doomed = view
            .iter_mut()
            .filter_map(|(handle, it)| (!keep(handle, it)).then_some(handle));
        spawner.release_batch(doomed)
    }
}
