//! Writing a snapshot in its stored form, and reading it back.

use std::iter;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::form::{self, Form, Owed, Timer, VERSION};
use super::{Saved, Snapshot, check};
use crate::NoEvent;
use crate::raw::{Image, Key, Phase, Word, initial_word};
use crate::timer::{self, Entry, Kind, NEVER, RecordState, SavedInvoke, SavedRecord, When};

impl<T, E> Snapshot<T, E> {
    /// Whether `key` names a live object, for the checks of a form that contains this one.
    pub(crate) fn has_live(&self, key: Key) -> bool {
        (self.saved.slots.words.get(key.index() as usize)).is_some_and(|word| word.is_live_as(key))
    }
}

/// Equal states give equal output. It fails for a snapshot that `snapshot_into` has left
/// incomplete.
impl<T: Serialize, E: Serialize> Serialize for Snapshot<T, E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.saved.check_whole().map_err(ser::Error::custom)?;
        let Saved { slots, timers, .. } = &self.saved;
        let first_generation = slots.first_generation;
        // What has never been used is left out at the end, so that equal pools give equal forms.
        let is_used = |&index: &u32| {
            slots.word(index) != initial_word(first_generation, index, Phase::Vacant)
        };
        let len = (0..slots.len()).rfind(is_used).map_or(0, |last| last + 1);
        let records = (0..timers.records.len())
            .rfind(|&index| timers.records[index] != SavedRecord::unused(index as u32))
            .map_or(&[][..], |last| &timers.records[..=last]);

        let slots_with =
            |test: fn(Word) -> bool| Vec::from_iter((0..len).filter(|&it| test(slots.word(it))));
        let generation = |slot| match slots.word(slot) {
            Word::WORN_OUT => check::last_generation(first_generation),
            word => word.generation(),
        };
        let owed = |&slot: &u32| match slots.word(slot).phase() {
            Some(Phase::Released) => (slot, Owed::Released),
            Some(Phase::Expired) => (slot, Owed::Expired),
            Some(Phase::Gated) => (slot, Owed::Ready),
            _ => (slot, Owed::Nothing),
        };
        let ended = iter::zip(0.., records).filter(|(_, it)| it.state == RecordState::Ended);
        let form = Form {
            version: VERSION,
            salt: self.saved.salt,
            first_generation,
            deterministic: self.saved.is_deterministic,
            now: timers.now,
            advance_from: timers.target,
            replaceable: slots.replaceable,
            generations: (0..len).map(generation).collect(),
            vacant: slots_with(|word| {
                word.phase() == Some(Phase::Vacant) && word != Word::WORN_OUT
            }),
            worn_out: slots_with(|word| word == Word::WORN_OUT),
            objects: iter::zip(slots_with(Image::has_object), &self.objects).collect(),
            pending: slots.pending.iter().map(owed).collect(),
            record_uses: records.iter().map(|it| it.uses).collect(),
            ended_records: ended.map(|(index, _)| index).collect(),
            timers: in_firing_order(timers)
                .map(|it| timer_of(timers, &self.events, it))
                .collect(),
        };
        form.serialize(serializer)
    }
}

/// The saved timers, by deadline and then in the order of their ties. Those that never fire come
/// last: lifespans by slot, and then invokes by record.
fn in_firing_order(image: &timer::Image) -> impl Iterator<Item = Entry> {
    let mut entries = image.entries.clone();
    entries.sort_by_key(|entry| match (entry.deadline, entry.kind()) {
        (deadline @ ..NEVER, _) => (deadline, 0),
        (_, Kind::Invoke) => (u64::MAX, entry.index()),
        _ => (NEVER, entry.index()),
    });
    entries.into_iter()
}

fn timer_of<'a, E>(image: &timer::Image, events: &'a [E], entry: Entry) -> Timer<&'a E> {
    let record = (entry.kind() == Kind::Invoke).then(|| image.records[entry.index() as usize]);
    let Some(RecordState::Set(position)) = record.map(|record| record.state) else {
        let (slot, deadline) = (entry.index(), entry.deadline);
        return Timer::Lifespan { slot, deadline };
    };
    let SavedInvoke {
        slot,
        record,
        when,
        is_on_beat,
        repeat,
        ..
    } = image.invokes[position as usize];
    let when = match when {
        When::At(deadline) if is_on_beat => form::When::OnBeat(deadline),
        When::At(deadline) => form::When::At(deadline),
        When::Paused(delay) => form::When::Paused(delay),
        When::Over => unreachable!("an invoke that is over is not saved"),
    };
    let repeat = match repeat.period() {
        0 => form::Repeat::Once,
        period if repeat.coalesces() => form::Repeat::Coalesce(period),
        period => form::Repeat::CatchUp(period),
    };
    let event = &events[position as usize];
    Timer::Invoke {
        slot,
        record,
        when,
        repeat,
        event,
    }
}

impl<'de, T: Deserialize<'de>, E: Deserialize<'de>> Deserialize<'de> for Snapshot<T, E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = Form::<T, E>::deserialize(deserializer)?;
        let damaged = |damage| de::Error::custom(format_args!("the snapshot is damaged: {damage}"));
        check::snapshot(form).map_err(damaged)
    }
}

/// There is no value to write. This lets a snapshot of a pool without invokes be stored.
impl Serialize for NoEvent {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        match *self {}
    }
}

/// It always fails.
impl<'de> Deserialize<'de> for NoEvent {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom(
            "the snapshot has an invoke, and this pool has no event type",
        ))
    }
}
