//! Becoming the driver: the one thread that may move the clock and use the agenda.

use scopeguard::ScopeGuard;

use super::agenda::{Agenda, Demand};
use super::seat::Driver;
use super::{Store, Timers};
use crate::raw::{FirstPanic, Owned};

impl<E> Timers<E> {
    /// Whether [`assert_can_advance`](Self::assert_can_advance) would return.
    pub(crate) fn can_advance<T>(&self, store: &Store<T>) -> bool {
        !store.local().is_in_hook() && !self.clock.is_driven_by_this_thread()
    }

    /// Panics if this thread is inside one of the pool's hooks, or is the driver already and so
    /// would wait for itself.
    pub(crate) fn assert_can_advance<T>(&self, store: &Store<T>) {
        assert!(
            !store.local().is_in_hook(),
            "a pool cannot be advanced, saved, restored or asked for its next deadline from inside one of its own \
             hooks"
        );
        self.assert_not_driving();
    }

    fn assert_not_driving(&self) {
        assert!(
            !self.clock.is_driven_by_this_thread(),
            "a pool cannot be advanced, duplicated, saved, restored or asked for its next deadline from inside one \
             of its own handlers, or inside a step of a timeline that it is on"
        );
    }

    /// Makes this thread the driver until it calls `stop_driving`, unless another is.
    pub(crate) fn try_start_driving<T>(&self, store: &Store<T>) -> Option<Driver> {
        Some(self.equip(store, self.driver.try_take()?))
    }

    /// Waits until nobody is the driver, without becoming it. Another thread may have become it by
    /// the time this returns.
    pub(crate) fn wait_for_driver(&self) {
        self.driver.wait();
    }

    /// Marks this thread as the driver, and moves the agenda into `driver`. If `trim` is reading
    /// the agenda, the driver gets a copy instead.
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
        let driver = self.equip(store, self.driver.take());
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
    /// Only a timeline can be advancing the pool at this point. If one is, this does not wait, and
    /// the events are dropped at the end of that advance or with the last spawner.
    pub(crate) fn drop_events<T>(&self, store: &Store<T>, panic: &mut FirstPanic) {
        self.driver.try_lend(|driver| {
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
        });
    }

    /// Frees the records of the invokes that are over, except those that a thread may still be
    /// reading.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    pub(super) unsafe fn reclaim_records<T>(&self, store: &Store<T>, driver: &mut Driver) {
        let queues = store.shards().map(|shard| &shard.extension.dead_queue);
        // SAFETY: passed on to the caller.
        unsafe { self.invokes.reclaim(queues, &mut driver.retired) };
    }
}

pub(super) fn bytes_of(agenda: Option<&Agenda>) -> usize {
    agenda.map_or(0, |agenda| Owned::<Agenda>::SIZE + agenda.allocated_bytes())
}
