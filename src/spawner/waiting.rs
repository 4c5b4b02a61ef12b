//! The methods of [`Spawner`] that wait for an object.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::{Error, Lease, OwnedLease, Spawner};

impl<T, E> Spawner<T, E> {
    /// As [`acquire`](Self::acquire), but blocks for up to `timeout` while the pool is exhausted.
    /// `Duration::MAX` waits for ever. The pool must be [`waitable`](crate::Builder::waitable).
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
        (self.try_first()).unwrap_or_else(|| self.block_for(timeout))
    }

    #[cold]
    fn block_for(&self, timeout: Duration) -> Result<Lease<'_, T, E>, Error> {
        let wait = || block_on(self.core().store.wait(|| self.try_again()), timeout);
        let acquired = (!timeout.is_zero()).then(wait).flatten();
        acquired.unwrap_or_else(|| self.acquire())
    }

    /// As [`acquire_owned`](Self::acquire_owned), but waits while the pool is exhausted. The pool
    /// must be [`waitable`](crate::Builder::waitable).
    ///
    /// The future is `Send`, and works on any executor. Dropping it gives up the wait, and loses
    /// neither an object nor a wake-up that another waiter could use.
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
    pub async fn acquire_async(&self) -> Result<OwnedLease<T, E>, Error> {
        if let Some(result) = self.try_first() {
            return result.map(Lease::into_owned);
        }
        let wait = self.core().store.wait(|| self.try_again());
        wait.await.map(Lease::into_owned)
    }

    #[inline]
    fn try_first(&self) -> Option<Result<Lease<'_, T, E>, Error>> {
        let result = self.core().store.try_first(self)?;
        // SAFETY: it is from this spawner, which the lease does not outlive.
        Some(result.map(|held| unsafe { Lease::new(held) }))
    }

    fn try_again(&self) -> Option<Result<Lease<'_, T, E>, Error>> {
        let result = self.core().store.try_again(self)?;
        // SAFETY: as in `try_first`.
        Some(result.map(|held| unsafe { Lease::new(held) }))
    }
}

/// Runs a future on this thread, and drops it if it has not finished within `timeout`.
fn block_on<F: Future>(future: F, timeout: Duration) -> Option<F::Output> {
    let (parker, unparker) = parking::pair();
    let (waker, mut future) = (Waker::from(unparker), pin!(future));
    let sleep = sleeper(parker, timeout);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return Some(output),
            Poll::Pending => sleep().then_some(())?,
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
