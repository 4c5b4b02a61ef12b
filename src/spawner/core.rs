//! The struct that joins a store and its timers.

use crate::error::Error;
use crate::raw::{Ending, Hooks, Key, RetireBatch, Word};
use crate::timer::{Ordered, Own, Store, Timers};

/// A store and its timers: a whole pool but for the user's closures.
pub(crate) struct Core<T, E> {
    pub(crate) store: Store<T>,
    pub(crate) timers: Timers<E>,
}

impl<T, E> Core<T, E> {
    pub(crate) fn new(store: Store<T>, ordered: Option<Ordered>) -> Self {
        let timers = Timers::new(&store, ordered);
        Self { store, timers }
    }

    /// Ends an object and its timers. Returns whether this call was the one that did.
    #[inline(always)]
    pub(crate) fn release(&self, key: Key) -> bool {
        match self.store.retirer() {
            Some(own) => self.release_as(key, Ending::Released, Some(own)),
            None => self.release_slowly(key, Ending::Released),
        }
    }

    #[cold]
    #[inline(never)]
    fn release_slowly(&self, key: Key, ending: Ending) -> bool {
        let stop_timers = |word| self.stop_timers_of_one(key, word);
        (self.store.end_in_order(key, ending, stop_timers))
            .unwrap_or_else(|| self.release_as(key, ending, None))
    }

    #[inline(always)]
    fn release_as(&self, key: Key, ending: Ending, own: Option<Own<'_>>) -> bool {
        let Some(ended) = self.store.end_if(key, ending, |_| true) else {
            return false;
        };
        if ended.word.has_timers() {
            self.stop_timers_of_one(key, ended.word);
        }
        self.store.retire(ended, own);
        true
    }

    #[inline(never)]
    fn stop_timers_of_one(&self, key: Key, word: Word) {
        self.timers.stop(key, word, &self.store.local());
    }

    /// Ends many objects, and returns how many of them this call was the one to end.
    #[inline]
    pub(crate) fn release_each(&self, keys: impl Iterator<Item = Key>, ending: Ending) -> usize {
        if self.store.is_deterministic() {
            // One at a time, because the iterator is user code and must not run under the pool's
            // lock.
            return keys.filter(|&key| self.release_slowly(key, ending)).count();
        }
        let local = self.store.local();
        let mut retired_batch = RetireBatch::new(&self.store, &local);
        let mut released = 0;
        for ended in keys.filter_map(|key| self.store.end_if(key, ending, |_| true)) {
            if ended.word.has_timers() {
                self.timers.stop(ended.key(), ended.word, &local);
            }
            retired_batch.add(ended);
            released += 1;
        }
        released
    }

    pub(crate) fn release_all(&self, ending: Ending) -> usize {
        self.release_each(self.store.scan().map(|(key, _)| key), ending)
    }

    /// Ends a live object, and takes its value out.
    ///
    /// # Safety
    ///
    /// No view, hold or handler may be using the pool.
    pub(crate) unsafe fn remove(&self, key: Key) -> Option<T> {
        let ended = self.store.end_if(key, Ending::Released, |_| true)?;
        let local = self.store.local();
        self.timers.stop(key, ended.word, &local);
        // SAFETY: passed on to the caller.
        Some(unsafe { self.store.take_out(ended, &local) })
    }
}

impl<T: Clone, E: Clone> Core<T, E> {
    /// Fills this pool. After an error or a panic it may only be dropped.
    ///
    /// # Safety
    ///
    /// Its store must be an empty twin of `original`'s, and nobody else may know of it. This thread
    /// must be allowed to read the live objects of `original`.
    pub(crate) unsafe fn copy_from(
        &self,
        original: &Self,
        hooks: &dyn Hooks<T>,
    ) -> Result<(), Error> {
        // This keeps a timeline on another thread from advancing the original meanwhile.
        let driver = original.timers.drive(&original.store);
        let _pin = original.store.pin();
        // SAFETY: `original` is pinned, and the rest is passed on to the caller.
        unsafe { self.store.copy_from(&original.store, hooks) }?;
        self.timers
            .copy_from(&self.store, (&original.timers, &original.store), &driver)?;

        // A release may have come between copying an object and copying its invokes, and cancelled
        // those. Release the object in the copy too, so that the copy does not have half of that
        // release.
        for (key, _) in self.store.scan() {
            let has_invokes = self.store.live_word(key).is_some_and(Word::has_invokes);
            if has_invokes && original.store.live_word(key).is_none() {
                self.release(key);
            }
        }
        Ok(())
    }
}
