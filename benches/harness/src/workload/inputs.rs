//! Inputs that are the same for every contender.
//!
//! Times are whole milliseconds, the resolution of the peers' wheels.

use std::ops::RangeInclusive;

/// `count` random numbers from `range`, the same on every call.
pub fn random(count: usize, range: RangeInclusive<u32>) -> Vec<u32> {
    let mut rng = rng();
    (0..count).map(|_| rng.u32(range.clone())).collect()
}

/// Puts `items` in a random order, the same on every call.
pub fn shuffle<T>(items: &mut [T]) {
    rng().shuffle(items);
}

pub(super) fn rng() -> fastrand::Rng {
    fastrand::Rng::with_seed(0xB0A7)
}

/// `0 + 1 + ... + (count - 1)`: the checksum of that many consecutive ids.
pub(super) fn sum_below(count: usize) -> u64 {
    (0..count as u64).sum()
}
