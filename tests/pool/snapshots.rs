//! Saving any pool, and building another from that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use bandolier::{Builder, Error, Growth, Pool, State, Timeline};

use crate::invokes::{fired, pool_of_one};
use crate::support::ledger::{Ledger, Site, survive};
use crate::support::threads::{Ration, elsewhere, meanwhile};
use crate::support::{HOUR, Kind, MS, SECOND, counts, fill, numbers, panic_of, timed, until_error};

#[test]
fn what_was_stale_stays_stale_and_what_was_leased_or_pending_is_idle() {
    for kind in Kind::BOTH {
        let mut pool = kind.of(timed()).build().unwrap();
        let (handles, mut lease) = (fill(&pool, 300), pool.acquire_owned().unwrap());
        let timers = Vec::from_iter(handles.iter().map(|&h| pool.invoke(h, SECOND, 0).unwrap()));
        pool.release_batch(handles[..100].iter().copied());
        pool.advance_with(MS, |_, _| {});
        pool.collect();
        elsewhere(|| pool.release_batch(handles[100..200].iter().copied()));
        let (leased, before) = (lease.handle(), pool.stats());

        let loaded = timed().build_from(&pool.snapshot().unwrap()).unwrap();
        assert_eq!(
            (pool.stats(), counts(loaded.stats())),
            (before, [201, 0, 100, 0])
        );
        for h in fill(&loaded, 1_000) {
            loaded.invoke(h, HOUR, 1).unwrap();
        }
        let mut stale = handles[..200].iter().chain([&leased]);
        assert!(stale.all(|&h| loaded.state(h) == State::Gone));
        assert!(
            timers[..200]
                .iter()
                .all(|&timer| loaded.time_left(timer).is_none())
        );
        assert!(
            timers[200..]
                .iter()
                .all(|&timer| loaded.time_left(timer) == Some(SECOND - MS))
        );
        assert!((200..300).all(|n| loaded.pin().get(handles[n]) == Some(&(n as u64))));
    }
}

#[test]
fn ties_keep_their_order_wherever_their_timers_were() {
    let (mut pool, h) = pool_of_one();
    let first = pool.invoke(h, SECOND, 99).unwrap();
    let mut events = 0..99;
    let mut set = |pool: &Pool<_, _>| {
        events
            .by_ref()
            .take(33)
            .for_each(|event| _ = pool.invoke(h, SECOND - pool.now(), event));
    };
    // These go to the heap, to the wheel, and stay in the inbox.
    set(&pool);
    _ = pool.next_deadline();
    set(&pool);
    pool.advance_with(MS, |_, _| {});
    set(&pool);
    pool.restart_timer(first, SECOND - MS);

    let loaded = timed().build_from(&pool.snapshot().unwrap()).unwrap();
    assert!(
        fired(&loaded, SECOND)
            .into_iter()
            .eq((0..100).map(|event| (SECOND, event)))
    );
}

#[test]
fn the_builder_gives_the_settings() {
    let mut pool = numbers().prewarm(50).build().unwrap();
    let handles = fill(&pool, 10);
    let saved = pool.snapshot().unwrap();
    assert_eq!(
        numbers().max(9).build_from(&saved).err(),
        Some(Error::SnapshotOverMax)
    );
    assert_eq!(
        numbers().max(9).prewarm(10).build_from(&saved).err(),
        Some(Error::PrewarmOverMax)
    );
    for (prewarm, max, capacity) in [(0, 10, 10), (0, 20, 20), (0, 99, 50), (80, 99, 80)] {
        for builder in [numbers(), numbers().deterministic(5), Builder::by_value()] {
            let builder = builder.prewarm(prewarm).max(max).growth(Growth::Off);
            let loaded = builder.build_from(&saved).unwrap();
            assert!(handles.iter().all(|&h| loaded.is_live(h)));
            assert_eq!(until_error(|| loaded.insert(0)).len() + 10, capacity);
        }
    }
}

#[test]
fn hooks_that_are_owed_run_in_any_pool_that_is_built() {
    let ledger = Ledger::default();
    let mut pool = ledger.timed().deterministic(1).build().unwrap();
    let handles = [(); 3].map(|()| pool.spawn_for(MS, |_| {}).unwrap());
    pool.release(handles[0]);
    pool.advance_with(MS, |_, _| {});
    let saved = pool.snapshot().unwrap();
    for (builder, round) in [ledger.timed(), Ledger::by_value()].into_iter().zip(1..) {
        let loaded = builder.build_from(&saved).unwrap();
        assert_eq!(
            (loaded.collect(), ledger.ends()),
            (3, [0, round, 2 * round, 0])
        );
    }
}

