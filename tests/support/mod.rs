//! Fixtures shared by the test programs.

#![allow(dead_code, reason = "each test program uses its own part of this")]

pub mod forged;
pub mod game;
pub mod ledger;
pub mod threads;

use std::any::Any;
use std::iter;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use bandolier::{Builder, Handle, Pool, Stats};

pub const NS: Duration = Duration::from_nanos(1);
pub const US: Duration = Duration::from_micros(1);
pub const MS: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(60 * 60);
pub const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The two kinds of pool, which keep their idle objects in different ways.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Uncapped,
    /// With a `max` that tests do not reach.
    Capped,
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::Uncapped, Self::Capped];

    pub fn of<T, E>(self, builder: Builder<T, E>) -> Builder<T, E>
    where
        T: Send + 'static,
        E: Clone + PartialEq + Send + Sync + 'static,
    {
        match self {
            Self::Uncapped => builder,
            Self::Capped => builder.max(1 << 20),
        }
    }
}

/// A builder of plain numbers.
pub fn numbers() -> Builder<u64> {
    Pool::builder(|| 0)
}

/// A builder of plain numbers that take numbers as events.
pub fn timed() -> Builder<u64, u32> {
    Builder::new(|| 0)
}

/// Spawns `count` objects whose values count up from 0.
pub fn fill<E>(pool: &Pool<u64, E>, count: u64) -> Vec<Handle<u64>>
where
    E: Clone + PartialEq + Send + Sync + 'static,
{
    let spawn = |value| pool.spawn(|n| *n = value).unwrap();
    (0..count).map(spawn).collect()
}

/// Everything that `take` yields before its first error.
pub fn until_error<T, E>(mut take: impl FnMut() -> Result<T, E>) -> Vec<T> {
    iter::from_fn(|| take().ok()).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort();
    items
}

/// `[idle, leased, live, pending_kill]`, after checking that they add up to the capacity.
#[track_caller]
pub fn counts(stats: Stats) -> [usize; 4] {
    let counts = [stats.idle, stats.leased, stats.live, stats.pending_kill];
    assert_eq!(counts.iter().sum::<usize>(), stats.capacity, "{stats:?}");
    counts
}

/// What a panic said.
pub fn message_of(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let literal = payload.downcast_ref::<&str>().copied();
    formatted.or(literal).unwrap_or_default()
}

/// The message of the panic that `action` must end in.
#[track_caller]
pub fn panic_of<R>(action: impl FnOnce() -> R) -> String {
    match panic::catch_unwind(AssertUnwindSafe(action)) {
        Ok(_) => panic!("expected a panic"),
        Err(payload) => message_of(&*payload).to_owned(),
    }
}

/// The number in the environment variable `name`, if it is set.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        let number = text.replace('_', "").parse();
        number.unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
    })
}
