//! The driver's entries: a wheel, a heap for the few that are overdue, and a bound on their number.
//!
//! Cancelling a timer leaves its entry behind. The agenda has room for somewhat more
//! entries than the most timers that were ever set, and as it fills up it sweeps out the stale ones
//! rather than grow. The sweeping is spread over the insertions, so no frame pays for all of it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use super::entry::{Entry, Timer};
use super::wheel::{CHUNK, Wheel};
use crate::error::Error;

/// The room for stale entries. Less of it means more sweeping for each, but a large pool cannot
/// afford as much.
fn slack(timers: usize) -> usize {
    timers.min(1 << 15).max(timers / 8) + 3 * CHUNK
}

/// An entry that the wheel cannot order, because its turn comes after its deadline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Overdue {
    /// Whether it must wait for the next advance.
    postponed: bool,
    deadline: u64,
    arrival: u64,
    timer: Timer,
}

impl Overdue {
    fn entry(self) -> Entry {
        let Self {
            deadline, timer, ..
        } = self;
        Entry { deadline, timer }
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    wheel: Wheel,
    overdue: BinaryHeap<Reverse<Overdue>>,
    arrivals: u64,
    /// From this many entries on, each insertion sweeps a little.
    crowded: usize,
}

impl Agenda {
    fn len(&self) -> usize {
        self.wheel.len() + self.overdue.len()
    }

    /// Starts an advance, with `timers` set in the pool.
    pub(super) fn begin_round(&mut self, timers: usize) {
        if !self.overdue.is_empty() {
            self.resume_postponed();
        }
        if timers > 0 {
            // If it fails, `make_room` tries again when the room is needed.
            let _ = self.fit(timers);
        }
    }

    /// Lets the postponed entries fire. Those that the wheel has not passed, as after a panic, take
    /// their turn in it.
    #[cold]
    fn resume_postponed(&mut self) {
        let mut overdue = mem::take(&mut self.overdue).into_sorted_vec();
        overdue.reverse();
        overdue.retain_mut(|Reverse(overdue)| {
            overdue.postponed = false;
            let passed = overdue.deadline < self.wheel.cursor();
            if !passed {
                self.wheel.insert(overdue.entry());
            }
            passed
        });
        self.overdue = overdue.into();
    }

    fn fit(&mut self, timers: usize) -> Result<(), Error> {
        if self.wheel.capacity() < timers + slack(timers) * 2 / 3 {
            self.overdue
                .try_reserve(CHUNK)
                .map_err(Error::out_of_memory)?;
            self.wheel.reserve(timers + slack(timers))?;
        }
        self.crowded = self.wheel.capacity() - (self.wheel.capacity() - timers) / 4;
        Ok(())
    }

    /// Makes room for one entry. `timers` counts those that are set, and `is_current` tells their
    /// entries from stale ones.
    #[inline]
    pub(super) fn make_room(
        &mut self,
        timers: impl Fn() -> usize,
        is_current: impl Fn(Entry) -> bool,
    ) -> Result<(), Error> {
        if self.len() >= self.crowded {
            self.thin_out(timers(), is_current)?;
        }
        self.overdue.try_reserve(1).map_err(Error::out_of_memory)
    }

    #[cold]
    fn thin_out(&mut self, timers: usize, is_current: impl Fn(Entry) -> bool) -> Result<(), Error> {
        let _ = self.fit(timers);
        let mut unswept = self.wheel.len();
        while unswept > 0 && self.len() >= self.crowded {
            unswept = unswept.saturating_sub(self.wheel.sweep(&is_current));
            if self.len() < self.wheel.capacity() {
                break;
            }
        }
        if self.len() < self.wheel.capacity() {
            return Ok(());
        }
        self.overdue
            .retain(|Reverse(overdue)| is_current(overdue.entry()));
        // This grows only if they are nearly all current: racing calls made `timers` too low.
        self.fit(self.len())
    }

    /// Adds an entry, for which room has been made or one has just been popped.
    #[inline]
    pub(super) fn insert(&mut self, entry: Entry) {
        if entry.deadline >= self.wheel.cursor() {
            self.wheel.insert(entry);
        } else {
            self.insert_overdue(entry, false);
        }
    }

    /// As `insert`, for an entry that is due in this advance but must wait for the next.
    pub(super) fn postpone(&mut self, entry: Entry) {
        self.insert_overdue(entry, true);
    }

    fn insert_overdue(&mut self, entry: Entry, postponed: bool) {
        self.arrivals += 1;
        self.overdue.push(Reverse(Overdue {
            postponed,
            deadline: entry.deadline,
            arrival: self.arrivals,
            timer: entry.timer,
        }));
    }

    /// Removes the next entry that is due by `limit`: by deadline, and then by arrival. `soon`
    /// may be shown entries whose turn is near.
    #[inline]
    pub(super) fn pop(&mut self, limit: u64, soon: impl Fn(Entry)) -> Option<Entry> {
        self.pop_overdue().or_else(|| self.wheel.pop(limit, soon))
    }

    #[inline]
    fn pop_overdue(&mut self) -> Option<Entry> {
        self.overdue.peek().filter(|first| !first.0.postponed)?;
        self.overdue.pop().map(|Reverse(overdue)| overdue.entry())
    }

    /// Hands `due` all that is due by `limit`, up to [`CHUNK`] entries at a time and in any order.
    #[inline]
    pub(super) fn drain(&mut self, limit: u64, mut due: impl FnMut(&[Entry])) {
        while let Some(entry) = self.pop_overdue() {
            due(&[entry]);
        }
        self.wheel.drain(limit, due);
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        let overdue = self.overdue.iter().map(|Reverse(overdue)| overdue.entry());
        self.wheel.entries().chain(overdue)
    }

    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let mut overdue = BinaryHeap::new();
        overdue
            .try_reserve(self.overdue.capacity())
            .map_err(Error::out_of_memory)?;
        overdue.extend(&self.overdue);
        Ok(Self {
            wheel: self.wheel.try_clone()?,
            overdue,
            ..*self
        })
    }
}
