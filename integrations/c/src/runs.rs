//! Iteration that hands out many objects in one call.

use std::ffi::c_void;

use bandolier::untyped::{GENERATION_SHIFT, NOT_LIVE, PAGE};

use crate::boundary::{Out, ensure, guard, required};
use crate::status::*;
use crate::view::{bandolier_iter, walk_of};

/// The bit of a run's state word that is set once the object has ended.
pub const BANDOLIER_RUN_ENDED: u32 = 8;
/// Shifted right by this, a run's state word is the upper half of the object's handle.
pub const BANDOLIER_RUN_SHIFT: u32 = 4;

const _: () = assert!(
    BANDOLIER_RUN_ENDED == NOT_LIVE && BANDOLIER_RUN_SHIFT == GENERATION_SHIFT,
    "programs have these compiled in"
);
const _: () = assert!(PAGE <= 1024, "the header says where runs end");

/// Objects that lie side by side, and were live when they were handed out. Both pointers are valid
/// until the view is closed. See also `bandolier_run_handle` and `bandolier_run_is_live`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct bandolier_run {
    /// An array of `count` objects.
    pub objects: *mut c_void,
    /// The distance between two of them: `object_size`, rounded up to `object_align`.
    pub stride: usize,
    /// A word for each, which other threads may be changing.
    pub states: *const u32,
    /// What `bandolier_handle_index` gives for the first. The others count up from it.
    pub first_index: u32,
    /// Above 0. A run never crosses an index that is a multiple of 1024.
    pub count: u32,
}

/// Takes up to `capacity` runs off a walk, and sets `*count`. With none left it gives `BANDOLIER_END`
/// and a count of 0. The runs cover what `bandolier_iter_next` would, in its order, and the two calls
/// can be mixed. Their objects are live at this call, so a loop that releases objects ahead of itself
/// should take one run at a time, or ask `bandolier_run_is_live`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_iter_runs(
    iter: *mut bandolier_iter,
    runs: *mut bandolier_run,
    capacity: usize,
    count: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract, by which `runs` has room for `capacity`.
    guard(|| unsafe {
        let count = Out::required(count)?;
        count.set(0);
        let (runs, walk) = (required(runs)?, walk_of(iter)?);
        ensure(capacity > 0, BANDOLIER_NO_ROOM)?;
        let mut len = 0;
        while len < capacity
            && let Some(run) = walk.next_run()
        {
            runs.add(len).write(bandolier_run {
                objects: run.objects.as_ptr().cast(),
                stride: run.stride,
                states: run.words,
                first_index: run.first,
                count: run.len,
            });
            len += 1;
        }
        count.set(len);
        ensure(len > 0, BANDOLIER_END)
    })
}
