//! What saving and restoring allocate, and what they do when that is refused.

use bandolier::{Error, Pool};

use crate::meter::{Meter, requests_in};
use crate::support::{HOUR, MS, SECOND, counts, fill, timed};

fn frame(pool: &Pool<u64, u32>) {
    for n in 0..50 {
        let h = pool.spawn_for((20 + n) * MS, |_| {}).unwrap();
        pool.invoke_repeating(h, MS, 7 * MS, n).unwrap();
    }
    pool.advance_with(16 * MS, |_, _| {});
    pool.collect();
}

#[test]
fn steady_rollbacks_allocate_nothing() {
    let mut pool = timed().deterministic(1).build().unwrap();
    let mut saved = pool.snapshot().unwrap();
    let mut roll_back = || {
        pool.snapshot_into(&mut saved).unwrap();
        (0..3).for_each(|_| frame(&pool));
        pool.restore(&saved).unwrap();
        frame(&pool);
    };
    (0..50).for_each(|_| roll_back());
    assert_eq!(requests_in(|| (0..200).for_each(|_| roll_back())), 0);
}

#[test]
fn steady_snapshots_allocate_nothing_while_stale_entries_pile_up() {
    let mut pool = timed().deterministic(1).build().unwrap();
    let mut handles = fill(&pool, 300);
    for &h in &handles {
        pool.invoke(h, HOUR, 0).unwrap();
    }
    let mut saved = pool.snapshot().unwrap();
    for frame in 0..1_000 {
        let h = &mut handles[frame % 300];
        pool.release(*h);
        *h = pool.spawn(|_| {}).unwrap();
        pool.invoke(*h, HOUR, 0).unwrap();
        pool.advance_with(MS, |_, _| {});
        let requests = requests_in(|| pool.snapshot_into(&mut saved).unwrap());
        assert!(requests == 0 || frame < 50, "frame {frame}");
    }
}

#[test]
fn a_loaded_pool_is_no_larger_for_calls_that_were_superseded() {
    let bytes_after = |restarts| {
        let mut pool = timed().build().unwrap();
        let timer = pool.invoke(fill(&pool, 1)[0], SECOND, 0).unwrap();
        (0..restarts).for_each(|_| assert!(pool.restart_timer(timer, SECOND)));
        let loaded = timed().build_from(&pool.snapshot().unwrap()).unwrap();
        loaded.allocated_bytes()
    };
    assert_eq!(bytes_after(100_000), bytes_after(0));
}

#[test]
fn a_restore_that_is_refused_memory_leaves_the_pool_as_it_was() {
    let mut large = timed().deterministic(1).build().unwrap();
    fill(&large, 3_000);
    frame(&large);
    let saved = large.snapshot().unwrap();
    for refused in 0.. {
        let (mut pool, meter) = (timed().deterministic(1).build().unwrap(), Meter::new());
        let h = pool.spawn_for(SECOND, |n| *n = 7).unwrap();
        let before = pool.stats();
        meter.refuse(refused..usize::MAX);
        let Err(error) = meter.run(|| pool.restore(&saved)) else {
            assert!(refused > 10 && counts(pool.stats()) == counts(large.stats()));
            pool.advance_with(SECOND, |_, _| {});
            assert_eq!((pool.len(), pool.stats().timers), (3_000, 0));
            break;
        };
        assert_eq!(
            (error, pool.stats(), pool.pin().get(h)),
            (Error::OutOfMemory, before, Some(&7))
        );
        assert_eq!(pool.next_deadline(), Some(SECOND));
    }
}

#[test]
fn a_snapshot_that_is_refused_memory_says_so() {
    let mut pool = timed().build().unwrap();
    frame(&pool);
    let failures = (0..).take_while(|&refused| {
        let meter = Meter::new();
        meter.refuse(refused..usize::MAX);
        let error = meter.run(|| pool.snapshot().err());
        error
            .inspect(|error| assert_eq!(*error, Error::OutOfMemory))
            .is_some()
    });
    assert!(failures.count() > 5);
}

#[test]
fn loading_takes_storage_only_for_the_idle_objects_that_fit_under_max() {
    let builder = || Pool::builder(|| [0_u8; 16 << 10]);
    let mut pool = builder().prewarm(2_000).build().unwrap();
    let h = pool.spawn(|object| object[0] = 7).unwrap();
    let saved = pool.snapshot().unwrap();
    let loaded = builder().max(4).build_from(&saved).unwrap();
    assert_eq!(loaded.pin().get(h).map(|object| object[0]), Some(7));
    assert_eq!(counts(loaded.stats()), [3, 0, 1, 0]);
    assert!(loaded.allocated_bytes() < 8 * (16 << 10));
}
