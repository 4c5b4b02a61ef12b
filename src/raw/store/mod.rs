//! The transitions of a slot between the containers.
//!
//! ```text
//!          create                   acquire            publish        retire
//! vacant ──────────▶ idle set ⇄ cache ──────▶ leased ──────────▶ live ──────▶ ring ──▶ limbo
//!    ▲       trim       │ ▲       ▲             │                              │         │
//!    └──────────────────┘ │       └─────────────┘ put back         no readers  ▼         │ ripe
//!                         └─────────────────────────── ready? ◀────────── on_release ◀───┘
//!                                                        ⇅
//!                                                       gate
//! ```
//!
//! Each step has a module of its own. They share the fields of [`Store`].

mod acquire;
mod close;
mod copier;
mod deterministic;
mod duplicate;
mod grow;
mod hold;
mod idle;
mod lease;
mod load;
mod pass;
mod population;
mod reclaim;
mod recycle;
mod retire;
mod save;
#[cfg(all(test, not(loom)))]
mod tests;
mod trim;
mod values;
mod wait;

use std::mem::MaybeUninit;
use std::ptr::NonNull;

pub(crate) use copier::{Cloner, Loader, Saver};
use crossbeam_utils::CachePadded;
pub(crate) use hold::RawHold;
pub(crate) use lease::RawLease;
use population::Population;
pub(crate) use retire::{Ended, RetireBatch};
pub(crate) use save::Purpose;
pub(crate) use wait::StorePin;

use super::free::depot::Depot;
use super::free::set::FreeSet;
use super::reclaim::gate::Gate;
use super::reclaim::hazard::Hazard;
use super::reclaim::holds::Holds;
use super::reclaim::limbo::Limbo;
use super::reclaim::order::Order;
use super::shard::local::Local;
use super::shard::state::Shard;
use super::shard::table::{Settings, Shards};
use super::slot::key::Key;
use super::slot::pages::{Free, Lookups, Slots};
use super::slot::scan::Scan;
use super::slot::word::Word;
use super::util::counted::Home;
use super::util::counter::at_least_zero;
use super::util::memory::{prefetch, try_box};
use super::util::waiters::Waiters;
use crate::error::Error;
use crate::settings::{Growth, MAX_OBJECTS, Reclaim};
use crate::state::{EndReason, State};
use crate::stats::Stats;
use crate::sync::Hint;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};

/// The user code that a store calls. Any of it may panic, or call back into the pool.
///
/// # Safety
///
/// `create` must initialise its place if it succeeds.
pub(crate) unsafe trait Hooks<T> {
    /// Makes the object of slot `index`. It is not called for a by-value store.
    fn create(&self, index: u32, place: &mut MaybeUninit<T>) -> Result<(), Error>;
    fn on_acquire(&self, object: &mut T);
    fn on_release(&self, object: &mut T, reason: EndReason, key: Option<Key>);
    fn ready(&self, object: &mut T) -> bool;
    /// Prefetches what the layer above writes when it spawns into these slots. Returns true if the
    /// real objects live elsewhere, as in the C library, so that the store need not prefetch its
    /// own.
    fn prefetch(&self, indices: &[u32]) -> bool;
}

/// What is fixed when a store is built.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) max: Option<usize>,
    pub(crate) reclaim: Reclaim,
    pub(crate) salt: u32,
    /// The generation of each slot's first occupant. It is a hash of the salt, or comes from a
    /// snapshot, whose version of the crate may have hashed differently.
    pub(crate) first_generation: u32,
    pub(crate) deterministic: bool,
    /// Whether idle slots are empty. See [`values`].
    pub(crate) by_value: bool,
    pub(crate) waitable: bool,
    pub(crate) has_on_acquire: bool,
    /// Whether there is an `on_release` or a `ready`.
    pub(crate) has_reclaim_hooks: bool,
}

