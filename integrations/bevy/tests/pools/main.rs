//! Apps with several pools: stopping one, their schedules, timelines and reflection.
//!
//! These are one test program, because each one takes a while to link with Bevy.

mod game;
#[cfg(feature = "bevy_reflect")]
mod reflect;
mod retention;
mod schedules;
mod stopping;
mod timeline;
