mod forward;
mod saving;
mod values;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::time::Duration;

use crate::raw::{Ending, FirstPanic};
use crate::spawner::Core;
use crate::{Budget, Builder, Due, Error, NoEvent, Spawner, View, ViewMut};

/// A pool of `T`, whose invokes carry events of type `E`.
///
/// It has every method of [`Spawner`]. Beyond those, `&Pool` can [read](Self::pin) objects,
/// [advance](Self::advance) time and [collect](Self::collect), and `&mut Pool` can
/// [write](Self::pin_mut) objects while spawners go on working.
///
/// ```
/// use bandolier::{Pool, State};
///
/// let pool = Pool::new(String::new);
/// let name = pool.spawn(|name| name.push_str("rocket"))?;
///
/// let view = pool.pin();
/// let rocket = view.get(name).unwrap();
/// assert!(pool.release(name));
/// assert_eq!(pool.collect(), 0); // the view may still be reading it
/// assert_eq!(rocket, "rocket");
///
/// drop(view);
/// assert_eq!(pool.collect(), 1);
/// assert_eq!(pool.state(name), State::Gone);
/// # Ok::<(), bandolier::Error>(())
/// ```
///
/// # Closing
///
/// Dropping the pool ends its live objects with [`EndReason::Closed`](crate::EndReason::Closed),
/// runs the `on_release` hooks that are owed, and drops the objects without asking `ready`. Those
/// that are leased, or idle in another thread's cache, are dropped no later than the last spawner
/// or owned lease.
pub struct Pool<T, E = NoEvent> {
    spawner: Spawner<T, E>,
    /// A shared pool gives out `&T`, so it is `Sync` only if `T` is.
    objects: PhantomData<Box<T>>,
}

impl<T: Send + 'static> Pool<T> {
    /// An empty pool with the default settings, which calls `create` when it needs an object.
    ///
    /// # Panics
    ///
    /// If there is no memory for it.
    #[must_use]
    pub fn new(create: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self::builder(create).build().expect("no memory for a pool")
    }

    /// Starts the settings of a pool without invokes. For one with them, use [`Builder::new`].
    pub fn builder(create: impl Fn() -> T + Send + Sync + 'static) -> Builder<T> {
        Builder::new(create)
    }
}

impl<T> Pool<T> {
    /// Moves the clock on by `step`, and releases the objects whose lifespan has run out.
    ///
    /// Time is whatever is passed in here, so a pause or slow motion is just another `step`. This
    /// is the fast way for a pool without invokes, and ends the objects in no particular order. To
    /// see each as it expires, use [`advance_with`](Self::advance_with). It waits for any other
    /// advance of this pool.
    ///
    /// # Panics
    ///
    /// If it is called from inside one of this pool's handlers or hooks.
    pub fn advance(&self, step: Duration) {
        let Core { store, timers } = self.spawner.core();
        timers.advance(store, step);
    }
}

impl<T, E> Pool<T, E> {
    pub(crate) fn from_spawner(spawner: Spawner<T, E>) -> Self {
        let objects = PhantomData;
        Self { spawner, objects }
    }

    /// A [`Spawner`] for another thread or a `static`. To borrow one instead, use `as_ref`.
    #[must_use]
    pub fn spawner(&self) -> Spawner<T, E> {
        self.spawner.clone()
    }

