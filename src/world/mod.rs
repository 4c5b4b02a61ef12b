//! Unreal's actor lifecycle, on top of the pool.
//!
//! Implement [`Actor`] for one type, usually an enum of every kind of actor in the game, and a
//! [`World`] runs its hooks in Unreal's order. Every hook runs on the thread that owns the world,
//! except [`post_load`](Actor::post_load), and most are given the world to work with. Other threads
//! spawn, destroy, set timers and load levels through a [`WorldSpawner`], without a lock.
//!
//! ```
//! use std::time::Duration;
//! use bandolier::Handle;
//! use bandolier::world::{Actor, World};
//!
//! enum Thing {
//!     Turret,
//!     Shell { distance: f32 },
//! }
//!
//! #[derive(Clone, PartialEq)]
//! struct Fire;
//!
//! const SECOND: Duration = Duration::from_secs(1);
//!
//! impl Actor for Thing {
//!     type Event = Fire;
//!
//!     fn begin_play(&mut self, me: Handle<Self>, world: &mut World<Self>) {
//!         match self {
//!             Thing::Turret => drop(world.timers().invoke_repeating(me, SECOND, SECOND, Fire)),
//!             Thing::Shell { .. } => drop(world.timers().set_lifespan(me, SECOND * 5 / 2)),
//!         }
//!     }
//!
//!     fn on_invoke(&mut self, _me: Handle<Self>, world: &mut World<Self>, _event: &Fire) {
//!         // A full world skips the shot.
//!         world.spawn(Thing::Shell { distance: 0.0 }).ok();
//!     }
//!
//!     fn tick(&mut self, _me: Handle<Self>, _world: &mut World<Self>, dt: Duration) {
//!         if let Thing::Shell { distance } = self {
//!             *distance += 40.0 * dt.as_secs_f32();
//!         }
//!     }
//! }
//!
//! let mut world = World::new();
//! let map = world.load_level([("turret", Thing::Turret)])?;
//! world.open_map(map)?;
//! world.begin_play();
//! for _ in 0..500 {
//!     world.tick(Duration::from_millis(20));
//!     world.collect();
//! }
//! assert_eq!(world.iter().count(), 4); // the turret and its last three shells
//! # Ok::<(), bandolier::world::LoadError>(())
//! ```

// An actor outlives its handle: a worker kills the handle at once, and `end_play` and the destroy
// hooks still need the actor afterwards. So the two come from different pools.
//
// | Pool      | One object is                    | Why a pool                                       |
// |-----------|----------------------------------|--------------------------------------------------|
// | `names`   | an actor's handle and its timers | any thread can end it, and exactly one wins      |
// | `bodies`  | the actor itself                 | `max`, reuse, and collection under a budget      |
// | `levels`  | the fact that a level is loaded  | any thread can ask, and stale ids stay stale     |
// | `mailbox` | a worker's spawn on its way in   | a lock-free queue that stops allocating          |
//
// The roster joins names to bodies, and only the world's thread touches it.

#![forbid(unsafe_code)]

mod actor;
mod body;
mod builder;
mod error;
mod hooks;
mod level;
mod mailbox;
mod roster;
mod spawner;
mod timers;

// The methods of `World`, by subject.
mod access;
mod editor;
mod frame;
mod spawn;
mod travel;

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

pub use self::actor::{Actor, EndPlayReason};
pub use self::builder::WorldBuilder;
pub use self::error::LoadError;
pub use self::level::{Directory, Level, LevelId};
use self::mailbox::Mailbox;
use self::roster::Roster;
use self::spawn::Listeners;
pub use self::spawn::{DeferredSpawn, ListenerId};
pub use self::spawner::WorldSpawner;
pub use self::timers::Timers;
use crate::{Handle, Pool};

/// Owns actors and levels, and runs the hooks of [`Actor`].
///
/// It is `Send`, and if the actors are `Sync`, jobs can share it to read them between ticks.
///
/// # Calls from inside a hook
///
/// A hook may call anything on the world except [`tick`](Self::tick),
/// [`begin_play`](Self::begin_play) and [`play_in_editor`](Self::play_in_editor). While one of its
/// hooks runs an actor is *busy*: the hook has the only reference to it, so [`get`](Self::get),
/// [`iter`](Self::iter) and [`call`](Self::call) pass it by. A busy actor can be destroyed like any
/// other. Its handle dies at once, and its `end_play` runs as soon as the hook returns.
///
/// # Panics in hooks
///
/// The world catches a hook's panic, finishes what it was doing, and resumes the first such panic
/// from the outermost call. The hook counts as having run, and the world stays usable. An actor
/// that panics on its way in, up to and including `begin_play`, is destroyed.
///
/// # Dropping
///
/// Dropping a world ends play for every actor with [`EndPlayReason::Quit`], or with
/// [`EndPlayInEditor`](EndPlayReason::EndPlayInEditor) if it is a copy, and collects them all. It
/// waits for [`is_ready_for_finish_destroy`](Actor::is_ready_for_finish_destroy), unless the thread
/// is already panicking: then an actor that is not ready is only dropped.
pub struct World<A: Actor> {
    roster: Roster<A>,
    /// In an `Arc` so that it can be advanced while its handler lends the world to a hook.
    names: Arc<Pool<(), A::Event>>,
    bodies: Pool<Option<A>>,
    levels: Pool<()>,
    mailbox: Mailbox<A>,
    spawner: WorldSpawner<A>,
    listeners: Listeners<A>,
    settings: WorldBuilder<A>,
    playing: bool,
    /// What dropping the world tells its actors.
    quit_reason: EndPlayReason,
    /// Whether a deferred spawn may be unfinished.
    deferring: bool,
    /// How many hooks and listeners are on the stack.
    depth: usize,
    /// How many of those are `end_play`.
    ending: usize,
    /// Roster positions of actors that were destroyed too far down a chain of `end_play` calls.
    overdue: VecDeque<usize>,
    /// The first panic caught since the outermost call began. It is never locked: the mutex only
    /// lets the world be `Sync`.
    panic: parking_lot::Mutex<Option<Box<dyn Any + Send>>>,
}

impl<A: Actor> World<A> {
    /// Creates a world with an empty map and no limit on actors. It has not begun play.
    ///
    /// # Panics
    ///
    /// If memory runs out.
    pub fn new() -> Self {
        Self::builder().build().expect("out of memory")
    }

    /// Starts a world with settings.
    pub fn builder() -> WorldBuilder<A> {
        WorldBuilder::default()
    }

    /// Returns a spawner, through which any thread can work on this world.
    pub fn spawner(&self) -> WorldSpawner<A> {
        self.spawner.clone()
    }

    /// The world's clock, lifespans and invokes.
    pub fn timers(&self) -> &Timers<A> {
        self.spawner.timers()
    }
}

impl<A: Actor> Default for World<A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<A: Actor> fmt::Debug for World<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("playing", &self.playing)
            .field("now", &self.timers().now())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}

/// Turns the handle of a name into the handle of its actor, or back.
#[inline]
fn cast<T, U>(handle: Handle<T>) -> Handle<U> {
    Handle::new(handle.key)
}
