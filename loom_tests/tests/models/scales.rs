//! A change of an object's time scale against setting, cancelling and firing its timers.

use bandolier::Handle;

use crate::support::*;

/// A pool with one object at a scale of 1, whose tables for scales are there already.
fn scalable() -> (Pool<Probe>, Handle<Probe>) {
    let (pool, first) = roomy();
    pool.set_time_scale(first, 2.0).unwrap();
    pool.release(first);
    pool.advance_with(ms(0), |_, _| ());
    let handle = spawn(&pool, 7);
    (pool, handle)
}

#[test]
fn a_change_against_setting_an_invoke() {
    for body in [(|| against_setting(0.0)) as fn(), || against_setting(2.0)] {
        model(2, body);
    }
}

fn against_setting(scale: f32) {
    let (pool, h) = scalable();
    let invoke = || pool.invoke(h, ms(4), Probe::new(1)).unwrap();
    race(
        warm(&pool),
        || pool.set_time_scale(h, scale).unwrap(),
        invoke,
    );
    assert_eq!(pool.next_deadline(), (scale > 0.0).then_some(ms(2)));
    pool.set_time_scale(h, 1.0).unwrap();
    assert_eq!(fired(&pool, ms(4)), [1]);
    assert_no_timers(&pool);
}

/// The driver may file the object again before the invoke is in its list.
#[test]
fn a_change_and_an_advance_against_setting_an_invoke() {
    model(2, || {
        let (pool, h) = scalable();
        let change = || (pool.set_time_scale(h, 2.0).unwrap(), fired(&pool, ms(0)));
        race(warm(&pool), change, || {
            pool.invoke(h, ms(4), Probe::new(1)).unwrap()
        });
        assert_eq!(fired(&pool, ms(2)), [1]);
        assert_no_timers(&pool);
    });
}

#[test]
fn a_change_against_setting_a_lifespan() {
    model(2, || {
        let (pool, h) = scalable();
        let change = || (pool.set_time_scale(h, 0.5).unwrap(), fired(&pool, ms(0)));
        race(warm(&pool), change, || {
            assert!(pool.release_after(h, ms(4)))
        });
        assert_eq!(
            (fired(&pool, ms(7)), fired(&pool, ms(1))),
            (vec![], vec![0])
        );
    });
}

#[test]
fn a_change_against_cancelling() {
    model(2, || {
        let (pool, h) = scalable();
        let timer = pool.invoke(h, ms(4), Probe::new(1)).unwrap();
        pool.release_after(h, ms(4));
        let change = || (pool.set_time_scale(h, 2.0).unwrap(), fired(&pool, ms(0)));
        race(warm(&pool), change, || {
            assert!(pool.cancel_timer(timer) && pool.cancel_release(h))
        });
        assert_no_timers(&pool);
    });
}

#[test]
fn a_freeze_against_firing_loses_nothing_and_keeps_the_order() {
    model(2, || {
        let (pool, h) = scalable();
        pool.invoke(h, ms(1), Probe::new(1)).unwrap();
        pool.release_after(h, ms(2));
        fired(&pool, ms(0));
        let (mut events, _) = race(
            warm(&pool),
            || fired(&pool, ms(2)),
            || pool.set_time_scale(h, 0.0),
        );
        sometimes(events == [1]);
        assert_eq!(fired(&pool, ms(100)), []);
        let _ = pool.set_time_scale(h, 1.0);
        events.extend(fired(&pool, ms(2)));
        assert_eq!(events, [1, 0]);
    });
}

#[test]
fn an_object_that_is_live_after_its_freeze_does_not_expire() {
    model(3, || {
        let (pool, first) = scalable();
        pool.release(first);
        let h = pool.spawn_for(ms(1), |_| {}).unwrap();
        fired(&pool, ms(0));
        let freeze = || pool.set_time_scale(h, 0.0).is_ok() && pool.release_after(h, ms(0));
        let (events, is_frozen) = race(warm(&pool), || fired(&pool, ms(1)), freeze);
        assert_eq!(pool.is_live(h), events.is_empty());
        assert_eq!(fired(&pool, ms(100)), []);
        sometimes(is_frozen && pool.is_live(h));
    });
}

#[test]
fn a_change_against_a_repeat_that_fires() {
    model(2, || {
        let (pool, h) = scalable();
        let timer = pool
            .invoke_repeating(h, ms(2), ms(2), Probe::new(1))
            .unwrap();
        fired(&pool, ms(0));
        race(
            warm(&pool),
            || fired(&pool, ms(2)),
            || pool.set_time_scale(h, 2.0).unwrap(),
        );
        fired(&pool, ms(0));
        let left = pool.time_left(timer).unwrap();
        assert_eq!(pool.next_deadline(), Some(ms(2) + left / 2));
    });
}

#[test]
fn two_changes_leave_one_of_them_whole() {
    model(2, || {
        let (pool, h) = scalable();
        pool.release_after(h, ms(8));
        let slow = || pool.set_time_scale_for(h, 0.5, ms(2)).unwrap();
        race(warm(&pool), slow, || pool.set_time_scale(h, 2.0).unwrap());
        let due = if pool.time_scale(h) == Some(0.5) {
            9
        } else {
            4
        };
        assert_eq!(pool.next_deadline(), Some(ms(due)));
    });
}
