//! The actors of a world, in the order in which they entered it.
//!
//! An actor is known by its position. Actors are only ever appended, and a buried one leaves a hole,
//! so a position stays good across any hook. Only `close_holes` moves them, and the world calls it
//! when no hook is running or owed.
//!
//! It is a structure of arrays, so that a tick reads little but the phases and the [`Bodies`].

mod bodies;
mod holes;
mod links;

use std::ops::{Index, IndexMut, Range};

pub(super) use self::bodies::Bodies;
use self::bodies::BodiesMut;
use self::holes::Holes;
use self::links::Link;
pub(super) use self::links::{Links, Members};
use super::body::Body;
use super::components::Stage;
use super::levels::Levels;
use super::mailbox::Arrival;
use super::{Actor, EndPlayReason, ResumeReason, TickGroup};
use crate::{Error, Handle};

/// How far an actor has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Spawned, and has had no hook.
    Spawned,
    /// Has had `post_actor_created`. A deferred spawn stays here until it is finished.
    Created,
    /// Loaded or constructed, and to be initialised once it is shown.
    Dormant,
    /// From a save, and to be initialised even if it is hidden.
    Restored,
    /// Initialised, and waiting to begin play or to resume it.
    Waiting,
    /// It ticks.
    Playing,
    /// Dead, and in the queue for its last hooks.
    Ending(EndPlayReason),
    /// A hole.
    Buried,
}

/// How far an actor's level lets it come. Short of `Playing`, its own clock is held whenever the
/// world's moves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Goal {
    /// It is not initialised if it has yet to be, and does not play.
    Hidden,
    /// To [`Phase::Waiting`], since the level is being shown and has others to initialise.
    Initialized,
    /// All the way.
    Playing,
}

/// What the world knows of one actor, apart from its phase and its links.
pub(super) struct Row<A: Actor> {
    pub(super) handle: Handle<A>,
    pub(super) goal: Goal,
    /// The stage that its components are to catch up with.
    pub(super) components: Stage,
    /// The later group of this frame in which it has yet to tick.
    pub(super) ticks_in: Option<TickGroup>,
    /// What its next `on_resume` is told, or `None` until it has begun play.
    pub(super) resumes_as: Option<ResumeReason>,
    /// Whether a message found it busy, and is to run when its hook returns.
    pub(super) missed_a_message: bool,
    /// Whether it is a deferred spawn that has not been finished.
    pub(super) is_deferred: bool,
    /// Whether it is a spawn that the listeners have yet to hear of.
    pub(super) is_unannounced: bool,
}

impl<A: Actor> Row<A> {
    #[inline]
    pub(super) fn is_shown(&self) -> bool {
        self.goal != Goal::Hidden
    }

    pub(super) fn has_begun(&self) -> bool {
        self.resumes_as.is_some()
    }
}

pub(super) struct Roster<A: Actor> {
    pub(super) phases: Vec<Phase>,
    rows: Vec<Row<A>>,
    pub(super) bodies: Bodies<A>,
    pub(super) links: Links,
    /// By handle index, the position of the latest actor with that index. An earlier one is dead,
    /// and needs no lookup.
    positions: Vec<Link>,
    holes: Holes,
}

impl<A: Actor> Roster<A> {
    pub(super) fn with_capacity(capacity: usize) -> Result<Self, Error> {
        let mut roster = Self {
            phases: Vec::new(),
            rows: Vec::new(),
            bodies: Bodies::new(),
            links: Links::default(),
            positions: Vec::new(),
            holes: Holes::default(),
        };
        roster.grow(capacity, capacity)?;
        Ok(roster)
    }

    /// The number of actors that have not been buried.
    pub(super) fn len(&self) -> usize {
        self.rows.len() - self.holes.count
    }

    /// Every position, holes included, up to the present end.
    pub(super) fn positions(&self) -> Range<usize> {
        0..self.rows.len()
    }

    /// The end of [`positions`](Self::positions), in a form that shows the compiler that it is within each
    /// array which a tick reads.
    #[inline]
    pub(super) fn bound(&self) -> usize {
        (self.phases.len().min(self.rows.len())).min(self.bodies.len())
    }

    pub(super) fn is_buried(&self, position: usize) -> bool {
        self.phases[position] == Phase::Buried
    }

