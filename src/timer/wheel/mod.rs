//! The driver's entries, in the order in which they come due. It has no atomics and no `unsafe`.
//!
//! | Where | Which entries |
//! |---|---|
//! | the first level | those of the next 4 to 8 seconds, in a bucket for each *tick* of 8 ms |
//! | the upper levels | later ones, in buckets that are 32 times wider at each level |
//! | the *run* | those of the tick that is being fired in order, sorted |
//! | the heap | those that came for a tick that had begun, or that [`Wheel::earliest`] took out |
//! | the postponed list | those that are due in this advance but must wait for the next |
//!
//! So a game's timers are filed once, and only a tick that is due is sorted. A level has room for
//! two buckets of the level above. While the clock is in one of those, the next is moved down a
//! little in each advance. With the usual aligned levels it would all move in one frame.
//!
//! Buckets are first in, first out, so ties keep their order. An entry for a bucket that is being
//! moved down joins the end of that bucket.

mod lists;
#[cfg(all(test, not(loom)))]
mod tests;

use std::ops::Range;
use std::{array, hint, mem};

use lists::{CHUNK, Few, List, Lists};

use super::entry::Entry;
use super::outbox::AT_ONCE;
use super::time::NEVER;
use crate::error::Error;
use crate::raw::util::heap::{Box, filled_array};
use crate::raw::util::queues::MinHeap;
use crate::raw::util::set::bits;
use crate::sync::Cell;

/// The nanoseconds in a tick.
pub(super) const TICK: u64 = 1 << 23;

/// The most entries that [`Wheel::drain`] hands over at once.
pub(super) const AT_MOST_DUE: usize = 4 * CHUNK;

/// For each level, the logarithm of a bucket's width.
const SHIFTS: [u32; LEVELS] = [TICK.ilog2(), 32, 37, 42, 47, 52, 57];
const LEVELS: usize = 7;

/// The buckets of the first level. Each other level has 64.
const NEAR: usize = 1024;

/// The bucket after the last level's, which is the postponed list.
const POSTPONED: usize = NEAR + 64 * (LEVELS - 1);

/// The most chunks that can be partly used: one for each bucket, and some for the lists that are
/// being taken from, swept or sorted.
const PARTLY_USED: usize = POSTPONED + 64;

/// Tells whether an entry would fire if it were due now. One that would not is *stale*, and can be
/// dropped: whoever sets its timer again sends a new notice.
pub(super) trait Judge {
    fn is_current(&self, entry: Entry) -> bool;

    /// Moves the current entries to the front, and says how many they are. They are about to fire.
    fn weed(&self, entries: &mut [Entry]) -> usize;
}

/// How many entries to have room for.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) timers: usize,
    /// At most this many of them are invokes.
    pub(super) invokes: usize,
}

impl Demand {
    /// The room for stale entries. More costs memory and saves sweeping. It is one for each timer in
    /// a small pool, and one for every 16 in a large one. Each invoke adds two, since invokes are
    /// often cancelled and an entry is a quarter of the size of a record.
    fn slack(self) -> usize {
        let for_any = self.timers.min(1 << 15).max(self.timers / 16);
        for_any + 2 * self.invokes.min(self.timers) + 3 * AT_ONCE
    }
}

#[derive(Clone, Copy)]
struct Bucket {
    list: List,
    /// The entry with the earliest deadline. It may have been swept out or moved down since.
    first: Entry,
}

impl Bucket {
    fn empty() -> Self {
        let (list, first) = (List::default(), Entry::default().at(u64::MAX));
        Self { list, first }
    }
}

#[inline]
fn bucket_of(level: usize, time: u64) -> usize {
    match level {
        0 => (time / TICK) as usize % NEAR,
        _ => NEAR + 64 * (level - 1) + (time >> SHIFTS[level]) as usize % 64,
    }
}

/// The numbers of the buckets whose bits are set.
fn occupied<const N: usize>(words: [u64; N]) -> impl Iterator<Item = usize> {
    (0..N).flat_map(move |word| bits(words[word]).map(move |bit| 64 * word + bit as usize))
}

/// The start of the bucket of `level` that `time` is in, and its width.
fn span_of(level: usize, time: u64) -> (u64, u64) {
    (time >> SHIFTS[level] << SHIFTS[level], 1 << SHIFTS[level])
}

/// An entry in the heap, after its deadline and the number of its arrival.
type Queued = (u64, u64, Entry);

