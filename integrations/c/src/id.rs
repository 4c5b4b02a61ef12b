//! The number by which C names an object.

/// Names one use of one object, and never a later one. 0 is null; other values are opaque.
pub type bandolier_handle = u64;
