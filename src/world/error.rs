//! Why a call on a world failed, where the pool's own errors do not say it.

use std::{error, fmt};

use crate::Error;

/// Why a level or a snapshot could not be loaded, or a level added to a world. The world is as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadError {
    /// The level would take the world over its [`max`](super::WorldBuilder::max).
    #[non_exhaustive]
    DoesNotFit {
        /// How many actors the level has.
        actors: usize,
        /// How many more the world could hold.
        room: usize,
    },
    /// Two of the level's actors have this name.
    DuplicateName(String),
    /// None of the level's actors has this name.
    UnknownName(String),
    /// An actor's [`post_load`](super::Actor::post_load) failed.
    #[non_exhaustive]
    PostLoad {
        /// The name of the actor.
        actor: String,
        /// What it returned.
        cause: Box<dyn error::Error + Send + Sync>,
    },
    /// An actor's [`post_restore`](super::Actor::post_restore) failed.
    #[non_exhaustive]
    PostRestore {
        /// The name of the actor in its level, or its handle if it has none.
        actor: String,
        /// What it returned.
        cause: Box<dyn error::Error + Send + Sync>,
    },
    /// The level was loaded for another world.
    WrongWorld,
    /// The call came from an `end_play` hook while the world was travelling or quitting.
    LeavingMap,
    /// The world is gone, or memory ran out.
    Pool(Error),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DoesNotFit { actors, room } => {
                write!(
                    f,
                    "the level has {actors} actors, but the world has room for {room}"
                )
            }
            Self::DuplicateName(name) => write!(f, "two actors are named {name:?}"),
            Self::UnknownName(name) => write!(f, "the level has no actor named {name:?}"),
            Self::PostLoad { actor, cause } | Self::PostRestore { actor, cause } => {
                write!(f, "actor {actor:?} failed to load: {cause}")
            }
            Self::WrongWorld => f.write_str("the level was loaded for another world"),
            Self::LeavingMap => f.write_str("the world is in the middle of leaving its map"),
            Self::Pool(error) => error.fmt(f),
        }
    }
}

impl error::Error for LoadError {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        match self {
            // The cause itself is part of the message, so the chain goes on below it.
            Self::PostLoad { cause, .. } | Self::PostRestore { cause, .. } => cause.source(),
            _ => None,
        }
    }
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Pool(error)
    }
}

/// Why a level could not be hidden or shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LevelError {
    /// The level has been unloaded, or is being.
    NotLoaded,
    /// The level is the map, which cannot be hidden.
    IsMap,
    /// Memory ran out half-way. Each [`tick`](super::World::tick) tries to do the rest.
    OutOfMemory,
}

impl fmt::Display for LevelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotLoaded => "the level is not loaded",
            Self::IsMap => "the map cannot be hidden, only a streamed level",
            Self::OutOfMemory => {
                "out of memory: later ticks will finish hiding or showing the level"
            }
        })
    }
}

impl error::Error for LevelError {}

/// Why an actor could not be given an owner. It keeps the one that it had.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OwnerError {
    /// One of the two actors is dead, or is a worker's spawn that has yet to enter.
    Stale,
    /// The actor would own itself, directly or through others.
    Cycle,
}

impl fmt::Display for OwnerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stale => "the actor or its owner is dead, or has yet to enter the world",
            Self::Cycle => "that would be a cycle: the actor would own itself",
        })
    }
}

impl error::Error for OwnerError {}
