//! Where idle objects wait when they are in no cache, and where vacant slots do.

pub(super) mod depot;
pub(super) mod recent;
pub(super) mod reserve;
pub(super) mod set;
