//! Setting, finding and cancelling invokes, from any thread.
//!
//! Each slot has a list of [records](super::record). Anyone pushes on its front, and only the driver
//! unlinks, so the list may hold dead records, even those of an earlier occupant. Whoever kills a
//! record pushes it on the cancellation queue, where the driver finds it.
//!
//! The records have an epoch domain of their own, so a view that is kept open does not keep their
//! memory from being reused.

use std::num::NonZeroU64;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::entry::{Kind, Timer};
use super::record::{Record, Repeat, TO_THE_END, When};
use super::shard::Local;
use super::{Store, Timers, time};
use crate::error::Error;
use crate::raw::{Arena, Domain, FirstPanic, Key, Link, NIL, Pin, Stack, Table, Word};
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::fence;

pub(super) struct Invokes<E> {
    pub(super) records: Arena<Record<E>>,
    /// For each slot, its newest record.
    pub(super) heads: Table<Link>,
    pub(super) cancelled: CachePadded<Stack>,
    pub(super) domain: Domain,
    /// The generation of a record's first use. It is below 2³¹, and not 0.
    seed: u32,
}

impl<E> Invokes<E> {
    pub(super) fn new(seed: u32) -> Self {
        Self {
            records: Arena::default(),
            heads: Table::default(),
            cancelled: CachePadded::default(),
            domain: Domain::default(),
            seed,
        }
    }

    /// The id of the invoke that record `index` serves now, or will serve next.
    #[inline]
    pub(super) fn id(&self, index: u32, record: &Record<E>) -> Key {
        // Acquire pairs with the Release in `retire`, for `walk`.
        Key::new(index, self.seed + record.uses.load(Acquire))
    }

    /// The record that `id` names. It stays that invoke's for the driver, or while pinned.
    #[inline]
    pub(super) fn find(&self, id: Key) -> Option<&Record<E>> {
        let record = self.records.get(id.index())?;
        (self.id(id.index(), record) == id).then_some(record)
    }

    /// Shows `visit` the records of `owner` that are set, the newest first, until it returns false.
    pub(super) fn walk(
        &self,
        owner: Key,
        _pin: &Pin<'_>,
        mut visit: impl FnMut(u32, &Record<E>) -> bool,
    ) {
        // Acquire pairs with the Release in `Timers::invoke`. A head changes only by read-modify-write,
        // so every record behind it is prepared.
        let follow = |link: &Link| link.0.load(Acquire);
        let mut index = self.heads.get(owner.index()).map_or(NIL, follow);
        // The first of the dead records just passed. It learns where they end, or re-arming an
        // invoke many times between two advances would be quadratic.
        let mut run: Option<&Record<E>> = None;
        while let Some(record) = self.records.get(index) {
            // This is read first, so that it is the id of the use that is found alive.
            let id = self.id(index, record);
            let when = record.when();
            if let Some(first) = run.filter(|_| when != When::Dead) {
                first.skip.store(id.to_bits(), Relaxed);
            }
            if when.is_set() && record.owner() == Some(owner) && !visit(index, record) {
                return;
            }
            run = (record.when() == When::Dead).then(|| run.unwrap_or(record));
            index = match NonZeroU64::new(record.skip.load(Relaxed)) {
                Some(hint) if hint.get() == TO_THE_END => NIL,
                Some(hint) if self.find(Key::from_bits(hint)).is_some() => {
                    Key::from_bits(hint).index()
                }
                _ => follow(&record.next),
            };
        }
        if let Some(first) = run {
            first.skip.store(TO_THE_END, Relaxed);
        }
    }

