//! The part of a pool that belongs to one thread, and how a thread finds it.
//!
//! A shard's *owner* is whichever thread holds the id that it is filed under. Anyone may steal from
//! its caches, claim from its ring and read its counts. All else is for the owner, who proves that
//! with an [`Own`].
//!
//! A shard is *active* from a thread's first call until that thread has exited and the shard has
//! been emptied. Searches and sums visit only active shards, so threads that have gone cost them
//! nothing. It takes the shard's id to activate or deactivate it, so the two cannot race.

use std::marker::PhantomData;
use std::ops::Deref;
use std::{array, iter, ptr};

use super::cache::Cache;
use super::counts::{Count, Counts, SPARE};
use super::ring::Ring;
use super::slot::PAGE;
use super::thread_id::{self, NOBODY, Registration, SPREAD, ThreadId};
use super::util::counted::Home;
use super::util::counter::{Counter, at_least_zero};
use super::util::directory::Directory;
use super::util::heap::{boxed, drop_boxed};
use super::util::scramble;
use super::util::set::BATCH;
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Cell, RaceCheck, fence, shrunk};
use crate::timer::ThreadTimers;

/// How many idle objects a cache holds at first, and at most.
pub(super) const SHALLOWEST: usize = BATCH;
pub(super) const DEEPEST: usize = shrunk(1024, 2);

/// In place of a block, for a shard that is growing the pool in none.
pub(super) const NOWHERE: usize = usize::MAX;

/// A call that has an inlined path. The pool's settings decide which of these are open.
#[derive(Clone, Copy)]
pub(crate) enum Path {
    /// Acquiring is a pop of the cache.
    Acquire,
    /// Inserting is a pop of the cache and a write.
    Insert,
    /// Dropping a lease is a push on the cache.
    Return,
    /// Dropping a lease is `on_release` and a push.
    Hook,
    /// Publishing an object with no lifespan is a store.
    Publish,
    /// A call need not wake anybody, lock or count places: the pool is not waitable or deterministic, and
    /// has no live limit.
    Plain,
}

const PATHS: usize = Path::Plain as usize + 1;

/// What kind of hook a shard's owner is inside, for this pool.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Inside {
    Nothing,
    /// `on_acquire`.
    Acquire,
    /// `on_release`, `ready`, or the destructor of a value that is being reclaimed.
    Reclaim,
}

/// The alignment frees the low bits of its address, in which a lease keeps its slot's place.
#[repr(C)]
#[cfg_attr(not(loom), repr(align(2048)))]
pub(crate) struct Shard {
    /// For each [`Path`]: the owner's id while that is open, and otherwise [`NOBODY`]. So one
    /// comparison checks that this thread is the owner, that the settings allow the path, and that
    /// the pool is open. They order nothing.
    paths: [AtomicUsize; PATHS],
    pub(crate) counts: Counts,
    /// How many idle objects the cache may hold.
    pub(super) depth: Counter,
    /// Whether the cache has overflowed since it last ran dry.
    pub(super) has_spilled: Counter,
    /// The block that the owner is growing the pool into, or [`NOWHERE`].
    pub(super) grows_in: Counter,
    pub(super) inside: Cell<Inside>,
    id: ThreadId,
    /// The pool, for a lease that knows only its shard.
    pub(crate) home: Home,
    pub(super) ring: Ring,
    pub(super) cache: Cache<DEEPEST>,
    pub(crate) timers: ThreadTimers,
    /// How many shards the pool had before this one.
    pub(crate) number: usize,
    /// In every 64th shard: which of the 64 from there on are active.
    active: AtomicU64,
    next_in_bucket: AtomicPtr<Shard>,
    check: RaceCheck,
}

const _: () = assert!(2 * PAGE as usize <= align_of::<Shard>());

