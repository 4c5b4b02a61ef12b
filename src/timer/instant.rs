//! Advancing one instant at a time, so that a timeline can interleave several pools.
//!
//! The pools' clocks may differ, so an instant is named by its *offset*: the nanoseconds since the
//! start of the advance. It is negative for a time that the previous advance did not reach, because
//! of a panic.

use std::ops::ControlFlow;

use super::advance::Firing;
use super::entry::{Entry, Kind};
use super::seat::Driver;
use super::{Store, Timers};

impl<E> Timers<E> {
    /// An offset before which nothing is due, or `None` if nothing more is due in this advance.
    pub(crate) fn next_offset(&self, driver: &Driver) -> Option<i64> {
        let time = driver.agenda.as_ref()?.floor().max(self.clock.nanos());
        (time <= driver.target).then(|| time.cast_signed() - driver.start.cast_signed())
    }

    fn time_at(&self, driver: &Driver, offset: i64) -> u64 {
        let time = driver.start.saturating_add_signed(offset);
        time.clamp(self.clock.nanos(), driver.target)
    }

    /// Whether a timer is due at `offset`, the least [`next_offset`](Self::next_offset) of all the
    /// pools. If none is, this pool's next offset is later afterwards.
    pub(crate) fn is_due<T>(&self, store: &Store<T>, driver: &mut Driver, offset: i64) -> bool {
        let time = self.time_at(driver, offset);
        self.first_current(store, driver, time).is_some()
    }

    fn first_current<T>(&self, store: &Store<T>, driver: &mut Driver, limit: u64) -> Option<Entry> {
        let (agenda, is_current) = (driver.agenda.as_mut()?, self.is_current(store));
        loop {
            let entry = agenda.peek(limit, driver.target, is_current)?;
            if is_current(entry, &agenda.serials) {
                return Some(entry);
            }
            agenda.pop();
        }
    }

    /// Moves the clock to `offset`.
    pub(crate) fn reach(&self, driver: &Driver, offset: i64) {
        self.clock.set(self.time_at(driver, offset));
    }

    /// Reads this thread's inbox, and treats the timers in it as if a handler had just set them.
    pub(crate) fn receive_own<T>(&self, store: &Store<T>, driver: &mut Driver) {
        if let Ok(own) = store.local().own() {
            self.receive(
                store,
                self.inbox_chunks.inbox_of(own),
                driver,
                Some(self.clock.nanos()),
            );
        }
    }

    /// Calls `handler` for each timer that is due at the present instant.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    pub(crate) unsafe fn fire_now<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        mut handler: impl FnMut(Firing<'_, T, E>),
    ) {
        self.receive_own(store, driver);
        let handler = |firing: Firing<'_, T, E>| {
            handler(firing);
            ControlFlow::Continue(())
        };
        // SAFETY: passed on to the caller.
        let _ = unsafe { self.fire_until(store, driver, self.clock.nanos(), handler) };
    }

    /// Ends the objects whose lifespans are due at the present instant. Returns false, and leaves
    /// the rest, if it comes to an invoke.
    pub(crate) fn expire_now<T>(&self, store: &Store<T>, driver: &mut Driver) -> bool {
        self.receive_own(store, driver);
        while let Some(entry) = self.first_current(store, driver, self.clock.nanos())
            && let Some(agenda) = &mut driver.agenda
        {
            if entry.timer.kind() == Kind::Invoke {
                // If its object has ended, a racing call is about to cancel it.
                let owner = self.invokes.records[entry.timer.index()].owner();
                if owner.is_some_and(|owner| store.live_word(owner).is_some()) {
                    return false;
                }
            } else if let Some(ended) = self.expire(store, entry, &agenda.serials, &store.local()) {
                store.retire(ended, store.retirer());
            }
            agenda.pop();
        }
        true
    }
}
