//! The lock-free core: a pool without its timers.
//!
//! Imports point one way: [`store`] → [`shard`] → [`free`] and [`reclaim`] → [`slot`] → [`util`].
//! `docs/design.md` gives an overview, and defines the terms that the comments use.
//!
//! # Ground rules
//!
//! Objects are named by their slot's index. At any moment a slot has one *owner*:
//!
//! - a container, while it is in one: a cache, the depot, a free set, a reserve, a ring, limbo, the
//!   gate, or the queue of a deterministic pool;
//! - its count of holds, while it is parked (see [`reclaim::holds`]);
//! - the call that took it out of a container, or that has a [`RawLease`] or an [`Ended`] for it.
//!   The slot is then *in that call's hands*;
//! - the views, while its word is live.
//!
//! A [`RawLease`] or an [`Ended`] goes back only to the store that it came from.
//!
//! Four invariants are what the `unsafe` blocks argue from.
//!
//! **One owner.** A slot is in at most one container or pair of hands. Every hand-over is a release
//! that the next owner acquires. Only the owner writes a slot's link, or its word unless that is
//! live; a live word changes only by compare-and-swap, except in a restore, which has the pool to
//! itself.
//!
//! **Grace.** A slot that was live is not touched again until every view that could have seen it
//! live has gone (see [`reclaim::epoch`]), and no timer's handler or hold is using it.
//!
//! **Stable pages.** A page is initialised before it is published, never moves, and is freed only
//! with the pool. A slot that has an owner is in a page that the owner can see.
//!
//! **Storage.** A page has storage while any of its slots holds an object. Only a call that owns
//! all of them, vacant, frees it. So an address is dereferenced only if it was read after owning an
//! object in the page, or after finding one live under a pin.
//!
//! Shards belong to one thread each, but are made of atomics and never borrowed mutably. User code
//! runs only between complete operations on them, so it may call back into the pool.

mod free;
mod reclaim;
mod shard;
mod slot;
mod store;
mod util;

pub(crate) use reclaim::epoch::{Domain, Pin};
pub(crate) use shard::local::Local;
pub(crate) use shard::state::Own;
pub(crate) use slot::image::Image;
pub(crate) use slot::key::Key;
pub(crate) use slot::pages::Lookups;
pub(crate) use slot::scan::{Keys, RawRun, Scan};
pub(crate) use slot::word::{Ending, Lifespan, Word, first_generation};
pub use slot::word::{GENERATION_SHIFT, NOT_LIVE};
#[cfg(feature = "serde")]
pub(crate) use slot::{
    image::{SavedSlot, Status},
    word::MAX_GENERATION,
};
pub(crate) use store::{
    Cloner, Ended, Hooks, Loader, Options, Purpose, RawHold, RawLease, RetireBatch, Saver, Store,
    StorePin,
};
pub(crate) use util::arena::{Arena, Linked};
pub(crate) use util::counted::{Counted, Home};
pub(crate) use util::counter::Counter;
pub(crate) use util::memory::{
    filled_vec, prefetch, prefetch_to_write, prefetch_whole, try_box, try_push,
};
pub(crate) use util::replaceable::{Owned, Replaceable};
pub(crate) use util::sparse::{Page, SparseTable};
pub(crate) use util::stack::{INDEX_LIMIT, Link, NIL, Stack};
pub(crate) use util::table::Table;
pub(crate) use util::thread::mark as thread_mark;
pub(crate) use util::try_arc::TryArc;
pub(crate) use util::unwind::FirstPanic;
