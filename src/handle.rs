use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU64;

use crate::raw::Key;

/// Names one object for the length of one use.
///
/// Once that use is over the handle is *stale*, and stays so for ever: every call treats it as a
/// miss, however often the object's slot is reused. A pool with another
/// [salt](crate::Builder::salt) also treats it as a miss, except for about one chance in 2²⁸, and
/// even then it is memory-safe.
///
/// It is 8 bytes, and so is an `Option` of it. With the `serde` feature it is written as text such as
/// `"7vf70c408"` in a human-readable format, and otherwise as its [bits](Self::to_bits).
///
/// ```
/// use bandolier::{Handle, Pool};
///
/// let pool = Pool::builder(|| 0_u32).max(1).build()?;
/// let old = pool.spawn(|n| *n = 1)?;
/// pool.release(old);
///
/// let new = pool.spawn(|n| *n = 2)?;
/// assert_eq!(new.index(), old.index());
/// assert_eq!(pool.pin().get(old), None);
/// assert_eq!(Handle::from_bits(new.to_bits()), Some(new));
/// # Ok::<(), bandolier::Error>(())
/// ```
#[repr(transparent)]
pub struct Handle<T> {
    pub(crate) key: Key,
    object: PhantomData<fn() -> T>,
}

impl<T> Handle<T> {
    #[inline]
    pub(crate) const fn new(key: Key) -> Self {
        let object = PhantomData;
        Self { key, object }
    }

    /// The object's slot, for indexing tables of your own.
    ///
    /// No two objects that exist at once share an index. Indices start at 0 and are nearly dense:
    /// each thread that grows the pool may set aside a block of 64 slots, which leaves a gap. Grow
    /// your tables on demand, since an index may exceed the pool's `max`: a slot is replaced after
    /// 2²⁷ to 2²⁸ uses, and a spawn skips those that a racing call is moving.
    #[inline]
    #[must_use]
    pub const fn index(self) -> usize {
        self.key.index() as usize
    }

    /// The handle as an opaque number, which is never 0. It means something only to its pool and
    /// that pool's copies.
    ///
    /// Keep all 64 bits. A handle or timer id that a double has rounded misses, unless two slots have
    /// by chance come to the same generation. They start over 65,000 uses apart, except in a pool that
    /// was loaded from a save of version 0.2.
    #[inline]
    #[must_use]
    pub const fn to_bits(self) -> u64 {
        self.key.to_bits()
    }

    /// The inverse of [`to_bits`](Self::to_bits), or `None` for 0. Any other number is safe to use.
    #[inline]
    #[must_use]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU64::new(bits) {
            Some(bits) => Some(Self::new(Key::from_bits(bits))),
            None => None,
        }
    }
}

// Derives would ask the same of `T`.

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> Eq for Handle<T> {}

impl<T> PartialOrd for Handle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The order is that of the bits, and has no other meaning.
impl<T> Ord for Handle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.key).finish()
    }
}

/// Names one invoke. Like a [`Handle`], it never names a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct TimerId(pub(crate) Key);

impl TimerId {
    /// The id as an opaque number, which is never 0.
    #[inline]
    #[must_use]
    pub const fn to_bits(self) -> u64 {
        self.0.to_bits()
    }

    /// The inverse of [`to_bits`](Self::to_bits), or `None` for 0. Any other number is safe to use.
    #[inline]
    #[must_use]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU64::new(bits) {
            Some(bits) => Some(Self(Key::from_bits(bits))),
            None => None,
        }
    }
}
