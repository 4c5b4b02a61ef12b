//! Making an image of a store while spawners go on using it, and loading one in place.
//!
//! Saving reads each word once, and that decides what its slot is in the image. Only a deterministic
//! store, which is frozen meanwhile, has pending objects that can be read.
//!
//! In loading, everything that can fail comes first, and changes nothing that can be seen. After
//! that only the user's code can go wrong. A slot in which it does is left vacant, and the rest are
//! still loaded.

use std::ops::Range;
use std::{iter, mem};

use super::{Store, StorePin};
use crate::error::Error;
use crate::raw::counts::Count;
use crate::raw::image::{Image, Loader, Purpose, Saver};
use crate::raw::shard::Local;
use crate::raw::slot::{Column, Slot};
use crate::raw::util::set::{BLOCK, bits, blocks, within};
use crate::raw::util::unwind::FirstPanic;
use crate::raw::word::{Phase, Word};
use crate::sync::AtomicU32;
use crate::sync::Ordering::{Acquire, Relaxed};

#[inline]
fn load(word: &AtomicU32) -> Word {
    // Acquire pairs with the Release in `Store::publish`: that lease is done with its object.
    Word(word.load(Acquire))
}

/// A bit for each of up to 64 words that passes `test`. Most often they are all live, which one pass
/// without branches finds out.
#[inline]
fn mask_of(words: impl DoubleEndedIterator<Item = Word> + Clone, test: fn(Word) -> bool) -> u64 {
    let (any, len) = (words.clone()).fold((0, 0), |(any, len), word| (any | word.0, len + 1));
    match Word(any).is_live() {
        true => u64::MAX.unbounded_shr(u64::BITS - len),
        false => words.rfold(0, |mask, word| 2 * mask + u64::from(test(word))),
    }
}

/// The proof that a store has been checked and has the memory for an image.
pub(crate) struct Plan<'a> {
    image: &'a Image,
    /// How many slots get a word that is not vacant by default: those of the image, and those of its
    /// unmade objects that are made at once.
    len: u32,
    /// The slots from here on are the same in the store and the image, and need no loading.
    end: u32,
    /// The idle slots from here on do not fit under `max`, and are left vacant.
    idle_end: u32,
    /// How many objects of the store are live now, and how many are pending.
    live: usize,
    pending: usize,
}

impl Plan<'_> {
    #[inline]
    fn word(&self, index: u32) -> Word {
        let word = match (self.image.len()..self.len).contains(&index) {
            true => self.image.untouched_word(index),
            false => self.image.word(index),
        };
        match word {
            word if index >= self.idle_end && word.phase() == Some(Phase::Idle) => {
                word.with_phase(Phase::Vacant)
            }
            word => word,
        }
    }
}

/// The user code that gives slots their values, and what has come of it.
struct Loading<'a> {
    loader: &'a mut dyn Loader,
    panic: &'a mut FirstPanic,
    error: Option<Error>,
    /// The position of the next saved object.
    next: usize,
    /// How many objects could not be loaded.
    lost: usize,
}

impl Store {
    /// Keeps other calls out of a deterministic store until the result is dropped.
    pub(crate) fn freeze(&self) -> Option<impl Drop> {
        let lock = self.lock()?;
        assert!(
            !lock.is_nested(),
            "a pool cannot be saved or restored from inside one of its own calls"
        );
        lock.state().is_frozen = true;
        Some(scopeguard::guard(lock, |lock| {
            lock.state().is_frozen = false
        }))
    }

    /// Empties every thread's buffers into the sets, and forgets whatever else bears on which object
    /// comes next and is not in an image. A duplicate then goes on as this store does.
    pub(crate) fn straighten(&self, local: &Local<'_>) {
        while let Some(index) = local.own.and_then(|own| own.cache.pop_any()) {
            // SAFETY: we own what we have popped.
            unsafe { self.share_idle(local, &[index]) };
        }
        for shard in self.shards.active() {
            self.empty_cache(shard, local);
            shard.reset_habits();
        }
        self.flush_all(local);
        self.limbo.straighten(&self.domain);
        self.wake_to_reclaim(|| usize::MAX);
    }

    /// For a duplicate that has just been loaded: takes over the statistics that an image leaves out.
    pub(crate) fn inherit_statistics(&self, original: &Self) {
        let stats = original.stats();
        self.shards.peak.raise_shared(stats.peak);
        (self.population.highest).raise_shared(original.population.highest.get());
        (self.shards.common()).count(Count::Exhausted, stats.exhausted.cast_signed());
    }

