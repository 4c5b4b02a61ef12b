//! A pool's timers. A *lifespan* releases its object at a deadline. An *invoke* delivers an event
//! for an object to the handler of an advance, once or repeatedly.
//!
//! # Ground rules
//!
//! The state of a timer is in atomics that any thread may change: the slot's word and deadline for
//! a [`lifespan`], one of the [`records`] for an [`invoke`]. Whoever sets one then sends a *notice*
//! through its shard's [`inbox`].
//!
//! The thread that advances the pool is the [`driver`], and has the [`agenda`] to itself. It turns
//! notices into *entries*, which are only reminders: when one comes due, a compare-and-swap on the
//! timer's state decides whether it fires. So a cancel never needs to reach the agenda.
//!
//! An entry is *current* if it would fire were it due now, and *stale* if its timer has ended or
//! changed since.

mod advance;
mod agenda;
mod clock;
mod dead_queue;
mod driver;
mod duplicate;
mod entry;
mod image;
mod inbox;
mod instant;
mod invoke;
mod lifespan;
mod load;
mod memory;
mod notice;
mod probe;
mod rank;
mod records;
mod save;
mod seat;
mod serials;
mod shard;
#[cfg(all(test, not(loom)))]
mod tests;
mod time;
mod wheel;

pub(crate) use advance::Firing;
use agenda::Agenda;
use clock::Clock;
use crossbeam_utils::CachePadded;
pub(crate) use image::Image;
use inbox::{Inbox, InboxChunks};
pub(crate) use records::Repeat;
use records::{Invokes, LowestFirst};
pub(crate) use seat::Driver;
use seat::DriverLock;
use shard::Local;
pub(crate) use shard::{Own, RawLease, Store, StorePin};
pub use time::MIN_PERIOD;

/// What the stored form of a snapshot is made from and checked against.
#[cfg(feature = "serde")]
pub(crate) use {
    image::{Place, SavedInvoke, SavedLifespan},
    records::{MAX_USES, RecordState, SavedRecord, When},
    time::{END, NEVER},
};

use crate::error::Error;
use crate::raw::{Counter, Key, Lifespan, Page, Replaceable, SparseTable, Word, try_box};
use crate::sync::Mutex;

/// The timers of one pool. Every method that takes a store must be given that pool's.
pub(crate) struct Timers<E> {
    pub(crate) clock: CachePadded<Clock>,
    /// The deadline of each slot's lifespan, in pages that match the store's. [`lifespan`] says who
    /// may read one.
    deadlines: SparseTable,
    /// Every page of deadlines below this number has been allocated at some time. `trim` may have
    /// freed it since.
    deadline_pages: Counter,
    inbox_chunks: InboxChunks,
    invokes: Invokes<E>,
    driver: DriverLock,
    /// The driver takes it out of this cell for the length of an advance. Between advances, `trim`
    /// may replace it with a smaller one.
    agenda: Replaceable<Agenda>,
    agenda_bytes: Counter,
    /// Pages of deadlines that `trim` has detached, and the driver may still be reading. Its lock
    /// admits one trimming thread, and nobody waits for it.
    detached: Mutex<Vec<Page>>,
    /// The heap memory of the `detached` vector, not counting the pages.
    detached_bytes: Counter,
}

/// The parts that only a deterministic pool has: one inbox for all threads, and a free list that
/// gives the lowest record first.
///
/// They are allocated beforehand so that [`Timers::new`] cannot fail: returning a `Result` would
/// put one more copy of the whole pool on the stack.
pub(crate) struct Ordered(Box<Inbox>, Box<LowestFirst>);

impl Ordered {
    pub(crate) fn new() -> Result<Self, Error> {
        let inbox = try_box(Inbox::default())?;
        Ok(Self(inbox, try_box(LowestFirst::default())?))
    }
}

impl<E> Timers<E> {
    pub(crate) fn new<T>(store: &Store<T>, ordered: Option<Ordered>) -> Self {
        let (inbox, lowest_first) = ordered.map(|it| (it.0, it.1)).unzip();
        Self {
            clock: CachePadded::default(),
            deadlines: SparseTable::new(Store::<T>::PAGE),
            deadline_pages: Counter::default(),
            inbox_chunks: InboxChunks::new(inbox),
            invokes: Invokes::new(store.seed(), lowest_first),
            driver: DriverLock::default(),
            agenda: Replaceable::default(),
            agenda_bytes: Counter::default(),
            detached: Mutex::default(),
            detached_bytes: Counter::default(),
        }
    }

    /// Stops the timers of an object that the caller has ended. `word` is what the slot's word was
    /// just before that.
    #[inline]
    pub(crate) fn stop(&self, key: Key, word: Word, local: &Local) {
        if word.lifespan() != Lifespan::None {
            local.count_timers(-1);
        }
        if word.has_invokes() {
            self.invokes.cancel_all_of(key, local);
        }
    }
}
