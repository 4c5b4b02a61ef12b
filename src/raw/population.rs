//! How many objects a pool has, and how many it may create.

use std::ops::Range;

use super::util::counter::Counter;
use crate::settings::Growth;
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Relaxed, Release};

/// One object in the high half of [`Population::counts`]: a replacement that the pool is owed.
const OWED: u64 = 1 << 32;

#[derive(Default)]
pub(super) struct Population {
    /// The low half counts the objects that exist or are being created. The high half counts those
    /// that the pool had to drop and may replace even if growth is off.
    counts: AtomicU64,
    /// The slots of the *unmade* objects, with the start in the low half. A save gives only the number
    /// of those that were prewarmed and never used. They count as idle, and are created when needed, so
    /// that a short file cannot ask for much memory.
    unmade: AtomicU64,
    /// The most objects that have existed at once.
    pub(super) highest: Counter,
    growth: AtomicU64,
    /// Whether a thread is creating a whole increment.
    pub(super) is_growing: Counter,
}

/// The size of a pool before a search for an idle object, or `None` if it was growing then.
///
/// Growth is measured from this, so threads that find the pool empty together grow it only once.
#[derive(Clone, Copy)]
pub(super) struct Observed(pub(super) Option<usize>);

/// Whether the pool may make up for an object that goes, even if growth is off.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loss {
    Final,
    Replaceable,
}

fn range_in(bits: u64) -> Range<u32> {
    bits as u32..(bits >> 32) as u32
}

impl Population {
    #[inline]
    pub(super) fn count(&self) -> usize {
        (self.counts.load(Relaxed) % OWED) as usize
    }

    pub(super) fn growth(&self) -> Growth {
        Growth::from_bits(self.growth.load(Relaxed))
    }

    pub(super) fn set_growth(&self, bits: u64) {
        self.growth.store(bits, Relaxed);
    }

    #[inline]
    pub(super) fn observe(&self) -> Observed {
        Observed(Some(self.count()).filter(|_| self.is_growing.get() == 0))
    }

    /// How many objects the pool has, and may create even if growth is off. That sum does not change
    /// when it loses or replaces one, so a racing call cannot upset it.
    pub(super) fn entitled(&self) -> usize {
        let counts = self.counts.load(Relaxed);
        (counts % OWED + counts / OWED) as usize
    }

    /// Sets every count. `count` includes the unmade objects. No object may be being created or dropped meanwhile.
    pub(super) fn reset(&self, count: usize, replaceable: usize, unmade: Range<u32>) {
        (self.unmade).store(
            u64::from(unmade.end) << 32 | u64::from(unmade.start),
            Relaxed,
        );
        self.counts
            .store(replaceable as u64 * OWED + count as u64, Relaxed);
        self.note_created();
    }

    pub(super) fn unmade(&self) -> Range<u32> {
        range_in(self.unmade.load(Relaxed))
    }

    /// Takes the first unmade object, which stays counted, and returns its slot.
    pub(super) fn take_unmade(&self) -> Option<u32> {
        let take = |bits| (!range_in(bits).is_empty()).then_some(bits + 1);
        // It is a way of taking an object, so Release pairs with the fence in `Shards::version`.
        let before = self.unmade.try_update(Release, Relaxed, take).ok()?;
        Some(before as u32)
    }

    /// Undoes the taking of `index`, unless a later one has been taken. Returns whether it has.
    pub(super) fn put_back_unmade(&self, index: u32) -> bool {
        let undo = |bits| (range_in(bits).start == index + 1).then(|| bits - 1);
        self.unmade.try_update(Relaxed, Relaxed, undo).is_ok()
    }

    /// Forgets up to `most` of the unmade objects, the last first, and returns how many.
    pub(super) fn forget_unmade(&self, most: usize) -> usize {
        let count = |bits| range_in(bits).len().min(most);
        let forget = |bits| bits - ((count(bits) as u64) << 32);
        let count = count(self.unmade.update(Relaxed, Relaxed, forget));
        self.counts.fetch_sub(count as u64, Relaxed);
        count
    }

    /// Counts one more object, if there are fewer than `max`, and `growth` allows it or a
    /// replacement is owed. Returns what to pass to [`remove`](Self::remove) to undo that.
    pub(super) fn admit(&self, growth: Growth, max: usize) -> Option<Loss> {
        let admit = |counts: u64| {
            let allowed = counts % OWED < max as u64 && (growth != Growth::Off || counts >= OWED);
            allowed.then(|| counts.checked_sub(OWED).unwrap_or(counts) + 1)
        };
        // Creating an object is a way of taking one, so Release pairs with the fence in
        // `Shards::version`.
        let before = self.counts.try_update(Release, Relaxed, admit).ok()?;
        Some(if before >= OWED {
            Loss::Replaceable
        } else {
            Loss::Final
        })
    }

    /// Notes that an object which was admitted now exists.
    pub(super) fn note_created(&self) {
        self.highest.raise_shared(self.count());
    }

    /// Counts one object less.
    pub(super) fn remove(&self, loss: Loss) {
        let owed = if loss == Loss::Replaceable { OWED } else { 0 };
        self.counts.fetch_add(owed.wrapping_sub(1), Relaxed);
    }
}
