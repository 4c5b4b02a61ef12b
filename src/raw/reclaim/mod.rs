//! Where ended objects wait until they may be reused.
//!
//! An object is *retired* into its thread's [`ring`], and moves to [`limbo`] if it is not reclaimed
//! from there. It is *ripe* once no view can see it, which the [`epoch`]s decide. The [`hazard`],
//! the [`holds`] and the [`gate`] can each hold it up for longer. A deterministic pool has a
//! [`sequence`] in place of the rings, limbo and the gate.

pub(super) mod epoch;
pub(super) mod gate;
pub(super) mod hazard;
pub(super) mod holds;
pub(super) mod limbo;
pub(super) mod order;
pub(super) mod ring;
pub(super) mod sequence;
