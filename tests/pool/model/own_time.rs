//! The model of an object's own clock, for scales in quarters.

use std::time::Duration;

/// Stands for the time at which a frozen timer is due.
pub const NEVER: Duration = Duration::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OwnClock {
    pub quarters: u32,
    pub until: Duration,
    /// A time of the pool's, and the object's at that moment.
    pub since: Duration,
    pub own: Duration,
}

impl OwnClock {
    pub const NORMAL: Self = Self {
        quarters: 4,
        until: NEVER,
        since: Duration::ZERO,
        own: Duration::ZERO,
    };

    /// The scale and its end, as they are at `now`.
    pub fn setting(self, now: Duration) -> (u32, Duration) {
        match now < self.until && self.quarters != 4 {
            true => (self.quarters, self.until),
            false => (4, NEVER),
        }
    }

    pub fn at(self, time: Duration) -> Duration {
        let scaled = time.min(self.until).saturating_sub(self.since);
        self.own + scaled * self.quarters / 4 + time.saturating_sub(self.until)
    }

    /// When it reaches `deadline` while it runs, found by bisection.
    pub fn due(self, deadline: Duration) -> Duration {
        let start = if self.quarters == 0 {
            self.until
        } else {
            self.since
        };
        if start == NEVER {
            return NEVER;
        }
        if self.quarters > 0 && deadline < self.own {
            return self.since.saturating_sub(self.own - deadline);
        }
        let (mut low, mut high) = (start, start + deadline * 4);
        while low < high {
            let middle = low + (high - low) / 2;
            match self.at(middle) < deadline {
                true => low = middle + Duration::from_nanos(1),
                false => high = middle,
            }
        }
        low
    }
}
