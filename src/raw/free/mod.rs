//! Where idle objects wait when they are in no cache.

pub(super) mod list;
