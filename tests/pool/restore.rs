//! Taking a deterministic pool back in place: what is refused, and what races and panics can do.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier, Mutex, OnceLock, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use bandolier::{Error, Handle, Pool, Spawner, State, Timeline};

use crate::support::ledger::{Ledger, Site, survive};
use crate::support::threads::{elsewhere, meanwhile, race};
use crate::support::{HOUR, MS, SECOND, counts, fill, numbers, timed, until_error};

#[test]
fn a_restore_that_is_refused_changes_nothing() {
    let snapshot_of = |salt, count| {
        let mut pool = numbers().deterministic(salt).build().unwrap();
        (fill(&pool, count), pool.snapshot().unwrap()).1
    };
    let mut plain = numbers().salt(1).build().unwrap();
    assert_eq!(
        plain.restore(&snapshot_of(1, 0)),
        Err(Error::NotDeterministic)
    );

    let mut pool = numbers().deterministic(1).max(3).build().unwrap();
    let h = pool.spawn_for(SECOND, |n| *n = 7).unwrap();
    let lease = pool.acquire_owned().unwrap();
    let before = pool.stats();
    assert_eq!(pool.restore(&snapshot_of(2, 0)), Err(Error::SaltMismatch));
    assert_eq!(pool.restore(&snapshot_of(1, 0)), Err(Error::LeaseOut));
    assert_eq!(pool.stats(), before);
    drop(lease);
    assert_eq!(
        pool.restore(&snapshot_of(1, 4)),
        Err(Error::SnapshotOverMax)
    );
    assert_eq!(
        (pool.pin().get(h), pool.lifespan_left(h)),
        (Some(&7), Some(SECOND))
    );
    assert_eq!(pool.restore(&snapshot_of(1, 3)), Ok(()));
}

#[test]
fn a_restore_runs_no_hook_and_leaves_no_object_idle_half_used() {
    let ledger = Ledger::default();
    let mut pool = ledger
        .builder()
        .deterministic(1)
        .prewarm(10)
        .max(10)
        .build()
        .unwrap();
    let (spawner, mut timeline, saved) =
        (pool.spawner(), Timeline::new(), pool.snapshot().unwrap());
    timeline.add(&pool);
    let handles = until_error(|| spawner.spawn(|probe| probe.value = 7));
    mem::forget(pool.hold(handles[0]));
    pool.release_batch(handles[..5].iter().copied());

    pool.restore(&saved).unwrap();
    assert_eq!(
        (ledger.ends(), ledger.calls(Site::Acquire), ledger.objects()),
        ([0; 4], 10, 10)
    );
    let again = until_error(|| spawner.spawn_for(MS, |probe| assert_eq!(probe.value, 0)));
    assert_eq!(again, handles);
    timeline.advance(MS, |_| {});
    assert_eq!(pool.collect(), 10);
}

#[test]
fn after_any_panic_the_pool_is_whole_and_can_be_restored_again() {
    let play = |ledger: &Ledger, by_value, arm: &dyn Fn()| {
        let builder = if by_value {
            Ledger::by_value()
        } else {
            ledger.timed()
        };
        let mut pool = builder.deterministic(1).max(20).build().unwrap();
        let add = |pool: &Pool<_, _>| {
            let h = pool.insert_for(SECOND, ledger.probe()).unwrap();
            pool.invoke(h, MS, ledger.note(0)).unwrap();
            h
        };
        let first = [(); 8].map(|()| add(&pool));
        pool.release_batch(first[..3].iter().copied());
        pool.collect();
        pool.release(first[3]);
        let saved = pool.snapshot().unwrap();
        pool.remove(first[4]);
        (0..9).for_each(|_| _ = add(&pool));

        arm();
        assert_eq!(
            survive(|| pool.restore(&saved).unwrap()).is_none(),
            ledger.has_blown()
        );
        assert_eq!(counts(pool.stats())[1..3], [0, pool.pin().iter().count()]);
        let blown = ledger.has_blown();
        if blown {
            let mut copy = pool.duplicate().unwrap();
            copy.advance_mut(HOUR, |_, _| {});
            assert_eq!((copy.len(), copy.stats().timers), (0, 0));
            pool.restore(&saved).unwrap();
            assert_eq!(
                (counts(pool.stats()), pool.stats().timers),
                ([3, 0, 4, 1], 8)
            );
        }
        survive(|| drop((pool, saved)));
        assert_eq!((ledger.objects(), ledger.events()), (0, 0));
        blown
    };
    for site in [
        Site::Clone,
        Site::Drop,
        Site::Create,
        Site::EventClone,
        Site::EventDrop,
    ] {
        for by_value in [false, true] {
            let panics = (0..).take_while(|&nth| {
                let ledger = Ledger::default();
                play(&ledger, by_value, &|| ledger.arm(site, nth))
            });
            assert!(
                panics.count() >= 3 || by_value && site == Site::Create,
                "{site:?}"
            );
        }
    }
}

