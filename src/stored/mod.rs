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

use crate::timer::{Entry, Kind, RecordState, SavedRecord};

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

/// The position of an entry's invoke in a valid image, or `None` if the entry is a lifespan's.
pub(crate) fn invoke_of(entry: Entry, records: &[SavedRecord]) -> Option<usize> {
    if entry.kind() != Kind::Invoke {
        return None;
    }
    match records[entry.index() as usize].state {
        RecordState::Set(position) => Some(position as usize),
        _ => unreachable!("the record of an entry is set"),
    }
}
