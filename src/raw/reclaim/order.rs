//! What the threads of a deterministic pool share in place of their shards: a lock, the *turn*, and what it
//! guards.

use super::sequence::Sequence;
use crate::raw::util::counter::Counter;
use crate::raw::util::reentrant::{Locked, ReentrantLock};
use crate::sync::Hint;
use crate::sync::Ordering::Relaxed;

/// All but `touched` is written only in a turn.
#[derive(Default)]
pub(crate) struct Order {
    lock: ReentrantLock,
    is_frozen: Hint,
    /// The calls that are between two turns, and may have a slot that does not look leased.
    pub(crate) busy: Counter,
    /// The slots from here on are as prewarming or growth left them, so a snapshot need not read them.
    /// Only a call that is busy or in its turn raises it.
    pub(crate) touched: Counter,
    pub(crate) pending: Sequence,
}

impl Order {
    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_> {
        self.lock.lock()
    }

    /// Takes the turn, unless the caller is inside a snapshot or a restore.
    #[inline]
    pub(crate) fn enter(&self) -> Option<Locked<'_>> {
        Some(self.lock()).filter(|_| !self.is_frozen.load(Relaxed))
    }

    /// As [`enter`](Self::enter), where the lock must not weigh on the code that other pools run.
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

    /// Takes the turn, and refuses this thread's own calls, until the result is dropped.
    pub(crate) fn freeze(&self) -> impl Drop {
        let turn = self.lock();
        assert!(
            !turn.is_nested(),
            "a pool cannot be saved or restored from inside one of its own calls"
        );
        self.is_frozen.store(true, Relaxed);
        scopeguard::guard(turn, |_turn| self.is_frozen.store(false, Relaxed))
    }

    /// Makes a restore fail until the result is dropped.
    pub(crate) fn stay_busy(&self) -> impl Drop {
        let add = |amount| {
            let _turn = self.lock();
            self.busy.add(amount);
        };
        add(1);
        scopeguard::guard((), move |()| add(-1))
    }

    #[inline]
    pub(crate) fn touch(&self, end: u32) {
        if end as usize > self.touched.get() {
            self.touched.raise_shared(end as usize);
        }
    }
}
