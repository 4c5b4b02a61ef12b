//! Makes a use after free fail the model.
//!
//! Loom's atomics and cells are indices into its own tables, and go on working after their memory is
//! freed. Once that is overwritten they are out of bounds, and loom panics.

use std::alloc::{GlobalAlloc, Layout, System};

struct Poisoning;

#[global_allocator]
static ALLOCATOR: Poisoning = Poisoning;

// SAFETY: it is the system's allocator, and writes only to memory that has been given back.
unsafe impl GlobalAlloc for Poisoning {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up an allocation with this layout.
        unsafe {
            memory.write_bytes(0xa5, layout.size());
            System.dealloc(std::hint::black_box(memory), layout);
        }
    }
}
