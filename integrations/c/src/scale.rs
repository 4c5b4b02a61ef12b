//! An object's own time.

use crate::boundary::{Out, duration};
use crate::handle::parse_handle;
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_pool};
use crate::status::*;
use crate::timer::BANDOLIER_NEVER;

/// Makes a live object's own time run `scale` times as fast as the pool's. 0 freezes it. Its lifespan and its
/// invokes count in that time, those that are set later too, and so do `bandolier_lifespan_left` and
/// `bandolier_time_left`. A timer's `at_ns` stays on the pool's clock. Other calls on this object may wait
/// for this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_set_time_scale(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    scale: f32,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { bandolier_set_time_scale_for(pool, handle, scale, BANDOLIER_NEVER) }
}

/// Like `bandolier_set_time_scale`, until `duration_ns` has passed on the pool's clock. The scale is 1 from
/// then on. A later call of either replaces both the scale and the duration.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_set_time_scale_for(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
    scale: f32,
    duration_ns: u64,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let set = pool.set_time_scale_for(parse_handle(handle)?, scale, duration(duration_ns));
            set.map_err(status_of)
        })
    }
}

/// Reads a live object's time scale, which is 1 for a new one. It costs about as much as a lookup.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_time_scale(
    pool: *const bandolier_pool,
    handle: bandolier_handle,
    scale: *mut f32,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            let scale = Out::required(scale)?;
            scale.set(
                pool.time_scale(parse_handle(handle)?)
                    .ok_or(BANDOLIER_STALE)?,
            );
            Ok(())
        })
    }
}
