//! A pool's shards, and how a thread finds its own. They stay until the pool goes.

use std::{array, iter, ptr};

use crossbeam_utils::CachePadded;

use super::counters::Counters;
use super::state::{Own, Returns, Shard};
use super::thread_id::{self, NOBODY};
use crate::error::Error;
use crate::raw::util::counted::Home;
use crate::raw::util::counter::Counter;
use crate::raw::util::memory::boxed;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize, Statistic};

const BUCKETS: usize = thread_id::SPREAD;

/// Ends every list. It stands for a shard's first field, with a token that no thread has, so that
/// the fast paths need not test for null.
static END: usize = NOBODY;

/// Lets threads through to a fast path, or not, without a branch of its own.
///
/// It is the mask that picks a thread's bucket. Shut, it picks bucket 0, which is always empty.
/// Like the store's closed flag, it orders nothing.
pub(crate) struct FastPathMask(AtomicUsize);

impl FastPathMask {
    pub(crate) fn new(open: bool) -> Self {
        Self(AtomicUsize::new(if open { BUCKETS - 1 } else { 0 }))
    }

    pub(crate) fn shut(&self) {
        self.0.store(0, Relaxed);
    }
}

/// A list of shards that only grows.
struct List<X>(AtomicPtr<Shard<X>>);

impl<X> Default for List<X> {
    fn default() -> Self {
        Self(AtomicPtr::new(Self::END))
    }
}

impl<X> List<X> {
    const END: *mut Shard<X> = ptr::from_ref(&END).cast_mut().cast();

    #[inline]
    fn head(&self) -> *mut Shard<X> {
        // Acquire pairs with the Release in `push`: this shard and all behind it are initialised.
        self.0.load(Acquire)
    }

    /// The shard at the front, if it has this token.
    #[inline]
    fn front(&self, token: usize) -> Option<&Shard<X>> {
        let head = self.head();
        // SAFETY: a list leads to `END` or to shards, which start with their token and live as long
        // as the `Shards` that holds the list. No thread's token is that of `END`.
        unsafe { (*head.cast::<usize>() == token).then(|| &*head) }
    }

    /// The shard that a link leads to. Another copy of the crate has another `END`, so it is known
    /// by its value.
    fn follow(&self, link: *mut Shard<X>) -> Option<&Shard<X>> {
        // SAFETY: as in `front`.
        unsafe { (*link.cast::<usize>() != END).then(|| &*link) }
    }

    fn iter(&self, next: fn(&Shard<X>) -> &AtomicPtr<Shard<X>>) -> impl Iterator<Item = &Shard<X>> {
        let next = move |shard: &&Shard<X>| self.follow(next(shard).load(Relaxed));
        iter::successors(self.follow(self.head()), next)
    }

    fn push(&self, shard: *mut Shard<X>, next: &AtomicPtr<Shard<X>>) {
        // Release pairs with the Acquire in `head`.
        self.0.update(Release, Relaxed, |first| {
            next.store(first, Relaxed);
            shard
        });
    }
}

pub(crate) struct Shards<X> {
    /// A hash table by token.
    buckets: [List<X>; BUCKETS],
    all: List<X>,
    /// Numbers the shards.
    added: Statistic,
    /// The counts of threads for which no shard could be allocated.
    pub(crate) counters: Counters,
    /// The credit that no shard holds.
    pub(crate) spare: CachePadded<Counter>,
    /// The extension of those threads.
    pub(crate) extension: X,
    home: Home,
    returns: Returns,
}

impl<X> Shards<X> {
    pub(crate) fn new(home: Home, returns: Returns) -> Self
    where
        X: Default,
    {
        Self {
            buckets: array::from_fn(|_| List::default()),
            all: List::default(),
            added: Statistic::new(0),
            counters: Counters::default(),
            spare: CachePadded::default(),
            extension: X::default(),
            home,
            returns,
        }
    }

    /// This thread's shard, if it is at the front of its bucket. Without a token that is bucket 0.
    #[inline]
    pub(crate) fn at_hand(&self) -> Option<Own<'_, X>> {
        let token = thread_id::current();
        self.buckets[token % BUCKETS].front(token).map(Own::new)
    }

    /// As `at_hand`, if `mask` is open.
    #[inline]
    pub(crate) fn through(&self, mask: &FastPathMask) -> Option<Own<'_, X>> {
        let token = thread_id::current();
        // SAFETY: the mask is below `BUCKETS`.
        let bucket = unsafe { self.buckets.get_unchecked(token & mask.0.load(Relaxed)) };
        bucket.front(token).map(Own::new)
    }

    pub(crate) fn find(&self, token: usize) -> Option<&Shard<X>> {
        let mut bucket = self.buckets[token % BUCKETS].iter(|shard| &shard.next_in_bucket);
        bucket.find(|shard| shard.token == token)
    }

    /// Creates the shard for `token`, which must not have one. It gets the next number unless told.
    pub(crate) fn add(&self, token: usize, number: Option<usize>) -> Result<&Shard<X>, Error>
    where
        X: Default,
    {
        let next = self.added.fetch_add(1, Relaxed);
        let number = number.unwrap_or(next);
        let pointer = boxed(Shard::new(token, number, self.home, self.returns))?;
        // SAFETY: it is initialised, and is freed only when `self` is dropped.
        let shard = unsafe { pointer.as_ref() };
        self.all.push(pointer.as_ptr(), &shard.next_in_pool);
        self.buckets[token % BUCKETS].push(pointer.as_ptr(), &shard.next_in_bucket);
        Ok(shard)
    }

    /// Every shard, the newest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Shard<X>> {
        self.all.iter(|shard| &shard.next_in_pool)
    }

    /// The credit that has not been spent.
    pub(crate) fn credit(&self) -> usize {
        self.spare.get() + self.iter().map(|shard| shard.cache.credit()).sum::<usize>()
    }

    /// The wrapping sum of one counter over the whole pool.
    pub(crate) fn sum(&self, counter: fn(&Counters) -> &Counter) -> usize {
        let counts = self.iter().map(|shard| counter(&shard.counters).get());
        counts.fold(counter(&self.counters).get(), usize::wrapping_add)
    }
}

impl<X> Drop for Shards<X> {
    fn drop(&mut self) {
        let mut next = self.all.0.load(Relaxed);
        while self.all.follow(next).is_some() {
            // SAFETY: each shard came from `boxed`, is on this list once, and is out of reach now.
            next = unsafe { Box::from_raw(next) }.next_in_pool.load(Relaxed);
        }
    }
}
