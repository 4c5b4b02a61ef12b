//! The logical state of a pool's slots, which is what a snapshot keeps of a store.

use super::word::Phase;

/// What a slot is, apart from where it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Vacant,
    /// Vacant, and never to be used again.
    WornOut,
    Idle,
    Live,
    /// Pending, and owed `on_release` for this reason.
    Released,
    Expired,
    /// Pending, and owed only `ready`.
    Gated,
    /// Pending, and owed no hook.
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

    /// `None` if it is live.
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

/// An image is *valid* if each generation is one that a word can have, and the lists are as their comments say.
#[derive(Clone)]
pub(crate) struct Image<T> {
    pub(crate) first_generation: u32,
    pub(crate) slots: Vec<SavedSlot>,
    /// How many slots follow those, all idle and in the first generation.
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

    /// Any slot. Those beyond the last have never been used.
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

    /// Gives equal pools equal images: drops the slots at the end that say nothing.
    pub(crate) fn compact(&mut self) {
        let generation = self.first_generation;
        let is = |status| move |slot: &mut SavedSlot| *slot == SavedSlot { generation, status };
        while self.untouched == 0 && self.slots.pop_if(is(Status::Vacant)).is_some() {}
        while self.slots.pop_if(is(Status::Idle)).is_some() {
            self.untouched += 1;
        }
    }
}
