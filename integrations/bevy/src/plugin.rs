//! The plugin that adds one pool.

use std::fmt;
use std::sync::Mutex;

use bandolier::{Budget, Due, NoEvent, Pool};
use bevy_app::{App, Last, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};

use crate::advance::{Conditions, Handler, add_advance, advance_alone};
use crate::retention::Retention;
use crate::{ObjectPool, PoolSpawner, PoolSystems};

const BUILT_TWICE: &str = "a PoolPlugin can be built only once";

/// Adds a pool to an app, as the resources [`ObjectPool`] and [`PoolSpawner`].
///
/// Add one for each type of object. The app also needs Bevy's `TimePlugin`, which is part of
/// `MinimalPlugins` and `DefaultPlugins`. The pool's clock starts from where it stands and moves by
/// `Time::delta`, so it follows the pause, the speed and the largest step of `Time<Virtual>`.
///
/// To keep several pools exactly in step, pass their plugins to a
/// [`TimelinePlugin`](crate::TimelinePlugin) instead of the app.
pub struct PoolPlugin<T: 'static, E: 'static = NoEvent> {
    /// Moved out by `build`, which has only `&self`.
    parts: Mutex<Option<Parts<T, E>>>,
    /// `None` unless the user chose one, so that a timeline can refuse a choice that it would ignore.
    schedule: Option<InternedScheduleLabel>,
    collect_schedule: InternedScheduleLabel,
    budget: Budget,
}

struct Parts<T: 'static, E: 'static> {
    pool: Pool<T, E>,
    /// `None` once a timeline has taken over advancing the pool.
    advance: Option<Advance<T, E>>,
}

/// The settings of whichever system advances the pool.
pub(crate) struct Advance<T: 'static, E: 'static> {
    pub(crate) handler: Option<Handler<T, E>>,
    pub(crate) conditions: Conditions,
}

impl<T, E> PoolPlugin<T, E> {
    /// Takes over a pool, which is closed when the app's world is dropped.
    pub fn new(pool: Pool<T, E>) -> Self {
        Self {
            parts: Mutex::new(Some(Parts {
                pool,
                advance: Some(Advance {
                    handler: None,
                    conditions: Conditions::default(),
                }),
            })),
            schedule: None,
            collect_schedule: Last.intern(),
            budget: Budget::objects(10_000),
        }
    }

    /// Advances the pool in `schedule`, which must run once for each `Time::delta`.
    ///
    /// With `FixedPreUpdate`, the pool moves in whole fixed steps, in time for `FixedUpdate`. Bevy
    /// runs no fixed step while `Time<Virtual>` is paused, so then the pool is not advanced at all,
    /// as under [`run_if`](Self::run_if).
    #[must_use]
    pub fn in_schedule(mut self, schedule: impl ScheduleLabel) -> Self {
        self.schedule = Some(schedule.intern());
        self
    }

    /// Advances the pool only while `condition` holds, and every condition given before it.
    ///
    /// Meanwhile its clock stands still and no timer fires. Its unread messages are kept until it
    /// runs again, so readers with the same condition miss none. Collection carries on.
    ///
    /// Cancelled timers are freed by the next advance, or by a collection once many have piled up.
    /// To free them in every frame, use [`ObjectPool::paused`] instead.
    ///
    /// To start a new game without the kept messages, clear their `Messages`. A message type that
    /// the app added before this plugin is not kept: Bevy drops its messages after two frames, or
    /// two fixed steps if those are longer.
    ///
    /// ```
    /// # use bevy_bandolier::{PoolPlugin, bandolier::Pool};
    /// # use bevy_ecs::prelude::*;
    /// #[derive(Resource)]
    /// struct Playing;
    ///
    /// let plugin = PoolPlugin::new(Pool::new(u32::default)).run_if(resource_exists::<Playing>);
    /// ```
    #[must_use]
    pub fn run_if<M>(mut self, condition: impl SystemCondition<M>) -> Self {
        if let Some(advance) = self.advance_mut() {
            advance.conditions.push(condition);
        }
        self
    }

