//! The intrusive lists of the roster: the members of each level, what each actor owns, and the dead
//! that wait for their last hooks. None of them allocates.

use std::collections::TryReserveError;
use std::{iter, mem};

use crate::world::LevelId;

/// An `Option` of a position, in four bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Link(u32);

impl Link {
    pub(super) const NONE: Self = Self(u32::MAX);
    /// Positions are below this.
    pub(super) const LIMIT: usize = u32::MAX as usize;

    pub(super) fn to(position: usize) -> Self {
        Self(position as u32)
    }

    #[inline]
    pub(super) fn get(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.0 as usize)
    }
}

impl Default for Link {
    fn default() -> Self {
        Self::NONE
    }
}

/// Where one actor is in each list.
struct Node {
    level: LevelId,
    origin: LevelId,
    next_member: Link,
    next_overdue: Link,
    owner: Link,
    first_owned: Link,
    /// The actors of one owner form a ring, in the order in which it got them.
    next_sibling: Link,
    previous_sibling: Link,
    /// Only during `compact`: the new position, unless this is a hole.
    moved_to: Link,
}

#[derive(Default)]
pub(in crate::world) struct Links {
    /// One for each position.
    nodes: Vec<Node>,
    /// Dead actors that wait for their last hooks.
    overdue: Queue,
}

/// The ends of a singly linked list.
#[derive(Default)]
struct Queue {
    first: Link,
    last: Link,
}

/// The actors of one level, in the order in which they entered, and a cursor into them. Holes stay in
/// the list until the roster is compacted.
#[derive(Default)]
pub(in crate::world) struct Members {
    list: Queue,
    cursor: Link,
}

impl Members {
    /// The position at the cursor, or `None` if that has passed the last.
    pub(in crate::world) fn current(&self) -> Option<usize> {
        self.cursor.get()
    }

    pub(in crate::world) fn rewind(&mut self) {
        self.cursor = self.list.first;
    }
}

/// Levels.
impl Links {
    pub(super) fn try_reserve(&mut self, count: usize) -> Result<(), TryReserveError> {
        self.nodes.try_reserve(count)
    }

    /// Adds the next position, last among the `members` of `level`.
    pub(super) fn push(&mut self, level: LevelId, members: &mut Members) {
        self.nodes.push(Node {
            level,
            origin: level,
            next_member: Link::NONE,
            next_overdue: Link::NONE,
            owner: Link::NONE,
            first_owned: Link::NONE,
            next_sibling: Link::NONE,
            previous_sibling: Link::NONE,
            moved_to: Link::NONE,
        });
        self.join(self.nodes.len() - 1, members);
    }

    pub(in crate::world) fn level(&self, position: usize) -> LevelId {
        self.nodes[position].level
    }

    /// Changes an actor's level. It has yet to [`join`](Self::join) that one's members.
    pub(in crate::world) fn set_level(&mut self, position: usize, level: LevelId) {
        self.nodes[position].level = level;
    }

    /// The level that an actor was first loaded with or spawned in.
    pub(in crate::world) fn origin(&self, position: usize) -> LevelId {
        self.nodes[position].origin
    }

    pub(in crate::world) fn set_origin(&mut self, position: usize, origin: LevelId) {
        self.nodes[position].origin = origin;
    }

    /// Puts an actor last among `members`. Any list that it was in before must be gone.
    pub(in crate::world) fn join(&mut self, position: usize, members: &mut Members) {
        self.nodes[position].next_member = Link::NONE;
        match mem::replace(&mut members.list.last, Link::to(position)).get() {
            Some(last) => self.nodes[last].next_member = Link::to(position),
            None => members.list.first = Link::to(position),
        }
    }

    /// Moves the cursor of `members` on by one.
    pub(in crate::world) fn step_past(&self, members: &mut Members) {
        if let Some(position) = members.current() {
            members.cursor = self.nodes[position].next_member;
        }
    }
}

/// The overdue queue.
impl Links {
    pub(in crate::world) fn push_overdue(&mut self, position: usize) {
        match mem::replace(&mut self.overdue.last, Link::to(position)).get() {
            Some(last) => self.nodes[last].next_overdue = Link::to(position),
            None => self.overdue.first = Link::to(position),
        }
    }

    pub(in crate::world) fn pop_overdue(&mut self) -> Option<usize> {
        let position = self.overdue.first.get()?;
        self.overdue.first = self.nodes[position].next_overdue;
        if self.overdue.first == Link::NONE {
            self.overdue.last = Link::NONE;
        }
        Some(position)
    }
}

