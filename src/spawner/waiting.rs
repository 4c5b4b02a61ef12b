//! The methods of [`Spawner`] that wait for an object.

use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::Core;
use crate::raw::{Held, RawLease, Wait};
use crate::{Error, Lease, OwnedLease};

for_pool_too!(
    impl<T, E> Spawner<T, E> {
        /// As [`acquire`](Self::acquire), but blocks for up to `timeout` while the pool is exhausted.
        /// `Duration::MAX` waits for ever. The pool must be [`waitable`](crate::Builder::waitable).
        ///
        /// A call that has to sleep allocates, and aborts if there is no memory for that.
        ///
        /// ```
        /// # use std::time::Duration;
        /// # use bandolier::{Error, Pool};
        /// let buffers = Pool::builder(Vec::<u8>::new).max(1).waitable().build()?;
        /// let only = buffers.acquire_owned()?;
        /// let soon = buffers.acquire_timeout(Duration::from_millis(1));
        /// assert_eq!(soon.unwrap_err(), Error::Exhausted);
        ///
        /// std::thread::spawn(move || drop(only));
        /// assert!(buffers.acquire_timeout(Duration::MAX).is_ok());
        /// # Ok::<(), Error>(())
        /// ```
        ///
        /// Waiters are served in the order in which they came, and no other call takes an object ahead
        /// of them.
        ///
        /// The timeout is in real time, not on the pool's clock. Inside `on_release` or `ready` it does
        /// not wait. A view or a hold that this thread keeps meanwhile holds objects back as usual.
        ///
        /// # Errors
        ///
        /// - [`Error::Exhausted`] once the time is up.
        /// - [`Error::NotWaitable`] if the pool is not waitable, whether or not an object is idle.
        /// - The others of [`acquire`](Self::acquire). Dropping the pool ends a wait with
        ///   [`Error::Closed`].
        ///
        /// # Panics
        ///
        /// If it has to wait on a target that cannot block, or for a limited time on one without a
        /// clock.
        #[inline]
        pub fn acquire_timeout(&self, timeout: Duration) -> Result<Lease<'_, T, E>, Error> {
            // SAFETY: it is from this pool, which the lease does not outlive.
            acquire_within(self.core(), timeout).map(|lease| unsafe { Lease::new(lease) })
        }

        /// As [`acquire_owned`](Self::acquire_owned), but waits while the pool is exhausted. The pool
        /// must be [`waitable`](crate::Builder::waitable).
        ///
        /// The future is `Send`, borrows nothing, and works on any executor. Dropping it gives up the
        /// wait, and loses neither an object nor a wake-up that another waiter could use.
        ///
        /// If it is polled inside `on_release` or `ready`, as by a waker that polls at once, it
        /// does not wait and gives [`Error::Exhausted`].
        ///
        /// ```
        /// # use bandolier::{Error, Pool};
        /// # #[tokio::main(flavor = "current_thread")]
        /// # async fn main() -> Result<(), Error> {
        /// let buffers = Pool::builder(Vec::<u8>::new).max(1).waitable().build()?;
        /// let mut first = buffers.acquire_async().await?;
        /// tokio::spawn(async move { first.push(7) });
        /// assert_eq!(*buffers.acquire_async().await?, [7]);
        /// # Ok(())
        /// # }
        /// ```
        ///
        /// # Errors
        ///
        /// As for [`acquire_timeout`](Self::acquire_timeout), with no limit on the time.
        pub fn acquire_async(
            &self,
        ) -> impl Future<Output = Result<OwnedLease<T, E>, Error>> + use<T, E> {
            // The lease takes this clone over, so the future needs none of its own.
            let spawner = self.as_spawner().clone();
            async move {
                let store = &spawner.core().store;
                let lease = 'served: {
                    if let Poll::Ready(result) = store.try_before_waiting() {
                        break 'served result?;
                    }
                    let mut wait = store.wait()?;
                    poll_fn(|context| wait.poll(context.waker())).await?
                };
                // SAFETY: it has just come from this spawner's pool.
                Ok(unsafe { OwnedLease::new(lease, spawner) })
            }
        }
    }
);

fn acquire_within(core: &Core, timeout: Duration) -> Result<RawLease, Error> {
    let result = match core.store.try_before_waiting() {
        Poll::Ready(result) => return result,
        Poll::Pending if timeout.is_zero() => None,
        Poll::Pending => block(core.store.wait()?, timeout),
    };
    // SAFETY: that is the pool's shape.
    result.unwrap_or_else(|| unsafe { core.store.acquire(core.store.slots.shape) }.map(Held::pack))
}

/// Waits on this thread, until `timeout` is up.
#[cold]
fn block(mut wait: Wait<'_>, timeout: Duration) -> Option<Result<RawLease, Error>> {
    let (parker, unparker) = parking::pair();
    let (waker, sleep) = (Waker::from(unparker), sleeper(parker, timeout));
    loop {
        match wait.poll(&waker) {
            Poll::Ready(result) => return Some(result),
            Poll::Pending if sleep() => {}
            Poll::Pending => return None,
        }
    }
}

/// A function that sleeps until the parker is woken or the time is up, and at times for less. It
/// returns false, without sleeping, once the time is up.
#[cfg(not(loom))]
fn sleeper(parker: parking::Parker, timeout: Duration) -> impl Fn() -> bool {
    use std::time::Instant;

    let deadline = (timeout != Duration::MAX).then(|| Instant::now().checked_add(timeout));
    move || {
        match deadline.flatten() {
            Some(deadline) if Instant::now() >= deadline => return false,
            // Only the clock says whether the time is up. The parker reports a spurious wake-up as
            // a timeout, and a stream of real ones would outlast the deadline.
            Some(deadline) => _ = parker.park_deadline(deadline),
            None => parker.park(),
        }
        true
    }
}

/// Loom has no clock, so a limited time is up as soon as there is a need to sleep.
#[cfg(loom)]
fn sleeper(parker: parking::Parker, timeout: Duration) -> impl Fn() -> bool {
    move || (timeout == Duration::MAX).then(|| parker.park()).is_some()
}
