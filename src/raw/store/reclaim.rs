//! Turning ended objects back into idle ones.

use std::time::Instant;

use super::acquire::REFILL;
use super::{Hooks, Store};
use crate::raw::shard::cache::Cached;
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::pages::Slots;
use crate::raw::slot::word::{Phase, Word};
use crate::raw::util::stack::{BATCH, Batch, Chain, Stack};
use crate::settings::Budget;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::{Acquire, Relaxed};

/// Objects that `ready` has refused.
///
/// They are polled from the front stack and put back on the rear one, and the two change places
/// when the front is empty. So a collection that is cut short resumes with those it did not reach.
#[derive(Default)]
pub(super) struct Gate {
    pub(super) stacks: [Stack; 2],
    /// Which stack is the front. It only keeps the polling fair.
    pub(super) front: AtomicUsize,
}

impl Gate {
    pub(super) fn rear(&self) -> &Stack {
        &self.stacks[self.front.load(Relaxed) ^ 1]
    }
}

impl<T, X: Default> Store<T, X> {
    pub(crate) fn collect(&self, budget: Budget, hooks: &dyn Hooks<T>) -> usize {
        let local = self.local();
        if local.is_inside(Inside::Reclaim) {
            return 0;
        }
        local.hand_in_credit();
        let clock = budget.time.map(|time| (Instant::now(), time));
        let after = |divisor| clock.and_then(|(start, time)| start.checked_add(time / divisor));

        let mut pass = Pass::new(self, &local, hooks, None, budget.objects);
        // Polling gets at most half the time, so that unready objects cannot use it all.
        pass.drain_gate(after(2));
        self.flush_all();
        pass.drain_limbo(after(1));
        pass.reclaimed
    }

    /// Reclaims what this thread released into its own cache. With no view open, that writes
    /// nothing that other threads use.
    pub(super) fn reclaim_own(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> usize {
        let mut pass = Pass::new(self, local, hooks, local.own, BATCH);
        pass.drain_own();
        pass.reclaimed
    }

    /// Reclaims a few objects from anywhere into this thread's cache. It returns 0 only if none can
    /// be reclaimed.
    pub(super) fn reclaim_any(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> usize {
        let mut pass = Pass::new(self, local, hooks, local.own, REFILL);
        // Limbo goes first. A thread that took its own last release each time would never get a batch.
        pass.drain_own_limbo();
        if pass.reclaimed == 0 {
            pass.drain_limbo(None);
        }
        if pass.reclaimed == 0 {
            pass.drain_own();
        }
        if pass.reclaimed == 0 {
            self.flush_all();
            pass.drain_limbo(None);
        }
        if pass.reclaimed == 0 {
            pass.drain_gate(None);
        }
        pass.reclaimed
    }

    /// Moves what a shard's ring holds to limbo.
    #[inline(never)]
    pub(super) fn flush(&self, shard: &Shard<X>) {
        let mut batch = Batch::new();
        shard.ring.claim(&mut batch);
        self.limbo.defer(&self.slots, shard.number, &batch);
    }

    pub(super) fn flush_all(&self) {
        self.shards.iter().for_each(|shard| self.flush(shard));
    }
}

/// One call's reclaiming. If user code panics, dropping it puts every object somewhere safe.
struct Pass<'a, T, X: Default> {
    store: &'a Store<T, X>,
    local: &'a Local<'a, X>,
    hooks: &'a dyn Hooks<T>,
    /// The cache for the objects that come out idle, or `None` for the free list.
    cache: Option<Own<'a, X>>,
    limit: usize,
    reclaimed: usize,
    /// Ended objects that no view can see. Those before `started` have been dealt with.
    ripe: Batch,
    started: usize,
    /// How many of those are idle now. They have been moved to the front of `ripe`.
    idle: usize,
    unready: Chain<'a, Slots<T>>,
}

impl<'a, T, X: Default> Pass<'a, T, X> {
    #[inline]
    fn new(
        store: &'a Store<T, X>,
        local: &'a Local<'a, X>,
        hooks: &'a dyn Hooks<T>,
        cache: Option<Own<'a, X>>,
        limit: usize,
    ) -> Self {
        Self {
            store,
            local,
            hooks,
            cache,
            limit,
            reclaimed: 0,
            ripe: Batch::new(),
            started: 0,
            idle: 0,
            unready: Chain::new(&store.slots),
        }
    }

    fn drain_own(&mut self) {
        let Some(own) = self.local.own else { return };
        own.ring.claim(&mut self.ripe);
        if self.ripe.is_empty() {
            return;
        }
        if self.store.limbo.domain.is_quiescent() {
            self.recycle();
        } else {
            self.finish_batch();
        }
    }

    /// It takes one batch and no more: the object of a handler would come back for ever.
    fn drain_own_limbo(&mut self) {
        let (Store { limbo, slots, .. }, thread) = (self.store, self.local.number());
        limbo.take_own(slots, thread, self.limit, &mut self.ripe);
        if !self.ripe.is_empty() {
            self.recycle();
        }
    }

    fn drain_limbo(&mut self, deadline: Option<Instant>) {
        let (Store { limbo, slots, .. }, thread) = (self.store, self.local.number());
        let horizon = limbo.horizon();
        self.drain(deadline, |max, batch| {
            limbo.take_ripe(slots, thread, max, horizon, batch);
        });
    }