impl Shard {
    /// The proof that this thread is the owner, if it is and `path` is open.
    #[inline]
    pub(crate) fn own_for(&self, path: Path) -> Option<Own<'_>> {
        let is_open = self.paths[path as usize].load(Relaxed) == thread_id::current();
        is_open.then_some(Own(self, PhantomData))
    }

    /// Forgets what it has learnt of its owner's habits, which bears on who gets which object.
    pub(super) fn reset_habits(&self) {
        self.depth.set(SHALLOWEST);
        self.has_spilled.set(0);
        self.grows_in.set(NOWHERE);
    }

    fn shut_paths(&self) {
        (self.paths.iter()).for_each(|path| path.store(NOBODY, Relaxed));
    }
}

/// A shard that this thread owns. It cannot be sent, and is never kept beyond one call.
#[derive(Clone, Copy)]
pub(crate) struct Own<'a>(&'a Shard, PhantomData<*const ()>);

impl Deref for Own<'_> {
    type Target = Shard;

    #[inline]
    fn deref(&self) -> &Shard {
        self.0
    }
}

impl<'a> Own<'a> {
    #[inline]
    pub(crate) fn shard(self) -> &'a Shard {
        self.0
    }
}

/// This thread's shard of a pool, for the length of one call.
///
/// It has no shard only if there was no memory for one. Calls that cannot fail then go straight to
/// the shared containers and counts.
pub(crate) struct Local<'a> {
    pub(crate) own: Option<Own<'a>>,
    common: &'a Counts,
    /// Keeps the thread's id until the call ends, if the thread is exiting and cannot keep it
    /// itself.
    _registration: Option<Registration>,
}

impl<'a> Local<'a> {
    #[inline]
    pub(crate) fn own(&self) -> Result<Own<'a>, Error> {
        self.own.ok_or(Error::OutOfMemory)
    }

    #[inline]
    pub(crate) fn count(&self, count: Count, amount: isize) {
        match self.own {
            Some(own) => own.counts[count].add(amount),
            None => _ = self.common[count].add_shared(amount),
        }
    }

    #[inline]
    pub(crate) fn inside(&self) -> Inside {
        self.own.map_or(Inside::Nothing, |own| own.inside.get())
    }

    /// Runs `hook`, and notes meanwhile that this thread is inside one of this kind.
    #[inline]
    pub(super) fn run_hook<R>(&self, kind: Inside, hook: impl FnOnce() -> R) -> R {
        let _restore = self.own.filter(|own| own.inside.get() < kind).map(|own| {
            let outer = own.inside.replace(kind);
            scopeguard::guard((), move |()| own.inside.set(outer))
        });
        hook()
    }
}

/// A pool's shards, which stay until the pool goes.
#[repr(C)]
pub(crate) struct Shards {
    /// A direct-mapped cache in front of `buckets`. Each entry is null or an active shard, which
    /// its owner finds with a single load.
    front: [AtomicPtr<Shard>; SPREAD],
    /// It orders nothing. A call that has not seen it yet may leave an object behind, which
    /// `Store::sweep` finds.
    closed: AtomicBool,
    /// For each [`Path`], whether the settings allow it.
    paths: [bool; PATHS],
    pub(super) home: Home,
    /// A chained hash table of all the shards, by id.
    buckets: [AtomicPtr<Shard>; SPREAD],
    /// All the shards, by number.
    all: Directory,
    /// What threads without a shard have counted, and those that have gone.
    common: Counts,
    common_puts: AtomicU64,
    pub(super) peak: Counter,
}

impl Shards {
    pub(super) fn new(home: Home, paths: [bool; PATHS]) -> Self {
        Self {
            front: array::from_fn(|_| AtomicPtr::default()),
            closed: AtomicBool::new(false),
            paths,
            home,
            buckets: array::from_fn(|_| AtomicPtr::default()),
            all: Directory::default(),
            common: Counts::default(),
            common_puts: AtomicU64::new(0),
            peak: Counter::default(),
        }
    }

