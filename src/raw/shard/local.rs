//! What one call knows of the thread that it runs on.

use super::counters::Counters;
use super::state::Own;
use super::table::Shards;
use super::thread_id::{self, Registration};
use crate::error::Error;
use crate::raw::util::counter::Counter;

/// What kind of hook a shard's owner is inside, for this pool. Each is a bit of `Shard::inside`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Inside {
    /// `on_acquire`.
    Acquire = 1,
    /// `on_release`, `ready`, or the destructor of a by-value object that is being reclaimed.
    Reclaim = 2,
}

/// This thread's shard of a pool, for the length of one call.
///
/// It has no shard only if there was no memory for one. Calls that cannot fail then go straight to
/// the shared containers and counters.
pub(crate) struct Local<'a, X> {
    pub(in crate::raw) own: Option<Own<'a, X>>,
    shards: &'a Shards<X>,
    /// Keeps the thread's id until the call ends, if the thread is exiting and cannot keep it
    /// itself.
    _registration: Option<Registration>,
}

impl<X: Default> Shards<X> {
    /// Finds or creates this thread's shard, and makes sure that it is active.
    #[inline]
    pub(crate) fn local(&self) -> Local<'_, X> {
        let (own, _registration) = match self.current() {
            Some(own) => (Some(own), None),
            None => self.register(),
        };
        Local {
            own,
            shards: self,
            _registration,
        }
    }

    #[cold]
    fn register(&self) -> (Option<Own<'_, X>>, Option<Registration>) {
        let Ok((id, registration)) = thread_id::register() else {
            return (None, None);
        };
        let shard = self.find(id.to_bits()).or_else(|| self.add(id).ok());
        let own = shard.map(Own::new).inspect(|&own| self.activate(own));
        (own, registration)
    }

    /// As [`Local::is_inside`], without giving this thread a shard.
    pub(crate) fn is_inside(&self, kind: Inside) -> bool {
        let shard = self.find(thread_id::current());
        shard.is_some_and(|shard| shard.inside.get() >= kind as usize)
    }
}

impl<X> Local<'_, X> {
    #[inline]
    pub(crate) fn own(&self) -> Result<Own<'_, X>, Error> {
        self.own.ok_or(Error::OutOfMemory)
    }

    /// A small number that tends to differ between the pool's threads.
    #[inline]
    pub(in crate::raw) fn number(&self) -> usize {
        self.own.map_or(0, |own| own.number)
    }

    #[inline]
    pub(in crate::raw) fn count(&self, counter: impl Fn(&Counters) -> &Counter, amount: isize) {
        match &self.own {
            Some(own) => counter(&own.counters).add(amount),
            None => counter(&self.shards.counters).add_shared(amount),
        }
    }

    /// Adds to a counter of this thread's extension.
    #[inline]
    pub(crate) fn count_extension(&self, counter: impl Fn(&X) -> &Counter, amount: isize) {
        match &self.own {
            Some(own) => counter(&own.extension).add(amount),
            None => counter(&self.shards.extension).add_shared(amount),
        }
    }

    /// Counts a put into the idle set or the depot of a pool with `max`, for `Shards::version`.
    #[inline]
    pub(in crate::raw) fn count_put(&self) {
        match self.own {
            Some(own) => own.cache.count_put(),
            None => self.shards.count_put(),
        }
    }

    /// Notes that `count` objects are no longer leased or live.
    #[inline]
    pub(in crate::raw) fn earn(&self, count: usize) {
        match self.own {
            Some(own) => own.earn(count, &self.shards.spare),
            None => self.shards.spare.add(0, count),
        }
    }

    /// Gives all of this thread's credit to the pool. Otherwise a thread that ends what others
    /// spawn would sit on credit while they mint more, which overstates the peak.
    pub(crate) fn hand_in_credit(&self) {
        if let Some(own) = self.own {
            own.hand_in_credit(0, &self.shards.spare);
        }
    }

    /// Counts objects that were live, and that this thread has ended.
    #[inline]
    pub(in crate::raw) fn count_ended(&self, count: usize) {
        self.count(|it| &it.ended, count as isize);
        self.earn(count);
    }

    /// Whether this thread is inside any hook of this pool.
    pub(crate) fn is_in_hook(&self) -> bool {
        self.is_inside(Inside::Acquire)
    }

    /// As [`Inside::is_on`], for this thread.
    #[inline]
    pub(in crate::raw) fn is_inside(&self, kind: Inside) -> bool {
        self.own.is_some_and(|own| kind.is_on(own))
    }
}

impl Inside {
    /// For `Reclaim`, whether the owner is inside such a hook. For `Acquire`, whether it is inside
    /// any.
    #[inline]
    pub(in crate::raw) fn is_on<X>(self, own: Own<'_, X>) -> bool {
        own.inside.get() >= self as usize
    }

    /// Runs `hook`, and notes meanwhile in this thread's shard that it is inside one of this kind.
    #[inline]
    pub(crate) fn run<X, R>(self, own: Option<Own<'_, X>>, hook: impl FnOnce() -> R) -> R {
        let _restore = own.map(|own| {
            let outer = own.inside.get();
            own.inside.set(outer | self as usize);
            scopeguard::guard((), move |()| own.inside.set(outer))
        });
        hook()
    }
}
