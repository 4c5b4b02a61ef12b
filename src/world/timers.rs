//! The pool's timers, addressed by actor.

use std::fmt;
use std::time::Duration;

use super::suspension::Suspensions;
use super::{Actor, cast};
use crate::{Error, Handle, Spawner, TimerId};

/// A world's clock, lifespans and invokes: Unreal's timer manager.
///
/// It comes from [`World::timers`](super::World::timers) or
/// [`WorldSpawner::timers`](super::WorldSpawner::timers). Every call behaves as on a [`Spawner`].
/// Timers die with their actor.
///
/// The timers of a [hidden](super::World::hide_level) actor wait, and so do those that it is given
/// meanwhile. They can be read, changed and cancelled as usual, and do not count as paused. Calls
/// are lock-free, except that those on a hidden actor take a lock. [`World::snapshot`](super::World::snapshot)
/// holds that lock while it clones the events, so an event's `clone` must not make such a call.
pub struct Timers<A: Actor> {
    pub(super) names: Spawner<(), A::Event>,
    pub(super) suspensions: Suspensions<A::Event>,
}

impl<A: Actor> Timers<A> {
    pub(super) fn new(names: Spawner<(), A::Event>) -> Self {
        let suspensions = Suspensions::new(names.clone());
        Self { names, suspensions }
    }

    /// How long the world has been playing. Delays count from here.
    pub fn now(&self) -> Duration {
        self.names.now()
    }

    /// Ends the actor after `lifespan`, as [`Expired`](super::EndPlayReason::Expired), in place of
    /// any earlier lifespan. Returns false if the actor is dead, or memory ran out.
    ///
    /// Zero means the next tick, not "for ever" as in Unreal.
    pub fn set_lifespan(&self, actor: Handle<A>, lifespan: Duration) -> bool {
        self.suspensions.with(
            cast(actor),
            |name| self.names.release_after(name, lifespan),
            |table, name| table.set_lifespan(name, lifespan),
        ) == Some(true)
    }

    /// Removes the actor's lifespan. Returns false if it had none.
    pub fn cancel_lifespan(&self, actor: Handle<A>) -> bool {
        self.suspensions.with(
            cast(actor),
            |name| self.names.cancel_release(name),
            |table, name| table.cancel_lifespan(name),
        ) == Some(true)
    }

    /// What is left of the actor's lifespan, if it has one.
    pub fn lifespan_left(&self, actor: Handle<A>) -> Option<Duration> {
        self.suspensions.with(
            cast(actor),
            |name| self.names.lifespan_left(name),
            |table, name| table.lifespan(name),
        )?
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
        let name = cast(actor);
        let set = |delay, event| self.names.invoke(name, delay, event);
        self.suspensions.set_invoke(name, delay, event, set)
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
        let name = cast(actor);
        let set = |first, event| self.names.invoke_repeating(name, first, period, event);
        self.suspensions.set_invoke(name, first, event, set)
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
        let name = cast(actor);
        let set = |first, event| self.names.invoke_coalescing(name, first, period, event);
        self.suspensions.set_invoke(name, first, event, set)
    }

    /// Cancels all the actor's invokes, and returns how many there were. Its lifespan stays.
    pub fn cancel_invoke(&self, actor: Handle<A>) -> usize {
        self.names.cancel_invoke(cast(actor))
    }

    /// Cancels the actor's invokes of `event`, and returns how many there were.
    pub fn cancel_invoke_of(&self, actor: Handle<A>, event: &A::Event) -> usize {
        self.names.cancel_invoke_of(cast(actor), event)
    }

    /// Whether the actor has any invoke pending.
    pub fn is_invoking(&self, actor: Handle<A>) -> bool {
        self.names.is_invoking(cast(actor))
    }

    /// Whether the actor has an invoke of `event` pending.
    pub fn is_invoking_of(&self, actor: Handle<A>, event: &A::Event) -> bool {
        self.names.is_invoking_of(cast(actor), event)
    }

    /// Cancels one invoke. Returns false if it was no longer pending.
    pub fn cancel_timer(&self, timer: TimerId) -> bool {
        self.names.cancel_timer(timer)
    }

    /// Stops an invoke's countdown. See [`Spawner::pause_timer`].
    pub fn pause_timer(&self, timer: TimerId) -> bool {
        self.suspensions
            .with_timer(timer, Spawner::pause_timer, |table, name| {
                table.pause(name, timer)
            })
    }

    /// Lets a paused invoke count down again. See [`Spawner::resume_timer`].
    pub fn resume_timer(&self, timer: TimerId) -> bool {
        self.suspensions
            .with_timer(timer, Spawner::resume_timer, |table, name| {
                table.resume(name, timer)
            })
    }

    /// Starts an invoke's countdown again. See [`Spawner::restart_timer`].
    pub fn restart_timer(&self, timer: TimerId, delay: Duration) -> bool {
        self.names.restart_timer(timer, delay)
    }

    /// Whether the invoke is pending and paused.
    pub fn is_paused(&self, timer: TimerId) -> bool {
        self.suspensions
            .with_timer(timer, Spawner::is_paused, |table, name| {
                table.is_paused(name, timer)
            })
    }

    /// The time until the invoke next fires, if it is pending.
    pub fn time_left(&self, timer: TimerId) -> Option<Duration> {
        self.names.time_left(timer)
    }
}

impl<A: Actor> fmt::Debug for Timers<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timers")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
