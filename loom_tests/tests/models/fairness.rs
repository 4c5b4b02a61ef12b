//! Waiters are served in the order in which they came, and no object stays idle while one sleeps.
//!
//! The waiters are tasks, which a model can queue before its race and run when it chooses.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use bandolier::{Error, OwnedLease};

use crate::support::*;

type Outcome = Result<OwnedLease<Probe>, Error>;

/// Whether a task has been woken. Loom does not see it, so it orders nothing.
struct Alarm(AtomicBool);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Task<'a> {
    future: Pin<Box<dyn Future<Output = Outcome> + Send + 'a>>,
    alarm: Arc<Alarm>,
    outcome: Option<Outcome>,
}

impl<'a> Task<'a> {
    fn new(pool: &'a Pool) -> Self {
        Self {
            future: Box::pin(pool.acquire_async()),
            alarm: Arc::new(Alarm(AtomicBool::new(true))),
            outcome: None,
        }
    }

    fn queued(pool: &'a Pool) -> Self {
        let mut task = Self::new(pool);
        assert!(task.run() && task.outcome.is_none());
        task
    }

    /// Polls it once if it has been woken and is not done, and returns whether so.
    fn run(&mut self) -> bool {
        let is_due = self.outcome.is_none() && self.alarm.0.swap(false, Relaxed);
        let waker = Waker::from(self.alarm.clone());
        if is_due
            && let Poll::Ready(outcome) =
                self.future.as_mut().poll(&mut Context::from_waker(&waker))
        {
            self.outcome = Some(outcome);
        }
        is_due
    }
}

/// Runs the tasks, the last first, until none is awake. Returns which of them have an object.
fn served<const N: usize>(mut tasks: [&mut Task<'_>; N]) -> [bool; N] {
    while tasks.iter_mut().rev().any(|task| task.run()) {}
    tasks.map(|task| {
        let lease = task.outcome.as_mut().map(|it| it.as_mut().unwrap());
        lease.map(|lease| lease.bump()).is_some()
    })
}

fn waitable(count: usize) -> Pool {
    build(fixed(count).waitable())
}

#[test]
fn an_acquire_does_not_overtake_a_waiter() {
    model(3, || {
        let pool = waitable(1);
        let (mut lease, mut waiter) = (pool.acquire().unwrap(), Task::queued(&pool));
        let free = || (lease.bump(), drop(lease), waiter.run());
        assert!(!race(warm(&pool), free, || lease_once(&pool)).1);
        assert_eq!(served([&mut waiter]), [true]);
    });
}

#[test]
fn a_new_waiter_does_not_overtake_an_old_one() {
    model(3, || {
        let pool = waitable(1);
        let (lease, mut old) = (pool.acquire().unwrap(), Task::queued(&pool));
        let mut new = Task::new(&pool);
        race(warm(&pool), || (drop(lease), old.run()), || new.run());
        assert_eq!(served([&mut old, &mut new]), [true, false]);
        drop(old);
        assert_eq!(served([&mut new]), [true]);
    });
}

/// Each may find the object that the other is handed.
#[test]
fn two_notified_waiters_search_for_three() {
    model(2, || {
        let pool = waitable(2);
        let leases = [(); 2].map(|()| pool.acquire().unwrap());
        let [mut a, mut b, mut c] = [(); 3].map(|()| Task::queued(&pool));
        drop(leases);
        race(warm(&pool), || a.run(), || b.run());
        assert_eq!(served([&mut a, &mut b, &mut c]), [true, true, false]);
    });
}

/// The first waiter may be notified of the second object while it has the first in hand.
#[test]
fn a_waiter_that_is_notified_twice_passes_one_on() {
    model(3, || {
        let pool = waitable(2);
        let [x, y] = [(); 2].map(|()| pool.acquire().unwrap());
        let [mut first, mut second] = [(); 2].map(|()| Task::queued(&pool));
        drop(x);
        race(warm(&pool), || drop(y), || first.run());
        assert_eq!(served([&mut first, &mut second]), [true; 2]);
    });
}

/// The cache is full, with a hole under the object that the first waiter is looking for. Its owner
/// has that object in hand for a moment, as it makes room for the next.
#[test]
fn a_search_against_the_closing_of_a_caches_holes() {
    model(2, || {
        let pool = waitable(3);
        let [x, y, z] = [(); 3].map(|()| pool.acquire().unwrap());
        let [mut thief, mut first, mut second] = [(); 3].map(|()| Task::queued(&pool));
        drop((x, y));
        let steal = || (thief.run(), first.run());
        race(warm(&pool), || drop(z), steal);
        assert_eq!(served([&mut thief, &mut first, &mut second]), [true; 3]);
    });
}

/// The first waiter has been notified, and may have been handed the object as well.
#[test]
fn a_waiter_that_gives_up_against_a_call_that_serves_it() {
    model(3, || {
        let pool = waitable(1);
        let lease = pool.acquire().unwrap();
        let [first, mut second] = [(); 2].map(|()| Task::queued(&pool));
        drop(lease);
        assert!(!race(warm(&pool), || drop(first), || lease_once(&pool)).1);
        assert_eq!(served([&mut second]), [true]);
        assert_eq!(pool.stats().leased, 1);
    });
}

#[test]
fn the_only_waiter_gives_up_against_a_call_that_serves_it() {
    model(3, || {
        let pool = waitable(1);
        let (lease, waiter) = (pool.acquire().unwrap(), Task::queued(&pool));
        drop(lease);
        let ((), has_leased) = race(warm(&pool), || drop(waiter), || lease_once(&pool));
        assert_eq!(pool.stats().leased, 0);
        assert_available(&pool, 1);
        sometimes(!has_leased);
    });
}

#[test]
fn two_waiters_against_two_releases() {
    model(1, || {
        let pool = waitable(2);
        let [x, y] = [1, 2].map(|value| spawn(&pool, value));
        let [mut first, mut second] = [(); 2].map(|()| Task::queued(&pool));
        pool.release(x);
        let release = || (pool.release(y), second.run());
        race(warm(&pool), release, || first.run());
        assert_eq!(served([&mut first, &mut second]), [true; 2]);
    });
}

#[test]
fn a_waiter_against_a_trim_that_moves_its_object() {
    model(2, || {
        let pool = build(uncapped(1).max(1).waitable());
        let (lease, mut waiter) = (pool.acquire().unwrap(), Task::queued(&pool));
        drop(lease);
        race(warm(&pool), || pool.trim(0), || waiter.run());
        assert_eq!(served([&mut waiter]), [true]);
    });
}
