//! Loading an image into a store, in place.
//!
//! Everything that can fail comes first, and changes nothing that can be seen. After that only the
//! user's code can go wrong. A slot in which it panics or fails is left vacant, and the rest are
//! still loaded.

use std::{iter, mem};

use super::{Hooks, Loader, Store};
use crate::error::Error;
use crate::raw::free::set::{FreeSet, Group};
use crate::raw::slot::image::{Image, SavedSlot, Status};
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Lifespan, Phase, Word};
use crate::raw::util::unwind::FirstPanic;
use crate::settings::Growth;
use crate::sync::Ordering::{Acquire, Relaxed};

/// The proof that a store has been checked and has the memory for an image.
pub(crate) struct Plan<'a, S> {
    image: &'a Image<S>,
    /// The slots from here on are the same in the store and the image, and need no loading.
    end: u32,
    /// How many of the image's idle slots below that fit under `max`.
    idle: usize,
}

/// The user code that gives slots their values, with its first panic and its first error.
struct UserCode<'a, T, L> {
    hooks: &'a dyn Hooks<T>,
    loader: L,
    panic: &'a mut FirstPanic,
    error: Option<Error>,
}

/// How many slots have come out in each state.
#[derive(Default)]
struct Counts {
    idle: usize,
    live: usize,
    pending: usize,
    lost: usize,
}

