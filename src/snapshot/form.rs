//! The stored form of a snapshot, version 2. `docs/saving.md` describes it.
//!
//! Files that users have stored depend on every name here, and on the order of the fields and the
//! variants. A change needs a new version, and this one must still be read.

use serde::{Deserialize, Deserializer, Serialize};

use crate::stored::{self, Appended, Nanos};

pub(super) const VERSION: u32 = 2;

/// Version 1 ends with `timers`.
pub(super) const FIELDS_IN_VERSION_1: usize = 15;

/// `T` and `E` are an object and an event, or references to them.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Snapshot")]
pub(super) struct Form<T, E> {
    #[serde(deserialize_with = "known_version")]
    pub(super) version: u32,
    pub(super) salt: u32,
    pub(super) first_generation: u32,
    pub(super) deterministic: bool,
    pub(super) now: Nanos,
    pub(super) advance_from: Nanos,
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
    #[serde(default)]
    pub(super) unused_idle: Appended<u32>,
    #[serde(default)]
    pub(super) skipped_slots: Appended<Skipped>,
    #[serde(default)]
    pub(super) skipped_records: Appended<Skipped>,
    #[serde(default)]
    pub(super) oldest_first: Appended<Vec<u32>>,
    #[serde(default)]
    pub(super) clocks: Appended<Vec<Clock>>,
    #[serde(default)]
    pub(super) settings: Option<Settings>,
}

impl<T, E> Form<T, E> {
    /// Replaces the objects and the events, each in their order. Building a form and checking one need
    /// neither, so those are compiled once and not into each game.
    pub(super) fn map<U, F>(
        self,
        mut object: impl FnMut(T) -> U,
        mut event: impl FnMut(E) -> F,
    ) -> Form<U, F> {
        let objects = self
            .objects
            .into_iter()
            .map(|(slot, it)| (slot, object(it)));
        let timers = self.timers.into_iter().map(|timer| match timer {
            Timer::Lifespan { slot, deadline } => Timer::Lifespan { slot, deadline },
            Timer::Invoke {
                slot,
                record,
                when,
                repeat,
                event: it,
            } => Timer::Invoke {
                slot,
                record,
                when,
                repeat,
                event: event(it),
            },
        });
        Form {
            version: self.version,
            salt: self.salt,
            first_generation: self.first_generation,
            deterministic: self.deterministic,
            now: self.now,
            advance_from: self.advance_from,
            replaceable: self.replaceable,
            generations: self.generations,
            vacant: self.vacant,
            worn_out: self.worn_out,
            objects: objects.collect(),
            pending: self.pending,
            record_uses: self.record_uses,
            ended_records: self.ended_records,
            timers: timers.collect(),
            unused_idle: self.unused_idle,
            skipped_slots: self.skipped_slots,
            skipped_records: self.skipped_records,
            oldest_first: self.oldest_first,
            clocks: self.clocks,
            settings: self.settings,
        }
    }
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    stored::known_version(deserializer, "the snapshot")
}

/// The first index, the one after the last, and the uses that each has skipped.
pub(super) type Skipped = (u32, u32, u32);

/// The clock of an object whose time has been scaled.
#[derive(Serialize, Deserialize)]
pub(super) struct Clock {
    pub(super) slot: u32,
    pub(super) scale: f32,
    pub(super) held: bool,
    pub(super) since: Nanos,
    pub(super) until: Nanos,
    pub(super) own: Nanos,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Settings {
    pub(super) max: Option<u32>,
    pub(super) max_live: Option<u32>,
    pub(super) replace_oldest: bool,
    pub(super) growth: Growth,
    pub(super) manual_reclaim: bool,
    pub(super) waitable: bool,
    pub(super) by_value: bool,
    pub(super) has_hooks: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Growth {
    Off,
    Step(u32),
    Factor(f64),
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
        deadline: Nanos,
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
    At(Nanos),
    OnBeat(Nanos),
    Paused(Nanos),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Repeat {
    Once,
    CatchUp(Nanos),
    Coalesce(Nanos),
}
