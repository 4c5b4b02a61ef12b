//! The state that all threads of a deterministic pool share, in place of their shards, and the lock
//! that guards it. A thread that holds that lock has the *turn*.

use super::sequence::Sequence;
use crate::raw::util::counter::Counter;
use crate::raw::util::reentrant::{Locked, ReentrantLock};
use crate::sync::Hint;
use crate::sync::Ordering::Relaxed;

/// Every field but `touched` is written only under the lock.
#[derive(Default)]
pub(crate) struct Order {
    lock: ReentrantLock,
    /// Whether a snapshot or a restore has the lock.
    is_frozen: Hint,
    /// How many calls are *busy*: they do not hold the lock, but may own a slot that a restore
    /// could not tell from its word to be in use. A restore fails while there are any.
    pub(crate) busy: Counter,
    /// A high-water mark: the slots from here on are still as prewarming or growth left them, so a
    /// snapshot need not read them. Only a call that is busy or holds the lock raises it.
    pub(crate) touched: Counter,
    pub(crate) pending: Sequence,
}

impl Order {
    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_> {
        self.lock.lock()
    }

    /// Takes the lock. Returns `None` if the caller is user code inside a snapshot or a restore,
    /// which holds it already.
    #[inline]
    pub(crate) fn enter(&self) -> Option<Locked<'_>> {
        Some(self.lock()).filter(|_| !self.is_frozen.load(Relaxed))
    }

    /// As [`enter`](Self::enter), but never inlined. It is for paths that all pools share, which
    /// the locking code would otherwise bloat.
    #[cold]
    #[inline(never)]
    pub(crate) fn enter_out_of_line(&self) -> Option<Locked<'_>> {
        self.enter()
    }

    /// The same for [`lock`](Self::lock).
    #[cold]
    #[inline(never)]
    pub(crate) fn lock_out_of_line(&self) -> Locked<'_> {
        self.lock()
    }

    /// Holds the lock until the result is dropped, and makes [`enter`](Self::enter) fail on this
    /// thread meanwhile. Panics if this thread holds the lock already.
    pub(crate) fn freeze(&self) -> impl Drop {
        let turn = self.lock();
        assert!(
            !turn.is_nested(),
            "a pool cannot be saved or restored from inside one of its own calls"
        );
        self.is_frozen.store(true, Relaxed);
        scopeguard::guard(turn, |_turn| self.is_frozen.store(false, Relaxed))
    }

    /// Counts the caller as [`busy`](Self::busy) until the result is dropped.
    pub(crate) fn stay_busy(&self) -> impl Drop {
        let add = |amount| {
            let _turn = self.lock();
            self.busy.add(amount);
        };
        add(1);
        scopeguard::guard((), move |()| add(-1))
    }

    /// Raises `touched` to at least `end`.
    #[inline]
    pub(crate) fn touch(&self, end: u32) {
        if end as usize > self.touched.get() {
            self.touched.raise_shared(end as usize);
        }
    }
}
