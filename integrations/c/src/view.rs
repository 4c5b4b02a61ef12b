//! Views and iterators, kept in the caller's memory so that opening one allocates nothing.
//!
//! Invariant: if `open` is true, `opaque` holds a [`View`] or an [`Iter`]. A view's `'static` stands
//! for "until the pool is destroyed", which `bandolier_pool_destroy` refuses to do while one is
//! open. An iterator's stands for "until its view is closed or moved", which the header demands.
//!
//! There is no mutable view: a shared [`Block`] gives the object's address, and C does the rest.

use std::ffi::c_void;
use std::mem::{MaybeUninit, needs_drop};
use std::ptr;

use crate::block::Block;
use crate::boundary::{Out, Result, ensure, guard, required, room_for};
use crate::handle::parse_handle;
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_pool};
use crate::status::*;

/// cbindgen:ignore
type View = bandolier::View<'static, Block, u64>;
/// cbindgen:ignore
type Iter = bandolier::iter::Iter<'static, Block>;

const _: () = assert!(!needs_drop::<Iter>(), "C does not close its iterators");

/// Keeps every object found through it from being reused, even if it is released meanwhile. Open
/// one for a job or a frame: while it is open, nothing released since can be reclaimed.
///
/// A view may be moved by copying the struct, after which only the copy may be used.
#[repr(C)]
#[derive(Debug)]
pub struct bandolier_view {
    /// Whether the view is open. Do not change it.
    pub open: bool,
    /// Private.
    opaque: [MaybeUninit<u64>; 7],
}

/// A walk over live objects. It needs no closing, and must not be used once its view has been
/// closed or moved.
#[repr(C)]
#[derive(Debug)]
pub struct bandolier_iter {
    /// Private.
    open: bool,
    /// Private.
    opaque: [MaybeUninit<u64>; 23],
}

/// Finds the view inside an open `bandolier_view`.
///
/// # Safety
///
/// `view` keeps the contract.
unsafe fn open(view: *const bandolier_view) -> Result<*mut View> {
    required(view)?;
    // SAFETY: the caller's promise, and it is not null.
    unsafe {
        ensure((*view).open, BANDOLIER_NOT_OPEN)?;
        Ok(room_for(&raw const (*view).opaque))
    }
}

/// Opens a view. On failure `view->open` is false.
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
        with_pool(pool, |pool| {
            room_for::<View, _>(&raw const (*view).opaque).write(pool.pin());
            (*view).open = true;
            Ok(())
        })
    }
}

/// Closes a view. The pointers found through it must not be used any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_unpin(view: *mut bandolier_view) -> bandolier_status {
    // SAFETY: the contract, by which nobody else is using the view, and the invariant. Clearing
    // `open` stops a second drop.
    guard(|| unsafe {
        let inner = open(view)?;
        (*view).open = false;
        inner.drop_in_place();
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
        // SAFETY: the contract and the invariant.
        let view = unsafe { &*open(view)? };
        object.set(
            view.get(parse_handle(handle)?)
                .ok_or(BANDOLIER_STALE)?
                .address(),
        );
        Ok(())
    })
}

/// Starts a walk over the live objects. It visits once each object that is live throughout; one
/// that is published meanwhile may or may not be visited.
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
        // SAFETY: the contract and the invariant.
        let view = unsafe { &*open(view)? };
        if count == 0 {
            return Ok(());
        }
        required(iters)?;
        for (index, part) in (0..count).zip(view.split(count)) {
            // SAFETY: by the contract, `iters` has room for `count` iterators.
            unsafe {
                let iter = iters.add(index);
                room_for::<Iter, _>(&raw const (*iter).opaque).write(part);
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
    // SAFETY: the contract, by which one thread uses an iterator at a time, and the invariant.
    guard(|| unsafe {
        required(iter)?;
        ensure((*iter).open, BANDOLIER_NOT_OPEN)?;
        let inner = &mut *room_for::<Iter, _>(&raw const (*iter).opaque);
        let (found, block) = inner.next().ok_or(BANDOLIER_END)?;
        Out::optional(handle).set(found.to_bits());
        Out::optional(object).set(block.address());
        Ok(())
    })
}
