//! Leases, kept in the caller's memory so that taking one allocates nothing.
//!
//! Invariant: if `object` is not null, `opaque` holds a [`Lease`]. Its `'static` stands for "until
//! the pool is destroyed", which `bandolier_pool_destroy` refuses to do while a lease is open.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use crate::block::Block;
use crate::boundary::{Out, Result, duration, ensure, guard, required, room_for};
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_pool};
use crate::status::*;

/// cbindgen:ignore
type Lease = bandolier::Lease<'static, Block, u64>;

/// Sole use of one object, until it is returned or published. A lease may be moved by copying the
/// struct, after which only the copy may be used.
#[repr(C)]
#[derive(Debug)]
pub struct bandolier_lease {
    /// The object, or NULL if the lease is not open. Do not change it.
    pub object: *mut c_void,
    /// Private.
    opaque: [MaybeUninit<u64>; 7],
}

/// Finds the lease inside an open `bandolier_lease`.
///
/// # Safety
///
/// `lease` keeps the contract.
unsafe fn open(lease: *mut bandolier_lease) -> Result<*mut Lease> {
    required(lease)?;
    // SAFETY: the caller's promise, and it is not null.
    unsafe {
        ensure(!(*lease).object.is_null(), BANDOLIER_NOT_OPEN)?;
        Ok(room_for(&raw const (*lease).opaque))
    }
}

/// Closes an open `bandolier_lease`, and gives its lease to `consume`. Returning that in a `Result`
/// would have the compiler move it in pieces, which stalls.
///
/// # Safety
///
/// `lease` keeps the contract.
#[inline(always)]
unsafe fn close(lease: *mut bandolier_lease, consume: impl FnOnce(Lease)) -> Result {
    // SAFETY: the caller's promise and the invariant. Clearing `object` stops a second read.
    unsafe {
        let inner = open(lease)?;
        (*lease).object = ptr::null_mut();
        consume(inner.read());
    }
    Ok(())
}

/// Opens a lease on an idle object, which is as its last use and the callbacks left it. On failure
/// `lease->object` is NULL: see `BANDOLIER_EXHAUSTED`, `BANDOLIER_OUT_OF_MEMORY` and
/// `BANDOLIER_CONSTRUCT_FAILED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_acquire(
    pool: *mut bandolier_pool,
    lease: *mut bandolier_lease,
) -> bandolier_status {
    if lease.is_null() {
        return BANDOLIER_NULL_POINTER;
    }
    // SAFETY: the contract. `object` is set together with `opaque`, as the invariant asks.
    unsafe {
        (*lease).object = ptr::null_mut();
        with_pool(pool, |pool| {
            // It is written in its place at once, since moving it there later stalls.
            let inner = room_for::<Lease, _>(&raw const (*lease).opaque);
            match pool.acquire() {
                Ok(acquired) => inner.write(acquired),
                Err(error) => return Err(status_of(error)),
            }
            (*lease).object = Block::acquire(&mut *inner).inspect_err(|_| drop(inner.read()))?;
            Ok(())
        })
    }
}

/// Closes a lease and gives its object back unpublished. `on_release` runs inside this call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_return(lease: *mut bandolier_lease) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe { close(lease, drop) })
}

/// Gives the handle that the leased object will have. It is not live until the lease is published.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_lease_handle(
    lease: *mut bandolier_lease,
    handle: *mut bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract, by which one thread uses a lease at a time, and the invariant.
    guard(|| unsafe {
        Out::required(handle)?.set((*open(lease)?).handle().to_bits());
        Ok(())
    })
}

/// Closes a lease and makes its object live, until it is released. `handle` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_publish(
    lease: *mut bandolier_lease,
    handle: *mut bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        let handle = Out::optional(handle);
        close(lease, |lease| handle.set(lease.publish().to_bits()))
    })
}

/// Like `bandolier_publish`, and the object is released after `lifespan_ns`. With no memory for the
/// timer it gives `BANDOLIER_PANIC`, and the lease is closed even then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_publish_for(
    lease: *mut bandolier_lease,
    lifespan_ns: u64,
    handle: *mut bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        let (handle, lifespan) = (Out::optional(handle), duration(lifespan_ns));
        close(lease, |lease| {
            handle.set(lease.publish_for(lifespan).to_bits())
        })
    })
}
