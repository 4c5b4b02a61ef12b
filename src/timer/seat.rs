//! What belongs to the driver, and the lock that admits one at a time.
//!
//! The [`Driver`] is moved out of the pool for the length of an advance. A timeline can therefore
//! keep the drivers of any number of pools without borrowing one.
//!
//! The lock is the standard library's, whose whole state is in the pool. So it works between two
//! copies of the crate in one process, as after a hot reload, and on any target that has threads.

use std::sync::PoisonError;

use super::agenda::Agenda;
use super::records::Retired;
use crate::raw::Owned;
use crate::sync::{Condvar, Mutex, MutexGuard};

/// What the driver has to itself.
#[derive(Default)]
pub(crate) struct Driver {
    /// There is none until the first notice is read.
    pub(super) agenda: Option<Owned<Agenda>>,
    /// How many bytes of `Timers::agenda_bytes` were counted for the agenda when it was taken out.
    pub(super) counted_bytes: usize,
    /// The time that this advance counts from, which is the previous one's target. The clock is
    /// behind it only if that advance ended in a panic, or was paused.
    pub(super) start: u64,
    /// Where this advance ends.
    pub(super) target: u64,
    /// Counts advances, and skips 0 when it wraps.
    pub(super) round: u32,
    /// Whether the last advance has stopped between two timers, and can be taken up again.
    pub(super) is_paused: bool,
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
    /// Poisoning is ignored, since no panic unwinds while the mutex is held.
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

    /// Waits until nobody is the driver, and takes what belongs to it.
    pub(super) fn take(&self) -> Driver {
        let driver = self.vacant_seat().driver.take();
        driver.expect("the seat is vacant")
    }

    /// As [`take`](Self::take), but returns `None` rather than wait. It may fail although nobody is
    /// the driver, while another thread has the mutex.
    pub(super) fn try_take(&self) -> Option<Driver> {
        self.seat.try_lock().ok()?.driver.take()
    }

    /// Waits until nobody is the driver, without becoming it.
    pub(super) fn wait(&self) {
        drop(self.vacant_seat());
    }

    /// Runs `work` on the [`Driver`], or does nothing if another thread has that or the mutex.
    /// `work` must not panic.
    pub(super) fn try_lend(&self, work: impl FnOnce(&mut Driver)) {
        // The mutex is kept throughout, since locking it a second time could wait.
        if let Ok(mut seat) = self.seat.try_lock() {
            seat.driver.as_mut().map(work);
        }
    }

    pub(super) fn give_back(&self, driver: Driver) {
        let mut seat = self.seat();
        seat.driver = Some(driver);
        // Notifying is a system call even if nobody waits.
        if seat.waiting > 0 {
            self.vacated.notify_all();
        }
    }
}
