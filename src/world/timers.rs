//! The pool's timers, addressed by actor.

use std::fmt;
use std::time::Duration;

use super::{Actor, cast};
use crate::{Error, Handle, Spawner, TimerId};

/// A world's clock, lifespans and invokes: Unreal's timer manager.
///
/// It comes from [`World::timers`](super::World::timers) or
/// [`WorldSpawner::timers`](super::WorldSpawner::timers). Every call behaves as on a [`Spawner`].
/// Timers die with their actor.
///
/// The timers of a [hidden](super::World::hide_level) actor wait, and so do those that it is given
/// meanwhile. They can be read, changed and cancelled as usual, and do not count as paused. Hiding
/// leaves the actor's [time scale](Self::set_time_scale) as it is.
pub struct Timers<A: Actor> {
    pub(super) handles: Spawner<(), A::Event>,
}

impl<A: Actor> Timers<A> {
    /// Stops or restarts an actor's own clock, if it is live. It fails only for lack of memory, and
    /// needs none if the clock is that way already.
    pub(super) fn hold(&self, actor: Handle<A>, is_held: bool) -> Result<(), Error> {
        match self.handles.core().hold_time(actor.key, is_held) {
            Err(Error::Stale) => Ok(()),
            outcome => outcome,
        }
    }

    /// How long the world has been playing. Delays count from here.
    #[must_use]
    pub fn now(&self) -> Duration {
        self.handles.now()
    }

    /// The step from the clock to the start of the next frame, at `rate` frames a second. See
    /// [`Spawner::until_frame`].
    ///
    /// ```
    /// # use bandolier::world::{Actor, World};
    /// # struct Rock;
    /// # impl Actor for Rock { type Event = bandolier::NoEvent; }
    /// let mut world = World::<Rock>::new();
    /// world.begin_play();
    /// for _ in 0..60 {
    ///     world.tick(world.timers().until_frame(60));
    /// }
    /// assert_eq!(world.timers().now(), std::time::Duration::from_secs(1));
    /// ```
    ///
    /// # Panics
    ///
    /// If `rate` is 0, or over 1,000,000,000.
    #[must_use]
    #[track_caller]
    pub fn until_frame(&self, rate: u32) -> Duration {
        self.handles.until_frame(rate)
    }

    /// Makes the actor's own time run `scale` times as fast as the world's. 0 freezes it.
    ///
    /// Its lifespan and its invokes count in its own time, as [`Spawner::set_time_scale`] describes.
    /// It goes on ticking, and it and its components still get the world's `dt`: multiply that by
    /// [`time_scale`](Self::time_scale) for what should slow down. The actors that it owns have scales
    /// of their own.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTimeScale`] if `scale` is negative, infinite or NaN, and otherwise as for
    /// [`invoke`](Self::invoke).
    #[doc(alias = "CustomTimeDilation")]
    pub fn set_time_scale(&self, actor: Handle<A>, scale: f32) -> Result<(), Error> {
        self.handles.set_time_scale(cast(actor), scale)
    }

    /// As [`set_time_scale`](Self::set_time_scale), until `duration` has passed on the world's clock,
    /// whether or not the actor is hidden meanwhile. The scale is 1 from then on. A later call of either
    /// replaces both the scale and the duration.
    ///
    /// # Errors
    ///
    /// As for [`set_time_scale`](Self::set_time_scale).
    pub fn set_time_scale_for(
        &self,
        actor: Handle<A>,
        scale: f32,
        duration: Duration,
    ) -> Result<(), Error> {
        self.handles
            .set_time_scale_for(cast(actor), scale, duration)
    }

    /// The actor's time scale, hidden or not, or `None` if it is dead. It is 1 for a new actor, and cheap
    /// enough to ask in every [`tick`](Actor::tick).
    #[inline]
    #[must_use]
    pub fn time_scale(&self, actor: Handle<A>) -> Option<f32> {
        self.handles.time_scale(cast(actor))
    }

    /// Ends the actor after `lifespan`, as [`Expired`](super::EndPlayReason::Expired), in place of
    /// any earlier lifespan. Returns false if the actor is dead, or memory ran out.
    ///
    /// Zero means the next tick, not "for ever" as in Unreal.
    pub fn set_lifespan(&self, actor: Handle<A>, lifespan: Duration) -> bool {
        self.handles.release_after(cast(actor), lifespan)
    }

