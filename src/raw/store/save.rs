//! Making an image of a store while spawners go on using it.
//!
//! Each word is read once, and decides what its slot is in the image. Only a deterministic store, which is
//! frozen meanwhile, has pending objects that can be read.

use std::{mem, ptr};

use super::Store;
use crate::error::Error;
use crate::raw::free::set::FreeSet;
use crate::raw::slot::image::{Image, SavedSlot, Status};
use crate::raw::slot::key::Key;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Phase, Word};
use crate::raw::util::memory::in_own_frame;
use crate::sync::Ordering::{Acquire, Relaxed};

/// What an image is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Snapshot,
    /// No hook is owed in it, and the handle that any lease may yet get names nothing.
    Duplicate,
}

impl<T: Clone, X: Default> Store<T, X> {
    /// Overwrites `image`, and reuses its memory and its objects. It is valid only if this succeeds.
    ///
    /// `visit` is shown each live object before that is cloned, and says whether it is still to be saved.
    ///
    /// # Safety
    ///
    /// This thread must have [frozen](Self::freeze) the store, must be allowed to read its live objects, and
    /// must keep handlers away.
    pub(crate) unsafe fn save(
        &self,
        image: &mut Image<T>,
        purpose: Purpose,
        mut visit: impl FnMut(Key, Word) -> Result<bool, Error>,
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

        let mut objects = 0;
        for slot in (0..touched).filter_map(self.slots.finder()) {
            let saved = &mut image.slots[slot.index() as usize];
            if *saved == unknown {
                // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
                let word = slot.load(Acquire);
                *saved = match word.is_live() && visit(word.key(slot.index()), word)? {
                    true => SavedSlot {
                        generation: word.generation(),
                        status: Status::Live,
                    },
                    false => self.save_free(slot, word, purpose, &mut image.replaceable),
                };
            }
            if saved.status.has_object() {
                // SAFETY: it is live and we are pinned, or it is in the queue of a frozen store.
                let object = unsafe { slot.object().as_ref() };
                clone_into(&mut image.objects, objects, object)?;
                objects += 1;
            }
        }
        image.objects.truncate(objects);
        image.compact();
        Ok(())
    }

    /// Fills in the slots that are in the queue of a deterministic store.
    fn save_pending(&self, image: &mut Image<T>, purpose: Purpose) -> Result<(), Error> {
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

    /// What becomes of a slot whose object, if it has one, is not saved.
    fn save_free(
        &self,
        slot: Slot<'_, T>,
        word: Word,
        purpose: Purpose,
        replaceable: &mut u32,
    ) -> SavedSlot {
        let next = word.next_generation(self.slots.first_generation);
        let is_in = |set: &FreeSet| set.peek(slot) & slot.bit() != 0;
        let (generation, status) = match (word.phase(), next) {
            (Some(Phase::Vacant), None) if !is_in(&self.population.vacant) => {
                (None, Status::WornOut)
            }
            (Some(Phase::Vacant), _) => (None, Status::Vacant),
            (Some(Phase::Idle), _) if purpose == Purpose::Snapshot || is_in(&self.idle) => {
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

/// Makes element `position` a clone of `object`. It is at most one past the last.
#[inline]
fn clone_into<T: Clone>(objects: &mut Vec<T>, position: usize, object: &T) -> Result<(), Error> {
    if let Some(earlier) = objects.get_mut(position) {
        in_own_frame::<T>(|| earlier.clone_from(object));
        return Ok(());
    }
    objects.try_reserve(1).map_err(Error::out_of_memory)?;
    // SAFETY: there is room for one more, which is counted only once it is written.
    unsafe {
        write_clone(objects.as_mut_ptr().add(objects.len()), object);
        objects.set_len(objects.len() + 1);
    }
    Ok(())
}

/// Clones straight into a place, so that a large object is on the stack at most once.
///
/// # Safety
///
/// `place` must be valid for a write.
#[inline]
pub(super) unsafe fn write_clone<T: Clone>(place: *mut T, object: &T) {
    in_own_frame::<T>(|| {
        let clone = object.clone();
        // SAFETY: passed on to the caller. The clone is forgotten, so it has one owner.
        unsafe { ptr::copy_nonoverlapping(&raw const clone, place, 1) };
        mem::forget(clone);
    });
}
