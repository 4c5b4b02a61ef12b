//! The lock-free core: slots, the free list, epochs and the pending queue.
//!
//! # Ground rules
//!
//! Objects are named by their slot's index. At any moment a slot's value has one *owner*:
//!
//! - a container, while its index is in a cache, a ring, a pile or a stack;
//! - the call that took the index out of one, or that holds a [`Held`] or an [`Ended`] for it;
//! - the views, while its word is live.
//!
//! A [`Held`] or an [`Ended`] goes back only to the store that it came from.
//!
//! Three invariants are what the `unsafe` blocks argue from.
//!
//! **One owner.** An index is in at most one container or pair of hands. Every hand-over is a
//! release that the next owner acquires. Only the owner writes a slot's link, or its word unless
//! that is live; a live word changes only by compare-and-swap.
//!
//! **Grace.** A slot that was live is not touched again until every view that could have seen it
//! live has gone (see [`epoch`]), and the timer driver is not looking at it.
//!
//! **Stable pages.** A page is initialised before it is published, never moves, and is freed only
//! with the pool. An index that has an owner is in a page that the owner can see.
//!
//! Shards belong to one thread each, but are made of atomics and never borrowed mutably. User code
//! runs only between complete operations on them, so it may call back into the pool.

mod arena;
mod cache;
mod counted;
mod directory;
mod epoch;
mod free_list;
mod inbox;
mod key;
mod limbo;
mod local;
mod memory;
mod pile;
mod ring;
mod scan;
mod shard;
mod shards;
mod slots;
mod stack;
mod store;
mod table;
mod tally;
mod thread;
mod unwind;
mod word;

pub(crate) use arena::{Arena, Linked};
pub(crate) use counted::{Counted, Home};
pub(crate) use epoch::{Domain, Pin};
pub(crate) use inbox::{Envelope, Post};
pub(crate) use key::Key;
pub(crate) use local::Local;
pub(crate) use memory::{filled_vec, prefetch, prefetch_whole, try_push};
pub(crate) use scan::Scan;
pub(crate) use shard::{Own, Shard};
pub(crate) use stack::{Link, NIL, Stack};
pub(crate) use store::{Burial, Ended, Held, Hooks, Options, Store, Supply};
pub(crate) use table::Table;
pub(crate) use thread::mark as thread_mark;
pub(crate) use unwind::FirstPanic;
pub(crate) use word::{Ending, Lifespan, Word};

use crate::sync::shrunk;

/// Indices stay below this, which leaves the top two bits of a `u32` for tags.
pub(crate) const INDEX_LIMIT: u32 = 1 << 30;

/// The most indices that move in one step.
const BATCH: usize = shrunk(64, 2);

/// Indices on their way from one container to another.
type Batch = arrayvec::ArrayVec<u32, BATCH>;
