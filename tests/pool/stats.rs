//! The statistics that size a pool and find a leak.

use crate::support::threads::{elsewhere, race, until_finished};
use crate::support::{HOUR, Kind, MS, counts, fill, numbers, timed};

#[test]
fn the_counts_follow_an_object_from_thread_to_thread() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).prewarm(1).build().unwrap();
        assert_eq!(counts(pool.stats()), [1, 0, 0, 0]);
        let lease = elsewhere(|| pool.acquire().unwrap());
        assert_eq!(counts(pool.stats()), [0, 1, 0, 0]);
        let h = lease.publish();
        assert_eq!(counts(pool.stats()), [0, 0, 1, 0]);
        elsewhere(|| pool.release(h));
        assert_eq!(counts(pool.spawner().stats()), [0, 0, 0, 1]);
        elsewhere(|| pool.collect());
        assert_eq!(counts(pool.stats()), [1, 0, 0, 0]);
    }
}

#[test]
fn peak_is_the_most_objects_in_use_at_once_however_many_were_prewarmed() {
    for kind in Kind::BOTH {
        for prewarm in [0, 7, 20, 1_000] {
            let pool = kind.of(numbers()).prewarm(prewarm).build().unwrap();
            assert_eq!(pool.stats().peak, 0);
            for _ in 0..300 {
                pool.spawn_for(1_000 * MS, |_| {}).unwrap();
                pool.advance(143 * MS);
            }
            pool.advance(HOUR);
            assert_eq!(pool.stats().peak, 7, "{kind:?}, prewarm {prewarm}");

            drop([(); 100].map(|()| pool.acquire().unwrap()));
            pool.trim(0);
            fill(&pool, 50);
            assert_eq!(pool.stats().peak, 100, "{kind:?}, prewarm {prewarm}");
        }
    }
}

#[test]
fn exhausted_counts_the_refusals_of_all_threads() {
    let pool = numbers().max(1).build().unwrap();
    fill(&pool, 1);
    assert_eq!(pool.stats().exhausted, 0);
    race(4, |_| {
        (0..250).for_each(|_| assert!(pool.acquire().is_err()))
    });
    assert_eq!(pool.stats().exhausted, 1_000);
}

#[test]
fn timers_counts_lifespans_and_invokes_that_may_still_fire() {
    let pool = timed().build().unwrap();
    let h = pool.spawn_for(HOUR, |_| {}).unwrap();
    let timers = [MS, HOUR, HOUR].map(|delay| pool.invoke(h, delay, 0).unwrap());
    pool.invoke_repeating(h, MS, MS, 0).unwrap();
    pool.pause_timer(timers[1]);
    assert_eq!(pool.stats().timers, 5);
    pool.advance_with(5 * MS, |_, _| {});
    assert_eq!(pool.stats().timers, 4);
    pool.cancel_timer(timers[2]);
    assert_eq!(pool.stats().timers, 3);
    pool.release(h);
    assert_eq!(pool.stats().timers, 0);
}

#[test]
fn held_back_points_at_an_old_view() {
    let pool = numbers().build().unwrap();
    let views = || (pool.stats().views, pool.stats().held_back);
    let (first, second) = (pool.pin(), elsewhere(|| pool.pin()));
    assert_eq!(views(), (2, false));
    pool.release(fill(&pool, 1)[0]);
    pool.collect();
    assert_eq!(views(), (2, true));
    drop(first);
    assert_eq!(views(), (1, true));
    drop(second);
    assert_eq!(views(), (0, false));
}

#[test]
fn the_counts_add_up_even_while_threads_are_working() {
    let pool = numbers().max(50).build().unwrap();
    let work = |_| {
        for _ in 0..20_000 {
            let _lease = pool.acquire();
            _ = pool.spawn(|_| {}).map(|h| pool.release(h));
        }
    };
    until_finished(3, work, || {
        let stats = pool.stats();
        assert!(counts(stats).iter().sum::<usize>() <= 50 && stats.peak <= 50);
    });
}

#[test]
fn display_gives_every_count_on_one_line() {
    let pool = numbers().prewarm(1_000).build().unwrap();
    let _leases = [(); 13].map(|()| pool.acquire().unwrap());
    pool.spawn_batch_for(200, |_, _, _| HOUR).unwrap();
    pool.release_batch(fill(&pool, 41));
    let line = pool.stats().to_string();
    assert_eq!(line.lines().count(), 1);
    for number in ["1000", "746", "13", "200", "41", "254"] {
        assert!(line.contains(number), "{number} is not in: {line}");
    }
}

#[test]
fn a_long_collection_counts_as_it_goes() {
    const COUNT: usize = 200_000;
    let builder = numbers().max(COUNT).reclaim(bandolier::Reclaim::Manual);
    let pool = builder.build().unwrap();
    fill(&pool, COUNT as u64);
    pool.release_all();
    std::thread::scope(|scope| {
        let (collection, mut leases) = (scope.spawn(|| pool.collect()), Vec::new());
        while !collection.is_finished() {
            leases.extend(pool.acquire());
            assert!(pool.stats().leased + 64 >= leases.len());
        }
        assert_eq!(collection.join().unwrap(), COUNT);
    });
}
