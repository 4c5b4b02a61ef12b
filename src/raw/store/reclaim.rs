//! Turning ended objects back into idle ones.

use std::ptr;
use std::time::Instant;

use super::{Hooks, Store, StorePin};
use crate::raw::shard::cache::{Entry, REFILL};
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::Phase;
use crate::raw::util::stack::{BATCH, Batch, Stack};
use crate::settings::Budget;
use crate::sync::Ordering::Relaxed;
use crate::sync::{fence_after_rmw, shrunk};

/// How many objects at the gate an acquire polls, beyond the oldest, before it grows the pool.
const POLLS_BEFORE_GROWTH: usize = shrunk(16, 2);

impl<T, X: Default> Store<T, X> {
    /// As [`pin`](Self::pin), for a view. If there is no other, it holds back nothing that has ended.
    #[inline]
    pub(crate) fn pin_view(&self) -> StorePin<'_, T, X> {
        self.ripen();
        self.pin()
    }

    /// If there is no reader, sets all that has ended apart as ripe.
    #[inline(never)]
    fn ripen(&self) {
        let is_waiting = |shard: &Shard<X>| !shard.ring.is_empty();
        if (self.limbo.is_waiting() || self.shards.active().any(is_waiting))
            && !self.limbo.domain.has_readers()
            // Ripe objects are reclaimed first. A hook that releases an object and opens a view would
            // keep supplying those, and its collection would never reach the older ones.
            && !self.shards.is_inside(Inside::Reclaim)
        {
            self.flush_all();
            self.limbo.ripen(&self.slots);
            self.wake_for_limbo();
        }
    }

    pub(crate) fn collect(&self, budget: Budget, hooks: &dyn Hooks<T>) -> usize {
        let local = self.local();
        if local.is_inside(Inside::Reclaim) {
            return 0;
        }
        local.hand_in_credit();
        self.announce_collection();
        let _watch = self.watch_collections();
        let clock = budget.time.map(|time| (Instant::now(), time));
        let after = |divisor| clock.and_then(|(start, time)| start.checked_add(time / divisor));

        self.flush_all();
        if self.limbo.is_empty() && self.gate.is_empty() {
            return 0;
        }
        let destination = Destination::Depot(self.plan_collection(&local));
        let mut pass = Pass::new(self, &local, hooks, destination, budget.objects);
        // Polling gets at most half the time, so that unready objects cannot use it all.
        pass.poll_gate(usize::MAX, after(2));
        pass.drain_limbo(after(1));
        if budget != Budget::UNLIMITED {
            self.wake_for_gate();
        }
        pass.reclaimed
    }

    /// Reuses the object that this thread has just released, in a pool with no other to spare and no
    /// hook to run. It does what the general search would, in a fraction of the instructions, except
    /// that it leaves the value of a by-value slot for the caller to drop.
    #[inline(never)]
    pub(super) fn reclaim_single(&self, own: Own<'_, X>) -> Option<Entry> {
        own.cache.spend_on(|| {
            let is_only = self.idle.is_empty()
                && self.depot.is_empty()
                && self.limbo.is_stripe_empty(own.number);
            let index = (self.reclaims_plainly && is_only).then(|| own.ring.claim_single())??;
            // Pairs with the fences in `Domain::pin`, `Hazard::protect` and `hold`.
            fence_after_rmw();
            // SAFETY: we own the index.
            let slot = unsafe { self.slots.at(index) };
            let is_in_use = self.limbo.domain.has_readers()
                || self.guards.hazard.get() == index
                || self.guards.holds.is_held(index);
            // A duplicate's stand-in for a pending value has none for the caller to drop.
            let is_empty = self.drops_values() && slot.load(Relaxed).phase() == Some(Phase::Spent);
            if !is_in_use && !is_empty && slot.renew(self.slots.first_generation) {
                own.counters.recycled.add(1);
                return Some(own.entry(slot));
            }
            // It goes back for the general search. Only this thread adds to the ring, so there is room.
            own.ring.push(&[index]);
            None
        })
    }

    /// Reclaims one batch from this thread's stripe of limbo into its cache. It must not loop
    /// until it has one: an object that a handler is using goes back to the stripe each time.
    pub(super) fn reclaim_stripe(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> usize {
        if self.limbo.is_stripe_empty(local.number()) {
            return 0;
        }
        let mut pass = Pass::new(self, local, hooks, Destination::Cache, REFILL);
        (self.limbo).take_own(&self.slots, local.number(), REFILL, &mut pass.ripe);
        pass.recycle(&self.gate.arrivals);
        pass.reclaimed
    }

    /// Reclaims this thread's ring into its cache. With no view open, that writes nothing that other
    /// threads use.
    pub(super) fn reclaim_ring(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> usize {
        let Some(own) = local.own.filter(|own| !own.ring.is_empty()) else {
            return 0;
        };
        let mut pass = Pass::new(self, local, hooks, Destination::Cache, BATCH);
        own.ring.claim(&mut pass.ripe);
        // Otherwise dropping the pass puts them in limbo.
        if self.limbo.domain.is_quiescent() {
            pass.recycle(&self.gate.arrivals);
        }
        pass.reclaimed
    }

    /// Reclaims a few objects from anywhere into this thread's cache. It returns 0 only if there is
    /// none but at the gate. If it `polls`, it tries a few of those too.
    pub(super) fn reclaim_any(&self, local: &Local<X>, hooks: &dyn Hooks<T>, polls: bool) -> usize {
        let mut pass = Pass::new(self, local, hooks, Destination::Cache, REFILL);
        pass.drain_limbo(None);
        if pass.reclaimed == 0 {
            self.flush_all();
            pass.drain_limbo(None);
        }
        if pass.reclaimed == 0 && polls {
            pass.poll_gate(POLLS_BEFORE_GROWTH, None);
        }
        pass.reclaimed
    }

    /// Reclaims a few objects from the gate. It returns 0 only if it has polled them all.
    pub(super) fn reclaim_gated(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> usize {
        let mut pass = Pass::new(self, local, hooks, Destination::Cache, REFILL);
        pass.poll_gate(usize::MAX, None);
        pass.reclaimed
    }

    /// Whether reclaiming runs a hook or a destructor.
    #[inline]
    fn reclaim_runs_code(&self) -> bool {
        self.options.has_reclaim_hooks || self.drops_values()
    }

    /// Puts the object that a handler is using back in limbo. That gives no waiter a turn, which
    /// would only do the same, unless the handler has returned while the object was in our hands.
    #[cold]
    fn defer_hazard(&self, local: &Local<X>, index: u32) {
        self.limbo.defer(&self.slots, local.number(), &[index]);
        self.wake_to_reclaim(|| usize::from(self.guards.hazard.get() != index));
    }

    /// Lends an ended object to `on_release` or `ready`. If that panics, `on_panic` runs and the
    /// object is dropped.
    ///
    /// # Safety
    ///
    /// The caller must own `slot`, which must hold an object that no view can see. A panic takes
    /// that ownership away.
    #[inline]
    pub(super) unsafe fn run_hook<R>(
        &self,
        slot: Slot<'_, T>,
        local: &Local<X>,
        on_panic: impl FnOnce(),
        hook: impl FnOnce(&mut T) -> R,
    ) -> R {
        let guard = scopeguard::guard((), |()| {
            on_panic();
            // SAFETY: the hook has unwound, so the object is ours again.
            unsafe { self.replace(slot) };
        });
        // SAFETY: the owner is the only one who can reach the object.
        let object = unsafe { slot.object().as_mut() };
        let result = Inside::Reclaim.run(local.own, || hook(object));
        scopeguard::ScopeGuard::into_inner(guard);
        result
    }

    /// Moves what a shard's ring holds to limbo.
    #[inline(never)]
    pub(super) fn flush(&self, shard: &Shard<X>) {
        let mut batch = Batch::new();
        shard.ring.claim(&mut batch);
        self.defer_for(shard.number, &batch);
    }

    pub(super) fn flush_all(&self) {
        let shards = self.shards.active();
        shards.for_each(|shard| self.flush(shard));
    }
}

/// Where a [`Pass`] puts the objects that come out idle.
#[derive(Clone, Copy)]
enum Destination {
    Cache,
    /// For the slots below this index. The others go to the idle set.
    Depot(u32),
}

/// One call's reclaiming. If user code panics, dropping it puts every object somewhere safe.
struct Pass<'a, T, X: Default> {
    store: &'a Store<T, X>,
    local: &'a Local<'a, X>,
    hooks: &'a dyn Hooks<T>,
    destination: Destination,
    limit: usize,
    reclaimed: usize,
    /// Ended objects that no view can see. Those before `started` have been dealt with.
    ripe: Batch,
    started: usize,
    /// Those of them that are idle now.
    idle: Batch,
    /// Those that `ready` has refused.
    unready: Batch,
}

impl<'a, T, X: Default> Pass<'a, T, X> {
    #[inline]
    fn new(
        store: &'a Store<T, X>,
        local: &'a Local<'a, X>,
        hooks: &'a dyn Hooks<T>,
        destination: Destination,
        limit: usize,
    ) -> Self {
        Self {
            store,
            local,
            hooks,
            destination,
            limit,
            reclaimed: 0,
            ripe: Batch::new(),
            started: 0,
            idle: Batch::new(),
            unready: Batch::new(),
        }
    }

    fn drain_limbo(&mut self, deadline: Option<Instant>) {
        let Store {
            limbo, slots, gate, ..
        } = self.store;
        if limbo.is_empty() {
            return;
        }
        let (thread, horizon) = (self.local.number(), limbo.horizon());
        // Other threads may keep ripening objects, and must not keep this call going for ever.
        let mut left = slots.len() as usize;
        self.drain(deadline, &gate.arrivals, |max, batch| {
            if left > 0 {
                limbo.take_ripened(slots, thread, max, batch);
                left = left.saturating_sub(batch.len());
            }
            if batch.is_empty() {
                limbo.take_by_epoch(slots, thread, max, horizon, batch);
            }
        });
    }

    /// Polls the oldest object at the gate, and then up to `polls` others, from where the last poll
    /// stopped.
    fn poll_gate(&mut self, polls: usize, deadline: Option<Instant>) {
        let Store { gate, slots, .. } = self.store;
        if gate.is_empty() {
            return;
        }
        let mut is_whole = false;
        let oldest = gate.take_oldest(slots).or_else(|| {
            is_whole = gate.rewind(slots);
            gate.unpolled.pop_one(slots)
        });
        self.ripe.extend(oldest);
        self.recycle(&gate.oldest);

        // Other threads may keep adding to it, and must not keep this call going for ever.
        let mut left = polls.min(2 * slots.len() as usize);
        let mut take = |max: usize, batch: &mut Batch| {
            gate.unpolled.pop(slots, max.min(left), batch);
            left -= batch.len();
            if batch.is_empty() && left > 0 && !is_whole {
                is_whole = true;
                gate.rewind(slots);
                gate.unpolled.pop(slots, max.min(left), batch);
                left -= batch.len();
            }
        };
        self.drain(deadline, &gate.polled, &mut take);
    }

    /// Recycles the ripe objects that `take` supplies, until they or the budget run out.
    fn drain(
        &mut self,
        deadline: Option<Instant>,
        gate: &Stack,
        mut take: impl FnMut(usize, &mut Batch),
    ) {
        let one_by_one = deadline.is_some() && self.store.reclaim_runs_code();
        let step = if one_by_one { 1 } else { BATCH };
        while self.reclaimed < self.limit {
            take(step.min(self.limit - self.reclaimed), &mut self.ripe);
            if self.ripe.is_empty() {
                return;
            }
            self.recycle(gate);
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return;
            }
        }
    }

    /// Deals with all of `ripe`. Those that are not ready go on the given stack of the gate.
    fn recycle(&mut self, gate: &Stack) {
        let Self { store, local, .. } = *self;
        let (hazard, first_generation) = (store.guards.hazard.get(), store.slots.first_generation);
        let (holds, has_hooks) = (&store.guards.holds, store.reclaim_runs_code());
        if !(has_hooks || holds.is_used() || store.guards.has_removed.load(Relaxed)) {
            self.renew_plainly(hazard);
        }
        while let Some(&index) = self.ripe.get(self.started) {
            self.started += 1;
            // SAFETY: we own the index.
            let slot = unsafe { store.slots.at(index) };
            if index == hazard {
                store.defer_hazard(local, index);
                continue;
            }
            if holds.park(index) {
                continue;
            }
            let phase = slot.load(Relaxed).phase();
            let is_owed_hooks = !matches!(phase, Some(Phase::Spent | Phase::Vacant));
            // SAFETY: we own the slot, its grace period is over, and no handler or hold is using it.
            if has_hooks && is_owed_hooks && !unsafe { self.run_hooks(slot) } {
                slot.set(slot.load(Relaxed).with_phase(Phase::Gated));
                self.unready.push(index);
            } else if phase != Some(Phase::Vacant) && slot.renew(first_generation) {
                self.idle.push(index);
            } else {
                // It is worn out, or its object was removed.
                self.count(1);
                // SAFETY: as for the hooks.
                unsafe { store.replace(slot) };
            }
        }
        self.finish_batch(gate);
    }

    /// The part of `recycle` that one tight loop can do when there is no user code to run. It stops at
    /// the rare object that is `hazard` or is worn out, and when a private cache is full.
    #[inline]
    fn renew_plainly(&mut self, hazard: u32) {
        let Self { store, local, .. } = *self;
        let (find, first_generation) = (store.slots.finder(), store.slots.first_generation);
        let renew = |&index: &u32| {
            find(index).filter(|slot| index != hazard && slot.renew(first_generation))
        };
        let renewed = self.ripe.iter().map_while(renew);
        match (self.destination, local.own) {
            (Destination::Cache, Some(own)) if !store.is_capped() => {
                self.started = own.cache.extend(renewed.map(|slot| own.entry(slot)));
                self.count(self.started);
            }
            _ => {
                // A collection's objects are often too many to have stayed in the processor's cache.
                store.prefetch(self.ripe.iter().copied());
                self.idle.extend(renewed.map(Slot::index));
                self.started = self.idle.len();
            }
        }
    }

    /// Runs the hooks that an ended object is still owed, and returns whether it is ready. If it
    /// is, a by-value store drops it.
    ///
    /// # Safety
    ///
    /// As for [`Store::run_hook`].
    unsafe fn run_hooks(&self, slot: Slot<'_, T>) -> bool {
        let Self { local, hooks, .. } = *self;
        let word = slot.load(Relaxed);
        let on_panic = || local.count(|it| &it.recycled, 1);
        let run = |object: &mut T| {
            if let Some(reason) = word.phase().and_then(Phase::reason) {
                hooks.on_release(object, reason, Some(word.key(slot.index())));
            }
            let is_ready = hooks.ready(object);
            if is_ready && self.store.drops_values() {
                slot.set(word.with_phase(Phase::Spent));
                // SAFETY: the value is ours, and the word already says that it is gone.
                unsafe { ptr::drop_in_place(object) };
            }
            is_ready
        };
        // SAFETY: passed on to the caller.
        unsafe { (self.store).run_hook(slot, local, on_panic, run) }
    }

    fn count(&mut self, reclaimed: usize) {
        self.reclaimed += reclaimed;
        self.local.count(|it| &it.recycled, reclaimed as isize);
    }

    /// Empties `ripe`: each object goes where it belongs, and those not started go back to limbo.
    fn finish_batch(&mut self, gate: &Stack) {
        let Self { store, local, .. } = *self;
        if !self.idle.is_empty() {
            self.count(self.idle.len());
            match self.destination {
                Destination::Cache => store.keep_idle(local, &self.idle),
                Destination::Depot(bound) => store.store_collected(local, &self.idle, bound),
            }
        }
        gate.push_each(&store.slots, self.unready.iter().rev().copied());
        store.defer(local, &self.ripe[self.started..]);
        self.idle.clear();
        self.unready.clear();
        self.ripe.clear();
        self.started = 0;
    }
}

impl<T, X: Default> Drop for Pass<'_, T, X> {
    #[inline]
    fn drop(&mut self) {
        if !self.ripe.is_empty() {
            self.finish_batch(&self.store.gate.arrivals);
        }
    }
}
