//! Filling memory and the standard vectors without aborting, prefetching, and stack frames.

use std::ptr::NonNull;

use crate::error::Error;

/// The bytes in a cache line, on most processors.
const LINE: usize = 64;

/// The alignment of an array of `X` that starts on a cache line.
pub(crate) const fn line_align_of<X>() -> usize {
    if align_of::<X>() < LINE {
        LINE
    } else {
        align_of::<X>()
    }
}

/// Initialises `len` elements from `start` on.
///
/// # Safety
///
/// They must be valid for writes.
pub(crate) unsafe fn fill<X>(start: NonNull<X>, len: usize, mut make: impl FnMut(usize) -> X) {
    for offset in 0..len {
        // SAFETY: `offset` is one of the elements that the caller vouches for.
        unsafe { start.add(offset).write(make(offset)) };
    }
}

/// Runs code that may keep an `X` on the stack. If an `X` is large the code is not inlined, so that
/// a caller with several such calls needs stack for only one `X` at a time.
#[inline(always)]
pub(crate) fn in_own_frame<X>(code: impl FnOnce()) {
    #[inline(never)]
    fn outlined(code: impl FnOnce()) {
        code();
    }
    if size_of::<X>() > 1024 {
        outlined(code);
    } else {
        code();
    }
}

/// As `vec![value; len]`, but it fails rather than aborts.
pub(crate) fn filled_vec<X: Clone>(value: X, len: usize) -> Result<Vec<X>, Error> {
    let mut vec = Vec::new();
    vec.try_reserve_exact(len).map_err(Error::out_of_memory)?;
    vec.resize(len, value);
    Ok(vec)
}

/// As `vec.push(value)`, but it fails rather than aborts.
pub(crate) fn try_push<X>(vec: &mut Vec<X>, value: X) -> Result<(), Error> {
    vec.try_reserve(1).map_err(Error::out_of_memory)?;
    vec.push(value);
    Ok(())
}

/// Prefetches a cache line, on x86-64 only. The address need not be valid.
#[inline(always)]
pub(crate) fn prefetch<X>(address: *const X) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: SSE is enabled, and a prefetch neither reads its address nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// The function that drops an `X` in place, if it needs one. Its caller must own an `X` there.
pub(crate) fn destructor_of<X>() -> Option<unsafe fn(NonNull<u8>)> {
    /// # Safety
    ///
    /// As above.
    unsafe fn destroy<X>(place: NonNull<u8>) {
        // SAFETY: passed on to the caller.
        unsafe { place.cast::<X>().drop_in_place() };
    }
    std::mem::needs_drop::<X>().then_some(destroy::<X>)
}
