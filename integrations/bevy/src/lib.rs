//! Runs a [`bandolier`] pool in a Bevy app.
//!
//! [`PoolPlugin`] advances the pool with Bevy's game time, so pause and slow motion just work, turns
//! its timers into [`Invoked`] and [`Expired`] messages, and collects it under a budget. Systems
//! reach it through two resources:
//!
//! | Parameter | May | Runs in parallel with |
//! |---|---|---|
//! | `Res<`[`PoolSpawner<T>`]`>` | spawn, release, set timers | all three |
//! | `Res<`[`ObjectPool<T>`]`>` | all that, and read objects | the first two |
//! | `ResMut<`[`ObjectPool<T>`]`>` | all that, and write objects | the first |
//!
//! ```
//! use std::time::Duration;
//!
//! use bevy_app::{App, Update};
//! use bevy_bandolier::{ObjectPool, PoolPlugin, PoolSpawner, bandolier::Pool};
//! use bevy_ecs::prelude::*;
//! use bevy_time::{Time, TimePlugin};
//!
//! #[derive(Default)]
//! struct Bullet {
//!     x: f32,
//! }
//!
//! fn fire(bullets: Res<PoolSpawner<Bullet>>) -> Result {
//!     bullets.spawn_for(Duration::from_secs(2), |bullet| bullet.x = 0.0)?;
//!     Ok(())
//! }
//!
//! fn fly(mut bullets: ResMut<ObjectPool<Bullet>>, time: Res<Time>) {
//!     for (_, bullet) in bullets.pin_mut().iter_mut() {
//!         bullet.x += 100.0 * time.delta_secs();
//!     }
//! }
//!
//! let mut app = App::new();
//! app.add_plugins((TimePlugin, PoolPlugin::new(Pool::new(Bullet::default))))
//!     .add_systems(Update, (fire, fly))
//!     .update();
//! assert_eq!(app.world().resource::<ObjectPool<Bullet>>().stats().live, 1);
//! ```
//!
//! One pool can be [paused](ObjectPool::paused) or [gated](PoolPlugin::run_if) without the others,
//! and a [`TimelinePlugin`] advances several as one. The `bevy_reflect` feature adds `PoolHandle` and
//! `PoolTimerId`, for fields of reflected types.
//!
//! This version is for Bevy 0.20.

#![forbid(unsafe_code)]

mod advance;
mod messages;
mod plugin;
#[cfg(feature = "bevy_reflect")]
mod reflect;
mod resources;
mod retention;
mod sets;
mod timeline;

pub use bandolier;
pub use messages::{Expired, Invoked};
pub use plugin::PoolPlugin;
#[cfg(feature = "bevy_reflect")]
pub use reflect::{PoolHandle, PoolTimerId};
pub use resources::{ObjectPool, PoolSpawner};
pub use sets::PoolSystems;
pub use timeline::TimelinePlugin;

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
mod manual {
    #[cfg(feature = "bevy_reflect")]
    #[doc = include_str!("../../../docs/bevy.md")]
    struct Bevy;
}
