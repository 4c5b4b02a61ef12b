//! Reclaiming dead records, so that later invokes can reuse them.
//!
//! ```text
//! cancelled or fired ─▶ dead queue ─▶ retired ─▶ grace period ─▶ free list ─▶ a shard's spares
//! ```
//!
//! The driver *retires* a record: it unlinks it from its slot's list and counts the use, so that
//! its id no longer finds it. Records move in batches, so that their cache misses overlap and one
//! compare-and-swap on the free list serves many invokes.

use std::{iter, mem};

use arrayvec::ArrayVec;

use super::Invokes;
use super::record::{MAX_USES, Record};
use crate::error::Error;
use crate::raw::{Key, Link, Linked, NIL, prefetch_to_write};
use crate::sync::Ordering::{Acquire, Relaxed};
use crate::sync::shrunk;
use crate::timer::dead_queue::DeadQueue;
use crate::timer::probe;
use crate::timer::shard::Local;

/// The most records in a batch, and so the most that a thread keeps to itself.
const BATCH: usize = shrunk(32, 2);

/// A long advance frees dead records whenever there are this many, so that it can reuse them.
const MANY: u32 = shrunk(64, 2) as u32;

/// The retired records, in two lists of batches that belong to the driver.
#[derive(Clone, Copy)]
pub(in crate::timer) struct Retired {
    /// Those whose grace period has not started yet.
    pub(super) fresh: u32,
    /// Those whose grace period started at the epoch `stamp`.
    pub(super) waiting: u32,
    pub(super) stamp: u64,
}

impl Default for Retired {
    fn default() -> Self {
        Self {
            fresh: NIL,
            waiting: NIL,
            stamp: 0,
        }
    }
}

impl<E> Invokes<E> {
    /// Takes a free record from `spares`, which is this thread's batch, or else from the pool.
    #[inline]
    pub(in crate::timer) fn allocate(&self, spares: &Link) -> Result<(u32, &Record<E>), Error> {
        loop {
            if spares.get() == NIL {
                spares.set(self.allocate_batch()?);
            }
            if let Some(spare) = self.take_spare(spares) {
                return Ok(spare);
            }
        }
    }

    /// Takes the first record of `spares`. It is `None` if there is none, or if that one is worn
    /// out. A worn-out record stays out of every list from then on.
    #[inline(always)]
    pub(in crate::timer) fn take_spare(&self, spares: &Link) -> Option<(u32, &Record<E>)> {
        let index = spares.get();
        let record = self.records.get(index)?;
        spares.set(record.previous.get());
        record.previous.set(NIL);
        // The next one was last written by the driver, which may be on another core.
        self.records.prefetch_to_write(spares.get());
        (record.state().uses() < MAX_USES).then_some((index, record))
    }

    /// Takes a batch of free records, and returns its first. If none is free, it adds a new record,
    /// which is a batch of one.
    #[inline(never)]
    fn allocate_batch(&self) -> Result<u32, Error> {
        if let Some(free) = &self.lowest_first {
            if let Some(index) = free.pop() {
                return Ok(index);
            }
            free.reserve(self.records.len() + 1)?;
        }
        self.records.allocate()
    }

    /// Frees the batch that starts with `first`.
    pub(super) fn free_batch(&self, mut first: u32) {
        let Some(free) = &self.lowest_first else {
            return self.records.free(&[first]);
        };
        while let Some(record) = self.records.get(first) {
            let index = mem::replace(&mut first, record.previous.get());
            record.previous.set(NIL);
            free.push(index);
        }
    }

    /// Takes an invoke that the caller has ended off the count of timers, and queues its record for
    /// the driver to retire.
    #[inline]
    pub(in crate::timer) fn queue_dead(&self, index: u32, record: &Record<E>, local: &Local) {
        match local.own() {
            Ok(own) if self.lowest_first.is_none() => own.queue_dead(index, record.link()),
            _ => {
                local.count_timers(-1);
                self.dead.push(&self.records, &[index]);
            }
        }
    }

    /// Makes a batch of dead records unreachable, by list and by id. Their events stay until
    /// `reclaim`.
    #[inline]
    fn retire(&self, batch: &[(u32, &Record<E>)], retired: &mut Retired) {
        let mut first = NIL;
        for &(index, record) in batch {
            if !self.unlink(index, record) {
                // It was cancelled through a forged id before its setter could link it. Queue it
                // again, to be retired later.
                self.dead.push(&self.records, &[index]);
                continue;
            }
            record.set_uses(record.state().uses() + 1);
            // An entry that is left behind must not match the record's next invoke.
            record.next_serial();
            record.previous.set(mem::replace(&mut first, index));
        }
        if let Some(record) = self.records.get(first) {
            record.link().set(mem::replace(&mut retired.fresh, first));
        }
    }

