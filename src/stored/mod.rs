//! What the stored forms share.

mod arrears;
mod held;
mod numbers;
mod units;
mod versions;

pub(crate) use held::Stopped;
pub(crate) use numbers::{Count, Nanos};
pub(crate) use units::Unit;
pub(crate) use versions::{Appended, Versioned, known_version};
