//! The logical state of a pool's timers, which is what a snapshot keeps of them.

use super::entry::{Entry, Kind, Timer};
use super::lifespan::CANCELLED;
use super::records::{Repeat, SavedRecord, When};
use super::time::NEVER;
use crate::raw::Key;

/// In place of a rank, for a timer that is not in the order yet.
pub(super) const UNRANKED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct SavedLifespan {
    pub(crate) deadline: u64,
    pub(super) generation: u32,
    /// Its position in [`Image::order`]. Only saving uses it.
    pub(super) rank: u32,
}

impl SavedLifespan {
    /// Saved for a slot that has no lifespan.
    pub(crate) const NONE: Self = Self::new(CANCELLED, 0);

    #[inline]
    pub(crate) const fn new(deadline: u64, generation: u32) -> Self {
        let rank = UNRANKED;
        Self {
            deadline,
            generation,
            rank,
        }
    }

    #[inline]
    pub(crate) fn deadline(self) -> Option<u64> {
        Some(self.deadline).filter(|&deadline| deadline != CANCELLED)
    }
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

/// One of an image's timers.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// The lifespan of this slot.
    Lifespan(u32),
    /// The invoke at this position in [`Image::invokes`].
    Invoke(u32),
}

/// A pool's clock and timers, as a snapshot keeps them.
///
/// An image is *valid* if each timer belongs to a live slot, each lifespan has its slot's
/// generation, the records that are set match the invokes one to one, and no time is beyond its
/// limit.
#[derive(Clone)]
pub(crate) struct Image<E> {
    pub(crate) now: u64,
    /// What the next advance counts from. It is after `now` only if the last one was paused, or
    /// ended in a panic.
    pub(crate) target: u64,
    pub(crate) records: Vec<SavedRecord>,
    /// Indexed by slot. It may end at the last slot that has a lifespan.
    pub(crate) lifespans: Vec<SavedLifespan>,
    pub(crate) invokes: Vec<SavedInvoke<E>>,
    /// One entry for each timer that can come due. Of those with equal deadlines, the first here
    /// fires first. An entry whose deadline is [`NEVER`] or later is a *gap*, and is skipped.
    ///
    /// A lifespan's entry can go in the agenda as it is. The index in an invoke's entry is its
    /// position in `invokes`, and not its record.
    pub(super) order: Vec<Entry>,
    /// For each record, its invoke's position in `invokes` and in `order`. This field and those
    /// below are scratch space for ranking, kept so that the next snapshot need not allocate.
    pub(super) by_record: Vec<(u32, u32)>,
    /// The address of each inbox, and how many notices it had when saving began.
    pub(super) notices: Vec<(usize, usize)>,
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
            by_record: Vec::new(),
            notices: Vec::new(),
            sorted: Vec::new(),
        }
    }
}

impl<E> Image<E> {
    /// `None` for an invoke that is paused, or a slot without a lifespan.
    #[inline]
    pub(crate) fn deadline(&self, place: Place) -> Option<u64> {
        match place {
            Place::Lifespan(slot) => self.lifespans[slot as usize].deadline(),
            Place::Invoke(position) => match self.invokes[position as usize].when {
                When::At(deadline) => Some(deadline),
                _ => None,
            },
        }
    }

    /// Every timer: the lifespans by slot, and then the invokes.
    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        let lifespans = (0..).zip(&self.lifespans);
        let lifespans = lifespans.filter_map(|(slot, it)| it.deadline().map(|_| slot));
        let invokes = (0..self.invokes.len() as u32).map(Place::Invoke);
        lifespans.map(Place::Lifespan).chain(invokes)
    }

    /// The timers that can come due, with ties in their order.
    #[cfg(feature = "serde")]
    pub(crate) fn in_order(&self) -> impl Iterator<Item = Place> {
        let entries = self.order.iter().filter(|entry| entry.deadline < NEVER);
        entries.map(|Entry { timer, .. }| match timer.kind() {
            Kind::Invoke => Place::Invoke(timer.index()),
            _ => Place::Lifespan(timer.index()),
        })
    }

    /// Puts a timer last in the order, or a gap if it cannot come due.
    pub(crate) fn put_last(&mut self, place: Place) {
        let deadline = self.deadline(place).unwrap_or(NEVER);
        let timer = match place {
            Place::Lifespan(slot) => {
                let generation = self.lifespans[slot as usize].generation;
                Timer::new(Kind::Original, Key::new(slot, generation))
            }
            Place::Invoke(position) => Timer::new(Kind::Invoke, Key::new(position, 1)),
        };
        self.order.push(Entry { deadline, timer });
    }
}
