//! Saving and loading objects as bytes.

use std::ops::Range;
use std::ptr::NonNull;
use std::{fmt, slice};

use super::{Objects, Pool, Settings};
use crate::Error;
use crate::raw::util::heap::Vec;
use crate::raw::{Loader, Purpose, Saver, Shape};
use crate::snapshot::Saved;

/// As [`crate::Snapshot`]. It serialises as one of `()`, and so without its [bytes](Self::bytes).
#[derive(Default)]
pub struct Snapshot {
    saved: Saved,
    /// It is 0 unless the snapshot is whole.
    object_size: usize,
    /// `object_size` bytes for each saved object.
    bytes: Vec<u8>,
    /// One for each saved invoke.
    events: Vec<u64>,
}

impl Snapshot {
    /// Puts a snapshot together from what has been stored. It gives [`Error::SnapshotIncomplete`] unless
    /// `object_size` is above 0, and `bytes` has that many for each object.
    pub fn from_parts(
        rest: crate::Snapshot<(), u64>,
        object_size: usize,
        bytes: &[u8],
    ) -> Result<Self, Error> {
        if object_size == 0 || object_size.checked_mul(rest.objects.len()) != Some(bytes.len()) {
            return Err(Error::SnapshotIncomplete);
        }
        let mut whole = Self {
            saved: rest.saved,
            object_size,
            ..Self::default()
        };
        whole.bytes.try_extend(bytes.iter().copied())?;
        whole.events.try_extend(rest.events.into_iter())?;
        Ok(whole)
    }

    /// How many objects [`from_parts`](Self::from_parts) needs the bytes of.
    pub fn objects_in(rest: &crate::Snapshot<(), u64>) -> usize {
        rest.objects.len()
    }

    /// The bytes of each object, or 0 if it is new or its last save has failed.
    pub fn object_size(&self) -> usize {
        self.object_size
    }

    /// The objects, in the order of their slots.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Loading it creates objects only below this index, or where the pool has had some.
    pub fn slots(&self) -> u32 {
        self.saved.slots.len()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Snapshot {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.saved).write(std::iter::repeat(()), &self.events, serializer)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

impl Pool {
    /// As [`crate::Pool::snapshot_into`], with the first `object_size` bytes of each object.
    ///
    /// # Safety
    ///
    /// Each object must start with that many initialised bytes, and nobody may be writing one that is
    /// live or pending.
    pub unsafe fn save(&self, snapshot: &mut Snapshot, object_size: usize) -> Result<(), Error> {
        snapshot.object_size = 0;
        snapshot.bytes.clear();
        snapshot.events.clear();
        let saver = &mut Saving {
            bytes: &mut snapshot.bytes,
            events: &mut snapshot.events,
            size: object_size,
            stride: self.core().store.slots.shape.stride,
        };
        // SAFETY: the saver has this pool's stride and events, and the rest is passed on to the caller.
        unsafe { snapshot.saved.take(self.core(), Purpose::Snapshot, saver) }?;
        snapshot.object_size = object_size;
        Ok(())
    }

    /// As [`crate::Pool::restore`]. A slot for which `create` fails is left vacant, and the rest is
    /// restored.
    ///
    /// # Safety
    ///
    /// An object must have room for those of the snapshot, and be one that can be overwritten with
    /// them. No view of the pool may exist at any time during the call.
    pub unsafe fn restore(&self, snapshot: &Snapshot) -> Result<(), Error> {
        let loader = &mut Loading::new(snapshot, self.core().store.slots.shape)?;
        // SAFETY: the loader has that snapshot's objects, and the rest is passed on to the caller.
        unsafe { (snapshot.saved).restore(self.core(), loader) }
    }

    /// As [`Builder::build_from`](crate::Builder::build_from).
    ///
    /// # Safety
    ///
    /// As for [`restore`](Self::restore).
    pub unsafe fn build_from(
        settings: Settings,
        objects: Objects,
        snapshot: &Snapshot,
    ) -> Result<Self, Error> {
        let loader = &mut Loading::new(snapshot, objects.shape)?;
        // SAFETY: as in `build` for the hooks, and as in `restore` for the loader.
        unsafe {
            let settings = settings.for_untyped(objects.shape, objects.hooks);
            settings.build_through(&snapshot.saved, loader).map(Self)
        }
    }
}

struct Saving<'a> {
    bytes: &'a mut Vec<u8>,
    events: &'a mut Vec<u64>,
    size: usize,
    stride: usize,
}

impl Saver for Saving<'_> {
    unsafe fn save_objects(
        &mut self,
        first: NonNull<u8>,
        positions: Range<usize>,
    ) -> Result<(), Error> {
        let (count, len) = pieces(positions.len(), self.size, self.stride);
        for offset in (0..count).map(|piece| piece * self.stride) {
            // SAFETY: the caller vouches for the objects, and that of `save` for their bytes.
            let bytes = unsafe { slice::from_raw_parts(first.add(offset).as_ptr(), len) };
            self.bytes.try_extend(bytes.iter().copied())?;
        }
        Ok(())
    }

    unsafe fn save_event(&mut self, event: NonNull<u8>, _: usize) -> Result<(), Error> {
        // SAFETY: the caller vouches for it, and the events are numbers.
        self.events.try_push(unsafe { event.cast().read() })
    }
}

/// How to copy `size` bytes of each of `count` neighbouring objects: the number of copies, which start a
/// stride apart, and the bytes in each. Objects with no gap between them take one copy.
fn pieces(count: usize, size: usize, stride: usize) -> (usize, usize) {
    match size == stride {
        true => (1, count * size),
        false => (count, size),
    }
}

struct Loading<'a> {
    snapshot: &'a Snapshot,
    stride: usize,
}

impl<'a> Loading<'a> {
    fn new(snapshot: &'a Snapshot, Shape { stride, .. }: Shape) -> Result<Self, Error> {
        match snapshot.object_size {
            0 => Err(Error::SnapshotIncomplete),
            _ => Ok(Self { snapshot, stride }),
        }
    }
}

// SAFETY: `load_new` succeeds only if `create` has, and then cannot fail, since a whole snapshot has bytes
// for each position. `load_event` writes its place.
unsafe impl Loader for Loading<'_> {
    unsafe fn load_over(&mut self, first: NonNull<u8>, positions: &mut Range<usize>) {
        let size = self.snapshot.object_size;
        let saved = &self.snapshot.bytes[positions.start * size..positions.end * size];
        let (count, len) = pieces(positions.len(), size, self.stride);
        positions.start = positions.end;
        for piece in 0..count {
            let from = NonNull::from(&saved[piece * len..][..len]).cast();
            // SAFETY: the objects are ours to write, and the caller of `restore` vouches for their size.
            unsafe { (first.add(piece * self.stride)).copy_from_nonoverlapping(from, len) };
        }
    }

    unsafe fn load_new(
        &mut self,
        place: NonNull<u8>,
        position: usize,
        create: &dyn Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        create()?;
        // SAFETY: there is an object now, and the place is ours.
        unsafe { self.load_over(place, &mut (position..position + 1)) };
        Ok(())
    }

    unsafe fn load_event(&mut self, place: NonNull<u8>, position: usize) {
        // SAFETY: passed on to the caller. The events are numbers.
        unsafe { place.cast().write(self.snapshot.events[position]) };
    }
}
