//! Copying the timers of a pool.
//!
//! Everything is copied as it lies, stale entries and unread notices included. They can influence
//! the order in which slots and records are reused, and a replay must get the same handles.

use std::mem;

use super::driver::Driver;
use super::entry::{Kind, Timer};
use super::invoke::Invokes;
use super::lifespan::CANCELLED;
use super::reclaim::Retired;
use super::record::MAX_USES;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{Key, Lifespan, Linked, filled_vec, try_push};
use crate::sync::Ordering::Relaxed;

impl<E: Clone> Timers<E> {
    /// Copies the timers of `original`, whose store has been copied and is pinned.
    pub(crate) fn copy_from<T>(
        &self,
        store: &Store<T>,
        original: &Self,
        original_store: &Store<T>,
    ) -> Result<(), Error> {
        let source = original.driver.lock();
        let mut serials = filled_vec(0, source.serials.len())?;
        serials.copy_from_slice(&source.serials);
        let mut driver = self.driver.lock();
        *driver = Driver {
            agenda: source.agenda.try_clone()?,
            serials,
            target: source.target,
            retired: Retired::default(),
        };
        self.clock.store(original.nanos(), Relaxed);

        // They are read after the words, so those of live objects are there. Even one that no longer
        // counts says where the entry of an unread notice will go.
        for index in 0..store.index_bound() {
            let Some(deadline) = original.deadlines.get(index) else {
                break;
            };
            self.deadline_cell(store, index)?
                .store(deadline.load(Relaxed), Relaxed);
        }
        let mut placed = self.invokes.copy_records(&original.invokes)?;
        let mut timers = Vec::new();
        for (key, _) in store.scan() {
            self.copy_timers_of(store, key, original, &mut placed, &mut timers)?;
        }
        store.shared_extension().count.set(timers.len());
        driver.retired = self
            .invokes
            .copy_lists(&original.invokes, source.retired, &mut placed)?;
        self.copy_notices(store, original, original_store, &timers, &mut driver)
    }

    /// Copies one object's invokes, and adds a notice for each, and for its lifespan, to `timers`.
    fn copy_timers_of<T>(
        &self,
        store: &Store<T>,
        key: Key,
        original: &Self,
        placed: &mut Placed,
        timers: &mut Vec<Timer>,
    ) -> Result<(), Error> {
        let lifespan = store.live_word(key).map(|word| word.lifespan());
        if let Some(lifespan) = lifespan.filter(|&lifespan| lifespan != Lifespan::None) {
            let deadline = self.deadlines[key.index()].load(Relaxed);
            let kind = match lifespan {
                Lifespan::Original => Kind::Original,
                _ => Kind::Reset,
            };
            if deadline == CANCELLED {
                store.retime(key, |word| Some(word.with_lifespan(Lifespan::None)));
            } else {
                try_push(timers, Timer::new(kind, key))?;
            }
        }
        if !self.has_had_invokes(store, key) {
            return Ok(());
        }

        let invokes = &self.invokes;
        let mut tail = invokes
            .heads
            .get_or_grow(key.index(), || store.index_bound())?;
        let mut result = Ok(());
        original
            .invokes
            .walk(key, &original.invokes.domain.pin(), |index, source| {
                // SAFETY: `walk` has found the record set, under our pin.
                if let (when, Some(event)) = (source.when(), unsafe { source.event() })
                    && when.is_set()
                    && placed.take(index)
                {
                    let record = &invokes.records[index];
                    // SAFETY: `copy_records` allocated it, and nothing has used it since.
                    unsafe { record.prepare(key, source.repeat(), event.clone()) };
                    record.arm(when);
                    mem::replace(&mut tail, &record.next).set(index);
                    result = try_push(timers, Timer::new(Kind::Invoke, invokes.id(index, record)));
                }
                result.is_ok()
            });
        result
    }

