//! The threads and tasks that wait for something to become free.
//!
//! The list itself is event-listener's, and takes a lock. A count in front of it keeps those who free
//! something off that lock while nobody waits.
//!
//! A waiter adds itself to the count and then looks for something free. Whoever frees something then
//! reads the count. Each has a `SeqCst` fence between the two, so one of them sees the other.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use event_listener::{Event, EventListener, IntoNotification};

use super::memory::boxed;
use crate::error::Error;
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicUsize, fence, fence_after_rmw};

#[derive(Default)]
pub(crate) struct Waiters {
    count: AtomicUsize,
    list: Event,
}

impl Waiters {
    pub(crate) fn new() -> Result<Box<Self>, Error> {
        // SAFETY: `boxed` allocates as a `Box` does.
        Ok(unsafe { Box::from_raw(boxed(Self::default())?.as_ptr()) })
    }

    /// Counts the caller as a waiter until the result is dropped.
    pub(crate) fn join(&self) -> Waiter<'_> {
        self.count.fetch_add(1, Relaxed);
        // Pairs with the fence in `wake`.
        fence_after_rmw();
        Waiter(self)
    }

    /// If anybody waits, gives a turn to as many more of them as `turns` says, the oldest first.
    #[inline]
    pub(crate) fn wake(&self, turns: impl FnOnce() -> usize) {
        // Pairs with the fence in `join`.
        fence(SeqCst);
        if self.count.load(Relaxed) > 0 {
            self.notify(turns());
        }
    }

    #[cold]
    fn notify(&self, turns: usize) {
        let notify = || turns > 0 && self.list.notify(turns.additional()) > 0;
        // A waker is the user's code, and our callers are not ready for it to unwind.
        mem::forget(panic::catch_unwind(AssertUnwindSafe(notify)));
    }
}

pub(crate) struct Waiter<'a>(&'a Waiters);

impl Waiter<'_> {
    /// Queues for a turn. The caller must look once more before it awaits that. If it drops a turn
    /// that it was given, the next in the queue gets it.
    pub(crate) fn queue(&self) -> EventListener {
        self.0.list.listen()
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, Relaxed);
    }
}
