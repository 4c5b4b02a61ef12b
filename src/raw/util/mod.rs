//! Containers and helpers that know nothing of pools.

pub(super) mod arena;
pub(super) mod counted;
pub(super) mod counter;
pub(super) mod directory;
pub(super) mod memory;
pub(super) mod stack;
pub(super) mod table;
pub(super) mod thread;
pub(super) mod unwind;
