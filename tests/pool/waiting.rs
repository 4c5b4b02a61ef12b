//! Waiters are served in order, and no wake-up is lost, whatever frees the object.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use bandolier::{Builder, Error, Growth, Handle, OwnedLease, Pool, Reclaim, Spawner};

use crate::support::threads::{race, without_hanging};
use crate::support::{HOUR, MS, counts, fill, numbers, panic_of};

type Outcome = Result<OwnedLease<u64>, Error>;

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// A waiter that, as on any executor, is polled only if it has been woken.
struct Task(Pin<Box<dyn Future<Output = Outcome> + Send>>, Arc<Wakes>);

impl Task {
    #[track_caller]
    fn waiting_on(pool: &Pool<u64>) -> Self {
        let spawner = pool.spawner();
        let future = Box::pin(async move { spawner.acquire_async().await });
        let mut task = Self(future, Arc::new(Wakes(1.into())));
        assert!(task.run().is_none(), "it had no need to wait");
        task
    }

    #[track_caller]
    fn run(&mut self) -> Option<Outcome> {
        let waker = Waker::from(self.1.clone());
        for _ in 0..100 {
            if self.1.0.swap(0, Relaxed) == 0 {
                return None;
            }
            if let Poll::Ready(outcome) = self.0.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Some(outcome);
            }
        }
        panic!("it keeps waking itself");
    }

    /// Hands the task to a waker that drops it, and `with` too.
    fn drop_when_woken<R: Send + 'static>(mut self, with: R) {
        struct Owner<R>(Mutex<Option<(Task, R)>>);

        impl<R> Wake for Owner<R> {
            fn wake(self: Arc<Self>) {
                drop(self.0.lock().unwrap().take());
            }
        }

        let owner = Arc::new(Owner(Mutex::default()));
        let waker = Waker::from(owner.clone());
        assert!(
            self.0
                .as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        *owner.0.lock().unwrap() = Some((self, with));
    }

    #[track_caller]
    fn lease(&mut self) -> OwnedLease<u64> {
        self.run().expect("its wake-up was lost").unwrap()
    }
}

fn waitable(builder: Builder<u64>, max: usize) -> Pool<u64> {
    builder.max(max).waitable().build().unwrap()
}

/// Runs tasks until none is awake, and returns the leases that they got.
fn settle(tasks: &mut Vec<Task>) -> Vec<OwnedLease<u64>> {
    let mut leases = Vec::new();
    for _ in 0..1_000 {
        if tasks.iter().all(|task| task.1.0.load(Relaxed) == 0) {
            return leases;
        }
        tasks.retain_mut(|task| task.run().map(|it| leases.push(it.unwrap())).is_none());
    }
    panic!("they keep waking each other");
}

#[test]
fn a_waiter_is_woken_by_a_lease_a_release_an_expiry_or_a_removal() {
    type Way = fn(&mut Pool<u64>, OwnedLease<u64>);
    let ways: [Way; 7] = [
        |_, lease| drop(lease),
        |_, mut lease| _ = lease.handle(),
        |pool, lease| assert!(pool.release(lease.publish())),
        |pool, lease| (_, _) = (lease.publish(), pool.release_all()),
        |pool, lease| (lease.publish_for(MS), pool.advance(MS)).1,
        |pool, lease| (lease.publish_for(MS), pool.advance_with(MS, |_, _| {})).1,
        |pool, lease| assert!(pool.remove(lease.publish()).is_some()),
    ];
    for free in ways {
        for builder in [numbers(), numbers().on_release(|n, _| *n = 0)] {
            let mut pool = waitable(builder, 1);
            let lease = pool.acquire_owned().unwrap();
            let mut task = Task::waiting_on(&pool);
            free(&mut pool, lease);
            drop(task.lease());
            assert_eq!(
                (counts(pool.stats()), pool.stats().exhausted),
                ([1, 0, 0, 0], 0)
            );
        }
    }
}

#[test]
fn waiters_sleep_behind_a_view_and_all_wake_when_it_goes() {
    for count in [1, 2, 100, 1_000] {
        let pool = waitable(numbers(), count);
        fill(&pool, count as u64);
        let mut tasks = Vec::from_iter((0..count + 3).map(|_| Task::waiting_on(&pool)));
        let view = pool.pin();
        pool.release_all();
        assert!(settle(&mut tasks).is_empty());
        drop(view);
        assert_eq!(settle(&mut tasks).len(), count);
    }
}

