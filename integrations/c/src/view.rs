//! Views and iterators.
//!
//! Invariant: if `open` is true, a view's `opaque` holds a [`Viewer`], and an iterator's a [`Walk`]. While its pass is
//! good its view is open, and so `bandolier_pool_destroy` refuses to end their `'static`.
//!
//! There is no mutable view: a shared [`Block`] gives the object's address, and C does the rest.

use std::ffi::c_void;
use std::mem::needs_drop;
use std::ptr;

use crate::block::Block;
use crate::boundary::{Out, Result, ensure, guard, required, room_for};
use crate::handle::parse_handle;
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_whole};
use crate::seats::{Pass, View};
use crate::status::*;
use crate::storage::Storage;

/// What is inside an open `bandolier_view`.
#[derive(Clone, Copy)]
pub(crate) struct Viewer {
    pass: Pass,
    storage: &'static Storage,
}

/// What is inside an open `bandolier_iter`.
pub(crate) struct Walk {
    pass: Pass,
    pub(crate) storage: &'static Storage,
    pub(crate) objects: bandolier::iter::Iter<'static, Block>,
}

const _: () = assert!(!needs_drop::<Walk>(), "C does not close its iterators");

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
pub(crate) unsafe fn open(view: *const bandolier_view) -> Result<(Viewer, &'static View)> {
    required(view)?;
    // SAFETY: the caller's promise, and the invariant.
    unsafe {
        ensure((*view).open, BANDOLIER_NOT_OPEN)?;
        let viewer = room_for::<Viewer, _>(&raw const (*view).opaque).read();
        Ok((viewer, viewer.pass.view()?))
    }
}

impl Viewer {
    /// The object that a handle names, if `view`, which is this one's, finds it live.
    #[inline(always)]
    pub(crate) fn get(self, view: &View, handle: bandolier_handle) -> Result<*mut c_void> {
        let handle = parse_handle(handle)?;
        view.get(handle).ok_or(BANDOLIER_STALE)?;
        Ok(self.storage.place(handle.index() as u32))
    }
}

/// Finds what is inside a `bandolier_iter` whose view is open.
///
/// # Safety
///
/// `iter` keeps the contract, and the result is used only in this call.
#[inline(always)]
pub(crate) unsafe fn walk_of<'a>(iter: *mut bandolier_iter) -> Result<&'a mut Walk> {
    required(iter)?;
    // SAFETY: the caller's promise, by which one thread uses an iterator at a time, and the invariant.
    unsafe {
        ensure((*iter).open, BANDOLIER_NOT_OPEN)?;
        let walk = &mut *room_for::<Walk, _>(&raw const (*iter).opaque);
        walk.pass.view()?;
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
            room_for::<Viewer, _>(&raw const (*view).opaque).write(Viewer {
                pass: whole.seats.seat(pool.pin(), view.addr())?,
                storage: &whole.class.storage,
            });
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
        let (viewer, _) = open(view)?;
        (*view).open = false;
        viewer.pass.close();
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
        let (viewer, view) = unsafe { open(view) }?;
        object.set(viewer.get(view, handle)?);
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
        let (Viewer { pass, storage }, view) = unsafe { open(view) }?;
        if count == 0 {
            return Ok(());
        }
        required(iters)?;
        for (index, objects) in (0..count).zip(view.split(count)) {
            // SAFETY: by the contract, `iters` has room for `count` iterators.
            unsafe {
                let iter = iters.add(index);
                room_for::<Walk, _>(&raw const (*iter).opaque).write(Walk {
                    pass,
                    storage,
                    objects,
                });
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
        let (found, _) = walk.objects.next().ok_or(BANDOLIER_END)?;
        Out::optional(handle).set(found.to_bits());
        Out::optional(object).set(walk.storage.place(found.index() as u32));
        Ok(())
    })
}
