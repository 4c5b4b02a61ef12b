mod core;
mod create;
mod objects;
mod timers;
mod values;
mod waiting;

use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::{RefUnwindSafe, UnwindSafe};

pub(crate) use self::core::Core;
pub(crate) use self::create::Create;
use crate::raw::{Counted, FirstPanic, Home, Hooks, Key, Options, TryArc};
use crate::timer::{Ordered, RawLease, Store};
use crate::{End, EndReason, Error, Growth, Handle, NoEvent};

type Hook<T, R = ()> = Box<dyn Fn(&mut T) -> R + Send + Sync>;
type OnRelease<T, E> = Box<dyn Fn(&mut T, End<'_, T, E>) + Send + Sync>;

/// The user's closures, which a pool shares with its duplicates.
pub(crate) struct Closures<T, E> {
    pub(crate) create: Option<Create<T>>,
    pub(crate) on_acquire: Option<Hook<T>>,
    pub(crate) on_release: Option<OnRelease<T, E>>,
    pub(crate) ready: Option<Hook<T, bool>>,
}

struct Shared<T, E> {
    core: Core<T, E>,
    closures: TryArc<Closures<T, E>>,
}

/// Creates objects, releases them and sets their timers, from any thread and at any time.
///
/// It comes from [`Pool::spawner`](crate::Pool::spawner), is cheap to clone, and borrows nothing.
/// It never sees a published object, and so it can go on working while another thread holds the
/// pool mutably. No method waits for another thread, except
/// [`acquire_timeout`](Self::acquire_timeout) and [`acquire_async`](Self::acquire_async), or in a
/// [deterministic](crate::Builder::deterministic) pool.
///
/// It may outlive its pool, and then fails with [`Error::Closed`]. The pool's memory is freed with
/// the last spawner, so one that is kept inside an object can form a cycle, as an `Arc` can.
///
/// ```
/// use bandolier::Pool;
///
/// let pool = Pool::new(|| 0_u32);
/// std::thread::scope(|scope| {
///     for id in 0..4 {
///         let spawner = pool.spawner();
///         scope.spawn(move || spawner.spawn(|object| *object = id));
///     }
/// });
/// assert_eq!(pool.pin().iter().map(|(_, id)| id).sum::<u32>(), 6);
/// ```
pub struct Spawner<T, E = NoEvent> {
    /// It is invariant in `T` and `E`, through the closures and the storage alike.
    shared: Counted<Shared<T, E>>,
}

// SAFETY: a spawner reaches an object only while it is that object's one owner, which moves objects
// between threads but never shares them. Events are both moved and shared. All else that it reaches
// is atomic, behind a lock, or a closure that is `Send + Sync`.
unsafe impl<T: Send, E: Send + Sync> Send for Spawner<T, E> {}
// SAFETY: the same bounds as for `Send`, since a thread with a reference can clone it.
unsafe impl<T: Send, E: Send + Sync> Sync for Spawner<T, E> {}

// A pool is consistent after any panic, and drops an object that a hook has left half done.
impl<T, E> UnwindSafe for Spawner<T, E> {}
impl<T, E> RefUnwindSafe for Spawner<T, E> {}
impl<T, E> Unpin for Spawner<T, E> {}

impl<T, E> Spawner<T, E> {
    /// Allocates a pool around the store that `store` makes. The closure is given the pool's
    /// address, and must pass that to the store, so that a lease can find its way back.
    fn with_store(
        store: impl FnOnce(Home) -> Result<Store<T>, Error>,
        closures: TryArc<Closures<T, E>>,
        is_deterministic: bool,
    ) -> Result<Self, Error> {
        let ordered = is_deterministic.then(Ordered::new).transpose()?;
        let shared = Counted::new(|home| {
            let core = Core::new(store(home)?, ordered);
            Ok(Shared { core, closures })
        })?;
        Ok(Self { shared })
    }

    pub(crate) fn new(
        options: Options,
        growth: Growth,
        closures: Closures<T, E>,
    ) -> Result<Self, Error> {
        let store = |home| Store::new(options, growth, home);
        Self::with_store(store, TryArc::new(closures)?, options.deterministic)
    }

    /// The spawner of a new pool with the same settings and closures, and nothing in it.
    pub(crate) fn empty_twin(&self) -> Result<Self, Error> {
        let (store, closures) = (&self.core().store, self.shared.closures.clone());
        Self::with_store(
            |home| store.empty_twin(home),
            closures,
            store.is_deterministic(),
        )
    }

    /// The spawner that `lease` came from, without counting another user.
    ///
    /// # Safety
    ///
    /// It must have come from a `Spawner<T, E>`, and the pool must have a user meanwhile.
    #[inline]
    pub(crate) unsafe fn of(lease: &RawLease<T>) -> ManuallyDrop<Self> {
        // SAFETY: `with_store` gave the store the address of `shared` as its home, and the caller
        // vouches for a user.
        let shared = unsafe { Counted::at(lease.home()) };
        ManuallyDrop::new(Self { shared })
    }

    #[inline]
    pub(crate) fn core(&self) -> &Core<T, E> {
        &self.shared.core
    }

    /// The heap memory that the pool itself holds: its pages of objects, their bookkeeping, and its
    /// timers. It leaves out whatever the objects, the events and the closures own.
    ///
    /// It is exact when no other call is in progress, and takes time in proportion to the threads.
    /// [`Pool::trim`](crate::Pool::trim) brings it down.
    #[must_use]
    pub fn allocated_bytes(&self) -> usize {
        let Core { store, timers } = self.core();
        Counted::<Shared<T, E>>::BYTES + store.allocated_bytes() + timers.allocated_bytes()
    }

    /// Drops what is left in the pool and frees it, unless a hook keeps a clone of this spawner.
    ///
    /// # Safety
    ///
    /// This must be the pool's only user, and must not be used again.
    #[cold]
    unsafe fn close(&self) {
        let mut panic = FirstPanic::default();
        // SAFETY: we are the only user at the start, and again whenever `leave` says so. A sweep
        // that finds nothing runs no user code, so nothing can have cloned a spawner since.
        unsafe {
            while self.core().store.sweep(self, &mut panic) {
                if !self.shared.leave() {
                    return panic.resume();
                }
            }
            panic.catch(|| self.shared.destroy());
        }
        panic.resume();
    }
}

// SAFETY: `Create::fill` initialises its place if it succeeds.
unsafe impl<T, E> Hooks<T> for Spawner<T, E> {
    fn create(&self, index: u32, place: &mut MaybeUninit<T>) -> Result<(), Error> {
        let create = self.shared.closures.create.as_ref();
        (create.expect("a by-value store creates nothing")).fill(index, place)
    }

    #[inline]
    fn on_acquire(&self, object: &mut T) {
        if let Some(hook) = &self.shared.closures.on_acquire {
            hook(object);
        }
    }

    #[inline]
    fn on_release(&self, object: &mut T, reason: EndReason, key: Option<Key>) {
        if let Some(hook) = &self.shared.closures.on_release {
            let end = End {
                reason,
                handle: key.map(Handle::new),
                spawner: self,
            };
            hook(object, end);
        }
    }

    fn prefetch(&self, indices: &[u32]) -> bool {
        self.core().timers.prefetch_deadlines(indices);
        (self.shared.closures.create.as_ref()).is_some_and(|create| create.prefetch(indices))
    }

    #[inline]
    fn ready(&self, object: &mut T) -> bool {
        self.shared
            .closures
            .ready
            .as_ref()
            .is_none_or(|gate| gate(object))
    }
}

impl<T, E> Clone for Spawner<T, E> {
    #[inline]
    fn clone(&self) -> Self {
        let shared = self.shared.clone();
        Self { shared }
    }
}

impl<T, E> Drop for Spawner<T, E> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `self` is not used again, and `leave` has said whether it is the only user.
        unsafe {
            if self.shared.leave() {
                self.close();
            }
        }
    }
}

impl<T, E> fmt::Debug for Spawner<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner")
            .field("closed", &self.core().store.is_closed())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
