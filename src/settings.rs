//! Plain values that tell a pool how to behave.

use std::time::Duration;

use crate::error::Error;

/// The most objects that one pool can hold at once.
pub const MAX_OBJECTS: usize = 1_000_000_000;

/// How many objects a pool creates when none is idle. It never goes past `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Growth {
    /// None, except to replace an object that the pool itself had to drop.
    ///
    /// This needs `max`, because in a pool without one a call may have several idle objects in hand.
    Off,
    /// This many. The default is `Step(1)`, under which a pool of 32 objects or more with no `max`
    /// may also grow by a 32nd rather than reclaim one object at a time.
    Step(usize),
    /// Enough to multiply the capacity by this, rounded up, and at least one.
    Factor(f64),
}

impl Default for Growth {
    fn default() -> Self {
        Self::Step(1)
    }
}

impl Growth {
    /// Checks the setting and packs it into a word that threads can swap.
    ///
    /// The bits of any float above 1 are greater than any valid step, so no tag is needed.
    pub(crate) fn to_bits(self, capped: bool) -> Result<u64, Error> {
        match self {
            Self::Off if capped => Ok(0),
            Self::Off => Err(Error::GrowthOffWithoutMax),
            Self::Step(step @ 1..=MAX_OBJECTS) => Ok(step as u64),
            Self::Step(_) => Err(Error::InvalidGrowthStep),
            Self::Factor(factor) if factor > 1.0 && factor.is_finite() => Ok(factor.to_bits()),
            Self::Factor(_) => Err(Error::InvalidGrowthFactor),
        }
    }

    pub(crate) fn from_bits(bits: u64) -> Self {
        match usize::try_from(bits) {
            Ok(0) => Self::Off,
            Ok(step @ ..=MAX_OBJECTS) => Self::Step(step),
            _ => Self::Factor(f64::from_bits(bits)),
        }
    }

    /// How many objects to create, at least one, in a pool that holds `capacity`.
    pub(crate) fn increment(self, capacity: usize) -> usize {
        match self {
            Self::Off => 1,
            Self::Step(step) => step,
            Self::Factor(factor) => {
                // The product is nudged down so that 50 × 1.1 rounds up to 55, not to 56.
                let target = (capacity as f64 * factor * (1.0 - 2.0 * f64::EPSILON)).ceil();
                (target as usize).saturating_sub(capacity).max(1)
            }
        }
    }
}

/// Who turns released objects back into idle ones, and so where `on_release` runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reclaim {
    /// [`collect`](crate::Pool::collect) does, and so does any thread that needs an object.
    #[default]
    OnDemand,
    /// Only [`collect`](crate::Pool::collect) and [`collect_within`](crate::Pool::collect_within)
    /// do.
    Manual,
}

/// A limit on the work of one [`collect_within`](crate::Pool::collect_within).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Budget {
    pub(crate) objects: usize,
    pub(crate) time: Option<Duration>,
}

impl Budget {
    /// No limit, as in [`collect`](crate::Pool::collect).
    pub(crate) const UNLIMITED: Self = Self::objects(usize::MAX);

    /// Reclaims at most `count` objects. Objects that are not `ready` do not count.
    ///
    /// A collection always makes progress, so 0 acts as 1.
    #[must_use]
    pub const fn objects(count: usize) -> Self {
        Self {
            objects: if count == 0 { 1 } else { count },
            time: None,
        }
    }

    /// Stops once `limit` of real time has passed, but not before some work is done.
    ///
    /// The clock is read after each object if the pool is deterministic, or reclaiming runs a hook
    /// or a destructor. Otherwise it is read after every 64. A target without a system clock, such
    /// as `wasm32-unknown-unknown`, panics when the budget is used.
    #[must_use]
    pub const fn time(limit: Duration) -> Self {
        Self {
            objects: usize::MAX,
            time: Some(limit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_survives_packing() {
        for growth in [
            Growth::Off,
            Growth::Step(1),
            Growth::Step(MAX_OBJECTS),
            Growth::Factor(1.0 + f64::EPSILON),
            Growth::Factor(f64::MAX),
        ] {
            assert_eq!(growth.to_bits(true).map(Growth::from_bits), Ok(growth));
        }
    }

    #[test]
    fn a_factor_rounds_up_as_in_decimal() {
        for percent in 101..=300_usize {
            let growth = Growth::Factor(percent as f64 / 100.0);
            for capacity in 0..500 {
                let expected = (capacity * percent).div_ceil(100) - capacity;
                assert_eq!(growth.increment(capacity), expected.max(1));
            }
        }
    }
}
