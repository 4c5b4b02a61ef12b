//! Turning a stored form, of which nothing is trusted, into valid images.
//!
//! It allocates only in proportion to lists that have been read already, so a small file cannot ask
//! for much memory.

use std::time::Duration;

use super::Saved;
use super::form::{self, Form, Owed, Timer};
use crate::MAX_OBJECTS;
use crate::raw::util::heap;
use crate::raw::util::set::INDEX_LIMIT;
use crate::raw::{self, Lifespan, MAX_GENERATION, MOST_SKIPPED, Phase, Skipped, Word};
use crate::stored::{Damage, Nanos, ensure};
use crate::timer::{
    self, END, Entry, Kind, MAX_USES, NEVER, Pace, RecordState, Repeat, SavedInvoke, SavedRecord,
    When,
};

pub(super) fn saved(mut form: Form<(), ()>) -> Result<Saved, Damage> {
    let mut words = words(&form)?;
    let timers = timers(&mut form, &mut words)?;
    let unmade = form.unused_idle.take(form.version, "unused_idle")?;
    let end = (words.len() as u32).saturating_add(unmade);
    ensure!(
        unmade == 0 || end as usize <= MAX_OBJECTS,
        "{unmade} objects are idle and unused, which is more than a pool can have"
    );
    let skipped = form.skipped_slots.take(form.version, "skipped_slots")?;
    let ages = form.oldest_first.take(form.version, "oldest_first")?;
    check_ages(&ages, &words)?;
    let mut slots = raw::Image {
        first_generation: form.first_generation,
        words,
        untouched: 0,
        unmade,
        skipped: skipped_after(end, skipped, "slots")?,
        ages: ages.into_iter().collect(),
        objects: form.objects.len(),
        pending: form.pending.iter().map(|&(slot, _)| slot).collect(),
        replaceable: form.replaceable,
    };
    slots.compact();
    Ok(Saved {
        salt: form.salt,
        is_deterministic: form.deterministic,
        settings: form.settings,
        is_whole: true,
        slots,
        timers,
    })
}

fn words(form: &Form<(), ()>) -> Result<heap::Vec<Word>, Damage> {
    let len = form.generations.len();
    let is_generation = |it| (1..=MAX_GENERATION).contains(&it);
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
    let mut words = heap::Vec::default();
    words.reserve_exact(len);
    for (slot, &generation) in form.generations.iter().enumerate() {
        ensure!(
            is_generation(generation),
            "the generation of slot {slot}, {generation}, is out of range"
        );
        words.push(Word::new(generation, Phase::Idle));
    }

    // Every slot starts idle, and each list of the form moves its slots on. A phase of `None` is live.
    let mut change = |slot: u32, from: Option<Phase>, to: Option<Phase>| {
        let word = words
            .get_mut(slot as usize)
            .ok_or_else(|| format!("slot {slot} is named, and there are only {len}"))?;
        ensure!(
            word.phase() != Some(Phase::Idle) || from.is_some(),
            "slot {slot} is owed a hook, and has no object"
        );
        ensure!(word.phase() == from, "slot {slot} is named twice");
        *word = to.map_or(word.published(Lifespan::None), |to| word.with_phase(to));
        Ok(())
    };
    let idle = Some(Phase::Idle);
    for &slot in form.vacant.iter().chain(&form.worn_out) {
        change(slot, idle, Some(Phase::Vacant))?;
    }
    for &(slot, _) in &form.objects {
        change(slot, idle, None)?;
    }
    for &(slot, owed) in &form.pending {
        match owed {
            Owed::Released => change(slot, None, Some(Phase::Released)),
            Owed::Expired => change(slot, None, Some(Phase::Expired)),
            Owed::Ready => change(slot, None, Some(Phase::Gated)),
            Owed::Nothing => change(slot, idle, Some(Phase::Spent)),
        }?;
    }
    for &slot in &form.worn_out {
        ensure!(
            form.generations[slot as usize] == last_generation(form.first_generation),
            "slot {slot} is worn out, and has generations left"
        );
        words[slot as usize] = Word::WORN_OUT;
    }
    ensure!(
        form.objects.is_sorted_by_key(|&(slot, _)| slot),
        "the objects are not in the order of their slots"
    );
    Ok(words)
}

