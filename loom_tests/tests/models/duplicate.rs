//! A call that races with `duplicate` is in the copy wholly or not at all.

use bandolier::Spawner;

use crate::support::*;

/// Duplicates `pool` while `call` uses it, and returns the copy.
fn copy_against<E: Event, R: Send>(
    mut pool: Pool<E>,
    call: impl FnOnce(&Spawner<Probe, E>) -> R + Send,
) -> Pool<E> {
    let spawner = pool.spawner();
    race(warm(&pool), || pool.duplicate().unwrap(), || call(&spawner)).0
}

#[test]
fn duplicate_against_a_spawn() {
    model(4, || {
        let copy = copy_against(build(fixed(2)), |pool| pool.spawn(|it| it.set(7)));
        let live = live_values(&copy);
        assert!(matches!(live[..], [] | [7]));
        assert_available(&copy, 2 - live.len());
    });
}

#[test]
fn duplicate_against_growth() {
    model(1, || {
        let pool = build(uncapped(0).max(3));
        let _ = [spawn(&pool, 1), spawn(&pool, 2)];
        let copy = copy_against(pool, |pool| pool.spawn(|it| it.set(7)));
        let live = live_values(&copy);
        assert!(matches!(live[..], [1, 2] | [1, 2, 7]));
        assert_available(&copy, 3 - live.len());
    });
}

#[test]
fn duplicate_against_leases() {
    model(2, || {
        let pool = build(fixed(2));
        fill_cache(&pool, 1);
        // One may fail, while `duplicate` has the cached object in hand.
        let copy = copy_against(pool, |pool| {
            for mut lease in [pool.acquire().ok(), pool.acquire().ok()]
                .into_iter()
                .flatten()
            {
                lease.bump();
            }
        });
        assert_available(&copy, 2);
    });
}

#[test]
fn duplicate_against_release_and_reuse() {
    model(3, || {
        let pool = build(fixed(1));
        let old = spawn(&pool, 7);
        let copy = copy_against(pool, |pool| (pool.release(old), pool.spawn(|it| it.set(8))));
        let live = live_values(&copy);
        assert_eq!(copy.is_live(old), live == [7]);
        assert_available(&copy, 1 - live.len());
    });
}

#[test]
fn duplicate_against_a_timed_spawn() {
    model(4, || {
        let copy = copy_against(build(fixed(1)), |pool| pool.spawn_for(ms(1), |_| ()));
        assert_eq!(copy.stats().timers, copy.stats().live);
        copy.advance(ms(1));
        assert_available(&copy, 1);
    });
}

/// The copy may get the notice and not the object, and then gives the same handle to another.
#[test]
fn duplicate_against_a_timed_spawn_in_a_slot_with_an_old_deadline() {
    model(2, || {
        let pool = build(fixed(1));
        pool.release(pool.spawn_for(ms(1), |_| ()).unwrap());
        pool.collect();
        let copy = copy_against(pool, |pool| pool.spawn_for(ms(1), |_| ()));
        copy.advance(ms(0));
        if let Ok(handle) = copy.spawn_for(ms(5), |_| ()) {
            assert_keeps_its_word(&copy, handle);
        }
    });
}

#[test]
fn duplicate_against_release_after() {
    model(4, || {
        let pool = build(fixed(1));
        let handle = pool.spawn_for(ms(1), |_| ()).unwrap();
        pool.advance(ms(0));
        let copy = copy_against(pool, |pool| pool.release_after(handle, ms(5)));
        assert!([Some(ms(1)), Some(ms(5))].contains(&copy.lifespan_left(handle)));
        assert_keeps_its_word(&copy, handle);
    });
}

#[test]
fn duplicate_against_cancel_release() {
    model(4, || {
        let pool = build(fixed(1));
        let handle = pool.spawn_for(ms(1), |_| ()).unwrap();
        pool.advance(ms(0));
        let copy = copy_against(pool, |pool| pool.cancel_release(handle));
        assert_keeps_its_word(&copy, handle);
    });
}

#[test]
fn duplicate_against_an_invoke() {
    model(4, || {
        let pool = with_events(fixed(1));
        let handle = spawn(&pool, 7);
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let copy = copy_against(pool, |pool| pool.invoke(handle, ms(2), Probe::new(2)));
        let timers = copy.stats().timers;
        assert!(timers >= 1);
        assert_eq!(fired(&copy, ms(2)), [1, 2][..timers]);
        assert_no_timers(&copy);
    });
}

/// The copy may get the racing invoke's notice while its record is still free there. That notice must
/// not file the record's next invoke ahead of a tie.
#[test]
fn duplicate_against_an_invoke_on_a_spare_record() {
    model(2, || {
        let mut pool = with_events(fixed(2));
        let [first, second] = [spawn(&pool, 7), spawn(&pool, 8)];
        pool.invoke(first, ms(0), Probe::new(1)).unwrap();
        assert_eq!(fired(&pool, ms(0)), [1]);
        let spawner = pool.spawner();
        let invoke = || spawner.invoke(first, ms(9), Probe::new(2)).unwrap();
        let (_, copy) = race(warm(&pool), invoke, || pool.duplicate().unwrap());
        assert!(copy.release_after(first, ms(1)));
        copy.invoke(second, ms(1), Probe::new(3)).unwrap();
        let mut are_invokes = Vec::new();
        copy.advance_with(ms(1), |_, due| are_invokes.push(due.event().is_some()));
        assert_eq!(are_invokes, [false, true]);
    });
}

#[test]
fn duplicate_against_the_release_of_an_object_with_an_invoke() {
    model(4, || {
        let pool = with_events(fixed(1));
        let handle = spawn(&pool, 7);
        pool.invoke(handle, ms(1), Probe::new(1)).unwrap();
        let copy = copy_against(pool, |pool| pool.release(handle));
        assert_eq!(fired(&copy, ms(1)).len(), usize::from(copy.is_live(handle)));
        assert_no_timers(&copy);
    });
}

#[test]
fn duplicate_against_resume() {
    model(4, || {
        let pool = with_events(fixed(1));
        let timer = pool.invoke(spawn(&pool, 7), ms(1), Probe::new(1)).unwrap();
        assert!(pool.pause_timer(timer));
        assert_eq!(fired(&pool, ms(1)), []);
        let copy = copy_against(pool, |pool| pool.resume_timer(timer));
        copy.resume_timer(timer);
        assert_eq!(fired(&copy, ms(1)), [1]);
        assert_no_timers(&copy);
    });
}
