//! Statistics that cost no shared write on a hot path.
//!
//! Each shard counts what its owner does, and a reader adds the shards up. An object is often
//! spawned on one thread and ended on another, so only the wrapping sums mean anything:
//!
//! ```text
//! leased + live = taken − ended
//! live          = published − ended
//! pending       = ended − reclaimed
//! ```
//!
//! The peak needs no running total either. Each shard has an *allowance* for its own `taken −
//! ended`. One that runs out takes over what the others have to spare, and if that is not enough it
//! raises the sum of the allowances. The peak is the highest that this sum has been.

use std::ops::Index;

use super::util::counter::Counter;

/// The allowance that a shard may keep to spare in a pool that several threads use, so that they do
/// not keep taking it from each other.
pub(super) const SPARE: isize = 32;

#[derive(Clone, Copy)]
pub(crate) enum Count {
    /// Objects acquired, less those that went back without being published.
    Taken,
    Ended,
    Published,
    Reclaimed,
    Exhausted,
    /// Timers set, less those that are over.
    Timers,
    /// Invokes that are over, less those whose record the driver has dealt with.
    DeadRecords,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Counts {
    /// Any thread may change it.
    pub(super) allowance: Counter,
    counts: [Counter; Count::DeadRecords as usize + 1],
}

impl Index<Count> for Counts {
    type Output = Counter;

    #[inline]
    fn index(&self, count: Count) -> &Counter {
        &self.counts[count as usize]
    }
}

impl Counts {
    /// How much of its allowance is not in use.
    #[inline]
    pub(super) fn spare(&self) -> isize {
        let in_use = (self[Count::Taken].get()).wrapping_sub(self[Count::Ended].get());
        self.allowance.get().wrapping_sub(in_use).cast_signed()
    }

    /// For the owner of a shard: adds all its counts to the pool's own, and starts again from 0.
    pub(super) fn move_to(&self, common: &Self) {
        let pairs = self.counts.iter().zip(&common.counts);
        for (from, to) in pairs.chain([(&self.allowance, &common.allowance)]) {
            to.add_shared(from.replace(0).cast_signed());
        }
    }
}
