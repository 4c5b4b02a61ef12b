//! The logical state of a pool, and the calls that take and load it.

#[cfg(feature = "serde")]
mod check;
#[cfg(feature = "serde")]
mod form;
#[cfg(feature = "serde")]
mod pools;
#[cfg(feature = "serde")]
mod stored;

use std::ops::Range;
use std::ptr::NonNull;
use std::time::Duration;
use std::{fmt, iter, thread};

use crate::raw::util::memory::in_own_frame;
use crate::raw::{self, FirstPanic, Loader, Purpose, Saver};
use crate::spawner::Core;
use crate::{Error, NoEvent, timer};

/// A pool's live objects, handles, clock and timers, from
/// [`Pool::snapshot`](crate::Pool::snapshot).
///
/// [`Builder::build_from`](crate::Builder::build_from) makes a new pool of it, and
/// [`Pool::restore`](crate::Pool::restore) takes a deterministic pool back to it.
///
/// With the `serde` feature it can be stored, in a form that every later version of this crate
/// reads on any platform. Deserialising checks everything, and its error names what is wrong.
/// It refuses a number out of range, a slot that is named twice, a timer with no live object and a
/// later version. Each listed slot, object and invoke takes at least a byte, and the others cost
/// nothing until they are used, so a short input cannot ask for much memory.
#[derive(Clone)]
pub struct Snapshot<T, E = NoEvent> {
    pub(crate) saved: Saved,
    /// In the order of their slots.
    pub(crate) objects: Vec<T>,
    /// One for each saved invoke.
    pub(crate) events: Vec<E>,
}

impl<T, E> Snapshot<T, E> {
    /// An empty snapshot, which is incomplete until it is written.
    pub(crate) fn blank() -> Self {
        Self {
            saved: Saved::default(),
            objects: Vec::new(),
            events: Vec::new(),
        }
    }

    /// Splits off a loader that moves the objects and events into a pool which has none.
    pub(crate) fn into_mover(self) -> (Saved, impl Loader) {
        let mover = (Mover::new(self.objects), Mover::new(self.events));
        (self.saved, mover)
    }

    /// The time on the pool's clock when it was taken.
    #[must_use]
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.saved.timers.now)
    }
}

impl<T: Clone, E: Clone> Snapshot<T, E> {
    /// Overwrites this with the state of a pool.
    ///
    /// # Safety
    ///
    /// The pool must be for these types, and this thread must be allowed to read its live objects.
    pub(crate) unsafe fn take_clones(
        &mut self,
        core: &Core,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let saver = &mut (&mut self.objects, &mut self.events);
        // SAFETY: passed on to the caller.
        unsafe { self.saved.take(core, purpose, saver) }?;
        self.objects.truncate(self.saved.slots.objects);
        self.events.truncate(self.saved.timers.invokes.len());
        Ok(())
    }

    /// A loader that clones its objects and events.
    pub(crate) fn cloner(&self) -> impl Loader {
        (&self.objects[..], &self.events[..])
    }
}

impl<T, E> fmt::Debug for Snapshot<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("now", &self.now())
            .field("salt", &self.saved.salt)
            .field("objects", &self.objects.len())
            .field("timers", &self.saved.timers.entries.len())
            .finish_non_exhaustive()
    }
}

/// The part of a snapshot that does not depend on its types: all but its objects and events.
#[derive(Clone, Default)]
pub(crate) struct Saved {
    pub(crate) salt: u32,
    /// Whether it is of a deterministic pool.
    pub(crate) is_deterministic: bool,
    /// A save of version 1 has none.
    #[cfg(feature = "serde")]
    settings: Option<form::Settings>,
    /// Whether both images are valid. They are not while they are being written.
    is_whole: bool,
    pub(crate) slots: raw::Image,
    pub(crate) timers: timer::Image,
}

impl Saved {
    fn check_whole(&self) -> Result<(), Error> {
        if !self.is_whole {
            return Err(Error::SnapshotIncomplete);
        }
        Ok(())
    }