    /// Removes the actor's lifespan. Returns false if it had none.
    pub fn cancel_lifespan(&self, actor: Handle<A>) -> bool {
        self.handles.cancel_release(cast(actor))
    }

    /// What is left of the actor's lifespan, if it has one.
    #[must_use]
    pub fn lifespan_left(&self, actor: Handle<A>) -> Option<Duration> {
        self.handles.lifespan_left(cast(actor))
    }

    /// Delivers `event` to the actor's [`on_invoke`](Actor::on_invoke) after `delay`.
    ///
    /// # Errors
    ///
    /// Those of [`Spawner::invoke`], such as [`Error::Stale`] if the actor is dead.
    pub fn invoke(
        &self,
        actor: Handle<A>,
        delay: Duration,
        event: A::Event,
    ) -> Result<TimerId, Error> {
        self.handles.invoke(cast(actor), delay, event)
    }

    /// Delivers `event` after `first` and then every `period`, catching up after a long frame.
    ///
    /// # Errors
    ///
    /// Those of [`Spawner::invoke_repeating`].
    pub fn invoke_repeating(
        &self,
        actor: Handle<A>,
        first: Duration,
        period: Duration,
        event: A::Event,
    ) -> Result<TimerId, Error> {
        self.handles
            .invoke_repeating(cast(actor), first, period, event)
    }

    /// Like [`invoke_repeating`](Self::invoke_repeating), but at most once in a tick.
    ///
    /// # Errors
    ///
    /// Those of [`Spawner::invoke_coalescing`].
    pub fn invoke_coalescing(
        &self,
        actor: Handle<A>,
        first: Duration,
        period: Duration,
        event: A::Event,
    ) -> Result<TimerId, Error> {
        self.handles
            .invoke_coalescing(cast(actor), first, period, event)
    }

    /// Cancels all the actor's invokes, and returns how many there were. Its lifespan stays.
    pub fn cancel_invoke(&self, actor: Handle<A>) -> usize {
        self.handles.cancel_invoke(cast(actor))
    }

    /// Cancels the actor's invokes of `event`, and returns how many there were.
    pub fn cancel_invoke_of(&self, actor: Handle<A>, event: &A::Event) -> usize {
        self.handles.cancel_invoke_of(cast(actor), event)
    }

    /// Whether the actor has any invoke pending.
    #[must_use]
    pub fn is_invoking(&self, actor: Handle<A>) -> bool {
        self.handles.is_invoking(cast(actor))
    }

    /// Whether the actor has an invoke of `event` pending.
    #[must_use]
    pub fn is_invoking_of(&self, actor: Handle<A>, event: &A::Event) -> bool {
        self.handles.is_invoking_of(cast(actor), event)
    }

    /// Cancels one invoke. Returns false if it was no longer pending.
    pub fn cancel_timer(&self, timer: TimerId) -> bool {
        self.handles.cancel_timer(timer)
    }

    /// Stops an invoke's countdown. See [`Spawner::pause_timer`].
    pub fn pause_timer(&self, timer: TimerId) -> bool {
        self.handles.pause_timer(timer)
    }

    /// Lets a paused invoke count down again. See [`Spawner::resume_timer`].
    pub fn resume_timer(&self, timer: TimerId) -> bool {
        self.handles.resume_timer(timer)
    }

    /// Starts an invoke's countdown again. See [`Spawner::restart_timer`].
    pub fn restart_timer(&self, timer: TimerId, delay: Duration) -> bool {
        self.handles.restart_timer(timer, delay)
    }

    /// Whether the invoke is pending and paused.
    #[must_use]
    pub fn is_paused(&self, timer: TimerId) -> bool {
        self.handles.is_paused(timer)
    }

    /// The time until the invoke next fires, if it is pending.
    #[must_use]
    pub fn time_left(&self, timer: TimerId) -> Option<Duration> {
        self.handles.time_left(timer)
    }
}

impl<A: Actor> fmt::Debug for Timers<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timers")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
