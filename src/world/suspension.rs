//! Makes the timers of a hidden actor wait.
//!
//! While an actor is *suspended*, all its invokes are paused in the pool, and it has no lifespan
//! there. What the user is to see instead, a lifespan and which invokes they have paused themselves,
//! is in a table behind a lock.
//!
//! Any thread may call on an actor's timers while the world's thread suspends it. So each handle
//! index has a *guard word*, which works as a reader-writer lock:
//!
//! | Half | Holds | Written by |
//! |---|---|---|
//! | high | the generation of the actor that is suspended, or 0 | the world's thread, under the lock |
//! | low | how many calls are working on running timers | those calls |
//!
//! A call on a running actor only counts itself in and out, and never waits. Suspending sets the high
//! half, which sends later calls to the lock, and waits for the count to reach zero.

use std::collections::HashMap;
use std::sync::PoisonError;
use std::time::Duration;

use super::fallible::room_for;
use crate::raw::{Table, try_push};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, Mutex, MutexGuard, yield_now};
use crate::{Error, Handle, Spawner, TimerId};

type Name = Handle<()>;

/// The low half of a guard word.
const CALLS: u64 = u32::MAX as u64;

/// The high half of the guard word while `name` is suspended.
fn mark_of(name: Name) -> u64 {
    u64::from(name.key.generation()) << 32
}

pub(super) struct Suspensions<E> {
    names: Spawner<(), E>,
    guards: Table<AtomicU64>,
    table: Mutex<Suspended>,
}

/// What the pool does not know of one suspended actor's timers.
#[derive(Clone, Default)]
pub(super) struct Waiting {
    pub(super) lifespan: Option<Duration>,
    /// The invokes that are to stay paused when the actor wakes. They are sorted.
    pub(super) paused: Vec<TimerId>,
}

impl Waiting {
    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let mut paused = room_for(self.paused.len())?;
        paused.extend(&self.paused);
        Ok(Self { paused, ..*self })
    }
}

/// The suspended actors that have a lifespan or an invoke that the user has paused.
#[derive(Default)]
pub(super) struct Suspended(HashMap<Name, Waiting>);

/// The timer calls, as they are for a suspended actor. Those that add fail without memory.
impl Suspended {
    fn entry(&mut self, name: Name) -> Result<&mut Waiting, Error> {
        self.0.try_reserve(1).map_err(Error::out_of_memory)?;
        Ok(self.0.entry(name).or_default())
    }

    pub(super) fn lifespan(&self, name: Name) -> Option<Duration> {
        self.0.get(&name)?.lifespan
    }

    pub(super) fn set_lifespan(&mut self, name: Name, lifespan: Duration) -> bool {
        (self.entry(name).map(|it| it.lifespan = Some(lifespan))).is_ok()
    }

    pub(super) fn cancel_lifespan(&mut self, name: Name) -> bool {
        (self.0.get_mut(&name)).is_some_and(|it| it.lifespan.take().is_some())
    }

    pub(super) fn is_paused(&self, name: Name, timer: TimerId) -> bool {
        (self.0.get(&name)).is_some_and(|it| it.paused.binary_search(&timer).is_ok())
    }

    pub(super) fn pause(&mut self, name: Name, timer: TimerId) -> bool {
        if let Ok(Waiting { paused, .. }) = self.entry(name)
            && let Err(place) = paused.binary_search(&timer)
            && paused.try_reserve(1).is_ok()
        {
            paused.insert(place, timer);
            return true;
        }
        false
    }

    pub(super) fn resume(&mut self, name: Name, timer: TimerId) -> bool {
        self.0.get_mut(&name).is_some_and(|Waiting { paused, .. }| {
            let place = paused.binary_search(&timer);
            place.map(|place| paused.remove(place)).is_ok()
        })
    }
}

/// A call that is counted in a guard word. The actor is not suspended before it is dropped.
struct Counted<'a>(&'a AtomicU64);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        // Release pairs with the Acquire in `suspend`, which must find the timer that this call set.
        self.0.fetch_sub(1, Release);
    }
}

