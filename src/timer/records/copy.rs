//! Copying the records of a pool, for a duplicate.
//!
//! The same calls must get the same timer ids from the duplicate, so each record that is not set
//! goes in the same list and position as in the original. Other threads may be moving records
//! meanwhile, so the original's lists may miss a record or repeat one.

use std::mem;

use super::Invokes;
use super::reclaim::Retired;
use super::record::{Hint, MAX_USES, When};
use crate::error::Error;
use crate::raw::{Key, Linked, NIL, filled_vec, try_push};
use crate::timer::shard::ShardTimers;

/// One copying in progress. The caller must be the driver of `original`.
pub(in crate::timer) struct Copier<'a, E> {
    copy: &'a Invokes<E>,
    original: &'a Invokes<E>,
    /// Which records of the copy have been *placed*: set, or put in a list.
    placed: Vec<bool>,
}

impl<E: Clone> Invokes<E> {
    /// For a copy that is given a notice for `id`: returns whether it has that invoke. If so, this
    /// makes it movable, since only a movable invoke may have several notices, or one and an entry.
    pub(in crate::timer) fn expect_notices(&self, id: Key) -> bool {
        self.find(id).is_some_and(|(record, _)| record.change(Some))
    }

    /// Gives this empty table as many records as `original` has, all dead, with the same counts.
    pub(in crate::timer) fn start_copying<'a>(
        &'a self,
        original: &'a Self,
    ) -> Result<Copier<'a, E>, Error> {
        let sources = (0..original.records.len()).map_while(|index| original.records.get(index));
        for source in sources {
            self.records[self.records.allocate()?].copy_counts(source);
        }
        Ok(Copier {
            copy: self,
            original,
            placed: filled_vec(false, self.records.len() as usize)?,
        })
    }
}

impl<E: Clone> Copier<'_, E> {
    /// Marks a record as placed. Returns false if there is no such record, or it was placed
    /// already.
    fn place(&mut self, index: u32) -> bool {
        let placed = self.placed.get_mut(index as usize);
        placed.is_some_and(|placed| !mem::replace(placed, true))
    }

    fn place_all(&mut self, hints: impl Iterator<Item = u32>) -> Result<Vec<u32>, Error> {
        let mut placed = Vec::new();
        for index in hints.take(self.placed.len()) {
            if self.place(index) {
                try_push(&mut placed, index)?;
            }
        }
        Ok(placed)
    }

    /// Copies the invokes of one object, and calls `copied` with the id of each. `slots` is the
    /// number of slots in the pool.
    pub(in crate::timer) fn copy_object(
        &mut self,
        owner: Key,
        slots: u32,
        mut copied: impl FnMut(Key) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { copy, original, .. } = *self;
        let mut tail = copy.heads.get_or_grow(owner.index(), || slots)?;
        let mut result = Ok(());
        original.walk(owner, &original.domain.pin(), |index, source| {
            // SAFETY: `walk` has found the record set, under our pin.
            if let (when, Some(event)) = (source.when(), unsafe { source.event() })
                && when != When::Over
                && self.place(index)
            {
                let record = &copy.records[index];
                // SAFETY: `start_copying` allocated it, and nothing has used it since.
                let state = unsafe { record.set(owner, when, source.repeat(), event.clone()) };
                if let beat @ Hint::Beat(_) = source.hint() {
                    record.set_hint(beat);
                }
                mem::replace(&mut tail, &record.next).set(index);
                result = copied(copy.id(index, state));
            }
            result.is_ok()
        });
        result
    }

    /// Links up the batch that starts with `first` in the original, and returns its first record.
    fn copy_batch(&mut self, first: u32) -> u32 {
        let Self { copy, original, .. } = *self;
        let (mut head, mut last) = (NIL, NIL);
        for index in original.batch(first).take_while(|&index| self.place(index)) {
            match copy.records.get(mem::replace(&mut last, index)) {
                Some(last) => last.previous.set(index),
                None => head = index,
            }
        }
        head
    }

    /// Copies the driver's lists of retired records. No other thread changes those, so they must be
    /// copied before the lists that may be changing, which could claim their records.
    pub(in crate::timer) fn copy_retired(&mut self, retired: Retired) -> Retired {
        let Self { copy, original, .. } = *self;
        for list in [retired.fresh, retired.waiting] {
            for first in original.chain(list, Linked::link) {
                self.copy_batch(first);
                (copy.records[first].link()).set(original.records[first].link().get());
            }
        }
        // The copy has its own epoch, which starts at 0 and has no readers. So a grace period from
        // stamp 0 is sure to end.
        Retired {
            stamp: 0,
            ..retired
        }
    }

    /// Copies a shard's spare records and its dead queue.
    pub(in crate::timer) fn copy_shard(
        &mut self,
        shard: &ShardTimers,
        source: &ShardTimers,
    ) -> Result<(), Error> {
        (shard.spare_records).set(self.copy_batch(source.spare_records.get()));
        let (newest, count) = source.dead_queue.unseen();
        let dead = self.original.chain(newest, Linked::link);
        for &index in self.place_all(dead.take(count as usize))?.iter().rev() {
            shard.dead_queue.add(index, self.copy.records[index].link());
        }
        Ok(())
    }

    /// Copies the shared lists, and frees the records that have no place.
    pub(in crate::timer) fn finish(mut self) -> Result<(), Error> {
        let Self { copy, original, .. } = self;
        let mut free = Vec::new();
        for first in original.records.peek_free() {
            match self.copy_batch(first) {
                NIL => {}
                first => try_push(&mut free, first)?,
            }
        }
        copy.records.free(&free);
        let dead = self.place_all(original.dead.peek(&original.records))?;
        copy.dead.push(&copy.records, &dead);
        // The rest are worn out, or a racing call was using them. Counting one more use keeps that
        // call's id from naming an invoke of the copy.
        for index in self.place_all(0..)? {
            let record = &copy.records[index];
            record.set_uses((record.state().uses() + 1).min(MAX_USES));
            if record.state().uses() < MAX_USES {
                copy.records.free(&[index]);
            }
        }
        Ok(())
    }
}
