//! Copying a store while spawners go on using it.
//!
//! The words are read first, once each, and decide what every slot of the copy is. The containers
//! are then read as hints: a slot goes where the original has it if that suits its word and it has
//! no place yet. So the copy is exact when nothing races, and consistent whatever does.

use super::{Hooks, Store};
use crate::error::Error;
use crate::raw::reclaim::limbo::Limbo;
use crate::raw::shard::state::Shard;
use crate::raw::slot::word::{Phase, Word};
use crate::raw::util::counted::Home;
use crate::raw::util::memory::{filled_vec, try_push};
use crate::raw::util::stack::{NIL, Stack};
use crate::sync::Ordering::{Acquire, Relaxed};

impl<T, X: Default> Store<T, X> {
    /// An empty store with the same settings, for [`copy_from`](Self::copy_from).
    pub(crate) fn empty_twin(&self, home: Home) -> Result<Self, Error> {
        let mut twin = Self::new(self.options, self.population.growth(), home)?;
        twin.limbo = Limbo::starting_at(self.limbo.domain.epoch());
        Ok(twin)
    }

    /// Fills this store, timer bits included. After an error or a panic it is fit only to be swept.
    ///
    /// Only live objects can be read, since a spawner may take any other at any moment. The rest
    /// are created anew.
    ///
    /// # Safety
    ///
    /// `self` must be a twin of `original` that nobody else knows of. This thread must have
    /// pinned `original`, and be allowed to read its live objects.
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
            placed: filled_vec(false, len as usize)?,
        };
        let (mut objects, mut live, mut pending) = (0, 0, 0);
        for index in 0..len {
            let slot = self.slots.cover(index)?;
            self.population.fresh.store(index + 1, Relaxed);
            // SAFETY: the index is below the length that was just read.
            let source = unsafe { original.slots.at(index) };
            // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
            let word = source.load(Acquire);
            let (object, word) = match word.phase() {
                Some(Phase::Vacant) => {
                    slot.set(word);
                    continue;
                }
                Some(Phase::Idle | Phase::Reserved) => {
                    (hooks.create(), word.with_phase(Phase::Idle))
                }
                Some(_) => {
                    pending += 1;
                    (hooks.create(), word.with_phase(Phase::Spent))
                }
                None => {
                    live += 1;
                    // SAFETY: it is live, we are pinned, and the caller may read it.
                    let object = unsafe { source.value().as_ref() }.clone();
                    (object, word)
                }
            };
            // SAFETY: the slot is vacant, and known to nobody else.
            unsafe { Self::install(slot, object) };
            slot.set(word);
            objects += 1;
        }

        self.population.add_unshared(objects);
        self.population.inherit(&original.population);
        let (stats, counters) = (original.stats(), &self.shards.counters);
        counters.published.set(live + pending);
        counters.ended.set(pending);
        counters.minted.set(stats.peak.max(live));
        self.shards.spare.set(stats.peak.saturating_sub(live));
        counters.exhausted.set(stats.exhausted);

        copier.place_all(original)
    }
}

struct Copier<'a, T, X: Default> {
    copy: &'a Store<T, X>,
    placed: Vec<bool>,
}

impl<T, X: Default> Copier<'_, T, X> {
    fn word(&self, index: u32) -> Option<Word> {
        self.copy.slots.get(index).map(|slot| slot.load(Relaxed))
    }

    /// Takes `index` for a container of slots in `phase`, if it is one and has no place yet.
    fn take(&mut self, index: u32, phase: Phase) -> bool {
        let suits = self.word(index).and_then(Word::phase) == Some(phase);
        let placed = self.placed.get_mut(index as usize);
        suits && placed.is_some_and(|placed| !std::mem::replace(placed, true))
    }

    fn place_all(&mut self, original: &Store<T, X>) -> Result<(), Error> {
        let copy = self.copy;
        let mut shards: Vec<&Shard<X>> = Vec::new();
        for shard in original.shards.iter() {
            try_push(&mut shards, shard)?;
        }
        for shard in shards.into_iter().rev() {
            self.place_shard(shard)?;
        }

        let slots = &original.slots;
        for (from, to) in original.free.piles().zip(copy.free.piles()) {
            to.copy_from(&copy.slots, (from, slots), |index| {
                self.take(index, Phase::Idle)
            })?;
        }
        for (from, to) in original.limbo.bins().zip(copy.limbo.bins()) {
            to.copy_from(&copy.slots, (from, slots), |index| {
                self.take(index, Phase::Spent)
            })?;
        }
        let mut mirror = |from: &Stack, to: &Stack, phase| {
            let hints = from.peek(slots).take(self.placed.len());
            to.push_each(&copy.slots, hints.filter(|&index| self.take(index, phase)));
        };
        mirror(
            &original.population.vacant,
            &copy.population.vacant,
            Phase::Vacant,
        );
        for (from, to) in original.gate.stacks.iter().zip(&copy.gate.stacks) {
            mirror(from, to, Phase::Spent);
        }
        copy.gate
            .front
            .store(original.gate.front.load(Relaxed), Relaxed);

        self.place_leftovers();
        Ok(())
    }

    /// Nobody can use the copy yet, so this may act as the owner of its shards.
    fn place_shard(&mut self, original: &Shard<X>) -> Result<(), Error> {
        let shard = self
            .copy
            .shards
            .add(original.token, Some(original.number))?;
        let mut batch = original.cache.peek();
        let open = self.copy.is_capped();
        batch.retain(|&mut index| (open && index == NIL) || self.take(index, Phase::Idle));
        shard.cache.fill(&self.copy.slots, &batch, open);
        original.ring.peek(&mut batch);
        batch.retain(|&mut index| self.take(index, Phase::Spent));
        shard.ring.push(&batch);
        Ok(())
    }

    /// Places the objects that were in somebody's hands.
    fn place_leftovers(&mut self) {
        let copy = self.copy;
        for index in 0..self.placed.len() as u32 {
            if self.take(index, Phase::Spent) {
                copy.limbo.defer(&copy.slots, 0, &[index]);
            } else if self.take(index, Phase::Idle) {
                // It was leased. The handle that the original gives it must name nothing here.
                // SAFETY: we own every slot that has no place, and this one holds an object.
                unsafe {
                    let slot = copy.slots.at(index);
                    if slot.renew(copy.slots.first_generation) {
                        copy.free.push(&copy.slots, &[index]);
                    } else {
                        copy.replace(index);
                    }
                }
            }
        }
    }
}
