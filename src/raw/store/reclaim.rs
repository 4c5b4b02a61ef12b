//! From pending back to idle: reclaiming an object once nobody can see it.

use std::hint;
use std::time::Instant;

use scopeguard::ScopeGuard;

use super::Store;
use super::acquire::REFILL;
use crate::raw::counts::Count;
use crate::raw::key::Key;
use crate::raw::limbo::{Limbo, Round, Stage};
use crate::raw::shard::{Inside, Local, Own, Shard};
use crate::raw::slot::Slot;
use crate::raw::util::set::{BATCH, Batch, bits};
use crate::raw::word::Phase;
use crate::settings::Budget;
use crate::state::EndReason;
use crate::sync::Ordering::Relaxed;

impl Store {
    /// Queues objects that are ripe already.
    ///
    /// # Safety
    ///
    /// The caller must own the slots, and gives them up.
    #[cold]
    pub(super) unsafe fn put_ripe(&self, indices: &[u32]) {
        match self.lock() {
            Some(lock) => (indices.iter().rev()).for_each(|&index| lock.state().push_ripe(index)),
            None => self.limbo.ripe.insert(indices),
        }
        self.wake_to_reclaim(|| indices.len());
    }

    /// Moves what a shard's ring holds to limbo.
    pub(super) fn flush(&self, shard: &Shard) {
        let mut batch = Batch::new();
        shard.ring.claim(&mut batch);
        // SAFETY: we own what we have claimed.
        unsafe { self.retire_all(&batch) };
    }

    /// Empties every ring into limbo, and retires the shards of threads that have gone.
    pub(super) fn flush_all(&self, local: &Local<'_>) {
        (self.shards.active()).for_each(|shard| self.flush_shard(shard, local));
    }

    pub(super) fn flush_shard(&self, shard: &Shard, local: &Local<'_>) {
        if shard.ring.len() > 0 {
            self.flush(shard);
        }
        self.retire_if_gone(shard, local);
    }

    /// Retires the shards of threads that have gone, unless the driver has yet to read them.
    pub(crate) fn retire_gone_threads(&self, local: &Local<'_>) {
        (self.shards.active()).for_each(|shard| self.retire_if_gone(shard, local));
    }

    #[inline]
    fn retire_if_gone(&self, shard: &Shard, local: &Local<'_>) {
        self.shards.deactivate_if_gone(shard, || {
            self.flush(shard);
            self.empty_cache(shard, local);
            shard.timers.mail.is_empty()
        });
    }

    /// Moves what a shard's cache holds to the idle set.
    pub(super) fn empty_cache(&self, shard: &Shard, local: &Local<'_>) {
        // SAFETY: we own what we have stolen.
        (shard.cache.drain()).for_each(|index| unsafe { self.share_idle(local, &[index]) });
    }

    /// Puts idle objects in the idle set.
    ///
    /// # Safety
    ///
    /// The caller must own the slots, and gives them up.
    pub(super) unsafe fn share_idle(&self, local: &Local<'_>, indices: &[u32]) {
        if !indices.is_empty() {
            let _lock = self.lock();
            self.slots.idle.insert(indices);
            self.shards.count_put(local.own);
            self.wake(indices.len());
        }
    }

    /// Makes one idle object available, in this thread's cache if it can.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and gives it up.
    #[inline]
    pub(super) unsafe fn put_idle(&self, local: &Local<'_>, index: u32) {
        let Some(own) = local.own.filter(|_| !self.options.deterministic) else {
            // SAFETY: passed on to the caller.
            return unsafe { self.share_idle(local, &[index]) };
        };
        if own.cache.push(index, own.depth.get()) {
            return self.wake(1);
        }
        // Making room takes objects in hand, so this one goes first. With two in one call's hands, a
        // pool that has an object for each of its threads could be exhausted.
        // SAFETY: passed on to the caller.
        unsafe { self.share_idle(local, &[index]) };
        self.spill(own);
    }

    /// Makes room in this thread's cache.
    #[cold]
    fn spill(&self, own: Own<'_>) {
        own.cache.close_holes();
        // A waiter's search may have missed those that were moving.
        self.wake(own.cache.len());
        while let surplus @ 1.. = (own.cache.len() + REFILL).saturating_sub(own.depth.get()) {
            own.has_spilled.set(1);
            let popped = (0..surplus.min(self.idle_in_hand())).filter_map(|_| own.cache.pop());
            // SAFETY: we own what we have popped.
            unsafe { self.share_idle(&self.shards.local_of(own), &popped.collect::<Batch>()) };
        }
    }