    /// Takes a record out of its slot's list. Returns false if it is not in there yet.
    #[inline]
    fn unlink(&self, index: u32, record: &Record<E>) -> bool {
        // A record that was already dead when it was duplicated or restored has no owner, and is in
        // no list.
        let Some(owner) = record.owner() else {
            return true;
        };
        if record.previous.get() == NIL {
            // Acquire pairs with the Release in `Timers::set`: we see the links of the records
            // from that head on. The swap needs no Release of its own, since a read-modify-write
            // continues the release sequence.
            let pop = |newest| (newest == index).then(|| record.next.get());
            let head = &self.heads[owner.index()].0;
            if let Err(newest) = head.try_update(Relaxed, Acquire, pop) {
                self.link_backwards(newest);
                if record.previous.get() == NIL {
                    return false;
                }
            }
        }
        let (previous, next) = (record.previous.get(), record.next.get());
        if let Some(previous) = self.records.get(previous) {
            // It needs no ordering: `next` was pushed before `previous`, so whoever has reached
            // that from the head has acquired both.
            previous.next.set(next);
        }
        if let Some(next) = self.records.get(next) {
            next.previous.set(previous);
        }
        true
    }

    /// Fills in `previous` from `newest` down, as far as the first record that has it. All older
    /// ones have it too, so each record is passed only once.
    fn link_backwards(&self, mut newest: u32) {
        let mut next = self.records.get(newest).map_or(NIL, |it| it.next.get());
        while let Some(older) = self.records.get(next)
            && older.previous.get() == NIL
        {
            probe::step();
            older.previous.set(mem::replace(&mut newest, next));
            next = older.next.get();
        }
    }

    /// Retires `count` records that are linked from `newest` on, or all of them if there are fewer.
    fn retire_all(&self, mut newest: u32, mut count: u32, retired: &mut Retired) {
        loop {
            // Unlinking is a compare-and-swap, which stalls on its cache miss before the next can
            // start. So what a batch will write is fetched first.
            let mut batch = ArrayVec::<_, BATCH>::new();
            while count > 0
                && !batch.is_full()
                && let Some(record) = self.records.get(newest)
            {
                prefetch_to_write(record);
                batch.push((mem::replace(&mut newest, record.link().get()), record));
                count -= 1;
                (self.heads).prefetch_to_write(record.owner().map_or(NIL, Key::index));
                self.records.prefetch_to_write(record.next.get());
            }
            if batch.is_empty() {
                return;
            }
            self.retire(&batch, retired);
        }
    }

    /// As [`reclaim`](Self::reclaim) with one queue, but only once there are [`MANY`] dead records.
    /// A deterministic pool always waits for the end of the advance: a snapshot does not record
    /// that count, so a replay could reach it at another point and give out other ids.
    ///
    /// # Safety
    ///
    /// As for `reclaim`.
    #[inline]
    pub(in crate::timer) unsafe fn reclaim_if_many(
        &self,
        queue: &DeadQueue,
        retired: &mut Retired,
    ) {
        if queue.unseen().1 >= MANY && self.lowest_first.is_none() {
            // SAFETY: passed on to the caller.
            unsafe { self.reclaim(iter::once(queue), retired) };
        }
    }

    /// Retires what is in the dead queues, and frees every record that nobody can still be
    /// reading. If dropping an event panics, the next call carries on.
    ///
    /// # Safety
    ///
    /// The caller must be the driver, `retired` must be its own, and it must not be using an event.
    #[inline(never)]
    pub(in crate::timer) unsafe fn reclaim<'a>(
        &self,
        queues: impl Iterator<Item = &'a DeadQueue>,
        retired: &mut Retired,
    ) {
        for queue in queues {
            if let (newest, count @ 1..) = queue.unseen() {
                queue.mark_seen(count);
                self.retire_all(newest, count, retired);
            }
        }
        self.retire_all(self.dead.take_all(), u32::MAX, retired);
        loop {
            if retired.waiting == NIL {
                if retired.fresh == NIL {
                    return;
                }
                retired.waiting = mem::replace(&mut retired.fresh, NIL);
                retired.stamp = self.domain.stamp();
            }
            if !self.domain.try_outlast(retired.stamp) {
                return;
            }
            while let Some(first) = self.records.get(retired.waiting) {
                if mem::needs_drop::<E>() {
                    for index in self.batch(retired.waiting) {
                        // SAFETY: the record is unreachable, and its grace period is over.
                        drop(unsafe { self.records[index].take_event() });
                    }
                }
                let batch = mem::replace(&mut retired.waiting, first.link().get());
                self.free_batch(batch);
            }
        }
    }

    /// The records of the batch that starts with `first`.
    pub(super) fn batch(&self, first: u32) -> impl Iterator<Item = u32> {
        self.chain(first, |record| &record.previous)
    }

    /// The records that `link` leads to from `first` on.
    pub(super) fn chain(
        &self,
        mut first: u32,
        link: impl Fn(&Record<E>) -> &Link,
    ) -> impl Iterator<Item = u32> {
        iter::from_fn(move || {
            let next = link(self.records.get(first)?).get();
            Some(mem::replace(&mut first, next))
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Builder;

    #[test]
    fn a_worn_out_record_is_not_reused() {
        let pool = Builder::<(), ()>::new(|| ()).build().unwrap();
        let object = pool.spawn(|()| {}).unwrap();
        let fire = || {
            let timer = pool.invoke(object, Duration::ZERO, ()).unwrap();
            pool.advance_with(Duration::ZERO, |(), _| {});
            timer.0.index()
        };
        assert_eq!(fire(), 0);
        let spawner = pool.spawner();
        spawner.core().timers.invokes.records[0].set_uses(MAX_USES - 2);
        assert_eq!([fire(), fire(), fire(), fire()], [0, 0, 1, 1]);
    }
}
