use std::marker::PhantomData;
use std::mem::{MaybeUninit, needs_drop};
use std::{fmt, ptr};

use crate::raw::util::counter::Counter;
use crate::raw::{Hook, Hooks, Key, Loader, Options, Shape, TryArc, first_generation};
use crate::snapshot::Saved;
use crate::spawner::Core;
use crate::timer::EventType;
use crate::{End, Error, Growth, Handle, MAX_OBJECTS, NoEvent, Pool, Reclaim, Snapshot, Spawner};

/// The settings of a new [`Pool`]. Every one is optional.
///
/// [`Pool::builder`] starts one for a pool without invokes, and [`Builder::new`] for a pool whose
/// invokes carry events of type `E`.
///
/// The closures may run on any thread that uses the pool, and on several at once. They may call
/// back into the pool, except to advance it. If one waits for a work-stealing scheduler, the jobs
/// that its thread runs meanwhile count as inside it. If one panics, the panic reaches the caller,
/// the object that it was given is dropped, and the pool may create another in its place. Should
/// that object's destructor panic too, the process aborts, as anywhere in Rust.
///
/// The objects must be `Send + 'static`. To share `&Pool` between threads, they must be `Sync` too.
///
/// ```
/// use bandolier::{Growth, Pool};
///
/// let buffers = Pool::builder(Vec::<u8>::new)
///     .prewarm(20)
///     .max(100)
///     .growth(Growth::Factor(1.5))
///     .on_release(|buffer, _| buffer.clear())
///     .build()?;
/// assert_eq!(buffers.stats().idle, 20);
/// # Ok::<(), bandolier::Error>(())
/// ```
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder<T, E = NoEvent> {
    /// Their types are erased. Each is for `T` and `E`, or after `for_untyped` for `shape`.
    hooks: Hooks,
    shape: Shape,
    prewarm: usize,
    max: Option<usize>,
    max_live: Option<usize>,
    replaces_oldest: bool,
    growth: Growth,
    reclaim: Reclaim,
    salt: Option<u32>,
    waitable: bool,
    deterministic: bool,
    types: PhantomData<Invariant<(T, E)>>,
}

impl<T, E> Builder<T, E>
where
    T: Send + 'static,
    E: Clone + PartialEq + Send + Sync + 'static,
{
    /// Starts with the defaults. `create` makes an object whenever the pool needs one more.
    pub fn new(create: impl Fn() -> T + Send + Sync + 'static) -> Self {
        let create = move |place: &mut MaybeUninit<T>, _| {
            // SAFETY: a `MaybeUninit` is valid for a write. Its own `write` would make a copy in a
            // debug build, and a large object is to be on the stack at most once.
            unsafe { place.as_mut_ptr().write(create()) };
            Ok(())
        };
        let mut builder = Self::by_value();
        builder.hooks.create = Some(Hook::new(create));
        builder
    }

    /// Starts a pool of values that are not reused, as in [`Pool::by_value`].
    ///
    /// Its idle slots are empty, so prewarming and growth only reserve slots. A value is dropped
    /// when it is reclaimed, right after `on_release` and `ready`. The acquires and the spawns give
    /// [`Error::ByValue`], and everything else works as in any pool.
    pub fn by_value() -> Self {
        // SAFETY: the store calls this hook once for an object, and then takes its place to be empty.
        let drop = |place: &mut MaybeUninit<T>, ()| unsafe { place.assume_init_drop() };
        Self {
            hooks: Hooks {
                drop: needs_drop::<T>().then(|| Hook::new(drop)),
                ..Hooks::default()
            },
            shape: const { Shape::of::<T>() },
            prewarm: 0,
            max: None,
            max_live: None,
            replaces_oldest: false,
            growth: Growth::default(),
            reclaim: Reclaim::default(),
            salt: None,
            waitable: false,
            deterministic: false,
            types: PhantomData,
        }
    }
}

