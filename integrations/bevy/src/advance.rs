//! Advancing a pool by Bevy's time, and delivering the timers that come due.

use std::time::Duration;

use bandolier::Due;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{BoxedCondition, InternedScheduleLabel, ScheduleConfigs};
use bevy_ecs::system::{ScheduleSystem, SystemParam};
use bevy_time::{Time, TimeSystems};

use crate::retention::Retention;
use crate::{Expired, Invoked, ObjectPool, PoolSystems};

pub(crate) type Handler<T, E> = Box<dyn FnMut(&mut T, Due<'_, T, E>, &mut Commands) + Send + Sync>;

/// Run conditions, kept until the systems that they gate are built.
#[derive(Default)]
pub(crate) struct Conditions(Vec<BoxedCondition>);

impl Conditions {
    pub(crate) fn push<M>(&mut self, condition: impl SystemCondition<M>) {
        self.0.push(Box::new(IntoSystem::into_system(condition)));
    }

    /// Makes `systems` run only if all the conditions hold.
    pub(crate) fn gate<M>(
        self,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> ScheduleConfigs<ScheduleSystem> {
        let mut systems = systems.into_configs();
        for condition in self.0 {
            systems.run_if_dyn(condition);
        }
        systems
    }
}

/// Where the timers of one pool go, other than to its handler.
#[derive(SystemParam)]
pub(crate) struct Outbox<'w, T: Send + Sync + 'static, E: Send + Sync + 'static> {
    invoked: MessageWriter<'w, Invoked<T, E>>,
    expired: MessageWriter<'w, Expired<T>>,
    pub(crate) retention: ResMut<'w, Retention<T>>,
}

impl<T: Send + Sync, E: Clone + Send + Sync> Outbox<'_, T, E> {
    /// Writes the message for a timer, and then calls the handler.
    pub(crate) fn deliver(
        &mut self,
        object: &mut T,
        due: Due<'_, T, E>,
        handler: &mut Option<Handler<T, E>>,
        commands: &mut Commands,
    ) {
        let (handle, at) = (due.handle(), due.at());
        if let Some((timer, event)) = due.timer().zip(due.event().cloned()) {
            self.invoked.write(Invoked {
                handle,
                timer,
                event,
                at,
            });
        } else {
            self.expired.write(Expired { handle, at });
        }
        if let Some(handler) = handler {
            handler(object, due, commands);
        }
    }
}

/// The system that advances a pool which is on no timeline.
pub(crate) fn advance_alone<T, E>(
    mut handler: Option<Handler<T, E>>,
) -> ScheduleConfigs<ScheduleSystem>
where
    T: Send + Sync + 'static,
    E: Clone + Send + Sync + 'static,
{
    let advance = move |mut pool: If<ResMut<ObjectPool<T, E>>>,
                        time: Option<Res<Time>>,
                        mut outbox: Outbox<T, E>,
                        mut commands: Commands|
          -> Result {
        // A step of zero is not skipped, because an advance also frees cancelled timers.
        let step = if pool.paused {
            Duration::ZERO
        } else {
            outbox.retention.note_run();
            delta(time)?
        };
        pool.advance_mut(step, |object, due| {
            outbox.deliver(object, due, &mut handler, &mut commands);
        });
        Ok(())
    };
    advance.into_configs()
}

/// The time since the schedule last ran. Bevy's own error for a missing resource names no remedy.
pub(crate) fn delta(time: Option<Res<Time>>) -> Result<Duration> {
    let time = time.ok_or("a pool needs the `Time` resource: add Bevy's `TimePlugin`")?;
    Ok(time.delta())
}

/// Adds systems to [`PoolSystems::Advance`].
pub(crate) fn add_advance(
    app: &mut App,
    schedule: InternedScheduleLabel,
    systems: ScheduleConfigs<ScheduleSystem>,
) {
    let systems = systems.in_set(PoolSystems::Advance).after(TimeSystems);
    app.add_systems(schedule, systems);
}
