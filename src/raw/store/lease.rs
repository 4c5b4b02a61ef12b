//! An object in one caller's hands, and its two ways out: being published and being put back.

use std::iter;
use std::ptr::NonNull;

use super::acquire::REFILL;
use super::{Hooks, Store};
use crate::raw::shard::cache::Cached;
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::key::Key;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Lifespan, Phase};
use crate::raw::util::counted::Home;
use crate::raw::util::stack::Batch;
use crate::state::EndReason;
use crate::sync::Ordering::{Relaxed, Release};

/// Set in [`RawLease::tag`] once the key is known. Until then, putting the object back need not change
/// its generation.
const NAMED: usize = 1 << 31;

/// Ownership of one acquired object. It must not outlive its store.
pub(crate) struct RawLease<T, X> {
    value: NonNull<T>,
    /// The shard of the thread that acquired it, which most often publishes or drops it too.
    shard: NonNull<Shard<X>>,
    /// The index, and `NAMED`. It fills its word, so that a move reads what was written.
    tag: usize,
}

impl<T, X> RawLease<T, X> {
    /// # Safety
    ///
    /// The caller must own `object`, which must be an idle one of the `Store<T, X>` that has `shard`.
    #[inline]
    pub(super) unsafe fn new(object: Cached, shard: NonNull<Shard<X>>) -> Self {
        Self {
            // SAFETY: it is the address of a slot.
            value: unsafe { NonNull::new_unchecked(object.address) }.cast(),
            shard,
            tag: object.index as usize,
        }
    }

    /// Moves it out a field at a time. A wider read of fields that were just written would stall.
    ///
    /// # Safety
    ///
    /// `self` must not be used again.
    #[inline]
    pub(crate) unsafe fn take(&mut self) -> Self {
        Self { ..*self }
    }

    #[inline]
    pub(crate) fn value(&self) -> NonNull<T> {
        self.value
    }

    #[inline]
    pub(crate) fn index(&self) -> u32 {
        (self.tag & !NAMED) as u32
    }

    #[inline]
    fn is_named(&self) -> bool {
        self.tag & NAMED != 0
    }

    /// The pool that it came from.
    #[inline]
    pub(crate) fn home(&self) -> Home {
        self.shard().home
    }

    #[inline]
    fn shard(&self) -> &Shard<X> {
        // SAFETY: a shard stays as long as its store.
        unsafe { self.shard.as_ref() }
    }

    /// Puts it back in the cache that it came from, if that is all that there is to do.
    ///
    /// # Safety
    ///
    /// It must not be used again if this returns true.
    #[inline]
    pub(crate) unsafe fn try_put_back(&self) -> bool {
        let (index, address) = (self.tag as u32, self.value.as_ptr().cast());
        !self.is_named() && self.shard().try_take_back(Cached { index, address })
    }

    #[inline]
    fn slot(&self) -> Slot<'_, T> {
        // SAFETY: the address is that of this slot, and the store is still there.
        unsafe { Slot::of_value(self.value, self.index()) }
    }

    /// The key that the object will have once it is published.
    #[inline]
    pub(crate) fn name(&mut self) -> Key {
        self.tag |= NAMED;
        let word = self.slot().load(Relaxed);
        self.slot().set(word.with_phase(Phase::Reserved));
        word.key(self.index())
    }

    /// Makes the object live without counting it.
    #[inline]
    pub(super) fn publish(self, lifespan: Lifespan) -> Key {
        let word = self.slot().load(Relaxed).published(lifespan);
        // Release pairs with every Acquire that finds the word live, and hands the object over.
        self.slot().word().store(word.0, Release);
        word.key(self.index())
    }
}

impl<T, X: Default> Store<T, X> {
    /// # Safety
    ///
    /// The caller must own `index`.
    #[inline]
    pub(super) unsafe fn cached(&self, index: u32) -> Cached {
        // SAFETY: an owner can see the page.
        Cached::new(index, unsafe { self.slots.at(index) })
    }

