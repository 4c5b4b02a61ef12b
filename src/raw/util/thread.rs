//! Telling threads apart, without registering them anywhere.

use std::ptr;

use crate::sync::per_thread;

per_thread! {
    /// Only its address is used.
    static MARK: u8 = 0;
}

/// A number that no other running thread has, and that is not 0: the address of a thread-local.
///
/// Only loom's exiting threads get the fallback, `usize::MAX`. The standard library refuses access
/// to a thread-local only while it destroys that very one, and destroying a `u8` runs no other code.
#[inline]
pub(crate) fn mark() -> usize {
    let address = MARK.try_with(|mark| ptr::from_ref(mark).addr());
    address.unwrap_or(usize::MAX)
}

/// A number that tends to differ between threads in its low bits.
#[inline]
pub(crate) fn hash() -> usize {
    ((mark() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
}
