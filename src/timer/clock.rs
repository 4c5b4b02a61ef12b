//! A pool's clock, and the time that delays count from.

use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use super::time::{self, END, NANOS_A_SECOND};
use crate::raw::util::thread;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, AtomicUsize};

const NO_TICKER: i64 = i64::MIN;

pub(crate) struct Clock {
    /// The time, in nanoseconds. Only the driver writes it, and except in a restore it only grows,
    /// so it needs no ordering.
    nanos: AtomicU64,
    /// The [`thread::mark`] of the driver, or 0. A thread only compares it with its own mark, so it
    /// needs no ordering.
    driver: AtomicUsize,
    /// Converts real time to this clock's time, or is [`NO_TICKER`]. A ticker that keeps up has
    /// advanced the clock to at least `epoch.elapsed() + ticker_offset`. It is an estimate, and
    /// orders nothing.
    ticker_offset: AtomicI64,
    epoch: OnceLock<Instant>,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            nanos: AtomicU64::new(0),
            driver: AtomicUsize::new(0),
            ticker_offset: AtomicI64::new(NO_TICKER),
            epoch: OnceLock::new(),
        }
    }
}

impl Clock {
    #[inline]
    pub(super) fn nanos(&self) -> u64 {
        self.nanos.load(Relaxed)
    }

    #[inline]
    pub(crate) fn now(&self) -> Duration {
        Duration::from_nanos(self.nanos())
    }

    /// For the driver.
    #[inline]
    pub(super) fn set(&self, nanos: u64) {
        self.nanos.store(nanos, Relaxed);
    }

    pub(super) fn is_driven_by_this_thread(&self) -> bool {
        self.driver.load(Relaxed) == thread::mark()
    }

    /// For a thread that has just become the driver, or is about to stop being it.
    pub(super) fn set_driven_by_this_thread(&self, driven: bool) {
        let mark = if driven { thread::mark() } else { 0 };
        self.driver.store(mark, Relaxed);
    }

    /// The time until the next frame, if a second has `rate` of them. Frame `n` starts at `n / rate`
    /// seconds, rounded down.
    pub(crate) fn until_frame(&self, rate: u32) -> Duration {
        let (rate, now) = (u64::from(rate), self.nanos() % NANOS_A_SECOND);
        let frame = ((now + 1) * rate).div_ceil(NANOS_A_SECOND);
        Duration::from_nanos(frame * NANOS_A_SECOND / rate - now)
    }

    /// The time that delays count from. That is the clock, unless a ticker has fallen behind. The
    /// clock will then jump forward to catch up, and a delay that was counted from the old time
    /// would end too soon.
    #[inline]
    pub(super) fn origin(&self) -> u64 {
        match self.ticker_offset.load(Relaxed) {
            NO_TICKER => self.nanos(),
            offset => self.origin_with_ticker(offset),
        }
    }

    #[cold]
    fn origin_with_ticker(&self, offset: i64) -> u64 {
        // A handler runs at its timer's time, however late that is in real time.
        let epoch = self
            .epoch
            .get()
            .filter(|_| !self.is_driven_by_this_thread());
        let least = epoch.map_or(0, |epoch| offset.saturating_add(signed(epoch.elapsed())));
        (least.max(0).cast_unsigned().min(END)).max(self.nanos())
    }

    /// For a ticker: says that the real time `at` is `time` on this clock, and that the clock is
    /// meant to be at most `interval` behind.
    #[cfg(not(loom))]
    pub(crate) fn follow_real_time(&self, at: Instant, time: Duration, interval: Duration) {
        let since_epoch = at.saturating_duration_since(*self.epoch.get_or_init(|| at));
        let offset = (signed(time) - signed(interval)).saturating_sub(signed(since_epoch));
        self.ticker_offset.store(offset, Relaxed);
    }

    /// For a ticker that stops.
    #[cfg(not(loom))]
    pub(crate) fn leave_real_time(&self) {
        self.ticker_offset.store(NO_TICKER, Relaxed);
    }
}

fn signed(duration: Duration) -> i64 {
    time::nanos(duration).cast_signed()
}
