//! Taking objects, and saving their order, in a store that has a [`Limit`].

use scopeguard::ScopeGuard;

use super::Store;
use super::acquire::Effort;
use crate::error::Error;
use crate::raw::image::Image;
use crate::raw::limit::{Limit, Place, cell};
use crate::raw::shard::{Local, Own};
use crate::raw::slot::Column;
use crate::raw::word::Word;
use crate::sync::Ordering::Relaxed;

impl Store {
    /// Takes an idle slot and a place for it.
    ///
    /// The slot comes first, so that no object is replaced for a spawn that then fails. And a call that
    /// held a place or a slot in vain would have to wake the waiters, who would then wake each other.
    #[inline(never)]
    pub(super) fn take_within(
        &self,
        limit: &Limit,
        (local, own): (&Local<'_>, Own<'_>),
        effort: Effort,
    ) -> Result<u32, Error> {
        if limit.has_no_place(&self.slots) {
            return Err(Error::Exhausted);
        }
        let (mut found, mut place) = (self.take_any(local, own, effort), None);
        // At `max`, the oldest object's own slot is the only one to be had.
        if found == Err(Error::Exhausted)
            && limit.replaces_oldest()
            && limit.is_full()
            && self.reclaims(local)
            && !self.domain.has_readers()
        {
            self.claim_place(limit)?;
            place = Some(scopeguard::guard((), |()| self.leave_place()));
            found = self.take_any(local, own, effort);
        }
        let index = found?;
        let mut result = Ok(());
        if limit.replaces_oldest() {
            // SAFETY: we own the slot.
            result = unsafe { (self.slots).provide_cell(self.slots.owned(index), Column::Age) }
                .map(drop);
        }
        let result = result.and_then(|()| match place {
            Some(place) => {
                ScopeGuard::into_inner(place);
                Ok(())
            }
            None => self.claim_place(limit),
        });
        // SAFETY: we own the slot, and it is idle.
        (result.map(|()| index)).inspect_err(|_| unsafe { self.put_idle(local, index) })
    }

    #[inline]
    fn claim_place(&self, limit: &Limit) -> Result<(), Error> {
        // A restore must not come between choosing the oldest object and ending it.
        let _lock = self.lock();
        if let Place::Of(oldest) = limit.claim(&self.slots).ok_or(Error::Exhausted)? {
            // SAFETY: that is the address of this store's pool, which the caller is using.
            unsafe { (self.release)(self.shards.home, oldest) };
        }
        Ok(())
    }

    /// Gives up the place of an object that was taken and not published, if the store counts places.
    #[inline]
    pub(super) fn leave_place(&self) {
        if let Some(limit) = &self.limit {
            limit.leave();
            self.wake(1);
        }
    }

    /// Gives up the places of objects that have ended.
    ///
    /// # Safety
    ///
    /// The caller must still own the slots.
    #[inline(never)]
    pub(super) unsafe fn leave_ended(&self, limit: &Limit, indices: &[u32]) {
        // SAFETY: passed on to the caller.
        let leave = |&&it: &&u32| unsafe { limit.leave_ended(&self.slots, self.slots.owned(it)) };
        if let count @ 1.. = indices.iter().filter(leave).count() {
            self.wake(count);
        }
    }

    /// Whether a pin can keep an acquire from replacing an object, which its waiters then wait for.
    #[inline]
    pub(super) fn replaces_in_place(&self) -> bool {
        self.options.replaces_oldest && self.options.max.is_some()
    }

    /// Adds the order of publishing to an image whose words have just been saved under a pin.
    pub(super) fn save_ages(&self, image: &mut Image) -> Result<(), Error> {
        image.ages.clear();
        let Some(limit) = &self.limit else {
            return Ok(());
        };
        let live = image.words.iter().filter(|word| word.is_live()).count();
        let room = if limit.replaces_oldest() { live } else { 0 };
        image.ages.try_reserve(room).map_err(Error::out_of_memory)?;
        // The words were read one by one, so both an object and the one that has taken its place may
        // be among them. Those that are still live were all live at once.
        let ages = limit.ages(&self.slots);
        for index in 0..image.words.len() as u32 {
            let word = image.word(index);
            if word.is_live() && self.live_word(word.key(index)).is_none() {
                image.forget(index);
                image.replaceable += u32::from(image.word(index) == Word::WORN_OUT);
            }
        }
        if let Some(ages) = ages {
            let is_saved = |&it: &u32| image.words.get(it as usize).is_some_and(|it| it.is_live());
            image.ages.extend(ages.iter().filter(is_saved));
        }
        Ok(())
    }

    /// Gives a place to each of the `live` objects that have just been loaded from `image`.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load).
    pub(super) unsafe fn load_ages(&self, image: &Image, live: usize) {
        let Some(mut ages) = (self.limit.as_ref()).and_then(|it| it.reset(live, &self.slots))
        else {
            return;
        };
        let live = |index| {
            self.slots
                .get(index)
                .filter(|it| it.load(Relaxed).is_live())
        };
        let all = || (0..image.words.len() as u32).filter_map(live);
        let listed = || image.ages.iter().copied().filter_map(live);
        // SAFETY: we own every slot, and these are live and have been planned for.
        unsafe {
            // Those that the image does not list are the oldest. The cells mark them meanwhile.
            let mark = |slot, mark| cell(slot).store(mark, Relaxed);
            all().for_each(|slot| mark(slot, 1));
            listed().for_each(|slot| mark(slot, 0));
            let others = all().filter(|&slot| cell(slot).load(Relaxed) == 1);
            others
                .chain(listed())
                .for_each(|slot| ages.push(slot.index));
        }
    }
}
