//! Apps with several pools: stopping one, their schedules and timelines.
//!
//! These are one test program, because each one takes a while to link with Bevy.

mod game;
mod retention;
mod schedules;
mod stopping;
mod timeline;
