//! What the C library needs beyond the public API.
//!
//! This is not for other programs: it may change in any version, so `bandolier-c` depends on an
//! exact one. In the C library a pooled value only points to the real object, whose size is known
//! at run time and whose place follows from its slot's index.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};
use std::ptr::NonNull;
use std::time::Duration;

use crate::iter::Iter;
use crate::raw::util::memory;
use crate::raw::{self, Loader, PAGE, Phase, Purpose, Saver};
use crate::snapshot::{load_clone, save_clones};
use crate::{Builder, Due, Error, Handle, Lease, Pool, Snapshot};

pub use crate::raw::{GENERATION_SHIFT, NOT_LIVE};

/// As [`Builder::new`], with a factory that is told the slot's index and may fail.
///
/// No two values that exist at the same time were made for one index. The error goes to the call
/// that needed the value, and is [`Error::OutOfMemory`] or [`Error::CreateFailed`].
///
/// `prefetch` is given the indices of slots that this thread will soon acquire, and that are
/// probably not in the processor's cache. It must not use the pool.
pub fn builder<T, E>(
    create: impl Fn(u32) -> Result<T, Error> + Send + Sync + 'static,
    prefetch: impl Fn(&[u32]) + Send + Sync + 'static,
) -> Builder<T, E>
where
    T: Send + 'static,
    E: Clone + PartialEq + Send + Sync + 'static,
{
    Builder::by_index(create, prefetch)
}

/// Prefetches a cache line, on x86-64 only. The address need not be valid.
#[inline(always)]
pub fn prefetch<X>(address: *const X) {
    memory::prefetch(address);
}

/// The index of a lease's slot. Unlike asking for its handle, this does not make returning it
/// slower.
#[inline]
#[must_use]
pub fn index_of<T, E>(lease: &Lease<'_, T, E>) -> u32 {
    Lease::index(lease)
}

/// As [`Lease::publish`] or [`Lease::publish_for`], with an error in place of the panic.
#[inline]
pub fn publish<T, E>(
    lease: Lease<'_, T, E>,
    lifespan: Option<Duration>,
) -> Result<Handle<T>, Error> {
    lease.try_publish(lifespan)
}

/// Whether this thread can advance, save or restore the pool without a panic.
#[must_use]
pub fn can_advance<T, E>(pool: &Pool<T, E>) -> bool {
    pool.core().can_advance()
}

/// As [`Pool::advance`], for any pool. If it has ever had an invoke, the timers fire in order.
pub fn advance<T, E>(pool: &Pool<T, E>, step: Duration) {
    pool.core().drive().advance(step);
}

/// As [`Pool::advance_with`], with a handler that can *pause* the advance, by breaking.
///
/// The clock then stays at that deadline. A `step` of zero resumes a paused advance, and treats the
/// timers that this thread has set meanwhile as if the handler had set them. Any other advance also
/// covers the rest of the paused one, as does any advance after a snapshot.
#[inline]
pub fn advance_in_parts<T, E>(
    pool: &Pool<T, E>,
    step: Duration,
    handler: impl FnMut(&T, Due<'_, T, E>) -> ControlFlow<()>,
) {
    // SAFETY: it goes to this pool's driver.
    pool.core()
        .drive()
        .advance_in_parts(step, &mut unsafe { pool.reading(handler) });
}

/// The number of slots in a page.
pub const PAGE_LEN: usize = PAGE as usize;

/// Neighbouring slots that were all found live.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The index of the first.
    pub first: u32,
    /// How many there are.
    pub len: u32,
    /// Their state words, which are atomics that stay as long as the pool. Those of a page lie side
    /// by side.
    pub words: *const u32,
}

/// Takes the next run, as [`Runs`](crate::iter::Runs) would yield it, out of an iterator. The run
/// has at most `most(first)` slots, where `first` is its first index. `most` must not return 0.
#[inline]
pub fn next_run<T>(iter: &mut Iter<'_, T>, most: impl Fn(u32) -> usize) -> Option<Run> {
    let run = iter.next_run(most)?;
    Some(Run {
        first: run.first,
        len: run.words.len() as u32,
        words: run.words.as_ptr().cast(),
    })
}

/// Saves and loads objects through a closure that keeps them outside the snapshot, which records
/// only their number.
struct Outside<T, F, Events> {
    objects: F,
    events: Events,
    object: PhantomData<fn(T)>,
}

impl<T, F, Events> Outside<T, F, Events> {
    fn new(objects: F, events: Events) -> Self {
        let object = PhantomData;
        Self {
            objects,
            events,
            object,
        }
    }
}

impl<T, E: Clone, F: FnMut(&[T]) -> Result<(), Error>> Saver for Outside<T, F, &mut Vec<E>> {
    unsafe fn save_objects(
        &mut self,
        first: NonNull<u8>,
        positions: Range<usize>,
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches for them.
        (self.objects)(unsafe {
            NonNull::slice_from_raw_parts(first.cast(), positions.len()).as_ref()
        })
    }

    unsafe fn save_event(&mut self, event: NonNull<u8>, position: usize) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe { save_clones(self.events, event, position..position + 1) }
    }
}