    fn drain_gate(&mut self, deadline: Option<Instant>) {
        let Store { gate, slots, .. } = self.store;
        let front = gate.front.load(Relaxed);
        for side in [front, front ^ 1] {
            let stack = &gate.stacks[side];
            if stack.is_empty() {
                continue;
            }
            gate.front.store(side, Relaxed);
            // Other threads may keep adding to it, and must not keep this call going for ever.
            let mut backlog = self.store.index_bound() as usize;
            let take = |max: usize, batch: &mut Batch| {
                stack.pop(slots, max.min(backlog), batch);
                backlog -= batch.len();
            };
            if !self.drain(deadline, take) {
                break;
            }
        }
        gate.rear().push_chain(&mut self.unready);
    }

    /// Recycles the ripe objects that `take` supplies. Returns false if the budget ended that.
    fn drain(
        &mut self,
        deadline: Option<Instant>,
        mut take: impl FnMut(usize, &mut Batch),
    ) -> bool {
        let one_by_one = deadline.is_some() && self.store.options.has_reclaim_hooks;
        let step = if one_by_one { 1 } else { BATCH };
        while self.reclaimed < self.limit {
            take(step.min(self.limit - self.reclaimed), &mut self.ripe);
            if self.ripe.is_empty() {
                return true;
            }
            self.recycle();
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
        }
        false
    }

    /// Deals with all of `ripe`.
    fn recycle(&mut self) {
        let store = self.store;
        // Acquire pairs with the Releases in `Store::protect`.
        let hazard = store.hazard.0.load(Acquire);
        let has_hooks = store.options.has_reclaim_hooks;
        if !has_hooks {
            self.renew_plainly(hazard);
        }
        while let Some(&index) = self.ripe.get(self.started) {
            self.started += 1;
            // SAFETY: we own the index.
            let slot = unsafe { store.slots.at(index) };
            let word = slot.load(Relaxed);
            if index == hazard {
                store.defer(self.local, &[index]);
            // SAFETY: we own the index, its grace period is over, and the driver is not using it.
            } else if has_hooks && !unsafe { self.run_hooks(index, word) } {
                slot.set(word.with_phase(Phase::Gated));
                self.unready.append(&[index]);
            } else if slot.renew(store.slots.first_generation) {
                self.ripe[self.idle] = index;
                self.idle += 1;
            } else {
                self.count(1);
                // SAFETY: as for the hooks.
                unsafe { store.replace(index) };
            }
        }
        self.finish_batch();
    }

    /// The part of `recycle` that a tight loop can do when there is no user code to run. It stops at
    /// the rare object that is `hazard` or out of generations.
    #[inline]
    fn renew_plainly(&mut self, hazard: u32) {
        let Store { slots, .. } = self.store;
        let (find, first_generation) = (slots.finder(), slots.first_generation);
        let renew = |&index: &u32| {
            let slot = find(index).filter(|_| index != hazard)?;
            slot.renew(first_generation)
                .then(|| Cached::new(index, slot))
        };
        if let Some(own) = self.cache {
            let renewed = self.ripe.iter().rev().map_while(renew);
            let count = own.cache.extend(renewed, self.store.is_capped());
            self.ripe.truncate(self.ripe.len() - count);
            self.count(count);
        } else {
            // A collection's objects are often too many to have stayed in the processor's cache.
            self.store.prefetch(self.ripe.iter().copied());
            self.started = self.ripe.iter().map_while(renew).count();
            self.idle = self.started;
        }
    }

    /// Runs the hooks that an ended object is still owed, and returns whether it is ready.
    ///
    /// # Safety
    ///
    /// As for [`Store::run_hook`].
    unsafe fn run_hooks(&self, index: u32, word: Word) -> bool {
        let Self { local, hooks, .. } = *self;
        let on_panic = || local.count(|counters| &counters.recycled, 1);
        let run = |object: &mut T| {
            if let Some(reason) = word.phase().and_then(Phase::reason) {
                hooks.on_release(object, reason, Some(word.key(index)));
            }
            word.phase() == Some(Phase::Spent) || hooks.ready(object)
        };
        // SAFETY: passed on to the caller.
        unsafe {
            self.store
                .run_hook(index, local, Inside::Reclaim, on_panic, run)
        }
    }

    fn count(&mut self, reclaimed: usize) {
        self.reclaimed += reclaimed;
        self.local
            .count(|counters| &counters.recycled, reclaimed as isize);
    }

    /// Empties `ripe`: the idle objects are shelved, and those not started go back to limbo.
    fn finish_batch(&mut self) {
        let store = self.store;
        self.count(self.idle);
        if self.idle > 0 {
            store.put_idle(self.cache, &self.ripe[..self.idle]);
        }
        store.defer(self.local, &self.ripe[self.started..]);
        self.ripe.clear();
        (self.started, self.idle) = (0, 0);
    }
}

impl<T, X: Default> Drop for Pass<'_, T, X> {
    #[inline]
    fn drop(&mut self) {
        if !self.ripe.is_empty() {
            self.finish_batch();
        }
        self.store.gate.rear().push_chain(&mut self.unready);
    }
}
