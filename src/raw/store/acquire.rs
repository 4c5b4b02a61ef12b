//! From idle to live: finding an object, and publishing it.
//!
//! Popping the cache is inlined into the caller. Everything else is one search, which tries each
//! place where an object can be, the cheapest first.

use std::{hint, mem};

use scopeguard::ScopeGuard;

use super::Store;
use crate::error::Error;
use crate::raw::counts::Count;
use crate::raw::key::Key;
use crate::raw::lease::Held;
use crate::raw::limbo::Stage;
use crate::raw::population::Observed;
use crate::raw::shard::{DEEPEST, Inside, Local, Own, Path, Shard};
use crate::raw::slot::{Column, Shape, Slot};
use crate::raw::util::memory::prefetch;
use crate::raw::util::set::{BATCH, Batch};
use crate::raw::word::{Lifespan, Phase};
use crate::settings::{Growth, Reclaim};
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::shrunk;

/// How many objects move into or out of a cache at a time. It is half of the shallowest cache, so
/// that a thread that hovers at either end does not move them back and forth.
pub(super) const REFILL: usize = BATCH / 2;

/// How many objects at the gate a search polls before it grows the pool.
const POLLS_BEFORE_GROWTH: usize = shrunk(16, 2);

/// How sure a search must be before it reports [`Error::Exhausted`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// It repeats until it has shown that the pool was empty at some moment.
    Exact,
    /// It looks everywhere once. That is enough for a waiter, who is notified of what it has missed.
    Once,
}

/// A slot that has been taken and counted, and the shard of the thread that has it. It is two words,
/// so that the outlined paths return it in registers.
pub(super) type Taken<'a> = (&'a Shard, u32);

