//! Finding an idle object.
//!
//! There are three tiers. The pop of the cache is inlined into the caller. Next comes
//! `reclaim_single`, which reuses the object that was just released, as a pool with nothing to
//! spare does on every call. Last is the general search, which tries everything, the cheapest
//! first.

use std::hint;

use super::{Hooks, RawLease, Store};
use crate::error::Error;
use crate::raw::shard::cache::{Entry, REFILL};
use crate::raw::shard::local::{Inside, Local};
use crate::raw::shard::state::Own;
use crate::settings::Reclaim;

/// How sure a search must be before it reports [`Error::Exhausted`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// It repeats until it has shown that the pool was empty at some moment (see
    /// `Shards::version`). A failure counts in `Stats::exhausted`.
    Exact,
    /// It looks everywhere once. That is enough for a waiter, who is notified of whatever it has
    /// missed.
    Once,
}

impl<T, X: Default> Store<T, X> {
    #[inline]
    pub(crate) fn acquire(&self, hooks: &impl Hooks<T>) -> Result<RawLease<T, X>, Error> {
        // SAFETY: we own the object, which was idle, and the shard in its tag is one of ours.
        let lease = |entry| Ok(unsafe { RawLease::new(entry) });
        if let Some(own) = self.shards.for_acquire() {
            if let Some(entry) = own.cache.pop(1) {
                return lease(entry);
            }
            hint::cold_path();
            if let Some(entry) = self.reclaim_single(own) {
                return lease(entry);
            }
        }
        hint::cold_path();
        self.acquire_slowly(hooks)
    }

    /// The top object of this thread's cache, if popping it is all that acquiring takes.
    #[inline]
    pub(super) fn pop(&self) -> Option<RawLease<T, X>> {
        let entry = self.shards.for_acquire()?.cache.pop(1)?;
        // SAFETY: as in `acquire`.
        Some(unsafe { RawLease::new(entry) })
    }

    /// The outlined part of `acquire`. It is not `#[cold]`, because a pool with an `on_acquire`
    /// comes here every time.
    #[inline(never)]
    fn acquire_slowly(&self, hooks: &impl Hooks<T>) -> Result<RawLease<T, X>, Error> {
        self.acquire_with(Effort::Exact, hooks)
    }

    /// As [`acquire`](Self::acquire), without the fast paths.
    #[inline]
    pub(super) fn acquire_with(
        &self,
        effort: Effort,
        hooks: &impl Hooks<T>,
    ) -> Result<RawLease<T, X>, Error> {
        if self.options.by_value {
            return Err(Error::ByValue);
        }
        let local = self.local();
        // SAFETY: as in `acquire`.
        let lease = unsafe { RawLease::new(self.take(&local, effort, hooks)?) };
        if self.options.has_on_acquire {
            let hook = |object: &mut T| hooks.on_acquire(object);
            // SAFETY: we own the object, and after a panic the lease is not used again.
            unsafe { self.lend_to_hook(&lease, local.own, Inside::Acquire, hook) };
        }
        Ok(lease)
    }

    /// Takes an idle slot, and spends the credit for it.
    #[inline]
    pub(super) fn take(
        &self,
        local: &Local<X>,
        effort: Effort,
        hooks: &impl Hooks<T>,
    ) -> Result<Entry, Error> {
        let own = local.own()?;
        if self.is_closed() {
            return Err(Error::Closed);
        }
        if let Some(entry) = own.cache.pop(1) {
            return Ok(entry);
        }
        let entry = match &self.order {
            None => self.search(local, own, effort, hooks)?,
            Some(order) => own.entry(self.take_in_order(order, local, hooks).inspect_err(
                |error| {
                    let is_refusal = *error == Error::Exhausted && effort == Effort::Exact;
                    own.counters.exhausted.add(is_refusal.into());
                },
            )?),
        };
        own.spend(&self.shards.spare);
        Ok(entry)
    }

    /// Whether an acquire on this thread may reclaim. One from inside `on_release` or `ready` may
    /// not, so that a cascade of releases does not recurse.
    #[inline]
    pub(super) fn may_reclaim(&self, local: &Local<X>) -> bool {
        self.options.reclaim == Reclaim::OnDemand && !local.is_inside(Inside::Reclaim)
    }

    /// Takes an idle object from wherever there is one, or makes one.
    #[inline(never)]
    fn search(
        &self,
        local: &Local<X>,
        own: Own<'_, X>,
        effort: Effort,
        hooks: &dyn Hooks<T>,
    ) -> Result<Entry, Error> {
        let reclaims = self.may_reclaim(local);
        let _watch = self.watch_collections();
        // A hook that reclaims nothing may still have dropped a lease into the cache.
        let found = |reclaimed| reclaimed > 0 || own.cache.len() > 0;
        // The version after the last round that found nothing.
        let mut empty_at = None;
        loop {
            if let Some(entry) = own.cache.pop_any() {
                return Ok(entry);
            }
            // Prefer this thread's own released objects once there is a batch of them: they are
            // still in the processor's cache, and share the cost of one fence.
            if reclaims && own.ring.len() >= REFILL && found(self.reclaim_ring(local, hooks)) {
                continue;
            }
            let seen = self.population.observe();
            if let Some(entry) = self.take_idle(own, hooks) {
                return Ok(entry);
            }
            // Limbo goes first, so that the ring fills up and can be reclaimed as a batch next
            // time.
            if reclaims
                && (found(self.reclaim_stripe(local, hooks))
                    || found(self.reclaim_ring(local, hooks)))
            {
                continue;
            }
            if let Some(slot) = self.steal() {
                return Ok(own.entry(slot));
            }
            // Poll the gate only in the first round. `ready` may itself change the version, and so
            // could keep this loop going for ever.
            let polls = reclaims && empty_at.is_none();
            if reclaims && found(self.reclaim_any(local, hooks, polls)) {
                continue;
            }
            let error = match self.grow(seen, local, hooks) {
                Ok(slot) => {
                    self.wake_for_gate();
                    return Ok(own.entry(slot));
                }
                Err(Error::CreateFailed) => return Err(Error::CreateFailed),
                Err(error) => error,
            };
            if polls && found(self.reclaim_gated(local, hooks)) {
                continue;
            }
            if error != Error::Exhausted {
                return Err(error);
            }
            if self.is_closed() {
                return Err(Error::Closed);
            }
            if effort == Effort::Once {
                return Err(Error::Exhausted);
            }
            let version = Some(self.shards.version());
            if version == empty_at {
                own.counters.exhausted.add(1);
                return Err(Error::Exhausted);
            }
            empty_at = version;
        }
    }
}
