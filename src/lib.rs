//! A lock-free object pool for multithreaded game engines.
//!
//! Any thread can spawn an object, release it and set timers on it, without a lock. A released
//! object is *PendingKill* until the last reader that could see it has left, and is then reused.
//!
//! - **No call on a pool waits for another thread**, except that calls which advance or save it
//!   wait for each other and for its housekeeping, and timer calls on an object wait for a change of
//!   its [time scale](Spawner::set_time_scale). Three settings bring a lock:
//!   [`waitable`](Builder::waitable), [`deterministic`](Builder::deterministic) and
//!   [`replace_oldest`](Builder::replace_oldest).
//! - **Nothing is allocated** until the number of objects, threads or timers reaches a new peak.
//! - **A stale handle never names another object**, and of racing releases exactly one wins.
//! - **Timers are exact** to the nanosecond, however time is cut into frames.
//!
//! ```
//! use std::time::Duration;
//! use bandolier::Pool;
//!
//! #[derive(Default)]
//! struct Bullet { x: f32, speed: f32 }
//!
//! let mut pool = Pool::builder(Bullet::default).prewarm(100).build()?;
//!
//! let gun = pool.spawner();
//! let shot = std::thread::spawn(move || {
//!     gun.spawn_for(Duration::from_secs(2), |b| *b = Bullet { x: 0.0, speed: 5.0 })
//! });
//! let bullet = shot.join().unwrap()?;
//!
//! for (_, b) in pool.pin_mut().iter_mut() {
//!     b.x += b.speed;
//! }
//! assert_eq!(pool.pin().get(bullet).map(|b| b.x), Some(5.0));
//!
//! pool.advance(Duration::from_secs(2));
//! assert!(!pool.is_live(bullet));
//! assert_eq!(pool.collect(), 1);
//! # Ok::<(), bandolier::Error>(())
//! ```
//!
//! # Three roles
//!
//! The borrow checker tells them apart, so that writing an object costs no atomic operation.
//!
//! | Role | Who holds it | May |
//! |---|---|---|
//! | [`Spawner`] | any thread, at any time | create objects, release them, set timers |
//! | [`&Pool`](Pool) | many threads | also read objects, advance time, collect |
//! | [`&mut Pool`](Pool) | one phase of the frame | also write objects, while spawners go on working |
//!
//! A server with no game loop can leave time to a [`Ticker`]. For actors and levels, see [`world`].
//!
//! # Features
//!
//! - `rayon`: parallel iterators over a view.
//! - `serde`: `Serialize` and `Deserialize` for [`Handle`], [`TimerId`], [`Stats`], [`Pool`],
//!   [`Snapshot`] and [`WorldSnapshot`](world::WorldSnapshot).

#![cfg_attr(docsrs, feature(doc_cfg))]

mod builder;
mod due;
mod end;
mod error;
mod handle;
mod hold;
pub mod iter;
mod lease;
mod pool;
mod raw;
mod settings;
mod snapshot;
mod spawner;
mod state;
mod stats;
#[cfg(feature = "serde")]
mod stored;
mod sync;
#[cfg(not(loom))]
mod ticker;
mod timeline;
mod timer;
#[doc(hidden)]
pub mod untyped;
mod view;
pub mod world;

pub use builder::Builder;
pub use due::{Due, NoEvent};
pub use end::End;
pub use error::{BatchError, Error, InsertError};
pub use handle::{Handle, TimerId};
pub use hold::{Hold, OwnedHold};
pub use lease::{Lease, OwnedLease};
pub use pool::Pool;
pub use settings::{Budget, Growth, MAX_OBJECTS, Reclaim};
pub use snapshot::Snapshot;
pub use spawner::Spawner;
pub use state::{EndReason, State};
pub use stats::Stats;
#[cfg(not(loom))]
pub use ticker::Ticker;
pub use timeline::{Step, Timeline};
pub use timer::MIN_PERIOD;
pub use view::{View, ViewMut};

/// Compiles and runs the code in the manual. The Bevy crate does that for its own page.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[cfg(feature = "rayon")]
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../docs/hooks.md")]
    struct Hooks;
    #[doc = include_str!("../docs/sizing.md")]
    struct Sizing;
    #[doc = include_str!("../docs/embedding.md")]
    struct Embedding;
    #[doc = include_str!("../docs/time.md")]
    struct Time;
    #[doc = include_str!("../docs/values.md")]
    struct Values;
    #[cfg(feature = "serde")]
    #[doc = include_str!("../docs/saving.md")]
    struct Saving;
    #[doc = include_str!("../docs/engines.md")]
    struct Engines;
    #[doc = include_str!("../docs/world.md")]
    struct World;
    #[cfg(feature = "serde")]
    #[doc = include_str!("../docs/saving-worlds.md")]
    struct SavingWorlds;
}
