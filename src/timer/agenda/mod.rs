//! The driver's entries, in the order in which they come due. It has no atomics and no `unsafe`.
//!
//! | Where | Which entries |
//! |---|---|
//! | the [`Wheel`] | nearly all |
//! | the *run* | a few that are about to fire, taken out of the wheel together and sorted |
//! | the heap | those that arrived after their deadline, or that [`Agenda::earliest`] took out |
//! | the postponed list | those that are due in this advance but must wait for the next |
//!
//! Of entries with one deadline, the heap has the oldest, then the run, and then the wheel.

mod demand;
mod room;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::{mem, slice};

use arrayvec::ArrayVec;
pub(super) use demand::Demand;

use super::entry::{Entry, Kind, Timer};
use super::serials::Serials;
use super::wheel::{CHUNK, Wheel};
use crate::error::Error;
use crate::raw::try_push;

/// Tells whether an entry would fire if it were due now. One that would not is *stale*, and can be
/// dropped: whoever sets its timer again sends a new notice.
pub(super) trait IsCurrent: Fn(Entry, &Serials) -> bool + Copy {}

impl<F: Fn(Entry, &Serials) -> bool + Copy> IsCurrent for F {}

/// An entry in the heap, which orders by deadline and then by arrival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    deadline: u64,
    arrival: u64,
    timer: Timer,
}

impl Queued {
    fn entry(self) -> Entry {
        let Self {
            deadline, timer, ..
        } = self;
        Entry { deadline, timer }
    }
}

#[derive(Default)]
struct Heap {
    entries: BinaryHeap<Reverse<Queued>>,
    arrivals: u64,
}

impl Heap {
    /// There must be room.
    fn push(&mut self, Entry { deadline, timer }: Entry) {
        self.arrivals += 1;
        let arrival = self.arrivals;
        self.entries.push(Reverse(Queued {
            deadline,
            arrival,
            timer,
        }));
    }

    #[inline]
    fn first(&self) -> Option<Entry> {
        self.entries.peek().map(|first| first.0.entry())
    }
}

pub(super) struct Agenda {
    wheel: Wheel,
    /// Sorted so that the next to fire is the last. It has room for a chunk, and for one earlier
    /// entry that a handler has set since.
    run: ArrayVec<Entry, { CHUNK + 1 }>,
    heap: Heap,
    postponed: Vec<Entry>,
    pub(super) serials: Serials,
    /// With at least this many entries the agenda is *crowded*: each insertion first sweeps the
    /// stale entries out of one chunk of the wheel.
    crowded: usize,
    /// How many such sweeps there have been.
    sweeps: usize,
    /// Whether the heap or the postponed list has failed to grow in this advance.
    starved: bool,
}

impl Agenda {
    /// An empty agenda with no room, at the time `now`.
    pub(super) fn new(now: u64) -> Result<Self, Error> {
        Ok(Self {
            wheel: Wheel::new(now)?,
            run: ArrayVec::new(),
            heap: Heap::default(),
            postponed: Vec::new(),
            serials: Serials::default(),
            crowded: 0,
            sweeps: 0,
            starved: false,
        })
    }

    #[inline]
    fn len(&self) -> usize {
        self.wheel.len() + self.run.len() + self.heap.entries.len() + self.postponed.len()
    }

    /// The wheel's cursor. An entry that is due before it goes in the heap.
    #[inline]
    pub(super) fn cursor(&self) -> u64 {
        self.wheel.cursor()
    }

    /// Starts an advance. The postponed entries can fire in it, if there is memory to sort them.
    pub(super) fn begin(&mut self) {
        self.starved = false;
        if self.heap.entries.try_reserve(self.postponed.len()).is_ok() {
            let mut postponed = mem::take(&mut self.postponed);
            postponed.drain(..).for_each(|entry| self.insert(entry));
            self.postponed = postponed;
        }
    }

    /// Adds an entry. The caller must have made room for it, or have just popped another.
    #[inline(always)]
    pub(super) fn insert(&mut self, entry: Entry) {
        if entry.deadline >= self.wheel.cursor() {
            self.wheel.insert(entry);
        } else {
            self.heap.push(entry);
        }
    }

