//! Copying a store while spawners go on using it.
//!
//! The words are read first, once each, and decide what every slot of the copy is. The containers
//! are then read only as hints: a slot goes in the container where the original has it, if that
//! agrees with its word and it has not been placed yet. So the copy is exact if no call races with
//! it, and consistent even if one does.

use std::mem;

use super::{Hooks, Store};
use crate::error::Error;
use crate::raw::free::set::Group;
use crate::raw::reclaim::limbo::Limbo;
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::Phase;
use crate::raw::util::counted::Home;
use crate::raw::util::memory::filled_vec;
use crate::sync::Ordering::{Acquire, Relaxed};

impl<T, X: Default> Store<T, X> {
    /// An empty store with the same settings, for [`copy_from`](Self::copy_from).
    pub(crate) fn empty_twin(&self, home: Home) -> Result<Self, Error> {
        let mut twin = Self::new(self.options, self.population.growth(), home)?;
        twin.limbo = Limbo::starting_at(self.limbo.domain.epoch());
        Ok(twin)
    }

    /// Makes this store a copy of `original`, including the timer bits of its words. After an error
    /// or a panic it may only be [swept](Self::sweep).
    ///
    /// Only live objects can be read, since a spawner may take any other at any moment. The rest
    /// are created anew.
    ///
    /// # Safety
    ///
    /// `self` must come from `original`'s [`empty_twin`](Self::empty_twin), and nobody else may
    /// know of it. This thread must have pinned `original`, and be allowed to read its live
    /// objects.
    pub(crate) unsafe fn copy_from(
        &self,
        original: &Self,
        hooks: &dyn Hooks<T>,
    ) -> Result<(), Error>
    where
        T: Clone,
    {
        let len = original.index_bound().min(original.slots.len());
        let mut copier = Copier {
            copy: self,
            original,
            placed: filled_vec(false, len as usize)?,
        };
        let (mut objects, mut live, mut pending) = (0, 0, 0);
        for source in (0..len).filter_map(original.slots.finder()) {
            let slot = self.cover(source.index())?;
            self.population.fresh.store(slot.index() + 1, Relaxed);
            self.slots.in_use.insert(slot.page_number());
            // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
            let word = source.load(Acquire);
            if word.phase() == Some(Phase::Vacant) {
                slot.set(word);
                continue;
            }
            self.slots.provide_storage(slot)?;
            // SAFETY: the slot is vacant, has storage, and is known to nobody else. If the source
            // is live, we are pinned and the caller may read it.
            unsafe {
                match word.is_live() {
                    true => slot.object().write(source.object().as_ref().clone()),
                    false => self.fill(slot, hooks)?,
                }
            }
            slot.set(match word.phase() {
                Some(Phase::Idle | Phase::Reserved) => word.with_phase(Phase::Idle),
                Some(_) => {
                    pending += 1;
                    word.with_phase(Phase::Spent)
                }
                None => {
                    live += 1;
                    word
                }
            });
            objects += 1;
        }

        self.population.add_unshared(objects);
        self.population.inherit(&original.population);
        let (stats, counters) = (original.stats(), &self.shards.counters);
        counters.published.set(live + pending);
        counters.ended.set(pending);
        counters.minted.set(stats.peak.max(live));
        counters.exhausted.set(stats.exhausted);
        self.shards.spare.add(0, stats.peak.saturating_sub(live));

        copier.place_all()
    }
}

/// Puts each slot of a copy that is not live into a container.
struct Copier<'a, T, X> {
    copy: &'a Store<T, X>,
    original: &'a Store<T, X>,
    placed: Vec<bool>,
}

impl<'a, T, X: Default> Copier<'a, T, X> {
    /// Marks slot `index` of the copy as placed and returns it, if it is in `phase` and has not
    /// been placed yet.
    fn take(&mut self, index: u32, phase: Phase) -> Option<Slot<'a, T>> {
        let slot = self.copy.slots.get(index)?;
        let placed = self.placed.get_mut(index as usize)?;
        (slot.load(Relaxed).phase() == Some(phase) && !mem::replace(placed, true)).then_some(slot)
    }

    fn place_all(&mut self) -> Result<(), Error> {
        let Self { copy, original, .. } = *self;
        let locate = original.slots.locator()?;
        for shard in original.shards.iter() {
            self.place_shard(shard, &locate)?;
        }
        let take_idle = |index| self.take(index, Phase::Idle).is_some();
        (copy.depot).copy_from(&copy.slots, (&original.depot, &original.slots), take_idle)?;
        let len = self.placed.len();
        let mut take_pending = |index| self.take(index, Phase::Spent).is_some();
        let limbo = (&original.limbo, &original.slots);
        (copy.limbo).copy_from(&copy.slots, limbo, &mut take_pending)?;
        for (from, to) in original.gate.stacks().into_iter().zip(copy.gate.stacks()) {
            let hints = from.peek(&original.slots).take(len);
            to.push_each(&copy.slots, hints.filter(|&index| take_pending(index)));
        }
        for source in (0..len as u32).filter_map(original.slots.finder()) {
            self.place_rest(source);
        }
        Ok(())
    }

    fn place_shard(
        &mut self,
        source: &Shard<X>,
        locate: impl Fn(*mut u8) -> Option<u32>,
    ) -> Result<(), Error> {
        // Nobody can use the copy yet, so this may act as the owner of its shards.
        let own = Own::new(self.copy.shards.add(source.id)?);
        self.copy.shards.activate(own);
        own.recent.copy_from(&source.recent);
        let take_idle = |address| Some(own.entry(self.take(locate(address)?, Phase::Idle)?));
        own.cache.copy_from(&source.cache, take_idle);
        let reserve = source.reserve.peek();
        let taken = reserve
            .clone()
            .map_while(|index| self.take(index, Phase::Vacant));
        own.reserve
            .fill(reserve.start..reserve.start + taken.count() as u32);
        let mut retired = Default::default();
        source.ring.peek(&mut retired);
        retired.retain(|&mut index| self.take(index, Phase::Spent).is_some());
        own.ring.push(&retired);
        Ok(())
    }

    /// Places a slot that is in one of the original's free sets, or was in somebody's hands.
    fn place_rest(&mut self, source: Slot<'_, T>) {
        let (Self { copy, original, .. }, index) = (&*self, source.index());
        let (copy, original) = (*copy, *original);
        let first_generation = copy.slots.first_generation;
        if self.take(index, Phase::Spent).is_some() {
            copy.limbo.defer(&copy.slots, 0, &[index]);
        } else if let Some(slot) = self.take(index, Phase::Idle) {
            // If it was leased, the handle that the original gives it must name nothing here.
            if original.idle.contains(source) || slot.renew(first_generation) {
                copy.idle.insert(Group::of(slot));
            } else {
                // SAFETY: we own every slot that has no place, and this one holds an object.
                unsafe { copy.replace(slot) };
            }
        } else if let Some(slot) = self.take(index, Phase::Vacant) {
            // A slot that is worn out keeps its last generation, and is in no container.
            let is_last = slot
                .load(Relaxed)
                .next_generation(first_generation)
                .is_none();
            if !is_last || original.population.vacant.contains(source) {
                copy.population.vacant.insert(Group::of(slot));
            }
        }
    }
}