/// For the timer calls, on any thread.
impl<E> Suspensions<E> {
    pub(super) fn new(names: Spawner<(), E>) -> Self {
        Self {
            names,
            guards: Table::default(),
            table: Mutex::default(),
        }
    }

    /// Runs one of two forms of a call, while the actor is neither suspended nor woken. Returns `None`
    /// if it is not live.
    pub(super) fn with<R>(
        &self,
        name: Name,
        running: impl FnOnce(Name) -> R,
        suspended: impl FnOnce(&mut Suspended, Name) -> R,
    ) -> Option<R> {
        if let Some(_counted) = self.count_in(name) {
            return Some(running(name));
        }
        // A call on a dead actor takes no lock.
        self.names.is_live(name).then_some(())?;
        let mut table = self.lock();
        Some(match self.is_suspended(name, &table) {
            true => suspended(&mut table, name),
            false => running(name),
        })
    }

    /// As [`with`](Self::with), for the actor of an invoke.
    pub(super) fn with_timer(
        &self,
        timer: TimerId,
        running: impl FnOnce(&Spawner<(), E>, TimerId) -> bool,
        suspended: impl FnOnce(&mut Suspended, Name) -> bool,
    ) -> bool {
        let core = self.names.core();
        let name = core.owner_of(timer.0).map(Name::new);
        let running = |_| running(&self.names, timer);
        name.and_then(|name| self.with(name, running, suspended)) == Some(true)
    }

    /// Sets an invoke with `set`, which takes the delay and the event.
    pub(super) fn set_invoke(
        &self,
        name: Name,
        delay: Duration,
        event: E,
        set: impl FnOnce(Duration, E) -> Result<TimerId, Error>,
    ) -> Result<TimerId, Error>
    where
        E: Clone,
    {
        let counted = self.count_in(name);
        if counted.is_some() || !self.names.is_live(name) {
            return set(delay, event);
        }
        // `set` drops its event if it fails. Giving it a clone keeps the last drop outside the lock.
        let clone = event.clone();
        let table = self.lock();
        if !self.is_suspended(name, &table) {
            return set(delay, clone);
        }
        // With the longest delay, it cannot come due before it is paused.
        let timer = set(Duration::MAX, clone)?;
        self.names.pause_timer(timer);
        if !self.names.restart_timer(timer, delay) && self.names.cancel_timer(timer) {
            return Err(Error::OutOfMemory);
        }
        Ok(timer)
    }

