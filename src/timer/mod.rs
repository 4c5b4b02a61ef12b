//! Lifespans and invokes.
//!
//! # Ground rules
//!
//! The truth about a timer is in atomics that any thread may change: the slot's word and deadline
//! for a [`lifespan`], a record for an [`invoke`]. Whoever sets one then sends a *notice* through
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
mod reclaim;
mod record;
mod shard;
mod time;
mod wheel;

use std::time::Duration;

use crossbeam_utils::CachePadded;
use driver::Driver;
pub(crate) use driver::Firing;
use inbox::InboxChunks;
use invoke::Invokes;
pub(crate) use record::Repeat;
use shard::Local;
pub(crate) use shard::{RawLease, Store};
pub use time::MIN_PERIOD;

use crate::raw::{Key, Lifespan, Table, Word};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, AtomicUsize, Mutex};

/// The timers of one pool. Every method that takes a store must be given that pool's.
pub(crate) struct Timers<E> {
    /// For each slot. It means something only while the slot's word says that there is a lifespan.
    deadlines: Table<AtomicU64>,
    inbox_chunks: InboxChunks,
    invokes: Invokes<E>,
    /// In nanoseconds. Only the driver writes it, and it only grows, so it needs no ordering.
    clock: CachePadded<AtomicU64>,
    driver: CachePadded<Mutex<Driver>>,
    /// The mark of the thread that holds `driver`, or 0. A thread only ever looks for its own.
    driving: AtomicUsize,
}

impl<E> Timers<E> {
    pub(crate) fn new<T>(store: &Store<T>) -> Self {
        Self {
            invokes: Invokes::new(store.seed()),
            deadlines: Table::default(),
            inbox_chunks: InboxChunks::default(),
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

    #[inline]
    pub(crate) fn stop(&self, key: Key, word: Word, local: &Local) {
        if word.lifespan() != Lifespan::None {
            local.count_timers(-1);
        }
        if word.has_invokes() {
            self.cancel_all_of(key, local);
        }
    }
}
