//! Calls that do for many objects what others do for one. They are for hosts that pay for each call.

use std::ffi::c_void;
use std::ptr;

use bandolier::untyped::Handle;

use crate::boundary::{Out, Result, array, guard, required};
use crate::id::bandolier_handle;
use crate::lease::{self, bandolier_lease};
use crate::pool::{bandolier_pool, with_pool, with_whole};
use crate::status::*;
use crate::view::{self, bandolier_view};

fn check_array<T>(start: *const T, count: usize) -> Result {
    (0..count.min(1)).try_for_each(|_| required(start).map(drop))
}

/// Element `index` of an optional array of lifespans.
///
/// # Safety
///
/// The array keeps the contract, and has that element if it is not null.
unsafe fn lifespan(lifespans_ns: *const u64, index: usize) -> Option<u64> {
    // SAFETY: the caller's promise.
    (!lifespans_ns.is_null()).then(|| unsafe { lifespans_ns.add(index).read() })
}

/// Takes `count` steps, up to the first that fails, and reports how many have succeeded.
#[inline(always)]
fn until_failure(count: usize, done: &Out<usize>, mut step: impl FnMut(usize) -> Result) -> Result {
    (0..count).try_for_each(|index| step(index).inspect_err(|_| done.set(index)))?;
    done.set(count);
    Ok(())
}

/// Spawns `count` plain objects as copies of the array `values`, after `on_acquire`. It stops at the
/// first that fails, and gives that status. Those before it stay live, and `*spawned` is their number
/// in any case. The arrays `lifespans_ns` and `handles` are optional, and so is `spawned`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_spawn_batch(
    pool: *mut bandolier_pool,
    values: *const c_void,
    count: usize,
    lifespans_ns: *const u64,
    handles: *mut bandolier_handle,
    spawned: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract, by which each array has `count` elements. The object is ours until it is published.
    unsafe {
        let (handles, spawned) = (Out::optional(handles), Out::optional(spawned));
        spawned.set(0);
        with_whole(pool, |pool, bandolier_pool { class, .. }| {
            check_array(values, count)?;
            class.check_plain()?;
            until_failure(count, &spawned, |index| {
                let lease = pool.acquire().map_err(status_of)?;
                let value = values.byte_add(index * class.stride());
                (class.acquire(lease.object())).copy_from(value, class.object_size());
                let handle = lease::publish(lease, lifespan(lifespans_ns, index))?;
                handles.at(index).set(handle);
                Ok(())
            })
        })
    }
}

/// Opens `count` leases. It stops at the first that fails, and gives that status. Those before it stay
/// open, `*acquired` is their number in any case, and the rest are not open. The optional array
/// `handles` gets what `bandolier_lease_handle` would give. `acquired` is optional too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_acquire_batch(
    pool: *mut bandolier_pool,
    leases: *mut bandolier_lease,
    count: usize,
    handles: *mut bandolier_handle,
    acquired: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract, by which each array has `count` elements.
    unsafe {
        let acquired = Out::optional(acquired);
        acquired.set(0);
        if let Err(status) = check_array(leases, count) {
            return status;
        }
        (0..count).for_each(|index| (*leases.add(index)).object = ptr::null_mut());
        with_whole(pool, |pool, whole| {
            until_failure(count, &acquired, |index| {
                lease::acquire(pool, &whole.class, leases.add(index))?;
                if !handles.is_null() {
                    handles.add(index).write(lease::name(leases.add(index))?);
                }
                Ok(())
            })
        })
    }
}

/// Closes `count` leases and makes their objects live. One that fails gets the handle 0 and stops no
/// other; the status is that of the first. The arrays `lifespans_ns` and `handles` are optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_publish_batch(
    leases: *mut bandolier_lease,
    count: usize,
    lifespans_ns: *const u64,
    handles: *mut bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract, by which each array has `count` elements.
    guard(|| unsafe {
        check_array(leases, count)?;
        let publish = |index| {
            let handle = Out::optional(handles).at(index);
            handle.set(0);
            lease::close(leases.add(index), |lease| {
                lease::publish(lease, lifespan(lifespans_ns, index)).map(|it| handle.set(it))
            })
        };
        let mut first = Ok(());
        (0..count).for_each(|index| first = first.and(publish(index)));
        first
    })
}

/// Releases the objects that are live among `count` handles. `released` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_release_batch(
    pool: *mut bandolier_pool,
    handles: *const bandolier_handle,
    count: usize,
    released: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let handles = array(handles, count)?.iter().copied();
            let ended = handles
                .filter_map(Handle::from_bits)
                .filter(|&it| pool.release(it));
            Out::optional(released).set(ended.count());
            Ok(())
        })
    }
}

/// Finds the objects of `count` handles. Each that is not live gets NULL. `found` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_view_get_batch(
    view: *const bandolier_view,
    handles: *const bandolier_handle,
    count: usize,
    objects: *mut *mut c_void,
    found: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract, by which each array has `count` elements.
    guard(|| unsafe {
        let (_, view) = view::open(view)?;
        check_array(handles, count)?;
        check_array(objects, count)?;
        let mut live = 0;
        for index in 0..count {
            let object = view::get(view, handles.add(index).read());
            live += usize::from(object.is_ok());
            objects.add(index).write(object.unwrap_or(ptr::null_mut()));
        }
        Out::optional(found).set(live);
        Ok(())
    })
}