    /// Adds entries that are not before the cursor. The caller must have made room for them.
    #[inline(never)]
    pub(super) fn insert_all(&mut self, entries: &[Entry]) {
        self.wheel.insert_all(entries);
    }

    /// Adds an entry that must wait for the next advance, and for which room has been made.
    pub(super) fn postpone(&mut self, entry: Entry) {
        self.postponed.push(entry);
    }

    /// The earliest entry in the heap or the run, and whether it is in the heap.
    #[inline]
    fn front(&self) -> Option<(Entry, bool)> {
        match (self.heap.first(), self.run.last()) {
            (Some(first), Some(&next)) if next.deadline < first.deadline => Some((next, false)),
            (Some(first), _) => Some((first, true)),
            (None, next) => next.map(|&next| (next, false)),
        }
    }

    /// A time before which nothing is due, leaving aside what is postponed. It is later than the
    /// `limit` of a [`peek`](Self::peek) that has just found nothing.
    #[inline]
    pub(super) fn floor(&self) -> u64 {
        let front = self.front().map_or(u64::MAX, |(entry, _)| entry.deadline);
        front.min(self.wheel.floor())
    }

    /// The next entry that is due by `limit`, by deadline and then by arrival, in an advance that
    /// ends at `target`. It may be stale.
    #[inline]
    pub(super) fn peek(&mut self, limit: u64, target: u64, test: impl IsCurrent) -> Option<Entry> {
        let front = self.front().map_or(u64::MAX, |(entry, _)| entry.deadline);
        if self.wheel.floor() < front && self.wheel.floor() <= limit {
            self.refill(limit.min(front - 1), target, test);
        }
        let (entry, _) = self.front()?;
        (entry.deadline <= limit).then_some(entry)
    }

    /// A [`peek`](Self::peek) and a [`pop`](Self::pop).
    #[inline]
    pub(super) fn take(&mut self, limit: u64, target: u64, test: impl IsCurrent) -> Option<Entry> {
        // Usually the run has it.
        if let Some(next) = self.run.last()
            && next.deadline <= limit.min(self.wheel.floor())
            && self.heap.entries.is_empty()
        {
            return self.run.pop();
        }
        self.take_slowly(limit, target, test)
    }

    #[inline(never)]
    fn take_slowly(&mut self, limit: u64, target: u64, test: impl IsCurrent) -> Option<Entry> {
        self.peek(limit, target, test).inspect(|_| self.pop())
    }

    /// Moves the wheel's first entries to the run, if they are due by `limit`.
    #[inline(never)]
    fn refill(&mut self, limit: u64, target: u64, test: impl IsCurrent) {
        let Self {
            wheel,
            run,
            serials,
            ..
        } = self;
        // Several entries are taken at once only into an empty run, since it has room for just one
        // chunk. None is later than the target, so the run is empty when the advance ends.
        let horizon = run.is_empty().then_some(target);
        let current = |entry| test(entry, serials);
        wheel.pull(limit, horizon, current, |entries| {
            // An insertion sort. Taking the newest first leaves ties in order without a move.
            for &entry in entries.iter().rev() {
                let mut place = run.len();
                run.push(entry);
                while place > 0 && run[place - 1].deadline < entry.deadline {
                    run[place] = run[place - 1];
                    place -= 1;
                }
                run[place] = entry;
            }
        });
    }

    /// Removes the entry that [`peek`](Self::peek) has just returned.
    #[inline]
    pub(super) fn pop(&mut self) {
        match self.front() {
            Some((_, true)) => _ = self.heap.entries.pop(),
            _ => _ = self.run.pop(),
        }
    }

    /// Ends an advance in which all that was due by `time` has been popped.
    pub(super) fn move_to(&mut self, time: u64, test: impl IsCurrent) {
        self.wheel.move_to(time, |entry| test(entry, &self.serials));
    }

    /// Hands `due` all that is due by `limit`, up to [`CHUNK`] entries at a time and in any order.
    #[inline]
    pub(super) fn drain(&mut self, limit: u64, mut due: impl FnMut(&[Entry], &Serials)) {
        while let Some((entry, _)) = self.front().filter(|(entry, _)| entry.deadline <= limit) {
            self.pop();
            due(&[entry], &self.serials);
        }
        self.wheel
            .drain(limit, |entries| due(entries, &self.serials));
    }

