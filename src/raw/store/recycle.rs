//! Reclaiming one ripe object: what may still hold it up, and its hooks.

use std::ptr;

use super::{Hooks, Store};
use crate::raw::shard::local::{Inside, Local};
use crate::raw::slot::pages::Slot;
use crate::raw::slot::word::Phase;
use crate::sync::Ordering::Relaxed;

/// What has come of trying to reclaim an object.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// It is idle. The caller must count it as reclaimed, and put it in a container.
    Idle,
    /// `ready` has refused it. The caller must put it at the gate.
    Unready,
    /// Its slot was worn out, or its object had been removed. The slot is vacant now.
    Replaced,
    /// A timer's handler is using it, and it is back in limbo. Or it is held, and has been parked.
    InUse,
}

impl<T, X: Default> Store<T, X> {
    /// Whether reclaiming runs a hook or a destructor.
    #[inline]
    pub(super) fn reclaim_runs_code(&self) -> bool {
        self.options.has_reclaim_hooks || self.drops_values()
    }

    /// Puts the object that a handler is using back in limbo. That notifies no waiter, who would
    /// only find the same. But if the handler has returned meanwhile, its notification may have
    /// missed the object, so we repeat that.
    #[cold]
    fn defer_hazard(&self, local: &Local<X>, index: u32) {
        self.push_ended(local.number(), &[index]);
        self.wake_to_reclaim(|| usize::from(self.guards.hazard.get() != index));
    }

    /// Reclaims one object, unless it is `hazard` or is held.
    ///
    /// # Safety
    ///
    /// The caller must own `slot`, which must be ripe. It still owns the slot afterwards only if
    /// the result is `Idle` or `Unready`.
    #[inline]
    pub(super) unsafe fn recycle_one(
        &self,
        slot: Slot<'_, T>,
        hazard: u32,
        local: &Local<X>,
        hooks: &dyn Hooks<T>,
    ) -> Fate {
        if slot.index() == hazard {
            self.defer_hazard(local, hazard);
            return Fate::InUse;
        }
        if self.guards.holds.park(slot.index()) {
            return Fate::InUse;
        }
        let phase = slot.load(Relaxed).phase();
        let runs_code =
            self.reclaim_runs_code() && !matches!(phase, Some(Phase::Spent | Phase::Vacant));
        // SAFETY: we own the slot, its grace period is over, and no handler or hold is using it.
        if runs_code && !unsafe { self.run_hooks(slot, local, hooks) } {
            slot.set(slot.load(Relaxed).with_phase(Phase::Gated));
            return Fate::Unready;
        }
        if phase != Some(Phase::Vacant) && slot.renew(self.slots.first_generation) {
            return Fate::Idle;
        }
        local.count(|it| &it.recycled, 1);
        // SAFETY: as for the hooks.
        unsafe { self.replace(slot) };
        Fate::Replaced
    }

    /// Runs the hooks that an ended object is still owed, and returns whether it is ready. If it
    /// is, a by-value store drops it.
    ///
    /// # Safety
    ///
    /// As for [`run_hook`](Self::run_hook).
    unsafe fn run_hooks(&self, slot: Slot<'_, T>, local: &Local<X>, hooks: &dyn Hooks<T>) -> bool {
        let word = slot.load(Relaxed);
        let on_panic = || local.count(|it| &it.recycled, 1);
        let run = |object: &mut T| {
            if let Some(reason) = word.phase().and_then(Phase::reason) {
                hooks.on_release(object, reason, Some(word.key(slot.index())));
            }
            let is_ready = hooks.ready(object);
            if is_ready && self.drops_values() {
                slot.set(word.with_phase(Phase::Spent));
                // SAFETY: the value is ours, and the word already says that it is gone.
                unsafe { ptr::drop_in_place(object) };
            }
            is_ready
        };
        // SAFETY: passed on to the caller.
        unsafe { self.run_hook(slot, local, on_panic, run) }
    }

    /// Lends an ended object to `on_release` or `ready`. If that panics, `on_panic` runs and the
    /// object is dropped.
    ///
    /// # Safety
    ///
    /// The caller must own `slot`, which must hold an object that no view can see. A panic takes
    /// that ownership away.
    #[inline]
    pub(super) unsafe fn run_hook<R>(
        &self,
        slot: Slot<'_, T>,
        local: &Local<X>,
        on_panic: impl FnOnce(),
        hook: impl FnOnce(&mut T) -> R,
    ) -> R {
        let guard = scopeguard::guard((), |()| {
            on_panic();
            // SAFETY: the hook has unwound, so the object is ours again.
            unsafe { self.replace(slot) };
        });
        // SAFETY: the owner is the only one who can reach the object.
        let object = unsafe { slot.object().as_mut() };
        let result = Inside::Reclaim.run(local.own, || hook(object));
        scopeguard::ScopeGuard::into_inner(guard);
        result
    }
}
