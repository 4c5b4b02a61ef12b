//! Advancing the clock, and firing what comes due.

use std::ops::ControlFlow;
use std::ptr::NonNull;
use std::time::Duration;

use arrayvec::ArrayVec;

use super::agenda::IsCurrent;
use super::entry::{Entry, Kind};
use super::records::When;
use super::seat::Driver;
use super::serials::Serials;
use super::shard::Local;
use super::time::{self, END, NEVER};
use super::wheel::CHUNK;
use super::{Store, Timers, probe};
use crate::raw::{Ended, Key, Lifespan, RetireBatch, prefetch};

/// What a handler is told about a timer that is firing.
pub(crate) struct Firing<'a, T, E> {
    pub(crate) key: Key,
    /// It is initialised, and is not reclaimed before the handler returns.
    pub(crate) object: NonNull<T>,
    /// The id and the event, or `None` for an expiry.
    pub(crate) invoke: Option<(Key, &'a E)>,
    pub(crate) at: Duration,
}

impl<E> Timers<E> {
    /// Moves the clock in one step and expires what is due, in no particular order unless the pool
    /// has had an invoke.
    pub(crate) fn advance<T>(&self, store: &Store<T>, step: Duration) {
        self.assert_can_advance(store);
        let (local, mut driver) = (store.local(), self.drive(store));
        self.begin(store, &mut driver, step);
        // In a deterministic pool, the order in which objects end decides the order in which they
        // are reused. Invokes need the ordered path too. An invoke's record is allocated before its
        // notice is sent, so if there are no records, every entry is a lifespan's.
        if store.is_deterministic() || self.invokes.records.len() > 0 {
            // SAFETY: it is this pool's driver, and no handler is running.
            return unsafe { self.fire_all(store, &mut driver, |_| ControlFlow::Continue(())) };
        }
        let target = driver.target;
        self.clock.set(target);
        let Some(agenda) = &mut driver.agenda else {
            return;
        };

        let mut ended = RetireBatch::new(store, &local);
        // Each expiry is a compare-and-swap, which stalls on its cache miss before the next can
        // start. So one batch of entries is prefetched while the previous batch is expired.
        let mut fetched = ArrayVec::<Entry, CHUNK>::new();
        let mut step = |next: &[Entry], serials: &Serials| {
            store.prefetch(next.iter().map(|entry| entry.timer.index()));
            for &entry in &fetched {
                if let Some(object) = self.expire(store, entry, serials, &local) {
                    ended.add(object);
                }
            }
            fetched.clear();
            let _ = fetched.try_extend_from_slice(next);
        };
        agenda.drain(target, &mut step);
        step(&[], &agenda.serials);
        drop(ended);
        local.hand_in_credit();
    }

