//! Handles, and ending the objects that they name.

use bandolier::State;
use bandolier::untyped::Handle;

use crate::boundary::{Out, Result, ensure, guard};
use crate::id::bandolier_handle;
use crate::pool::{bandolier_pool, with_pool};
use crate::status::*;

/// A state: the object has been reclaimed, or the handle never named one.
pub const BANDOLIER_STATE_GONE: u32 = 0;
/// A state: leased, and not yet published.
pub const BANDOLIER_STATE_RESERVED: u32 = 1;
/// A state: published, and not yet released.
pub const BANDOLIER_STATE_LIVE: u32 = 2;
/// A state: released, and not yet reclaimed.
pub const BANDOLIER_STATE_PENDING_KILL: u32 = 3;

pub(crate) fn parse_handle(bits: bandolier_handle) -> Result<Handle> {
    Handle::from_bits(bits).ok_or(BANDOLIER_STALE)
}

/// Ends a live object and its timers. Of any racing releases and an expiry exactly one succeeds;
/// the others get `BANDOLIER_STALE`. Pointers from views that are already open stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_release(
    pool: *mut bandolier_pool,
    handle: bandolier_handle,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            ensure(pool.release(parse_handle(handle)?), BANDOLIER_STALE)
        })
    }
}

/// Sets `*state` to one of the `BANDOLIER_STATE_` constants, whatever the handle's bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_get_state(
    pool: *const bandolier_pool,
    handle: bandolier_handle,
    state: *mut u32,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            Out::required(state)?.set(
                match parse_handle(handle).map(|handle| pool.state(handle)) {
                    Ok(State::Reserved) => BANDOLIER_STATE_RESERVED,
                    Ok(State::Live) => BANDOLIER_STATE_LIVE,
                    Ok(State::PendingKill) => BANDOLIER_STATE_PENDING_KILL,
                    _ => BANDOLIER_STATE_GONE,
                },
            );
            Ok(())
        })
    }
}

/// Gives a dense index for side tables. No two objects of a pool have the same one at a time; it
/// may exceed `max`. The handle is not checked against any pool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_handle_index(
    handle: bandolier_handle,
    index: *mut usize,
) -> bandolier_status {
    guard(|| {
        // SAFETY: the contract.
        unsafe { Out::required(index) }?.set(parse_handle(handle)?.index());
        Ok(())
    })
}
