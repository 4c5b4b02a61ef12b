//! The shapes that the models of this program have.

use bandolier_loom::race3;
use loom::sync::atomic::{Ordering, fence};

/// Lets a closure go to another of loom's threads, which all run on one of the system's.
struct Job<F>(F);

// SAFETY: see above.
unsafe impl<F> Send for Job<F> {}

impl<R, F: FnOnce() -> R> Job<F> {
    fn run(self) -> R {
        self.0()
    }
}

/// Runs three closures against each other, whatever they borrow.
pub fn together(a: impl FnOnce(), b: impl FnOnce(), c: impl FnOnce()) {
    let (a, b, c) = (Job(a), Job(b), Job(c));
    race3(|| (), || a.run(), || b.run(), || c.run());
}

/// Checks that a thread for which `observe` is true sees all that another did before `act`.
pub fn hands_over<R>(act: impl FnOnce() -> R, observe: impl FnOnce() -> bool) {
    hands_over_through(act, || (), observe);
}

/// The same, while a third thread runs `relay`.
pub fn hands_over_through<R, S>(
    act: impl FnOnce() -> R,
    relay: impl FnOnce() -> S,
    observe: impl FnOnce() -> bool,
) {
    let note = loom::cell::UnsafeCell::new(());
    together(
        || (note.with_mut(|_| ()), _ = act()).0,
        || _ = relay(),
        || _ = observe().then(|| note.with(|_| ())),
    );
}

/// For an observer that reads with `Relaxed`, as a search does before it asks for the version.
pub fn then_acquire(seen: bool) -> bool {
    fence(Ordering::Acquire);
    seen
}
