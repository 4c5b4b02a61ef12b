//! Storing a pool as it is, and making one again from the stored form alone.

use std::ops::Range;
use std::ptr::NonNull;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::form::{self, Settings};
use super::{Saved, Snapshot, stored};
use crate::raw::{Purpose, Saver, Store, try_push};
use crate::{Builder, Error, Growth, MAX_OBJECTS, Pool, Reclaim};

/// The most growth that a pool takes from a file.
const LONGEST_STEP: u32 = 1 << 16;
const HIGHEST_FACTOR: f64 = 16.0;

impl Settings {
    pub(super) fn of(store: &Store) -> Self {
        let Store { options, hooks, .. } = store;
        let count = |count: usize| count.min(MAX_OBJECTS) as u32;
        Self {
            max: options.max.map(count),
            max_live: options.max_live.map(count),
            replace_oldest: options.replaces_oldest,
            growth: match store.growth() {
                Growth::Off => form::Growth::Off,
                Growth::Step(step) => form::Growth::Step(count(step)),
                Growth::Factor(factor) => form::Growth::Factor(factor),
            },
            manual_reclaim: options.reclaim == Reclaim::Manual,
            waitable: options.waitable,
            by_value: store.by_value,
            has_hooks: hooks.on_acquire.is_some()
                || hooks.on_release.is_some()
                || hooks.ready.is_some(),
        }
    }

    fn apply<T, E>(self, mut builder: Builder<T, E>) -> Builder<T, E> {
        if let Some(max) = self.max {
            builder = builder.max(max as usize);
        }
        if let Some(max_live) = self.max_live {
            builder = builder.max_live(max_live as usize);
        }
        if self.replace_oldest {
            builder = builder.replace_oldest();
        }
        if self.manual_reclaim {
            builder = builder.reclaim(Reclaim::Manual);
        }
        if self.waitable {
            builder = builder.waitable();
        }
        builder.growth(match self.growth {
            form::Growth::Off => Growth::Off,
            form::Growth::Step(step) => Growth::Step(step as usize),
            form::Growth::Factor(factor) => Growth::Factor(factor),
        })
    }
}

/// Keeps the addresses of the objects, as the first of each run and its length, and those of the events.
#[derive(Default)]
struct Addresses {
    runs: Vec<(NonNull<u8>, usize)>,
    events: Vec<NonNull<u8>>,
}

impl Saver for Addresses {
    unsafe fn save_objects(
        &mut self,
        first: NonNull<u8>,
        positions: Range<usize>,
    ) -> Result<(), Error> {
        try_push(&mut self.runs, (first, positions.len()))
    }

    unsafe fn save_event(&mut self, event: NonNull<u8>, _: usize) -> Result<(), Error> {
        try_push(&mut self.events, event)
    }
}

/// Writes what [`snapshot`](Pool::snapshot) would, and copies no object.
///
/// Advances wait meanwhile, and so does every call on a deterministic pool. It fails inside the pool's
/// own hooks and handlers, and inside a step of a timeline that the pool is on.
impl<T: Serialize, E: Serialize> Serialize for Pool<T, E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.core().can_advance() {
            return Err(ser::Error::custom(
                "a pool cannot be saved from inside its own hooks or handlers, or a step of its timeline",
            ));
        }
        let mut saved = Saved::default();
        let mut addresses = Addresses::default();
        // SAFETY: the saver reads nothing, and `&Pool` lets us read the live objects.
        let _guard = unsafe { saved.take(self.core(), Purpose::Snapshot, &mut addresses) }
            .map_err(ser::Error::custom)?;
        let objects = addresses.runs.iter().flat_map(|&(first, len)| {
            // SAFETY: they are the pool's objects, and stay as they are while we have the guard.
            unsafe { NonNull::slice_from_raw_parts(first.cast::<T>(), len).as_ref() }
        });
        // SAFETY: likewise for its events.
        let event = |position: usize| unsafe { addresses.events[position].cast::<E>().as_ref() };
        stored::form_of(&saved, objects, event).serialize(serializer)
    }
}

/// Reads what a pool or a [`Snapshot`] has written. New objects come from `T::default`, and the other
/// settings are those of the saved pool.
///
/// Closures cannot be stored. So it fails for a pool that had a hook or a gate, and for a save from before
/// version 0.3, which does not say. A file is not trusted with growth by more than 65,536 objects or 16 times
/// either. Read those as a `Snapshot`, for [`Builder::build_from`].
impl<'de, T, E> Deserialize<'de> for Pool<T, E>
where
    T: Deserialize<'de> + Default + Send + 'static,
    E: Deserialize<'de> + Clone + PartialEq + Send + Sync + 'static,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let snapshot = Snapshot::<T, E>::deserialize(deserializer)?;
        let saved = &snapshot.saved;
        let refuse = |why| {
            de::Error::custom(format_args!(
                "{why}: read it as a `Snapshot`, and give that to `Builder::build_from`"
            ))
        };
        let settings = (saved.settings).ok_or_else(|| refuse("the save has no settings"))?;
        if settings.has_hooks {
            return Err(refuse(
                "the saved pool had hooks or a gate, which cannot be stored",
            ));
        }
        if matches!(settings.growth, form::Growth::Step(step) if step > LONGEST_STEP)
            || matches!(settings.growth, form::Growth::Factor(factor) if factor > HIGHEST_FACTOR)
        {
            return Err(refuse(
                "the saved pool grew by more at a time than a file may ask for",
            ));
        }
        let mut builder = settings.apply(match settings.by_value {
            true => Builder::by_value(),
            false => Builder::new(T::default),
        });
        if saved.is_deterministic {
            builder = builder.deterministic(saved.salt);
        }
        (builder.build_from_owned(snapshot))
            .map_err(|error| de::Error::custom(format_args!("the pool cannot be loaded: {error}")))
    }
}
