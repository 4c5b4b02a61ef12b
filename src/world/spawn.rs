//! Spawning on the world's thread, at once or deferred, and the listeners that hear of it.

use std::fmt;
use std::sync::Arc;

use super::mailbox::Arrival;
use super::roster::Phase;
use super::{Actor, LevelId, World, WorldSpawner};
use crate::{Error, Handle};

impl<A: Actor> World<A> {
    /// Spawns an actor in the map, and runs its hooks up to `begin_play`. If one of them destroys
    /// it, the handle that comes back is dead.
    ///
    /// # Errors
    ///
    /// As for [`spawn_in`](Self::spawn_in).
    pub fn spawn(&mut self, actor: A) -> Result<Handle<A>, Error> {
        self.spawn_in(self.map(), actor)
    }

    /// Like [`spawn`](Self::spawn), but the actor belongs to `level` and ends with it.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if the world is at its `max`, [`Error::Stale`] if the level is not
    /// loaded or is being unloaded, and [`Error::OutOfMemory`]. The actor is dropped with no hook.
    pub fn spawn_in(&mut self, level: LevelId, actor: A) -> Result<Handle<A>, Error> {
        let arrival = self.spawner.create(level, actor)?;
        let handle = arrival.handle;
        let position = self.receive(arrival);
        self.construct(position);
        self.resume_panic();
        Ok(handle)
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
        let arrival = self.spawner.create(level, actor)?;
        let deferred = DeferredSpawn {
            handle: arrival.handle,
            world: Some(self.spawner()),
        };
        let position = self.receive(arrival);
        self.deferring |= self.step(position, Phase::Entering, Phase::Deferred);
        self.resume_panic();
        Ok(deferred)
    }

    /// Runs the rest of a deferred spawn's hooks, from `on_construction` on. If the actor is busy,
    /// they run when its hook returns.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if the actor has been destroyed, has ended with its level, or belongs to
    /// another world.
    pub fn finish_spawning(&mut self, mut deferred: DeferredSpawn<A>) -> Result<Handle<A>, Error> {
        let ours = |world: &mut WorldSpawner<A>| world.same_world(&self.spawner);
        deferred.world.take_if(ours).ok_or(Error::Stale)?;
        let position = self.find(deferred.handle).ok_or(Error::Stale)?;
        self.roster[position].phase = Phase::Finishing;
        if self.roster[position].body.is_some() {
            self.construct(position);
        }
        self.resume_panic();
        Ok(deferred.handle)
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
        found.map(|index| list.remove(index)).is_ok()
    }

    /// Lets in the actors that workers have spawned, and buries those that are too late.
    pub(super) fn admit(&mut self) {
        self.mailbox.fetch();
        while let Some(arrival) = self.mailbox.pop() {
            if self.is_loaded(arrival.level) && self.is_live(arrival.handle) {
                let position = self.receive(arrival);
                self.construct(position);
            } else {
                self.spawner.destroy(arrival.handle);
                arrival.body.retire(&self.bodies);
            }
        }
    }

    /// Puts a spawned actor on the roster and runs its first hook.
    fn receive(&mut self, arrival: Arrival<A>) -> usize {
        let position = self
            .roster
            .push(arrival.handle, arrival.level, arrival.body);
        self.enter(position, A::post_actor_created);
        position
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
    pub fn handle(&self) -> Handle<A> {
        self.handle
    }
}

impl<A: Actor> Drop for DeferredSpawn<A> {
    fn drop(&mut self) {
        if let Some(world) = &self.world {
            world.destroy(self.handle);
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
