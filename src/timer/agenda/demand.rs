//! How much room an agenda keeps for a number of timers.

use crate::timer::wheel::{CHUNK, Wheel};

/// What an agenda must have room for.
#[derive(Clone, Copy)]
pub(in crate::timer) struct Demand {
    /// The timers that are set.
    pub(in crate::timer) timers: usize,
    /// At most this many of them are invokes.
    pub(in crate::timer) invokes: usize,
}

impl Demand {
    /// How many stale entries to leave room for. More room costs memory and saves sweeping. It is
    /// one for each timer in a small pool, and one for every eight in a large one. Each invoke adds
    /// two, since invokes are often cancelled and an entry is a quarter of the size of a record.
    pub(super) fn slack(self) -> usize {
        let for_any = self.timers.min(1 << 15).max(self.timers / 8);
        for_any + 2 * self.invokes.min(self.timers) + 3 * CHUNK
    }

    /// About how many bytes an agenda needs for it, without serial numbers.
    pub(in crate::timer) fn bytes(self) -> usize {
        Wheel::bytes_for(self.timers + self.slack())
    }
}
