//! Promise 6: collection is exact and never waits. Also budgets, the ready gate and `trim`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use bandolier::{Budget, Builder, Error, Handle, Pool, Reclaim, State};

use crate::support::ledger::{Ledger, Probe, Site};
use crate::support::threads::{elsewhere, race, until_finished, with_parked};
use crate::support::{Kind, counts, fill, numbers, until_error};

/// A pool whose objects are ready once the fence has reached their value.
fn fenced(builder: Builder<u64>) -> (Pool<u64>, Arc<AtomicU64>) {
    let fence = Arc::new(AtomicU64::new(0));
    let reached = Arc::clone(&fence);
    let builder = builder.ready(move |n| *n <= reached.load(Relaxed));
    (builder.build().unwrap(), fence)
}

#[test]
fn one_collect_reclaims_any_number_of_objects() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).build().unwrap();
        for count in (0..140).chain([1_023, 1_024, 1_025, 20_000]) {
            let handles = fill(&pool, count);
            assert!(handles.iter().all(|&h| pool.release(h)));
            assert_eq!([pool.collect(), pool.collect()], [handles.len(), 0]);
            assert_eq!(counts(pool.stats()), [handles.len(), 0, 0, 0]);
        }
    }
}

#[test]
fn one_collect_reclaims_what_parked_and_departed_threads_released() {
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let pool = kind.of(ledger.builder()).build().unwrap();
        let spawner = pool.spawner();
        let handles: Vec<_> = (0..160).map(|_| pool.spawn(|_| {}).unwrap()).collect();
        let release = |i: usize| assert!(spawner.release(handles[i]));

        race(80, |i| release(80 + i));
        with_parked(80, release, || {
            assert_eq!(pool.collect(), 160);
            drop(pool);
            assert_eq!(ledger.ends(), [0, 160, 0, 0]);
            ledger.assert_settled();
        });
    }
}

#[test]
fn a_thread_gets_its_own_burst_of_releases_back() {
    let pool = numbers().prewarm(512).build().unwrap();
    let indices = |handles: &[Handle<u64>]| BTreeSet::from_iter(handles.iter().map(|h| h.index()));
    let ours = fill(&pool, 256);
    let theirs = elsewhere(|| fill(&pool, 256));
    assert_eq!(pool.release_batch(ours.iter().copied()), 256);
    assert_eq!(elsewhere(|| pool.release_batch(theirs)), 256);
    assert_eq!(indices(&fill(&pool, 256)), indices(&ours));
}

#[test]
fn racing_collectors_reclaim_each_object_once() {
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let builder = kind.of(ledger.builder()).reclaim(Reclaim::Manual);
        let pool = builder.build().unwrap();
        let reclaimed = race(6, |thread| {
            let round = |_| {
                pool.release(pool.spawn(|_| {}).unwrap());
                match thread % 3 {
                    0 => pool.collect(),
                    1 => pool.collect_within(Budget::objects(2)),
                    _ => pool.pin().iter().take(0).count(),
                }
            };
            (0..3_000).map(round).sum::<usize>()
        });
        assert_eq!(reclaimed.iter().sum::<usize>() + pool.collect(), 18_000);
        assert_eq!(ledger.ends(), [0, 18_000, 0, 0]);
    }
}

#[test]
fn collect_does_not_wait_for_a_view() {
    let pool = numbers().build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    with_parked(
        1,
        |_| pool.pin(),
        || {
            pool.release(h);
            assert!((0..100).all(|_| pool.collect() == 0));
            assert_eq!(pool.state(h), State::PendingKill);
        },
    );
    assert_eq!(pool.collect(), 1);
}

#[test]
fn a_view_may_end_on_another_thread() {
    let pool = numbers().build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    let view = elsewhere(|| pool.pin());
    pool.release(h);
    assert_eq!(pool.collect(), 0);
    drop(view);
    assert_eq!(pool.collect(), 1);
}

#[test]
fn overlapping_views_do_not_starve_collection() {
    let pool = numbers().reclaim(Reclaim::Manual).build().unwrap();
    let mut open = pool.pin();
    for _ in 0..1_000 {
        pool.release(pool.spawn(|_| {}).unwrap());
        // The next view opens before the last one closes, so there is never a moment without one.
        open = pool.pin();
        pool.collect();
        assert!(pool.stats().pending_kill <= 4, "{}", pool.stats());
    }
    drop(open);
}

#[test]
fn a_view_held_for_ever_exhausts_a_capped_pool_until_it_goes() {
    let pool = numbers().max(64).build().unwrap();
    let view = pool.pin();
    let churned = race(4, |_| {
        until_error(|| pool.spawn(|_| {}).map(|h| pool.release(h))).len()
    });
    assert_eq!(churned.iter().sum::<usize>(), 64);
    assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
    let stats = pool.stats();
    assert_eq!(counts(stats), [0, 0, 0, 64]);
    assert_eq!((stats.views, stats.held_back), (1, true));

    drop(view);
    assert_eq!(until_error(|| pool.spawn(|_| {})).len(), 64);
}

