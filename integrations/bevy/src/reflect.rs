//! Handles and timer ids that Bevy can reflect.
//!
//! Only `bandolier` could implement `Reflect` for its own types, which would tie it to one version of
//! Bevy. These wrappers work in any field, also inside an `Option`, a `Vec` or a map, where Bevy's
//! `#[reflect(remote)]` does not. They are opaque, because no part of an id means anything alone.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use bandolier::{Handle, TimerId};
use bevy_reflect::{Reflect, ReflectDeserialize, ReflectSerialize};
use serde::{Deserialize, Serialize};

/// A [`Handle`] that implements `Reflect`, for a field of a component or resource.
///
/// It needs the `bevy_reflect` feature. `T` must implement `TypePath`, but need not be reflected
/// itself. It is serialised as the handle is.
///
/// It is opaque to reflection. Registering a type that has it as a field registers it too.
///
/// ```
/// use bevy_bandolier::PoolHandle;
/// use bevy_ecs::prelude::*;
/// use bevy_reflect::{Reflect, TypePath};
///
/// #[derive(TypePath)]
/// struct Enemy;
///
/// #[derive(Component, Reflect)]
/// struct Turret {
///     target: Option<PoolHandle<Enemy>>,
/// }
/// ```
#[derive(Reflect, Serialize, Deserialize)]
#[reflect(opaque, Clone, Debug, Hash, PartialEq, Serialize, Deserialize)]
#[type_path = "bevy_bandolier"]
#[serde(transparent, bound = "")]
pub struct PoolHandle<T>(pub Handle<T>);

/// A [`TimerId`] that implements `Reflect`, for a field of a component or resource.
///
/// It needs the `bevy_reflect` feature. It is serialised as the id is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect, Serialize, Deserialize,
)]
#[reflect(opaque, Clone, Debug, Hash, PartialEq, Serialize, Deserialize)]
#[type_path = "bevy_bandolier"]
#[serde(transparent)]
pub struct PoolTimerId(pub TimerId);

impl<T> From<Handle<T>> for PoolHandle<T> {
    fn from(handle: Handle<T>) -> Self {
        Self(handle)
    }
}

impl<T> From<PoolHandle<T>> for Handle<T> {
    fn from(handle: PoolHandle<T>) -> Self {
        handle.0
    }
}

impl From<TimerId> for PoolTimerId {
    fn from(timer: TimerId) -> Self {
        Self(timer)
    }
}

impl From<PoolTimerId> for TimerId {
    fn from(timer: PoolTimerId) -> Self {
        timer.0
    }
}

// These traits are written out, because deriving them would ask them of `T` too.

impl<T> Clone for PoolHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for PoolHandle<T> {}

impl<T> PartialEq for PoolHandle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for PoolHandle<T> {}

impl<T> PartialOrd for PoolHandle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for PoolHandle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Hash for PoolHandle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for PoolHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolHandle").field(&self.0).finish()
    }
}
