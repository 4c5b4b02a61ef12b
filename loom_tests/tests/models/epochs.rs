//! A released object is left alone until the views that could see it have gone.

use crate::support::*;

/// `acquire` reclaims its own releases without limbo if it finds no reader.
#[test]
fn reader_against_release_and_reuse() {
    model(4, || {
        let pool = build(fixed(1));
        let handle = spawn(&pool, 7);
        race(
            warm(&pool),
            || read_if_live(&pool, handle, 7),
            || (pool.release(handle), lease_once(&pool)),
        );
        assert_available(&pool, 1);
    });
}

/// What overflows its ring goes to limbo, and is ripe at once if there is no reader.
#[test]
fn reader_against_a_burst_of_releases_and_reuse() {
    model(1, || {
        let pool = build(fixed(3));
        let handles = [7, 8, 9].map(|value| spawn(&pool, value));
        let release_and_reuse = || {
            assert_eq!(handles.map(|handle| pool.release(handle)), [true; 3]);
            let leases = [pool.acquire(), pool.acquire()];
            leases.into_iter().flatten().for_each(|mut it| it.bump());
        };
        let read = || read_if_live(&pool, handles[0], 7);
        race(warm(&pool), read, release_and_reuse);
        assert_available(&pool, 3);
    });
}

#[test]
fn reader_against_release_and_collect() {
    model(4, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        race(
            warm(&pool),
            || read_if_live(&pool, handle, 7),
            || (pool.release(handle), pool.collect()),
        );
        assert_available(&pool, 1);
    });
}

#[test]
fn reader_against_a_releaser_and_a_collector() {
    model(3, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        race3(
            warm(&pool),
            || read_if_live(&pool, handle, 7),
            || pool.release(handle),
            || pool.collect(),
        );
        assert_available(&pool, 1);
    });
}

#[test]
fn writer_against_a_spawners_release_and_reuse() {
    model(2, || {
        let mut pool = build(fixed(1));
        let (handle, spawner) = (spawn(&pool, 7), pool.spawner());
        race(
            warm(&pool),
            || pool.pin_mut().iter_mut().for_each(|(_, it)| it.bump()),
            || (spawner.release(handle), spawner.spawn(Probe::bump).ok()),
        );
        pool.release_all();
        assert_available(&pool, 1);
    });
}

/// One collector moves the epoch on and the other takes the object, having seen no reader itself.
#[test]
fn leaving_reader_against_two_collectors() {
    model(0, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let read_and_collect = || {
            let view = pool.pin();
            let object = view.get(handle).unwrap();
            pool.release(handle);
            assert_eq!(pool.collect(), 0);
            assert_eq!(object.get(), 7);
        };
        let collect = || pool.collect();
        let ((), a, b) = race3(warm(&pool), read_and_collect, collect, collect);
        assert_eq!(a + b + pool.collect(), 1);
    });
}

/// The stamp must not be older than the epoch of a reader that still finds the object live.
#[test]
fn stamp_against_a_reader_of_a_later_epoch() {
    model(1, || {
        let pool = build(wiping(manual(2)));
        let (read, other) = (spawn(&pool, 7), spawn(&pool, 8));
        race(
            warm(&pool),
            || (pool.release(read), pool.collect()),
            || {
                pool.release(other);
                pool.collect();
                read_if_live(&pool, read, 7);
            },
        );
        assert_available(&pool, 2);
    });
}

/// A collector that is moving the epoch on for another object must still notice a new reader.
#[test]
fn advance_against_a_reader_that_releases_its_own_object() {
    model(1, || {
        let pool = build(wiping(manual(2)));
        let (read, other) = (spawn(&pool, 7), spawn(&pool, 8));
        race(
            warm(&pool),
            || (pool.release(other), pool.collect()),
            || {
                let view = pool.pin();
                let object = view.get(read).unwrap();
                pool.release(read);
                pool.collect();
                assert_eq!(object.get(), 7);
            },
        );
        assert_available(&pool, 2);
    });
}

/// The pool is never without a view, and yet only the first holds the first object back.
#[test]
fn overlapping_views_against_a_collector() {
    model(4, || {
        let pool = build(wiping(manual(2)));
        let (first, second) = (spawn(&pool, 7), spawn(&pool, 8));
        let old_view = pool.pin();
        pool.release(first);
        assert_eq!(pool.collect(), 0);
        let (new_view, early) = race(
            warm(&pool),
            || {
                let new_view = pool.pin();
                drop(old_view);
                assert!(new_view.get(second).is_none_or(|it| it.get() == 8));
                new_view
            },
            || {
                pool.release(second);
                pool.collect()
            },
        );
        assert!(early + pool.collect() >= 1);
        drop(new_view);
        assert_available(&pool, 2);
    });
}

/// A stalled collector must not take what has ended under a view since it began.
#[test]
fn stalled_collector_against_a_release_under_a_new_view() {
    model(0, || {
        let pool = build(wiping(manual(2)));
        let (first, second) = (spawn(&pool, 7), spawn(&pool, 8));
        pool.release(first);
        race(
            warm(&pool),
            || {
                pool.collect();
                let view = pool.pin();
                let object = view.get(second).unwrap();
                pool.release(second);
                pool.collect();
                assert_eq!(object.get(), 8);
            },
            || pool.collect(),
        );
        assert_available(&pool, 2);
    });
}

/// A view that opens alone sets what has ended apart as ripe, and must notice any other reader.
#[test]
fn reader_against_a_release_and_a_view_that_opens() {
    model(3, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let release_and_collect = || {
            pool.release(handle);
            let _view = pool.pin();
            pool.collect()
        };
        race(
            warm(&pool),
            || read_if_live(&pool, handle, 7),
            release_and_collect,
        );
        assert_available(&pool, 1);
    });
}

/// Whatever the race leaves behind, a view that opens after it holds none of it back.
#[test]
fn view_that_opens_against_releases_that_overflow_into_limbo() {
    model(2, || {
        let pool = build(manual(3));
        let handles = [1, 2, 3].map(|value| spawn(&pool, value));
        race(
            warm(&pool),
            || drop(pool.pin()),
            || handles.map(|handle| pool.release(handle)),
        );
        let _view = pool.pin();
        assert_eq!(pool.collect(), 3);
    });
}

/// The first object is in a bag. The second may join it there, after the collector has found it ripe.
#[test]
fn stalled_collector_against_a_bag_that_is_stamped_again() {
    model(1, || {
        let pool = build(wiping(manual(2)));
        let (first, second) = (spawn(&pool, 7), spawn(&pool, 8));
        let old_view = pool.pin();
        pool.release(first);
        assert_eq!(pool.collect(), 0);
        drop(old_view);
        let end_under_a_view = || {
            let view = pool.pin();
            let object = view.get(second).unwrap();
            pool.release(second);
            pool.collect();
            assert_eq!(object.get(), 8);
        };
        race(warm(&pool), || pool.collect(), end_under_a_view);
        assert_available(&pool, 2);
    });
}
