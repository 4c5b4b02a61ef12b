//! A pass visits exactly the objects that were live when it began, and still are at their turn.

use std::sync::Mutex;

use bandolier::{Builder, Handle, Pool, Spawner};

use crate::support::threads::{elsewhere, meanwhile};
use crate::support::{HOUR, fill, numbers, sorted};

type Visit<'a> = &'a (dyn Fn(Handle<u64>) + Sync);
type Pass = fn(&mut Pool<u64>, Visit<'_>);

/// Every way to go through a pool.
const PASSES: &[Pass] = &[
    |pool, visit| {
        for (h, _) in &pool.pin() {
            visit(h);
        }
    },
    |pool, visit| pool.pin().iter().for_each(|(h, _)| visit(h)),
    |pool, visit| pool.pin_mut().iter_mut().for_each(|(h, _)| visit(h)),
    |pool, visit| pool.pin().split(3).flatten().for_each(|(h, _)| visit(h)),
    |pool, visit| (pool.pin_mut().split_mut(7).flatten()).for_each(|(h, _)| visit(h)),
    |pool, visit| (pool.pin().runs()).for_each(|run| run.handles().for_each(visit)),
    |pool, visit| (pool.pin_mut().runs_mut()).for_each(|run| run.handles().for_each(visit)),
    |pool, visit| _ = pool.retain(|h, _| (visit(h), true).1),
    #[cfg(feature = "rayon")]
    |pool, visit| {
        use rayon::iter::ParallelIterator;
        pool.pin_mut().par_iter_mut().for_each(|(h, _)| visit(h));
    },
];

/// Pools whose next slots lie ahead of a pass, behind it, and beyond its end.
fn pools(count: u64) -> impl Iterator<Item = (Pool<u64>, Vec<Handle<u64>>)> {
    let room = 10 * count as usize;
    let builders: [Builder<u64>; 4] = [
        numbers(),
        numbers().prewarm(room),
        numbers().prewarm(room).max(room),
        numbers().prewarm(room).deterministic(1),
    ];
    builders.into_iter().map(move |builder| {
        let pool = builder.build().unwrap();
        let mut handles = fill(&pool, 3 * count);
        handles.retain(|&h| h.index() % 3 == 0 || !pool.release(h));
        pool.collect();
        (pool, handles)
    })
}

#[test]
fn enemies_that_split_in_two_are_killed_once() {
    type Spawn = fn(&Spawner<u64>) -> Handle<u64>;
    let spawns: [Spawn; 3] = [
        |spawner| spawner.spawn(|_| {}).unwrap(),
        |spawner| spawner.insert_for(HOUR, 0).unwrap(),
        |spawner| spawner.acquire_owned().unwrap().publish(),
    ];
    for (pass, spawn) in PASSES.iter().flat_map(|it| spawns.map(|spawn| (it, spawn))) {
        for (mut pool, mut enemies) in pools(100).chain(pools(1_000)) {
            let spawner = pool.spawner();
            for _ in 0..2 {
                let (killed, born) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
                pass(&mut pool, &|h| {
                    assert!(spawner.release(h));
                    killed.lock().unwrap().push(h);
                    (born.lock().unwrap()).extend([spawn(&spawner), spawn(&spawner)]);
                });
                assert_eq!(sorted(killed.into_inner().unwrap()), sorted(enemies));
                enemies = born.into_inner().unwrap();
            }
        }
    }
}

#[test]
fn a_pass_begins_when_its_iterator_is_made_and_a_later_one_sees_more() {
    for (pool, mut expected) in pools(50) {
        let view = pool.pin();
        let passes = [(); 5].map(|()| {
            let pass = (view.iter(), sorted(expected.clone()));
            expected.push(pool.spawn(|_| {}).unwrap());
            expected.push(elsewhere(|| pool.spawn(|_| {}).unwrap()));
            pass
        });
        assert_eq!(sorted(pool.pin().iter().map(|it| it.0)), sorted(expected));
        for (pass, expected) in passes {
            assert_eq!(sorted(pass.map(|it| it.0)), expected);
        }
    }
}

#[test]
fn a_lease_from_before_a_pass_that_is_published_during_it_is_not_met() {
    let pool = numbers().build().unwrap();
    let (first, mut lease) = (fill(&pool, 1)[0], pool.acquire().ok());
    fill(&pool, 1);
    let mut met = 0;
    for (h, _) in &pool.pin() {
        lease.take_if(|_| h == first).map(|lease| lease.publish());
        met += 1;
    }
    assert_eq!((met, pool.pin().iter().count()), (2, 3));
}

#[test]
fn views_that_come_and_go_on_other_threads_do_not_end_a_pass() {
    let pool = numbers().prewarm(1_000).build().unwrap();
    fill(&pool, 20);
    let look = |_| _ = pool.pin().iter().next();
    meanwhile(2, look, || {
        for _ in 0..2_000 {
            let view = pool.pin();
            let replace = |&(h, _): &_| pool.spawn(|_| {}).is_ok() && pool.release(h);
            assert_eq!(view.iter().filter(replace).count(), 20);
        }
    });
}
