//! The part of a pool that belongs to one thread.
//!
//! A shard's *owner* is whichever thread holds the token that it is filed under. Anyone may steal
//! from its cache, claim from its ring, shut it, and read its tally and what never changes. All else
//! is for the owner, who proves that with an [`Own`].

use std::hint;
use std::marker::PhantomData;
use std::ops::Deref;

use super::Home;
use super::cache::{Cache, Cached};
use super::inbox::Inbox;
use super::ring::Ring;
use super::tally::{Counter, Tally};
use super::thread::{self, NOBODY};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicPtr, AtomicUsize};

/// Where a pool's dropped leases go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Returns {
    ToPrivateCache,
    ToOpenCache,
    ThroughHooks,
}

/// Lets a shard's owner through to a fast path, and tells it from other threads in the same test.
///
/// It holds the owner's token until it is shut. Like the store's closed flag, it orders nothing.
struct Hatch(AtomicUsize);

impl Hatch {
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
pub(crate) struct Shard {
    pub(super) token: usize,
    to_private_cache: Hatch,
    to_open_cache: Hatch,
    pub(super) cache: Cache,
    pub(super) tally: Tally,
    pub(super) ring: Ring,
    pub(super) inbox: Inbox,
    /// The pool, for a lease that knows only its shard.
    pub(super) home: Home,
    /// How many shards the pool had before this one.
    pub(super) number: usize,
    /// The kind of hook that the owner is inside, or 0.
    pub(super) inside: Counter,
    pub(super) next_in_bucket: AtomicPtr<Shard>,
    pub(super) next_in_pool: AtomicPtr<Shard>,
}

impl Shard {
    pub(super) fn new(token: usize, number: usize, home: Home, returns: Returns) -> Self {
        Self {
            token,
            to_private_cache: Hatch::new(token, returns == Returns::ToPrivateCache),
            to_open_cache: Hatch::new(token, returns == Returns::ToOpenCache),
            cache: Cache::default(),
            tally: Tally::default(),
            ring: Ring::default(),
            inbox: Inbox::default(),
            home,
            number,
            inside: Counter::default(),
            next_in_bucket: AtomicPtr::default(),
            next_in_pool: AtomicPtr::default(),
        }
    }

    /// The proof that this thread is the owner, if it is.
    #[inline]
    pub(super) fn own(&self) -> Option<Own<'_>> {
        (self.token == thread::current()).then(|| Own::new(self))
    }

    /// Takes a leased object back, if this thread is the owner and a push is all that it takes.
    #[inline]
    pub(super) fn try_take_back(&self, object: Cached) -> bool {
        let token = thread::current();
        if self.to_private_cache.admits(token) {
            return self.cache.take_back(object, false);
        }
        hint::cold_path();
        self.to_open_cache.admits(token) && self.cache.take_back(object, true)
    }

    /// Makes [`try_take_back`](Self::try_take_back) fail from now on.
    pub(super) fn shut(&self) {
        self.to_private_cache.0.store(NOBODY, Relaxed);
        self.to_open_cache.0.store(NOBODY, Relaxed);
    }
}

/// A shard that this thread owns. It cannot be sent, and is never kept beyond one call.
#[derive(Clone, Copy)]
pub(crate) struct Own<'a>(&'a Shard, PhantomData<*const ()>);

impl<'a> Own<'a> {
    /// This thread must hold the shard's token.
    #[inline]
    pub(super) fn new(shard: &'a Shard) -> Self {
        Self(shard, PhantomData)
    }

    #[inline]
    pub(super) fn shard(self) -> &'a Shard {
        self.0
    }
}

impl Deref for Own<'_> {
    type Target = Shard;

    #[inline]
    fn deref(&self) -> &Shard {
        self.0
    }
}
