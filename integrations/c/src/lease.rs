//! Leases, kept in the caller's memory so that taking one allocates nothing.
//!
//! Invariant: if `object` is not null, `opaque` holds a [`Held`], whose lease is real while its ticket is good.
//! Its `'static` stands for "until the pool is destroyed", which `bandolier_pool_destroy` refuses to do while a
//! lease is open.

use std::ffi::c_void;
use std::ptr;

use bandolier::untyped::{self, Pool};

use crate::boundary::{Out, Result, duration, ensure, guard, required, room_for};
use crate::class::Class;
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_whole};
use crate::status::*;
use crate::ticket::{Counter, Ticket};

/// cbindgen:ignore
pub(crate) type Lease = untyped::Lease<'static>;

struct Held {
    lease: Lease,
    counter: &'static Counter,
    ticket: Ticket,
}

/// Sole use of one object, until it is returned or published. A lease may be moved by copying the
/// struct. Once a call has been made with one copy, the others give `BANDOLIER_NOT_OPEN`.
#[repr(C)]
#[derive(Debug)]
pub struct bandolier_lease {
    /// The object, or NULL if the lease is not open. Do not change it.
    pub object: *mut c_void,
    /// Private.
    opaque: [u64; 7],
}

/// Opens a `bandolier_lease` whose `object` is null.
///
/// # Safety
///
/// `class` is the pool's. `lease` keeps the contract, and is not null.
#[inline(always)]
pub(crate) unsafe fn acquire(
    pool: &'static Pool,
    class: &'static Class,
    lease: *mut bandolier_lease,
) -> Result {
    // SAFETY: the caller's promise. `object` is set after `opaque`, as the invariant asks.
    unsafe {
        // It is written in its place at once, since moving it there later stalls.
        let held = room_for::<Held, _>(&raw const (*lease).opaque);
        match pool.acquire() {
            Ok(acquired) => (&raw mut (*held).lease).write(acquired),
            Err(error) => return Err(status_of(error)),
        }
        let counter = class.counter(&(*held).lease);
        ((*held).counter, (*held).ticket) = (counter, counter.issue());
        (*lease).object = class.acquire((*held).lease.object());
    }
    Ok(())
}

/// Finds what is inside an open `bandolier_lease`.
///
/// # Safety
///
/// `lease` keeps the contract.
#[inline(always)]
unsafe fn open(lease: *mut bandolier_lease) -> Result<*mut Held> {
    required(lease)?;
    // SAFETY: the caller's promise, and the invariant.
    unsafe {
        ensure(!(*lease).object.is_null(), BANDOLIER_NOT_OPEN)?;
        let held = room_for::<Held, _>(&raw const (*lease).opaque);
        ensure((*held).counter.honours((*held).ticket), BANDOLIER_NOT_OPEN)?;
        Ok(held)
    }
}

/// Closes an open `bandolier_lease`, and gives its lease to `consume`. Returning that in a `Result`
/// would have the compiler move it in pieces, which stalls.
///
/// # Safety
///
/// `lease` keeps the contract.
#[inline(always)]
pub(crate) unsafe fn close(
    lease: *mut bandolier_lease,
    consume: impl FnOnce(Lease) -> Result,
) -> Result {
    // SAFETY: the caller's promise and the invariant. Closing the counter stops a second read, from any copy.
    unsafe {
        let held = open(lease)?;
        (*lease).object = ptr::null_mut();
        (*held).counter.close((*held).ticket);
        consume((&raw const (*held).lease).read())
    }
}

/// The handle that the object of an open `bandolier_lease` will have.
///
/// # Safety
///
/// `lease` keeps the contract.
#[inline]
pub(crate) unsafe fn name(lease: *mut bandolier_lease) -> Result<bandolier_handle> {
    // SAFETY: the caller's promise, by which one thread uses a lease at a time, and the invariant.
    let held = unsafe { &mut *open(lease)? };
    // An earlier copy would not know that the handle is out, and must be made stale.
    held.ticket = held.counter.issue();
    Ok(held.lease.handle().to_bits())
}

/// Makes an object live, with a lifespan or without.
#[inline(always)]
pub(crate) fn publish(lease: Lease, lifespan_ns: Option<u64>) -> Result<bandolier_handle> {
    let handle = lease
        .publish(lifespan_ns.map(duration))
        .map_err(status_of)?;
    Ok(handle.to_bits())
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
    // SAFETY: the contract.
    unsafe {
        (*lease).object = ptr::null_mut();
        with_whole(pool, |pool, whole| acquire(pool, &whole.class, lease))
    }
}

/// Closes a lease and gives its object back unpublished. `on_release` runs inside this call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_return(lease: *mut bandolier_lease) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        close(lease, |lease| {
            drop(lease);
            Ok(())
        })
    })
}

/// Gives the handle that the leased object will have. It is not live until the lease is published.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_lease_handle(
    lease: *mut bandolier_lease,
    handle: *mut bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        Out::required(handle)?.set(name(lease)?);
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
        close(lease, |lease| publish(lease, None).map(|it| handle.set(it)))
    })
}

/// Like `bandolier_publish`, and the object is released after `lifespan_ns`. With no memory for the
/// timer it gives `BANDOLIER_OUT_OF_MEMORY`, and returns the object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_publish_for(
    lease: *mut bandolier_lease,
    lifespan_ns: u64,
    handle: *mut bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        let handle = Out::optional(handle);
        close(lease, |lease| {
            publish(lease, Some(lifespan_ns)).map(|it| handle.set(it))
        })
    })
}
