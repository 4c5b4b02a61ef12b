//! What a world knows of its levels, and which of them have work for the next tick.

use std::collections::{HashMap, VecDeque, hash_map};
use std::vec;

use super::level::Loaded;
use super::roster::Members;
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
    /// Counts the calls that changed the above, so that one can tell if a hook has overruled it.
    pub(super) requests: u64,
    /// The actors of a level that is streaming in under a budget, until they are on the roster.
    pub(super) arriving: vec::IntoIter<Loaded<A>>,
    /// The directory of a level that has no actor left. Freeing it is spread over ticks too.
    pub(super) leftover_names: hash_map::IntoIter<String, Handle<A>>,
}

pub(super) type Records<A> = HashMap<LevelId, Record<A>>;

pub(super) struct Levels<A: Actor> {
    /// Every level that is loaded or is being unloaded.
    records: Records<A>,
    /// For the `post_load` of a saved actor. That of a level which the world has travelled away from
    /// stays, for as long as the next map keeps one of its actors. Empty ones are left out.
    pub(super) directories: HashMap<LevelId, Directory<A>>,
    /// The levels that have a pass. It has room for all.
    queue: VecDeque<LevelId>,
    /// How many at the front of the queue have yet to have their turn in this tick.
    due: usize,
}

impl<A: Actor> Levels<A> {
    pub(super) fn new() -> Self {
        Self {
            records: HashMap::new(),
            directories: HashMap::new(),
            queue: VecDeque::new(),
            due: 0,
        }
    }

    /// Makes room for one more level and its directory.
    pub(super) fn reserve(&mut self) -> Result<(), Error> {
        let unqueued = self.records.len() - self.queue.len();
        (self.records.try_reserve(1))
            .and_then(|()| self.directories.try_reserve(1))
            .and_then(|()| self.queue.try_reserve(unqueued + 1))
            .map_err(Error::out_of_memory)
    }

    /// Adds a level that is shown or hidden, and has no member yet. There must be room for it.
    pub(super) fn insert(&mut self, level: LevelId, state: LevelState) -> &mut Record<A> {
        self.records.entry(level).or_insert(Record {
            members: Members::default(),
            state,
            pass: None,
            budget: None,
            requests: 0,
            arriving: vec::IntoIter::default(),
            leftover_names: hash_map::IntoIter::default(),
        })
    }

    /// There must be room for it.
    pub(super) fn keep_directory(&mut self, level: LevelId, directory: Directory<A>) {
        if !directory.0.is_empty() {
            self.directories.insert(level, directory);
        }
    }

    pub(super) fn get(&self, level: LevelId) -> Option<&Record<A>> {
        self.records.get(&level)
    }

    pub(super) fn get_mut(&mut self, level: LevelId) -> Option<&mut Record<A>> {
        self.records.get_mut(&level)
    }

    /// Every level, in no order.
    pub(super) fn states(&self) -> impl Iterator<Item = (LevelId, LevelState)> {
        self.records.iter().map(|(&id, record)| (id, record.state))
    }

    pub(super) fn all_members(&mut self) -> impl Iterator<Item = &mut Members> {
        self.records.values_mut().map(|record| &mut record.members)
    }

    /// Forgets every level, but not its directory. This drops the actors that had yet to arrive.
    pub(super) fn clear(&mut self) {
        self.queue.clear();
        self.due = 0;
        self.records.clear();
    }

    /// Sets a level on its way to being shown, hidden or unloaded, unless it is there already. If it
    /// is on that way, it goes on from where it is.
    pub(super) fn request(&mut self, level: LevelId, way: LevelState, budget: Option<Budget>) {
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
        if record.pass.is_none() {
            self.queue.push_back(level);
        }
        if record.state != way {
            (record.state, record.pass) = (way, Some(pass));
            record.members.rewind();
        }
        record.budget = budget;
        record.requests += 1;
    }

    /// Notes that a level's last pass is over. An unloaded one is forgotten.
    pub(super) fn finish(&mut self, level: LevelId) {
        if let Some(place) = self.queue.iter().position(|&queued| queued == level) {
            self.queue.remove(place);
            self.due -= usize::from(place < self.due);
        }
        let Some(record) = self.records.get_mut(&level) else {
            return;
        };
        record.pass = None;
        match record.state {
            LevelState::Showing => record.state = LevelState::Shown,
            LevelState::Hiding => record.state = LevelState::Hidden,
            _ => drop(self.records.remove(&level)),
        }
    }

    /// Gives each level that has a pass now one turn, which [`next_turn`](Self::next_turn) hands out.
    pub(super) fn start_turns(&mut self) {
        self.due = self.queue.len();
    }

    pub(super) fn next_turn(&mut self) -> Option<LevelId> {
        self.due = self.due.checked_sub(1)?;
        self.queue.rotate_left(1);
        self.queue.back().copied()
    }
}
