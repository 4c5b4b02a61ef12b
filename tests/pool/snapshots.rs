//! Saving any pool, and building another from that.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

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

/// An object whose `clone` can stand for a moment in the middle of a snapshot.
struct Interrupting(u32, Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Clone for Interrupting {
    fn clone(&self) -> Self {
        self.1.lock().unwrap().take().map(elsewhere);
        Self(self.0, Mutex::default())
    }
}

#[test]
fn a_call_that_comes_while_objects_are_cloned_is_not_in_the_snapshot_and_moves_no_tie() {
    #[derive(Clone, Copy, Debug)]
    enum Set {
        AtSpawn,
        Later,
        Invoke,
    }
    let builder = || Builder::<_, u32>::new(|| Interrupting(0, Mutex::default()));
    // Three timers tie at one second, and the first is released or moved before or after it is cloned.
    let check = |set: Set, is_received: bool, is_early: bool, moved_to: Option<Duration>| {
        let mut pool = builder().build().unwrap();
        let pad = |count| Vec::from_iter((0..count).map(|_| pool.spawn(|_| {}).unwrap()));
        let first = pad(100)[0];
        let timed = [1, 2, 3].map(|n| {
            let h = match set {
                Set::AtSpawn => pool.spawn_for(SECOND, |it| it.0 = n),
                _ => pool.spawn(|it| it.0 = n),
            };
            let h = h.unwrap();
            assert!(!matches!(set, Set::Later) || pool.release_after(h, SECOND));
            let timer = matches!(set, Set::Invoke).then(|| pool.invoke(h, SECOND, 0).unwrap());
            (h, timer)
        });
        let last = pad(100)[99];
        if is_received {
            pool.advance_with(Duration::ZERO, |_, _| {});
        }
        let (spawner, (h, timer)) = (pool.spawner(), timed[0]);
        let call = move || match (moved_to, timer) {
            (None, _) => assert!(spawner.release(h)),
            (Some(delay), None) => assert!(spawner.release_after(h, delay)),
            (Some(delay), Some(timer)) => assert!(spawner.restart_timer(timer, delay)),
        };
        let interrupting = if is_early { first } else { last };
        *pool.pin().get(interrupting).unwrap().1.lock().unwrap() = Some(Box::new(call));

        let (loaded, mut order) = (builder().build_from(&pool.snapshot().unwrap()), Vec::new());
        (loaded.unwrap()).advance_with(SECOND, |object, _| order.push(object.0));
        assert_eq!(
            order,
            [1, 2, 3],
            "{set:?} {is_received} {is_early} {moved_to:?}"
        );
    };
    for set in [Set::AtSpawn, Set::Later, Set::Invoke] {
        for moved_to in [None, Some(SECOND), Some(HOUR)] {
            (0..4).for_each(|bits| check(set, bits & 1 != 0, bits & 2 != 0, moved_to));
        }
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

#[test]
fn an_object_that_is_inside_its_hook_is_not_saved_though_the_pool_has_had_holds() {
    let (hook, both) = (Arc::new(Barrier::new(2)), |it: &Barrier| _ = it.wait());
    let (barrier, is_first) = (hook.clone(), AtomicBool::new(true));
    let builder = numbers().deterministic(1).max(1).on_release(move |_, _| {
        if is_first.swap(false, Relaxed) {
            (0..2).for_each(|_| both(&barrier));
        }
    });
    let mut pool = builder.build().unwrap();
    let (h, spawner) = (fill(&pool, 1)[0], pool.spawner());
    drop(pool.hold(h));
    pool.release(h);
    let other = thread::spawn(move || drop(spawner.acquire().unwrap()));
    both(&hook);
    let snapshot = pool.snapshot().unwrap();
    both(&hook);
    other.join().unwrap();
    let loaded = numbers().deterministic(1).build_from(&snapshot).unwrap();
    assert_eq!(loaded.stats().pending_kill, 0);
}
