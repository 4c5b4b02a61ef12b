//! Statistics.

use crate::boundary::{Out, check_size, required};
use crate::pool::{bandolier_pool, with_pool, with_whole};
use crate::status::bandolier_status;

/// A pool's counts. They are exact while no other call is in progress, and then
/// `capacity = idle + leased + live + pending_kill`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct bandolier_stats {
    /// Set this to `sizeof(bandolier_stats)`.
    pub struct_size: usize,
    /// Objects that exist.
    pub capacity: usize,
    /// Objects that are ready for use.
    pub idle: usize,
    /// Objects in open leases.
    pub leased: usize,
    /// Objects that are published and not yet released.
    pub live: usize,
    /// Objects that are released and not yet reclaimed.
    pub pending_kill: usize,
    /// Lifespans and invokes that are set, paused ones included.
    pub timers: usize,
    /// The most objects leased or live at once; a pool needs room for its pending ones too. It may
    /// be up to 64 too high for each thread beyond the first.
    pub peak: usize,
    /// How often an acquire gave `BANDOLIER_EXHAUSTED`.
    pub exhausted: usize,
    /// Open views.
    pub views: usize,
    /// 1 if an old view is keeping released objects from being reclaimed, or else 0.
    pub held_back: usize,
}

/// Fills in `*stats`, whose `struct_size` must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_get_stats(
    pool: *const bandolier_pool,
    stats: *mut bandolier_stats,
) -> bandolier_status {
    // SAFETY: the contract, by which `stats` points to `struct_size` bytes, which is checked to be one struct.
    unsafe {
        with_pool(pool, |pool| {
            let out = required(stats)?;
            check_size(out)?;
            let stats = pool.stats();
            out.write(bandolier_stats {
                struct_size: size_of::<bandolier_stats>(),
                capacity: stats.capacity,
                idle: stats.idle,
                leased: stats.leased,
                live: stats.live,
                pending_kill: stats.pending_kill,
                timers: stats.timers,
                peak: stats.peak,
                exhausted: stats.exhausted,
                views: stats.views,
                held_back: stats.held_back.into(),
            });
            Ok(())
        })
    }
}

/// Gives the bytes that a pool has allocated, those of its objects included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_allocated_bytes(
    pool: *const bandolier_pool,
    bytes: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_whole(pool, |pool, whole| {
            let beside = whole.class.allocated_bytes() + whole.seats.allocated_bytes();
            Out::required(bytes)?.set(size_of_val(whole) + pool.allocated_bytes() + beside);
            Ok(())
        })
    }
}
