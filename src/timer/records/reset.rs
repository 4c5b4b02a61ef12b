//! Reading and setting the whole table of records, for a snapshot and a restore.

use super::Invokes;
use super::reclaim::Retired;
use super::record::{Hint, MAX_USES, Record, Repeat, When};
use crate::error::Error;
use crate::raw::{FirstPanic, Key, Linked, NIL};
use crate::timer::dead_queue::DeadQueue;

/// The state of a record in a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordState {
    Free,
    /// Its invoke is over, and the end of the next advance frees it.
    Ended,
    Set,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SavedRecord {
    /// How many invokes it has served before the present or the next one.
    pub(crate) uses: u32,
    pub(crate) state: RecordState,
}

impl SavedRecord {
    const UNUSED: Self = Self {
        uses: 0,
        state: RecordState::Free,
    };
}

impl<E> Invokes<E> {
    /// For the driver: fills in the records that [`save_set`](Self::save_set) has not marked in
    /// `saved`. Each is saved so that no id that it has had can name a later invoke.
    pub(in crate::timer) fn save_others(
        &self,
        saved: &mut Vec<SavedRecord>,
        retired: &Retired,
    ) -> Result<(), Error> {
        // A new record may be counted before its page is visible to this thread. Nobody has its id
        // yet in that case, so it is taken to have no uses.
        let len = saved.len().max(self.records.len() as usize);
        (saved.try_reserve(len - saved.len())).map_err(Error::out_of_memory)?;
        saved.resize(len, SavedRecord::UNUSED);
        for (index, saved) in (0..)
            .zip(&mut *saved)
            .filter(|(_, it)| it.state != RecordState::Set)
        {
            let uses = self
                .records
                .get(index)
                .map_or(0, |record| record.state().uses());
            *saved = match self.lowest_first.is_some() && uses < MAX_USES {
                true => SavedRecord {
                    uses,
                    state: RecordState::Ended,
                },
                false => SavedRecord {
                    uses: MAX_USES.min(uses + 1),
                    state: RecordState::Free,
                },
            };
        }
        if let Some(free) = &self.lowest_first {
            free.for_each(|index| saved[index as usize].state = RecordState::Free);
            // A panic can leave records retired but not freed. Retiring has counted their last use,
            // and will count it again after a restore, so they are saved with one fewer.
            let batches = |first| self.chain(first, Record::link);
            let batches = batches(retired.fresh).chain(batches(retired.waiting));
            for index in batches.flat_map(|first| self.batch(first)) {
                saved[index as usize] = SavedRecord {
                    uses: self.records[index].state().uses() - 1,
                    state: RecordState::Ended,
                };
            }
        }
        while saved.pop_if(|it| *it == SavedRecord::UNUSED).is_some() {}
        Ok(())
    }

    /// The generation in the id of a saved record's invoke.
    pub(in crate::timer) fn generation_of(&self, saved: SavedRecord) -> u32 {
        self.seed + saved.uses
    }

    /// Marks a record as set in `saved`.
    pub(in crate::timer) fn save_set(
        &self,
        saved: &mut Vec<SavedRecord>,
        index: u32,
        record: &Record<E>,
    ) -> Result<(), Error> {
        let len = saved.len().max(index as usize + 1);
        (saved.try_reserve(len - saved.len())).map_err(Error::out_of_memory)?;
        saved.resize(len, SavedRecord::UNUSED);
        saved[index as usize] = SavedRecord {
            uses: record.state().uses(),
            state: RecordState::Set,
        };
        Ok(())
    }

    /// Gets the memory for `records` records, and for the lists of `slots` slots.
    pub(in crate::timer) fn reserve(&self, records: u32, slots: u32) -> Result<(), Error> {
        if let (Some(_), Some(last)) = (records.checked_sub(1), slots.checked_sub(1)) {
            self.heads.get_or_grow(last, || slots)?;
        }
        if records > 0 {
            self.records.reserve(records)?;
        }
        self.lowest_first
            .iter()
            .try_for_each(|free| free.reserve(records))
    }

    /// Drops every event, and puts the records in the states that `saved` gives. Those that are
    /// saved as set are left dead, for [`load`](Self::load) to set.
    ///
    /// # Safety
    ///
    /// The caller must be the driver, with `retired`, and must keep every other call away. There
    /// must be memory for `saved`, and the pool must be deterministic or new.
    pub(in crate::timer) unsafe fn reset<'a>(
        &self,
        saved: &[SavedRecord],
        (queues, retired): (impl Iterator<Item = &'a DeadQueue>, &mut Retired),
        panic: &mut FirstPanic,
    ) {
        queues.for_each(|queue| queue.mark_seen(queue.unseen().1));
        self.dead.take_all();
        *retired = Retired::default();
        self.lowest_first.iter().for_each(|free| free.clear());
        self.records.extend_to(saved.len() as u32);
        for index in 0..self.records.len() {
            let (record, saved) = (&self.records[index], saved.get(index as usize));
            let saved = saved.copied().unwrap_or(SavedRecord::UNUSED);
            if let Some(owner) = record.owner() {
                self.heads[owner.index()].set(NIL);
            }
            record.clear(saved.uses);
            // SAFETY: nobody else can reach the event.
            panic.catch(|| drop(unsafe { record.take_event() }));
            match saved.state {
                RecordState::Free => self.free_batch(index),
                RecordState::Ended => self.dead.push(&self.records, &[index]),
                RecordState::Set => {}
            }
        }
    }

    /// Sets a record that [`reset`](Self::reset) has left dead.
    ///
    /// # Safety
    ///
    /// As for `reset`. The record must not have been set since.
    pub(in crate::timer) unsafe fn load(
        &self,
        index: u32,
        owner: Key,
        (when, repeat, hint): (When, Repeat, Hint),
        event: E,
    ) {
        let (record, head) = (&self.records[index], &self.heads[owner.index()]);
        // SAFETY: the record is ours, and has no event.
        unsafe { record.set(owner, when, repeat, event) };
        record.set_hint(hint);
        record.next.set(head.get());
        head.set(index);
    }

    /// Treats a record as cancelled, when its saved invoke cannot be loaded. The next advance
    /// retires it, so the invoke's id never names a later one.
    pub(in crate::timer) fn abandon(&self, index: u32) {
        self.dead.push(&self.records, &[index]);
    }
}
