//! The system sets.

use bevy_ecs::schedule::SystemSet;

/// The systems of every [`PoolPlugin`](crate::PoolPlugin), to order other systems against.
///
/// A run condition on one of these sets applies to all pools. To gate just one, use
/// [`PoolPlugin::run_if`](crate::PoolPlugin::run_if).
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolSystems {
    /// Advances the pool's clock and delivers its timers. In `PreUpdate` by default.
    Advance,
    /// Reclaims released objects, within [`ObjectPool::budget`](crate::ObjectPool::budget). In
    /// `Last` by default.
    Collect,
}
