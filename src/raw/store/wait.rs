//! Waiting for an object, and waking those who do.
//!
//! A waiter that is notified is handed no object: it searches again, and reclaims as any acquire
//! does. So no wake-up is lost as long as one follows every event that can turn a failed search
//! into one that succeeds:
//!
//! | What happens | Waiters notified |
//! |---|---|
//! | objects are put where idle ones wait | one for each |
//! | objects are put in a ring or in limbo | one for each, unless only `collect` reclaims |
//! | a pin that has held the epoch up goes, the hazard goes, or limbo is ripened | the same, for each object in it |
//! | a call that may have polled the gate has overlapped a collection, or has ended before it polled all | one |
//! | the pool has one object fewer | one |
//! | the growth setting changes, or the pool closes | all |
//!
//! That covers the objects that a search misses because they are in another call's hands. A failed
//! search notifies others only when it moves an object on, as from a ring to limbo. Each object
//! makes such a move once, so waiters cannot keep waking each other.
//!
//! A pool that is not waitable has no queue of waiters, and none of this is on its inlined paths.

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
    /// Notifies up to `count()` waiters. It can run their wakers, which are user code.
    #[inline]
    pub(super) fn wake(&self, count: impl FnOnce() -> usize) {
        if let Some(waiters) = &self.guards.waiters {
            waiters.wake(count);
        }
    }

    /// Notifies every waiter.
    pub(crate) fn wake_all(&self) {
        self.wake(|| usize::MAX);
    }

    /// As [`wake`](Self::wake), for objects that the waiters would have to reclaim. It does nothing
    /// if only `collect` may reclaim.
    #[inline]
    pub(super) fn wake_to_reclaim(&self, count: impl FnOnce() -> usize) {
        if self.guards.waiters.is_some() && self.options.reclaim == Reclaim::OnDemand {
            self.wake(count);
        }
    }

    /// Notifies a waiter for each object in limbo, after the caller has stopped holding them back.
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

    /// Guards a call that may take objects out of the gate. A collection that begins meanwhile
    /// cannot poll those. So if one has begun, dropping the result notifies a waiter, who polls
    /// them instead.
    #[inline]
    pub(super) fn watch_collections(&self) -> Option<impl Drop> {
        let waiters = self.guards.waiters.as_deref()?;
        Some(scopeguard::guard(waiters.announcements(), move |before| {
            self.wake_to_reclaim(|| usize::from(waiters.announcements() != before));
        }))
    }

    /// Notifies a waiter if the gate has objects, after a call that has not polled them all. A
    /// waiter may have missed those that the call had in its hands.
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
            // Others are waiting, so a search is likely to fail. The caller makes one anyway once
            // it has queued.
            None if waiters.has_any() && !self.shards.is_inside(Inside::Reclaim) => None,
            None => self.try_again(hooks),
        }
    }

    /// The try of a waiter that has queued. It is `None` if the caller is to wait.
    #[inline(never)]
    pub(crate) fn try_again(&self, hooks: &impl Hooks<T>) -> Option<Result<RawLease<T, X>, Error>> {
        match self.acquire_with(Effort::Once, hooks) {
            // A hook may not reclaim, so it would waste the notifications that it got. It fails
            // instead of waiting.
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
    /// The future borrows only the queue of waiters, so it is `Send` if `attempt` is.
    pub(crate) fn wait<R, F: Fn() -> Option<Result<R, Error>>>(
        &self,
        attempt: F,
    ) -> impl Future<Output = Result<R, Error>> + use<'_, T, X, R, F> {
        let waiters = self.guards.waiters.as_deref();
        async move {
            let mut waiter = waiters.ok_or(Error::NotWaitable)?.waiter();
            // One attempt for each poll. A notification that comes during an attempt wakes the task
            // for the next.
            let poll = |context: &mut Context<'_>| {
                if !waiter.queue(context.waker())? {
                    return Poll::Pending;
                }
                // If the attempt ends in an error or a panic, the object that we were notified of
                // may still be there, so pass the notification on.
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
        // A pin lets the epoch move on once, and a search moves it on as far as it can. So if the
        // epoch is still the one that we pinned, no search has been held up by us, and nobody needs
        // notifying.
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
