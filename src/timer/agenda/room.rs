//! How the agenda grows, and how it gets rid of stale entries.
//!
//! Cancelling a timer leaves its entry behind. The agenda has room for somewhat more entries than
//! the most timers that were ever set, and as it fills up it sweeps out the stale ones rather than
//! grow. The sweeping is spread over the insertions, so no frame pays for all of it.

use super::{Agenda, Demand, IsCurrent, Queued};
use crate::error::Error;
use crate::timer::entry::Entry;
use crate::timer::wheel::CHUNK;

/// A crowded agenda asks how many timers there are after this many insertions. Asking visits every
/// shard.
const RECOUNT_EVERY: usize = 16;

impl Agenda {
    /// Grows to hold the timers of `demand` and their [slack](Demand::slack), if there is room for
    /// less than two thirds of that slack. It also sets the length at which sweeping starts.
    pub(in crate::timer) fn fit(&mut self, demand: Demand) -> Result<(), Error> {
        let (timers, slack) = (demand.timers, demand.slack());
        let mut result = Ok(());
        if self.wheel.capacity() < timers + slack * 2 / 3 {
            let lists = self.heap.entries.try_reserve(CHUNK);
            let lists = lists.and_then(|()| self.postponed.try_reserve(CHUNK));
            result = lists.map_err(Error::out_of_memory);
            result = result.and_then(|()| self.wheel.reserve(timers + slack));
        }
        let capacity = self.wheel.capacity();
        self.crowded = capacity - capacity.saturating_sub(timers) / 4;
        result
    }

    /// Makes sure that after a [`clear`](Self::clear) there is room for `demand`. Of those timers,
    /// `overdue` are due before the cursor, and need room in the heap.
    pub(in crate::timer) fn reserve(
        &mut self,
        demand: Demand,
        overdue: usize,
    ) -> Result<(), Error> {
        let more = overdue.saturating_sub(self.heap.entries.len());
        (self.heap.entries.try_reserve(more)).map_err(Error::out_of_memory)?;
        self.fit(demand)
    }

    /// Grows a crowded agenda, counting each entry as a timer. So it must have no stale entry.
    pub(super) fn grow_if_crowded(&mut self) -> Result<(), Error> {
        let timers = self.len();
        if timers >= self.crowded {
            self.fit(Demand { timers, invokes: 0 })?;
        }
        Ok(())
    }

    /// How many entries that are not before the cursor can be inserted without making room.
    #[inline]
    pub(in crate::timer) fn room(&self) -> usize {
        self.crowded.saturating_sub(self.len())
    }

    /// Makes room to insert one entry that is due at `deadline`.
    #[inline(always)]
    pub(in crate::timer) fn make_room(
        &mut self,
        deadline: u64,
        demand: impl Fn() -> Demand,
        test: impl IsCurrent,
    ) -> Result<(), Error> {
        if self.len() >= self.crowded {
            self.thin_out(demand, test)?;
        }
        if deadline < self.wheel.cursor() {
            self.reserve_in_heap(1, test)?;
        }
        Ok(())
    }

    /// Sweeps one chunk, and now and then grows to fit the timers. If the agenda is still full, the
    /// slack must be all stale entries. It then sweeps everything, which frees enough room to
    /// amortise the cost.
    #[cold]
    fn thin_out(&mut self, demand: impl Fn() -> Demand, test: impl IsCurrent) -> Result<(), Error> {
        let is_full = |agenda: &Self| agenda.len() >= agenda.wheel.capacity();
        self.wheel.sweep(|entry| test(entry, &self.serials));
        self.sweeps += 1;
        if !is_full(self) && !self.sweeps.is_multiple_of(RECOUNT_EVERY) {
            return Ok(());
        }
        let mut result = self.fit(demand());
        if is_full(self) && result.is_ok() {
            self.sweep_all(test);
            // This grows only if nearly all entries were current, which means that racing calls
            // made `demand` count too few timers.
            result = self.grow_if_crowded();
        }
        if is_full(self) { result } else { Ok(()) }
    }

    fn sweep_all(&mut self, test: impl IsCurrent) {
        let current = |entry| test(entry, &self.serials);
        let mut unswept = self.wheel.len();
        while unswept > 0 && self.wheel.len() > 0 {
            unswept = unswept.saturating_sub(self.wheel.sweep(current));
        }
        (self.heap.entries).retain(|queued| current(queued.0.entry()));
        self.postponed.retain(|&entry| current(entry));
    }

    /// Makes room for `count` more in the heap. A full one is swept, and grows unless that has
    /// freed half of it.
    #[cold]
    pub(super) fn reserve_in_heap(
        &mut self,
        count: usize,
        test: impl IsCurrent,
    ) -> Result<(), Error> {
        let heap = &mut self.heap.entries;
        if heap.capacity() - heap.len() >= count {
            return Ok(());
        }
        // Without memory, sweeping again for each entry would take quadratic time.
        if !self.starved {
            heap.retain(|queued| test(queued.0.entry(), &self.serials));
        }
        let reserved = heap.try_reserve(count.max(heap.len()));
        self.starved |= reserved.is_err();
        reserved.map_err(Error::out_of_memory)
    }

    /// After [`make_room`](Self::make_room), makes room to postpone the entry. A full list is
    /// swept, and grows unless that has freed half of it.
    pub(in crate::timer) fn reserve_postponed(
        &mut self,
        test: impl IsCurrent,
    ) -> Result<(), Error> {
        let list = &mut self.postponed;
        if list.len() < list.capacity() {
            return Ok(());
        }
        if !self.starved {
            list.retain(|&entry| test(entry, &self.serials));
        }
        let reserved = list.try_reserve(list.len().max(1));
        self.starved |= reserved.is_err();
        reserved.map_err(Error::out_of_memory)
    }

    pub(in crate::timer) fn allocated_bytes(&self) -> usize {
        self.wheel.allocated_bytes()
            + self.serials.allocated_bytes()
            + self.heap.entries.capacity() * size_of::<Queued>()
            + self.postponed.capacity() * size_of::<Entry>()
    }
}
