//! By-value pools, and `insert`, `remove` and `retain` on any pool.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bandolier::{Builder, Error, Growth, Handle, Pool, Reclaim, Spawner, State};

use crate::support::ledger::{Ledger, Note, Probe, Site};
use crate::support::threads::{elsewhere, race};
use crate::support::{HOUR, Kind, MS, counts, until_error};

fn both(ledger: &Ledger) -> [Builder<Probe, Note>; 2] {
    [ledger.timed(), Ledger::by_value()]
}

#[test]
fn a_value_is_dropped_when_it_is_reclaimed_and_no_sooner() {
    for kind in Kind::BOTH {
        let (ledger, builder) = (Ledger::default(), Builder::<Probe>::by_value());
        let pool = kind.of(builder).prewarm(100).build().unwrap();
        assert_eq!(
            (ledger.objects(), counts(pool.stats())),
            (0, [100, 0, 0, 0])
        );
        let handles = Vec::from_iter((0..1_000).map(|_| pool.insert(ledger.probe()).unwrap()));

        let view = pool.pin();
        assert_eq!(pool.release_batch(handles[..900].iter().copied()), 900);
        assert_eq!(
            (pool.collect(), ledger.objects(), pool.len()),
            (0, 1_000, 100)
        );
        drop(view);
        assert_eq!((pool.collect(), ledger.objects()), (900, 100));
        assert_eq!((pool.trim(0), ledger.objects()), (900, 100));
        drop(pool);
        ledger.assert_settled();
    }
}

#[test]
fn a_full_pool_of_values_reuses_the_slot_that_was_just_released() {
    let (ledger, pool) = (Ledger::default(), Pool::by_value());
    for _ in 0..1_000 {
        assert!(pool.release(pool.insert(ledger.probe()).unwrap()));
        assert_eq!((ledger.objects(), pool.stats().capacity), (1, 1));
    }
}

#[test]
fn only_the_acquires_and_spawns_fail_on_a_pool_of_values() {
    let pool = Builder::<u8>::by_value()
        .prewarm(1)
        .waitable()
        .build()
        .unwrap();
    pool.release(pool.insert(1).unwrap());
    pool.collect();
    let errors = [
        pool.acquire().err(),
        pool.acquire_owned().err(),
        pool.acquire_timeout(HOUR).err(),
        pool.spawn(|_| {}).err(),
        pool.spawn_for(MS, |_| {}).err(),
        pool.spawn_batch(1, |_, _, _| {}).err().map(Error::from),
    ];
    assert_eq!(errors, [const { Some(Error::ByValue) }; 6]);
    assert_eq!(
        (counts(pool.stats()), pool.stats().exhausted),
        ([1, 0, 0, 0], 0)
    );
}

#[test]
fn a_refused_value_comes_back_untouched() {
    let ledger = Ledger::default();
    for builder in both(&ledger) {
        let pool = builder.max(0).build().unwrap();
        let spawner = pool.spawner();
        let full = spawner.insert_for(MS, ledger.probe()).unwrap_err();
        assert_eq!(pool.stats().exhausted, 1);
        drop(pool);
        let closed = spawner.insert(full.into_inner()).unwrap_err();
        assert_eq!(
            closed.to_string(),
            "the value was not inserted: the pool is closed"
        );
        assert_eq!((closed.error(), ledger.objects()), (Error::Closed, 1));
        assert!(!closed.into_inner().in_use);
    }
}

#[test]
fn an_insert_takes_the_place_of_an_idle_object_and_runs_the_hooks() {
    let ledger = Ledger::default();
    let pool = ledger.builder().prewarm(2).max(2).build().unwrap();
    let mut probe = ledger.probe();
    probe.value = 7;
    let h = pool.insert_for(MS, probe).unwrap();
    assert_eq!((ledger.objects(), ledger.calls(Site::Acquire)), (2, 1));
    assert_eq!(pool.pin().get(h).map(|it| it.value), Some(7));
    pool.advance(MS);
    assert_eq!((pool.collect(), ledger.ends()), (1, [0, 0, 1, 0]));
    assert!(
        until_error(|| pool.acquire())
            .iter()
            .any(|it| it.value == 7)
    );
}

#[test]
fn a_value_waits_at_the_gate_and_is_dropped_after_its_hooks() {
    let ledger = Ledger::default();
    let builder = Ledger::by_value().ready(|probe| (probe.value += 1, probe.value > 2).1);
    let pool = builder.reclaim(Reclaim::Manual).build().unwrap();
    pool.release(pool.insert(ledger.probe()).unwrap());
    while pool.collect() == 0 {
        assert_eq!((ledger.objects(), ledger.ends()), (1, [0, 1, 0, 0]));
    }
    ledger.assert_settled();
}

