//! Finishing a clean-up in which user code may panic more than once.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

/// Keeps the first panic of several steps, so that the rest still run.
#[derive(Default)]
pub(crate) struct FirstPanic(Option<Box<dyn Any + Send>>);

impl FirstPanic {
    pub(crate) fn catch(&mut self, step: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(step)) {
            self.0.get_or_insert(payload);
        }
    }

    /// Hands the panic to the caller, unless it is unwinding already and that would abort.
    pub(crate) fn resume(self) {
        if let Some(payload) = self.0
            && !thread::panicking()
        {
            panic::resume_unwind(payload);
        }
    }
}
