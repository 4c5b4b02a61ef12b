//! The parallel iterators' own `for_each`, `filter` and `filter_map` give what rayon's do.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bandolier::Pool;
use rayon::prelude::*;

use crate::support::{fill, numbers};

fn thinned(count: u64) -> Pool<u64> {
    let mut pool = numbers().build().unwrap();
    fill(&pool, count);
    pool.retain(|handle, number| {
        *number = handle.index() as u64;
        *number % 7 != 0 && !(2_000..4_000).contains(number)
    });
    pool
}

#[test]
fn filters_keep_the_order_of_a_plain_pass() {
    for count in [0, 1, 2, 65, 10_000] {
        let mut pool = thinned(count);
        let mut view = pool.pin_mut();
        let odd = Vec::from_iter(view.iter().filter(|(_, n)| *n % 2 == 1));
        let found: Vec<_> = view.par_iter().filter(|(_, n)| *n % 2 == 1).collect();
        assert_eq!(found, odd);

        let doubled = Vec::from_iter(odd.iter().map(|&(handle, n)| (handle, 2 * n)));
        let found = view.par_iter_mut().filter_map(|(handle, n)| {
            *n *= 2;
            (*n % 4 == 2).then_some((handle, *n))
        });
        assert_eq!(found.collect::<Vec<_>>(), doubled);

        view.par_iter_mut().for_each(|(_, n)| *n += 1);
        assert!(view.iter().all(|(h, &n)| n == 2 * h.index() as u64 + 1));

        let long = view.runs().filter(|run| run.len() > 3).count();
        let runs = view.runs().into_par_iter();
        assert_eq!(runs.filter(|run| run.len() > 3).count(), long);
    }
}

#[test]
fn a_search_behind_a_filter_stops_at_what_it_finds() {
    let (pool, visits) = (thinned(10_000), AtomicUsize::new(0));
    let worker = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let view = pool.pin();
    let counted = view.par_iter().filter(|(_, n)| {
        visits.fetch_add(1, Relaxed);
        **n > 2
    });
    let found = worker.unwrap().install(|| counted.find_first(|_| true));
    assert_eq!((found.unwrap().1, visits.into_inner()), (&3, 3));
}
