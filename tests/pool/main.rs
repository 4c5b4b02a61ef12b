//! The pool's promises, tested through its public API alone. One module a topic.

#![forbid(unsafe_code)]

#[path = "../support/mod.rs"]
mod support;

mod api;
mod batches;
mod capacity;
mod clock;
mod closing;
mod collection;
mod duplicate;
mod handles;
mod holds;
mod hooks;
mod invokes;
mod lifespans;
mod live_limit;
mod model;
mod one_winner;
mod panics;
mod panics_with_values;
#[cfg(feature = "rayon")]
mod parallel;
mod passes;
#[cfg(all(feature = "serde", feature = "rayon"))]
mod replay;
mod restore;
mod reuse;
mod runs;
mod settings;
mod snapshots;
mod soak;
mod soundness;
mod stats;
mod ticker;
mod time_scale;
mod timeline;
mod timer_races;
mod traits;
mod values;
mod views;
mod waiting;
