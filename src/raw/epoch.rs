//! Epoch-based reclamation: knowing when every reader that could have seen something has left. As
//! in sleepable RCU, readers are counted and not listed.
//!
//! A reader adds itself to a count for the parity of the current epoch. The epoch moves on only
//! when the other parity's counts are zero, so a reader that pinned epoch `e` keeps it below
//! `e + 2`. Something that was unlinked and then [stamped](Domain::stamp) `s` can be seen only by
//! readers that pinned `s` or earlier, and is therefore safe to reuse from `s + 2` on.
//!
//! There is no list of threads, so a pin can be sent to another thread, and nothing is allocated.
//!
//! # Fences
//!
//! A reader writes its count and then reads shared data. A collector unlinks the data and then
//! reads the counts or the epoch. Each has a `SeqCst` fence between the two, so either the
//! collector sees the reader or the reader sees the data gone.
//!
//! A reader also loads the epoch *before* its fence. If that load sees a later epoch than a stamp
//! did, the stamp's fence comes first in the single order of fences, so the reader sees what was
//! unlinked. Loom's fences are stronger than the language's, so no model would fail if that load
//! were moved after the fence.

use crossbeam_utils::CachePadded;

use crate::raw::util::thread;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicU64, fence, fence_after_rmw, shrunk};

/// Readers spread over this many cache lines.
const STRIPES: usize = shrunk(8, 1);

/// How many epochs after its stamp a thing is safe to reuse.
pub(crate) const GRACE: u64 = 2;

/// The top bit of each of a stripe's two counts. A pin that finds one set panics.
const TOO_MANY: u64 = 1 << 63 | 1 << 31;

/// Where in a stripe the readers with the parity of `epoch` are counted.
#[inline]
const fn shift(epoch: u64) -> u64 {
    epoch % 2 * 32
}

#[derive(Default)]
pub(crate) struct Domain {
    epoch: AtomicU64,
    /// Each counts the readers of even epochs in its low half, and of odd ones in its high half.
    readers: [CachePadded<AtomicU64>; STRIPES],
}

impl Domain {
    #[inline]
    pub(crate) fn pin(&self) -> Pin<'_> {
        self.pin_with(|| {})
    }

    /// As [`pin`](Self::pin). If the epoch moves on while it is pinning, it starts again and calls
    /// `on_retry`, because the count that it briefly raised may have made a `try_advance` fail.
    #[inline]
    #[cfg_attr(loom, expect(clippy::modulo_one))]
    pub(crate) fn pin_with(&self, on_retry: impl Fn()) -> Pin<'_> {
        let stripe = &self.readers[thread::hash() % STRIPES];
        loop {
            let epoch = self.epoch.load(Relaxed);
            let pin = Pin { stripe, epoch };
            // Release pairs with the Acquire in `counts`: whoever counts this pin also sees the
            // epoch that it loaded.
            let before = stripe.fetch_add(1 << shift(epoch), Release);
            // One count must never carry into the other. Only forgotten pins can get this far.
            assert!(
                before & TOO_MANY == 0,
                "2³¹ views are open or were forgotten"
            );
            // Pairs with the fences in `stamp`, `is_quiescent` and `try_advance`: either the
            // collector sees this count, or this reader sees the data gone. In the timers' domain
            // it also pairs with the fence in `Core::invoke`.
            fence_after_rmw();
            // Had the epoch moved on, a collector might already have checked this parity.
            if self.epoch.load(Relaxed) == epoch {
                return pin;
            }
            drop(pin);
            on_retry();
        }
    }

    #[inline]
    pub(crate) fn epoch(&self) -> u64 {
        // Acquire pairs with the Release in `try_advance`, and through it with the readers that
        // left.
        self.epoch.load(Acquire)
    }

    /// The stamp for whatever was unlinked before this call.
    pub(crate) fn stamp(&self) -> u64 {
        // Pairs with the fence in `pin_with`: a reader of a later epoch sees the unlinking.
        fence(SeqCst);
        self.epoch.load(Relaxed)
    }

    /// Whether nobody can see what was unlinked before this call. It writes nothing.
    ///
    /// What unlinked it must have been a read-modify-write, or have been followed by one on the
    /// same thread.
    #[inline]
    pub(crate) fn is_quiescent(&self) -> bool {
        // Pairs with the fence in `pin_with`: a reader that is not counted sees the unlinking.
        fence_after_rmw();
        !self.has_readers()
    }

    /// Whether anybody has a pin. It is only a hint, unless the caller has just passed a fence.
    #[inline]
    pub(crate) fn has_readers(&self) -> bool {
        self.counts().fold(0, |all, counts| all | counts) != 0
    }

    /// Moves on from `epoch` unless a reader of the one before is left. Returns whether the epoch
    /// is now later, whoever moved it.
    fn try_advance(&self, epoch: u64) -> bool {
        // Pairs with the fence in `pin_with`: a reader that is not counted sees `epoch`, and tries
        // again.
        fence(SeqCst);
        if self.count(epoch + 1) != 0 {
            // If `epoch` is out of date, those readers are of the next one.
            return self.epoch.load(Relaxed) != epoch;
        }
        // Release pairs with the Acquire in `epoch`.
        let _ = self
            .epoch
            .compare_exchange(epoch, epoch + 1, Release, Relaxed);
        true
    }

    /// Whether the grace period of `stamp` is over, moving the epoch on if that ends it.
    pub(crate) fn try_outlast(&self, stamp: u64) -> bool {
        loop {
            let epoch = self.epoch();
            if epoch >= stamp + GRACE {
                return true;
            }
            if !self.try_advance(epoch) {
                return false;
            }
        }
    }

    /// How many readers there are, and how many of them keep the epoch from moving on.
    pub(crate) fn readers(&self) -> (u64, u64) {
        let epoch = self.epoch();
        let old = self.count(epoch + 1);
        (old + self.count(epoch), old)
    }

    /// The readers with the parity of `epoch`.
    #[inline]
    fn count(&self, epoch: u64) -> u64 {
        let count = |counts: u64| u64::from((counts >> shift(epoch)) as u32);
        self.counts().map(count).sum()
    }

    #[inline]
    fn counts(&self) -> impl Iterator<Item = u64> {
        // Acquire pairs with the Release in `Pin::drop`: what those who left did is over. It also
        // pairs with the one in `pin_with`.
        self.readers.iter().map(|counts| counts.load(Acquire))
    }
}

/// While it exists, nothing that its holder has been able to reach is reused.
pub(crate) struct Pin<'a> {
    stripe: &'a AtomicU64,
    epoch: u64,
}

impl Pin<'_> {
    #[inline]
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }
}

impl Drop for Pin<'_> {
    #[inline]
    fn drop(&mut self) {
        // Release pairs with the Acquire in `Domain::counts`.
        self.stripe.fetch_sub(1 << shift(self.epoch), Release);
    }
}
