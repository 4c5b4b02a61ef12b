//! Turning a stored form, of which nothing is trusted, into valid images.
//!
//! It allocates only in proportion to lists that have been read already, so a small file cannot ask
//! for much memory.

use std::time::Duration;

use super::form::{self, Form, Owed, Timer};
use crate::raw::{self, INDEX_LIMIT, MAX_GENERATION, SavedSlot, Status};
use crate::timer::{
    self, END, MAX_USES, NEVER, Place, RecordState, Repeat, SavedInvoke, SavedLifespan,
    SavedRecord, When,
};

/// What is wrong, in words.
type Damage = String;

macro_rules! ensure {
    ($holds:expr, $($damage:tt)+) => {
        if !$holds {
            return Err(format!($($damage)+));
        }
    };
}

pub(super) fn images<T, E>(
    mut form: Form<T, E>,
) -> Result<(raw::Image<T>, timer::Image<E>), Damage> {
    let slots = slots(&form)?;
    let timers = timers(&mut form, &slots)?;
    let mut store = raw::Image {
        first_generation: form.first_generation,
        slots,
        untouched: 0,
        objects: form.objects.into_iter().map(|(_, object)| object).collect(),
        pending: form.pending.iter().map(|&(slot, _)| slot).collect(),
        replaceable: form.replaceable,
    };
    store.compact();
    Ok((store, timers))
}

fn slots<T, E>(form: &Form<T, E>) -> Result<Vec<SavedSlot>, Damage> {
    let (len, is_generation) = (form.generations.len(), |it| {
        (1..=MAX_GENERATION).contains(&it)
    });
    ensure!(
        len <= INDEX_LIMIT as usize,
        "it has {len} slots, which is more than a pool can"
    );
    ensure!(
        form.replaceable < INDEX_LIMIT,
        "{} objects are replaceable, which is more than a pool has",
        form.replaceable
    );
    ensure!(
        is_generation(form.first_generation),
        "the first generation, {}, is out of range",
        form.first_generation
    );
    let mut slots = Vec::with_capacity(len);
    for (slot, &generation) in form.generations.iter().enumerate() {
        ensure!(
            is_generation(generation),
            "the generation of slot {slot}, {generation}, is out of range"
        );
        slots.push(SavedSlot {
            generation,
            status: Status::Idle,
        });
    }

    let mut change = |slot: u32, from, to| {
        let saved = slots
            .get_mut(slot as usize)
            .ok_or_else(|| format!("slot {slot} is named, and there are only {len}"))?;
        ensure!(
            saved.status != Status::Idle || from == Status::Idle,
            "slot {slot} is owed a hook, and has no object"
        );
        ensure!(saved.status == from, "slot {slot} is named twice");
        saved.status = to;
        Ok(())
    };
    for &slot in &form.vacant {
        change(slot, Status::Idle, Status::Vacant)?;
    }
    for &slot in &form.worn_out {
        change(slot, Status::Idle, Status::WornOut)?;
        ensure!(
            form.generations[slot as usize] == last_generation(form.first_generation),
            "slot {slot} is worn out, and has generations left"
        );
    }
    for &(slot, _) in &form.objects {
        change(slot, Status::Idle, Status::Live)?;
    }
    for &(slot, owed) in &form.pending {
        match owed {
            Owed::Released => change(slot, Status::Live, Status::Released),
            Owed::Expired => change(slot, Status::Live, Status::Expired),
            Owed::Ready => change(slot, Status::Live, Status::Gated),
            Owed::Nothing => change(slot, Status::Idle, Status::Spent),
        }?;
    }
    ensure!(
        form.objects.is_sorted_by_key(|&(slot, _)| slot),
        "the objects are not in the order of their slots"
    );
    Ok(slots)
}

