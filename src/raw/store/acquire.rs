//! Finding an idle object.
//!
//! The fast path pops this thread's cache. The one slow path tries everything else, cheapest first:
//! its own released objects if there are enough to make a batch, the free list, other threads'
//! caches, all released objects, and at last growth.

use std::hint;
use std::ptr::NonNull;

use super::{CAPPED, Hooks, RawLease, Store};
use crate::error::Error;
use crate::raw::shard::cache::Cached;
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::{Own, Shard};
use crate::raw::util::memory::prefetch;
use crate::raw::util::stack::{BATCH, Batch};
use crate::settings::Reclaim;
use crate::sync::Ordering::Relaxed;

/// How many idle objects move between a private cache and the free list at a time. It is half a
/// cache, so that a thread that hovers at either end does not move them back and forth.
pub(super) const REFILL: usize = BATCH / 2;

/// An object, and the shard that has lent it.
type Lent<X> = (Cached, NonNull<Shard<X>>);

#[inline]
fn lend<X>(own: Option<Own<'_, X>>, open: bool) -> Option<Lent<X>> {
    Some((own?.cache.lend(open)?, own?.shard().into()))
}

impl<T, X: Default> Store<T, X> {
    #[inline]
    pub(crate) fn acquire(&self, hooks: &dyn Hooks<T>) -> Result<RawLease<T, X>, Error> {
        let (object, shard) = if let Some(lent) = lend(self.shards.through(&self.lending), false) {
            lent
        } else {
            hint::cold_path();
            let is_open = self.mode.load(Relaxed) == CAPPED;
            if is_open && let Some(lent) = lend(self.shards.at_hand(), true) {
                lent
            } else {
                self.acquire_slowly(hooks)?
            }
        };
        // SAFETY: we own the object, it was idle, and the shard is one of ours.
        Ok(unsafe { RawLease::new(object, shard) })
    }

    /// It returns no `RawLease`, which would go through memory, and take the fast paths' with it.
    /// It is not `#[cold]`, because a pool with an `on_acquire` comes here every time.
    #[inline(never)]
    fn acquire_slowly(&self, hooks: &dyn Hooks<T>) -> Result<Lent<X>, Error> {
        let local = self.local();
        let own = local.own()?;
        let object = if !self.is_closed()
            && let Some(object) = own.cache.lend(self.is_capped())
        {
            object
        } else {
            let index = self.find_idle(&local, hooks)?;
            own.spend(1, &self.shards.spare);
            // SAFETY: we own the index.
            unsafe { self.cached(index) }
        };
        // SAFETY: we own the index, and it was idle.
        unsafe { self.run_on_acquire(object.index, &local, hooks) };
        Ok((object, own.shard().into()))
    }

    /// If the hook panics, the object is dropped and no longer counts as leased.
    ///
    /// # Safety
    ///
    /// The caller must own `index`, which must hold an object.
    #[inline]
    pub(super) unsafe fn run_on_acquire(&self, index: u32, local: &Local<X>, hooks: &dyn Hooks<T>) {
        if self.options.has_on_acquire {
            let hook = |object: &mut T| hooks.on_acquire(object);
            // SAFETY: passed on to the caller.
            unsafe { self.run_hook(index, local, Inside::Acquire, || local.earn(1), hook) };
        }
    }

    /// Takes an idle object from wherever there is one, or makes one.
    #[inline]
    pub(super) fn find_idle(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> Result<u32, Error> {
        if self.is_closed() {
            return Err(Error::Closed);
        }
        match self.pop_cache(local.own()?) {
            Some(index) => Ok(index),
            None => self.search(local, hooks),
        }
    }

    #[inline(never)]
    fn search(&self, local: &Local<X>, hooks: &dyn Hooks<T>) -> Result<u32, Error> {
        let own = local.own()?;
        let mut exhausted_at = None;
        loop {
            if let Some(index) = self.pop_cache(own) {
                return Ok(index);
            }
            if self.has_batch_to_reclaim(local) && self.reclaim_own(local, hooks) > 0 {
                continue;
            }
            if let Some(index) = self.pop_free(own, hooks).or_else(|| self.steal()) {
                return Ok(index);
            }
            if self.may_reclaim(local) && self.reclaim_any(local, hooks) > 0 {
                continue;
            }
            match self.grow(hooks) {
                Err(Error::Exhausted) => {}
                result => return result,
            }
            if self.is_closed() {
                return Err(Error::Closed);
            }
            let version = Some(self.version());
            if version == exhausted_at {
                own.counters.exhausted.add(1);
                return Err(Error::Exhausted);
            }
            exhausted_at = version;
        }
    }

    #[inline]
    fn may_reclaim(&self, local: &Local<X>) -> bool {
        self.options.reclaim == Reclaim::OnDemand && !local.is_inside(Inside::Reclaim)
    }

    /// Whether this thread has released enough to pay for the fence that reclaiming takes.
    #[inline]
    pub(super) fn has_batch_to_reclaim(&self, local: &Local<X>) -> bool {
        local.own.is_some_and(|own| own.ring.len() >= REFILL) && self.may_reclaim(local)
    }

    #[inline]
    pub(super) fn pop_cache(&self, own: Own<'_, X>) -> Option<u32> {
        own.cache.pop(self.is_capped())
    }

    /// Takes from the free list, to refill a cache that is empty. A capped pool takes just one,
    /// since any more would be out of everybody's reach if this thread stopped.
    fn pop_free(&self, own: Own<'_, X>, hooks: &dyn Hooks<T>) -> Option<u32> {
        let mut batch = Batch::new();
        let max = if self.is_capped() { 1 } else { REFILL };
        self.take_free(own, max, &mut batch, hooks);
        let (&first, rest) = batch.split_first()?;
        self.put_idle(Some(own), rest);
        Some(first)
    }

    /// Replaces the contents of `batch` with up to `max` objects from the free list.
    #[inline]
    pub(super) fn take_free(
        &self,
        own: Own<'_, X>,
        max: usize,
        batch: &mut Batch,
        hooks: &dyn Hooks<T>,
    ) {
        self.free.pop(&self.slots, own.number, max, batch);
        // They may be cold, and all but the first have time to arrive.
        let Some(indices @ [_, ..]) = batch.get(1..) else {
            return;
        };
        hooks.prefetch(indices);
        for slot in indices.iter().copied().filter_map(self.slots.finder()) {
            prefetch(slot.value().as_ptr());
            prefetch(slot.word());
        }
    }

    pub(super) fn steal(&self) -> Option<u32> {
        let steal = || self.shards.iter().find_map(|shard| shard.cache.steal());
        self.is_capped().then(steal)?
    }

    /// Puts idle objects in `own`'s cache, and on the free list if there is no room.
    #[inline]
    pub(super) fn put_idle(&self, own: Option<Own<'_, X>>, indices: &[u32]) {
        let rest = own.map_or(indices, |own| {
            own.cache.fill(&self.slots, indices, self.is_capped())
        });
        if !rest.is_empty() {
            self.free.push(&self.slots, rest);
        }
    }

    /// Changes whenever an idle object is put anywhere in a capped pool.
    ///
    /// A search can miss an object that moves behind it. But if the version is the same before and
    /// after a search that found nothing, then nothing was put anywhere, and the pool really was
    /// empty. That holds under weak memory because every way of taking an object is a Release, and
    /// every way of finding it gone is an Acquire: who sees that a thread has taken an object also
    /// sees the push with which that thread gave back its last one.
    fn version(&self) -> u64 {
        let caches = self.shards.iter().map(|shard| shard.cache.version());
        caches.fold(self.free.version(), u64::wrapping_add)
    }
}
