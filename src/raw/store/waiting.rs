//! Waiting for an object: a search that goes back to sleep in the queue whenever it finds nothing.

use std::task::{Poll, Waker};

use scopeguard::ScopeGuard;

use super::Store;
use super::acquire::{Effort, Taken};
use crate::error::Error;
use crate::raw::lease::RawLease;
use crate::raw::shard::{Inside, Local};
use crate::raw::waiters::{Waiter, Waiters};

impl Store {
    /// The try that comes before [waiting](Self::wait). It is pending if the caller should wait.
    #[inline(always)]
    pub(crate) fn try_before_waiting(&self) -> Poll<Result<RawLease, Error>> {
        let (waiters, local) = (self.waiters()?, self.local());
        // A hook may not reclaim, so it would waste the notifications that it got. It fails instead
        // of waiting.
        let taken = match local.inside() {
            Inside::Reclaim => self.take_outlined(),
            // Others are waiting, so a search is likely to fail. One follows queueing anyway.
            _ if waiters.has_any() => return Poll::Pending,
            _ => match self.take_behind_waiters(&local, Effort::Once) {
                Err(Error::Exhausted) => return Poll::Pending,
                taken => taken,
            },
        };
        Poll::Ready(taken.map(|taken| self.lease_of(taken, &local)))
    }

    /// Starts to wait for an object.
    pub(crate) fn wait(&self) -> Result<Wait<'_>, Error> {
        let (store, waiter) = (self, self.waiters()?.waiter());
        Ok(Wait { store, waiter })
    }

    #[inline]
    fn waiters(&self) -> Result<&Waiters, Error> {
        match self.waiters.as_deref() {
            None => Err(Error::NotWaitable),
            Some(_) if self.by_value => Err(Error::ByValue),
            Some(waiters) => Ok(waiters),
        }
    }

    /// Runs `on_acquire` for a slot that has been taken for this call.
    #[inline]
    fn lease_of(&self, taken: Taken<'_>, local: &Local<'_>) -> RawLease {
        // SAFETY: the slot is ours, and has an object since a pool that is waited on is not by value.
        unsafe {
            let held = self.held(taken, self.slots.shape);
            if self.hooks.on_acquire.is_some() {
                self.prepare(held.slot, local, || {});
            }
            held.pack()
        }
    }
}

/// One call that waits for an object. Dropping it gives up, and loses nothing.
pub(crate) struct Wait<'a> {
    store: &'a Store,
    waiter: Waiter<'a>,
}

// SAFETY: it keeps no shard between calls, and touches no object but through `Store`, whose users
// are `Send` only if that is safe. A future that contains one also contains such a user.
unsafe impl Send for Wait<'_> {}
// SAFETY: it has no method that takes `&self`.
unsafe impl Sync for Wait<'_> {}

impl Wait<'_> {
    /// Queues, and searches on behalf of the queue if it has to.
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Result<RawLease, Error>> {
        let (store, local) = (self.store, self.store.local());
        let (own, waiters) = (local.own()?, store.waiters()?);
        let must_search = self.waiter.poll(waker)?;
        // After an error or a panic, the object that we were notified of may still be there.
        let pass_on = scopeguard::guard((), |()| store.wake(1));
        let mut result = Ok(());
        while !self.waiter.is_served() && result.is_ok() {
            result = match must_search {
                true => store.take_next(&local, Effort::Once).map(|(_, index)| {
                    if !waiters.hand(index, Some(&self.waiter)) {
                        // SAFETY: we have just taken it.
                        unsafe { self.give_back(index) };
                    }
                }),
                false => Err(Error::Exhausted),
            };
        }
        let has_failed = match &result {
            Err(Error::Exhausted) if local.inside() < Inside::Reclaim => {
                ScopeGuard::into_inner(pass_on);
                return Poll::Pending;
            }
            result => result.is_err(),
        };
        let object = self.waiter.leave();
        if !has_failed {
            ScopeGuard::into_inner(pass_on);
        }
        Poll::Ready(match (object, result) {
            (Some(index), _) => Ok(store.lease_of((own.shard(), index), &local)),
            (None, Err(Error::Exhausted)) => {
                store.take_outlined().map(|it| store.lease_of(it, &local))
            }
            (None, result) => Err(result.expect_err("a waiter that is served has an object")),
        })
    }

    /// Makes a slot that was taken for a waiter idle again. No hook has run for it.
    ///
    /// # Safety
    ///
    /// The caller must own the slot, and gives it up.
    unsafe fn give_back(&self, index: u32) {
        let local = self.store.local();
        self.store.count_returned(&local);
        // SAFETY: passed on to the caller.
        unsafe { self.store.put_idle(&local, index) };
    }
}

impl Drop for Wait<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(index) = self.waiter.leave() {
            // SAFETY: it was handed to this waiter.
            unsafe { self.give_back(index) };
        }
    }
}
