//! Advancing the clock, and firing what comes due.

use std::ptr::NonNull;
use std::time::Duration;

use arrayvec::ArrayVec;

use super::agenda::Agenda;
use super::entry::{Entry, Kind};
use super::reclaim::Retired;
use super::record::When;
use super::shard::Local;
use super::time::{self, END, NEVER};
use super::wheel::CHUNK;
use super::{Store, Timers};
use crate::raw::{Ended, FirstPanic, Key, Lifespan, RetireBatch, thread_mark};
use crate::sync::Ordering::Relaxed;
use crate::sync::{MutexGuard, shrunk};

/// A long advance frees dead records after this many entries, so that it can reuse them.
const RECLAIM_EVERY: usize = shrunk(64, 2);

/// What the thread in `advance` has to itself.
#[derive(Default)]
pub(super) struct Driver {
    pub(super) agenda: Agenda,
    /// Where the clock is going. It is ahead of the clock between advances only after a panic.
    pub(super) target: u64,
    /// For each slot, the stamp of the one `Reset` entry that counts.
    pub(super) serials: Vec<u32>,
    pub(super) retired: Retired,
}

/// A timer that has been claimed, for its handler.
pub(crate) struct Firing<'a, T, E> {
    pub(crate) key: Key,
    /// It is initialised, and is not reclaimed before the handler returns.
    pub(crate) object: NonNull<T>,
    /// The id and the event, or `None` for an expiry.
    pub(crate) invoke: Option<(Key, &'a E)>,
    pub(crate) at: Duration,
}

impl<E> Timers<E> {
    /// Moves the clock in one step and expires what is due, in no particular order. The pool must
    /// have no invokes.
    pub(crate) fn advance<T>(&self, store: &Store<T>, step: Duration) {
        let local = store.local();
        let (mut driver, _mark) = self.begin(store, step, &local);
        let Driver {
            agenda,
            target,
            serials,
            ..
        } = &mut *driver;
        self.clock.store(*target, Relaxed);

        let mut retired_batch = RetireBatch::new(store, &local);
        // A compare-and-swap waits for its cache line before the next can start, so the lines of
        // some entries are fetched while those before them are worked on.
        let mut fetched = ArrayVec::<Entry, CHUNK>::new();
        let mut step = |next: &[Entry]| {
            store.prefetch(next.iter().map(|entry| entry.timer.index()));
            for &entry in &fetched {
                if let Some(ended) = self.expire(store, entry, serials, &local) {
                    retired_batch.add(ended);
                }
            }
            fetched.clear();
            fetched.extend(next.iter().copied());
        };
        agenda.drain(*target, &mut step);
        step(&[]);
        drop(retired_batch);
        local.hand_in_credit();
    }

