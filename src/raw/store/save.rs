//! Making an image of a store while spawners go on using it.
//!
//! Each word is read once, and decides what its slot is in the image. Only a deterministic store,
//! which is frozen meanwhile, has pending objects that can be read.

use std::iter;
use std::ptr::NonNull;

use super::{Saver, Store};
use crate::error::Error;
use crate::raw::slot::image::{Image, SavedSlot, Status};
use crate::raw::slot::pages::{MAX_GROUP, Slot};
use crate::raw::slot::word::{Phase, Word};
use crate::sync::Ordering::{Acquire, Relaxed};

/// What an image is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Snapshot,
    /// A duplicate runs no hook for objects that were pending. And slots that were leased move on a
    /// generation, so that a handle which such a lease gets later names nothing in the copy.
    Duplicate,
}

impl<T, X: Default> Store<T, X> {
    /// Overwrites `image`, and reuses its memory and its objects. It is valid only if this
    /// succeeds.
    ///
    /// `visit` is called for each group, with its first index and its words, before its objects are
    /// copied. It returns a mask of the slots that are live in those words but have ended since,
    /// which are then not saved.
    ///
    /// # Safety
    ///
    /// This thread must have [frozen](Self::freeze) the store, must be allowed to read its live
    /// objects, and must keep handlers away.
    pub(crate) unsafe fn save<S>(
        &self,
        image: &mut Image<S>,
        purpose: Purpose,
        mut saver: impl Saver<T, S>,
        mut visit: impl FnMut(u32, &[Word]) -> Result<u32, Error>,
    ) -> Result<(), Error> {
        let _pin = self.pin();
        let len = self.index_bound().min(self.slots.len());
        let touched =
            (self.order.as_ref()).map_or(len, |order| len.min(order.touched.get() as u32));
        let unknown = SavedSlot {
            generation: 0,
            status: Status::Vacant,
        };
        image.slots.clear();
        (image.slots.try_reserve(touched as usize)).map_err(Error::out_of_memory)?;
        image.slots.resize(touched as usize, unknown);
        image.first_generation = self.slots.first_generation;
        (image.untouched, image.replaceable) = (len - touched, self.population.replaceable());
        self.save_pending(image, purpose)?;

        let (mut objects, mut words) = (0, [Word::new(1, Phase::Vacant); MAX_GROUP]);
        for (first, len) in self.slots.groups_below(touched) {
            let words = &mut words[..len];
            for (copy, word) in iter::zip(&mut *words, first.words()) {
                // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
                *copy = Word(word.load(Acquire));
            }
            let ended = visit(first.index(), words)?;
            let saved = &mut image.slots[first.index() as usize..][..len];
            let mut is_one_run = true;
            for (offset, (saved, &word)) in iter::zip(&mut *saved, &*words).enumerate() {
                if word.is_live() && ended & 1 << offset == 0 {
                    (saved.generation, saved.status) = (word.generation(), Status::Live);
                    continue;
                }
                is_one_run = false;
                if *saved == unknown {
                    *saved =
                        self.save_free(first.plus(offset), word, purpose, &mut image.replaceable);
                }
            }
            let mut copy_run = |offset, len| {
                // SAFETY: each is live and we are pinned, or is in the queue of a frozen store. The
                // objects of a group are contiguous, or have no size.
                let run = unsafe {
                    NonNull::slice_from_raw_parts(first.plus(offset).object(), len).as_ref()
                };
                saver
                    .save(&mut image.objects, objects, run)
                    .map(|()| objects += len)
            };
            if is_one_run {
                copy_run(0, len)?;
            } else {
                let mut offsets = (0..len).filter(|&offset| saved[offset].status.has_object());
                offsets.try_for_each(|offset| copy_run(offset, 1))?;
            }
        }
        image.objects.truncate(objects);
        image.compact();
        Ok(())
    }

    /// Fills in the slots that are in the queue of a deterministic store.
    fn save_pending<S>(&self, image: &mut Image<S>, purpose: Purpose) -> Result<(), Error> {
        image.pending.clear();
        let Some(order) = &self.order else {
            return Ok(());
        };
        let count = order.pending.len() + order.pending.gated.len();
        (image.pending.try_reserve(count)).map_err(Error::out_of_memory)?;
        for slot in order
            .pending
            .iter(&self.slots)
            .filter_map(self.slots.finder())
        {
            let word = slot.load(Relaxed);
            let status = match word.phase() {
                // Its object was removed, so it is saved as free.
                Some(Phase::Vacant) => {
                    image.replaceable += 1;
                    continue;
                }
                _ if purpose == Purpose::Duplicate => Status::Spent,
                Some(Phase::Released) => Status::Released,
                Some(Phase::Expired) => Status::Expired,
                Some(Phase::Gated) => Status::Gated,
                _ => Status::Spent,
            };
            let generation = word.generation();
            image.slots[slot.index() as usize] = SavedSlot { generation, status };
            image.pending.push(slot.index());
        }
        Ok(())
    }

    /// The saved state of a slot whose object, if it has one, is left out of the image.
    #[inline(never)]
    fn save_free(
        &self,
        slot: Slot<'_, T>,
        word: Word,
        purpose: Purpose,
        replaceable: &mut u32,
    ) -> SavedSlot {
        let next = word.next_generation(self.slots.first_generation);
        let (generation, status) = match (word.phase(), next) {
            (Some(Phase::Vacant), None) if !self.population.vacant.contains(slot) => {
                (None, Status::WornOut)
            }
            (Some(Phase::Vacant), _) => (None, Status::Vacant),
            (Some(Phase::Idle), _) if purpose == Purpose::Snapshot || self.idle.contains(slot) => {
                (None, Status::Idle)
            }
            // Its handle may be known, and must stay stale.
            (_, Some(_)) => (next, Status::Idle),
            (_, None) => {
                *replaceable += 1;
                (None, Status::WornOut)
            }
        };
        let generation = generation.unwrap_or(word.generation());
        SavedSlot { generation, status }
    }
}
