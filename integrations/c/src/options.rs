//! The settings of a pool, and what its callbacks are given.

use std::ffi::c_void;
use std::ptr::NonNull;

use bandolier::untyped::{Handle, Settings};
use bandolier::{EndReason, Growth, Reclaim};

use crate::boundary::{Result, ensure, read_sized};
use crate::id::bandolier_handle;
use crate::status::*;

/// A `kind` of growth: the default, which is one object at a time.
pub const BANDOLIER_GROWTH_DEFAULT: u32 = 0;
/// A `kind` of growth: by `step` objects.
pub const BANDOLIER_GROWTH_STEP: u32 = 1;
/// A `kind` of growth: to `factor` times the capacity, rounded up.
pub const BANDOLIER_GROWTH_FACTOR: u32 = 2;
/// A `kind` of growth: none. The pool must have a `max`.
pub const BANDOLIER_GROWTH_OFF: u32 = 3;

/// How a pool grows when no object is free.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct bandolier_growth {
    /// One of the `BANDOLIER_GROWTH_` constants.
    pub kind: u32,
    /// Above 0, for `BANDOLIER_GROWTH_STEP`.
    pub step: u32,
    /// Above 1, for `BANDOLIER_GROWTH_FACTOR`.
    pub factor: f64,
}

impl bandolier_growth {
    pub(crate) fn parse(self) -> Result<Growth> {
        match self.kind {
            BANDOLIER_GROWTH_DEFAULT => Ok(Growth::Step(1)),
            BANDOLIER_GROWTH_STEP => Ok(Growth::Step(self.step as usize)),
            BANDOLIER_GROWTH_FACTOR => Ok(Growth::Factor(self.factor)),
            BANDOLIER_GROWTH_OFF => Ok(Growth::Off),
            _ => Err(BANDOLIER_UNSUPPORTED),
        }
    }
}

/// A `reason` for an end: the lease was returned unpublished.
pub const BANDOLIER_REASON_RETURNED: u32 = 1;
/// A `reason` for an end: the object was released.
pub const BANDOLIER_REASON_RELEASED: u32 = 2;
/// A `reason` for an end: its lifespan ran out.
pub const BANDOLIER_REASON_EXPIRED: u32 = 3;
/// A `reason` for an end: the pool is being destroyed.
pub const BANDOLIER_REASON_CLOSED: u32 = 4;

/// How a use of an object ended. Later versions may add fields and reasons.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct bandolier_end {
    /// The handle that the object had, or 0 if it had none.
    pub handle: bandolier_handle,
    /// One of the `BANDOLIER_REASON_` constants.
    pub reason: u32,
}

impl bandolier_end {
    pub(crate) fn new(handle: Option<Handle>, reason: EndReason) -> Self {
        let reason = match reason {
            EndReason::Returned => BANDOLIER_REASON_RETURNED,
            EndReason::Expired => BANDOLIER_REASON_EXPIRED,
            EndReason::Closed => BANDOLIER_REASON_CLOSED,
            _ => BANDOLIER_REASON_RELEASED,
        };
        Self {
            handle: handle.map_or(0, Handle::to_bits),
            reason,
        }
    }
}

/// A flag: only the collect calls reclaim, so `on_release` of a published object runs only there.
/// Without it, `bandolier_acquire` also reclaims before it grows or fails.
pub const BANDOLIER_MANUAL_RECLAIM: u32 = 1;
/// A flag: use `salt`, so that on one thread the same calls give the same handles in every run.
pub const BANDOLIER_FIXED_SALT: u32 = 2;
/// A flag: use `salt`, and let handles, iteration and callbacks depend on the order of the calls alone,
/// not on their threads. Such a pool can be restored. It is not lock-free: calls that overlap may wait
/// for each other.
pub const BANDOLIER_DETERMINISTIC: u32 = 4;
/// A flag: at `max_live`, an acquire releases the live object that was published first, and fails only if
/// all are leased. It takes a short lock. A `max` should leave room for the objects that are not yet reclaimed.
pub const BANDOLIER_REPLACE_OLDEST: u32 = 8;

