//! The methods that [`Pool`] shares with [`Spawner`].
//!
//! `Deref` would be shorter, but `pool.clone()` would then compile, and return a spawner.

use std::time::Duration;

#[cfg(doc)]
use crate::Spawner;
use crate::{
    BatchError, Error, Growth, Handle, InsertError, Lease, OwnedLease, Pool, State, Stats, TimerId,
};

/// The methods of [`Spawner`].
impl<T, E> Pool<T, E> {
    /// Takes an idle object, as a lease that gives it back when dropped.
    ///
    /// [`Spawner::acquire`] has the details.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if no object is idle and the pool may not grow, [`Error::OutOfMemory`],
    /// or [`Error::ByValue`] if the pool is [by value](Self::by_value).
    #[inline]
    pub fn acquire(&self) -> Result<Lease<'_, T, E>, Error> {
        self.spawner.acquire()
    }

    /// Takes an idle object, as a lease that borrows nothing.
    ///
    /// [`Spawner::acquire_owned`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`acquire`](Self::acquire).
    #[inline]
    pub fn acquire_owned(&self) -> Result<OwnedLease<T, E>, Error> {
        self.spawner.acquire_owned()
    }

    /// Takes an idle object, and blocks for up to `timeout` if there is none.
    ///
    /// [`Spawner::acquire_timeout`] has the details.
    ///
    /// # Errors
    ///
    /// [`Error::NotWaitable`] unless the pool is [`waitable`](crate::Builder::waitable), and
    /// otherwise as for [`acquire`](Self::acquire), with [`Error::Exhausted`] once the time is up.
    ///
    /// # Panics
    ///
    /// If it has to wait on a target that cannot block, or for a limited time on one without a
    /// clock.
    #[inline]
    pub fn acquire_timeout(&self, timeout: Duration) -> Result<Lease<'_, T, E>, Error> {
        self.spawner.acquire_timeout(timeout)
    }

    /// Takes an idle object, and waits for one if there is none.
    ///
    /// [`Spawner::acquire_async`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`acquire_timeout`](Self::acquire_timeout), with no limit on the time.
    #[inline]
    pub fn acquire_async(&self) -> impl Future<Output = Result<OwnedLease<T, E>, Error>> {
        self.spawner.acquire_async()
    }

    /// Makes `value` a live object.
    ///
    /// [`Spawner::insert`] has the details.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] or [`Error::OutOfMemory`], in an error that gives the value back.
    #[inline(always)]
    pub fn insert(&self, value: T) -> Result<Handle<T>, InsertError<T>> {
        self.spawner.insert(value)
    }

    /// Makes `value` a live object that is released once `lifespan` has passed.
    ///
    /// [`Spawner::insert_for`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert).
    #[inline(always)]
    pub fn insert_for(&self, lifespan: Duration, value: T) -> Result<Handle<T>, InsertError<T>> {
        self.spawner.insert_for(lifespan, value)
    }

    /// The number of live objects.
    ///
    /// [`Spawner::len`] has the details.
    #[must_use]
    pub fn len(&self) -> usize {
        self.spawner.len()
    }

    /// Whether no object is live.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.spawner.is_empty()
    }

    /// Acquires an object, lets `init` set it up, and makes it live.
    ///
    /// [`Spawner::spawn`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`acquire`](Self::acquire).
    #[inline]
    pub fn spawn(&self, init: impl FnOnce(&mut T)) -> Result<Handle<T>, Error> {
        self.spawner.spawn(init)
    }

    /// Spawns an object that is released once `lifespan` has passed.
    ///
    /// [`Spawner::spawn_for`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`acquire`](Self::acquire).
    #[inline]
    pub fn spawn_for(
        &self,
        lifespan: Duration,
        init: impl FnOnce(&mut T),
    ) -> Result<Handle<T>, Error> {
        self.spawner.spawn_for(lifespan, init)
    }

    /// Spawns `count` objects, and lets `init` set each up.
    ///
    /// [`Spawner::spawn_batch`] has the details.
    ///
    /// # Errors
    ///
    /// It stops at the first object that [`acquire`](Self::acquire) would fail on. Those before it
    /// stay live.
    #[inline]
    pub fn spawn_batch(
        &self,
        count: usize,
        init: impl FnMut(usize, Handle<T>, &mut T),
    ) -> Result<(), BatchError> {
        self.spawner.spawn_batch(count, init)
    }

    /// Spawns `count` objects, each with the lifespan that `init` returns for it.
    ///
    /// [`Spawner::spawn_batch_for`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`spawn_batch`](Self::spawn_batch).
    #[inline]
    pub fn spawn_batch_for(
        &self,
        count: usize,
        init: impl FnMut(usize, Handle<T>, &mut T) -> Duration,
    ) -> Result<(), BatchError> {
        self.spawner.spawn_batch_for(count, init)
    }

    /// Ends a live object and cancels its timers. Returns false if it was not live.
    ///
    /// [`Spawner::release`] has the details.
    #[inline(always)]
    pub fn release(&self, handle: Handle<T>) -> bool {
        self.spawner.release(handle)
    }

    /// Releases many objects, and returns how many of them were live.
    ///
    /// [`Spawner::release_batch`] has the details.
    #[inline]
    pub fn release_batch(&self, handles: impl IntoIterator<Item = Handle<T>>) -> usize {
        self.spawner.release_batch(handles)
    }

    /// Whether the object is published and has not ended.
    #[inline]
    #[must_use]
    pub fn is_live(&self, handle: Handle<T>) -> bool {
        self.spawner.is_live(handle)
    }

    /// Where the object is in its life.
    #[inline]
    #[must_use]
    pub fn state(&self, handle: Handle<T>) -> State {
        self.spawner.state(handle)
    }

    /// Prepares this thread to use the pool, which its first call would otherwise do.
    ///
    /// [`Spawner::register_thread`] has the details.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if there was no room for this thread's part of the pool.
    #[inline]
    pub fn register_thread(&self) -> Result<(), Error> {
        self.spawner.register_thread()
    }

    /// The heap memory that the pool itself holds.
    ///
    /// [`Spawner::allocated_bytes`] has the details.
    #[inline]
    #[must_use]
    pub fn allocated_bytes(&self) -> usize {
        self.spawner.allocated_bytes()
    }

    /// Changes how the pool grows from now on.
    ///
    /// [`Spawner::set_growth`] has the details.
    ///
    /// # Errors
    ///
    /// An impossible setting gives the [`Error`] that names it, and changes nothing.
    #[inline]
    pub fn set_growth(&self, growth: Growth) -> Result<(), Error> {
        self.spawner.set_growth(growth)
    }

    /// Adds up the pool's statistics.
    ///
    /// [`Spawner::stats`] has the details.
    #[inline]
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.spawner.stats()
    }

    /// The pool's clock: the sum of all advances.
    ///
    /// [`Spawner::now`] has the details.
    #[inline]
    #[must_use]
    pub fn now(&self) -> Duration {
        self.spawner.now()
    }

    /// Releases the object after `delay`, in place of any lifespan that it had.
    ///
    /// [`Spawner::release_after`] has the details.
    #[inline]
    pub fn release_after(&self, handle: Handle<T>, delay: Duration) -> bool {
        self.spawner.release_after(handle, delay)
    }

    /// Takes the object's lifespan away, and returns whether it had one.
    ///
    /// [`Spawner::cancel_release`] has the details.
    #[inline]
    pub fn cancel_release(&self, handle: Handle<T>) -> bool {
        self.spawner.cancel_release(handle)
    }

    /// The rest of the object's lifespan, or `None` if it has none or is not live.
    #[inline]
    #[must_use]
    pub fn lifespan_left(&self, handle: Handle<T>) -> Option<Duration> {
        self.spawner.lifespan_left(handle)
    }

    /// Sets a timer that passes the object and `event` to a handler once, after `delay`.
    ///
    /// [`Spawner::invoke`] has the details.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if the object is not live, or [`Error::OutOfMemory`].
    #[inline]
    pub fn invoke(&self, handle: Handle<T>, delay: Duration, event: E) -> Result<TimerId, Error> {
        self.spawner.invoke(handle, delay, event)
    }

    /// Sets a timer that fires after `first`, and then once for every `period`.
    ///
    /// [`Spawner::invoke_repeating`] has the details.
    ///
    /// # Errors
    ///
    /// [`Error::PeriodTooShort`] if `period` is under [`MIN_PERIOD`](crate::MIN_PERIOD), and
    /// otherwise as for [`invoke`](Self::invoke).
    #[inline]
    pub fn invoke_repeating(
        &self,
        handle: Handle<T>,
        first: Duration,
        period: Duration,
        event: E,
    ) -> Result<TimerId, Error> {
        self.spawner.invoke_repeating(handle, first, period, event)
    }

    /// Sets a repeating timer that fires at most once in an advance.
    ///
    /// [`Spawner::invoke_coalescing`] has the details.
    ///
    /// # Errors
    ///
    /// As for [`invoke_repeating`](Self::invoke_repeating).
    #[inline]
    pub fn invoke_coalescing(
        &self,
        handle: Handle<T>,
        first: Duration,
        period: Duration,
        event: E,
    ) -> Result<TimerId, Error> {
        self.spawner.invoke_coalescing(handle, first, period, event)
    }

    /// Cancels one invoke. Returns false if it was over.
    ///
    /// [`Spawner::cancel_timer`] has the details.
    #[inline]
    pub fn cancel_timer(&self, timer: TimerId) -> bool {
        self.spawner.cancel_timer(timer)
    }

    /// Cancels all of the object's invokes, and returns how many.
    ///
    /// [`Spawner::cancel_invoke`] has the details.
    #[inline]
    pub fn cancel_invoke(&self, handle: Handle<T>) -> usize {
        self.spawner.cancel_invoke(handle)
    }

    /// Cancels the object's invokes whose event equals `event`, and returns how many.
    #[inline]
    pub fn cancel_invoke_of(&self, handle: Handle<T>, event: &E) -> usize
    where
        E: PartialEq,
    {
        self.spawner.cancel_invoke_of(handle, event)
    }

    /// Whether the object has an invoke, paused or not.
    ///
    /// [`Spawner::is_invoking`] has the details.
    #[inline]
    #[must_use]
    pub fn is_invoking(&self, handle: Handle<T>) -> bool {
        self.spawner.is_invoking(handle)
    }

    /// Whether the object has an invoke whose event equals `event`.
    #[inline]
    #[must_use]
    pub fn is_invoking_of(&self, handle: Handle<T>, event: &E) -> bool
    where
        E: PartialEq,
    {
        self.spawner.is_invoking_of(handle, event)
    }

    /// The time until an invoke next fires, or `None` if it is over.
    ///
    /// [`Spawner::time_left`] has the details.
    #[inline]
    #[must_use]
    pub fn time_left(&self, timer: TimerId) -> Option<Duration> {
        self.spawner.time_left(timer)
    }

    /// Stops an invoke's countdown. Returns false if it is over or paused already.
    ///
    /// [`Spawner::pause_timer`] has the details.
    #[inline]
    pub fn pause_timer(&self, timer: TimerId) -> bool {
        self.spawner.pause_timer(timer)
    }

    /// Lets a paused invoke go on with the time that it had left.
    ///
    /// [`Spawner::resume_timer`] has the details.
    #[inline]
    pub fn resume_timer(&self, timer: TimerId) -> bool {
        self.spawner.resume_timer(timer)
    }

    /// Starts an invoke's countdown again, at `delay`.
    ///
    /// [`Spawner::restart_timer`] has the details.
    #[inline]
    pub fn restart_timer(&self, timer: TimerId, delay: Duration) -> bool {
        self.spawner.restart_timer(timer, delay)
    }

    /// Whether an invoke is paused.
    #[inline]
    #[must_use]
    pub fn is_paused(&self, timer: TimerId) -> bool {
        self.spawner.is_paused(timer)
    }
}
