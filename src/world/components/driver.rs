//! Runs the hooks of an actor's components.
//!
//! A hook gets `&mut` to the actor, and so to the list that its component is in. So the component is
//! moved out for the length of the hook, and the list is looked up afresh after each. A pass
//! remembers only the id that it has come to.

use std::any::Any;
use std::marker::PhantomData;
use std::time::Duration;
use std::{fmt, mem};

use super::list::{AnyList, Slot, Stage};
use super::{Component, ComponentId, Components, Host};
use crate::world::{Actor, EndPlayReason, ResumeReason, World};

/// What is to be done for the components of an actor that is busy.
#[derive(Clone, Copy)]
pub(in crate::world) enum Job {
    /// Run the last hooks of those that were removed, and bring the others to the actor's stage.
    CatchUp,
    /// Catch up, and tick them.
    Tick(Duration),
    /// End play for all, and uninitialise them.
    WindDown(EndPlayReason),
}

/// An actor's [`Components`] as the world sees them, whatever their type. It is what
/// [`Actor::attached_components`] returns.
pub struct Attached<'a, A: Actor> {
    pub(in crate::world) list: &'a mut dyn AnyList,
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
            settled: self.common_stage(),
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
            Job::WindDown(reason) => driver.wind_down(reason),
        }
    }

    /// Runs the hooks that are owed. It looks only at the components that are new or removed, unless the
    /// actor's stage has changed.
    fn catch_up(&mut self) {
        let goal = self.world.roster[self.position].components;
        // A hook may add or remove one, which unsettles the list again.
        while let Some(list) = self.list()
            && list.common_stage() != Some(goal)
        {
            let first = ComponentId(if list.settled == goal {
                list.settled_below
            } else {
                0
            });
            list.settled = goal;
            list.settled_below = list.added;
            self.end_removed();
            if goal >= Stage::Initialized {
                self.each(first, Stage::New, Self::initialize);
            }
            match goal {
                Stage::New => {}
                Stage::Initialized => self.each(first, Stage::Playing, Self::suspend),
                Stage::Playing => self.each(first, Stage::Initialized, Self::start),
            }
        }
    }

    /// Takes a `step` with each component from `next` on that is in `stage`, while the actor lives.
    fn each(&mut self, mut next: ComponentId, stage: Stage, step: impl Fn(&mut Self, ComponentId)) {
        while let Some(id) = self.find(&mut next, |it| it.stage == stage && !it.is_removed)
            && self.world.is_live_at(self.position)
        {
            step(self, id);
        }
    }

    fn initialize(&mut self, id: ComponentId) {
        self.enter(id, Stage::Initialized, C::initialize_component);
    }

    fn start(&mut self, id: ComponentId) {
        if self.set_begun(id, true) {
            let reason = self.world.roster[self.position].resumes_as;
            let reason = reason.unwrap_or(ResumeReason::Shown);
            self.call(id, Stage::Playing, |it, host| it.on_resume(host, reason));
        } else {
            self.enter(id, Stage::Playing, C::begin_play);
        }
    }

    fn suspend(&mut self, id: ComponentId) {
        self.call(id, Stage::Initialized, C::on_suspend);
    }

    /// Runs a hook of the way in. A panic destroys the actor.
    fn enter(&mut self, id: ComponentId, stage: Stage, hook: fn(&mut C, Host<'_, A>)) {
        if self.call(id, stage, hook).is_none() {
            self.world.end(self.position, EndPlayReason::Destroyed);
        }
    }

    /// Ticks the components. The rest are skipped once the actor is destroyed or hidden.
    fn tick(&mut self, dt: Duration) {
        self.each(ComponentId(0), Stage::Playing, |driver, id| {
            if driver.world.roster[driver.position].is_shown() {
                driver.call(id, Stage::Playing, |it, host| it.tick(host, dt));
            }
        });
    }

    fn end_removed(&mut self) {
        let Some(list) = self.list().filter(|list| !list.removed.is_empty()) else {
            return;
        };
        let mut removed = mem::take(&mut list.removed);
        removed.sort_unstable();
        for &id in &removed {
            self.end_play(id, EndPlayReason::Destroyed);
        }
        for id in removed.drain(..) {
            self.uninitialize(id);
            if let Some(list) = self.list() {
                list.discard(id);
            }
        }
        // The list gets its buffer back, so that the next removal does not allocate.
        if let Some(list) = self.list().filter(|list| list.removed.is_empty()) {
            list.removed = removed;
        }
    }

    fn wind_down(&mut self, reason: EndPlayReason) {
        let mut next = ComponentId(0);
        while let Some(id) = self.find(&mut next, |it| it.has_begun) {
            self.end_play(id, reason);
        }
        let mut next = ComponentId(0);
        while let Some(id) = self.find(&mut next, |it| it.stage != Stage::New) {
            self.uninitialize(id);
        }
    }

    fn end_play(&mut self, id: ComponentId, reason: EndPlayReason) {
        if self.set_begun(id, false)
            && let Some(stage) = self.stage_of(id)
        {
            let stage = stage.min(Stage::Initialized);
            self.call(id, stage, |it, host| it.end_play(host, reason));
        }
    }

    fn uninitialize(&mut self, id: ComponentId) {
        if self.stage_of(id) == Some(Stage::Initialized) {
            self.call(id, Stage::New, C::uninitialize_component);
        }
    }

    fn stage_of(&mut self, id: ComponentId) -> Option<Stage> {
        Some(self.list()?.slot_mut(id)?.stage)
    }

    /// Notes whether a component has begun play, and returns whether it had.
    fn set_begun(&mut self, id: ComponentId, has_begun: bool) -> bool {
        let slot = self.list().and_then(|list| list.slot_mut(id));
        slot.is_some_and(|slot| mem::replace(&mut slot.has_begun, has_begun))
    }

    fn list(&mut self) -> Option<&mut Components<C>> {
        let list: &mut dyn Any = self.actor.attached_components()?.list;
        list.downcast_mut()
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
        let handle = self.world.roster[self.position].handle;
        let outcome = self.world.shield(|world| {
            let host = Host {
                actor: self.actor,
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