    /// The earliest deadline of a current entry.
    ///
    /// The wheel sorts entries by moving its cursor, which must not get ahead of the clock. So this
    /// moves the entries of its first buckets to the heap instead. Each entry moves only once,
    /// however often this is called.
    pub(super) fn earliest(&mut self, test: impl IsCurrent) -> Option<u64> {
        while self.postponed.is_empty() && self.reserve_in_heap(CHUNK + 1, test).is_ok() {
            let Self {
                wheel,
                run,
                heap,
                serials,
                ..
            } = self;
            if !run.is_empty() {
                run.drain(..).rev().for_each(|entry| heap.push(entry));
                continue;
            }
            while heap.first().is_some_and(|first| !test(first, serials)) {
                heap.entries.pop();
            }
            let first = heap.first().map(|first| first.deadline);
            let take = |entries: &[Entry]| {
                let current = entries.iter().filter(|&&entry| test(entry, serials));
                current.for_each(|&entry| heap.push(entry));
            };
            if !wheel.pull_early(first.unwrap_or(u64::MAX), take) {
                return first;
            }
        }
        // Some entries are postponed, or the heap cannot grow, so look at every entry.
        let current = self.entries().filter(|&entry| test(entry, &self.serials));
        current.map(|entry| entry.deadline).min()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        let queued = self.heap.entries.iter().map(|queued| queued.0.entry());
        let listed = self.run.iter().chain(&self.postponed).copied();
        self.wheel.entries().chain(queued).chain(listed)
    }

    /// Shows `visit` every entry, a few at a time, so that those with one deadline come in the
    /// order in which they would fire. `sorted` is scratch space.
    #[inline]
    pub(super) fn for_each_in_order(
        &self,
        sorted: &mut Vec<(u64, Entry)>,
        visit: impl FnMut(&[Entry]),
    ) -> Result<(), Error> {
        sorted.clear();
        (sorted.try_reserve(self.heap.entries.len())).map_err(Error::out_of_memory)?;
        sorted.extend((self.heap.entries.iter()).map(|it| (it.0.arrival, it.0.entry())));
        sorted.sort_unstable();
        let early = sorted.iter().map(|it| &it.1).chain(self.run.iter().rev());
        (early.map(slice::from_ref).chain(self.wheel.chunks()))
            .chain([&*self.postponed])
            .for_each(visit);
        Ok(())
    }

    /// Removes every entry but keeps the memory, and puts the cursor at `now`.
    pub(super) fn clear(&mut self, now: u64) {
        self.wheel.clear(now);
        self.run.clear();
        self.heap.entries.clear();
        self.postponed.clear();
    }

    /// A copy without the stale entries, which fires in the same order and has room for `demand`.
    /// `serials` is an empty table for the copy's serial numbers, and `slots` is the number of
    /// slots in the pool.
    pub(super) fn copy(
        &self,
        demand: Demand,
        (serials, slots): (Serials, u32),
        test: impl IsCurrent,
    ) -> Result<Self, Error> {
        let mut copy = Self::new(self.wheel.cursor())?;
        copy.serials = serials;
        copy.fit(demand)?;
        let keep = |copy: &mut Self, entry: Entry| {
            if !test(entry, &self.serials) {
                return Ok(false);
            }
            if entry.timer.kind() == Kind::Reset {
                *copy.serials.get_or_grow(entry.timer.index(), slots)? = entry.timer.stamp();
            }
            copy.grow_if_crowded().map(|()| true)
        };
        for entry in self.wheel.entries() {
            if keep(&mut copy, entry)? {
                copy.wheel.insert(entry);
            }
        }
        for &entry in &self.run {
            if keep(&mut copy, entry)? {
                copy.run.push(entry);
            }
        }
        for &queued in &self.heap.entries {
            if keep(&mut copy, queued.0.entry())? {
                (copy.heap.entries.try_reserve(1)).map_err(Error::out_of_memory)?;
                copy.heap.entries.push(queued);
            }
        }
        for &entry in &self.postponed {
            if keep(&mut copy, entry)? {
                try_push(&mut copy.postponed, entry)?;
            }
        }
        copy.heap.arrivals = self.heap.arrivals;
        Ok(copy)
    }
}
