//! A pool without its timers: the slots, and the containers that their indices move through.
//!
//! ```text
//!          create            acquire          publish         end
//! vacant ──────────▶ free ⇄ cache ───▶ held ──────────▶ live ─────▶ ring ──▶ limbo
//!                     ▲       ▲         │                            │         │
//!                     │       └─────────┘ put back       no readers  ▼         │ ripe
//!                     └──────────────────── ready? ◀─────────── on_release ◀───┘
//!                                            ⇅
//!                                          gated
//! ```
//!
//! Each step has a module of its own. They share the fields of [`Store`].

mod acquire;
mod batch;
mod close;
mod duplicate;
mod grow;
mod lease;
mod reclaim;
mod retire;
#[cfg(all(test, not(loom)))]
mod tests;

use std::hint;
use std::ptr::NonNull;

pub(crate) use batch::Supply;
use crossbeam_utils::CachePadded;
use grow::Population;
pub(crate) use lease::RawLease;
use reclaim::Gate;
pub(crate) use retire::{Ended, RetireBatch};

use crate::error::Error;
use crate::raw::free::list::FreeList;
use crate::raw::reclaim::epoch::Pin;
use crate::raw::reclaim::limbo::Limbo;
use crate::raw::shard::local::Local;
use crate::raw::shard::state::{Returns, Shard};
use crate::raw::shard::table::{FastPathMask, Shards};
use crate::raw::slot::key::Key;
use crate::raw::slot::pages::Slots;
use crate::raw::slot::scan::Scan;
use crate::raw::slot::word::{Word, first_generation};
use crate::raw::util::counted::Home;
use crate::raw::util::memory::prefetch;
use crate::raw::util::stack::{Link, NIL};
use crate::settings::{Growth, MAX_OBJECTS, Reclaim};
use crate::state::{EndReason, State};
use crate::stats::Stats;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicU32, fence};

/// The user code that a store calls. Any of it may panic, or call back into the pool.
pub(crate) trait Hooks<T> {
    fn create(&self) -> T;
    fn on_acquire(&self, object: &mut T);
    fn on_release(&self, object: &mut T, reason: EndReason, key: Option<Key>);
    fn ready(&self, object: &mut T) -> bool;
    /// Not user code: asks for whatever else spawning into these slots may write.
    fn prefetch(&self, indices: &[u32]);
}

/// What is fixed when a store is built.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) max: Option<usize>,
    pub(crate) reclaim: Reclaim,
    pub(crate) salt: u32,
    pub(crate) has_on_acquire: bool,
    /// Whether there is an `on_release` or a `ready`.
    pub(crate) has_reclaim_hooks: bool,
}

// The reasons for `acquire` to leave its fastest path, in one word so that it tests them all at once.
const CAPPED: u32 = 1;
const ON_ACQUIRE: u32 = 1 << 1;
const CLOSED: u32 = 1 << 2;

/// What changes often is on cache lines of its own, away from what every call reads.
pub(crate) struct Store<T, X> {
    /// Only `CLOSED` ever changes, and it orders nothing: whatever a call that misses it leaves
    /// behind is found by the last sweep.
    mode: AtomicU32,
    /// Open while `mode` is 0.
    lending: FastPathMask,
    options: Options,
    slots: Slots<T>,
    shards: Shards<X>,
    free: FreeList,
    population: CachePadded<Population>,
    limbo: Limbo,
    gate: Gate,
    /// The slot that the timer driver is lending to a handler. See [`Store::protect`].
    hazard: CachePadded<Link>,
}

impl<T, X: Default> Store<T, X> {
    pub(crate) fn new(options: Options, growth: Growth, home: Home) -> Result<Self, Error> {
        let flag = |flag, set: bool| if set { flag } else { 0 };
        let mode = flag(CAPPED, options.max.is_some()) | flag(ON_ACQUIRE, options.has_on_acquire);
        let returns = match options.max {
            _ if options.has_reclaim_hooks => Returns::ThroughHooks,
            Some(_) => Returns::ToOpenCache,
            None => Returns::ToPrivateCache,
        };
        let store = Self {
            mode: AtomicU32::new(mode),
            lending: FastPathMask::new(mode == 0),
            options,
            slots: Slots::new(first_generation(options.salt)),
            shards: Shards::new(home, returns),
            free: FreeList::default(),
            population: CachePadded::default(),
            limbo: Limbo::starting_at(0),
            gate: Gate::default(),
            hazard: CachePadded::default(),
        };
        store.set_growth(growth)?;
        Ok(store)
    }

    #[inline]
    fn is_capped(&self) -> bool {
        self.options.max.is_some()
    }

    fn max(&self) -> usize {
        self.options.max.unwrap_or(usize::MAX).min(MAX_OBJECTS)
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.mode.load(Relaxed) & CLOSED != 0
    }

    /// A number that depends on the salt alone, and is not 0.
    pub(crate) fn seed(&self) -> u32 {
        self.slots.first_generation
    }

