//! Models of one container at a time, each for the hand-over that an ordering's comment claims.
//!
//! Through the public API, other synchronisation often hides a missing ordering, since loom lets two
//! `SeqCst` fences synchronise by themselves. So this program compiles the crate's private modules for
//! itself, from the source that ships.

#![cfg(loom)]
#![allow(dead_code, unused_imports, reason = "it uses a few parts of the crate")]

#[path = "../../../src/error.rs"]
mod error;
#[path = "../../../src/settings.rs"]
mod settings;
#[path = "../../../src/state.rs"]
mod state;
#[path = "../../../src/sync.rs"]
mod sync;

mod litmus;

#[path = "../../../integrations/c/src"]
mod c {
    mod ticket;

    #[path = "../../../loom_tests/tests/parts/c.rs"]
    mod models;
}

#[path = "../../../src/raw"]
mod raw {
    mod cache;
    mod counts;
    mod epoch;
    mod holds;
    mod key;
    mod limbo;
    mod limit;
    mod passes;
    mod population;
    mod ring;
    mod shard;
    mod skipped;
    mod slot;
    mod slots;
    mod thread_id;
    pub(crate) mod util;
    mod waiters;
    mod word;

    #[path = "../../loom_tests/tests/parts/raw"]
    mod models {
        mod containers;
        mod grace;
        mod passes;
        mod shards;
        mod slots;
        mod waiters;
    }

    pub(crate) use cache::Cache;
    pub(crate) use epoch::{Domain, Pin};
    pub(crate) use key::Key;
    pub(crate) use skipped::SharedSkipped;
    pub(crate) use slot::{Column, Shape, Slot};
    pub(crate) use slots::Slots;
    pub(crate) use util::table::Table;
    pub(crate) use util::unwind::FirstPanic;
    pub(crate) use word::head_start;
}

#[path = "../../../src/timer"]
mod timer {
    mod entry;
    mod outbox;
    mod pace;
    mod paces;
    mod probe;
    mod record;
    mod records;
    mod time;

    #[path = "../../loom_tests/tests/parts/timer.rs"]
    mod models;
    #[path = "../../loom_tests/tests/parts/paces.rs"]
    mod models_of_paces;

    /// Stands in for the timers' part of a shard, which these models do not use.
    #[derive(Default)]
    pub(crate) struct ThreadTimers(());
}

#[path = "../../../src/world"]
mod world {
    mod destroys;

    #[path = "../../loom_tests/tests/parts/world.rs"]
    mod models;
}
