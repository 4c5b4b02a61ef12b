//! Closing, in two steps.
//!
//! When the `Pool` is dropped, spawners may still be working, so [`Store::drain`] takes objects
//! only through the usual atomic operations, and drops those that it can reach. When the last
//! spawner or owned lease is dropped, [`Store::sweep`] finds the rest by their state words: those
//! in private caches, in forgotten leases, or published late.

use super::{Hooks, Store};
use crate::raw::shard::local::Local;
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::{Ending, Phase};
use crate::raw::util::unwind::FirstPanic;
use crate::sync::Ordering::Relaxed;

impl<T, X: Default> Store<T, X> {
    /// Makes `acquire` fail from now on.
    pub(crate) fn shut(&self) {
        self.shards.close();
        self.wake_all();
    }

    /// Drops every pending or idle object within reach, without waiting for a grace period.
    ///
    /// # Safety
    ///
    /// No view, hold or timer handler may be using the store, now or later.
    pub(crate) unsafe fn drain(&self, hooks: &dyn Hooks<T>, panic: &mut FirstPanic) {
        let local = self.local();
        self.flush_all();
        if self.guards.holds.is_used() {
            let parked = (0..self.index_bound()).filter(|&index| self.guards.holds.clear(index));
            parked.for_each(|index| self.unpark(index));
        }
        let gated = || {
            self.gate
                .stacks()
                .into_iter()
                .find_map(|it| it.pop_one(&self.slots))
        };
        let queued = || {
            let order = self.order.as_deref()?;
            let _turn = order.lock();
            order.pending.pop_any(&self.slots)
        };
        while let Some(index) = gated()
            .or_else(|| self.limbo.take_any(&self.slots))
            .or_else(queued)
        {
            local.count(|it| &it.recycled, 1);
            // SAFETY: we own the index, and there are no views.
            panic.catch(|| unsafe { self.finish(self.slots.at(index), &local, hooks) });
        }
        for slot in self.drain_idle(&local) {
            // SAFETY: we own the slot, and it was idle.
            panic.catch(|| unsafe { self.discard(slot) });
        }
    }

    /// Drops every object that is left. Returns whether there was one, and so whether user code
    /// ran that may have cloned a spawner.
    ///
    /// # Safety
    ///
    /// The caller must be the store's only user. It may gain others through the hooks, but since
    /// the store is shut first, all that those can do is end live objects.
    pub(crate) unsafe fn sweep(&self, hooks: &dyn Hooks<T>, panic: &mut FirstPanic) -> bool {
        self.shut();
        let mut local = None;
        for slot in (0..self.index_bound()).map_while(self.slots.finder()) {
            let word = slot.load(Relaxed);
            if word.phase() == Some(Phase::Vacant) {
                continue;
            }
            // A spawner that a hook has cloned may end it first. We drop the object all the same:
            // that thread only queues its index, and nobody reads the queues any more.
            let key = word.key(slot.index());
            let _ = self.end_if(key, Ending::Closed, |_| true);
            let local = local.get_or_insert_with(|| self.local());
            // SAFETY: the slot holds an object, and nobody takes one from a container any more.
            panic.catch(|| unsafe { self.finish(slot, local, hooks) });
        }
        local.is_some()
    }

    /// Runs `on_release` if the object is owed it, and drops the object.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn finish(&self, slot: Slot<'_, T>, local: &Local<X>, hooks: &dyn Hooks<T>) {
        // SAFETY: passed on to the caller.
        unsafe {
            let word = slot.load(Relaxed);
            if let Some(reason) = word.phase().and_then(Phase::reason) {
                let key = word.key(slot.index());
                let hook = |object: &mut T| hooks.on_release(object, reason, Some(key));
                self.run_hook(slot, local, || {}, hook);
            }
            self.discard(slot);
        }
    }
}
