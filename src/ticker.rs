use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, panic};

use parking_lot::{Condvar, Mutex};

use crate::{Due, Pool};

/// A thread that advances and collects a pool in real time, for a server with no game loop.
///
/// Dropping it stops the thread, after the handler that it may be in. If the handler or a hook
/// panics on that thread, the ticking ends and the panic is raised again in whoever stops or drops
/// this.
///
/// ```
/// use std::sync::{Arc, mpsc};
/// use std::time::Duration;
/// use bandolier::{Pool, Ticker};
///
/// let sessions = Arc::new(Pool::new(String::new));
/// let (timed_out, timeouts) = mpsc::channel();
/// let ticker = Ticker::start(sessions.clone(), Duration::from_millis(5), move |name, _| {
///     timed_out.send(name.clone()).unwrap();
/// })?;
///
/// sessions.spawn_for(Duration::from_millis(20), |name| name.push_str("guest"))?;
/// assert_eq!(timeouts.recv()?, "guest");
/// ticker.stop();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a ticker stops it"]
pub struct Ticker {
    switch: Arc<Switch>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Debug, Default)]
struct Switch {
    /// It orders nothing. A sleeper cannot miss it, because `stop` takes the lock before it
    /// notifies.
    stopped: AtomicBool,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Switch {
    fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    fn stop(&self) {
        self.stopped.store(true, Relaxed);
        drop(self.lock.lock());
        self.changed.notify_one();
    }

    /// Sleeps until `deadline`, or for ever. Returns false as soon as the ticker is stopped.
    fn sleep(&self, deadline: Option<Instant>) -> bool {
        let mut lock = self.lock.lock();
        let running = |(): &mut ()| !self.is_stopped();
        match deadline {
            Some(deadline) => _ = self.changed.wait_while_until(&mut lock, running, deadline),
            None => self.changed.wait_while(&mut lock, running),
        }
        !self.is_stopped()
    }
}

impl Ticker {
    /// Starts a thread that every `interval` calls [`advance_with`](Pool::advance_with) with the
    /// real time that has passed, and then [`collect`](Pool::collect).
    ///
    /// Delays count from the pool's clock, which is up to an `interval` behind real time. In real
    /// time a timer can therefore fire that much early or late.
    ///
    /// If slow handlers hold the clock further back, timers fire later, but no earlier: a delay
    /// that is set outside a handler then counts from an `interval` before the real time.
    ///
    /// While it runs, a timer call outside its handler reads the system's clock.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::InvalidInput`] if `interval` is zero, or the system's error if it cannot
    /// start a thread.
    pub fn start<T, E>(
        pool: Arc<Pool<T, E>>,
        interval: Duration,
        mut handler: impl FnMut(&T, Due<'_, T, E>) + Send + 'static,
    ) -> io::Result<Self>
    where
        T: Send + Sync + 'static,
        E: Send + Sync + 'static,
    {
        if interval.is_zero() {
            let message = "the interval of a ticker must not be zero";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let switch = Arc::new(Switch::default());
        let own_switch = switch.clone();
        let thread = thread::Builder::new().name("bandolier-ticker".into());
        let thread = thread.spawn(move || {
            let clock = &pool.core().timers.clock;
            scopeguard::defer!(clock.leave_real_time());
            let mut last = Instant::now();
            clock.follow_real_time(last, pool.now(), interval);
            while own_switch.sleep(last.checked_add(interval)) {
                let now = Instant::now();
                clock.follow_real_time(now, pool.now() + (now - last), interval);
                pool.advance_until(now - last, |object, due| {
                    handler(object, due);
                    match own_switch.is_stopped() {
                        true => ControlFlow::Break(()),
                        false => ControlFlow::Continue(()),
                    }
                });
                pool.collect();
                last = now;
            }
        })?;
        let thread = Some(thread);
        Ok(Self { switch, thread })
    }

    /// Whether it is still ticking, which it is unless a panic has ended that.
    #[must_use]
    pub fn is_running(&self) -> bool {
        self.thread
            .as_ref()
            .is_some_and(|thread| !thread.is_finished())
    }

    /// Stops the thread and waits for it, as dropping the ticker does. A ticker that has fallen
    /// behind does not catch up first: the clock stays at the time of the last handler.
    ///
    /// # Panics
    ///
    /// With the panic that ended the thread, if one did.
    pub fn stop(self) {
        drop(self);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.switch.stop();
        // A handler may drop its own ticker, and cannot wait for itself.
        if let Some(thread) = self.thread.take()
            && thread.thread().id() != thread::current().id()
            && let Err(payload) = thread.join()
            && !thread::panicking()
        {
            panic::resume_unwind(payload);
        }
    }
}
