//! `tails`: the time of each single spawn and release, while handles wander between threads.

use std::sync::Barrier;
use std::time::Instant;

use crossbeam_queue::ArrayQueue;
use hdrhistogram::Histogram;

use super::store::{BATCH, STEP};
use crate::threads::{self, spin_until};

/// A container that any thread can add to and remove from, one object at a time.
pub trait SingleCalls: Sync {
    /// Names an object.
    type Handle: Copy + Send;

    /// Adds an object.
    fn spawn_one(&self, id: u32) -> Self::Handle;

    /// Removes an object, and says whether it was there.
    fn release_one(&self, handle: Self::Handle) -> bool;
}

/// Call times in nanoseconds, each including one reading of the clock.
#[derive(Debug)]
pub struct Latencies {
    /// The spawns.
    pub spawn: Histogram<u64>,
    /// The releases.
    pub release: Histogram<u64>,
}

impl Default for Latencies {
    fn default() -> Self {
        let up_to_a_minute = || Histogram::new_with_max(60_000_000_000, 2).unwrap();
        Self {
            spawn: up_to_a_minute(),
            release: up_to_a_minute(),
        }
    }
}

impl Latencies {
    /// Adds the calls of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.spawn.add(&other.spawn).unwrap();
        self.release.add(&other.release).unwrap();
    }
}

/// [`measure`] for one contender, given the threads and the steps.
pub type Probe = fn(usize, usize) -> Latencies;

/// Each of `threads` unpinned threads replaces `steps` times [`STEP`] objects. They take batches of
/// handles from one queue, so most objects are released by another thread than spawned them.
pub fn measure<S: SingleCalls>(store: &S, threads: usize, steps: usize) -> Latencies {
    let batches = ArrayQueue::new(threads * STEP / BATCH);
    let spawn = |id| store.spawn_one(id);
    while !batches.is_full() {
        assert!(
            batches
                .push((0..BATCH as u32).map(spawn).collect::<Vec<_>>())
                .is_ok()
        );
    }
    let replace = |steps: usize| {
        let mut latencies = Latencies::default();
        for _ in 0..steps * STEP / BATCH {
            let mut batch = spin_until(|| batches.pop());
            for (id, entry) in batch.iter_mut().enumerate() {
                let start = Instant::now();
                let released = store.release_one(*entry);
                let between = Instant::now();
                *entry = store.spawn_one(id as u32);
                let end = Instant::now();
                assert!(released);
                latencies
                    .release
                    .saturating_record((between - start).as_nanos() as u64);
                latencies
                    .spawn
                    .saturating_record((end - between).as_nanos() as u64);
            }
            assert!(batches.push(batch).is_ok());
        }
        latencies
    };
    let warm = Barrier::new(threads);
    let mut all = Latencies::default();
    for latencies in threads::on_each(threads, |_| {
        replace(steps.div_ceil(8));
        warm.wait();
        replace(steps)
    }) {
        all.merge(&latencies);
    }
    all
}
