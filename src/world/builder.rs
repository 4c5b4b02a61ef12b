//! The settings of a world.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use super::body::Body;
use super::levels::Levels;
use super::mailbox::Mailbox;
use super::roster::Roster;
use super::spawn::Listeners;
use super::{Actor, EndPlayReason, LevelId, LevelState, World, WorldSpawner};
use crate::{Builder, Error, Pool};

/// The settings of a [`World`], from [`World::builder`]. All are optional.
#[must_use]
pub struct WorldBuilder<A> {
    pub(super) prewarm: usize,
    pub(super) max: Option<usize>,
    salt: Option<u32>,
    actor: PhantomData<fn() -> A>,
}

impl<A: Actor> WorldBuilder<A> {
    /// Allocates room for this many actors now.
    pub fn prewarm(self, prewarm: usize) -> Self {
        Self { prewarm, ..self }
    }

    /// Limits how many actors exist at once. An actor counts from when it is spawned or loaded
    /// until it is collected, so travel needs room for both maps.
    pub fn max(mut self, max: usize) -> Self {
        self.max = Some(max);
        self
    }

    /// Fixes the values of handles, for replays. See [`Builder::salt`].
    pub fn salt(mut self, salt: u32) -> Self {
        self.salt = Some(salt);
        self
    }

    /// Creates the world, with an empty map. It has not begun play.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::build`]: an impossible setting, or no memory.
    pub fn build(self) -> Result<World<A>, Error> {
        let mut handles = Builder::<(), A::Event>::new(|| ());
        let mut levels = Pool::builder(|| ());
        if let Some(salt) = self.salt {
            handles = handles.salt(salt);
            levels = levels.salt(salt);
        }
        let bodies = self.bodies()?;
        let handles = handles.prewarm(self.prewarm).build()?;
        let level_ids = levels.build()?;
        let map = LevelId(level_ids.spawn(|_| ())?);
        let mut world = self.assemble(handles, bodies, level_ids, map)?;
        world.levels.reserve()?;
        world.levels.insert(map, LevelState::Shown);
        Ok(world)
    }

    /// Builds the pool that actors are stored in.
    pub(super) fn bodies(&self) -> Result<Pool<Option<A>>, Error> {
        let bodies = Body::pool().prewarm(self.prewarm);
        match self.max {
            Some(max) => bodies.max(max).build(),
            None => bodies.build(),
        }
    }

    /// Makes a world out of its pools. It has no actor, and no record of any level.
    pub(super) fn assemble(
        &self,
        handles: Pool<(), A::Event>,
        bodies: Pool<Option<A>>,
        level_ids: Pool<()>,
        map: LevelId,
    ) -> Result<World<A>, Error> {
        let (mailbox, sender) = Mailbox::new()?;
        Ok(World {
            spawner: WorldSpawner::new(&handles, &bodies, &level_ids, sender, map, self.max)?,
            roster: Roster::with_capacity(self.prewarm)?,
            levels: Levels::new(),
            handles: Some(handles),
            bodies,
            level_ids,
            mailbox,
            listeners: Listeners::new(),
            settings: self.clone(),
            playing: false,
            quit_reason: EndPlayReason::Quit,
            ticks_collect: true,
            has_timers_to_stop: false,
            lag: Duration::ZERO,
            accounted: 0,
            depth: 0,
            has_backlog: false,
            is_map_new: false,
            ending: None,
            messages: Default::default(),
            panic: None.into(),
        })
    }
}

impl<A> Default for WorldBuilder<A> {
    fn default() -> Self {
        Self {
            prewarm: 0,
            max: None,
            salt: None,
            actor: PhantomData,
        }
    }
}

impl<A> Clone for WorldBuilder<A> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<A> fmt::Debug for WorldBuilder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldBuilder")
            .field("prewarm", &self.prewarm)
            .field("max", &self.max)
            .field("salt", &self.salt)
            .finish()
    }
}
