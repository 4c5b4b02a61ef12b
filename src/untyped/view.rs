//! Finding live objects.

use std::fmt;
use std::ptr::{self, NonNull};

use super::{Handle, Pool};
use crate::raw::{Scan, Store, StorePin};

/// As [`crate::View`]. No object whose address it gives is reclaimed while it exists.
pub struct View<'a> {
    store: &'a Store,
    pin: StorePin<'a>,
}

/// A pass, or a part of one.
pub struct Walk<'a> {
    store: &'a Store,
    /// Only its slots are used. Its addresses are those that objects of no size would have.
    scan: Scan<'a, ()>,
}

/// Neighbouring slots that were all found live, and whose objects lie side by side.
#[derive(Debug)]
pub struct Run {
    /// The index of the first.
    pub first: u32,
    /// How many there are.
    pub len: u32,
    /// The first object.
    pub objects: NonNull<u8>,
    /// The distance between two objects.
    pub stride: usize,
    /// Their state words, which are atomics that stay as long as the pool.
    pub words: *const u32,
}

impl Pool {
    /// As [`crate::Pool::pin`].
    #[inline]
    pub fn pin(&self) -> View<'_> {
        let store = &self.core().store;
        let pin = store.pin_view();
        View { store, pin }
    }
}

impl View<'_> {
    /// The object, if it is live.
    #[inline]
    pub fn get(&self, handle: Handle) -> Option<NonNull<u8>> {
        let slot = self.store.slots.get(handle.key.index())?;
        slot.live_word(handle.key)?;
        // SAFETY: it is this store's, and was found live under our pin.
        Some(unsafe { self.store.object(slot) })
    }

    /// Begins a pass, and cuts it into `parts` walks over equal ranges of slots.
    pub fn split(&self, parts: usize) -> impl Iterator<Item = Walk<'_>> {
        let store = self.store;
        let mut rest = self.pin.scan();
        (1..=parts).rev().map(move |left| {
            let scan = rest.split_off(rest.untouched().div_ceil(left));
            Walk { store, scan }
        })
    }
}

impl Walk<'_> {
    /// The next objects that lie side by side, all at once.
    #[inline]
    pub fn next_run(&mut self) -> Option<Run> {
        let store = self.store;
        let slots = self.scan.next_long_run()?;
        let first = store.slots.get(slots.start)?;
        Some(Run {
            first: slots.start,
            len: slots.len() as u32,
            // SAFETY: it was found live under the pin that the scan borrows.
            objects: unsafe { store.object(first) },
            stride: store.slots.shape.stride,
            words: ptr::from_ref(first.word()).cast(),
        })
    }
}

impl Iterator for Walk<'_> {
    type Item = (Handle, NonNull<u8>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, _) = self.scan.next()?;
        let slot = self.store.slots.get(key.index())?;
        // SAFETY: it was found live under the pin that the scan borrows.
        Some((Handle::new(key), unsafe { self.store.object(slot) }))
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").finish_non_exhaustive()
    }
}

impl fmt::Debug for Walk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walk").finish_non_exhaustive()
    }
}