#[test]
fn calls_from_inside_a_snapshot_or_a_restore_fail_as_on_a_closed_pool() {
    static TARGET: OnceLock<(Spawner<Meddler, u8>, Handle<Meddler>)> = OnceLock::new();
    struct Meddler;

    impl Clone for Meddler {
        fn clone(&self) -> Self {
            let (spawner, h) = TARGET.get().unwrap();
            assert_eq!(spawner.spawn(|_| {}).err(), Some(Error::Closed));
            assert_eq!(spawner.invoke(*h, MS, 0).err(), Some(Error::Closed));
            assert!(!spawner.release(*h) && !spawner.release_after(*h, MS));
            assert!(!spawner.is_invoking(*h) && spawner.cancel_invoke(*h) == 0);
            Self
        }
    }

    let mut pool = bandolier::Builder::new(|| Meddler)
        .deterministic(1)
        .build()
        .unwrap();
    let (_, h) = TARGET.get_or_init(|| (pool.spawner(), pool.spawn(|_| {}).unwrap()));
    pool.invoke(*h, SECOND, 0).unwrap();
    let saved = pool.snapshot().unwrap();
    pool.restore(&saved).unwrap();
    assert_eq!(
        (pool.state(*h), pool.stats().timers, pool.len()),
        (State::Live, 1, 1)
    );
}

#[test]
fn no_call_waits_for_a_hook_and_a_restore_fails_during_one() {
    static STAGE: Barrier = Barrier::new(2);
    static IS_ARMED: Mutex<bool> = Mutex::new(false);
    fn pause() {
        if mem::take(&mut *IS_ARMED.lock().unwrap()) {
            STAGE.wait();
            STAGE.wait();
        }
    }

    let builders = [
        Pool::builder(|| (pause(), 0).1).reclaim(bandolier::Reclaim::Manual),
        numbers().on_acquire(|_| pause()),
        numbers().on_release(|_, _| pause()),
        numbers().ready(|_| (pause(), true).1),
    ];
    for builder in builders {
        let mut pool = builder.deterministic(1).build().unwrap();
        let (spawner, saved) = (pool.spawner(), pool.snapshot().unwrap());
        pool.release(pool.spawn(|_| {}).unwrap());
        *IS_ARMED.lock().unwrap() = true;
        thread::scope(|scope| {
            scope.spawn(|| spawner.spawn(|_| {}).unwrap());
            STAGE.wait();
            assert!(pool.release(pool.spawn_for(MS, |_| {}).unwrap()));
            assert!(pool.snapshot().is_ok());
            assert_eq!(pool.restore(&saved), Err(Error::LeaseOut));
            STAGE.wait();
        });
        assert_eq!(pool.restore(&saved), Ok(()));
    }
}

#[test]
fn restores_that_race_with_every_call_leave_the_books_balanced() {
    for builder in [
        timed(),
        timed()
            .on_release(|n, _| *n = 0)
            .ready(|n| (*n += 1, *n > 1).1),
    ] {
        let mut pool = builder.deterministic(1).max(64).waitable().build().unwrap();
        let (spawner, handles) = (pool.spawner(), fill(&pool, 20));
        let saved = pool.snapshot().unwrap();
        let work = |thread: usize| {
            let h = spawner.spawn_for(MS, |_| {}).unwrap_or(handles[thread]);
            let timer = spawner.invoke(h, MS, 0);
            _ = timer
                .map(|timer| spawner.restart_timer(timer, HOUR) && spawner.is_invoking_of(h, &0));
            drop(spawner.acquire_timeout(Duration::ZERO));
            _ = spawner.release_after(handles[thread], MS) && spawner.release(h);
            thread::yield_now();
        };
        meanwhile(2, work, || {
            let attempts = std::iter::repeat_with(|| {
                (pool.advance_with(MS, |_, _| {}), pool.restore(&saved)).1
            });
            attempts.filter(Result::is_ok).take(300).for_each(drop);
        });
        assert_eq!(counts(pool.stats())[1..3], [0, pool.pin().iter().count()]);
        pool.restore(&saved).unwrap();
        assert_eq!(
            (counts(pool.stats()), pool.stats().timers),
            ([0, 0, 20, 0], 0)
        );
        assert_eq!(
            elsewhere(|| until_error(|| spawner.spawn(|_| {})).len()),
            44
        );
    }
}

#[test]
fn a_lifespan_that_a_restore_leaves_as_it_is_can_be_read_throughout() {
    let mut pool = timed().deterministic(1).build().unwrap();
    let spawner = pool.spawner();
    let first = pool.spawn_for(HOUR, |_| {}).unwrap();
    pool.spawn_batch_for(2000, |_, _, _| HOUR).unwrap();
    let saved = pool.snapshot().unwrap();
    let read = |_| {
        assert!(spawner.is_live(first));
        assert_eq!(spawner.lifespan_left(first), Some(HOUR));
        thread::yield_now();
    };
    meanwhile(1, read, || {
        (0..200).for_each(|_| pool.restore(&saved).unwrap());
    });
}

