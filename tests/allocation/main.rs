//! Promise 8, and what happens when the allocator says no. This program has its own allocator.

#[path = "../support/mod.rs"]
mod support;

mod failure;
mod footprint;
mod meter;
mod rollback;
mod steady;
mod storage;
mod timers;
