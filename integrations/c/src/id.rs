//! The number by which C names an object.

/// Names one use of one object, and never a later one. 0 is null. The lower half of any other is
/// its `bandolier_handle_index`, and the rest is opaque.
pub type bandolier_handle = u64;
