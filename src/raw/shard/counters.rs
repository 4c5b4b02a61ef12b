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
//! The peak is found without anybody knowing the total. Acquiring an object spends a *credit* and
//! giving it up earns one. A shard with none draws on the pool's spare credit, and mints one only
//! if there is none there either. Shards hand in what they have too much of.

use crate::raw::util::counter::Counter;

/// A shard's counts, or those of the pool itself.
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) published: Counter,
    pub(crate) ended: Counter,
    pub(crate) recycled: Counter,
    pub(crate) minted: Counter,
    pub(crate) exhausted: Counter,
}
