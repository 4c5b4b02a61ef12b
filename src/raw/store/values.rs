//! Moving a value into a slot, and out of one.
//!
//! In a *by-value* store an idle slot is empty: it has storage and counts as an object, but its
//! value comes with an insert and is dropped when it is reclaimed. In any other store an insert
//! overwrites an idle object, and a slot whose value is taken out becomes vacant.

use std::{hint, mem, ptr};

use super::acquire::Effort;
use super::{Ended, Hooks, RawLease, Store};
use crate::error::Error;
use crate::raw::shard::cache::Entry;
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::Own;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Phase, Word};
use crate::sync::Ordering::Relaxed;

impl<T, X: Default> Store<T, X> {
    /// Whether a slot with this word has a `T` in it.
    #[inline]
    pub(super) fn has_value(&self, word: Word) -> bool {
        match word.phase() {
            Some(Phase::Vacant) => false,
            Some(Phase::Idle | Phase::Spent) => !self.options.by_value,
            _ => true,
        }
    }

    /// Whether reclaiming runs a destructor.
    #[inline]
    pub(super) fn drops_values(&self) -> bool {
        mem::needs_drop::<T>() && self.options.by_value
    }

    /// Acquires a slot, and makes `value` its object. The caller must publish it or
    /// [take it back](Self::take_back), and must run no user code before that.
    ///
    /// It is always inlined: otherwise the value is passed through the stack, and reading it back
    /// stalls the processor.
    #[inline(always)]
    pub(crate) fn insert(
        &self,
        value: T,
        hooks: &impl Hooks<T>,
    ) -> Result<RawLease<T, X>, (T, Error)> {
        let own = self.shards.current().filter(|_| !self.is_closed());
        let entry = match own.and_then(|own| own.cache.pop(1).or_else(|| self.reuse(own))) {
            Some(entry) => entry,
            None => {
                hint::cold_path();
                match self.take_for_insert(hooks) {
                    Ok(entry) => entry,
                    Err(error) => return Err((value, error)),
                }
            }
        };
        // SAFETY: we own the slot, which was idle, and the shard in its tag is one of ours. If it
        // is empty there is nothing to overwrite.
        unsafe {
            let lease = RawLease::new(entry);
            if self.options.by_value && !self.options.has_on_acquire {
                lease.object().write(value);
            } else {
                self.fill_with_hooks(&lease, value, hooks);
            }
            Ok(lease)
        }
    }

    /// As [`reclaim_single`](Self::reclaim_single), and drops the value that a by-value slot still
    /// has.
    #[inline]
    fn reuse(&self, own: Own<'_, X>) -> Option<Entry> {
        hint::cold_path();
        if !self.drops_values() {
            return self.reclaim_single(own);
        }
        // An insert from inside a destructor must not reclaim, just as one from a hook must not.
        // Otherwise a chain of destructors that release and insert would recurse.
        let entry = (!Inside::Reclaim.is_on(own)).then(|| self.reclaim_single(own))??;
        // SAFETY: we own the slot. It has a value, and its word already says that it is empty.
        unsafe {
            let drop_value = |value: &mut T| ptr::drop_in_place(value);
            self.lend_to_hook(
                &RawLease::new(entry),
                Some(own),
                Inside::Reclaim,
                drop_value,
            );
        }
        Some(entry)
    }

    #[inline(never)]
    fn take_for_insert(&self, hooks: &impl Hooks<T>) -> Result<Entry, Error> {
        self.take(&self.local(), Effort::Exact, hooks)
    }

    /// The general case of putting a value in a slot: it drops the idle object, if there is one,
    /// and runs `on_acquire`.
    ///
    /// # Safety
    ///
    /// `lease` must be of an idle slot of this store, and must not be used after a panic.
    #[inline(never)]
    unsafe fn fill_with_hooks(&self, lease: &RawLease<T, X>, value: T, hooks: &impl Hooks<T>) {
        let (slot, local) = (lease.slot(), self.local());
        // SAFETY: passed on to the caller. The word says that there is a value before a hook can
        // panic.
        unsafe {
            let replacement = if self.options.by_value {
                slot.object().write(value);
                slot.set(slot.load(Relaxed).with_phase(Phase::Reserved));
                None
            } else {
                Some(value)
            };
            self.lend_to_hook(lease, local.own, Inside::Acquire, |object| {
                if let Some(value) = replacement {
                    *object = value;
                }
                hooks.on_acquire(object);
            });
        }
    }

    /// Takes the value out of a slot that was not published.
    ///
    /// # Safety
    ///
    /// `lease` must be from this store, and its slot must have a value.
    #[cold]
    pub(crate) unsafe fn take_back(&self, lease: RawLease<T, X>) -> T {
        let local = self.local();
        local.earn(1);
        // SAFETY: we own the slot, and it has never been live in this generation.
        unsafe {
            let value = lease.object().read();
            self.free_emptied(lease.slot(), &local);
            value
        }
    }

    /// Takes the value out of an object that has just ended, and runs no hook.
    ///
    /// # Safety
    ///
    /// `ended` must be from this store, and no view, hold or handler may be using the store.
    pub(crate) unsafe fn take_out(&self, ended: Ended<T>, local: &Local<X>) -> T {
        let index = ended.key().index();
        self.guards.holds.clear(index);
        local.count_ended(1);
        // SAFETY: we own the slot, and nobody else can be reading its object.
        let (slot, value) = unsafe { (self.slots.at(index), self.object_of(&ended).read()) };
        // A thread in `release_after` may have found the object live under its pin, and be about to
        // write the slot's deadline. So if there is any pin, the slot must wait out a grace period
        // before it is reused. A worn-out slot need not: it has no later occupant to harm, and its
        // page is never trimmed.
        match slot
            .load(Relaxed)
            .next_generation(self.slots.first_generation)
        {
            Some(next) if !self.limbo.domain.is_quiescent() => {
                let (word, by_value) = (slot.load(Relaxed), self.options.by_value);
                match by_value {
                    true => slot.set(word.with_phase(Phase::Spent)),
                    false => slot.set(Word::new(next, Phase::Vacant)),
                }
                self.guards.has_removed.fetch_or(!by_value, Relaxed);
                self.defer(local, &[index]);
            }
            _ => {
                local.count(|it| &it.recycled, 1);
                // SAFETY: its value is gone, and nobody has a pin that matters.
                unsafe { self.free_emptied(slot, local) };
            }
        }
        value
    }

    /// Frees a slot whose value has been moved out: it becomes idle in a by-value store, and
    /// otherwise vacant.
    ///
    /// # Safety
    ///
    /// The caller must own `slot`, must have taken its value, and gives it up. Its grace period
    /// must be over.
    unsafe fn free_emptied(&self, slot: Slot<'_, T>, local: &Local<X>) {
        if self.options.by_value && slot.renew(self.slots.first_generation) {
            return self.put_idle(local, slot);
        }
        let _busy = self.stay_busy_with(slot);
        slot.set(slot.load(Relaxed).with_phase(Phase::Vacant));
        // SAFETY: the word says that there is nothing to drop.
        unsafe { self.replace(slot) };
    }
}
