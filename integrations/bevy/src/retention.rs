//! Keeps a stopped pool's messages until it runs again.
//!
//! Bevy drops a message at the second *message update* after it was written. An update happens in
//! `First`, after each frame that had a fixed step. So a reader that is gated together with its pool
//! would lose what the pool wrote just before the gate closed.
//!
//! While a pool is stopped, its message types are therefore taken out of Bevy's `MessageRegistry`,
//! which lists the types to update. Those of a running pool are left to Bevy.

use std::marker::PhantomData;
use std::mem;

use bevy_app::{App, First};
use bevy_ecs::message::{MessageRegistry, ShouldUpdateMessages, message_update_system};
use bevy_ecs::prelude::*;

use crate::{Expired, Invoked, ObjectPool};

/// For how many message updates a stopped pool must have run again before it loses a message. One
/// is too few, since the gate may have opened after the readers' turn and before the pool's.
const UPDATES_TO_CATCH_UP: u8 = 2;

/// Decides whether to keep the messages about objects of type `T`.
///
/// Pools that differ only in their event type share `Expired<T>`. They share this too, and count
/// as stopped when all of them are.
#[derive(Resource)]
pub(crate) struct Retention<T: 'static> {
    /// For each pool, whether its resource is in the world.
    pools: Vec<fn(&World) -> bool>,
    /// [`keep`] for each message type that the plugin registered.
    message_types: Vec<fn(&mut World, bool)>,
    ran_this_frame: bool,
    ran_since_update: bool,
    /// The messages are kept while this is above zero.
    updates_to_wait: u8,
    object: PhantomData<fn() -> T>,
}

impl<T: Send + Sync> Retention<T> {
    /// Adds the message types of a pool to the app, and the system that keeps them.
    pub(crate) fn add_pool<E: Send + Sync + 'static>(app: &mut App) {
        if !app.world().contains_resource::<Self>() {
            app.insert_resource(Self {
                pools: Vec::new(),
                message_types: Vec::new(),
                ran_this_frame: true,
                ran_since_update: true,
                updates_to_wait: 0,
                object: PhantomData,
            });
            // It changes no message, so its order among other systems does not matter.
            let system = Self::apply.before(message_update_system);
            app.add_systems(First, system.ambiguous_with_all());
        }
        let mut this = app.world_mut().resource_mut::<Self>();
        this.pools
            .push(World::contains_resource::<ObjectPool<T, E>>);
        Self::add_message::<Invoked<T, E>>(app);
        Self::add_message::<Expired<T>>(app);
    }

    /// An app that added `M` itself may be updating it by hand, so then it is left alone.
    fn add_message<M: Message>(app: &mut App) {
        if !app.world().contains_resource::<Messages<M>>() {
            app.add_message::<M>();
            let mut this = app.world_mut().resource_mut::<Self>();
            this.message_types.push(keep::<M>);
        }
    }

    /// Records that a pool was advanced while not paused.
    pub(crate) fn note_run(&mut self) {
        self.ran_this_frame = true;
    }

    /// Starts or stops keeping the messages, just before Bevy would update them.
    fn apply(world: &mut World) {
        let update_follows = world
            .get_resource::<MessageRegistry>()
            .is_some_and(|registry| registry.should_update != ShouldUpdateMessages::Waiting);
        let Some(this) = world.get_resource::<Self>() else {
            return;
        };
        let is_removed = !this.pools.iter().any(|exists| exists(world));

        let mut this = world.resource_mut::<Self>();
        let was_keeping = this.updates_to_wait > 0;
        this.end_frame(update_follows);
        if is_removed {
            // The pool will not resume, and its messages must not greet the readers of the next one.
            this.updates_to_wait = 0;
        }
        let is_keeping = this.updates_to_wait > 0;
        if is_keeping != was_keeping {
            for keep in this.message_types.clone() {
                keep(world, is_keeping);
            }
        }
    }

    /// A pool is stopped if it missed the last frame before an update. It need not run in frames in
    /// a row to catch up, so the messages of a pool that runs now and then do not pile up.
    fn end_frame(&mut self, update_follows: bool) {
        let ran_this_frame = mem::take(&mut self.ran_this_frame);
        self.ran_since_update |= ran_this_frame;
        if !update_follows {
            return;
        }
        let ran_since_update = mem::take(&mut self.ran_since_update);
        if self.updates_to_wait > 0 {
            self.updates_to_wait -= u8::from(ran_since_update);
        } else if !ran_this_frame {
            self.updates_to_wait = UPDATES_TO_CATCH_UP;
        }
    }
}

/// Takes `M` out of the registry, or puts it back. Its messages stay as they are.
fn keep<M: Message>(world: &mut World, is_keeping: bool) {
    // Deregistering also removes the messages, so they are set aside meanwhile.
    let Some(messages) = world.remove_resource::<Messages<M>>() else {
        return;
    };
    MessageRegistry::deregister_messages::<M>(world);
    world.insert_resource(messages);
    if !is_keeping {
        MessageRegistry::register_message::<M>(world);
    }
}
