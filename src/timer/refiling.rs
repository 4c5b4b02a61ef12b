//! The driver's part in [scaling](super::scaling): it turns deadlines on an object's clock into times on
//! the pool's, and files the object's timers again when its pace has changed.

use std::cell::Cell;
use std::mem;

use super::driver::Driven;
use super::entry::{Entry, Kind};
use super::lifespan::{self, CANCELLED};
use super::pace::Pace;
use super::paces::Look;
use super::record::When;
use super::records::RecordRef;
use super::time::{MIN_NANOS, NEVER};
use super::wheel::Wheel;
use crate::error::Error;
use crate::raw::util::heap::Vec;
use crate::raw::{Column, Key, Slot, Table};
use crate::sync::{self, Ordering::Relaxed};

#[derive(Clone, Copy, Default)]
struct Rank {
    /// Of two timers, the one that was set first has the lower.
    order: u64,
    /// If a handler has set it: the time before which it must not fire in that advance.
    too_soon: u64,
}

/// When each timer was set. Otherwise only the wheel knows that, by the order of its entries. So a pool
/// keeps ranks from the first time that it scales an object's time.
#[derive(Default)]
pub(super) struct Ranks {
    /// Those of lifespans by their slots, and those of invokes by their records.
    tables: [Table<Cell<Rank>>; 2],
    latest: u64,
    /// The latest order from before this advance.
    at_start: u64,
    /// The timers of one object: their own deadlines, their orders, and notices.
    scratch: Vec<(u64, u64, Entry)>,
}

impl Ranks {
    pub(super) fn is_used(&self) -> bool {
        self.latest > 0
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        let tables: usize = self.tables.iter().map(Table::allocated_bytes).sum();
        tables + self.scratch.capacity() * size_of::<(u64, u64, Entry)>()
    }

    pub(super) fn begin_advance(&mut self) {
        self.at_start = self.latest;
    }

    fn table(&self, kind: Kind) -> &Table<Cell<Rank>> {
        &self.tables[usize::from(kind == Kind::Invoke)]
    }

    /// Prefetches the rank of the timer of this kind and index.
    #[inline]
    pub(super) fn prefetch(&self, kind: Kind, index: u32) {
        self.table(kind).prefetch(index);
    }

    /// Notes that the timer of `entry` is set now. Without memory for that, its ties may go in any order.
    pub(super) fn note(&mut self, entry: Entry, too_soon: u64) {
        self.latest += 1;
        let order = self.latest;
        if let Ok(rank) = self.table(entry.kind()).get_or_grow(entry.index(), || 0) {
            rank.set(Rank { order, too_soon });
        }
    }

