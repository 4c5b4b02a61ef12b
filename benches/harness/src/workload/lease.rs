//! `lease`, `hooked` and `capped`: take some objects, write them, keep them in a `Vec`, drop them.

use std::hint::black_box;

use crate::contender::Trial;
use crate::threads;

/// Leases taken and dropped in a step, on each thread.
pub const STEP: usize = 1024;

/// The limit of a pool that `threads` threads share: well above what they hold at once.
pub fn capacity(held: usize, threads: usize) -> usize {
    (2 * held).max(256) * threads
}

/// A pool or an allocator.
pub trait Lender: Sync {
    /// The measured loop. `rounds` times, it pushes `held` objects with ids from 0 up on a `Vec`,
    /// shows that to `black_box`, and clears it. Returns the sum of the last object's ids.
    fn lend(&self, held: usize, rounds: u64) -> u64;
}

/// Times `threads` threads that share `lender`.
pub fn trial(lender: Box<dyn Lender>, held: usize, threads: usize) -> Trial {
    Box::new(move |steps| {
        threads::race(threads, steps, &|lane| {
            lane.time(|steps| {
                let rounds = steps * (STEP / held) as u64;
                let checksum = black_box(&*lender).lend(held, rounds);
                assert_eq!(checksum, rounds * (held as u64 - 1), "ids");
            })
        })
    })
}
