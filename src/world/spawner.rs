//! What any thread may do to a world.

use std::fmt;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::body::Body;
use super::destroys::Destroys;
use super::mailbox::{Arrival, Sender};
use super::{Actor, LevelId, Timers, cast};
use crate::raw::TryArc;
use crate::sync::{AtomicU64, Ordering, fence};
use crate::{Error, Handle, Pool, Spawner};

/// Spawns, destroys, sets timers and loads levels from any thread. It takes no lock, but
/// [timer calls](Timers) on an actor may wait while its time scale changes, or it is hidden or shown.
///
/// It comes from [`World::spawner`](super::World::spawner), is cheap to clone, and may outlive the
/// world. Handles come alive and die at once; the hooks follow on the world's thread, at its next
/// [`tick`](super::World::tick).
///
/// ```
/// # use std::{thread, time::Duration};
/// # use bandolier::world::{Actor, World};
/// # struct Spark;
/// # impl Actor for Spark { type Event = bandolier::NoEvent; }
/// let mut world = World::new();
/// let spawner = world.spawner();
/// let spark = thread::spawn(move || spawner.spawn(Spark)).join().unwrap()?;
///
/// assert!(world.is_live(spark) && world.get(spark).is_none());
/// world.tick(Duration::from_millis(16));
/// assert!(world.get(spark).is_some());
/// # Ok::<(), bandolier::Error>(())
/// ```
pub struct WorldSpawner<A: Actor>(pub(super) TryArc<Shared<A>>);

pub(super) struct Shared<A: Actor> {
    pub(super) timers: Timers<A>,
    pub(super) bodies: Spawner<Option<A>>,
    pub(super) levels: Spawner<()>,
    pub(super) destroys: CachePadded<Destroys>,
    pub(super) max: Option<usize>,
    pub(super) mailbox: Sender<A>,
    /// The deferred spawns that were dropped unfinished, so that a collection need not search for them.
    pub(super) abandoned: Mutex<Vec<Handle<A>>>,
    /// The bits of the map's id. Only the world's thread writes them.
    map: AtomicU64,
}

impl<A: Actor> WorldSpawner<A> {
    pub(super) fn new(
        handles: &Pool<(), A::Event>,
        bodies: &Pool<Option<A>>,
        levels: &Pool<()>,
        mailbox: Sender<A>,
        map: LevelId,
        max: Option<usize>,
    ) -> Result<Self, Error> {
        let shared = Shared {
            timers: Timers {
                handles: handles.spawner(),
            },
            bodies: bodies.spawner(),
            levels: levels.spawner(),
            destroys: CachePadded::default(),
            max,
            mailbox,
            abandoned: Mutex::default(),
            map: AtomicU64::new(map.0.to_bits()),
        };
        TryArc::new(shared).map(Self)
    }

    /// Spawns an actor in the map. See [`spawn_in`](Self::spawn_in).
    ///
    /// # Errors
    ///
    /// As for `spawn_in`. While the world travels there is no map, which is [`Error::Stale`].
    pub fn spawn(&self, actor: A) -> Result<Handle<A>, Error> {
        self.spawn_in(self.map(), actor)
    }

    /// Spawns an actor in `level`. Its handle is live at once, and can be given timers. It enters
    /// the world at the next tick, or when the world next unloads a level or is saved.
    ///
    /// A spawn that races with the unloading of its level either fails or is ended with the level.
    /// An actor that ends before it has entered gets only the three destroy hooks, and none if it
    /// raced with the dropping of the world and lost.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if the world is at its `max`, [`Error::Stale`] if the level is not
    /// loaded, [`Error::Closed`] if the world is gone, and [`Error::OutOfMemory`]. The actor is
    /// dropped with no hook.
    pub fn spawn_in(&self, level: LevelId, actor: A) -> Result<Handle<A>, Error> {
        let arrival = self.create(level, actor)?;
        let handle = arrival.handle;
        if let Err(error) = self.0.mailbox.send(arrival) {
            self.kill(handle);
            return Err(error);
        }
        // Pairs with the fence in `World::close_mail`. We send and then look at the level; the world
        // unloads the level and then reads the mail. So at least one of us sees the other, and the
        // handle is dead by the time both calls have returned.
        fence(Ordering::SeqCst);
        if !self.is_loaded(level) {
            self.destroy(handle);
        }
        Ok(handle)
    }

    /// Destroys an actor. Its handle and timers die at once, and its `end_play` runs at the world's
    /// next tick. What it owns lives until then. Returns false if it was dead already.
    pub fn destroy(&self, actor: Handle<A>) -> bool {
        self.is_live(actor) && self.0.destroys.count(|| self.kill(actor))
    }

    /// Whether the actor exists and has not been destroyed.
    #[must_use]
    pub fn is_live(&self, actor: Handle<A>) -> bool {
        self.0.timers.handles.is_live(cast(actor))
    }

    /// The level that was last opened as the map.
    #[must_use]
    pub fn map(&self) -> LevelId {
        // Acquire pairs with the store in `set_map`, so that a new map is seen to be loaded.
        let bits = self.0.map.load(Ordering::Acquire);
        LevelId(Handle::from_bits(bits).expect("these bits came from a handle"))
    }

    /// Whether the level is the map or is streamed in, hidden or not, and has not begun to unload.
    #[must_use]
    pub fn is_loaded(&self, level: LevelId) -> bool {
        self.0.levels.is_live(level.0)
    }

    /// The world's clock, lifespans and invokes.
    #[must_use]
    pub fn timers(&self) -> &Timers<A> {
        &self.0.timers
    }

    /// Kills the handle of an actor that is not on the roster, or that the caller will `doom`.
    pub(super) fn kill(&self, actor: Handle<A>) -> bool {
        self.0.timers.handles.release(cast(actor))
    }

    pub(super) fn set_map(&self, map: LevelId) {
        // Release pairs with the load in `map`.
        self.0.map.store(map.0.to_bits(), Ordering::Release);
    }

    pub(super) fn same_world(&self, other: &Self) -> bool {
        TryArc::ptr_eq(&self.0, &other.0)
    }

    /// Gives an actor a slot and a live handle.
    pub(super) fn create(&self, level: LevelId, actor: A) -> Result<Arrival<A>, Error> {
        // The slot comes first, so that a world that is gone says `Closed` and not `Stale`.
        let body = Body::new(&self.0.bodies, actor)?;
        if !self.is_loaded(level) {
            return Err(Error::Stale);
        }
        let handle = cast(self.0.timers.handles.spawn(|_| ())?);
        Ok(Arrival {
            handle,
            level,
            body,
        })
    }
}

impl<A: Actor> Clone for WorldSpawner<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: Actor> fmt::Debug for WorldSpawner<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldSpawner")
            .field("map", &self.map())
            .finish_non_exhaustive()
    }
}
