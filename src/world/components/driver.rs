//! Runs the hooks of an actor's components.
//!
//! A hook gets `&mut` to the actor, and so to the list that its component is in. So the component is
//! moved out for the length of the hook, and the list is looked up afresh after each. A pass
//! remembers only the id that it has come to.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use super::list::{Slot, Stage};
use super::{Component, ComponentId, Components, Host};
use crate::world::{Actor, EndPlayReason, World};

/// What is to be done for the components of an actor that is busy.
#[derive(Clone, Copy)]
pub(in crate::world) enum Job {
    /// See out those that were removed, and bring the others to the actor's stage.
    CatchUp,
    /// The same, and tick them.
    Tick(Duration),
    /// End play for all, and uninitialise them.
    WindDown(EndPlayReason),
}

/// An actor's [`Components`] as the world sees them, whatever their type. It is what
/// [`Actor::attached_components`] returns.
pub struct Attached<'a, A: Actor> {
    list: &'a mut dyn Any,
    is_empty: bool,
    settled: Option<Stage>,
    /// [`Driver::run`] for the type of the list.
    run: fn(&mut A, &mut World<A>, usize, Job),
}

impl<C> Components<C> {
    /// Lends the list to the world, in [`Actor::attached_components`].
    #[inline]
    pub fn attached<A: Actor>(&mut self) -> Attached<'_, A>
    where
        C: Component<A>,
    {
        Attached {
            is_empty: self.slots.is_empty(),
            settled: self.settled,
            list: self,
            run: Driver::<A, C>::run,
        }
    }
}

impl<A: Actor> fmt::Debug for Attached<'_, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attached").finish_non_exhaustive()
    }
}

impl<A: Actor> World<A> {
    /// For an actor type without components, this compiles to nothing.
    #[inline]
    pub(in crate::world) fn run_components(&mut self, position: usize, actor: &mut A, job: Job) {
        self.shield(|world| {
            let Some(list) = actor.attached_components().filter(|list| !list.is_empty) else {
                return;
            };
            let has_caught_up = list.settled == Some(world.roster[position].components);
            if !(has_caught_up && matches!(job, Job::CatchUp)) {
                (list.run)(actor, world, position, job);
            }
        });
    }
}

struct Driver<'a, A: Actor, C> {
    actor: &'a mut A,
    world: &'a mut World<A>,
    position: usize,
    component: PhantomData<C>,
}

impl<A: Actor, C: Component<A>> Driver<'_, A, C> {
    fn run(actor: &mut A, world: &mut World<A>, position: usize, job: Job) {
        let mut driver = Driver::<A, C> {
            actor,
            world,
            position,
            component: PhantomData,
        };
        match job {
            Job::CatchUp => driver.catch_up(),
            Job::Tick(dt) => {
                driver.catch_up();
                driver.tick(dt);
                driver.catch_up();
            }
            Job::WindDown(reason) => driver.take_down(reason, |_| true),
        }
    }

    fn catch_up(&mut self) {
        use Stage::{Initialized, New, Playing};

        let goal = self.world.roster[self.position].components;
        // A hook may add or remove one, which unsettles the list again.
        while let Some(list) = self.list()
            && list.settled.replace(goal) != Some(goal)
        {
            if list.slots.iter().any(|slot| slot.is_removed) {
                self.take_down(EndPlayReason::Destroyed, |slot| slot.is_removed);
            }
            if goal >= Initialized {
                self.take_up(New, Initialized, C::initialize_component);
            }
            if goal >= Playing {
                self.take_up(Initialized, Playing, C::begin_play);
            }
        }
    }

    fn take_up(&mut self, from: Stage, to: Stage, hook: impl Fn(&mut C, Host<'_, A>)) {
        let mut next = ComponentId(0);
        while let Some(id) = self.find(&mut next, |it| it.stage == from && !it.is_removed)
            && self.world.is_live_at(self.position)
        {
            if self.call(id, to, &hook).is_none() {
                self.world.end(self.position, EndPlayReason::Destroyed);
            }
        }
    }

    /// It stops if the actor is destroyed or hidden.
    fn tick(&mut self, dt: Duration) {
        let mut next = ComponentId(0);
        while let Some(id) = self.find(&mut next, |it| it.stage == Stage::Playing && !it.is_removed)
            && self.world.is_live_at(self.position)
            && self.world.roster[self.position].is_shown()
        {
            self.call(id, Stage::Playing, |it, host| it.tick(host, dt));
        }
    }

    /// Takes the `chosen` components back to being new, and drops those that were removed.
    fn take_down(&mut self, reason: EndPlayReason, chosen: impl Fn(&Slot<C>) -> bool) {
        use Stage::{Initialized, New, Playing};

        let mut next = ComponentId(0);
        while let Some(id) = self.find(&mut next, |it| it.stage == Playing && chosen(it)) {
            self.call(id, Initialized, |it, host| it.end_play(host, reason));
        }
        let mut next = ComponentId(0);
        while let Some(id) = self.find(&mut next, |it| it.stage == Initialized && chosen(it)) {
            self.call(id, New, C::uninitialize_component);
        }
        if let Some(list) = self.list() {
            list.settled = None;
            list.slots.retain(|it| !(it.is_removed && it.stage == New));
        }
    }

    fn list(&mut self) -> Option<&mut Components<C>> {
        self.actor.attached_components()?.list.downcast_mut()
    }

    /// The first component from `next` on that is `wanted`. It moves `next` past that one.
    fn find(
        &mut self,
        next: &mut ComponentId,
        wanted: impl Fn(&Slot<C>) -> bool,
    ) -> Option<ComponentId> {
        let slots = &self.list()?.slots;
        let rest = &slots[slots.partition_point(|slot| slot.id < *next)..];
        let id = rest.iter().find(|slot| wanted(slot))?.id;
        *next = ComponentId(id.0 + 1);
        Some(id)
    }

    /// Puts a component in `stage`, and runs a hook of it. Returns `None` if that panicked.
    fn call(
        &mut self,
        id: ComponentId,
        stage: Stage,
        hook: impl FnOnce(&mut C, Host<'_, A>),
    ) -> Option<()> {
        let slot = self.list()?.slot_mut(id)?;
        slot.stage = stage;
        // It is missing only from a list that was moved out of its actor in the middle of a hook.
        let Some(mut component) = slot.component.take() else {
            return Some(());
        };
        let (actor, handle) = (&mut *self.actor, self.world.roster[self.position].handle);
        let outcome = self.world.shield(|world| {
            let host = Host {
                actor,
                handle,
                world,
                id,
            };
            hook(&mut component, host);
        });
        if let Some(slot) = self.list().and_then(|list| list.slot_mut(id)) {
            slot.component.get_or_insert(component);
        }
        outcome
    }
}