    /// Steps the clock from deadline to deadline, and calls `handler` for each timer in order. If
    /// that breaks, the clock stays where it is and the rest of the step is forgotten.
    pub(crate) fn advance_with<T>(
        &self,
        store: &Store<T>,
        step: Duration,
        handler: impl FnMut(Firing<'_, T, E>) -> ControlFlow<()>,
    ) {
        self.assert_can_advance(store);
        let driver = &mut *self.drive(store);
        self.begin(store, driver, step);
        // SAFETY: it is this pool's driver, and no handler is running.
        unsafe { self.fire_all(store, driver, handler) };
    }

    /// The rest of an advance after [`begin`](Self::begin): fires what is due, moves the clock to
    /// the target unless `handler` breaks, and frees dead records.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    #[inline]
    unsafe fn fire_all<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        handler: impl FnMut(Firing<'_, T, E>) -> ControlFlow<()>,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            if (self.fire_until(store, driver, driver.target, handler)).is_break() {
                driver.target = self.clock.nanos();
            } else {
                self.move_to_target(store, driver);
            }
            self.finish(store, driver);
        }
    }

    /// As [`advance_with`](Self::advance_with), but a handler that breaks only pauses the advance.
    /// A `step` of zero resumes it.
    pub(crate) fn advance_in_parts<T>(
        &self,
        store: &Store<T>,
        step: Duration,
        handler: impl FnMut(Firing<'_, T, E>) -> ControlFlow<()>,
    ) {
        self.assert_can_advance(store);
        let driver = &mut *self.drive(store);
        if !(driver.is_paused && step.is_zero()) {
            self.begin(store, driver, step);
        } else {
            // Timers that this thread has set during the pause are treated as if the handler had
            // set them, so they may still fire in this advance.
            self.receive_own(store, driver);
        }
        // SAFETY: it is this pool's driver, and no handler is running.
        unsafe {
            driver.is_paused = (self.fire_until(store, driver, driver.target, handler)).is_break();
            if !driver.is_paused {
                self.move_to_target(store, driver);
            }
            self.finish(store, driver);
        }
    }

    /// The time on the clock at which the next timer fires.
    pub(crate) fn next_deadline<T>(&self, store: &Store<T>) -> Option<Duration> {
        self.assert_can_advance(store);
        let mut driver = self.drive(store);
        if !driver.is_paused {
            self.begin(store, &mut driver, Duration::ZERO);
        }
        let is_current = self.is_current(store);
        let known = (driver.agenda.as_mut()).and_then(|agenda| agenda.earliest(is_current));
        let deadline = known.into_iter().chain(self.earliest_unread(store)).min()?;
        Some(Duration::from_nanos(deadline.max(self.clock.nanos())))
    }

    /// Starts an advance: sets the target and reads every inbox.
    pub(crate) fn begin<T>(&self, store: &Store<T>, driver: &mut Driver, step: Duration) {
        (driver.start, driver.is_paused) = (driver.target, false);
        driver.target = time::deadline(driver.start, time::nanos(step)).min(END);
        driver.round = driver.round.checked_add(1).unwrap_or(1);
        if let Some(agenda) = &mut driver.agenda {
            agenda.begin();
            // If it fails, it is tried again when the room is needed.
            let _ = agenda.fit(self.demand(store));
        }
        let (mut notices, mut inboxes) = (0, 0);
        for inbox in self.inboxes(store) {
            notices += self.receive(store, inbox, driver, None);
            inboxes += 1;
        }
        self.inbox_chunks.provide(notices, inboxes);
    }

    /// Calls `handler` for each timer that is due by `limit`, with the clock at its deadline.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    #[inline]
    pub(super) unsafe fn fire_until<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        limit: u64,
        mut handler: impl FnMut(Firing<'_, T, E>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (local, is_current) = (store.local(), self.is_current(store));
        let mut flow = ControlFlow::Continue(());
        while flow.is_continue()
            && let Some(agenda) = &mut driver.agenda
            && let Some(entry) = agenda.take(limit, driver.target, is_current)
        {
            let now = self.clock.nanos().max(entry.deadline);
            self.clock.set(now);
            let at = Duration::from_nanos(now);
            if entry.timer.kind() == Kind::Invoke {
                let handler = |firing: Firing<'_, T, E>| flow = handler(firing);
                self.fire(store, entry, driver, &local, at, handler);
            } else if let Some(ended) = self.expire(store, entry, &agenda.serials, &local) {
                let firing = Firing {
                    key: ended.key(),
                    object: store.object_of(&ended),
                    invoke: None,
                    at,
                };
                store.retire_after(ended, &local, || flow = handler(firing));
            }
            if let Ok(own) = local.own() {
                let queue = &own.extension.dead_queue;
                // SAFETY: the handler has returned, and the rest is passed on to the caller.
                unsafe { self.invokes.reclaim_if_many(queue, &mut driver.retired) };
                // What the handler has set may be due in this advance. Other threads' timers wait.
                self.receive(store, self.inbox_chunks.inbox_of(own), driver, Some(now));
            }
        }
        flow
    }

    /// Moves the clock to the target, once all that is due by then has fired.
    pub(crate) fn move_to_target<T>(&self, store: &Store<T>, driver: &mut Driver) {
        self.clock.set(driver.target);
        if let Some(agenda) = &mut driver.agenda {
            agenda.move_to(driver.target, self.is_current(store));
        }
    }

    /// Ends an advance. This drops events, and so runs the user's code.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    pub(crate) unsafe fn finish<T>(&self, store: &Store<T>, driver: &mut Driver) {
        store.local().hand_in_credit();
        // SAFETY: passed on to the caller.
        unsafe { self.reclaim_records(store, driver) };
    }

    /// Tells whether an entry would fire if it were due now. It is for the driver, and for the
    /// thread that is trimming.
    #[inline]
    pub(super) fn is_current<T>(&self, store: &Store<T>) -> impl IsCurrent {
        move |entry: Entry, serials: &Serials| {
            probe::step();
            match entry.timer.kind() {
                Kind::Original => store
                    .live_word(entry.timer.key())
                    .is_some_and(|word| word.lifespan() == Lifespan::Original),
                Kind::Reset => self.reset_to(store, entry, serials).is_some(),
                Kind::Invoke => self.invokes.records[entry.timer.index()].is_due_at(entry),
            }
        }
    }

    /// Ends the object of a lifespan's entry, and its invokes, if the entry is current.
    #[inline(always)]
    pub(super) fn expire<T>(
        &self,
        store: &Store<T>,
        entry: Entry,
        serials: &Serials,
        local: &Local,
    ) -> Option<Ended<T>> {
        let ended = match entry.timer.kind() {
            Kind::Original => self.expire_original(store, entry),
            _ => self.expire_reset(store, entry, serials),
        }?;
        self.stop(ended.key(), ended.word, local);
        Some(ended)
    }

    /// Claims the invoke of an entry and calls `handler`, if the entry is current.
    #[inline]
    fn fire<T>(
        &self,
        store: &Store<T>,
        entry: Entry,
        driver: &mut Driver,
        local: &Local,
        at: Duration,
        handler: impl FnOnce(Firing<'_, T, E>),
    ) -> Option<()> {
        let index = entry.timer.index();
        let record = &self.invokes.records[index];
        record.is_due_at(entry).then_some(())?;
        let (id, key) = (self.invokes.id(index, record.state()), record.owner()?);
        let _protection = store.protect(key.index());
        let object = store.get(key)?;
        // Fetch the object for the handler while `claim` does its compare-and-swaps.
        prefetch(object.as_ptr());

        match record.claim(entry.deadline, driver.target)? {
            When::At(deadline) => {
                if let Some(agenda) = driver.agenda.as_mut().filter(|_| deadline < NEVER) {
                    agenda.insert(Entry { deadline, ..entry });
                }
                record.take_turn(driver.round).then_some(())?;
            }
            _ => self.invokes.queue_dead(index, record, local),
        }
        // SAFETY: we found the record set, and as the driver we free none before we return.
        let invoke = Some((id, unsafe { record.event() }?));
        handler(Firing {
            key,
            object,
            invoke,
            at,
        });
        Some(())
    }
}
