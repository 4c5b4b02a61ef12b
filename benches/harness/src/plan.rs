//! How large the inputs are, and how thoroughly they are measured.

use std::time::Duration;

/// How many objects the large workloads hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// As documented.
    Full,
    /// A few thousand: enough to check the results, and useless for timing.
    Smoke,
}

impl Size {
    /// What stands for `full` objects at this size.
    pub fn of(self, full: usize) -> usize {
        match self {
            Self::Full => full,
            Self::Smoke => full.div_ceil(256),
        }
    }
}

/// The ways to run `cargo compare`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Once, on tiny inputs.
    Smoke,
    /// Few and short samples, none of them taken again.
    Quick,
    /// For publishing.
    Full,
}

impl Effort {
    /// Its name on a command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Smoke => "smoke",
            Self::Quick => "quick",
            Self::Full => "full",
        }
    }

    /// The inverse of [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        [Self::Smoke, Self::Quick, Self::Full]
            .into_iter()
            .find(|effort| effort.name() == name)
    }

    /// Its plan, with the usual number of rounds unless one is given.
    pub fn plan(self, rounds: Option<usize>) -> Plan {
        let (size, usual_rounds, sample_ms) = match self {
            Self::Smoke => (Size::Smoke, 1, 0),
            Self::Quick => (Size::Full, 3, 15),
            Self::Full => (Size::Full, 11, 30),
        };
        Plan {
            size,
            rounds: rounds.unwrap_or(usual_rounds),
            sample: Duration::from_millis(sample_ms),
        }
    }
}

/// How thoroughly to measure.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The size of the inputs.
    pub size: Size,
    /// The samples of each contender.
    pub rounds: usize,
    /// How long a sample should take, if a step is short enough.
    pub sample: Duration,
}
