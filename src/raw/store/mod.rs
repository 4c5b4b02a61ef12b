//! The moves of a slot between the containers.
//!
//! ```text
//!          create                   acquire            publish         end
//! vacant ──────────▶ idle set ⇄ cache ──────▶ leased ──────────▶ live ──────▶ ring ──▶ limbo
//!    ▲       trim       │ ▲       ▲             │                              │         │
//!    └──────────────────┘ │       └─────────────┘ put back         no readers  ▼         │ ripe
//!                         └─────────────────────────── ready? ◀────────── on_release ◀───┘
//!                                                        ⇅
//!                                                       gate
//! ```
//!
//! This file has what all the moves share, and reading. [`acquire`] and [`waiting`] go from idle to
//! live, [`ending`] and [`reclaim`] from live to idle, and [`objects`] between vacant and idle.
//! [`saving`] copies a store.

mod acquire;
mod ending;
mod limited;
mod objects;
mod reclaim;
mod saving;
#[cfg(all(test, not(loom)))]
mod tests;
mod waiting;

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crossbeam_utils::CachePadded;
pub(crate) use waiting::Wait;

use super::counts::Count;
use super::epoch::{Domain, Pin};
use super::holds::{Hazard, HoldCount, Holds};
use super::hooks::Hooks;
use super::key::Key;
use super::limbo::{Limbo, Stage};
use super::limit::Limit;
use super::order::{Locked, Order};
use super::passes::Passes;
use super::population::Population;
use super::scan::{EVERYTHING, Scan};
use super::shard::{Inside, Local, Shards};
use super::slot::{Shape, Slot};
use super::slots::Slots;
use super::util::counted::Home;
use super::util::counter::at_least_zero;
use super::util::heap::{Box, try_box};
use super::util::try_arc::TryArc;
use super::waiters::Waiters;
use super::word::{Phase, Word};
use crate::error::Error;
use crate::settings::{Growth, MAX_OBJECTS, Reclaim};
use crate::state::State;
use crate::stats::Stats;
use crate::sync::Ordering::{Acquire, Relaxed};
use crate::sync::fence_after_rmw;

/// What is fixed when a store is built.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) shape: Shape,
    pub(crate) max: Option<usize>,
    pub(crate) max_live: Option<usize>,
    pub(crate) replaces_oldest: bool,
    pub(crate) reclaim: Reclaim,
    pub(crate) salt: u32,
    /// A hash of the salt, or that of a snapshot, whose version of the crate may have hashed
    /// differently.
    pub(crate) first_generation: u32,
    pub(crate) deterministic: bool,
    pub(crate) waitable: bool,
}

/// The objects of a pool. What changes often is on cache lines of its own.
pub(crate) struct Store {
    pub(crate) shards: Shards,
    pub(crate) slots: Slots,
    pub(crate) options: Options,
    pub(crate) hooks: TryArc<Hooks>,
    /// Whether idle slots are empty: values come with an insert, and are dropped when reclaimed.
    pub(crate) by_value: bool,
    /// Whether reclaiming runs a hook or a destructor.
    reclaim_runs_code: bool,
    order: Option<Box<Order>>,
    waiters: Option<Box<Waiters>>,
    limit: Option<Box<CachePadded<Limit>>>,
    /// Releases an object of the pool at that address, with its timers.
    release: unsafe fn(Home, Key),
    holds: Holds,
    hazard: CachePadded<Hazard>,
    passes: CachePadded<Passes>,
    population: CachePadded<Population>,
    domain: Domain,
    limbo: Limbo,
}

impl Store {
    /// # Safety
    ///
    /// The hooks and the options must all be for one type of object, and `home` must be the address
    /// of the pool that this becomes part of, which `release` must take.
    pub(crate) unsafe fn new(
        options: Options,
        hooks: TryArc<Hooks>,
        (home, release): (Home, unsafe fn(Home, Key)),
    ) -> Result<Self, Error> {
        let limit = (options.max_live).map(|most| Limit::new(most, options.replaces_oldest));
        let by_value = hooks.create.is_none();
        let is_plain = !options.waitable && !options.deterministic && limit.is_none();
        let pops = is_plain && hooks.on_acquire.is_none();
        let returns = hooks.on_release.is_none() && hooks.ready.is_none();
        // One for each `Path`, in its order.
        let paths = [
            pops && !by_value,
            pops && by_value,
            is_plain && returns,
            is_plain && hooks.ready.is_none() && !by_value,
            !options.replaces_oldest,
            is_plain,
        ];
        Ok(Self {
            shards: Shards::new(home, paths),
            slots: Slots::new(options.shape, options.first_generation),
            options,
            reclaim_runs_code: !returns || by_value && hooks.drop.is_some(),
            hooks,
            by_value,
            order: (options.deterministic.then(|| try_box(Order::default()))).transpose()?,
            waiters: (options.waitable.then(|| try_box(Waiters::default()))).transpose()?,
            limit: limit.map(|it| try_box(it.into())).transpose()?,
            release,
            holds: Holds::default(),
            hazard: CachePadded::default(),
            passes: CachePadded::default(),
            population: CachePadded::default(),
            domain: Domain::default(),
            limbo: Limbo::default(),
        })
    }

