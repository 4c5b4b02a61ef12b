//! The actor lifecycle, through the public API of `bandolier::world`.

#![cfg(not(loom))]

#[path = "../allocation/meter.rs"]
#[expect(dead_code, reason = "other tests measure more")]
mod meter;
#[path = "../support/mod.rs"]
mod support;

mod allocation;
mod budgets;
mod components;
mod depth;
mod detours;
mod editor;
mod garbage;
mod groups;
mod hidden_timers;
mod hiding;
mod levels;
mod lives;
mod messages;
mod ops;
mod out_of_memory;
mod owners;
mod panics;
mod parallel;
mod part;
mod probe;
mod random;
mod reentrancy;
mod saving;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod scaling;
mod sizes;
mod spawning;
mod ticking;
mod time_scale;
mod workers;
