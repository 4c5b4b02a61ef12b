//! Between vacant and idle: creating objects, dropping them, trimming and closing.

use std::iter;

use scopeguard::ScopeGuard;

use super::Store;
use crate::error::Error;
use crate::raw::counts::Count;
use crate::raw::population::{Loss, Observed};
use crate::raw::shard::{Local, NOWHERE, Own};
use crate::raw::slot::{Column, PAGE, Slot};
use crate::raw::util::set::{BLOCK, Batch, INDEX_LIMIT, blocks};
use crate::raw::util::unwind::FirstPanic;
use crate::raw::word::{Ending, Phase, Word};
use crate::settings::Growth;
use crate::sync::Ordering::Relaxed;

impl Store {
    /// Makes sure that there is a slot `index`, and room for it in every container.
    pub(super) fn cover(&self, index: u32) -> Result<(), Error> {
        // A page at a time, so that a request that cannot be met fails early.
        while let first = self.slots.len()
            && first <= index
        {
            match self.lock() {
                Some(lock) => {
                    let has_gate = self.hooks.ready.is_some();
                    lock.state().reserve((first + PAGE) as usize, has_gate)?;
                }
                None => self.limbo.cover(first)?,
            }
            self.slots.cover(first)?;
        }
        Ok(())
    }

    /// Creates idle objects until there are `count` in all.
    ///
    /// # Safety
    ///
    /// The store must be known to nobody else, and `count` must be within its `max`.
    pub(crate) unsafe fn prewarm(&self, count: usize) -> Result<(), Error> {
        if self.slots.bound() > 0
            || self.population.entitled() > 0
            || self.slots.skipped.get().uses > 0
        {
            let local = self.local();
            while self.population.count() < count {
                // SAFETY: we own what we have created.
                unsafe { self.share_idle(&local, &[self.create(Growth::Step(1), None)?]) };
            }
            return Ok(());
        }
        // All the memory comes first, so that no object is made for a pool that does not fit.
        let (slots, end) = (&self.slots, count as u32);
        for first in (0..end).step_by(slots.shape.chunk_len() as usize) {
            self.cover(first)?;
            // SAFETY: `cover` has made the page visible, and the store is unshared.
            unsafe { slots.provide_chunk(slots.owned(first))? };
        }
        for first in blocks(&(0..end)) {
            let mask = u64::MAX >> (u64::BITS - BLOCK.min(end - first));
            slots.vacant.take_block(first, |_| mask);
            for index in first..end.min(first + BLOCK) {
                // SAFETY: we own the slot, which is vacant and has its chunk.
                unsafe { self.create_in(slots.owned(index))? };
                slots.bound.store(index + 1, Relaxed);
            }
            slots.idle.insert_block(first, mask);
        }
        self.population.reset(count, 0, 0..0);
        Ok(())
    }

    /// Creates as many objects as the growth setting asks for, and returns one of them. While
    /// another thread is doing that, it creates only the one, which counts toward that thread's
    /// goal.
    ///
    /// Each object is made available before the next is created, and the caller gets the last. So a
    /// slow `create` never keeps a finished object from other threads.
    pub(super) fn grow(&self, Observed(seen): Observed, local: &Local<'_>) -> Result<u32, Error> {
        let (growth, is_growing) = (self.growth(), &self.population.is_growing);
        let mut index = self.create(growth, local.own)?;
        let Some((seen, increment @ 2..)) = seen.map(|seen| (seen, growth.increment(seen))) else {
            return Ok(index);
        };
        if is_growing.replace(1) != 0 {
            return Ok(index);
        }
        scopeguard::defer!(is_growing.set(0));
        let goal = seen.saturating_add(increment).min(self.max());
        for _ in (1..increment).take_while(|_| self.population.count() < goal) {
            // SAFETY: we own what we have created.
            unsafe { self.share_idle(local, &[index]) };
            index = match self.create(growth, local.own) {
                // A failure of the factory reaches the caller, as its panic would, even though an
                // object is idle now.
                Err(error @ (Error::Exhausted | Error::OutOfMemory)) => {
                    let mut batch = Batch::new();
                    self.take_idle(1, &mut batch);
                    return batch.pop().ok_or(error);
                }
                result => result?,
            };
        }
        Ok(index)
    }

