//! A hierarchical timer wheel, exact to the nanosecond. It has no atomics and no `unsafe`.
//!
//! There are 16 [`level`]s of 64 buckets, and a mask of the buckets in use for each, so empty time
//! is skipped. An entry's bucket depends only on its deadline and the *cursor*, a time that no
//! deadline precedes. When the cursor moves, buckets that have come near *cascade* to lower levels.
//!
//! Entries with one deadline therefore share a bucket at all times, and buckets are first in, first
//! out, so ties keep their order without a sequence number. A due bucket that fits in one chunk is
//! handed out whole, for the caller to sort, and so is a chunk of ties. Only the rest cascades
//! further, which is a radix sort.

mod chunks;
mod level;

use std::{iter, mem};

use arrayvec::ArrayVec;
pub(super) use chunks::LEN as CHUNK;
use chunks::{Chunks, Queue};
use level::{BUCKETS, Cursor, LEVELS, Place, ROLLING};

use super::entry::Entry;
use super::probe;
use crate::error::Error;
use crate::raw::filled_vec;

const ALL_BUCKETS: usize = LEVELS * BUCKETS;

/// Each bucket has one partly filled chunk, its last. A sweep, a cascade and the emptying of a
/// bucket need up to this many more between them.
const SPARE_CHUNKS: usize = 4;

#[derive(Clone, Copy)]
struct Bucket {
    queue: Queue,
    /// No deadline in it is earlier. It is exact unless that entry has been removed.
    earliest: u64,
}

impl Bucket {
    const EMPTY: Self = Self {
        queue: Queue::EMPTY,
        earliest: u64::MAX,
    };
}

pub(super) struct Wheel {
    cursor: Cursor,
    /// No bucket's `earliest` is earlier.
    floor: u64,
    buckets: Box<[Bucket; ALL_BUCKETS]>,
    /// For each level, the buckets whose queue is not empty.
    occupied: [u64; LEVELS],
    /// The levels that have such a bucket.
    levels: u16,
    chunks: Chunks,
    len: usize,
    /// The bucket that [`sweep`](Self::sweep) has got to.
    sweeping: Place,
    /// The entries of that bucket that have been swept and kept. They are older than those still in
    /// its queue, and rejoin it before it runs empty.
    kept: Queue,
}

impl Wheel {
    /// An empty wheel with no room.
    pub(super) fn new(cursor: u64) -> Result<Self, Error> {
        let buckets = filled_vec(Bucket::EMPTY, ALL_BUCKETS)?;
        Ok(Self {
            cursor: Cursor::at(cursor),
            floor: u64::MAX,
            buckets: buckets.try_into().map_err(|_| Error::OutOfMemory)?,
            occupied: [0; LEVELS],
            levels: 0,
            chunks: Chunks::default(),
            len: 0,
            sweeping: Place::default(),
            kept: Queue::EMPTY,
        })
    }

    #[inline]
    pub(super) fn cursor(&self) -> u64 {
        self.cursor.time
    }

