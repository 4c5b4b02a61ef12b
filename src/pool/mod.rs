mod saving;
mod values;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::time::Duration;

use crate::raw::Ending;
use crate::spawner::Core;
use crate::timer::Firing;
use crate::{Budget, Builder, Due, NoEvent, Spawner, View, ViewMut};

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
/// that are leased are dropped no later than the last spawner or owned lease.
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
        self.core().drive().advance(step);
    }
}

impl<T, E> Pool<T, E> {
    /// # Safety
    ///
    /// No other `Pool` may ever be made of that spawner's pool: `&mut Pool` gives out `&mut T`.
    pub(crate) unsafe fn from_spawner(spawner: Spawner<T, E>) -> Self {
        let objects = PhantomData;
        Self { spawner, objects }
    }

    #[inline]
    pub(crate) fn as_spawner(&self) -> &Spawner<T, E> {
        &self.spawner
    }

    #[inline]
    pub(crate) fn core(&self) -> &Core {
        self.spawner.core()
    }

    /// Makes a handler that reads objects into one for this pool's driver.
    ///
    /// # Safety
    ///
    /// The result must be given only to that driver.
    pub(crate) unsafe fn reading(
        &self,
        mut handler: impl FnMut(&T, Due<'_, T, E>) -> ControlFlow<()>,
    ) -> impl FnMut(Firing) -> ControlFlow<()> {
        let spawner = &self.spawner;
        move |firing| {
            // SAFETY: the driver keeps the object for the handler, and we may read it as in `pin`.
            unsafe { handler(firing.object.cast().as_ref(), Due::new(&firing, spawner)) }
        }
    }

    /// As [`reading`](Self::reading), for a handler that writes objects. That keeps the pool borrowed,
    /// so this also returns the pool's core.
    ///
    /// # Safety
    ///
    /// As for [`reading`](Self::reading).
    pub(crate) unsafe fn writing(
        &mut self,
        mut handler: impl FnMut(&mut T, Due<'_, T, E>),
    ) -> (impl FnMut(Firing) -> ControlFlow<()>, &Core) {
        let spawner = &self.spawner;
        let erased = move |firing: Firing| {
            // SAFETY: the driver keeps the object for the handler, and every other way to it borrows
            // the pool.
            unsafe { handler(firing.object.cast().as_mut(), Due::new(&firing, spawner)) };
            ControlFlow::Continue(())
        };
        (erased, spawner.core())
    }

    /// A [`Spawner`] for another thread or a `static`. To borrow one instead, use `as_ref`.
    #[must_use]
    pub fn spawner(&self) -> Spawner<T, E> {
        self.spawner.clone()
    }

    /// Opens a view for reading. Take one for a job or a frame, not for each object.
    ///
    /// Opening and closing it takes two atomic read-modify-writes, and up to three more if it is
    /// iterated. Using it takes none.
    ///
    /// # Panics
    ///
    /// It may panic if 2³¹ views are open or were forgotten.
    #[doc(alias = "get")]
    #[inline]
    pub fn pin(&self) -> View<'_, T, E> {
        // SAFETY: writing takes `&mut self`, and `self` is shared between threads only if `T` is.
        unsafe { View::new(&self.core().store) }
    }

    /// Opens a view for writing. Spawners go on working meanwhile.
    ///
    /// # Panics
    ///
    /// As for [`pin`](Self::pin).
    #[doc(alias = "get_mut")]
    #[inline]
    pub fn pin_mut(&mut self) -> ViewMut<'_, T, E> {
        // SAFETY: every other way to a live object borrows `self`.
        unsafe { ViewMut::new(&self.core().store) }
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
    /// Handlers that advance two pools in opposite orders on two threads deadlock, as with any two
    /// locks. If there is no memory to file timers, they fire late, and none is lost.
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
        handler: impl FnMut(&T, Due<'_, T, E>) -> ControlFlow<()>,
    ) {
        // SAFETY: it goes to this pool's driver.
        let mut handler = unsafe { self.reading(handler) };
        self.core().drive().advance_with(step, &mut handler);
    }

    /// As [`advance_with`](Self::advance_with), with a handler that can write the object. It
    /// cannot reach other objects of this pool, since it cannot open a view.
    ///
    /// # Panics
    ///
    /// As for [`advance_with`](Self::advance_with).
    pub fn advance_mut(&mut self, step: Duration, handler: impl FnMut(&mut T, Due<'_, T, E>)) {
        // SAFETY: it goes to this pool's driver.
        let (mut handler, core) = unsafe { self.writing(handler) };
        core.drive().advance_with(step, &mut handler);
    }

    /// The time on this pool's clock at which its next timer fires, or `None` if none ever would.
    ///
    /// It is exact, and never before [`now`](Self::now), so a server can sleep or skip until then.
    /// It waits for any advance of this pool, and says nothing of timers that are set afterwards.
    ///
    /// If the earliest timer was cancelled, it sorts those that were filed with that one. For
    /// distant deadlines that can be most of the timers, once each.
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
        self.core().drive().next_deadline()
    }

    /// Makes released objects idle again, running their hooks on this thread. Returns how many.
    ///
    /// With no view open and no other call in progress, that is every ready object that was
    /// released before, on whichever thread. It never waits for a view: an object that one may be
    /// reading is left for a later call. From inside `on_release` or `ready` it does nothing.
    ///
    /// If timer calls have piled up because nobody advances the pool, it also frees what they have
    /// left behind. That takes over 1,024 of them, plus two for each timer that is set. It drops
    /// the events of cancelled invokes, and an advance may wait for it. It never waits for an
    /// advance.
    ///
    /// A view that opens with no other view open and no call in progress holds back nothing that
    /// ended before it. Where views overlap, an object may wait for one that was opened after its
    /// release.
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
        self.core().collect(budget)
    }

    /// Releases every live object, and returns how many. One that is spawned meanwhile may survive.
    pub fn release_all(&self) -> usize {
        self.core().end_all(Ending::Released)
    }

    /// Drops idle objects until `keep` are left, and returns how many it dropped.
    ///
    /// That frees what the objects own, the storage of every stretch of up to 1,024 slots that has no
    /// object left, and spare timer memory unless an advance is using that. The objects that would be
    /// reused last go first, whichever thread has cached them. It waits for no view or advance, and
    /// old handles stay stale. [`allocated_bytes`](Self::allocated_bytes) shows what remains.
    ///
    /// Pending objects are not idle, so [`collect`](Self::collect) first.
    ///
    /// Objects are stored in chunks of about 32 KiB, and one is freed only if none of its slots
    /// holds an object or is worn out. About 5 bytes a slot stay, as do the records of invokes and
    /// the memory of time scales. The free slots after the last one in use no longer take room in a
    /// save.
    pub fn trim(&self, keep: usize) -> usize {
        self.core().trim(keep)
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
        // SAFETY: views, holds and handlers borrow the pool, so there are none and never will be.
        unsafe { self.core().close() };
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
