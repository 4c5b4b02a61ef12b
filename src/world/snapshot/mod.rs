//! Copies of a world: saved games, and playing in the editor.

#[cfg(feature = "serde")]
mod check;
#[cfg(feature = "serde")]
mod form;
mod image;
#[cfg(feature = "serde")]
mod stored;
#[cfg(feature = "serde")]
mod upgrade;

use std::fmt;
use std::time::Duration;

use self::image::Image;
use super::fallible::try_collect;
use super::{Actor, EndPlayReason, LoadError, World, WorldBuilder};
use crate::{Builder, Error, Pool, Snapshot};

/// How often a snapshot lets workers' calls take effect, if their hooks or the workers keep making more.
const ROUNDS: usize = 8;

/// A world's actors, levels, owners, handles, clock and timers, from [`World::snapshot`].
/// [`WorldBuilder::build_from`] makes a world of it.
///
/// With the `serde` feature it can be stored, in a form that every later version of this crate reads on
/// any platform. Its size follows what the world holds, except that each free slot before the last one
/// in use takes a number.
///
/// Deserialising takes time and memory in proportion to the input, and its error names what is wrong.
/// Besides what a [`Snapshot`] refuses, it refuses an actor or a level that is there twice or is not live,
/// an actor in no level, a hidden map and a cycle of owners. Damage that leaves a valid world is not
/// noticed.
pub struct WorldSnapshot<A: Actor> {
    has_begun_play: bool,
    handles: Snapshot<(), A::Event>,
    level_ids: Snapshot<()>,
    image: Image<A>,
}

impl<A: Actor> WorldSnapshot<A> {
    /// The time on the world's clock when it was taken.
    #[must_use]
    pub fn now(&self) -> Duration {
        self.handles.now()
    }
}

impl<A: Actor + Clone> Clone for WorldSnapshot<A> {
    fn clone(&self) -> Self {
        Self {
            has_begun_play: self.has_begun_play,
            handles: self.handles.clone(),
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
    /// Saves the world. The hooks that are owed run first, as at a tick: workers' spawns enter, the
    /// actors that they have destroyed end play, and components that were added or removed catch up.
    /// While workers go on spawning or destroying, that is repeated, for up to eight rounds. A spawn
    /// that has yet to enter after those is saved without the [messages](Self::send) that wait for it,
    /// and enters during the load.
    ///
    /// A level that is half-way to being shown or hidden is saved as if it had got there. One that is
    /// unloading is left out, with its actors and the workers' spawns for it. So are unfinished deferred
    /// spawns, and whatever a dead or left-out actor owns. The loaded world runs no hook for any of them.
    ///
    /// What a racing call of a worker does to one actor or timer is in the snapshot wholly or not at all.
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
        let settled = self.run_owed_hooks();
        self.finish_call();
        settled?;
        self.enroll_all_arrivals()?;
        // A saved actor may hold the handle of a spawn that is still in the mail.
        self.mailbox.fetch(&self.spawner.0.mailbox);
        // The image comes after the handles, so an actor that it finds live is live in them too.
        let handles = self.handles().snapshot()?;
        let mut image = self.image()?;
        self.save_mail(&mut image)?;
        Ok(WorldSnapshot {
            has_begun_play: self.playing,
            handles,
            level_ids: self.level_ids.snapshot()?,
            image,
        })
    }

    fn run_owed_hooks(&mut self) -> Result<(), Error> {
        for _ in 0..ROUNDS {
            let destroys = self.spawner.0.destroys.finished();
            self.admit()?;
            for position in self.roster.positions() {
                if self.is_live_at(position) {
                    self.update_components(position);
                } else {
                    self.doom(position, EndPlayReason::Destroyed);
                }
                self.catch_up();
            }
            if self.spawner.0.mailbox.is_empty() && !self.spawner.0.destroys.any_beyond(destroys) {
                break;
            }
        }
        Ok(())
    }

    /// Runs `initialize_actors_for_play`, and then takes every actor of a new world as far as it may go.
    fn open(&mut self) {
        self.announce_map();
        self.roster.positions().for_each(|at| self.put_off(at));
        self.finish_call();
    }

    /// Copies the world and begins play in the copy. The original gets no hook and plays on as before.
    /// Drop the copy to stop, with [`EndPlayReason::EndPlayInEditor`].
    ///
    /// The copy has the same settings, clock, levels, owners and handles, so references between actors
    /// hold. Lifespans and time scales are copied. Invokes are not, since the hooks that set them run
    /// again. Nor are listeners, spawns by workers that have yet to enter, or what a
    /// [`snapshot`](Self::snapshot) leaves out.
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
        self.enroll_all_arrivals()?;
        let handles = self.handles().duplicate()?;
        let level_ids = self.level_ids.duplicate()?;
        for (handle, ()) in handles.pin().iter() {
            handles.cancel_invoke(handle);
        }
        let image = self.image()?;
        let settings = &self.settings;
        let mut copy = settings.assemble(handles, settings.bodies()?, level_ids, image.map)?;
        copy.quit_reason = EndPlayReason::EndPlayInEditor;
        copy.fill(image)?;

        for position in copy.roster.positions() {
            copy.enter(position, A::post_duplicate);
        }
        copy.open();
        copy.begin_play();
        Ok(copy)
    }
}

impl<A: Actor + Clone> WorldBuilder<A> {
    /// Builds a world with these settings, and with all that is in a [snapshot](World::snapshot). The
    /// salt comes from the snapshot too.
    ///
    /// Every actor gets [`post_restore`](Actor::post_restore), hidden ones included. Then comes
    /// [`initialize_actors_for_play`](Actor::initialize_actors_for_play), and all are initialised.
    /// Those that had begun play and are not hidden then get [`on_resume`](Actor::on_resume). No actor
    /// begins play a second time.
    ///
    /// # Errors
    ///
    /// Those of [`build`](Self::build), [`LoadError::DoesNotFit`] and [`LoadError::PostRestore`]. No
    /// actor has then had any hook but `post_restore`.
    pub fn build_from(self, snapshot: &WorldSnapshot<A>) -> Result<World<A>, LoadError> {
        let bodies = self.bodies()?;
        let actors = snapshot.image.actors.len();
        if let Some(room) = self.max.filter(|&max| max < actors) {
            return Err(LoadError::DoesNotFit { actors, room });
        }
        let handles = Builder::new(|| ()).prewarm(self.prewarm);
        let handles = handles.build_from(&snapshot.handles)?;
        let level_ids = Pool::builder(|| ()).build_from(&snapshot.level_ids)?;
        let mut image = snapshot.image.try_clone()?;
        image.restore()?;
        let progress = try_collect(image.actors.iter().map(|saved| Ok(saved.progress)))?;
        let mut world = self.assemble(handles, bodies, level_ids, image.map)?;
        world.fill(image)?;
        world.take_up_progress(progress);
        world.playing = snapshot.has_begun_play;
        world.open();
        Ok(world)
    }
}
