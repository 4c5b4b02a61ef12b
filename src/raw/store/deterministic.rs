//! A deterministic store, in which what happens depends on the order of the calls and not on their
//! threads.
//!
//! It keeps nothing in a shard but counters, and its methods have `in_order` in their names. Every
//! choice follows from what a snapshot records:
//!
//! - An acquire reuses the oldest ripe object if it may reclaim, and else takes the lowest idle
//!   one.
//! - Pending objects wait in one queue, and the gate is polled in plain rotation.
//!
//! One lock, the *turn*, guards that queue and the one inbox of timer notices. No hook runs under
//! it. A snapshot or a restore *freezes* the store: it keeps the turn throughout, so other threads'
//! calls wait, and calls from the user's code that it runs are refused.

use std::iter;
use std::mem::ManuallyDrop;
use std::time::Instant;

use super::recycle::Fate;
use super::{Hooks, Store};
use crate::error::Error;
use crate::raw::reclaim::gate::POLLS_BEFORE_GROWTH;
use crate::raw::reclaim::order::Order;
use crate::raw::shard::cache::Entry;
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::Own;
use crate::raw::slot::key::Key;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Ending, Phase, Word};
use crate::raw::util::reentrant::Locked;
use crate::raw::util::waiters::Waiters;
use crate::settings::{Budget, Reclaim};
use crate::sync::Ordering::Relaxed;

/// A guard of the lock in a deterministic store, and empty in any other.
pub(crate) struct Turn<'a>(ManuallyDrop<Option<Locked<'a>>>);

impl<'a> Turn<'a> {
    #[inline]
    fn new(locked: Option<Locked<'a>>) -> Self {
        Self(ManuallyDrop::new(locked))
    }
}

impl Drop for Turn<'_> {
    /// Written out so that only the test for `None` is inlined. The compiler's own drop glue would
    /// cost other pools a function call.
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn unlock(_: Locked<'_>) {}

        if let Some(locked) = self.0.take() {
            unlock(locked);
        }
    }
}

impl<T, X: Default> Store<T, X> {
    #[inline]
    pub(crate) fn is_deterministic(&self) -> bool {
        self.order.is_some()
    }