#[test]
fn waiters_sleep_behind_a_hold_or_a_handler_and_one_wakes_when_it_goes() {
    let pool = waitable(numbers(), 1);
    let h = pool.spawn(|_| {}).unwrap();
    let mut tasks = Vec::from_iter((0..3).map(|_| Task::waiting_on(&pool)));
    let held = pool.hold(h);
    pool.release(h);
    assert!(settle(&mut tasks).is_empty());
    drop(held);
    let [lease] = <[_; 1]>::try_from(settle(&mut tasks)).unwrap();

    let pool = Builder::<u64, ()>::new(|| 0)
        .max(1)
        .waitable()
        .build()
        .unwrap();
    pool.invoke(pool.spawn(|_| {}).unwrap(), MS, ()).unwrap();
    let (wakes, mut future) = (Arc::new(Wakes::default()), Box::pin(pool.acquire_async()));
    let waker = Waker::from(wakes.clone());
    let mut poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
    pool.advance_with(MS, |_, due| {
        pool.release(due.handle());
        assert!((0..5).all(|_| poll().is_pending()));
        wakes.0.store(0, Relaxed);
        assert!(poll().is_pending() && wakes.0.load(Relaxed) == 0);
    });
    assert!(wakes.0.load(Relaxed) > 0 && poll().is_ready());
    drop(lease);
}

#[test]
fn behind_the_gate_or_under_manual_a_waiter_needs_a_collect() {
    static OPEN: AtomicUsize = AtomicUsize::new(0);
    for builder in [
        numbers().reclaim(Reclaim::Manual),
        numbers().ready(|_| OPEN.load(Relaxed) > 0),
    ] {
        OPEN.store(0, Relaxed);
        let pool = waitable(builder, 100);
        fill(&pool, 100);
        let mut tasks = Vec::from_iter((0..100).map(|_| Task::waiting_on(&pool)));
        pool.release_all();
        assert!(settle(&mut tasks).is_empty());
        OPEN.store(1, Relaxed);
        assert_eq!(pool.collect(), 100);
        assert_eq!(settle(&mut tasks).len(), 100);
    }
}

#[test]
fn growth_that_is_turned_on_serves_as_many_as_fit() {
    for growth in [Growth::Step(1), Growth::Step(3), Growth::Factor(2.0)] {
        let pool = waitable(numbers().growth(Growth::Off), 5);
        let mut tasks = Vec::from_iter((0..8).map(|_| Task::waiting_on(&pool)));
        pool.set_growth(growth).unwrap();
        assert_eq!(settle(&mut tasks).len(), 5);
    }
}

#[test]
fn an_object_that_a_hook_loses_is_replaced_for_a_waiter() {
    let pool = waitable(numbers().on_release(|n, _| assert_eq!(*n, 0)), 1);
    let mut lease = pool.acquire().unwrap();
    let mut task = Task::waiting_on(&pool);
    *lease = 1;
    panic_of(|| drop(lease));
    assert_eq!(*task.lease(), 0);
}

#[test]
fn one_lease_wakes_the_oldest_waiter_alone_who_passes_it_on_by_giving_up() {
    let pool = waitable(numbers(), 1);
    let lease = pool.acquire().unwrap();
    let [first, mut second, mut third] = [(); 3].map(|()| Task::waiting_on(&pool));
    drop(lease);
    assert_eq!(
        [&first, &second, &third].map(|task| task.1.0.load(Relaxed)),
        [1, 0, 0]
    );
    drop(first);
    let lease = second.lease();
    assert!(third.run().is_none());
    drop(lease);
    drop(third.lease());
}

#[test]
fn a_restore_that_frees_an_object_wakes_a_waiter() {
    let mut pool = waitable(numbers().deterministic(1), 1);
    let saved = pool.snapshot().unwrap();
    fill(&pool, 1);
    let mut task = Task::waiting_on(&pool);
    pool.restore(&saved).unwrap();
    drop(task.lease());
}

#[test]
fn closing_wakes_all() {
    let pool = waitable(numbers(), 0);
    let tasks = [(); 3].map(|()| Task::waiting_on(&pool));
    let spawner = pool.spawner();
    let sleeper = std::thread::spawn(move || spawner.acquire_timeout(Duration::MAX).err());
    drop(pool);
    assert_eq!(sleeper.join().unwrap(), Some(Error::Closed));
    for mut task in tasks {
        assert_eq!(task.run().unwrap().err(), Some(Error::Closed));
    }
}

