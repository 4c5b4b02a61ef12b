//! A hold keeps its object from every way of being reclaimed, and the last one hands it on.

use bandolier::Handle;

use crate::support::*;

fn read_if_held(pool: &Pool, handle: Handle<Probe>) {
    if let Some(held) = pool.hold(handle) {
        assert_eq!(held.get(), 7);
    }
}

fn against_release_and_reuse((pool, handle): (Pool, Handle<Probe>)) {
    let replace = || (pool.release(handle), pool.insert(Probe::new(8)).is_ok()).1;
    let ((), replaced) = race(warm(&pool), || read_if_held(&pool, handle), replace);
    assert_eq!(
        pool.insert(Probe::new(9)).is_ok(),
        !replaced,
        "the slot was lost or doubled"
    );
}

#[test]
fn first_hold_against_release_and_reuse() {
    model(4, || against_release_and_reuse(full(fixed(1))));
}

#[test]
fn hold_against_release_and_the_drop_of_a_value() {
    model(4, || {
        let (pool, handle) = full(by_value(1));
        read_if_held(&pool, handle);
        against_release_and_reuse((pool, handle));
    });
}

#[test]
fn hold_against_expiry_and_collect() {
    model(4, || {
        let pool = build(wiping(manual(1)));
        let handle = pool.spawn_for(ms(1), |it| it.set(7)).unwrap();
        pool.advance(ms(0));
        race(
            warm(&pool),
            || read_if_held(&pool, handle),
            || (pool.advance(ms(1)), pool.collect()),
        );
        assert_available(&pool, 1);
    });
}

#[test]
fn two_holds_go_against_a_collector() {
    model(2, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let (a, b) = (pool.hold(handle).unwrap(), pool.hold(handle).unwrap());
        pool.release(handle);
        race3(
            warm(&pool),
            move || a.get(),
            move || b.clone().get(),
            || pool.collect(),
        );
        assert_available(&pool, 1);
    });
}

/// The late hold counts itself for a moment, and may be the one that has to hand the object on.
#[test]
fn a_hold_that_fails_against_the_last_that_did_not() {
    model(4, || {
        let pool = build(wiping(manual(1)));
        let handle = spawn(&pool, 7);
        let held = pool.hold(handle).unwrap();
        let end = || (pool.release(handle), pool.collect(), drop(held));
        race(warm(&pool), || read_if_held(&pool, handle), end);
        assert_available(&pool, 1);
    });
}
