//! A call that races with `snapshot` or `restore` comes wholly before it or wholly after.

use std::time::Duration;

use bandolier::{Error, Handle, NoEvent, Snapshot, Spawner};

use crate::support::*;

/// Saves a pool while `call` uses it, and returns a pool of that size that is built from the snapshot.
fn save_against<E: Event, R: Send>(
    mut pool: Pool<E>,
    call: impl FnOnce(&Spawner<Probe, E>) -> R + Send,
) -> Pool<E> {
    let (spawner, count) = (pool.spawner(), pool.stats().capacity);
    let (saved, _) = race(warm(&pool), || pool.snapshot().unwrap(), || call(&spawner));
    fixed(count).build_from(&saved).unwrap()
}

/// Restores a pool while `call` uses it. A restore that meets a lease is refused.
fn restore_against<E: Event, R: Send>(
    pool: &mut Pool<E>,
    saved: &Snapshot<Probe, E>,
    call: impl FnOnce(&Spawner<Probe, E>) -> R + Send,
) -> (bool, R) {
    let spawner = pool.spawner();
    let (restored, result) = race(warm(pool), || pool.restore(saved), || call(&spawner));
    assert!(matches!(restored, Ok(()) | Err(Error::LeaseOut)));
    (restored.is_ok(), result)
}

/// A deterministic pool of one live object with the value 7, and a snapshot of it.
fn saved<E: Event>(builder: Builder<E>) -> (Pool<E>, Handle<Probe>, Snapshot<Probe, E>) {
    let mut pool = builder.deterministic(1).build().unwrap();
    let handle = pool.insert(Probe::new(7)).unwrap();
    let saved = pool.snapshot().unwrap();
    (pool, handle, saved)
}

#[test]
fn snapshot_against_a_spawn() {
    fn check(builder: Builder) {
        let copy = save_against(build(builder), |pool| pool.spawn(|it| it.set(7)));
        let live = live_values(&copy);
        assert!(matches!(live[..], [] | [7]));
        assert_available(&copy, 2 - live.len());
    }
    model(3, || check(fixed(2)));
    model(3, || check(fixed(2).deterministic(1)));
}

#[test]
fn snapshot_against_a_timed_spawn() {
    fn check(builder: Builder) {
        let copy = save_against(build(builder), |pool| pool.spawn_for(ms(1), |_| ()));
        assert_eq!(copy.stats().timers, copy.stats().live);
        copy.advance(ms(1));
        assert_available(&copy, 1);
    }
    model(2, || check(fixed(1)));
    model(2, || check(fixed(1).deterministic(1)));
}

#[test]
fn snapshot_against_release_and_reuse() {
    fn check(builder: Builder) {
        let pool = build(wiping(builder));
        let old = spawn(&pool, 7);
        let copy = save_against(pool, |pool| (pool.release(old), pool.spawn(|it| it.set(8))));
        let live = live_values(&copy);
        assert!(matches!(live[..], [] | [7] | [8]));
        assert_eq!(copy.is_live(old), live == [7]);
        assert_available(&copy, 1 - live.len());
    }
    model(2, || check(fixed(1)));
    model(2, || check(fixed(1).deterministic(1)));
}

#[test]
fn snapshot_against_an_invoke() {
    model(2, || {
        let (pool, handle) = roomy();
        let copy = save_against(pool, |pool| pool.invoke(handle, ms(1), Probe::new(5)));
        let timers = copy.stats().timers;
        assert_eq!(fired(&copy, ms(1)), vec![5; timers]);
    });
}

#[test]
fn snapshot_against_the_release_of_an_object_with_an_invoke() {
    model(2, || {
        let (pool, handle) = roomy();
        pool.invoke(handle, ms(1), Probe::new(5)).unwrap();
        let copy = save_against(pool, |pool| pool.release(handle));
        assert_eq!(fired(&copy, ms(1)), vec![5; copy.len()]);
    });
}

#[test]
fn restore_against_a_spawn() {
    model(4, || {
        let (mut pool, _, saved) = saved::<NoEvent>(fixed(2));
        let (restored, new) = restore_against(&mut pool, &saved, |pool| pool.spawn(|it| it.set(8)));
        let is_live = pool.is_live(new.unwrap());
        assert!(restored || is_live);
        assert_eq!(live_values(&pool), [7, 8][..=usize::from(is_live)]);
        assert_available(&pool, usize::from(!is_live));
    });
}

