//! The plugin that advances several pools as one.
//!
//! One system advances them all. It reaches each pool's resources through a `DynSystemParam`, so it
//! can take pools of any types and still run in parallel with systems that use none of them.
//!
//! A pool's own run conditions cannot go on that system, as they would stop the other pools too.
//! They go on a small system that runs before it and admits the pool to this one advance.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, mem};

use bandolier::{Step, Timeline};
use bevy_app::{App, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleConfigs, ScheduleLabel};
use bevy_ecs::system::{
    DynParamBuilder, DynSystemParam, ParamBuilder, ScheduleSystem, SystemParam,
};
use bevy_time::Time;

use crate::advance::{Conditions, Handler, Outbox, add_advance, delta};
use crate::{ObjectPool, PoolPlugin};

/// Adds several pools to an app, and advances them together on a [`Timeline`].
///
/// Their handlers run in the order of their deadlines, whichever pool each belongs to, and so do the
/// commands that they queue. A timer that one pool's handler sets in another counts from the exact
/// deadline, so what happens does not depend on the frame rate.
///
/// Each pool keeps its handler, budget and collection schedule. One that is paused, gated or removed
/// sits out, and the others carry on. An app can have any number of timelines.
///
/// Each message type is in deadline order by itself, so only handlers see the order between pools.
/// A pool that is restored stays on the timeline. A newly inserted
/// [`ObjectPool`] takes the old one's place, but a spawner that a handler has
/// captured stays with the old one.
///
/// ```
/// # use std::time::Duration;
/// # use bevy_app::App;
/// # use bevy_bandolier::{PoolPlugin, TimelinePlugin, bandolier::Pool};
/// # #[derive(Default)]
/// # struct Rocket;
/// # #[derive(Default)]
/// # struct Smoke;
/// let smoke = Pool::new(Smoke::default);
/// let puffs = smoke.spawner();
/// let rockets = PoolPlugin::new(Pool::new(Rocket::default)).with_handler(move |_, _, _| {
///     puffs.spawn_for(Duration::from_millis(300), |_| {}).unwrap();
/// });
/// App::new().add_plugins(TimelinePlugin::new().with_pool(rockets).with_pool(PoolPlugin::new(smoke)));
/// ```
pub struct TimelinePlugin {
    /// Moved out by `build`, which has only `&self`.
    parts: Mutex<Option<Parts>>,
    schedule: InternedScheduleLabel,
}

#[derive(Default)]
struct Parts {
    pools: Vec<Box<dyn AnyPoolPlugin>>,
    conditions: Conditions,
}

impl TimelinePlugin {
    /// A timeline with no pools yet, which advances in `PreUpdate`.
    #[must_use]
    pub fn new() -> Self {
        Self {
            parts: Mutex::new(Some(Parts::default())),
            schedule: PreUpdate.intern(),
        }
    }

    /// Puts a pool on the timeline, and adds its plugin to the app along with this one.
    ///
    /// Timers of different pools with the same deadline fire in the order of these calls.
    ///
    /// # Panics
    ///
    /// If the timeline already has a pool of `T`.
    #[must_use]
    #[track_caller]
    pub fn with_pool<T, E>(mut self, pool: PoolPlugin<T, E>) -> Self
    where
        T: Send + Sync + 'static,
        E: Clone + PartialEq + Send + Sync + 'static,
    {
        if let Ok(Some(Parts { pools, .. })) = self.parts.get_mut() {
            assert!(
                pools.iter().all(|it| it.object_type() != TypeId::of::<T>()),
                "this timeline already has a pool of `{}`: wrap one of the two in a type of its own",
                type_name::<T>()
            );
            pools.push(Box::new(pool));
        }
        self
    }

    /// Advances the pools in `schedule`, as [`PoolPlugin::in_schedule`] does for one.
    #[must_use]
    pub fn in_schedule(mut self, schedule: impl ScheduleLabel) -> Self {
        self.schedule = schedule.intern();
        self
    }

    /// Advances the pools only while `condition` holds, as [`PoolPlugin::run_if`] does for one.
    #[must_use]
    pub fn run_if<M>(mut self, condition: impl SystemCondition<M>) -> Self {
        if let Ok(Some(parts)) = self.parts.get_mut() {
            parts.conditions.push(condition);
        }
        self
    }
}

impl Default for TimelinePlugin {
    fn default() -> Self {
        Self::new()
    }
}

impl Plugin for TimelinePlugin {
    /// # Panics
    ///
    /// - If the timeline has no pool.
    /// - If a pool's [`in_schedule`](PoolPlugin::in_schedule) differs from the timeline's.
    /// - If a pool's plugin is in the app already, or this is called twice.
    fn build(&self, app: &mut App) {
        let parts = self.parts.lock().ok().and_then(|mut parts| parts.take());
        let Parts { pools, conditions } = parts.expect("a TimelinePlugin can be built only once");
        assert!(
            !pools.is_empty(),
            "a TimelinePlugin has no pools: pass each PoolPlugin to its `with_pool`"
        );

        let mut members = Vec::new();
        let mut admissions = Vec::new();
        for pool in pools {
            let (member, admission) = pool.add_to(app, self.schedule);
            members.push(member);
            admissions.push(admission);
        }
        let params: Vec<_> = members.iter().map(|member| member.param()).collect();
        let advance =
            move |params: Vec<DynSystemParam>, time: Option<Res<Time>>, commands: Commands| {
                advance_together(&mut members, params, time, commands)
            };
        let time = ParamBuilder::of::<Option<Res<Time>>>();
        let advance = (params, time, ParamBuilder::of::<Commands>())
            .build_state(app.world_mut())
            .build_system(advance);
        let admissions = admissions.into_iter().reduce(|a, b| (a, b).into_configs());
        let admissions = admissions.expect("there is a pool");
        let systems = conditions.gate((admissions, advance).chain());
        add_advance(app, self.schedule, systems);
    }

