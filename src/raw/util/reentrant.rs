//! A lock that its holder can take again.
//!
//! It is the standard library's mutex and not parking_lot's, whose waiters are in a static that two
//! copies of the crate do not share, and which cannot park on wasm.

use std::sync::PoisonError;

use super::counter::Counter;
use super::thread;
use crate::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub(crate) struct ReentrantLock {
    mutex: Mutex<()>,
    /// The [`thread::mark`] of the thread that has the lock, or 0. `Relaxed` is enough: a thread
    /// compares it only with its own mark, which no other thread stores.
    owner: Counter,
}

impl ReentrantLock {
    /// The guards of one thread must be dropped in the reverse order of their making.
    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_> {
        let mark = thread::mark();
        let outermost = (self.owner.get() != mark).then(|| {
            let guard = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
            self.owner.set(mark);
            guard
        });
        Locked {
            owner: &self.owner,
            outermost,
        }
    }
}

pub(crate) struct Locked<'a> {
    owner: &'a Counter,
    outermost: Option<MutexGuard<'a, ()>>,
}

impl Locked<'_> {
    /// Whether this thread had the lock already.
    pub(crate) fn is_nested(&self) -> bool {
        self.outermost.is_none()
    }
}

impl Drop for Locked<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.is_nested() {
            self.owner.set(0);
        }
    }
}
