use std::fmt;

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
// As wide as a pointer. With a narrower error, the compiler may copy the lease in a
// `Result<Lease, Error>` in pieces, and reading it back whole then stalls the processor.
#[repr(usize)]
pub enum Error {
    /// No object is idle and the pool may not create another, or it is at its `max_live`.
    Exhausted,
    /// The [`Pool`](crate::Pool) has been dropped.
    Closed,
    /// The handle does not name a live object.
    Stale,
    /// The allocator refused a request. The pool goes on working.
    OutOfMemory,
    /// `prewarm` is greater than `max`.
    PrewarmOverMax,
    /// `prewarm` is greater than [`MAX_OBJECTS`](crate::MAX_OBJECTS).
    PrewarmOverLimit,
    /// A [`Growth::Factor`](crate::Growth::Factor) is not a finite number above 1.
    InvalidGrowthFactor,
    /// A [`Growth::Step`](crate::Growth::Step) is 0 or greater than
    /// [`MAX_OBJECTS`](crate::MAX_OBJECTS).
    InvalidGrowthStep,
    /// [`Growth::Off`](crate::Growth::Off) was chosen for a pool without `max`.
    GrowthOffWithoutMax,
    /// A repeating timer's period is shorter than [`MIN_PERIOD`](crate::MIN_PERIOD).
    PeriodTooShort,
    /// A time scale is negative, infinite or NaN.
    InvalidTimeScale,
    /// [`replace_oldest`](crate::Builder::replace_oldest) was chosen for a pool without `max_live`.
    ReplaceOldestWithoutMaxLive,
    /// An acquire or a spawn was tried on a [by-value](crate::Pool::by_value) pool.
    ByValue,
    /// A wait was tried on a pool that is not [`waitable`](crate::Builder::waitable).
    NotWaitable,
    /// A restore was tried on a pool that is not [`deterministic`](crate::Builder::deterministic).
    NotDeterministic,
    /// The snapshot to restore is of a pool with another salt.
    SaltMismatch,
    /// A restore found an object leased, or in the hands of a call on another thread.
    LeaseOut,
    /// The snapshot has more live and pending objects than the pool's `max`.
    SnapshotOverMax,
    /// The snapshot has more live objects than the pool's `max_live`.
    SnapshotOverMaxLive,
    /// The last [`snapshot_into`](crate::Pool::snapshot_into) of this snapshot failed or panicked.
    SnapshotIncomplete,
    /// Your code panicked while loading a snapshot, on a thread that was unwinding already. The
    /// objects and timers that it was given are left out.
    Panicked,
    /// A factory that was passed to the C library has failed. A Rust factory cannot.
    #[doc(hidden)]
    CreateFailed,
}

impl Error {
    /// For `map_err`; a `From` impl would be public.
    pub(crate) fn out_of_memory<Refusal>(_: Refusal) -> Self {
        Self::OutOfMemory
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exhausted => "the pool is exhausted: it may not grow, or is at its max_live",
            Self::Closed => "the pool is closed",
            Self::Stale => "the handle is stale: its object is not live",
            Self::OutOfMemory => "out of memory",
            Self::PrewarmOverMax => "prewarm is greater than max",
            Self::PrewarmOverLimit => "prewarm is greater than the limit of 1,000,000,000 objects",
            Self::InvalidGrowthFactor => "the growth factor must be a finite number above 1",
            Self::InvalidGrowthStep => "the growth step must be between 1 and 1,000,000,000",
            Self::GrowthOffWithoutMax => "growth can be off only in a pool that has a max",
            Self::PeriodTooShort => "the period of a repeating timer must be at least 10 µs",
            Self::InvalidTimeScale => "a time scale must be a finite number that is not negative",
            Self::ReplaceOldestWithoutMaxLive => "replace_oldest needs a max_live",
            Self::ByValue => "a by-value pool has no object to acquire or spawn: use `insert`",
            Self::NotWaitable => "only a pool that was built with `waitable` can be waited on",
            Self::NotDeterministic => {
                "only a pool that was built with `deterministic` can be restored"
            }
            Self::SaltMismatch => "the snapshot is of a pool with another salt",
            Self::LeaseOut => "the pool cannot be restored while an object is leased",
            Self::SnapshotOverMax => "the snapshot has more objects than the pool's max",
            Self::SnapshotOverMaxLive => {
                "the snapshot has more live objects than the pool's max_live"
            }
            Self::SnapshotIncomplete => "the snapshot is incomplete: writing it failed or panicked",
            Self::Panicked => "an object or an event panicked while a snapshot was being loaded",
            Self::CreateFailed => "an object could not be created",
        })
    }
}

impl std::error::Error for Error {}

/// A batch of spawns stopped half-way. The objects spawned before that stay live.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BatchError {
    pub(crate) spawned: usize,
    pub(crate) cause: Error,
}

impl BatchError {
    /// How many objects were spawned before the batch stopped.
    #[must_use]
    pub fn spawned(&self) -> usize {
        self.spawned
    }

    /// Why it stopped.
    #[must_use]
    pub fn error(&self) -> Error {
        self.cause.clone()
    }
}

impl fmt::Display for BatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { spawned, cause } = self;
        write!(f, "the batch stopped after {spawned} objects: {cause}")
    }
}

impl std::error::Error for BatchError {}

impl From<BatchError> for Error {
    fn from(error: BatchError) -> Self {
        error.cause
    }
}

/// A value could not be inserted. It is in here, and was not dropped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InsertError<T> {
    value: T,
    cause: Error,
}

impl<T> InsertError<T> {
    pub(crate) fn new(value: T, cause: Error) -> Self {
        Self { value, cause }
    }

    /// Why it was refused.
    #[must_use]
    pub fn error(&self) -> Error {
        self.cause.clone()
    }

    /// The value.
    #[must_use]
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> fmt::Debug for InsertError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InsertError")
            .field("cause", &self.cause)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Display for InsertError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the value was not inserted: {}", self.cause)
    }
}

impl<T> std::error::Error for InsertError<T> {}

/// Drops the value.
impl<T> From<InsertError<T>> for Error {
    fn from(error: InsertError<T>) -> Self {
        error.cause
    }
}
