//! What saving and restoring allocate, and what they do when that is refused.

use bandolier::{Error, Pool};

use crate::meter::{Meter, requests_in};
use crate::support::{MS, SECOND, counts, fill, timed};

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
