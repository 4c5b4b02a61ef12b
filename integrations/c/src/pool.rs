//! Creating, destroying and housekeeping.

use std::{fmt, ptr};

use bandolier::Budget;
use bandolier::untyped::{Objects, Pool, Settings};

use crate::allocator::{boxed, unbox};
use crate::boundary::{Out, Result, complain, duration, ensure, guard, required};
use crate::class::Class;
use crate::options::{bandolier_growth, bandolier_options};
use crate::seats::Seats;
use crate::status::*;

/// A pool of objects of one size.
pub struct bandolier_pool {
    /// `None` while the pool is being dropped, when its callbacks may still call in.
    open: Option<Pool>,
    /// The pool's hooks borrow it, so it goes last.
    pub(crate) class: Class,
    pub(crate) seats: Seats,
}

impl fmt::Debug for bandolier_pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.open.fmt(f)
    }
}

/// Runs the body of an exported function that takes a pool.
///
/// # Safety
///
/// `pool` keeps the contract. `body` may keep its argument only in a lease or a view, which
/// [`bandolier_pool_destroy`] checks for.
#[inline(always)]
pub(crate) unsafe fn with_pool(
    pool: *const bandolier_pool,
    body: impl FnOnce(&'static Pool) -> Result,
) -> bandolier_status {
    // SAFETY: the caller's promise.
    unsafe { with_whole(pool, |pool, _| body(pool)) }
}

/// As [`with_pool`], for a body that needs the other fields too.
///
/// # Safety
///
/// As for [`with_pool`].
#[inline(always)]
pub(crate) unsafe fn with_whole(
    pool: *const bandolier_pool,
    body: impl FnOnce(&'static Pool, &'static bandolier_pool) -> Result,
) -> bandolier_status {
    guard(|| {
        // SAFETY: by the contract it came from `create`, and its only writer,
        // `bandolier_pool_destroy`, does not start before this call returns.
        let whole = unsafe { required(pool)?.as_ref() };
        body(whole.open.as_ref().ok_or(BANDOLIER_CLOSED)?, whole)
    })
}

/// Fails if a call that waits for any advance of `pool` could be waiting for this very thread.
pub(crate) fn check_not_nested(pool: &Pool) -> Result {
    if !pool.can_advance() {
        complain(
            "a pool cannot be advanced, saved, restored or asked for its next deadline from its own callbacks",
        );
        return Err(BANDOLIER_PANIC);
    }
    Ok(())
}

/// The body of an exported function that creates a pool, which `build` does.
///
/// # Safety
///
/// Both pointers keep the contract.
pub(crate) unsafe fn create(
    options: *const bandolier_options,
    pool: *mut *mut bandolier_pool,
    build: impl FnOnce(Settings, Objects, &Class) -> Result<Pool>,
) -> bandolier_status {
    // SAFETY: the caller's promise. The box is freed only once the pool that borrows its class is gone.
    guard(|| unsafe {
        let pool = Out::required(pool)?;
        pool.set(ptr::null_mut());
        let options = bandolier_options::read(required(options)?)?;
        let (class, settings) = (Class::new(options)?, options.settings()?);
        let whole = boxed(|| {
            let (open, seats) = (None, Seats::new()?);
            Ok(bandolier_pool { open, class, seats })
        })?;
        let class = &(*whole).class;
        let objects = class.objects().map_err(status_of);
        let built = objects.and_then(|objects| build(settings, objects, class));
        (*whole).open = Some(built.inspect_err(|_| unbox(whole))?);
        pool.set(whole);
        Ok(())
    })
}

/// Creates a pool, and copies `options`. On failure `*pool` is NULL, and whatever was constructed
/// has been destructed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pool_create(
    options: *const bandolier_options,
    pool: *mut *mut bandolier_pool,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        create(options, pool, |settings, objects, _| {
            Pool::build(settings, objects).map_err(status_of)
        })
    }
}

/// Ends every live object, destructs all objects without asking `ready`, and frees the pool. Calls
/// that its callbacks make on it meanwhile give `BANDOLIER_CLOSED`.
///
/// With a lease or a view still open, it does nothing and gives `BANDOLIER_BUSY`. Afterwards no
/// iterator of the pool, and no copy of one of its leases or views, may be passed to any call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pool_destroy(pool: *mut bandolier_pool) -> bandolier_status {
    // SAFETY: the contract.
    let status = unsafe {
        with_whole(pool, |pool, whole| {
            let is_free = pool.stats().leased == 0 && whole.seats.are_empty();
            ensure(is_free, BANDOLIER_BUSY)
        })
    };
    if status != BANDOLIER_OK {
        return status;
    }
    guard(|| {
        // SAFETY: no other call is in progress, by the contract, and no lease or view borrows the
        // pool. This borrow ends before any callback runs.
        let open = unsafe { (*pool).open.take() };
        drop(open);
        // SAFETY: `create` boxed it, and its last callback has returned.
        unsafe { unbox(pool) };
        Ok(())
    })
}

/// Changes how the pool grows from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_set_growth(
    pool: *mut bandolier_pool,
    growth: bandolier_growth,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        with_pool(pool, |pool| {
            pool.set_growth(growth.parse()?).map_err(status_of)
        })
    }
}

/// Prepares this thread to use the pool, which its first call would otherwise do. That allocates, and
/// can wait for the dynamic loader's lock, so call this as a real-time thread starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_register_thread(pool: *mut bandolier_pool) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { with_pool(pool, |pool| pool.register_thread().map_err(status_of)) }
}

/// Runs the body of an exported function that reports how many objects it dealt with.
///
/// # Safety
///
/// Both pointers keep the contract.
unsafe fn counting(
    pool: *mut bandolier_pool,
    count: *mut usize,
    body: impl FnOnce(&Pool) -> usize,
) -> bandolier_status {
    // SAFETY: the caller's promise.
    unsafe {
        with_pool(pool, |pool| {
            Out::optional(count).set(body(pool));
            Ok(())
        })
    }
}

/// Reclaims, for reuse, the released objects that no view can reach. It never waits for a view.
/// `reclaimed` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_collect(
    pool: *mut bandolier_pool,
    reclaimed: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { counting(pool, reclaimed, Pool::collect) }
}

/// Like `bandolier_collect`, but stops after `objects` objects; 0 acts as 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_collect_objects(
    pool: *mut bandolier_pool,
    objects: usize,
    reclaimed: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe {
        counting(pool, reclaimed, |pool| {
            pool.collect_within(Budget::objects(objects))
        })
    }
}

/// Like `bandolier_collect`, but stops after about `real_ns` of real time. It always makes progress.
/// No other call reads the system clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_collect_for(
    pool: *mut bandolier_pool,
    real_ns: u64,
    reclaimed: *mut usize,
) -> bandolier_status {
    let budget = Budget::time(duration(real_ns));
    // SAFETY: the contract.
    unsafe { counting(pool, reclaimed, |pool| pool.collect_within(budget)) }
}

/// Releases every live object. `released` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_release_all(
    pool: *mut bandolier_pool,
    released: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { counting(pool, released, Pool::release_all) }
}

/// Destructs the idle objects beyond `keep`, and frees each stretch of about 32 KiB that has none left.
/// `destructed` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_trim(
    pool: *mut bandolier_pool,
    keep: usize,
    destructed: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { counting(pool, destructed, |pool| pool.trim(keep)) }
}
