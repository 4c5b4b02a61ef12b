//! The hooks of an actor, and the reasons for which play resumes and ends.

use std::error::Error;
use std::time::Duration;

use super::{Attached, Directory, World};
use crate::Handle;

/// Something that lives in a [`World`]. Every hook has a default that does nothing.
///
/// | Way in | Hooks, in order |
/// |---|---|
/// | [`load_level`](World::load_level), then [`open_map`](World::open_map) or [`stream_in`](World::stream_in) | `post_load` on all, *initialise* all, `begin_play` on all |
/// | [`build_from`](super::WorldBuilder::build_from) | `post_restore` on all, *initialise* all, `on_resume` on those that had begun play and are not hidden |
/// | [`play_in_editor`](World::play_in_editor) | `post_duplicate` on all, *initialise* all, `begin_play` on all |
/// | [`spawn`](World::spawn) | `post_actor_created`, `on_construction`, *initialise*, the listeners, `begin_play` |
/// | [`spawn_deferred`](World::spawn_deferred) | the same, with a pause after `post_actor_created` |
///
/// *Initialise* is `pre_initialize_components`, `initialize_components` and
/// `post_initialize_components`. An actor that is destroyed on its way in skips the rest. Its
/// [components](super::Component) have hooks of their own, which run between these.
///
/// An actor begins play once and ends play once. Hiding its level in between gives it `on_suspend`,
/// and showing that or loading a save gives it `on_resume`.
///
/// The way out is `end_play`, if `begin_play` ran, and at a later [collection](World::collect)
/// `begin_destroy`, `is_ready_for_finish_destroy` and `finish_destroy`. The actor is then dropped,
/// so the next one in its slot inherits nothing.
///
/// In every hook, `me` is the actor's own handle.
#[expect(unused_variables, reason = "the names document the hooks")]
pub trait Actor: Send + Sized + 'static {
    /// What an invoke delivers to [`on_invoke`](Self::on_invoke), or [`NoEvent`](crate::NoEvent).
    type Event: Clone + PartialEq + Send + Sync + 'static;

    /// The actor's components, if it has any. See [`Components`](super::Components).
    //
    // It is not called `components`: that would shadow an actor's own `components(&self)` in its hooks.
    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        None
    }

    /// When in a frame the actor and its components tick. It is asked once in each frame.
    fn tick_group(&self) -> TickGroup {
        TickGroup::PrePhysics
    }

    /// The world has a new map, and none of its actors has been initialised yet. Their handles are
    /// live. This hook is the world's own, and runs once for each map that is opened, copied by
    /// [`World::play_in_editor`] or [loaded](super::WorldBuilder::build_from) from a snapshot.
    fn initialize_actors_for_play(world: &mut World<Self>) {}

    /// The actor was loaded as part of a level. Upgrade old data here, and turn the names of the
    /// level's other actors into handles with [`Directory::resolve`].
    ///
    /// It runs on the thread that loads, before the actor can be reached by its handle. A saved
    /// game runs [`post_restore`](Self::post_restore) instead.
    ///
    /// # Errors
    ///
    /// An error fails the whole load. The level's actors are dropped with no further hook.
    fn post_load(
        &mut self,
        me: Handle<Self>,
        level: &Directory<Self>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(())
    }

    /// The actor was loaded from a [snapshot](World::snapshot). Upgrade old data here. The handles that
    /// it holds mean what they did.
    ///
    /// # Errors
    ///
    /// An error fails the whole load. The actors are dropped with no further hook.
    fn post_restore(&mut self, me: Handle<Self>) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(())
    }

    /// The actor is a clone, made by [`World::play_in_editor`].
    fn post_duplicate(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The actor was spawned. An actor gets this or `post_load`, never both.
    fn post_actor_created(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The construction script of a spawned actor. A deferred spawn has been configured by now.
    fn on_construction(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The first step of initialising. That runs again when a save is loaded, so it is the place to
    /// build what is not saved, and not to set timers or spawn.
    fn pre_initialize_components(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The second step of initialising.
    fn initialize_components(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The last step of initialising.
    fn post_initialize_components(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// Play begins for this actor, once in its life. It waits for [`World::begin_play`].
    fn begin_play(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The actor has begun play, and its level is being [hidden](World::hide_level). Its timers wait.
    fn on_suspend(&mut self, me: Handle<Self>, world: &mut World<Self>) {}

    /// The actor had begun play, and now plays on with the timers that it had. Saving does not suspend
    /// an actor, so [`ResumeReason::Loaded`] follows no `on_suspend`.
    fn on_resume(&mut self, me: Handle<Self>, world: &mut World<Self>, reason: ResumeReason) {}

    /// A frame of length `dt` has passed. It runs only while the actor plays.
    ///
    /// `dt` is in the world's time, whatever the actor's [time scale](super::Timers::time_scale) is.
    fn tick(&mut self, me: Handle<Self>, world: &mut World<Self>, dt: Duration) {}

    /// One of the actor's [invokes](super::Timers::invoke) is due. The clock stands at its deadline.
    fn on_invoke(&mut self, me: Handle<Self>, world: &mut World<Self>, event: &Self::Event) {}

    /// Play has ended for this actor. It runs once if `begin_play` has, even if the actor is hidden.
    ///
    /// `me` is already dead, and no other actor is busy.
    fn end_play(&mut self, me: Handle<Self>, world: &mut World<Self>, reason: EndPlayReason) {}

    /// A collection has reached the actor. Start freeing what takes time to free.
    fn begin_destroy(&mut self) {}

    /// Whether `finish_destroy` may run. Later collections ask again until it may, and no other
    /// actor waits meanwhile.
    fn is_ready_for_finish_destroy(&mut self) -> bool {
        true
    }

    /// The last hook, just before the actor is dropped.
    fn finish_destroy(&mut self) {}
}

/// Why an actor plays on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResumeReason {
    /// Its world was [built from a snapshot](super::WorldBuilder::build_from).
    Loaded,
    /// Its level was shown, or it travelled to a new map while it was hidden.
    Shown,
}

/// Why play ended for an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EndPlayReason {
    /// It was destroyed, on any thread, or its owner was destroyed or expired. For a component, it
    /// may also have been removed.
    Destroyed,
    /// Its lifespan ran out. Unreal reports this as `Destroyed`.
    Expired,
    /// Its level was streamed out.
    RemovedFromWorld,
    /// The world travelled to another map without it.
    LevelTransition,
    /// Its world, made by [`World::play_in_editor`], was dropped.
    EndPlayInEditor,
    /// Its world was dropped.
    Quit,
}

/// A part of a frame. Every actor of one group ticks before any of the next.
///
/// The world has no physics of its own: step yours in the `tick` of an actor in `DuringPhysics`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TickGroup {
    /// First, for what moves by itself.
    #[default]
    PrePhysics,
    /// Second.
    DuringPhysics,
    /// Third, for what follows others, such as a camera.
    PostPhysics,
    /// Last, for what follows the camera.
    PostUpdateWork,
}
