//! A handler holds no view, and its object must still not be reclaimed under it.

use crate::support::*;

/// Advances with a handler that writes its object, while a spawner ends and reuses the first.
fn handlers_against_release_and_reuse(objects: usize) {
    let mut pool = with_events(fixed(objects));
    let handles = Vec::from_iter((0..objects).map(|_| spawn(&pool, 7)));
    for &handle in &handles {
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
    }
    pool.advance_with(ms(0), |_, _| ());
    let spawner = pool.spawner();
    race(
        warm(&pool),
        || {
            pool.advance_mut(ms(1), |object, _| {
                assert_eq!(object.get(), 7);
                object.bump();
            });
        },
        || {
            spawner.release(handles[0]);
            let _ = spawner.acquire().map(|mut lease| lease.set(0));
        },
    );
    assert_no_timers(&pool);
    assert_available(&pool, 1);
}

#[test]
fn hazard_against_release_and_reuse() {
    model(3, || handlers_against_release_and_reuse(1));
}

#[test]
fn hazard_moves_on_against_release_and_reuse() {
    model(3, || handlers_against_release_and_reuse(2));
}

#[test]
fn hazard_against_a_collector_after_the_handlers_own_release() {
    model(4, || {
        let pool = with_events(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let advance = || {
            pool.advance_with(ms(1), |object, due| {
                assert!(due.spawner().release(handle));
                assert_eq!(object.get(), 7);
            });
        };
        race(warm(&pool), advance, || pool.collect());
        assert_available(&pool, 1);
    });
}

#[test]
fn expiry_handler_against_a_collector() {
    model(4, || {
        let pool = build(wiping(manual(1)));
        pool.spawn_for(ms(1), |object| object.set(7)).unwrap();
        let advance = || pool.advance_with(ms(1), |object, _| assert_eq!(object.get(), 7));
        race(warm(&pool), advance, || pool.collect());
        assert_available(&pool, 1);
    });
}

#[test]
fn expiry_handler_against_the_spawner_of_its_object() {
    model(4, || {
        let mut pool = build(fixed(1));
        let spawner = pool.spawner();
        let mut seen = Vec::new();
        let mut advance = |pool: &mut Pool| pool.advance_mut(ms(1), |it, _| seen.push(it.get()));
        race(
            warm(&pool),
            || advance(&mut pool),
            || spawner.spawn_for(ms(1), |object| object.set(7)).unwrap(),
        );
        advance(&mut pool);
        assert_eq!(seen, [7]);
    });
}

/// The object may be parked with the hazard and then with the hold, and is reclaimed once.
#[test]
fn hazard_and_hold_against_a_collector() {
    model(0, || {
        let ends = Ends::default();
        let pool = with_events(ends.watch(manual(1)));
        let handle = spawn(&pool, 7);
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let held = pool.hold(handle).unwrap();
        let advance = || {
            pool.advance_with(ms(1), |object, due| {
                assert!(due.spawner().release(handle));
                assert_eq!(object.get(), 7);
            });
            pool.collect()
        };
        let collect = || (pool.collect(), assert_eq!(held.get(), 7), drop(held)).0;
        let (late, early) = race(warm(&pool), advance, collect);
        assert_eq!((early, late + pool.collect()), (0, 1));
        assert_eq!(ends.all().len(), 1);
    });
}
