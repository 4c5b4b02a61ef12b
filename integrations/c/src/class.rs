//! What the objects of one pool have in common: their layout, their callbacks and the counters of their leases.
//!
//! Rust reaches an object through raw pointers only.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr::NonNull;

use bandolier::Error;
use bandolier::untyped::{Lease, Objects, Table};

use crate::boundary::{Result, ensure};
use crate::options::{bandolier_end, bandolier_options};
use crate::status::*;
use crate::ticket::Counter;

pub(crate) struct Class {
    options: bandolier_options,
    /// Its size is the distance between two objects.
    layout: Layout,
    /// For the leases of each slot that has had an object. They stay when `trim` takes that.
    counters: Table<Counter, 4096>,
    /// For one lease at a time of each of the first threads. In a large pool, a slot's own counter is a
    /// cache miss for each spawn.
    near: [Near; 32],
}

/// It has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct Near(Counter);

// SAFETY: the only field that is not `Sync` is the user pointer, which is just handed to callbacks. The
// contract lets those run on any thread, and overlap.
unsafe impl Sync for Class {}

impl Class {
    /// # Safety
    ///
    /// The callbacks in `options` keep the contract for as long as the class exists.
    pub(crate) unsafe fn new(options: bandolier_options) -> Result<Self> {
        ensure(options.object_size != 0, BANDOLIER_BAD_SIZE)?;
        ensure(
            options.object_align.is_power_of_two(),
            BANDOLIER_BAD_ALIGNMENT,
        )?;
        let layout = Layout::from_size_align(options.object_size, options.object_align)
            .map_err(|_| BANDOLIER_BAD_SIZE)?;
        Ok(Self {
            options,
            layout: layout.pad_to_align(),
            counters: Table::default(),
            near: Default::default(),
        })
    }

    /// The class as the core takes it. It sets only the hooks that have a callback, because a pool without
    /// them is faster. For the same reason `on_acquire` is left to [`acquire`](Self::acquire).
    pub(crate) fn objects(&'static self) -> std::result::Result<Objects, Error> {
        // SAFETY: the core gives each hook an object of this layout to itself, and `new` vouches for the callbacks.
        unsafe {
            let mut objects = Objects::new(self.layout, |place, index| self.create(place, index))?;
            if let Some(destruct) = self.options.destruct {
                objects.on_drop(move |object| destruct(self.user(), object.as_ptr().cast()))?;
            }
            if let Some(on_release) = self.options.on_release {
                objects.on_release(move |object, handle, reason| {
                    let end = bandolier_end::new(handle, reason);
                    on_release(self.user(), object.as_ptr().cast(), &end);
                })?;
            }
            if let Some(ready) = self.options.ready {
                objects.ready(move |object| ready(self.user(), object.as_ptr().cast()))?;
            }
            Ok(objects)
        }
    }

    /// # Safety
    ///
    /// `place` has the class's layout, and is the caller's to write.
    unsafe fn create(&self, place: NonNull<u8>, index: u32) -> std::result::Result<(), Error> {
        self.counters.get_or_grow(index)?;
        let construct = self.options.construct;
        // SAFETY: the caller's promise, and `new` vouches for the callback.
        unsafe {
            // A snapshot reads every byte, even those that a constructor leaves alone.
            if construct.is_none() || self.check_plain().is_ok() {
                place.write_bytes(0, self.stride());
            }
            match construct.is_none_or(|construct| construct(self.user(), place.as_ptr().cast())) {
                true => Ok(()),
                false => Err(Error::CreateFailed),
            }
        }
    }

    fn user(&self) -> *mut c_void {
        self.options.user
    }

    #[inline]
    pub(crate) fn object_size(&self) -> usize {
        self.options.object_size
    }

    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.layout.size()
    }

    /// Fails unless an object can be copied as bytes, and overwritten without being destructed.
    pub(crate) fn check_plain(&self) -> Result {
        ensure(self.options.destruct.is_none(), BANDOLIER_NOT_PLAIN)
    }

    /// Whether a callback could tell in which order objects end.
    pub(crate) fn sees_ends(&self) -> bool {
        self.options.on_release.is_some() || self.options.ready.is_some()
    }

    /// Gets the memory that creating objects in this many slots would otherwise ask for.
    pub(crate) fn make_room(&self, slots: u32) -> Result {
        let last = self.counters.get_or_grow(slots.saturating_sub(1));
        last.map(drop).map_err(status_of)
    }

    /// Runs `on_acquire`, and returns the object.
    ///
    /// # Safety
    ///
    /// The caller has just leased it.
    #[inline]
    pub(crate) unsafe fn acquire(&self, object: NonNull<u8>) -> *mut c_void {
        let object = object.as_ptr().cast();
        if let Some(on_acquire) = self.options.on_acquire {
            // SAFETY: `new` vouches for the callback, and the caller for sole access.
            unsafe { on_acquire(self.user(), object) };
        }
        object
    }

    /// A closed counter for a new lease, which no other thread can be about to open.
    #[inline]
    pub(crate) fn counter(&self, lease: &Lease<'_>) -> &Counter {
        match lease.thread().and_then(|it| self.near.get(it)) {
            Some(Near(counter)) if !counter.is_open() => counter,
            _ => (self.counters.get(lease.index())).expect("`create` has added it"),
        }
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.counters.allocated_bytes()
    }
}
