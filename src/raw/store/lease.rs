//! An object in one caller's hands, and its two ways out: being published and being put back.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::{Hooks, Store};
use crate::raw::shard::cache::Entry;
use crate::raw::shard::local::Inside;
use crate::raw::shard::state::{Own, Shard, TAG_FLAG};
use crate::raw::slot::key::Key;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Lifespan, Phase};
use crate::raw::util::counted::Home;
use crate::state::EndReason;
use crate::sync::Ordering::{Relaxed, Release};

/// Set in the tag once the key is known. Until then, putting the object back need not change its
/// generation, so a plain lease writes no word.
const NAMED: usize = TAG_FLAG;

/// Ownership of one acquired object. It must not outlive its store.
///
/// It is two words, which the compiler passes and returns in registers.
pub(crate) struct RawLease<T, X> {
    object: NonNull<T>,
    /// A [tag](Shard::tag) with the shard of the thread that acquired it, which most often
    /// publishes or drops it too.
    tag: usize,
    shard: PhantomData<fn() -> X>,
}

impl<T, X> RawLease<T, X> {
    /// # Safety
    ///
    /// The caller must own the object, which must be an idle one of the `Store<T, X>` that has the
    /// shard in the entry's tag.
    #[inline]
    pub(super) unsafe fn new(entry: Entry) -> Self {
        Self {
            object: entry.object.cast(),
            tag: entry.tag,
            shard: PhantomData,
        }
    }

    /// Moves it out from behind a reference.
    ///
    /// # Safety
    ///
    /// `self` must not be used again.
    #[inline]
    pub(crate) unsafe fn take(&mut self) -> Self {
        Self { ..*self }
    }

    #[inline]
    fn entry(&self) -> Entry {
        let (object, tag) = (self.object.cast(), self.tag);
        Entry { object, tag }
    }

    #[inline]
    pub(crate) fn object(&self) -> NonNull<T> {
        self.object
    }

    #[inline]
    pub(super) fn slot(&self) -> Slot<'_, T> {
        // SAFETY: we own the object, and a lease does not outlive its store.
        unsafe { Shard::<X>::slot_of(self.entry()) }
    }

    #[inline]
    pub(crate) fn index(&self) -> u32 {
        self.slot().index()
    }

    #[inline]
    fn is_named(&self) -> bool {
        self.tag & NAMED != 0
    }

    #[inline]
    fn shard(&self) -> &Shard<X> {
        // SAFETY: a shard stays as long as its store.
        unsafe { &*Shard::untag(self.tag).0 }
    }

    /// The pool that it came from.
    #[inline]
    pub(crate) fn home(&self) -> Home {
        self.shard().home
    }

    /// The fast path of dropping a lease: puts it back in the cache that it came from. Returns
    /// false if it must go through [`Store::put_back`] instead.
    ///
    /// # Safety
    ///
    /// It must not be used again if this returns true.
    #[inline]
    pub(crate) unsafe fn try_return_to_cache(&self) -> bool {
        !self.is_named() && self.shard().try_return_to_cache(self.entry())
    }

    /// The key that the object will have once it is published. From now on the lease is [`NAMED`].
    #[inline]
    pub(crate) fn name(&mut self) -> Key {
        self.tag |= NAMED;
        let slot = self.slot();
        let word = slot.load(Relaxed);
        slot.set(word.with_phase(Phase::Reserved));
        word.key(slot.index())
    }

    /// Makes the object live without counting it.
    #[inline]
    fn publish(self, lifespan: Lifespan) -> Key {
        let slot = self.slot();
        let word = slot.load(Relaxed).published(lifespan);
        // Release pairs with every Acquire that finds the word live, and hands the object over.
        slot.word().store(word.0, Release);
        word.key(slot.index())
    }
}