#[test]
fn no_call_waits_for_a_waker() {
    struct Meddler(Spawner<u64>, AtomicBool);

    impl Wake for Meddler {
        fn wake(self: Arc<Self>) {
            let (done, wait) = mpsc::channel();
            let spawner = self.0.clone();
            thread::spawn(move || done.send(spawner.acquire().err()));
            self.1.store(
                wait.recv_timeout(10 * SECOND) == Ok(Some(Error::Exhausted)),
                Relaxed,
            );
        }
    }

    let builder = numbers().deterministic(1).max(1).waitable();
    let pool = builder.build().unwrap();
    let h = fill(&pool, 1)[0];
    let meddler = Arc::new(Meddler(pool.spawner(), AtomicBool::new(false)));
    let (waker, mut waiter) = (Waker::from(meddler.clone()), Box::pin(pool.acquire_async()));
    assert!(
        waiter
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    assert!(pool.release(h) && meddler.1.load(Relaxed));
}

#[test]
fn a_release_inside_an_events_comparison_wakes_after_the_call() {
    /// Comparing two releases an object, and checks that the waker has not run by then.
    #[derive(Clone)]
    struct Event(Arc<dyn Fn() + Send + Sync>);
    struct Flag(AtomicBool);

    impl PartialEq for Event {
        fn eq(&self, _: &Self) -> bool {
            (self.0)();
            true
        }
    }

    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    for cancels in [false, true] {
        let builder = bandolier::Builder::<u64, Event>::new(|| 0);
        let pool = builder.deterministic(1).max(2).waitable().build().unwrap();
        let [owner, victim] = [(); 2].map(|()| pool.spawn(|_| {}).unwrap());
        let woken = Arc::new(Flag(AtomicBool::new(false)));
        let (spawner, flag) = (pool.spawner(), woken.clone());
        let event = Event(Arc::new(move || {
            assert!(spawner.release(victim) && !flag.0.load(Relaxed));
        }));
        pool.invoke(owner, SECOND, event.clone()).unwrap();
        let (waker, mut waiter) = (Waker::from(woken.clone()), Box::pin(pool.acquire_async()));
        let polled = waiter.as_mut().poll(&mut Context::from_waker(&waker));
        assert!(polled.is_pending());
        assert!(match cancels {
            true => pool.cancel_invoke_of(owner, &event) == 1,
            false => pool.is_invoking_of(owner, &event),
        });
        assert!(woken.0.load(Relaxed));
    }
}

#[test]
fn a_panic_whose_payload_panics_does_not_cut_a_restore_short() {
    static IS_ARMED: AtomicBool = AtomicBool::new(false);
    struct Payload;
    struct Object(Box<u8>);

    impl Drop for Payload {
        fn drop(&mut self) {
            panic::resume_unwind(Box::new(()));
        }
    }

    impl Clone for Object {
        fn clone(&self) -> Self {
            if IS_ARMED.load(Relaxed) {
                panic::resume_unwind(Box::new(Payload));
            }
            Self(self.0.clone())
        }
    }

    let builder = Pool::builder(|| Object(Box::new(7))).deterministic(1);
    let mut pool = builder.build().unwrap();
    (0..4).for_each(|_| _ = pool.spawn(|_| {}));
    let saved = pool.snapshot().unwrap();
    IS_ARMED.store(true, Relaxed);
    let payload = panic::catch_unwind(AssertUnwindSafe(|| pool.restore(&saved))).unwrap_err();
    mem::forget(payload.downcast::<Payload>().unwrap());
    assert_eq!((pool.len(), pool.pin().iter().count()), (0, 0));
    IS_ARMED.store(false, Relaxed);
    pool.restore(&saved).unwrap();
    assert_eq!(pool.pin().iter().map(|(_, it)| *it.0).sum::<u8>(), 28);
}

#[test]
fn a_panic_that_cannot_be_resumed_while_unwinding_is_an_error() {
    let ledger = Ledger::default();
    let mut pool = ledger.builder().deterministic(1).build().unwrap();
    pool.spawn_batch(3, |_, _, _| {}).unwrap();
    let (saved, mut result) = (pool.snapshot().unwrap(), None);
    ledger.arm(Site::Clone, 1);
    let unwound = panic::catch_unwind(AssertUnwindSafe(|| {
        scopeguard::defer!(result = Some(pool.restore(&saved)));
        panic::resume_unwind(Box::new(()));
    }));
    assert!(unwound.is_err());
    assert_eq!((result, pool.len()), (Some(Err(Error::Panicked)), 2));
    assert_eq!((pool.restore(&saved), pool.len()), (Ok(()), 3));
}

#[test]
fn leases_that_threads_drop_in_different_pages_do_not_make_a_restored_pool_diverge() {
    let mut pool = numbers().deterministic(1).build().unwrap();
    for _ in 0..50 {
        let mut leases = Vec::from_iter((0..2_100).map(|_| pool.acquire_owned().unwrap()));
        let far_apart = [2_050, 3].map(|at| Mutex::new(Some(leases.swap_remove(at))));
        leases.into_iter().for_each(|lease| _ = lease.publish());
        race(2, |n| drop(far_apart[n].lock().unwrap().take()));

        let saved = pool.snapshot().unwrap();
        let spawned = fill(&pool, 3);
        pool.restore(&saved).unwrap();
        assert_eq!(fill(&pool, 3), spawned);
        pool.release_all();
    }
}
