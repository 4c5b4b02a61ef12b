//! Writing a snapshot in its stored form, and reading it back.

use std::iter;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::form::{self, Form, Owed, Timer, VERSION};
use super::{Snapshot, check};
use crate::NoEvent;
use crate::raw::{Key, Status};
use crate::timer::{self, NEVER, Place, RecordState, SavedInvoke, When};

impl<T, E> Snapshot<T, E> {
    /// Whether `key` names a live object, for the checks of a form that contains this one.
    pub(crate) fn has_live(&self, key: Key) -> bool {
        let slot = self.store.slot(key.index());
        slot.status == Status::Live && slot.generation == key.generation()
    }
}

/// Equal states give equal output. It fails for a snapshot that `snapshot_into` has left
/// incomplete.
impl<T: Serialize, E: Serialize> Serialize for Snapshot<T, E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.check_whole().map_err(ser::Error::custom)?;
        let Self { store, timers, .. } = self;
        let slots_with = |test: fn(Status) -> bool| -> Vec<u32> {
            let slots = (0..)
                .zip(&store.slots)
                .filter(|(_, slot)| test(slot.status));
            slots.map(|(index, _)| index).collect()
        };
        let owed = |&slot: &u32| match store.slot(slot).status {
            Status::Released => (slot, Owed::Released),
            Status::Expired => (slot, Owed::Expired),
            Status::Gated => (slot, Owed::Ready),
            _ => (slot, Owed::Nothing),
        };
        let ended = (0..)
            .zip(&timers.records)
            .filter(|(_, it)| it.state == RecordState::Ended);
        let form = Form {
            version: VERSION,
            salt: self.salt,
            first_generation: store.first_generation,
            deterministic: self.is_deterministic,
            now: timers.now,
            advance_from: timers.target,
            replaceable: store.replaceable,
            generations: (0..store.len())
                .map(|slot| store.slot(slot).generation)
                .collect(),
            vacant: slots_with(|status| status == Status::Vacant),
            worn_out: slots_with(|status| status == Status::WornOut),
            objects: iter::zip(slots_with(Status::has_object), &store.objects).collect(),
            pending: store.pending.iter().map(owed).collect(),
            record_uses: timers.records.iter().map(|it| it.uses).collect(),
            ended_records: ended.map(|(index, _)| index).collect(),
            timers: in_firing_order(timers)
                .map(|place| timer_at(timers, place))
                .collect(),
        };
        form.serialize(serializer)
    }
}

/// The saved timers, by deadline and then in the order of their ties. Those that never fire come
/// last: lifespans by slot, and then invokes by record.
fn in_firing_order<E>(image: &timer::Image<E>) -> impl Iterator<Item = Place> {
    let never = |&place: &Place| image.deadline(place).is_none_or(|it| it >= NEVER);
    let mut places: Vec<Place> = (image.in_order().chain(image.places().filter(never))).collect();
    places.sort_by_key(|&place| match (image.deadline(place), place) {
        (Some(deadline @ ..NEVER), _) => (deadline, 0),
        (_, Place::Lifespan(slot)) => (NEVER, slot),
        (_, Place::Invoke(position)) => (u64::MAX, image.invokes[position as usize].record),
    });
    places.into_iter()
}

fn timer_at<E>(image: &timer::Image<E>, place: Place) -> Timer<&E> {
    match place {
        Place::Lifespan(slot) => {
            let deadline = image.lifespans[slot as usize].deadline;
            Timer::Lifespan { slot, deadline }
        }
        Place::Invoke(position) => {
            let &SavedInvoke {
                slot,
                record,
                when,
                is_on_beat,
                repeat,
                ref event,
            } = &image.invokes[position as usize];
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
            Timer::Invoke {
                slot,
                record,
                when,
                repeat,
                event,
            }
        }
    }
}

impl<'de, T: Deserialize<'de>, E: Deserialize<'de>> Deserialize<'de> for Snapshot<T, E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = Form::<T, E>::deserialize(deserializer)?;
        let (salt, is_deterministic) = (form.salt, form.deterministic);
        let damaged = |damage| de::Error::custom(format_args!("the snapshot is damaged: {damage}"));
        let (store, timers) = check::images(form).map_err(damaged)?;
        Ok(Self {
            salt,
            is_deterministic,
            is_whole: true,
            store,
            timers,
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