    /// Overwrites `image` but for its count of objects, and reuses its memory. The pin keeps the
    /// objects that it finds live for [`save_objects`](Self::save_objects). The store must be
    /// [frozen](Self::freeze).
    pub(crate) fn save_words(
        &self,
        _pin: &StorePin<'_>,
        image: &mut Image,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let (lock, len, entitled) = (self.lock(), self.slots.bound(), self.population.entitled());
        let end = (lock.as_ref()).map_or(len, |lock| len.min(lock.state().touched));
        (image.first_generation, image.untouched) = (self.slots.first_generation, len - end);
        // A racing `trim` may have made a spawn pass some of their slots.
        let unmade = self.population.unmade();
        image.unmade = unmade.end.saturating_sub(unmade.start.max(len));
        image.skipped = self.slots.skipped.get().from(len + image.unmade);
        image.words.clear();
        image.pending.clear();
        (image.words.try_reserve(end as usize)).map_err(Error::out_of_memory)?;

        let mut vacant = 0;
        for first in blocks(&(0..end)).filter_map(|first| self.slots.get(first)) {
            let words = &first.block_words()[..BLOCK.min(end - first.index) as usize];
            image.words.try_extend(words.iter().map(load))?;
            let saved = image.words[first.index as usize..].iter().copied();
            let not_live = !mask_of(saved, Word::is_live) & within(&(0..end), first.index);
            for index in bits(not_live).map(|offset| first.index + offset) {
                let word = &mut image.words[index as usize];
                match (word.phase(), purpose) {
                    (Some(Phase::Vacant), _) | (Some(Phase::Idle), Purpose::Snapshot) => {}
                    (Some(Phase::Idle), _) if self.slots.idle.contains(index) => {}
                    (Some(Phase::Idle | Phase::Reserved), _) => image.forget(index),
                    (_, Purpose::Duplicate) if lock.is_none() => {
                        *word = word.with_phase(Phase::Spent);
                        image.pending.try_push(index)?;
                    }
                    _ => image.forget(index),
                }
                vacant += usize::from(image.words[index as usize].phase() == Some(Phase::Vacant));
            }
        }
        if let Some(lock) = &lock {
            // Those that a hold has parked are in no queue. They cannot be reclaimed without the lock.
            let has_parked = purpose == Purpose::Snapshot && self.holds.is_used();
            let is_owed = |slot: &Slot<'_>| {
                let phase = slot.load(Relaxed).phase();
                self.holds.is_parked(slot.index)
                    && matches!(phase, Some(Phase::Released | Phase::Expired))
            };
            let (state, get) = (lock.state(), |index| self.slots.get(index));
            let others = (0..end * u32::from(has_parked)).filter_map(get);
            for slot in (state.pending().filter_map(get)).chain(others.filter(is_owed)) {
                let (word, saved) = (slot.load(Relaxed), &mut image.words[slot.index as usize]);
                // If its object was removed, it is saved as free.
                if word.phase() != Some(Phase::Vacant) && *saved != word {
                    vacant -= usize::from(*saved == Word::WORN_OUT);
                    *saved = match purpose {
                        Purpose::Snapshot => word,
                        Purpose::Duplicate => word.with_phase(Phase::Spent),
                    };
                    image.pending.try_push(slot.index)?;
                }
            }
        }
        let objects = (len + image.unmade) as usize - vacant;
        image.replaceable = entitled.saturating_sub(objects) as u32;
        self.save_ages(image)
    }

    /// Shows `saver` the objects that `image` has, which makes that valid.
    ///
    /// # Safety
    ///
    /// The store must have stayed frozen and pinned since [`save_words`](Self::save_words) wrote
    /// `image`, whose slots may only have been forgotten since. `saver` must be for its type of
    /// object. This thread must be allowed to read the live objects, and must keep handlers away.
    pub(crate) unsafe fn save_objects(
        &self,
        image: &mut Image,
        saver: &mut dyn Saver,
    ) -> Result<(), Error> {
        let (run_len, mut next) = (self.slots.shape.run_len() as usize, 0);
        for (first, words) in iter::zip((0..).step_by(run_len), image.words.chunks(run_len)) {
            for run in runs(mask_of(words.iter().copied(), Image::has_object)) {
                // SAFETY: each was live under the pin, or is queued or parked in a frozen store. They
                // are in one chunk.
                unsafe {
                    let object = self.object(self.slots.owned(first + run.start));
                    saver.save_objects(object, next..next + run.len())?;
                }
                next += run.len();
            }
        }
        image.objects = next;
        image.compact();
        Ok(())
    }

    /// Checks that `image` can be loaded, and allocates all that it needs. Its unmade objects are made as
    /// far as slot `prewarm`, or as the store has had objects.
    ///
    /// # Safety
    ///
    /// The store must be unshared, or [frozen](Self::freeze) by this thread.
    pub(crate) unsafe fn plan_load<'a>(
        &self,
        image: &'a Image,
        prewarm: u32,
    ) -> Result<Plan<'a>, Error> {
        let lock = self.lock();
        let (touched, queued) = (lock.as_ref().map(|lock| lock.state()))
            .map_or((0, 0), |state| (state.touched, state.pending().count()));

        // Every slot must be live, free or queued. Any other is in somebody's hands.
        let (mut live, mut others, mut parked) = (0, 0, 0);
        for first in blocks(&(0..touched)).filter_map(|first| self.slots.get(first)) {
            let live_mask = mask_of(first.block_words().iter().map(load), Word::is_live);
            live += live_mask.count_ones() as usize;
            let free = self.slots.free_bits(first.index);
            for slot in bits(!(live_mask | free) & within(&(0..touched), first.index)) {
                let slot = first.plus(slot);
                others += usize::from(slot.load(Relaxed) != Word::WORN_OUT);
                parked += usize::from(self.holds.is_parked(slot.index));
            }
        }
        if others != queued + parked || self.limit.as_ref().is_some_and(|it| it.taken() != live) {
            return Err(Error::LeaseOut);
        }

        let is_spent = |&&index: &&u32| image.word(index).phase() == Some(Phase::Spent);
        let in_use = image.objects + image.pending.iter().filter(is_spent).count();
        let room = self
            .max()
            .checked_sub(in_use)
            .ok_or(Error::SnapshotOverMax)?;
        if let Some(limit) = &self.limit
            && image.words.iter().filter(|word| word.is_live()).count() > limit.most
        {
            return Err(Error::SnapshotOverMaxLive);
        }
        let bound = self.slots.bound();
        let len = (bound.max(prewarm)).clamp(image.len(), image.len() + image.unmade);
        let is_idle = |&it: &u32| it >= image.len() || image.word(it).phase() == Some(Phase::Idle);
        let idle_end = (len as usize > self.max()).then(|| (0..len).filter(is_idle).nth(room));
        let idle_end = idle_end.flatten();
        let mut end = match idle_end.is_none() && len == bound {
            true => touched.max(image.words.len() as u32),
            false => touched.max(len).max(bound),
        };
        if let Some(last) = end.checked_sub(1) {
            self.cover(last)?;
        }
        let skipped = self.slots.skipped.get().from(bound);
        if skipped != image.skipped {
            // Pages that are added after the load get the image's words by themselves.
            end = end.max(skipped.end.max(image.skipped.end).min(self.slots.len()));
        }
        let plan = Plan {
            image,
            len,
            end,
            idle_end: idle_end.unwrap_or(u32::MAX),
            live,
            pending: others,
        };
        let chunk_len = self.slots.shape.chunk_len();
        for first in (0..end).step_by(chunk_len as usize) {
            if (first..first + chunk_len).any(|it| plan.word(it).phase() != Some(Phase::Vacant)) {
                // SAFETY: `cover` has made the page visible, and the store is unshared or frozen.
                unsafe {
                    let slot = self.slots.owned(first);
                    self.slots.provide_chunk(slot)?;
                    if self.options.replaces_oldest {
                        self.slots.provide_cell(slot, Column::Age)?;
                    }
                }
            }
        }
        if let Some(lock) = lock.filter(|_| self.hooks.ready.is_none()) {
            lock.state().reserve(image.pending.len(), true)?;
        }
        Ok(plan)
    }

    /// Carries a plan out. If user code fails for one slot, the others are still loaded.
    ///
    /// # Safety
    ///
    /// The plan must be this store's, and the store must have stayed frozen or unshared since. The
    /// image must be valid and have the store's first generation, and `loader` must have its objects.
    /// No view, hold or handler may be using the store.
    pub(crate) unsafe fn load(
        &self,
        plan: &Plan<'_>,
        loader: &mut dyn Loader,
        panic: &mut FirstPanic,
    ) -> Result<(), Error> {
        let (image, slots, range) = (plan.image, &self.slots, 0..plan.end);
        let loading = &mut Loading {
            loader,
            panic,
            error: None,
            next: 0,
            lost: 0,
        };
        let (mut count, mut live) = (plan.len.saturating_sub(plan.end) as usize, 0);
        // Until all is loaded, a store that is swept must be swept this far.
        slots.bound.fetch_max(plan.end, Relaxed);
        for first in blocks(&range).filter_map(|first| slots.get(first)) {
            let all = within(&range, first.index);
            for set in [&slots.idle, &slots.vacant] {
                set.take_block(first.index, |members| members & all);
            }
            slots.note_in_use(first.index);
            // SAFETY: nobody has these slots in hand or can take them, and they have been planned for.
            let live_mask = unsafe { self.load_block(plan, first, all, loading) };
            let (mut idle, mut vacant, mut worn_out) = (0, 0, 0);
            for offset in bits(all & !live_mask) {
                match first.plus(offset).load(Relaxed) {
                    Word::WORN_OUT => worn_out |= 1 << offset,
                    word if word.phase() == Some(Phase::Vacant) => vacant |= 1 << offset,
                    word if word.phase() == Some(Phase::Idle) => idle |= 1 << offset,
                    _ => {}
                }
            }
            for (set, mask) in [(&slots.idle, idle), (&slots.vacant, vacant)] {
                if mask != 0 {
                    set.insert_block(first.index, mask);
                }
            }
            live += live_mask.count_ones() as usize;
            count += (all & !(vacant | worn_out)).count_ones() as usize;
        }
        slots.bound.store(plan.len, Relaxed);
        slots.skipped.set(image.skipped);
        // SAFETY: passed on to the caller.
        unsafe { self.load_ages(image, live) };

        let pending = self.load_pending(plan, loading.lost == 0 && plan.idle_end == u32::MAX);
        let replaceable = image.replaceable as usize + loading.lost;
        let room = self.max().saturating_sub(count);
        let unmade = room.min((image.len() + image.unmade - plan.len) as usize);
        let slots = plan.len..plan.len + unmade as u32;
        (self.population).reset(count + unmade, replaceable.min(room - unmade), slots);
        let common = self.shards.common();
        common.count(Count::Taken, live.cast_signed() - plan.live.cast_signed());
        common.count(
            Count::Published,
            live.cast_signed() - plan.live.cast_signed(),
        );
        common.count(
            Count::Reclaimed,
            plan.pending.cast_signed() - pending.cast_signed(),
        );
        self.shards.peak.raise_shared(live);
        self.shards.revoke_allowances();
        loading.error.take().map_or(Ok(()), Err)
    }

    /// Loads the slots of one block that are in the mask `all`, and returns those that are live.
    ///
    /// # Safety
    ///
    /// The caller must own them, and the rest is as for [`load`](Self::load).
    unsafe fn load_block(
        &self,
        plan: &Plan<'_>,
        first: Slot<'_>,
        all: u64,
        loading: &mut Loading<'_>,
    ) -> u64 {
        let saved = plan
            .image
            .words
            .get(first.index as usize..)
            .unwrap_or_default();
        let saved = &saved[..saved.len().min(BLOCK as usize)];
        let mut live = mask_of(saved.iter().copied(), Word::is_live);
        // Most objects are live both before and after, and are overwritten a run at a time.
        let stays_live = live & mask_of(first.block_words().iter().map(load), Word::is_live);
        let (run_len, mut left) = (self.slots.shape.run_len(), all);
        while left != 0 {
            let offset = left.trailing_zeros();
            let slot = first.plus(offset);
            let run = (stays_live >> offset)
                .trailing_ones()
                .min(run_len - offset % run_len);
            let word = plan.word(slot.index);
            // SAFETY: passed on to the caller.
            let (len, is_whole) = unsafe {
                match Image::has_object(word) && self.has_value(slot.load(Relaxed)) {
                    true => self.load_over(slot, run.max(1), loading),
                    false => (1, self.load_value(slot, word, loading)),
                }
            };
            slot.set(word);
            let words = &first.block_words()[offset as usize..][..len as usize];
            let later = saved.get(offset as usize + 1..).unwrap_or_default();
            for (place, word) in iter::zip(&words[1..], later) {
                place.store(word.0, Relaxed);
            }
            if !is_whole {
                // Its handle must be stale.
                let last = first.plus(offset + len - 1);
                let word = last.load(Relaxed);
                let next = word.next(self.slots.first_generation, Phase::Vacant);
                last.set(
                    next.filter(|_| word != Word::WORN_OUT)
                        .unwrap_or(Word::WORN_OUT),
                );
                live &= !(1 << (offset + len - 1));
                loading.lost += 1;
            }
            left &= u64::MAX << (offset + len - 1) << 1;
        }
        live
    }

    /// Loads over the objects of up to `len` slots. Returns how many it has dealt with, and false if
    /// it had to drop the last of those because user code panicked.
    ///
    /// # Safety
    ///
    /// The caller must own the slots, which must be in one chunk and have objects.
    unsafe fn load_over(
        &self,
        first: Slot<'_>,
        len: u32,
        loading: &mut Loading<'_>,
    ) -> (u32, bool) {
        let (mut positions, mut is_whole) = (loading.next..loading.next + len as usize, false);
        // SAFETY: passed on to the caller. A panic leaves a valid object, which is half loaded.
        unsafe {
            loading.panic.catch(|| {
                loading.loader.load_over(self.object(first), &mut positions);
                is_whole = true;
            });
            let len = (positions.start - mem::replace(&mut loading.next, positions.start)) as u32;
            if let Some(drop) = self.hooks.drop.as_ref().filter(|_| !is_whole) {
                loading
                    .panic
                    .catch(|| drop.call(self.object(first.plus(len - 1)), ()));
            }
            (len, is_whole)
        }
    }

    /// Gives a slot the value that `word` calls for: a saved object, a blank one or none. If user code
    /// fails or panics, it returns false and leaves the slot with no value.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and then set its word. The slot must have its chunk unless it is
    /// to be vacant, and no value if it is to get a saved object.
    unsafe fn load_value(&self, slot: Slot<'_>, word: Word, loading: &mut Loading<'_>) -> bool {
        let is_blank = |word: Word| matches!(word.phase(), Some(Phase::Idle | Phase::Spent));
        let old = slot.load(Relaxed);
        if is_blank(old) && is_blank(word) {
            return true;
        }
        let (position, mut result) = (loading.next, None);
        loading.next += usize::from(Image::has_object(word));
        // SAFETY: the place is ours, and holds nothing once the old object is dropped.
        loading.panic.catch(|| unsafe {
            if let Some(drop) = self.hooks.drop.as_ref().filter(|_| self.has_value(old)) {
                drop.call(self.object(slot), ());
            }
            let create = || match self.by_value {
                true => Err(Error::ByValue),
                false => self.create_at(slot),
            };
            result = Some(match Image::has_object(word) {
                true => loading
                    .loader
                    .load_new(self.object(slot), position, &create),
                false if is_blank(word) => self.create_at(slot),
                false => Ok(()),
            });
        });
        if let Some(Err(error)) = &result {
            loading.error.get_or_insert(error.clone());
        }
        result == Some(Ok(()))
    }

    /// Queues the pending slots of an image that has been loaded, and returns how many. `is_exact`
    /// says that every slot has come out as it was saved.
    fn load_pending(&self, &Plan { image, end, .. }: &Plan<'_>, is_exact: bool) -> usize {
        if let Some(lock) = self.lock() {
            let mut state = lock.state();
            while state.pop_any().is_some() {}
            state.touched = if is_exact {
                image.words.len() as u32
            } else {
                end
            };
        }
        if self.holds.is_used() {
            (0..end).for_each(|index| _ = self.holds.clear(index));
        }
        let mut count = 0;
        for slot in image
            .pending
            .iter()
            .filter_map(|&index| self.slots.get(index))
        {
            match slot.load(Relaxed).phase() {
                Some(Phase::Vacant) => continue,
                // SAFETY: it is pending, and in no container.
                Some(Phase::Gated) => unsafe { self.put_gated(slot) },
                // SAFETY: as above.
                _ => unsafe { self.retire_all(&[slot.index]) },
            }
            count += 1;
        }
        count
    }
}

/// The stretches of bits that are set.
fn runs(mut mask: u64) -> impl Iterator<Item = Range<u32>> {
    iter::from_fn(move || {
        let start = bits(mask).next()?;
        let end = start + (mask >> start).trailing_ones();
        mask &= u64::MAX.unbounded_shl(end);
        Some(start..end)
    })
}
