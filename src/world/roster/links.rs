//! The intrusive lists of the roster: the members of each level, what each actor owns, and the two
//! queues of actors that wait for hooks. None of them allocates.

use std::collections::TryReserveError;
use std::{iter, mem};

use crate::world::levels::Levels;
use crate::world::{Actor, LevelId};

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
#[derive(Clone, Copy)]
struct Node {
    level: LevelId,
    next_member: Link,
    previous_member: Link,
    /// Whether the cursor of its level is on it. It spares most changes a lookup of the level.
    is_at_cursor: bool,
    /// Whether it is in the queue of those that are behind.
    is_behind: bool,
    next_behind: Link,
    next_dying: Link,
    owner: Link,
    first_owned: Link,
    /// The actors of one owner form a ring, in the order in which it got them.
    next_sibling: Link,
    previous_sibling: Link,
}

#[derive(Default)]
pub(in crate::world) struct Links {
    /// One for each position.
    nodes: Vec<Node>,
    /// Dead actors that wait for their last hooks.
    dying: Ends,
    /// Actors that may be owed other hooks, or messages.
    behind: Ends,
}

/// The ends of a list.
#[derive(Default)]
struct Ends {
    first: Link,
    last: Link,
}

impl Ends {
    /// Adds a position whose own link is clear. `next` picks this list's link out of a node.
    fn push(&mut self, nodes: &mut [Node], position: usize, next: fn(&mut Node) -> &mut Link) {
        match mem::replace(&mut self.last, Link::to(position)).get() {
            Some(last) => *next(&mut nodes[last]) = Link::to(position),
            None => self.first = Link::to(position),
        }
    }

    fn pop(&mut self, nodes: &mut [Node], next: fn(&mut Node) -> &mut Link) -> Option<usize> {
        let position = self.first.get()?;
        self.first = mem::take(next(&mut nodes[position]));
        if self.first == Link::NONE {
            self.last = Link::NONE;
        }
        Some(position)
    }
}

/// The actors of one level, in the order in which they entered, and a cursor into them.
#[derive(Default)]
pub(in crate::world) struct Members {
    list: Ends,
    cursor: Link,
}

impl Members {
    /// The position at the cursor, or `None` if that has passed the last.
    pub(in crate::world) fn current(&self) -> Option<usize> {
        self.cursor.get()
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
            next_member: Link::NONE,
            previous_member: Link::NONE,
            is_at_cursor: false,
            is_behind: false,
            next_behind: Link::NONE,
            next_dying: Link::NONE,
            owner: Link::NONE,
            first_owned: Link::NONE,
            next_sibling: Link::NONE,
            previous_sibling: Link::NONE,
        });
        self.join(self.nodes.len() - 1, members);
    }

    pub(in crate::world) fn level(&self, position: usize) -> LevelId {
        self.nodes[position].level
    }

    /// Changes an actor's level. It has yet to [`join`](Self::join) that one's members.
    pub(in crate::world) fn set_level<A: Actor>(
        &mut self,
        position: usize,
        level: LevelId,
        levels: &mut Levels<A>,
    ) {
        self.leave_level(position, levels);
        self.nodes[position].level = level;
    }

    /// Puts an actor that is in no level's list last among `members`.
    pub(in crate::world) fn join(&mut self, position: usize, members: &mut Members) {
        self.nodes[position].previous_member = members.list.last;
        (members.list).push(&mut self.nodes, position, |node| &mut node.next_member);
    }

    pub(super) fn leave_level<A: Actor>(&mut self, position: usize, levels: &mut Levels<A>) {
        let node = &self.nodes[position];
        self.redirect(position, node.previous_member, node.next_member, levels);
        let node = &mut self.nodes[position];
        (node.previous_member, node.next_member) = (Link::NONE, Link::NONE);
        node.is_at_cursor = false;
    }

    /// Turns the links that lead to a member elsewhere: those that lead back to it to `backwards`, and
    /// those that lead on to it, its level's cursor among them, to `forwards`.
    fn redirect<A: Actor>(
        &mut self,
        position: usize,
        backwards: Link,
        forwards: Link,
        levels: &mut Levels<A>,
    ) {
        let node = self.nodes[position];
        let (previous, next) = (node.previous_member.get(), node.next_member.get());
        if let Some(previous) = previous {
            self.nodes[previous].next_member = forwards;
        }
        if let Some(next) = next {
            self.nodes[next].previous_member = backwards;
        }
        // A level that has been unloaded has no record, while its dead wait for their last hooks.
        if (previous.is_none() || next.is_none() || node.is_at_cursor)
            && let Some(record) = levels.get_mut(node.level)
        {
            if previous.is_none() {
                record.members.list.first = forwards;
            }
            if next.is_none() {
                record.members.list.last = backwards;
            }
            if node.is_at_cursor {
                self.set_cursor(&mut record.members, forwards);
            }
        }
    }

    pub(in crate::world) fn rewind(&mut self, members: &mut Members) {
        self.set_cursor(members, members.list.first);
    }

    /// Moves the cursor of `members` on by one.
    pub(in crate::world) fn step_past(&mut self, members: &mut Members) {
        if let Some(position) = members.current() {
            self.set_cursor(members, self.nodes[position].next_member);
        }
    }

    fn set_cursor(&mut self, members: &mut Members, to: Link) {
        if let Some(old) = mem::replace(&mut members.cursor, to).get() {
            self.nodes[old].is_at_cursor = false;
        }
        if let Some(new) = to.get() {
            self.nodes[new].is_at_cursor = true;
        }
    }
}