/// The objects of a pool. Each shard carries an `X`, its *extension*, for the timers.
///
/// What changes often is on cache lines of its own, away from what every call reads.
pub(crate) struct Store<T, X> {
    options: Options,
    /// Whether [`reclaim_single`](Self::reclaim_single) applies: acquires may reclaim, there is no
    /// `on_release` or `ready`, and the pool is neither waitable nor deterministic.
    reclaims_plainly: bool,
    /// Only a [`deterministic`] store has one.
    order: Option<Box<Order>>,
    slots: Slots<T>,
    shards: Shards<X>,
    idle: CachePadded<FreeSet>,
    depot: CachePadded<Depot>,
    population: CachePadded<Population>,
    limbo: Limbo,
    gate: CachePadded<Gate>,
    guards: CachePadded<Guards>,
}

/// What can still keep a ripe object from being reused, and the threads that wait for one. They
/// share a cache line because reclaiming reads them all.
#[derive(Default)]
struct Guards {
    hazard: Hazard,
    holds: Holds,
    /// Whether `take_out` has ever put a vacant slot in limbo. From then on, reclaiming must check
    /// each slot for that. It is set before the slot is pushed, so whoever pops the slot sees it.
    has_removed: Hint,
    waiters: Option<Box<Waiters>>,
}

impl<T, X: Default> Store<T, X> {
    /// The slots in a page.
    pub(crate) const PAGE: usize = Slots::<T>::LEN;

    pub(crate) fn new(options: Options, growth: Growth, home: Home) -> Result<Self, Error> {
        let settings = Settings {
            max: options.max,
            only_pops: !options.has_on_acquire && !options.by_value,
            returns_plainly: !options.waitable && !options.deterministic,
            has_reclaim_hooks: options.has_reclaim_hooks,
        };
        let store = Self {
            options,
            reclaims_plainly: options.reclaim == Reclaim::OnDemand
                && !options.has_reclaim_hooks
                && settings.returns_plainly,
            order: (options.deterministic.then(|| try_box(Order::default()))).transpose()?,
            slots: Slots::new(options.first_generation),
            shards: Shards::new(home, settings),
            idle: CachePadded::new(FreeSet::new(Free::Idle)),
            depot: CachePadded::default(),
            population: CachePadded::new(Population::new()),
            limbo: Limbo::starting_at(0),
            gate: CachePadded::default(),
            guards: CachePadded::new(Guards {
                waiters: (options.waitable.then(|| try_box(Waiters::default()))).transpose()?,
                ..Guards::default()
            }),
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
        self.shards.is_closed()
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// A number that depends on the salt alone, and is not 0.
    pub(crate) fn seed(&self) -> u32 {
        self.slots.first_generation
    }

    #[inline]
    pub(crate) fn local(&self) -> Local<'_, X> {
        self.shards.local()
    }

    /// Every shard, those of threads that have exited included.
    pub(crate) fn shards(&self) -> impl Iterator<Item = &Shard<X>> {
        self.shards.iter()
    }

    /// The extension of every shard, and last the one that threads without a shard share.
    pub(crate) fn extensions(&self) -> impl Iterator<Item = &X> {
        let own = self.shards.iter().map(|shard| &shard.extension);
        own.chain([self.shared_extension()])
    }

    pub(crate) fn shared_extension(&self) -> &X {
        &self.shards.extension
    }

    /// Where the object that `key` names is, if it is live. The address may be dereferenced only
    /// under a pin, or the hazard, that was taken before this call.
    #[inline]
    pub(crate) fn get(&self, key: Key) -> Option<NonNull<T>> {
        self.lookups().get(key)
    }

    /// For many lookups in a row.
    #[inline]
    pub(crate) fn lookups(&self) -> Lookups<'_, T> {
        self.slots.lookups()
    }

