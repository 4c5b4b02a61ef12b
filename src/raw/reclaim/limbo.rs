//! Ended objects that wait for their grace period.
//!
//! There is a bin for each epoch modulo 3. At epoch `e`, whatever is in bin `e + 1` was stamped
//! `e - 2` or earlier and is ripe. That stays true when a thread stalls between stamping and
//! pushing, or when the epoch moves past a bin that is not empty: both only make objects wait longer.
//!
//! Threads spread over several *stripes* of bins. They seldom push on the same pile, and one that
//! releases and spawns in bursts gets its own slots back, whose cache lines no other thread writes.

use crossbeam_utils::CachePadded;

use super::epoch::{Domain, GRACE};
use crate::raw::slot::bag::Bag;
use crate::raw::slot::pages::Slots;
use crate::raw::util::stack::Batch;
use crate::sync::shrunk;

const BINS: u64 = GRACE + 1;
const STRIPES: usize = shrunk(8, 2);

pub(crate) struct Limbo {
    pub(crate) domain: Domain,
    stripes: [CachePadded<[Bag; BINS as usize]>; STRIPES],
}

impl Limbo {
    pub(crate) fn starting_at(epoch: u64) -> Self {
        Self {
            domain: Domain::starting_at(epoch),
            stripes: Default::default(),
        }
    }

    pub(crate) fn bins(&self) -> impl Iterator<Item = &Bag> {
        self.stripes.iter().flat_map(|stripe| stripe.iter())
    }

    #[inline]
    fn bin(&self, thread: usize, epoch: u64) -> &Bag {
        &self.stripes[thread % STRIPES][(epoch % BINS) as usize]
    }

    /// Takes over ended objects that the caller owns, from the thread with the given number.
    pub(crate) fn defer<T>(&self, slots: &Slots<T>, thread: usize, indices: &[u32]) {
        if !indices.is_empty() {
            self.bin(thread, self.domain.stamp()).push(slots, indices);
        }
    }

    /// Replaces the contents of `batch` with up to `max` objects of this thread's stripe, if there is
    /// no reader at all. It leaves the epoch alone, which would pass over other stripes' ripe bins.
    pub(crate) fn take_own<T>(
        &self,
        slots: &Slots<T>,
        thread: usize,
        max: usize,
        batch: &mut Batch,
    ) {
        match self.stripes[thread % STRIPES]
            .iter()
            .find(|bin| !bin.is_empty())
        {
            Some(bin) => bin.pop_if(slots, max, batch, || self.domain.is_quiescent()),
            None => batch.clear(),
        }
    }

    /// Replaces the contents of `batch` with up to `max` ripe objects, this thread's first.
    ///
    /// When there are none it moves the epoch on, as far as `until` and as far as the readers allow.
    /// Only a thread that stalled adds to a ripe bin, and only once, so repeated calls come to an end.
    pub(crate) fn take_ripe<T>(
        &self,
        slots: &Slots<T>,
        thread: usize,
        max: usize,
        until: u64,
        batch: &mut Batch,
    ) {
        batch.clear();
        loop {
            let epoch = self.domain.epoch();
            if epoch > until {
                return;
            }
            // The epoch is read again after the head. No stamp in the bin is later than that
            // reading, so the bin cannot have been refilled in a later round.
            let is_ripe = || self.domain.epoch() == epoch;
            let bins = (thread..thread + STRIPES).map(|thread| self.bin(thread, epoch + 1));
            for bin in bins.filter(|bin| !bin.is_empty()) {
                bin.pop_if(slots, max, batch, is_ripe);
                if !batch.is_empty() {
                    return;
                }
            }
            if epoch == until || self.bins().all(Bag::is_empty) || !self.domain.try_advance(epoch) {
                return;
            }
        }
    }

    /// The epoch by which everything that is here now has been ripe.
    pub(crate) fn horizon(&self) -> u64 {
        self.domain.epoch() + GRACE
    }
}
