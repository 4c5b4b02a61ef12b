//! Writing a snapshot in its stored form, and reading it back.

use std::iter;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::form::{self, FIELDS_IN_VERSION_1, Form, Owed, Timer, VERSION};
use super::{Saved, Snapshot, check};
use crate::NoEvent;
use crate::raw::{Image, Key, Phase, Skipped, Word, head_start};
use crate::stored::{Nanos, Versioned};
use crate::timer::{self, Entry, Kind, NEVER, RecordState, When, invoke_of};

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
        self.saved
            .write(self.objects.iter(), &self.events, serializer)
    }
}

impl Saved {
    /// Serialises the snapshot that this makes with these objects and events.
    pub(crate) fn write<S: Serializer>(
        &self,
        objects: impl Iterator<Item: Serialize>,
        events: &[impl Serialize],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        self.check_whole().map_err(ser::Error::custom)?;
        form_of(self, objects, |position| &events[position]).serialize(serializer)
    }
}

/// The form of a whole snapshot, given its objects in order and its events by position.
pub(super) fn form_of<T, E>(
    saved: &Saved,
    mut objects: impl Iterator<Item = T>,
    event: impl Fn(usize) -> E,
) -> Form<T, E> {
    let object = |()| objects.next().expect("a whole snapshot has every object");
    bare_form_of(saved).map(object, event)
}

/// The form without its objects, and with a position in place of each event.
fn bare_form_of(saved: &Saved) -> Form<(), usize> {
    let Saved { slots, timers, .. } = saved;
    let first_generation = slots.first_generation;
    // Free slots and records at the end are written as a count or a range wherever they can be, and not
    // listed, so that equal pools give equal forms.
    let (mut skipped_slots, mut skipped_records) = (slots.skipped, timers.skipped);
    let end = match slots.unmade {
        0 => skipped_slots.absorb(slots.len(), |index| slots.uses_if_vacant(index)),
        unmade => slots.len() + unmade,
    };
    let is_used = |&index: &u32| slots.word(index) != slots.untouched_word(index);
    let len = (0..end.min(slots.words.len() as u32))
        .rfind(is_used)
        .map_or(0, |last| last + 1);
    let records = skipped_records.absorb(timers.records.len() as u32, |index| {
        let record = timers.records[index as usize];
        let uses = record.uses.cast_signed() - head_start(index).cast_signed();
        (record.state == RecordState::Free).then_some(uses)
    });
    let records = &timers.records[..records as usize];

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
    let clocks = timers.paces.iter().map(|&(slot, pace)| form::Clock {
        slot,
        scale: pace.scale,
        held: pace.is_held,
        since: Nanos(pace.anchor),
        until: Nanos(pace.until),
        own: Nanos(pace.own),
    });
    let ages = slots.ages.iter().filter(|&&it| slots.word(it).is_live());
    let numbers = |Skipped { start, end, uses }| (start, end, uses).into();
    Form {
        version: VERSION,
        salt: saved.salt,
        first_generation,
        deterministic: saved.is_deterministic,
        now: Nanos(timers.now),
        advance_from: Nanos(timers.target),
        replaceable: slots.replaceable,
        generations: (0..len).map(generation).collect(),
        vacant: slots_with(|word| word.phase() == Some(Phase::Vacant) && word != Word::WORN_OUT),
        worn_out: slots_with(|word| word == Word::WORN_OUT),
        objects: iter::zip(slots_with(Image::has_object), iter::repeat(())).collect(),
        pending: slots.pending.iter().map(owed).collect(),
        record_uses: records.iter().map(|it| it.uses).collect(),
        ended_records: ended.map(|(index, _)| index).collect(),
        timers: in_firing_order(timers)
            .map(|it| timer_of(timers, it))
            .collect(),
        unused_idle: (end - len).into(),
        skipped_slots: numbers(skipped_slots),
        skipped_records: numbers(skipped_records),
        oldest_first: Vec::from_iter(ages.copied()).into(),
        clocks: Vec::from_iter(clocks).into(),
        settings: saved.settings,
    }
}

/// The saved timers, by their time on the pool's clock and then in the order of their ties. Then come
/// the frozen ones in that order for each slot, and those that never fire: lifespans by slot, and invokes
/// by record.
fn in_firing_order(image: &timer::Image) -> impl Iterator<Item = Entry> {
    let mut entries = image.entries.to_vec();
    entries.sort_by_cached_key(|&entry| {
        let (slot, pace) = image.owner_of(entry);
        let time = pace.map_or(entry.deadline, |pace| pace.pool_time(entry.deadline));
        if time < NEVER {
            (time, 0, 0)
        } else if entry.deadline < NEVER {
            (NEVER, slot, entry.deadline)
        } else if entry.kind() == Kind::Invoke {
            (u64::MAX, entry.index(), 0)
        } else {
            (NEVER + 1, slot, 0)
        }
    });
    entries.into_iter()
}

fn timer_of(image: &timer::Image, entry: Entry) -> Timer<usize> {
    let Some(position) = invoke_of(entry, &image.records) else {
        let slot = entry.index();
        let deadline = Nanos(entry.deadline);
        return Timer::Lifespan { slot, deadline };
    };
    let invoke = image.invokes[position];
    let when = match invoke.when {
        When::At(deadline) if invoke.is_on_beat => form::When::OnBeat(Nanos(deadline)),
        When::At(deadline) => form::When::At(Nanos(deadline)),
        When::Paused(delay) => form::When::Paused(Nanos(delay)),
        When::Over => unreachable!("an invoke that is over is not saved"),
    };
    let repeat = match invoke.repeat.period() {
        0 => form::Repeat::Once,
        period if invoke.repeat.coalesces() => form::Repeat::Coalesce(Nanos(period)),
        period => form::Repeat::CatchUp(Nanos(period)),
    };
    Timer::Invoke {
        slot: invoke.slot,
        record: invoke.record,
        when,
        repeat,
        event: position,
    }
}

impl<'de, T: Deserialize<'de>, E: Deserialize<'de>> Deserialize<'de> for Snapshot<T, E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = Form::<T, E>::deserialize(Versioned(deserializer, FIELDS_IN_VERSION_1))?;
        let damaged = |damage| de::Error::custom(format_args!("the snapshot is damaged: {damage}"));
        let (mut objects, mut events) = (Vec::with_capacity(form.objects.len()), Vec::new());
        let form = form.map(|object| objects.push(object), |event| events.push(event));
        let saved = check::saved(form).map_err(damaged)?;
        Ok(Self {
            saved,
            objects,
            events,
        })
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
