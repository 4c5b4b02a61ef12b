//! What a snapshot keeps of the timers, and how the driver saves and loads that.
//!
//! Other threads may go on setting timers during a save. The words that the store has saved decide
//! which objects have a lifespan, and one reading of each record decides about its invoke. The wheel
//! only says in which order those come.

use super::driver::{Driven, Driver};
use super::entry::{Entry, Kind};
use super::lifespan::{self, CANCELLED};
use super::pace::Pace;
use super::record::{Hint, Link, MAX_USES, Phase, Repeat, State, When};
use super::records::{Graveyard, RecordRef};
use super::wheel::Demand;
use crate::error::Error;
use crate::raw::util::heap::Vec;
use crate::raw::util::set::BLOCK;
use crate::raw::{
    self, Column, Count, FirstPanic, Key, Lifespan, Loader, PAGE, Saver, Skipped, head_start,
};
use crate::sync::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RecordState {
    Free,
    /// Its invoke is over, and the next advance frees it.
    Ended,
    /// It has the invoke at this position.
    Set(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct SavedRecord {
    pub(crate) uses: u32,
    pub(crate) state: RecordState,
}

impl SavedRecord {
    /// A record that has never been used.
    fn unused(index: u32, skipped: Skipped) -> Self {
        let (uses, state) = (head_start(index) + skipped.at(index), RecordState::Free);
        Self { uses, state }
    }
}

/// Its event is kept beside the image, at the same position.
#[derive(Clone, Copy)]
pub(crate) struct SavedInvoke {
    pub(crate) slot: u32,
    pub(crate) record: u32,
    /// It is not `Over`.
    pub(crate) when: When,
    /// Whether it repeats, and its deadline may have skipped beats.
    pub(crate) is_on_beat: bool,
    pub(crate) repeat: Repeat,
    /// Whether it is in [`Image::entries`] yet. Only saving uses it.
    pub(crate) has_entry: bool,
}

/// A pool's clock and timers.
///
/// It is *valid* beside an image of a store if each timer belongs to a slot that is live there, whose
/// word says so, the records that are set match the invokes one to one, and no time is beyond its
/// limit.
#[derive(Clone, Default)]
pub(crate) struct Image {
    pub(crate) now: u64,
    /// What the next advance counts from. It is after `now` only if the last one was paused, or ended
    /// in a panic.
    pub(crate) target: u64,
    pub(crate) records: Vec<SavedRecord>,
    /// The free records after those that start ahead.
    pub(crate) skipped: Skipped,
    /// Each object's are linked in this order, so that a duplicate cancels and reuses them as its
    /// original does.
    pub(crate) invokes: Vec<SavedInvoke>,
    /// The live objects whose time has been scaled, by slot.
    pub(crate) paces: Vec<(u32, Pace)>,
    /// One for each timer, and ties in the order of their firing. A lifespan's is `Original`. An
    /// invoke's has no stamp, and the deadline [`NEVER`](super::time::NEVER) if it is paused. Deadlines are on the objects'
    /// own clocks.
    pub(crate) entries: Vec<Entry>,
}

fn pace_in(paces: &[(u32, Pace)], slot: u32) -> Option<Pace> {
    let position = paces.binary_search_by_key(&slot, |it| it.0).ok()?;
    Some(paces[position].1)
}

/// The position of an entry's invoke in a valid image, or `None` if the entry is a lifespan's.
pub(crate) fn invoke_of(entry: Entry, records: &[SavedRecord]) -> Option<usize> {
    if entry.kind() != Kind::Invoke {
        return None;
    }
    match records[entry.index() as usize].state {
        RecordState::Set(position) => Some(position as usize),
        _ => unreachable!("the record of an entry is set"),
    }
}

impl Image {
    /// The slot of the object of one of its entries, and that object's pace if it has one.
    pub(crate) fn owner_of(&self, entry: Entry) -> (u32, Option<Pace>) {
        let invoke = invoke_of(entry, &self.records);
        let slot = invoke.map_or(entry.index(), |position| self.invokes[position].slot);
        (slot, pace_in(&self.paces, slot))
    }
}

impl Driver<'_> {
    /// Overwrites `image`. It also leaves out of `slots` the objects that a racing release has taken
    /// some invokes from, and corrects the lifespan bits of the others.
    ///
    /// # Safety
    ///
    /// The store must have stayed frozen and pinned since it wrote `slots`, and `saver` must be for its
    /// type of event.
    pub(crate) unsafe fn save(
        &mut self,
        (slots, image): (&mut raw::Image, &mut Image),
        saver: &mut dyn Saver,
    ) -> Result<(), Error> {
        let pool = self.pool;
        let records = &pool.timers.records;
        (image.now, image.target) = (self.pool.timers.clock.nanos(), self.state.target);
        self.save_invokes(slots, image)?;
        self.state.is_paused = false;
        self.receive_all();
        self.save_paces(slots, image)?;
        self.save_entries(slots, image)?;
        for (position, record) in image
            .invokes
            .iter()
            .map(|it| records.get(it.record))
            .enumerate()
        {
            let event = records.event_of(record.expect("it was found there"));
            // SAFETY: we found the record set, and only the driver frees one.
            unsafe { saver.save_event(event, position)? };
        }
        Ok(())
    }

    fn save_invokes(&self, slots: &mut raw::Image, image: &mut Image) -> Result<(), Error> {
        let (store, records) = (&self.pool.store, &self.pool.timers.records);
        image.records.clear();
        image.invokes.clear();
        for record in records.iter() {
            let uses = record.state().uses();
            let state = (record.owner()).map_or(RecordState::Free, |_| RecordState::Ended);
            image.records.try_push(SavedRecord { uses, state })?;
        }
        image.skipped = records.skipped.get().from(image.records.len() as u32);
        let end = if image.records.is_empty() {
            0
        } else {
            slots.words.len() as u32
        };
        for slot in 0..end {
            let (word, start, mut result) = (slots.word(slot), image.invokes.len(), Ok(()));
            if !word.is_live() || !word.has_invokes() {
                continue;
            }
            let save = |record: RecordRef<'_>| {
                let when = record.when();
                let invoke = SavedInvoke {
                    slot,
                    record: record.index,
                    when,
                    is_on_beat: record.is_on_beat(when),
                    repeat: record.repeat(),
                    has_entry: false,
                };
                if when != When::Over && (record.index as usize) < image.records.len() {
                    result = image.invokes.try_push(invoke);
                }
                result.is_ok()
            };
            // SAFETY: we are the driver.
            unsafe { records.walk_guarded(word.key(slot), save) };
            result?;
            image.invokes[start..].reverse();
            // Whoever sees that a release has cancelled an invoke also sees that the object has ended.
            if store.live_word(word.key(slot)).is_none() {
                image.invokes.truncate(start);
                slots.forget(slot);
                slots.replaceable += u32::from(slots.word(slot) == raw::Word::WORN_OUT);
            }
        }
        for (position, invoke) in (0..).zip(image.invokes.iter()) {
            image.records[invoke.record as usize].state = RecordState::Set(position);
        }
        Ok(())
    }

    fn save_paces(&self, slots: &raw::Image, image: &mut Image) -> Result<(), Error> {
        let (store, paces) = (&self.pool.store, &self.pool.timers.paces);
        image.paces.clear();
        let words = if paces.is_used() {
            &slots.words[..]
        } else {
            &[]
        };
        for (index, word) in (0..).zip(words).filter(|(_, word)| word.is_live()) {
            if let Some(pace) =
                (store.slots.get(index)).and_then(|it| paces.get(it, word.key(index)))
            {
                image.paces.try_push((index, pace))?;
            }
        }
        Ok(())
    }

    fn save_entries(&mut self, slots: &mut raw::Image, image: &mut Image) -> Result<(), Error> {
        let filed = self.save_filed_entries(slots, image)?;
        // The wheel has not said in which order the frozen timers were set.
        let mut entries = std::mem::take(&mut image.entries);
        if !image.paces.is_empty() {
            let key = |&entry: &Entry| {
                (
                    image.owner_of(entry).0,
                    self.state.ranks.order(self.pool, entry),
                )
            };
            entries[filed..].sort_unstable_by_key(key);
        }
        image.entries = entries;
        Ok(())
    }

    /// Saves an entry for each timer, and returns how many of them the wheel had. Those come first.
    fn save_filed_entries(
        &mut self,
        slots: &mut raw::Image,
        image: &mut Image,
    ) -> Result<usize, Error> {
        let (pool, words) = (self.pool, &mut slots.words[..]);
        let Image {
            records,
            invokes,
            entries,
            paces,
            ..
        } = image;
        let lifespans = words.iter().filter(|word| word.has_lifespan()).count();
        entries.clear();
        (entries.try_reserve(lifespans + invokes.len())).map_err(Error::out_of_memory)?;

        let mut has_resets = false;
        let mut as_saved = |entry: Entry| {
            if entry.kind() == Kind::Invoke {
                let RecordState::Set(position) = records.get(entry.index() as usize)?.state else {
                    return None;
                };
                let invoke = &mut invokes[position as usize];
                let deadline = invoke.when.deadline();
                let time =
                    pace_in(paces, invoke.slot).map_or(deadline, |it| it.pool_time(deadline));
                let is_latest = time == entry.deadline
                    && pool.timers.records.get(invoke.record)?.serial() == entry.stamp();
                invoke.has_entry |= is_latest;
                return is_latest.then(|| Entry::new(deadline, Kind::Invoke, invoke.record, 0));
            }
            let word = words.get(entry.index() as usize)?;
            if !word.is_live() || word.lifespan() != Lifespan::Reset {
                return None;
            }
            has_resets = true;
            let key = word.key(entry.index());
            Some(Entry::original(
                pool.latest_deadline(pool.slot(entry), key, entry)?,
                key,
            ))
        };
        let is_original = |entry: &Entry| {
            let word = words.get(entry.index() as usize);
            entry.kind() == Kind::Original
                && word.is_some_and(|it| it.is_original_in(entry.stamp()))
        };
        // Each timer has one current entry, so none of this allocates.
        let mut save = |few: &[Entry]| {
            if few.iter().all(is_original) && entries.try_extend(few.iter().copied()).is_ok() {
                return;
            }
            for entry in few {
                match entry.kind() {
                    Kind::Original => entries.extend(Some(*entry).filter(is_original)),
                    _ => entries.extend(as_saved(*entry)),
                }
            }
        };
        if let Some(wheel) = &mut self.state.wheel {
            wheel.for_each(&mut save);
        }

        let filed = entries.len();
        // The others are paused, never come due, or are being set just now.
        for invoke in invokes.iter().filter(|invoke| !invoke.has_entry) {
            entries.push(Entry::new(
                invoke.when.deadline(),
                Kind::Invoke,
                invoke.record,
                0,
            ));
        }
        if entries.len() == lifespans + invokes.len() && !has_resets {
            return Ok(filed);
        }
        // No word is `Expiring` between two firings, so that can mark those that have their entry.
        for entry in entries
            .iter()
            .filter(|entry| entry.kind() == Kind::Original)
        {
            let word = &mut words[entry.index() as usize];
            *word = word.with_lifespan(Lifespan::Expiring);
        }
        for (index, word) in (0..).zip(words).filter(|(_, word)| word.has_lifespan()) {
            if word.lifespan() != Lifespan::Expiring {
                let entry = Entry::original(0, word.key(index));
                // SAFETY: we are the driver. The caller's pin has kept the slot from reuse.
                match unsafe { lifespan::read(pool.slot(entry), Column::Deadline) } {
                    Some(deadline) if deadline < CANCELLED => entries.push(entry.at(deadline)),
                    _ => {
                        *word = word.with_lifespan(Lifespan::None);
                        continue;
                    }
                }
            }
            *word = word.with_lifespan(Lifespan::Original);
        }
        Ok(filed)
    }

    /// Gives back the free records that threads have at hand.
    pub(crate) fn return_spares(&self) {
        let (store, records) = (&self.pool.store, &self.pool.timers.records);
        let spares = (store.shards.all()).flat_map(|shard| shard.timers.spares.drain());
        spares.for_each(|index| records.free.insert(&[index]));
    }

    /// Allocates all that loading `image` needs, after the store has done that for `slots`.
    ///
    /// # Safety
    ///
    /// The store must be frozen or unshared.
    pub(crate) unsafe fn plan_load(
        &mut self,
        slots: &raw::Image,
        image: &Image,
    ) -> Result<(), Error> {
        let pool = self.pool;
        let (store, records) = (&pool.store, &pool.timers.records);
        if let Some(last) = image.records.len().checked_sub(1) {
            records.cover(last as u32)?;
        }
        if let Some(last) = image.invokes.iter().map(|invoke| invoke.slot).max() {
            records.heads.get_or_grow(last, || 0)?;
        }
        for (first, words) in (0..)
            .step_by(PAGE as usize)
            .zip(slots.words.chunks(PAGE as usize))
        {
            if let Some(slot) = store
                .slots
                .get(first)
                .filter(|it| !it.has_column(Column::Deadline))
                && words.iter().any(|word| word.has_lifespan())
            {
                // SAFETY: only the driver frees the timers' columns.
                unsafe { store.slots.provide_cell(slot, Column::Deadline)? };
            }
        }
        for slot in image.paces.iter().filter_map(|it| store.slots.get(it.0)) {
            // SAFETY: as above, and nobody frees the scales.
            unsafe {
                store.slots.provide_cell(slot, Column::Serial)?;
                pool.timers.paces.provide(&store.slots, slot)?;
            }
        }
        if !image.entries.is_empty() {
            let (timers, invokes) = (image.entries.len(), image.records.len());
            let wheel = self.state.wheel(self.pool.timers.clock.nanos())?;
            wheel.fit(Demand { timers, invokes })?;
        }
        Ok(())
    }

    /// Replaces the clock and every timer, after the store has loaded its image. A timer whose object
    /// is missing, or whose event panics, is left out.
    ///
    /// # Safety
    ///
    /// The image must be valid and planned for, and `loader` must have its events. The store must have
    /// stayed frozen or unshared since, and no thread may have spare records.
    pub(crate) unsafe fn load(
        &mut self,
        image: &Image,
        loader: &mut dyn Loader,
        panic: &mut FirstPanic,
    ) {
        let (pool, state) = (self.pool, &mut *self.state);
        let (store, timers, records) = (&pool.store, &pool.timers, &pool.timers.records);
        for thread in pool.of_each_thread() {
            // SAFETY: we are the driver, and those are the pool's chunks.
            unsafe { thread.outbox.read(Some(&timers.chunks), <[_]>::len) };
            thread.dead.take();
        }
        (state.target, state.is_paused, state.graveyard) =
            (image.target, false, Graveyard::default());
        timers.clock.set(image.now);
        records.skipped.set(image.skipped);
        if timers.paces.is_used() {
            load_paces(pool, image);
        }

        for record in records.iter() {
            let head = record
                .owner()
                .and_then(|owner| records.heads.get(owner.index()));
            head.inspect(|head| head.set(Link::NONE));
            // SAFETY: every other way to an event waits for the lock, or is refused.
            panic.catch(|| unsafe { records.drop_event(record, record.state()) });
        }
        let saved = |index: u32| {
            let saved = image.records.get(index as usize).copied();
            saved.unwrap_or_else(|| SavedRecord::unused(index, image.skipped))
        };
        for record in records.iter() {
            record.set_state(State::new(saved(record.index).uses, Phase::Empty));
            record.set_owner(None);
            record.newer.set(Link::NONE);
        }
        for position in 0..image.invokes.len() {
            // SAFETY: passed on to the caller.
            unsafe { load_invoke(pool, image, position, loader, panic) };
        }
        let (mut dead, mut free) = (0, 0);
        for record in records.iter() {
            let saved = saved(record.index);
            if saved.state == RecordState::Free {
                free |= u64::from(saved.uses < MAX_USES) << (record.index % BLOCK);
            } else if record.owner().is_none() {
                // Any owner says that it has yet to be retired.
                record.set_owner(Some(Key::new(u32::MAX, 1)));
                state.graveyard.dead.push(record);
                dead += 1;
            }
            if (record.index + 1).is_multiple_of(BLOCK) {
                records.free.take_block(record.index, |members| members);
                records
                    .free
                    .insert_block(record.index, std::mem::take(&mut free));
            }
        }

        let count = self.load_entries(image);
        for (which, count) in [(Count::Timers, count), (Count::DeadRecords, dead)] {
            let change = count.wrapping_sub(store.shards.sum(which));
            store.shards.common().count(which, change.cast_signed());
        }
    }

    /// Replaces the wheel's entries with those of the timers that have been loaded, and returns how many
    /// timers those are.
    fn load_entries(&mut self, image: &Image) -> usize {
        let (pool, state) = (self.pool, &mut *self.state);
        // An image that has entries has been given a wheel.
        let Some(wheel) = state.wheel.as_deref_mut() else {
            return 0;
        };
        wheel.clear(image.now);
        let (slots, mut count) = (pool.0.store.slots.lookups(), 0);
        let is_scaled = pool.timers.paces.is_used();
        let load_lifespan = |saved: &Entry| {
            let slot = (slots.get(saved.index())).filter(|it| it.load(Relaxed).is_live());
            // SAFETY: only the driver frees the timers' columns.
            let cell = slot.and_then(|slot| unsafe { slot.cell(Column::Deadline) });
            cell.inspect(|cell| cell.store(saved.deadline, Relaxed))
                .is_some()
        };
        // Most entries are those of lifespans, and are filed as they were saved.
        let is_plain = |saved: &&Entry| saved.kind() != Kind::Invoke && load_lifespan(saved);
        let mut rest = &image.entries[..];
        while !rest.is_empty() {
            let len = rest
                .iter()
                .take_while(|it| !is_scaled && is_plain(it))
                .count();
            wheel.add_all(&rest[..len]);
            count += len;
            let [saved, later @ ..] = &rest[len..] else {
                break;
            };
            rest = later;
            let mut entry = match saved.kind() {
                Kind::Invoke => (pool.timers.records.get(saved.index()))
                    .filter(|it| it.when() != When::Over)
                    .map(|it| Entry::new(saved.deadline, Kind::Invoke, it.index, it.serial())),
                _ => Some(*saved).filter(load_lifespan),
            };
            count += usize::from(entry.is_some());
            if let Some(loaded) = entry.filter(|_| is_scaled) {
                state.ranks.note(loaded, 0);
                entry = at_its_pace(pool, loaded, image.owner_of(*saved).1, &mut state.serial);
            }
            entry.into_iter().for_each(|entry| wheel.add(entry, 0));
        }
        count
    }
}

