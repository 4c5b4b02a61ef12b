//! The stored form of a world, version 2, and what differs in version 1. `docs/saving-worlds.md`
//! describes them.
//!
//! Files that users have stored depend on every name here, and on the order of the fields and the
//! variants, here and in the types from `image.rs`. A change needs a new version, and these must
//! still be read.

use serde::{Deserialize, Deserializer, Serialize};

use super::image::{Progress, SavedActor, SavedLevel};
use crate::stored::{self, Nanos, Unit};
use crate::world::{LevelId, cast};
use crate::{Handle, Snapshot, TimerId};

/// A handle of any type is stored alike.
pub(super) type AnyHandle = Handle<()>;

/// `X` is an actor, `N` and `L` are the snapshots of the two pools, and `S` is a string. They are borrowed
/// for writing, and owned for reading.
#[derive(Serialize, Deserialize)]
#[serde(rename = "WorldSnapshot")]
pub(super) struct Form<X, N, L, S> {
    pub(super) version: Version,
    pub(super) has_begun_play: bool,
    pub(super) handles: N,
    pub(super) level_ids: L,
    pub(super) map: LevelId,
    pub(super) levels: Vec<SavedLevel>,
    pub(super) directories: Vec<Directory<S>>,
    pub(super) actors: Vec<X>,
    pub(super) owners: Vec<(AnyHandle, AnyHandle)>,
}

/// The fields of [`Form`], in order.
pub(super) const FIELDS: &[&str] = &[
    "version",
    "has_begun_play",
    "handles",
    "level_ids",
    "map",
    "levels",
    "directories",
    "actors",
    "owners",
];

/// A form of either version that has been read, and has yet to be checked.
pub(super) type ReadForm<A, E> = Form<ReadActor<A>, Snapshot<Unit, E>, Snapshot<Unit>, String>;

#[derive(Clone, Copy, Serialize)]
#[serde(transparent)]
pub(super) struct Version(pub(super) u32);

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        stored::known_version(deserializer, "the saved world").map(Self)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Directory<S> {
    pub(super) level: LevelId,
    pub(super) names: Vec<(S, AnyHandle)>,
}

#[derive(Deserialize)]
#[serde(rename = "SavedActor")]
pub(super) struct ActorOfVersion1<A> {
    handle: AnyHandle,
    level: LevelId,
    origin: LevelId,
    waiting: Option<Waiting>,
    actor: A,
}

/// What version 1 kept of a hidden actor's timers. In its pool, the actor had no lifespan and all its
/// invokes were paused.
#[derive(Deserialize)]
pub(super) struct Waiting {
    pub(super) lifespan: Option<Nanos>,
    /// The invokes that the user had paused.
    pub(super) paused: Vec<TimerId>,
}

/// An actor with the fields of both versions.
#[derive(Deserialize)]
#[serde(rename = "SavedActor")]
pub(super) struct ReadActor<A> {
    pub(super) handle: AnyHandle,
    pub(super) level: LevelId,
    #[serde(default, deserialize_with = "present")]
    pub(super) progress: Option<Progress>,
    #[serde(default, deserialize_with = "present")]
    pub(super) origin: Option<LevelId>,
    pub(super) waiting: Option<Waiting>,
    pub(super) actor: A,
}

/// Reads a field that may be missing, and is not written as an option.
fn present<'de, D: Deserializer<'de>, X: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<X>, D::Error> {
    X::deserialize(deserializer).map(Some)
}

impl<A> From<SavedActor<A>> for ReadActor<A> {
    fn from(saved: SavedActor<A>) -> Self {
        Self {
            handle: cast(saved.handle),
            level: saved.level,
            progress: Some(saved.progress),
            origin: None,
            waiting: None,
            actor: saved.actor,
        }
    }
}

impl<A> From<ActorOfVersion1<A>> for ReadActor<A> {
    fn from(saved: ActorOfVersion1<A>) -> Self {
        Self {
            handle: saved.handle,
            level: saved.level,
            progress: None,
            origin: Some(saved.origin),
            waiting: saved.waiting,
            actor: saved.actor,
        }
    }
}
