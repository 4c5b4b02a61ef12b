//! The logical state of a pool's timers, which is what a snapshot keeps of them.

use super::entry::Entry;
use super::records::{Repeat, SavedRecord, When};

#[derive(Clone, Copy)]
pub(crate) struct SavedLifespan {
    pub(crate) slot: u32,
    pub(crate) deadline: u64,
}

#[derive(Clone)]
pub(crate) struct SavedInvoke<E> {
    pub(crate) slot: u32,
    pub(crate) record: u32,
    /// It is not `Over`.
    pub(crate) when: When,
    /// Whether it coalesces, and its deadline is one that an advance chose.
    pub(crate) is_on_beat: bool,
    pub(crate) repeat: Repeat,
    pub(crate) event: E,
}

/// A position in one of an image's two lists of timers.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Lifespan(u32),
    Invoke(u32),
}

/// An image is *valid* if each timer is of a live slot, no slot has two lifespans, the records that are set
/// are those of the invokes, one each, and no time is beyond its limit.
#[derive(Clone)]
pub(crate) struct Image<E> {
    pub(crate) now: u64,
    /// What the next advance counts from. It is after `now` only if the last one ended in a panic.
    pub(crate) target: u64,
    pub(crate) records: Vec<SavedRecord>,
    pub(crate) lifespans: Vec<SavedLifespan>,
    pub(crate) invokes: Vec<SavedInvoke<E>>,
    /// Each timer that is not paused, once. Of those with one deadline, the first here fires first.
    pub(crate) order: Vec<Option<Place>>,
    /// These two are kept only so that the next snapshot need not allocate.
    pub(super) ranks: Vec<u32>,
    pub(super) sorted: Vec<(u64, Entry)>,
}

impl<E> Default for Image<E> {
    fn default() -> Self {
        Self {
            now: 0,
            target: 0,
            records: Vec::new(),
            lifespans: Vec::new(),
            invokes: Vec::new(),
            order: Vec::new(),
            ranks: Vec::new(),
            sorted: Vec::new(),
        }
    }
}

impl<E> Image<E> {
    /// `None` for an invoke that is paused.
    pub(crate) fn deadline(&self, place: Place) -> Option<u64> {
        match place {
            Place::Lifespan(position) => Some(self.lifespans[position as usize].deadline),
            Place::Invoke(position) => match self.invokes[position as usize].when {
                When::At(deadline) => Some(deadline),
                _ => None,
            },
        }
    }
}
