//! The part of a pool that belongs to one thread.
//!
//! A shard's *owner* is whichever thread holds the token that it is filed under. Anyone may steal
//! from its cache, claim from its ring, shut it, and read its counters and what never changes. All else
//! is for the owner, who proves that with an [`Own`].

use std::hint;
use std::marker::PhantomData;
use std::ops::Deref;

use super::cache::{Cache, Cached, MAX_CREDIT};
use super::counters::Counters;
use super::thread_id::{self, NOBODY};
use crate::raw::reclaim::ring::Ring;
use crate::raw::util::counted::Home;
use crate::raw::util::counter::Counter;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicPtr, AtomicUsize};

/// Where a pool's dropped leases go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Returns {
    ToPrivateCache,
    ToOpenCache,
    ThroughHooks,
}

/// Lets a shard's owner through to a fast path, and tells it from other threads in the same test.
///
/// It holds the owner's token until it is shut. Like the store's closed flag, it orders nothing.
struct FastPathId(AtomicUsize);

impl FastPathId {
    fn new(token: usize, open: bool) -> Self {
        Self(AtomicUsize::new(if open { token } else { NOBODY }))
    }

    #[inline]
    fn admits(&self, token: usize) -> bool {
        self.0.load(Relaxed) == token
    }
}

/// The alignment keeps neighbouring allocations off its cache lines.
#[repr(C, align(128))]
pub(crate) struct Shard<X> {
    pub(crate) token: usize,
    to_private_cache: FastPathId,
    to_open_cache: FastPathId,
    pub(crate) cache: Cache,
    pub(crate) counters: Counters,
    pub(crate) ring: Ring,
    /// What the layer above keeps for each thread.
    pub(crate) extension: X,
    /// The pool, for a lease that knows only its shard.
    pub(crate) home: Home,
    /// How many shards the pool had before this one.
    pub(crate) number: usize,
    /// The kind of hook that the owner is inside, or 0.
    pub(crate) inside: Counter,
    pub(crate) next_in_bucket: AtomicPtr<Shard<X>>,
    pub(crate) next_in_pool: AtomicPtr<Shard<X>>,
}

impl<X> Shard<X> {
    pub(crate) fn new(token: usize, number: usize, home: Home, returns: Returns) -> Self
    where
        X: Default,
    {
        Self {
            token,
            to_private_cache: FastPathId::new(token, returns == Returns::ToPrivateCache),
            to_open_cache: FastPathId::new(token, returns == Returns::ToOpenCache),
            cache: Cache::default(),
            counters: Counters::default(),
            ring: Ring::default(),
            extension: X::default(),
            home,
            number,
            inside: Counter::default(),
            next_in_bucket: AtomicPtr::default(),
            next_in_pool: AtomicPtr::default(),
        }
    }

    /// Whether the same thread owns this shard and `other`, which is of another pool.
    pub(crate) fn has_owner_of(&self, other: &Self) -> bool {
        self.token == other.token
    }

    /// The proof that this thread is the owner, if it is.
    #[inline]
    pub(crate) fn own(&self) -> Option<Own<'_, X>> {
        (self.token == thread_id::current()).then(|| Own::new(self))
    }

    /// Takes a leased object back, if this thread is the owner and a push is all that it takes.
    #[inline]
    pub(crate) fn try_take_back(&self, object: Cached) -> bool {
        let token = thread_id::current();
        if self.to_private_cache.admits(token) {
            return self.cache.take_back(object, false);
        }
        hint::cold_path();
        self.to_open_cache.admits(token) && self.cache.take_back(object, true)
    }

    /// Makes [`try_take_back`](Self::try_take_back) fail from now on.
    pub(crate) fn shut(&self) {
        self.to_private_cache.0.store(NOBODY, Relaxed);
        self.to_open_cache.0.store(NOBODY, Relaxed);
    }
}

/// A shard that this thread owns. It cannot be sent, and is never kept beyond one call.
pub(crate) struct Own<'a, X>(&'a Shard<X>, PhantomData<*const ()>);

impl<X> Clone for Own<'_, X> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<X> Copy for Own<'_, X> {}

impl<'a, X> Own<'a, X> {
    /// This thread must hold the shard's token.
    #[inline]
    pub(crate) fn new(shard: &'a Shard<X>) -> Self {
        Self(shard, PhantomData)
    }

    #[inline]
    pub(crate) fn shard(self) -> &'a Shard<X> {
        self.0
    }
}

impl<X> Deref for Own<'_, X> {
    type Target = Shard<X>;

    #[inline]
    fn deref(&self) -> &Shard<X> {
        self.0
    }
}

/// The credit of a shard, which its cache keeps, against the `spare` credit of its pool.
impl<X> Own<'_, X> {
    /// Notes that this thread has acquired `count` objects.
    #[inline]
    pub(crate) fn spend(self, count: usize, spare: &Counter) {
        let credit = self.cache.credit();
        let Some(lacking @ 1..) = count.checked_sub(credit) else {
            return self.cache.set_credit(credit - count);
        };
        // Leave half for the others, or they would mint what lies unused here.
        let share = |spare: usize| spare.min(lacking + (spare / 2).min(MAX_CREDIT));
        let draw = |spare: usize| (spare > 0).then(|| spare - share(spare));
        let drawn = spare.try_update(draw).map_or(0, share);
        self.counters
            .minted
            .add(lacking.saturating_sub(drawn) as isize);
        self.cache.set_credit(drawn.saturating_sub(lacking));
    }

    /// Notes that `count` objects are no longer leased or live, thanks to this thread.
    #[inline]
    pub(crate) fn earn(self, count: usize, spare: &Counter) {
        if count == 1 && self.cache.try_earn() {
            return;
        }
        match self.cache.credit() + count {
            credit @ ..=MAX_CREDIT => self.cache.set_credit(credit),
            credit => self.hand_in(credit, MAX_CREDIT / 4, spare),
        }
    }

    /// Keeps `keep` of its `credit`, and gives the pool the rest.
    #[cold]
    pub(crate) fn hand_in(self, credit: usize, keep: usize, spare: &Counter) {
        self.cache.set_credit(keep);
        spare.add_shared((credit - keep) as isize);
    }
}
