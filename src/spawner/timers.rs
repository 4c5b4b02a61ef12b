//! The methods of [`Spawner`] that deal with time.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::time::Duration;

use crate::timer::Repeat;
use crate::{Error, Handle, TimerId};

for_pool_too!(
    /// Lifespans and invokes.
    ///
    /// Delays count from [`now`](Self::now), and timers fire in [`Pool::advance`](crate::Pool::advance)
    /// and its variants. The clock stops after about 292 years, and a timer that would be due later,
    /// such as one for `Duration::MAX`, never fires.
    impl<T, E> Spawner<T, E> {
        /// The pool's clock: the sum of all advances. Inside a handler it is that timer's time.
        #[inline]
        #[must_use]
        pub fn now(&self) -> Duration {
            self.core().timers.clock.now()
        }

        /// The step from the clock to the start of the next frame, at `rate` frames a second.
        ///
        /// A second is exactly `rate` such steps, so timers do not drift against frames. It keeps no
        /// state, and so is right after a rollback too.
        ///
        /// ```
        /// let pool = bandolier::Pool::new(|| ());
        /// for _ in 0..60 {
        ///     pool.advance(pool.until_frame(60));
        /// }
        /// assert_eq!(pool.now(), std::time::Duration::from_secs(1));
        /// ```
        ///
        /// # Panics
        ///
        /// If `rate` is 0, or over 1,000,000,000.
        #[must_use]
        #[track_caller]
        pub fn until_frame(&self, rate: u32) -> Duration {
            assert!(
                (1..=1_000_000_000).contains(&rate),
                "a frame rate must be from 1 to 1,000,000,000, and not {rate}"
            );
            self.core().timers.clock.until_frame(rate)
        }

        /// Makes the object's own time run `scale` times as fast as the pool's. 0 freezes it.
        ///
        /// Its lifespan and its invokes count in its own time, those that are set later too. So do
        /// [`time_left`](Self::time_left) and [`lifespan_left`](Self::lifespan_left), while
        /// [`Due::at`](crate::Due::at) stays on the pool's clock. A frozen timer is not a
        /// [paused](Self::is_paused) one, and does not fire even if it has no time left.
        ///
        /// A scale under 256 with up to four decimals counts as written: ten seconds at 0.7 are seven.
        ///
        /// Among other objects' timers with the same deadline, this one's count as set now. Among
        /// themselves they keep their order, except that coalescing invokes go last. No period runs shorter
        /// than [`MIN_PERIOD`](crate::MIN_PERIOD), and a scale over 2²⁰ runs as that. Other calls on this
        /// object may wait for this one, and so may a save. An advance does not, and leaves the object's timers to the next one.
        ///
        /// A change costs in proportion to the object's timers. From its first change on, a pool
        /// takes 40 bytes more for each slot, and 16 for each timer.
        ///
        /// ```
        /// # use std::time::Duration;
        /// let secs = Duration::from_secs;
        /// let pool = bandolier::Pool::new(|| ());
        /// let fuse = pool.spawn_for(secs(3), |_| {})?;
        /// pool.set_time_scale(fuse, 0.5)?;
        /// pool.advance(secs(4));
        /// assert_eq!(pool.lifespan_left(fuse), Some(secs(1)));
        /// assert_eq!(pool.next_deadline(), Some(secs(6)));
        /// # Ok::<(), bandolier::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::InvalidTimeScale`] if `scale` is negative, infinite or NaN, and otherwise as for
        /// [`invoke`](Self::invoke).
        pub fn set_time_scale(&self, handle: Handle<T>, scale: f32) -> Result<(), Error> {
            self.set_time_scale_for(handle, scale, Duration::MAX)
        }

        /// As [`set_time_scale`](Self::set_time_scale), until `duration` has passed on the pool's
        /// clock. The scale is 1 from then on. A later call of either replaces both the scale and the
        /// duration.
        ///
        /// # Errors
        ///
        /// As for [`set_time_scale`](Self::set_time_scale).
        pub fn set_time_scale_for(
            &self,
            handle: Handle<T>,
            scale: f32,
            duration: Duration,
        ) -> Result<(), Error> {
            self.core().set_time_scale(handle.key, scale, duration)
        }

        /// The object's time scale, or `None` if it is not live. It is 1 for a new object, and cheap
        /// enough to ask for each object in a loop.
        #[inline]
        #[must_use]
        pub fn time_scale(&self, handle: Handle<T>) -> Option<f32> {
            self.core().time_scale(handle.key)
        }

        /// Releases the object after `delay`, in place of any lifespan that it had. A delay of zero
        /// ends it in the next advance.
        ///
        /// Returns false, and changes nothing, if the object is not live, the pool has been dropped, or
        /// there is no memory for the timer.
        ///
        /// ```
        /// # use std::time::Duration;
        /// let secs = Duration::from_secs;
        /// let pool = bandolier::Pool::new(|| ());
        /// let corpse = pool.spawn_for(secs(60), |_| {})?;
        /// assert!(pool.release_after(corpse, secs(3)));
        /// pool.advance(secs(3));
        /// assert!(!pool.is_live(corpse));
        /// # Ok::<(), bandolier::Error>(())
        /// ```
        pub fn release_after(&self, handle: Handle<T>, delay: Duration) -> bool {
            self.core().release_after(handle.key, delay).is_some()
        }

        /// Takes the object's lifespan away. Returns whether it had one, which then does not expire.
        pub fn cancel_release(&self, handle: Handle<T>) -> bool {
            self.core().cancel_release(handle.key)
        }

        /// The rest of the object's lifespan, or `None` if it has none or is not live.
        #[must_use]
        pub fn lifespan_left(&self, handle: Handle<T>) -> Option<Duration> {
            self.core().lifespan_left(handle.key)
        }

        /// Sets a timer that passes the object and `event` to an advance's handler, once, after
        /// `delay`.
        ///
        /// An object can have any number of invokes, and they are cancelled when it ends.
        ///
        /// The pool needs a type of event, so start it with [`Builder::new`](crate::Builder::new).
        /// One from `Pool::new` or `Pool::builder` has [`NoEvent`](crate::NoEvent).
        ///
        /// Setting one takes two atomic read-modify-writes, and cancelling or firing it three.
        ///
        /// ```
        /// # use std::time::Duration;
        /// # use bandolier::Builder;
        /// #[derive(Clone, PartialEq)]
        /// enum Mind { Think }
        ///
        /// let mut enemies = Builder::<u32, Mind>::new(|| 0).build()?;
        /// let enemy = enemies.spawn(|thoughts| *thoughts = 0)?;
        /// enemies.invoke(enemy, Duration::from_secs(2), Mind::Think)?;
        ///
        /// enemies.advance_mut(Duration::from_secs(7), |thoughts, due| {
        ///     *thoughts += 1;
        ///     due.spawner().invoke(due.handle(), Duration::from_secs(2), Mind::Think).unwrap();
        /// });
        /// assert_eq!(enemies.pin().get(enemy), Some(&3));
        /// # Ok::<(), bandolier::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// - [`Error::Stale`] if the object is not live.
        /// - [`Error::Closed`] if the pool has been dropped.
        /// - [`Error::OutOfMemory`] if there was no room for the timer.
        pub fn invoke(
            &self,
            handle: Handle<T>,
            delay: Duration,
            event: E,
        ) -> Result<TimerId, Error> {
            self.set_invoke(handle, delay, Repeat::ONCE, event)
        }

        #[inline]
        fn set_invoke(
            &self,
            handle: Handle<T>,
            first: Duration,
            repeat: Repeat,
            event: E,
        ) -> Result<TimerId, Error> {
            let mut event = ManuallyDrop::new(event);
            // SAFETY: the event is of the pool's type, and is dropped only if it was not moved out.
            unsafe {
                let result = self.core().invoke(
                    handle.key,
                    (first, repeat),
                    NonNull::from(&mut event).cast(),
                );
                result
                    .map(TimerId)
                    .inspect_err(|_| ManuallyDrop::drop(&mut event))
            }
        }

        /// As [`invoke`](Self::invoke), after `first` and then every `period`.
        ///
        /// It does not drift, and after a long frame it catches up: it fires once for every period that
        /// has passed, however many that is.
        ///
        /// # Errors
        ///
        /// [`Error::PeriodTooShort`] if `period` is under [`MIN_PERIOD`](crate::MIN_PERIOD), and
        /// otherwise as for [`invoke`](Self::invoke).
        pub fn invoke_repeating(
            &self,
            handle: Handle<T>,
            first: Duration,
            period: Duration,
            event: E,
        ) -> Result<TimerId, Error> {
            self.set_invoke(handle, first, Repeat::every(period, false)?, event)
        }

        /// As [`invoke_repeating`](Self::invoke_repeating), but it fires at most once in an advance.
        /// Any further periods that end in that advance are skipped, and later firings stay on the
        /// original schedule.
        ///
        /// # Errors
        ///
        /// As for [`invoke_repeating`](Self::invoke_repeating).
        pub fn invoke_coalescing(
            &self,
            handle: Handle<T>,
            first: Duration,
            period: Duration,
            event: E,
        ) -> Result<TimerId, Error> {
            self.set_invoke(handle, first, Repeat::every(period, true)?, event)
        }

        /// Cancels one invoke. Returns false if it had fired for the last time or been cancelled.
        ///
        /// No firing begins after this returns, but if an advance on another thread has just begun one,
        /// its handler may still run. A one-shot is either cancelled or fires, never both. The event is
        /// dropped by a later advance, or by a collection if many have piled up.
        pub fn cancel_timer(&self, timer: TimerId) -> bool {
            self.core().cancel_timer(timer.0)
        }

        /// Cancels all of the object's invokes, and returns how many. Its lifespan stays.
        ///
        /// It walks the object's invokes, as [`is_invoking`](Self::is_invoking) and the `_of` calls
        /// do. [`cancel_timer`](Self::cancel_timer) does not.
        pub fn cancel_invoke(&self, handle: Handle<T>) -> usize {
            self.core().cancel_invokes(handle.key, &|_| true)
        }

        /// Cancels the object's invokes whose event equals `event`, and returns how many.
        pub fn cancel_invoke_of(&self, handle: Handle<T>, event: &E) -> usize
        where
            E: PartialEq,
        {
            // SAFETY: it is shown events of the pool's type, and may read them.
            self.core()
                .cancel_invokes(handle.key, &unsafe { equals(event) })
        }

        /// Whether the object has an invoke, paused or not. A one-shot is gone by the time of its
        /// handler.
        #[must_use]
        pub fn is_invoking(&self, handle: Handle<T>) -> bool {
            self.core().is_invoking(handle.key, &|_| true)
        }

        /// Whether the object has an invoke whose event equals `event`.
        #[must_use]
        pub fn is_invoking_of(&self, handle: Handle<T>, event: &E) -> bool
        where
            E: PartialEq,
        {
            // SAFETY: as in `cancel_invoke_of`.
            self.core()
                .is_invoking(handle.key, &unsafe { equals(event) })
        }

        /// The time until an invoke next fires, or `None` if it is over. It stands still in a pause.
        #[must_use]
        pub fn time_left(&self, timer: TimerId) -> Option<Duration> {
            self.core().time_left(timer.0)
        }

        /// Stops an invoke's countdown. Returns false if it is over or paused already.
        ///
        /// A coalescing invoke keeps the time to the end of its present period, even if the advance in
        /// progress would have skipped that firing.
        pub fn pause_timer(&self, timer: TimerId) -> bool {
            self.core().pause_timer(timer.0)
        }

        /// Lets a paused invoke go on with the time that it had left. Among timers with the same
        /// deadline it counts as set now.
        ///
        /// Returns false, and changes nothing, if it is not paused or there is no memory for the timer.
        pub fn resume_timer(&self, timer: TimerId) -> bool {
            self.core().resume_timer(timer.0)
        }

        /// Starts an invoke's countdown again, at `delay`. It keeps its id, its event and its period,
        /// and a paused one stays paused. Among timers with the same deadline it counts as set now.
        ///
        /// Returns false, and changes nothing, if it is over or there is no memory for the timer. A
        /// one-shot is over by the time of its handler.
        ///
        /// ```
        /// # use std::time::Duration;
        /// let secs = Duration::from_secs;
        /// let players = bandolier::Builder::<(), &str>::new(|| ()).build()?;
        /// let regenerate = players.invoke(players.spawn(|_| {})?, secs(5), "shield")?;
        /// players.advance_with(secs(4), |_, _| {});
        /// assert!(players.restart_timer(regenerate, secs(5))); // hit again
        /// assert_eq!(players.time_left(regenerate), Some(secs(5)));
        /// # Ok::<(), bandolier::Error>(())
        /// ```
        pub fn restart_timer(&self, timer: TimerId, delay: Duration) -> bool {
            self.core().restart_timer(timer.0, delay)
        }

        /// Whether an invoke is paused.
        #[must_use]
        pub fn is_paused(&self, timer: TimerId) -> bool {
            self.core().is_paused(timer.0)
        }
    }
);

/// A test of whether the event at an address equals this one.
///
/// # Safety
///
/// It must be shown only events of this type, which it may read.
unsafe fn equals<E: PartialEq>(event: &E) -> impl Fn(NonNull<u8>) -> bool {
    // SAFETY: passed on to the caller.
    move |other| unsafe { other.cast::<E>().as_ref() } == event
}