    /// Creates one object, if `growth` and `max` allow, and returns its slot.
    pub(super) fn create(&self, growth: Growth, own: Option<Own<'_>>) -> Result<u32, Error> {
        let lock = self.lock();
        let unmade = self.population.take_unmade();
        let undo = (unmade.map(|_| Loss::Replaceable))
            .or_else(|| self.population.admit(growth, self.max()));
        let mut admitted =
            scopeguard::guard((undo.ok_or(Error::Exhausted)?, None), |(undo, slot)| {
                let _lock = self.lock();
                self.slots.vacant.insert(Option::as_slice(&slot));
                // A deterministic pool's image relies on their starting where the objects end.
                match unmade.is_some_and(|index| self.population.put_back_unmade(index)) {
                    true => self.wake(1),
                    false => self.count_out(None, undo),
                }
            });
        let index = self.take_vacant(unmade, own.filter(|_| lock.is_none() && unmade.is_none()))?;
        admitted.1 = Some(index);
        lock.into_iter().for_each(|lock| lock.state().touch(index));
        // SAFETY: we own the slot, it is vacant, and it gets its chunk first.
        unsafe {
            let slot = self.slots.owned(index);
            self.slots.provide_chunk(slot)?;
            self.create_in(slot)?;
        }
        ScopeGuard::into_inner(admitted);
        self.population.note_created();
        if self.slots.bound.load(Relaxed) <= index {
            self.slots.bound.fetch_max(index + 1, Relaxed);
        }
        Ok(index)
    }

    /// Takes the lowest vacant slot from `least` on, except that threads keep to blocks of their own. If
    /// they grew a pool in alternate slots, they would share cache lines for as long as they kept the objects.
    fn take_vacant(&self, least: Option<u32>, own: Option<Own<'_>>) -> Result<u32, Error> {
        // Slots that are skipped stay unused while higher ones are taken. A pool that is half way to
        // its `max` stops that, so that every index stays below `max`.
        let own = own.filter(|_| self.slots.bound() as usize + BLOCK as usize <= self.max() / 2);
        let others = own.into_iter().flat_map(|own| self.shards.others(own));
        let is_taken = |block| others.clone().any(|it| it.grows_in.get() == block);
        let mut from = match own.map(|own| own.grows_in.get()) {
            Some(block) if block != NOWHERE && others.clone().next().is_some() => {
                block as u32 * BLOCK
            }
            _ => least.unwrap_or(0),
        };
        loop {
            let len = self.slots.len();
            let Some(index) = self.slots.take_vacant(from..INDEX_LIMIT) else {
                self.cover(len)?;
                continue;
            };
            let (Some(own), block) = (own, (index / BLOCK) as usize) else {
                return Ok(index);
            };
            if own.grows_in.get() == block || !is_taken(block) {
                let is_full = (index + 1).is_multiple_of(BLOCK);
                own.grows_in.set(if is_full { NOWHERE } else { block });
                return Ok(index);
            }
            self.slots.vacant.insert(&[index]);
            from = (index / BLOCK + 1) * BLOCK;
        }
    }

    /// Makes `slot` idle, with a new object unless the store is by value.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must be vacant and have its chunk.
    unsafe fn create_in(&self, slot: Slot<'_>) -> Result<(), Error> {
        self.assert_in_hand(slot, &[Phase::Vacant]);
        // SAFETY: passed on to the caller.
        unsafe { self.create_at(slot)? };
        slot.set_phase(Phase::Idle);
        Ok(())
    }

