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

/// What is wrong with a stored form, in words.
pub(crate) type Damage = String;

/// Returns a formatted [`Damage`] as the error, unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($damage:tt)+) => {
        if !$holds {
            return Err(format!($($damage)+));
        }
    };
}
pub(crate) use ensure;
