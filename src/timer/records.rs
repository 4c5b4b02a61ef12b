//! Where the records of invokes are kept, how each slot lists its own, and how they are freed.
//!
//! A setter pushes its record on the front of the slot's list, and any thread may walk that under a
//! pin. Whoever ends an invoke leaves the record where it is, and puts it on a list of the dead.
//! Only the driver unlinks, which *retires* the record, and a grace period later it frees it.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem;
use std::ops::Deref;
use std::ptr::NonNull;

use super::probe;
use super::record::{Hint, Link, MAX_USES, Phase, Record, State, When};
use crate::error::Error;
use crate::raw::util::directory::Directory;
use crate::raw::util::heap::{self, allocate};
use crate::raw::util::memory::prefetch;
use crate::raw::util::set::{BATCH, BLOCK, Batch, Set};
use crate::raw::{Cache, Domain, FirstPanic, Key, Pin, SharedSkipped, Table, head_start};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::shrunk;

/// Records in a page.
const PAGE: u32 = shrunk(128, 2) as u32;

/// How many free records a thread takes at once.
const REFILL: usize = BATCH / 2;

/// How many it can have at hand. The driver keeps those that it frees, since it often sets invokes too.
const SPARES: usize = shrunk(512, 1);

pub(super) type Spares = Cache<SPARES>;

/// What the timers need to know of the type of the events.
#[derive(Clone, Copy)]
pub(crate) struct EventType {
    /// Where in a record the event starts.
    offset: usize,
    /// A record with its event, padded to whole cache lines.
    record: Layout,
    /// Moves an event from the first address to the second.
    transfer: unsafe fn(NonNull<u8>, NonNull<u8>),
    drop: Option<unsafe fn(NonNull<u8>)>,
}

impl EventType {
    pub(crate) fn of<E>() -> Result<Self, Error> {
        /// # Safety
        ///
        /// `from` must hold an `E`, which is not used again, and `to` must be valid for a write.
        unsafe fn transfer<E>(from: NonNull<u8>, to: NonNull<u8>) {
            // SAFETY: passed on to the caller.
            unsafe { to.cast::<E>().copy_from_nonoverlapping(from.cast(), 1) };
        }
        let record = Layout::new::<Record>().extend(Layout::new::<E>());
        let (record, offset) = record.map_err(|_| Error::OutOfMemory)?;
        let record = record.align_to(64).map_err(|_| Error::OutOfMemory)?;
        Ok(Self {
            offset,
            record: record.pad_to_align(),
            transfer: transfer::<E>,
            drop: crate::raw::util::memory::destructor_of::<E>(),
        })
    }

    fn page(&self) -> Result<Layout, Error> {
        let size = self.record.size().saturating_mul(PAGE as usize);
        Layout::from_size_align(size, self.record.align()).map_err(|_| Error::OutOfMemory)
    }
}

/// A record, its index, and the right to reach the event behind it.
#[derive(Clone, Copy)]
pub(super) struct RecordRef<'a> {
    address: NonNull<Record>,
    pub(super) index: u32,
    records: PhantomData<&'a Records>,
}

impl Deref for RecordRef<'_> {
    type Target = Record;

    #[inline]
    fn deref(&self) -> &Record {
        // SAFETY: a page is initialised before it is published, and stays as long as the records.
        unsafe { self.address.as_ref() }
    }
}

/// The records whose invokes one thread has ended. It is linked through them, so adding cannot fail.
#[derive(Default)]
pub(super) struct DeadList(Link);

impl DeadList {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.get() == Link::NONE
    }

    #[inline]
    pub(super) fn push(&self, record: RecordRef<'_>) {
        // Release pairs with the Acquire in `take`: the driver sees the link, and that it is over.
        self.0.0.update(Release, Relaxed, |first| {
            record.next_dead.set(first);
            record.index
        });
    }

    /// For the driver: takes the whole list.
    #[inline]
    pub(super) fn take(&self) -> Chain {
        // Acquire pairs with the Release in `push`.
        Chain((!self.is_empty()).then(|| self.0.0.swap(Link::NONE, Acquire)))
    }
}

/// A list of dead records that the driver has to itself.
#[derive(Default)]
pub(super) struct Chain(Option<u32>);

impl Chain {
    #[inline]
    pub(super) fn push(&mut self, record: RecordRef<'_>) {
        record
            .next_dead
            .set(self.0.replace(record.index).unwrap_or(Link::NONE));
    }

