//! Finishing a clean-up in which user code may panic more than once.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::{mem, thread};

/// Keeps the first panic of several steps, so that the rest still run. Only `resume` unwinds.
#[derive(Default)]
pub(crate) struct FirstPanic(Option<Box<dyn Any + Send>>);

impl FirstPanic {
    pub(crate) fn catch(&mut self, step: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(step)) {
            match self.0 {
                None => self.0 = Some(payload),
                Some(_) => discard(payload),
            }
        }
    }

    pub(crate) fn has_caught(&self) -> bool {
        self.0.is_some()
    }

    /// Resumes the first panic, if there was one. If the thread is unwinding already, that would
    /// abort, so the panic is dropped instead.
    #[inline]
    pub(crate) fn resume(self) {
        match self.0 {
            Some(payload) if thread::panicking() => discard(payload),
            Some(payload) => panic::resume_unwind(payload),
            None => {}
        }
    }
}

/// Drops a panic's payload. Its destructor is user code and may itself panic. That second payload
/// is leaked.
#[cold]
fn discard(payload: Box<dyn Any + Send>) {
    mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
}