#[test]
fn a_view_of_one_pool_does_not_hold_back_another() {
    let [viewed, pool] = [(); 2].map(|()| numbers().build().unwrap());
    let _view = viewed.pin();
    pool.release(pool.spawn(|_| {}).unwrap());
    assert_eq!(pool.collect(), 1);
}

#[test]
fn on_demand_reclaims_before_it_grows_or_fails() {
    for builder in [numbers(), numbers().max(1), numbers().max(100)] {
        let pool = builder.build().unwrap();
        for round in 0..200 {
            let h = pool.spawn(|_| {}).unwrap();
            match round % 2 {
                0 => assert!(pool.release(h)),
                _ => assert!(elsewhere(|| pool.release(h))),
            }
        }
        assert_eq!(pool.stats().capacity, 1);
    }
}

#[test]
fn inside_on_release_and_ready_nothing_is_reclaimed() {
    for in_ready in [false, true] {
        let this = Arc::new(OnceLock::<Weak<Pool<u64>>>::new());
        let calls = Arc::new(AtomicUsize::new(0));
        let (shared, counter) = (Arc::clone(&this), Arc::clone(&calls));
        let reenter = move || {
            let pool = shared.get().unwrap().upgrade().unwrap();
            if counter.fetch_add(1, Relaxed) == 0 {
                assert_eq!(pool.collect(), 0);
                assert_eq!(pool.collect_within(Budget::objects(1)), 0);
                assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
            }
            true
        };
        let builder = match in_ready {
            true => numbers().ready(move |_| reenter()),
            false => numbers().on_release(move |_, _| assert!(reenter())),
        };
        let pool = Arc::new(builder.max(500).build().unwrap());
        this.set(Arc::downgrade(&pool)).unwrap();
        fill(&pool, 500);
        pool.release_all();
        assert_eq!((pool.collect(), calls.load(Relaxed)), (500, 500));
    }
}

#[test]
fn inside_on_release_another_pool_still_reclaims() {
    let sparks = numbers().max(1).build().unwrap();
    let spawner = sparks.spawner();
    let pool = numbers()
        .on_release(move |_, _| assert!(spawner.release(spawner.spawn(|_| {}).unwrap())))
        .build()
        .unwrap();
    fill(&pool, 10);
    assert_eq!((pool.release_all(), pool.collect()), (10, 10));
}

#[test]
fn a_long_cascade_of_releases_does_not_recurse() {
    const LENGTH: usize = 20_000;
    let in_hook = AtomicBool::new(false);
    let pool = numbers()
        .on_release(move |child, end| {
            if let Some(child) = Handle::from_bits(*child) {
                assert!(!in_hook.swap(true, Relaxed), "on_release was re-entered");
                end.spawner().release(child);
                end.spawner().spawn(|n| *n = 0).unwrap();
                in_hook.store(false, Relaxed);
            }
        })
        .build()
        .unwrap();
    let link = |child, _| pool.spawn(|n| *n = child).unwrap().to_bits();
    let head = (0..LENGTH).fold(0, link);

    pool.release(Handle::from_bits(head).unwrap());
    let passes = std::iter::repeat_with(|| pool.collect()).take_while(|&n| n > 0);
    assert_eq!(passes.sum::<usize>(), LENGTH);
}

#[test]
fn a_budget_of_objects_is_exact_and_zero_acts_as_one() {
    let pool = numbers().build().unwrap();
    fill(&pool, 1_000);
    pool.release_all();
    let reclaimed = [0, 1, 63, 64, 65, 500, usize::MAX, 5];
    let reclaimed = reclaimed.map(|n| pool.collect_within(Budget::objects(n)));
    assert_eq!(reclaimed, [1, 1, 63, 64, 65, 500, 306, 0]);
}

#[test]
fn a_spent_budget_of_time_makes_some_progress_and_an_endless_one_finishes() {
    let pool = numbers().build().unwrap();
    fill(&pool, 10_000);
    pool.release_all();
    let some = pool.collect_within(Budget::time(Duration::ZERO));
    assert!((1..1_000).contains(&some), "{some}");
    let rest = pool.collect_within(Budget::time(Duration::MAX));
    assert_eq!(some + rest, 10_000);
}

#[test]
fn an_unready_object_is_not_reused_until_it_is_ready() {
    let (pool, fence) = fenced(numbers().max(1));
    let h = pool.spawn(|n| *n = 1).unwrap();
    pool.release(h);
    assert_eq!((pool.collect(), pool.trim(0)), (0, 0));
    assert_eq!(pool.spawn(|_| {}), Err(Error::Exhausted));
    assert_eq!(counts(pool.stats()), [0, 0, 0, 1]);

    fence.store(1, Relaxed);
    assert!(pool.spawn(|_| {}).is_ok());
    assert_eq!(pool.state(h), State::Gone);
}

