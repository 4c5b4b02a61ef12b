//! Waiting for an object, and waking those who do.
//!
//! A waiter that is woken just searches again, and reclaims as any acquire does. So no wake-up is lost
//! if one follows everything that can turn a failed search into one that succeeds:
//!
//! | What happens | Turns given |
//! |---|---|
//! | objects are put where idle ones wait | one for each |
//! | objects are put in a ring or in limbo | one for each, unless only `collect` reclaims |
//! | a pin or the hazard goes, or a view opens | the same, for each object in limbo |
//! | the pool has one object fewer | one |
//! | the growth setting changes, or the pool closes | all |
//!
//! That covers the objects that a search misses because they are in another call's hands. A failed
//! search gives turns only for moves that an object makes once, so waiters cannot keep each other awake.
//!
//! A pool that is not waitable has no list, and none of this is on its inlined paths.

use super::{Hooks, RawLease, Store};
use crate::error::Error;
use crate::raw::reclaim::epoch::Pin;
use crate::raw::shard::local::Inside;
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
        self.wake_to_reclaim(|| self.limbo.len_bound());
    }

    /// Keeps every object that is found live from now on from being reclaimed.
    #[inline]
    pub(crate) fn pin(&self) -> StorePin<'_, T, X> {
        StorePin {
            _pin: self.limbo.domain.pin(),
            _then: WakeForLimbo(self),
        }
    }

    /// One try of a waiter. It is `None` if the caller has to wait, and counts no refusal.
    #[inline]
    pub(crate) fn try_acquire(
        &self,
        hooks: &impl Hooks<T>,
    ) -> Option<Result<RawLease<T, X>, Error>> {
        if self.guards.waiters.is_none() {
            return Some(Err(Error::NotWaitable));
        }
        match self.pop().map_or_else(|| self.acquire_uncounted(hooks), Ok) {
            // A hook does not reclaim, so it would waste the turns that it was given.
            Err(Error::Exhausted) if self.shards.is_inside(Inside::Reclaim) => Some(self.refuse()),
            Err(Error::Exhausted) => None,
            result => Some(result),
        }
    }

    /// Counts a wait that ends without an object.
    pub(crate) fn refuse<R>(&self) -> Result<R, Error> {
        self.local().count_refusal(&Error::Exhausted);
        Err(Error::Exhausted)
    }

    /// Waits for an object, after [`try_acquire`](Self::try_acquire) has said to. `attempt` calls that.
    ///
    /// The future borrows only the list, so it is `Send` if `attempt` is.
    pub(crate) fn wait<R, F: Fn() -> Option<Result<R, Error>>>(
        &self,
        attempt: F,
    ) -> impl Future<Output = Result<R, Error>> + use<'_, T, X, R, F> {
        let waiters = self.guards.waiters.as_deref();
        async move {
            let waiters = waiters.ok_or(Error::NotWaitable)?;
            let waiter = waiters.join();
            loop {
                let turn = waiter.queue();
                if let Some(result) = attempt() {
                    return result;
                }
                turn.await;
                if let Some(result) = attempt() {
                    // A failure that is this thread's alone must not use the turn up.
                    return result.inspect_err(|_| waiters.wake(|| 1));
                }
            }
        }
    }
}

/// A pin of a store's epoch domain. Its fields are dropped in this order.
pub(crate) struct StorePin<'a, T, X: Default> {
    _pin: Pin<'a>,
    _then: WakeForLimbo<'a, T, X>,
}

/// Calls [`Store::wake_for_limbo`] when it is dropped.
pub(super) struct WakeForLimbo<'a, T, X: Default>(pub(super) &'a Store<T, X>);

impl<T, X: Default> Drop for WakeForLimbo<'_, T, X> {
    #[inline]
    fn drop(&mut self) {
        self.0.wake_for_limbo();
    }
}