    /// Overwrites this with the state of a pool. It returns a guard, which keeps the objects and events
    /// that `saver` was shown from being changed or freed.
    ///
    /// # Safety
    ///
    /// `saver` must be for the pool's types, and this thread must be allowed to read its live objects.
    pub(crate) unsafe fn take<'a>(
        &mut self,
        core: &'a Core,
        purpose: Purpose,
        saver: &mut dyn Saver,
    ) -> Result<impl Sized + use<'a>, Error> {
        let store = &core.store;
        let mut driver = core.drive();
        if purpose == Purpose::Duplicate && !store.options.deterministic {
            // The order of the dead records decides which ids come next, and an image keeps none.
            driver.free_dead();
        }
        let frozen = store.freeze();
        #[cfg(feature = "serde")]
        self.settings.replace(form::Settings::of(store));
        self.salt = store.options.salt;
        self.is_deterministic = store.options.deterministic;
        self.is_whole = false;
        if purpose == Purpose::Duplicate {
            store.straighten(&store.local());
            driver.return_spares();
        }
        let pin = store.pin();
        store.save_words(&pin, &mut self.slots, purpose)?;
        // SAFETY: the store stays frozen and pinned, being the driver keeps handlers away, and the rest
        // is passed on to the caller.
        unsafe {
            driver.save((&mut self.slots, &mut self.timers), saver)?;
            store.save_objects(&mut self.slots, saver)?;
        }
        self.is_whole = true;
        Ok((pin, frozen, driver))
    }

    /// Takes a deterministic pool back to this.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load), but the pool may be of any kind.
    pub(crate) unsafe fn restore(&self, core: &Core, loader: &mut dyn Loader) -> Result<(), Error> {
        if !core.store.options.deterministic {
            return Err(Error::NotDeterministic);
        }
        // SAFETY: it is deterministic, and the rest is passed on to the caller.
        unsafe { self.load(core, loader, 0) }
    }

    /// Loads this into a pool. An error leaves the pool as it was, unless it comes from the user's code.
    ///
    /// # Safety
    ///
    /// The pool must be deterministic, or new and unshared, and no view or hold may be using it.
    /// `loader` must have the objects and events that were saved with this, and be for the pool's types.
    pub(crate) unsafe fn load(
        &self,
        core: &Core,
        loader: &mut dyn Loader,
        prewarm: u32,
    ) -> Result<(), Error> {
        let store = &core.store;
        self.check_whole()?;
        if self.salt != store.options.salt
            || self.slots.first_generation != store.options.first_generation
        {
            return Err(Error::SaltMismatch);
        }
        let mut panic = FirstPanic::default();
        let result = {
            let mut driver = core.drive();
            let _frozen = store.freeze();
            // SAFETY: the images are valid, the store is frozen or unshared, and being the driver keeps
            // handlers away. A deterministic pool has no spare records.
            unsafe {
                let plan = store.plan_load(&self.slots, prewarm)?;
                driver.plan_load(&self.slots, &self.timers)?;
                let result = store.load(&plan, loader, &mut panic);
                driver.load(&self.timers, loader, &mut panic);
                result
            }
        };
        store.wake(usize::MAX);
        // A second panic would abort the process, so it is not resumed.
        let is_swallowed = panic.has_caught() && thread::panicking();
        panic.resume();
        if is_swallowed {
            Err(Error::Panicked)
        } else {
            result
        }
    }
}

/// Clones neighbouring values into these positions of `saved`. It overwrites the elements that are
/// there, and appends the rest.
///
/// # Safety
///
/// They must be of type `X`, and the caller must be allowed to read them.
unsafe fn save_clones<X: Clone>(
    saved: &mut Vec<X>,
    first: NonNull<u8>,
    positions: Range<usize>,
) -> Result<(), Error> {
    // SAFETY: the caller vouches for them.
    let values: &[X] =
        unsafe { NonNull::slice_from_raw_parts(first.cast(), positions.len()).as_ref() };
    let earlier = &mut saved[positions.start..];
    let (over, beyond) = values.split_at(values.len().min(earlier.len()));
    in_own_frame::<X>(|| earlier[..over.len()].clone_from_slice(over));
    (saved.try_reserve(beyond.len())).map_err(Error::out_of_memory)?;
    for value in beyond {
        // SAFETY: there is room for it, and it is counted only once it is written.
        unsafe {
            load_clone(NonNull::from(saved.spare_capacity_mut()).cast(), value);
            saved.set_len(saved.len() + 1);
        }
    }
    Ok(())
}

