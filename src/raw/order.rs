//! What makes a pool deterministic: one lock, and one queue of pending objects behind it.
//!
//! Caches and rings make a pool depend on who calls it, so a deterministic pool uses neither. It
//! does not use limbo's sets either, because a snapshot records the order in which pending objects
//! are reclaimed, and a set keeps none.
//!
//! No hook runs under the lock. A snapshot or a restore *freezes* the pool: it keeps the lock
//! throughout, so other threads' calls wait, and calls from the user's code that it runs are
//! refused.

use std::cell::{RefCell, RefMut};
use std::mem::{self, ManuallyDrop};
use std::sync::PoisonError;

use super::epoch::Domain;
use super::limbo::Stage;
use super::util::queues::Deque;
use super::util::thread;
use super::waiters::Waiters;
use crate::error::Error;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex, MutexGuard};

/// The lock is re-entrant. It is the standard library's mutex and not parking_lot's, whose waiters
/// are in a static that two copies of the crate do not share, and which cannot park on wasm.
#[derive(Default)]
pub(super) struct Order {
    mutex: Mutex<()>,
    /// The [`thread::mark`] of the thread that has the lock, or 0. `Relaxed` is enough: a thread
    /// compares it only with its own mark, which no other thread stores.
    holder: AtomicUsize,
    /// Only the holder of the lock touches it.
    state: RefCell<Ordered>,
}

#[derive(Default)]
pub(super) struct Ordered {
    pub(super) is_frozen: bool,
    /// How many waiters to notify once the lock is released. A waker is user code, and may wait for
    /// a thread that wants the lock.
    owed_wakes: usize,
    /// The slots from here on are still as prewarming left them, so a snapshot need not read them.
    pub(super) touched: u32,
    /// From front to back: `ripe` objects that no view can see, `stamped` ones that wait for the
    /// grace period of `stamp`, and those that have no stamp yet.
    ended: Deque,
    ripe: usize,
    stamped: usize,
    stamp: u64,
    gated: Deque,
}

impl Order {
    #[inline]
    pub(super) fn lock<'a>(&'a self, waiters: Option<&'a Waiters>) -> Locked<'a> {
        Locked {
            order: self,
            guard: ManuallyDrop::new((!self.is_locked_here()).then(|| self.wait_for_lock())),
            waiters,
        }
    }

    #[inline(never)]
    fn wait_for_lock(&self) -> MutexGuard<'_, ()> {
        let guard = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        self.holder.store(thread::mark(), Relaxed);
        guard
    }

    #[inline(never)]
    fn unlock(&self, guard: MutexGuard<'_, ()>, waiters: Option<&Waiters>) {
        let owed = mem::take(&mut self.state.borrow_mut().owed_wakes);
        self.holder.store(0, Relaxed);
        drop(guard);
        if let (1.., Some(waiters)) = (owed, waiters) {
            waiters.notify(owed);
        }
    }

    #[inline]
    fn is_locked_here(&self) -> bool {
        self.holder.load(Relaxed) == thread::mark()
    }

    /// Whether the caller is user code inside a snapshot or a restore.
    #[inline]
    pub(super) fn is_frozen_here(&self) -> bool {
        self.is_locked_here() && self.state.borrow().is_frozen
    }

    /// If this thread has the lock, puts off notifying `count` waiters and returns true.
    pub(super) fn defer_wakes(&self, count: usize) -> bool {
        let is_locked = self.is_locked_here();
        if is_locked {
            let owed = &mut self.state.borrow_mut().owed_wakes;
            *owed = owed.saturating_add(count);
        }
        is_locked
    }
}

/// A guard of the lock. Those of one thread must be dropped in the reverse order of their making.
pub(crate) struct Locked<'a> {
    order: &'a Order,
    /// Only the outermost guard has it.
    guard: ManuallyDrop<Option<MutexGuard<'a, ()>>>,
    waiters: Option<&'a Waiters>,
}

impl Locked<'_> {
    #[inline]
    pub(super) fn state(&self) -> RefMut<'_, Ordered> {
        self.order.state.borrow_mut()
    }

    /// Whether this thread had the lock already.
    #[inline]
    pub(super) fn is_nested(&self) -> bool {
        self.guard.is_none()
    }
}

impl Drop for Locked<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(guard) = ManuallyDrop::into_inner(mem::take(&mut self.guard)) {
            self.order.unlock(guard, self.waiters);
        }
    }
}

impl Ordered {
    /// Makes room for this many objects in the queue, and at the gate if there is one.
    pub(super) fn reserve(&mut self, slots: usize, has_gate: bool) -> Result<(), Error> {
        self.ended.reserve(slots)?;
        if has_gate {
            self.gated.reserve(slots)?;
        }
        Ok(())
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Order>() + (self.ended.capacity() + self.gated.capacity()) * size_of::<u32>()
    }

    #[inline]
    pub(super) fn touch(&mut self, index: u32) {
        self.touched = self.touched.max(index + 1);
    }

    #[inline]
    pub(super) fn len(&self, stage: Stage) -> usize {
        match stage {
            Stage::Ripe => self.ended.len(),
            Stage::Gate => self.gated.len(),
        }
    }

    /// Adds an object that has just ended, or one that `ready` has refused.
    #[inline]
    pub(super) fn push(&mut self, stage: Stage, index: u32) {
        match stage {
            Stage::Ripe => self.ended.push_back(index),
            Stage::Gate => self.gated.push_back(index),
        }
    }

    /// Puts back an object that was ripe already.
    pub(super) fn push_ripe(&mut self, index: u32) {
        self.ended.push_front(index);
        self.ripe += 1;
    }

    /// If there is no reader, makes everything ripe and returns true.
    #[inline]
    pub(super) fn ripen(&mut self, domain: &Domain) -> bool {
        let is_quiescent = domain.is_quiescent();
        if is_quiescent {
            (self.ripe, self.stamped) = (self.ended.len(), 0);
        }
        is_quiescent
    }

    /// Takes the oldest object at the gate, or the oldest that has ended if it is ripe or the epoch
    /// can be moved on to make it so.
    #[inline(always)]
    pub(super) fn pop(&mut self, stage: Stage, domain: &Domain) -> Option<u32> {
        if stage == Stage::Gate {
            return self.gated.pop_front();
        }
        if self.ripe == 0 && !self.ended.is_empty() && !self.ripen(domain) {
            if self.stamped == 0 {
                (self.stamped, self.stamp) = (self.ended.len(), domain.stamp());
            }
            if domain.try_outlast(self.stamp) {
                (self.ripe, self.stamped) = (self.stamped, 0);
            }
        }
        self.ripe = self.ripe.checked_sub(1)?;
        self.ended.pop_front()
    }

    /// For a pool that is closing or being restored: takes any object, ripe or not.
    pub(super) fn pop_any(&mut self) -> Option<u32> {
        (self.ripe, self.stamped) = (0, 0);
        self.gated.pop_front().or_else(|| self.ended.pop_front())
    }

    /// Every object in its order, those at the gate last.
    pub(super) fn pending(&self) -> impl Iterator<Item = u32> {
        self.ended.iter().chain(self.gated.iter())
    }
}
