//! Which object comes next, and how much work it takes to find: growth, the gate, bursts and `trim`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use bandolier::{
    Budget, Builder, Error, Growth, Handle, OwnedLease, Pool, Reclaim, Spawner, State,
};

use crate::support::ledger::{Ledger, Site};
use crate::support::threads::{elsewhere, race, until_finished, with_parked};
use crate::support::{Kind, MS, counts, fill, numbers, panic_of, sorted, until_error};

#[test]
fn a_view_that_opens_alone_holds_back_nothing_that_ended_before() {
    for releases_elsewhere in [false, true] {
        let mut pool = numbers().max(8).build().unwrap();
        let spawner = pool.spawner();
        let cycle = || spawner.spawn(|_| {}).map(|h| spawner.release(h));
        for round in 0..if releases_elsewhere { 200 } else { 10_000 } {
            let (_view, _writer);
            match round % 2 {
                0 => _view = pool.pin(),
                _ => _writer = pool.pin_mut(),
            }
            let cycled = if releases_elsewhere {
                elsewhere(cycle)
            } else {
                cycle()
            };
            assert_eq!(cycled, Ok(true), "round {round}");
        }
    }
}

#[test]
fn such_a_view_lets_any_number_be_collected_and_still_protects_the_rest() {
    for count in [1, 64, 65, 3_000] {
        let pool = numbers().reclaim(Reclaim::Manual).build().unwrap();
        let handles = fill(&pool, count + 2);
        pool.release_batch(handles[2..].iter().copied());
        // However far the epoch has moved since they ended.
        for _ in 0..count % 5 {
            let _earlier = pool.pin();
        }
        let view = pool.pin();
        pool.release(handles[0]);
        assert_eq!([pool.collect(), pool.collect()], [count as usize, 0]);
        assert_eq!(pool.state(handles[0]), State::PendingKill);
        drop(view);
        assert_eq!(pool.collect(), 1);
    }
}

#[test]
fn threads_that_find_a_pool_empty_together_grow_it_once() {
    const THREADS: usize = 16;
    for (growth, added) in [(Growth::Factor(2.0), 1_000), (Growth::Step(700), 700)] {
        for kind in Kind::BOTH {
            // Creating is slow enough for every thread to arrive while the pool grows.
            let builder = Pool::builder(thread::yield_now).prewarm(1_000);
            let pool = kind.of(builder).growth(growth).build().unwrap();
            pool.spawn_batch(1_000, |_, _, ()| {}).unwrap();
            race(THREADS, |_| pool.spawn(|()| {}).unwrap());
            let capacity = pool.stats().capacity - 1_000;
            assert!(
                (added..added + added / 10).contains(&capacity),
                "{capacity}"
            );
        }
    }
}

#[test]
fn threads_that_grow_a_pool_in_turns_get_slots_apart() {
    for kind in Kind::BOTH {
        let (pool, turn) = (kind.of(numbers()).build().unwrap(), Barrier::new(2));
        let groups = race(2, |me| {
            pool.register_thread().unwrap();
            let turns = (0..400).filter(|number| (turn.wait(), number % 2 == me).1);
            let blocks = turns.map(|_| pool.spawn(|_| {}).unwrap().index() / 64);
            // A thread that has exited gives its block up.
            (BTreeSet::from_iter(blocks), turn.wait()).0
        });
        assert!(groups[0].is_disjoint(&groups[1]), "{groups:?}");
    }
}

#[test]
fn a_second_thread_starts_a_new_block_and_the_first_finishes_its_own() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).build().unwrap();
        let spawn = || pool.spawn(|_| {}).unwrap().index();
        assert_eq!([spawn(), elsewhere(spawn), spawn()], [0, 64, 1]);
    }
}

#[test]
fn slots_that_other_threads_set_aside_keep_no_index_above_max() {
    let pool = numbers().max(500).build().unwrap();
    let spawn = |_| pool.spawn(|_| {}).unwrap();
    with_parked(5, spawn, || until_error(|| pool.spawn(|_| {})));
    assert!(pool.pin().iter().map(|(h, _)| h.index()).eq(0..500));
}

/// A pool whose objects are ready once the fence has reached their value, and a count of the polls.
fn fenced(builder: Builder<u64>) -> (Pool<u64>, Arc<AtomicU64>, Arc<AtomicUsize>) {
    let (fence, polls) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicUsize::new(0)));
    let (reached, counter) = (fence.clone(), polls.clone());
    let ready = move |n: &mut u64| (counter.fetch_add(1, Relaxed), *n <= reached.load(Relaxed)).1;
    (builder.ready(ready).build().unwrap(), fence, polls)
}

