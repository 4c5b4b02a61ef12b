//! Models of one container at a time, each for the hand-over that an ordering's comment claims.
//!
//! Through the public API, other synchronisation often hides a missing ordering, since loom lets two
//! `SeqCst` fences synchronise by themselves. So this program compiles the crate's private modules for
//! itself, from the source that ships.

#![cfg(loom)]
#![allow(dead_code, unused_imports, reason = "it uses a few parts of the crate")]

#[path = "../../../src/error.rs"]
mod error;
#[path = "../../../src/state.rs"]
mod state;
#[path = "../../../src/sync.rs"]
mod sync;

mod litmus;

#[path = "../../../integrations/c/src"]
mod c {
    mod chunk;
    mod ticket;

    #[path = "../../../loom_tests/tests/parts/c.rs"]
    mod models;
}

#[path = "../../../src/raw"]
mod raw {
    mod free;
    mod reclaim;
    mod shard;
    mod slot;
    mod util;

    #[path = "../../loom_tests/tests/parts/raw.rs"]
    mod models;

    pub(crate) use slot::key::Key;
    pub(crate) use util::arena::Linked;
    pub(crate) use util::stack::{INDEX_LIMIT, Link, NIL};
}

#[path = "../../../src/timer"]
mod timer {
    mod entry;
    mod time;

    mod records {
        mod record;

        #[path = "../../../loom_tests/tests/parts/record.rs"]
        mod models;
    }
}
