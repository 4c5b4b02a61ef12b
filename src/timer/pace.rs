//! An object's own time, as a function of the pool's. It is integer and exactly rounded arithmetic, so it gives
//! the same deadlines on every platform.

use super::time::{self, END, MIN_NANOS, NEVER};

/// A higher scale runs at this one, so that an object's clock does not reach its end at once.
const FASTEST: f32 = (1 << 20) as f32;

/// A scale that is the nearest `f32` to a whole number of these parts runs at exactly that.
const PARTS: u32 = 30_000;

/// From `anchor` on the pool's clock, the object's clock runs at `scale` until `until`, and then at 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace {
    /// It is finite, and not negative.
    pub(crate) scale: f32,
    /// Whether the clock stands still whatever the scale is, as that of a hidden actor does.
    pub(crate) is_held: bool,
    pub(crate) until: u64,
    pub(crate) anchor: u64,
    /// The object's time at `anchor`.
    pub(crate) own: u64,
}

impl Pace {
    /// That of an object whose time has never been scaled, and so is the pool's.
    pub(crate) const NORMAL: Self = Self {
        scale: 1.0,
        is_held: false,
        until: NEVER,
        anchor: 0,
        own: 0,
    };

    pub(crate) fn is_valid_scale(scale: f32) -> bool {
        scale >= 0.0 && scale.is_finite()
    }

    #[inline]
    pub(super) fn scale_at(self, time: u64) -> f32 {
        if time < self.until { self.scale } else { 1.0 }
    }

    /// The same clock from `time` on, anchored there.
    pub(super) fn from(self, time: u64) -> Self {
        Self {
            scale: self.scale_at(time),
            until: if time < self.until { self.until } else { NEVER },
            anchor: time,
            own: self.own_at(time),
            ..self
        }
    }

    /// The scale as a fraction: a numerator, a power of two to divide by, and a further divisor. It is the
    /// number that was written, such as 0.7, and not the nearest `f32`, which is a little less.
    fn ratio(self) -> (u128, u32, u128) {
        let scale = self.scale.min(FASTEST);
        let exact = f64::from(scale) * f64::from(PARTS);
        let parts = (exact + 0.5) as u64;
        if parts as f64 != exact && (parts as f64 / f64::from(PARTS)) as f32 == scale {
            return (parts.into(), 0, PARTS.into());
        }
        let bits = scale.to_bits();
        let (exponent, fraction) = (bits >> 23 & 0xff, u128::from(bits % (1 << 23)));
        match exponent {
            0 => (fraction, 149, 1),
            _ => (fraction | 1 << 23, 150 - exponent, 1),
        }
    }

    /// The object's time when the pool's is `time`, rounded down.
    pub(crate) fn own_at(self, time: u64) -> u64 {
        if self.is_held {
            return self.own;
        }
        let (knee, (numerator, shift, divisor)) = (self.until.max(self.anchor), self.ratio());
        let elapsed = u128::from(time.clamp(self.anchor, knee) - self.anchor);
        let unscaled = u128::from(self.own) + u128::from(time.saturating_sub(knee));
        let scaled = match divisor {
            1 => (elapsed * numerator).unbounded_shr(shift),
            _ => elapsed * numerator / divisor,
        };
        (unscaled + scaled).min(END.into()) as u64
    }

    /// The first time of the pool's at which the object's clock has reached `deadline` and is running.
    pub(crate) fn pool_time(self, deadline: u64) -> u64 {
        if self.is_held || deadline >= NEVER {
            return NEVER;
        }
        let knee = self.until.max(self.anchor);
        let at_knee = self.own_at(knee);
        if self.scale == 0.0 || deadline > at_knee {
            return time::deadline(knee, deadline.saturating_sub(at_knee));
        }
        let Some(left @ 1..) = deadline.checked_sub(self.own) else {
            return self.anchor.saturating_sub(self.own - deadline);
        };
        // It is reached by the knee, so this does not overflow.
        let (numerator, shift, divisor) = self.ratio();
        self.anchor + ((u128::from(left) * divisor) << shift).div_ceil(numerator) as u64
    }

    /// The object's earliest time at which a repeat that fires at the pool's `time` may fire again.
    pub(super) fn soonest_after(self, time: u64) -> u64 {
        match self.scale_at(time) > 1.0 {
            true => self.own_at(time + MIN_NANOS),
            false => 0,
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_is_due_exactly_when_the_clock_reaches_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let mut time = || rng.u64(..=END) >> rng.u32(..64);
            let (until, anchor, own, left) = (time(), time(), time(), time());
            let scale = match rng.u8(..4) {
                0 => f32::from_bits(rng.u32(..f32::INFINITY.to_bits())),
                1 => 0.0,
                2 => rng.u8(..) as f32 / 30.0,
                _ => rng.f32() * 4.0,
            };
            let pace = Pace {
                scale,
                is_held: false,
                until: if rng.bool() { until } else { NEVER },
                anchor,
                own,
            };
            let deadline = time::deadline(own, left + 1);
            match pace.pool_time(deadline) {
                NEVER => assert!(pace.own_at(END) < deadline, "{pace:?} {deadline}"),
                due => assert!(
                    pace.own_at(due - 1) < deadline && deadline <= pace.own_at(due),
                    "{pace:?} {deadline}"
                ),
            }
        }
    }

    #[test]
    fn the_normal_pace_is_the_pools() {
        for time in [0, 1, 1 << 53 | 1, END] {
            assert_eq!(Pace::NORMAL.own_at(time), time);
            assert_eq!(Pace::NORMAL.pool_time(time), time);
        }
    }
}
