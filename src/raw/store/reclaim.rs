//! Turning ended objects back into idle ones.

use std::time::Instant;

use super::pass::{Destination, Pass};
use super::{Hooks, Store, StorePin};
use crate::raw::reclaim::gate::POLLS_BEFORE_GROWTH;
use crate::raw::shard::cache::{Entry, REFILL};
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::word::Phase;
use crate::raw::util::stack::{BATCH, Batch};
use crate::settings::Budget;
use crate::sync::Ordering::Relaxed;
use crate::sync::fence_after_rmw;

impl<T, X: Default> Store<T, X> {
    /// As [`pin`](Self::pin), for a view. If no other pin exists, what has ended is first marked as
    /// ripe, so that this view does not hold it back.
    #[inline]
    pub(crate) fn pin_view(&self) -> StorePin<'_, T, X> {
        self.ripen();
        self.pin()
    }

    /// If there is no reader, marks every object that has ended as ripe.
    #[inline(never)]
    fn ripen(&self) {
        if let Some(order) = &self.order {
            let _turn = order.lock();
            order.pending.ripen_all(&self.limbo.domain);
            return;
        }
        let is_waiting = |shard: &Shard<X>| !shard.ring.is_empty();
        if (self.limbo.is_waiting() || self.shards.active().any(is_waiting))
            && !self.limbo.domain.has_readers()
            // Not from inside a hook. The `ripe` bags are drained first, so a hook that releases an
            // object and opens a view would keep refilling them, and its collection would never
            // reach the older objects.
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

        if let Some(order) = &self.order {
            let reclaimed = self.collect_in_order(order, (budget, after), &local, hooks);
            self.wake_for_gate();
            return reclaimed;
        }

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

    /// Reuses the object that this thread has just released, in a pool with no other to spare and
    /// no hook to run. It does what the general search would, in a fraction of the instructions,
    /// except that in a by-value store the caller must drop the slot's old value.
    #[inline(never)]
    pub(super) fn reclaim_single(&self, own: Own<'_, X>) -> Option<Entry> {
        if !self.reclaims_plainly {
            return self.reclaim_single_in_order(own);
        }
        own.cache.spend_on(|| {
            let is_only = self.idle.is_empty()
                && self.depot.is_empty()
                && self.limbo.is_stripe_empty(own.number);
            let index = is_only.then(|| own.ring.claim_single())??;
            // Pairs with the fences in `Domain::pin_with`, `Hazard::protect` and `Store::hold`.
            fence_after_rmw();
            // SAFETY: we own the slot, so its page is visible (*stable pages*).
            let slot = unsafe { self.slots.at(index) };
            let is_in_use = self.limbo.domain.has_readers()
                || self.guards.hazard.get() == index
                || self.guards.holds.is_held(index);
            // A spent slot, as a duplicate has in place of a pending value, has nothing for the
            // caller to drop.
            let is_empty = self.drops_values() && slot.load(Relaxed).phase() == Some(Phase::Spent);
            if !is_in_use && !is_empty && slot.renew(self.slots.first_generation) {
                own.counters.recycled.add(1);
                return Some(own.entry(slot));
            }
            // It goes back for the general search. Only this thread adds to the ring, so there is
            // room.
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

    /// Reclaims this thread's ring into its cache. With no view open, that writes nothing that
    /// other threads use.
    pub(super) fn reclaim_ring(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> usize {
        let Some(own) = local.own.filter(|own| !own.ring.is_empty()) else {
            return 0;
        };
        let mut pass = Pass::new(self, local, hooks, Destination::Cache, BATCH);
        own.ring.claim(&mut pass.ripe);
        // If a view is open, dropping the pass moves them to limbo instead.
        if self.limbo.domain.is_quiescent() {
            pass.recycle(&self.gate.arrivals);
        }
        pass.reclaimed
    }

    /// Reclaims a few objects from any thread's ring or stripe into this thread's cache, and
    /// returns how many. If none of those is ripe and `polls` is set, it polls a few at the gate.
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
