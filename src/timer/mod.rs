//! Lifespans and invokes, without their types.
//!
//! A timer's state is in atomics, which any thread may change: two bits of the slot's word and a
//! deadline for a [`lifespan`], and a [`record`] for an [`invoke`]. Setting one sends a *notice*
//! through the thread's [`outbox`].
//!
//! The thread that advances is the [`driver`], and has a plain [`wheel`] to itself. It files each
//! notice there as an [`Entry`](entry::Entry), which is only a reminder: when that comes due, a
//! compare-and-swap on the timer's state decides whether it fires. So a cancel touches no wheel.

mod clock;
mod driver;
mod entry;
mod firing;
mod invoke;
mod lifespan;
mod outbox;
mod pace;
mod paces;
mod prefetching;
mod probe;
mod record;
mod records;
mod refiling;
mod saving;
mod scaling;
#[cfg(all(test, not(loom)))]
mod tests;
mod time;
mod wheel;

use std::iter;

use clock::Clock;
use crossbeam_utils::CachePadded;
pub(crate) use driver::Driver;
#[cfg(feature = "serde")]
pub(crate) use entry::{Entry, Kind};
pub(crate) use firing::Firing;
use outbox::{Chunks, Outbox};
#[cfg(feature = "serde")]
pub(crate) use pace::Pace;
use paces::Paces;
pub(crate) use record::Repeat;
#[cfg(feature = "serde")]
pub(crate) use record::{MAX_USES, When};
pub(crate) use records::EventType;
use records::{DeadList, Records, Spares};
pub(crate) use saving::Image;
#[cfg(feature = "serde")]
pub(crate) use saving::{RecordState, SavedInvoke, SavedRecord, invoke_of};
pub use time::MIN_PERIOD;
#[cfg(feature = "serde")]
pub(crate) use time::{END, NEVER};

use crate::error::Error;
use crate::raw::util::counter::Counter;
use crate::raw::{Count, Key, Local, Store, Word};
use crate::sync::Mutex;

/// What the timers keep for each thread.
#[derive(Default)]
pub(crate) struct ThreadTimers {
    pub(crate) mail: Mail,
    spares: Spares,
}

/// What a thread leaves for the driver.
#[derive(Default)]
pub(crate) struct Mail {
    outbox: Outbox,
    dead: DeadList,
}

impl Mail {
    /// Whether it has nothing for the driver.
    pub(crate) fn is_empty(&self) -> bool {
        self.outbox.unread() == 0 && self.dead.is_empty()
    }
}

pub(crate) struct Timers {
    pub(crate) clock: CachePadded<Clock>,
    records: Records,
    chunks: Chunks,
    paces: Paces,
    /// A deterministic pool uses this in place of its shards', under its lock. Any other uses only
    /// its list of dead records, for a thread that has no shard.
    common: Mail,
    /// The standard library's lock has all its state in the pool. So it works between two copies of
    /// the crate in one process, as after a hot reload, and on any target that has threads.
    driver: CachePadded<Mutex<driver::State>>,
    /// The heap memory of what the driver has to itself, as the last one left it.
    driver_bytes: Counter,
}

impl Timers {
    pub(crate) fn new(event: EventType, seed: u32) -> Self {
        Self {
            clock: CachePadded::default(),
            records: Records::new(event, seed),
            chunks: Chunks::default(),
            paces: Paces::default(),
            common: Mail::default(),
            driver: CachePadded::default(),
            driver_bytes: Counter::default(),
        }
    }

    pub(crate) fn event_type(&self) -> EventType {
        self.records.event
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.records.allocated_bytes()
            + self.chunks.allocated_bytes()
            + self.paces.allocated_bytes()
            + self.driver_bytes.get()
    }
}

/// A store and its timers: a whole pool but for its types. Neither is ever used with another's.
pub(crate) struct Core {
    pub(crate) store: Store,
    pub(crate) timers: Timers,
}

impl Core {
    /// The part that this thread may write. In a deterministic pool it must have the lock for that.
    #[inline]
    fn of_this_thread<'a>(&'a self, local: &Local<'a>) -> Result<&'a Mail, Error> {
        match self.store.options.deterministic {
            true => Ok(&self.timers.common),
            false => Ok(&local.own()?.shard().timers.mail),
        }
    }

    /// Every part that may have something for the driver.
    fn of_each_thread(&self) -> impl Iterator<Item = &Mail> {
        let own = self.store.shards.active().map(|shard| &shard.timers.mail);
        own.chain(iter::once(&self.timers.common))
    }

    /// The error of a timer call that has not found its object live.
    fn why_not_live(&self) -> Error {
        match self.store.is_closed() {
            true => Error::Closed,
            false => Error::Stale,
        }
    }

    /// Ends the timers of an object that this thread has just ended. `word` is its last live one.
    #[inline]
    pub(crate) fn stop(&self, local: &Local<'_>, key: Key, word: Word) {
        if word.has_lifespan() {
            local.count(Count::Timers, -1);
        }
        if word.has_invokes() {
            self.cancel_all_of(key);
        }
    }
}
