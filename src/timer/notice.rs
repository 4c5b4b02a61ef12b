//! How the driver reads notices and turns them into entries.

use super::agenda::Agenda;
use super::entry::{Entry, Kind, Timer};
use super::inbox::Inbox;
use super::seat::Driver;
use super::time::{MIN_NANOS, NEVER};
use super::{Store, Timers, probe};
use crate::error::Error;
use crate::raw::{Lifespan, Owned};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

impl<E> Timers<E> {
    pub(super) fn inboxes<'a, T>(&'a self, store: &'a Store<T>) -> impl Iterator<Item = &'a Inbox> {
        (self.inbox_chunks).inboxes(store.shards().map(|shard| &shard.extension.inbox))
    }

    /// Turns the notices in one inbox into entries, and returns how many it has read. If they were
    /// sent by a handler, `set_at` is the time at which that ran. Without memory, notices stay in
    /// the inbox for another try.
    #[inline]
    pub(super) fn receive<T>(
        &self,
        store: &Store<T>,
        inbox: &Inbox,
        driver: &mut Driver,
        set_at: Option<u64>,
    ) -> usize {
        if inbox.is_empty() {
            return 0;
        }
        // A timer that a handler has set for earlier than this is postponed to the next advance.
        // Otherwise a handler that keeps re-arming itself could keep this one from ending.
        let too_soon = set_at.map_or(0, |now| (now + MIN_NANOS).min(driver.target + 1));
        let Ok(agenda) = self.agenda_of(store, driver) else {
            return 0;
        };
        let admit = |notices: &[AtomicU64]| self.admit_all(store, notices, agenda, too_soon);
        self.inbox_chunks.drain(inbox, admit)
    }

    /// For the driver: the earliest deadline among the unread notices. Notices stay unread when the
    /// agenda has no memory for them, for example.
    pub(super) fn earliest_unread<T>(&self, store: &Store<T>) -> Option<u64> {
        let mut earliest = NEVER;
        for inbox in self.inboxes(store) {
            self.inbox_chunks.peek(inbox, |notice| {
                earliest = earliest.min(self.deadline_of(store, Timer(notice)).unwrap_or(NEVER));
            });
        }
        (earliest < NEVER).then_some(earliest)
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

    /// Turns notices into entries, in order, until memory runs out. Returns how many it has dealt
    /// with.
    #[inline(never)]
    fn admit_all<T>(
        &self,
        store: &Store<T>,
        notices: &[AtomicU64],
        agenda: &mut Agenda,
        too_soon: u64,
    ) -> usize {
        let (mut room, soonest) = (agenda.room(), agenda.cursor().max(too_soon));
        // The deadlines of objects that were spawned in one frame are scattered in memory.
        // Prefetching them all first lets the cache misses overlap.
        for notice in notices.iter().map(|notice| Timer(notice.load(Relaxed))) {
            if notice.kind() == Kind::Original {
                self.deadlines.prefetch(notice.index());
            }
        }
        for (admitted, notice) in notices.iter().enumerate() {
            probe::step();
            let notice = Timer(notice.load(Relaxed));
            if room > 0
                && let Some(entry) = self.usual_entry(notice, soonest)
            {
                agenda.insert(entry);
                room -= 1;
            } else if self.admit(store, notice, agenda, too_soon).is_ok() {
                room = agenda.room();
            } else {
                return admitted;
            }
        }
        notices.len()
    }

    /// The fast path of [`admit`](Self::admit): the entry for a new object's lifespan or for a
    /// running invoke, unless it is due before `soonest` or never. The invoke's earlier entries
    /// become stale.
    #[inline(always)]
    fn usual_entry(&self, notice: Timer, soonest: u64) -> Option<Entry> {
        let is_usual = |deadline: &u64| (soonest..NEVER).contains(deadline);
        let (deadline, timer) = match notice.kind() {
            // This does not check that the object is still live, since reading the slot's word
            // would be a cache miss. The entry carries the generation, so if the object has ended,
            // the entry is stale for good.
            Kind::Original => (self.deadline_in(notice.index()).filter(is_usual)?, notice),
            Kind::Reset => return None,
            Kind::Invoke => {
                let (record, deadline) = self.invokes.find_running(notice.key())?;
                let deadline = Some(deadline).filter(is_usual)?;
                (deadline, notice.with_stamp(record.next_serial()))
            }
        };
        Some(Entry { deadline, timer })
    }

    /// Adds an entry for any notice whose timer is running, and makes its earlier entries stale.
    #[inline(never)]
    pub(super) fn admit<T>(
        &self,
        store: &Store<T>,
        timer: Timer,
        agenda: &mut Agenda,
        too_soon: u64,
    ) -> Result<(), Error> {
        let Some(deadline) = self.deadline_of(store, timer) else {
            return Ok(());
        };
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
            Kind::Invoke => self.invokes.find_running(notice.key())?.1,
        };
        (deadline < NEVER).then_some(deadline)
    }
}
