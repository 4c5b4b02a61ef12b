//! A pool's shards, and how a thread finds its own. They stay until the pool goes.
//!
//! A shard is *active* from a thread's first call until that thread has exited and the shard holds
//! nothing for others to take. Searches visit only active shards, so threads that have come and
//! gone cost them nothing. A thread must hold the shard's id to activate or deactivate it, so the
//! two cannot race.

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

/// A sentinel for an empty entry of `Shards::front`. It reads as a shard's first field, the id, and
/// matches no thread, so the fast paths need not test for null. It is recognised by its value and
/// not by its address, which differs between two copies of the crate in one process.
static NO_SHARD: usize = NOBODY;

/// What a pool's settings mean for its shards.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) max: Option<usize>,
    /// Whether acquiring can be just a pop of the cache: there is no `on_acquire`, and the pool is
    /// not by value.
    pub(crate) only_pops: bool,
    /// Whether a returned or released object can simply go in its thread's cache or ring: the pool
    /// is neither waitable nor deterministic.
    pub(crate) returns_plainly: bool,
    pub(crate) has_reclaim_hooks: bool,
}

#[repr(C)]
pub(crate) struct Shards<X> {
    /// A direct-mapped cache in front of `buckets`. Each entry is an active shard, which its owner
    /// finds with a single load, or [`NO_SHARD`].
    front: [AtomicPtr<Shard<X>>; BUCKETS],
    /// What [`for_acquire`](Self::for_acquire) masks a thread's id with to index `front`. To switch
    /// that fast path off it is set to 0: no id maps to entry 0, so every lookup misses. That saves
    /// the fast path a branch on the settings and on `closed`.
    acquire_mask: AtomicUsize,
    /// The same for [`for_retire`](Self::for_retire).
    retire_mask: usize,
    /// It orders nothing. A call that has not seen it yet may leave an object behind, which
    /// `Store::sweep` finds.
    closed: AtomicBool,
    settings: Settings,
    home: Home,
    /// A chained hash table of all the shards, by id.
    buckets: [AtomicPtr<Shard<X>>; BUCKETS],
    /// All the shards, by number.
    all: Directory,
    active: Summary,
    pub(crate) spare: SpareCredit,
    /// This field and the next two stand in for the shard of a thread for which none could be
    /// allocated.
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

    /// Entry `bucket` of `front`, and the id that it points to. If the id is [`NOBODY`], the
    /// pointer is to [`NO_SHARD`] and must not be used. Otherwise it is to a shard, which lives as
    /// long as `self`.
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

    /// As [`current`](Self::current), but `None` unless the pool is open and has
    /// [`Settings::only_pops`].
    #[inline]
    pub(crate) fn for_acquire(&self) -> Option<Own<'_, X>> {
        self.in_front(self.acquire_mask.load(Relaxed))
    }

    /// As [`current`](Self::current), but `None` unless the pool has [`Settings::returns_plainly`].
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
        // Take the entry only if no running thread has it, so that two threads that collide do not
        // keep evicting each other.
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
        // Another thread may take the id, add objects and exit just before we claim it, so check
        // again once we hold the claim.
        let claim = (!shard.has_shared_objects()).then(|| shard.id.try_claim());
        let Some(_claim) = claim.flatten().filter(|_| !shard.has_shared_objects()) else {
            return false;
        };
        // Switch off every fast path that adds to the shard. Its next owner then takes the slow
        // path, which activates it again.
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
        // A shard that is being activated just now may keep its fast path and take a lease back.
        // `Store::sweep` finds that object.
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

    /// Changes the [`version`](Self::version), for a thread with no shard or when a shard is
    /// deactivated.
    pub(in crate::raw) fn count_put(&self) {
        // Release pairs with the Acquire in `version`.
        self.puts.fetch_add(1, Release);
    }

    /// A number that changes with every *put*: whenever an idle object is put in a cache, the depot
    /// or the idle set of a pool with `max`.
    ///
    /// A search can miss an object that moves to where it has already looked. But if the version is
    /// the same before and after a search that found nothing, then nothing was put anywhere, and
    /// the pool really was empty. This is the double collect of atomic snapshot algorithms.
    ///
    /// It is the sum of the active shards' counts of puts. Each of those shards also adds a hash of
    /// its number, so that puts cannot plausibly cancel out the change when one comes or goes.
    pub(crate) fn version(&self) -> u64 {
        // Every way of taking an object is a Release, which pairs with this. So a search that has
        // found an object gone now sees the puts that its taker made before.
        fence(Acquire);
        let share = |it: &Shard<X>| scramble(it.number as u64 + 1).wrapping_add(it.cache.puts());
        let sum = self.active().map(share).fold(0, u64::wrapping_add);
        // Pairs with the Release in `Cache::set_state`: the next search sees what those puts put.
        // It also pairs with the fence in `Summary::remove_if`: if a shard was found inactive, the
        // put that `try_deactivate` counts for it is seen below.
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
