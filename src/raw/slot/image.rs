//! The logical state of a pool's slots, which is what a snapshot keeps of a store.

use super::word::Phase;

/// A slot's state, without regard to which container it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Vacant,
    /// Vacant, and never to be used again.
    WornOut,
    Idle,
    Live,
    /// Pending after a release, with `on_release` still to run.
    Released,
    /// The same after an expiry.
    Expired,
    /// Pending, with only `ready` still to pass.
    Gated,
    /// Pending, with no hook to run.
    Spent,
}

impl Status {
    /// Whether the image has its object.
    #[inline]
    pub(crate) fn has_object(self) -> bool {
        matches!(
            self,
            Self::Live | Self::Released | Self::Expired | Self::Gated
        )
    }

    /// The phase in the word of such a slot, or `None` if it is live.
    #[inline]
    pub(in crate::raw) fn phase(self) -> Option<Phase> {
        Some(match self {
            Self::Live => return None,
            Self::Vacant | Self::WornOut => Phase::Vacant,
            Self::Idle => Phase::Idle,
            Self::Released => Phase::Released,
            Self::Expired => Phase::Expired,
            Self::Gated => Phase::Gated,
            Self::Spent => Phase::Spent,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SavedSlot {
    pub(crate) generation: u32,
    pub(crate) status: Status,
}

/// A saved store. It is *valid* if each generation is one that a word can have, and the fields
/// agree with each other as their comments say.
#[derive(Clone)]
pub(crate) struct Image<T> {
    pub(crate) first_generation: u32,
    pub(crate) slots: Vec<SavedSlot>,
    /// How many more slots there are after `slots`. They are all idle and in the first generation,
    /// and so need no entry.
    pub(crate) untouched: u32,
    /// One for each slot that [has one](Status::has_object), in the order of the slots.
    pub(crate) objects: Vec<T>,
    /// Each pending slot once, in the order in which they are to be reclaimed.
    pub(crate) pending: Vec<u32>,
    /// How many objects the pool may create even if growth is off.
    pub(crate) replaceable: u32,
}

impl<T> Image<T> {
    pub(crate) fn empty(first_generation: u32) -> Self {
        Self {
            first_generation,
            slots: Vec::new(),
            untouched: 0,
            objects: Vec::new(),
            pending: Vec::new(),
            replaceable: 0,
        }
    }

    /// The number of slots.
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.slots.len() as u32 + self.untouched
    }

    /// The slot at any index. One beyond the last is vacant, and has never been used.
    #[inline]
    pub(crate) fn slot(&self, index: u32) -> SavedSlot {
        (self.slots.get(index as usize).copied()).unwrap_or_else(|| SavedSlot {
            generation: self.first_generation,
            status: match index < self.len() {
                true => Status::Idle,
                false => Status::Vacant,
            },
        })
    }

    /// Whether a slot holds no object, not even an idle one.
    pub(crate) fn is_vacant(&self, index: u32) -> bool {
        self.slot(index).status.phase() == Some(Phase::Vacant)
    }

    /// Puts the image in its canonical form, so that equal pools have equal images. Trailing slots
    /// in the first generation are dropped if they are vacant, and counted in `untouched` if they
    /// are idle.
    pub(crate) fn compact(&mut self) {
        let generation = self.first_generation;
        let is = |status| move |slot: &mut SavedSlot| *slot == SavedSlot { generation, status };
        while self.untouched == 0 && self.slots.pop_if(is(Status::Vacant)).is_some() {}
        while self.slots.pop_if(is(Status::Idle)).is_some() {
            self.untouched += 1;
        }
    }
}