#[test]
fn a_removal_runs_no_hook_ends_the_timers_and_frees_the_slot_at_once() {
    let ledger = Ledger::default();
    for builder in both(&ledger) {
        let builder = builder.prewarm(1).max(1).growth(Growth::Off);
        let mut pool = builder.reclaim(Reclaim::Manual).build().unwrap();
        let mut earlier = Vec::new();
        for _ in 0..100 {
            let h = pool.insert_for(MS, ledger.probe()).unwrap();
            pool.invoke(h, MS, ledger.note(0)).unwrap();
            assert!(h.index() == 0 && !earlier.contains(&h));
            assert!(mem::take(&mut pool.remove(h).unwrap().in_use));
            assert!(pool.remove(h).is_none() && !pool.release(h));
            assert_eq!((pool.state(h), pool.stats().timers), (State::Gone, 0));
            earlier.push(h);
        }
        pool.advance_with(HOUR, |_, _| panic!("a removed object's timer fired"));
    }
    assert_eq!(ledger.ends(), [0; 4]);
    ledger.assert_settled();
}

#[test]
fn a_forgotten_view_delays_the_slot_of_a_removal_and_not_its_value() {
    let ledger = Ledger::default();
    for builder in both(&ledger).into_iter().chain([Builder::by_value()]) {
        let mut pool = builder.max(1).build().unwrap();
        let h = pool.insert(ledger.probe()).unwrap();
        mem::forget(pool.pin());
        pool.remove(h).unwrap().in_use = false;
        assert_eq!((ledger.objects(), counts(pool.stats())), (0, [0, 0, 0, 1]));
        assert_eq!(
            pool.insert(ledger.probe()).unwrap_err().error(),
            Error::Exhausted
        );

        let copy = pool.duplicate().unwrap();
        assert_ne!(copy.insert(ledger.probe()).unwrap(), h);
    }
    ledger.assert_settled();
}

#[test]
fn of_a_removal_and_a_racing_release_one_wins_while_lifespans_are_set() {
    let ledger = Ledger::default();
    for builder in both(&ledger) {
        let mut pool = builder.max(5_000).build().unwrap();
        let (spawner, handles) = (pool.spawner(), until_error(|| pool.insert(ledger.probe())));
        let release = |&&h: &&Handle<_>| spawner.release_after(h, HOUR) && spawner.release(h);
        std::thread::scope(|scope| {
            let rival = scope.spawn(|| handles.iter().filter(release).count());
            let removed = handles.iter().filter_map(|&h| pool.remove(h));
            let removed = removed.map(|mut probe| probe.in_use = false).count();
            assert_eq!(removed + rival.join().unwrap(), 5_000);
        });
        assert_eq!(until_error(|| pool.insert(ledger.probe())).len(), 5_000);
        assert_eq!(pool.stats().timers, 0);
    }
    ledger.assert_settled();
}

#[test]
fn retain_writes_the_survivors_and_counts_only_what_it_ended() {
    let mut pool = Pool::by_value();
    let spawner = pool.spawner();
    let handles = Vec::from_iter((0..300_u32).map(|n| pool.insert(n).unwrap()));
    let ended = pool.retain(|h, n| {
        *n += 1;
        *n % 3 == 0 || *n == 1 && !spawner.release(h)
    });
    assert_eq!(
        (ended, pool.len(), pool.state(handles[1])),
        (199, 100, State::PendingKill)
    );
    assert!(pool.pin().iter().all(|(_, n)| n % 3 == 0));
}

#[test]
fn a_chain_of_destructors_that_release_and_insert_does_not_recurse() {
    struct Link(Spawner<Link>, Option<Handle<Link>>);

    impl Drop for Link {
        fn drop(&mut self) {
            if self.1.is_some_and(|next| self.0.release(next)) {
                _ = self.0.insert(Link(self.0.clone(), None));
            }
        }
    }

    let pool = Pool::by_value();
    let link = |next| pool.insert(Link(pool.spawner(), next)).ok();
    pool.release((0..100_000).fold(None, |next, _| link(next)).unwrap());
    link(None);
    while pool.collect() > 0 {}
    assert_eq!(pool.len(), 100_000);
}

#[test]
fn values_that_threads_insert_and_release_are_each_dropped_once() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Empty;

    impl Drop for Empty {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }

    let pool = Arc::new(Pool::by_value());
    race(4, |_| {
        for i in 0..20_000 {
            let h = pool.insert(Empty).unwrap();
            assert!(i % 100 == 0 || pool.release(h));
        }
    });
    assert_eq!(pool.len(), 800);
    elsewhere(|| drop(pool));
    assert_eq!(DROPS.load(Relaxed), 80_000);
}

#[test]
fn a_copy_has_no_value_to_drop_for_one_that_was_pending() {
    let (ledger, mut pool) = (Ledger::default(), Pool::by_value());
    let [a, b] = [(); 2].map(|()| pool.insert(ledger.probe()).unwrap());
    assert!(pool.remove(a).is_some() && pool.release(b));
    let copy = pool.duplicate().unwrap();
    let indices = [(); 2].map(|()| copy.insert(ledger.probe()).unwrap().index());
    assert_eq!((indices, ledger.objects()), ([a.index(), b.index()], 3));
    drop((pool, copy));
    ledger.assert_settled();
}
