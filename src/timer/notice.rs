//! How the driver reads notices and turns them into entries.

use std::iter;

use super::driver::Driver;
use super::entry::{Entry, Kind, Timer};
use super::record::When;
use super::shard::Shard;
use super::time::{MIN_NANOS, NEVER};
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::Lifespan;
use crate::sync::Ordering::Relaxed;

/// How many notices ahead the driver asks for the cache line of a deadline.
const AHEAD: usize = 16;

impl<E> Timers<E> {
    /// Reads one inbox, and counts its notices. `set_at` is the clock if they come from a handler.
    #[inline]
    pub(super) fn receive<T>(
        &self,
        store: &Store<T>,
        shard: &Shard,
        driver: &mut Driver,
        set_at: Option<u64>,
    ) -> usize {
        let mut count = 0;
        self.inbox_chunks.drain(&shard.extension.inbox, |notices| {
            count += notices.len();
            let prefetch = |&notice: &u64| self.prefetch_deadline(store, Timer(notice));
            let mut ahead = notices.iter();
            ahead.by_ref().take(AHEAD).for_each(prefetch);
            // Out of memory, the notices stay in the inbox for another try.
            let admit = |&&notice: &&u64| {
                ahead.next().inspect(|notice| prefetch(notice));
                self.admit(store, Timer(notice), driver, set_at).is_ok()
            };
            notices.iter().take_while(admit).count()
        });
        count
    }

    #[inline]
    fn prefetch_deadline<T>(&self, store: &Store<T>, notice: Timer) {
        if notice.kind() != Kind::Original {
            self.prefetch(store, notice);
        }
        if notice.kind() != Kind::Invoke {
            self.deadlines.prefetch(notice.index());
        }
    }

    /// Asks for the cache line that says whether a timer is still set.
    #[inline]
    pub(super) fn prefetch<T>(&self, store: &Store<T>, timer: Timer) {
        match timer.kind() {
            Kind::Invoke => self.invokes.records.prefetch(timer.index()),
            _ => store.prefetch(iter::once(timer.index())),
        }
    }

    /// Makes an entry for the timer that a notice names, unless that is found not to be set.
    #[inline]
    pub(super) fn admit<T>(
        &self,
        store: &Store<T>,
        notice: Timer,
        driver: &mut Driver,
        set_at: Option<u64>,
    ) -> Result<(), Error> {
        let deadline = match notice.kind() {
            // The word, a cache miss, need not be read: the entry has the generation, and if that is
            // not live now it never will be.
            Kind::Original => self.deadlines.get(notice.index()).map(|d| d.load(Relaxed)),
            _ => self.deadline_of(store, notice),
        };
        let Some(deadline @ ..NEVER) = deadline else {
            return Ok(());
        };
        let Driver {
            agenda, serials, ..
        } = driver;
        agenda.make_room(
            || store.timers(),
            |entry| self.is_current(store, entry, serials),
        )?;
        let timer = self.supersede(store, notice, serials)?;
        let entry = Entry { deadline, timer };
        if set_at.is_some_and(|now| deadline <= driver.target && deadline < now + MIN_NANOS) {
            // Room is set aside for few of these, so a stale one must not take any.
            if self.is_current(store, entry, serials) {
                agenda.postpone(entry);
            }
        } else {
            agenda.insert(entry);
        }
        Ok(())
    }

    /// When the timer that a notice names is due, if ever.
    #[inline]
    pub(super) fn deadline_of<T>(&self, store: &Store<T>, notice: Timer) -> Option<u64> {
        let deadline = match notice.kind() {
            Kind::Original => self.deadline_if(store, notice.key(), Lifespan::Original)?,
            Kind::Reset => self.deadline_if(store, notice.key(), Lifespan::Reset)?,
            Kind::Invoke => match self.invokes.find(notice.key())?.when() {
                When::At(deadline) => deadline,
                _ => return None,
            },
        };
        (deadline < NEVER).then_some(deadline)
    }

    /// Stamps a new entry so that the timer's earlier ones are stale.
    #[inline]
    fn supersede<T>(
        &self,
        store: &Store<T>,
        notice: Timer,
        serials: &mut Vec<u32>,
    ) -> Result<Timer, Error> {
        let index = notice.index();
        Ok(match notice.kind() {
            Kind::Original => notice,
            Kind::Reset => {
                if serials.len() <= index as usize {
                    let len = store.index_bound().max(index + 1) as usize;
                    serials
                        .try_reserve(len - serials.len())
                        .map_err(Error::out_of_memory)?;
                    serials.resize(len, 0);
                }
                let serial = &mut serials[index as usize];
                *serial = serial.wrapping_add(1);
                notice.with_stamp(*serial)
            }
            Kind::Invoke => {
                let serial = &self.invokes.records[index].serial;
                serial.store(serial.load(Relaxed).wrapping_add(1), Relaxed);
                notice.with_stamp(serial.load(Relaxed))
            }
        })
    }
}
