//! `remove` is one of the racers for an object, and a value is dropped only when nobody can see it.

use bandolier::Timeline;

use crate::support::*;

fn assert_one_free_slot(pool: &Pool) {
    pool.collect();
    assert_eq!(pool.stats().timers, 0);
    assert!(pool.insert(Probe::new(8)).is_ok() && pool.insert(Probe::new(9)).is_err());
}

fn remove_against_release(builder: Builder) {
    let (mut pool, handle) = full(builder);
    let spawner = pool.spawner();
    let remove = |pool: &mut Pool| pool.remove(handle).map(|it| it.get());
    let (removed, released) = race(
        warm(&pool),
        || remove(&mut pool),
        || spawner.release(handle),
    );
    assert_eq!(removed, (!released).then_some(7));
    assert_one_free_slot(&pool);
}

#[test]
fn remove_against_release_of_an_object() {
    model(4, || remove_against_release(fixed(1)));
}

#[test]
fn remove_against_release_of_a_value() {
    model(4, || remove_against_release(by_value(1)));
}

/// Only a timeline can advance a pool while another thread has `&mut Pool`.
#[test]
fn remove_against_expiry() {
    model(3, || {
        let (mut pool, mut timeline) = (build(by_value(1)), Timeline::new());
        let handle = pool.insert_for(ms(1), Probe::new(7)).unwrap();
        timeline.add(&pool);
        timeline.advance(ms(0), |_| ());
        let expire = || timeline.advance(ms(1), |_| ());
        let (removed, ()) = race(
            warm(&pool),
            || pool.remove(handle).map(|it| it.get()),
            expire,
        );
        assert_eq!(pool.collect(), usize::from(removed != Some(7)));
        assert_one_free_slot(&pool);
    });
}

/// The setter's deadline must not land on the slot's next occupant.
fn remove_and_insert_against_a_stalled_setter(builder: Builder) {
    let (mut pool, old) = full(builder);
    let spawner = pool.spawner();
    assert!(pool.release_after(old, ms(9)));
    let warm_up = warm(&pool);
    let replace = || (pool.remove(old), pool.insert_for(ms(5), Probe::new(8)).ok()).1;
    match race(warm_up, replace, || spawner.release_after(old, ms(1))).0 {
        Some(new) => assert_eq!(pool.lifespan_left(new), Some(ms(5))),
        None => assert_one_free_slot(&pool),
    }
}

#[test]
fn remove_and_insert_of_an_object_against_a_stalled_setter() {
    model(3, || remove_and_insert_against_a_stalled_setter(fixed(1)));
}

#[test]
fn remove_and_insert_of_a_value_against_a_stalled_setter() {
    model(3, || {
        remove_and_insert_against_a_stalled_setter(by_value(1))
    });
}

fn reader_against_reuse(builder: Builder) {
    let (pool, handle) = full(builder);
    let replace = || (pool.release(handle), pool.insert(Probe::new(8)).is_ok());
    race(warm(&pool), replace, || read_if_live(&pool, handle, 7));
}

#[test]
fn reader_against_the_reuse_of_a_single_object() {
    model(3, || reader_against_reuse(fixed(1)));
}

#[test]
fn reader_against_the_drop_of_a_single_value() {
    model(3, || reader_against_reuse(by_value(1)));
}

#[test]
fn insert_against_closing() {
    model(2, || {
        let pool = build(by_value(1));
        let spawner = pool.spawner();
        let ((), result) = race(warm(&pool), || drop(pool), || spawner.insert(Probe::new(7)));
        assert!(result.map_or_else(|error| error.into_inner().get() == 7, |_| true));
    });
}
