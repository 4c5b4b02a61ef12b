//! The live objects as slices.

use std::thread;

use bandolier::{Handle, Pool};

use crate::support::threads::{Ration, meanwhile};
use crate::support::{Kind, fill, numbers, panic_of};

/// A pool in which a random share of `size` objects has ended, and half of those were collected.
fn thinned(size: u64, percent: u8, seed: u64) -> Pool<u64> {
    let (pool, mut rng) = (numbers().build().unwrap(), fastrand::Rng::with_seed(seed));
    let mut doomed = fill(&pool, size);
    doomed.retain(|_| rng.u8(..100) < percent);
    rng.shuffle(&mut doomed);
    pool.release_batch(doomed.drain(..doomed.len() / 2));
    pool.collect();
    pool.release_batch(doomed);
    pool
}

fn shapes() -> impl Iterator<Item = Pool<u64>> {
    let shapes = [0, 1, 63, 64, 65, 1_024, 5_000].map(|size| [0, 2, 30, 99].map(|p| (size, p)));
    (shapes.into_iter().flatten().zip(0..)).map(|((size, p), seed)| thinned(size, p, seed))
}

fn items(pool: &Pool<u64>) -> Vec<(Handle<u64>, u64)> {
    pool.pin().iter().map(|(h, &n)| (h, n)).collect()
}

fn bounds<T>(handles: impl ExactSizeIterator<Item = Handle<T>>) -> (usize, usize) {
    let (len, mut handles) = (handles.len(), handles);
    let first = handles.next().expect("a run is never empty").index();
    (first, first + len)
}

#[test]
fn runs_cover_what_iter_does_in_its_order() {
    for mut pool in shapes() {
        let expected = items(&pool);
        let view = pool.pin();
        let zipped = view
            .runs()
            .flat_map(|run| run.handles().zip(run.into_slice()));
        assert_eq!(Vec::from_iter(zipped.map(|(h, &n)| (h, n))), expected);
        drop(view);

        let mut view = pool.pin_mut();
        let all_at_once: Vec<_> = view.runs_mut().collect();
        for mut run in all_at_once {
            (run.handles().zip(run.iter_mut())).for_each(|(h, n)| *n += h.to_bits());
        }
        let written = |&(h, n): &(Handle<u64>, u64)| view.get(h) == Some(&(n + h.to_bits()));
        assert!(expected.iter().all(written));
    }
}

#[test]
fn a_run_is_iterable() {
    let mut pool = thinned(200, 70, 1);
    let doubled: Vec<_> = items(&pool).iter().map(|&(_, n)| 2 * n).collect();
    let mut view = pool.pin_mut();
    view.runs_mut().flatten().for_each(|n| *n *= 2);
    assert!(view.runs().flatten().eq(&doubled));
}

#[test]
fn a_run_ends_only_at_a_gap_or_a_multiple_of_64_even_when_split() {
    for pool in shapes() {
        let view = pool.pin();
        let whole = Vec::from_iter(view.runs().map(|run| bounds(run.handles())));
        for pair in whole.windows(2) {
            assert!(pair[0].1 < pair[1].0 || pair[0].1 % 64 == 0, "{pair:?}");
        }
        for (taken, parts) in [(0, 1), (0, 2), (0, 7), (1, 3), (2, 100)] {
            let mut runs = view.runs();
            let mut seen = Vec::from_iter(runs.by_ref().take(taken));
            let split = runs.split(parts);
            assert_eq!(split.len(), parts);
            seen.extend(split.flatten());
            assert_eq!(
                Vec::from_iter(seen.iter().map(|run| bounds(run.handles()))),
                whole
            );
        }
    }
    let pool = numbers().build().unwrap();
    assert!(panic_of(|| pool.pin().runs().split(0).count()).contains("part"));
}

