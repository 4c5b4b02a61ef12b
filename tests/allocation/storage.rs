//! What a pool says that it holds, and what `trim` gives back.

use bandolier::{Pool, State};

use crate::meter::{Meter, requests_in, unmetered};
use crate::support::threads::elsewhere;
use crate::support::{Kind, MS, SECOND, fill, numbers, timed};

type Bullet = [u64; 4];

#[test]
fn allocated_bytes_is_what_the_allocator_sees() {
    // This thread's id outlives the pool, so it must not be charged to the meter.
    fill(&numbers().build().unwrap(), 1);
    for kind in Kind::BOTH {
        let meter = Meter::new();
        let pool = meter.run(|| kind.of(timed()).build().unwrap());
        // The closures are the user's, and a pool shares them with its duplicates.
        let closures = meter.bytes() - pool.allocated_bytes();
        assert!(closures < 128, "{closures}");
        let check = |step: &dyn Fn()| {
            meter.run(step);
            assert_eq!(pool.spawner().allocated_bytes() + closures, meter.bytes());
        };
        check(&|| drop(pool.acquire()));
        check(&|| pool.spawn_batch(20_000, |_, _, _| {}).unwrap());
        check(&|| {
            pool.spawn_batch_for(20_000, |i, _, _| i as u32 * MS)
                .unwrap()
        });
        check(&|| {
            for (h, _) in pool.pin().iter().step_by(7) {
                pool.invoke(h, SECOND, 0).unwrap();
                pool.release_after(h, 2 * SECOND);
            }
        });
        check(&|| pool.advance_with(3 * SECOND, |_, _| {}));
        check(&|| _ = (pool.collect(), pool.trim(100)));
        check(&|| _ = (pool.release_all(), pool.collect(), pool.trim(0)));
        check(&|| _ = pool.spawn_for(MS, |_| {}));
    }
}

#[test]
fn an_empty_pool_is_small_and_a_slot_costs_little() {
    let pool = Pool::new(Bullet::default);
    assert!(
        pool.allocated_bytes() <= 8 << 10,
        "{}",
        pool.allocated_bytes()
    );
    pool.spawn_batch(100_000, |_, _, _| {}).unwrap();
    assert!(pool.allocated_bytes() <= 100_000 * (32 + 16));
}

#[test]
fn trim_after_a_burst_leaves_a_fifth_and_every_handle_means_what_it_did() {
    const BURST: usize = 1_000_000;
    let pool = Pool::new(Bullet::default);
    let mut handles = Vec::new();
    let init = |i: usize, h, bullet: &mut Bullet| {
        bullet[0] = i as u64;
        handles.push(h);
        if i % (BURST / 50) == 9 {
            100 * SECOND
        } else {
            (i % 1_000) as u32 * MS
        }
    };
    pool.spawn_batch_for(BURST, init).unwrap();
    pool.advance(MS);
    let peak = pool.allocated_bytes();
    pool.advance(SECOND);
    pool.collect();
    assert_eq!(pool.trim(0), BURST - 50);
    assert!(
        pool.allocated_bytes() <= peak / 5,
        "{} of {peak}",
        pool.allocated_bytes()
    );

    pool.spawn_batch(5_000, |_, _, bullet| bullet[0] = u64::MAX)
        .unwrap();
    let view = pool.pin();
    for (i, &h) in handles.iter().enumerate() {
        let survives = i % (BURST / 50) == 9;
        assert_eq!(view.get(h).map(|it| it[0]), survives.then_some(i as u64));
        assert_eq!(pool.state(h) == State::Gone, !survives);
    }
    pool.advance(100 * SECOND);
    assert_eq!(pool.stats().live, 5_000);
}

#[test]
fn trim_gives_storage_back_under_an_open_view_and_from_the_last_page() {
    for kind in Kind::BOTH {
        for count in [1, 1_024, 2_500] {
            let builder = kind.of(Pool::builder(Bullet::default)).prewarm(count);
            let pool = builder.build().unwrap();
            pool.register_thread().unwrap();
            let (view, before) = (pool.pin(), pool.allocated_bytes());
            let mut iter = view.iter();
            assert_eq!(pool.trim(0), count);
            assert!(before - pool.allocated_bytes() >= count.next_multiple_of(1_024) * 32);

            let h = pool.spawn(|bullet| bullet[0] = 7).unwrap();
            assert_eq!((h.index(), view.get(h).unwrap()[0]), (0, 7));
            assert!(iter.all(|(_, bullet)| bullet[0] == 7));
        }
    }
}

#[test]
fn a_registered_thread_allocates_nothing_in_its_first_calls() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).prewarm(10).build().unwrap();
        elsewhere(|| {
            unmetered(|| pool.spawner().register_thread().unwrap());
            let calls = || assert!(pool.release(pool.acquire().unwrap().publish()));
            assert_eq!(requests_in(calls), 0);
        });
    }
}

/// Destructors of these keys run after those of Rust's thread-locals, too late to register another.
#[cfg(target_os = "linux")]
#[test]
fn registered_threads_that_use_a_pool_from_a_key_destructor_leave_it_flat() {
    unsafe extern "C" fn lease(pool: *mut libc::c_void) {
        // SAFETY: the value is the pool below, which outlives the threads.
        let pool = unsafe { &*pool.cast::<Pool<u64>>() };
        *pool.acquire().unwrap() += 1;
    }

    let (pool, mut key) = (numbers().build().unwrap(), 0);
    // SAFETY: `key` is valid for writes.
    let status = unsafe { libc::pthread_key_create(&raw mut key, Some(lease)) };
    assert_eq!(status, 0);
    for _ in 0..1_000 {
        elsewhere(|| {
            pool.register_thread().unwrap();
            // SAFETY: the key exists, and is never deleted.
            unsafe { libc::pthread_setspecific(key, (&raw const pool).cast()) };
        });
    }
    assert!((1..50).contains(&pool.stats().capacity), "{}", pool.stats());
}
