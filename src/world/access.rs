//! Reaching the actors of a world by their handles.

use std::iter::FusedIterator;
use std::ops::{Index, IndexMut};

#[cfg(feature = "rayon")]
use rayon::iter::{self, ParallelIterator};

use super::iter::{Iter, IterMut};
use super::{Actor, EndPlayReason, World};
use crate::Handle;

impl<A: Actor> World<A> {
    /// Whether the actor exists and has not been destroyed: Unreal's `IsValid`.
    #[must_use]
    pub fn is_live(&self, actor: Handle<A>) -> bool {
        self.spawner.is_live(actor)
    }

    /// Returns the actor, unless it is dead, busy, or a worker's spawn that has yet to enter.
    #[must_use]
    pub fn get(&self, actor: Handle<A>) -> Option<&A> {
        self.roster.bodies.get(self.find(actor)?)
    }

    /// Like [`get`](Self::get), for writing.
    #[must_use]
    pub fn get_mut(&mut self, actor: Handle<A>) -> Option<&mut A> {
        let position = self.find(actor)?;
        self.roster.bodies.get_mut(position)
    }

    /// Every actor that [`get`](Self::get) would return and that is not [hidden](Self::hide_level), in
    /// the order in which they entered.
    pub fn iter(&self) -> Iter<'_, A> {
        Iter {
            world: self,
            positions: self.roster.positions(),
        }
    }

    /// Like [`iter`](Self::iter), for writing.
    pub fn iter_mut(&mut self) -> IterMut<'_, A> {
        IterMut {
            part: self.roster.all_mut(),
            spawner: &self.spawner,
        }
    }

    /// Cuts [`iter_mut`](Self::iter_mut) into `parts` iterators of about equal length, which can be
    /// sent to different threads.
    ///
    /// The jobs may spawn, destroy and set timers through a [`WorldSpawner`](super::WorldSpawner). An
    /// actor that is destroyed before its turn is skipped, and those that are spawned enter at the
    /// next tick.
    ///
    /// ```
    /// # use bandolier::world::{Actor, World};
    /// struct Ember { heat: u32 }
    /// # impl Actor for Ember { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    /// # for heat in 1..=100 { world.spawn(Ember { heat })?; }
    ///
    /// let spawner = &world.spawner();
    /// std::thread::scope(|scope| {
    ///     for part in world.split_mut(4) {
    ///         scope.spawn(move || {
    ///             for (me, ember) in part {
    ///                 ember.heat -= 1;
    ///                 if ember.heat == 0 {
    ///                     spawner.destroy(me);
    ///                 }
    ///             }
    ///         });
    ///     }
    /// });
    /// assert_eq!(world.iter().count(), 99);
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `parts` is 0.
    pub fn split_mut(
        &mut self,
        parts: usize,
    ) -> impl ExactSizeIterator<Item = impl FusedIterator<Item = (Handle<A>, &mut A)> + Send> + Send
    {
        assert!(parts > 0, "a world cannot be split into 0 parts");
        let mut rest = self.iter_mut();
        (0..parts).map(move |done| rest.split_off(rest.part.len().div_ceil(parts - done)))
    }

    /// As [`iter_mut`](Self::iter_mut), on rayon's threads. See [`split_mut`](Self::split_mut).
    #[cfg(feature = "rayon")]
    pub fn par_iter_mut(&mut self) -> impl ParallelIterator<Item = (Handle<A>, &mut A)> {
        let parts = iter::split(self.iter_mut(), |mut rest| match rest.part.len() / 2 {
            0 => (rest, None),
            half => (rest.split_off(half), Some(rest)),
        });
        parts.flatten_iter()
    }

    /// Destroys an actor: its handle and timers die at once. Returns false if it was dead already.
    ///
    /// Its `end_play` runs before this returns, or inside a hook, when the outermost hook has
    /// returned. The actors that it [owns](Self::set_owner) end after that.
    pub fn destroy(&mut self, actor: Handle<A>) -> bool {
        let won = self.spawner.kill(actor);
        if won && let Some(position) = self.roster.find(actor) {
            self.doom(position, EndPlayReason::Destroyed);
            self.finish_call();
        }
        won
    }

    /// The roster position of a live actor.
    #[inline]
    pub(super) fn find(&self, actor: Handle<A>) -> Option<usize> {
        self.roster.find(actor).filter(|_| self.is_live(actor))
    }
}

const MISSING: &str = "the actor is dead, busy, or has yet to enter the world";

/// [`World::get`], which panics instead of returning `None`.
impl<A: Actor> Index<Handle<A>> for World<A> {
    type Output = A;

    #[track_caller]
    fn index(&self, actor: Handle<A>) -> &A {
        self.get(actor).expect(MISSING)
    }
}

/// [`World::get_mut`], which panics instead of returning `None`.
impl<A: Actor> IndexMut<Handle<A>> for World<A> {
    #[track_caller]
    fn index_mut(&mut self, actor: Handle<A>) -> &mut A {
        self.get_mut(actor).expect(MISSING)
    }
}