#[test]
fn a_dropped_lease_waits_at_the_ready_gate_too() {
    for kind in Kind::BOTH {
        let (pool, fence) = fenced(kind.of(numbers()));
        *pool.acquire().unwrap() = 1;
        assert_eq!(*pool.acquire().unwrap(), 0);
        assert_eq!(counts(pool.stats()), [1, 0, 0, 1]);
        fence.store(1, Relaxed);
        assert_eq!(pool.collect(), 1);
    }
}

#[test]
fn on_release_runs_once_however_often_ready_is_polled() {
    let ledger = Ledger::default();
    let polled = |probe: &mut Probe| {
        probe.value += 1;
        probe.value == 5
    };
    let pool = ledger.builder().ready(polled).build().unwrap();
    pool.release(pool.spawn(|_| {}).unwrap());
    assert_eq!([(); 5].map(|()| pool.collect()), [0, 0, 0, 0, 1]);
    assert_eq!(ledger.calls(Site::Release), 1);
}

#[test]
fn unready_objects_hold_up_no_other() {
    let (pool, fence) = fenced(numbers());
    for h in fill(&pool, 1_000).into_iter().rev() {
        pool.release(h);
    }
    assert_eq!(pool.collect_within(Budget::objects(1)), 1);
    fence.store(10, Relaxed);
    assert_eq!(pool.collect_within(Budget::objects(4)), 4);
    assert_eq!(pool.collect(), 6);

    // Even with no time to spare, each call must get further through the unready ones.
    fence.store(11, Relaxed);
    let hurried = |_| pool.collect_within(Budget::time(Duration::ZERO));
    assert_eq!((0..1_000).map(hurried).sum::<usize>(), 1);
}

#[test]
fn acquire_finds_the_one_ready_object_among_many() {
    let (pool, _) = fenced(numbers().max(1_000));
    for h in fill(&pool, 1_000).into_iter().rev() {
        pool.release(h);
    }
    assert_eq!(*pool.acquire().unwrap(), 0);
}

#[test]
fn release_all_ends_live_objects_and_leaves_leases() {
    let pool = numbers().build().unwrap();
    let handles = fill(&pool, 100);
    let lease = pool.acquire().unwrap();
    pool.release(handles[0]);
    assert_eq!([pool.release_all(), pool.release_all()], [99, 0]);
    assert_eq!(counts(pool.stats()), [0, 1, 0, 100]);
    assert!(pool.is_live(lease.publish()));
}

#[test]
fn trim_drops_only_idle_objects_beyond_the_number_kept() {
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let pool = kind.of(ledger.builder()).prewarm(200).build().unwrap();
        let _lease = pool.acquire().unwrap();
        let live = pool.spawn(|probe| probe.value = 7).unwrap();
        let view = pool.pin();
        pool.release(pool.spawn(|_| {}).unwrap());

        let dropped = [usize::MAX, 197, 16, 16, 0].map(|keep| pool.trim(keep));
        assert_eq!(dropped, [0, 0, 181, 0, 16]);
        assert_eq!((counts(pool.stats()), ledger.objects()), ([0, 1, 1, 1], 3));
        assert_eq!(view.get(live).unwrap().value, 7);
    }
}

#[test]
fn a_trimmed_pool_grows_back_to_max() {
    let pool = numbers().prewarm(100).max(100).build().unwrap();
    assert_eq!(pool.trim(0), 100);
    assert_eq!(until_error(|| pool.spawn(|_| {})).len(), 100);
}

#[test]
fn trim_races_with_leases_and_loses_no_object() {
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let pool = kind.of(ledger.builder()).build().unwrap();
        let mut trimmed = 0;
        until_finished(
            3,
            |_| (0..50).for_each(|_| drop([(); 100].map(|()| pool.acquire().unwrap()))),
            || trimmed += pool.trim(0),
        );
        assert_eq!(ledger.calls(Site::Drop), trimmed);
        assert_eq!(counts(pool.stats()), [ledger.objects(), 0, 0, 0]);
    }
}

#[test]
fn what_hooks_release_does_not_crowd_out_earlier_objects() {
    let builder = numbers()
        .reclaim(Reclaim::Manual)
        .on_release(|parent, end| {
            for _ in 0..3 * u64::from(*parent < 200) {
                let debris = end.spawner().spawn(|n| *n = u64::MAX).unwrap();
                end.spawner().release(debris);
            }
        });
    let pool = builder.build().unwrap();
    let handles = fill(&pool, 400);
    pool.release_batch(handles[..200].iter().copied());
    pool.collect_within(Budget::objects(1));
    pool.release_batch(handles[200..].iter().copied());
    pool.collect();
    assert!(handles.iter().all(|&h| pool.state(h) == State::Gone));
}
