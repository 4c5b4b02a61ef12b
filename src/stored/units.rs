//! Storing a pool of units, such as a world has for its handles and its level ids.
//!
//! Nobody trims those pools, and their idle objects are worth nothing. So both ways, a snapshot loses all
//! that follows its last object and its last invoke. That keeps a save from growing with a past peak, and
//! a file from sizing the pool by a number that it only claims.

use std::fmt;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::arrears;
use crate::Snapshot;
use crate::raw::{self, Phase, Word, head_start};
use crate::timer::{self, MAX_USES, RecordState};

/// Stands for `()`, which TOML cannot write, and which serde does not read back from a buffer of CBOR. In
/// a human-readable format it is 0, and in version 1 it was always a unit.
#[derive(Clone)]
pub(crate) struct Unit;

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_u8(0),
            false => serializer.serialize_unit(),
        }
    }
}

impl<'de> Deserialize<'de> for Unit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(Self),
            false => deserializer.deserialize_unit(Self),
        }
    }
}

impl Visitor<'_> for Unit {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0 or a unit, for the object of a handle")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self, E> {
        match number {
            0 => Ok(self),
            _ => Err(E::invalid_value(Unexpected::Unsigned(number), &self)),
        }
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self, E> {
        match number {
            0 => Ok(self),
            _ => Err(E::invalid_value(Unexpected::Signed(number), &self)),
        }
    }
}

impl<E> Snapshot<(), E> {
    /// The trimmed copy that is written in place of this.
    pub(crate) fn to_stored(&self) -> Snapshot<Unit, &E> {
        let mut saved = self.saved.clone();
        trim_slots(&mut saved.slots);
        trim_records(&mut saved.timers);
        Snapshot {
            saved,
            objects: vec![Unit; self.objects.len()],
            events: self.events.iter().collect(),
        }
    }
}

impl<E> Snapshot<Unit, E> {
    /// Makes a snapshot that has been read ready to load: trims it, and limits its overdue timers.
    pub(crate) fn into_units(mut self) -> Snapshot<(), E> {
        trim_slots(&mut self.saved.slots);
        trim_records(&mut self.saved.timers);
        arrears::limit(&mut self.saved.timers);
        Snapshot {
            saved: self.saved,
            objects: vec![(); self.objects.len()],
            events: self.events,
        }
    }
}

/// Does to the slots after the last in use what `trim` would. A valid image stays valid.
fn trim_slots(slots: &mut raw::Image) {
    (slots.untouched, slots.unmade, slots.replaceable) = (0, 0, 0);
    let is_free = |word: &Word| {
        matches!(word.phase(), Some(Phase::Idle | Phase::Vacant)) && *word != Word::WORN_OUT
    };
    let last = slots.words.iter().rposition(|word| !is_free(word));
    let (start, end) = (last.map_or(0, |last| last + 1), slots.words.len());
    for word in &mut slots.words[start..] {
        *word = word.with_phase(Phase::Vacant);
    }
    let uses = |slot| slots.uses_if_vacant(slot).expect("it has been made vacant");
    if let Some(level) = slots.skipped.levelled(start as u32..end as u32, uses) {
        slots.skipped = level.from(start as u32);
        slots.words.truncate(start);
    }
}

/// Frees the records of the invokes that are over, and then drops the free records at the end, as
/// `trim_slots` does for slots.
fn trim_records(timers: &mut timer::Image) {
    let records = &mut timers.records;
    for record in records.iter_mut() {
        if record.state == RecordState::Ended {
            record.uses = MAX_USES.min(record.uses + 1);
            record.state = RecordState::Free;
        }
    }
    let last = records.iter().rposition(|it| it.state != RecordState::Free);
    let (start, end) = (last.map_or(0, |last| last + 1), records.len());
    let uses = |it: u32| records[it as usize].uses.cast_signed() - head_start(it).cast_signed();
    if let Some(level) = timers.skipped.levelled(start as u32..end as u32, uses) {
        timers.skipped = level.from(start as u32);
        records.truncate(start);
    }
}