    fn max(&self) -> usize {
        self.options.max.unwrap_or(usize::MAX).min(MAX_OBJECTS)
    }

    pub(crate) fn growth(&self) -> Growth {
        self.population.growth()
    }

    pub(crate) fn set_growth(&self, growth: Growth) -> Result<(), Error> {
        let bits = growth.to_bits(self.options.max.is_some())?;
        self.population.set_growth(bits);
        self.wake(usize::MAX);
        Ok(())
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.shards.is_closed()
    }

    #[inline]
    pub(crate) fn local(&self) -> Local<'_> {
        self.shards.local()
    }

    /// Whether a slot with this word has an object in it.
    fn has_value(&self, word: Word) -> bool {
        match word.phase() {
            Some(Phase::Vacant) => false,
            Some(Phase::Idle | Phase::Spent) => !self.by_value,
            _ => true,
        }
    }

    /// The object of a slot.
    ///
    /// # Safety
    ///
    /// As for [`Slot::object`], and the slot must be one of this store's.
    #[inline]
    pub(crate) unsafe fn object(&self, slot: Slot<'_>) -> NonNull<u8> {
        // SAFETY: passed on to the caller.
        unsafe { slot.object(self.slots.shape) }
    }

    /// With debug assertions, checks that a slot which the caller takes for its own is in no set,
    /// and in one of these phases. Under loom its loads could hide a missing ordering.
    #[inline]
    #[track_caller]
    fn assert_in_hand(&self, slot: Slot<'_>, phases: &[Phase]) {
        if cfg!(all(debug_assertions, not(loom))) {
            let phase = slot.load(Relaxed).phase();
            assert!(phase.is_some_and(|it| phases.contains(&it)), "{phase:?}");
            let limbo = self.limbo.sets().filter(|_| !self.options.deterministic);
            let mut sets = limbo.chain([&*self.slots.idle, &self.slots.vacant]);
            assert!(sets.all(|set| !set.contains(slot.index)), "two owners");
        }
    }

    /// Takes the lock, if the store is deterministic.
    #[inline(always)]
    pub(crate) fn lock(&self) -> Option<Locked<'_>> {
        Some(self.order.as_deref()?.lock(self.waiters.as_deref()))
    }

    /// Whether the caller is user code inside a snapshot or a restore of a deterministic store. Its
    /// calls must fail as on a closed pool.
    #[inline]
    pub(crate) fn is_frozen_here(&self) -> bool {
        self.order.as_deref().is_some_and(Order::is_frozen_here)
    }

    /// As [`lock`](Self::lock), at the start of a call that must fail if the store is
    /// [frozen](Self::is_frozen_here).
    #[inline(always)]
    pub(crate) fn enter(&self) -> Result<Option<Locked<'_>>, Error> {
        match self.lock() {
            Some(lock) if lock.is_nested() && lock.state().is_frozen => Err(Error::Closed),
            lock => Ok(lock),
        }
    }

    /// Notifies up to `count` waiters. It can run their wakers, which are user code.
    ///
    /// No wake-up is lost as long as this follows every event that can turn a failed search into one
    /// that succeeds: an object becomes idle, the pool gets room for another, or its growth changes.
    #[inline]
    pub(crate) fn wake(&self, count: usize) {
        if let Some(waiters) = &self.waiters {
            self.notify(waiters, || count);
        }
    }

    /// The same for objects that the waiters would have to reclaim: one is put in a ring or in
    /// limbo, or a pin that held it back goes. That covers the objects that a search misses because
    /// they are in another call's hands. Each object makes each such move once, so failed searches
    /// cannot keep waking each other.
    #[inline]
    fn wake_to_reclaim(&self, count: impl FnOnce() -> usize) {
        if let (Some(waiters), Reclaim::OnDemand) = (&self.waiters, self.options.reclaim) {
            self.notify(waiters, count);
        }
    }

    #[inline]
    fn wake_after_pin(&self, has_held_up_a_search: impl FnOnce() -> bool) {
        self.wake_to_reclaim(|| match self.replaces_in_place() {
            true => usize::MAX,
            false if has_held_up_a_search() => self.pending(),
            false => 0,
        });
    }

    #[inline(never)]
    fn notify(&self, waiters: &Waiters, count: impl FnOnce() -> usize) {
        if waiters.need_notifying()
            && let count @ 1.. = count()
            && !(self.order.as_deref()).is_some_and(|order| order.defer_wakes(count))
        {
            waiters.notify(count);
        }
    }

    /// Keeps every object that is found live from now on from being reclaimed.
    pub(crate) fn pin(&self) -> StorePin<'_> {
        let on_retry = || self.wake_after_pin(|| true);
        let pin = ManuallyDrop::new(self.domain.pin_with(on_retry));
        StorePin { pin, store: self }
    }

    /// As [`pin`](Self::pin), for a view. If there is no other pin, what has ended is first made
    /// ripe, so that this view does not hold it back.
    pub(crate) fn pin_view(&self) -> StorePin<'_> {
        if let Some(lock) = self.lock() {
            lock.state().ripen(&self.domain);
        } else if (self.limbo.has_bagged() || self.shards.active().any(|it| it.ring.len() > 0))
            && !self.domain.has_readers()
            // A collection that runs this hook would miss the objects that it moves.
            && self.shards.inside() < Inside::Reclaim
        {
            self.flush_all(&self.local());
            if self.limbo.has_bagged() {
                let moved = self.limbo.ripen(&self.domain);
                self.wake_to_reclaim(|| moved);
            }
        }
        self.pin()
    }

    /// The keys of the live objects. It may meet those that are published meanwhile.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> {
        // SAFETY: that pass needs no pin.
        unsafe { Scan::<()>::new(&self.slots, EVERYTHING) }.map(|(key, _)| key)
    }

    /// The word of the object that `key` names, if it is live.
    #[inline]
    pub(crate) fn live_word(&self, key: Key) -> Option<Word> {
        self.slots.get(key.index())?.live_word(key)
    }

    #[inline]
    pub(crate) fn state(&self, key: Key) -> State {
        // Acquire pairs with the Releases in `publish` and `Slot::update`, so that a caller who
        // learns of either also sees what came before it.
        let word = self.slots.get(key.index()).map(|slot| slot.load(Acquire));
        word.map_or(State::Gone, |word| word.state_of(key))
    }

    /// Holds the object that `key` names, if it is live.
    #[inline]
    pub(crate) fn hold(&self, key: Key) -> Option<RawHold> {
        // Check before touching the count, so that stale handles do not hold up the slot's later
        // occupants.
        let (slot, index) = (self.slots.get(key.index())?, key.index());
        slot.live_word(key)?;
        let count = self.holds.count(index, || self.slots.bound());
        let count = count.expect("no memory for a hold");
        self.add_hold(count, index);
        // Pairs with the fence between an object's end and its reuse, as the one in `Hazard::set`
        // does.
        fence_after_rmw();
        if slot.live_word(key).is_none() {
            self.remove_hold(count, index);
            return None;
        }
        // SAFETY: it is live, and the count keeps it from reuse.
        let (object, count) = (unsafe { self.object(slot) }, count.into());
        Some(RawHold {
            object,
            count,
            index,
        })
    }

    /// Adds another hold on the same object, whether or not that is still live.
    ///
    /// # Safety
    ///
    /// `hold` must be from this store.
    #[inline]
    pub(crate) unsafe fn hold_again(&self, hold: &RawHold) -> RawHold {
        // SAFETY: a count stays as long as its store.
        self.add_hold(unsafe { hold.count.as_ref() }, hold.index);
        RawHold { ..*hold }
    }

    /// Gives a hold up.
    ///
    /// # Safety
    ///
    /// `hold` must be from this store, and must not be used again.
    #[inline]
    pub(crate) unsafe fn let_go(&self, hold: &RawHold) {
        // SAFETY: as in `hold_again`.
        self.remove_hold(unsafe { hold.count.as_ref() }, hold.index);
    }

    #[inline]
    fn add_hold(&self, count: &HoldCount, index: u32) {
        if !count.add() {
            self.remove_hold(count, index);
            panic!("an object has 2³⁰ holds, or they were forgotten");
        }
    }

    #[inline]
    fn remove_hold(&self, count: &HoldCount, index: u32) {
        if count.remove() {
            // SAFETY: the last holder of a parked object owns it.
            unsafe { self.put_ripe(&[index]) };
        }
    }

    /// Keeps the object in this slot from being reclaimed until the next call,
    /// provided that it is found live afterwards.
    ///
    /// # Safety
    ///
    /// The caller must be the driver, and be done with the object of its previous call.
    #[inline]
    pub(crate) unsafe fn protect(&self, index: Option<u32>) {
        if let Some(parked) = self.hazard.set(index.unwrap_or(Hazard::NONE)) {
            // SAFETY: we own it, since it was parked.
            unsafe { self.put_ripe(&[parked]) };
        }
    }

    /// The heap memory that it holds, without what the objects own.
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.slots.allocated_bytes()
            + self.shards.allocated_bytes()
            + self.limbo.allocated_bytes()
            + self.holds.allocated_bytes()
            + self.limit.as_deref().map_or(0, size_of_val)
            + self.lock().map_or(0, |lock| lock.state().allocated_bytes())
            + self.waiters.as_deref().map_or(0, Waiters::allocated_bytes)
    }

    /// An upper bound on the objects that a pin may have held back.
    fn pending(&self) -> usize {
        match self.lock() {
            Some(lock) => lock.state().len(Stage::Ripe),
            None => self.limbo.len_bound(),
        }
    }

    /// One count less another, but at most `limit`. Calls in progress can make the sums disagree.
    fn difference(&self, more: Count, less: Count, limit: usize) -> usize {
        at_least_zero(self.shards.sum(more).wrapping_sub(self.shards.sum(less))).min(limit)
    }

    pub(crate) fn live(&self) -> usize {
        self.difference(Count::Published, Count::Ended, self.population.count())
    }

    /// The timers that are set, give or take calls in progress.
    pub(crate) fn timers(&self) -> usize {
        at_least_zero(self.shards.sum(Count::Timers))
    }

    pub(crate) fn stats(&self) -> Stats {
        let capacity = self.population.count();
        let live = self.difference(Count::Published, Count::Ended, capacity);
        let pending_kill = self.difference(Count::Ended, Count::Reclaimed, capacity - live);
        let leased = self.difference(
            Count::Taken,
            Count::Published,
            capacity - live - pending_kill,
        );
        let peak = self.shards.peak.get().min(self.population.highest.get());
        let peak = peak.min(self.options.max_live.unwrap_or(usize::MAX));
        let (views, old_views) = self.domain.readers();
        Stats {
            capacity,
            idle: capacity - live - pending_kill - leased,
            leased,
            live,
            pending_kill,
            timers: self.timers(),
            peak: peak.max(leased + live),
            exhausted: self.shards.sum(Count::Exhausted),
            views: usize::try_from(views).unwrap_or(usize::MAX),
            held_back: pending_kill > 0 && old_views > 0,
        }
    }
}