    /// Copies the inboxes. Any of `timers` whose notice was still on its way gets an entry instead.
    fn copy_notices<T>(
        &self,
        store: &Store<T>,
        original: &Self,
        original_store: &Store<T>,
        timers: &[Timer],
        driver: &mut Driver,
    ) -> Result<(), Error> {
        let slots = store.index_bound() as usize;
        let mut known = filled_vec(false, slots + self.invokes.records.len() as usize)?;
        let position = |timer: Timer| match timer.kind() {
            Kind::Invoke => slots + timer.index() as usize,
            _ => timer.index() as usize,
        };
        for entry in driver.agenda.entries() {
            if self.is_current(store, entry, &driver.serials) {
                known[position(entry.timer)] = true;
                if entry.timer.kind() == Kind::Original {
                    // A racing `release_after` may have written its deadline and not yet its word.
                    self.deadlines[entry.timer.index()].store(entry.deadline, Relaxed);
                }
            }
        }
        let mut translate = |bits| {
            let notice = Timer(bits);
            if self.deadline_of(store, notice).is_some() {
                known[position(notice)] = true;
            } else if notice.kind() == Kind::Original {
                // It may be from a racing spawn, whose key the copy has yet to give out. It keeps
                // its place, with a generation that no object has.
                return notice.with_stamp(0).0;
            }
            bits
        };
        for shard in store.shards() {
            if let Some(twin) = original_store
                .shards()
                .find(|twin| twin.has_owner_of(shard))
            {
                let (inbox, source) = (&shard.extension.inbox, &twin.extension.inbox);
                self.inbox_chunks.copy_from(
                    inbox,
                    (&original.inbox_chunks, source),
                    &mut translate,
                )?;
            }
        }
        let mut missed = timers.iter().filter(|&&timer| !known[position(timer)]);
        missed.try_for_each(|&timer| self.admit(store, timer, driver, None))
    }
}

/// Which records of a copy have been given a role.
struct Placed(Vec<bool>);

impl Placed {
    /// Returns false if there is no such record, or it has a role already.
    fn take(&mut self, index: u32) -> bool {
        self.0
            .get_mut(index as usize)
            .is_some_and(|placed| !mem::replace(placed, true))
    }

    fn take_all(&mut self, hints: impl Iterator<Item = u32>) -> Result<Vec<u32>, Error> {
        let mut taken = Vec::new();
        for index in hints.take(self.0.len()) {
            if self.take(index) {
                try_push(&mut taken, index)?;
            }
        }
        Ok(taken)
    }
}

impl<E> Invokes<E> {
    /// Allocates as many records as `original` has, all dead, with the same counts.
    fn copy_records(&self, original: &Self) -> Result<Placed, Error> {
        let sources = (0..original.records.len()).map_while(|index| original.records.get(index));
        for source in sources {
            let record = &self.records[self.records.allocate()?];
            record.uses.store(source.uses.load(Relaxed), Relaxed);
            record.serial.store(source.serial.load(Relaxed), Relaxed);
        }
        filled_vec(false, self.records.len() as usize).map(Placed)
    }

    /// Puts the records that are not set where `original` has them.
    fn copy_lists(
        &self,
        original: &Self,
        retired: Retired,
        placed: &mut Placed,
    ) -> Result<Retired, Error> {
        for index in original
            .list(retired.fresh)
            .chain(original.list(retired.waiting))
        {
            placed.take(index);
            self.records[index]
                .link()
                .set(original.records[index].link().get());
        }
        let free = placed.take_all(original.records.peek_free())?;
        self.records.free(&free);
        let dead = placed.take_all(original.cancelled.peek(&original.records))?;
        self.cancelled.push(&self.records, &dead);
        // The rest are worn out, or were in the hands of a racing call, whose id must miss here.
        for index in placed.take_all(0..)? {
            let uses = &self.records[index].uses;
            uses.store((uses.load(Relaxed) + 1).min(MAX_USES), Relaxed);
            if !self.records[index].is_worn_out() {
                self.records.free(&[index]);
            }
        }
        // Nobody is reading the copy, whose epoch starts at 0, so any stamp will be outlasted.
        Ok(Retired {
            stamp: 0,
            ..retired
        })
    }
}
