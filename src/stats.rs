use std::fmt;

/// A pool's statistics, from [`Spawner::stats`](crate::Spawner::stats).
///
/// `capacity == idle + leased + live + pending_kill` always holds. Each thread counts for itself
/// and the counts are added up on request, so they are exact when no other call is in progress and
/// close to it otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default)
)]
#[non_exhaustive]
pub struct Stats {
    /// Objects that exist.
    pub capacity: usize,
    /// Objects waiting to be acquired.
    pub idle: usize,
    /// Objects held by a lease, or lost with a forgotten one.
    pub leased: usize,
    /// Objects that are published and have not ended.
    pub live: usize,
    /// Objects that have ended and are not reclaimed yet.
    pub pending_kill: usize,
    /// Lifespans and invokes that are set, paused ones included.
    pub timers: usize,
    /// The most objects that were leased or live at once. Prewarm that many, and more for those
    /// that stay pending: under an open view, at the `ready` gate, or until a manual `collect`.
    ///
    /// It is exact on one thread. With several it is an upper bound, at most 64 too high for each
    /// further thread, and never more than the highest capacity.
    pub peak: usize,
    /// Calls that failed with [`Error::Exhausted`](crate::Error::Exhausted).
    pub exhausted: usize,
    /// Views that are open, or were forgotten.
    pub views: usize,
    /// Whether objects are pending and an attempt to reclaim has found a view in its way that is
    /// still open. If this stays true from frame to frame, a view is kept too long or was leaked.
    pub held_back: bool,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "capacity {} = idle {} + leased {} + live {} + pending {}; \
             timers {}, peak {}, exhausted {}, views {}",
            self.capacity,
            self.idle,
            self.leased,
            self.live,
            self.pending_kill,
            self.timers,
            self.peak,
            self.exhausted,
            self.views,
        )?;
        if self.held_back {
            f.write_str(" (an old view is holding reclaim back)")?;
        }
        Ok(())
    }
}
