//! The lock-free store: a pool without its timers and without its types.
//!
//! It knows objects only by their [`Shape`] and their [`Hooks`], so it is compiled once and not
//! into each game. `docs/design.md` gives an overview.
//!
//! # Ground rules
//!
//! Objects are named by their slot's index. At any moment a slot has one *owner*:
//!
//! - a container, while it is in one: a set, a cache, a ring, or the queue of a deterministic pool;
//! - its holders, while it is parked (see [`holds`]), or the waiter that it was handed to;
//! - the call that took it out of a container or ended its object, or a lease. The slot is then *in
//!   that call's hands*;
//! - the views, while its word is live.
//!
//! Four invariants are what the `unsafe` blocks argue from. With debug assertions, the sets check
//! the first as they go, and so does [`Store::assert_in_hand`].
//!
//! **One owner.** A slot is in at most one container or pair of hands. Every hand-over is a release
//! that the next owner acquires. Only the owner writes a slot's word unless that is live. A live
//! word changes only by compare-and-swap, except in a restore, which has the pool to itself.
//!
//! **Grace.** A slot that was live is not touched again until every view that could have seen it
//! live has gone (see [`epoch`]), and no timer's handler or hold is using it.
//!
//! **Stable pages.** A page is initialised before it is published, never moves, and is freed only
//! with the pool. A slot that has an owner is in a page that the owner can see.
//!
//! **Storage.** A chunk is there while any of its slots holds an object. Only a call that owns all
//! of them, vacant, frees it. So an address is dereferenced only if it was read after owning an
//! object in the chunk, or after finding one live under a pin.
//!
//! A shard belongs to one thread, but is never borrowed mutably. User code runs only between
//! complete operations on it, and so may call back into the pool.

mod cache;
mod counts;
mod epoch;
mod holds;
mod hooks;
mod image;
mod key;
mod lease;
mod limbo;
mod limit;
mod order;
mod passes;
mod population;
mod ring;
mod scan;
mod shard;
mod skipped;
mod slot;
mod slots;
mod store;
mod thread_id;
pub(crate) mod util;
mod waiters;
mod word;

pub(crate) use cache::Cache;
pub(crate) use counts::Count;
pub(crate) use epoch::{Domain, Pin};
pub(crate) use hooks::{Hook, Hooks};
pub(crate) use image::{Image, Loader, Purpose, Saver};
pub(crate) use key::Key;
pub(crate) use lease::{Held, RawLease};
pub(crate) use scan::{Keys, RawRun, Scan};
pub(crate) use shard::{Inside, Local, Own, Path};
pub(crate) use skipped::{SharedSkipped, Skipped};
pub(crate) use slot::{Column, PAGE, Shape, Slot};
pub(crate) use slots::{Lookups, Slots};
pub(crate) use store::{Options, RawHold, Store, StorePin, Wait};
pub(crate) use util::counted::{Counted, Home};
pub(crate) use util::memory::{filled_vec, try_push};
pub(crate) use util::table::Table;
pub(crate) use util::try_arc::TryArc;
pub(crate) use util::unwind::FirstPanic;
pub(crate) use word::{Ending, Lifespan, Word, first_generation, head_start};
pub use word::{GENERATION_SHIFT, NOT_LIVE};
#[cfg(feature = "serde")]
pub(crate) use {skipped::MOST_SKIPPED, word::MAX_GENERATION, word::Phase};