/// The queues.
impl Links {
    pub(in crate::world) fn push_dying(&mut self, position: usize) {
        (self.dying).push(&mut self.nodes, position, |node| &mut node.next_dying);
    }

    pub(in crate::world) fn pop_dying(&mut self) -> Option<usize> {
        self.dying.pop(&mut self.nodes, |node| &mut node.next_dying)
    }

    /// An actor that is in the queue already keeps its place.
    pub(in crate::world) fn push_behind(&mut self, position: usize) {
        if !mem::replace(&mut self.nodes[position].is_behind, true) {
            (self.behind).push(&mut self.nodes, position, |node| &mut node.next_behind);
        }
    }

    pub(in crate::world) fn pop_behind(&mut self) -> Option<usize> {
        let position = (self.behind).pop(&mut self.nodes, |node| &mut node.next_behind)?;
        self.nodes[position].is_behind = false;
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
        let first = self.first_owned(self.owner(position)?);
        let next = self.nodes[position].next_sibling.get();
        if next == first { None } else { next }
    }

    /// What an actor owns directly, in the order in which it got them.
    pub(in crate::world) fn owned(&self, owner: usize) -> impl Iterator<Item = usize> + Clone {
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
        if descend && let Some(owned) = self.first_owned(position) {
            return Some(owned);
        }
        iter::successors(Some(position), |&owned| self.owner(owned))
            .take_while(|&ancestor| ancestor != root)
            .find_map(|ancestor| self.next_sibling(ancestor))
    }

    /// Gives an actor another owner, or none. The caller has checked that this makes no cycle.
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

/// Closing holes. Both queues must be empty.
impl Links {
    /// Swaps an actor with a hole, which is in no list.
    pub(super) fn move_to_hole<A: Actor>(
        &mut self,
        from: usize,
        hole: usize,
        levels: &mut Levels<A>,
    ) {
        debug_assert!(self.dying.first == Link::NONE && self.behind.first == Link::NONE);
        let (old, new) = (Link::to(from), Link::to(hole));
        self.nodes.swap(from, hole);
        self.redirect(hole, new, new, levels);

        let node = self.nodes[hole];
        if let Some(owner) = node.owner.get() {
            if self.nodes[owner].first_owned == old {
                self.nodes[owner].first_owned = new;
            }
            if node.next_sibling == old {
                self.make_neighbours(new, new);
            } else {
                self.make_neighbours(node.previous_sibling, new);
                self.make_neighbours(new, node.next_sibling);
            }
        }
        let mut next = self.first_owned(hole);
        while let Some(owned) = next {
            self.nodes[owned].owner = new;
            next = self.next_sibling(owned);
        }
    }

    pub(super) fn pop(&mut self) {
        self.nodes.pop();
    }
}