/// The settings of a pool. Zero the struct and set the first three fields; the rest are optional.
///
/// Callbacks run on whichever thread calls the pool, and several can run at once, each on an object
/// of its own.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct bandolier_options {
    /// `sizeof(bandolier_options)`.
    pub struct_size: usize,
    /// The size of an object in bytes, above 0.
    pub object_size: usize,
    /// The alignment of an object, a power of two.
    pub object_align: usize,
    /// The number of objects to construct at once.
    pub prewarm: usize,
    /// The number of objects that may exist at a time, or 0 for no limit.
    pub max: usize,
    /// Passed to each of the callbacks below.
    pub user: *mut c_void,
    /// Sets up new memory, once for all of an object's uses. Without it the memory is zeroed.
    /// If it returns false, it is called again when that object is needed.
    pub construct: Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void) -> bool>,
    /// Starts a use of an object.
    pub on_acquire: Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void)>,
    /// Ends a use, once no view can reach the object. It pairs exactly with `on_acquire`.
    pub on_release: Option<
        unsafe extern "C" fn(user: *mut c_void, object: *mut c_void, end: *const bandolier_end),
    >,
    /// Polled after `on_release`. The object is not reused until this returns true.
    pub ready: Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void) -> bool>,
    /// Undoes a successful `construct`, before the memory is freed. A pool without it has *plain*
    /// objects, which some calls copy as bytes.
    pub destruct: Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void)>,
    /// The number of objects that may be leased or live at a time, or 0 for no limit. Unlike with `max`,
    /// one that has ended does not count, even under a view.
    pub max_live: usize,
    /// How the pool grows.
    pub growth: bandolier_growth,
    /// Any of `BANDOLIER_MANUAL_RECLAIM`, `BANDOLIER_FIXED_SALT`, `BANDOLIER_DETERMINISTIC` and
    /// `BANDOLIER_REPLACE_OLDEST`.
    pub flags: u32,
    /// The seed of the handles, with `BANDOLIER_FIXED_SALT` or `BANDOLIER_DETERMINISTIC`.
    pub salt: u32,
}

impl bandolier_options {
    pub(crate) fn settings(&self) -> Result<Settings> {
        let has = |flag| self.flags & flag != 0;
        let mut settings =
            (Settings::by_value().prewarm(self.prewarm)).growth(self.growth.parse()?);
        if self.max != 0 {
            settings = settings.max(self.max);
        }
        if self.max_live != 0 {
            settings = settings.max_live(self.max_live);
        }
        if has(BANDOLIER_REPLACE_OLDEST) {
            settings = settings.replace_oldest();
        }
        if has(BANDOLIER_MANUAL_RECLAIM) {
            settings = settings.reclaim(Reclaim::Manual);
        }
        if has(BANDOLIER_FIXED_SALT) {
            settings = settings.salt(self.salt);
        }
        if has(BANDOLIER_DETERMINISTIC) {
            settings = settings.deterministic(self.salt);
        }
        Ok(settings)
    }

    /// Copies the caller's options, unless they ask for something that this version cannot do.
    ///
    /// # Safety
    ///
    /// `options` points to `struct_size` initialised bytes.
    pub(crate) unsafe fn read(options: NonNull<Self>) -> Result<Self> {
        // SAFETY: the caller's promise, and every bit pattern is valid for every field.
        let options = unsafe { read_sized(options) }?;
        let flags = BANDOLIER_MANUAL_RECLAIM
            | BANDOLIER_FIXED_SALT
            | BANDOLIER_DETERMINISTIC
            | BANDOLIER_REPLACE_OLDEST;
        ensure(options.flags & !flags == 0, BANDOLIER_UNSUPPORTED)?;
        Ok(options)
    }
}