    /// `None` if the actor is suspended or not live, or there is no memory for its guard word.
    fn count_in(&self, name: Name) -> Option<Counted<'_>> {
        // This comes first, so that a forged handle cannot grow the table.
        self.names.is_live(name).then_some(())?;
        let guard = self.guard_of(name).ok()?;
        let count = |word| (word & !CALLS != mark_of(name)).then_some(word + 1);
        // Acquire pairs with the Release in `unmark`: this call finds the timers running again.
        guard.try_update(Acquire, Relaxed, count).ok()?;
        Some(Counted(guard))
    }

    fn guard_of(&self, name: Name) -> Result<&AtomicU64, Error> {
        let slots = || self.names.core().store.slots.bound();
        self.guards.get_or_grow(name.key.index(), slots)
    }

    /// The lock orders this load with the writes of the high half.
    fn is_suspended(&self, name: Name, _locked: &Suspended) -> bool {
        let guard = self.guards.get(name.key.index());
        guard.is_some_and(|guard| guard.load(Relaxed) & !CALLS == mark_of(name))
    }

    fn lock(&self) -> MutexGuard<'_, Suspended> {
        // An event's `clone` or `drop` can panic under it, but never while the table is half written.
        (self.table.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

/// For the world's thread.
impl<E> Suspensions<E> {
    /// Makes the timers of an actor wait. Its handle is live, or about to be. An error changes nothing.
    pub(super) fn suspend(&self, name: Name) -> Result<(), Error> {
        let guard = self.guard_of(name)?;
        let mut table = self.lock();
        guard.update(Relaxed, Relaxed, |word| word & CALLS | mark_of(name));
        // Acquire pairs with the Release in `Counted::drop`.
        while guard.load(Acquire) & CALLS != 0 {
            yield_now();
        }
        let noted = self.note_timers(name, &mut table);
        if noted.is_ok() {
            self.stop_timers(name);
        } else {
            self.unmark(name, &mut table);
        }
        noted
    }

    /// Lets the timers of a suspended actor run again. An error changes nothing.
    pub(super) fn wake(&self, name: Name) -> Result<(), Error> {
        let mut table = self.lock();
        let started = self.start_timers(name, &table);
        if started.is_ok() {
            self.unmark(name, &mut table);
        } else {
            self.stop_timers(name);
        }
        started
    }

    /// For a suspended actor that has died.
    pub(super) fn forget(&self, name: Name) {
        self.unmark(name, &mut self.lock());
    }

    /// Runs `code` while no call on a suspended actor is half done.
    pub(super) fn between_calls<R>(&self, code: impl FnOnce() -> R) -> R {
        let _table = self.lock();
        code()
    }

    /// What a snapshot keeps of a suspended actor, beside what is in the pool.
    pub(super) fn save(&self, name: Name) -> Result<Waiting, Error> {
        let table = self.lock();
        (table.0.get(&name)).map_or(Ok(Waiting::default()), Waiting::try_clone)
    }

    /// The inverse of [`save`](Self::save).
    pub(super) fn load(&self, name: Name, saved: Waiting) -> Result<(), Error> {
        self.suspend(name)?;
        let mut table = self.lock();
        table.0.remove(&name);
        if saved.lifespan.is_some() || !saved.paused.is_empty() {
            *table.entry(name)? = saved;
        }
        Ok(())
    }

    fn unmark(&self, name: Name, table: &mut Suspended) {
        table.0.remove(&name);
        // If this actor has died, a later one with its index may be suspended by now.
        if self.is_suspended(name, table) {
            // Release pairs with the Acquire in `count_in`.
            self.guards[name.key.index()].fetch_and(CALLS, Release);
        }
    }

    /// The invokes of an actor that `keep` accepts, the newest first.
    fn invokes(&self, name: Name, keep: impl Fn(TimerId) -> bool) -> Result<Vec<TimerId>, Error> {
        let (mut list, mut outcome) = (Vec::new(), Ok(()));
        self.names.core().each_invoke_of(name.key, |id| {
            if outcome.is_ok() && keep(TimerId(id)) {
                outcome = try_push(&mut list, TimerId(id));
            }
        });
        outcome.map(|()| list)
    }

    fn note_timers(&self, name: Name, table: &mut Suspended) -> Result<(), Error> {
        let lifespan = self.names.lifespan_left(name);
        let mut paused = self.invokes(name, |timer| self.names.is_paused(timer))?;
        paused.sort_unstable();
        if lifespan.is_some() || !paused.is_empty() {
            *table.entry(name)? = Waiting { lifespan, paused };
        }
        Ok(())
    }

    fn stop_timers(&self, name: Name) {
        self.names.cancel_release(name);
        self.names.core().each_invoke_of(name.key, |id| {
            self.names.pause_timer(TimerId(id));
        });
    }

    fn start_timers(&self, name: Name, table: &Suspended) -> Result<(), Error> {
        let names = &self.names;
        let invokes = self.invokes(name, |timer| !table.is_paused(name, timer))?;
        // A call also fails if a worker has just cancelled the timer or destroyed the actor.
        let resume = |&timer: &TimerId| names.resume_timer(timer) || !names.is_paused(timer);
        let set = |lifespan| names.release_after(name, lifespan) || !names.is_live(name);
        let all_started = invokes.iter().rev().all(resume) && table.lifespan(name).is_none_or(set);
        all_started.then_some(()).ok_or(Error::OutOfMemory)
    }
}
