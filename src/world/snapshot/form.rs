//! The stored form of a world, version 1. `docs/saving-worlds.md` describes it.
//!
//! Files that users have stored depend on every name here, and on the order of the fields. A change
//! needs a new version, and this one must still be read.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::progress::Progress;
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
    #[serde(rename = "origin")]
    pub(super) progress: Progress,
    pub(super) waiting: Option<Waiting>,
    pub(super) actor: A,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    pub(super) lifespan: Option<u64>,
    pub(super) paused: Vec<TimerId>,
}

/// The field is a level's id in every save of release 0.2. No id is below 2³², so those numbers are
/// free to state an actor's progress.
impl Serialize for Progress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(match *self {
            Self::Mailed => 1,
            Self::NotBegun => 2,
            Self::Begun { late_components } => 3 + late_components as u64,
            Self::Unstated(level) => level.0.to_bits(),
        })
    }
}

impl<'de> Deserialize<'de> for Progress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let level = LevelId::deserialize(deserializer)?;
        Ok(match u32::try_from(level.0.to_bits()) {
            Ok(1) => Self::Mailed,
            Ok(0 | 2) => Self::NotBegun,
            Ok(number) => Self::Begun {
                late_components: number as usize - 3,
            },
            Err(_) => Self::Unstated(level),
        })
    }
}
