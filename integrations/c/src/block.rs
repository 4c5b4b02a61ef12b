//! An object whose size is known only at run time.
//!
//! The pooled value is a [`Block`], which stands for the object at its index in the pool's [`Storage`]. Rust
//! reaches that through raw pointers only. Calls that know the index do not read the block, which would be one
//! more cache miss.

use std::alloc::Layout;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bandolier::Error;
use bandolier::host::{self, Table};

use crate::boundary::{Result, ensure};
use crate::options::{bandolier_end, bandolier_options};
use crate::status::*;
use crate::storage::Storage;
use crate::ticket::Counter;

/// What the objects of one pool have in common.
pub(crate) struct Class {
    options: bandolier_options,
    pub(crate) storage: Storage,
    /// For the leases of each slot. They stay when `trim` takes the objects.
    counters: Table<Counter, 4096>,
    /// It guards no memory, so its accesses are `Relaxed`. An advance sees each invoke that was set before it.
    may_have_invokes: AtomicBool,
}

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
            storage: Storage::new(layout),
            counters: Table::default(),
            may_have_invokes: AtomicBool::new(false),
        })
    }

    #[inline]
    pub(crate) fn object_size(&self) -> usize {
        self.options.object_size
    }

    /// Fails unless an object can be copied as bytes, and overwritten without being destructed.
    pub(crate) fn check_plain(&self) -> Result {
        ensure(self.options.destruct.is_none(), BANDOLIER_NOT_PLAIN)
    }

    /// Gets all the memory that an object in slot `index` needs, and [enters](Storage::enter) its place.
    pub(crate) fn make_room(&self, index: u32) -> std::result::Result<(*mut c_void, bool), Error> {
        self.counters.get_or_grow(index)?;
        self.storage.enter(index)
    }

    /// To be called before an invoke is set or loaded.
    pub(crate) fn expect_invokes(&self) {
        // Writing it each time would take the cache line from every other thread.
        if !self.may_have_invokes.load(Relaxed) {
            self.may_have_invokes.store(true, Relaxed);
        }
    }

    /// Whether an advance with no handler must still take the timers one by one: to find an invoke, or because a
    /// callback could tell in which order objects end.
    pub(crate) fn needs_each_timer(&self) -> bool {
        self.may_have_invokes.load(Relaxed)
            || self.options.on_release.is_some()
            || self.options.ready.is_some()
    }

    /// Asks for the cache lines that a lease on each of these slots will write.
    pub(crate) fn prefetch(&self, indices: &[u32]) {
        for &index in indices {
            host::prefetch(self.storage.place(index));
            host::prefetch(self.counter(index));
        }
    }

    /// Runs `on_acquire`, and returns the object.
    ///
    /// # Safety
    ///
    /// The caller has just leased slot `index`.
    #[inline]
    pub(crate) unsafe fn acquire(&self, index: u32) -> *mut c_void {
        let object = self.storage.place(index);
        if let Some(on_acquire) = self.options.on_acquire {
            // SAFETY: `new` vouches for the callback, and the caller for sole access.
            unsafe { on_acquire(self.options.user, object) };
        }
        object
    }

    /// For a slot that has an object.
    #[inline]
    pub(crate) fn counter(&self, index: u32) -> &Counter {
        (self.counters.get(index)).expect("`make_room` has added it")
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.storage.allocated_bytes() + self.counters.allocated_bytes()
    }
}

/// Owns one constructed object. Shared, it gives only the address: the contract leaves ordering its uses to C.
pub(crate) struct Block {
    /// It outlives the pool, and so the block.
    class: &'static Class,
    index: u32,
}

impl Block {
    /// # Safety
    ///
    /// `class` must have no other block with this index, and the last one must be ordered before this call.
    pub(crate) unsafe fn new(
        class: &'static Class,
        index: u32,
    ) -> std::result::Result<Self, Error> {
        let (object, is_zero) = class.make_room(index)?;
        let bandolier_options {
            construct, user, ..
        } = class.options;
        // SAFETY: the place is ours, and `Class::new` vouches for the callback.
        unsafe {
            // A snapshot reads every byte, even those that a constructor leaves alone.
            if !is_zero && (construct.is_none() || class.check_plain().is_ok()) {
                object.cast::<u8>().write_bytes(0, class.storage.stride());
            }
            if construct.is_some_and(|construct| !construct(user, object)) {
                class.storage.leave(index);
                return Err(Error::CreateFailed);
            }
        }
        Ok(Self { class, index })
    }

    #[inline]
    pub(crate) fn address(&self) -> *mut c_void {
        self.class.storage.place(self.index)
    }

    pub(crate) fn release(&mut self, end: &bandolier_end) {
        if let Some(on_release) = self.class.options.on_release {
            // SAFETY: `Class::new` vouches for the callback, and `&mut self` for sole access.
            unsafe { on_release(self.class.options.user, self.address(), end) };
        }
    }

    pub(crate) fn is_ready(&mut self) -> bool {
        let bandolier_options { ready, user, .. } = self.class.options;
        // SAFETY: `Class::new` vouches for the callback, and `&mut self` for sole access.
        ready.is_none_or(|ready| unsafe { ready(user, self.address()) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(destruct) = self.class.options.destruct {
            // SAFETY: `Class::new` vouches for the callback, and `&mut self` for sole access.
            unsafe { destruct(self.class.options.user, self.address()) };
        }
        // SAFETY: it matches the `make_room` in `new`, and the object is gone.
        unsafe { self.class.storage.leave(self.index) };
    }
}