    /// Opens a view for reading. Take one for a job or a frame, not for each object.
    ///
    /// # Panics
    ///
    /// It may panic if 2³¹ views are open or were forgotten.
    #[inline]
    pub fn pin(&self) -> View<'_, T, E> {
        // SAFETY: writing takes `&mut self`, and `self` is shared between threads only if `T` is.
        unsafe { View::new(&self.spawner.core().store) }
    }

    /// Opens a view for writing. Spawners go on working meanwhile.
    ///
    /// # Panics
    ///
    /// As for [`pin`](Self::pin).
    #[inline]
    pub fn pin_mut(&mut self) -> ViewMut<'_, T, E> {
        // SAFETY: every other way to a live object borrows `self`.
        unsafe { ViewMut::new(&self.spawner.core().store) }
    }

    /// Moves the clock on by `step`, and calls `handler` for each invoke and lifespan that is due.
    ///
    /// - A timer fires in the first advance that reaches its deadline, to the nanosecond. One that
    ///   another thread sets during an advance may wait for the next.
    /// - Handlers run on this thread in the order of their deadlines, and ties in the order in
    ///   which one thread set them. A repeat counts as set when it last fired.
    /// - The clock stops at each deadline for its handler, so what happens does not depend on how
    ///   time is cut into steps. A timer that a handler sets fires in this advance if it is due,
    ///   unless its delay is under [`MIN_PERIOD`](crate::MIN_PERIOD).
    /// - A handler can reuse any object that has ended, except its own.
    ///
    /// It waits for any other advance of this pool. To keep several pools in step, put them on a
    /// [`Timeline`](crate::Timeline).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use bandolier::Pool;
    /// let secs = Duration::from_secs;
    /// let fuses = Pool::new(|| "");
    /// fuses.spawn_for(secs(5), |name| *name = "long")?;
    /// fuses.spawn_for(secs(2), |name| *name = "short")?;
    ///
    /// let mut bangs = Vec::new();
    /// fuses.advance_with(secs(60), |&name, due| bangs.push((name, due.at())));
    /// assert_eq!(bangs, [("short", secs(2)), ("long", secs(5))]);
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If it is called from inside one of this pool's handlers or hooks. If `handler` panics, that
    /// firing is spent, and the next advance also covers the rest of this step.
    pub fn advance_with(&self, step: Duration, mut handler: impl FnMut(&T, Due<'_, T, E>)) {
        self.advance_until(step, |object, due| {
            handler(object, due);
            ControlFlow::Continue(())
        });
    }

    /// As `advance_with`. If the handler breaks, the clock stays where it is.
    #[inline]
    pub(crate) fn advance_until(
        &self,
        step: Duration,
        mut handler: impl FnMut(&T, Due<'_, T, E>) -> ControlFlow<()>,
    ) {
        let Core { store, timers } = self.spawner.core();
        timers.advance_with(store, step, |firing| {
            // SAFETY: the driver keeps the object for the handler, and we may read it as in `pin`.
            let object = unsafe { firing.object.as_ref() };
            handler(object, Due::new(&firing, &self.spawner))
        });
    }

    /// As [`advance_with`](Self::advance_with), with a handler that can write the object. It
    /// cannot reach other objects of this pool, since it cannot open a view.
    ///
    /// # Panics
    ///
    /// As for [`advance_with`](Self::advance_with).
    pub fn advance_mut(&mut self, step: Duration, mut handler: impl FnMut(&mut T, Due<'_, T, E>)) {
        let Core { store, timers } = self.spawner.core();
        timers.advance_with(store, step, |mut firing| {
            // SAFETY: the driver keeps the object for the handler, and every other way to it
            // borrows `self`.
            let object = unsafe { firing.object.as_mut() };
            handler(object, Due::new(&firing, &self.spawner));
            ControlFlow::Continue(())
        });
    }

    /// The time on this pool's clock at which its next timer fires, or `None` if none ever would.
    ///
    /// It is exact, and never before [`now`](Self::now), so a server can sleep or skip until then.
    /// It waits for any advance of this pool, and says nothing of timers that are set afterwards.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let secs = Duration::from_secs;
    /// let pool = bandolier::Pool::new(|| ());
    /// let soon = pool.spawn_for(secs(2), |_| {})?;
    /// pool.spawn_for(secs(5), |_| {})?;
    /// assert_eq!(pool.next_deadline(), Some(secs(2)));
    /// pool.release(soon);
    /// assert_eq!(pool.next_deadline(), Some(secs(5)));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If it is called from inside one of this pool's handlers or hooks, or inside a step of a
    /// [`Timeline`](crate::Timeline) that it is on.
    #[must_use]
    pub fn next_deadline(&self) -> Option<Duration> {
        let Core { store, timers } = self.spawner.core();
        timers.next_deadline(store)
    }

    /// Makes released objects idle again, running their hooks on this thread. Returns how many.
    ///
    /// With no view open and no other call in progress, that is every ready object that was
    /// released before, on whichever thread. It never waits for a view: an object that one may be
    /// reading is left for a later call. From inside `on_release` or `ready` it does nothing.
    ///
    /// # Panics
    ///
    /// If a hook panics. That object is dropped, and the others are left for a later call.
    pub fn collect(&self) -> usize {
        self.collect_within(Budget::UNLIMITED)
    }

    /// As [`collect`](Self::collect), but stops when `budget` is used up, to spread the work over
    /// frames. It always makes progress, and an object that is not ready holds up no other.
    ///
    /// ```
    /// # use bandolier::{Budget, Pool};
    /// let pool = Pool::new(|| 0_u32);
    /// pool.spawn_batch(150, |_, _, _| {})?;
    /// pool.release_all();
    /// assert_eq!(pool.collect_within(Budget::objects(100)), 100);
    /// assert_eq!(pool.collect_within(Budget::objects(100)), 50);
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// As for [`collect`](Self::collect), and for a [`Budget::time`] on a target without a clock.
    pub fn collect_within(&self, budget: Budget) -> usize {
        let store = &self.spawner.core().store;
        store.apart_from_restore(|| store.collect(budget, &self.spawner))
    }

    /// Releases every live object, and returns how many. One that is spawned meanwhile may survive.
    pub fn release_all(&self) -> usize {
        let core = self.spawner.core();
        (core.store).apart_from_restore(|| core.release_all(Ending::Released))
    }

    /// Drops idle objects until `keep` are left, and returns how many it dropped.
    ///
    /// That frees what the objects own, the storage of every page of up to 1,024 slots that has no
    /// object left, and spare timer memory that no advance is using. The objects that would be
    /// reused last go first. It waits for no view or advance, and old handles stay stale.
    /// [`allocated_bytes`](Self::allocated_bytes) shows what remains.
    ///
    /// Pending objects are not idle, so [`collect`](Self::collect) first. In a pool without `max`,
    /// the up to 64 objects that each other running thread has cached are out of reach.
    pub fn trim(&self, keep: usize) -> usize {
        let Core { store, timers } = self.spawner.core();
        // SAFETY: the store reports each empty page while it owns all of its slots.
        let trim = || unsafe { timers.trim(store, |empty_page| store.trim(keep, empty_page)) };
        store.apart_from_restore(trim)
    }

    /// Copies the pool, as for playing in an editor. For rollback, [`restore`](Self::restore) is
    /// cheaper.
    ///
    /// The copy has clones of the live objects under the same handles, and the same clock, timers,
    /// settings and hooks. The same calls from the same threads give the same handles in both. The
    /// original is not changed.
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
    /// from inside a hook of a deterministic pool.
    pub fn duplicate(&mut self) -> Result<Self, Error>
    where
        T: Clone,
        E: Clone,
    {
        let copy = self.spawner.empty_twin()?;
        if copy.core().store.is_deterministic() {
            self.copy_through_snapshot(&copy)?;
        } else {
            // SAFETY: the twin is new, and `&mut self` lets us read the live objects.
            unsafe { copy.core().copy_from(self.spawner.core(), &copy) }?;
        }
        Ok(Self::from_spawner(copy))
    }
}

/// Lends the pool's own spawner, for a function that takes `&Spawner`.
impl<T, E> AsRef<Spawner<T, E>> for Pool<T, E> {
    fn as_ref(&self) -> &Spawner<T, E> {
        &self.spawner
    }
}

impl<T: Default + Send + 'static> Default for Pool<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T, E> Drop for Pool<T, E> {
    fn drop(&mut self) {
        let core = self.spawner.core();
        let mut panic = FirstPanic::default();
        core.store.shut();
        core.release_all(Ending::Closed);
        // SAFETY: views, holds and handlers borrow the pool, so there are none and never will be.
        unsafe { core.store.drain(&self.spawner, &mut panic) };
        core.timers.drop_events(&core.store, &mut panic);
        panic.resume();
    }
}

impl<T, E> fmt::Debug for Pool<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("now", &self.now())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
