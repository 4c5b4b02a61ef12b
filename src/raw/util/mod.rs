//! Containers and helpers that know nothing of pools.

pub(super) mod arena;
pub(super) mod bag;
pub(super) mod counted;
pub(super) mod counter;
pub(super) mod directory;
pub(super) mod fifo;
pub(super) mod memory;
pub(super) mod reentrant;
pub(super) mod replaceable;
pub(super) mod sparse;
pub(super) mod stack;
pub(super) mod summary;
pub(super) mod table;
pub(super) mod thread;
pub(super) mod try_arc;
pub(super) mod unwind;
pub(super) mod waiters;

/// A cheap non-linear hash: neighbouring numbers give unrelated results, in all 64 bits.
pub(super) const fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
