//! Views and iterators.
//!
//! Invariant: if `open` is true, a view's `opaque` holds a [`Pass`], and an iterator's a [`Walker`]. While its pass is
//! good its view is open, and so `bandolier_pool_destroy` refuses to end their `'static`.
//!
//! There is no mutable view: a view gives the object's address, and C does the rest.

use std::ffi::c_void;
use std::mem::needs_drop;
use std::ptr;

use bandolier::untyped::Walk;

use crate::boundary::{Out, Result, ensure, guard, required, room_for};
use crate::handle::parse_handle;
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_whole};
use crate::seats::{Pass, View};
use crate::status::*;

/// What is inside an open `bandolier_iter`.
struct Walker {
    pass: Pass,
    walk: Walk<'static>,
}

const _: () = assert!(!needs_drop::<Walker>(), "C does not close its iterators");

/// Keeps every object found through it from being reused, even if it is released meanwhile. Open
/// one for a job or a frame: while it is open, nothing released since can be reclaimed.
///
/// The struct may be copied. Closing one copy closes them all.
#[repr(C)]
#[derive(Debug)]
pub struct bandolier_view {
    /// Whether the view is open. Do not change it.
    pub open: bool,
    /// Private.
    opaque: [u64; 7],
}

/// A walk over live objects. It needs no closing, and gives `BANDOLIER_NOT_OPEN` once its view has
/// been closed. A copy goes on by itself.
#[repr(C)]
#[derive(Debug)]
pub struct bandolier_iter {
    /// Private.
    open: bool,
    /// Private.
    opaque: [u64; 23],
}

/// Finds what is inside an open `bandolier_view`, and the view that it stands for.
///
/// # Safety
///
/// `view` keeps the contract, and the result is used only while it stays open.
#[inline(always)]
pub(crate) unsafe fn open(view: *const bandolier_view) -> Result<(Pass, &'static View)> {
    required(view)?;
    // SAFETY: the caller's promise, and the invariant.
    unsafe {
        ensure((*view).open, BANDOLIER_NOT_OPEN)?;
        let pass = room_for::<Pass, _>(&raw const (*view).opaque).read();
        Ok((pass, pass.view()?))
    }
}

/// The object that a handle names, if it is live.
#[inline(always)]
pub(crate) fn get(view: &View, handle: bandolier_handle) -> Result<*mut c_void> {
    let object = view.get(parse_handle(handle)?).ok_or(BANDOLIER_STALE)?;
    Ok(object.as_ptr().cast())
}

/// Finds what is inside a `bandolier_iter` whose view is open.
///
/// # Safety
///
/// `iter` keeps the contract, and the result is used only in this call.
#[inline(always)]
pub(crate) unsafe fn walk_of<'a>(iter: *mut bandolier_iter) -> Result<&'a mut Walk<'static>> {
    required(iter)?;
    // SAFETY: the caller's promise, by which one thread uses an iterator at a time, and the invariant.
    unsafe {
        ensure((*iter).open, BANDOLIER_NOT_OPEN)?;
        let Walker { pass, walk } = &mut *room_for::<Walker, _>(&raw const (*iter).opaque);
        pass.view()?;
        Ok(walk)
    }
}

/// Opens a view. With more than 16 open at once that can allocate. On failure `view->open` is false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pin(
    pool: *const bandolier_pool,
    view: *mut bandolier_view,
) -> bandolier_status {
    if view.is_null() {
        return BANDOLIER_NULL_POINTER;
    }
    // SAFETY: the contract. `open` is set after `opaque`, as the invariant asks.
    unsafe {
        (*view).open = false;
        with_whole(pool, |pool, whole| {
            let pass = whole.seats.seat(pool.pin(), view.addr())?;
            room_for::<Pass, _>(&raw const (*view).opaque).write(pass);
            (*view).open = true;
            Ok(())
        })
    }
}

/// Closes a view. The pointers found through it must not be used any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_unpin(view: *mut bandolier_view) -> bandolier_status {
    // SAFETY: the contract, by which nobody else is using the view. `open` has checked the pass.
    guard(|| unsafe {
        let (pass, _) = open(view)?;
        (*view).open = false;
        pass.close();
        Ok(())
    })
}

/// Finds a live object, or gives `BANDOLIER_STALE`. On failure `*object` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_view_get(
    view: *const bandolier_view,
    handle: bandolier_handle,
    object: *mut *mut c_void,
) -> bandolier_status {
    guard(|| {
        // SAFETY: the contract.
        let object = unsafe { Out::required(object) }?;
        object.set(ptr::null_mut());
        // SAFETY: the contract.
        let (_, view) = unsafe { open(view) }?;
        object.set(get(view, handle)?);
        Ok(())
    })
}

/// Starts a walk over the live objects. It visits exactly those that are live now and still
/// are at their turn, and none that is published meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_view_iter(
    view: *const bandolier_view,
    iter: *mut bandolier_iter,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { bandolier_view_split(view, iter, 1) }
}

/// Like `bandolier_view_iter`, but shares the walk among `iters[0]` to `iters[count - 1]`, one for
/// each job. No object is in two parts. A `count` of 0 does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_view_split(
    view: *const bandolier_view,
    iters: *mut bandolier_iter,
    count: usize,
) -> bandolier_status {
    guard(|| {
        // SAFETY: the contract.
        let (pass, view) = unsafe { open(view) }?;
        if count == 0 {
            return Ok(());
        }
        required(iters)?;
        for (index, walk) in view.split(count).enumerate() {
            // SAFETY: by the contract, `iters` has room for `count` iterators.
            unsafe {
                let iter = iters.add(index);
                room_for::<Walker, _>(&raw const (*iter).opaque).write(Walker { pass, walk });
                (*iter).open = true;
            }
        }
        Ok(())
    })
}

/// Steps to the next live object, or gives `BANDOLIER_END`. `handle` and `object` are optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_iter_next(
    iter: *mut bandolier_iter,
    handle: *mut bandolier_handle,
    object: *mut *mut c_void,
) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        let walk = walk_of(iter)?;
        let (found, address) = walk.next().ok_or(BANDOLIER_END)?;
        Out::optional(handle).set(found.to_bits());
        Out::optional(object).set(address.as_ptr().cast());
        Ok(())
    })
}
