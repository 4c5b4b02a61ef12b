//! The part of a pool that belongs to one thread.
//!
//! A shard's *owner* is whichever thread holds the id that it is filed under. Anyone may steal from
//! a shared cache, claim from its ring, empty its reserve, and read its counters and what never
//! changes. All else is for the owner, who proves that with an [`Own`].

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;

use super::cache::{Cache, Entry, MAX_CREDIT};
use super::counters::{Counters, SpareCredit};
use super::thread_id::{self, NOBODY, ThreadId};
use crate::raw::free::recent::Recent;
use crate::raw::free::reserve::Reserve;
use crate::raw::reclaim::ring::Ring;
use crate::raw::slot::pages::{MAX_LEN, Slot};
use crate::raw::util::counted::Home;
use crate::raw::util::counter::Counter;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicPtr, AtomicUsize, RaceCheck};

/// A bit of a [tag](Shard::tag) that is left for the lease's own use.
pub(crate) const TAG_FLAG: usize = MAX_LEN;

const _: () = assert!(2 * TAG_FLAG <= align_of::<Shard<()>>());

/// The alignment frees the low bits of its address for a [tag](Self::tag).
#[repr(C)]
#[cfg_attr(not(loom), repr(align(2048)))]
pub(crate) struct Shard<X> {
    pub(in crate::raw) id: ThreadId,
    /// The owner's id while a dropped lease can go straight into the cache, and otherwise
    /// [`NOBODY`]. So one comparison with the current thread's id checks that it is the owner, that
    /// the settings allow the fast path, and that the pool is open. It orders nothing.
    pub(super) returns_to_cache: AtomicUsize,
    /// The same for a pool with an `on_release` or a `ready`, where a dropped lease goes into the
    /// cache after those have run.
    pub(super) returns_through_hooks: AtomicUsize,
    pub(in crate::raw) cache: Cache,
    pub(in crate::raw) counters: Counters,
    /// A bit for each kind of hook that the owner is inside.
    pub(super) inside: Counter,
    /// The pool, for a lease that knows only its shard.
    pub(in crate::raw) home: Home,
    /// How many shards the pool had before this one.
    pub(in crate::raw) number: usize,
    pub(in crate::raw) ring: Ring,
    /// What the timers keep for each thread.
    pub(crate) extension: X,
    pub(in crate::raw) recent: Recent,
    pub(in crate::raw) reserve: Reserve,
    pub(super) next_in_bucket: AtomicPtr<Shard<X>>,
    pub(super) check: RaceCheck,
}

impl<X: Default> Shard<X> {
    pub(super) fn new(id: ThreadId, home: Home, cache: Cache) -> Self {
        Self {
            id,
            returns_to_cache: AtomicUsize::new(NOBODY),
            returns_through_hooks: AtomicUsize::new(NOBODY),
            counters: Counters::default(),
            cache,
            inside: Counter::default(),
            home,
            number: 0,
            ring: Ring::default(),
            extension: X::default(),
            recent: Recent::default(),
            reserve: Reserve::default(),
            next_in_bucket: AtomicPtr::default(),
            check: RaceCheck::default(),
        }
    }
}

impl<X> Shard<X> {
    /// The second word of a lease: this shard's address, with the object's offset in its page in
    /// the low bits. The shard leads to the pool, and the offset leads from the object's address to
    /// its slot. So a lease needs only two words, and fits in registers.
    #[inline]
    pub(in crate::raw) fn tag(&self, offset: usize) -> usize {
        // Exposed provenance, because masking with `map_addr` costs three more instructions each
        // time a lease is dropped.
        ptr::from_ref(self).expose_provenance() + offset
    }

    /// Splits a [tag](Self::tag) into its shard and its offset, and ignores [`TAG_FLAG`].
    #[inline]
    pub(in crate::raw) fn untag(tag: usize) -> (*const Self, usize) {
        let shard = ptr::with_exposed_provenance(tag & !(2 * TAG_FLAG - 1));
        (shard, tag % TAG_FLAG)
    }

    /// The object in `slot`, which must hold one, as this shard would lease it.
    #[inline]
    pub(in crate::raw) fn entry<T>(&self, slot: Slot<'_, T>) -> Entry {
        let (object, tag) = (slot.object().cast(), self.tag(slot.offset()));
        Entry { object, tag }
    }

