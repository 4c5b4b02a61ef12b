//! What the stored forms share.

mod numbers;
mod versions;

pub(crate) use numbers::Nanos;
pub(crate) use versions::{Appended, Versioned, known_version};
