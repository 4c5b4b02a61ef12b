//! An index with a generation: the untyped inside of a handle or a timer id.

use std::fmt;
use std::num::NonZeroU64;

/// Names one occupant of one slot. Any value may come from a user, so none is trusted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(NonZeroU64);

impl Key {
    /// `generation` must not be 0. If it and `index` both are, the result is a key that names
    /// nothing.
    #[inline]
    pub(crate) const fn new(index: u32, generation: u32) -> Self {
        match NonZeroU64::new((generation as u64) << 32 | index as u64) {
            Some(bits) => Self(bits),
            None => Self(NonZeroU64::MAX),
        }
    }

    #[inline]
    pub(crate) const fn from_bits(bits: NonZeroU64) -> Self {
        Self(bits)
    }

    #[inline]
    pub(crate) const fn to_bits(self) -> u64 {
        self.0.get()
    }

    #[inline]
    pub(crate) const fn index(self) -> u32 {
        self.to_bits() as u32
    }

    #[inline]
    pub(crate) const fn generation(self) -> u32 {
        (self.to_bits() >> 32) as u32
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{:x}", self.index(), self.generation())
    }
}
