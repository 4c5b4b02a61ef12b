//! What the outboxes and the wheel carry.

use crate::raw::Key;
use crate::raw::util::set::INDEX_LIMIT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A lifespan that was set before its object was published. The index is a slot's, and the stamp
    /// that object's generation.
    Original = 0,
    /// A lifespan that was set on a live object. The index is a slot's.
    Reset = 1,
    /// The index is a record's.
    Invoke = 2,
    /// Only a notice: the pace of an object has changed. The index is a slot's.
    Pace = 3,
}

/// A reminder to look at a timer: a deadline, a kind, an index and a stamp.
///
/// A timer that is set again gets a new entry, which may even have the same deadline. So the stamp
/// of a `Reset` or an `Invoke` is a serial number, and only the latest can fire.
///
/// A notice is most often a finished entry. But only the driver gives out later serial numbers, so
/// the notice of a timer that is set again is [unfinished](Self::unfinished).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub(crate) deadline: u64,
    timer: u64,
}

impl Entry {
    /// The deadline of an unfinished notice. It is later than any other.
    pub(super) const UNKNOWN: u64 = u64::MAX;

    #[inline]
    pub(crate) const fn new(deadline: u64, kind: Kind, index: u32, stamp: u32) -> Self {
        let timer = (stamp as u64) << 32 | (index + kind as u32 * INDEX_LIMIT) as u64;
        Self { deadline, timer }
    }

    /// The entry of an original lifespan.
    #[inline]
    pub(crate) const fn original(deadline: u64, object: Key) -> Self {
        let timer = object.to_bits();
        Self { deadline, timer }
    }

    /// Tells the driver to look up the deadline of the object or the invoke that `key` names.
    pub(super) const fn unfinished(kind: Kind, key: Key) -> Self {
        Self::new(Self::UNKNOWN, kind, key.index(), key.generation())
    }

    #[inline]
    pub(crate) const fn kind(self) -> Kind {
        match self.timer as u32 / INDEX_LIMIT {
            0 => Kind::Original,
            1 => Kind::Reset,
            2 => Kind::Invoke,
            _ => Kind::Pace,
        }
    }

    #[inline]
    pub(crate) const fn index(self) -> u32 {
        self.timer as u32 % INDEX_LIMIT
    }

    #[inline]
    pub(super) const fn stamp(self) -> u32 {
        (self.timer >> 32) as u32
    }

    /// For an entry whose stamp is a generation.
    #[inline]
    pub(super) const fn key(self) -> Key {
        Key::new(self.index(), self.stamp())
    }

    #[inline]
    pub(super) const fn at(self, deadline: u64) -> Self {
        Self { deadline, ..self }
    }
}
