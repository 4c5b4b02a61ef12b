//! Ending live objects: the one compare-and-swap, and the way into the pending queue.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::Store;
use crate::raw::shard::local::Local;
use crate::raw::shard::state::Own;
use crate::raw::slot::key::Key;
use crate::raw::slot::word::{Ending, Phase, Word};
use crate::raw::util::stack::Batch;
use crate::sync::Ordering::{Acquire, Release};

/// An object that its holder has ended, and must hand to the same store's pending queue.
///
/// Views may still be reading it, but until then it is not reclaimed.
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
        // Acquire pairs with the Release in `RawLease::publish`, so that the object can be passed on.
        // Release pairs with the Acquire of a loser and of `state`: who finds the object dead sees
        // what its killer did before, such as moving the clock.
        let word = Word(slot.word().try_update(Release, Acquire, end).ok()?);
        let object = PhantomData;
        Some(Ended { key, word, object })
    }

    /// Where an ended object of this store is.
    #[inline]
    pub(crate) fn object_of(&self, ended: &Ended<T>) -> NonNull<T> {
        // SAFETY: its holder owns the slot.
        unsafe { self.slots.at(ended.key.index()) }.object()
    }

    /// This thread's shard, if releasing takes no turn and no more than a push on its ring.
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

    /// Puts ended objects in this thread's ring. If that is too full, it moves to limbo first.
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

    /// Puts ended objects in limbo.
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

    /// There is more than the ring holds, so this batch goes past it.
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
