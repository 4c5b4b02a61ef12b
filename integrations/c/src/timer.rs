//! Lifespans and invokes.

use bandolier::untyped::{Handle, Pool};
use bandolier::{Error, TimerId};

use crate::boundary::{Out, Result, duration, ensure, nanos};
use crate::handle::parse_handle;
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_pool};
use crate::status::*;

/// Names one invoke, and never a later one. 0 is null; other values are opaque.
pub type bandolier_timer = u64;

/// A delay that never runs out.
pub const BANDOLIER_NEVER: u64 = u64::MAX;

fn parse_timer(bits: bandolier_timer) -> Result<TimerId> {
    TimerId::from_bits(bits).ok_or(BANDOLIER_NO_TIMER)
}

/// Runs the body of an exported function that needs a live object. If the body misses and the
/// object is not live, that is the reason given.
///
/// # Safety
///
/// `pool` keeps the contract.
unsafe fn with_live(
    pool: *const bandolier_pool,
    handle: bandolier_handle,
    body: impl FnOnce(&Pool, Handle) -> Result,
) -> bandolier_status {
    // SAFETY: the caller's promise.
    unsafe {
        with_pool(pool, |pool| {
            let handle = parse_handle(handle)?;
            // Checked on both sides, since the object may be published or released meanwhile.
            ensure(pool.is_live(handle), BANDOLIER_STALE)?;
            body(pool, handle).map_err(|status| {
                if pool.is_live(handle) {
                    status
                } else {
                    BANDOLIER_STALE
                }
            })
        })
    }
}

/// Runs the body of an exported function that sets an invoke.
///
/// # Safety
///
/// Both pointers keep the contract.
unsafe fn invoking(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    timer: *mut bandolier_timer,
    body: impl FnOnce(&Pool, Handle) -> std::result::Result<TimerId, Error>,
) -> bandolier_status {
    // SAFETY: the caller's promise.
    unsafe {
        with_pool(pool, |pool| {
            let set = body(pool, parse_handle(handle)?).map_err(status_of)?;
            Out::optional(timer).set(set.to_bits());
            Ok(())
        })
    }
}

/// Sets or replaces the lifespan of a live object. With 0 it ends at the next advance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_release_after(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    delay_ns: u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_live(pool, handle, |pool, handle| {
            ensure(
                pool.release_after(handle, duration(delay_ns)),
                BANDOLIER_OUT_OF_MEMORY,
            )
        })
    }
}

/// Takes away the lifespan of a live object, or gives `BANDOLIER_NO_TIMER` if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_cancel_release(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_live(pool, handle, |pool, handle| {
            ensure(pool.cancel_release(handle), BANDOLIER_NO_TIMER)
        })
    }
}

/// Reads what is left of a live object's lifespan, or gives `BANDOLIER_NO_TIMER` if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_lifespan_left(
    pool: *const bandolier_pool,
    handle: bandolier_handle,
    left_ns: *mut u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_live(pool, handle, |pool, handle| {
            Out::required(left_ns)?
                .set(nanos(pool.lifespan_left(handle).ok_or(BANDOLIER_NO_TIMER)?));
            Ok(())
        })
    }
}

/// Has `event` delivered for a live object after `delay_ns`. An object may have any number of
/// invokes, and they die with it. `timer` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_invoke(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    delay_ns: u64,
    event: u64,
    timer: *mut bandolier_timer,
) -> bandolier_status {
    let delay = duration(delay_ns);
    // SAFETY: the contract.
    unsafe {
        invoking(pool, handle, timer, |pool, handle| {
            pool.invoke(handle, delay, event)
        })
    }
}

/// Like `bandolier_invoke`, and then again every `period_ns`, which must be 10000 or more. It does
/// not drift, and catches up after a long frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_invoke_repeating(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    first_ns: u64,
    period_ns: u64,
    event: u64,
    timer: *mut bandolier_timer,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        invoking(pool, handle, timer, |pool, handle| {
            pool.invoke_repeating(handle, duration(first_ns), duration(period_ns), event)
        })
    }
}

/// Like `bandolier_invoke_repeating`, but it fires at most once in an advance, and keeps its phase.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_invoke_coalescing(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    first_ns: u64,
    period_ns: u64,
    event: u64,
    timer: *mut bandolier_timer,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        invoking(pool, handle, timer, |pool, handle| {
            pool.invoke_coalescing(handle, duration(first_ns), duration(period_ns), event)
        })
    }
}

/// Cancels a live object's invokes of `*event`, or all its invokes if `event` is NULL. Its lifespan
/// stays. Gives `BANDOLIER_NO_TIMER` if there were none. `cancelled` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_cancel_invoke(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    event: *const u64,
    cancelled: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_live(pool, handle, |pool, handle| {
            let count = match event.as_ref() {
                Some(event) => pool.cancel_invoke_of(handle, event),
                None => pool.cancel_invoke(handle),
            };
            ensure(count != 0, BANDOLIER_NO_TIMER)?;
            Out::optional(cancelled).set(count);
            Ok(())
        })
    }
}

/// Tells whether a live object has an invoke of `*event` pending, or any invoke if `event` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_is_invoking(
    pool: *const bandolier_pool,
    handle: bandolier_handle,
    event: *const u64,
    invoking: *mut bool,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_live(pool, handle, |pool, handle| {
            Out::required(invoking)?.set(match event.as_ref() {
                Some(event) => pool.is_invoking_of(handle, event),
                None => pool.is_invoking(handle),
            });
            Ok(())
        })
    }
}

/// Cancels one invoke, or gives `BANDOLIER_NO_TIMER`. A one-shot either fires or is cancelled, never
/// both. A repeat that another thread has begun to deliver may still arrive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_cancel_timer(
    pool: *mut bandolier_pool,
    timer: bandolier_timer,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            ensure(pool.cancel_timer(parse_timer(timer)?), BANDOLIER_NO_TIMER)
        })
    }
}

/// Stops an invoke's countdown, or gives `BANDOLIER_NO_TIMER` if there is no such running invoke.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pause_timer(
    pool: *mut bandolier_pool,
    timer: bandolier_timer,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            ensure(pool.pause_timer(parse_timer(timer)?), BANDOLIER_NO_TIMER)
        })
    }
}

/// Lets a countdown go on, or gives `BANDOLIER_NO_TIMER` if there is no such paused invoke.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_resume_timer(
    pool: *mut bandolier_pool,
    timer: bandolier_timer,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            ensure(pool.resume_timer(parse_timer(timer)?), BANDOLIER_NO_TIMER)
        })
    }
}

/// Has an invoke next fire after `delay_ns`, with the same event, period and pause, or gives
/// `BANDOLIER_NO_TIMER`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_restart_timer(
    pool: *mut bandolier_pool,
    timer: bandolier_timer,
    delay_ns: u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let restarted = pool.restart_timer(parse_timer(timer)?, duration(delay_ns));
            ensure(restarted, BANDOLIER_NO_TIMER)
        })
    }
}

/// Reads the time until an invoke next fires and whether it is paused, or gives
/// `BANDOLIER_NO_TIMER`. `left_ns` and `paused` are optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_time_left(
    pool: *const bandolier_pool,
    timer: bandolier_timer,
    left_ns: *mut u64,
    paused: *mut bool,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let timer = parse_timer(timer)?;
            Out::optional(left_ns).set(nanos(pool.time_left(timer).ok_or(BANDOLIER_NO_TIMER)?));
            Out::optional(paused).set(pool.is_paused(timer));
            Ok(())
        })
    }
}
