//! How many objects a pool has, how many it may create, and the slots that hold none.

use crate::raw::free::set::FreeSet;
use crate::raw::slot::pages::Free;
use crate::raw::util::counter::Counter;
use crate::settings::Growth;
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64, Hint};

/// One object in the high half of [`Population::counts`]: a replacement that the pool is owed.
const OWED: u64 = 1 << 32;

pub(super) struct Population {
    /// The low half counts the objects that exist or are being created. The high half counts those
    /// that the pool had to drop and may replace even if growth is off.
    counts: AtomicU64,
    /// The most objects that have existed at once.
    pub(super) highest: Counter,
    growth: AtomicU64,
    /// Whether a thread is creating a whole increment.
    pub(super) growing: Hint,
    /// Whether a shard may have slots in reserve.
    pub(super) has_reserves: Hint,
    /// The index of the first slot that has never been used. It can be `Relaxed`, because the
    /// directory orders the initialisation of the pages.
    pub(super) fresh: AtomicU32,
    /// Slots that have been used and hold no object. One that is worn out is not among them.
    pub(super) vacant: FreeSet,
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

impl Population {
    pub(super) fn new() -> Self {
        Self {
            counts: AtomicU64::new(0),
            highest: Counter::default(),
            growth: AtomicU64::new(0),
            growing: Hint::new(false),
            has_reserves: Hint::new(false),
            fresh: AtomicU32::new(0),
            vacant: FreeSet::new(Free::Vacant),
        }
    }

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
        Observed(Some(self.count()).filter(|_| !self.growing.load(Relaxed)))
    }

    /// How many objects the pool may create even if growth is off.
    pub(super) fn replaceable(&self) -> u32 {
        (self.counts.load(Relaxed) / OWED) as u32
    }

    /// Sets both counts. No object may be being created or dropped meanwhile.
    pub(super) fn reset(&self, count: usize, replaceable: usize) {
        self.counts
            .store(replaceable as u64 * OWED + count as u64, Relaxed);
        self.note_created();
    }

    /// Counts objects that were put into a store that is not shared yet.
    pub(super) fn add_unshared(&self, count: u32) {
        self.counts.fetch_add(count.into(), Relaxed);
        self.highest.raise_shared(self.count());
    }

    /// For a duplicate: takes over the peak of `original`, and its right to replace lost objects.
    ///
    /// The duplicate may create as many objects as it lacks of the original's two counts added
    /// together. That sum does not change when the original loses or replaces an object, so a
    /// racing call cannot upset it.
    pub(super) fn inherit(&self, original: &Self) {
        let counts = original.counts.load(Relaxed);
        let owed = (counts % OWED + counts / OWED).saturating_sub(self.count() as u64);
        self.counts.fetch_add(owed * OWED, Relaxed);
        self.highest.raise_shared(original.highest.get());
        self.has_reserves.store(true, Relaxed);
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
        let count = self.count();
        if count > self.highest.get() {
            self.highest.raise_shared(count);
        }
    }

    /// Counts one object less.
    pub(super) fn remove(&self, loss: Loss) {
        let owed = if loss == Loss::Replaceable { OWED } else { 0 };
        self.counts.fetch_add(owed.wrapping_sub(1), Relaxed);
    }
}
