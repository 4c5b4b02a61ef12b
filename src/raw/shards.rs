//! A pool's shards, and how a thread finds its own. They stay until the pool goes.

use std::{array, iter, ptr};

use crossbeam_utils::CachePadded;

use super::Home;
use super::memory::boxed;
use super::shard::{Own, Returns, Shard};
use super::tally::{Counter, Tally};
use super::thread::{self, NOBODY};
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize, Statistic};

const BUCKETS: usize = thread::SPREAD;

/// Ends every list. It stands for a shard's first field, with a token that no thread has, so that
/// the fast paths need not test for null.
static END: usize = NOBODY;

/// Lets threads through to a fast path, or not, without a branch of its own.
///
/// It is the mask that picks a thread's bucket. Shut, it picks bucket 0, which is always empty.
/// Like the store's closed flag, it orders nothing.
pub(super) struct Turnstile(AtomicUsize);

impl Turnstile {
    pub(super) fn new(open: bool) -> Self {
        Self(AtomicUsize::new(if open { BUCKETS - 1 } else { 0 }))
    }

    pub(super) fn shut(&self) {
        self.0.store(0, Relaxed);
    }
}

/// A list of shards that only grows.
struct List(AtomicPtr<Shard>);

impl Default for List {
    fn default() -> Self {
        Self(AtomicPtr::new(Self::END))
    }
}

impl List {
    const END: *mut Shard = ptr::from_ref(&END).cast_mut().cast();

    #[inline]
    fn head(&self) -> *mut Shard {
        // Acquire pairs with the Release in `push`: this shard and all behind it are initialised.
        self.0.load(Acquire)
    }

    /// The shard at the front, if it has this token.
    #[inline]
    fn front(&self, token: usize) -> Option<&Shard> {
        let head = self.head();
        // SAFETY: a list leads to `END` or to shards, which start with their token and live as long
        // as the `Shards` that holds the list. No thread's token is that of `END`.
        unsafe { (*head.cast::<usize>() == token).then(|| &*head) }
    }

    /// The shard that a link leads to. Another copy of the crate has another `END`, so it is known
    /// by its value.
    fn follow(&self, link: *mut Shard) -> Option<&Shard> {
        // SAFETY: as in `front`.
        unsafe { (*link.cast::<usize>() != END).then(|| &*link) }
    }

    fn iter(&self, next: fn(&Shard) -> &AtomicPtr<Shard>) -> impl Iterator<Item = &Shard> {
        let next = move |shard: &&Shard| self.follow(next(shard).load(Relaxed));
        iter::successors(self.follow(self.head()), next)
    }

    fn push(&self, shard: *mut Shard, next: &AtomicPtr<Shard>) {
        // Release pairs with the Acquire in `head`.
        self.0.update(Release, Relaxed, |first| {
            next.store(first, Relaxed);
            shard
        });
    }
}

pub(super) struct Shards {
    /// A hash table by token.
    buckets: [List; BUCKETS],
    all: List,
    /// Numbers the shards.
    added: Statistic,
    /// The counts of threads for which no shard could be allocated.
    pub(super) tally: Tally,
    /// The credit that no shard holds.
    pub(super) spare: CachePadded<Counter>,
    home: Home,
    returns: Returns,
}

impl Shards {
    pub(super) fn new(home: Home, returns: Returns) -> Self {
        Self {
            buckets: array::from_fn(|_| List::default()),
            all: List::default(),
            added: Statistic::new(0),
            tally: Tally::default(),
            spare: CachePadded::default(),
            home,
            returns,
        }
    }

    /// This thread's shard, if it is at the front of its bucket. Without a token that is bucket 0.
    #[inline]
    pub(super) fn at_hand(&self) -> Option<Own<'_>> {
        let token = thread::current();
        self.buckets[token % BUCKETS].front(token).map(Own::new)
    }

    /// As `at_hand`, if `turnstile` is open.
    #[inline]
    pub(super) fn through(&self, turnstile: &Turnstile) -> Option<Own<'_>> {
        let token = thread::current();
        // SAFETY: the mask is below `BUCKETS`.
        let bucket = unsafe {
            self.buckets
                .get_unchecked(token & turnstile.0.load(Relaxed))
        };
        bucket.front(token).map(Own::new)
    }

    pub(super) fn find(&self, token: usize) -> Option<&Shard> {
        let mut bucket = self.buckets[token % BUCKETS].iter(|shard| &shard.next_in_bucket);
        bucket.find(|shard| shard.token == token)
    }

    /// Creates the shard for `token`, which must not have one. It gets the next number unless told.
    pub(super) fn add(&self, token: usize, number: Option<usize>) -> Result<&Shard, Error> {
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
    pub(super) fn iter(&self) -> impl Iterator<Item = &Shard> {
        self.all.iter(|shard| &shard.next_in_pool)
    }

    /// The credit that has not been spent.
    pub(super) fn credit(&self) -> usize {
        self.spare.get() + self.iter().map(|shard| shard.cache.credit()).sum::<usize>()
    }

    /// The wrapping sum of one counter over the whole pool.
    pub(super) fn sum(&self, counter: fn(&Tally) -> &Counter) -> usize {
        let counts = self.iter().map(|shard| counter(&shard.tally).get());
        counts.fold(counter(&self.tally).get(), usize::wrapping_add)
    }
}

impl Drop for Shards {
    fn drop(&mut self) {
        let mut next = self.all.0.load(Relaxed);
        while self.all.follow(next).is_some() {
            // SAFETY: each shard came from `boxed`, is on this list once, and is out of reach now.
            next = unsafe { Box::from_raw(next) }.next_in_pool.load(Relaxed);
        }
    }
}