pub(super) struct Wheel {
    lists: Lists,
    buckets: Box<[Bucket; POSTPONED + 1]>,
    /// A bit for each bucket that has entries.
    occupied: [u64; POSTPONED / 64 + 1],
    /// The start of the first tick that may have entries.
    cursor: u64,
    /// For each level, the time from which new entries go to a level above it.
    horizons: [u64; LEVELS],
    /// No entry of a level is due before this.
    floor: u64,
    run: List,
    heap: MinHeap<Queued>,
    /// Counts what comes to the heap, and runs. Of two ties, the one that arrived first is older.
    arrivals: u64,
    run_arrival: u64,
    /// Whether an entry is postponed because the heap had no room for it.
    pub(super) has_overflowed: bool,
    /// The bucket that is being swept, and what that has kept. Those come before its other entries.
    sweeping: usize,
    kept: List,
    len: usize,
    /// The entries that there are sure to be chunks for, however they are spread.
    capacity: usize,
    /// With more entries than this, adding some first sweeps stale ones out.
    crowded: usize,
}

impl Wheel {
    /// An empty wheel with no room, at the time `now`.
    pub(super) fn new(now: u64) -> Result<Self, Error> {
        let mut wheel = Self {
            lists: Lists::default(),
            buckets: filled_array(Bucket::empty())?,
            occupied: [0; _],
            cursor: 0,
            horizons: [0; _],
            floor: 0,
            run: List::default(),
            heap: MinHeap::new(),
            arrivals: 0,
            run_arrival: 0,
            has_overflowed: false,
            sweeping: 0,
            kept: List::default(),
            len: 0,
            capacity: 0,
            crowded: 0,
        };
        wheel.clear(now);
        Ok(wheel)
    }

