//! Spawning on the world's thread, at once or deferred, and the listeners that hear of it.

use std::fmt;
use std::sync::Arc;

use super::levels::LevelState;
use super::mailbox::Arrival;
use super::roster::{Goal, Phase};
use super::{Actor, EndPlayReason, LevelId, World, WorldSpawner};
use crate::{Error, Handle};

impl<A: Actor> World<A> {
    /// Spawns an actor in the map, and runs its hooks up to `begin_play`. If one of them destroys
    /// it, the handle that comes back is dead. With 64 hooks on the stack, they wait until the
    /// outermost has returned.
    ///
    /// # Errors
    ///
    /// As for [`spawn_in`](Self::spawn_in).
    pub fn spawn(&mut self, actor: A) -> Result<Handle<A>, Error> {
        self.spawn_in(self.map(), actor)
    }

    /// Like [`spawn`](Self::spawn), but the actor belongs to `level` and ends with it. In a hidden
    /// level it stops after `on_construction`, until the level is shown.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if the world is at its `max`, [`Error::Stale`] if the level is not
    /// loaded or is being unloaded, and [`Error::OutOfMemory`]. The actor is dropped with no hook.
    pub fn spawn_in(&mut self, level: LevelId, actor: A) -> Result<Handle<A>, Error> {
        let position = self.place(level, actor)?;
        Ok(self.finish_spawn(position))
    }

    /// Like [`spawn`](Self::spawn), but the actor joins the level of `owner`, and is
    /// [owned](Self::set_owner) by it from its first hook on.
    ///
    /// # Errors
    ///
    /// As for [`spawn_in`](Self::spawn_in). It is [`Error::Stale`] too if `owner` is dead or has yet
    /// to enter.
    pub fn spawn_owned(&mut self, owner: Handle<A>, actor: A) -> Result<Handle<A>, Error> {
        let owner = self.find(owner).ok_or(Error::Stale)?;
        let position = self.place(self.roster.links.level(owner), actor)?;
        self.roster.links.set_owner(position, Some(owner));
        Ok(self.finish_spawn(position))
    }

    /// Spawns an actor in the map, but stops after `post_actor_created`, so that the caller can
    /// configure it before [`finish_spawning`](Self::finish_spawning).
    ///
    /// ```
    /// # use bandolier::Handle;
    /// # use bandolier::world::{Actor, World};
    /// struct Portal { exit: Option<Handle<Portal>> }
    /// # impl Actor for Portal { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    ///
    /// // Each portal knows the other by the time its `on_construction` runs.
    /// let blue = world.spawn_deferred(Portal { exit: None })?;
    /// let orange = world.spawn(Portal { exit: Some(blue.handle()) })?;
    /// world[blue.handle()].exit = Some(orange);
    /// world.finish_spawning(blue)?;
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`spawn_in`](Self::spawn_in).
    pub fn spawn_deferred(&mut self, actor: A) -> Result<DeferredSpawn<A>, Error> {
        self.spawn_deferred_in(self.map(), actor)
    }

    /// Like [`spawn_deferred`](Self::spawn_deferred), but the actor belongs to `level`.
    ///
    /// # Errors
    ///
    /// As for [`spawn_in`](Self::spawn_in).
    pub fn spawn_deferred_in(
        &mut self,
        level: LevelId,
        actor: A,
    ) -> Result<DeferredSpawn<A>, Error> {
        let position = self.place(level, actor)?;
        self.roster[position].is_deferred = true;
        // It exists before any hook runs, so that a panic in one destroys the actor.
        let deferred = DeferredSpawn {
            handle: self.roster[position].handle,
            world: Some(self.spawner()),
        };
        self.finish_spawn(position);
        Ok(deferred)
    }

    /// Runs the rest of a deferred spawn's hooks, from `on_construction` on. If the actor is busy,
    /// they run when the outermost hook has returned.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if the actor has been destroyed, has ended with its level, or belongs to
    /// another world.
    pub fn finish_spawning(&mut self, mut deferred: DeferredSpawn<A>) -> Result<Handle<A>, Error> {
        let is_ours = |world: &mut WorldSpawner<A>| world.same_world(&self.spawner);
        // Without its world, dropping `deferred` no longer destroys the actor.
        if deferred.world.take_if(is_ours).is_none() {
            return Err(Error::Stale);
        }
        let position = self.find(deferred.handle).ok_or(Error::Stale)?;
        self.roster[position].is_deferred = false;
        Ok(self.finish_spawn(position))
    }

    /// Adds a listener that hears of every spawned actor, after it is initialised and before its
    /// `begin_play`. Listeners run in the order added, and may do whatever a hook may. Loaded and
    /// duplicated actors are not announced.
    pub fn add_spawn_listener(
        &mut self,
        listener: impl Fn(Handle<A>, &mut Self) + Send + Sync + 'static,
    ) -> ListenerId {
        let id = ListenerId(self.listeners.added);
        self.listeners.added += 1;
        self.listeners.list.push((id, Arc::new(listener)));
        id
    }

    /// Removes a listener that was added to this world. Returns false if it was removed already.
    pub fn remove_spawn_listener(&mut self, id: ListenerId) -> bool {
        let list = &mut self.listeners.list;
        let found = list.binary_search_by_key(&id.0, |(id, _)| id.0);
        if let Ok(index) = found {
            list.remove(index);
        }
        found.is_ok()
    }

    /// Lets in the actors that workers have spawned, and buries those that are too late. Without
    /// memory for them, they stay in the mail.
    pub(super) fn admit(&mut self) -> Result<(), Error> {
        self.mailbox.fetch(&self.spawner.0.mailbox);
        while let Some(&Arrival { handle, level, .. }) = self.mailbox.peek(&self.spawner.0.mailbox)
        {
            if self.is_loaded(level) && self.is_live(handle) {
                let goal = self.make_room(handle, level)?;
                let arrival = self.mailbox.pop();
                let position = self.enroll(arrival, Phase::Spawned, goal);
                self.put_off(position);
                self.catch_up();
            } else {
                self.spawner.kill(handle);
                self.mailbox.pop().body.retire(&self.bodies);
                self.drop_messages(handle);
            }
        }
        Ok(())
    }

    /// Gives a new actor a slot, a handle and a place on the roster. It runs no hook.
    fn place(&mut self, level: LevelId, actor: A) -> Result<usize, Error> {
        if self.is_leaving_map() {
            return Err(Error::Stale);
        }
        let arrival = self.spawner.create(level, actor)?;
        let goal = self.make_room(arrival.handle, level).inspect_err(|_| {
            self.spawner.kill(arrival.handle);
        })?;
        Ok(self.enroll(arrival, Phase::Spawned, goal))
    }

    /// Does the part of enrolling a spawn that can fail, and returns the goal that its level gives it.
    fn make_room(&mut self, handle: Handle<A>, level: LevelId) -> Result<Goal, Error> {
        self.roster.reserve([handle])?;
        if self.level_state(level).is_some_and(LevelState::is_hidden) {
            self.timers().hold(handle, true)?;
            return Ok(Goal::Hidden);
        }
        Ok(Goal::Playing)
    }

    /// Puts an actor on the roster, which has room for it. If it is hidden, the caller sees to
    /// stopping its timers.
    pub(super) fn enroll(&mut self, arrival: Arrival<A>, phase: Phase, goal: Goal) -> usize {
        // An abandoned deferred spawn is looked up by its handle's index. This actor takes that index over,
        // so the other is doomed now.
        if let Some(earlier) = self.roster.last_with_index_of(arrival.handle)
            && self.roster[earlier].is_deferred
        {
            self.doom(earlier, EndPlayReason::Destroyed);
        }
        let record = self.levels.get_mut(arrival.level);
        let members = &mut record.expect("a loaded level has a record").members;
        self.roster.push(arrival, members, phase, goal)
    }

    /// Runs the hooks of a spawn, and ends the call.
    fn finish_spawn(&mut self, position: usize) -> Handle<A> {
        let handle = self.roster[position].handle;
        self.bring_in(position);
        self.finish_call();
        handle
    }

    /// Tells the present listeners of an actor, for as long as it lives.
    pub(super) fn announce(&mut self, position: usize) {
        let handle = self.roster[position].handle;
        let mut ids = 0..self.listeners.added;
        // A listener may add and remove listeners, so each is looked up afresh.
        while let Some((id, listener)) = self.listeners.first_from(ids.start)
            && ids.contains(&id.0)
            && self.is_live(handle)
        {
            ids.start = id.0 + 1;
            self.shield(move |world| listener(handle, world));
            self.bury_the_dying();
        }
    }
}

