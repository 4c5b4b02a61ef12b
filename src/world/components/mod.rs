//! Components: the parts of an actor that have hooks of their own.
//!
//! They are kept inside their actor, and so are cloned, saved and written by jobs along with it. The
//! list only notes what is added and removed. Whenever the world has lent the actor to a hook, it
//! then runs the hooks that the components are owed.

mod driver;
mod list;
#[cfg(feature = "serde")]
mod stored;

use std::fmt;
use std::time::Duration;

pub use self::driver::Attached;
pub(super) use self::driver::Job;
pub use self::list::{ComponentId, Components};
pub(super) use self::list::{Slot, Stage};
use super::{Actor, EndPlayReason, ResumeReason, World};
use crate::Handle;

/// A part of an actor, in its [`Components`]. Every hook has a default that does nothing.
///
/// | The actor's hook | Then each component's, in the order in which they were added |
/// |---|---|
/// | `initialize_components` | `initialize_component` |
/// | `post_initialize_components`, and any wait for play | `begin_play`, and only then the actor's |
/// | `tick` | `tick` |
/// | `on_suspend` | `on_suspend` |
/// | the wait while it is hidden or being loaded | `on_resume`, and only then the actor's |
/// | `end_play` | `end_play`; and once all have had that, `uninitialize_component` |
///
/// Each `initialize_component` is matched by one `uninitialize_component`, and each `begin_play` by
/// one `end_play`, even if the actor never begins play. A component that comes with a saved game is
/// initialised again and resumed, as its actor is. One that is added to a hidden actor begins play when
/// that is shown. A panic in `initialize_component` or `begin_play` destroys the actor.
#[expect(unused_variables, reason = "the names document the hooks")]
pub trait Component<A: Actor>: Send + 'static {
    /// The actor is being initialised, or already is and has been given this component.
    fn initialize_component(&mut self, host: Host<'_, A>) {}

    /// Play begins for this component, once in its life.
    fn begin_play(&mut self, host: Host<'_, A>) {}

    /// The actor's level is being hidden, and the actor has been suspended.
    fn on_suspend(&mut self, host: Host<'_, A>) {}

    /// The component had begun play, and now plays on.
    fn on_resume(&mut self, host: Host<'_, A>, reason: ResumeReason) {}

    /// A frame of length `dt` has passed on the world's clock, and the actor has ticked.
    fn tick(&mut self, host: Host<'_, A>, dt: Duration) {}

    /// Play has ended, for the actor's reason, or as `Destroyed` if this component was removed.
    fn end_play(&mut self, host: Host<'_, A>, reason: EndPlayReason) {}

    /// The last hook.
    fn uninitialize_component(&mut self, host: Host<'_, A>) {}
}

/// For a list of `Box<dyn Component<A>>`, whose kinds need not be known in one place.
impl<A: Actor, C: Component<A> + ?Sized> Component<A> for Box<C> {
    fn initialize_component(&mut self, host: Host<'_, A>) {
        C::initialize_component(self, host);
    }

    fn begin_play(&mut self, host: Host<'_, A>) {
        C::begin_play(self, host);
    }

    fn on_suspend(&mut self, host: Host<'_, A>) {
        C::on_suspend(self, host);
    }

    fn on_resume(&mut self, host: Host<'_, A>, reason: ResumeReason) {
        C::on_resume(self, host, reason);
    }

    fn tick(&mut self, host: Host<'_, A>, dt: Duration) {
        C::tick(self, host, dt);
    }

    fn end_play(&mut self, host: Host<'_, A>, reason: EndPlayReason) {
        C::end_play(self, host, reason);
    }

    fn uninitialize_component(&mut self, host: Host<'_, A>) {
        C::uninitialize_component(self, host);
    }
}

/// What a hook of a [`Component`] works with.
#[non_exhaustive]
pub struct Host<'a, A: Actor> {
    /// The component's actor, and through that the other components. This one is not among them
    /// while its hook runs.
    pub actor: &'a mut A,
    /// The actor's handle.
    pub handle: Handle<A>,
    /// The world, in which the actor is busy.
    pub world: &'a mut World<A>,
    /// The component's own id, with which it can remove itself.
    pub id: ComponentId,
}

impl<A: Actor> fmt::Debug for Host<'_, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("handle", &self.handle)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