    pub(crate) fn collect(&self, budget: Budget) -> usize {
        let local = self.local();
        if local.inside() == Inside::Reclaim || self.is_frozen_here() {
            return 0;
        }
        self.waiters.iter().for_each(|it| it.count_collection());
        let start = budget.time.map(|_| Instant::now());
        let step = match budget.time {
            Some(_) if self.reclaim_runs_code || self.options.deterministic => 1,
            _ => BATCH,
        };
        let is_limited = budget != Budget::UNLIMITED;
        let goes_by_blocks = !is_limited && self.order.is_none() && self.is_plain_to_reuse();
        self.flush_all(&local);

        let (mut reclaimed, batch) = (0, &mut Batch::new());
        // Polling gets at most half the time, so that unready objects cannot use it all.
        for (stage, divisor) in [(Stage::Gate, 2), (Stage::Ripe, 1)] {
            let time = budget.time.map(|time| time / divisor);
            let mut round = self.limbo.round(stage, is_limited);
            if stage == Stage::Ripe && goes_by_blocks {
                round = Limbo::round_of_bags();
            }
            while let limit @ 1.. = step.min(budget.objects - reclaimed)
                && self.take_waiting(stage, &mut round, limit, batch)
            {
                // SAFETY: we own them. They are ripe, and those that are left then are idle.
                unsafe {
                    reclaimed += self.recycle(batch, &local);
                    self.share_idle(&local, batch);
                }
                batch.clear();
                if start
                    .zip(time)
                    .is_some_and(|(start, time)| start.elapsed() >= time)
                {
                    break;
                }
            }
            if is_limited {
                self.limbo.set_cursor(stage, round.start);
            }
        }
        // The ripe set comes after the bags, since a waker that opens a view can move one there.
        if goes_by_blocks {
            reclaimed += self.reclaim_blocks(&local);
        }
        reclaimed
    }

    /// Moves the ripe set to the idle set a block at a time, and returns how many objects it has reclaimed.
    /// That spares a pool that is [plain to reuse](Self::is_plain_to_reuse) the making of batches.
    #[inline(never)]
    fn reclaim_blocks(&self, local: &Local<'_>) -> usize {
        let mut total = 0;
        self.limbo.ripe.drain(|first, taken| {
            let (hazard, mut left, mut count) = (self.hazard.get(), taken, 0);
            if self.is_plain_to_reuse() {
                // SAFETY: we took these ripe before those two looks, and an owner can see its page.
                unsafe {
                    let first = self.slots.owned(first);
                    while left != 0 && self.try_renew(first.plus(left.trailing_zeros()), hazard) {
                        (left, count) = (left & (left - 1), count + 1);
                    }
                }
            }
            local.count(Count::Reclaimed, usize::cast_signed(count));
            self.slots.idle.insert_block(first, taken ^ left);
            self.shards.count_put(local.own);
            self.wake(count);
            total += count;
            if left != 0 {
                hint::cold_path();
                let rest = &mut Batch::from_iter(bits(left).map(|offset| first + offset));
                // SAFETY: we own them. They are ripe, and those that are left then are idle.
                unsafe {
                    total += self.recycle_rest(rest, 0, local);
                    self.share_idle(local, rest);
                }
            }
        });
        total
    }

    /// Reclaims this thread's ring into the empty `batch`, and returns whether any came out idle.
    /// With no view open, that writes nothing that other threads use.
    #[inline]
    pub(super) fn reclaim_ring(&self, local: &Local<'_>, own: Own<'_>, batch: &mut Batch) -> bool {
        own.ring.claim(batch);
        // SAFETY: we own what we have claimed, and it is ripe if there is no reader.
        unsafe {
            if self.domain.is_quiescent() {
                self.recycle(batch, local);
            } else {
                self.retire_all(batch);
                batch.clear();
            }
        }
        !batch.is_empty()
    }