    #[inline]
    pub(crate) fn scan(&self) -> Scan<'_, T> {
        match self.order {
            None => Scan::new(&self.slots, self.index_bound()),
            Some(_) => Scan::to_last_live(&self.slots, self.index_bound()),
        }
    }

    /// The word of the object that `key` names, if it is live.
    #[inline]
    pub(crate) fn live_word(&self, key: Key) -> Option<Word> {
        self.slots.get(key.index())?.live_word(key)
    }

    /// As [`live_word`](Self::live_word), for a caller that asks more than once. It is `None` if
    /// there is no such slot.
    #[inline]
    pub(crate) fn watch(&self, key: Key) -> Option<impl Fn() -> Option<Word> + Copy> {
        let slot = self.slots.get(key.index())?;
        Some(move || slot.live_word(key))
    }

    /// The key of the slot's present occupant, whatever its state.
    #[inline]
    pub(crate) fn occupant(&self, index: u32) -> Option<Key> {
        let word = self.slots.get(index)?.load(Relaxed);
        Some(word.key(index))
    }

    #[inline]
    pub(crate) fn state(&self, key: Key) -> State {
        // Acquire pairs with the Releases in `RawLease::publish` and `end_if`, so that a caller who
        // learns of either also sees what came before it.
        let word = self.slots.get(key.index()).map(|slot| slot.load(Acquire));
        word.map_or(State::Gone, |word| word.state_of(key))
    }

    /// Changes the timer bits of a live object to what `change` says, unless that is `None`.
    /// Returns the word from before the change.
    #[inline]
    pub(crate) fn retime(&self, key: Key, change: impl Fn(Word) -> Option<Word>) -> Option<Word> {
        let change = |word| Some(change(Some(Word(word)).filter(|w| w.is_live_as(key))?)?.0);
        let word = self.slots.get(key.index())?.word();
        // Release pairs with the Acquire here and in `Slot::live_word`: whoever sees a
        // lifespan set also sees its deadline.
        word.try_update(AcqRel, Relaxed, change).ok().map(Word)
    }

    /// Prefetches the state words of these slots.
    #[inline]
    pub(crate) fn prefetch(&self, indices: impl Iterator<Item = u32>) {
        for slot in indices.filter_map(self.slots.finder()) {
            prefetch(slot.word());
        }
    }

    /// As [`Hazard::protect`]. Dropping the result also notifies waiters, who may be waiting for
    /// that object.
    #[inline]
    pub(crate) fn protect(&self, index: u32) -> impl Sized {
        let hazard = self.guards.hazard.protect(index);
        (hazard, scopeguard::guard((), |()| self.wake_for_limbo()))
    }

    /// The heap memory that it holds, without what the objects or the extensions own.
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.slots.allocated_bytes()
            + self.shards.allocated_bytes()
            + self.idle.allocated_bytes()
            + self.population.vacant.allocated_bytes()
            + self.limbo.allocated_bytes()
            + self.depot.allocated_bytes()
            + self.guards.holds.allocated_bytes()
            + self.order.as_deref().map_or(0, size_of_val)
            + (self.guards.waiters.as_deref()).map_or(0, Waiters::allocated_bytes)
    }

    fn live_and_pending(&self) -> (usize, usize) {
        let sum = |counter| self.shards.sum(counter);
        let ended = sum(|it| &it.ended);
        let live = sum(|it| &it.published).wrapping_sub(ended);
        let pending = ended.wrapping_sub(sum(|it| &it.recycled));
        (at_least_zero(live), at_least_zero(pending))
    }

    pub(crate) fn live(&self) -> usize {
        self.live_and_pending().0.min(self.population.count())
    }

    /// The statistics, with `timers` left at 0 for the layer above to fill in.
    pub(crate) fn stats(&self) -> Stats {
        let sum = |counter| self.shards.sum(counter);
        let minted = sum(|it| &it.minted);
        let in_use = at_least_zero(minted.wrapping_sub(self.shards.credit()));
        let (live, pending) = self.live_and_pending();

        // Calls in progress can make the sums disagree, so each gets no more than is left.
        let capacity = self.population.count();
        let live = live.min(capacity);
        let pending_kill = pending.min(capacity - live);
        let leased = in_use
            .saturating_sub(live)
            .min(capacity - live - pending_kill);
        let (views, old_views) = self.limbo.domain.readers();
        Stats {
            capacity,
            idle: capacity - live - pending_kill - leased,
            leased,
            live,
            pending_kill,
            timers: 0,
            peak: minted.min(self.population.highest.get()).max(leased + live),
            exhausted: sum(|it| &it.exhausted),
            views: usize::try_from(views).unwrap_or(usize::MAX),
            held_back: pending_kill > 0 && old_views > 0,
        }
    }
}
