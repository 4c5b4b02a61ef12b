//! What a front end sees of a contender: a name, and a way to time it.

use std::fmt;
use std::time::Duration;

/// A contender, set up for one workload. Runs the given number of steps and returns their time.
///
/// Panics if the contender's results are wrong. Checking them is not part of the time.
pub type Trial = Box<dyn FnMut(u64) -> Duration>;

/// How a contender's time is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The denominator of the ratios.
    Ours,
    /// The best of these is the numerator.
    Peer,
    /// Shown for orientation: it does a different job, or no target names it.
    Reference,
}

/// One entrant in one workload. Nothing is built until [`set_up`](Self::set_up).
pub struct Contender {
    /// The name in reports.
    pub name: &'static str,
    /// How its time is used.
    pub role: Role,
    set_up: Box<dyn Fn() -> Trial>,
}

impl Contender {
    /// A contender in the role of a peer.
    pub fn new(name: &'static str, set_up: impl Fn() -> Trial + 'static) -> Self {
        Self {
            name,
            role: Role::Peer,
            set_up: Box::new(set_up),
        }
    }

    /// The same contender in another role.
    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Builds and fills the contender.
    pub fn set_up(&self) -> Trial {
        (self.set_up)()
    }
}

impl fmt::Debug for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.name, self.role)
    }
}