    #[inline]
    fn pop<'a>(&mut self, records: &'a Records) -> Option<RecordRef<'a>> {
        let record = records.get(self.0.take()?)?;
        self.0 = Some(record.next_dead.get()).filter(|&next| next != Link::NONE);
        Some(record)
    }
}

/// The records that the driver has yet to free.
#[derive(Default)]
pub(super) struct Graveyard {
    /// Those that it has yet to retire.
    pub(super) dead: Chain,
    retired: Chain,
    /// Retired ones that wait for the grace period of `stamp`.
    stamped: Chain,
    stamp: u64,
}

pub(super) struct Records {
    pages: Directory,
    pub(super) event: EventType,
    /// What an id's generation adds to its record's uses, so that other pools' ids miss.
    seed: u32,
    /// For each slot, its newest record.
    pub(super) heads: Table<Link>,
    pub(super) free: Set,
    /// How far ahead the records of new pages start.
    pub(super) skipped: SharedSkipped,
    pub(super) domain: Domain,
}

impl Records {
    pub(super) fn new(event: EventType, seed: u32) -> Self {
        Self {
            pages: Directory::default(),
            event,
            seed,
            heads: Table::default(),
            free: Set::default(),
            skipped: SharedSkipped::default(),
            domain: Domain::default(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.pages.len() as u32 * PAGE
    }

    /// Looks up any index, forged or not.
    #[inline]
    pub(super) fn get(&self, index: u32) -> Option<RecordRef<'_>> {
        let page = self.pages.get((index / PAGE) as usize)?;
        Some(RecordRef {
            // SAFETY: a page has that many records of that size.
            address: unsafe { page.add((index % PAGE) as usize * self.event.record.size()) }.cast(),
            index,
            records: PhantomData,
        })
    }

    /// Prefetches a record, if it exists.
    #[inline]
    pub(super) fn prefetch(&self, index: u32) {
        if let Some(record) = self.get(index) {
            prefetch(record.address.as_ptr());
        }
    }

    /// Prefetches the newest record of a slot, if it has one.
    #[inline]
    pub(super) fn prefetch_newest(&self, slot: u32) {
        if let Some(head) = self.heads.get(slot) {
            self.prefetch(head.get());
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = RecordRef<'_>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// The place of a record's event. A thread may read that if it has found the record set, and
    /// keeps it from being freed: by a pin from before, or by being the driver.
    #[inline]
    pub(super) fn event_of(&self, record: RecordRef<'_>) -> NonNull<u8> {
        // SAFETY: the event is inside the record's share of its page.
        unsafe { record.address.byte_add(self.event.offset) }.cast()
    }

    /// Moves an event into a free record.
    ///
    /// # Safety
    ///
    /// The caller must own the record. `event` must be of its type, and not be used again.
    #[inline]
    pub(super) unsafe fn put_event(&self, record: RecordRef<'_>, event: NonNull<u8>) {
        // SAFETY: passed on to the caller.
        unsafe { (self.event.transfer)(event, self.event_of(record)) };
    }

    #[inline]
    pub(super) fn id(&self, index: u32, state: State) -> Key {
        Key::new(index, self.seed + state.uses())
    }

    /// The record that `id` names, and its state. Unless the caller is the driver or has pinned
    /// `domain`, the record may be reused for another invoke at any time.
    #[inline]
    pub(super) fn find(&self, id: Key) -> Option<(RecordRef<'_>, State)> {
        let record = self.get(id.index())?;
        let state = record.state();
        (self.seed + state.uses() == id.generation()).then_some((record, state))
    }

    /// Adds pages of free records until there is a record `index`.
    pub(super) fn cover(&self, index: u32) -> Result<(), Error> {
        let layout = self.event.page()?;
        let make = |number: usize| {
            let first = number as u32 * PAGE;
            self.free.cover_full(first)?;
            let (page, skipped) = (allocate(layout)?, self.skipped.get());
            for offset in 0..PAGE {
                // SAFETY: the allocation is fresh, and has room for them.
                unsafe {
                    let place = page.add(offset as usize * self.event.record.size());
                    let uses = head_start(first + offset) + skipped.at(first + offset);
                    place.cast().write(Record::new(uses));
                }
            }
            Ok(page)
        };
        // SAFETY: a discarded page came from `make` and was never shared.
        let discard = |page: NonNull<u8>| unsafe { heap::free(page.as_ptr(), layout) };
        self.pages.cover((index / PAGE) as usize, make, discard)
    }

    /// For the driver: [levels](crate::raw::Skipped) the free records after the last that is not.
    pub(super) fn level(&self) {
        let len = self.len();
        let start = (0..len)
            .rfind(|&it| !self.free.contains(it))
            .map_or(0, |last| last + 1);
        let uses = |it: RecordRef<'_>| {
            it.state().uses().cast_signed() - head_start(it.index).cast_signed()
        };
        let uses_at = |index| self.get(index).map_or(0, uses);
        let Some(level) = self.skipped.get().levelled(start..len, uses_at) else {
            return;
        };
        self.skipped.set(level);
        for record in (level.start..level.end).map_while(|index| self.get(index)) {
            let (index, bit) = (record.index, 1 << (record.index % BLOCK));
            if uses(record) < level.uses.cast_signed()
                && self.free.take_block(index, |it| it & bit) != 0
            {
                record.set_state(State::new(head_start(index) + level.uses, Phase::Empty));
                self.free.insert(&[index]);
            }
        }
    }

    /// Takes a free record. Without spares it is the lowest.
    #[inline]
    pub(super) fn allocate(&self, spares: Option<&Spares>) -> Result<RecordRef<'_>, Error> {
        let index = match spares.and_then(Spares::pop_any) {
            Some(index) => index,
            None => self.refill(spares)?,
        };
        Ok(self.get(index).expect("an owner can see its record"))
    }

    fn refill(&self, spares: Option<&Spares>) -> Result<u32, Error> {
        let (mut batch, limit) = (Batch::new(), spares.map_or(1, |_| REFILL));
        loop {
            let len = self.len();
            self.free.take(0..len, limit, &mut batch);
            if let [first, rest @ ..] = &batch[..] {
                rest.iter().for_each(|&index| self.prefetch(index));
                spares.inspect(|spares| spares.extend(rest));
                return Ok(*first);
            }
            self.cover(len)?;
        }
    }

    /// Shows `visit` the records of `owner` that are set, the newest first, until it returns false.
    #[inline]
    pub(super) fn walk(
        &self,
        owner: Key,
        _pin: &Pin<'_>,
        visit: impl FnMut(RecordRef<'_>) -> bool,
    ) {
        // SAFETY: the caller has a pin.
        unsafe { self.walk_guarded(owner, visit) };
    }

    /// # Safety
    ///
    /// The caller must be the driver, or have pinned `domain`.
    pub(super) unsafe fn walk_guarded(
        &self,
        owner: Key,
        mut visit: impl FnMut(RecordRef<'_>) -> bool,
    ) {
        // Acquire pairs with the Release in `Core::invoke`. A head changes only by
        // read-modify-write, which continues the release sequence, so we also see the fields of
        // every older record in the list.
        let head = self
            .heads
            .get(owner.index())
            .map(|head| head.0.load(Acquire));
        let mut next = head.and_then(|index| self.get(index));
        // Dead records stay in the list until the next advance. The first of each run of them gets a
        // hint that skips the rest. Without that, re-arming an invoke many times in one frame would
        // take quadratic time.
        let (mut first_dead, mut dead) = (None, 0);
        while let Some(record) = next {
            probe::step();
            let (state, older) = (record.state(), || self.get(record.older.get()));
            if record.when_in(state) == When::Over {
                (first_dead, dead) = (first_dead.or(Some(record)), dead + 1);
                next = match record.hint() {
                    Hint::SkipAll => None,
                    Hint::SkipTo(id) => self.find(id).map(|(record, _)| record).or_else(older),
                    _ => older(),
                };
                continue;
            }
            if let (Some(first), 2..) = (first_dead.take(), mem::take(&mut dead)) {
                first.set_hint(Hint::SkipTo(self.id(record.index, state)));
            }
            if record.owner() == Some(owner) && !visit(record) {
                return;
            }
            next = older();
        }
        if let (Some(first), 2..) = (first_dead, dead) {
            first.set_hint(Hint::SkipAll);
        }
    }

    /// For the driver: takes a dead record out of its slot's list. Returns false if it is not in
    /// there yet, as when a forged id has cancelled an invoke that is still being set.
    #[inline]
    fn unlink(&self, record: RecordRef<'_>) -> bool {
        let Some(head) = record.owner().and_then(|it| self.heads.get(it.index())) else {
            return false;
        };
        let mut newer = self.get(record.newer.get());
        let pop = |first| (first == record.index).then(|| record.older.get());
        // Acquire pairs with the Release in `Core::invoke`: the links are written.
        if newer.is_none()
            && let Err(first) = head.0.try_update(Relaxed, Acquire, pop)
        {
            newer = self.link_back(first, record.index);
            if newer.is_none() {
                return false;
            }
        }
        newer.inspect(|newer| newer.older.set(record.older.get()));
        if let Some(older) = self.get(record.older.get()) {
            older.newer.set(newer.map_or(Link::NONE, |it| it.index));
        }
        record.newer.set(Link::NONE);
        true
    }

    /// For the driver: fills in the `newer` links from record `first` on, and returns that of `wanted`.
    /// A long walk goes as far again, or cancelling from the newest to the oldest would be quadratic.
    #[inline]
    fn link_back(&self, first: u32, wanted: u32) -> Option<RecordRef<'_>> {
        let step = |newer: RecordRef<'_>| {
            probe::step();
            (self.get(newer.older.get())).inspect(|older| older.newer.set(newer.index))
        };
        let (mut newer, mut steps) = (self.get(first)?, 0);
        while newer.older.get() != wanted {
            (newer, steps) = (step(newer)?, steps + 1);
        }
        (4..steps).try_fold(newer, |passed, _| step(passed));
        Some(newer)
    }

    /// For the driver: retires dead records, which makes their ids and their entries stale. Returns
    /// how many.
    pub(super) fn retire(&self, mut dead: Chain, graveyard: &mut Graveyard) -> usize {
        let mut count = 0;
        while let Some(record) = dead.pop(self) {
            // One that a restore has left dead has no event, and is in no list.
            let state = record.state();
            let is_empty = state.is(Phase::Empty);
            if !is_empty && !self.unlink(record) {
                graveyard.dead.push(record);
                continue;
            }
            let phase = if is_empty { Phase::Empty } else { Phase::Dead };
            record.set_state(State::new(state.uses() + 1, phase));
            record.set_owner(None);
            record.next_serial();
            graveyard.retired.push(record);
            count += 1;
        }
        count
    }

    /// Frees the retired records that no thread can be reading. This drops their events, and so runs
    /// the user's code. If that panics, the others are left for the next call.
    ///
    /// # Safety
    ///
    /// The caller must be the driver, and must not be using an event. `spares` must be its own.
    pub(super) unsafe fn free_retired(&self, graveyard: &mut Graveyard, spares: Option<&Spares>) {
        let mut freed = scopeguard::guard(Batch::new(), |batch| self.free.insert(&batch));
        loop {
            if graveyard.stamped.0.is_none() {
                if graveyard.retired.0.is_none() {
                    return;
                }
                graveyard.stamped = mem::take(&mut graveyard.retired);
                graveyard.stamp = self.domain.stamp();
            }
            // The fence in `stamp` has come after the unlinking.
            if self.domain.has_readers() && !self.domain.try_outlast(graveyard.stamp) {
                return;
            }
            while let Some(record) = graveyard.stamped.pop(self) {
                if freed.is_full() {
                    self.free.insert(&freed);
                    freed.clear();
                }
                // A record that has served its last invoke is not reused, so no id ever comes back.
                let state = record.state();
                scopeguard::defer!(if state.uses() < MAX_USES
                    && !spares.is_some_and(|spares| spares.push(record.index, SPARES))
                {
                    freed.push(record.index);
                });
                // SAFETY: its grace period is over, and the rest is passed on to the caller.
                unsafe { self.drop_event(record, state) };
            }
        }
    }

    /// Makes a record empty, and drops its event if it has one.
    ///
    /// # Safety
    ///
    /// `state` must be the record's, and nobody else may be able to reach the event.
    #[inline]
    pub(super) unsafe fn drop_event(&self, record: RecordRef<'_>, state: State) {
        record.set_state(State::new(state.uses(), Phase::Empty));
        if let Some(drop) = self.event.drop.filter(|_| !state.is(Phase::Empty)) {
            // SAFETY: there is an event, and the state already says that it is gone.
            unsafe { drop(self.event_of(record)) };
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.pages.len() * self.event.page().map_or(0, |page| page.size())
            + self.pages.allocated_bytes()
            + self.heads.allocated_bytes()
            + self.free.allocated_bytes()
    }
}

impl Drop for Records {
    fn drop(&mut self) {
        let mut panic = FirstPanic::default();
        for record in self.iter().filter(|_| self.event.drop.is_some()) {
            // SAFETY: nobody else can reach a record any more.
            panic.catch(|| unsafe { self.drop_event(record, record.state()) });
        }
        if let Ok(layout) = self.event.page() {
            // SAFETY: each page has this layout, and is listed once.
            (self.pages.pages()).for_each(|page| unsafe { heap::free(page.as_ptr(), layout) });
        }
        panic.resume();
    }
}
