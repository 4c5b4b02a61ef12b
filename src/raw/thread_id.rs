//! Thread ids: the only state that the crate keeps outside its pools.
//!
//! A thread takes an id on its first call and gives it back when it exits. Pools file their shards
//! by id, so the next thread to take it inherits a shard in every pool, and memory follows the peak
//! number of threads. An id points into a record that is never freed, so two copies of the crate in
//! one process cannot hand out the same one.

use std::cell::Cell;
use std::ptr;

use crate::error::Error;
use crate::raw::util::heap::{boxed, drop_boxed};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicPtr, per_process, per_thread, shrunk};

/// The number of buckets that ids are hashed into. An id modulo this is never 0, and differs
/// between the first `SPREAD - 1` ids.
pub(crate) const SPREAD: usize = shrunk(align_of::<Record>(), 4);

/// A value that [`current`] never gives, and so matches no thread.
pub(crate) const NOBODY: usize = usize::MAX;

#[repr(align(64))]
struct Record {
    taken: AtomicBool,
    next: AtomicPtr<Record>,
}

per_process! {
    /// The head of an append-only list of records, one for each id. A thread takes the first that
    /// is free, so the ids in use stay low and seldom collide modulo [`SPREAD`].
    static RECORDS: AtomicPtr<Record> = AtomicPtr::new(ptr::null_mut());
}

per_thread! {
    /// This thread's id, or null. It needs no drop, so on most targets it is one load.
    static CURRENT: Cell<*const Record> = Cell::new(ptr::null());
}

per_thread! {
    /// Gives the id back when the thread exits.
    static EXIT_GUARD: Cell<Option<Registration>> = Cell::new(None);
}

/// The address of a record, with a small number in the low bits that picks its bucket: see
/// [`SPREAD`].
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct ThreadId(*const Record);

impl ThreadId {
    #[inline]
    pub(crate) fn to_bits(self) -> usize {
        self.0.addr()
    }

    #[inline]
    fn record(self) -> &'static Record {
        let record = self.0.map_addr(|id| id - id % align_of::<Record>());
        // SAFETY: an id points into a record that was published, and so is never freed.
        unsafe { &*record }
    }

    /// Whether no thread has it. That is only a hint.
    #[inline]
    pub(crate) fn is_free(self) -> bool {
        !self.record().taken.load(Relaxed)
    }

    /// Takes the id if no thread has it, and with it every shard that is filed under it.
    #[inline]
    pub(crate) fn try_claim(self) -> Option<Claim> {
        let taken = &self.record().taken;
        // Acquire pairs with the Release in `Claim::drop`, and hands the shards over.
        (self.is_free() && !taken.swap(true, Acquire)).then(|| Claim(self))
    }
}

/// The bits of this thread's id, or 0 if it has none.
#[inline]
pub(crate) fn current() -> usize {
    CURRENT.try_with(|id| id.get().addr()).unwrap_or(0)
}

/// Returns this thread's id, taking one if need be.
///
/// A thread that is running its thread-local destructors may have nowhere left to keep the id. The
/// [`Registration`] is then returned too, and the id is this thread's until that is dropped.
pub(crate) fn register() -> Result<(ThreadId, Option<Registration>), Error> {
    if let Ok(id) = CURRENT.try_with(Cell::get)
        && !id.is_null()
    {
        return Ok((ThreadId(id), None));
    }
    let claim = claim_any()?;
    let (id, mut registration) = (claim.0, Some(Registration { _claim: claim }));
    // Set the guard before `CURRENT`. On targets that build thread-locals from OS keys, `CURRENT`
    // can be reset while the guard still has an old registration. Replacing that drops it, which
    // clears `CURRENT`.
    let _ = EXIT_GUARD.try_with(|guard| guard.set(registration.take()));
    let _ = CURRENT.try_with(|current| current.set(id.0));
    Ok((id, registration))
}

fn claim_any() -> Result<Claim, Error> {
    let (mut link, mut number): (&AtomicPtr<Record>, usize) = (&RECORDS, 0);
    loop {
        let id = |record: *mut Record| {
            ThreadId(record.wrapping_byte_add(1 + number % shrunk(SPREAD - 1, 2)))
        };
        // Acquire pairs with the Release below: the record is initialised.
        let record = link.load(Acquire);
        if !record.is_null() {
            if let Some(claim) = id(record).try_claim() {
                return Ok(claim);
            }
            (link, number) = (&id(record).record().next, number + 1);
            continue;
        }
        let (taken, next) = (AtomicBool::new(true), AtomicPtr::default());
        let new = boxed(Record { taken, next })?.as_ptr();
        // Release pairs with the Acquire above.
        match link.compare_exchange(record, new, Release, Relaxed) {
            Ok(_) => return Ok(Claim(id(new))),
            // SAFETY: it came from `boxed` and was never shared.
            Err(_) => unsafe { drop_boxed(new) },
        }
    }
}

/// Exclusive use of an id, until it is dropped.
pub(crate) struct Claim(ThreadId);

impl Drop for Claim {
    fn drop(&mut self) {
        // Release pairs with the Acquire in `try_claim`.
        self.0.record().taken.store(false, Release);
    }
}

/// A thread's claim on its own id. Dropping it also makes [`current`] give 0.
pub(crate) struct Registration {
    _claim: Claim,
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| current.set(ptr::null()));
    }
}
