//! Ending live objects with a compare-and-swap, and *retiring* them: queueing them to be reclaimed.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::Store;
use crate::raw::shard::local::Local;
use crate::raw::shard::state::Own;
use crate::raw::slot::key::Key;
use crate::raw::slot::word::{Ending, Phase, Word};
use crate::raw::util::stack::Batch;
use crate::sync::Ordering::{Acquire, Release};

/// Ownership of an object that has just ended. It must be retired to the same store.
///
/// Views may still be reading the object. It is not reclaimed before it is retired, so the holder
/// can read it too.
#[must_use]
pub(crate) struct Ended<T> {
    key: Key,
    /// The word while it was live.
    pub(crate) word: Word,
    object: PhantomData<*mut T>,
}

impl<T> Ended<T> {
    #[inline]
    pub(crate) fn key(&self) -> Key {
        self.key
    }
}

impl<T, X: Default> Store<T, X> {
    /// Ends the object that `key` names, if it is live and its word is `accepted`. Of any calls
    /// that race, one succeeds.
    #[inline]
    pub(crate) fn end_if(
        &self,
        key: Key,
        ending: Ending,
        accepted: impl Fn(Word) -> bool,
    ) -> Option<Ended<T>> {
        let phase = Phase::after(ending);
        let slot = self.slots.get(key.index())?;
        let end = |word| {
            let word = Word(word);
            (word.is_live_as(key) && accepted(word)).then(|| word.with_phase(phase).0)
        };
        // Acquire pairs with the Release in `RawLease::publish`, so that the object can be passed
        // on. Release pairs with the Acquire of a loser and of `state`: whoever finds the object
        // ended sees what the thread that ended it did before, such as moving the clock.
        let word = Word(slot.word().try_update(Release, Acquire, end).ok()?);
        let object = PhantomData;
        Some(Ended { key, word, object })
    }

    /// Where an ended object of this store is.
    #[inline]
    pub(crate) fn object_of(&self, ended: &Ended<T>) -> NonNull<T> {
        // SAFETY: an `Ended` owns its slot, so the page is visible (*stable pages*).
        unsafe { self.slots.at(ended.key.index()) }.object()
    }

    /// This thread's shard, if the fast path of retiring, a push on its ring, is open to it. It
    /// never is in a deterministic or waitable store.
    #[inline]
    pub(crate) fn retirer(&self) -> Option<Own<'_, X>> {
        self.shards.for_retire()
    }

    /// Counts and queues one ended object. `own` is what [`retirer`](Self::retirer) gave.
    #[inline]
    pub(crate) fn retire(&self, ended: Ended<T>, own: Option<Own<'_, X>>) {
        let index = ended.key.index();
        match own {
            Some(own) if own.ring.push(&[index]) => {
                own.counters.ended.add(1);
                own.earn(1, &self.shards.spare);
            }
            _ => self.retire_slowly(index),
        }
    }

    #[inline(never)]
    #[cold]
    fn retire_slowly(&self, index: u32) {
        let local = self.local();
        local.count_ended(1);
        self.enqueue(&local, &[index]);
    }

    /// Counts an ended object at once, but queues it only after `look` has returned or panicked.
    #[inline]
    pub(crate) fn retire_after(&self, ended: Ended<T>, local: &Local<X>, look: impl FnOnce()) {
        local.count_ended(1);
        scopeguard::defer!(self.enqueue(local, &[ended.key.index()]));
        look();
    }

    /// Puts ended objects in this thread's ring. If they do not fit, what the ring holds is moved
    /// to limbo first.
    #[inline]
    fn enqueue(&self, local: &Local<X>, indices: &[u32]) {
        let Some(own) = local.own.filter(|_| !self.is_deterministic()) else {
            return self.defer(local, indices);
        };
        while !own.ring.push(indices) {
            self.flush(&own);
        }
        self.wake_to_reclaim(|| indices.len());
    }

    /// Puts ended objects in this thread's stripe of limbo, or in the queue of a deterministic
    /// store, and notifies waiters.
    #[inline]
    pub(super) fn defer(&self, local: &Local<X>, indices: &[u32]) {
        self.defer_for(local.number(), indices);
    }

    /// The same for the thread with this number.
    #[inline]
    pub(super) fn defer_for(&self, thread: usize, indices: &[u32]) {
        if !indices.is_empty() {
            self.push_ended(thread, indices);
            self.wake_to_reclaim(|| indices.len());
        }
    }
}

/// Counts and queues ended objects a batch at a time, and the rest when it is dropped.
pub(crate) struct RetireBatch<'a, T, X: Default> {
    store: &'a Store<T, X>,
    local: &'a Local<'a, X>,
    batch: Batch,
}

impl<'a, T, X: Default> RetireBatch<'a, T, X> {
    #[inline]
    pub(crate) fn new(store: &'a Store<T, X>, local: &'a Local<'a, X>) -> Self {
        let batch = Batch::new();
        Self {
            store,
            local,
            batch,
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, ended: Ended<T>) {
        if self.batch.is_full() {
            self.overflow();
        }
        self.batch.push(ended.key.index());
    }

    /// Sends a full batch straight to limbo, since it and what follows would not fit in the ring.
    fn overflow(&mut self) {
        self.local.count_ended(self.batch.len());
        self.store.defer(self.local, &self.batch);
        self.batch.clear();
    }
}

impl<T, X: Default> Drop for RetireBatch<'_, T, X> {
    #[inline]
    fn drop(&mut self) {
        if !self.batch.is_empty() {
            self.local.count_ended(self.batch.len());
            self.store.enqueue(self.local, &self.batch);
        }
    }
}