impl<E> Builder<(), E> {
    /// Keeps the settings, for objects of another shape and with other hooks.
    ///
    /// # Safety
    ///
    /// The hooks must be for objects of that shape. No method that reaches an object may be called on
    /// the pool, since it would take that for a `()`.
    pub(crate) unsafe fn for_untyped(self, shape: Shape, hooks: Hooks) -> Self {
        Self {
            hooks,
            shape,
            ..self
        }
    }
}

impl<T, E> Builder<T, E> {
    /// Creates this many objects at once. The default is none.
    pub fn prewarm(mut self, count: usize) -> Self {
        self.prewarm = count;
        self
    }

    /// Limits memory: at most this many objects exist, in whatever state. With an equal
    /// [`prewarm`](Self::prewarm) that is a fixed pool. To limit play, use [`max_live`](Self::max_live).
    pub fn max(mut self, count: usize) -> Self {
        self.max = Some(count);
        self
    }

    /// Limits play: at most this many objects are live or leased, and one more is
    /// [`Error::Exhausted`].
    ///
    /// An object that has ended does not count, even under a view or in the handler of its own expiry.
    /// Each acquire and each end then writes a counter that all threads share.
    ///
    /// To other threads, an object counts until the call that ends it has returned.
    pub fn max_live(mut self, count: usize) -> Self {
        self.max_live = Some(count);
        self
    }

