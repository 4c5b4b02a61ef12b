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

/// How many notices are looked up before their entries are filed.
const AT_ONCE: usize = 32;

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
        match inbox.is_empty() {
            true => 0,
            false => self.receive_some(store, inbox, driver, set_at),
        }
    }

    #[inline(never)]
    fn receive_some<T>(
        &self,
        store: &Store<T>,
        inbox: &Inbox,
        driver: &mut Driver,
        set_at: Option<u64>,
    ) -> usize {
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
        let (mut admitted, soonest) = (0, agenda.cursor().max(too_soon));
        // A handler usually sets one timer, which is not worth a batch.
        if let [notice] = notices {
            let notice = Timer(notice.load(Relaxed));
            if let Some(entry) = self.usual_entry(notice, soonest)
                && agenda.room() > 0
            {
                agenda.insert(entry);
                return 1;
            }
            return usize::from(self.admit(store, notice, agenda, too_soon).is_ok());
        }
        let mut entries = [Entry::default(); AT_ONCE];
        while admitted < notices.len() {
            // The deadlines are scattered in memory. Reading many in a short loop, before any is
            // filed, lets the cache misses overlap.
            let rest = &notices[admitted..];
            let wanted = rest.len().min(AT_ONCE).min(agenda.room());
            let mut count = 0;
            while count < wanted
                && let Some(entry) = self.usual_entry(Timer(rest[count].load(Relaxed)), soonest)
            {
                entries[count] = entry;
                count += 1;
            }
            agenda.insert_all(&entries[..count]);
            admitted += count;
            if count < wanted.max(1) {
                let notice = Timer(notices[admitted].load(Relaxed));
                if self.admit(store, notice, agenda, too_soon).is_err() {
                    break;
                }
                admitted += 1;
            }
        }
        admitted
    }

    /// The fast path of [`admit`](Self::admit): the entry for a new object's lifespan or for a
    /// fixed invoke, unless it is due before `soonest` or never. A fixed invoke has had no other
    /// notice, so it needs no new serial number, and its record can stay in its setter's cache.
    #[inline(always)]
    fn usual_entry(&self, notice: Timer, soonest: u64) -> Option<Entry> {
        probe::step();
        let is_usual = |deadline: &u64| (soonest..NEVER).contains(deadline);
        let (deadline, timer) = match notice.kind() {
            // This does not check that the object is still live, since reading the slot's word
            // would be a cache miss. The entry carries the generation, so if the object has ended,
            // the entry is stale for good.
            Kind::Original => (self.deadline_in(notice.index()).filter(is_usual)?, notice),
            Kind::Reset => return None,
            Kind::Invoke => {
                let (record, state) = self.invokes.find(notice.key())?;
                let deadline = record.fixed_when(state).filter(is_usual)?;
                (deadline, notice.with_stamp(record.serial()))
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