    /// Runs `create`, if there is one, for the place of a slot.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must have its chunk and no object.
    pub(super) unsafe fn create_at(&self, slot: Slot<'_>) -> Result<(), Error> {
        match &self.hooks.create {
            // SAFETY: nobody else can reach the place, and there is nothing in it to lose.
            Some(create) => unsafe { create.call(self.object(slot), slot.index) },
            None => Ok(()),
        }
    }

    /// Counts one object fewer, which may let a waiter create one, and gives up its vacant slot.
    fn count_out(&self, slot: Option<u32>, loss: Loss) {
        let _lock = self.lock();
        self.slots.vacant.insert(slot.as_slice());
        self.population.remove(loss);
        self.wake(1);
    }

    /// Drops an object, and lets the pool create a replacement when it needs one, even if growth is
    /// off.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    #[cold]
    pub(super) unsafe fn replace(&self, slot: Slot<'_>) {
        // SAFETY: passed on to the caller.
        unsafe { self.vacate(slot, Loss::Replaceable) };
    }

    /// Drops an object, which makes the pool smaller.
    ///
    /// # Safety
    ///
    /// The caller must own `slot`, and no view may be able to see it. It must hold an object if
    /// [`has_value`](Self::has_value) says so of its word. The caller gives the slot up, even if the
    /// destructor panics.
    #[cold]
    pub(super) unsafe fn discard(&self, slot: Slot<'_>) {
        // SAFETY: passed on to the caller.
        unsafe { self.vacate(slot, Loss::Final) };
    }

    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn vacate(&self, slot: Slot<'_>, loss: Loss) {
        let word = slot.load(Relaxed);
        let next = match word.phase() {
            // Nobody knows the handle of this generation.
            Some(Phase::Idle) => Some(word.with_phase(Phase::Vacant)),
            _ => word.next(self.slots.first_generation, Phase::Vacant),
        };
        // A slot that is worn out goes in no container, so only the lock tells a restore that it is
        // still in use.
        let _lock = next.is_none().then(|| self.lock());
        slot.set(next.unwrap_or(Word::WORN_OUT));
        scopeguard::defer!(self.count_out(next.map(|_| slot.index), loss));
        if let Some(drop) = self.hooks.drop.as_ref().filter(|_| self.has_value(word)) {
            // SAFETY: the object is ours, and the word already says that it is gone.
            unsafe { drop.call(self.object(slot), ()) };
        }
    }

    /// Drops the idle objects beyond `keep`, and returns how many.
    pub(crate) fn trim(&self, keep: usize) -> usize {
        let (surplus, local) = (self.stats().idle.saturating_sub(keep), self.local());
        if surplus == 0 || self.is_frozen_here() {
            return 0;
        }
        // SAFETY: we own the slot, and it was idle.
        let discard = |slot| unsafe { self.discard(slot) };
        let unmade = self.forget_unmade(surplus);
        unmade + (self.drain_idle(&local).take(surplus - unmade).map(discard)).count()
    }

    fn forget_unmade(&self, most: usize) -> usize {
        if self.population.unmade().is_empty() {
            return 0;
        }
        let (_lock, count) = (self.lock(), self.population.forget_unmade(most));
        self.wake(count);
        count
    }

    /// Frees the memory of the slots that have no object. For the driver, it also levels them.
    ///
    /// # Safety
    ///
    /// With `is_driver`, the caller must be that.
    pub(crate) unsafe fn free_unused(&self, is_driver: bool) {
        let columns = [Column::Stamp, Column::Age, Column::Deadline, Column::Serial];
        let Ok(_lock) = self.enter() else { return };
        // SAFETY: only the driver reads one of these columns without knowing that the page has an
        // object, and it reads no stamps or ages.
        unsafe { (self.slots).free_unused(&columns[..if is_driver { 4 } else { 2 }]) };
        if is_driver {
            let unmade = self.population.unmade();
            self.slots
                .level(if unmade.is_empty() { 0 } else { unmade.end });
        }
    }

