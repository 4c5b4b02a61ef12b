//! The actors of a world, in the order in which they entered it.
//!
//! An actor is known by its position. Actors are only ever appended, and a buried one leaves a hole,
//! so a position stays good across any hook. Only `compact` moves them, and the world calls it when
//! no hook is running.
//!
//! It is a structure of arrays, so that a tick reads little but the phases and the [`Bodies`].

mod bodies;
mod links;

use std::ops::{Index, IndexMut, Range};

pub(super) use self::bodies::Bodies;
use self::bodies::BodiesMut;
pub(super) use self::links::Members;
use self::links::{Link, Links};
use super::body::Body;
use super::components::Stage;
use super::mailbox::Arrival;
use super::{Actor, EndPlayReason, TickGroup};
use crate::{Error, Handle};

/// How far an actor has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// A deferred spawn that has not been finished.
    Deferred,
    /// A deferred spawn that was finished while it was busy.
    Finishing,
    /// Being constructed or initialised, by a call that is on the stack.
    Entering,
    /// Loaded, constructed or hidden, and not initialised.
    Dormant,
    /// Initialised, and waiting for `begin_play`.
    Waiting,
    /// `begin_play` has been called.
    Playing,
    /// Dead, and not yet buried. It is owed an `end_play` if it has begun.
    Ending {
        reason: EndPlayReason,
        has_begun: bool,
    },
    /// A hole.
    Buried,
}

/// How far an actor's level lets it come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Goal {
    /// No further than [`Phase::Dormant`].
    Hidden,
    /// To [`Phase::Waiting`], since the level is being shown and has others to initialise.
    Initialized,
    /// All the way.
    Playing,
}

pub(super) struct Seat<A: Actor> {
    pub(super) handle: Handle<A>,
    pub(super) goal: Goal,
    /// The stage that its components are to catch up with.
    pub(super) components: Stage,
    /// The later group of this frame in which it has yet to tick.
    pub(super) ticks_in: Option<TickGroup>,
    /// Whether its phase or goal changed while it was busy, and that has yet to be acted on.
    pub(super) is_behind: bool,
    /// Whether its timers wait.
    pub(super) is_suspended: bool,
    /// Whether it is a spawn that the listeners have yet to hear of.
    pub(super) is_unannounced: bool,
}

impl<A: Actor> Seat<A> {
    #[inline]
    pub(super) fn is_shown(&self) -> bool {
        self.goal != Goal::Hidden
    }
}

pub(super) struct Roster<A: Actor> {
    pub(super) phases: Vec<Phase>,
    seats: Vec<Seat<A>>,
    pub(super) bodies: Bodies<A>,
    pub(super) links: Links,
    /// By handle index, the position of the latest actor with that index. An earlier one is dead,
    /// and needs no lookup.
    positions: Vec<Link>,
    holes: usize,
    /// How many holes the ticks have stepped over since the last compaction.
    holes_passed: usize,
}

impl<A: Actor> Roster<A> {
    pub(super) fn with_capacity(capacity: usize) -> Result<Self, Error> {
        let mut roster = Self {
            phases: Vec::new(),
            seats: Vec::new(),
            bodies: Bodies::new(),
            links: Links::default(),
            positions: Vec::new(),
            holes: 0,
            holes_passed: 0,
        };
        roster.grow(capacity, capacity)?;
        Ok(roster)
    }

    /// The number of actors that have not been buried.
    pub(super) fn len(&self) -> usize {
        self.seats.len() - self.holes
    }

    /// Every position, holes included, up to the present end.
    pub(super) fn positions(&self) -> Range<usize> {
        0..self.seats.len()
    }

    /// The end of [`positions`](Self::positions), in a form that shows the compiler that it is within each
    /// array which a tick reads.
    #[inline]
    pub(super) fn bound(&self) -> usize {
        (self.phases.len().min(self.seats.len())).min(self.bodies.len())
    }

    pub(super) fn is_buried(&self, position: usize) -> bool {
        self.phases[position] == Phase::Buried
    }