    /// Tries up to `most` waiting objects until some come out idle, which it puts in the empty
    /// `batch`. Returns whether any did.
    #[inline]
    pub(super) fn reclaim_some(
        &self,
        stage: Stage,
        most: usize,
        local: &Local<'_>,
        batch: &mut Batch,
    ) -> bool {
        (self.options.deterministic || !self.limbo.is_empty(stage))
            && self.reclaim_waiting(stage, most, local, batch)
    }

    #[inline(never)]
    fn reclaim_waiting(
        &self,
        stage: Stage,
        mut most: usize,
        local: &Local<'_>,
        batch: &mut Batch,
    ) -> bool {
        let step = if self.options.deterministic {
            1
        } else {
            REFILL
        };
        let mut round = self.limbo.round(stage, stage == Stage::Gate);
        while batch.is_empty()
            && most > 0
            && self.take_waiting(stage, &mut round, step.min(most), batch)
        {
            most -= batch.len();
            // SAFETY: we own them, and they are ripe.
            unsafe { self.recycle(batch, local) };
        }
        if stage == Stage::Gate {
            self.limbo.set_cursor(stage, round.start);
        }
        !batch.is_empty()
    }

    /// Fills the empty `batch` with up to `limit` objects that come next in `round`, and returns
    /// whether there are any.
    #[inline]
    fn take_waiting(
        &self,
        stage: Stage,
        round: &mut Round,
        limit: usize,
        batch: &mut Batch,
    ) -> bool {
        if let Some(lock) = self.lock() {
            // A round takes no more than the queue had at its start.
            let mut queue = lock.state();
            round.end = round.end.min(round.start + queue.len(stage) as u64);
            while batch.len() < limit
                && let Some(index) = round.next().and_then(|_| queue.pop(stage, &self.domain))
            {
                batch.push(index);
            }
        } else {
            let moved = |count| self.wake_to_reclaim(|| count);
            (self.limbo).take((stage, round), &self.domain, (limit, batch), moved);
        }
        !batch.is_empty()
    }

    /// The one test for reuse. It leaves in `batch` the objects that have come out idle, and returns
    /// how many are no longer pending. If user code panics, each object still goes to a container.
    ///
    /// # Safety
    ///
    /// The caller must own the slots, which must be pending and out of sight of every view.
    #[inline]
    pub(super) unsafe fn recycle(&self, batch: &mut Batch, local: &Local<'_>) -> usize {
        let mut idle = 0;
        if self.is_plain_to_reuse() {
            let (slots, hazard) = (self.slots.lookups(), self.hazard.get());
            // SAFETY: the caller took the slot before `lookups` and those two looks.
            let renew = |&&index: &&u32| unsafe { self.try_renew(slots.known(index), hazard) };
            idle = batch.iter().take_while(renew).count();
            local.count(Count::Reclaimed, idle.cast_signed());
        }
        match idle == batch.len() {
            true => idle,
            // SAFETY: passed on to the caller.
            false => idle + unsafe { self.recycle_rest(batch, idle, local) },
        }
    }

    /// Whether there is no hook to run and no hold to look for. It says so of the objects that the caller
    /// has taken already.
    #[inline]
    fn is_plain_to_reuse(&self) -> bool {
        !self.reclaim_runs_code && !self.holds.is_used()
    }

    /// Makes a slot idle in its next generation, unless it is the `hazard` or has no next use. Returns
    /// whether it has.
    ///
    /// # Safety
    ///
    /// The caller must have taken it ripe, and then have read the hazard and found the pool
    /// [plain to reuse](Self::is_plain_to_reuse).
    #[inline(always)]
    unsafe fn try_renew(&self, slot: Slot<'_>, hazard: u32) -> bool {
        self.assert_in_hand(slot, PENDING);
        let next = slot.load(Relaxed).renewed(self.slots.first_generation);
        let next = next.filter(|_| slot.index != hazard);
        next.inspect(|&next| slot.set(next)).is_some()
    }

