//! Creating, destroying and housekeeping.

use std::ptr;
use std::sync::Arc;

use bandolier::Budget;

use crate::block::{Block, Class};
use crate::boundary::{Out, Result, duration, ensure, guard, required};
use crate::builder::builder;
use crate::options::{bandolier_growth, bandolier_options};
use crate::status::*;

/// cbindgen:ignore
pub(crate) type Pool = bandolier::Pool<Block, u64>;

/// A pool of objects of one size.
#[derive(Debug)]
pub struct bandolier_pool {
    /// `None` while the pool is being dropped, when its callbacks may still call in.
    open: Option<Pool>,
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
    guard(|| {
        // SAFETY: by the contract it came from `bandolier_pool_create`, and its only writer,
        // `bandolier_pool_destroy`, does not start before this call returns.
        let pool = unsafe { required(pool)?.as_ref() };
        body(pool.open.as_ref().ok_or(BANDOLIER_CLOSED)?)
    })
}

/// Creates a pool, and copies `options`. On failure `*pool` is NULL, and whatever was constructed
/// has been destructed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pool_create(
    options: *const bandolier_options,
    pool: *mut *mut bandolier_pool,
) -> bandolier_status {
    guard(|| {
        // SAFETY: the contract.
        let pool = unsafe { Out::required(pool) }?;
        pool.set(ptr::null_mut());
        // SAFETY: the contract.
        let options = unsafe { bandolier_options::read(required(options)?) }?;
        // SAFETY: the contract.
        let class = Arc::new(unsafe { Class::new(options) }?);
        let built = builder(&options, Arc::clone(&class))?
            .build()
            .map_err(status_of)?;
        class.last_attempt()?;
        pool.set(Box::into_raw(Box::new(bandolier_pool {
            open: Some(built),
        })));
        Ok(())
    })
}

/// Ends every live object, destructs all objects without asking `ready`, and frees the pool. Calls
/// that its callbacks make on it meanwhile give `BANDOLIER_CLOSED`.
///
/// With a lease or a view still open, it does nothing and gives `BANDOLIER_BUSY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_pool_destroy(pool: *mut bandolier_pool) -> bandolier_status {
    // SAFETY: the contract.
    let status = unsafe {
        with_pool(pool, |pool| {
            let stats = pool.stats();
            ensure(stats.leased == 0 && stats.views == 0, BANDOLIER_BUSY)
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
        // SAFETY: `bandolier_pool_create` boxed it, and its last callback has returned.
        drop(unsafe { Box::from_raw(pool) });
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

/// Destructs and frees the idle objects beyond `keep`. A pool without a `max` may hold up to 64
/// more for each other thread. `destructed` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_trim(
    pool: *mut bandolier_pool,
    keep: usize,
    destructed: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    unsafe { counting(pool, destructed, |pool| pool.trim(keep)) }
}