impl<T, X: Default> Store<T, X> {
    /// Checks that `image` can be loaded, and allocates all that it needs. The store must be new,
    /// or [frozen](Self::freeze) by this thread.
    pub(crate) fn plan_load<'a, S>(&self, image: &'a Image<S>) -> Result<Plan<'a, S>, Error> {
        let touched = self
            .order
            .as_ref()
            .map_or(0, |order| order.touched.get() as u32);
        let is_leased = |slot: Slot<'_, T>| {
            // Acquire pairs with the Release in `RawLease::publish`: that lease is done with its
            // object.
            matches!(
                slot.load(Acquire).phase(),
                Some(Phase::Idle | Phase::Reserved)
            ) && !self.idle.contains(slot)
        };
        if self
            .order
            .as_ref()
            .is_some_and(|order| order.busy.get() > 0)
            || (self.slots.groups_below(touched))
                .any(|(first, len)| (0..len).any(|it| is_leased(first.plus(it))))
        {
            return Err(Error::LeaseOut);
        }

        let is_spent = |&&index: &&u32| image.slot(index).status == Status::Spent;
        let in_use = image.objects.len() + image.pending.iter().filter(is_spent).count();
        let room = self.max().checked_sub(in_use);
        let room = room.ok_or(Error::SnapshotOverMax)?;
        let (end, idle) =
            match image.len() == self.index_bound() && image.len() as usize <= self.max() {
                true => (touched.max(image.slots.len() as u32), usize::MAX),
                false => (image.len().max(self.index_bound()), room),
            };
        for first in (0..end).step_by(Self::PAGE) {
            let page = self.cover(first)?;
            if !page.page_indices().all(|index| image.is_vacant(index)) {
                self.slots.provide_storage(page)?;
            }
        }
        Ok(Plan { image, end, idle })
    }

    /// Carries a plan out. Live objects get no timer bits: see [`mark_timers`](Self::mark_timers).
    /// If user code fails for one slot, the others are still loaded.
    ///
    /// # Safety
    ///
    /// The plan must be this store's, and the store must have stayed frozen or unshared since. The
    /// image must be valid and have the store's first generation. No view, hold or handler may be
    /// using the store.
    pub(crate) unsafe fn load<S>(
        &self,
        plan: &Plan<'_, S>,
        hooks: &dyn Hooks<T>,
        loader: impl Loader<T, S>,
        panic: &mut FirstPanic,
    ) -> Result<(), Error> {
        let user = &mut UserCode {
            hooks,
            loader,
            panic,
            error: None,
        };
        let &Plan { image, end, idle } = plan;
        let (vacant_set, before) = (&self.population.vacant, self.live_and_pending());
        let (mut objects, mut counts) = (image.objects.iter(), Counts::default());
        self.population.fresh.fetch_max(end, Relaxed);
        for (first, len) in self.slots.groups_below(end) {
            let all = u32::MAX >> (u32::BITS as usize - len);
            for set in [&*self.idle, vacant_set] {
                set.take(&self.slots, first, |bits| bits & all);
            }
            let (mut idle_bits, mut vacant_bits) = (0, 0);
            for slot in (0..len).map(|offset| first.plus(offset)) {
                let mut saved = image.slot(slot.index());
                // SAFETY: nobody has the slot in hand or can take it, and `plan_load` has given it
                // storage.
                let status = unsafe {
                    // The two calls are inlined apart, so the one for a live object, the common
                    // case, folds down to a few instructions.
                    if saved.status == Status::Live {
                        self.load_slot(slot, saved, objects.next(), user)
                    } else {
                        if saved.status == Status::Idle && counts.idle == idle {
                            saved.status = Status::Vacant;
                        }
                        let object = saved.status.has_object().then(|| objects.next()).flatten();
                        self.load_slot(slot, saved, object, user)
                    }
                };
                if status == Ok(Status::Live) {
                    counts.live += 1;
                    continue;
                }
                counts.lost += usize::from(status.is_err());
                match status.unwrap_or_else(|lost| lost) {
                    Status::Idle => {
                        (idle_bits, counts.idle) = (idle_bits | slot.bit(), counts.idle + 1)
                    }
                    Status::Vacant => vacant_bits |= slot.bit(),
                    Status::WornOut => {}
                    _ => counts.pending += 1,
                }
            }
            self.slots.in_use.insert(first.page_number());
            insert_any(&self.idle, first, idle_bits);
            insert_any(vacant_set, first, vacant_bits);
        }
        self.load_pending(plan);
        self.load_counts(plan, &counts, before);
        user.error.take().map_or(Ok(()), Err)
    }

    /// Loads one slot, and returns the status that it now has: `Ok` with the saved one, or `Err`
    /// with the one that it is left in if user code fails or panics.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must have storage unless it is to be vacant.
    #[inline(always)]
    unsafe fn load_slot<S>(
        &self,
        slot: Slot<'_, T>,
        saved: SavedSlot,
        object: Option<&S>,
        user: &mut UserCode<'_, T, impl Loader<T, S>>,
    ) -> Result<Status, Status> {
        let set = |SavedSlot { generation, status }| {
            slot.set(match status.phase() {
                Some(phase) => Word::new(generation, phase),
                None => Word::new(generation, Phase::Idle).published(Lifespan::None),
            });
            status
        };
        // SAFETY: passed on to the caller.
        match unsafe { self.load_value(slot, saved.status, object, user) } {
            true => Ok(set(saved)),
            false => Err(set(self.after_loss(saved))),
        }
    }

    /// Gives a slot the value that its status calls for: the saved object, a blank one or none. If
    /// user code fails or panics, it returns false and leaves the slot with no value.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, which must have storage unless it is to be vacant, and must
    /// then set its word.
    #[inline(always)]
    unsafe fn load_value<S>(
        &self,
        slot: Slot<'_, T>,
        status: Status,
        object: Option<&S>,
        user: &mut UserCode<'_, T, impl Loader<T, S>>,
    ) -> bool {
        let UserCode {
            hooks,
            loader,
            panic,
            error,
        } = user;
        let (word, place) = (slot.load(Relaxed), slot.object().as_ptr());
        let needs_blank = !self.options.by_value && matches!(status, Status::Idle | Status::Spent);
        let is_blank = matches!(word.phase(), Some(Phase::Idle | Phase::Spent));
        let (mut has_value, mut is_done) = (self.has_value(word), false);
        // SAFETY: the place is ours, and `has_value` says at each step whether there is a `T` in
        // it.
        unsafe {
            let create = || hooks.create(slot.index(), &mut *place.cast());
            panic.catch(|| {
                let result = match object {
                    Some(object) if has_value => {
                        loader.load_over(&mut *place, object);
                        Ok(())
                    }
                    Some(object) => loader.load_new(place, object, create),
                    None if needs_blank && is_blank => Ok(()),
                    None => {
                        if mem::take(&mut has_value) {
                            place.drop_in_place();
                        }
                        if needs_blank { create() } else { Ok(()) }
                    }
                };
                match result {
                    Ok(()) => is_done = true,
                    Err(failure) => _ = error.get_or_insert(failure),
                }
            });
            if !is_done && has_value {
                panic.catch(|| place.drop_in_place());
            }
        }
        is_done
    }

    /// The state of a slot that could not be loaded: vacant in its next generation, so that its
    /// handle is stale, or else worn out.
    #[cold]
    fn after_loss(&self, saved: SavedSlot) -> SavedSlot {
        match Word::new(saved.generation, Phase::Vacant)
            .next_generation(self.slots.first_generation)
        {
            Some(generation) if saved.status != Status::WornOut => SavedSlot {
                generation,
                status: Status::Vacant,
            },
            _ => SavedSlot {
                status: Status::WornOut,
                ..saved
            },
        }
    }

    fn load_pending<S>(&self, &Plan { image, end, .. }: &Plan<'_, S>) {
        if let Some(order) = &self.order {
            order.pending.clear();
            order.touched.set(end as usize);
        }
        if self.guards.holds.is_used() {
            (0..end).for_each(|index| _ = self.guards.holds.clear(index));
        }
        for slot in self.owned(&image.pending) {
            match slot.load(Relaxed).phase() {
                Some(Phase::Vacant) => {}
                Some(Phase::Gated) => self.push_gated(slot.index()),
                _ => self.push_ended(0, &[slot.index()]),
            }
        }
    }

    fn load_counts<S>(
        &self,
        &Plan { image, end, .. }: &Plan<'_, S>,
        counts: &Counts,
        before: (usize, usize),
    ) {
        let count =
            counts.idle + counts.live + counts.pending + (self.index_bound() - end) as usize;
        let replaceable =
            (image.replaceable as usize + counts.lost).min(self.max().saturating_sub(count));
        self.population.reset(count, replaceable);

        let (counters, spare) = (&self.shards.counters, &self.shards.spare);
        let change = |from: usize, to: usize| to.wrapping_sub(from).cast_signed();
        counters.published.add_shared(change(before.0, counts.live));
        counters
            .recycled
            .add_shared(change(counts.pending, before.1));
        spare.add(0, before.0.saturating_sub(counts.live));
        if let more @ 1.. = counts.live.saturating_sub(before.0) {
            self.local().hand_in_credit();
            counters
                .minted
                .add_shared((more - spare.draw_up_to(more)).cast_signed());
        }
    }

    /// Sets the timer bits of loaded objects. It zips `items` with the slots from `first` to the
    /// end of that page, and replaces each live word with what `mark` returns, if anything.
    ///
    /// # Safety
    ///
    /// The store must be frozen or unshared, and `mark` must change only the timer bits.
    #[inline]
    pub(crate) unsafe fn mark_timers<I>(
        &self,
        first: u32,
        items: impl IntoIterator<Item = I>,
        mut mark: impl FnMut(I, Word) -> Option<Word>,
    ) {
        let words = self.slots.get(first).map(Slot::words).unwrap_or_default();
        for (item, cell) in iter::zip(items, words) {
            let word = Some(Word(cell.load(Relaxed))).filter(|word| word.is_live());
            if let Some(word) = word.and_then(|word| mark(item, word)) {
                cell.store(word.0, Relaxed);
            }
        }
    }

    /// For a store that is not shared yet: creates idle objects until there are `count` in all.
    pub(crate) fn top_up(&self, count: usize, hooks: &dyn Hooks<T>) -> Result<(), Error> {
        while self.population.count() < count {
            let local = self.local();
            self.share_idle(
                &local,
                iter::once(self.create(Growth::Step(1), local.own()?, hooks)?),
            );
        }
        Ok(())
    }

    /// For a duplicate that has just been loaded: takes over the statistics that an image leaves
    /// out.
    pub(crate) fn inherit_statistics(&self, original: &Self) {
        let (from, counters) = (original.stats(), &self.shards.counters);
        let lacking = from.peak.saturating_sub(counters.minted.get());
        counters.minted.add_shared(lacking.cast_signed());
        counters.exhausted.set(from.exhausted);
        self.shards.spare.add(0, lacking);
        (self.population.highest).raise_shared(original.population.highest.get());
    }
}

fn insert_any<T>(set: &FreeSet, first: Slot<'_, T>, bits: u32) {
    if bits != 0 {
        set.insert(Group { first, bits });
    }
}
