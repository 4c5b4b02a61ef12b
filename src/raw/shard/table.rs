//! A pool's shards, and how a thread finds its own. They stay until the pool goes.
//!
//! A shard is *active* from a thread's first call until that thread has exited and the shard holds
//! nothing for others to take. Searches visit only active shards, so threads that have come and gone
//! cost them nothing. Activating and deactivating both take the shard's id, so they cannot race.

use std::{array, iter, ptr};

use super::cache::Cache;
use super::counters::{Counters, SpareCredit};
use super::state::{Own, Shard};
use super::thread_id::{self, NOBODY, ThreadId};
use crate::error::Error;
use crate::raw::util::counted::Home;
use crate::raw::util::counter::Counter;
use crate::raw::util::directory::Directory;
use crate::raw::util::memory::boxed;
use crate::raw::util::scramble;
use crate::raw::util::summary::Summary;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};

const BUCKETS: usize = thread_id::SPREAD;

/// Stands for the first field of a shard that no thread owns, so that the fast paths need not test
/// for null. Another copy of the crate has another, so it is known by its value.
static NO_SHARD: usize = NOBODY;

/// What a pool's settings mean for its shards.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) max: Option<usize>,
    /// Whether acquiring is no more than popping a cache.
    pub(crate) only_pops: bool,
    /// Whether an object that is given up can just go in its thread's shard.
    pub(crate) returns_plainly: bool,
    pub(crate) has_reclaim_hooks: bool,
}

#[repr(C)]
pub(crate) struct Shards<X> {
    /// For each bucket, one active shard that its owner finds with a single load, or [`NO_SHARD`].
    front: [AtomicPtr<Shard<X>>; BUCKETS],
    /// Picks the bucket for [`for_acquire`](Self::for_acquire). It is 0, which picks a bucket that is
    /// always empty, unless the pool is open and acquiring is just a pop. That saves a branch.
    acquire_mask: AtomicUsize,
    /// The same for [`for_retire`](Self::for_retire).
    retire_mask: usize,
    /// It orders nothing: whatever a call that misses it leaves behind is found by the last sweep.
    closed: AtomicBool,
    settings: Settings,
    home: Home,
    /// A chained hash table of all the shards, by id.
    buckets: [AtomicPtr<Shard<X>>; BUCKETS],
    /// All the shards, by number.
    all: Directory,
    active: Summary,
    pub(crate) spare: SpareCredit,
    /// These three stand in for the shard of a thread for which none could be allocated.
    pub(crate) counters: Counters,
    pub(crate) extension: X,
    puts: AtomicU64,
}

impl<X: Default> Shards<X> {
    pub(crate) fn new(home: Home, settings: Settings) -> Self {
        let mask = |is_fast| if is_fast { BUCKETS - 1 } else { 0 };
        Self {
            front: array::from_fn(|_| AtomicPtr::new(Self::NONE)),
            acquire_mask: AtomicUsize::new(mask(settings.only_pops)),
            retire_mask: mask(settings.returns_plainly),
            closed: AtomicBool::new(false),
            settings,
            home,
            buckets: array::from_fn(|_| AtomicPtr::default()),
            all: Directory::default(),
            active: Summary::default(),
            spare: SpareCredit::default(),
            counters: Counters::default(),
            extension: X::default(),
            puts: AtomicU64::new(0),
        }
    }

    /// Creates the shard for `id`, which must not have one. It is not active yet.
    pub(crate) fn add(&self, id: ThreadId) -> Result<&Shard<X>, Error> {
        let pointer = boxed(Shard::new(id, self.home, Cache::new(self.settings.max)?))?;
        // SAFETY: it came from `boxed`, and this runs only if it was never shared.
        let unshared = scopeguard::guard((), |()| drop(unsafe { Box::from_raw(pointer.as_ptr()) }));
        loop {
            let number = self.all.len();
            self.active.cover(number as u32)?;
            // SAFETY: nobody else knows of the shard yet, and we have just read the length.
            let pushed = unsafe {
                (*pointer.as_ptr()).number = number;
                self.all.try_push(number, pointer.cast())?
            };
            if pushed {
                break;
            }
        }
        scopeguard::ScopeGuard::into_inner(unshared);
        // SAFETY: it is initialised, and is freed only when `self` is dropped.
        let shard = unsafe { pointer.as_ref() };
        // Release pairs with the Acquire in `find`.
        self.buckets[id.to_bits() % BUCKETS].update(Release, Relaxed, |first| {
            shard.next_in_bucket.store(first, Relaxed);
            pointer.as_ptr()
        });
        Ok(shard)
    }
}

