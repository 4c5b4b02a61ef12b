//! The end of a use: a live object ends and is queued, or a lease gives its object back.

use std::hint;
use std::ptr::NonNull;

use scopeguard::ScopeGuard;

use super::Store;
use crate::raw::counts::Count;
use crate::raw::key::Key;
use crate::raw::lease::Held;
use crate::raw::limbo::Stage;
use crate::raw::shard::{Inside, Local, Own};
use crate::raw::slot::Slot;
use crate::raw::word::{Ending, Phase, Word};
use crate::state::EndReason;
use crate::sync::Ordering::Relaxed;

impl Store {
    /// Ends the object that `key` names, if it is live and its word passes `test`. Returns that
    /// word. The caller then owns the slot, and must count and retire it.
    #[inline]
    pub(crate) fn end_if(
        slot: Slot<'_>,
        key: Key,
        ending: Ending,
        test: impl Fn(Word) -> bool,
    ) -> Option<Word> {
        slot.update(|word| {
            (word.is_live_as(key) && test(word)).then(|| word.with_phase(Phase::after(ending)))
        })
    }

    /// As [`end_if`](Self::end_if), for the expiry of an original lifespan.
    #[inline]
    pub(crate) fn expire(slot: Slot<'_>, generation: u32) -> Option<Word> {
        slot.update(|word| {
            (word.is_original_in(generation)).then(|| word.with_phase(Phase::Expired))
        })
    }

    /// Changes the timer bits of a live object to what `change` says, unless that is `None`. Returns
    /// the word from before.
    #[inline]
    pub(crate) fn retime(
        slot: Slot<'_>,
        key: Key,
        change: impl Fn(Word) -> Option<Word>,
    ) -> Option<Word> {
        let is_live = |word: &Word| word.is_live_as(key);
        slot.update(|word| Some(word).filter(is_live).and_then(&change).filter(is_live))
    }

    /// Counts objects that this thread has ended, and gives up their places.
    ///
    /// # Safety
    ///
    /// The caller must still own the slots.
    #[inline]
    pub(crate) unsafe fn count_ended(&self, local: &Local<'_>, indices: &[u32]) {
        local.count(Count::Ended, indices.len().cast_signed());
        if let Some(limit) = &self.limit {
            // SAFETY: passed on to the caller.
            unsafe { self.leave_ended(limit, indices) };
        }
    }

    /// Counts an object that was taken and will not be published, and gives up its place.
    #[inline]
    pub(super) fn count_returned(&self, local: &Local<'_>) {
        local.count(Count::Taken, -1);
        self.leave_place();
    }

    /// Puts an object that has ended in this thread's ring. It wakes nobody.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and gives it up.
    #[inline]
    pub(crate) unsafe fn retire_to_ring(&self, own: Own<'_>, index: u32) {
        while !own.ring.push(index) {
            hint::cold_path();
            self.flush(&own);
        }
    }

    /// Queues an object that has ended.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and gives it up.
    #[inline(always)]
    pub(crate) unsafe fn retire(&self, local: &Local<'_>, index: u32) {
        // SAFETY: passed on to the caller.
        unsafe {
            match (self.lock(), local.own) {
                (Some(lock), _) => lock.state().push(Stage::Ripe, index),
                (None, Some(own)) => self.retire_to_ring(own, index),
                (None, None) => return self.retire_all(&[index]),
            }
        }
        self.wake_to_reclaim(|| 1);
    }

    /// Queues many objects that have ended, past the rings.
    ///
    /// # Safety
    ///
    /// The caller must own the slots, and gives them up.
    pub(crate) unsafe fn retire_all(&self, indices: &[u32]) {
        if indices.is_empty() {
            return;
        }
        match self.lock() {
            Some(lock) => (indices.iter()).for_each(|&index| lock.state().push(Stage::Ripe, index)),
            None => self.limbo.insert(indices, &self.domain),
        }
        self.wake_to_reclaim(|| indices.len());
    }

