//! Saving a pool of plain objects, and taking a pool back to that.
//!
//! The core's snapshot has the slots and the timers. The objects' bytes are kept beside it, in the same order.

use std::ptr;
use std::slice::ChunksExact;

use bandolier::{Error, Snapshot, host};

use crate::block::{Block, Class};
use crate::boundary::{Out, Result, array, ensure, guard, required, try_box};
use crate::options::bandolier_options;
use crate::pool::{bandolier_pool, check_not_nested, create, with_whole};
use crate::status::*;

/// A pool's objects, handles, clock and timers, as they were at one time.
#[derive(Debug)]
pub struct bandolier_snapshot {
    pub(crate) pool: Snapshot<(), u64>,
    /// It is 0 while nothing has been saved.
    pub(crate) object_size: usize,
    /// `object_size` bytes for each object that `pool` counts.
    pub(crate) bytes: Vec<u8>,
}

impl bandolier_snapshot {
    pub(crate) fn check_not_empty(&self) -> Result {
        ensure(self.object_size != 0, BANDOLIER_EMPTY_SNAPSHOT)
    }

    /// Its objects, for a pool of `class`.
    fn objects_for(&self, class: &Class) -> Result<Objects<'_>> {
        class.check_plain()?;
        self.check_not_empty()?;
        let fits = self.object_size == class.object_size();
        ensure(fits, BANDOLIER_WRONG_SNAPSHOT)?;
        Ok(Objects(self.bytes.chunks_exact(self.object_size)))
    }
}

/// The saved objects that are still to be loaded. Each has the size of the pool's.
struct Objects<'a>(ChunksExact<'a, u8>);

impl Objects<'_> {
    #[inline]
    fn load(&mut self, block: Option<&mut Block>) {
        if let (Some(bytes), Some(block)) = (self.0.next(), block) {
            // SAFETY: the object has that size, and `&mut` gives sole access.
            unsafe {
                ptr::copy_nonoverlapping(bytes.as_ptr(), block.address().cast(), bytes.len())
            };
        }
    }
}

/// Keeps the memory of every slot that a snapshot fills, so that restoring it cannot run out half-way.
fn with_room<R>(
    class: &Class,
    snapshot: &Snapshot<(), u64>,
    restore: impl FnOnce() -> R,
) -> Result<R> {
    let chunks = class.storage.chunks_below(host::saved_slots(snapshot));
    let slots = chunks.filter_map(|mut slots| slots.rfind(|&it| !host::is_vacant(snapshot, it)));
    let mut entered = 0;
    let result = (slots.clone()).try_for_each(|index| class.make_room(index).map(|_| entered += 1));
    let result = result.map(|()| restore()).map_err(status_of);
    // SAFETY: each matches one of the calls above, whose place was not used.
    (slots.take(entered)).for_each(|index| unsafe { class.storage.leave(index) });
    result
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
        snapshot.set(try_box(bandolier_snapshot {
            pool: host::blank_snapshot(),
            object_size: 0,
            bytes: Vec::new(),
        })?);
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
        drop(unsafe { Box::from_raw(required(snapshot)?.as_ptr()) });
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
    // `Block::new` has initialised their bytes.
    unsafe {
        with_whole(pool, |pool, bandolier_pool { class, .. }| {
            let snapshot = required(snapshot)?.as_mut();
            class.check_plain()?;
            check_not_nested(pool)?;
            let (size, bytes) = (class.object_size(), &mut snapshot.bytes);
            snapshot.object_size = 0;
            bytes.clear();
            let save = |run: &[Block]| {
                (bytes.try_reserve(run.len() * size)).map_err(|_| Error::OutOfMemory)?;
                for object in run.iter().flat_map(|it| array(it.address().cast(), size)) {
                    bytes.extend_from_slice(object);
                }
                Ok(())
            };
            host::snapshot_into(pool, &mut snapshot.pool, save).map_err(status_of)?;
            snapshot.object_size = size;
            Ok(())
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
    // SAFETY: the contract, by which no view opens during this call. None is open, and C has no holds.
    unsafe {
        with_whole(pool, |pool, whole| {
            let (snapshot, class) = (required(snapshot)?.as_ref(), &whole.class);
            let mut objects = snapshot.objects_for(class)?;
            check_not_nested(pool)?;
            class.expect_invokes();
            let _alone = whole.restoring.lock();
            ensure(whole.seats.are_empty(), BANDOLIER_BUSY)?;
            let restore = || host::restore(pool, &snapshot.pool, |block| objects.load(block));
            with_room(class, &snapshot.pool, restore)?.map_err(status_of)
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
    // SAFETY: the contract.
    unsafe {
        create(options, pool, |builder, class| {
            let snapshot = required(snapshot)?.as_ref();
            let mut objects = snapshot.objects_for(class)?;
            class.expect_invokes();
            host::build_from(builder, &snapshot.pool, |block| objects.load(block))
                .map_err(status_of)
        })
    }
}
