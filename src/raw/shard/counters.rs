//! Statistics that cost no shared write on a hot path.
//!
//! Each shard counts what its owner does, and a reader adds the shards up. An object is often
//! spawned on one thread and ended on another, so only the wrapping sums mean anything:
//!
//! ```text
//! live          = Σ published − Σ ended
//! pending       = Σ ended − Σ recycled
//! leased + live = Σ minted − Σ credit − spare
//! peak          = Σ minted
//! ```
//!
//! The peak is found without a shared count of the objects in use. Acquiring an object spends a
//! *credit* and giving it up earns one. A shard with none draws on the pool's spare credit, and
//! *mints* a new one only if there is none there either. So the number minted is the most that were
//! ever spent at once, plus what other shards were keeping then. To bound that, a shard hands in
//! what it has beyond a limit.

use crate::raw::util::counter::Counter;

const STRIPES: usize = 8;

/// A shard's counts, or those of the pool itself.
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) published: Counter,
    pub(crate) ended: Counter,
    pub(crate) recycled: Counter,
    pub(crate) minted: Counter,
    pub(crate) exhausted: Counter,
}

#[derive(Default)]
#[repr(align(64))]
struct Stripe(Counter);

/// The credit that no shard holds. It is striped by thread, so one that draws what it handed in
/// earlier shares no cache line for that.
#[derive(Default)]
pub(crate) struct SpareCredit([Stripe; STRIPES]);

impl SpareCredit {
    #[inline]
    pub(crate) fn add(&self, thread: usize, credit: usize) {
        self.0[thread % STRIPES].0.add_shared(credit as isize);
    }

    /// Takes up to `max`, and 0 only if there is none.
    #[inline]
    pub(super) fn draw(&self, thread: usize, max: usize) -> usize {
        let draw = |spare: usize| (spare > 0).then(|| spare.saturating_sub(max));
        let mut stripes = (thread..thread + STRIPES).map(|thread| &self.0[thread % STRIPES].0);
        let before = stripes.find_map(|stripe| stripe.try_update(draw).ok());
        before.map_or(0, |spare| spare.min(max))
    }

    /// Takes `max`, or all that there is.
    pub(crate) fn draw_up_to(&self, max: usize) -> usize {
        (0..STRIPES).fold(0, |drawn, stripe| drawn + self.draw(stripe, max - drawn))
    }

    pub(super) fn total(&self) -> usize {
        self.0.iter().map(|stripe| stripe.0.get()).sum()
    }
}
