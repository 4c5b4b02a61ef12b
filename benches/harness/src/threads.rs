//! Runs a workload on several threads that really overlap.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use crossbeam_utils::Backoff;

use crate::clock;

/// Untimed steps that each thread runs first, to fill its caches and the contender's.
const WARM_UP_STEPS: u64 = 16;

/// How often a run is taken before a disturbed one is accepted.
static ATTEMPTS: AtomicUsize = AtomicUsize::new(4);

/// A shorter run is calibration or a smoke test, and is never taken again.
const SHORTEST_JUDGED: Duration = Duration::from_millis(5);

static DISTURBED_RUNS: AtomicUsize = AtomicUsize::new(0);

/// The number of threads that can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// How many runs were kept although, in every attempt, a thread was kept off its core.
pub fn disturbed_runs() -> usize {
    DISTURBED_RUNS.load(Relaxed)
}

/// Takes every run just once from now on, to save time or to give a profiler a known count.
pub fn never_retake() {
    ATTEMPTS.store(1, Relaxed);
}

/// One thread's part in a run.
#[derive(Debug)]
pub(crate) struct Lane<'a> {
    pub index: usize,
    steps: u64,
    absent: &'a AtomicUsize,
}

/// A thread's timed steps.
#[derive(Debug)]
pub(crate) struct Span {
    start: Instant,
    end: Instant,
    /// For how long the thread was ready to run but had no core.
    preempted: Duration,
}

impl Lane<'_> {
    /// Warms up, waits for the other threads, and times `run(steps)`.
    pub fn time(self, mut run: impl FnMut(u64)) -> Span {
        run(WARM_UP_STEPS);
        let preempted_before = time_preempted();
        // A sleeping barrier would wake its threads one after another. Only the count is shared
        // here, so it needs no ordering.
        self.absent.fetch_sub(1, Relaxed);
        spin_until(|| (self.absent.load(Relaxed) == 0).then_some(()));
        let start = Instant::now();
        clock::measured(&mut || run(self.steps));
        let end = Instant::now();
        Span {
            start,
            end,
            preempted: time_preempted().saturating_sub(preempted_before),
        }
    }
}

/// For how long this thread has waited for a core so far. Only Linux tells; elsewhere it is zero.
fn time_preempted() -> Duration {
    let stats = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    let nanos = stats.split(' ').nth(1).and_then(|field| field.parse().ok());
    Duration::from_nanos(nanos.unwrap_or(0))
}

/// Polls without sleeping until `poll` gives a value.
pub(crate) fn spin_until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let backoff = Backoff::new();
    loop {
        match poll() {
            Some(value) => return value,
            None => backoff.snooze(),
        }
    }
}

/// A barrier that spins, because a frame is over sooner than a sleeping thread wakes.
pub(crate) struct SpinBarrier {
    threads: usize,
    arrivals: AtomicUsize,
}

impl SpinBarrier {
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            arrivals: AtomicUsize::new(0),
        }
    }

    /// Returns once every thread has called this equally often.
    pub fn wait(&self) {
        if self.threads > 1 {
            // Each arrival pairs with the others' arrivals and loads, so that all of them see what
            // each did before the barrier.
            let all = (self.arrivals.fetch_add(1, AcqRel) + 1).next_multiple_of(self.threads);
            spin_until(|| (self.arrivals.load(Acquire) >= all).then_some(()));
        }
    }
}

/// Runs `work` on `threads` new threads, and returns the time from the first start to the last end.
///
/// Threads that run one after another do not contend, which would flatter a lock. So each gets a
/// core of its own, and a run is taken again if one started late or was preempted for over a
/// tenth of it.
pub(crate) fn race(
    threads: usize,
    steps: u64,
    work: &(dyn Fn(Lane<'_>) -> Span + Sync),
) -> Duration {
    let core_ids = core_affinity::get_core_ids()
        .filter(|_| threads > 1)
        .unwrap_or_default();
    let mut elapsed = Duration::ZERO;
    for _ in 0..ATTEMPTS.load(Relaxed) {
        let absent = &AtomicUsize::new(threads);
        let spans = on_each(threads, |index| {
            if let Some(&core) = core_ids.get(index) {
                core_affinity::set_for_current(core);
            }
            work(Lane {
                index,
                steps,
                absent,
            })
        });
        let first_start = spans.iter().map(|span| span.start).min().unwrap();
        elapsed = spans.iter().map(|span| span.end).max().unwrap() - first_start;
        let undisturbed =
            |span: &Span| span.preempted.max(span.start - first_start) <= elapsed / 10;
        if elapsed < SHORTEST_JUDGED || spans.iter().all(undisturbed) {
            return elapsed;
        }
    }
    DISTURBED_RUNS.fetch_add(1, Relaxed);
    elapsed
}

/// Runs `work(index)` on `threads` new threads. A panic ends the process, because the other threads
/// may be spinning for the one that failed.
pub(crate) fn on_each<R: Send>(threads: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let work = &|index| {
        panic::catch_unwind(AssertUnwindSafe(|| work(index))).unwrap_or_else(|_| process::exit(101))
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|index| scope.spawn(move || work(index)))
            .collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .collect()
    })
}