    /// Notes the timers of these notices, which are about to be filed.
    #[inline(never)]
    pub(super) fn note_all(
        &mut self,
        (pool, wheel): (Driven<'_>, &mut Wheel),
        notices: &[sync::Cell<Entry>],
        too_soon: u64,
    ) {
        if !self.is_used() {
            self.start(wheel, pool);
        }
        for notice in notices.iter().map(sync::Cell::get) {
            match notice.kind() {
                Kind::Pace => {}
                // Any rank that its slot has will do, since that is from before its object's invokes.
                Kind::Original if too_soon == 0 => {}
                _ => self.note(notice, too_soon),
            }
        }
    }

    fn get(&self, entry: Entry) -> Rank {
        (self.table(entry.kind()).get(entry.index())).map_or(Rank::default(), Cell::get)
    }

    /// A timer's place among its object's ties. A change of pace can move a repeat that has skipped beats
    /// into a tie, whose order no snapshot would know. So those come last, by their records.
    pub(super) fn order(&self, pool: Driven<'_>, entry: Entry) -> u64 {
        let record =
            (pool.timers.records.get(entry.index())).filter(|_| entry.kind() == Kind::Invoke);
        match record.is_some_and(|it| it.is_on_beat(it.when())) {
            true => 1 << 63 | u64::from(entry.index()),
            false => self.get(entry).order,
        }
    }

    /// Starts to keep ranks, with those of the timers that are filed.
    #[cold]
    fn start(&mut self, wheel: &mut Wheel, pool: Driven<'_>) {
        // No lifespan has been filed at another time than its own deadline yet.
        let is_latest = |entry: &&Entry| match entry.kind() {
            Kind::Invoke => (pool.timers.records.get(entry.index()))
                .is_some_and(|it| it.serial() == entry.stamp()),
            // SAFETY: we are the driver.
            _ => unsafe {
                lifespan::read(pool.slot(**entry), Column::Deadline) == Some(entry.deadline)
            },
        };
        // A lifespan's order matters only beside invokes.
        let matters = |entry: &&Entry| {
            entry.kind() == Kind::Invoke || pool.slot(**entry).load(Relaxed).has_invokes()
        };
        wheel.for_each(&mut |few| {
            (few.iter().filter(matters).filter(is_latest)).for_each(|&it| self.note(it, 0));
        });
        wheel.for_each_postponed(&mut |few| {
            (few.iter().filter(is_latest)).for_each(|&it| self.note(it, it.deadline + MIN_NANOS));
        });
        self.latest += 1;
    }

    /// Files the timers of an object whose pace has changed, and makes room for `extra` entries more.
    /// `too_soon` and `serial` are as for any notice. After an error it must be called again.
    #[inline(never)]
    pub(super) fn refile(
        &mut self,
        (pool, wheel): (Driven<'_>, &mut Wheel),
        key: Key,
        (too_soon, extra): (u64, usize),
        serial: &mut u32,
    ) -> Result<(), Error> {
        // If a change is under way, its own notice will come.
        let Some((slot, Look::Scaled(_, version))) = pool.look(key) else {
            return Ok(());
        };
        let (mut timers, mut result) = (mem::take(&mut self.scratch), Ok(()));
        pool.each_timer_of(slot, key, |deadline, notice| {
            let pushed = timers.try_push((deadline, self.order(pool, notice), notice));
            result = pushed.and(result.clone());
        });
        result =
            result.and_then(|()| wheel.make_room(timers.len() + extra, || pool.demand(), &pool));
        if result.is_ok() && pool.timers.paces.mark_filed(slot, version) {
            timers.sort_unstable();
            for entry in timers.iter().filter_map(|it| pool.finish(it.2, serial)) {
                // One that was due in this advance still is, unless a handler has just set it.
                let rank = self.get(entry);
                let is_recent = rank.order > self.at_start;
                wheel.add(entry, too_soon.min(rank.too_soon * u64::from(is_recent)));
            }
        }
        timers.clear();
        self.scratch = timers;
        result
    }
}

impl<'a> Driven<'a> {
    #[inline]
    fn look(self, key: Key) -> Option<(Slot<'a>, Look)> {
        let slot = self.0.store.slots.get(key.index())?;
        Some((slot, self.timers.paces.look(slot, key)))
    }

    /// The time on the pool's clock of a deadline on an object's, and the object's pace if it has one.
    /// It is `None` while the object's timers have yet to be filed again.
    #[inline]
    pub(super) fn filed_time(self, owner: Key, deadline: u64) -> Option<(u64, Option<Pace>)> {
        match self.timers.paces.is_used() {
            true => self.scaled_time(owner, deadline),
            false => Some((deadline, None)),
        }
    }

    #[inline(never)]
    fn scaled_time(self, owner: Key, deadline: u64) -> Option<(u64, Option<Pace>)> {
        match self.look(owner)?.1 {
            Look::Unscaled => Some((deadline, None)),
            Look::Scaled(pace, version) if version.is_filed() && deadline != CANCELLED => {
                Some((pace.pool_time(deadline), Some(pace)))
            }
            _ => None,
        }
    }

    /// If `entry` is this invoke's latest and is due when that is: its own deadline, and its pace.
    #[inline]
    pub(super) fn check(self, record: RecordRef<'_>, entry: Entry) -> Option<(u64, Option<Pace>)> {
        match self.timers.paces.is_used() {
            true => self.check_scaled(record, entry),
            false => record.is_due_at(entry).then_some((entry.deadline, None)),
        }
    }

    #[inline(never)]
    fn check_scaled(self, record: RecordRef<'_>, entry: Entry) -> Option<(u64, Option<Pace>)> {
        let (When::At(deadline), true) = (record.when(), record.serial() == entry.stamp()) else {
            return None;
        };
        let (time, pace) = self.filed_time(record.owner()?, deadline)?;
        (time == entry.deadline).then_some((deadline, pace))
    }

    /// Shows `visit` the own deadline and an unfinished notice for each timer of an object that runs.
    fn each_timer_of(self, slot: Slot<'_>, key: Key, mut visit: impl FnMut(u64, Entry)) {
        // SAFETY: we are the driver.
        if let Some(deadline @ ..NEVER) = unsafe { lifespan::deadline_of(slot, key) } {
            visit(deadline, Entry::unfinished(Kind::Reset, key));
        }
        let records = &self.timers.records;
        // SAFETY: only the driver frees a record.
        unsafe {
            records.walk_guarded(key, |record| {
                if let When::At(deadline) = record.when() {
                    let id = records.id(record.index, record.state());
                    visit(deadline, Entry::unfinished(Kind::Invoke, id));
                }
                true
            });
        }
    }

    /// When the first timer of an object whose pace has changed will be due.
    #[cold]
    pub(super) fn earliest_of(self, key: Key) -> Option<u64> {
        let (slot, Look::Scaled(pace, _)) = self.look(key)? else {
            return None;
        };
        let mut earliest = NEVER;
        self.each_timer_of(slot, key, |deadline, _| earliest = earliest.min(deadline));
        Some(pace.pool_time(earliest))
    }
}
