//! The methods of [`Spawner`] that take a whole value.

use std::ptr::NonNull;
use std::time::Duration;

use crate::raw::{Shape, Slot, Store};
use crate::{Handle, InsertError};

for_pool_too!(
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
            self.insert_with(None, value)
        }

        /// As [`insert`](Self::insert), for an object that is released once `lifespan` has passed on
        /// the pool's clock. See [`release_after`](Self::release_after).
        ///
        /// # Errors
        ///
        /// As for [`insert`](Self::insert). If there is no memory for the timer, the value comes back
        /// as `on_acquire` has left it, and no `on_release` runs.
        #[inline(always)]
        pub fn insert_for(
            &self,
            lifespan: Duration,
            value: T,
        ) -> Result<Handle<T>, InsertError<T>> {
            self.insert_with(Some(lifespan), value)
        }

        /// It is always inlined: otherwise the value is passed through the stack, and reading it back
        /// stalls the processor.
        #[inline(always)]
        fn insert_with(
            &self,
            lifespan: Option<Duration>,
            value: T,
        ) -> Result<Handle<T>, InsertError<T>> {
            let (core, store) = (self.core(), &self.core().store);
            // SAFETY: that is the pool's shape. The slot is ours until it is published, and is empty
            // unless it needs filling.
            unsafe {
                let held = match store.acquire_for_value(const { Shape::of::<T>() }) {
                    Ok((held, false)) => {
                        held.object.cast().write(value);
                        held
                    }
                    Ok((held, true)) => {
                        // This call gets a copy, so that the path above can keep the value in registers.
                        fill(store, held.slot, held.object.cast(), &mut Some(value));
                        held
                    }
                    Err(error) => return Err(InsertError::new(value, error)),
                };
                core.publish(held, lifespan)
                    .map(Handle::new)
                    .map_err(|error| {
                        let value = held.object.cast().read();
                        store.take_back(held.slot);
                        InsertError::new(value, error)
                    })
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
);

/// The general case of putting a value in a slot: it drops the idle object, if there is one, and runs
/// `on_acquire`.
///
/// # Safety
///
/// As for [`Store::fill`]. The store must be of `T`, and `place` must be the slot's.
#[inline(never)]
unsafe fn fill<T>(store: &Store, slot: Slot<'_>, mut place: NonNull<T>, value: &mut Option<T>) {
    // SAFETY: the place is ours. An assignment writes even if the old object's destructor panics.
    unsafe {
        store.fill(slot, &mut |has_object| match value.take() {
            Some(value) if has_object => *place.as_mut() = value,
            Some(value) => place.write(value),
            None => unreachable!("a slot is filled once"),
        });
    }
}
