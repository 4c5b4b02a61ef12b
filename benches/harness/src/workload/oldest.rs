//! `oldest`: add objects to a full container, in which each replaces the oldest.

use std::hint::black_box;

use crate::contender::Trial;
use crate::threads;

/// The objects that each thread adds in a step.
pub const STEP: usize = 1024;

/// A container with a budget of live objects, which any thread can add to.
pub trait Budgeted: Sync {
    /// Adds `count` objects, one at a time.
    fn add_each(&self, count: usize);

    /// How many objects are live.
    fn live(&self) -> usize;
}

/// Fills a container whose budget is `live`, and times `threads` threads that add to it.
pub fn trial(container: Box<dyn Budgeted>, live: usize, threads: usize) -> Trial {
    container.add_each(2 * live);
    Box::new(move |steps| {
        let container = black_box(&*container);
        let elapsed = threads::race(threads, steps, &|lane| {
            lane.time(|steps| (0..steps).for_each(|_| container.add_each(STEP)))
        });
        assert_eq!(container.live(), live);
        elapsed
    })
}
