//! Marks the part of a run that is measured, for the clock and for callgrind alike.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The pattern for callgrind's `--toggle-collect` that selects measured work.
pub const COUNTED_SYMBOL: &str = "*bandolier_harness*clock*counted*";

/// It is set before the threads that read it start, so it needs no ordering.
static COUNTING: AtomicBool = AtomicBool::new(false);

/// Runs measured work under [`COUNTED_SYMBOL`] from now on. Set-up that came before is not counted.
pub fn start_counting() {
    COUNTING.store(true, Relaxed);
}

/// Runs `work`, and adds its time to `total`.
pub fn timed<R>(total: &mut Duration, mut work: impl FnMut() -> R) -> R {
    let mut result = None;
    let start = Instant::now();
    measured(&mut || result = Some(work()));
    *total += start.elapsed();
    result.expect("the work has run")
}

/// Runs `work` through a pointer, so that it is never merged with its surroundings.
pub(crate) fn measured(work: &mut dyn FnMut()) {
    if COUNTING.load(Relaxed) {
        counted(black_box(work));
    } else {
        black_box(work)();
    }
}

#[inline(never)]
fn counted(work: &mut dyn FnMut()) {
    work();
    // Without this the call would be a jump, and would leave callgrind no return to see.
    black_box(work);
}
