//! A hierarchical timer wheel with a tick of one nanosecond. It has no atomics and no `unsafe`.
//!
//! There are 16 [`level`]s of 64 buckets, and a mask of the buckets in use for each, so empty time
//! is skipped. An entry's bucket depends only on its deadline and the *cursor*, a time that no
//! deadline precedes. When the cursor moves, buckets that have come near *cascade* to lower levels.
//!
//! Entries with one deadline therefore share a bucket at all times. Buckets are first in, first
//! out, so ties leave in the order in which they came, without a sequence number or a sort.

mod chunks;
mod level;

use std::mem;

use arrayvec::ArrayVec;
pub(super) use chunks::LEN as CHUNK;
use chunks::{Chunks, Queue};
use level::{BUCKETS, LEVELS, Place};

use super::entry::Entry;
use crate::error::Error;
use crate::raw::filled_vec;

/// The level whose buckets span a quarter of a millisecond. Most entries pass through it.
const SOON: usize = 3;

#[derive(Clone, Copy)]
struct Bucket {
    queue: Queue,
    /// No deadline in it is earlier. It is exact unless a sweep has removed that entry.
    earliest: u64,
}

impl Bucket {
    const EMPTY: Self = Self {
        queue: Queue::EMPTY,
        earliest: u64::MAX,
    };
}

#[derive(Default)]
pub(super) struct Wheel {
    cursor: u64,
    /// Empty until the first `reserve`.
    buckets: Vec<Bucket>,
    /// For each level, the buckets whose queue is not empty.
    occupied: [u64; LEVELS],
    /// The levels that have such a bucket.
    levels: u16,
    chunks: Chunks,
    len: usize,
    capacity: usize,
    /// The bucket that is being swept, and what has been kept of its front.
    sweeping: Place,
    kept: Queue,
}

