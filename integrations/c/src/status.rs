//! Status codes and their messages.

use std::ffi::{CStr, c_char};

use bandolier::Error;

/// The result of a call: `BANDOLIER_OK`, or why not. Later versions may add codes.
pub type bandolier_status = i32;

/// The call succeeded.
pub const BANDOLIER_OK: bandolier_status = 0;
/// The iterator has no more objects.
pub const BANDOLIER_END: bandolier_status = 1;
/// Every object is in use and the pool may not grow, or it is at its `max_live`.
pub const BANDOLIER_EXHAUSTED: bandolier_status = 2;
/// The handle does not name a live object.
pub const BANDOLIER_STALE: bandolier_status = 3;
/// There is no such timer or lifespan.
pub const BANDOLIER_NO_TIMER: bandolier_status = 4;
/// The pool is being destroyed or restored. Only its callbacks can see this.
pub const BANDOLIER_CLOSED: bandolier_status = 5;
/// An allocation failed. The pool goes on working.
pub const BANDOLIER_OUT_OF_MEMORY: bandolier_status = 6;
/// The `construct` callback returned false. The pool goes on working.
pub const BANDOLIER_CONSTRUCT_FAILED: bandolier_status = 7;
/// The pool was not destroyed or restored, because it has a lease or a view open.
pub const BANDOLIER_BUSY: bandolier_status = 8;
/// A required pointer is NULL.
pub const BANDOLIER_NULL_POINTER: bandolier_status = 9;
/// The lease, view or iterator is all zeros, or it or a copy of it has been given back already.
pub const BANDOLIER_NOT_OPEN: bandolier_status = 10;
/// `struct_size` is not the size of the struct.
pub const BANDOLIER_BAD_STRUCT_SIZE: bandolier_status = 11;
/// A field or flag is set that this version of the library does not know.
pub const BANDOLIER_UNSUPPORTED: bandolier_status = 12;
/// `object_size` is 0 or too large.
pub const BANDOLIER_BAD_SIZE: bandolier_status = 13;
/// `object_align` is not a power of two.
pub const BANDOLIER_BAD_ALIGNMENT: bandolier_status = 14;
/// `prewarm` is over `max`, or over the number of objects that a pool can hold.
pub const BANDOLIER_BAD_PREWARM: bandolier_status = 15;
/// The growth step is 0, the factor is not above 1, or growth is off without a `max`.
pub const BANDOLIER_BAD_GROWTH: bandolier_status = 16;
/// The period is under 10 microseconds.
pub const BANDOLIER_BAD_PERIOD: bandolier_status = 17;
/// The call was made from a callback that may not make it, or the library panicked. It wrote the
/// reason to standard error. The pool goes on working.
pub const BANDOLIER_PANIC: bandolier_status = 18;
// No status is 19: programs take it for an example of an unknown one.
/// The caller's buffer is too small.
pub const BANDOLIER_NO_ROOM: bandolier_status = 20;
/// The call copies objects as bytes, and the pool has a `destruct` callback.
pub const BANDOLIER_NOT_PLAIN: bandolier_status = 21;
/// Only a pool with `BANDOLIER_DETERMINISTIC` can be restored.
pub const BANDOLIER_NOT_DETERMINISTIC: bandolier_status = 22;
/// The snapshot is of a pool with another `object_size`, or for a restore with another salt.
pub const BANDOLIER_WRONG_SNAPSHOT: bandolier_status = 23;
/// The snapshot has more objects than the pool's `max`.
pub const BANDOLIER_SNAPSHOT_OVER_MAX: bandolier_status = 24;
/// The snapshot is new, or the last save into it failed.
pub const BANDOLIER_EMPTY_SNAPSHOT: bandolier_status = 25;
/// The bytes are not a snapshot, are damaged, or are from a later version of the library.
pub const BANDOLIER_BAD_SNAPSHOT: bandolier_status = 26;
/// The allocator has been set, or the library has allocated, already.
pub const BANDOLIER_TOO_LATE: bandolier_status = 27;
/// An invoke came due in an advance that had no handler for it. The advance is complete.
pub const BANDOLIER_NO_HANDLER: bandolier_status = 28;
/// A time is not a number. Only the C++ wrapper, which takes floating-point times, gives this.
pub const BANDOLIER_BAD_TIME: bandolier_status = 29;
/// A time scale is negative, infinite or not a number.
pub const BANDOLIER_BAD_TIME_SCALE: bandolier_status = 30;
/// A frame rate is 0, or over 1000000000.
pub const BANDOLIER_BAD_FRAME_RATE: bandolier_status = 31;
/// `BANDOLIER_REPLACE_OLDEST` is set without a `max_live`.
pub const BANDOLIER_NO_MAX_LIVE: bandolier_status = 32;
/// The snapshot has more live objects than the pool's `max_live`.
pub const BANDOLIER_SNAPSHOT_OVER_MAX_LIVE: bandolier_status = 33;

