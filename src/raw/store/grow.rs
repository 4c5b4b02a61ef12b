//! Creating and dropping objects.

use scopeguard::ScopeGuard;

use super::{Hooks, Store};
use crate::error::Error;
use crate::raw::shard::local::Local;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Phase, Word};
use crate::raw::util::counter::Counter;
use crate::raw::util::stack::Stack;
use crate::settings::Growth;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64};

/// One object in the high half of [`Population::census`].
const OWED: u64 = 1 << 32;

#[derive(Default)]
pub(super) struct Population {
    /// The low half counts the objects that exist or are being created. The high half counts those
    /// that the pool had to drop and may replace even if growth is off.
    census: AtomicU64,
    pub(super) highest: Counter,
    growth: AtomicU64,
    /// Slots from here on have never been used. The directory orders their initialisation.
    pub(super) fresh: AtomicU32,
    /// Slots that have been used and hold no object. A retired slot is not among them.
    pub(super) vacant: Stack,
}

impl Population {
    pub(super) fn count(&self) -> usize {
        (self.census.load(Relaxed) % OWED) as usize
    }

    pub(super) fn growth(&self) -> Growth {
        Growth::from_bits(self.growth.load(Relaxed))
    }

    /// Counts objects that were put into a store that is not shared yet.
    pub(super) fn add_unshared(&self, count: u32) {
        self.census.fetch_add(count.into(), Relaxed);
        self.highest.raise_shared(self.count());
    }

    /// Takes over the history of `original`.
    pub(super) fn inherit(&self, original: &Self) {
        let owed = original.census.load(Relaxed) / OWED * OWED;
        self.census.fetch_add(owed, Relaxed);
        self.highest.raise_shared(original.highest.get());
    }

    /// Makes room for one more object, if allowed. Returns what to add to take that back.
    fn admit(&self, growth: Growth, max: usize) -> Option<u64> {
        let admit = |census: u64| {
            let allowed = census % OWED < max as u64 && (growth != Growth::Off || census >= OWED);
            allowed.then(|| census.checked_sub(OWED).unwrap_or(census) + 1)
        };
        // Creating an object is a way of taking one, so Release pairs with Acquire as
        // `Store::version` explains.
        let before = self.census.try_update(Release, Acquire, admit).ok()?;
        Some(before.wrapping_sub(admit(before)?))
    }
}

impl<T, X: Default> Store<T, X> {
    pub(crate) fn set_growth(&self, growth: Growth) -> Result<(), Error> {
        let bits = growth.to_bits(self.is_capped())?;
        self.population.growth.store(bits, Relaxed);
        Ok(())
    }

    /// Every slot that has ever held an object is below this.
    #[inline]
    pub(crate) fn index_bound(&self) -> u32 {
        self.population.fresh.load(Relaxed)
    }

    /// Fills a store that is not shared yet. The lowest index will be acquired first.
    pub(crate) fn prewarm(&self, count: u32, hooks: &dyn Hooks<T>) -> Result<(), Error> {
        let Some(last) = count.checked_sub(1) else {
            return Ok(());
        };
        self.slots.cover(last)?;
        self.population.fresh.store(count, Relaxed);
        for index in 0..count {
            // SAFETY: the slot has just been covered, is vacant, and is known to nobody else.
            unsafe { Self::install(self.slots.at(index), hooks.create()) };
        }
        self.free.deal(&self.slots, count);
        self.population.add_unshared(count);
        Ok(())
    }

    /// Creates as many objects as the growth setting asks for, and returns one of them.
    ///
    /// The caller's own comes last, so that this call never has two in its hands.
    pub(super) fn grow(&self, hooks: &dyn Hooks<T>) -> Result<u32, Error> {
        let growth = self.population.growth();
        let count = self.population.count();
        let wanted = growth
            .increment(count)
            .min(self.max().saturating_sub(count));
        let mut index = self.create(growth, hooks)?;
        for _ in 1..wanted {
            self.free.push(&self.slots, &[index]);
            index = match self.create(growth, hooks) {
                Ok(index) => index,
                Err(error) => return self.free.pop_one(&self.slots).ok_or(error),
            };
        }
        Ok(index)
    }

