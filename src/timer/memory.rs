//! How much memory the timers hold, and giving back what is spare.
//!
//! Trimming never becomes the driver: if a trimming thread stalled as the driver, every advance
//! would wait for it. It builds a smaller agenda on the side, and frees pages of deadlines only
//! between two advances.

use std::ops::Range;
use std::sync::TryLockError;

use super::agenda::Agenda;
use super::driver::bytes_of;
use super::serials::Serials;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{Owned, Page};

impl<E> Timers<E> {
    /// The bytes on the heap, as of the last advance. Any thread can ask, and it does not wait.
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.deadlines.allocated_bytes()
            + self.inbox_chunks.allocated_bytes()
            + self.invokes.allocated_bytes()
            + self.detached_bytes.get()
            + self.agenda_bytes()
    }

    /// A driver and a trimming thread that race may leave the count below zero for a moment.
    fn agenda_bytes(&self) -> usize {
        self.agenda_bytes.get().cast_signed().max(0).cast_unsigned()
    }

    /// Runs `trim_store`, and gives back the deadlines of the empty pages that it reports, the
    /// inboxes' spare chunks, and the agenda's room if it has twice what it needs.
    ///
    /// It never waits. What an advance in progress may be using is left for a later call.
    ///
    /// # Safety
    ///
    /// `trim_store` may call its argument only with the slots of one page of `store`, and must own
    /// all of them during that call.
    pub(crate) unsafe fn trim<T, R>(
        &self,
        store: &Store<T>,
        trim_store: impl FnOnce(&mut dyn FnMut(Range<u32>)) -> R,
    ) -> R {
        let mut detached = match self.detached.try_lock() {
            Ok(detached) => detached,
            // An object's destructor has panicked, between two complete changes of the list.
            Err(TryLockError::Poisoned(poison)) => poison.into_inner(),
            Err(TryLockError::WouldBlock) => return trim_store(&mut |_| {}),
        };
        let result = trim_store(&mut |slots| {
            let number = self.deadlines.page_of(slots.start);
            if self.deadlines.page(number).is_some() && detached.try_reserve(1).is_ok() {
                // SAFETY: the caller owns the slots, so only the driver, `lifespan_left` and we can
                // be reading the page (see `lifespan`). It is freed below, once those have left.
                detached.extend(unsafe { self.deadlines.detach(number) });
            }
        });
        let domain = &self.invokes.domain;
        if !detached.is_empty()
            && self.agenda.is_between_takers()
            && domain.try_outlast(domain.stamp())
        {
            let pages = std::mem::take(&mut *detached);
            pages.into_iter().for_each(|page| self.deadlines.free(page));
        }
        self.detached_bytes
            .set(detached.capacity() * size_of::<Page>());
        self.inbox_chunks.trim();
        self.trim_agenda(store);
        result
    }

    fn trim_agenda<T>(&self, store: &Store<T>) {
        let demand = self.demand(store);
        let needed = match demand.timers {
            0 => 0,
            timers => demand.bytes() + Serials::bytes_for(timers, store.index_bound()),
        };
        if self.agenda_bytes() <= 2 * needed {
            return;
        }
        let (mut before, mut after) = (0, 0);
        let shrink = |agenda: &Agenda| {
            let copy = self.shrunk_copy(store, agenda)?;
            (before, after) = (bytes_of(Some(agenda)), bytes_of(copy.as_deref()));
            Ok(copy)
        };
        if self.agenda.replace(shrink) {
            self.count_agenda_bytes(before, after);
        }
    }

    /// An agenda with the current entries of this one and no spare room, or `None` if it has none.
    pub(super) fn shrunk_copy<T>(
        &self,
        store: &Store<T>,
        agenda: &Agenda,
    ) -> Result<Option<Owned<Agenda>>, Error> {
        let (demand, is_current) = (self.demand(store), self.is_current(store));
        let stale = |entry| !is_current(entry, &agenda.serials);
        if demand.timers == 0 && agenda.entries().all(stale) {
            return Ok(None);
        }
        let serials = (Serials::sparse(store.index_bound())?, store.index_bound());
        Owned::new(agenda.copy(demand, serials, is_current)?).map(Some)
    }
}
