//! Becoming the driver: the one thread that may move the clock and use the agenda.
//!
//! What belongs to the driver is moved out of the pool for the length of an advance. A timeline
//! can therefore keep the drivers of any number of pools without borrowing one.
//!
//! The lock is the standard library's, whose whole state is in the pool. So two copies of the crate
//! can wake each other, and it works wherever threads do.

use std::sync::PoisonError;

use scopeguard::ScopeGuard;

use super::agenda::{Agenda, Demand};
use super::invoke::Retired;
use super::{Store, Timers};
use crate::raw::{FirstPanic, Owned};
use crate::sync::{Condvar, Mutex, MutexGuard};

/// What the driver has to itself.
#[derive(Default)]
pub(crate) struct Driver {
    /// There is none until the first notice is read.
    pub(super) agenda: Option<Owned<Agenda>>,
    /// The share of `Timers::agenda_bytes` that stands for it.
    counted_bytes: usize,
    /// Where the last advance was to end, and this one counts from. The clock is behind it only if
    /// that advance ended in a panic.
    pub(super) start: u64,
    /// Where this advance ends.
    pub(super) target: u64,
    /// Counts advances, and skips 0 when it wraps.
    pub(super) round: u32,
    pub(super) retired: Retired,
}

struct Seat {
    /// `None` while some thread is the driver.
    driver: Option<Driver>,
    waiting: usize,
}

pub(super) struct DriverLock {
    seat: Mutex<Seat>,
    vacated: Condvar,
}

impl Default for DriverLock {
    fn default() -> Self {
        let lock = Self {
            seat: Mutex::new(Seat {
                driver: Some(Driver::default()),
                waiting: 0,
            }),
            vacated: Condvar::new(),
        };
        // On some systems a mutex allocates when it is first locked, which an advance must not.
        drop(lock.seat());
        lock
    }
}

impl DriverLock {
    /// No panic unwinds past the mutex.
    fn seat(&self) -> MutexGuard<'_, Seat> {
        self.seat.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until nobody is the driver.
    fn vacant_seat(&self) -> MutexGuard<'_, Seat> {
        let mut seat = self.seat();
        while seat.driver.is_none() {
            seat.waiting += 1;
            seat = (self.vacated.wait(seat)).unwrap_or_else(PoisonError::into_inner);
            seat.waiting -= 1;
        }
        seat
    }

    fn give_back(&self, driver: Driver) {
        let mut seat = self.seat();
        seat.driver = Some(driver);
        // Notifying is a system call even if nobody waits.
        if seat.waiting > 0 {
            self.vacated.notify_all();
        }
    }
}

impl<E> Timers<E> {
    /// Panics if becoming the driver could wait for this very thread, or upset a hook.
    pub(crate) fn assert_can_advance<T>(&self, store: &Store<T>) {
        assert!(
            !store.local().is_in_hook(),
            "a pool cannot be advanced, or asked for its next deadline, from inside one of its own \
             hooks"
        );
        self.assert_not_driving();
    }

    fn assert_not_driving(&self) {
        assert!(
            !self.clock.is_driven_by_this_thread(),
            "a pool cannot be advanced, duplicated or asked for its next deadline from inside one \
             of its own handlers, or inside a step of a timeline that it is on"
        );
    }

    /// Makes this thread the driver until it calls `stop_driving`, unless another is.
    pub(crate) fn try_start_driving<T>(&self, store: &Store<T>) -> Option<Driver> {
        let driver = self.driver.seat().driver.take()?;
        Some(self.equip(store, driver))
    }

    /// Returns once there has been a moment with no driver.
    pub(crate) fn wait_for_driver(&self) {
        drop(self.driver.vacant_seat());
    }

    /// Marks this thread as the driver, and checks the agenda out.
    fn equip<T>(&self, store: &Store<T>, mut driver: Driver) -> Driver {
        self.clock.set_driven_by_this_thread(true);
        driver.agenda = self.agenda.take(|agenda| {
            let copy = self.shrunk_copy(store, agenda)?;
            self.count_agenda_bytes(bytes_of(Some(agenda)), bytes_of(copy.as_deref()));
            Ok(copy)
        });
        driver.counted_bytes = bytes_of(driver.agenda.as_deref());
        driver
    }

    pub(crate) fn stop_driving(&self, mut driver: Driver) {
        self.count_agenda_bytes(driver.counted_bytes, bytes_of(driver.agenda.as_deref()));
        self.agenda.put(driver.agenda.take());
        self.clock.set_driven_by_this_thread(false);
        self.driver.give_back(driver);
    }

    /// Makes this thread the driver, waiting for any other, until the result is dropped.
    pub(crate) fn drive<T>(&self, store: &Store<T>) -> ScopeGuard<Driver, impl FnOnce(Driver)> {
        self.assert_not_driving();
        let driver = self.driver.vacant_seat().driver.take();
        let driver = self.equip(store, driver.expect("the seat is vacant"));
        scopeguard::guard(driver, |driver| self.stop_driving(driver))
    }

    pub(super) fn count_agenda_bytes(&self, before: usize, after: usize) {
        if before != after {
            (self.agenda_bytes).add_shared(after.wrapping_sub(before).cast_signed());
        }
    }

    pub(super) fn demand<T>(&self, store: &Store<T>) -> Demand {
        Demand {
            timers: store.timers(),
            invokes: self.invokes.records.len() as usize,
        }
    }

    /// For a pool that is being dropped: drops the events of its invokes, which are all cancelled.
    ///
    /// Only a timeline can be driving it. This does not wait then, and the events go at the end of
    /// that advance or with the last spawner.
    pub(crate) fn drop_events<T>(&self, store: &Store<T>, panic: &mut FirstPanic) {
        // The mutex is kept throughout, since locking it a second time could wait.
        let mut seat = self.driver.seat.try_lock().ok();
        let Some(driver) = seat.as_mut().and_then(|seat| seat.driver.as_mut()) else {
            return;
        };
        self.clock.set_driven_by_this_thread(true);
        let mut done = false;
        while !done {
            panic.catch(|| {
                // SAFETY: we are the driver, and use no event.
                unsafe { self.reclaim_records(store, driver) };
                done = true;
            });
        }
        self.clock.set_driven_by_this_thread(false);
    }

    /// Frees the records of the invokes that are over, as far as nobody can be reading them.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    pub(super) unsafe fn reclaim_records<T>(&self, store: &Store<T>, driver: &mut Driver) {
        let queues = store.shards().map(|shard| &shard.extension.cancellations);
        // SAFETY: passed on to the caller.
        unsafe { self.invokes.reclaim(queues, &mut driver.retired) };
    }
}

pub(super) fn bytes_of(agenda: Option<&Agenda>) -> usize {
    agenda.map_or(0, |agenda| Owned::<Agenda>::SIZE + agenda.allocated_bytes())
}
