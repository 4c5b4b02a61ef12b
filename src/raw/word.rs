//! A slot's state word.
//!
//! ```text
//!  31                4   3     2      1   0
//! ┌───────────────────┬─────┬───────┬────────┐
//! │    generation     │  0  │invokes│lifespan│   live
//! ├───────────────────┼─────┼───────┴────────┤
//! │    generation     │  1  │     phase      │   not live
//! └───────────────────┴─────┴────────────────┘
//! ```
//!
//! The lifespan shares the word with the live bit, so that one compare-and-swap decides between an
//! expiry, a release and a cancel. It is 32 bits wide because every pass over the pool reads it.

use std::hint;
use std::num::NonZeroU64;

use super::key::Key;
use super::skipped::Uses;
use crate::raw::util::scramble;
use crate::state::{EndReason, State};

const LIFESPAN: u32 = 0b0011;
const INVOKES: u32 = 0b0100;
const PHASE: u32 = 0b0111;
/// The bit that is clear in a live slot's word. Programs in C and C++ have it compiled in.
pub const NOT_LIVE: u32 = 0b1000;
/// Where the generation starts in a word. Programs in C and C++ have this compiled in too.
pub const GENERATION_SHIFT: u32 = 4;

/// Generations run from 1 to this, and then wrap round to 1.
pub(crate) const MAX_GENERATION: u32 = u32::MAX >> GENERATION_SHIFT;

/// The state of a slot that is not live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It holds no object. With generation 0 it is *worn out*, and is never used again.
    Vacant = 0,
    /// Idle, or leased by someone who has not asked for the handle. The two look alike because
    /// acquiring does not write the word.
    Idle = 1,
    /// Leased, and its handle is known.
    Reserved = 2,
    /// Pending, with `on_release` still to run. This and the next two differ in the reason that it
    /// will be given.
    Released = 3,
    Expired = 4,
    Closed = 5,
    /// Pending: `on_release` has run, and `ready` has said no.
    Gated = 6,
    /// Pending, with no hook to run: a duplicate's blank stand-in for a pending object, or a slot
    /// of a by-value pool whose value has been dropped or removed.
    Spent = 7,
}

/// Why a live object ends. It is [`EndReason`] without `Returned`, which only a lease can have.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Released,
    Expired,
    Closed,
}

impl Phase {
    #[inline]
    pub(crate) const fn after(ending: Ending) -> Self {
        match ending {
            Ending::Released => Self::Released,
            Ending::Expired => Self::Expired,
            Ending::Closed => Self::Closed,
        }
    }

    /// The reason to give `on_release`, if that has yet to run.
    pub(crate) const fn reason(self) -> Option<EndReason> {
        match self {
            Self::Released => Some(EndReason::Released),
            Self::Expired => Some(EndReason::Expired),
            Self::Closed => Some(EndReason::Closed),
            _ => None,
        }
    }
}

/// The state of a live object's lifespan. The timer layer gives these their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifespan {
    None = 0,
    /// It was set before the object was published, and has not been touched since.
    Original = 1,
    /// It was set on a live object.
    Reset = 2,
    /// As `Reset`, and the driver is about to expire it unless the word changes.
    Expiring = 3,
}

/// The value of a slot's state word. Its generation is 0 only if the slot is worn out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word(pub(in crate::raw) u32);

impl Word {
    pub(crate) const WORN_OUT: Self = Self(NOT_LIVE | Phase::Vacant as u32);

    #[inline]
    pub(crate) const fn new(generation: u32, phase: Phase) -> Self {
        debug_assert!(matches!(generation, 1..=MAX_GENERATION));
        Self(generation << GENERATION_SHIFT | NOT_LIVE | phase as u32)
    }

    #[inline]
    pub(crate) const fn generation(self) -> u32 {
        self.0 >> GENERATION_SHIFT
    }

    /// The key of the occupant, if this is the word of slot `index`.
    #[inline]
    pub(crate) const fn key(self, index: u32) -> Key {
        Key::new(index, self.generation())
    }

