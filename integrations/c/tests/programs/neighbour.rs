//! Another Rust library in the same program, with a global allocator of its own that counts requests.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

struct Counting(AtomicUsize);

#[global_allocator]
static HEAP: Counting = Counting(AtomicUsize::new(0));

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(1, Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Makes one request.
#[unsafe(no_mangle)]
pub extern "C" fn neighbour_work() {
    black_box(vec![0_u8; black_box(1000)]);
}

#[unsafe(no_mangle)]
pub extern "C" fn neighbour_requests() -> usize {
    HEAP.0.load(Relaxed)
}