/// Clones straight into a place, so that a large object is on the stack at most once.
///
/// # Safety
///
/// `place` must be valid for a write of an `X`.
#[inline]
unsafe fn load_clone<X: Clone>(place: NonNull<u8>, value: &X) {
    // SAFETY: passed on to the caller.
    in_own_frame::<X>(|| unsafe { place.cast::<X>().as_ptr().write(value.clone()) });
}

impl<T: Clone, E: Clone> Saver for (&mut Vec<T>, &mut Vec<E>) {
    unsafe fn save_objects(
        &mut self,
        first: NonNull<u8>,
        positions: Range<usize>,
    ) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe { save_clones(self.0, first, positions) }
    }

    unsafe fn save_event(&mut self, event: NonNull<u8>, position: usize) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe { save_clones(self.1, event, position..position + 1) }
    }
}

// SAFETY: `load_clone` writes its place, unless `clone` panics first.
unsafe impl<T: Clone, E: Clone> Loader for (&[T], &[E]) {
    unsafe fn load_over(&mut self, first: NonNull<u8>, positions: &mut Range<usize>) {
        let saved = &self.0[positions.clone()];
        // SAFETY: the caller vouches for them.
        let objects: &mut [T] =
            unsafe { NonNull::slice_from_raw_parts(first.cast(), saved.len()).as_mut() };
        for (object, saved) in iter::zip(objects, saved) {
            positions.start += 1;
            in_own_frame::<T>(|| object.clone_from(saved));
        }
    }

    unsafe fn load_new(
        &mut self,
        place: NonNull<u8>,
        position: usize,
        _: &dyn Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe { load_clone(place, &self.0[position]) };
        Ok(())
    }

    unsafe fn load_event(&mut self, place: NonNull<u8>, position: usize) {
        // SAFETY: passed on to the caller.
        unsafe { load_clone(place, &self.1[position]) };
    }
}

/// Hands values over in the order of their positions.
struct Mover<X> {
    /// Those that have yet to be moved, in reverse, so that the next is at the end.
    rest: Vec<X>,
    total: usize,
}

impl<X> Mover<X> {
    fn new(mut rest: Vec<X>) -> Self {
        rest.reverse();
        let total = rest.len();
        Self { rest, total }
    }

    /// Moves the value at `position` to `place`, and drops those before it that were skipped.
    ///
    /// # Safety
    ///
    /// `place` must be valid for a write of an `X`.
    unsafe fn move_to(&mut self, place: NonNull<u8>, position: usize) {
        let last = self.total - position - 1;
        self.rest.truncate(last + 1);
        // SAFETY: the vector forgets the value that is copied out of it.
        unsafe {
            NonNull::from(&self.rest[last]).copy_to_nonoverlapping(place.cast(), 1);
            self.rest.set_len(last);
        }
    }
}

// SAFETY: `move_to` writes its place, unless it panics first.
unsafe impl<T, E> Loader for (Mover<T>, Mover<E>) {
    unsafe fn load_over(&mut self, _: NonNull<u8>, _: &mut Range<usize>) {
        unreachable!("the pool has no objects");
    }

    unsafe fn load_new(
        &mut self,
        place: NonNull<u8>,
        position: usize,
        _: &dyn Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe { self.0.move_to(place, position) };
        Ok(())
    }

    unsafe fn load_event(&mut self, place: NonNull<u8>, position: usize) {
        // SAFETY: passed on to the caller.
        unsafe { self.1.move_to(place, position) };
    }
}