impl<T, X: Default> Store<T, X> {
    /// The shard that `lease` was acquired through, if this thread owns that.
    ///
    /// # Safety
    ///
    /// `lease` must be from this store.
    #[inline]
    pub(crate) unsafe fn acquirer(&self, lease: &RawLease<T, X>) -> Option<Own<'_, X>> {
        // SAFETY: a shard stays as long as its store.
        unsafe { &*Shard::untag(lease.tag).0 }.own()
    }

    /// Makes an object of this store live.
    #[inline]
    pub(crate) fn publish(&self, lease: RawLease<T, X>) -> Key {
        match lease.shard().own() {
            Some(own) => own.counters.published.add(1),
            None => self.count_published_slowly(),
        }
        lease.publish(Lifespan::None)
    }

    #[cold]
    #[inline(never)]
    fn count_published_slowly(&self) {
        self.local().count(|it| &it.published, 1);
    }

    /// Makes an object of this store live, with a lifespan whose deadline is already written.
    #[inline]
    pub(crate) fn publish_timed(&self, lease: RawLease<T, X>, own: Own<'_, X>) -> Key {
        own.counters.published.add(1);
        lease.publish(Lifespan::Original)
    }

    /// Takes back an object that was not published, after [`RawLease::try_return_to_cache`] has
    /// failed.
    ///
    /// # Safety
    ///
    /// `lease` must be from this store.
    #[inline]
    pub(crate) unsafe fn put_back(&self, lease: RawLease<T, X>, hooks: &impl Hooks<T>) {
        // SAFETY: the lease is ours until one of these gives it away.
        unsafe {
            let Some(own) = lease.shard().own_for_hooks().filter(|_| !lease.is_named()) else {
                return self.put_back_slowly(lease, None, hooks);
            };
            let is_ready = self.run_return_hooks(&lease, Some(own), hooks);
            if !(is_ready && !self.is_closed() && own.cache.push(lease.entry(), 1)) {
                self.put_back_slowly(lease, Some(is_ready), hooks);
            }
        }
    }

    /// The general case of `put_back`. If the hooks have run already, `is_ready` is what `ready`
    /// said.
    ///
    /// # Safety
    ///
    /// As for [`put_back`](Self::put_back).
    #[inline(never)]
    unsafe fn put_back_slowly(
        &self,
        lease: RawLease<T, X>,
        is_ready: Option<bool>,
        hooks: &impl Hooks<T>,
    ) {
        let (slot, local) = (lease.slot(), self.local());
        let _watch = self
            .options
            .has_reclaim_hooks
            .then(|| self.watch_collections());
        // SAFETY: we own the slot, and it holds an object, until one of these gives it away.
        unsafe {
            let is_ready = is_ready.unwrap_or_else(|| {
                !self.options.has_reclaim_hooks || self.run_return_hooks(&lease, local.own, hooks)
            });
            local.earn(1);
            if !is_ready {
                // The statistics have only one way to count an object as pending: as published, and
                // then ended.
                local.count(|it| &it.published, 1);
                local.count(|it| &it.ended, 1);
                let _turn = self.turn_with_lease();
                slot.set(slot.load(Relaxed).with_phase(Phase::Gated));
                self.push_gated(slot.index());
            } else if self.is_closed() {
                self.discard(slot);
            } else if !lease.is_named() || slot.renew(self.slots.first_generation) {
                self.put_idle(&local, slot);
            } else {
                self.replace(slot);
            }
        }
    }

    /// Runs `on_release` for a lease that is dropped, and returns whether the object is ready.
    ///
    /// # Safety
    ///
    /// As for [`lend_to_hook`](Self::lend_to_hook).
    #[inline]
    unsafe fn run_return_hooks(
        &self,
        lease: &RawLease<T, X>,
        own: Option<Own<'_, X>>,
        hooks: &impl Hooks<T>,
    ) -> bool {
        let key = lease
            .is_named()
            .then(|| lease.slot().load(Relaxed).key(lease.index()));
        let run = |object: &mut T| {
            hooks.on_release(object, EndReason::Returned, key);
            self.is_closed() || hooks.ready(object)
        };
        // SAFETY: passed on to the caller.
        unsafe { self.lend_to_hook(lease, own, Inside::Reclaim, run) }
    }

    /// Lends a leased object to a hook. If that panics, the object is dropped.
    ///
    /// # Safety
    ///
    /// `lease` must be from this store, and must not be used after a panic.
    #[inline]
    pub(super) unsafe fn lend_to_hook<R>(
        &self,
        lease: &RawLease<T, X>,
        own: Option<Own<'_, X>>,
        kind: Inside,
        hook: impl FnOnce(&mut T) -> R,
    ) -> R {
        let guard = scopeguard::guard(lease.entry(), |entry| {
            self.local().earn(1);
            // SAFETY: the hook has unwound, so the object is ours again.
            unsafe { self.replace(Shard::<X>::slot_of(entry)) };
        });
        // SAFETY: the lease is the only way to the object.
        let result = kind.run(own, || hook(unsafe { lease.object().as_mut() }));
        scopeguard::ScopeGuard::into_inner(guard);
        result
    }
}
