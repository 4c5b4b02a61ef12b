use std::fmt;
use std::ptr::NonNull;
use std::time::Duration;

use crate::timer::Firing;
use crate::{Handle, Spawner, TimerId};

/// The event type of a pool that has lifespans but no invokes. It has no values.
///
/// [`Pool::new`](crate::Pool::new) and [`Pool::builder`](crate::Pool::builder) make such a pool. If
/// [`invoke`](Spawner::invoke) says "expected `NoEvent`", start from
/// [`Builder::new`](crate::Builder::new), which takes any type of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NoEvent {}

/// What a handler is told about the timer that has come due.
///
/// See [`Pool::advance_with`](crate::Pool::advance_with).
pub struct Due<'a, T, E = NoEvent> {
    handle: Handle<T>,
    invoke: Option<(TimerId, &'a E)>,
    at: Duration,
    spawner: &'a Spawner<T, E>,
}

impl<'a, T, E> Due<'a, T, E> {
    /// # Safety
    ///
    /// `firing` must be of that spawner's pool, and its handler must last for `'a`.
    #[inline]
    pub(crate) unsafe fn new(firing: &Firing, spawner: &'a Spawner<T, E>) -> Self {
        // SAFETY: it is an `E`, which the driver keeps for the handler.
        let invoke =
            |(id, event): (_, NonNull<u8>)| (TimerId(id), unsafe { event.cast().as_ref() });
        Self {
            handle: Handle::new(firing.key),
            invoke: firing.invoke.map(invoke),
            at: firing.at,
            spawner,
        }
    }

    /// The invoke's event, or `None` if the object's lifespan has run out. It is PendingKill then,
    /// and this is the last look at it before `on_release`.
    #[must_use]
    pub fn event(&self) -> Option<&'a E> {
        self.invoke.map(|(_, event)| event)
    }

    /// The invoke's id, with which a repeating one can cancel itself, or `None` for a lifespan.
    #[must_use]
    pub fn timer(&self) -> Option<TimerId> {
        self.invoke.map(|(id, _)| id)
    }

    /// The object's handle.
    #[must_use]
    pub fn handle(&self) -> Handle<T> {
        self.handle
    }

    /// The pool's clock during this handler, which never goes back.
    ///
    /// That is the timer's deadline, unless the timer came due during the previous advance and had
    /// to wait for this one. That can happen if another thread set it during that advance, or a
    /// handler did with a delay under [`MIN_PERIOD`](crate::MIN_PERIOD).
    #[must_use]
    pub fn at(&self) -> Duration {
        self.at
    }

    /// The pool's spawner, with which the handler can spawn, release and set timers.
    #[must_use]
    pub fn spawner(&self) -> &'a Spawner<T, E> {
        self.spawner
    }
}

impl<T, E> Clone for Due<'_, T, E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, E> Copy for Due<'_, T, E> {}

impl<T, E: fmt::Debug> fmt::Debug for Due<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Due")
            .field("handle", &self.handle)
            .field("event", &self.event())
            .field("timer", &self.timer())
            .field("at", &self.at)
            .finish_non_exhaustive()
    }
}