    /// Takes the lock, if the store is deterministic, for a call that uses state that a restore
    /// replaces. `None` means that the caller is user code inside a snapshot or a restore, and must
    /// fail as on a closed pool.
    #[inline]
    pub(crate) fn turn(&self) -> Option<Turn<'_>> {
        match &self.order {
            None => Some(Turn::new(None)),
            Some(order) => Some(Turn::new(Some(order.enter_out_of_line()?))),
        }
    }

    /// As [`turn`](Self::turn), for a call that has a lease. No restore can run while a lease is
    /// out, so this does not fail.
    #[inline]
    pub(crate) fn turn_with_lease(&self) -> Turn<'_> {
        Turn::new(self.order.as_deref().map(Order::lock_out_of_line))
    }

    /// In a deterministic store, holds back this thread's notifications until the result is
    /// dropped, which must be after the lock is released. A waker is user code, and may wait for a
    /// thread that wants the lock.
    #[inline]
    pub(crate) fn defer_wakes(&self) -> Option<impl Drop> {
        self.order.as_ref()?;
        self.guards.waiters.as_deref().map(Waiters::defer)
    }

    /// Keeps other calls out of a deterministic store until the result is dropped.
    pub(crate) fn freeze(&self) -> Option<impl Sized> {
        let wakes = self.defer_wakes();
        Some((self.order.as_deref()?.freeze(), wakes))
    }

    /// Runs `call` while counted as [busy](Order::busy), so that a restore fails meanwhile. From
    /// inside a snapshot or a restore it returns 0 instead.
    ///
    /// In Rust, `&mut Pool` already keeps those apart from the calls that use this. The C library
    /// has only `&Pool`.
    #[inline]
    pub(crate) fn apart_from_restore(&self, call: impl FnOnce() -> usize) -> usize {
        let busy =
            (self.order.as_deref()).map(|order| order.enter().map(|_turn| order.stay_busy()));
        if let Some(None) = busy { 0 } else { call() }
    }

    /// Counts the caller as [busy](Order::busy), before it makes a slot that it owns vacant. From
    /// then on a restore could not tell from the slot's word that it is in use.
    pub(super) fn stay_busy_with(&self, slot: Slot<'_, T>) -> Option<impl Drop> {
        let order = self.order.as_deref()?;
        let busy = order.stay_busy();
        order.touch(slot.index() + 1);
        Some(busy)
    }

    /// Ends a live object and queues it, both under the lock, and returns whether it did. If the
    /// object has timers, `stop_timers` is given its last live word. Returns `None` if the store is
    /// not deterministic.
    #[inline]
    pub(crate) fn end_in_order(
        &self,
        key: Key,
        ending: Ending,
        stop_timers: impl FnOnce(Word),
    ) -> Option<bool> {
        let order = self.order.as_deref()?;
        let end = |_turn| {
            let word = self.end_if(key, ending, |_| true)?.word;
            if word.has_timers() {
                stop_timers(word);
            }
            self.local().count_ended(1);
            order.pending.push(&self.slots, key.index());
            Some(())
        };
        let has_ended = order.enter().and_then(end).is_some();
        self.wake_to_reclaim(|| has_ended.into());
        Some(has_ended)
    }

    /// The counterpart of [`reclaim_single`](Self::reclaim_single) for a deterministic store. Any
    /// other gives `None`.
    #[inline(never)]
    pub(super) fn reclaim_single_in_order(&self, own: Own<'_, X>) -> Option<Entry> {
        let order = self.order.as_deref()?;
        (own.cache).spend_on(|| self.take_plainly_in_order(order, own))
    }

    /// A short cut to the slot that [`take_in_order`](Self::take_in_order) would give, when that
    /// runs no user code and needs no growth. Whether a thread tries this depends on its credit,
    /// which no snapshot records, so giving up must leave the order of reuse as it was.
    #[inline]
    fn take_plainly_in_order(&self, order: &Order, own: Own<'_, X>) -> Option<Entry> {
        let reclaims = self.options.reclaim == Reclaim::OnDemand && !Inside::Reclaim.is_on(own);
        if !reclaims || self.reclaim_runs_code() {
            return None;
        }
        let _turn = order.enter()?;
        let Some(index) = order.pending.pop_ripe(&self.slots, &self.limbo.domain) else {
            let slot = self.idle.take_one(&self.slots, 0)?;
            order.touch(slot.index() + 1);
            return Some(own.entry(slot));
        };
        // SAFETY: we own the slot, so its page is visible (*stable pages*).
        let slot = unsafe { self.slots.at(index) };
        let is_in_use = self.guards.hazard.get() == index || self.guards.holds.is_held(index);
        let is_removed = slot.load(Relaxed).phase() == Some(Phase::Vacant);
        if is_in_use || is_removed || !slot.renew(self.slots.first_generation) {
            order.pending.push_ripe(&self.slots, index);
            return None;
        }
        own.counters.recycled.add(1);
        Some(own.entry(slot))
    }

    /// Takes an idle slot, or makes one.
    #[inline(never)]
    pub(super) fn take_in_order(
        &self,
        order: &Order,
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> Result<Slot<'_, T>, Error> {
        let reclaims = self.may_reclaim(local);
        let limit = |count: usize| if reclaims { count } else { 0 };
        let take_free = || {
            let ripe = self
                .ripe_steps(order, limit(order.pending.len()), local, hooks)
                .flatten()
                .next();
            let slot = ripe.or_else(|| self.idle.take_one(&self.slots, 0))?;
            order.touch(slot.index() + 1);
            Some(slot)
        };
        let wakes = self.defer_wakes();
        let turn = order.enter().ok_or(Error::Closed)?;
        if !self.reclaim_runs_code()
            && let Some(slot) = take_free()
        {
            return Ok(slot);
        }
        let _busy = order.stay_busy();
        drop((turn, wakes));

        let _watch = self.watch_collections();
        let poll = |polls: usize| {
            let polls = limit(polls.min(order.pending.gated.len()));
            self.poll_in_order(order, polls, local, hooks)
                .flatten()
                .next()
        };
        let seen = self.population.observe();
        let ripe = self.reclaim_runs_code().then(take_free).flatten();
        if let Some(slot) = ripe.or_else(|| poll(1 + POLLS_BEFORE_GROWTH)) {
            return Ok(slot);
        }
        // If `create` fails or panics, it leaves a vacant slot above `touched`, where a snapshot
        // would take it for an idle one.
        let failure = scopeguard::guard((), |()| order.touch(self.index_bound()));
        let slot = match self.grow(seen, local, hooks) {
            Ok(slot) => slot,
            Err(Error::CreateFailed) => return Err(Error::CreateFailed),
            Err(error) => poll(usize::MAX)
                .or_else(|| self.idle.take_one(&self.slots, 0))
                .ok_or(error)?,
        };
        scopeguard::ScopeGuard::into_inner(failure);
        order.touch(slot.index() + 1);
        self.wake_for_gate();
        Ok(slot)
    }

    /// The counterpart of [`collect`](Self::collect). `after(n)` is the instant at which 1/n of the
    /// time budget is used up.
    pub(super) fn collect_in_order(
        &self,
        order: &Order,
        (budget, after): (Budget, impl Fn(u32) -> Option<Instant>),
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> usize {
        let mut reclaimed = 0;
        let mut drain = |steps: &mut dyn Iterator<Item = Option<Slot<'_, T>>>,
                         deadline: Option<Instant>| {
            while reclaimed < budget.objects
                && let Some(step) = steps.next()
            {
                if let Some(slot) = step {
                    self.put_idle(local, slot);
                    reclaimed += 1;
                }
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    break;
                }
            }
        };
        let Order { pending, .. } = order;
        drain(
            &mut self.poll_in_order(order, pending.gated.len(), local, hooks),
            after(2),
        );
        drain(
            &mut self.ripe_steps(order, pending.len(), local, hooks),
            after(1),
        );
        reclaimed
    }

    /// Each step reclaims the oldest ripe object, and gives its slot if that is idle now.
    #[inline]
    fn ripe_steps(
        &self,
        order: &Order,
        count: usize,
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> impl Iterator<Item = Option<Slot<'_, T>>> {
        let pop = || {
            let _turn = order.lock();
            order.pending.pop_ripe(&self.slots, &self.limbo.domain)
        };
        (iter::from_fn(pop).take(count)).map(|index| self.recycle_in_order(index, local, hooks))
    }

    /// The same for the objects at the gate.
    fn poll_in_order(
        &self,
        order: &Order,
        count: usize,
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> impl Iterator<Item = Option<Slot<'_, T>>> {
        let pop = || {
            let _turn = order.lock();
            order.pending.gated.pop_front(&self.slots)
        };
        (iter::from_fn(pop).take(count)).map(|index| self.recycle_in_order(index, local, hooks))
    }

    #[inline]
    fn recycle_in_order(
        &self,
        index: u32,
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> Option<Slot<'_, T>> {
        // SAFETY: we own the index, and it is ripe.
        let (slot, fate) = unsafe {
            let slot = self.slots.at(index);
            (
                slot,
                self.recycle_one(slot, self.guards.hazard.get(), local, hooks),
            )
        };
        match fate {
            Fate::Idle => local.count(|it| &it.recycled, 1),
            Fate::Unready => self.push_gated(index),
            Fate::Replaced | Fate::InUse => {}
        }
        (fate == Fate::Idle).then_some(slot)
    }

    /// Puts an object that `ready` has refused at the gate.
    pub(super) fn push_gated(&self, index: u32) {
        match self.order.as_deref().map(|order| (order.lock(), order)) {
            Some((_turn, order)) => order.pending.gated.push_back(&self.slots, index),
            None => self.gate.arrivals.push(&self.slots, &[index]),
        }
    }

    /// Puts ended objects where they wait for their grace period, and wakes nobody.
    #[inline]
    pub(super) fn push_ended(&self, thread: usize, indices: &[u32]) {
        match self.order.as_deref().map(|order| (order.lock(), order)) {
            Some((_turn, order)) => indices
                .iter()
                .for_each(|&it| order.pending.push(&self.slots, it)),
            None => self.limbo.defer(&self.slots, thread, indices),
        }
    }

    /// An upper bound on the objects in limbo, or in the queue of a deterministic store. It leaves
    /// out the rings and the gate.
    pub(super) fn ended_bound(&self) -> usize {
        (self.order.as_ref()).map_or_else(|| self.limbo.len_bound(), |order| order.pending.len())
    }

    pub(super) fn has_gated(&self) -> bool {
        (self.order.as_ref()).map_or_else(
            || !self.gate.is_empty(),
            |order| order.pending.gated.len() > 0,
        )
    }
}
