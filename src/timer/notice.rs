//! How the driver reads notices and turns them into entries.

use arrayvec::ArrayVec;

use super::agenda::Agenda;
use super::driver::Driver;
use super::entry::{Entry, Kind, Timer};
use super::invoke::When;
use super::shard::Shard;
use super::time::{MIN_NANOS, NEVER};
use super::{Store, Timers, probe};
use crate::error::Error;
use crate::raw::{Lifespan, Owned};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// The driver looks up the deadlines of this many notices together, so that the cache misses overlap.
const GROUP: usize = 32;

impl<E> Timers<E> {
    /// Reads one inbox, and counts its notices. `set_at` is the clock if they come from a handler.
    /// Out of memory, notices stay in the inbox for another try.
    #[inline]
    pub(super) fn receive<T>(
        &self,
        store: &Store<T>,
        shard: &Shard,
        driver: &mut Driver,
        set_at: Option<u64>,
    ) -> usize {
        let inbox = &shard.extension.inbox;
        if inbox.is_empty() {
            return 0;
        }
        // A handler's timer that is due before this waits, so that an advance always ends.
        let too_soon = set_at.map_or(0, |now| (now + MIN_NANOS).min(driver.target + 1));
        let Ok(agenda) = self.agenda_of(store, driver) else {
            return 0;
        };
        let admit = |notices: &[AtomicU64]| self.admit_all(store, notices, agenda, too_soon);
        self.inbox_chunks.drain(inbox, admit)
    }

    /// The driver's agenda, which this makes if there is none.
    #[inline]
    pub(super) fn agenda_of<'a, T>(
        &self,
        store: &Store<T>,
        driver: &'a mut Driver,
    ) -> Result<&'a mut Agenda, Error> {
        Ok(match &mut driver.agenda {
            Some(agenda) => agenda,
            none => none.insert(self.new_agenda(store)?),
        })
    }

    #[cold]
    fn new_agenda<T>(&self, store: &Store<T>) -> Result<Owned<Agenda>, Error> {
        let mut agenda = Owned::new(Agenda::new(self.clock.nanos())?)?;
        // If it fails, it is tried again when the room is needed.
        let _ = agenda.fit(self.demand(store));
        Ok(agenda)
    }

    /// Returns how many of the notices it has dealt with.
    #[inline(never)]
    fn admit_all<T>(
        &self,
        store: &Store<T>,
        notices: &[AtomicU64],
        agenda: &mut Agenda,
        too_soon: u64,
    ) -> usize {
        let mut admitted = 0;
        for group in notices.chunks(GROUP) {
            let mut entries = ArrayVec::<Entry, GROUP>::new();
            for notice in group {
                probe::step();
                let timer = Timer(notice.load(Relaxed));
                let deadline = match timer.kind() {
                    // The word, a cache miss, need not be read: the entry has the generation, and
                    // if that is not live now it never will be.
                    Kind::Original => self.deadline_in(timer.index()),
                    _ => self.deadline_of(store, timer),
                };
                let deadline = deadline.unwrap_or(NEVER);
                entries.push(Entry { deadline, timer });
            }
            for &entry in &entries {
                if entry.deadline < NEVER && self.admit(store, entry, agenda, too_soon).is_err() {
                    return admitted;
                }
                admitted += 1;
            }
        }
        admitted
    }

    /// Adds an entry for a notice and its deadline, and makes the timer's earlier entries stale.
    #[inline(always)]
    pub(super) fn admit<T>(
        &self,
        store: &Store<T>,
        Entry { deadline, timer }: Entry,
        agenda: &mut Agenda,
        too_soon: u64,
    ) -> Result<(), Error> {
        let is_current = self.is_current(store);
        agenda.make_room(deadline, || self.demand(store), is_current)?;
        if deadline < too_soon {
            agenda.reserve_postponed(is_current)?;
        }
        let timer = match timer.kind() {
            Kind::Original => timer,
            Kind::Reset => {
                let serial = (agenda.serials).get_or_grow(timer.index(), store.index_bound())?;
                *serial = serial.wrapping_add(1);
                timer.with_stamp(*serial)
            }
            Kind::Invoke => timer.with_stamp(self.invokes.records[timer.index()].next_serial()),
        };
        let entry = Entry { deadline, timer };
        if deadline >= too_soon {
            agenda.insert(entry);
        } else if is_current(entry, &agenda.serials) {
            agenda.postpone(entry);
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
}
