//! Reclaiming ripe objects, a batch at a time.

use std::time::Instant;

use super::recycle::Fate;
use super::{Hooks, Store};
use crate::raw::shard::local::Local;
use crate::raw::slot::pages::Slot;
use crate::raw::util::stack::{BATCH, Batch, Stack};
use crate::sync::Ordering::Relaxed;

/// Where a [`Pass`] puts the objects that come out idle.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Cache,
    /// The depot, for the slots below this index. The others go to the idle set.
    Depot(u32),
}

/// The state of one call that reclaims. If user code panics, dropping it puts each object that it
/// still has in a container, so none is lost.
pub(super) struct Pass<'a, T, X: Default> {
    store: &'a Store<T, X>,
    local: &'a Local<'a, X>,
    hooks: &'a dyn Hooks<T>,
    destination: Destination,
    limit: usize,
    pub(super) reclaimed: usize,
    /// Ended objects that no view can see. Those before `started` have been dealt with.
    pub(super) ripe: Batch,
    started: usize,
    /// Those of them that are idle now.
    idle: Batch,
    /// Those that `ready` has refused.
    unready: Batch,
}

impl<'a, T, X: Default> Pass<'a, T, X> {
    #[inline]
    pub(super) fn new(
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

    pub(super) fn drain_limbo(&mut self, deadline: Option<Instant>) {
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
    pub(super) fn poll_gate(&mut self, polls: usize, deadline: Option<Instant>) {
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
    pub(super) fn recycle(&mut self, gate: &Stack) {
        let Self { store, local, .. } = *self;
        let guards = &store.guards;
        let hazard = guards.hazard.get();
        if !(store.reclaim_runs_code()
            || guards.holds.is_used()
            || guards.has_removed.load(Relaxed))
        {
            self.renew_plainly(hazard);
        }
        while let Some(&index) = self.ripe.get(self.started) {
            self.started += 1;
            // SAFETY: we own the index, and it is ripe.
            match unsafe { store.recycle_one(store.slots.at(index), hazard, local, self.hooks) } {
                Fate::Idle => self.idle.push(index),
                Fate::Unready => self.unready.push(index),
                Fate::Replaced => self.reclaimed += 1,
                Fate::InUse => {}
            }
        }
        self.finish_batch(gate);
    }

    /// The fast path of `recycle`, for when there is no user code to run and no hold to check: it
    /// only moves each word to its next generation. It stops at an object that is `hazard` or is
    /// worn out, or when a private cache is full, and leaves the rest to the general loop.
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
                // A collection's objects are often too many to have stayed in the processor's
                // cache.
                store.prefetch(self.ripe.iter().copied());
                self.idle.extend(renewed.map(Slot::index));
                self.started = self.idle.len();
            }
        }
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