    pub(super) fn all_mut(&mut self) -> Part<'_, A> {
        Part {
            seats: &self.seats,
            bodies: self.bodies.slice_mut(),
        }
    }

    /// Makes room to [`push`](Self::push) these actors.
    pub(super) fn reserve(
        &mut self,
        handles: impl IntoIterator<Item = Handle<A>>,
    ) -> Result<(), Error> {
        let (count, indices) = handles.into_iter().fold((0, 0), |(count, indices), it| {
            (count + 1, indices.max(it.index() + 1))
        });
        self.grow(count, indices)
    }

    /// Makes room for `count` more actors, whose handles have indices below `indices`.
    fn grow(&mut self, count: usize, indices: usize) -> Result<(), Error> {
        if count > Link::LIMIT - self.seats.len() {
            return Err(Error::OutOfMemory);
        }
        let missing = indices.saturating_sub(self.positions.len());
        (self.seats.try_reserve(count))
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
        let (position, index) = (self.seats.len(), arrival.handle.index());
        if self.positions.len() <= index {
            self.positions.resize(index + 1, Link::NONE);
        }
        self.positions[index] = Link::to(position);
        self.seats.push(Seat {
            handle: arrival.handle,
            goal,
            components: Stage::New,
            ticks_in: None,
            is_behind: false,
            is_suspended: goal == Goal::Hidden,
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
        (self.seats.get(position)?.handle == handle).then_some(position)
    }

    /// Takes the body of an actor that is not busy, and leaves a hole. The caller must clear its
    /// owner, and that of all it owns, before the next `compact`.
    pub(super) fn remove(&mut self, position: usize) -> Body<A> {
        self.phases[position] = Phase::Buried;
        self.holes += 1;
        self.bodies.remove(position)
    }

    /// Notes that a tick has stepped over every hole.
    pub(super) fn pass_holes(&mut self) {
        self.holes_passed = self.holes_passed.saturating_add(self.holes);
    }

    /// Closes the holes once they are a quarter of the roster, which costs a constant for each. Fewer
    /// are closed once stepping over them, at a mispredicted branch each, has cost the ticks more than
    /// closing them would.
    pub(super) fn compact<'a>(&mut self, levels: impl Iterator<Item = &'a mut Members>) {
        if self.holes <= self.seats.len() / 4 && self.holes_passed / 2 <= self.seats.len() {
            return;
        }
        let is_hole = || self.phases.iter().map(|&phase| phase == Phase::Buried);
        self.links.compact(is_hole(), levels);
        let mut holes = is_hole();
        self.seats.retain(|_| holes.next() == Some(false));
        self.phases.retain(|&phase| phase != Phase::Buried);
        self.bodies.compact();
        (self.holes, self.holes_passed) = (0, 0);
        for (position, seat) in self.seats.iter().enumerate() {
            self.positions[seat.handle.index()] = Link::to(position);
        }
    }
}

impl<A: Actor> Index<usize> for Roster<A> {
    type Output = Seat<A>;

    #[inline]
    fn index(&self, position: usize) -> &Seat<A> {
        &self.seats[position]
    }
}

impl<A: Actor> IndexMut<usize> for Roster<A> {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut Seat<A> {
        &mut self.seats[position]
    }
}

/// A range of the roster. It iterates over the actors in it that are shown and not busy.
pub(super) struct Part<'a, A: Actor> {
    seats: &'a [Seat<A>],
    bodies: BodiesMut<'a, A>,
}

impl<A: Actor> Part<'_, A> {
    /// How many positions it has, holes included.
    pub(super) fn len(&self) -> usize {
        self.seats.len()
    }

    /// Takes the first `len` positions off.
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        let seats;
        (seats, self.seats) = self.seats.split_at(len);
        let bodies = self.bodies.split_off(len);
        Self { seats, bodies }
    }
}

impl<'a, A: Actor> Iterator for Part<'a, A> {
    type Item = (Handle<A>, &'a mut A);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let seat = self.seats.split_off_first()?;
            if let Some(actor) = self.bodies.pop_front().filter(|_| seat.is_shown()) {
                return Some((seat.handle, actor));
            }
        }
    }
}
