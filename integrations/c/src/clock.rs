//! The clock: advancing it, and reading it.

use std::ffi::c_void;
use std::ops::ControlFlow;
use std::ptr;

use bandolier::untyped::Due;

use crate::boundary::{Out, duration, ensure, nanos, required};
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, check_not_nested, with_pool, with_whole};
use crate::status::*;
use crate::timer::bandolier_timer;

/// A timer that has come due. Later versions may add fields.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct bandolier_due {
    /// The object's handle. It is stale already if the lifespan ran out.
    pub handle: bandolier_handle,
    /// The invoke, or 0 if the object's lifespan ran out.
    pub timer: bandolier_timer,
    /// The invoke's event, or 0 if the object's lifespan ran out.
    pub event: u64,
    /// The deadline, on the pool's clock.
    pub at_ns: u64,
}

/// Receives a timer. Both pointers are valid until it returns.
pub type bandolier_handler =
    Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void, due: *const bandolier_due)>;

/// A timer that has come due, as `bandolier_advance_into` writes it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct bandolier_fired {
    /// The object's handle. It is stale already if the lifespan ran out.
    pub handle: bandolier_handle,
    /// The invoke, or 0 if the object's lifespan ran out.
    pub timer: bandolier_timer,
    /// The invoke's event, or 0 if the object's lifespan ran out.
    pub event: u64,
    /// The deadline, on the pool's clock.
    pub at_ns: u64,
    /// The object, even an expired one. It is valid only under a view that was opened before the call.
    pub object: *mut c_void,
    /// NULL. It keeps the struct free of padding on 32-bit targets.
    pub reserved: *mut c_void,
}

impl bandolier_due {
    #[inline]
    fn new(due: &Due) -> Self {
        Self {
            handle: due.handle.to_bits(),
            timer: due.invoke.map_or(0, |(id, _)| id.to_bits()),
            event: due.invoke.map_or(0, |(_, event)| event),
            at_ns: nanos(due.at),
        }
    }
}

/// Moves the pool's clock on by `dt_ns`, releases the objects whose lifespans run out, and calls
/// `handler` for each expiry and invoke in deadline order. During a handler the clock reads its
/// deadline, so the outcome does not depend on how time is cut into frames.
///
/// `handler` is optional, but an invoke that comes due without one gives `BANDOLIER_NO_HANDLER`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_advance(
    pool: *mut bandolier_pool,
    dt_ns: u64,
    handler: bandolier_handler,
    user: *mut c_void,
) -> bandolier_status {
    // SAFETY: the contract, which covers the handler too.
    unsafe {
        with_whole(pool, |pool, whole| {
            check_not_nested(pool)?;
            if handler.is_none() && !whole.class.sees_ends() {
                return ensure(!pool.advance(duration(dt_ns)), BANDOLIER_NO_HANDLER);
            }
            let mut has_lost_one = false;
            pool.advance_with(duration(dt_ns), |due| match handler {
                Some(handler) => {
                    handler(user, due.object.as_ptr().cast(), &bandolier_due::new(&due))
                }
                None => has_lost_one |= due.invoke.is_some(),
            });
            ensure(!has_lost_one, BANDOLIER_NO_HANDLER)
        })
    }
}

/// Like `bandolier_advance`, but writes up to `capacity` timers to `fired`, in order, and sets `*count`.
///
/// When the buffer is full the advance pauses, with the clock at the last timer's deadline. So while
/// `*count` is `capacity`, deal with the timers and call this again with a `dt_ns` of 0. Any other
/// advance covers the rest of a paused one too.
///
/// A timer in the buffer has fired, whatever is done about an earlier one, and new delays count from
/// the clock. With a `capacity` of 1 the timers do exactly what they would with a handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_advance_into(
    pool: *mut bandolier_pool,
    dt_ns: u64,
    fired: *mut bandolier_fired,
    capacity: usize,
    count: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract, by which `fired` has room for `capacity`. The advance stops when `len` gets there.
    unsafe {
        with_pool(pool, |pool| {
            let (fired, count, mut len) = (required(fired)?, Out::required(count)?, 0);
            ensure(capacity > 0, BANDOLIER_NO_ROOM)?;
            check_not_nested(pool)?;
            pool.advance_in_parts(duration(dt_ns), |due| {
                let (object, due) = (due.object.as_ptr().cast(), bandolier_due::new(&due));
                fired.add(len).write(bandolier_fired {
                    handle: due.handle,
                    timer: due.timer,
                    event: due.event,
                    at_ns: due.at_ns,
                    object,
                    reserved: ptr::null_mut(),
                });
                len += 1;
                match len < capacity {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            });
            count.set(len);
            Ok(())
        })
    }
}

/// Reads the pool's clock, which starts at 0 and stops after about 292 years.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_now(
    pool: *const bandolier_pool,
    now_ns: *mut u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            Out::required(now_ns).map(|out| out.set(nanos(pool.now())))
        })
    }
}

/// Gives the step from the pool's clock to the start of the next frame, at `rate` frames a second, which is
/// from 1 to 1000000000. A second is exactly `rate` such steps. It keeps no state, so it is right after a
/// restore too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_until_frame(
    pool: *const bandolier_pool,
    rate: u32,
    dt_ns: *mut u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let dt_ns = Out::required(dt_ns)?;
            ensure(
                (1..=1_000_000_000).contains(&rate),
                BANDOLIER_BAD_FRAME_RATE,
            )?;
            dt_ns.set(nanos(pool.until_frame(rate)));
            Ok(())
        })
    }
}

/// Gives the time on the pool's clock at which its next timer fires, or `BANDOLIER_NO_TIMER` if none
/// ever would. It waits as an advance does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_next_deadline(
    pool: *const bandolier_pool,
    at_ns: *mut u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let at_ns = Out::required(at_ns)?;
            check_not_nested(pool)?;
            at_ns.set(nanos(pool.next_deadline().ok_or(BANDOLIER_NO_TIMER)?));
            Ok(())
        })
    }
}
