//! The stored form of a world, version 1. `docs/saving-worlds.md` describes it.
//!
//! Files that users have stored depend on every name here, and on the order of the fields. A change
//! needs a new version, and this one must still be read.

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::world::{Actor, LevelId};
use crate::{Handle, Snapshot, TimerId};

pub(super) const VERSION: u32 = 1;

/// A handle of any type is stored alike.
pub(super) type Name = Handle<()>;

/// The parameters are an actor, the two pools and a text, or references to them.
#[derive(Serialize, Deserialize)]
#[serde(rename = "WorldSnapshot")]
pub(super) struct Form<A, N, L, S> {
    /// It comes first, so that a later form is named as such before any of it is misread.
    #[serde(deserialize_with = "known_version")]
    pub(super) version: u32,
    pub(super) has_begun_play: bool,
    pub(super) handles: N,
    pub(super) level_ids: L,
    pub(super) map: LevelId,
    pub(super) levels: Vec<Level>,
    pub(super) directories: Vec<Directory<S>>,
    pub(super) actors: Vec<SavedActor<A>>,
    pub(super) owners: Vec<(Name, Name)>,
}

pub(super) type OwnedForm<A> = Form<A, Snapshot<(), <A as Actor>::Event>, Snapshot<()>, String>;

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(de::Error::custom(format_args!(
            "the saved world is in format version {other}, and this release of bandolier reads version {VERSION}"
        ))),
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Level {
    pub(super) id: LevelId,
    pub(super) hidden: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Directory<S> {
    pub(super) level: LevelId,
    pub(super) names: Vec<(S, Name)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedActor<A> {
    pub(super) handle: Name,
    pub(super) level: LevelId,
    pub(super) origin: LevelId,
    pub(super) waiting: Option<Waiting>,
    pub(super) actor: A,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    pub(super) lifespan: Option<u64>,
    pub(super) paused: Vec<TimerId>,
}
