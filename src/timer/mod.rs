//! Lifespans and invokes.
//!
//! # Ground rules
//!
//! The truth about a timer is in atomics that any thread may change: the slot's word and deadline
//! for a [`lifespan`], a record for an [`invoke`]. Whoever sets one then posts a *notice* through
//! its shard's inbox.
//!
//! Whoever calls `advance` is the [`driver`], and owns a plain `&mut` [`agenda`]. It turns notices
//! into *entries*, which are only reminders: when one comes due, a compare-and-swap on the truth
//! decides whether it fires. So a cancel never needs to reach the agenda.

mod agenda;
mod driver;
mod duplicate;
mod entry;
mod inbox;
mod invoke;
mod lifespan;
mod notice;
mod record;
mod retire;
mod shard;
mod time;
mod wheel;

use std::time::Duration;

use crossbeam_utils::CachePadded;
use driver::Driver;
pub(crate) use driver::Firing;
use inbox::Post;
use invoke::Invokes;
pub(crate) use record::Repeat;
use shard::Local;
pub(crate) use shard::{RawLease, Store};
pub use time::MIN_PERIOD;

use crate::raw::{Ending, Key, Lifespan, RetireBatch, Table, Word};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, AtomicUsize, Mutex};

/// A store and its timers: a whole pool but for the user's closures.
pub(crate) struct Core<T, E> {
    pub(crate) store: Store<T>,
    /// For each slot. It means something only while the slot's word says that there is a lifespan.
    deadlines: Table<AtomicU64>,
    post: Post,
    invokes: Invokes<E>,
    /// In nanoseconds. Only the driver writes it, and it only grows, so it needs no ordering.
    clock: CachePadded<AtomicU64>,
    driver: CachePadded<Mutex<Driver>>,
    /// The mark of the thread that holds `driver`, or 0. A thread only ever looks for its own.
    driving: AtomicUsize,
}

impl<T, E> Core<T, E> {
    pub(crate) fn new(store: Store<T>) -> Self {
        Self {
            invokes: Invokes::new(store.seed()),
            store,
            deadlines: Table::default(),
            post: Post::default(),
            clock: CachePadded::default(),
            driver: CachePadded::new(Mutex::new(Driver::default())),
            driving: AtomicUsize::new(0),
        }
    }

    #[inline]
    fn nanos(&self) -> u64 {
        self.clock.load(Relaxed)
    }

    #[inline]
    pub(crate) fn now(&self) -> Duration {
        Duration::from_nanos(self.nanos())
    }

    /// Ends an object and its timers. Returns whether this call was the one that did.
    #[inline]
    pub(crate) fn release(&self, key: Key) -> bool {
        let Some(ended) = self.store.end_if(key, Ending::Released, |_| true) else {
            return false;
        };
        if ended.word.has_timers() {
            self.stop_timers_of_one(key, ended.word);
        }
        self.store.retire(ended);
        true
    }

    #[inline(never)]
    fn stop_timers_of_one(&self, key: Key, word: Word) {
        self.stop_timers(key, word, &self.store.local());
    }

    /// Ends many objects, and returns how many of them this call was the one to end.
    #[inline]
    pub(crate) fn release_each(&self, keys: impl Iterator<Item = Key>, ending: Ending) -> usize {
        let local = self.store.local();
        let mut retired_batch = RetireBatch::new(&self.store, &local);
        let mut released = 0;
        for ended in keys.filter_map(|key| self.store.end_if(key, ending, |_| true)) {
            if ended.word.has_timers() {
                self.stop_timers(ended.key, ended.word, &local);
            }
            retired_batch.add(ended);
            released += 1;
        }
        released
    }

    pub(crate) fn release_all(&self, ending: Ending) -> usize {
        self.release_each(self.store.scan().map(|(key, _)| key), ending)
    }

    #[inline]
    fn stop_timers(&self, key: Key, word: Word, local: &Local) {
        if word.lifespan() != Lifespan::None {
            local.count_timers(-1);
        }
        if word.has_invokes() {
            self.cancel_all_of(key, local);
        }
    }
}