/// One hold on an object. It must go back to the store that it came from, and not outlive that.
pub(crate) struct RawHold {
    /// The object is not reclaimed while the hold exists.
    pub(crate) object: NonNull<u8>,
    count: NonNull<HoldCount>,
    index: u32,
}

/// A pin of a store's epoch domain.
pub(crate) struct StorePin<'a> {
    pin: ManuallyDrop<Pin<'a>>,
    store: &'a Store,
}

impl StorePin<'_> {
    /// Begins a pass over the objects that are live now.
    #[inline]
    pub(crate) fn scan<T>(&self) -> Scan<'_, T> {
        // SAFETY: the scan borrows this pin.
        unsafe { Scan::new(&self.store.slots, self.store.passes.begin()) }
    }
}

impl Drop for StorePin<'_> {
    #[inline]
    fn drop(&mut self) {
        // It takes the fields by value, so that a view's address does not escape.
        fn unpin(store: &Store, pin: Pin<'_>) {
            let pinned = pin.epoch();
            drop(pin);
            if store.passes.may_be_open() {
                store.passes.close(&store.domain);
            }
            // A pin lets the epoch move on once, and a search moves it on as far as it can. So if
            // the epoch is still the one that we pinned, we have held up no search.
            store.wake_after_pin(|| store.domain.epoch() != pinned);
        }
        // SAFETY: it is not used again.
        unpin(self.store, unsafe { ManuallyDrop::take(&mut self.pin) });
    }
}
