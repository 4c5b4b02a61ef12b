//! Where an actor is stored, and how it is collected.
//!
//! An actor has a lease for all its life, though the roster moves a small one out of it for a time.
//! Retiring it makes the slot PendingKill, and the pool's own hooks then run the three destroy hooks.
//! A body that is merely dropped never entered the world: its slot is free at once, with no hook.

use super::Actor;
use crate::{Builder, EndReason, Error, OwnedLease, Pool, Reclaim, Spawner};

/// An actor in its slot.
pub(super) struct Body<A: Actor>(OwnedLease<Option<A>>);

impl<A: Actor> Body<A> {
    /// The settings that make a pool collect bodies.
    pub(super) fn pool() -> Builder<Option<A>> {
        Pool::builder(|| None::<A>)
            .reclaim(Reclaim::Manual)
            .on_release(|slot, end| match slot {
                Some(actor) if end.reason() == EndReason::Released => actor.begin_destroy(),
                _ => *slot = None,
            })
            .ready(|slot| {
                if let Some(mut actor) = slot.take_if(A::is_ready_for_finish_destroy) {
                    actor.finish_destroy();
                }
                slot.is_none()
            })
    }

    pub(super) fn new(bodies: &Spawner<Option<A>>, actor: A) -> Result<Self, Error> {
        let mut lease = bodies.acquire_owned()?;
        *lease = Some(actor);
        Ok(Self(lease))
    }

    /// For moving the actor out and back in. It must be back before any other method is called.
    pub(super) fn slot(&mut self) -> &mut Option<A> {
        &mut self.0
    }

    #[inline]
    pub(super) fn actor(&self) -> &A {
        (*self.0).as_ref().expect("a body is never empty")
    }

    #[inline]
    pub(super) fn actor_mut(&mut self) -> &mut A {
        (*self.0).as_mut().expect("a body is never empty")
    }

    /// Leaves the actor for the next collection.
    pub(super) fn retire(self, bodies: &Pool<Option<A>>) {
        bodies.release(self.0.publish());
    }
}