    #[inline]
    pub(crate) fn local(&self) -> Local<'_, X> {
        self.shards.local()
    }

    pub(crate) fn shards(&self) -> impl Iterator<Item = &Shard<X>> {
        self.shards.iter()
    }

    /// Keeps every object that is found live from now on from being reclaimed.
    #[inline]
    pub(crate) fn pin(&self) -> Pin<'_> {
        self.limbo.domain.pin()
    }

    /// Where the object that `key` names is, if it is live.
    #[inline]
    pub(crate) fn get(&self, key: Key) -> Option<NonNull<T>> {
        let Some((slot, _)) = self.slots.live(key) else {
            hint::cold_path();
            return None;
        };
        Some(slot.value())
    }

    #[inline]
    pub(crate) fn scan(&self) -> Scan<'_, T> {
        Scan::new(&self.slots, self.index_bound())
    }

    /// The word of the object that `key` names, if it is live.
    #[inline]
    pub(crate) fn live_word(&self, key: Key) -> Option<Word> {
        self.slots.live(key).map(|(_, word)| word)
    }

    /// The key of the slot's present occupant, whatever its state.
    #[inline]
    pub(crate) fn occupant(&self, index: u32) -> Option<Key> {
        let word = self.slots.get(index)?.load(Relaxed);
        Some(word.key(index))
    }

    #[inline]
    pub(crate) fn state(&self, key: Key) -> State {
        // Acquire pairs with the Releases in `publish` and `end_if`, so that a caller who learns of
        // either also sees what came before it.
        let word = self.slots.get(key.index()).map(|slot| slot.load(Acquire));
        word.map_or(State::Gone, |word| word.state_of(key))
    }

    /// Changes the timer bits of a live object to what `change` says, unless that is `None`.
    /// Returns the word from before the change.
    #[inline]
    pub(crate) fn retime(&self, key: Key, change: impl Fn(Word) -> Option<Word>) -> Option<Word> {
        let change = |word| Some(change(Some(Word(word)).filter(|w| w.is_live_as(key))?)?.0);
        let word = self.slots.get(key.index())?.word();
        // Release pairs with the Acquire here and in `Slots::live`: whoever sees a
        // lifespan set also sees its deadline.
        word.try_update(AcqRel, Relaxed, change).ok().map(Word)
    }

    /// Asks for the cache lines that ending the objects in these slots will write.
    #[inline]
    pub(crate) fn prefetch(&self, indices: impl Iterator<Item = u32>) {
        for slot in indices.filter_map(self.slots.finder()) {
            prefetch(slot.word());
        }
    }

    /// For the timer driver: keeps one object from being reclaimed while the guard exists, provided
    /// that it is found live afterwards.
    ///
    /// A pin would do that too, but would also keep the handler from reusing any other object.
    pub(crate) fn protect(&self, index: u32) -> impl Drop {
        // Release pairs with the Acquire in `Pass::recycle`, as below, for the handler before.
        self.hazard.0.store(index, Release);
        // Pairs with the fence that every ended object passes on its way to `Pass::recycle`, in
        // `Domain::stamp` or `is_quiescent`: that sees the hazard, or the driver sees the end.
        fence(SeqCst);
        // Release pairs with the Acquire in `Pass::recycle`: the handler is done with the object.
        scopeguard::guard(&self.hazard.0, |hazard| hazard.store(NIL, Release))
    }

    /// The extension of every shard, and last the one that threads without a shard share.
    pub(crate) fn extensions(&self) -> impl Iterator<Item = &X> {
        let own = self.shards.iter().map(|shard| &shard.extension);
        own.chain([self.shared_extension()])
    }

    pub(crate) fn shared_extension(&self) -> &X {
        &self.shards.extension
    }

    /// All but `timers`, which a store knows nothing of.
    pub(crate) fn stats(&self) -> Stats {
        let sum = |counter| self.shards.sum(counter);
        let (minted, ended) = (
            sum(|counters| &counters.minted),
            sum(|counters| &counters.ended),
        );
        let in_use = at_least_zero(minted.wrapping_sub(self.shards.credit()));
        let live = at_least_zero(sum(|counters| &counters.published).wrapping_sub(ended));
        let pending = at_least_zero(ended.wrapping_sub(sum(|counters| &counters.recycled)));

        // Calls in progress can make the sums disagree, so each gets no more than is left.
        let capacity = self.population.count();
        let live = live.min(capacity);
        let pending_kill = pending.min(capacity - live);
        let leased = in_use
            .saturating_sub(live)
            .min(capacity - live - pending_kill);
        let (views, old_views) = self.limbo.domain.census();
        Stats {
            capacity,
            idle: capacity - live - pending_kill - leased,
            leased,
            live,
            pending_kill,
            timers: 0,
            peak: minted.min(self.population.highest.get()).max(leased + live),
            exhausted: sum(|counters| &counters.exhausted),
            views: usize::try_from(views).unwrap_or(usize::MAX),
            held_back: pending_kill > 0 && old_views > 0,
        }
    }
}

/// Reads a wrapping sum that calls in progress may have left just below zero.
fn at_least_zero(sum: usize) -> usize {
    sum.cast_signed().max(0).cast_unsigned()
}