    /// The slot of an entry.
    ///
    /// # Safety
    ///
    /// The caller must own the entry's object, which must be of a pool of `T` that lives for `'a`.
    #[inline]
    pub(in crate::raw) unsafe fn slot_of<'a, T>(entry: Entry) -> Slot<'a, T> {
        let offset = Self::untag(entry.tag).1;
        // SAFETY: an entry has the address and the offset of its slot.
        unsafe { Slot::of_object(entry.object.cast(), offset) }
    }

    /// Whether the same thread owns this shard and `other`, which is of another pool.
    pub(crate) fn has_owner_of(&self, other: &Self) -> bool {
        self.id == other.id
    }

    /// The proof that this thread is the owner, if it is.
    #[inline]
    pub(in crate::raw) fn own(&self) -> Option<Own<'_, X>> {
        (self.id.to_bits() == thread_id::current()).then(|| Own::new(self))
    }

    /// Whether it holds an object that other threads may take.
    #[inline]
    pub(super) fn has_shared_objects(&self) -> bool {
        !self.ring.is_empty() || self.cache.is_worth_robbing()
    }

    /// Switches off both fast paths for dropped leases.
    pub(super) fn shut_returns(&self) {
        self.returns_to_cache.store(NOBODY, Relaxed);
        self.returns_through_hooks.store(NOBODY, Relaxed);
    }

    /// The fast path of dropping a lease: pushes the object on the cache. Returns false if this
    /// thread is not the owner, the fast path is off, or there is no room for the object or its
    /// credit.
    #[inline]
    pub(in crate::raw) fn try_return_to_cache(&self, entry: Entry) -> bool {
        self.returns_to_cache.load(Relaxed) == thread_id::current() && self.cache.push(entry, 1)
    }

    /// The proof that this thread is the owner, if it is and a dropped lease can go into the cache
    /// once the hooks have run.
    #[inline]
    pub(in crate::raw) fn own_for_hooks(&self) -> Option<Own<'_, X>> {
        (self.returns_through_hooks.load(Relaxed) == thread_id::current()).then(|| Own::new(self))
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

impl<X> Deref for Own<'_, X> {
    type Target = Shard<X>;

    #[inline]
    fn deref(&self) -> &Shard<X> {
        self.0
    }
}

impl<'a, X> Own<'a, X> {
    /// This thread must hold the shard's id, or the pool must be known to no other thread.
    #[inline]
    pub(in crate::raw) fn new(shard: &'a Shard<X>) -> Self {
        Self(shard, PhantomData)
    }

    #[inline]
    pub(crate) fn shard(self) -> &'a Shard<X> {
        self.0
    }

    /// Spends a credit for an object that was acquired on the slow path, and mints one if there is
    /// none. If credit is low it first draws spare credit, so that the objects in the cache can be
    /// popped on the fast path.
    #[inline]
    pub(in crate::raw) fn spend(self, spare: &SpareCredit) {
        let mut credit = self.cache.credit();
        if credit <= self.cache.len().min(MAX_CREDIT / 2) {
            credit += spare.draw(self.number, MAX_CREDIT / 2);
        }
        match credit {
            0 => self.counters.minted.add(1),
            _ => self.cache.set_credit(credit - 1),
        }
    }

    /// Notes that `count` objects are no longer leased or live, thanks to this thread.
    #[inline]
    pub(in crate::raw) fn earn(self, count: usize, spare: &SpareCredit) {
        if count != 1 || !self.cache.try_earn() {
            self.earn_slowly(count, spare);
        }
    }

    #[cold]
    fn earn_slowly(self, count: usize, spare: &SpareCredit) {
        match self.cache.credit() + count {
            credit @ ..=MAX_CREDIT => self.cache.set_credit(credit),
            credit => {
                self.cache.set_credit(MAX_CREDIT / 2);
                spare.add(self.number, credit - MAX_CREDIT / 2);
            }
        }
    }

    /// Gives the pool all of its credit beyond `keep`.
    #[inline]
    pub(in crate::raw) fn hand_in_credit(self, keep: usize, spare: &SpareCredit) {
        if let Some(surplus @ 1..) = self.cache.credit().checked_sub(keep) {
            self.cache.set_credit(keep);
            spare.add(self.number, surplus);
        }
    }
}
