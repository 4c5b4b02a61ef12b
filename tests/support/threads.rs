//! Threads that meet at known points, so that no test depends on the scheduler or on a clock.

use std::panic;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

fn join<R>(thread: ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|p| panic::resume_unwind(p))
}

/// Runs `work` on a new thread, and returns once that thread has gone.
pub fn elsewhere<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| join(scope.spawn(work)))
}

/// Runs `work` on a new thread, and fails if that hangs. The limit is far above what a busy
/// emulator needs.
pub fn without_hanging(work: impl FnOnce() + Send + 'static) {
    let (running, ended) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _running = running;
        work();
    });
    let end = ended.recv_timeout(Duration::from_secs(300));
    assert_eq!(end, Err(mpsc::RecvTimeoutError::Disconnected), "it hangs");
    thread.join().unwrap_or_else(|p| panic::resume_unwind(p));
}

/// Starts `work(0)` to `work(threads - 1)` together, and returns their results in that order.
pub fn race<R: Send>(threads: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let (start, work) = (&Barrier::new(threads), &work);
    thread::scope(|scope| {
        let spawn = |id| {
            scope.spawn(move || {
                start.wait();
                work(id)
            })
        };
        let threads: Vec<_> = (0..threads).map(spawn).collect();
        threads.into_iter().map(join).collect()
    })
}

/// Runs `main` while `threads` others call `step` with their number, over and over. Each of them
/// has finished one step by the time `main` starts.
pub fn meanwhile<R>(threads: usize, step: impl Fn(usize) + Sync, main: impl FnOnce() -> R) -> R {
    let (done, step) = (&AtomicBool::new(false), &step);
    thread::scope(|scope| {
        let _stop = scopeguard::guard((), |()| done.store(true, Relaxed));
        let (starting, started) = mpsc::channel::<()>();
        for id in 0..threads {
            let starting = starting.clone();
            scope.spawn(move || {
                step(id);
                drop(starting);
                while !done.load(Relaxed) {
                    step(id);
                }
            });
        }
        drop(starting);
        started.recv().unwrap_err();
        main()
    })
}

/// Runs `work` on `threads` new threads in turn, then `main` while they are all still alive but
/// asleep, each holding what its `work` returned.
pub fn with_parked<H, R>(
    threads: usize,
    work: impl Fn(usize) -> H + Sync,
    main: impl FnOnce() -> R,
) -> R {
    let work = &work;
    thread::scope(|scope| {
        let park = |id| {
            let (worked, has_worked) = mpsc::channel();
            let (alarm, sleep) = mpsc::channel::<()>();
            scope.spawn(move || {
                let _held = work(id);
                worked.send(()).unwrap();
                sleep.recv().unwrap_err();
            });
            has_worked.recv().expect("a parked thread panicked");
            alarm
        };
        let _alarms: Vec<_> = (0..threads).map(park).collect();
        main()
    })
}

/// Repeats `step` on this thread, at least once, until `work` has ended on `threads` others.
pub fn until_finished<R: Send>(
    threads: usize,
    work: impl Fn(usize) -> R + Sync + Send,
    mut step: impl FnMut(),
) -> Vec<R> {
    thread::scope(|scope| {
        let workers = scope.spawn(|| race(threads, work));
        loop {
            step();
            if workers.is_finished() {
                return join(workers);
            }
        }
    })
}

/// Limits background work that makes a pool grow, however the threads are scheduled.
#[derive(Default)]
pub struct Ration(AtomicIsize);

impl Ration {
    pub fn renew(&self, steps: isize) {
        self.0.store(steps, Relaxed);
    }

    /// Runs `step` if any of the ration is left.
    pub fn spend(&self, step: impl FnOnce()) {
        match self.0.fetch_sub(1, Relaxed) {
            1.. => step(),
            _ => thread::yield_now(),
        }
    }
}
