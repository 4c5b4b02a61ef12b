//! A pass visits the objects that were live when it began, and none that is published later.

use bandolier::Handle;

use crate::support::*;

fn values<'a>(pass: impl Iterator<Item = (Handle<Probe>, &'a Probe)>) -> Vec<u32> {
    pass.map(|(_, object)| object.get()).collect()
}

/// Begins a pass over the `old` objects, and walks it while another thread spawns.
fn pass_against_a_spawn(pool: &Pool, old: &[u32]) {
    let view = pool.pin();
    let pass = view.iter();
    let (seen, _) = race(warm(pool), || values(pass), || spawn(pool, 7));
    assert_eq!(seen, old);
    assert_eq!(live_values(pool), [old, &[7]].concat());
}

#[test]
fn pass_against_a_spawn_into_an_empty_block() {
    model(4, || pass_against_a_spawn(&build(fixed(1)), &[]));
}

/// Finding the old object live says nothing about the stamp of its new neighbour.
#[test]
fn pass_against_a_spawn_beside_an_old_object() {
    model(4, || {
        let pool = build(fixed(2));
        spawn(&pool, 1);
        pass_against_a_spawn(&pool, &[1]);
    });
}

#[test]
fn pass_against_the_reuse_of_an_object_that_had_ended() {
    model(3, || {
        let pool = build(fixed(2));
        spawn(&pool, 1);
        pool.release(spawn(&pool, 2));
        pass_against_a_spawn(&pool, &[1]);
    });
}

/// The page's chunk and its stamps have been freed, and the spawn allocates both again.
#[test]
fn pass_against_a_spawn_into_a_trimmed_page() {
    model(3, || {
        let pool = build(uncapped(1));
        assert_eq!(pool.trim(0), 1);
        pass_against_a_spawn(&pool, &[]);
    });
}

#[test]
fn runs_against_a_spawn() {
    model(4, || {
        let pool = build(fixed(2));
        spawn(&pool, 1);
        let view = pool.pin();
        let runs = view.runs();
        let read = || Vec::from_iter(runs.flat_map(|run| run.into_slice()).map(Probe::get));
        assert_eq!(race(warm(&pool), read, || spawn(&pool, 7)).0, [1]);
    });
}

/// Both add the column of stamps.
#[test]
fn two_spawns_under_one_pass() {
    model(2, || {
        let pool = build(fixed(2));
        let [a, b] = [(); 2].map(|()| pool.acquire().unwrap());
        let view = pool.pin();
        let pass = view.iter();
        race(warm(&pool), || a.publish(), || b.publish());
        assert_eq!((pass.count(), view.iter().count()), (0, 2));
    });
}

/// Checks that a pass leaves out what this thread then spawns, and that the next one meets it.
fn spawn_between_two_passes(pool: &Pool, value: u32) {
    let view = pool.pin();
    let earlier = view.iter();
    spawn(pool, value);
    assert!(values(view.iter()).contains(&value));
    assert!(!values(earlier).contains(&value));
}

#[test]
fn spawn_between_two_passes_against_another_pass() {
    model(2, || {
        let pool = build(fixed(1));
        let work = || spawn_between_two_passes(&pool, 7);
        let ((), seen) = race(warm(&pool), work, || live_values(&pool));
        assert!(matches!(seen[..], [] | [7]));
    });
}

/// The view that goes notes that no pass is open, unless it sees the new one.
#[test]
fn pass_that_begins_against_the_last_view_going() {
    model(4, || {
        let pool = build(fixed(1));
        let old = pool.pin();
        assert_eq!(old.iter().count(), 0);
        let work = || spawn_between_two_passes(&pool, 7);
        race(warm(&pool), || drop(old), work);
    });
}

/// The page is vacant and has stamps from an earlier pass.
#[test]
fn freeing_the_stamps_against_a_spawn_under_a_pass() {
    model(1, || {
        let pool = build(uncapped(1));
        spawn_between_two_passes(&pool, 1);
        assert_eq!((pool.release_all(), pool.collect()), (1, 1));
        let work = || spawn_between_two_passes(&pool, 7);
        race(warm(&pool), || pool.trim(0), work);
    });
}
