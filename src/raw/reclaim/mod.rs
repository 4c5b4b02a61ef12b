//! Where ended objects wait until nobody can be reading them.

pub(super) mod epoch;
pub(super) mod limbo;
pub(super) mod ring;
