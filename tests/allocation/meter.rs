//! An allocator that charges each block to the test that asked for it, and fails on request.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

thread_local! {
    /// It has no destructor, so it can be read at any point in a thread's life.
    static CURRENT: Cell<Option<&'static Meter>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Meter {
    requests: AtomicUsize,
    bytes: AtomicUsize,
    largest: AtomicUsize,
    refuse_from: AtomicUsize,
    refuse_until: AtomicUsize,
}

impl Meter {
    /// Blocks point to their meter for as long as they live, so a meter is never freed.
    pub fn new() -> &'static Self {
        unmetered(|| Box::leak(Box::default()))
    }

    /// Charges what this thread allocates during `work` to this meter.
    pub fn run<R>(&'static self, work: impl FnOnce() -> R) -> R {
        charge_to(Some(self), work)
    }

    /// How many allocations have been asked for, refused ones included.
    pub fn requests(&self) -> usize {
        self.requests.load(Relaxed)
    }

    /// How much of what was charged here has not been freed, on whichever thread.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// The size of the largest request.
    pub fn largest(&self) -> usize {
        self.largest.load(Relaxed)
    }

    /// Makes the requests with these numbers fail.
    pub fn refuse(&self, requests: Range<usize>) {
        self.refuse_from.store(requests.start, Relaxed);
        self.refuse_until.store(requests.end, Relaxed);
    }

    fn grants(&self, size: usize) -> bool {
        let refused = self.refuse_from.load(Relaxed)..self.refuse_until.load(Relaxed);
        let granted = !refused.contains(&self.requests.fetch_add(1, Relaxed));

        self.largest.fetch_max(size, Relaxed);
        self.bytes.fetch_add(size * usize::from(granted), Relaxed);
        granted
    }
}

fn charge_to<R>(meter: Option<&'static Meter>, work: impl FnOnce() -> R) -> R {
    let _restore = scopeguard::guard(CURRENT.replace(meter), |outer| CURRENT.set(outer));
    work()
}

/// For a test's own bookkeeping in the middle of metered work.
pub fn unmetered<R>(work: impl FnOnce() -> R) -> R {
    charge_to(None, work)
}

/// How many allocations this thread asks for during `work`.
pub fn requests_in(work: impl FnOnce()) -> usize {
    let meter = Meter::new();
    meter.run(work);
    meter.requests()
}

type Tag = Option<&'static Meter>;

/// The layout of a block with its tag in front, and where in that the block starts.
fn tagged(layout: Layout) -> Option<(Layout, usize)> {
    Layout::new::<Tag>().extend(layout).ok()
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

// SAFETY: each block lies, with its own size and alignment, inside one from the system allocator.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // A panic must be able to allocate its message, and the test harness keeps that.
        let meter = CURRENT.get().filter(|_| !std::thread::panicking());
        let granted = tagged(layout).filter(|_| meter.is_none_or(|m| m.grants(layout.size())));
        let Some((whole, offset)) = granted else {
            return ptr::null_mut();
        };
        // SAFETY: `whole` is not empty, since it holds a tag.
        let start = unsafe { System.alloc(whole) };
        if start.is_null() {
            return start;
        }
        // SAFETY: `whole` has a tag at its start and the block at `offset`.
        unsafe {
            start.cast::<Tag>().write(meter);
            start.add(offset)
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` made this block from the same layout, and wrote its tag.
        unsafe {
            let (whole, offset) = tagged(layout).unwrap_unchecked();
            let start = block.sub(offset);
            if let Some(meter) = start.cast::<Tag>().read() {
                meter.bytes.fetch_sub(layout.size(), Relaxed);
            }
            System.dealloc(start, whole);
        }
    }
}

#[test]
fn the_meter_counts_charges_and_refuses() {
    let meter = Meter::new();
    meter.refuse(1..2);
    let reserve = || {
        let mut block = Vec::<u8>::new();
        std::hint::black_box(block.try_reserve_exact(100).map(|()| block))
    };
    let blocks = meter.run(|| [(); 3].map(|()| reserve()));
    assert_eq!(blocks.each_ref().map(Result::is_ok), [true, false, true]);
    assert_eq!((meter.requests(), meter.bytes()), (3, 200));
    crate::support::threads::elsewhere(|| drop(blocks));
    assert_eq!(meter.bytes(), 0);
}