#[test]
fn a_snapshot_that_a_panic_cut_short_is_refused_until_it_is_written_again() {
    for site in [Site::Clone, Site::EventClone] {
        let ledger = Ledger::default();
        let mut pool = ledger.timed().deterministic(1).build().unwrap();
        let mut saved = pool.snapshot().unwrap();
        for _ in 0..5 {
            pool.invoke(pool.spawn(|_| {}).unwrap(), MS, ledger.note(0))
                .unwrap();
        }
        ledger.arm(site, 3);
        assert!(survive(|| pool.snapshot_into(&mut saved)).is_none());
        assert_eq!(pool.restore(&saved), Err(Error::SnapshotIncomplete));
        assert_eq!(
            ledger.timed().build_from(&saved).err(),
            Some(Error::SnapshotIncomplete)
        );
        assert_eq!(
            pool.snapshot_into(&mut saved)
                .and_then(|()| pool.restore(&saved)),
            Ok(())
        );
        drop((pool, saved));
        assert_eq!((ledger.objects(), ledger.events()), (0, 0));
    }
}

#[test]
fn a_snapshot_taken_while_spawners_work_is_a_whole_pool() {
    for builder in [timed(), timed().max(500), timed().deterministic(1)] {
        let (mut pool, ration) = (builder.build().unwrap(), Ration::default());
        let spawner = pool.spawner();
        let work = || {
            if let Ok(h) = spawner.spawn_for(MS, |n| *n = 7) {
                _ = spawner
                    .invoke(h, HOUR, 0)
                    .map(|timer| spawner.pause_timer(timer));
                _ = spawner.release_after(h, SECOND) && h.index() % 2 == 0 && spawner.release(h);
            }
        };
        meanwhile(
            2,
            |_| ration.spend(work),
            || {
                for _ in 0..100 {
                    ration.renew(100);
                    let loaded = timed().build_from(&pool.snapshot().unwrap()).unwrap();
                    assert!(loaded.pin().iter().all(|(_, &n)| n == 7));
                    assert_eq!(counts(loaded.stats())[2], loaded.pin().iter().count());
                    loaded.advance_with(SECOND, |_, _| {});
                    assert_eq!((loaded.len(), loaded.stats().timers), (0, 0));
                    pool.advance_with(SECOND, |_, _| {});
                }
            },
        );
    }
}

#[test]
fn a_member_cannot_be_saved_or_restored_inside_a_step() {
    for restores in [false, true] {
        let (mut pool, mut timeline) =
            (numbers().deterministic(1).build().unwrap(), Timeline::new());
        timeline.add(&pool);
        pool.spawn_for(MS, |_| {}).unwrap();
        let saved = pool.snapshot().unwrap();
        let message = panic_of(|| {
            timeline.advance(MS, |_| {
                _ = if restores {
                    pool.restore(&saved)
                } else {
                    pool.snapshot().map(drop)
                }
            });
        });
        assert!(message.contains("inside a step"), "{message}");
    }
}

#[test]
fn a_large_object_is_on_the_stack_at_most_once() {
    const SIZE: usize = 1 << 20;
    #[derive(Clone, Copy)]
    struct Large([u8; SIZE]);

    let used = Arc::new(AtomicBool::new(false));
    let builder = || Pool::builder(|| Large([0; SIZE])).deterministic(1);
    let mut pool = thread::scope(|scope| {
        let roomy = thread::Builder::new().stack_size(32 * SIZE);
        roomy
            .spawn_scoped(scope, || builder().prewarm(2).build().unwrap())
            .unwrap()
            .join()
            .unwrap()
    });
    let mut work = || {
        let h = pool.spawn(|it| it.0[SIZE - 1] = 7).unwrap();
        let mut saved = pool.snapshot().unwrap();
        pool.snapshot_into(&mut saved).unwrap();
        pool.spawn(|_| {}).unwrap();
        pool.restore(&saved).unwrap();
        let loaded = builder().build_from(&saved).unwrap();
        used.store(
            loaded.pin().get(h).is_some_and(|it| it.0[SIZE - 1] == 7),
            Relaxed,
        );
    };
    thread::scope(|scope| {
        let tight = thread::Builder::new().stack_size(SIZE * 3 / 2);
        tight.spawn_scoped(scope, &mut work).unwrap();
    });
    assert!(used.load(Relaxed));
}
