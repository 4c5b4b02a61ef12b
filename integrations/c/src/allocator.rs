//! Routing the library's memory through the engine's allocator, and counting it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use allocator_api2::alloc::{AllocError, Allocator};
use bandolier::untyped::Heap;

use crate::boundary::{catch, complain, ensure, read_sized, required};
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

/// The greatest alignment that an engine is asked for.
/// cbindgen:ignore
const MOST_ALIGN: usize = 2048;

impl Engine {
    /// The size and the alignment to ask for. A layout keeps their sum from overflowing.
    fn request(layout: Layout) -> (usize, usize) {
        match layout.align() {
            align @ ..=MOST_ALIGN => (layout.size(), align),
            align => (layout.size() + align, MOST_ALIGN),
        }
    }
}

// SAFETY: the contract asks of the callbacks what Rust asks of an allocator.
unsafe impl Allocator for Engine {
    /// A request that is aligned further than an engine need go takes slack, in which the address of the
    /// whole block is kept right before the memory.
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if layout.size() == 0 {
            return Ok(NonNull::slice_from_raw_parts(layout.dangling_ptr(), 0));
        }
        let (size, align) = Self::request(layout);
        // SAFETY: the contract. The size is above 0.
        let block = unsafe { (self.allocate)(self.user, size, align) };
        let block = NonNull::new(block.cast::<u8>()).ok_or(AllocError)?;
        // Addresses carry counts and flags in their low bits, so going on would corrupt them.
        if !block.addr().get().is_multiple_of(align) {
            misaligned();
        }
        BYTES.fetch_add(size.cast_signed(), Relaxed);
        if align == layout.align() {
            return Ok(NonNull::slice_from_raw_parts(block, layout.size()));
        }
        // SAFETY: the offset is from `MOST_ALIGN` to the slack, which is `layout.align()`.
        unsafe {
            let memory = block.add(layout.align() - block.addr().get() % layout.align());
            memory.cast::<NonNull<u8>>().sub(1).write(block);
            Ok(NonNull::slice_from_raw_parts(memory, layout.size()))
        }
    }

    unsafe fn deallocate(&self, memory: NonNull<u8>, layout: Layout) {
        if layout.size() == 0 {
            return;
        }
        let (size, align) = Self::request(layout);
        BYTES.fetch_sub(size.cast_signed(), Relaxed);
        // SAFETY: the caller's promise and the contract. With slack, `allocate` has left the address there.
        unsafe {
            let block = match align == layout.align() {
                true => memory,
                false => memory.cast::<NonNull<u8>>().sub(1).read(),
            };
            (self.deallocate)(self.user, block.as_ptr().cast(), size, align);
        }
    }
}

/// It is only a statistic. It can be negative if another copy of the library shares a pool with this one.
/// cbindgen:ignore
static BYTES: AtomicIsize = AtomicIsize::new(0);

/// cbindgen:ignore
static HOST: OnceLock<Engine> = OnceLock::new();

/// The system's allocator, for a host that sets none. Rust's global one may be another library's.
/// cbindgen:ignore
static SYSTEM: Engine = {
    unsafe extern "C" fn allocate(_: *mut c_void, size: usize, align: usize) -> *mut c_void {
        // SAFETY: an engine is asked for a size above 0.
        let allocate = |layout| unsafe { System.alloc(layout) }.cast();
        Layout::from_size_align(size, align).map_or(ptr::null_mut(), allocate)
    }
    unsafe extern "C" fn deallocate(_: *mut c_void, block: *mut c_void, size: usize, align: usize) {
        // SAFETY: `allocate` has made the same layout, and returned this block for it.
        unsafe { System.dealloc(block.cast(), Layout::from_size_align_unchecked(size, align)) }
    }
    Engine {
        user: ptr::null_mut(),
        allocate,
        deallocate,
    }
};

/// cbindgen:ignore
type Box<T> = allocator_api2::boxed::Box<T, Heap>;

/// From now on memory is the system's, unless the host has chosen. Every call that can allocate starts with
/// this, since a second copy of the library may be given a pool and create none.
#[inline(always)]
pub(crate) fn settle() {
    Heap::take_from(&SYSTEM);
}

/// Makes a pool or a snapshot in the library's memory. [`unbox`] frees it.
pub(crate) fn boxed<T>(
    make: impl FnOnce() -> Result<T, bandolier_status>,
) -> Result<*mut T, bandolier_status> {
    let boxed = Box::try_new_in(make()?, Heap).map_err(|_| BANDOLIER_OUT_OF_MEMORY)?;
    Ok(Box::into_raw(boxed))
}

/// # Safety
///
/// `value` must be from [`boxed`], and not be used again.
pub(crate) unsafe fn unbox<T>(value: *mut T) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw_in(value, Heap) });
}

#[cold]
fn misaligned() -> ! {
    complain("the allocate callback returned memory that is not aligned as asked");
    std::process::abort()
}

/// Has the memory of all pools and snapshots come from `*allocator`, which is copied, from now on. It must work
/// until the process ends. Call this before any other function that returns a status: afterwards, and a
/// second time, it gives `BANDOLIER_TOO_LATE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_set_allocator(
    allocator: *const bandolier_allocator,
) -> bandolier_status {
    catch(|| {
        // SAFETY: the contract, and every bit pattern is valid for every field.
        let allocator = unsafe { read_sized(required(allocator)?) }?;
        let engine = Engine {
            user: allocator.user,
            allocate: allocator.allocate.ok_or(BANDOLIER_NULL_POINTER)?,
            deallocate: allocator.deallocate.ok_or(BANDOLIER_NULL_POINTER)?,
        };
        HOST.set(engine).map_err(|_| BANDOLIER_TOO_LATE)?;
        let is_taken = HOST.get().is_some_and(|host| Heap::take_from(host));
        ensure(is_taken, BANDOLIER_TOO_LATE)
    })
}

/// The bytes that the library has allocated and not freed: its pools and snapshots, and a few for each
/// thread, which are never freed.
#[unsafe(no_mangle)]
pub extern "C" fn bandolier_total_allocated_bytes() -> usize {
    BYTES.load(Relaxed).max(0).cast_unsigned()
}