    /// Collects in `schedule`, each time it runs, instead of in `Last`.
    ///
    /// If the pool advances in the same schedule, collection comes after that.
    #[must_use]
    pub fn collect_in(mut self, schedule: impl ScheduleLabel) -> Self {
        self.collect_schedule = schedule.intern();
        self
    }

    /// Limits each collection. The default is 10,000 objects.
    ///
    /// Under [`Reclaim::Manual`](bandolier::Reclaim::Manual) nothing else reclaims, so the budget
    /// must keep up with the releases. [`Budget::time`] panics on the web, which has no `Instant`.
    #[must_use]
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.budget = budget;
        self
    }

    /// Also calls `handler` for each invoke and expiry, inside the advance. It replaces any other.
    ///
    /// Unlike a message reader, it can see an object that has just expired, and timers that it sets
    /// count from the exact deadline. With the `Commands` it can spawn entities and trigger
    /// observers.
    ///
    /// ```
    /// # use bevy_bandolier::{PoolPlugin, bandolier::Pool};
    /// # use bevy_ecs::prelude::*;
    /// # #[derive(Default)]
    /// # struct Rocket { x: f32 }
    /// #[derive(Event)]
    /// struct Explosion { x: f32 }
    ///
    /// let plugin = PoolPlugin::new(Pool::new(Rocket::default)).with_handler(|rocket, due, commands| {
    ///     if due.event().is_none() {
    ///         commands.trigger(Explosion { x: rocket.x });
    ///     }
    /// });
    /// ```
    #[must_use]
    pub fn with_handler(
        mut self,
        handler: impl FnMut(&mut T, Due<'_, T, E>, &mut Commands) + Send + Sync + 'static,
    ) -> Self {
        if let Some(advance) = self.advance_mut() {
            advance.handler = Some(Box::new(handler));
        }
        self
    }

    fn advance_mut(&mut self) -> Option<&mut Advance<T, E>> {
        self.parts.get_mut().ok()?.as_mut()?.advance.as_mut()
    }

    /// The schedule that was passed to `in_schedule`.
    pub(crate) fn chosen_schedule(&self) -> Option<InternedScheduleLabel> {
        self.schedule
    }

    /// Leaves advancing the pool to the caller: `build` then adds everything else.
    pub(crate) fn take_advance(&mut self) -> Advance<T, E> {
        let parts = self.parts.get_mut().ok().and_then(Option::as_mut);
        let advance = parts.and_then(|parts| parts.advance.take());
        advance.expect(BUILT_TWICE)
    }

    fn advance_schedule(&self) -> InternedScheduleLabel {
        self.schedule.unwrap_or_else(|| PreUpdate.intern())
    }
}

impl<T, E> Plugin for PoolPlugin<T, E>
where
    T: Send + Sync + 'static,
    E: Clone + PartialEq + Send + Sync + 'static,
{
    /// # Panics
    ///
    /// If called twice, since there is only one pool to hand over.
    fn build(&self, app: &mut App) {
        let parts = self.parts.lock().ok().and_then(|mut parts| parts.take());
        let Parts { pool, advance } = parts.expect(BUILT_TWICE);

        app.insert_resource(PoolSpawner::new(pool.spawner()))
            .insert_resource(ObjectPool::new(pool, self.budget));
        Retention::<T>::add_pool::<E>(app);

        if let Some(advance) = advance {
            let system = advance.conditions.gate(advance_alone(advance.handler));
            add_advance(app, self.advance_schedule(), system);
        }
        let collect = |pool: If<Res<ObjectPool<T, E>>>| {
            pool.collect_within(pool.budget);
        };
        app.add_systems(
            self.collect_schedule,
            collect
                .in_set(PoolSystems::Collect)
                .after(PoolSystems::Advance),
        );
    }
}

impl<T, E> fmt::Debug for PoolPlugin<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolPlugin")
            .field("schedule", &self.advance_schedule())
            .field("collect_schedule", &self.collect_schedule)
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
