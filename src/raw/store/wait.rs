//! Waiting for an object, and waking those who do.
//!
//! A waiter that is woken just searches again, and reclaims as any acquire does. So no wake-up is lost
//! if one follows everything that can turn a failed search into one that succeeds:
//!
//! | What happens | Turns given |
//! |---|---|
//! | objects are put where idle ones wait | one for each |
//! | objects are put in a ring or in limbo | one for each, unless only `collect` reclaims |
//! | a pin that has held the epoch up goes, the hazard goes, or limbo is ripened | the same, for each object in it |
//! | a call that may have polled the gate has overlapped a collection, or has ended before it polled all | one |
//! | the pool has one object fewer | one |
//! | the growth setting changes, or the pool closes | all |
//!
//! That covers the objects that a search misses because they are in another call's hands. A failed
//! search gives turns only for moves that an object makes once, so waiters cannot keep each other awake.
//!
//! A pool that is not waitable has no list, and none of this is on its inlined paths.

use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::task::{Context, Poll};

use scopeguard::ScopeGuard;

use super::acquire::Effort;
use super::{Hooks, RawLease, Store};
use crate::error::Error;
use crate::raw::reclaim::epoch::Pin;
use crate::raw::shard::local::Inside;
use crate::raw::util::waiters::Waiter;
use crate::settings::Reclaim;

impl<T, X: Default> Store<T, X> {
    /// Gives a turn to this many waiters. It can run their wakers, which are the user's code.
    #[inline]
    pub(super) fn wake(&self, turns: impl FnOnce() -> usize) {
        if let Some(waiters) = &self.guards.waiters {
            waiters.wake(turns);
        }
    }

    /// As [`wake`](Self::wake), for objects that the waiters would have to reclaim.
    #[inline]
    pub(super) fn wake_to_reclaim(&self, turns: impl FnOnce() -> usize) {
        if self.guards.waiters.is_some() && self.options.reclaim == Reclaim::OnDemand {
            self.wake(turns);
        }
    }

    /// For a caller that may have been keeping objects in limbo from being ripe.
    #[inline]
    pub(super) fn wake_for_limbo(&self) {
        self.wake_to_reclaim(|| self.ended_bound());
    }

    /// Keeps every object that is found live from now on from being reclaimed.
    #[inline]
    pub(crate) fn pin(&self) -> StorePin<'_, T, X> {
        let pin = ManuallyDrop::new(self.limbo.domain.pin_with(|| self.wake_for_limbo()));
        StorePin { pin, store: self }
    }

    /// Notes that a collection begins, for [`watch_collections`](Self::watch_collections).
    #[inline]
    pub(super) fn announce_collection(&self) {
        if let Some(waiters) = &self.guards.waiters {
            waiters.announce();
        }
    }

    /// For a call that may have objects of the gate in its hands until the result is dropped. A
    /// collection that begins meanwhile misses them, so a waiter is woken to poll them in its stead.
    #[inline]
    pub(super) fn watch_collections(&self) -> Option<impl Drop> {
        let waiters = self.guards.waiters.as_deref()?;
        Some(scopeguard::guard(waiters.announcements(), move |before| {
            self.wake_to_reclaim(|| usize::from(waiters.announcements() != before));
        }))
    }

    /// For a call that may have had objects of the gate in its hands, and has not polled them all.
    #[inline]
    pub(super) fn wake_for_gate(&self) {
        self.wake_to_reclaim(|| usize::from(self.has_gated()));
    }

    /// The try that a waiter makes before it queues. It is `None` if the caller is to wait.
    #[inline]
    pub(crate) fn try_first(&self, hooks: &impl Hooks<T>) -> Option<Result<RawLease<T, X>, Error>> {
        let Some(waiters) = &self.guards.waiters else {
            return Some(Err(Error::NotWaitable));
        };
        match self.pop() {
            Some(lease) => Some(Ok(lease)),
            // Others have just searched in vain, and the caller searches anyway once it has queued.
            None if waiters.has_any() && !self.shards.is_inside(Inside::Reclaim) => None,
            None => self.try_again(hooks),
        }
    }

    /// The try of a waiter that has queued. It is `None` if the caller is to wait.
    #[inline(never)]
    pub(crate) fn try_again(&self, hooks: &impl Hooks<T>) -> Option<Result<RawLease<T, X>, Error>> {
        match self.acquire_with(Effort::Once, hooks) {
            // A hook does not reclaim, so it would waste the turns that it was given.
            Err(Error::Exhausted) if self.shards.is_inside(Inside::Reclaim) => {
                Some(self.acquire(hooks))
            }
            Err(Error::Exhausted) => None,
            result => Some(result),
        }
    }

    /// Waits for an object, after [`try_first`](Self::try_first) has said to. `attempt` must call
    /// [`try_again`](Self::try_again).
    ///
    /// The future borrows only the list, so it is `Send` if `attempt` is.
    pub(crate) fn wait<R, F: Fn() -> Option<Result<R, Error>>>(
        &self,
        attempt: F,
    ) -> impl Future<Output = Result<R, Error>> + use<'_, T, X, R, F> {
        let waiters = self.guards.waiters.as_deref();
        async move {
            let mut waiter = waiters.ok_or(Error::NotWaitable)?.waiter();
            // One try for each poll. A turn that comes during a try wakes the task for the next.
            let poll = |context: &mut Context<'_>| {
                if !waiter.queue(context.waker())? {
                    return Poll::Pending;
                }
                // A failure or a panic that is this thread's alone must not use a turn up.
                let guard = scopeguard::guard(&mut waiter, Waiter::pass_on);
                let result = attempt();
                if !matches!(result, Some(Err(_))) {
                    ScopeGuard::into_inner(guard);
                }
                result.map_or(Poll::Pending, Poll::Ready)
            };
            poll_fn(poll).await
        }
    }
}

/// A pin of a store's epoch domain.
pub(crate) struct StorePin<'a, T, X: Default> {
    pin: ManuallyDrop<Pin<'a>>,
    store: &'a Store<T, X>,
}

impl<T, X: Default> Drop for StorePin<'_, T, X> {
    #[inline]
    fn drop(&mut self) {
        let (limbo, pinned) = (&self.store.limbo, self.pin.epoch());
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.pin) };
        // A search moves the epoch on as far as it can, and a pin lets it move once. So a pin whose
        // epoch is still the present one has held no search up.
        let has_blocked = || limbo.domain.epoch() != pinned;
        (self.store).wake_to_reclaim(|| {
            if has_blocked() {
                self.store.ended_bound()
            } else {
                0
            }
        });
    }
}
