//! What every exported function does on the way in and out.
//!
//! Memory that C allocated may be uninitialised, so it is reached through raw pointers only.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::slice;
use std::time::Duration;

use crate::status::*;

/// cbindgen:ignore
pub(crate) type Result<T = ()> = std::result::Result<T, bandolier_status>;

/// Runs the body of an exported function.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> bandolier_status {
    crate::allocator::settle();
    catch(body)
}

/// Stops a panic from unwinding into C.
///
/// Only a fault in the library panics. No error travels that way, since a build may abort on a panic.
#[inline(always)]
pub(crate) fn catch(body: impl FnOnce() -> Result) -> bandolier_status {
    // A pool stays consistent across a panic, so nothing broken can be observed afterwards.
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => BANDOLIER_OK,
        Ok(Err(status)) => status,
        Err(_) => BANDOLIER_PANIC,
    }
}

pub(crate) fn ensure(condition: bool, otherwise: bandolier_status) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Writes a line to standard error, if that can be done.
#[cold]
pub(crate) fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "bandolier: {message}");
}

pub(crate) fn required<T>(pointer: *const T) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or(BANDOLIER_NULL_POINTER)
}

/// An array from C. It may be null if it is empty.
///
/// # Safety
///
/// `start` is null, or points to `len` initialised elements that stay as they are for `'a`.
pub(crate) unsafe fn array<'a, T>(start: *const T, len: usize) -> Result<&'a [T]> {
    match len {
        0 => Ok(&[]),
        // SAFETY: the caller's promise, and it is not null.
        _ => Ok(unsafe { slice::from_raw_parts(required(start)?.as_ptr(), len) }),
    }
}

/// An output parameter. Making one checks the pointer, so that a call fails before it has an effect.
pub(crate) struct Out<T>(Option<NonNull<T>>);

impl<T: Copy> Out<T> {
    /// # Safety
    ///
    /// `pointer` is null, or valid for writes for as long as the result exists.
    pub(crate) unsafe fn optional(pointer: *mut T) -> Self {
        Self(NonNull::new(pointer))
    }

    /// # Safety
    ///
    /// As for [`Out::optional`].
    pub(crate) unsafe fn required(pointer: *mut T) -> Result<Self> {
        required(pointer).map(|pointer| Self(Some(pointer)))
    }

    /// Element `index` of an output array.
    ///
    /// # Safety
    ///
    /// The array must have that element.
    pub(crate) unsafe fn at(&self, index: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(self.0.map(|start| unsafe { start.add(index) }))
    }

    pub(crate) fn set(&self, value: T) {
        if let Some(pointer) = self.0 {
            // SAFETY: both constructors require a pointer that is valid for writes.
            unsafe { pointer.write(value) }
        }
    }
}

/// Treats the private words of a C struct as room for a `T`. Does not compile if it would not fit.
pub(crate) fn room_for<T, const N: usize>(words: *const [u64; N]) -> *mut T {
    const { assert!(size_of::<T>() <= size_of::<[u64; N]>() && align_of::<T>() <= align_of::<u64>()) }
    words.cast_mut().cast()
}

/// Checks the `struct_size` that starts a `T`. Each struct has only ever had one size.
///
/// # Safety
///
/// `sized` points to an initialised `usize`.
pub(crate) unsafe fn check_size<T>(sized: NonNull<T>) -> Result {
    // SAFETY: the caller's promise.
    let size = unsafe { sized.cast::<usize>().read() };
    ensure(size == size_of::<T>(), BANDOLIER_BAD_STRUCT_SIZE)
}

/// Copies a struct that starts with its `struct_size`.
///
/// # Safety
///
/// `sized` points to `struct_size` initialised bytes, and every bit pattern is valid for every field of a `T`.
pub(crate) unsafe fn read_sized<T>(sized: NonNull<T>) -> Result<T> {
    // SAFETY: the caller's promise; `check_size` succeeds only if those bytes are a whole `T`.
    unsafe {
        check_size(sized)?;
        Ok(sized.read())
    }
}

pub(crate) fn duration(nanos: u64) -> Duration {
    match nanos {
        u64::MAX => Duration::MAX,
        _ => Duration::from_nanos(nanos),
    }
}

pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