    /// As [`key`](Self::key), without a test for 0.
    ///
    /// # Safety
    ///
    /// The slot must not be worn out.
    #[inline]
    pub(crate) const unsafe fn key_unchecked(self, index: u32) -> Key {
        let bits = (self.generation() as u64) << 32 | index as u64;
        // SAFETY: only a slot that is worn out has generation 0.
        Key::from_bits(unsafe { NonZeroU64::new_unchecked(bits) })
    }

    #[inline]
    pub(crate) const fn is_live(self) -> bool {
        self.0 & NOT_LIVE == 0
    }

    /// For the word of `key`'s slot: whether the object that `key` names is live.
    ///
    /// One comparison tests both the generation and the live bit. In a word, the bit below the
    /// generation is `NOT_LIVE`. In a key it is the top bit of the index, which is 0 for any slot
    /// that exists. All 32 bits of the key's generation are compared, so a forged one that is too
    /// wide for a word matches nothing.
    #[inline]
    pub(crate) const fn is_live_as(self, key: Key) -> bool {
        (self.0 >> (GENERATION_SHIFT - 1)) as u64 == key.to_bits() >> (u32::BITS - 1)
    }

    /// Whether it is live in `generation`, which is one that a slot can have, and has its original lifespan.
    #[inline]
    pub(crate) const fn is_original_in(self, generation: u32) -> bool {
        self.0 & !INVOKES == generation << GENERATION_SHIFT | Lifespan::Original as u32
    }

    /// `None` if it is live.
    #[inline]
    pub(crate) const fn phase(self) -> Option<Phase> {
        if self.is_live() {
            return None;
        }
        Some(match self.0 & PHASE {
            0 => Phase::Vacant,
            1 => Phase::Idle,
            2 => Phase::Reserved,
            3 => Phase::Released,
            4 => Phase::Expired,
            5 => Phase::Closed,
            6 => Phase::Gated,
            _ => Phase::Spent,
        })
    }

    #[inline]
    pub(crate) const fn with_phase(self, phase: Phase) -> Self {
        Self(self.0 & !PHASE | NOT_LIVE | phase as u32)
    }

    #[inline]
    pub(crate) const fn published(self, lifespan: Lifespan) -> Self {
        Self(self.0 & !(NOT_LIVE | PHASE) | lifespan as u32)
    }

    /// For a live word.
    #[inline]
    pub(crate) const fn lifespan(self) -> Lifespan {
        match self.0 & LIFESPAN {
            0 => Lifespan::None,
            1 => Lifespan::Original,
            2 => Lifespan::Reset,
            _ => Lifespan::Expiring,
        }
    }

    #[inline]
    pub(crate) const fn with_lifespan(self, lifespan: Lifespan) -> Self {
        Self(self.0 & !LIFESPAN | lifespan as u32)
    }

    /// For a live word: whether this occupant has ever had an invoke.
    #[inline]
    pub(crate) const fn has_invokes(self) -> bool {
        self.0 & INVOKES != 0
    }

    #[inline]
    pub(crate) const fn with_invokes(self) -> Self {
        Self(self.0 | INVOKES)
    }

    /// For a live word: whether the timer layer needs to hear of its end.
    #[inline]
    pub(crate) const fn has_timers(self) -> bool {
        self.0 & (INVOKES | LIFESPAN) != 0
    }

    /// Whether it is live, and has a lifespan.
    #[inline]
    pub(crate) const fn has_lifespan(self) -> bool {
        self.is_live() & (self.0 & LIFESPAN != 0)
    }

    /// The word of the slot's next generation, in `phase`. It is `None` if the slot wears out
    /// instead, which it does when it would come back to the pool's `first` generation.
    #[inline]
    pub(crate) const fn next(self, first: u32, phase: Phase) -> Option<Self> {
        let mut next = (self.0 | NOT_LIVE | PHASE).wrapping_add(1);
        if next == 0 {
            hint::cold_path();
            next = 1 << GENERATION_SHIFT;
        }
        match next == first << GENERATION_SHIFT {
            true => None,
            false => Some(Self(next | NOT_LIVE | phase as u32)),
        }
    }