    /// A time that no deadline precedes. [`pull`](Self::pull) raises it.
    #[inline]
    pub(super) fn floor(&self) -> u64 {
        self.floor
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The chunks that hold `entries` whatever their deadlines.
    fn chunks_for(entries: usize) -> usize {
        entries.div_ceil(CHUNK) + entries.min(ALL_BUCKETS) + SPARE_CHUNKS
    }

    /// How many entries it can hold without allocating: the inverse of `chunks_for`.
    pub(super) fn capacity(&self) -> usize {
        let chunks = self.chunks.capacity().saturating_sub(SPARE_CHUNKS);
        let with_a_chunk_each = chunks * CHUNK / (CHUNK + 1);
        with_a_chunk_each.max(chunks.saturating_sub(ALL_BUCKETS) * CHUNK)
    }

    pub(super) fn reserve(&mut self, capacity: usize) -> Result<(), Error> {
        self.chunks.reserve(Self::chunks_for(capacity))
    }

    /// About how many bytes a wheel of this capacity takes.
    pub(super) fn bytes_for(capacity: usize) -> usize {
        size_of::<[Bucket; ALL_BUCKETS]>() + Chunks::bytes_for(Self::chunks_for(capacity))
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of_val(&*self.buckets) + self.chunks.allocated_bytes()
    }

    /// There must be room, and the deadline must not be before the cursor.
    #[inline(always)]
    pub(super) fn insert(&mut self, entry: Entry) {
        debug_assert!(self.len < self.capacity() && entry.deadline >= self.cursor.time);
        self.len += 1;
        self.place(entry);
    }

    /// As [`insert`](Self::insert), for each.
    #[inline]
    pub(super) fn insert_all(&mut self, entries: &[Entry]) {
        self.len += entries.len();
        debug_assert!(self.len <= self.capacity());
        debug_assert!(entries.iter().all(|it| it.deadline >= self.cursor.time));
        entries.iter().for_each(|&entry| self.place(entry));
    }

    #[inline(always)]
    fn place(&mut self, entry: Entry) {
        probe::step();
        let place = self.cursor.place_of(entry.deadline);
        let bucket = &mut self.buckets[place.index()];
        if entry.deadline < bucket.earliest || !self.chunks.try_push(&mut bucket.queue, entry) {
            self.place_slowly(place, entry);
        }
    }

    /// For an entry that is its bucket's earliest, as the first one is, or that starts a chunk.
    #[inline(never)]
    fn place_slowly(&mut self, place: Place, entry: Entry) {
        self.occupied[place.level()] |= place.bit();
        self.levels |= 1 << place.level();
        self.floor = self.floor.min(entry.deadline);
        let bucket = &mut self.buckets[place.index()];
        bucket.earliest = bucket.earliest.min(entry.deadline);
        self.chunks.push(&mut bucket.queue, entry);
    }

    /// The first bucket that is not empty, and the lower bound on its deadlines.
    #[inline]
    fn first(&self) -> Option<(Place, u64)> {
        let level = self.levels.trailing_zeros() as usize;
        let place = Place::first(level, *self.occupied.get(level)?, self.cursor.time);
        Some((place, self.buckets[place.index()].earliest))
    }

    /// Removes the earliest entries and passes them to `take`, unless nothing is due by `limit`.
    ///
    /// Without a `horizon` it takes one entry. With one it may take up to a chunk, unsorted and
    /// none later than the horizon. Entries that are not `current` may be dropped on the way.
    #[inline]
    pub(super) fn pull(
        &mut self,
        limit: u64,
        horizon: Option<u64>,
        current: impl Fn(Entry) -> bool,
        take: impl FnOnce(&[Entry]),
    ) {
        while let Some((place, earliest)) = self.first().filter(|first| first.1 <= limit) {
            if horizon.is_some_and(|horizon| self.can_take_chunk(place, earliest, horizon)) {
                self.take_chunk(place, take);
                break;
            }
            self.move_to(earliest, &current);
            if place.level() == 0 {
                take(&[self.pop_front(place)]);
                break;
            }
        }
        self.floor = self.first().map_or(u64::MAX, |(_, earliest)| earliest);
    }

    /// Whether the first chunk of the first bucket holds the wheel's earliest entries, and none is
    /// later than `horizon`. `earliest` is that bucket's, and is not later than `horizon`.
    #[inline]
    fn can_take_chunk(&self, place: Place, earliest: u64, horizon: u64) -> bool {
        if place.level() > ROLLING || self.has_kept(place) {
            // A high bucket must cascade. So must one that is half swept, unless it is on level 0,
            // where all entries tie.
            return place.level() == 0;
        }
        let queue = self.buckets[place.index()].queue;
        let is_near = place.span_around(earliest).1 <= horizon;
        // Timers that were set together often share a deadline, and then need no sorting. On the
        // rolling level they still cascade, which drops the stale ones.
        let are_ties = || (self.chunks.first(queue).iter()).all(|entry| entry.deadline == earliest);
        is_near && queue.is_one_chunk() || place.level() < ROLLING && are_ties()
    }

    /// Hands `take` a chunk of the first bucket, if an entry of it may be due before `limit`. The
    /// cursor stays.
    pub(super) fn pull_early(&mut self, limit: u64, take: impl FnOnce(&[Entry])) -> bool {
        let first = self.first().filter(|&(_, earliest)| earliest < limit);
        first
            .map(|(place, _)| self.take_chunk(place, take))
            .is_some()
    }

    #[inline]
    fn has_kept(&self, place: Place) -> bool {
        place == self.sweeping && !self.kept.is_empty()
    }

    /// Removes from the front of a bucket that is not empty. A sweep of it keeps its position.
    #[inline]
    fn remove<R>(&mut self, place: Place, pop: impl FnOnce(&mut Chunks, &mut Queue) -> R) -> R {
        let queue = match self.has_kept(place) {
            true => &mut self.kept,
            false => &mut self.buckets[place.index()].queue,
        };
        let removed = pop(&mut self.chunks, queue);
        if self.buckets[place.index()].queue.is_empty() {
            self.vacate(place);
        }
        removed
    }

    #[inline]
    fn take_chunk(&mut self, place: Place, take: impl FnOnce(&[Entry])) {
        self.len -= self.remove(place, |chunks, queue| {
            let entries = chunks.pop_chunk(queue);
            take(entries);
            entries.len()
        });
    }

    fn pop_front(&mut self, place: Place) -> Entry {
        self.len -= 1;
        self.remove(place, Chunks::pop)
    }

    #[inline]
    fn vacate(&mut self, place: Place) -> Queue {
        self.occupied[place.level()] &= !place.bit();
        if self.occupied[place.level()] == 0 {
            self.levels &= !(1 << place.level());
        }
        mem::replace(&mut self.buckets[place.index()], Bucket::EMPTY).queue
    }

    /// Moves the cursor to `limit`, which is not before it, and hands `due` all that is due by
    /// then, a few entries at a time. They come in no particular order, which saves most of the
    /// cascades.
    #[inline]
    pub(super) fn drain(&mut self, limit: u64, mut due: impl FnMut(&[Entry])) {
        self.cascade(limit, u16::MAX, |wheel, _, entries| {
            let mut ready = ArrayVec::<Entry, CHUNK>::new();
            for &entry in entries {
                if entry.deadline <= limit {
                    ready.push(entry);
                } else {
                    wheel.place(entry);
                }
            }
            wheel.len -= ready.len();
            due(&ready);
        });
    }

    /// Moves the cursor to a time that no deadline precedes, unless it is there or beyond.
    ///
    /// Entries that are not `current` are dropped as they cascade from the first rolling level,
    /// within a frame of their deadline. Testing them also brings the state of the other timers
    /// into the cache, just before they fire.
    pub(super) fn move_to(&mut self, time: u64, current: impl Fn(Entry) -> bool) {
        if time > self.cursor.time {
            // The lowest level's entries stay where they are.
            self.cascade(time, !1, |wheel, level, entries| match level {
                ROLLING => wheel.filter(entries, &current, Self::place),
                _ => entries.iter().for_each(|&entry| wheel.place(entry)),
            });
        }
    }

    /// Moves the cursor, empties the buckets of these `levels` that it has passed or come near, and
    /// gives their entries to `refile`, with the level that they were on.
    fn cascade(
        &mut self,
        time: u64,
        levels: u16,
        mut refile: impl FnMut(&mut Self, usize, &[Entry]),
    ) {
        let from = mem::replace(&mut self.cursor, Cursor::at(time)).time;
        // The lower levels go first. Each level reuses its buckets in a circle, so those that the
        // cursor has passed must be emptied before entries cascade into them.
        let mut levels = levels & self.levels & level::moved(from, time);
        while levels != 0 {
            let level = levels.trailing_zeros() as usize;
            levels &= levels - 1;
            let mut near = self.occupied[level] & level::come_near(level, from, time);
            while near != 0 {
                let place = Place::first(level, near, from);
                near &= !place.bit();
                self.rejoin(place);
                let mut queue = self.vacate(place);
                while !queue.is_empty() {
                    let entries = *self.chunks.pop_chunk(&mut queue);
                    refile(self, level, &entries);
                }
            }
        }
    }

    /// Passes the `current` entries of a chunk to `keep`, and forgets the others.
    #[inline]
    fn filter(
        &mut self,
        entries: &[Entry],
        current: impl Fn(Entry) -> bool,
        keep: impl Fn(&mut Self, Entry),
    ) {
        // Testing all of them first lets the cache misses overlap.
        let verdict = |bits: u32, &entry| bits << 1 | u32::from(current(entry));
        let mut verdicts = entries.iter().rev().fold(0, verdict);
        self.len -= entries.len() - verdicts.count_ones() as usize;
        while verdicts != 0 {
            keep(self, entries[verdicts.trailing_zeros() as usize]);
            verdicts &= verdicts - 1;
        }
    }

    /// Drops the entries of one chunk that are not `current`, and returns how many it looked at.
    /// Repeated calls go round the whole wheel.
    pub(super) fn sweep(&mut self, current: impl Fn(Entry) -> bool) -> usize {
        if self.len == 0 {
            return 0;
        }
        while self.buckets[self.sweeping.index()].queue.is_empty() {
            self.sweeping = self.sweeping.next_in_use(&self.occupied);
        }
        let place = self.sweeping;
        let queue = &mut self.buckets[place.index()].queue;
        let entries = *self.chunks.pop_chunk(queue);
        self.filter(&entries, current, |wheel, entry| {
            wheel.chunks.push(&mut wheel.kept, entry);
        });
        if self.buckets[place.index()].queue.is_empty() {
            if self.kept.is_empty() {
                self.vacate(place);
            }
            self.rejoin(place);
            self.sweeping = place.next_in_use(&self.occupied);
        }
        entries.len()
    }

    /// If `place` is being swept, puts what was kept back at its front.
    #[inline]
    fn rejoin(&mut self, place: Place) {
        if self.has_kept(place) {
            let queue = &mut self.buckets[place.index()].queue;
            *queue = self.chunks.join(mem::take(&mut self.kept), *queue);
        }
    }

    /// Removes every entry, and sets the cursor, which may move backwards.
    pub(super) fn clear(&mut self, cursor: u64) {
        self.rejoin(self.sweeping);
        for index in in_use(mem::take(&mut self.occupied)) {
            let bucket = mem::replace(&mut self.buckets[index], Bucket::EMPTY);
            self.chunks.free_all(bucket.queue);
        }
        (self.cursor, self.floor) = (Cursor::at(cursor), u64::MAX);
        (self.levels, self.len) = (0, 0);
    }

    /// Every entry, a chunk at a time. Those of one bucket are in the order of their arrival.
    pub(super) fn chunks(&self) -> impl Iterator<Item = &[Entry]> {
        let queues = in_use(self.occupied).map(|index| self.buckets[index].queue);
        let queues = iter::once(self.kept).chain(queues);
        queues.flat_map(|queue| self.chunks.of(queue))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.chunks().flatten().copied()
    }
}

/// The indices of the buckets in these masks.
#[inline]
fn in_use(mut occupied: [u64; LEVELS]) -> impl Iterator<Item = usize> {
    let mut level = 0;
    iter::from_fn(move || {
        while *occupied.get(level)? == 0 {
            level += 1;
        }
        let bucket = occupied[level].trailing_zeros() as usize;
        occupied[level] &= occupied[level] - 1;
        Some(level * BUCKETS + bucket)
    })
}
