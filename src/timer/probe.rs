//! Lets unit tests count the timers' work and refuse the wheel memory. Otherwise it does nothing.

#[cfg(test)]
use std::cell::Cell;

use crate::error::Error;

#[cfg(test)]
thread_local! {
    /// How many steps this thread has taken.
    pub(super) static STEPS: Cell<u64> = const { Cell::new(0) };
    /// Whether the wheel is to find no memory on this thread.
    pub(super) static REFUSES: Cell<bool> = const { Cell::new(false) };
}

/// Counts one step: an entry placed or checked, a notice read, or a record passed.
#[inline(always)]
pub(super) fn step() {
    #[cfg(test)]
    STEPS.set(STEPS.get() + 1);
}

/// Comes before the wheel allocates a page.
#[inline(always)]
pub(super) fn allocate() -> Result<(), Error> {
    #[cfg(test)]
    if REFUSES.get() {
        return Err(Error::OutOfMemory);
    }
    Ok(())
}