    /// The part of [`recycle`](Self::recycle) for the objects after the first `idle`, which may have a
    /// holder, a hook to run, or no next use.
    ///
    /// # Safety
    ///
    /// As for that.
    #[inline(never)]
    unsafe fn recycle_rest(&self, batch: &mut Batch, idle: usize, local: &Local<'_>) -> usize {
        let rest = Batch::from_iter(batch.drain(idle..));
        // SAFETY: they are the slots that we still own if user code panics.
        let mut in_hand = scopeguard::guard((batch, rest.iter()), |(idle, rest)| unsafe {
            self.share_idle(local, idle);
            self.put_ripe(rest.as_slice());
        });
        let mut count = 0;
        while let Some(&index) = in_hand.1.next() {
            // SAFETY: an owner can see its slot's page.
            let slot = unsafe { self.slots.owned(index) };
            self.assert_in_hand(slot, PENDING);
            if self.hazard.park(index) || self.holds.park(index) {
                continue;
            }
            let word = slot.load(Relaxed);
            let reason = word.phase().and_then(Phase::reason);
            let end = reason.map(|reason| (reason, Some(word.key(index))));
            let owes_hooks = !matches!(word.phase(), Some(Phase::Spent | Phase::Vacant));
            // SAFETY: we own the slot, nobody is using its object, and the word says whether it has one.
            unsafe {
                if !owes_hooks || self.run_hooks(slot, end, local) {
                    local.count(Count::Reclaimed, 1);
                    count += 1;
                    if self.renew(slot) {
                        in_hand.0.push(index);
                    }
                }
            }
        }
        let _ = ScopeGuard::into_inner(in_hand);
        count
    }

    /// Runs `on_release` if there is an `end` to tell it of, and asks `ready`. If that says no, the
    /// object goes to the gate and this returns false. Otherwise a by-value store drops the value.
    /// After a panic the object is dropped, and counted as reclaimed.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and nobody may be using its object. It gives the slot up unless
    /// this returns true.
    #[inline(always)]
    pub(super) unsafe fn run_hooks(
        &self,
        slot: Slot<'_>,
        end: Option<(EndReason, Option<Key>)>,
        local: &Local<'_>,
    ) -> bool {
        let guard = scopeguard::guard((), |()| {
            local.count(Count::Reclaimed, 1);
            // SAFETY: the hook has unwound, so the slot is ours again.
            unsafe { self.replace(slot) };
        });
        let collections = || self.waiters.as_deref().map(|it| it.collections());
        // SAFETY: the slot has an object of the store's type, which is ours. The word says that a
        // value is gone before it is dropped.
        let refused_after = local.run_hook(Inside::Reclaim, || unsafe {
            let object = self.object(slot);
            if let (Some(hook), Some((reason, key))) = (&self.hooks.on_release, end) {
                hook.call(object, (self.shards.home, reason, key));
            }
            if let Some(ready) = self.hooks.ready.as_ref().filter(|_| !self.is_closed())
                && let before = collections()
                && !ready.call(object, ())
            {
                return Some(before);
            }
            if self.by_value {
                slot.set_phase(Phase::Spent);
                (self.hooks.drop.as_ref()).inspect(|drop| drop.call(object, ()));
            }
            None
        });
        ScopeGuard::into_inner(guard);
        if let Some(before) = refused_after {
            // SAFETY: it is still ours.
            unsafe { self.put_gated(slot) };
            // A collection that has begun meanwhile could not poll it, so let a waiter do that.
            self.wake_to_reclaim(|| usize::from(collections() != before));
        }
        refused_after.is_none()
    }

    /// # Safety
    ///
    /// The caller must own the slot, whose object is ripe, and gives it up.
    #[cold]
    pub(super) unsafe fn put_gated(&self, slot: Slot<'_>) {
        let lock = self.lock();
        slot.set_phase(Phase::Gated);
        match lock {
            Some(lock) => lock.state().push(Stage::Gate, slot.index),
            None => self.limbo.gate.insert(&[slot.index]),
        }
    }

    /// Makes a slot idle in its next generation, unless it wears out or has lost its object. Returns
    /// whether it has.
    ///
    /// # Safety
    ///
    /// As for [`replace`](Self::replace). The caller keeps the slot if it is idle.
    #[inline]
    pub(super) unsafe fn renew(&self, slot: Slot<'_>) -> bool {
        let next = slot.load(Relaxed).renewed(self.slots.first_generation);
        match next {
            Some(next) => slot.set(next),
            // SAFETY: passed on to the caller.
            None => unsafe { self.replace(slot) },
        }
        next.is_some()
    }
}

/// The phases of a slot in a ring or in limbo. It is vacant if its object was removed.
const PENDING: &[Phase] = &[
    Phase::Released,
    Phase::Expired,
    Phase::Closed,
    Phase::Gated,
    Phase::Spent,
    Phase::Vacant,
];