/// Gives the objects that have been loaded the paces of `image`, which has been planned for.
fn load_paces(pool: Driven<'_>, image: &Image) {
    let slots = pool.store.slots.lookups();
    // Generations come back in a restore, and the scales of their objects must not.
    for head in (0..slots.slots.len()).filter_map(|index| slots.get(index)?.scale_cell()) {
        head.store(0, Relaxed);
    }
    for &(index, pace) in image.paces.iter() {
        if let Some(slot) = slots.get(index).filter(|it| it.load(Relaxed).is_live())
            // SAFETY: nobody frees those columns.
            && let Ok(cells) = unsafe { pool.timers.paces.provide(&pool.store.slots, slot) }
        {
            cells.load(slot.load(Relaxed).key(index), pace);
        }
    }
}

/// The entry to file for one that has been loaded, and is on its object's clock.
fn at_its_pace(
    pool: Driven<'_>,
    entry: Entry,
    pace: Option<Pace>,
    serial: &mut u32,
) -> Option<Entry> {
    match (pace, entry.kind()) {
        (None, _) => Some(entry),
        (Some(pace), Kind::Invoke) => Some(entry.at(pace.pool_time(entry.deadline))),
        (Some(_), _) => {
            let reset = |word: raw::Word| Some(word.with_lifespan(Lifespan::Reset));
            raw::Store::retime(pool.slot(entry), entry.key(), reset);
            pool.finish(Entry::unfinished(Kind::Reset, entry.key()), serial)
        }
    }
}