    /// The short way to take back an object that was not published, in a pool whose only hook for that
    /// is `on_release`.
    ///
    /// # Safety
    ///
    /// The caller must have acquired the slot from this store, and not have named it. It gives it up.
    /// `own` must be for [`Path::Hook`](crate::raw::Path::Hook).
    #[inline]
    pub(crate) unsafe fn put_back_hooked(&self, own: Own<'_>, index: u32, object: NonNull<u8>) {
        let outer = own.inside.replace(Inside::Reclaim);
        // SAFETY: the object is ours and of the store's type, until one of these gives it away.
        unsafe {
            let lose = scopeguard::guard((), move |()| {
                own.inside.set(outer);
                own.counts[Count::Taken].add(-1);
                self.replace(self.slots.owned(index));
            });
            if let Some(hook) = &self.hooks.on_release {
                hook.call(object, (self.shards.home, EndReason::Returned, None));
            }
            ScopeGuard::into_inner(lose);
            own.inside.set(outer);
            own.counts[Count::Taken].add(-1);
            if self.is_closed() || !own.cache.push(index, own.depth.get()) {
                self.free_returned(self.slots.owned(index), false, &self.shards.local_of(own));
            }
        }
    }

    /// Takes back an object that was not published.
    ///
    /// # Safety
    ///
    /// `held` must be from this store, and must not be used again.
    #[inline]
    pub(crate) unsafe fn put_back(&self, Held { slot, is_named, .. }: Held<'_>) {
        let local = &self.local();
        let key = is_named.then(|| slot.load(Relaxed).key(slot.index));
        self.leave_place();
        // SAFETY: we own the slot, and it holds an object, until one of these gives it away.
        unsafe {
            if self.reclaim_runs_code {
                // The counts know one way for an object to be pending: published, and then ended.
                let pending = scopeguard::guard((), |()| {
                    local.count(Count::Published, 1);
                    local.count(Count::Ended, 1);
                });
                if !self.run_hooks(slot, Some((EndReason::Returned, key)), local) {
                    return;
                }
                ScopeGuard::into_inner(pending);
            }
            local.count(Count::Taken, -1);
            self.free_returned(slot, is_named, local);
        }
    }

    /// Drops an object that was not published, and runs no hook.
    ///
    /// # Safety
    ///
    /// `held` must be from this store, and must not be used again.
    pub(crate) unsafe fn throw_away(&self, held: Held<'_>) {
        self.count_returned(&self.local());
        // SAFETY: we own the slot, and its object has never been live in this generation.
        unsafe { self.replace(held.slot) };
    }

    /// # Safety
    ///
    /// The caller must own the slot, whose hooks have run, and gives it up.
    #[inline]
    unsafe fn free_returned(&self, slot: Slot<'_>, is_named: bool, local: &Local<'_>) {
        // SAFETY: passed on to the caller.
        unsafe {
            if self.is_closed() {
                self.discard(slot);
            } else if !is_named || self.renew(slot) {
                self.put_idle(local, slot.index);
            }
        }
    }

    /// Frees the slot of an object that has just ended, and whose value the caller has moved out. It
    /// runs no hook.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and gives it up. No view, hold or handler may be using the store.
    pub(crate) unsafe fn free_removed(&self, slot: Slot<'_>, local: &Local<'_>) {
        self.holds.clear(slot.index);
        // A thread in `release_after` may have found the object live under its pin, and be about to
        // write the slot's deadline. So if there is any pin, the slot must wait out a grace period.
        // A slot that wears out need not: it has no later occupant to harm, and is never trimmed.
        let next = slot
            .load(Relaxed)
            .next(self.slots.first_generation, Phase::Vacant);
        // SAFETY: the word says that there is no value, and the rest is passed on to the caller.
        unsafe {
            match next.filter(|_| !self.domain.is_quiescent()) {
                Some(_) if self.by_value => slot.set_phase(Phase::Spent),
                Some(next) => slot.set(next),
                None => {
                    local.count(Count::Reclaimed, 1);
                    return self.free_emptied(slot, local);
                }
            }
            self.retire_all(&[slot.index]);
        }
    }

    /// Frees a slot whose value has been moved out. It becomes idle in a by-value store, and
    /// otherwise vacant.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and gives it up. Its grace period must be over.
    pub(super) unsafe fn free_emptied(&self, slot: Slot<'_>, local: &Local<'_>) {
        // A snapshot must not see the slot vacant in the generation whose handle is known.
        let _lock = self.lock();
        slot.set_phase(if self.by_value {
            Phase::Spent
        } else {
            Phase::Vacant
        });
        // SAFETY: the word says that there is nothing to drop.
        unsafe {
            if self.renew(slot) {
                self.put_idle(local, slot.index);
            }
        }
    }
}
