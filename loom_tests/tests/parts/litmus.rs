//! The shapes that the models of this program have.

use bandolier_loom::{race, race3, sometimes};
use loom::cell::UnsafeCell;
use loom::sync::atomic::{Ordering, fence};

/// Lets a closure or its result go to another of loom's threads, which all run on one of the system's.
struct Job<F>(F);

// SAFETY: see above.
unsafe impl<F> Send for Job<F> {}

impl<R, F: FnOnce() -> R> Job<F> {
    fn run(self) -> R {
        self.0()
    }
}

/// Plain data, on which loom reports any race. Creating it counts as a write.
#[derive(Default)]
pub struct Note(UnsafeCell<()>);

impl Note {
    pub fn read(&self) {
        self.0.with(|_| ());
    }

    pub fn write(&self) {
        self.0.with_mut(|_| ());
    }
}

/// Runs two closures against each other, whatever they borrow.
pub fn both<A, B>(a: impl FnOnce() -> A, b: impl FnOnce() -> B) -> (A, B) {
    let (a, b) = (Job(a), Job(b));
    let (a, b) = race(|| (), || Job(a.run()), || Job(b.run()));
    (a.0, b.0)
}

/// The same for three.
pub fn all_three<A, B, C>(
    a: impl FnOnce() -> A,
    b: impl FnOnce() -> B,
    c: impl FnOnce() -> C,
) -> (A, B, C) {
    all_three_after(|| (), a, b, c)
}

/// The same, after each thread in turn has run `warm_up`.
pub fn all_three_after<A, B, C>(
    warm_up: impl Fn(),
    a: impl FnOnce() -> A,
    b: impl FnOnce() -> B,
    c: impl FnOnce() -> C,
) -> (A, B, C) {
    let (a, b, c) = (Job(a), Job(b), Job(c));
    let (a, b, c) = race3(warm_up, || Job(a.run()), || Job(b.run()), || Job(c.run()));
    (a.0, b.0, c.0)
}

/// Checks that a thread for which `observe` is true sees all that another did before `act`, and that
/// it is true in some execution.
pub fn hands_over<R>(act: impl FnOnce() -> R, observe: impl FnOnce() -> bool) {
    let note = Note::default();
    let (_, seen) = both(|| (note.write(), act()), || observe().then(|| note.read()));
    sometimes(seen.is_some());
}

/// The same, while a third thread runs `relay`.
pub fn hands_over_through<R, S>(
    act: impl FnOnce() -> R,
    relay: impl FnOnce() -> S,
    observe: impl FnOnce() -> bool,
) {
    let note = Note::default();
    let observe = || observe().then(|| note.read());
    let (_, _, seen) = all_three(|| (note.write(), act()), relay, observe);
    sometimes(seen.is_some());
}

/// For an observer that reads with `Relaxed`, as a search does before it asks for the version.
pub fn then_acquire(seen: bool) -> bool {
    fence(Ordering::Acquire);
    seen
}