/// Checks a range of skipped slots or records, which must come after the `len` that the form lists.
fn skipped_after(
    len: u32,
    (start, end, uses): form::Skipped,
    what: &str,
) -> Result<Skipped, Damage> {
    ensure!(
        (start, end, uses) == (0, 0, 0) || len <= start && start < end && end <= INDEX_LIMIT,
        "the skipped {what}, from {start} to {end}, are out of range"
    );
    ensure!(
        uses <= MOST_SKIPPED,
        "the uses of the skipped {what}, {uses}, are out of range"
    );
    Ok(Skipped { start, end, uses }.from(len))
}

fn is_live(words: &[Word], slot: u32) -> bool {
    words.get(slot as usize).is_some_and(|word| word.is_live())
}

fn check_ages(ages: &[u32], words: &[Word]) -> Result<(), Damage> {
    let mut sorted = ages.to_vec();
    sorted.sort_unstable();
    for (position, &slot) in sorted.iter().enumerate() {
        ensure!(
            is_live(words, slot),
            "slot {slot} has an age, and no live object"
        );
        ensure!(
            sorted.get(position + 1) != Some(&slot),
            "slot {slot} has two ages"
        );
    }
    Ok(())
}

fn paces(clocks: Vec<form::Clock>, words: &[Word]) -> Result<heap::Vec<(u32, Pace)>, Damage> {
    ensure!(
        clocks.is_sorted_by(|a, b| a.slot < b.slot),
        "the clocks are not in the order of their slots, or a slot has two"
    );
    let pace = |clock: form::Clock| {
        let form::Clock { slot, scale, .. } = clock;
        ensure!(
            is_live(words, slot),
            "slot {slot} has a clock, and no live object"
        );
        ensure!(
            Pace::is_valid_scale(scale),
            "the time scale of slot {slot}, {scale}, is out of range"
        );
        let pace = Pace {
            scale,
            is_held: clock.held,
            until: clock.until.0,
            anchor: clock.since.0,
            own: clock.own.0,
        };
        ensure!(
            pace.until <= NEVER && pace.anchor.max(pace.own) <= END,
            "a time in the clock of slot {slot} is out of range"
        );
        Ok((slot, pace))
    };
    clocks.into_iter().map(pace).collect()
}

/// Moves the timers out of the form, and sets the timer bits of `words`.
fn timers(form: &mut Form<(), ()>, words: &mut [Word]) -> Result<timer::Image, Damage> {
    let (now, target) = (form.now.0, form.advance_from.0);
    let records = form.record_uses.len();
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
    let skipped = form.skipped_records.take(form.version, "skipped_records")?;
    image.skipped = skipped_after(records as u32, skipped, "timer records")?;
    image.paces = paces(form.clocks.take(form.version, "clocks")?, words)?;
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
        let word = words.get_mut(slot as usize).filter(|word| word.is_live());
        let word = word.ok_or_else(|| format!("slot {slot} has a timer, and no live object"))?;
        let entry = match timer {
            Timer::Lifespan { deadline, .. } => {
                let Nanos(deadline) = deadline;
                ensure!(
                    deadline <= NEVER,
                    "the deadline of slot {slot}, {deadline}, is out of range"
                );
                ensure!(!word.has_lifespan(), "slot {slot} has two lifespans");
                *word = word.with_lifespan(Lifespan::Original);
                Entry::original(deadline, word.key(slot))
            }
            Timer::Invoke {
                record,
                when,
                repeat,
                ..
            } => {
                let state = RecordState::Set(image.invokes.len() as u32);
                claim(&mut image.records, record, state)?;
                let invoke = invoke(slot, record, when, repeat)?;
                image.invokes.push(invoke);
                *word = word.with_invokes();
                Entry::new(invoke.when.deadline(), Kind::Invoke, record, 0)
            }
        };
        image.entries.push(entry);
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

fn invoke(
    slot: u32,
    record: u32,
    when: form::When,
    repeat: form::Repeat,
) -> Result<SavedInvoke, Damage> {
    let every = |Nanos(period), coalesces| {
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
    let Nanos(time) = time;
    ensure!(
        time <= NEVER,
        "the time of timer record {record}, {time}, is out of range"
    );
    let is_on_beat = matches!(when, form::When::OnBeat(_));
    ensure!(
        !is_on_beat || repeat != Repeat::ONCE,
        "timer record {record} is on a beat, and does not repeat"
    );
    let when = match when {
        form::When::Paused(_) => When::Paused(time),
        _ => When::At(time),
    };
    Ok(SavedInvoke {
        slot,
        record,
        when,
        is_on_beat,
        repeat,
        has_entry: true,
    })
}

/// The generation in which a slot that began with `first` wears out.
pub(super) fn last_generation(first: u32) -> u32 {
    if first == 1 {
        MAX_GENERATION
    } else {
        first - 1
    }
}
