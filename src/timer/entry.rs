//! What the inboxes and the agenda carry.

use crate::raw::{INDEX_LIMIT, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A lifespan that was set before its object was published. The index is a slot's.
    Original = 0,
    /// A lifespan that was set on a live object.
    Reset = 1,
    /// The index is a record's.
    Invoke = 2,
}

/// Names one timer: a kind, an index and a stamp.
///
/// In a notice, and in an `Original` entry, the stamp is the generation of the object or of the
/// invoke's id. The other kinds can be set again, and so may have several entries, even with one
/// deadline. In those the stamp is a serial number, and only the latest can fire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Timer(pub(super) u64);

impl Timer {
    #[inline]
    pub(super) const fn new(kind: Kind, key: Key) -> Self {
        Self(key.to_bits() | (kind as u64 * INDEX_LIMIT as u64))
    }

    #[inline]
    pub(super) const fn kind(self) -> Kind {
        match self.0 as u32 / INDEX_LIMIT {
            0 => Kind::Original,
            1 => Kind::Reset,
            _ => Kind::Invoke,
        }
    }

    #[inline]
    pub(super) const fn index(self) -> u32 {
        self.0 as u32 % INDEX_LIMIT
    }

    #[inline]
    pub(super) const fn stamp(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub(super) const fn with_stamp(self, stamp: u32) -> Self {
        Self((stamp as u64) << 32 | self.0 as u32 as u64)
    }

    /// For a timer whose stamp is a generation.
    #[inline]
    pub(super) const fn key(self) -> Key {
        Key::new(self.index(), self.stamp())
    }
}

/// A reminder to look at a timer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub(super) deadline: u64,
    pub(super) timer: Timer,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_gives_back_its_parts() {
        for kind in [Kind::Original, Kind::Reset, Kind::Invoke] {
            for key in [Key::new(0, 1), Key::new(INDEX_LIMIT - 1, u32::MAX)] {
                let timer = Timer::new(kind, key);
                assert_eq!((timer.kind(), timer.key()), (kind, key));
                let timer = timer.with_stamp(0);
                assert_eq!((timer.kind(), timer.index()), (kind, key.index()));
                assert_eq!(timer.stamp(), 0);
            }
        }
    }
}