    /// At [`max_live`](Self::max_live), an acquire or a spawn [releases](Spawner::release) the live object
    /// that was published first, and does not fail. It still fails if all the others are leased.
    ///
    /// The order is kept under a short lock, and is saved with the pool. A [`max`](Self::max) should leave
    /// room for the objects that are pending, which under a view or with [`Reclaim::Manual`] cannot be reused.
    ///
    /// At `max`, a spawn may replace the oldest and still fail, because that has a hold or is not
    /// `ready`, or because another thread takes it.
    ///
    /// The order costs 8 bytes for each slot, and a save holds its lock for one pass over the
    /// slots. If the pool is loaded from one that kept no order, the lowest slots count as the
    /// oldest.
    ///
    /// ```
    /// let voices = bandolier::Pool::builder(|| "").max_live(2).replace_oldest().build()?;
    /// let [shot, step, shout] = ["shot", "step", "shout"].map(|name| voices.insert(name).unwrap());
    /// assert!(!voices.is_live(shot) && voices.is_live(step) && voices.is_live(shout));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    pub fn replace_oldest(mut self) -> Self {
        self.replaces_oldest = true;
        self
    }

    /// Sets how the pool grows when no object is idle. The default is one object at a time.
    pub fn growth(mut self, growth: Growth) -> Self {
        self.growth = growth;
        self
    }

    /// Runs `hook` on each object as it is acquired, on the acquiring thread.
    pub fn on_acquire(mut self, hook: impl Fn(&mut T) + Send + Sync + 'static) -> Self {
        self.hooks.on_acquire = Some(Hook::new(move |object, ()| hook(object)));
        self
    }

    /// Runs `hook` once for each acquire, when that use is over and no view can see the object.
    ///
    /// So it does not run in [`release`](Spawner::release), but where the object is
    /// [reclaimed](Reclaim), where an unpublished lease is dropped, or when the pool closes.
    /// Nothing is reclaimed from inside it, so a cascade of releases does not recurse.
    pub fn on_release(
        mut self,
        hook: impl Fn(&mut T, End<'_, T, E>) + Send + Sync + 'static,
    ) -> Self {
        let hook = move |object: &mut T, (home, reason, key): (_, _, Option<Key>)| {
            // SAFETY: only a pool of these types gets the hook, and it has a user while it calls that.
            let spawner = unsafe { Spawner::at(home) };
            let end = End {
                reason,
                handle: key.map(Handle::new),
                spawner: &spawner,
            };
            hook(object, end);
        };
        self.hooks.on_release = Some(Hook::new(hook));
        self
    }

    /// Keeps an object from being reused until `gate` returns true, say for a GPU fence.
    ///
    /// It is asked right after `on_release`, and then by each collection. An acquire that would
    /// grow the pool first asks about up to 16 objects, in rotation. One that would fail asks about them
    /// all. Until the gate returns true the object counts as PendingKill, and holds up no other. Closing
    /// the pool does not ask.
    pub fn ready(mut self, gate: impl Fn(&mut T) -> bool + Send + Sync + 'static) -> Self {
        self.hooks.ready = Some(Hook::new(move |object, ()| gate(object)));
        self
    }

    /// Sets who reclaims released objects. The default is [`Reclaim::OnDemand`].
    pub fn reclaim(mut self, reclaim: Reclaim) -> Self {
        self.reclaim = reclaim;
        self
    }

    /// Lets [`acquire_timeout`](Spawner::acquire_timeout) and
    /// [`acquire_async`](Spawner::acquire_async) wait while a pool with a [`max`](Self::max) or
    /// a [`max_live`](Self::max_live) is exhausted.
    ///
    /// Waiters are served in the order in which they came, and no other call takes an object ahead
    /// of them. One that gives up passes its object on. An object that waits for
    /// [`ready`](Self::ready), or any released one under [`Reclaim::Manual`], is freed only by a
    /// [`collect`](Pool::collect).
    ///
    /// In such a pool, each call that can free an object costs a memory fence. While somebody waits
    /// it also takes a short lock, and then runs the waiter's waker. A panic in a waker is ignored.
    pub fn waitable(mut self) -> Self {
        self.waitable = true;
        self
    }

    /// Fixes the values of handles and timer ids, for replays.
    ///
    /// On one thread and one version of this crate, the same salt and the same calls give the same
    /// handles. By default each pool has a salt of its own, so that other pools' handles are stale
    /// in it.
    pub fn salt(mut self, salt: u32) -> Self {
        self.salt = Some(salt);
        self
    }

    /// Makes handles, timer ids, iteration, handlers and hooks depend on the order of the calls
    /// alone, and not on the threads that make them. It also lets the pool be
    /// [restored](Pool::restore).
    ///
    /// `salt` is as for [`salt`](Self::salt). Give each pool its own, and the same one on every
    /// machine.
    ///
    /// Such a pool is not lock-free. Calls that overlap are safe, but their order is not defined,
    /// and they may wait for each other, though never for a hook. They also wait throughout a
    /// snapshot or a restore. If the `Clone`, `Drop` or `create` that one of those runs calls back
    /// into the pool, that call fails as on a closed pool.
    ///
    /// An event's `PartialEq` runs under the pool's lock, and so does the destructor of an object
    /// whose slot wears out. The pool's own wakers never do, but another pool's can, if such code
    /// or a restore frees an object there.
    pub fn deterministic(mut self, salt: u32) -> Self {
        self.deterministic = true;
        self.salt(salt)
    }

    /// Builds the pool and prewarms it.
    ///
    /// # Errors
    ///
    /// An impossible setting gives the [`Error`] that names it, before any object is created.
    /// [`Error::OutOfMemory`] means that there was no room for the pool.
    pub fn build(self) -> Result<Pool<T, E>, Error> {
        let prewarm = self.prewarm;
        let salt = self.salt.unwrap_or_else(fresh_salt);
        let spawner = self.start(salt, first_generation(salt))?;
        // SAFETY: the pool is new, so it has no `Pool` and no closure can know of it yet.
        unsafe {
            spawner.core().store.prewarm(prewarm)?;
            Ok(Pool::from_spawner(spawner))
        }
    }

    /// Builds a pool with these settings, and with the objects, handles, clock, timers and salt of
    /// a [snapshot](Pool::snapshot). No hook runs.
    ///
    /// It gets as many idle objects as the saved pool had, as far as `max` allows, and then more if
    /// `prewarm` asks for that. If both pools are [deterministic](Self::deterministic), `prewarm`
    /// adds none, and the new pool does exactly what the saved one would have. From a snapshot that
    /// has been stored, idle objects that were never used are created only as far as `prewarm`, and
    /// the rest when they are needed.
    ///
    /// Timers keep their time left, their pauses, their time scales and their order among ties. The
    /// saved pool's spawners, and its place on a timeline, stay with that pool.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), and [`Error::SnapshotOverMax`], [`Error::SnapshotOverMaxLive`] or
    /// [`Error::SnapshotIncomplete`].
    pub fn build_from(self, snapshot: &Snapshot<T, E>) -> Result<Pool<T, E>, Error>
    where
        T: Clone,
        E: Clone,
    {
        // SAFETY: the loader has that snapshot's objects.
        unsafe { self.build_through(&snapshot.saved, &mut snapshot.cloner()) }
    }

    /// As [`build_from`](Self::build_from), but it moves the objects and so needs no `Clone`.
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn build_from_owned(self, snapshot: Snapshot<T, E>) -> Result<Pool<T, E>, Error> {
        let (saved, mut mover) = snapshot.into_mover();
        // SAFETY: the loader has that snapshot's objects.
        unsafe { self.build_through(&saved, &mut mover) }
    }

    /// # Safety
    ///
    /// `loader` must have the objects and the events of `saved`, and load them as `T` and `E`.
    pub(crate) unsafe fn build_through(
        self,
        saved: &Saved,
        loader: &mut dyn Loader,
    ) -> Result<Pool<T, E>, Error> {
        let is_exact = self.deterministic && saved.is_deterministic;
        let prewarm = self.prewarm;
        let spawner = self.start(saved.salt, saved.slots.first_generation)?;
        // SAFETY: the pool is new, so it has no `Pool` and no closure can know of it yet. The caller
        // vouches for the loader.
        unsafe {
            saved.load(spawner.core(), loader, prewarm as u32)?;
            if !is_exact {
                spawner.core().store.prewarm(prewarm)?;
            }
            Ok(Pool::from_spawner(spawner))
        }
    }

    /// Checks the settings, and makes a pool with no objects.
    fn start(self, salt: u32, first_generation: u32) -> Result<Spawner<T, E>, Error> {
        if self.max.is_some_and(|max| self.prewarm > max) {
            return Err(Error::PrewarmOverMax);
        }
        if self.prewarm > MAX_OBJECTS {
            return Err(Error::PrewarmOverLimit);
        }
        if self.replaces_oldest && self.max_live.is_none() {
            return Err(Error::ReplaceOldestWithoutMaxLive);
        }
        let options = Options {
            shape: self.shape,
            max: self.max,
            max_live: self.max_live,
            replaces_oldest: self.replaces_oldest,
            reclaim: self.reclaim,
            salt,
            first_generation,
            deterministic: self.deterministic,
            waitable: self.waitable,
        };
        let hooks = TryArc::new(self.hooks)?;
        let event = EventType::of::<E>()?;
        // SAFETY: all of that is for `T` and `E`.
        unsafe {
            let core = Core::new((options, self.growth), hooks, event)?;
            Ok(Spawner::new(core))
        }
    }
}

/// A salt that no other pool has. The counter's address tells two copies of the crate apart.
fn fresh_salt() -> u32 {
    static POOLS: Counter = Counter::new(0);
    let start = ptr::from_ref(&POOLS).addr().wrapping_mul(0x9e37_79b9);
    start.wrapping_add(POOLS.add_shared(1)) as u32
}

impl<T, E> fmt::Debug for Builder<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("prewarm", &self.prewarm)
            .field("max", &self.max)
            .field("max_live", &self.max_live)
            .field("replace_oldest", &self.replaces_oldest)
            .field("growth", &self.growth)
            .field("reclaim", &self.reclaim)
            .field("salt", &self.salt)
            .field("by_value", &self.hooks.create.is_none())
            .field("waitable", &self.waitable)
            .field("deterministic", &self.deterministic)
            .finish_non_exhaustive()
    }
}

/// It is `Send` and `Sync` whatever `X` is, and does not vary with it.
type Invariant<X> = fn(X) -> X;
