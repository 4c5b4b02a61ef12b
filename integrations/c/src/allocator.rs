//! Routing the library's memory through the engine's allocator, and counting it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::boundary::{complain, ensure, guard, read_sized, required};
use crate::status::*;

/// Where the library gets its memory. Both callbacks may run on any thread, on several at once, and
/// while a thread exits. They must not call the library.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct bandolier_allocator {
    /// `sizeof(bandolier_allocator)`.
    pub struct_size: usize,
    /// Passed to both callbacks.
    pub user: *mut c_void,
    /// Returns `size` bytes, which is above 0, or NULL. `align` is a power of two up to 2048.
    pub allocate:
        Option<unsafe extern "C" fn(user: *mut c_void, size: usize, align: usize) -> *mut c_void>,
    /// Takes back what `allocate` has returned for that `size` and `align`.
    pub deallocate: Option<
        unsafe extern "C" fn(user: *mut c_void, memory: *mut c_void, size: usize, align: usize),
    >,
}

/// A `bandolier_allocator` that has been checked.
struct Engine {
    user: *mut c_void,
    allocate: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    deallocate: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize),
}

// SAFETY: the user pointer is just handed to the callbacks, which may run on any thread.
unsafe impl Send for Engine {}
// SAFETY: likewise; they may overlap.
unsafe impl Sync for Engine {}

struct Router {
    /// The first allocation settles it, so memory goes back where it came from.
    engine: OnceLock<Option<Engine>>,
    /// It is only a statistic. It can be negative if another copy of the library shares a pool with this one.
    bytes: AtomicIsize,
}

/// cbindgen:ignore
#[cfg_attr(feature = "global-allocator", global_allocator)]
static ROUTER: Router = Router {
    engine: OnceLock::new(),
    bytes: AtomicIsize::new(0),
};

impl Router {
    fn engine(&self) -> Option<&Engine> {
        self.engine.get_or_init(|| None).as_ref()
    }

    fn count(&self, memory: *mut u8, layout: Layout) -> *mut u8 {
        if !memory.is_null() {
            // Addresses carry counts and flags in their low bits, so going on would corrupt them.
            if !memory.addr().is_multiple_of(layout.align()) {
                misaligned();
            }
            self.bytes.fetch_add(layout.size().cast_signed(), Relaxed);
        }
        memory
    }
}

// SAFETY: every call goes to the same allocator, and the contract asks of the engine's what Rust does.
unsafe impl GlobalAlloc for Router {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller.
        let memory = unsafe {
            match self.engine() {
                Some(it) => (it.allocate)(it.user, layout.size(), layout.align()).cast(),
                None => System.alloc(layout),
            }
        };
        self.count(memory, layout)
    }

    /// The system can give large blocks that are zero without touching them.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller, and what is zeroed has just been allocated.
        unsafe {
            if self.engine().is_none() {
                return self.count(System.alloc_zeroed(layout), layout);
            }
            let memory = self.alloc(layout);
            if !memory.is_null() {
                memory.write_bytes(0, layout.size());
            }
            memory
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        self.bytes.fetch_sub(layout.size().cast_signed(), Relaxed);
        // SAFETY: passed on to the caller.
        unsafe {
            match self.engine() {
                Some(it) => (it.deallocate)(it.user, memory.cast(), layout.size(), layout.align()),
                None => System.dealloc(memory, layout),
            }
        }
    }
}

#[cold]
fn misaligned() -> ! {
    complain("the allocate callback returned memory that is not aligned as asked");
    std::process::abort()
}

/// Has all of the library's memory come from `*allocator`, which is copied, from now on. It must work
/// until the process ends. Call this before the first pool or snapshot is created: afterwards, and a
/// second time, it gives `BANDOLIER_TOO_LATE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_set_allocator(
    allocator: *const bandolier_allocator,
) -> bandolier_status {
    guard(|| {
        // SAFETY: the contract, and every bit pattern is valid for every field.
        let allocator = unsafe { read_sized(required(allocator)?) }?;
        let engine = Engine {
            user: allocator.user,
            allocate: allocator.allocate.ok_or(BANDOLIER_NULL_POINTER)?,
            deallocate: allocator.deallocate.ok_or(BANDOLIER_NULL_POINTER)?,
        };
        ensure(cfg!(feature = "global-allocator"), BANDOLIER_UNSUPPORTED)?;
        (ROUTER.engine.set(Some(engine))).map_err(|_| BANDOLIER_TOO_LATE)
    })
}

/// The bytes that the library has allocated and not freed: its pools and snapshots, and a few for each
/// thread, which are never freed.
#[unsafe(no_mangle)]
pub extern "C" fn bandolier_total_allocated_bytes() -> usize {
    ROUTER.bytes.load(Relaxed).max(0).cast_unsigned()
}