    /// Drains the idle objects, those that would be reused last first. Each is taken only when the
    /// iterator yields it.
    fn drain_idle(&self, local: &Local<'_>) -> impl Iterator<Item = Slot<'_>> {
        (self.shards.active()).for_each(|shard| self.empty_cache(shard, local));
        let highest = |first| {
            let lock = self.lock();
            let pick = |members: u64| members.checked_ilog2().map_or(0, |bit| 1 << bit);
            let index = first + self.slots.idle.take_block(first, pick).checked_ilog2()?;
            lock.inspect(|lock| lock.state().touch(index));
            self.slots.get(index)
        };
        // Others may keep putting slots back, and must not keep this going for ever.
        let block = move |first| iter::from_fn(move || highest(first)).take(BLOCK as usize);
        blocks(&(0..self.slots.len())).rev().flat_map(block)
    }

    /// Makes `acquire` fail from now on.
    pub(crate) fn shut(&self) {
        self.shards.close();
        self.wake(usize::MAX);
    }

    /// The first step of closing, when the `Pool` is dropped: drops every pending or idle object,
    /// without waiting for a grace period. Spawners may still be working, so it takes objects only
    /// through the usual atomic operations.
    ///
    /// # Safety
    ///
    /// No view, hold or timer handler may be using the store, now or later.
    pub(crate) unsafe fn drain(&self, panic: &mut FirstPanic) {
        let local = self.local();
        self.forget_unmade(usize::MAX);
        self.flush_all(&local);
        if self.holds.is_used() {
            let parked = (0..self.slots.bound()).filter(|&index| self.holds.clear(index));
            // SAFETY: `clear` has made us their owner.
            parked.for_each(|index| unsafe { self.put_ripe(&[index]) });
        }
        let pending = || match self.lock() {
            Some(lock) => lock.state().pop_any(),
            None => self.limbo.take_any(),
        };
        for index in iter::from_fn(pending) {
            // SAFETY: we own the slot, and there are no views.
            panic.catch(|| unsafe { self.finish(self.slots.owned(index), &local) });
        }
        for slot in self.drain_idle(&local) {
            // SAFETY: we own the slot, and it was idle.
            panic.catch(|| unsafe { self.discard(slot) });
        }
    }

    /// The second step, when the last user goes: finds by their words the objects that are left, in
    /// forgotten leases or published late, and drops them. Returns whether there was one, and so
    /// whether user code ran that may have cloned a spawner.
    ///
    /// # Safety
    ///
    /// The caller must be the store's only user. It may gain others through the hooks, but since
    /// the store is shut first, all that those can do is end live objects.
    pub(crate) unsafe fn sweep(&self, panic: &mut FirstPanic) -> bool {
        self.shut();
        let (mut local, slots) = (None, self.slots.lookups());
        for slot in (0..self.slots.bound()).filter_map(|index| slots.get(index)) {
            let word = slot.load(Relaxed);
            if word.phase() == Some(Phase::Vacant) {
                continue;
            }
            // A spawner that a hook has cloned may end it first. We drop the object all the same:
            // that thread only queues its index, and nobody takes from the containers any more.
            Self::end_if(slot, word.key(slot.index), Ending::Closed, |_| true);
            let local = local.get_or_insert_with(|| self.local());
            // SAFETY: the word says whether the slot holds an object, and nobody else uses that.
            panic.catch(|| unsafe { self.finish(slot, local) });
        }
        local.is_some()
    }

    /// In a closed store: runs `on_release` if the object is owed it, and drops the object.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn finish(&self, slot: Slot<'_>, local: &Local<'_>) {
        let word = slot.load(Relaxed);
        // SAFETY: passed on to the caller. A closed store does not ask `ready`, so the slot stays ours.
        unsafe {
            if let Some(reason) = word.phase().and_then(Phase::reason) {
                self.run_hooks(slot, Some((reason, Some(word.key(slot.index)))), local);
            }
            local.count(Count::Reclaimed, 1);
            self.discard(slot);
        }
    }
}