#[test]
fn growing_behind_a_long_queue_at_the_gate_polls_a_few_for_each_spawn() {
    for spawns in [1_000, 10_000] {
        let (pool, fence, polls) = fenced(numbers());
        for frame in 0..30 {
            fence.store(frame, Relaxed);
            pool.spawn_batch(spawns, |_, _, n| *n = frame + 3).unwrap();
            pool.release_all();
            pool.collect();
            assert!(polls.swap(0, Relaxed) <= 25 * spawns, "frame {frame}");
        }
        // Three frames' objects are in flight, and a spawn may grow the pool before it finds one.
        let capacity = pool.stats().capacity;
        assert!(
            (3 * spawns..spawns * 7 / 2).contains(&capacity),
            "{capacity}"
        );
    }
}

/// A pool with `count` objects at the gate, in the order of their indices, and a way to let one go.
fn queue(builder: Builder<u64>, count: u64) -> (Pool<u64>, impl Fn(u64)) {
    let chosen = Arc::new(AtomicU64::new(u64::MAX));
    let ready = chosen.clone();
    let pool = builder
        .ready(move |n| *n == ready.load(Relaxed))
        .build()
        .unwrap();
    for h in fill(&pool, count) {
        pool.release(h);
        pool.collect_within(Budget::time(Duration::ZERO));
    }
    (pool, move |value| chosen.store(value, Relaxed))
}

#[test]
fn a_ready_object_is_found_in_rotation_and_at_once_before_a_spawn_fails() {
    for chosen in [0, 1, 17, 250, 499] {
        let (pool, let_go) = queue(numbers(), 500);
        let_go(chosen);
        let mut indices = (0..2 * 500 / 16).map(|_| pool.spawn(|_| {}).unwrap().index());
        assert!(indices.any(|index| index as u64 == chosen), "{chosen}");

        let (pool, let_go) = queue(numbers().max(500), 500);
        assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
        let_go(chosen);
        assert_eq!(pool.spawn(|_| {}).map(Handle::index), Ok(chosen as usize));
    }
}

#[test]
fn a_copy_made_while_a_lost_object_is_replaced_has_room_for_it() {
    /// Cloning it spawns into the original, as a racing thread might.
    struct Racer(Option<Spawner<Self>>);

    impl Clone for Racer {
        fn clone(&self) -> Self {
            self.0.iter().for_each(|it| _ = it.spawn(|_| {}).unwrap());
            Self(None)
        }
    }

    let ledger = Ledger::default();
    let hook = ledger.clone();
    let builder = Pool::builder(|| Racer(None)).on_release(move |_, _| hook.pass(Site::Release));
    let mut pool = (builder.prewarm(2).max(2).growth(Growth::Off).build()).unwrap();
    ledger.arm(Site::Release, 0);
    let (lost, kept) = (pool.acquire().unwrap(), pool.spawn(|_| {}).unwrap());
    panic_of(|| drop(lost));
    pool.pin_mut().get_mut(kept).unwrap().0 = Some(pool.spawner());

    let copy = pool.duplicate().unwrap();
    assert_eq!((pool.stats().live, copy.stats().live), (2, 1));
    assert_eq!(until_error(|| copy.acquire()).len(), 1);
}

#[test]
fn trim_keeps_the_objects_that_have_been_used() {
    for kind in Kind::BOTH {
        for by_lease in [false, true] {
            let pool = kind.of(numbers()).prewarm(100).build().unwrap();
            let mut leases = [(); 10].map(|()| pool.acquire().unwrap());
            leases.iter_mut().for_each(|lease| **lease = 1);
            if by_lease {
                drop(leases);
            } else {
                pool.release_batch(leases.map(|lease| lease.publish()));
                pool.collect();
            }
            assert_eq!(pool.trim(10), 90);
            let left = [(); 10].map(|()| pool.acquire().unwrap());
            assert_eq!(left.map(|lease| *lease), [1; 10], "{kind:?}, {by_lease}");
        }
    }
}

#[test]
fn trim_reaches_the_caches_of_threads_that_have_exited() {
    // Another test's thread may take the id over, which puts the cache out of reach again.
    let reaches = || {
        let pool = numbers().build().unwrap();
        pool.register_thread().unwrap();
        elsewhere(|| drop([(); 40].map(|()| pool.acquire().unwrap())));
        pool.trim(0) == 40
    };
    assert!((0..1_000).any(|_| reaches()));
}

#[test]
fn the_survivors_of_a_burst_are_replaced_in_the_lowest_slots() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).build().unwrap();
        let mut live = fill(&pool, 50_000);
        live.retain(|&h| h.index() % 50 == 7 || !pool.release(h));
        pool.collect();
        for frame in 0..3 * 125 {
            for h in &mut live[frame % 125 * 8..][..8] {
                pool.release(*h);
                *h = pool.spawn(|_| {}).unwrap();
            }
            pool.collect();
        }
        let highest = live.iter().map(|h| h.index()).max().unwrap();
        assert!(highest < 1_300, "{kind:?}: {highest}");
    }
}