/// Owners.
impl Links {
    pub(in crate::world) fn owner(&self, position: usize) -> Option<usize> {
        self.nodes[position].owner.get()
    }

    pub(in crate::world) fn first_owned(&self, owner: usize) -> Option<usize> {
        self.nodes[owner].first_owned.get()
    }

    fn next_sibling(&self, position: usize) -> Option<usize> {
        let next = self.nodes[position].next_sibling;
        (next != self.nodes[self.owner(position)?].first_owned).then_some(next.get()?)
    }

    /// What an actor owns directly, in the order in which it got them.
    pub(in crate::world) fn owned(&self, owner: usize) -> impl Iterator<Item = usize> {
        iter::successors(self.first_owned(owner), |&owned| self.next_sibling(owned))
    }

    /// One step of a pre-order walk over `root` and all that it owns. Unless it is to `descend`, it
    /// skips what the actor at `position` owns.
    pub(in crate::world) fn next_under(
        &self,
        root: usize,
        position: usize,
        descend: bool,
    ) -> Option<usize> {
        self.first_owned(position).filter(|_| descend).or_else(|| {
            iter::successors(Some(position), |&owned| self.owner(owned))
                .take_while(|&ancestor| ancestor != root)
                .find_map(|ancestor| self.next_sibling(ancestor))
        })
    }

    /// The caller has checked that this makes no cycle.
    pub(in crate::world) fn set_owner(&mut self, position: usize, owner: Option<usize>) {
        let me = Link::to(position);
        if let Some(old) = mem::take(&mut self.nodes[position].owner).get() {
            let previous = mem::take(&mut self.nodes[position].previous_sibling);
            let next = mem::take(&mut self.nodes[position].next_sibling);
            if next == me {
                self.nodes[old].first_owned = Link::NONE;
            } else {
                self.make_neighbours(previous, next);
                if self.nodes[old].first_owned == me {
                    self.nodes[old].first_owned = next;
                }
            }
        }
        let Some(owner) = owner else { return };
        self.nodes[position].owner = Link::to(owner);
        if let Some(first) = self.first_owned(owner) {
            self.make_neighbours(self.nodes[first].previous_sibling, me);
            self.make_neighbours(me, Link::to(first));
        } else {
            self.nodes[owner].first_owned = me;
            self.make_neighbours(me, me);
        }
    }

    fn make_neighbours(&mut self, previous: Link, next: Link) {
        self.nodes[previous.0 as usize].next_sibling = next;
        self.nodes[next.0 as usize].previous_sibling = previous;
    }
}

/// Compaction.
impl Links {
    /// Drops the nodes of the holes, and points all others at the positions that the seats will have.
    pub(super) fn compact<'a>(
        &mut self,
        is_hole: impl Iterator<Item = bool>,
        levels: impl Iterator<Item = &'a mut Members>,
    ) {
        let kept = is_hole
            .zip(&mut self.nodes)
            .filter(|&(is_hole, _)| !is_hole);
        for (position, (_, node)) in kept.enumerate() {
            node.moved_to = Link::to(position);
        }
        levels.for_each(|members| self.compact_members(members));
        for position in 0..self.nodes.len() {
            let moved = |link: Link| link.get().map_or(link, |to| self.nodes[to].moved_to);
            let old = &self.nodes[position];
            self.nodes[position] = Node {
                owner: moved(old.owner),
                first_owned: moved(old.first_owned),
                next_sibling: moved(old.next_sibling),
                previous_sibling: moved(old.previous_sibling),
                ..*old
            };
        }
        (self.nodes).retain_mut(|node| mem::take(&mut node.moved_to) != Link::NONE);
    }

    fn compact_members(&mut self, members: &mut Members) {
        let old = mem::take(members);
        let (mut next, mut last_kept) = (old.list.first, None::<usize>);
        let mut is_at_cursor = false;
        while let Some(position) = next.get() {
            is_at_cursor |= next == old.cursor;
            next = mem::take(&mut self.nodes[position].next_member);
            let moved = self.nodes[position].moved_to;
            if moved == Link::NONE {
                continue;
            }
            match last_kept.replace(position) {
                Some(last) => self.nodes[last].next_member = moved,
                None => members.list.first = moved,
            }
            members.list.last = moved;
            // A cursor on a hole moves on to the next actor.
            if mem::take(&mut is_at_cursor) {
                members.cursor = moved;
            }
        }
    }
}