// SAFETY: `load_new` succeeds only if `create` has. If the closure unwinds, that value is dropped on
// the way.
unsafe impl<T, E: Clone, F: FnMut(Option<&mut T>)> Loader for Outside<T, F, &[E]> {
    unsafe fn load_over(&mut self, first: NonNull<u8>, positions: &mut Range<usize>) {
        for (offset, _) in positions.enumerate() {
            // SAFETY: the caller vouches for them.
            (self.objects)(Some(unsafe { first.cast::<T>().add(offset).as_mut() }));
        }
    }

    unsafe fn load_new(
        &mut self,
        place: NonNull<u8>,
        _: usize,
        create: &dyn Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        create().inspect_err(|_| (self.objects)(None))?;
        // SAFETY: `create` has initialised the place, which is valid for a write.
        unsafe {
            let mut value = place.cast::<T>().read();
            (self.objects)(Some(&mut value));
            place.cast().write(value);
        }
        Ok(())
    }

    unsafe fn load_event(&mut self, place: NonNull<u8>, position: usize) {
        // SAFETY: passed on to the caller.
        unsafe { load_clone(place, &self.events[position]) };
    }
}

/// A snapshot that is [incomplete](Error::SnapshotIncomplete) until it is written.
#[must_use]
pub fn blank_snapshot<E>() -> Snapshot<(), E> {
    Snapshot::blank()
}

/// How many objects a snapshot has saved.
#[must_use]
pub fn saved_objects<E>(snapshot: &Snapshot<(), E>) -> usize {
    snapshot.saved.slots.objects
}

/// How many slots a snapshot has.
#[must_use]
pub fn saved_slots<E>(snapshot: &Snapshot<(), E>) -> u32 {
    snapshot.saved.slots.len()
}

/// Whether loading a snapshot leaves a slot without a value.
#[must_use]
pub fn is_vacant<E>(snapshot: &Snapshot<(), E>, index: u32) -> bool {
    snapshot.saved.slots.word(index).phase() == Some(Phase::Vacant)
}

/// As [`Pool::snapshot_into`]. `save` is shown the objects in the order of their slots, neighbours
/// together.
pub fn snapshot_into<T, E: Clone>(
    pool: &Pool<T, E>,
    snapshot: &mut Snapshot<(), E>,
    save: impl FnMut(&[T]) -> Result<(), Error>,
) -> Result<(), Error> {
    let Snapshot {
        saved,
        objects,
        events,
    } = snapshot;
    // SAFETY: the saver is for the pool's types, and `&Pool` lets us read the live objects.
    unsafe {
        saved.take(
            pool.core(),
            Purpose::Snapshot,
            &mut Outside::new(save, &mut *events),
        )
    }?;
    objects.resize(saved.slots.objects, ());
    events.truncate(saved.timers.invokes.len());
    Ok(())
}

/// As [`Pool::restore`]. `load` is shown a value for each saved object, in the order of their
/// slots.
///
/// If the factory fails, it is shown `None`. That slot is left vacant, and the rest is restored.
///
/// # Safety
///
/// No view or hold of the pool may exist at any time during the call.
pub unsafe fn restore<T, E: Clone>(
    pool: &Pool<T, E>,
    snapshot: &Snapshot<(), E>,
    load: impl FnMut(Option<&mut T>),
) -> Result<(), Error> {
    // SAFETY: the loader is for the pool's types, and the rest is passed on to the caller.
    unsafe { (snapshot.saved).restore(pool.core(), &mut Outside::new(load, &snapshot.events[..])) }
}

/// As [`Builder::build_from`], with `load` as for [`restore`].
pub fn build_from<T, E: Clone>(
    builder: Builder<T, E>,
    snapshot: &Snapshot<(), E>,
    load: impl FnMut(Option<&mut T>),
) -> Result<Pool<T, E>, Error> {
    // SAFETY: the loader is for the builder's types.
    unsafe {
        builder.build_through(
            &snapshot.saved,
            &mut Outside::new(load, &snapshot.events[..]),
        )
    }
}

/// An array that any thread can read or extend without a lock, and whose elements never move.
pub struct Table<X, const PAGE_BYTES: usize>(raw::Table<X, PAGE_BYTES>, PhantomData<*mut X>);

// SAFETY: it owns its elements. The marker makes it invariant, since `&self` can add one.
unsafe impl<X: Send, const PAGE_BYTES: usize> Send for Table<X, PAGE_BYTES> {}
// SAFETY: shared, it gives `&X`, and lets one thread make an element that another drops.
unsafe impl<X: Send + Sync, const PAGE_BYTES: usize> Sync for Table<X, PAGE_BYTES> {}

impl<X: Default, const PAGE_BYTES: usize> Table<X, PAGE_BYTES> {
    /// Element `index`, if the table reaches that far.
    #[inline]
    pub fn get(&self, index: u32) -> Option<&X> {
        self.0.get(index)
    }

    /// Element `index`, after adding default elements up to there if need be.
    #[inline]
    pub fn get_or_grow(&self, index: u32) -> Result<&X, Error> {
        self.0.get_or_grow(index, || 0)
    }

    /// The heap memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        self.0.allocated_bytes()
    }
}

impl<X, const PAGE_BYTES: usize> Default for Table<X, PAGE_BYTES> {
    fn default() -> Self {
        Self(raw::Table::default(), PhantomData)
    }
}

impl<X, const PAGE_BYTES: usize> fmt::Debug for Table<X, PAGE_BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").finish_non_exhaustive()
    }
}
