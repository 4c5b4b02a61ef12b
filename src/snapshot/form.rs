//! The stored form of a snapshot, version 1. `docs/saving.md` describes it.
//!
//! Files that users have stored depend on every name here, and on the order of the fields and the
//! variants. A change needs a new version, and this one must still be read.

use serde::{Deserialize, Deserializer, Serialize, de};

pub(super) const VERSION: u32 = 1;

/// `T` and `E` are an object and an event, or references to them.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Snapshot")]
pub(super) struct Form<T, E> {
    /// It comes first, so that a newer version is reported as such before any other field is
    /// misread.
    #[serde(deserialize_with = "known_version")]
    pub(super) version: u32,
    pub(super) salt: u32,
    pub(super) first_generation: u32,
    pub(super) deterministic: bool,
    pub(super) now: u64,
    pub(super) advance_from: u64,
    pub(super) replaceable: u32,
    pub(super) generations: Vec<u32>,
    pub(super) vacant: Vec<u32>,
    pub(super) worn_out: Vec<u32>,
    /// Each object with its slot's index. The index also makes each element take at least a byte,
    /// even if `T` takes none, so a forged length cannot outrun the input.
    pub(super) objects: Vec<(u32, T)>,
    pub(super) pending: Vec<(u32, Owed)>,
    pub(super) record_uses: Vec<u32>,
    pub(super) ended_records: Vec<u32>,
    pub(super) timers: Vec<Timer<E>>,
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(de::Error::custom(format_args!(
            "the snapshot is in format version {other}, and this release of bandolier reads version {VERSION}"
        ))),
    }
}

/// The first hook that a pending object has yet to get.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Owed {
    Released,
    Expired,
    Ready,
    Nothing,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Timer<E> {
    Lifespan {
        slot: u32,
        deadline: u64,
    },
    Invoke {
        slot: u32,
        record: u32,
        when: When,
        repeat: Repeat,
        event: E,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum When {
    At(u64),
    OnBeat(u64),
    Paused(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Repeat {
    Once,
    CatchUp(u64),
    Coalesce(u64),
}