/// Describes any status in English. The string is static, and never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn bandolier_status_message(status: bandolier_status) -> *const c_char {
    let message: &CStr = match status {
        BANDOLIER_OK => c"success",
        BANDOLIER_END => c"the iterator has no more objects",
        BANDOLIER_EXHAUSTED => c"the pool may not grow, or is at its max_live",
        BANDOLIER_STALE => c"the handle does not name a live object",
        BANDOLIER_NO_TIMER => c"there is no such timer or lifespan",
        BANDOLIER_CLOSED => c"the pool is being destroyed",
        BANDOLIER_OUT_OF_MEMORY => c"out of memory",
        BANDOLIER_CONSTRUCT_FAILED => c"the construct callback failed",
        BANDOLIER_BUSY => c"the pool still has a lease or a view open",
        BANDOLIER_NULL_POINTER => c"a required pointer is null",
        BANDOLIER_NOT_OPEN => c"the lease, view or iterator is not open",
        BANDOLIER_BAD_STRUCT_SIZE => c"struct_size must be set to the size of the struct",
        BANDOLIER_UNSUPPORTED => c"a field or flag is set that this library does not know",
        BANDOLIER_BAD_SIZE => c"object_size is 0 or too large",
        BANDOLIER_BAD_ALIGNMENT => c"object_align is not a power of two",
        BANDOLIER_BAD_PREWARM => c"prewarm is over max, or over the limit of a pool",
        BANDOLIER_BAD_GROWTH => c"growth needs a step above 0, a factor above 1, or a max if off",
        BANDOLIER_BAD_PERIOD => c"the period is under 10 microseconds",
        BANDOLIER_PANIC => c"the library panicked; see standard error",
        BANDOLIER_NO_ROOM => c"the buffer is too small",
        BANDOLIER_NOT_PLAIN => c"objects that have a destructor cannot be copied as bytes",
        BANDOLIER_NOT_DETERMINISTIC => c"only a deterministic pool can be restored",
        BANDOLIER_WRONG_SNAPSHOT => c"the snapshot is of a pool with another object size or salt",
        BANDOLIER_SNAPSHOT_OVER_MAX => c"the snapshot has more objects than the pool's max",
        BANDOLIER_EMPTY_SNAPSHOT => c"nothing has been saved in the snapshot",
        BANDOLIER_BAD_SNAPSHOT => c"the bytes are not a snapshot that this library can read",
        BANDOLIER_TOO_LATE => c"the allocator can be set only once, before the library allocates",
        BANDOLIER_NO_HANDLER => c"an invoke came due, and the advance had no handler for it",
        BANDOLIER_BAD_TIME => c"a time is not a number",
        BANDOLIER_BAD_TIME_SCALE => c"a time scale must be a finite number that is not negative",
        BANDOLIER_BAD_FRAME_RATE => c"a frame rate must be from 1 to 1,000,000,000",
        BANDOLIER_NO_MAX_LIVE => c"replacing the oldest object needs a limit on the live ones",
        BANDOLIER_SNAPSHOT_OVER_MAX_LIVE => {
            c"the snapshot has more live objects than the pool's max_live"
        }
        _ => c"unknown status",
    };
    message.as_ptr()
}

pub(crate) fn status_of(error: Error) -> bandolier_status {
    match error {
        Error::Exhausted => BANDOLIER_EXHAUSTED,
        Error::Closed => BANDOLIER_CLOSED,
        Error::Stale => BANDOLIER_STALE,
        Error::OutOfMemory => BANDOLIER_OUT_OF_MEMORY,
        Error::PrewarmOverMax | Error::PrewarmOverLimit => BANDOLIER_BAD_PREWARM,
        Error::InvalidGrowthFactor | Error::InvalidGrowthStep | Error::GrowthOffWithoutMax => {
            BANDOLIER_BAD_GROWTH
        }
        Error::PeriodTooShort => BANDOLIER_BAD_PERIOD,
        Error::CreateFailed => BANDOLIER_CONSTRUCT_FAILED,
        Error::LeaseOut => BANDOLIER_BUSY,
        Error::NotDeterministic => BANDOLIER_NOT_DETERMINISTIC,
        Error::SaltMismatch => BANDOLIER_WRONG_SNAPSHOT,
        Error::SnapshotOverMax => BANDOLIER_SNAPSHOT_OVER_MAX,
        Error::SnapshotIncomplete => BANDOLIER_EMPTY_SNAPSHOT,
        Error::SnapshotOverMaxLive => BANDOLIER_SNAPSHOT_OVER_MAX_LIVE,
        Error::InvalidTimeScale => BANDOLIER_BAD_TIME_SCALE,
        Error::ReplaceOldestWithoutMaxLive => BANDOLIER_NO_MAX_LIVE,
        Error::Panicked => BANDOLIER_PANIC,
        _ => BANDOLIER_UNSUPPORTED,
    }
}
