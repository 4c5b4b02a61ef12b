//! Containers and helpers that know nothing of pools.

pub(crate) mod counted;
pub(crate) mod counter;
pub(crate) mod directory;
pub(crate) mod heap;
pub(crate) mod masks;
pub(crate) mod memory;
pub(crate) mod queues;
pub(crate) mod set;
pub(crate) mod summary;
pub(crate) mod table;
pub(crate) mod thread;
pub(crate) mod try_arc;
pub(crate) mod unwind;

/// A cheap non-linear hash: neighbouring numbers give unrelated results, in all 64 bits.
pub(crate) const fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
