//! What a world knows of its levels, and which of them have work for the next tick.

use std::collections::{HashMap, VecDeque, hash_map};
use std::iter::FusedIterator;
use std::{mem, vec};

use super::level::Loaded;
use super::roster::{Links, Members};
use super::{Actor, Directory, LevelId};
use crate::{Budget, Error, Handle};

/// Where a level stands, from [`World::level_state`](super::World::level_state).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LevelState {
    /// It is being streamed in or shown, and some of its actors may still be hidden.
    Showing,
    /// All its actors are in the world.
    Shown,
    /// It is being hidden, and some of its actors may still be playing.
    Hiding,
    /// All its actors are kept, and none is playing.
    Hidden,
    /// It is being streamed out, and some of its actors may still be playing.
    Unloading,
}

impl LevelState {
    /// Whether an actor that enters the level is hidden.
    pub(super) fn is_hidden(self) -> bool {
        matches!(self, Self::Hiding | Self::Hidden)
    }
}

/// What is being done to each member of a level in turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Initialize,
    Begin,
    Hide,
    End,
}

pub(super) struct Record<A: Actor> {
    pub(super) members: Members,
    pub(super) state: LevelState,
    /// `None` if the level is shown or hidden.
    pub(super) pass: Option<Pass>,
    /// What each tick spends on the pass. `None` if a call is to do it all.
    pub(super) budget: Option<Budget>,
    /// Whether it is in the queue of [`Levels`].
    is_queued: bool,
    /// Counts the requests to show, hide or unload it, so that a pass can tell if a hook has made another.
    pub(super) requests: u64,
    /// The actors of a level that is streaming in under a budget, until they are on the roster.
    pub(super) arriving: vec::IntoIter<Loaded<A>>,
    pub(super) directory: Directory<A>,
    /// The directory of a level that has no actor left. Freeing it is spread over ticks too.
    pub(super) leftover_names: hash_map::IntoIter<String, Handle<A>>,
}

/// `order` and `queue` may still name levels that have gone, so that removing one searches neither.
pub(super) struct Levels<A: Actor> {
    /// Every level that is loaded or is being unloaded.
    records: HashMap<LevelId, Record<A>>,
    /// In the order in which they were added.
    order: Vec<LevelId>,
    /// The levels that may have a pass. It has room for all.
    queue: VecDeque<LevelId>,
    /// How many at the front of the queue have yet to have their turn in this tick.
    due: usize,
}

impl<A: Actor> Levels<A> {
    pub(super) fn new() -> Self {
        Self {
            records: HashMap::new(),
            order: Vec::new(),
            queue: VecDeque::new(),
            due: 0,
        }
    }

    /// Makes room for one more level.
    pub(super) fn reserve(&mut self) -> Result<(), Error> {
        (self.records.try_reserve(1))
            .and_then(|()| self.order.try_reserve(1))
            .and_then(|()| (self.queue).try_reserve(self.order.len() + 1 - self.queue.len()))
            .map_err(Error::out_of_memory)
    }

    /// Adds a level that is shown or hidden, and has no member yet. There must be room for it.
    pub(super) fn insert(&mut self, level: LevelId, state: LevelState) -> &mut Record<A> {
        self.order.push(level);
        self.records.entry(level).or_insert(Record {
            members: Members::default(),
            state,
            pass: None,
            budget: None,
            is_queued: false,
            requests: 0,
            arriving: vec::IntoIter::default(),
            directory: Directory(HashMap::new()),
            leftover_names: hash_map::IntoIter::default(),
        })
    }

    pub(super) fn get(&self, level: LevelId) -> Option<&Record<A>> {
        self.records.get(&level)
    }

    pub(super) fn get_mut(&mut self, level: LevelId) -> Option<&mut Record<A>> {
        self.records.get_mut(&level)
    }

    /// The levels that are not being unloaded, in the order in which they were added.
    pub(super) fn loaded(&self) -> impl FusedIterator<Item = (LevelId, &Record<A>)> + Clone {
        let records = (self.order.iter()).filter_map(|&id| Some((id, self.get(id)?)));
        records.filter(|(_, record)| record.state != LevelState::Unloading)
    }

    /// Takes out the newest level, for a caller that goes on until there is none.
    pub(super) fn pop(&mut self) -> Option<Record<A>> {
        self.queue.clear();
        self.due = 0;
        loop {
            if let Some(record) = self.records.remove(&self.order.pop()?) {
                return Some(record);
            }
        }
    }

    /// Sets a level on its way to being shown, hidden or unloaded, unless it is there already. If it
    /// is on that way, it goes on from where it is.
    pub(super) fn request(
        &mut self,
        level: LevelId,
        way: LevelState,
        budget: Option<Budget>,
        links: &mut Links,
    ) {
        use LevelState::{Hidden, Hiding, Showing, Shown};

        let Some(record) = self.records.get_mut(&level) else {
            return;
        };
        let pass = match (record.state, way) {
            (Shown, Showing) | (Hidden, Hiding) => return,
            (_, Showing) => Pass::Initialize,
            (_, Hiding) => Pass::Hide,
            _ => Pass::End,
        };
        if !mem::replace(&mut record.is_queued, true) {
            self.queue.push_back(level);
        }
        if record.state != way {
            record.state = way;
            record.pass = Some(pass);
            links.rewind(&mut record.members);
        }
        record.budget = budget;
        record.requests += 1;
    }

    /// Notes that a level's last pass is over. An unloaded one is forgotten.
    pub(super) fn finish(&mut self, level: LevelId) {
        let Some(record) = self.records.get_mut(&level) else {
            return;
        };
        record.pass = None;
        match record.state {
            LevelState::Showing => record.state = LevelState::Shown,
            LevelState::Hiding => record.state = LevelState::Hidden,
            _ => self.remove(level),
        }
    }

    /// Forgets a level. The two lists are swept once half their levels have gone, which costs a constant
    /// for each.
    fn remove(&mut self, level: LevelId) {
        self.records.remove(&level);
        if self.order.len() > 2 * self.records.len() {
            let is_there = |level: &LevelId| self.records.contains_key(level);
            let due = self.queue.range(..self.due);
            self.due = due.filter(|level| is_there(level)).count();
            self.queue.retain(is_there);
            self.order.retain(is_there);
        }
    }

    /// Gives each level that has a pass now one turn, which [`next_turn`](Self::next_turn) hands out.
    pub(super) fn start_turns(&mut self) {
        self.due = self.queue.len();
    }

    /// The next level to work on in this tick. It goes to the back of the queue, and those that have no
    /// pass any more leave it.
    pub(super) fn next_turn(&mut self) -> Option<LevelId> {
        loop {
            self.due = self.due.checked_sub(1)?;
            let level = self.queue.pop_front()?;
            let Some(record) = self.records.get_mut(&level) else {
                continue;
            };
            record.is_queued = record.pass.is_some();
            if record.is_queued {
                self.queue.push_back(level);
                return Some(level);
            }
        }
    }
}
