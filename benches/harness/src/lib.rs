//! The benchmark workloads, without any contender.
//!
//! [`workloads`] lists them. Each module of [`workload`] states a job as a small trait and drives
//! it: it owns the inputs, the clock and the check of the result, so every contender does the same
//! work. The measured loops belong to the contenders: `bandolier-game` implements the traits for
//! bandolier, and `bandolier-peers` for other crates.

mod catalogue;
pub mod clock;
mod contender;
pub mod markdown;
mod object;
mod plan;
mod profile;
mod samples;
pub mod threads;
pub mod workload;

pub use catalogue::{Job, Room, Workload, workloads};
pub use contender::{Contender, Role, Trial};
pub use object::Object;
pub use plan::{Effort, Plan, Size};
pub use profile::Build;
pub use samples::Samples;