    /// Kills a record. Returns whether it was set, and so whether this call was the one that did.
    fn kill(&self, index: u32, record: &Record<E>, local: &Local) -> bool {
        let killed = record.change(|when| when.is_set().then_some(When::Dead));
        if killed {
            local.count_timers(-1);
            self.cancelled.push(&self.records, &[index]);
        }
        killed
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

impl<E> Timers<E> {
    pub(crate) fn invoke<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        delay: Duration,
        repeat: Repeat,
        event: E,
    ) -> Result<Key, Error> {
        let invokes = &self.invokes;
        let dead = || {
            if store.is_closed() {
                Error::Closed
            } else {
                Error::Stale
            }
        };
        let word = store.live_word(owner).filter(|_| !store.is_closed());
        let word = word.ok_or_else(dead)?;
        let local = store.local();
        let head = invokes
            .heads
            .get_or_grow(owner.index(), || store.index_bound())?;
        if !word.has_invokes() {
            let flag = |word: Word| Some(word.with_invokes());
            store.retime(owner, flag).ok_or_else(dead)?;
        }
        let reservation = self
            .inbox_chunks
            .reserve(&local.own()?.shard().extension.inbox)?;
        let index = invokes.records.allocate()?;
        let record = &invokes.records[index];
        let id = invokes.id(index, record);
        // SAFETY: we have just allocated it.
        unsafe { record.prepare(owner, repeat, event) };
        // Release pairs with the Acquires in `walk` and `unlink`.
        head.0.update(Release, Relaxed, |newest| {
            record.next.set(newest);
            index
        });
        local.count_timers(1);
        record.arm(When::At(time::deadline(self.nanos(), time::nanos(delay))));
        reservation.send(Timer::new(Kind::Invoke, id).0);

        // Pairs with the fence of the pin in `cancel_all_of`: if the object is ending, either its
        // killer sees this record or we see it dead.
        fence(SeqCst);
        if store.live_word(owner).is_none() {
            self.cancel_all_of(owner, &local);
        }
        Ok(id)
    }

    /// Cancels the invokes of an object that has ended.
    #[inline(never)]
    pub(super) fn cancel_all_of(&self, owner: Key, local: &Local) {
        self.cancel_matching(owner, local, |_| true);
    }

    /// Cancels the invokes of a live object whose event `matches`, and returns how many.
    pub(crate) fn cancel_invokes<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        matches: impl Fn(&E) -> bool,
    ) -> usize {
        if !self.has_had_invokes(store, owner) {
            return 0;
        }
        self.cancel_matching(owner, &store.local(), matches)
    }

    fn cancel_matching(&self, owner: Key, local: &Local, matches: impl Fn(&E) -> bool) -> usize {
        let invokes = &self.invokes;
        let mut cancelled = 0;
        invokes.walk(owner, &invokes.domain.pin(), |index, record| {
            // SAFETY: `walk` has found the record set, under our pin.
            let matches = unsafe { record.event() }.is_some_and(&matches);
            cancelled += usize::from(matches && invokes.kill(index, record, local));
            true
        });
        cancelled
    }

    pub(crate) fn is_invoking<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        matches: impl Fn(&E) -> bool,
    ) -> bool {
        let mut found = false;
        if self.has_had_invokes(store, owner) {
            self.invokes
                .walk(owner, &self.invokes.domain.pin(), |_, record| {
                    // SAFETY: `walk` has found the record set, under our pin.
                    found = unsafe { record.event() }.is_some_and(&matches);
                    !found
                });
        }
        found
    }

    pub(super) fn has_had_invokes<T>(&self, store: &Store<T>, owner: Key) -> bool {
        store.live_word(owner).is_some_and(Word::has_invokes)
    }

    /// Runs `action` on the record of `id` under a pin, if it is set and its object is live.
    fn with_record<R, T>(
        &self,
        store: &Store<T>,
        id: Key,
        action: impl FnOnce(&Record<E>, When) -> R,
    ) -> Option<R> {
        let _pin = self.invokes.domain.pin();
        let record = self.invokes.find(id)?;
        let when = Some(record.when()).filter(|when| when.is_set())?;
        store.live_word(record.owner()?)?;
        Some(action(record, when))
    }

    pub(crate) fn cancel_timer<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.with_record(store, id, |record, _| {
            self.invokes.kill(id.index(), record, &store.local())
        }) == Some(true)
    }

    pub(crate) fn time_left<T>(&self, store: &Store<T>, id: Key) -> Option<Duration> {
        self.with_record(store, id, |_, when| match when {
            When::At(deadline) => Some(time::delay(self.nanos(), deadline)),
            When::Paused(delay) => Some(delay),
            When::Preparing | When::Dead => None,
        })?
        .map(time::duration)
    }

    pub(crate) fn is_paused<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.with_record(store, id, |_, when| matches!(when, When::Paused(_))) == Some(true)
    }

    pub(crate) fn pause_timer<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.with_record(store, id, |record, _| {
            record.change(|when| match when {
                When::At(deadline) => Some(When::Paused(time::delay(self.nanos(), deadline))),
                _ => None,
            })
        }) == Some(true)
    }

    pub(crate) fn resume_timer<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.with_record(store, id, |record, _| {
            let local = store.local();
            let Ok(reservation) = local
                .own()
                .and_then(|own| self.inbox_chunks.reserve(&own.shard().extension.inbox))
            else {
                return false;
            };
            let resumed = record.change(|when| match when {
                When::Paused(delay) => Some(When::At(time::deadline(self.nanos(), delay))),
                _ => None,
            });
            if resumed {
                reservation.send(Timer::new(Kind::Invoke, id).0);
            }
            resumed
        }) == Some(true)
    }
}
