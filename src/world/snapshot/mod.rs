//! Copies of a world: saved games, and playing in the editor.

#[cfg(feature = "serde")]
mod check;
#[cfg(feature = "serde")]
mod form;
mod image;
#[cfg(feature = "serde")]
mod stored;

use std::fmt;
use std::time::Duration;

use self::image::Image;
use super::{Actor, EndPlayReason, LoadError, World, WorldBuilder};
use crate::{Builder, Error, Pool, Snapshot};

/// A world's actors, levels, owners, handles, clock and timers, from [`World::snapshot`].
/// [`WorldBuilder::build_from`] makes a world of it.
///
/// With the `serde` feature it can be stored, in a form that every later version of this crate reads on
/// any platform. Deserialising checks everything, and its error names what is wrong.
pub struct WorldSnapshot<A: Actor> {
    has_begun_play: bool,
    names: Snapshot<(), A::Event>,
    level_ids: Snapshot<()>,
    image: Image<A>,
}

impl<A: Actor> WorldSnapshot<A> {
    /// The time on the world's clock when it was taken.
    #[must_use]
    pub fn now(&self) -> Duration {
        self.names.now()
    }
}

impl<A: Actor + Clone> Clone for WorldSnapshot<A> {
    fn clone(&self) -> Self {
        Self {
            has_begun_play: self.has_begun_play,
            names: self.names.clone(),
            level_ids: self.level_ids.clone(),
            image: self.image.try_clone().expect("out of memory"),
        }
    }
}

impl<A: Actor> fmt::Debug for WorldSnapshot<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldSnapshot")
            .field("now", &self.now())
            .field("actors", &self.image.actors.len())
            .field("levels", &self.image.levels.len())
            .finish_non_exhaustive()
    }
}

impl<A: Actor + Clone> World<A> {
    /// Saves the world. Workers' spawns enter first, as at a tick, and no other hook runs.
    ///
    /// A level that is half-way to being shown, hidden or unloaded is saved as if it were there.
    /// Unfinished deferred spawns are left out, and so is whatever a dead or left-out actor owns.
    /// What a racing call of a worker does is in the snapshot wholly or not at all.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use bandolier::world::{Actor, World};
    /// #[derive(Clone)]
    /// struct Chest { gold: u32 }
    /// # impl Actor for Chest { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    ///
    /// let chest = world.spawn(Chest { gold: 40 })?;
    /// world.timers().set_lifespan(chest, Duration::from_secs(30));
    /// let saved = world.snapshot()?;
    ///
    /// let loaded = World::builder().build_from(&saved)?;
    /// assert_eq!(loaded[chest].gold, 40);
    /// assert_eq!(loaded.timers().lifespan_left(chest), Some(Duration::from_secs(30)));
    /// # Ok::<(), bandolier::world::LoadError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`]. An actor's own `clone` cannot report that, so it fails as it would anywhere.
    ///
    /// # Panics
    ///
    /// If called from inside a hook.
    pub fn snapshot(&mut self) -> Result<WorldSnapshot<A>, Error> {
        self.assert_outermost("snapshot");
        let admitted = self.admit();
        self.resume_panic();
        admitted?;
        self.seat_all_arrivals()?;
        // The image comes after the names, so an actor that it finds live is live in them too.
        let spawner = self.spawner();
        let names = (spawner.timers().suspensions).between_calls(|| self.names().snapshot())?;
        Ok(WorldSnapshot {
            has_begun_play: self.playing,
            names,
            level_ids: self.level_ids.snapshot()?,
            image: self.image()?,
        })
    }

    /// Copies the world and begins play in the copy. The original gets no hook and plays on as before.
    /// Drop the copy to stop, with [`EndPlayReason::EndPlayInEditor`].
    ///
    /// The copy has the same settings, clock, levels, owners and handles, so references between actors
    /// hold. Lifespans are copied. Invokes are not, since the hooks that set them run again. Nor are
    /// listeners, spawns by workers that have yet to enter, or what a [`snapshot`](Self::snapshot)
    /// leaves out.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    ///
    /// # Panics
    ///
    /// If called from inside a hook.
    pub fn play_in_editor(&mut self) -> Result<Self, Error> {
        self.assert_outermost("play_in_editor");
        self.seat_all_arrivals()?;
        let (names, level_ids) = (self.names().duplicate()?, self.level_ids.duplicate()?);
        for (name, ()) in names.pin().iter() {
            names.cancel_invoke(name);
        }
        let (image, bodies) = (self.image()?, self.settings.bodies()?);
        let mut copy = self
            .settings
            .assemble(names, bodies, level_ids, image.map)?;
        copy.quit_reason = EndPlayReason::EndPlayInEditor;
        copy.fill(image)?;

        let copies = copy.roster.positions();
        (copies.clone()).for_each(|at| copy.enter(at, A::post_duplicate));
        copy.shield(A::initialize_actors_for_play);
        copy.bring_up(copies);
        copy.begin_play();
        Ok(copy)
    }
}

impl<A: Actor + Clone> WorldBuilder<A> {
    /// Builds a world with these settings, and with all that is in a [snapshot](World::snapshot). The
    /// salt comes from the snapshot too.
    ///
    /// Every actor gets `post_load`, spawned and hidden ones included. Then comes
    /// [`initialize_actors_for_play`](Actor::initialize_actors_for_play), those that are not hidden are
    /// initialised, and they begin play if the saved world had. Their timers are there by then, so a
    /// `begin_play` that sets one should first ask whether it [has it](super::Timers::is_invoking_of).
    ///
    /// # Errors
    ///
    /// Those of [`build`](Self::build), [`LoadError::DoesNotFit`] and [`LoadError::PostLoad`]. No actor
    /// has then had any hook but `post_load`.
    pub fn build_from(self, snapshot: &WorldSnapshot<A>) -> Result<World<A>, LoadError> {
        let (bodies, actors) = (self.bodies()?, snapshot.image.actors.len());
        if let Some(room) = self.max.filter(|&max| max < actors) {
            return Err(LoadError::DoesNotFit { actors, room });
        }
        let names = Builder::new(|| ()).prewarm(self.prewarm);
        let names = names.build_from(&snapshot.names)?;
        let level_ids = Pool::builder(|| ()).build_from(&snapshot.level_ids)?;
        let mut image = snapshot.image.try_clone()?;
        image.post_load()?;
        let mut world = self.assemble(names, bodies, level_ids, image.map)?;
        world.fill(image)?;

        let loaded = world.roster.positions();
        world.shield(A::initialize_actors_for_play);
        world.bring_up(loaded);
        if snapshot.has_begun_play {
            world.begin_play();
        }
        world.resume_panic();
        Ok(world)
    }
}
