//! Which actor owns which.

use std::iter::{self, FusedIterator};

use super::{Actor, OwnerError, World};
use crate::Handle;

impl<A: Actor> World<A> {
    /// Gives an actor an owner in place of any that it had, or with `None` sets it free.
    ///
    /// An owned actor ends right after its owner's `end_play`, for the same reason, except that it is
    /// `Destroyed` if the owner expired. It goes with its owner in a
    /// [`seamless_travel`](Self::seamless_travel). It stays in its own level, and is hidden and
    /// streamed out with that: [`spawn_owned`](Self::spawn_owned) puts it in the owner's.
    ///
    /// ```
    /// # use bandolier::world::{Actor, OwnerError, World};
    /// # struct Thing;
    /// # impl Actor for Thing { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    /// let (knight, sword) = (world.spawn(Thing)?, world.spawn(Thing)?);
    /// world.set_owner(sword, Some(knight))?;
    /// assert_eq!(world.set_owner(knight, Some(sword)), Err(OwnerError::Cycle));
    ///
    /// world.destroy(knight);
    /// assert!(!world.is_live(sword));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`OwnerError::Stale`] or [`OwnerError::Cycle`].
    pub fn set_owner(
        &mut self,
        actor: Handle<A>,
        owner: Option<Handle<A>>,
    ) -> Result<(), OwnerError> {
        let find = |handle| self.find(handle).ok_or(OwnerError::Stale);
        let actor = find(actor)?;
        let owner = owner.map(find).transpose()?;
        if owner.is_some_and(|owner| self.is_under(owner, actor)) {
            return Err(OwnerError::Cycle);
        }
        if self.roster.links.owner(actor) != owner {
            self.roster.links.set_owner(actor, owner);
        }
        Ok(())
    }

    /// The owner of a live actor, or of one whose `end_play` is running.
    #[must_use]
    pub fn owner_of(&self, actor: Handle<A>) -> Option<Handle<A>> {
        let owner = self.roster.links.owner(self.find_even_if_ending(actor)?)?;
        Some(self.roster[owner].handle)
    }

    /// The live actors that `owner` owns directly, in the order in which it got them. It may ask in
    /// its `end_play`, and set them free to outlive it.
    pub fn owned_by(&self, owner: Handle<A>) -> impl FusedIterator<Item = Handle<A>> + Clone {
        let owner = self.find_even_if_ending(owner).into_iter();
        owner
            .flat_map(|owner| self.roster.links.owned(owner))
            .map(|owned| self.roster[owned].handle)
            .filter(|&owned| self.is_live(owned))
    }

    fn find_even_if_ending(&self, actor: Handle<A>) -> Option<usize> {
        let is_it = |&position: &usize| self.roster[position].handle == actor;
        (self.find(actor)).or_else(|| self.ending.filter(is_it))
    }

    /// Whether the actor at `position` is `root`, or is owned by it through any number of others.
    fn is_under(&self, position: usize, root: usize) -> bool {
        // The way up from an actor under `root` is no longer than a walk over all that are. Stopping
        // with the shorter of the two keeps a long chain cheap to build, from either end.
        let up = iter::successors(Some(position), |&owned| self.roster.links.owner(owned));
        let down = iter::successors(Some(root), |&at| {
            self.roster.links.next_under(root, at, true)
        });
        up.zip(down).any(|(ancestor, _)| ancestor == root)
    }
}
