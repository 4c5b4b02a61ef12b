//! Unreal's actor lifecycle, on top of the pool.
//!
//! Implement [`Actor`] for one type, usually an enum of every kind of actor in the game, and a
//! [`World`] runs its hooks in Unreal's order. Every hook runs on the thread that owns the world,
//! except [`post_load`](Actor::post_load), and most are given the world to work with. Other threads
//! spawn, destroy, set timers and load levels through a [`WorldSpawner`].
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
//! }
//! assert_eq!(world.iter().count(), 4); // the turret and its last three shells
//! # Ok::<(), bandolier::world::LoadError>(())
//! ```

// An actor outlives its handle: a worker kills the handle at once, and `end_play` and the destroy
// hooks still need the actor afterwards. So the two come from different pools.
//
// | Pool        | One object is                    | Why a pool                                     |
// |-------------|----------------------------------|------------------------------------------------|
// | `handles`   | an actor's handle and its timers | any thread can end it, and exactly one wins    |
// | `bodies`    | the actor itself                 | `max`, reuse, and collection under a budget    |
// | `level_ids` | the fact that a level is loaded  | any thread can ask, and stale ids stay stale   |
// | `mailbox`   | a worker's spawn on its way in   | a lock-free queue that stops allocating        |
//
// The roster joins handles to bodies, and `levels` has what is known of each level. Only the world's
// thread touches those two.
//
// A call that can fail allocates what it needs before it changes anything. Ending an actor cannot
// fail, so the lists that it uses are linked through the roster and allocate nothing.

#![forbid(unsafe_code)]

mod actor;
mod body;
mod builder;
mod components;
mod destroys;
mod error;
mod fallible;
pub mod iter;
mod level;
mod levels;
mod mailbox;
mod meter;
mod roster;
mod snapshot;
mod spawner;
mod timers;

// The methods of `World`, by subject.
mod access;
mod frame;
mod hooks;
mod messages;
mod owners;
mod phases;
mod spawn;
mod streaming;
mod ticking;
mod travel;

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use parking_lot::Mutex;

pub use self::actor::{Actor, EndPlayReason, ResumeReason, TickGroup};
pub use self::builder::WorldBuilder;
pub use self::components::{Attached, Component, ComponentId, Components, Host};
pub use self::error::{LevelError, LoadError, OwnerError};
pub use self::level::{Directory, Level, LevelId};
pub use self::levels::LevelState;
use self::levels::Levels;
use self::mailbox::Mailbox;
use self::roster::Roster;
pub use self::snapshot::WorldSnapshot;
use self::spawn::Listeners;
pub use self::spawn::{DeferredSpawn, ListenerId};
pub use self::spawner::WorldSpawner;
pub use self::timers::Timers;
use crate::{Handle, Pool};

/// A closure from [`World::send`] that has to wait.
type Message<A> = Box<dyn FnOnce(&mut A, &mut World<A>) + Send>;

/// Owns actors and levels, and runs the hooks of [`Actor`].
///
/// It is `Send`, and if the actors are `Sync`, jobs can share it to read them between ticks.
///
/// # Calls from inside a hook
///
/// A hook may call anything on the world except [`tick`](Self::tick),
/// [`begin_play`](Self::begin_play), [`play_in_editor`](Self::play_in_editor) and
/// [`snapshot`](Self::snapshot). While one of its own or its components' hooks runs, an
/// actor is *busy*: the hook has the only reference to it, so [`get`](Self::get),
/// [`iter`](Self::iter) and [`call`](Self::call) pass it by, and [`send`](Self::send) waits for it.
///
/// A call that destroys, streams, hides, shows or travels changes the world at once. The hooks that
/// follow from it run when the outermost hook has returned, so they find no actor busy. A spawn's
/// hooks run inside the call, unless 64 hooks are on the stack already: then they wait too.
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
    levels: Levels<A>,
    /// `None` while a tick advances it, because its handler needs `&mut World` to run hooks.
    handles: Option<Pool<(), A::Event>>,
    bodies: Pool<Option<A>>,
    level_ids: Pool<()>,
    mailbox: Mailbox<A>,
    spawner: WorldSpawner<A>,
    listeners: Listeners<A>,
    settings: WorldBuilder<A>,
    playing: bool,
    /// What dropping the world tells its actors.
    quit_reason: EndPlayReason,
    /// Whether ticks collect, as they do until the program first does.
    ticks_collect: bool,
    /// Whether some hidden actor's timers may still be running. They are stopped before the clock moves.
    has_timers_to_stop: bool,
    /// Time that the clock has yet to move, because there was no memory to stop such timers.
    lag: Duration,
    /// How many of the workers' destroys the ticks so far have dealt with. See `Destroys`.
    accounted: u64,
    /// How many hooks and listeners are on the stack.
    depth: usize,
    /// Whether a hook or a message may be waiting for the running hooks to return.
    has_backlog: bool,
    /// Whether `initialize_actors_for_play` is owed.
    is_map_new: bool,
    /// The roster position of the dead actor whose last hooks are running.
    ending: Option<usize>,
    // The last two are never locked: their mutexes only let the world be `Sync`.
    /// The messages that wait for each actor. No queue is empty.
    messages: Mutex<HashMap<Handle<A>, VecDeque<Message<A>>>>,
    /// The first panic caught since the outermost call began.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<A: Actor> World<A> {
    /// Creates a world with an empty map and no limit on actors. It has not begun play.
    ///
    /// # Panics
    ///
    /// If memory runs out.
    #[must_use]
    pub fn new() -> Self {
        Self::builder().build().expect("out of memory")
    }

    /// Starts a world with settings.
    pub fn builder() -> WorldBuilder<A> {
        WorldBuilder::default()
    }

    /// Returns a spawner, through which any thread can work on this world.
    #[must_use]
    pub fn spawner(&self) -> WorldSpawner<A> {
        self.spawner.clone()
    }

    /// The world's clock, lifespans and invokes.
    #[must_use]
    pub fn timers(&self) -> &Timers<A> {
        self.spawner.timers()
    }

    /// The pool of handles, which is always there outside a hook.
    fn handles(&mut self) -> &mut Pool<(), A::Event> {
        self.handles
            .as_mut()
            .expect("only a tick takes the handles")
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

/// Turns a handle of the pool of handles into that of its actor, or back.
#[inline]
fn cast<T, U>(handle: Handle<T>) -> Handle<U> {
    Handle::new(handle.key)
}
