//! Invokes: their [`record`]s, and the list of them that each slot has.
//!
//! Any thread pushes on the front of a list, and only the driver unlinks. So a list may hold dead
//! records, even those of an earlier object in that slot. Whoever ends an invoke, by cancelling or
//! firing it, adds its record to a *dead queue*, from which the driver retires it.
//!
//! The records have an epoch domain of their own, so a view that is kept open does not keep their
//! memory from being reused.

mod copy;
mod lowest;
mod reclaim;
mod record;
mod reset;

use crossbeam_utils::CachePadded;
pub(super) use lowest::LowestFirst;
pub(super) use reclaim::Retired;
#[cfg(feature = "serde")]
pub(crate) use record::MAX_USES;
use record::State;
pub(super) use record::{Hint, Phase, Record};
pub(crate) use record::{Repeat, When};
pub(crate) use reset::{RecordState, SavedRecord};

use super::probe;
use super::shard::Local;
use crate::raw::{Arena, Domain, FirstPanic, Key, Link, NIL, Pin, Stack, Table};
use crate::sync::Ordering::Acquire;

pub(super) struct Invokes<E> {
    /// All records. They are freed in batches, and the arena's free list holds only the first
    /// record of each.
    pub(super) records: Arena<Record<E>>,
    /// For each slot, its newest record.
    pub(super) heads: Table<Link>,
    /// The shared dead queue. It serves deterministic pools, threads that have no shard,
    /// and records that the driver has to retire later.
    dead: CachePadded<Stack>,
    /// The epoch domain that keeps a record from being freed while a thread reads it.
    /// `lifespan_left` pins it too, to keep a page of deadlines.
    pub(super) domain: Domain,
    /// The generation of a record's first use. It is below 2³⁰, and not 0.
    seed: u32,
    /// In a deterministic pool, it takes the place of the free list.
    lowest_first: Option<Box<LowestFirst>>,
}

impl<E> Invokes<E> {
    pub(super) fn new(seed: u32, lowest_first: Option<Box<LowestFirst>>) -> Self {
        Self {
            records: Arena::default(),
            heads: Table::default(),
            dead: CachePadded::default(),
            domain: Domain::default(),
            seed,
            lowest_first,
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        let free = self
            .lowest_first
            .as_deref()
            .map_or(0, LowestFirst::allocated_bytes);
        free + self.records.allocated_bytes() + self.heads.allocated_bytes()
    }

    /// The id of the invoke that record `index` serves in this state, or will serve next.
    #[inline]
    pub(super) fn id(&self, index: u32, state: State) -> Key {
        Key::new(index, self.seed + state.uses())
    }

    /// The record that `id` names, and its state. Unless the caller is the driver or has pinned
    /// `domain`, the record may be reused for another invoke at any time.
    #[inline]
    pub(super) fn find(&self, id: Key) -> Option<(&Record<E>, State)> {
        let record = self.records.get(id.index())?;
        let state = record.state();
        (self.seed + state.uses() == id.generation()).then_some((record, state))
    }

    /// For the driver: the record and the deadline of an invoke that is neither over nor paused.
    #[inline(always)]
    pub(super) fn find_running(&self, id: Key) -> Option<(&Record<E>, u64)> {
        let (record, state) = self.find(id)?;
        match record.when_in(state) {
            When::At(deadline) => Some((record, deadline)),
            _ => None,
        }
    }

    /// Shows `visit` the records of `owner` that are set, the newest first, until it returns false.
    pub(super) fn walk(
        &self,
        owner: Key,
        _pin: &Pin<'_>,
        mut visit: impl FnMut(u32, &Record<E>) -> bool,
    ) {
        // Acquire pairs with the Release in `Timers::set`. A head changes only by
        // read-modify-write, which continues the release sequence, so we also see the fields of
        // every older record in the list.
        let head = self.heads.get(owner.index());
        let mut index = head.map_or(NIL, |head| head.0.load(Acquire));
        // Dead records stay in the list until the next advance. The first of each run of them gets
        // a hint that skips the rest. Without that, re-arming an invoke many times in one frame
        // would take quadratic time.
        let mut first_dead: Option<&Record<E>> = None;
        while let Some(record) = self.records.get(index) {
            probe::step();
            let state = record.state();
            if record.when_in(state) != When::Over {
                if let Some(first) = first_dead.take() {
                    first.set_hint(Hint::SkipTo(self.id(index, state)));
                }
                if record.owner() == Some(owner) && !visit(index, record) {
                    return;
                }
                if record.when() != When::Over {
                    index = record.next.get();
                    continue;
                }
            }
            first_dead.get_or_insert(record);
            index = match record.hint() {
                Hint::SkipAll => NIL,
                Hint::SkipTo(id) if self.find(id).is_some() => id.index(),
                _ => record.next.get(),
            };
        }
        if let Some(first) = first_dead {
            first.set_hint(Hint::SkipAll);
        }
    }

    /// Cancels the invokes of an object that has ended.
    #[inline(never)]
    pub(super) fn cancel_all_of(&self, owner: Key, local: &Local) {
        self.cancel_matching(owner, local, |_| true);
    }

    /// Cancels the invokes of `owner` whose event `matches`, and returns how many.
    pub(super) fn cancel_matching(
        &self,
        owner: Key,
        local: &Local,
        matches: impl Fn(&E) -> bool,
    ) -> usize {
        let mut cancelled = 0;
        self.walk(owner, &self.domain.pin(), |index, record| {
            // SAFETY: `walk` has found the record set, under our pin.
            if unsafe { record.event() }.is_some_and(&matches) && record.end_if(|_| true) {
                self.queue_dead(index, record, local);
                cancelled += 1;
            }
            true
        });
        cancelled
    }
}

impl<E> Drop for Invokes<E> {
    fn drop(&mut self) {
        let mut panic = FirstPanic::default();
        for index in 0..self.records.len() {
            // SAFETY: `&mut self` means that nobody else can reach a record.
            panic.catch(|| drop(unsafe { self.records[index].take_event() }));
        }
        panic.resume();
    }
}