    /// This thread's shard, if it acquired `held`.
    ///
    /// # Safety
    ///
    /// `held` must be from this store.
    #[inline]
    pub(crate) unsafe fn acquirer(&self, held: &RawLease<T, X>) -> Option<Own<'_, X>> {
        // SAFETY: a shard stays as long as its store.
        unsafe { held.shard.as_ref() }.own()
    }

    /// Makes an object of this store live.
    #[inline]
    pub(crate) fn publish(&self, held: RawLease<T, X>) -> Key {
        match held.shard().own() {
            Some(own) => own.counters.published.add(1),
            None => self.count_published_slowly(),
        }
        held.publish(Lifespan::None)
    }

    #[cold]
    fn count_published_slowly(&self) {
        self.local().count(|counters| &counters.published, 1);
    }

    /// Makes an object of this store live, with a lifespan whose deadline is already written.
    #[inline]
    pub(crate) fn publish_timed(&self, held: RawLease<T, X>, own: Own<'_, X>) -> Key {
        own.counters.published.add(1);
        held.publish(Lifespan::Original)
    }

    /// Takes back an object that was not published.
    ///
    /// # Safety
    ///
    /// `held` must be from this store.
    #[inline]
    pub(crate) unsafe fn put_back(&self, held: RawLease<T, X>, hooks: &dyn Hooks<T>) {
        let (index, named) = (held.index(), held.is_named());
        let local = self.local();
        local.earn(1);
        // SAFETY: we own the index, and it holds an object, until one of these gives it away.
        unsafe {
            let slot = held.slot();
            let word = slot.load(Relaxed);
            if self.options.has_reclaim_hooks {
                let key = named.then(|| word.key(index));
                let release = |object: &mut T| {
                    hooks.on_release(object, EndReason::Returned, key);
                    self.is_closed() || hooks.ready(object)
                };
                if !self.run_hook(index, &local, Inside::Reclaim, || {}, release) {
                    // It is counted as though it had been live for a moment.
                    local.count(|counters| &counters.published, 1);
                    local.count(|counters| &counters.ended, 1);
                    slot.set(word.with_phase(Phase::Gated));
                    return self.gate.rear().push(&self.slots, &[index]);
                }
            }
            if self.is_closed() {
                self.discard(index);
            } else if !named || slot.renew(self.slots.first_generation) {
                self.put_idle_one(&local, Cached::new(index, slot));
            } else {
                self.replace(index);
            }
        }
    }

    /// Puts an idle object in this thread's cache, if there is a way.
    #[inline]
    fn put_idle_one(&self, local: &Local<X>, object: Cached) {
        let push = |own: Own<'_, X>| own.cache.extend(iter::once(object), self.is_capped()) == 1;
        if !local.own.is_some_and(push) {
            self.overflow(local, object.index);
        }
    }

    /// Shelves an object for which there was no room. A private cache gives up half first.
    #[cold]
    fn overflow(&self, local: &Local<X>, index: u32) {
        if let Some(own) = local.own.filter(|_| !self.is_capped()) {
            let surplus = iter::from_fn(|| own.cache.pop(false)).take(REFILL);
            self.free.push(&self.slots, &surplus.collect::<Batch>());
        }
        self.put_idle(local.own, &[index]);
    }

    /// Lends an object to a hook. If that panics, `on_panic` runs and the object is dropped.
    ///
    /// # Safety
    ///
    /// The caller must own `index`, which must hold an object that no view can see. A panic takes
    /// that ownership away.
    #[inline]
    pub(super) unsafe fn run_hook<R>(
        &self,
        index: u32,
        local: &Local<X>,
        kind: Inside,
        on_panic: impl FnOnce(),
        hook: impl FnOnce(&mut T) -> R,
    ) -> R {
        let guard = scopeguard::guard((), |()| {
            on_panic();
            // SAFETY: the hook has unwound, so the object is ours again.
            unsafe { self.replace(index) };
        });
        // SAFETY: the owner is the only one who can reach the object.
        let object = unsafe { self.slots.at(index).value().as_mut() };
        let result = local.inside(kind, || hook(object));
        scopeguard::ScopeGuard::into_inner(guard);
        result
    }
}
