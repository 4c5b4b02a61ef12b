//! The part of a pool that belongs to one thread, and how a thread finds it.

pub(super) mod cache;
pub(super) mod counters;
pub(super) mod local;
pub(super) mod state;
pub(super) mod table;
pub(super) mod thread_id;