/// An actor that has been spawned, but not yet constructed: see [`World::spawn_deferred`].
///
/// The actor is live: its handle reaches it and its timers run, but it does not tick. Dropping this
/// destroys it. It then never begins play, and the next collection frees its slot.
#[must_use = "dropping a deferred spawn destroys its actor"]
pub struct DeferredSpawn<A: Actor> {
    handle: Handle<A>,
    /// `None` once the spawn is finished.
    world: Option<WorldSpawner<A>>,
}

impl<A: Actor> DeferredSpawn<A> {
    /// The actor's handle, now and after it is finished.
    #[must_use]
    pub fn handle(&self) -> Handle<A> {
        self.handle
    }
}

impl<A: Actor> Drop for DeferredSpawn<A> {
    fn drop(&mut self) {
        if let Some(world) = &self.world
            && world.destroy(self.handle)
        {
            let mut abandoned = world.0.abandoned.lock();
            // Without memory, the next tick finds the actor, as it does any that a worker destroys.
            if abandoned.try_reserve(1).is_ok() {
                abandoned.push(self.handle);
            }
        }
    }
}

impl<A: Actor> fmt::Debug for DeferredSpawn<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DeferredSpawn").field(&self.handle).finish()
    }
}

/// Names a listener within its world, for [`World::remove_spawn_listener`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListenerId(u64);

/// Shared and `Fn`, because a listener that spawns is called again before it returns.
type Listener<A> = Arc<dyn Fn(Handle<A>, &mut World<A>) + Send + Sync>;

pub(super) struct Listeners<A: Actor> {
    /// In ascending order of id.
    list: Vec<(ListenerId, Listener<A>)>,
    added: u64,
}

impl<A: Actor> Listeners<A> {
    pub(super) fn new() -> Self {
        Self {
            list: Vec::new(),
            added: 0,
        }
    }

    /// The first listener whose id is `from` or later.
    fn first_from(&self, from: u64) -> Option<(ListenerId, Listener<A>)> {
        let index = self.list.partition_point(|(id, _)| id.0 < from);
        self.list.get(index).cloned()
    }
}
