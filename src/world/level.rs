//! Loading a level. Whatever is wrong with one is found here, before the world is touched.

use std::collections::HashMap;
use std::fmt::{self, Write};

use arrayvec::ArrayString;

use super::body::Body;
use super::fallible::{copy_of, room_for};
use super::mailbox::Arrival;
use super::{Actor, LoadError, WorldSpawner, cast};
use crate::raw::try_push;
use crate::{Error, Handle, OwnedLease};

/// Names one loading of a level. Once that is unloaded, the id never names another.
///
/// With the `serde` feature it is written as a handle is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(transparent)
)]
pub struct LevelId(pub(super) Handle<()>);

/// A level that is loaded and has not entered its world, from
/// [`load_level`](WorldSpawner::load_level).
///
/// Its actors have their slots and handles, and have had `post_load`. Hand it to
/// [`World::open_map`](super::World::open_map), [`stream_in`](super::World::stream_in) or
/// [`seamless_travel`](super::World::seamless_travel). Dropping it instead drops the actors with no
/// further hook, and frees their slots at once.
#[must_use = "a level does nothing until it is opened or streamed in"]
pub struct Level<A: Actor> {
    pub(super) world: WorldSpawner<A>,
    pub(super) id: LevelId,
    /// Publishing this makes `id` loaded.
    pub(super) lease: OwnedLease<()>,
    pub(super) actors: Vec<Loaded<A>>,
    pub(super) directory: Directory<A>,
}

/// An actor whose handle is reserved, and not yet live.
pub(super) struct Loaded<A: Actor> {
    pub(super) handle: Handle<A>,
    pub(super) lease: OwnedLease<(), A::Event>,
    pub(super) body: Body<A>,
}

impl<A: Actor> Loaded<A> {
    /// Makes the handle live.
    pub(super) fn publish(self, level: LevelId) -> Arrival<A> {
        self.lease.publish();
        Arrival {
            handle: self.handle,
            level,
            body: self.body,
        }
    }
}

impl<A: Actor> Level<A> {
    /// The handles that the level's actors will have.
    #[must_use]
    pub fn directory(&self) -> &Directory<A> {
        &self.directory
    }
}

impl<A: Actor> fmt::Debug for Level<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Level")
            .field("id", &self.id)
            .field("actors", &self.actors.len())
            .finish_non_exhaustive()
    }
}

/// The handles of one level's actors, by name.
pub struct Directory<A>(pub(super) HashMap<String, Handle<A>>);

impl<A> Directory<A> {
    /// Returns the handle of the level's actor with this name.
    ///
    /// # Errors
    ///
    /// [`LoadError::UnknownName`] if there is none.
    pub fn resolve(&self, name: &str) -> Result<Handle<A>, LoadError> {
        match self.0.get(name) {
            Some(&handle) => Ok(handle),
            None => Err(LoadError::UnknownName(copy_of(name)?)),
        }
    }

    pub(super) fn with_room_for(names: usize) -> Result<Self, Error> {
        let mut map = HashMap::new();
        map.try_reserve(names).map_err(Error::out_of_memory)?;
        Ok(Self(map))
    }

    /// An actor's name for an error message, or its handle if it has none.
    pub(super) fn describe(&self, actor: Handle<A>) -> Result<String, Error> {
        if let Some((name, _)) = self.0.iter().find(|&(_, &handle)| handle == actor) {
            return copy_of(name);
        }
        let mut text = ArrayString::<32>::new();
        write!(text, "{actor:?}").expect("a handle takes at most 27 characters");
        copy_of(&text)
    }
}

impl<A> Clone for Directory<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A> fmt::Debug for Directory<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<A: Actor> WorldSpawner<A> {
    /// Makes a level out of named actors, on this thread, while the world goes on running.
    ///
    /// It reserves a slot and a handle for every actor, and then runs each one's
    /// [`post_load`](Actor::post_load), in order. The names are how the actors refer to each other.
    ///
    /// # Errors
    ///
    /// If the level does not fit, a name is used twice, a `post_load` fails, the world is gone or
    /// memory runs out. The actors are then dropped, and the world is as it was. A name that is not a
    /// `String` yet is converted by `Into`, which cannot report a lack of memory.
    pub fn load_level<N: Into<String>>(
        &self,
        actors: impl IntoIterator<Item = (N, A)>,
    ) -> Result<Level<A>, LoadError> {
        let mut names = Vec::<String>::new();
        let mut unplaced = Vec::new();
        for (name, actor) in actors {
            try_push(&mut names, name.into())?;
            try_push(&mut unplaced, actor)?;
        }
        let mut actors = self.reserve(unplaced)?;

        let mut directory = Directory::with_room_for(names.len())?;
        for (name, actor) in names.into_iter().zip(&actors) {
            if directory.0.contains_key(&name) {
                return Err(LoadError::DuplicateName(name));
            }
            directory.0.insert(name, actor.handle);
        }
        for actor in &mut actors {
            if let Err(cause) = actor.body.actor_mut().post_load(actor.handle, &directory) {
                let actor = directory.describe(actor.handle)?;
                return Err(LoadError::PostLoad { actor, cause });
            }
        }

        let mut lease = self.0.levels.acquire_owned()?;
        Ok(Level {
            world: self.clone(),
            id: LevelId(lease.handle()),
            lease,
            actors,
            directory,
        })
    }

    /// Gives every actor a slot and a handle, or gives none.
    fn reserve(&self, actors: Vec<A>) -> Result<Vec<Loaded<A>>, LoadError> {
        let count = actors.len();
        let does_not_fit = |room| LoadError::DoesNotFit {
            actors: count,
            room,
        };
        // Finding this out by trying would take every free slot from the running game for a moment.
        if let Some(max) = self.0.max {
            let stats = self.0.bodies.stats();
            let room = max.saturating_sub(stats.capacity - stats.idle);
            if room < count {
                return Err(does_not_fit(room));
            }
        }
        let mut loaded = room_for(count)?;
        for actor in actors {
            let body = Body::new(&self.0.bodies, actor).map_err(|error| match error {
                Error::Exhausted => does_not_fit(loaded.len()),
                error => error.into(),
            })?;
            let mut lease = self.0.timers.handles.acquire_owned()?;
            let handle = cast(lease.handle());
            loaded.push(Loaded {
                handle,
                lease,
                body,
            });
        }
        Ok(loaded)
    }
}
