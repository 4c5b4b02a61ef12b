//! Saving a pool of plain objects, and taking a pool back to that.

use std::ptr;

use bandolier::untyped::{Pool, Snapshot};

use crate::allocator::{boxed, unbox};
use crate::boundary::{Out, Result, ensure, guard, required};
use crate::class::Class;
use crate::options::bandolier_options;
use crate::pool::{bandolier_pool, check_not_nested, create, with_whole};
use crate::status::*;

/// A pool's objects, handles, clock and timers, as they were at one time.
#[derive(Debug, Default)]
pub struct bandolier_snapshot {
    pub(crate) saved: Snapshot,
}

impl bandolier_snapshot {
    pub(crate) fn whole(&self) -> Result<&Snapshot> {
        ensure(self.saved.object_size() != 0, BANDOLIER_EMPTY_SNAPSHOT)?;
        Ok(&self.saved)
    }

    /// The snapshot, if its objects can be copied over those of `class`.
    fn fitting(&self, class: &Class) -> Result<&Snapshot> {
        class.check_plain()?;
        let fits = self.whole()?.object_size() == class.object_size();
        ensure(fits, BANDOLIER_WRONG_SNAPSHOT)?;
        Ok(&self.saved)
    }
}

/// Creates an empty snapshot. On failure `*snapshot` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_snapshot_create(
    snapshot: *mut *mut bandolier_snapshot,
) -> bandolier_status {
    guard(|| {
        // SAFETY: the contract.
        let snapshot = unsafe { Out::required(snapshot) }?;
        snapshot.set(ptr::null_mut());
        snapshot.set(boxed(|| Ok(bandolier_snapshot::default()))?);
        Ok(())
    })
}

/// Frees a snapshot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_snapshot_destroy(
    snapshot: *mut bandolier_snapshot,
) -> bandolier_status {
    guard(|| {
        // SAFETY: by the contract `bandolier_snapshot_create` boxed it, and nobody else is using it.
        unsafe { unbox(required(snapshot)?.as_ptr()) };
        Ok(())
    })
}

/// Saves a pool of plain objects over whatever was in `snapshot`, and reuses that memory. What is leased
/// is idle in the snapshot, and what is released is gone unless the pool is deterministic. It reads all
/// the objects that it saves, so nobody may be writing them. Out of memory, it leaves the snapshot empty.
///
/// It ends a pause of `bandolier_advance_into`: the next advance is a new one, which covers the rest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_save(
    pool: *const bandolier_pool,
    snapshot: *mut bandolier_snapshot,
) -> bandolier_status {
    // SAFETY: the contract, by which nobody else is using the snapshot or writing the objects that are saved.
    // `Class::create` has initialised their bytes.
    unsafe {
        with_whole(pool, |pool, bandolier_pool { class, .. }| {
            let snapshot = required(snapshot)?.as_mut();
            class.check_plain()?;
            check_not_nested(pool)?;
            (pool.save(&mut snapshot.saved, class.object_size())).map_err(status_of)
        })
    }
}

/// Takes a deterministic pool back to a snapshot of a pool with its salt. The same calls then do
/// exactly what they did, or would have done, after that was saved, so handles and timers that were
/// issued since may be issued again. Idle objects are not saved, so a spawn must set all that matters.
/// Of the callbacks only `construct` runs. Its calls can neither lease, end nor time an object.
///
/// It gives `BANDOLIER_BUSY` with a lease or a view open, or while another thread is collecting, trimming
/// or releasing all. A failure changes nothing, except that with `BANDOLIER_CONSTRUCT_FAILED` all is
/// restored but the objects that could not be constructed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_restore(
    pool: *mut bandolier_pool,
    snapshot: *const bandolier_snapshot,
) -> bandolier_status {
    // SAFETY: the contract, by which no view opens during this call. None is open, and the objects fit.
    unsafe {
        with_whole(pool, |pool, whole| {
            let snapshot = required(snapshot)?.as_ref().fitting(&whole.class)?;
            check_not_nested(pool)?;
            ensure(whole.seats.are_empty(), BANDOLIER_BUSY)?;
            whole.class.make_room(snapshot.slots())?;
            pool.restore(snapshot).map_err(status_of)
        })
    }
}

/// Like `bandolier_pool_create`, with the objects, handles, clock, timers and salt of a snapshot. Any
/// pool of plain objects can be loaded in this way. Of the callbacks only `construct` runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pool_create_from(
    options: *const bandolier_options,
    snapshot: *const bandolier_snapshot,
    pool: *mut *mut bandolier_pool,
) -> bandolier_status {
    // SAFETY: the contract, and the objects fit.
    unsafe {
        create(options, pool, |settings, objects, class| {
            let snapshot = required(snapshot)?.as_ref().fitting(class)?;
            class.make_room(snapshot.slots())?;
            Pool::build_from(settings, objects, snapshot).map_err(status_of)
        })
    }
}
