//! The one place that picks std or loom.
//!
//! Everything that synchronises threads is taken from here, so that `--cfg loom` checks the code
//! that ships and not a copy of it.

pub(crate) use std::sync::atomic::Ordering;
#[cfg(not(loom))]
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence,
};

#[cfg(loom)]
pub(crate) use loom::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence,
};
#[cfg(loom)]
pub(crate) use loom::{
    cell::Cell,
    sync::{Mutex, MutexGuard},
};
#[cfg(not(loom))]
pub(crate) use std::{
    cell::Cell,
    sync::{Mutex, MutexGuard},
};

#[cfg(loom)]
pub(crate) use loom::thread::yield_now;
#[cfg(not(loom))]
pub(crate) use std::thread::yield_now;

/// A `SeqCst` fence that costs nothing on x86. It may be used only where the write to be ordered
/// was a successful read-modify-write, or the thread that made the write has made one since.
///
/// On x86 every read-modify-write is a full barrier already, so only the compiler needs stopping.
/// crossbeam-epoch pins in the same way. Loom checks the real fence.
#[inline]
pub(crate) fn fence_after_rmw() {
    const IS_X86: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
    let fence = if IS_X86 && !cfg!(any(loom, miri)) {
        std::sync::atomic::compiler_fence
    } else {
        fence
    };
    fence(Ordering::SeqCst);
}

/// Locks a mutex that is held only for a moment, and whose data survives a panic. A thread that finds it
/// taken backs off, so that the holder gets several turns for one move of the cache line.
#[inline]
pub(crate) fn lock_briefly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    #[cold]
    fn wait<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        for _ in 0..shrunk(8, 0) {
            yield_now();
            if let Ok(guard) = mutex.try_lock() {
                return guard;
            }
        }
        (mutex.lock()).unwrap_or_else(std::sync::PoisonError::into_inner)
    }
    match cfg!(loom) {
        true => wait(mutex),
        false => mutex.try_lock().ok().unwrap_or_else(|| wait(mutex)),
    }
}

/// Picks a size: the real one, or under loom one so small that a model reaches the slow paths.
pub(crate) const fn shrunk(real: usize, under_loom: usize) -> usize {
    if cfg!(loom) { under_loom } else { real }
}

/// Declares a thread-local with a constant initialiser.
macro_rules! per_thread {
    ($(#[$doc:meta])* static $name:ident: $ty:ty = $init:expr;) => {
        #[cfg(not(loom))]
        std::thread_local!($(#[$doc])* static $name: $ty = const { $init });
        #[cfg(loom)]
        loom::thread_local!(static $name: $ty = $init);
    };
}

/// Declares a static, which under loom starts afresh in each execution.
macro_rules! per_process {
    ($(#[$doc:meta])* static $name:ident: $ty:ty = $init:expr;) => {
        #[cfg(not(loom))]
        $(#[$doc])*
        static $name: $ty = $init;
        #[cfg(loom)]
        loom::lazy_static!(static ref $name: $ty = $init;);
    };
}

pub(crate) use per_process;
pub(crate) use per_thread;

/// Lets loom check that the data it is stored with, which never changes, is read only after it was
/// made. Call `read` along with each access to that data. Without loom it is empty.
#[derive(Default)]
pub(crate) struct RaceCheck(#[cfg(loom)] loom::cell::UnsafeCell<()>);

impl RaceCheck {
    #[inline]
    pub(crate) fn read(&self) {
        #[cfg(loom)]
        self.0.with(|_| ());
    }
}