#[test]
fn a_run_holds_only_what_is_live_when_it_is_yielded() {
    let pool = numbers().build().unwrap();
    let handles = fill(&pool, 100);
    pool.release(handles[10]);
    let view = pool.pin();
    let mut runs = view.runs();
    let first = runs.next().unwrap();
    pool.release_batch([
        handles[3],
        handles[11],
        handles[20],
        handles[63],
        handles[64],
    ]);
    assert_eq!(pool.collect(), 1);

    assert!(first.iter().copied().eq(0..10) && first.handles().eq(handles[..10].iter().copied()));
    let rest = Vec::from_iter(runs.map(|run| bounds(run.handles())));
    assert_eq!(rest, [(12, 20), (21, 63), (65, 100)]);
}

#[test]
fn runs_of_empty_huge_and_over_aligned_objects() {
    #[derive(Clone, Copy)]
    #[repr(align(256))]
    struct Aligned;

    fn lengths<T: Copy + Send + 'static>(create: fn() -> T, count: usize) -> Vec<usize> {
        let pool = Pool::new(create);
        pool.spawn_batch(count, |_, _, _| {}).unwrap();
        let view = pool.pin();
        let lens = view.runs().map(|run| {
            let at = |(h, object): (_, &T)| {
                size_of::<T>() == 0 || std::ptr::eq(view.get(h).unwrap(), object)
            };
            assert!(run.as_ptr().is_aligned() && run.handles().zip(&*run).all(at));
            run.len()
        });
        lens.collect()
    }
    assert_eq!(lengths(|| (), 130), [64, 64, 2]);
    assert_eq!(lengths(|| Aligned, 130), [64, 64, 2]);
    assert_eq!(lengths(|| [0_u8; 4_096], 20), [8, 8, 4]);
    assert_eq!(lengths(|| [0_u8; 40_000], 2), [1, 1]);
}

#[test]
fn runs_split_over_threads_write_each_survivor_once_while_others_spawn() {
    for kind in Kind::BOTH {
        let mut pool = kind.of(numbers()).build().unwrap();
        let spawner = pool.spawner();
        let mut survivors = fill(&pool, 6_000);
        survivors.retain(|&h| h.index() % 50 != 0 || !spawner.release(h));
        pool.pin_mut().runs_mut().for_each(|mut run| run.fill(0));

        let ration = Ration::default();
        let cycle = || assert!(spawner.release(spawner.spawn(|n| *n = 0).unwrap()));
        meanwhile(
            2,
            |_| ration.spend(cycle),
            || {
                for passes in 1..=10 {
                    ration.renew(5_000);
                    let mut view = pool.pin_mut();
                    thread::scope(|scope| {
                        for part in view.runs_mut().split(3) {
                            scope.spawn(|| {
                                part.flat_map(|run| run.into_slice()).for_each(|n| *n += 1)
                            });
                        }
                    });
                    assert!(survivors.iter().all(|&h| view.get(h) == Some(&passes)));
                }
            },
        );
    }
}

#[cfg(feature = "rayon")]
#[test]
fn parallel_runs_are_the_same_runs() {
    use rayon::prelude::*;

    let workers = rayon::ThreadPoolBuilder::new().num_threads(3);
    let check = |mut pool: Pool<u64>| {
        let before = items(&pool);
        let mut view = pool.pin_mut();
        let whole = Vec::from_iter(view.runs().map(|run| bounds(run.handles())));
        let runs = view.runs().into_par_iter();
        assert_eq!(
            runs.map(|run| bounds(run.handles())).collect::<Vec<_>>(),
            whole
        );
        (view.runs_mut().into_par_iter()).for_each(|mut run| run.iter_mut().for_each(|n| *n += 1));
        assert!(before.iter().all(|&(h, n)| view.get(h) == Some(&(n + 1))));
    };
    let work = |workers: &rayon::ThreadPool| workers.install(|| shapes().for_each(check));
    workers.build_scoped(|worker| worker.run(), work).unwrap();
}