#[test]
fn a_large_pool_that_turns_over_slowly_loses_and_repeats_no_object() {
    for kind in Kind::BOTH {
        let mut pool = kind.of(numbers()).salt(1).build().unwrap();
        let play = |pool: &Pool<u64>, seed| {
            let (mut rng, mut spawned) = (fastrand::Rng::with_seed(seed), Vec::new());
            for _ in 0..100 {
                let life = |_, h, _: &mut u64| (spawned.push(h), rng.u32(30..90) * MS).1;
                pool.spawn_batch_for(50 + pool.stats().live % 60, life)
                    .unwrap();
                pool.advance(MS);
                pool.collect();
            }
            spawned
        };
        for seed in 0..4 {
            let copy = pool.duplicate().unwrap();
            assert_eq!(play(&copy, seed), play(&pool, seed));
            let indices = Vec::from_iter(pool.pin().iter().map(|(h, _)| h.index()));
            assert_eq!(indices.len(), pool.stats().live);
        }
        let [idle, ..] = counts(pool.stats());
        assert_eq!(pool.trim(0), idle);
    }
}

#[test]
fn pages_come_and_go_under_readers_and_growers() {
    for kind in Kind::BOTH {
        // Eight objects fill a page, so nearly every trim frees storage that is soon needed again.
        let pool = kind.of(Pool::builder(|| [0_usize; 512])).build().unwrap();
        let latest = Mutex::new(Vec::new());
        let work = |_| {
            for _ in 0..300 {
                let mut handles = Vec::new();
                let init = |_, h: Handle<_>, object: &mut [usize; 512]| {
                    object[511] = h.index();
                    handles.push(h);
                };
                pool.spawn_batch(20, init).unwrap();
                latest.lock().unwrap().clone_from(&handles);
                assert_eq!(pool.release_batch(handles), 20);
                pool.collect();
                pool.trim(0);
            }
        };
        until_finished(2, work, || {
            let (view, handles) = (pool.pin(), latest.lock().unwrap().clone());
            let found = handles.into_iter().filter_map(|h| Some((h, view.get(h)?)));
            let runs = view
                .runs()
                .flat_map(|run| run.handles().zip(run.into_slice()));
            assert!(
                view.iter()
                    .chain(runs)
                    .chain(found)
                    .all(|(h, it)| it[511] == h.index())
            );
        });
    }
}

#[test]
fn a_capped_pool_finds_the_objects_of_many_threads_that_have_come_and_gone() {
    let pool = numbers().max(200 * 64).build().unwrap();
    for _ in 0..2 {
        let visit = |_| drop([(); 64].map(|()| pool.acquire().unwrap()));
        with_parked(200, visit, || ());
        let handles = until_error(|| pool.spawn(|_| {}));
        assert!(
            sorted(handles.iter().map(|h| h.index()))
                .into_iter()
                .eq(0..200 * 64)
        );
        // Their successors wake the shards up again.
        race(200, |i| {
            pool.release_batch(handles[i * 64..][..64].iter().copied())
        });
        assert_eq!(pool.collect(), 200 * 64);
    }
}

#[test]
fn leases_that_a_hook_drops_during_a_search_are_used_and_displace_nothing() {
    struct Parent(Option<OwnedLease<Parent>>, bool);

    for (prewarm, parents) in [(256, 64), (128, 64), (20, 10)] {
        let builder = Pool::builder(|| Parent(None, true)).prewarm(prewarm);
        let builder = builder.on_release(|it, _| it.0 = None).ready(|it| it.1);
        let pool = builder.build().unwrap();
        let handles = Vec::from_iter((0..parents).map(|_| {
            let child = pool.acquire_owned().unwrap();
            pool.spawn(|it| *it = Parent(Some(child), false)).unwrap()
        }));
        handles.into_iter().for_each(|h| assert!(pool.release(h)));
        let _rest = Vec::from_iter((parents..prewarm).map(|_| pool.acquire().unwrap()));
        assert_eq!((pool.stats().capacity, pool.stats().idle), (prewarm, 0));
    }
}

#[test]
fn a_search_fails_in_the_end_although_ready_brings_new_threads_to_the_pool() {
    let (this, polls) = (
        Arc::new(Mutex::new(None::<Spawner<u64>>)),
        AtomicUsize::new(0),
    );
    let shared = this.clone();
    let ready = move |_: &mut u64| {
        assert!(polls.fetch_add(1, Relaxed) < 10, "the search goes on");
        let pool = shared.lock().unwrap().clone().unwrap();
        elsewhere(|| pool.register_thread().unwrap());
        false
    };
    let pool = numbers().max(1).ready(ready).build().unwrap();
    *this.lock().unwrap() = Some(pool.spawner());
    pool.release(pool.spawn(|_| {}).unwrap());
    assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
    this.lock().unwrap().take();
}