    fn is_unique(&self) -> bool {
        false
    }
}

impl fmt::Debug for TimelinePlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimelinePlugin")
            .field("schedule", &self.schedule)
            .finish_non_exhaustive()
    }
}

/// The timeline's system. `params` has the resources of each of `members`, in the same order.
fn advance_together(
    members: &mut [Box<dyn Member>],
    mut params: Vec<DynSystemParam>,
    time: Option<Res<Time>>,
    mut commands: Commands,
) -> Result {
    let delta = delta(time)?;
    // A pool cannot be taken off a `Timeline`, so each advance makes one of the pools that run now.
    let mut timeline = Timeline::new();
    let mut running: Vec<_> = (members.iter_mut().zip(&mut params))
        .filter_map(|(member, param)| member.join(param, &mut timeline, &mut commands))
        .collect();
    timeline.advance(delta, |step| {
        for fire in &mut running {
            fire(step, &mut commands);
        }
    });
    Ok(())
}

/// A [`PoolPlugin`] of any types.
trait AnyPoolPlugin: Send {
    fn object_type(&self) -> TypeId;

    /// Adds the plugin without its own advance. Returns the pool as a member of a timeline in
    /// `schedule`, and the system that admits it.
    fn add_to(
        self: Box<Self>,
        app: &mut App,
        schedule: InternedScheduleLabel,
    ) -> (Box<dyn Member>, ScheduleConfigs<ScheduleSystem>);
}

impl<T, E> AnyPoolPlugin for PoolPlugin<T, E>
where
    T: Send + Sync + 'static,
    E: Clone + PartialEq + Send + Sync + 'static,
{
    fn object_type(&self) -> TypeId {
        TypeId::of::<T>()
    }

    fn add_to(
        mut self: Box<Self>,
        app: &mut App,
        schedule: InternedScheduleLabel,
    ) -> (Box<dyn Member>, ScheduleConfigs<ScheduleSystem>) {
        if let Some(own) = self.chosen_schedule() {
            assert!(
                own == schedule,
                "the pool of `{}` is set to advance in {own:?}, but its timeline in {schedule:?}: \
                 call `in_schedule` on the TimelinePlugin instead",
                type_name::<T>()
            );
        }
        let advance = self.take_advance();
        app.add_plugins(*self)
            .insert_resource(Admitted::<T, E>(false, PhantomData));
        let admit = |mut admitted: ResMut<Admitted<T, E>>| admitted.0 = true;
        (Box::new(advance.handler), advance.conditions.gate(admit))
    }
}

/// Whether the pool's run conditions hold for the coming advance, which clears it.
#[derive(Resource)]
struct Admitted<T: 'static, E: 'static>(bool, PhantomData<fn() -> (T, E)>);

/// What the timeline's system borrows for each pool.
#[derive(SystemParam)]
struct MemberParam<'w, T: Send + Sync + 'static, E: Send + Sync + 'static> {
    pool: Option<ResMut<'w, ObjectPool<T, E>>>,
    admitted: ResMut<'w, Admitted<T, E>>,
    outbox: Outbox<'w, T, E>,
}

/// Delivers the timers of one pool that are due at a step.
type Fire<'a> = Box<dyn FnMut(&mut Step<'_>, &mut Commands) + 'a>;

/// What the timeline's system keeps of a pool of any types. That is only its handler, since the
/// pool is a resource.
trait Member: Send + Sync {
    /// Builds this pool's [`MemberParam`].
    fn param(&self) -> DynParamBuilder<'static>;

    /// Puts the pool on `timeline`, unless it is gated, removed or paused. A paused pool is advanced
    /// here by zero, as it would be on its own.
    fn join<'a>(
        &'a mut self,
        param: &'a mut DynSystemParam,
        timeline: &mut Timeline,
        commands: &mut Commands,
    ) -> Option<Fire<'a>>;
}

impl<T, E> Member for Option<Handler<T, E>>
where
    T: Send + Sync + 'static,
    E: Clone + Send + Sync + 'static,
{
    fn param(&self) -> DynParamBuilder<'static> {
        DynParamBuilder::new::<MemberParam<T, E>>(ParamBuilder)
    }

    fn join<'a>(
        &'a mut self,
        param: &'a mut DynSystemParam,
        timeline: &mut Timeline,
        commands: &mut Commands,
    ) -> Option<Fire<'a>> {
        let MemberParam::<T, E> {
            pool,
            mut admitted,
            mut outbox,
        } = param.downcast_mut().expect("`param` built this type");
        if !mem::take(&mut admitted.0) {
            return None;
        }
        let pool = pool?.into_inner();
        if pool.paused {
            pool.advance_mut(Duration::ZERO, |object, due| {
                outbox.deliver(object, due, self, commands);
            });
            return None;
        }
        outbox.retention.note_run();
        timeline.add(pool);
        Some(Box::new(move |step, commands| {
            step.fire_mut(pool, |object, due| {
                outbox.deliver(object, due, self, commands);
            });
        }))
    }
}