    pub(super) fn all_mut(&mut self) -> Part<'_, A> {
        Part {
            rows: &self.rows,
            bodies: self.bodies.slice_mut(),
        }
    }

    /// Makes room to [`push`](Self::push) these actors.
    pub(super) fn reserve(
        &mut self,
        handles: impl IntoIterator<Item = Handle<A>>,
    ) -> Result<(), Error> {
        let (mut count, mut indices) = (0, 0);
        for handle in handles {
            count += 1;
            indices = indices.max(handle.index() + 1);
        }
        self.grow(count, indices)
    }

    /// Makes room for `count` more actors, whose handles have indices below `indices`.
    fn grow(&mut self, count: usize, indices: usize) -> Result<(), Error> {
        if count > Link::LIMIT - self.rows.len() {
            return Err(Error::OutOfMemory);
        }
        let missing = indices.saturating_sub(self.positions.len());
        (self.rows.try_reserve(count))
            .and_then(|()| self.phases.try_reserve(count))
            .and_then(|()| self.bodies.try_reserve(count))
            .and_then(|()| self.links.try_reserve(count))
            .and_then(|()| self.positions.try_reserve(missing))
            .map_err(Error::out_of_memory)
    }

    /// Adds an actor that room has been reserved for, and puts it last among the `members` of its level.
    pub(super) fn push(
        &mut self,
        arrival: Arrival<A>,
        members: &mut Members,
        phase: Phase,
        goal: Goal,
    ) -> usize {
        let position = self.rows.len();
        let index = arrival.handle.index();
        if self.positions.len() <= index {
            self.positions.resize(index + 1, Link::NONE);
        }
        self.positions[index] = Link::to(position);
        self.rows.push(Row {
            handle: arrival.handle,
            goal,
            components: Stage::New,
            ticks_in: None,
            resumes_as: None,
            missed_a_message: false,
            is_deferred: false,
            is_unannounced: false,
        });
        self.phases.push(phase);
        self.bodies.push(arrival.body);
        self.links.push(arrival.level, members);
        position
    }

    #[inline]
    pub(super) fn find(&self, handle: Handle<A>) -> Option<usize> {
        let position = self.positions.get(handle.index())?.get()?;
        (self.rows.get(position)?.handle == handle).then_some(position)
    }

    /// The position of the latest actor whose handle had the same index, if that is still there.
    pub(super) fn last_with_index_of(&self, handle: Handle<A>) -> Option<usize> {
        let position = self.positions.get(handle.index())?.get()?;
        (self.rows.get(position)?.handle.index() == handle.index()).then_some(position)
    }

    /// Takes the body of an actor that is not busy, and leaves a hole. The caller must clear its
    /// owner, and that of all it owns, before the next `close_holes`.
    pub(super) fn remove(&mut self, position: usize, levels: &mut Levels<A>) -> Body<A> {
        self.phases[position] = Phase::Buried;
        self.holes.add();
        self.links.leave_level(position, levels);
        self.bodies.remove(position)
    }
}

impl<A: Actor> Index<usize> for Roster<A> {
    type Output = Row<A>;

    #[inline]
    fn index(&self, position: usize) -> &Row<A> {
        &self.rows[position]
    }
}

impl<A: Actor> IndexMut<usize> for Roster<A> {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut Row<A> {
        &mut self.rows[position]
    }
}

/// A range of the roster. It iterates over the actors in it that are shown and not busy.
pub(super) struct Part<'a, A: Actor> {
    rows: &'a [Row<A>],
    bodies: BodiesMut<'a, A>,
}

impl<A: Actor> Part<'_, A> {
    /// How many positions it has, holes included.
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Takes the first `len` positions off.
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        let (rows, rest) = self.rows.split_at(len);
        self.rows = rest;
        let bodies = self.bodies.split_off(len);
        Self { rows, bodies }
    }
}

impl<'a, A: Actor> Iterator for Part<'a, A> {
    type Item = (Handle<A>, &'a mut A);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let row = self.rows.split_off_first()?;
            if let Some(actor) = self.bodies.pop_front().filter(|_| row.is_shown()) {
                return Some((row.handle, actor));
            }
        }
    }
}