#[test]
fn a_wait_that_cannot_succeed_is_an_error_and_counts_once() {
    let plain = numbers().prewarm(1).build().unwrap();
    assert_eq!(plain.acquire_timeout(HOUR).err(), Some(Error::NotWaitable));
    let polled = Box::pin(plain.acquire_async())
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    assert!(matches!(polled, Poll::Ready(Err(Error::NotWaitable))));

    let pool = waitable(numbers(), 0);
    for (timeout, refusals) in [Duration::ZERO, MS].into_iter().zip(1..) {
        assert_eq!(pool.acquire_timeout(timeout).err(), Some(Error::Exhausted));
        assert_eq!(pool.stats().exhausted, refusals);
    }

    let wait = |_: &mut u64, end: bandolier::End<'_, u64>| {
        assert!(end.spawner().acquire_timeout(Duration::MAX).is_err());
    };
    drop(waitable(numbers().on_release(wait), 1).acquire());
}

#[test]
fn a_waker_that_panics_loses_no_object() {
    struct Faulty;

    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    let pool = waitable(numbers().reclaim(Reclaim::Manual), 10);
    fill(&pool, 10);
    let (mut faulty, waker) = (
        Box::pin(pool.acquire_async()),
        Waker::from(Arc::new(Faulty)),
    );
    assert!(
        faulty
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    let mut tasks = Vec::from_iter((0..9).map(|_| Task::waiting_on(&pool)));
    pool.release_all();
    assert_eq!((pool.collect(), counts(pool.stats())), (10, [10, 0, 0, 0]));
    assert_eq!(settle(&mut tasks).len(), 9);
}

#[test]
fn a_waker_may_drop_its_task_and_use_the_pool() {
    let pool = waitable(numbers(), 2);
    let [first, second] = [(); 2].map(|()| pool.acquire_owned().unwrap());
    Task::waiting_on(&pool).drop_when_woken(second);
    let mut tasks = Vec::from_iter((0..2).map(|_| Task::waiting_on(&pool)));
    drop(first);
    assert_eq!(settle(&mut tasks).len(), 2);
}

#[test]
fn a_turn_passes_through_any_number_of_wakers_that_drop_their_tasks() {
    let pool = waitable(numbers(), 1);
    let lease = pool.acquire().unwrap();
    (0..100_000).for_each(|_| Task::waiting_on(&pool).drop_when_woken(()));
    let mut last = Task::waiting_on(&pool);
    drop(lease);
    drop(last.lease());
}

#[test]
fn a_waiter_that_panics_passes_its_turn_on() {
    static PANICS: AtomicUsize = AtomicUsize::new(0);
    let ready = |_: &mut u64| (assert_eq!(PANICS.swap(0, Relaxed), 0), false).1;
    let mut pool = waitable(numbers().ready(ready), 2);
    let handles = fill(&pool, 2);
    assert!(pool.release(handles[0]) && pool.collect() == 0);
    let mut tasks = Vec::from_iter((0..3).map(|_| Task::waiting_on(&pool)));
    pool.remove(handles[1]);
    PANICS.store(1, Relaxed);
    panic_of(|| tasks.remove(0).run());
    assert_eq!(settle(&mut tasks).len(), 2);
}

#[test]
fn no_call_takes_an_object_ahead_of_a_waiter() {
    type Way = fn(&Pool<u64>, OwnedLease<u64>);
    let ways: [Way; 2] = [
        |_, lease| drop(lease),
        |pool, it| _ = pool.release(it.publish()),
    ];
    for free in ways {
        let pool = waitable(numbers(), 1);
        let lease = pool.acquire_owned().unwrap();
        let [mut first, mut second] = [(); 2].map(|()| Task::waiting_on(&pool));
        free(&pool, lease);
        assert_eq!(pool.acquire().err(), Some(Error::Exhausted));
        assert_eq!(
            pool.insert(0).map_err(|it| it.error()),
            Err(Error::Exhausted)
        );
        assert!(pool.acquire_timeout(Duration::ZERO).is_err());
        let mut third = Task::waiting_on(&pool);
        assert!(second.run().is_none());

        // The first has been handed the object, and gives up without having seen it.
        assert!(first.1.0.load(Relaxed) > 0);
        first = second;
        assert!(third.run().is_none());
        drop(first.lease());
        drop(third.lease());
    }
}

#[test]
fn a_waiter_that_is_notified_again_while_it_searches_passes_that_on() {
    let other = Arc::new(Mutex::new(None));
    let shared = other.clone();
    let builder = numbers().on_release(move |_, end| {
        let other = shared.lock().unwrap().take();
        other.map(|h| end.spawner().release(h));
    });
    let pool = waitable(builder, 2);
    let handles = fill(&pool, 2);
    *other.lock().unwrap() = Some(handles[1]);
    let mut tasks = Vec::from_iter((0..2).map(|_| Task::waiting_on(&pool)));
    assert!(pool.release(handles[0]));
    assert_eq!(settle(&mut tasks).len(), 2);
}

#[test]
fn tasks_that_come_straight_back_are_each_served_in_turn() {
    let pool = waitable(numbers(), 10);
    let mut holders = VecDeque::from_iter((0..10).map(|n| (n, pool.acquire_owned().unwrap())));
    let mut waiters = VecDeque::from_iter((10..100).map(|n| (n, Task::waiting_on(&pool))));
    for turn in 10..1_000 {
        let (done, _) = holders.pop_front().unwrap();
        waiters.push_back((done, Task::waiting_on(&pool)));
        // An executor may poll them in any order.
        let served = (waiters.iter_mut().rev()).filter_map(|(n, task)| Some((*n, task.run()?)));
        let [(n, lease)] = Vec::from_iter(served).try_into().unwrap();
        assert_eq!((n, waiters.pop_front().unwrap().0), (turn % 100, n));
        holders.push_back((n, lease.unwrap()));
    }
}

#[test]
fn many_waiters_that_give_up_in_any_order_wake_nobody_and_leave_the_queue_whole() {
    let pool = waitable(numbers(), 1);
    let lease = pool.acquire().unwrap();
    let mut tasks = Vec::from_iter((0..100_000).map(|n| (n, Task::waiting_on(&pool))));
    fastrand::Rng::with_seed(1).shuffle(&mut tasks);
    tasks.truncate(100);
    assert!(tasks.iter().all(|(_, task)| task.1.0.load(Relaxed) == 0));
    tasks.sort_by_key(|&(n, _)| n);
    drop(lease);
    tasks.iter_mut().for_each(|(_, task)| drop(task.lease()));
}

#[test]
fn a_gate_that_pins_the_pool_keeps_no_waiter_awake() {
    let this = Arc::new(Mutex::new(None::<Spawner<u64>>));
    let (shared, stale) = (this.clone(), Handle::from_bits(1 << 32).unwrap());
    let ready = move |_: &mut u64| {
        shared
            .lock()
            .unwrap()
            .as_ref()
            .unwrap()
            .cancel_release(stale)
    };
    let pool = waitable(numbers().ready(ready), 2);
    *this.lock().unwrap() = Some(pool.spawner());
    let handles = fill(&pool, 2);
    assert!(pool.release(handles[0]) && pool.collect() == 0);
    let _view = pool.pin();
    pool.release(handles[1]);
    let mut tasks = Vec::from_iter((0..2).map(|_| Task::waiting_on(&pool)));
    assert!(settle(&mut tasks).is_empty());
    assert_eq!(pool.acquire_timeout(MS).err(), Some(Error::Exhausted));
    this.lock().unwrap().take();
}

/// A lost wake-up is a hang here, and a wait that ends before its time is an error.
#[test]
fn threads_that_share_too_few_objects_all_get_through() {
    without_hanging(share_too_few_objects);
}

fn share_too_few_objects() {
    let pool = waitable(numbers(), 3);
    race(8, |thread| {
        let mut rng = fastrand::Rng::with_seed(thread as u64);
        for _ in 0..5_000 {
            if rng.u8(..8) == 0 {
                _ = pool.acquire_timeout(Duration::from_micros(rng.u64(..20)));
            }
            let lease = pool.acquire_timeout(HOUR).unwrap();
            if rng.bool() {
                let h = lease.publish_for(Duration::ZERO);
                let _readers = (
                    rng.bool().then(|| pool.pin()),
                    rng.bool().then(|| pool.hold(h)),
                );
                match rng.u8(..3) {
                    0 => _ = pool.release(h),
                    1 => pool.advance(MS),
                    _ => pool.advance_with(MS, |_, _| std::thread::yield_now()),
                }
            }
        }
    });
    pool.collect();
    assert_eq!(counts(pool.stats())[1..], [0; 3]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_on_tokio_take_turns_while_some_time_out() {
    let pool = waitable(numbers(), 4);
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..200 {
        let spawner = pool.spawner();
        tasks.spawn(async move {
            for _ in 0..20 {
                _ = tokio::time::timeout(Duration::ZERO, spawner.acquire_async()).await;
                let mut lease = spawner.acquire_async().await.unwrap();
                tokio::task::yield_now().await;
                *lease += 1;
            }
        });
    }
    tokio::time::timeout(Duration::from_secs(120), tasks.join_all())
        .await
        .unwrap();
    let leases = crate::support::until_error(|| pool.acquire());
    assert_eq!(leases.iter().map(|lease| **lease).sum::<u64>(), 4_000);
}
