//! Closing, in two steps.
//!
//! When the `Pool` goes, spawners may still be working, so [`Store::drain`] takes objects only in
//! the ordinary ways, and drops what it can reach. When the last user goes, [`Store::sweep`] finds
//! the rest by their words: those in private caches, in forgotten leases, or published late.

use super::{CLOSED, Hooks, Store};
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::Shard;
use crate::raw::slot::word::{Ending, Phase};
use crate::raw::util::unwind::FirstPanic;
use crate::sync::Ordering::Relaxed;

impl<T, X: Default> Store<T, X> {
    /// Makes `acquire` fail from now on.
    pub(crate) fn shut(&self) {
        self.mode.fetch_or(CLOSED, Relaxed);
        self.lending.shut();
        // A shard that this misses can still take a lease back, which the last sweep then finds.
        self.shards.iter().for_each(Shard::shut);
    }

    /// Drops every pending or idle object within reach, without waiting for a grace period.
    ///
    /// # Safety
    ///
    /// No view or timer handler may be using the store, now or later.
    pub(crate) unsafe fn drain(&self, hooks: &dyn Hooks<T>, panic: &mut FirstPanic) {
        let local = self.local();
        self.flush_all();
        let gated = || {
            self.gate
                .stacks
                .iter()
                .find_map(|stack| stack.pop_one(&self.slots))
        };
        let waiting = || self.limbo.bins().find_map(|bin| bin.pop_one(&self.slots));
        while let Some(index) = gated().or_else(waiting) {
            local.count(|counters| &counters.recycled, 1);
            // SAFETY: we own the index, and there are no views.
            panic.catch(|| unsafe { self.finish(index, &local, hooks) });
        }
        while let Some(index) = self.take_idle(&local) {
            // SAFETY: we own the index, and it was idle.
            panic.catch(|| unsafe { self.discard(index) });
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
        for index in 0..self.index_bound() {
            let Some(slot) = self.slots.get(index) else {
                break;
            };
            let word = slot.load(Relaxed);
            if word.phase() == Some(Phase::Vacant) {
                continue;
            }
            // If somebody else is quicker, the object is still ours: they can only queue its index.
            let key = word.key(index);
            let _ = self.end_if(key, Ending::Closed, |_| true);
            let local = local.get_or_insert_with(|| self.local());
            // SAFETY: the slot holds an object, and nobody takes one from a container any more.
            panic.catch(|| unsafe { self.finish(index, local, hooks) });
        }
        local.is_some()
    }

    /// Runs `on_release` if the object is owed it, and drops the object.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn finish(&self, index: u32, local: &Local<X>, hooks: &dyn Hooks<T>) {
        // SAFETY: passed on to the caller.
        unsafe {
            let word = self.slots.at(index).load(Relaxed);
            if let Some(reason) = word.phase().and_then(Phase::reason) {
                let key = word.key(index);
                let hook = |object: &mut T| hooks.on_release(object, reason, Some(key));
                self.run_hook(index, local, Inside::Reclaim, || {}, hook);
            }
            self.discard(index);
        }
    }
}
