//! Memory follows peaks, not history.

use std::time::Duration;

use bandolier::{Handle, MIN_PERIOD, Pool};

use crate::meter::Meter;
use crate::support::threads::elsewhere;
use crate::support::{HOUR, Kind, MS, fill, numbers, timed};

/// Checks that a million calls of `churn`, a thousand to a frame, take no more memory than a small
/// multiple of what the first frames did.
fn assert_flat(churn: impl Fn(&Pool<u64, u32>, Handle<u64>, &dyn Fn())) {
    let meter = Meter::new();
    meter.run(|| {
        let pool = timed().build().unwrap();
        let h = pool.spawn(|_| {}).unwrap();
        let advance = || pool.advance_with(MS, |_, _| panic!("nothing is due"));
        let mut sizes = (0..1_000).map(|_| {
            (1..1_000).for_each(|_| churn(&pool, h, &|| {}));
            churn(&pool, h, &advance);
            meter.bytes()
        });
        let (early, late) = (sizes.nth(19).unwrap(), sizes.max().unwrap());
        assert!(
            late <= early && early < 1 << 20,
            "{early} bytes, then {late}"
        );
    });
}

#[test]
fn a_million_cancelled_invokes_leave_memory_flat() {
    assert_flat(|pool, h, maybe_advance| {
        let timer = pool.invoke(h, HOUR, 0).unwrap();
        maybe_advance();
        assert!(pool.cancel_timer(timer));
    });
}

#[test]
fn a_million_cancelled_or_replaced_lifespans_leave_memory_flat() {
    assert_flat(|pool, h, maybe_advance| {
        assert!(pool.release_after(h, 2 * HOUR) && pool.release_after(h, HOUR));
        maybe_advance();
        assert!(pool.cancel_release(h));
    });
}

#[test]
fn a_million_pauses_leave_memory_flat() {
    let timer = std::cell::OnceCell::new();
    assert_flat(|pool, h, maybe_advance| {
        let &timer = timer.get_or_init(|| pool.invoke(h, HOUR, 0).unwrap());
        assert!(pool.pause_timer(timer) && pool.resume_timer(timer));
        maybe_advance();
    });
}

#[test]
fn a_million_objects_released_before_their_timers_leave_memory_flat() {
    assert_flat(|pool, _, maybe_advance| {
        let h = pool.spawn_for(HOUR, |_| {}).unwrap();
        pool.invoke_repeating(h, HOUR, HOUR, 0).unwrap();
        maybe_advance();
        assert!(pool.release(h));
    });
}

#[test]
fn a_workers_timers_cancelled_after_they_reach_the_wheel_are_reused() {
    let meter = Meter::new();
    let pool = meter.run(|| timed().build().unwrap());
    let h = pool.spawn(|_| {}).unwrap();
    let advance = || meter.run(|| pool.advance_with(MS, |_, _| panic!("nothing is due")));
    let mut sizes = elsewhere(|| {
        let round = |_| {
            let timers = meter.run(|| [(); 1_000].map(|()| pool.invoke(h, HOUR, 0).unwrap()));
            elsewhere(advance);
            meter.run(|| assert!(timers.iter().all(|&timer| pool.cancel_timer(timer))));
            meter.bytes()
        };
        Vec::from_iter((0..100).map(round))
    });
    let (late, early) = (sizes.pop().unwrap(), sizes[9]);
    assert!(
        late <= early + THREAD_ALLOWANCE,
        "{early} bytes, then {late}"
    );
}

/// Thread ids are shared with the tests that run alongside, so a new thread now and then gets
/// an id that this pool has not seen, and a shard with it. This allows for a few dozen.
const THREAD_ALLOWANCE: usize = 256 << 10;

#[test]
fn ten_thousand_short_threads_leave_memory_flat() {
    let meter = Meter::new();
    let pools = meter.run(|| Kind::BOTH.map(|kind| kind.of(timed()).build().unwrap()));
    let visit = || {
        for pool in &pools {
            drop(pool.acquire().unwrap());
            let h = pool.spawn_for(MS, |_| {}).unwrap();
            pool.invoke(h, HOUR, 0).unwrap();
            pool.advance_with(MS, |_, _| {});
        }
    };
    let mut sizes = (0..10_000).map(|_| {
        elsewhere(|| meter.run(visit));
        meter.bytes()
    });
    let (early, late) = (sizes.nth(9).unwrap(), sizes.last().unwrap());
    assert!(
        late <= early + THREAD_ALLOWANCE,
        "{early} bytes, then {late}"
    );
    assert!(pools.iter().all(|pool| pool.stats().capacity < 1_000));
}