#[test]
fn restore_against_a_lease() {
    model(4, || {
        let (mut pool, _, saved) = saved::<NoEvent>(fixed(2));
        restore_against(&mut pool, &saved, |pool| pool.acquire().unwrap().bump());
        assert_eq!(live_values(&pool), [7]);
        assert_available(&pool, 1);
    });
}

#[test]
fn restore_against_growth() {
    model(2, || {
        let (mut pool, _, saved) = saved(uncapped::<NoEvent>(0).max(2));
        restore_against(&mut pool, &saved, |pool| {
            pool.spawn(|it| it.set(8)).unwrap()
        });
        let live = live_values(&pool);
        assert!(matches!(live[..], [7] | [7, 8]));
        assert_available(&pool, 2 - live.len());
    });
}

#[test]
fn restore_against_release_and_reuse() {
    fn check(builder: Builder) {
        let (mut pool, old, saved): (Pool, _, _) = saved(builder);
        restore_against(&mut pool, &saved, |pool| {
            pool.release(old) && pool.insert(Probe::new(8)).is_ok()
        });
        let live = live_values(&pool);
        assert!(matches!(live[..], [7] | [8]));
        assert_eq!(pool.is_live(old), live == [7]);
        assert_eq!(probes_alive(), 2, "one is in the snapshot");
    }
    model(2, || check(fixed(1)));
    model(2, || check(wiping(fixed(1))));
    model(2, || check(by_value(1)));
}

#[test]
fn restore_against_timer_calls() {
    model(3, || {
        let (mut pool, handle, saved) = saved::<Probe>(fixed(1));
        restore_against(&mut pool, &saved, |pool| {
            pool.invoke(handle, ms(1), Probe::new(5)).unwrap();
            assert!(pool.release_after(handle, ms(2)));
        });
        let (timers, events) = (pool.stats().timers, fired(&pool, ms(2)));
        assert!(matches!(events[..], [] | [0] | [5, 0]));
        assert_eq!(events.len(), timers);
    });
}

#[test]
fn restore_wakes_a_waiter() {
    model(1, || {
        let mut pool = build(fixed(1).deterministic(1).waitable());
        let saved = pool.snapshot().unwrap();
        spawn(&pool, 7);
        let spawner = pool.spawner();
        let restore = || {
            while pool.restore(&saved).is_err() {
                loom::thread::yield_now();
            }
        };
        let wait = || spawner.acquire_timeout(Duration::MAX).unwrap().bump();
        race(cold, restore, wait);
    });
}

#[test]
fn calls_that_overlap_in_a_deterministic_pool_lose_nothing() {
    model(2, || {
        let (pool, old, _) = saved::<NoEvent>(wiping(fixed(2)));
        let replace = || usize::from(pool.release(old)) + usize::from(lease_once(&pool));
        let (a, b) = race(warm(&pool), replace, replace);
        assert_eq!(a + b, 3);
        assert_available(&pool, 2);
    });
}

#[test]
fn a_reader_against_release_and_reuse_in_a_deterministic_pool() {
    fn check(builder: Builder) {
        let pool = build(builder.deterministic(1));
        let old = spawn(&pool, 7);
        let replace = || pool.release(old) && pool.spawn(|it| it.set(8)).is_ok();
        let ((), replaced) = race(warm(&pool), || read_if_live(&pool, old, 7), replace);
        assert_available(&pool, usize::from(!replaced));
    }
    model(3, || check(fixed(1)));
    model(3, || check(wiping(fixed(1))));
}

#[test]
fn a_pass_over_a_deterministic_pool_survives_the_end_of_its_last_object() {
    fn check(count: usize) {
        let pool = build(fixed(count).deterministic(1));
        let handles = Vec::from_iter((0..count).map(|_| spawn(&pool, 7)));
        let last = handles[count - 1];
        let (seen, _) = race(warm(&pool), || live_values(&pool), || pool.release(last));
        assert!(seen.len() >= count - 1);
    }
    model(2, || check(2));
    model(2, || check(3));
}

/// The restore empties the list of the oldest and fills it again, which the spawn must not see.
#[test]
fn restore_against_a_spawn_that_replaces() {
    model(2, || {
        let (mut pool, _, saved) = saved::<NoEvent>(fixed(2).max_live(1).replace_oldest());
        let (_, spawned) = restore_against(&mut pool, &saved, |pool| pool.spawn(|it| it.set(8)));
        assert!(spawned.is_ok());
        assert_eq!(pool.len(), 1);
    });
}