impl Store {
    /// # Safety
    ///
    /// `shape` must be this store's.
    #[inline]
    pub(crate) unsafe fn acquire(&self, shape: Shape) -> Result<Held<'_>, Error> {
        let taken = match self.pop(Path::Acquire) {
            Some(taken) => taken,
            None => {
                hint::cold_path();
                self.acquire_slowly()?
            }
        };
        // SAFETY: we own the slot, and the rest is passed on to the caller.
        Ok(unsafe { self.held(taken, shape) })
    }

    /// Acquires a slot for a value. If it also returns false, the slot is empty and there is no hook
    /// to run. Otherwise the value must go in through [`fill`](Self::fill).
    ///
    /// # Safety
    ///
    /// `shape` must be this store's.
    #[inline]
    pub(crate) unsafe fn acquire_for_value(&self, shape: Shape) -> Result<(Held<'_>, bool), Error> {
        let (taken, needs_filling) = match self.pop(Path::Insert) {
            Some(taken) => (taken, false),
            None => {
                hint::cold_path();
                let needs_filling = !self.by_value || self.hooks.on_acquire.is_some();
                (self.take_outlined()?, needs_filling)
            }
        };
        // SAFETY: we own the slot, and the rest is passed on to the caller.
        Ok((unsafe { self.held(taken, shape) }, needs_filling))
    }

    /// Calls `write` to put a value in the slot, and then runs `on_acquire`. `write` is told whether
    /// there is an object to replace. If either panics, the object is dropped.
    ///
    /// # Safety
    ///
    /// The caller must have acquired the slot from this store, and must not use it after a panic.
    /// `write` must leave a value there even if it panics.
    pub(crate) unsafe fn fill(&self, slot: Slot<'_>, write: &mut dyn FnMut(bool)) {
        if self.by_value {
            slot.set_phase(Phase::Reserved);
        }
        // SAFETY: passed on to the caller. The word says that there is a value.
        unsafe { self.prepare(slot, &self.local(), || write(!self.by_value)) };
    }

    /// # Safety
    ///
    /// The caller must own the slot, which must be idle, and `shape` must be this store's.
    #[inline]
    pub(super) unsafe fn held<'a>(&'a self, (shard, index): Taken<'a>, shape: Shape) -> Held<'a> {
        // SAFETY: an owner can see its slot's page, and an idle slot has its chunk.
        let (slot, object) = unsafe {
            let slot = self.slots.owned(index);
            (slot, slot.object(shape))
        };
        self.assert_in_hand(slot, &[Phase::Idle]);
        Held {
            shard,
            slot,
            object,
            is_named: false,
        }
    }

    /// The top object of this thread's cache, if `path` is open and that makes no new peak.
    #[inline]
    fn pop(&self, path: Path) -> Option<Taken<'_>> {
        let own = self.shards.own_for(path)?;
        if own.counts.spare() <= 0 {
            return None;
        }
        let index = own.cache.pop()?;
        own.counts[Count::Taken].add(1);
        Some((own.shard(), index))
    }

    #[inline(never)]
    pub(super) fn take_outlined(&self) -> Result<Taken<'_>, Error> {
        self.take()
    }

    fn acquire_slowly(&self) -> Result<Taken<'_>, Error> {
        if self.by_value {
            return Err(Error::ByValue);
        }
        let taken = self.take()?;
        if self.hooks.on_acquire.is_some() {
            // SAFETY: we own the slot, and it has an object.
            unsafe { self.prepare(self.slots.owned(taken.1), &self.local(), || {}) };
        }
        Ok(taken)
    }

    /// Runs `first` and then `on_acquire`. If either panics, the object is dropped.
    ///
    /// # Safety
    ///
    /// The caller must have taken the slot, which must have an object once `first` has run, and must
    /// not use it after a panic.
    #[inline]
    pub(super) unsafe fn prepare(&self, slot: Slot<'_>, local: &Local<'_>, first: impl FnOnce()) {
        let guard = scopeguard::guard((), |()| {
            self.count_returned(local);
            // SAFETY: the hook has unwound, so the object is ours again.
            unsafe { self.replace(slot) };
        });
        local.run_hook(Inside::Acquire, || {
            first();
            if let Some(hook) = &self.hooks.on_acquire {
                // SAFETY: the slot is ours, and has an object of the store's type.
                unsafe { hook.call(self.object(slot), ()) };
            }
        });
        ScopeGuard::into_inner(guard);
    }

    /// Takes an idle slot, once every waiter has one.
    #[inline(always)]
    fn take(&self) -> Result<Taken<'_>, Error> {
        let local = &self.local();
        let taken = self.take_behind_waiters(local, Effort::Exact);
        if let Err(Error::Exhausted) = taken {
            local.count(Count::Exhausted, 1);
        }
        taken
    }

    #[inline(always)]
    pub(super) fn take_behind_waiters<'a>(
        &'a self,
        local: &Local<'a>,
        effort: Effort,
    ) -> Result<Taken<'a>, Error> {
        loop {
            let (shard, index) = self.take_next(local, effort)?;
            let waiters = self.waiters.as_deref().filter(|it| it.has_any());
            if !waiters.is_some_and(|waiters| waiters.hand(index, None)) {
                return Ok((shard, index));
            }
        }
    }

    /// Takes an idle slot and counts it, whoever is to get it.
    #[inline(always)]
    pub(super) fn take_next<'a>(
        &'a self,
        local: &Local<'a>,
        effort: Effort,
    ) -> Result<Taken<'a>, Error> {
        let own = local.own()?;
        if self.is_closed() || self.is_frozen_here() {
            return Err(Error::Closed);
        }
        let index = match &self.limit {
            Some(limit) => self.take_within(limit, (local, own), effort),
            None => self.take_any(local, own, effort),
        }?;
        self.shards.count_taken(own);
        Ok((own.shard(), index))
    }

    #[inline(always)]
    pub(super) fn take_any(
        &self,
        local: &Local<'_>,
        own: Own<'_>,
        effort: Effort,
    ) -> Result<u32, Error> {
        (own.cache.pop()).map_or_else(|| self.search(local, own, effort), Ok)
    }

    /// Whether this call may reclaim. Nothing does inside a hook, so that a cascade of releases does
    /// not recurse.
    #[inline]
    pub(super) fn reclaims(&self, local: &Local<'_>) -> bool {
        self.options.reclaim == Reclaim::OnDemand && local.inside() < Inside::Reclaim
    }

    /// A pool with no limit grows by up to a 32nd rather than reclaim a few objects at a time.
    #[inline]
    fn grows_rather(&self, pending: usize) -> bool {
        self.options.max.is_none()
            && pending <= self.population.count() / 32
            && self.growth() == Growth::Step(1)
    }

    /// How many idle objects a call may have in hand. In a pool with `max` it is the one that it
    /// needs, since any more would be out of everybody's reach while its thread was preempted.
    pub(super) fn idle_in_hand(&self) -> usize {
        match self.options.max.is_some() || self.options.deterministic {
            true => 1,
            false => REFILL,
        }
    }

    /// Takes an idle object from wherever there is one, or makes one.
    fn search(&self, local: &Local<'_>, own: Own<'_>, effort: Effort) -> Result<u32, Error> {
        if let Some(index) = own.cache.pop_any() {
            return Ok(index);
        }
        // A thread that both overflows and runs dry gets a deeper cache.
        if own.has_spilled.get() != 0 {
            own.has_spilled.set(0);
            own.depth.set(DEEPEST.min(2 * own.depth.get()));
        }
        let (batch, mut empty_at) = (&mut Batch::new(), None);
        loop {
            let seen = self.population.observe();
            if self.options.deterministic {
                if let Some(index) = self.take_in_order(local) {
                    return Ok(index);
                }
            } else if self.find_nearby(local, own, batch) {
                return Ok(self.keep_rest(local, own, batch));
            }
            if let Some(index) = self.search_further((local, own), effort, seen, &mut empty_at)? {
                return Ok(index);
            }
        }
    }

    /// The rest of one round of a search. It returns `None` if there must be another. `empty_at` is the
    /// version after the last round that found nothing.
    #[inline(never)]
    fn search_further(
        &self,
        (local, own): (&Local<'_>, Own<'_>),
        effort: Effort,
        seen: Observed,
        empty_at: &mut Option<u64>,
    ) -> Result<Option<u32>, Error> {
        if !self.population.unmade().is_empty() {
            match self.create(Growth::Off, None) {
                Err(Error::Exhausted | Error::OutOfMemory) => {}
                result => return result.map(Some),
            }
        }
        let (batch, reclaims) = (&mut Batch::new(), self.reclaims(local));
        // Only the first round polls the gate. `ready` may itself change the version, and so could
        // keep the search going for ever.
        let polls = reclaims && empty_at.is_none();
        if !self.options.deterministic && self.find_elsewhere(local, own, batch)
            || polls && self.reclaim_some(Stage::Gate, POLLS_BEFORE_GROWTH, local, batch)
        {
            return Ok(Some(self.keep_rest(local, own, batch)));
        }
        // A hook may have dropped a lease meanwhile.
        if let Some(index) = own.cache.pop_any() {
            return Ok(Some(index));
        }
        let error = match self.grow(seen, local) {
            Err(error @ (Error::Exhausted | Error::OutOfMemory)) => error,
            result => return result.map(Some),
        };
        if polls && self.reclaim_some(Stage::Gate, usize::MAX, local, batch) {
            return Ok(Some(self.keep_rest(local, own, batch)));
        }
        if self.is_closed() {
            return Err(Error::Closed);
        }
        let is_last = error != Error::Exhausted || effort == Effort::Once || {
            let version = Some(self.shards.version());
            mem::replace(empty_at, version) == version
        };
        match own.cache.pop_any() {
            None if is_last => Err(error),
            found => Ok(found),
        }
    }

    /// For a deterministic pool: takes the oldest ripe object, or else the lowest idle one. Ripe ones go
    /// first to keep snapshots small.
    #[inline]
    fn take_in_order(&self, local: &Local<'_>) -> Option<u32> {
        // Hooks may end more objects, and must not keep this going for ever.
        let mut tries = if self.reclaims(local) { usize::MAX } else { 0 };
        loop {
            let index = {
                let lock = self.lock()?;
                let mut state = lock.state();
                tries = tries.min(state.len(Stage::Ripe));
                if tries > 0
                    && let Some(index) = state.pop(Stage::Ripe, &self.domain)
                {
                    index
                } else {
                    return self.slots.take_one_idle().inspect(|&it| state.touch(it));
                }
            };
            let mut batch = Batch::new();
            batch.push(index);
            // SAFETY: we own it, and it is ripe.
            unsafe { self.recycle(&mut batch, local) };
            if !batch.is_empty() {
                return Some(index);
            }
            tries -= 1;
        }
    }

    /// Fills the empty `batch` with idle objects without reading another thread's shard, and returns
    /// whether it has.
    #[inline]
    fn find_nearby(&self, local: &Local<'_>, own: Own<'_>, batch: &mut Batch) -> bool {
        // Objects that have just ended are still in the processor's cache. This thread's own go
        // first once there are enough to share the cost of reclaiming them.
        let reclaims = self.reclaims(local);
        let in_ring = if reclaims { own.ring.len() } else { 0 };
        if in_ring >= REFILL && self.reclaim_ring(local, own, batch) {
            return true;
        }
        // Limbo comes before a short ring, so that the ring fills up.
        if !self.slots.idle.is_empty() && self.take_idle(self.idle_in_hand(), batch)
            || reclaims && self.reclaim_some(Stage::Ripe, usize::MAX, local, batch)
        {
            self.prefetch(batch);
            return true;
        }
        if in_ring == 0 {
            return false;
        }
        if self.grows_rather(in_ring) {
            batch.extend(self.create(Growth::Step(1), Some(own)));
        }
        !batch.is_empty() || self.reclaim_ring(local, own, batch)
    }

    /// The same from the caches and rings of other threads.
    fn find_elsewhere(&self, local: &Local<'_>, own: Own<'_>, batch: &mut Batch) -> bool {
        // One at a time: two threads that each took all that the other had would never stop.
        batch.extend(
            self.shards
                .others(own)
                .find_map(|shard| shard.cache.steal()),
        );
        if !batch.is_empty() {
            return true;
        }
        // A search that may not reclaim would only hide the rings from a collection that is running.
        let reclaims = self.reclaims(local);
        for shard in self.shards.active() {
            if reclaims || shard.ring.len() == 0 {
                self.flush_shard(shard, local);
            }
        }
        // The caches of threads that have gone may have been emptied meanwhile.
        self.take_idle(self.idle_in_hand(), batch)
            || reclaims && self.reclaim_some(Stage::Ripe, usize::MAX, local, batch)
    }

    /// Fills the empty `batch` from the idle set, and returns whether it has.
    pub(super) fn take_idle(&self, limit: usize, batch: &mut Batch) -> bool {
        let lock = self.lock();
        match limit {
            1 => batch.extend(self.slots.take_one_idle()),
            _ => self.slots.take_idle(limit, batch),
        }
        if let (Some(lock), Some(&last)) = (&lock, batch.last()) {
            lock.state().touch(last);
        }
        !batch.is_empty()
    }

    /// Prefetches what spawning into these slots will write. Those from a set are likely to be
    /// scattered, and cache misses.
    #[inline(never)]
    fn prefetch(&self, batch: &Batch) {
        let (slots, shape) = (self.slots.lookups(), self.slots.shape);
        for &index in &batch[1..] {
            // SAFETY: we took the slot before `lookups`, and that is the store's shape.
            let slot = unsafe { slots.known(index) };
            // SAFETY: as above.
            prefetch(unsafe { slot.address(shape) });
            slot.prefetch_word();
            slot.prefetch_cell(Column::Deadline);
        }
    }

    /// Returns the first of the idle objects that a search has found, and caches the others.
    #[inline]
    fn keep_rest(&self, local: &Local<'_>, own: Own<'_>, batch: &Batch) -> u32 {
        match &batch[1..] {
            [] => {}
            rest if self.options.deterministic || own.cache.len() > 0 => {
                // SAFETY: a search's batch holds idle objects that it owns.
                unsafe { self.share_idle(local, rest) }
            }
            rest => {
                own.cache.extend(rest);
                self.wake(rest.len());
            }
        }
        batch[0]
    }

    /// Whether [`publish`](Self::publish) is sure to succeed, and needs no call.
    #[inline]
    pub(crate) fn publishes_plainly(&self) -> bool {
        !self.passes.may_be_open()
    }

    /// Makes an object live. It fails, and changes nothing, if a pass is open and there is no memory
    /// to keep the object out of it.
    ///
    /// # Safety
    ///
    /// `held` must be from this store.
    #[inline]
    pub(crate) unsafe fn publish(&self, held: Held<'_>) -> Result<Key, Error> {
        // SAFETY: we have acquired the slot, and it is counted before it is live.
        unsafe {
            match held.shard.own_for(Path::Publish) {
                Some(own) if self.publishes_plainly() => {
                    own.counts[Count::Published].add(1);
                    Ok(self.make_live(held.slot, Lifespan::None))
                }
                _ => {
                    hint::cold_path();
                    self.publish_slowly(held.slot)
                }
            }
        }
    }

    /// # Safety
    ///
    /// The caller must have acquired the slot and counted it, and there must be no more for
    /// [`publish_with`](Self::publish_with) to do. If it gets a lifespan, the deadline must be written.
    #[inline]
    pub(crate) unsafe fn make_live(&self, slot: Slot<'_>, lifespan: Lifespan) -> Key {
        self.assert_in_hand(slot, &[Phase::Idle, Phase::Reserved]);
        let word = slot.load(Relaxed).published(lifespan);
        // Release pairs with every Acquire that finds the word live, and hands the object over.
        slot.word().store(word.0, Release);
        // SAFETY: a slot that was acquired is not worn out.
        unsafe { word.key_unchecked(slot.index) }
    }

    /// # Safety
    ///
    /// The caller must have acquired the slot.
    unsafe fn publish_slowly(&self, slot: Slot<'_>) -> Result<Key, Error> {
        // SAFETY: passed on to the caller.
        unsafe { self.publish_with(slot, &self.local(), || self.make_live(slot, Lifespan::None)) }
    }

    /// Publishes an object in any pool. It keeps the object out of the passes that are open, counts it,
    /// and notes its age.
    ///
    /// # Safety
    ///
    /// The caller must have acquired the slot. `make_live` must do that, and run no user code.
    #[inline]
    pub(crate) unsafe fn publish_with(
        &self,
        slot: Slot<'_>,
        local: &Local<'_>,
        make_live: impl FnOnce() -> Key,
    ) -> Result<Key, Error> {
        if self.passes.may_be_open() {
            // SAFETY: passed on to the caller.
            let cell = unsafe { self.slots.provide_cell(slot, Column::Stamp)? };
            let stamp = self.passes.stamp();
            cell.store(stamp, Relaxed);
            if slot.latest_stamp().load(Relaxed) < stamp {
                slot.latest_stamp().fetch_max(stamp, Relaxed);
            }
        }
        local.count(Count::Published, 1);
        let Some(mut ages) = self.limit.as_ref().and_then(|it| it.ages(&self.slots)) else {
            return Ok(make_live());
        };
        // SAFETY: passed on to the caller, who got a place with the slot.
        unsafe { ages.push(slot.index) };
        let key = make_live();
        drop(ages);
        // A waiter can replace it now.
        self.wake(1);
        Ok(key)
    }

    /// Takes back a slot whose value was not published and has been moved out.
    ///
    /// # Safety
    ///
    /// The caller must have acquired the slot from this store, and gives it up.
    #[cold]
    pub(crate) unsafe fn take_back(&self, slot: Slot<'_>) {
        let local = self.local();
        self.count_returned(&local);
        // SAFETY: we own the slot, and it has never been live in this generation.
        unsafe { self.free_emptied(slot, &local) };
    }
}