    fn create(&self, growth: Growth, hooks: &dyn Hooks<T>) -> Result<u32, Error> {
        let population = &*self.population;
        let undo = population
            .admit(growth, self.max())
            .ok_or(Error::Exhausted)?;
        let admitted = scopeguard::guard((), |()| {
            population.census.fetch_add(undo, Relaxed);
        });
        let index = scopeguard::guard(self.take_vacant()?, |index| {
            population.vacant.push(&self.slots, &[index]);
        });
        // SAFETY: we own the index, and it is vacant.
        unsafe { Self::install(self.slots.at(*index), hooks.create()) };
        ScopeGuard::into_inner(admitted);
        if population.count() > population.highest.get() {
            population.highest.raise_shared(population.count());
        }
        Ok(ScopeGuard::into_inner(index))
    }

    fn take_vacant(&self) -> Result<u32, Error> {
        let Population { fresh, vacant, .. } = &*self.population;
        if let Some(index) = vacant.pop_one(&self.slots) {
            return Ok(index);
        }
        loop {
            let index = fresh.load(Relaxed);
            self.slots.cover(index)?;
            if fresh
                .compare_exchange(index, index + 1, Relaxed, Relaxed)
                .is_ok()
            {
                return Ok(index);
            }
        }
    }

    /// Puts `object` into `slot`, as an idle one.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must be vacant.
    pub(super) unsafe fn install(slot: Slot<'_, T>, object: T) {
        // SAFETY: nobody else can reach the place, and there is nothing in it to lose.
        unsafe { slot.value().write(object) };
        slot.set(slot.load(Relaxed).with_phase(Phase::Idle));
    }

    /// Drops an object and lets the pool create another in its stead, even if growth is off.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    #[cold]
    pub(super) unsafe fn replace(&self, index: u32) {
        // SAFETY: passed on to the caller.
        unsafe { self.drop_object(index, OWED - 1) };
    }

    /// Drops an object, which makes the pool smaller.
    ///
    /// # Safety
    ///
    /// The caller must own `index`, which must hold an object that no view can see. It gives that
    /// ownership up, even if the destructor panics.
    pub(super) unsafe fn discard(&self, index: u32) {
        // SAFETY: passed on to the caller.
        unsafe { self.drop_object(index, 1_u64.wrapping_neg()) };
    }

    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn drop_object(&self, index: u32, census_change: u64) {
        // SAFETY: an owner can see the page.
        let slot = unsafe { self.slots.at(index) };
        let word = slot.load(Relaxed);
        let next = word.next_generation(self.slots.first_generation);
        slot.set(Word::new(next.unwrap_or(word.generation()), Phase::Vacant));
        scopeguard::defer! {
            // A slot that is out of generations retires: it goes on no list.
            if next.is_some() {
                self.population.vacant.push(&self.slots, &[index]);
            }
            self.population.census.fetch_add(census_change, Relaxed);
        }
        // SAFETY: the object is ours, and the word already says that it is gone.
        unsafe { slot.value().drop_in_place() };
    }

    /// Takes any idle object that this thread can reach, the coldest first.
    pub(super) fn take_idle(&self, local: &Local<X>) -> Option<u32> {
        self.free
            .pop_one(&self.slots)
            .or_else(|| self.steal())
            .or_else(|| self.pop_cache(local.own?))
    }

    /// Drops the idle objects beyond `keep` that this thread can reach.
    pub(crate) fn trim(&self, keep: usize) -> usize {
        let local = self.local();
        let surplus = self.stats().idle.saturating_sub(keep);
        let mut dropped = 0;
        while dropped < surplus
            && let Some(index) = self.take_idle(&local)
        {
            // SAFETY: we own the index, and it was idle.
            unsafe { self.discard(index) };
            dropped += 1;
        }
        dropped
    }
}
