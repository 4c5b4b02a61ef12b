//! Several pools on one timeline.

use bevy_app::{FixedPreUpdate, PreUpdate};
use bevy_bandolier::bandolier::{Budget, Builder, Pool};
use bevy_bandolier::{ObjectPool, PoolPlugin, TimelinePlugin};
use bevy_ecs::schedule::ScheduleLabel;
use bevy_time::{Time, Virtual};

use crate::game::*;

fn guns_and_shells() -> TimelinePlugin {
    let timeline = TimelinePlugin::new().with_pool(logged::<Gun>());
    timeline.with_pool(logged::<Shell>())
}

/// Each invoke of a gun fires a shell that lasts 25 ms. The shells are gated by `playing`.
fn artillery() -> TimelinePlugin {
    let shells = pool::<Shell>();
    let barrel = shells.spawner();
    let guns = PoolPlugin::new(pool::<Gun>()).with_handler(move |_, due, commands| {
        log(commands, due.event(), due.at());
        barrel.spawn_for(ms(25), |_| ()).unwrap();
    });
    let shells = PoolPlugin::new(shells)
        .with_handler(|_, due, commands| log(commands, due.event(), due.at()))
        .run_if(playing);
    TimelinePlugin::new().with_pool(guns).with_pool(shells)
}

#[test]
fn what_happens_across_pools_does_not_depend_on_the_frame_rate() {
    let expected = [
        ('g', 70),
        ('x', 95),
        ('g', 140),
        ('x', 165),
        ('g', 210),
        ('x', 235),
    ];
    for schedule in [PreUpdate.intern(), FixedPreUpdate.intern()] {
        for frame_length in [8, 60, 240] {
            let mut app = app(artillery().in_schedule(schedule));
            set_frame_length(&mut app, frame_length);
            repeat::<Gun>(&app, 'g', 70);
            assert_eq!(frames(&mut app, 240 / frame_length), expected);
        }
    }
}

#[test]
fn ties_go_in_the_order_in_which_the_pools_were_added() {
    let shells_first = TimelinePlugin::new().with_pool(logged::<Shell>());
    for (timeline, expected) in [
        (guns_and_shells(), [('g', 60), ('s', 60)]),
        (
            shells_first.with_pool(logged::<Gun>()),
            [('s', 60), ('g', 60)],
        ),
    ] {
        let mut app = app(timeline);
        repeat::<Gun>(&app, 'g', 60);
        repeat::<Shell>(&app, 's', 60);
        assert_eq!(frames(&mut app, 1), expected);
    }
}

#[test]
fn gates_and_pauses_combine_on_a_fixed_timeline() {
    let mut app = app(artillery().in_schedule(FixedPreUpdate));
    set_frame_length(&mut app, 90);
    repeat::<Gun>(&app, 'g', 70);
    assert_eq!(frames(&mut app, 1), [('g', 70)]);

    // The guns go on firing, and the new shell's lifespan counts from the stopped clock.
    app.insert_resource(Playing(false));
    assert_eq!(frames(&mut app, 1), [('g', 140)]);
    assert_eq!(clocks(&app), [180, 90]);

    app.insert_resource(Playing(true));
    objects::<Gun>(&mut app).paused = true;
    assert_eq!(frames(&mut app, 1), [('x', 95), ('x', 115)]);
    assert_eq!(clocks(&app), [180, 180]);

    objects::<Gun>(&mut app).paused = false;
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    assert_eq!(frames(&mut app, 3), []);

    app.world_mut().resource_mut::<Time<Virtual>>().unpause();
    assert_eq!(frames(&mut app, 1), [('g', 210), ('x', 235)]);
    assert_eq!(clocks(&app), [270, 270]);
}

#[test]
fn one_timeline_can_be_gated_without_another() {
    let other = TimelinePlugin::new().with_pool(logged::<u32>());
    let mut app = app((guns_and_shells().run_if(playing), other));
    frames(&mut app, 1);
    frames(app.insert_resource(Playing(false)), 2);
    assert_eq!(clocks(&app), [100, 100]);
    assert_eq!(spawner::<u32>(&app).now(), ms(300));
}

#[test]
fn a_removed_pool_sits_out_and_its_replacement_joins() {
    let mut app = app(guns_and_shells());
    repeat::<Gun>(&app, 'g', 40);
    repeat::<Shell>(&app, 's', 75);
    let saved = objects::<Gun>(&mut app).duplicate().unwrap();
    assert_eq!(frames(&mut app, 1), [('g', 40), ('s', 75), ('g', 80)]);

    let removed = app.world_mut().remove_resource::<ObjectPool<Gun, char>>();
    assert_eq!(frames(&mut app, 1), [('s', 150)]);

    app.insert_resource(ObjectPool::new(saved, Budget::objects(1)));
    let expected = [('s', 225), ('g', 40), ('g', 80), ('s', 300)];
    assert_eq!(frames(&mut app, 1), expected);
    assert_eq!(removed.unwrap().now(), ms(100));
}

#[test]
fn a_pool_can_be_restored_in_place() {
    let guns = Builder::<Gun, char>::new(Gun::default).deterministic(1);
    let guns = PoolPlugin::new(guns.build().unwrap())
        .with_handler(|_, due, commands| log(commands, due.event(), due.at()));
    let mut app = app(TimelinePlugin::new().with_pool(guns));
    repeat::<Gun>(&app, 'g', 40);
    let saved = objects::<Gun>(&mut app).snapshot().unwrap();
    for _ in 0..2 {
        assert_eq!(frames(&mut app, 1), [('g', 40), ('g', 80)]);
        objects::<Gun>(&mut app).restore(&saved).unwrap();
    }
}

#[test]
fn a_pool_may_name_the_schedule_of_its_timeline() {
    let timeline = TimelinePlugin::new().with_pool(logged::<Gun>().in_schedule(FixedPreUpdate));
    let mut app = app(timeline.in_schedule(FixedPreUpdate));
    app.update();
    assert_eq!(spawner::<Gun>(&app).now(), ms(90));
}

#[test]
#[should_panic(
    expected = "Gun` is set to advance in FixedPreUpdate, but its timeline in PreUpdate"
)]
fn a_pool_with_another_schedule_is_refused() {
    _ = app(TimelinePlugin::new().with_pool(logged::<Gun>().in_schedule(FixedPreUpdate)));
}

#[test]
#[should_panic(expected = "already has a pool of `pools::game::Gun`")]
fn two_pools_of_one_type_are_refused() {
    _ = guns_and_shells().with_pool(PoolPlugin::new(Pool::new(Gun::default)));
}

#[test]
#[should_panic(expected = "already added")]
fn a_pool_that_the_app_already_has_is_refused() {
    _ = app((logged::<Gun>(), guns_and_shells()));
}

#[test]
#[should_panic(expected = "has no pools")]
fn an_empty_timeline_is_refused() {
    _ = app((logged::<Gun>(), TimelinePlugin::new()));
}
