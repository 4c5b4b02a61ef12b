//! The C ABI of [`bandolier`], built as a static and a shared library.
//!
//! `include/bandolier.h` is generated from this crate, and `include/bandolier.hpp` wraps it for
//! C++17. Rust programs should use `bandolier` itself.
//!
//! # Safety
//!
//! Every function has the same contract, which the top of the header spells out: each pointer is
//! null or valid, calls overlap only as allowed there, and callbacks return normally. The `SAFETY`
//! comments call this *the contract*.
//!
//! # Growing the ABI
//!
//! Under one SONAME, functions, constants and flags are only ever added. A struct that the caller
//! allocates either starts with `struct_size` or has a fixed size with room to spare. If one of the first
//! kind grows, its earlier size must still pass. A struct that the library passes to a callback may gain
//! fields at its end.

#![expect(non_camel_case_types, reason = "types have the names that C sees")]
#![expect(clippy::missing_safety_doc, reason = "there is one contract, above")]

mod allocator;
mod batch;
mod boundary;
mod class;
mod clock;
mod handle;
mod id;
mod lease;
mod options;
mod pool;
mod runs;
mod scale;
mod seats;
mod snapshot;
mod stats;
mod status;
mod stored;
mod ticket;
mod timer;
mod view;

/// The loom models compile `ticket` beside a module of this name.
mod sync {
    pub(crate) use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
}

pub use allocator::*;
pub use batch::*;
pub use clock::*;
pub use handle::*;
pub use id::*;
pub use lease::*;
pub use options::*;
pub use pool::*;
pub use runs::*;
pub use scale::*;
pub use snapshot::*;
pub use stats::*;
pub use status::*;
pub use stored::*;
pub use timer::*;
pub use view::*;

/// What `bandolier_abi_version` returns in the library that this header came with.
pub const BANDOLIER_ABI_VERSION: u32 = 3;

/// Counts additions to the ABI. A library serves every header of its SONAME with its version or a lower one.
#[unsafe(no_mangle)]
pub extern "C" fn bandolier_abi_version() -> u32 {
    BANDOLIER_ABI_VERSION
}