/// Sets a saved invoke in its record, which is empty, unless its object is missing or its event panics.
///
/// # Safety
///
/// As for [`Driver::load`].
unsafe fn load_invoke(
    pool: Driven<'_>,
    image: &Image,
    position: usize,
    loader: &mut dyn Loader,
    panic: &mut FirstPanic,
) {
    let (records, invoke) = (&pool.timers.records, image.invokes[position]);
    let word = pool
        .store
        .slots
        .get(invoke.slot)
        .map(|slot| slot.load(Relaxed));
    let (Some(record), Some(word)) = (records.get(invoke.record), word.filter(|it| it.is_live()))
    else {
        return;
    };
    let mut is_loaded = false;
    panic.catch(|| {
        // SAFETY: the record has no event, and nobody else can reach it.
        unsafe { loader.load_event(records.event_of(record), position) };
        is_loaded = true;
    });
    if is_loaded {
        let state = record.set(word.key(invoke.slot), invoke.when, invoke.repeat);
        match invoke.when {
            When::At(deadline) if invoke.is_on_beat => record.set_hint(Hint::Beat(deadline)),
            When::At(_) => {}
            _ => _ = record.leave_fixed(state, Phase::Movable),
        }
        let head = &records.heads[invoke.slot];
        record.older.set(head.get());
        head.set(record.index);
    }
}
