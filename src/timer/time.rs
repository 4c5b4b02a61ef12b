//! Time inside the crate: nanoseconds in 63 bits, which is about 292 years.

use std::hint;
use std::time::Duration;

/// The shortest period of a repeating timer.
///
/// It is also the shortest delay that can fire in the same `advance` in which it was set. Either
/// way, a handler that re-arms itself cannot keep `advance` from returning.
pub const MIN_PERIOD: Duration = Duration::from_nanos(MIN_NANOS);

pub(super) const MIN_NANOS: u64 = 10_000;

pub(super) const NANOS_A_SECOND: u64 = 1_000_000_000;

/// A deadline that the clock cannot reach, and a delay that leads to it.
pub(crate) const NEVER: u64 = (1 << 63) - 3;

/// Where the clock stops.
pub(crate) const END: u64 = NEVER - 1;

#[inline]
pub(super) fn nanos(duration: Duration) -> u64 {
    let exact = |seconds| seconds * NANOS_A_SECOND + u64::from(duration.subsec_nanos());
    // Up to 272 years it is short of `NEVER`.
    if duration.as_secs() >> 33 == 0 {
        return exact(duration.as_secs());
    }
    hint::cold_path();
    exact(duration.as_secs().min(NEVER.div_ceil(NANOS_A_SECOND))).min(NEVER)
}

/// Neither argument is more than [`NEVER`].
#[inline]
pub(super) fn deadline(now: u64, delay: u64) -> u64 {
    (now + delay).min(NEVER)
}

/// The inverse of [`deadline`], or 0 if it has passed.
#[inline]
pub(super) fn delay(now: u64, deadline: u64) -> u64 {
    match deadline {
        NEVER => NEVER,
        _ => deadline.saturating_sub(now),
    }
}

/// The inverse of [`nanos`].
#[inline]
pub(super) fn duration(delay: u64) -> Duration {
    match delay {
        NEVER => Duration::MAX,
        _ => Duration::from_nanos(delay),
    }
}
