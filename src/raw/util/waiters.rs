//! The threads and tasks that wait for something to become free.
//!
//! A waiter queues, and then looks for something free. Whoever frees something then looks at the
//! length of the queue. Each has a `SeqCst` fence between the two, so one of them sees the other,
//! and the queue's lock is not taken while it is empty. To *notify* a waiter is to take it out of
//! the queue and run its waker.
//!
//! event-listener does not fit here, because it runs wakers under its lock: one that drops its
//! task, or anything else that wakes a waiter, would deadlock. No waker is run, cloned or dropped
//! under this one.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::PoisonError;
use std::task::Waker;
use std::{mem, ptr};

use super::counter::Counter;
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicUsize, Mutex, MutexGuard, fence, fence_after_rmw, per_thread};

per_thread! {
    /// While this thread is running the wakers of a queue, or has [deferred](Waiters::defer) them:
    /// that queue's address, and how many notifications have been asked for meanwhile. Otherwise
    /// the address is 0.
    static OWED: Cell<(usize, usize)> = Cell::new((0, 0));
}

/// Replaces [`OWED`], and returns its old value.
fn exchange(new: (usize, usize)) -> (usize, usize) {
    OWED.try_with(|owed| owed.replace(new)).unwrap_or_default()
}

#[derive(Default)]
struct Queue {
    /// Sorted by ticket. A waiter that is notified and then finds nothing keeps its ticket, and so
    /// gets its place back.
    waiters: VecDeque<(u64, Waker)>,
    /// The next ticket to give out.
    tickets: u64,
}

impl Queue {
    /// Where the waiter with this ticket is, or would go.
    fn search(&self, ticket: u64) -> Result<usize, usize> {
        self.waiters.binary_search_by_key(&ticket, |it| it.0)
    }
}

#[derive(Default)]
pub(crate) struct Waiters {
    /// The length of the queue. It is written under the lock.
    len: AtomicUsize,
    /// The capacity of the queue, so that `allocated_bytes` needs no lock.
    capacity: Counter,
    queue: Mutex<Queue>,
    announcements: AtomicUsize,
}

impl Waiters {
    /// Nothing that can panic runs under the lock, so poisoning is ignored.
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.capacity.get() * size_of::<(u64, Waker)>()
    }

    /// Whether anybody is in the queue. It is only a hint.
    #[inline]
    pub(crate) fn has_any(&self) -> bool {
        self.len.load(Relaxed) > 0
    }

    /// A waiter that has not queued yet.
    pub(crate) fn waiter(&self) -> Waiter<'_> {
        Waiter {
            list: self,
            ticket: None,
        }
    }

    /// Notifies up to `count()` waiters, the oldest first. `count` is not called if nobody waits.
    #[inline]
    pub(crate) fn wake(&self, count: impl FnOnce() -> usize) {
        // Pairs with the fence in `Waiter::queue`.
        fence(SeqCst);
        if let len @ 1.. = self.len.load(Relaxed) {
            self.notify(count().min(len));
        }
    }

    #[cold]
    fn notify(&self, count: usize) {
        let this = ptr::from_ref(self).addr();
        let outer = exchange((this, 0));
        if outer.0 == this {
            // Notifications are deferred, or we are inside a waker that has passed its own on.
            // Leave these to the outer call: notifying from here would recurse once for each
            // waiter.
            exchange((this, outer.1.saturating_add(count)));
            return;
        }
        let mut left = count;
        while left > 0
            && let Some(waker) = self.remove(|_| Some(0))
        {
            // A waker is the user's code, and our callers are not ready for it to unwind.
            mem::forget(panic::catch_unwind(AssertUnwindSafe(|| waker.wake())));
            left = (left - 1).saturating_add(exchange((this, 0)).1);
        }
        exchange(outer);
    }

    /// Holds back this thread's notifications until the result is dropped.
    #[cold]
    pub(crate) fn defer(&self) -> impl Drop {
        let outer = exchange((ptr::from_ref(self).addr(), 0));
        scopeguard::guard(outer, |outer| self.notify(exchange(outer).1))
    }

    /// Counts an event, such as the start of a collection, that must not go unnoticed by a search
    /// in progress. The search compares [`announcements`](Self::announcements) before and after.
    pub(crate) fn announce(&self) {
        // Release pairs with the Acquire in `announcements`.
        self.announcements.fetch_add(1, Release);
        // Pairs with the fence in `wake`: the announcer sees what a search has put back, or that
        // search sees the announcement.
        fence_after_rmw();
    }

    /// How many announcements there have been. Whatever preceded them happens before the return.
    pub(crate) fn announcements(&self) -> usize {
        // Acquire pairs with the Release in `announce`.
        self.announcements.load(Acquire)
    }

    /// Takes out the waiter at the position that `find` gives, if there is one.
    fn remove(&self, find: impl FnOnce(&Queue) -> Option<usize>) -> Option<Waker> {
        let mut queue = self.lock();
        let position = find(&queue)?;
        let (_, waker) = queue.waiters.remove(position)?;
        self.len.store(queue.waiters.len(), Relaxed);
        Some(waker)
    }
}

/// One thread's or task's place in the queue. If it is dropped with a notification that it has not
/// used, the next waiter gets that.
pub(crate) struct Waiter<'a> {
    list: &'a Waiters,
    ticket: Option<u64>,
}

impl Waiter<'_> {
    /// Joins the queue with `waker`, or replaces the waker if this is still queued.
    ///
    /// Returns true if it has joined: on the first call, and on the first after each notification.
    /// The caller must then look for something free, and call [`pass_on`](Self::pass_on) if that
    /// attempt ends in an error or a panic.
    pub(crate) fn queue(&mut self, waker: &Waker) -> Result<bool, Error> {
        // Declared before the guard, so that whichever waker ends up here is dropped after the lock
        // is released.
        let mut waker = waker.clone();
        let mut queue = self.list.lock();
        let ticket = self.ticket.unwrap_or(queue.tickets);
        match queue.search(ticket) {
            Ok(position) => {
                mem::swap(&mut queue.waiters[position].1, &mut waker);
                return Ok(false);
            }
            Err(position) => {
                queue.waiters.try_reserve(1).map_err(Error::out_of_memory)?;
                queue.waiters.insert(position, (ticket, waker));
            }
        }
        queue.tickets += u64::from(self.ticket.replace(ticket).is_none());
        self.list.capacity.set(queue.waiters.capacity());
        self.list.len.store(queue.waiters.len(), Relaxed);
        drop(queue);
        // Pairs with the fence in `Waiters::wake`.
        fence(SeqCst);
        Ok(true)
    }

    /// Leaves the queue, and notifies the next waiter.
    pub(crate) fn pass_on(&mut self) {
        *self = self.list.waiter();
        self.list.notify(1);
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let Some(ticket) = self.ticket else { return };
        if self
            .list
            .remove(|queue| queue.search(ticket).ok())
            .is_none()
        {
            self.list.notify(1);
        }
    }
}
