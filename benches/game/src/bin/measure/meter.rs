//! Counts the bytes that a contender asks the allocator for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

/// The system allocator. Outside [`bytes`] it adds only the load of a flag that nobody writes.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// Counting happens on one thread, so these need no ordering.
static COUNTING: AtomicBool = AtomicBool::new(false);
static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

#[inline]
fn count(bytes: isize) {
    if COUNTING.load(Relaxed) {
        PEAK.fetch_max(HELD.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

// SAFETY: every call goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        // SAFETY: the caller's contract is the same.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Heap bytes, counted from the start of a call.
pub struct Bytes {
    /// What the call's result holds.
    pub held: f64,
    /// The most that was held during the call.
    pub peak: f64,
}

/// Calls `build`, and returns its result with the bytes that it took.
pub fn bytes<T>(build: impl FnOnce() -> T) -> (T, Bytes) {
    HELD.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    let built = black_box(build());
    COUNTING.store(false, Relaxed);
    let (held, peak) = (HELD.load(Relaxed) as f64, PEAK.load(Relaxed) as f64);
    (built, Bytes { held, peak })
}

#[test]
fn counts_what_is_kept_and_what_was_held_at_most() {
    // Other tests allocate meanwhile, though never a mebibyte.
    let (_, Bytes { held, peak }) = bytes(|| {
        drop(black_box(vec![1u8; 64 << 20]));
        let mut kept = vec![0u8; 8 << 20];
        kept.reserve_exact(8 << 20);
        kept
    });
    assert_eq!(
        [held, peak].map(|bytes| (bytes / f64::from(1 << 20)).round()),
        [16.0, 64.0]
    );
}
