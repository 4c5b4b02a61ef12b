//! The methods of [`Spawner`] that take a whole value.

use std::time::Duration;

use super::Core;
use crate::{Handle, InsertError, Spawner};

impl<T, E> Spawner<T, E> {
    /// Makes `value` a live object, after running `on_acquire` on it.
    ///
    /// This is how objects get into a [by-value](crate::Pool::by_value) pool. Any other pool drops
    /// an idle object to make room, even one that it has just had to create.
    ///
    /// ```
    /// # use bandolier::{Builder, Error};
    /// let names = Builder::<String>::by_value().max(1).build()?;
    /// let ada = names.insert("Ada".to_owned())?;
    /// assert_eq!(names.pin().get(ada).unwrap(), "Ada");
    ///
    /// let refused = names.insert("Grace".to_owned()).unwrap_err();
    /// assert_eq!(refused.error(), Error::Exhausted);
    /// assert_eq!(refused.into_inner(), "Grace");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Exhausted`](crate::Error::Exhausted), [`Closed`](crate::Error::Closed) or
    /// [`OutOfMemory`](crate::Error::OutOfMemory), as for [`acquire`](Self::acquire). The error has
    /// the value in it.
    #[inline(always)]
    pub fn insert(&self, value: T) -> Result<Handle<T>, InsertError<T>> {
        let store = &self.core().store;
        let lease = store.insert(value, self).map_err(InsertError::new)?;
        Ok(Handle::new(store.publish(lease)))
    }

    /// As [`insert`](Self::insert), for an object that is released once `lifespan` has passed on
    /// the pool's clock. See [`release_after`](Self::release_after).
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert). If there is no memory for the timer, the value comes back
    /// as `on_acquire` has left it, and no `on_release` runs.
    #[inline(always)]
    pub fn insert_for(&self, lifespan: Duration, value: T) -> Result<Handle<T>, InsertError<T>> {
        let Core { store, timers } = self.core();
        let lease = store.insert(value, self).map_err(InsertError::new)?;
        // SAFETY: the lease is from this store and has the value, and a failure gives it back to
        // us.
        unsafe {
            let take_back = |(lease, error)| InsertError::new((store.take_back(lease), error));
            (timers.publish_for(store, lease, lifespan))
                .map(Handle::new)
                .map_err(take_back)
        }
    }

    /// The number of live objects. It is exact when no other call is in progress.
    #[must_use]
    pub fn len(&self) -> usize {
        self.core().store.live()
    }

    /// Whether [`len`](Self::len) is 0.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
