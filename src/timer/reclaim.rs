//! How the driver unlinks dead records and, a grace period later, frees them.

use std::{iter, mem};

use arrayvec::ArrayVec;

use super::invoke::Invokes;
use super::record::Record;
use crate::raw::{Linked, NIL};
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// Unlinked records, in two lists that belong to the driver.
#[derive(Clone, Copy)]
pub(super) struct Retired {
    /// Those that have not been stamped yet.
    pub(super) fresh: u32,
    /// Those that wait for the grace period of `stamp`.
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
    /// Makes a dead record unreachable, by list and by id. Its event stays until `reclaim`.
    pub(super) fn retire(&self, index: u32, retired: &mut Retired) {
        let record = &self.records[index];
        self.unlink(index, record);
        record.previous.set(NIL);
        // Release pairs with the Acquire in `id`: who sees the new count also sees the record dead.
        record.uses.store(record.uses.load(Relaxed) + 1, Release);
        record.link().set(mem::replace(&mut retired.fresh, index));
    }

    fn unlink(&self, index: u32, record: &Record<E>) {
        let Some(owner) = record.owner() else { return };
        let (head, next) = (&self.heads[owner.index()].0, record.next.get());
        if record.previous.get() == NIL
            // Success needs no ordering, since a swap passes on the Releases of the pushes before it.
            // Failure pairs with the Release in `Timers::invoke`: the newer records are prepared.
            && let Err(newest) = head.compare_exchange(index, next, Relaxed, Acquire)
        {
            self.link_backwards(newest);
        }
        let previous = record.previous.get();
        if let Some(previous) = self.records.get(previous) {
            // It needs no ordering: `next` was pushed before `previous`, so whoever has reached
            // that from the head has acquired both.
            previous.next.set(next);
        }
        if let Some(next) = self.records.get(next) {
            next.previous.set(previous);
        }
    }

    /// Fills in `previous` from `newest` down. Those that have it are always the oldest of a list,
    /// so each record is passed once in its life.
    fn link_backwards(&self, mut newest: u32) {
        while let next = self.records[newest].next.get()
            && let Some(older) = self.records.get(next)
            && older.previous.get() == NIL
        {
            older.previous.set(mem::replace(&mut newest, next));
        }
    }

    /// Retires what is in the cancellation queue, and frees every record that nobody can still be reading.
    /// If dropping an event panics, the next call carries on.
    ///
    /// # Safety
    ///
    /// The caller must be the driver, `retired` must be its own, and it must not be using an event.
    #[inline]
    pub(super) unsafe fn reclaim(&self, retired: &mut Retired) {
        let mut dead = self.cancelled.take_all();
        while let Some(record) = self.records.get(dead) {
            self.retire(mem::replace(&mut dead, record.link().get()), retired);
        }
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
            let mut freed = scopeguard::guard(ArrayVec::<u32, 64>::new(), |freed| {
                self.records.free(&freed);
            });
            while let Some(record) = self.records.get(retired.waiting) {
                if freed.is_full() {
                    self.records.free(&freed.take());
                }
                let index = mem::replace(&mut retired.waiting, record.link().get());
                freed.extend((!record.is_worn_out()).then_some(index));
                // SAFETY: the record is unreachable, and its grace period is over.
                drop(unsafe { record.take_event() });
            }
        }
    }

    /// The records in one of the driver's lists.
    pub(super) fn list(&self, first: u32) -> impl Iterator<Item = u32> {
        let valid = |index| Some(index).filter(|&index| index != NIL);
        iter::successors(valid(first), move |&index| {
            valid(self.records[index].link().get())
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Builder;
    use crate::timer::record::MAX_USES;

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
        spawner.core().timers.invokes.records[0]
            .uses
            .store(MAX_USES - 2, Relaxed);
        assert_eq!([fire(), fire(), fire(), fire()], [0, 0, 1, 1]);
    }
}