    #[inline]
    fn in_front(&self, id: usize) -> Option<&Shard> {
        // Acquire pairs with the Release in `activate`: the shard is initialised.
        let shard = self.front[id % SPREAD].load(Acquire);
        // SAFETY: it is null or a shard, which lives as long as `self`.
        unsafe { shard.as_ref() }.inspect(|shard| shard.check.read())
    }

    /// This thread's shard, if it is at hand and `path` is open.
    #[inline]
    pub(crate) fn own_for(&self, path: Path) -> Option<Own<'_>> {
        self.in_front(thread_id::current())?.own_for(path)
    }

    /// Finds or creates this thread's shard, and makes sure that it is active.
    #[inline]
    pub(crate) fn local(&self) -> Local<'_> {
        let id = thread_id::current();
        match self.in_front(id) {
            Some(shard) if shard.id.to_bits() == id => self.local_of(Own(shard, PhantomData)),
            _ => self.register(),
        }
    }

    #[inline]
    pub(crate) fn local_of<'a>(&'a self, own: Own<'a>) -> Local<'a> {
        Local {
            own: Some(own),
            common: &self.common,
            _registration: None,
        }
    }

    /// Stands for no thread, to count what is no thread's doing.
    pub(crate) fn common(&self) -> Local<'_> {
        Local {
            own: None,
            common: &self.common,
            _registration: None,
        }
    }

    #[cold]
    fn register(&self) -> Local<'_> {
        let (id, _registration) = thread_id::register().ok().unzip();
        let shard = id.and_then(|id| self.find(id.to_bits()).or_else(|| self.add(id).ok()));
        Local {
            own: shard.map(|shard| self.activate(shard)),
            common: &self.common,
            _registration: _registration.flatten(),
        }
    }

    /// As [`Local::inside`], without giving this thread a shard.
    pub(crate) fn inside(&self) -> Inside {
        let shard = self.find(thread_id::current());
        shard.map_or(Inside::Nothing, |shard| shard.inside.get())
    }

    /// The shard of the id with these bits, if it has one.
    fn find(&self, id: usize) -> Option<&Shard> {
        // SAFETY: a chain holds shards, which live as long as `self`.
        let follow = |shard: *mut Shard| unsafe { shard.as_ref() };
        // Acquire pairs with the Release in `add`: this shard and all behind it are initialised.
        let first = follow(self.buckets[id % SPREAD].load(Acquire));
        iter::successors(first, |shard| follow(shard.next_in_bucket.load(Relaxed)))
            .find(|shard| shard.id.to_bits() == id)
    }

    /// Creates the shard for `id`, which must not have one. It is not active yet.
    fn add(&self, id: ThreadId) -> Result<&Shard, Error> {
        let pointer = boxed(Shard {
            paths: array::from_fn(|_| AtomicUsize::new(NOBODY)),
            counts: Counts::default(),
            depth: Counter::new(SHALLOWEST),
            has_spilled: Counter::new(0),
            grows_in: Counter::new(NOWHERE),
            inside: Cell::new(Inside::Nothing),
            id,
            home: self.home,
            ring: Ring::default(),
            cache: Cache::default(),
            timers: ThreadTimers::default(),
            number: 0,
            active: AtomicU64::new(0),
            next_in_bucket: AtomicPtr::default(),
            check: RaceCheck::default(),
        })?;
        loop {
            let number = self.all.len();
            // SAFETY: nobody else knows of the shard until it is pushed, we have just read the
            // length, and the shard came from `boxed`.
            unsafe {
                (*pointer.as_ptr()).number = number;
                match self.all.try_push(number, pointer.cast()) {
                    Ok(true) => break,
                    Ok(false) => {}
                    Err(error) => {
                        drop_boxed(pointer.as_ptr());
                        return Err(error);
                    }
                }
            }
        }
        // SAFETY: it is initialised, and is freed only when `self` is dropped.
        let shard = unsafe { pointer.as_ref() };
        // Release pairs with the Acquire in `find`.
        self.buckets[id.to_bits() % SPREAD].update(Release, Relaxed, |first| {
            shard.next_in_bucket.store(first, Relaxed);
            pointer.as_ptr()
        });
        Ok(shard)
    }

    /// The word that says whether a shard is active, and its bit there.
    fn active_bit(&self, shard: &Shard) -> (&AtomicU64, u64) {
        let first = self.get(shard.number - shard.number % 64);
        let word = &first.expect("earlier shards are listed").active;
        (word, 1 << (shard.number % 64))
    }

    /// For the holder of the shard's id: lets searches find the shard, and opens its paths.
    fn activate<'a>(&self, shard: &'a Shard) -> Own<'a> {
        let (id, (active, bit)) = (shard.id.to_bits(), self.active_bit(shard));
        if active.load(Relaxed) & bit == 0 {
            active.fetch_or(bit, Relaxed);
            for (path, is_allowed) in iter::zip(&shard.paths, self.paths) {
                if is_allowed {
                    path.store(id, Relaxed);
                }
            }
            // Pairs with the fence in `close`: either that thread shuts these paths, or this one sees
            // that the pool is closed.
            fence(SeqCst);
            if self.is_closed() {
                shard.shut_paths();
            }
        }
        // Take the entry only if no running thread has it, so that two threads that collide do not
        // keep evicting each other.
        if self.in_front(id).is_none_or(|holder| holder.id.is_free()) {
            // Release pairs with the Acquire in `in_front`.
            self.front[id % SPREAD].store(ptr::from_ref(shard).cast_mut(), Release);
        }
        Own(shard, PhantomData)
    }

    /// Deactivates the shard if its thread has exited, and `empty` succeeds in leaving nothing in
    /// it for others to find.
    #[inline]
    pub(super) fn deactivate_if_gone(&self, shard: &Shard, empty: impl FnOnce() -> bool) {
        let Some(_claim) = shard.id.try_claim() else {
            return;
        };
        if !empty() {
            return;
        }
        // Its next owner must take the slow path, which activates it again.
        let front = &self.front[shard.id.to_bits() % SPREAD];
        let this = ptr::from_ref(shard).cast_mut();
        let _ = front.compare_exchange(this, ptr::null_mut(), Relaxed, Relaxed);
        shard.shut_paths();
        shard.reset_habits();
        shard.counts.move_to(&self.common);
        self.count_put(None);
        let (active, bit) = self.active_bit(shard);
        // Release pairs with the second fence in `version`: whoever finds the shard inactive sees
        // the put above.
        active.fetch_and(!bit, Release);
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Marks the pool as closed, and shuts the paths that would not notice.
    pub(super) fn close(&self) {
        self.closed.store(true, Relaxed);
        // Pairs with the fence in `activate`.
        fence(SeqCst);
        self.all().for_each(Shard::shut_paths);
    }

    #[inline]
    fn get(&self, number: usize) -> Option<&Shard> {
        // SAFETY: the directory holds shards, which live as long as `self`.
        (self.all.get(number)).map(|shard| unsafe { shard.cast().as_ref() })
    }

    /// Every shard, those of threads that have exited included.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Shard> {
        (0..).map_while(|number| self.get(number))
    }

    /// The shards that may hold something, the oldest first.
    #[inline]
    pub(crate) fn active(&self) -> impl Iterator<Item = &Shard> + Clone {
        // The shards from `next` on have yet to be looked at, and so have those in `left`.
        let (mut next, mut left) = (0, 0_u64);
        iter::from_fn(move || {
            while left == 0 {
                left = self.get(next)?.active.load(Relaxed);
                next += 64;
            }
            let number = next - 64 + left.trailing_zeros() as usize;
            left &= left - 1;
            Some(self.get(number))
        })
        .flatten()
    }

    /// The active shards of other threads.
    pub(super) fn others<'a>(&'a self, own: Own<'a>) -> impl Iterator<Item = &'a Shard> + Clone {
        self.active().filter(move |&it| !ptr::eq(it, own.shard()))
    }

    /// Changes the [`version`](Self::version), after an object was put in the idle set.
    #[inline]
    pub(super) fn count_put(&self, own: Option<Own<'_>>) {
        match own {
            Some(own) => own.cache.count_put(),
            // Release pairs with the Acquire in `version`.
            None => _ = self.common_puts.fetch_add(1, Release),
        }
    }

    /// A number that changes with every *put*: whenever an idle object goes in a cache or the idle
    /// set.
    ///
    /// A search can miss an object that moves to where it has already looked. But if the version is
    /// the same before and after a search that found nothing, then nothing was put anywhere, and
    /// the pool really was empty. This is the double collect of atomic snapshot algorithms.
    ///
    /// It is the sum of the active shards' counts of puts. Each of those shards also adds a hash of
    /// its number, so that puts cannot plausibly cancel out the change when one comes or goes.
    pub(super) fn version(&self) -> u64 {
        // Every way of taking an object is a Release, which pairs with this. So a search that has
        // found an object gone now sees the puts that its taker made before.
        fence(Acquire);
        let share = |it: &Shard| scramble(it.number as u64 + 1).wrapping_add(it.cache.puts());
        let sum = self.active().map(share).fold(0, u64::wrapping_add);
        // Pairs with the Release in `Cache::set_state`: the next search sees what those puts put.
        // It also pairs with the one in `deactivate_if_gone`.
        fence(Acquire);
        // Acquire pairs with the Release in `count_put`.
        sum.wrapping_add(self.common_puts.load(Acquire))
    }

    /// The wrapping sum of one count over the whole pool.
    pub(crate) fn sum(&self, count: Count) -> usize {
        let counts = self.active().map(|shard| shard.counts[count].get());
        counts.fold(self.common[count].get(), usize::wrapping_add)
    }

    /// Counts an object that this thread has taken, and keeps the peak up to date.
    #[inline]
    pub(super) fn count_taken(&self, own: Own<'_>) {
        own.counts[Count::Taken].add(1);
        if own.counts.spare() < 0 {
            self.raise_allowance(own);
        }
    }

    fn raise_allowance(&self, own: Own<'_>) {
        let (mut gained, mut wanted, mut total) = (0, 0, 0_usize);
        let others = self.others(own).map(|shard| (&shard.counts, SPARE));
        for (counts, kept) in others.chain([(&self.common, 0)]) {
            let spare = counts.spare();
            // Allowance that is overdrawn, as after a restore, counts against us.
            let surplus = spare - spare.clamp(0, kept);
            if surplus != 0 {
                counts.allowance.add_shared(-surplus);
            }
            (gained, wanted) = (gained + surplus, kept.max(wanted));
            total = total.wrapping_add(counts.allowance.get());
        }
        let raise = gained.max(wanted - own.counts.spare());
        let allowance = own.counts.allowance.add_shared(raise);
        let total = total.wrapping_add(allowance).wrapping_add_signed(raise);
        self.peak.raise_shared(at_least_zero(total));
    }

    /// After a restore has changed how many objects are in use: takes away the allowance that the
    /// shards have to spare, so that each looks at the sum again before it takes another object.
    pub(super) fn revoke_allowances(&self) {
        for counts in self.active().map(|shard| &shard.counts) {
            let spare = counts.spare();
            counts.allowance.add_shared(-spare);
            self.common.allowance.add_shared(spare);
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.all.len() * size_of::<Shard>() + self.all.allocated_bytes()
    }
}

impl Drop for Shards {
    fn drop(&mut self) {
        for shard in self.all.pages() {
            // SAFETY: each shard came from `boxed`, is listed once, and is out of reach now.
            unsafe { drop_boxed(shard.cast::<Shard>().as_ptr()) };
        }
    }
}
