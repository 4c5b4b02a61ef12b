//! The harness for bandolier's [loom](https://docs.rs/loom) models, which are in `tests/`.
//!
//! ```text
//! cargo loom                                 every model
//! cargo loom hazard -- --nocapture           some of them, with their numbers of executions
//! LOOM_EXTRA_PREEMPTIONS=1 cargo loom        deeper: one more preemption in each model
//! LOOM_MAX_PREEMPTIONS=1 cargo loom          shallower: no more than one
//! LOOM_LOCATION=1 cargo loom NAME            names the two accesses of a data race
//! scripts/mutate-orderings                   checks that the models can fail
//! ```
//!
//! `tests/models` uses the public API alone, and `tests/parts` takes one container at a time. Under
//! `--cfg loom` the crate takes its atomics from loom, and its pages, batches, rings and chunks hold
//! two items, so small models reach the slow paths.
//! `tests/your_own_code.rs` shows the same from a user's side, without this harness.
//!
//! # What loom does not see
//!
//! - Executions with more preemptions than a model's bound, load buffering, and stores that are more
//!   than seven behind.
//!   A load may return any store that is not ruled out, and nothing bounds how often. So a model with
//!   no preemption at all still has threads that act on what they read long before.
//! - A missing `Release` or `Acquire` between two threads that each pass a `SeqCst` fence: loom lets
//!   such fences synchronise by themselves, which C++ does not. `survivors.toml` names every ordering
//!   that no model depends on.
//! - Some orders of a load and another thread's later store. To make up for that, each model is
//!   checked once for every thread that could start it.
//!
//! It can also raise two false alarms. It leaves a plain store unordered against another thread's
//! earlier read-modify-write of the same atomic, and a later load may then return either. And a thread
//! that is preempted just before a `try_lock` blocks if another takes that lock meanwhile, which can
//! look like a deadlock.

// RUSTFLAGS replaces the flags that the alias sets, and every model would be compiled out.
const _: () = assert!(
    cfg!(loom) || option_env!("BANDOLIER_EXPECT_LOOM").is_none(),
    "`cargo loom` lost its `--cfg loom`: unset RUSTFLAGS, or add `--cfg loom` to it"
);

#[cfg(loom)]
mod poison;
#[cfg(loom)]
mod probe;
#[cfg(loom)]
mod race;

#[cfg(loom)]
pub use probe::{Probe, probes_alive};
#[cfg(loom)]
pub use race::{cold, model, race, race3, sometimes, warm};
