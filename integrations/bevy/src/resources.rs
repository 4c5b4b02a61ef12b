//! The two resources. They are separate so that Bevy's scheduler sees no conflict between them.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bandolier::{Budget, NoEvent, Pool, Spawner};
use bevy_ecs::resource::Resource;

/// The [`Pool`], for systems that read or write objects. Removing it closes the pool.
///
/// Do not assign another pool through it: [`PoolSpawner`] would stay with the old one. To change to
/// a [`Pool::duplicate`] or to a pool that was deserialised, insert both resources anew.
#[derive(Resource)]
pub struct ObjectPool<T: Send + Sync + 'static, E: Send + Sync + 'static = NoEvent> {
    pool: Pool<T, E>,
    /// How much [`PoolSystems::Collect`](crate::PoolSystems::Collect) may do each time it runs.
    pub budget: Budget,
    /// Stops this pool's clock, and no other's. It starts as `false`.
    ///
    /// The pool is still advanced, by zero, so cancelled timers are freed and a timer with no delay
    /// fires. Its unread messages are kept until it runs again.
    pub paused: bool,
}

impl<T: Send + Sync, E: Send + Sync> ObjectPool<T, E> {
    /// Wraps a pool. [`PoolPlugin`](crate::PoolPlugin) does this for the first one.
    pub fn new(pool: Pool<T, E>, budget: Budget) -> Self {
        Self {
            pool,
            budget,
            paused: false,
        }
    }
}

impl<T: Send + Sync, E: Send + Sync> Deref for ObjectPool<T, E> {
    type Target = Pool<T, E>;

    fn deref(&self) -> &Self::Target {
        &self.pool
    }
}

impl<T: Send + Sync, E: Send + Sync> DerefMut for ObjectPool<T, E> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.pool
    }
}

impl<T: Send + Sync, E: Send + Sync> fmt::Debug for ObjectPool<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectPool")
            .field("pool", &self.pool)
            .field("budget", &self.budget)
            .field("paused", &self.paused)
            .finish()
    }
}

/// The pool's [`Spawner`], for systems that only spawn, release and set timers.
///
/// `Res` is enough for all of that, so such systems conflict with no other user of the pool. Unlike
/// `Commands`, its calls take effect at once. Clone it to spawn from an async task.
#[derive(Resource)]
pub struct PoolSpawner<T: Send + Sync + 'static, E: Send + Sync + 'static = NoEvent>(Spawner<T, E>);

impl<T: Send + Sync, E: Send + Sync> PoolSpawner<T, E> {
    /// Wraps a spawner. [`PoolPlugin`](crate::PoolPlugin) does this for the first one.
    pub fn new(spawner: Spawner<T, E>) -> Self {
        Self(spawner)
    }
}

impl<T: Send + Sync, E: Send + Sync> Deref for PoolSpawner<T, E> {
    type Target = Spawner<T, E>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Send + Sync, E: Send + Sync> Clone for PoolSpawner<T, E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + Sync, E: Send + Sync> fmt::Debug for PoolSpawner<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolSpawner").field(&self.0).finish()
    }
}