#[test]
fn trim_frees_huge_idle_buffers() {
    for kind in Kind::BOTH {
        let meter = Meter::new();
        let pool = kind.of(Pool::builder(Vec::<u8>::new)).build().unwrap();
        let mut buffers = [(); 10].map(|()| pool.acquire().unwrap());
        meter.run(|| {
            buffers
                .iter_mut()
                .for_each(|buffer| buffer.reserve_exact(8 << 20))
        });
        drop(buffers);
        assert_eq!(meter.bytes(), 80 << 20);
        assert_eq!((pool.trim(0), meter.bytes()), (10, 0));
    }
}

#[test]
fn trimming_and_growing_again_reuses_the_slots() {
    let meter = Meter::new();
    let pool = numbers().build().unwrap();
    let mut sizes = (0..50).map(|_| {
        meter.run(|| {
            (
                fill(&pool, 1_000).len(),
                pool.release_all(),
                pool.collect(),
                pool.trim(0),
            )
        });
        meter.bytes()
    });
    assert_eq!(sizes.nth(1), sizes.last());
}

#[test]
fn a_closed_pool_gives_all_its_memory_back() {
    // This thread's id outlives every pool.
    fill(&numbers().build().unwrap(), 1);
    let meter = Meter::new();
    meter.run(|| {
        let mut pool = timed().prewarm(100).build().unwrap();
        for h in fill(&pool, 3_000) {
            pool.invoke(h, h.index() as u32 * MS, 0).unwrap();
            pool.release_after(h, h.index() as u32 * MS);
        }
        pool.advance_with(500 * MS, |_, _| {});
        std::mem::forget(pool.pin());
        let _outliving = (pool.duplicate(), pool.spawner(), pool.acquire_owned());
        drop(pool);
    });
    assert_eq!(meter.bytes(), 0);
}

#[test]
fn re_arming_with_no_delay_throughout_a_long_advance_leaves_memory_flat() {
    let meter = Meter::new();
    meter.run(|| {
        let pool = timed().build().unwrap();
        let handles = fill(&pool, 2);
        (pool.invoke_repeating(handles[0], MIN_PERIOD, MIN_PERIOD, 0)).unwrap();
        pool.advance_with(100_000 * MIN_PERIOD, |_, _| {
            assert!(pool.release_after(handles[1], Duration::ZERO));
        });
        assert!(meter.bytes() < 256 << 10, "{} bytes", meter.bytes());
    });
}

#[test]
fn timer_calls_leave_memory_flat_in_a_pool_that_is_collected_and_never_advanced() {
    type Churn = fn(&Pool<u64, u32>, Handle<u64>) -> bool;
    let churns: [Churn; 4] = [
        |pool, _| pool.release(pool.spawn_for(HOUR, |_| {}).unwrap()),
        |pool, h| pool.release_after(h, HOUR),
        |pool, h| pool.cancel_timer(pool.invoke(h, HOUR, 0).unwrap()),
        |pool, _| {
            let h = pool.spawn(|_| {}).unwrap();
            let timer = pool.invoke(h, MS, 0).unwrap();
            pool.restart_timer(timer, HOUR) && pool.release(h)
        },
    ];
    for (churn, builder) in churns
        .into_iter()
        .flat_map(|it| [(it, timed()), (it, timed().deterministic(1))])
    {
        let meter = Meter::new();
        meter.run(|| {
            let pool = builder.build().unwrap();
            let h = pool.spawn(|_| {}).unwrap();
            pool.invoke(h, MS, 7).unwrap();
            let mut sizes = (0..2_000).map(|_| {
                assert!((0..100).all(|_| churn(&pool, h)));
                pool.collect();
                meter.bytes()
            });
            let (early, late) = (sizes.nth(199).unwrap(), sizes.max().unwrap());
            assert!(
                late <= early && early < 1 << 20,
                "{early} bytes, then {late}"
            );
            let mut fired = 0;
            pool.advance_with(MS, |_, due| fired += due.event().unwrap());
            assert_eq!(fired, 7);
        });
    }
}