    /// For a word that is not live: the idle one of the [next](Self::next) generation, unless the
    /// slot wears out or has lost its object.
    #[inline]
    pub(crate) const fn renewed(self, first: u32) -> Option<Self> {
        match self.0 & PHASE == Phase::Vacant as u32 {
            true => None,
            false => self.next(first, Phase::Idle),
        }
    }

    pub(crate) const fn state_of(self, key: Key) -> State {
        if self.generation() != key.generation() {
            return State::Gone;
        }
        match self.phase() {
            None => State::Live,
            Some(Phase::Vacant | Phase::Idle) => State::Gone,
            Some(Phase::Reserved) => State::Reserved,
            Some(_) => State::PendingKill,
        }
    }
}

/// Where a pool's generations start: a hash of its salt, so that close salts start far apart.
pub(crate) const fn first_generation(salt: u32) -> u32 {
    (scramble(salt as u64 + 1) >> 32) as u32 % MAX_GENERATION + 1
}

/// How many uses slot or timer record `index` skips at its start, which is under 2²⁷.
///
/// A double keeps a handle's generation and rounds its index by up to 2⁹. Neighbours within that
/// distance start over 2¹⁶ uses apart, so the rounded handle misses.
pub(crate) const fn head_start(index: u32) -> u32 {
    index.wrapping_mul(0x9e37_79b9) >> 5
}

/// The word of a slot that has never had a handle, and has skipped `uses` after its head start.
pub(crate) const fn initial_word(first: u32, index: u32, uses: u32, phase: Phase) -> Word {
    let generation = (first - 1 + head_start(index) + uses) % MAX_GENERATION + 1;
    Word::new(generation, phase)
}

/// The inverse of [`initial_word`], for a slot that is not worn out.
pub(crate) const fn uses_of(first: u32, index: u32, word: Word) -> Uses {
    let from_first = (word.generation() + MAX_GENERATION - first) % MAX_GENERATION;
    from_first.cast_signed() - head_start(index).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_do_not_disturb_each_other() {
        for generation in [1, 0x555_5555, MAX_GENERATION] {
            let key = Key::new(0, generation);
            for low in 0..8 {
                let dead = Word(generation << GENERATION_SHIFT | NOT_LIVE | low);
                assert_eq!(dead.phase().map(|p| Word::new(generation, p)), Some(dead));
                assert!(!dead.is_live() && !dead.is_live_as(key));

                let live = dead.published(Lifespan::None);
                assert!(live.is_live_as(key) && !live.has_timers());
                let timed = live.with_invokes().with_lifespan(Lifespan::Expiring);
                assert!(timed.is_live_as(key) && timed.has_invokes());
                assert_eq!(timed.lifespan(), Lifespan::Expiring);
                assert_eq!(timed.with_phase(Phase::Idle), dead.with_phase(Phase::Idle));
            }
        }
    }

    #[test]
    fn every_bit_of_a_generation_counts() {
        let live = Word::new(5, Phase::Idle).published(Lifespan::None);
        for bit in 0..32 {
            let forged = Key::new(0, 5 ^ 1 << bit);
            assert!(!live.is_live_as(forged));
            assert_eq!(live.state_of(forged), State::Gone);
        }
    }

    #[test]
    fn generations_skip_zero_and_stop_before_the_first() {
        let next = |now, first| {
            let next = Word::new(now, Phase::Idle).next(first, Phase::Idle);
            next.map(Word::generation)
        };
        assert_eq!(next(7, 7), Some(8));
        assert_eq!(next(MAX_GENERATION, 7), Some(1));
        assert_eq!(next(6, 7), None);
        assert_eq!(next(MAX_GENERATION, 1), None);
    }

    #[test]
    fn neighbours_start_far_apart() {
        for distance in 1..=1 << 9 {
            let apart = head_start(distance);
            assert!((1 << 16..(1 << 27) - (1 << 16)).contains(&apart));
        }
    }
}