fn timers<T, E>(form: &mut Form<T, E>, slots: &[SavedSlot]) -> Result<timer::Image<E>, Damage> {
    let (now, target, records) = (form.now, form.advance_from, form.record_uses.len());
    ensure!(
        now <= target && target <= END,
        "the clock, at {now} and advancing from {target}, is out of range"
    );
    ensure!(
        records <= INDEX_LIMIT as usize,
        "it has {records} timer records, which is more than a pool can"
    );
    let mut image = timer::Image::default();
    (image.now, image.target) = (now, target);
    for (record, &uses) in form.record_uses.iter().enumerate() {
        ensure!(
            uses <= MAX_USES,
            "the uses of timer record {record}, {uses}, are out of range"
        );
        image.records.push(SavedRecord {
            uses,
            state: RecordState::Free,
        });
    }
    for &record in &form.ended_records {
        claim(&mut image.records, record, RecordState::Ended)?;
    }

    for timer in form.timers.drain(..) {
        let (Timer::Lifespan { slot, .. } | Timer::Invoke { slot, .. }) = timer;
        let is_live = slots
            .get(slot as usize)
            .is_some_and(|it| it.status == Status::Live);
        ensure!(is_live, "slot {slot} has a timer, and no live object");
        let place = match timer {
            Timer::Lifespan { deadline, .. } => {
                ensure!(
                    deadline <= NEVER,
                    "the deadline of slot {slot}, {deadline}, is out of range"
                );
                let (lifespans, index) = (&mut image.lifespans, slot as usize);
                lifespans.resize(lifespans.len().max(index + 1), SavedLifespan::NONE);
                ensure!(
                    lifespans[index].deadline().is_none(),
                    "slot {slot} has two lifespans"
                );
                lifespans[index] = SavedLifespan::new(deadline, slots[index].generation);
                Place::Lifespan(slot)
            }
            Timer::Invoke {
                record,
                when,
                repeat,
                event,
                ..
            } => {
                claim(&mut image.records, record, RecordState::Set)?;
                let (when, is_on_beat, repeat) = settings(record, when, repeat)?;
                image.invokes.push(SavedInvoke {
                    slot,
                    record,
                    when,
                    is_on_beat,
                    repeat,
                    event,
                });
                Place::Invoke(image.invokes.len() as u32 - 1)
            }
        };
        image.put_last(place);
    }
    Ok(image)
}

fn claim(records: &mut [SavedRecord], record: u32, state: RecordState) -> Result<(), Damage> {
    let len = records.len();
    let saved = records.get_mut(record as usize);
    let saved =
        saved.ok_or_else(|| format!("timer record {record} is named, and there are only {len}"))?;
    ensure!(
        saved.state == RecordState::Free,
        "timer record {record} is named twice"
    );
    ensure!(
        saved.uses < MAX_USES,
        "timer record {record} is named, and is worn out"
    );
    saved.state = state;
    Ok(())
}

fn settings(
    record: u32,
    when: form::When,
    repeat: form::Repeat,
) -> Result<(When, bool, Repeat), Damage> {
    let every = |period, coalesces| {
        ensure!(
            period <= NEVER,
            "the period of timer record {record}, {period} ns, is out of range"
        );
        let repeat = Repeat::every(Duration::from_nanos(period), coalesces);
        repeat.map_err(|_| {
            format!("the period of timer record {record}, {period} ns, is under the minimum")
        })
    };
    let repeat = match repeat {
        form::Repeat::Once => Repeat::ONCE,
        form::Repeat::CatchUp(period) => every(period, false)?,
        form::Repeat::Coalesce(period) => every(period, true)?,
    };
    let (form::When::At(time) | form::When::OnBeat(time) | form::When::Paused(time)) = when;
    ensure!(
        time <= NEVER,
        "the time of timer record {record}, {time}, is out of range"
    );
    let is_on_beat = matches!(when, form::When::OnBeat(_));
    ensure!(
        !is_on_beat || repeat.coalesces(),
        "timer record {record} is on a beat, and does not coalesce"
    );
    let when = if matches!(when, form::When::Paused(_)) {
        When::Paused(time)
    } else {
        When::At(time)
    };
    Ok((when, is_on_beat, repeat))
}

/// The generation in which a slot that began with `first` wears out.
fn last_generation(first: u32) -> u32 {
    if first == 1 {
        MAX_GENERATION
    } else {
        first - 1
    }
}
