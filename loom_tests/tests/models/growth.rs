//! New pages, and the directory that lists them. A page holds two slots, and the directory's first
//! array one page, so the third object takes a new page and a new array.

use bandolier::Handle;

use crate::support::*;

fn full_pages(count: u32) -> (Pool, Vec<Handle<Probe>>) {
    let pool = build(uncapped(0));
    let handles = (0..count * 2).map(|_| spawn(&pool, 1)).collect();
    (pool, handles)
}

/// It needs no preemption: a thread that reads an old length acts as one that stalled after reading it.
#[test]
fn two_growers_enlarge_the_directory() {
    model(0, || {
        let (pool, _) = full_pages(1);
        race(warm(&pool), || spawn(&pool, 2), || spawn(&pool, 3));
        assert_eq!(live_values(&pool), [1, 1, 2, 3]);
    });
}

#[test]
fn page_growth_against_iteration() {
    model(2, || {
        let (pool, _) = full_pages(1);
        let (_, seen) = race(warm(&pool), || spawn(&pool, 7), || live_values(&pool));
        assert!(seen == [1, 1] || seen == [1, 1, 7], "{seen:?}");
    });
}

#[test]
fn directory_growth_against_a_lookup_in_an_old_page() {
    model(4, || {
        let (pool, old) = full_pages(1);
        let release = || assert!(pool.release(old[0]));
        race(warm(&pool), || spawn(&pool, 7), release);
        assert_eq!(live_values(&pool), [1, 7]);
    });
}

/// A twin pool tells the reader the handle, so nothing but the pool orders the two threads.
#[test]
fn page_growth_against_a_guessed_handle() {
    model(4, || {
        let guess = spawn(&full_pages(1).0, 7);
        let (pool, _) = full_pages(1);
        let read = || read_if_live(&pool, guess, 7);
        let (handle, ()) = race(warm(&pool), || spawn(&pool, 7), read);
        assert_eq!(handle, guess);
    });
}
