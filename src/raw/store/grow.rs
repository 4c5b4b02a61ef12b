//! Creating and dropping objects.

use std::iter;
use std::ops::Range;

use scopeguard::ScopeGuard;

use super::population::{Loss, Observed, Population};
use super::{Hooks, Store};
use crate::error::Error;
use crate::raw::free::set::{self, Group};
use crate::raw::shard::local::Local;
use crate::raw::shard::state::Own;
use crate::raw::slot::pages::{Slot, Slots};
use crate::raw::slot::word::{Phase, Word};
use crate::raw::util::stack::INDEX_LIMIT;
use crate::settings::Growth;
use crate::sync::Ordering::Relaxed;

impl<T, X: Default> Store<T, X> {
    pub(crate) fn set_growth(&self, growth: Growth) -> Result<(), Error> {
        let bits = growth.to_bits(self.is_capped())?;
        self.population.set_growth(bits);
        self.wake_all();
        Ok(())
    }

    /// Every slot that has ever held an object is below this.
    #[inline]
    pub(crate) fn index_bound(&self) -> u32 {
        self.population.fresh.load(Relaxed)
    }

    /// Makes sure that there is a slot `index`, and room for it in every container.
    pub(super) fn cover(&self, index: u32) -> Result<Slot<'_, T>, Error> {
        if index >= INDEX_LIMIT {
            return Err(Error::OutOfMemory);
        }
        if let Some(slot) = self.slots.get(index) {
            return Ok(slot);
        }
        // The page comes last, so whoever sees it can count on the rest.
        let page = index / Self::PAGE as u32;
        self.idle.cover(page)?;
        self.population.vacant.cover(page)?;
        self.limbo.cover((page + 1) * Self::PAGE as u32)?;
        self.depot.cover((page + 1) * Self::PAGE as u32)?;
        self.slots.cover(page)?;
        // SAFETY: `cover` has made the page visible.
        Ok(unsafe { self.slots.at(index) })
    }

    /// Creates the first `count` objects. After an error or a panic the store may only be
    /// [swept](Self::sweep).
    ///
    /// # Safety
    ///
    /// The store must be new, and known to nobody else.
    pub(crate) unsafe fn prewarm(&self, count: u32, hooks: &dyn Hooks<T>) -> Result<(), Error> {
        // All the memory comes first, so that no object is made for a pool that does not fit.
        for first in (0..count).step_by(Self::PAGE) {
            self.slots.provide_storage(self.cover(first)?)?;
        }
        self.population.fresh.store(count, Relaxed);
        let mut result = Ok(());
        let slots = (0..count).filter_map(self.slots.finder());
        self.idle.insert_each(slots.take_while(|&slot| {
            // SAFETY: each slot is unused, has storage, and is known to nobody else.
            result = unsafe { self.fill(slot, hooks) };
            result.is_ok()
        }));
        result.map(|()| self.population.add_unshared(count))
    }

    /// Creates as many objects as the growth setting asks for, and returns one of them. While
    /// another thread is doing that, it creates only the one, which counts toward that thread's
    /// goal.
    ///
    /// Each object is made available before the next is created, and the caller gets the last. So a
    /// slow `create` never keeps a finished object from other threads.
    pub(super) fn grow(
        &self,
        Observed(seen): Observed,
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> Result<Slot<'_, T>, Error> {
        let Population { growing, .. } = &*self.population;
        let (growth, own) = (self.population.growth(), local.own()?);
        let mut slot = self.create(growth, own, hooks)?;
        let Some((seen, increment @ 2..)) = seen.map(|seen| (seen, growth.increment(seen))) else {
            return Ok(slot);
        };
        if growing.swap(true, Relaxed) {
            return Ok(slot);
        }
        scopeguard::defer!(growing.store(false, Relaxed));
        let goal = seen.saturating_add(increment).min(self.max());
        for _ in (1..increment).take_while(|_| self.population.count() < goal) {
            self.share_idle(local, iter::once(slot));
            self.wake(|| 1);
            slot = match self.create(growth, own, hooks) {
                Ok(slot) => slot,
                // A failure of the factory reaches the caller, as its panic would, even though an
                // object is idle now.
                Err(Error::CreateFailed) => return Err(Error::CreateFailed),
                Err(error) => return self.idle.take_one(&self.slots, 0).ok_or(error),
            };
        }
        Ok(slot)
    }

    pub(super) fn create(
        &self,
        growth: Growth,
        own: Own<'_, X>,
        hooks: &dyn Hooks<T>,
    ) -> Result<Slot<'_, T>, Error> {
        let population = &*self.population;
        let undo = population
            .admit(growth, self.max())
            .ok_or(Error::Exhausted)?;
        let admitted = scopeguard::guard(undo, |undo| self.count_out(undo));
        let slot = scopeguard::guard(self.take_vacant(own)?, |slot| {
            population.vacant.insert(Group::of(slot));
        });
        self.slots.provide_storage(*slot)?;
        // SAFETY: we own the slot, it is vacant, and its page has storage.
        unsafe { self.fill(*slot, hooks) }?;
        ScopeGuard::into_inner(admitted);
        population.note_created();
        Ok(ScopeGuard::into_inner(slot))
    }

    /// Takes a slot that holds no object: one of this thread's reserve, or else the lowest.
    fn take_vacant(&self, own: Own<'_, X>) -> Result<Slot<'_, T>, Error> {
        let taken = match own.reserve.take(1) {
            Some(taken) => taken,
            None => self.take_vacant_stretch(self.plan_reserve())?,
        };
        if taken.len() > 1 {
            own.reserve.fill(taken.start + 1..taken.end);
            self.population.has_reserves.store(true, Relaxed);
        }
        // SAFETY: we own the slot, so its page is visible (*stable pages*).
        Ok(unsafe { self.slots.at(taken.start) })
    }

    /// How many slots a thread with an empty reserve is to take.
    fn plan_reserve(&self) -> usize {
        let (count, threads) = (self.population.count(), self.shards.len());
        let share = (count / threads).max(Slots::<T>::GROUP);
        // Slots in reserve stay unused while higher ones are taken. A pool that is half way to its
        // `max` stops setting them aside, so that every index stays below `max`.
        if threads > 1
            && !self.is_deterministic()
            && self.index_bound() as usize + share <= self.max() / 2
        {
            return share;
        }
        if self.population.has_reserves.load(Relaxed) {
            self.empty_reserves();
        }
        1
    }

    /// Takes the lowest slot that holds no object, and up to `len` in all that follow it in its
    /// page.
    fn take_vacant_stretch(&self, len: usize) -> Result<Range<u32>, Error> {
        let Population { fresh, vacant, .. } = &*self.population;
        let pick = if len > 1 {
            set::lowest_stretch
        } else {
            set::lowest
        };
        loop {
            if let Some(group) = vacant.take_first(&self.slots, pick) {
                let start = group.lowest().index();
                return Ok(start..start + group.bits.count_ones());
            }
            // A reserve starts and ends on a group boundary, so that no two threads share a group's
            // cache lines. The slots that this skips are left for the next thread that grows.
            let (unused, step) = (fresh.load(Relaxed), len.min(Slots::<T>::GROUP) as u32);
            let start = unused.next_multiple_of(step);
            let slot = self.cover(start)?;
            let end = ((start + len as u32) / step * step).min(slot.page_indices().end);
            if fresh
                .compare_exchange(unused, end, Relaxed, Relaxed)
                .is_ok()
            {
                vacant.insert_each((unused..start).filter_map(self.slots.finder()));
                // This needs no fence. A scan removes a page from `in_use` only if all of its slots
                // have their free bit set, and an unused slot has none.
                self.slots.in_use.insert(slot.page_number());
                return Ok(start..end);
            }
        }
    }

    /// Moves every thread's reserve to the vacant set.
    pub(super) fn empty_reserves(&self) {
        self.population.has_reserves.store(false, Relaxed);
        for taken in self
            .shards
            .iter()
            .filter_map(|it| it.reserve.take(usize::MAX))
        {
            (self.population.vacant).insert_each(taken.filter_map(self.slots.finder()));
        }
    }

    /// Makes `slot` idle, with a new object unless the store is by value.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must be vacant, and in a page with storage.
    pub(super) unsafe fn fill(&self, slot: Slot<'_, T>, hooks: &dyn Hooks<T>) -> Result<(), Error> {
        if !self.options.by_value {
            // SAFETY: nobody else can reach the place, and there is nothing in it to lose.
            hooks.create(slot.index(), unsafe { slot.object().cast().as_mut() })?;
        }
        slot.set(slot.load(Relaxed).with_phase(Phase::Idle));
        Ok(())
    }

    /// Counts one object fewer, which may let a waiter create one.
    fn count_out(&self, loss: Loss) {
        self.population.remove(loss);
        self.wake(|| 1);
    }

    /// Drops an object, and lets the pool create a replacement when it needs one, even if growth is
    /// off.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    #[cold]
    pub(super) unsafe fn replace(&self, slot: Slot<'_, T>) {
        // SAFETY: passed on to the caller.
        unsafe { self.drop_object(slot, Loss::Replaceable) };
    }

    /// Drops an object, which makes the pool smaller.
    ///
    /// # Safety
    ///
    /// The caller must own `slot`, and no view may be able to see it. It must hold a `T` if
    /// [`has_value`](Self::has_value) says so of its word. The caller gives the slot up, even if
    /// the destructor panics.
    #[cold]
    pub(super) unsafe fn discard(&self, slot: Slot<'_, T>) {
        // SAFETY: passed on to the caller.
        unsafe { self.drop_object(slot, Loss::Final) };
    }

    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn drop_object(&self, slot: Slot<'_, T>, loss: Loss) {
        let _busy = self.stay_busy_with(slot);
        let word = slot.load(Relaxed);
        let next = word.next_generation(self.slots.first_generation);
        slot.set(Word::new(next.unwrap_or(word.generation()), Phase::Vacant));
        scopeguard::defer! {
            // A slot that is worn out goes in no container.
            if next.is_some() {
                self.population.vacant.insert(Group::of(slot));
            }
            self.count_out(loss);
        }
        if self.has_value(word) {
            // SAFETY: the object is ours, and the word already says that it is gone.
            unsafe { slot.object().drop_in_place() };
        }
    }
}