    /// Removes every entry but keeps the memory, and puts the cursor at `now`.
    pub(super) fn clear(&mut self, now: u64) {
        for list in [mem::take(&mut self.run), mem::take(&mut self.kept)] {
            self.lists.clear(list);
        }
        for number in occupied(mem::take(&mut self.occupied)) {
            let bucket = mem::replace(&mut self.buckets[number], Bucket::empty());
            self.lists.clear(bucket.list);
        }
        self.heap.clear();
        (self.cursor, self.floor, self.len) = (now / TICK * TICK, u64::MAX, 0);
        self.horizons = array::from_fn(|level| match level + 1 {
            LEVELS => u64::MAX,
            above => span_of(above, now).0 + 2 * span_of(above, now).1,
        });
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.buckets)
            + self.lists.allocated_bytes()
            + self.heap.capacity() * size_of::<Queued>()
    }

    /// Grows to hold the timers of `demand` and their slack, if it has less than two thirds of that
    /// slack. It also sets the length at which sweeping starts.
    pub(super) fn fit(&mut self, demand: Demand) -> Result<(), Error> {
        let (timers, slack) = (demand.timers, demand.slack());
        let mut result = Ok(());
        if self.capacity < timers + slack * 2 / 3 {
            // The heap can do without: what does not fit in it is postponed.
            let room = timers.min(512) + CHUNK;
            let _ = self.heap.try_reserve(room.saturating_sub(self.heap.len()));
            while self.capacity < timers + slack && result.is_ok() {
                result = self.lists.add_page();
                let chunks = self.lists.chunks().saturating_sub(2);
                self.capacity = chunks.max(chunks.saturating_sub(PARTLY_USED) * CHUNK);
            }
        }
        self.crowded = self.capacity - self.capacity.saturating_sub(timers) / 4;
        result
    }

    /// Whether a new wheel for `demand` would be less than half as large.
    pub(super) fn is_oversized(&self, demand: Demand) -> bool {
        self.capacity.max(self.heap.capacity()) > 2 * (demand.timers + demand.slack())
    }

    /// Makes room to add `count` entries.
    ///
    /// Cancelling a timer leaves its entry behind. As the wheel fills up it sweeps those out rather
    /// than grow, a few for each that is added, so that no frame pays for all of it.
    #[inline]
    pub(super) fn make_room(
        &mut self,
        count: usize,
        demand: impl FnOnce() -> Demand,
        judge: &dyn Judge,
    ) -> Result<(), Error> {
        match self.len + count <= self.crowded {
            true => Ok(()),
            false => self.thin_out(count, demand(), judge),
        }
    }

    #[cold]
    fn thin_out(&mut self, count: usize, demand: Demand, judge: &dyn Judge) -> Result<(), Error> {
        let is_full = |wheel: &Self| wheel.len + count > wheel.capacity;
        let grown = self.fit(demand);
        // At this pace a sweep of everything ends before the wheel is full.
        let mut left = count * (self.len / (self.capacity - self.crowded + 1) + 1);
        while left > 0 && self.len + count > self.crowded {
            left = left.saturating_sub(self.sweep(judge));
        }
        if !is_full(self) || grown.is_err() {
            return grown.or_else(|error| if is_full(self) { Err(error) } else { Ok(()) });
        }
        self.sweep_heap(judge);
        let mut left = self.len + POSTPONED;
        while left > 0 && self.len + count > self.crowded {
            left = left.saturating_sub(self.sweep(judge));
        }
        if self.len + count <= self.crowded {
            return Ok(());
        }
        // The run is not swept, and racing calls can make `demand` count too few timers.
        let timers = self.len + count;
        let grown = self.fit(Demand { timers, ..demand });
        if is_full(self) { grown } else { Ok(()) }
    }

    /// Drops the stale entries of one chunk, and says how many it has looked at, or else 1.
    fn sweep(&mut self, judge: &dyn Judge) -> usize {
        let bucket = self.sweeping;
        let few = self
            .lists
            .pop_few(&mut self.buckets[bucket].list)
            .unwrap_or_default();
        for &entry in &few {
            match judge.is_current(entry) {
                true => self.lists.push(&mut self.kept, entry),
                false => self.len -= 1,
            }
        }
        if self.buckets[bucket].list.is_empty() {
            self.buckets[bucket].list = mem::take(&mut self.kept);
            if self.buckets[bucket].list.is_empty() {
                self.take_bucket(bucket);
            }
            self.sweeping = (self.occupied_from(bucket + 1).or(self.occupied_from(0))).unwrap_or(0);
        }
        few.len().max(1)
    }

    fn sweep_heap(&mut self, judge: &dyn Judge) {
        let before = self.heap.len();
        self.heap.retain(|queued| judge.is_current(queued.2));
        self.len -= before - self.heap.len();
    }

    /// Adds an entry. The caller must have made room for it, or have just popped another.
    #[inline(always)]
    pub(super) fn insert(&mut self, entry: Entry) {
        self.len += 1;
        match self.near(0).contains(&entry.deadline) {
            true => self.file(bucket_of(0, entry.deadline), entry),
            false => self.insert_elsewhere(entry),
        }
    }

    /// Adds entries up to the first that is due before `too_soon` or is not for the first level, and
    /// returns how many. The caller must have made room for them.
    #[inline(never)]
    pub(super) fn insert_near(&mut self, entries: &[Cell<Entry>], too_soon: u64) -> usize {
        let (near, mut count) = (self.near(too_soon), 0);
        while let Some(entry) = entries.get(count).map(Cell::get)
            && near.contains(&entry.deadline)
        {
            self.file(bucket_of(0, entry.deadline), entry);
            count += 1;
        }
        self.len += count;
        count
    }

    /// As [`add`](Self::add), for entries that come a bucket at a time, as they do in a snapshot.
    pub(super) fn add_all(&mut self, entries: &[Entry]) {
        let near = self.near(0);
        for of_tick in entries.chunk_by(|a, b| a.deadline / TICK == b.deadline / TICK) {
            let mut first = of_tick[0];
            if of_tick.len() == 1 || !near.contains(&first.deadline) {
                of_tick.iter().for_each(|&entry| self.add(entry, 0));
                continue;
            }
            for &entry in of_tick {
                if entry.deadline < first.deadline {
                    hint::cold_path();
                    first = entry;
                }
            }
            let number = bucket_of(0, first.deadline);
            (self.lists).push_all(&mut self.buckets[number].list, of_tick);
            self.note_filed(number, first);
            self.len += of_tick.len();
        }
    }

    /// The deadlines from `least` on that go straight to the first level. It ends with a whole tick.
    #[inline]
    fn near(&self, least: u64) -> Range<u64> {
        least.max(self.cursor + TICK)..self.horizons[0].min(NEVER / TICK * TICK)
    }

    fn insert_elsewhere(&mut self, entry: Entry) {
        let is_late = entry.deadline < self.cursor + TICK * u64::from(!self.run.is_empty());
        if !is_late {
            let level = self.horizons.partition_point(|&it| it <= entry.deadline);
            self.file(bucket_of(level, entry.deadline), entry);
        } else if self.heap.try_reserve(1).is_ok() {
            self.queue(entry);
        } else {
            self.has_overflowed = true;
            self.file(POSTPONED, entry);
        }
    }

    /// As [`insert`](Self::insert), for an entry that must wait for the next advance.
    pub(super) fn postpone(&mut self, entry: Entry) {
        self.len += 1;
        self.file(POSTPONED, entry);
    }

    /// Inserts an entry, or postpones it if it is due before `too_soon`. One that is never due needs neither.
    #[inline]
    pub(super) fn add(&mut self, entry: Entry, too_soon: u64) {
        match entry.deadline {
            NEVER.. => {}
            deadline if deadline < too_soon => self.postpone(entry),
            _ => self.insert(entry),
        }
    }

    pub(super) fn for_each_postponed(&self, visit: &mut dyn FnMut(&[Entry])) {
        if self.sweeping == POSTPONED {
            self.lists.for_each(self.kept, visit);
        }
        self.lists.for_each(self.buckets[POSTPONED].list, visit);
    }

    /// Lets the postponed entries fire.
    pub(super) fn admit_postponed(&mut self) {
        self.has_overflowed = false;
        let mut list = self.take_bucket(POSTPONED);
        while let Some(few) = self.lists.pop_few(&mut list) {
            few.into_iter()
                .for_each(|entry| self.insert_elsewhere(entry));
        }
    }

    #[inline(always)]
    fn file(&mut self, number: usize, entry: Entry) {
        self.lists.push(&mut self.buckets[number].list, entry);
        self.note_filed(number, entry);
    }

    /// Notes that a bucket has got this entry, and perhaps later ones.
    #[inline(always)]
    fn note_filed(&mut self, number: usize, entry: Entry) {
        let bucket = &mut self.buckets[number];
        if entry.deadline < bucket.first.deadline {
            hint::cold_path();
            bucket.first = entry;
            self.occupied[number / 64] |= 1 << (number % 64);
            self.floor = self.floor.min(entry.deadline);
        }
    }

    /// There must be room in the heap.
    fn queue(&mut self, entry: Entry) {
        self.arrivals += 1;
        self.heap.push((entry.deadline, self.arrivals, entry));
    }

    /// Empties a bucket.
    fn take_bucket(&mut self, number: usize) -> List {
        self.occupied[number / 64] &= !(1 << (number % 64));
        let rest = mem::replace(&mut self.buckets[number], Bucket::empty()).list;
        let mut list = if number == self.sweeping {
            mem::take(&mut self.kept)
        } else {
            List::default()
        };
        self.lists.append(&mut list, rest);
        list
    }

    /// Takes a bucket's first few entries, or notes that it is empty.
    fn take_few(&mut self, number: usize) -> Option<Few> {
        let list = match number == self.sweeping && !self.kept.is_empty() {
            true => &mut self.kept,
            false => &mut self.buckets[number].list,
        };
        let few = self.lists.pop_few(list);
        if few.is_none() {
            self.take_bucket(number);
        }
        few
    }

    /// The first bucket from this one on that has entries.
    fn occupied_from(&self, number: usize) -> Option<usize> {
        let mut mask = u64::MAX << (number % 64);
        (number / 64..self.occupied.len()).find_map(|word| {
            let bits = self.occupied[word] & mem::replace(&mut mask, u64::MAX);
            (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize)
        })
    }

    /// The earliest bucket of each level that has entries, the lowest level first.
    fn first_buckets(&self) -> impl Iterator<Item = usize> {
        (0..LEVELS).filter_map(|level| {
            let start = bucket_of(level, 0);
            let end = start + if level == 0 { NEAR } else { 64 };
            if level > 0 && self.occupied[start / 64] == 0 {
                return None;
            }
            let from = |number| self.occupied_from(number).filter(|&found| found < end);
            from(bucket_of(level, self.cursor)).or_else(|| from(start))
        })
    }

    /// Moves the cursor to the first tick that may have an entry due by `limit`, and takes its bucket.
    fn take_due_bucket(&mut self, limit: u64) -> Option<List> {
        while self.floor <= limit {
            let firsts = self
                .first_buckets()
                .map(|it| self.buckets[it].first.deadline);
            self.floor = firsts.min().unwrap_or(u64::MAX);
            if self.floor <= limit {
                self.move_cursor(self.floor);
                let bucket = bucket_of(0, self.cursor);
                // It may have come from an upper level, and have no earlier entry left.
                if self.buckets[bucket].first.deadline <= limit {
                    return Some(self.take_bucket(bucket));
                }
            }
        }
        None
    }

    /// Moves the cursor to the tick of `time`, before which no level may have an entry.
    fn move_cursor(&mut self, time: u64) {
        self.cursor = self.cursor.max(time / TICK * TICK);
        for level in (0..LEVELS - 1).rev() {
            if self.horizons[level] <= self.cursor {
                self.horizons[level] = span_of(level + 1, self.cursor).0;
                self.move_down(level, usize::MAX);
            }
        }
    }

    /// Moves about `count` entries to `level` from the bucket above that starts at its horizon. Once
    /// that is empty, the horizon moves on.
    fn move_down(&mut self, level: usize, count: usize) {
        let above = bucket_of(level + 1, self.horizons[level]);
        for _ in 0..count.div_ceil(CHUNK) {
            let Some(few) = self.take_few(above) else {
                self.horizons[level] += 1 << SHIFTS[level + 1];
                return;
            };
            few.into_iter()
                .for_each(|entry| self.file(bucket_of(level, entry.deadline), entry));
        }
    }

    /// Ends an advance of length `step`, in which all that was due by `time` has been popped.
    pub(super) fn move_to(&mut self, time: u64, step: u64) {
        self.move_cursor(time);
        for level in (0..LEVELS - 1).rev() {
            let ((start, width), horizon) = (span_of(level + 1, self.cursor), self.horizons[level]);
            if horizon == start + width && horizon < self.horizons[level + 1] {
                // At this pace it is done when the clock is half way there.
                let above = bucket_of(level + 1, horizon);
                let len = self.buckets[above].list.len() + self.kept.len();
                let left = (start + width / 2).saturating_sub(time).max(step).max(1);
                let share = len as u128 * u128::from(step) / u128::from(left);
                self.move_down(level, share as usize + 16 * CHUNK);
            }
        }
    }

    /// The earliest entry of the run and the heap, and whether it is in the heap.
    #[inline]
    fn front(&self) -> Option<(Entry, bool)> {
        match (self.lists.first(&self.run), self.heap.first()) {
            (Some(entry), None) => Some((entry, false)),
            (Some(entry), Some((deadline, arrival, _)))
                if (entry.deadline, self.run_arrival) < (*deadline, *arrival) =>
            {
                Some((entry, false))
            }
            (_, queued) => queued.map(|queued| (queued.2, true)),
        }
    }

    /// The next entry that is due by `limit`, by deadline and then by age. It may be stale.
    #[inline]
    pub(super) fn peek(&mut self, limit: u64, judge: &dyn Judge) -> Option<Entry> {
        if self.run.is_empty() && self.floor <= limit {
            self.start_run(limit, judge);
        }
        self.front()
            .map(|(entry, _)| entry)
            .filter(|entry| entry.deadline <= limit)
    }

    fn start_run(&mut self, limit: u64, judge: &dyn Judge) {
        let limit = self
            .heap
            .first()
            .map_or(limit, |queued| limit.min(queued.0));
        while self.run.is_empty()
            && let Some(list) = self.take_due_bucket(limit)
        {
            self.run = self.lists.sort(list, &|entries| judge.weed(entries));
            self.len -= list.len() - self.run.len();
            self.arrivals += 1;
            self.run_arrival = self.arrivals;
        }
    }

    /// Removes the entry that [`peek`](Self::peek) has just returned.
    #[inline]
    pub(super) fn pop(&mut self) {
        self.len -= 1;
        match self.heap.is_empty() || self.front().is_some_and(|(_, is_queued)| !is_queued) {
            true => self.lists.consume(&mut self.run, 1),
            false => self.heap.pop(),
        }
    }

    /// Hands `due` all that is due by `limit`, in batches and in any order. It goes through a tick
    /// that is partly due each time, so it is for steps of about that length.
    pub(super) fn drain(&mut self, limit: u64, due: &mut dyn FnMut(&[Entry])) {
        if self.run.is_empty() && self.heap.is_empty() && self.floor > limit {
            return;
        }
        let (mut early, mut later) = ([Entry::default(); AT_MOST_DUE], [Entry::default(); CHUNK]);
        let mut count = 0;
        while let Some((entry, _)) = self.front().filter(|(entry, _)| entry.deadline <= limit) {
            self.pop();
            (early[count], count) = (entry, count + 1);
            if count == AT_MOST_DUE {
                due(&early[..mem::take(&mut count)]);
            }
        }
        while self.run.is_empty()
            && let Some(mut list) = self.take_due_bucket(limit)
        {
            let (bucket, is_whole) = (bucket_of(0, self.cursor), self.cursor + TICK - 1 <= limit);
            while let few @ [_, ..] = self.lists.front(&list) {
                if count + CHUNK > AT_MOST_DUE {
                    due(&early[..mem::take(&mut count)]);
                }
                let (len, mut left) = (few.len(), 0);
                if is_whole {
                    early[count..count + len].copy_from_slice(few);
                    count += len;
                } else {
                    // Without a branch: each entry is written to both sides, and one side keeps it.
                    for &entry in few {
                        (early[count % AT_MOST_DUE], later[left % CHUNK]) = (entry, entry);
                        let is_due = usize::from(entry.deadline <= limit);
                        (count, left) = (count + is_due, left + 1 - is_due);
                    }
                }
                self.lists.consume(&mut list, len);
                self.len -= len - left;
                (later[..left].iter()).for_each(|&entry| self.file(bucket, entry));
            }
        }
        due(&early[..count]);
    }

    /// The earliest deadline of a current entry.
    ///
    /// The cursor must not get far ahead of the clock, so this cannot sort a later tick. If a
    /// bucket's first entry is stale it moves the bucket to the heap instead. Each entry moves only
    /// once, however often this is called.
    pub(super) fn earliest(&mut self, judge: &dyn Judge) -> Option<u64> {
        while self.occupied_from(POSTPONED).is_none() {
            while self
                .front()
                .is_some_and(|(entry, _)| !judge.is_current(entry))
            {
                self.pop();
            }
            let front = self.front().map(|(entry, _)| entry.deadline);
            let firsts = self.first_buckets().map(|it| self.buckets[it].first);
            let first = firsts.min_by_key(|entry| entry.deadline);
            match first.filter(|first| front.is_none_or(|front| first.deadline < front)) {
                None => return front,
                Some(first) if judge.is_current(first) => return Some(first.deadline),
                // The lowest level goes first, since its ties are the older.
                Some(_) => {
                    let bucket = self.first_buckets().next()?;
                    let len = self.buckets[bucket].list.len() + self.kept.len();
                    if self.heap.try_reserve(len).is_err() {
                        break;
                    }
                    while let Some(few) = self.take_few(bucket) {
                        for entry in few {
                            match judge.is_current(entry) {
                                true => self.queue(entry),
                                false => self.len -= 1,
                            }
                        }
                    }
                }
            }
        }
        // Some entries are postponed, or the heap cannot grow, so look at every entry.
        let mut earliest = None;
        self.for_each(&mut |entries| {
            let current = entries.iter().filter(|&&entry| judge.is_current(entry));
            earliest = current.map(|entry| entry.deadline).chain(earliest).min();
        });
        earliest
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Shows `visit` every entry, a few at a time, so that ties come in the order of their firing.
    pub(super) fn for_each(&mut self, visit: &mut dyn FnMut(&[Entry])) {
        self.heap.sort();
        let queued = &self.heap;
        let is_early = |queued: &&Queued| queued.1 < self.run_arrival;
        (queued.iter().filter(is_early)).for_each(|it| visit(&[it.2]));
        self.lists.for_each(self.run, visit);
        (queued.iter().filter(|it| !is_early(it))).for_each(|it| visit(&[it.2]));
        for number in occupied(self.occupied) {
            if number == self.sweeping {
                self.lists.for_each(self.kept, visit);
            }
            self.lists.for_each(self.buckets[number].list, visit);
        }
    }

    /// A copy without the stale entries, which fires in the same order and has room for `demand`.
    /// Nothing may be postponed.
    pub(super) fn shrunk(&mut self, demand: Demand, judge: &dyn Judge) -> Result<Self, Error> {
        let mut copy = Self::new(self.cursor)?;
        let mut result = copy.fit(demand);
        self.for_each(&mut |entries| {
            for &entry in entries.iter().filter(|&&entry| judge.is_current(entry)) {
                result = result
                    .clone()
                    .and_then(|()| copy.make_room(1, || demand, judge));
                if result.is_ok() {
                    copy.insert(entry);
                }
            }
        });
        result.map(|()| copy)
    }
}