impl Wheel {
    pub(super) fn cursor(&self) -> u64 {
        self.cursor
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// How many entries it can hold without allocating, whatever their deadlines.
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn reserve(&mut self, capacity: usize) -> Result<(), Error> {
        if self.buckets.is_empty() {
            self.buckets = filled_vec(Bucket::EMPTY, LEVELS * BUCKETS)?;
        }
        // Each bucket in use may end in a chunk that is not full. A sweep, a pop and a cascade can
        // each leave one more.
        let partial = capacity.min(self.buckets.len()) + 4;
        self.chunks.reserve(capacity / CHUNK + partial)?;
        self.capacity = capacity;
        Ok(())
    }

    /// There must be room, and the deadline must not be before the cursor.
    #[inline]
    pub(super) fn insert(&mut self, entry: Entry) {
        debug_assert!(self.len < self.capacity && entry.deadline >= self.cursor);
        self.len += 1;
        self.place(entry);
    }

    #[inline(always)]
    fn place(&mut self, entry: Entry) {
        let place = Place::of(entry.deadline, self.cursor);
        let bucket = &mut self.buckets[place.index()];
        if entry.deadline < bucket.earliest || !self.chunks.try_push(&mut bucket.queue, entry) {
            self.place_slowly(place, entry);
        }
    }

    /// For an entry that is its bucket's earliest, as the first one is, or that starts a chunk.
    #[cold]
    fn place_slowly(&mut self, place: Place, entry: Entry) {
        self.occupied[place.level()] |= place.bit();
        self.levels |= 1 << place.level();
        let bucket = &mut self.buckets[place.index()];
        bucket.earliest = bucket.earliest.min(entry.deadline);
        self.chunks.push(&mut bucket.queue, entry);
    }

    /// Removes the earliest entry if it is due by `limit`, and moves the cursor to its deadline.
    /// If none is due, moves the cursor to `limit`. Entries are shown to `soon` a little before
    /// their turn.
    #[inline]
    pub(super) fn pop(&mut self, limit: u64, soon: impl Fn(Entry)) -> Option<Entry> {
        while self.levels != 0 {
            let level = self.levels.trailing_zeros() as usize;
            let place = Place::first(level, self.occupied[level], self.cursor);
            let Bucket { queue, earliest } = self.buckets[place.index()];
            if earliest > limit {
                break;
            }
            if level == SOON {
                self.chunks.entries(queue).for_each(&soon);
            }
            self.move_to(earliest);
            if level == 0 {
                return Some(self.pop_front(place));
            }
        }
        self.move_to(limit);
        None
    }

    /// Moves the cursor to `limit`, which is not before it, and hands `due` all that is due by then,
    /// a few entries at a time. They come in no particular order, which saves most of the cascades.
    #[inline]
    pub(super) fn drain(&mut self, limit: u64, mut due: impl FnMut(&[Entry])) {
        self.cascade(limit, u16::MAX, |wheel, entries| {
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

    /// The bucket must not be empty.
    #[inline]
    fn pop_front(&mut self, place: Place) -> Entry {
        self.rejoin(place);
        let queue = &mut self.buckets[place.index()].queue;
        let entry = self.chunks.pop(queue);
        if queue.is_empty() {
            self.vacate(place);
        }
        self.len -= 1;
        entry
    }

    fn vacate(&mut self, place: Place) -> Queue {
        self.occupied[place.level()] &= !place.bit();
        if self.occupied[place.level()] == 0 {
            self.levels &= !(1 << place.level());
        }
        mem::replace(&mut self.buckets[place.index()], Bucket::EMPTY).queue
    }

    /// Moves the cursor to a time that no deadline precedes, unless it is there or beyond.
    #[inline]
    fn move_to(&mut self, time: u64) {
        if time > self.cursor {
            // The lowest level's entries stay where they are.
            self.cascade(time, !1, |wheel, entries| {
                entries.iter().for_each(|&entry| wheel.place(entry));
            });
        }
    }

    /// Moves the cursor, empties the buckets of these `levels` that it has passed or come near, and
    /// gives their entries to `refile`.
    fn cascade(&mut self, time: u64, levels: u16, mut refile: impl FnMut(&mut Self, &[Entry])) {
        let from = mem::replace(&mut self.cursor, time);
        // The lower levels go first, to make room in their rings for what comes down.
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
                    let entries = self.chunks.pop_chunk(&mut queue);
                    refile(self, &entries);
                }
            }
        }
    }

    /// Drops the entries of one chunk that are not to be kept, and returns how many it looked at.
    /// Repeated calls go round the whole wheel, which must not be empty.
    pub(super) fn sweep(&mut self, keep: impl Fn(Entry) -> bool) -> usize {
        while self.buckets[self.sweeping.index()].queue.is_empty() {
            self.sweeping = self.sweeping.next_in_use(&self.occupied);
        }
        let place = self.sweeping;
        let entries = self
            .chunks
            .pop_chunk(&mut self.buckets[place.index()].queue);
        // Asking about all of them first lets the cache misses overlap.
        let verdicts = entries
            .iter()
            .rev()
            .fold(0, |bits, &e| bits << 1 | u32::from(keep(e)));
        for (offset, &entry) in entries.iter().enumerate() {
            if verdicts >> offset & 1 == 1 {
                self.chunks.push(&mut self.kept, entry);
            }
        }
        self.len -= entries.len() - verdicts.count_ones() as usize;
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
        if place == self.sweeping && !self.kept.is_empty() {
            let queue = &mut self.buckets[place.index()].queue;
            *queue = self.chunks.join(mem::take(&mut self.kept), *queue);
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        let queues = self.buckets.iter().map(|bucket| bucket.queue);
        queues
            .chain([self.kept])
            .flat_map(|queue| self.chunks.entries(queue))
    }

    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let mut buckets = filled_vec(Bucket::EMPTY, self.buckets.len())?;
        buckets.copy_from_slice(&self.buckets);
        Ok(Self {
            buckets,
            chunks: self.chunks.try_clone()?,
            ..*self
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::timer::entry::Timer;
    use crate::timer::time::END;

    /// A time from `now` on, at any scale, and often on or beside a bucket's edge.
    fn later(rng: &mut fastrand::Rng, now: u64, scale: u32) -> u64 {
        let bits = rng.u32(0..=scale);
        let time = now + rng.u64(..=1 << bits);
        let edge = (time >> bits << bits) + rng.u64(..3);
        (if rng.bool() {
            time
        } else {
            edge.saturating_sub(1)
        })
        .clamp(now, END)
    }

    #[test]
    fn agrees_with_a_sorted_set_and_stays_within_its_reservation() {
        for seed in 0..120 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (scale, capacity) = (rng.u32(4..=62), rng.usize(1..3000));
            let (mut wheel, mut model) = (Wheel::default(), BTreeSet::new());
            wheel.reserve(capacity).unwrap();
            let reserved = wheel.chunks.capacity();
            let mut serial = 0;
            for _ in 0..60 {
                for _ in 0..rng.usize(..=capacity - model.len()) {
                    serial += 1;
                    let deadline = later(&mut rng, wheel.cursor(), scale);
                    let timer = Timer(serial);
                    wheel.insert(Entry { deadline, timer });
                    model.insert(Entry { deadline, timer });
                }
                let dropped = std::cell::RefCell::new(Vec::new());
                for _ in 0..rng.usize(..40) {
                    if wheel.len() > 0 {
                        wheel.sweep(|entry| {
                            let keep = entry.timer.0 % 3 != 0;
                            dropped.borrow_mut().extend((!keep).then_some(entry));
                            keep
                        });
                    }
                }
                assert!(dropped.take().iter().all(|entry| model.remove(entry)));

                let limit = later(&mut rng, wheel.cursor(), scale - 3);
                let due = model.extract_if(.., |entry| entry.deadline <= limit);
                let due: Vec<Entry> = due.collect();
                let mut popped = Vec::new();
                if rng.bool() {
                    popped.extend(std::iter::from_fn(|| wheel.pop(limit, drop)));
                } else {
                    wheel.drain(limit, |entries| popped.extend_from_slice(entries));
                    popped.sort_by_key(|entry| entry.deadline);
                }
                assert_eq!(popped, due, "seed {seed}");
                assert_eq!((wheel.cursor(), wheel.len()), (limit, model.len()));
                assert_eq!(wheel.chunks.capacity(), reserved, "seed {seed}");
            }
            assert_eq!(wheel.entries().collect::<BTreeSet<_>>(), model);
        }
    }
}