    /// Steps the clock from deadline to deadline, and calls `handler` for each timer in order.
    pub(crate) fn advance_with<T>(
        &self,
        store: &Store<T>,
        step: Duration,
        mut handler: impl FnMut(Firing<'_, T, E>),
    ) {
        let local = store.local();
        let (mut driver, _mark) = self.begin(store, step, &local);
        let driver = &mut *driver;
        for count in 1_u64.. {
            let Some(entry) = driver
                .agenda
                .pop(driver.target, |soon| self.prefetch(store, soon.timer))
            else {
                break;
            };
            let now = self.nanos().max(entry.deadline);
            self.clock.store(now, Relaxed);
            let at = Duration::from_nanos(now);
            if entry.timer.kind() == Kind::Invoke {
                self.fire(store, entry, driver, &local, at, &mut handler);
            } else if let Some(ended) = self.expire(store, entry, &driver.serials, &local) {
                let firing = Firing {
                    key: ended.key,
                    object: store.object_of(&ended),
                    invoke: None,
                    at,
                };
                store.retire_after(ended, &local, || handler(firing));
            }
            if count.is_multiple_of(RECLAIM_EVERY as u64) {
                // SAFETY: we are the driver, and the handler has returned.
                unsafe { self.invokes.reclaim(&mut driver.retired) };
            }
            // What the handler has set may be due in this advance. Other threads' timers wait.
            if let Ok(own) = local.own() {
                self.receive(store, &own, driver, Some(now));
            }
        }
        self.clock.store(driver.target, Relaxed);
        local.hand_in_credit();
        // SAFETY: as above.
        unsafe { self.invokes.reclaim(&mut driver.retired) };
    }

    /// Becomes the driver until both results are dropped, sets the target and reads every inbox.
    fn begin<T>(
        &self,
        store: &Store<T>,
        step: Duration,
        local: &Local,
    ) -> (MutexGuard<'_, Driver>, impl Drop) {
        let mark = thread_mark();
        assert!(
            self.driving.load(Relaxed) != mark && !local.is_in_hook(),
            "a pool cannot be advanced from inside one of its own handlers or hooks"
        );
        let mut driver = self.driver.lock();
        self.driving.store(mark, Relaxed);
        let mark = scopeguard::guard(&self.driving, |driving| driving.store(0, Relaxed));

        driver.target = time::deadline(driver.target, time::nanos(step)).min(END);
        driver.agenda.begin_round(store.timers());
        let (mut notices, mut inboxes) = (0, 0);
        for shard in store.shards() {
            notices += self.receive(store, shard, &mut driver, None);
            inboxes += 1;
        }
        self.inbox_chunks.provide(notices, inboxes);
        (driver, mark)
    }

    /// Whether an entry would fire if it were due now.
    #[inline]
    pub(super) fn is_current<T>(&self, store: &Store<T>, entry: Entry, serials: &[u32]) -> bool {
        let Entry { deadline, timer } = entry;
        match timer.kind() {
            Kind::Original => store
                .live_word(timer.key())
                .is_some_and(|word| word.lifespan() == Lifespan::Original),
            Kind::Reset => {
                serials[timer.index() as usize] == timer.stamp()
                    && self.reset_to(store, entry).is_some()
            }
            Kind::Invoke => {
                let record = &self.invokes.records[timer.index()];
                record.serial.load(Relaxed) == timer.stamp() && record.when() == When::At(deadline)
            }
        }
    }

    /// Ends the object of a lifespan's entry, and its invokes, if the entry still stands.
    #[inline]
    fn expire<T>(
        &self,
        store: &Store<T>,
        entry: Entry,
        serials: &[u32],
        local: &Local,
    ) -> Option<Ended<T>> {
        let ended = match entry.timer.kind() {
            Kind::Original => self.expire_original(store, entry),
            _ => self
                .is_current(store, entry, serials)
                .then(|| self.expire_reset(store, entry))?,
        }?;
        self.stop(ended.key, ended.word, local);
        Some(ended)
    }

    /// Claims the invoke of an entry and calls `handler`, if the entry still stands.
    #[inline]
    fn fire<T>(
        &self,
        store: &Store<T>,
        entry: Entry,
        driver: &mut Driver,
        local: &Local,
        at: Duration,
        handler: impl FnOnce(Firing<'_, T, E>),
    ) -> Option<()> {
        self.is_current(store, entry, &driver.serials)
            .then_some(())?;
        let index = entry.timer.index();
        let record = &self.invokes.records[index];
        let (id, key) = (self.invokes.id(index, record), record.owner()?);
        let _protection = store.protect(key.index());
        let object = store.get(key)?;

        let next = record.repeat().after(entry.deadline, driver.target);
        let claim = |when| (when == When::At(entry.deadline)).then_some(next);
        record.change(claim).then_some(())?;
        match next {
            When::At(NEVER) => {}
            When::At(deadline) => driver.agenda.insert(Entry { deadline, ..entry }),
            _ => {
                local.count_timers(-1);
                self.invokes.retire(index, &mut driver.retired);
            }
        }
        // SAFETY: we found the record set, and as the driver we free none before we return.
        let invoke = Some((id, unsafe { record.event() }?));
        handler(Firing {
            key,
            object,
            invoke,
            at,
        });
        Some(())
    }

    /// Drops the events of cancelled invokes, as an advance would.
    pub(crate) fn drop_events(&self, panic: &mut FirstPanic) {
        let mut driver = self.driver.lock();
        let mut done = false;
        while !done {
            panic.catch(|| {
                // SAFETY: we hold the driver's lock, and use no event.
                unsafe { self.invokes.reclaim(&mut driver.retired) };
                done = true;
            });
        }
    }
}