impl<X> Shards<X> {
    const NONE: *mut Shard<X> = ptr::from_ref(&NO_SHARD).cast_mut().cast();

    /// The shard at the front of a bucket, and the bits of its id. Only if those are not [`NOBODY`]
    /// is it a shard, which then lives as long as `self`.
    #[inline]
    fn front(&self, bucket: usize) -> (*mut Shard<X>, usize) {
        // SAFETY: the callers' masks are below `BUCKETS`.
        let front = unsafe { self.front.get_unchecked(bucket) };
        // Acquire pairs with the Release in `activate`: the shard is initialised.
        let shard = front.load(Acquire);
        // SAFETY: it is `NO_SHARD` or a shard, which starts with its id.
        unsafe {
            let id = *shard.cast::<usize>();
            if id != NOBODY {
                (*shard).check.read();
            }
            (shard, id)
        }
    }

    #[inline]
    fn in_front(&self, mask: usize) -> Option<Own<'_, X>> {
        let current = thread_id::current();
        let (shard, id) = self.front(current & mask);
        // SAFETY: no thread is `NOBODY`, so it is a shard.
        (id == current).then(|| Own::new(unsafe { &*shard }))
    }

    /// This thread's shard, if it is active and at the front of its bucket.
    #[inline]
    pub(crate) fn current(&self) -> Option<Own<'_, X>> {
        self.in_front(BUCKETS - 1)
    }

    /// As [`current`](Self::current), if popping its cache is all that acquiring takes.
    #[inline]
    pub(crate) fn for_acquire(&self) -> Option<Own<'_, X>> {
        self.in_front(self.acquire_mask.load(Relaxed))
    }

    /// As [`current`](Self::current), if a push on its ring is all that retiring takes.
    #[inline]
    pub(crate) fn for_retire(&self) -> Option<Own<'_, X>> {
        self.in_front(self.retire_mask)
    }

    /// The shard of the id with these bits, if it has one.
    pub(crate) fn find(&self, id: usize) -> Option<&Shard<X>> {
        // SAFETY: a chain holds shards, which live as long as `self`.
        let follow = |shard: *mut Shard<X>| unsafe { shard.as_ref() };
        // Acquire pairs with the Release in `add`: this shard and all behind it are initialised.
        let first = follow(self.buckets[id % BUCKETS].load(Acquire));
        iter::successors(first, |shard| follow(shard.next_in_bucket.load(Relaxed)))
            .find(|shard| shard.id.to_bits() == id)
    }

    /// Lets searches find the shard, and opens the fast paths to its owner.
    pub(crate) fn activate(&self, own: Own<'_, X>) {
        let id = own.id.to_bits();
        self.active.insert(own.number as u32);
        if !self.is_closed() && self.settings.returns_plainly {
            match self.settings.has_reclaim_hooks {
                false => own.returns_to_cache.store(id, Relaxed),
                true => own.returns_through_hooks.store(id, Relaxed),
            }
        }
        // Two running threads that collide do not take the front from each other in turns.
        let (holder, holder_id) = self.front(id % BUCKETS);
        // SAFETY: it is a shard if it has an id.
        if holder_id == NOBODY || unsafe { (*holder).id }.is_free() {
            // Release pairs with the Acquire in `front`.
            self.front[id % BUCKETS].store(ptr::from_ref(own.shard()).cast_mut(), Release);
        }
    }

    /// Makes a shard inactive, if its thread has exited and it holds nothing for others.
    #[cold]
    fn try_deactivate(&self, shard: &Shard<X>) -> bool {
        // An heir may come, add objects and exit before we have the id, so we look again under it.
        let claim = (!shard.has_shared_objects()).then(|| shard.id.try_claim());
        let Some(_claim) = claim.flatten().filter(|_| !shard.has_shared_objects()) else {
            return false;
        };
        // The next owner now misses every fast path that could add to it, and so activates it.
        let (front, this) = (
            &self.front[shard.id.to_bits() % BUCKETS],
            ptr::from_ref(shard),
        );
        let _ = front.compare_exchange(this.cast_mut(), Self::NONE, Relaxed, Relaxed);
        shard.shut_returns();
        self.count_put();
        self.active.remove_if(shard.number as u32, || true);
        true
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Marks the pool as closed, and shuts the fast paths that would not notice.
    pub(crate) fn close(&self) {
        self.closed.store(true, Relaxed);
        self.acquire_mask.store(0, Relaxed);
        // A shard that this misses can still take a lease back, which the last sweep then finds.
        for shard in self.iter() {
            shard.shut_returns();
        }
    }

    fn get(&self, number: usize) -> Option<&Shard<X>> {
        // SAFETY: the directory holds shards, which live as long as `self`.
        (self.all.get(number)).map(|shard| unsafe { shard.cast().as_ref() })
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    /// Every shard, the oldest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Shard<X>> {
        (0..self.all.len()).filter_map(|number| self.get(number))
    }

    /// The shards that may hold something for others to take. It deactivates those that it can.
    #[inline]
    pub(crate) fn active(&self) -> impl Iterator<Item = &Shard<X>> {
        let numbers = self.active.iter(0..self.all.len() as u32);
        let shards = numbers.filter_map(|number| self.get(number as usize));
        shards.filter(|shard| !(shard.id.is_free() && self.try_deactivate(shard)))
    }

    /// Counts a put that no shard can.
    pub(in crate::raw) fn count_put(&self) {
        // Release pairs with the Acquire in `version`.
        self.puts.fetch_add(1, Release);
    }

    /// Changes whenever an idle object is put anywhere in a capped pool.
    ///
    /// A search can miss an object that moves behind it. But if the version is the same before and
    /// after a search that found nothing, then nothing was put anywhere, and the pool really was empty.
    ///
    /// It is the sum of the puts. It also changes when a shard comes or goes, by an amount that is
    /// spread over 64 bits, so that no number of puts can plausibly make up for it.
    pub(crate) fn version(&self) -> u64 {
        // Every way of taking an object is a Release, which pairs with this. So a search that has
        // found an object gone now sees the puts that its taker made before.
        fence(Acquire);
        let share = |it: &Shard<X>| scramble(it.number as u64 + 1).wrapping_add(it.cache.puts());
        let sum = self.active().map(share).fold(0, u64::wrapping_add);
        // Pairs with the Release in `Cache::set_state`: the next search sees what those puts put. It
        // also pairs with the fence in `Summary::remove_if`: if a shard was found inactive, the put
        // that `try_deactivate` counts for it is seen below.
        fence(Acquire);
        // Acquire pairs with the Release in `count_put`.
        sum.wrapping_add(self.puts.load(Acquire))
    }

    /// The credit that has not been spent.
    pub(crate) fn credit(&self) -> usize {
        self.spare.total() + self.iter().map(|shard| shard.cache.credit()).sum::<usize>()
    }

    /// The wrapping sum of one counter over the whole pool.
    pub(crate) fn sum(&self, counter: fn(&Counters) -> &Counter) -> usize {
        let counts = self.iter().map(|shard| counter(&shard.counters).get());
        counts.fold(counter(&self.counters).get(), usize::wrapping_add)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        let bytes = |shard: &Shard<X>| size_of_val(shard) + shard.cache.allocated_bytes();
        let shards: usize = self.iter().map(bytes).sum();
        shards + self.all.allocated_bytes() + self.active.allocated_bytes()
    }
}

impl<X> Drop for Shards<X> {
    fn drop(&mut self) {
        for shard in self.all.pages() {
            // SAFETY: each shard came from `boxed`, is listed once, and is out of reach now.
            drop(unsafe { Box::from_raw(shard.cast::<Shard<X>>().as_ptr()) });
        }
    }
}
