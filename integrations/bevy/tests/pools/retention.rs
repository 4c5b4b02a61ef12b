//! A stopped pool's messages wait for its readers, and those of any other pool do not pile up.

use bevy_app::{
    App, First, FixedPreUpdate, FixedUpdate, Last, PostUpdate, PreUpdate, RunFixedMainLoop,
    RunFixedMainLoopSystems, Update,
};
use bevy_bandolier::bandolier::Pool;
use bevy_bandolier::{Expired, Invoked, ObjectPool, PoolPlugin, PoolSystems, TimelinePlugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

use crate::game::*;

/// The deadlines of the invokes and the expiries that were read, in milliseconds.
#[derive(Resource, Default)]
struct Read([Vec<u128>; 2]);

fn read(
    mut invoked: MessageReader<Invoked<Gun, char>>,
    mut expired: MessageReader<Expired<Gun>>,
    mut read: ResMut<Read>,
) {
    read.0[0].extend(invoked.read().map(|due| due.at.as_millis()));
    read.0[1].extend(expired.read().map(|due| due.at.as_millis()));
}

/// Guns in which an invoke and an expiry come due every 10 ms.
fn busy_guns() -> PoolPlugin<Gun, char> {
    let guns = pool::<Gun>();
    let gun = guns.spawn(|_| ()).unwrap();
    guns.invoke_repeating(gun, ms(10), ms(10), 'g').unwrap();
    guns.spawn_for(ms(10), |_| ()).unwrap();
    PoolPlugin::new(guns).with_handler(|_, due, _| {
        if due.event().is_none() {
            due.spawner().spawn_for(ms(10), |_| ()).unwrap();
        }
    })
}

fn stored<M: Message>(app: &App) -> usize {
    app.world().resource::<Messages<M>>().len()
}

fn stored_for_guns(app: &App) -> [usize; 2] {
    [
        stored::<Invoked<Gun, char>>(app),
        stored::<Expired<Gun>>(app),
    ]
}

/// What `Playing` becomes at some point in the frame, as with Bevy's `NextState`.
#[derive(Resource)]
struct Next(bool);

fn transition(next: Option<Res<Next>>, mut playing: ResMut<Playing>) {
    playing.0 = next.is_none_or(|next| next.0);
}

/// Changes `Playing` where Bevy changes states: after `PreUpdate` and before the fixed steps.
fn add_state_transition(app: &mut App) {
    let set = RunFixedMainLoopSystems::BeforeFixedMainLoop;
    app.add_systems(RunFixedMainLoop, transition.in_set(set));
}

/// Stops and resumes the game, with frames shorter and longer than a fixed step, and checks that a
/// gated reader in `schedule` gets each message once.
fn assert_nothing_is_lost(mut app: App, schedule: impl ScheduleLabel, case: &str) {
    app.init_resource::<Read>()
        .add_systems(schedule, read.run_if(playing));
    // With frames of 10 ms, the three stops begin in each of the three frames of a fixed step.
    for (frame_length, stop, play) in [(10, 1, 9), (10, 9, 10), (10, 9, 9), (70, 1, 3), (70, 4, 3)]
    {
        set_frame_length(&mut app, frame_length);
        frames(app.insert_resource(Next(true)), 3);
        frames(app.insert_resource(Next(false)), stop);
        frames(app.insert_resource(Next(true)), play);
    }
    let now = spawner::<Gun>(&app).now().as_millis();
    frames(&mut app, 2);

    let expected: Vec<_> = (10..=now).step_by(10).collect();
    for read in &app.world().resource::<Read>().0 {
        assert_eq!(read.get(..expected.len()), Some(&*expected), "{case}");
    }
}

#[test]
fn a_reader_gated_with_its_pool_misses_nothing() {
    let advances = [PreUpdate.intern(), FixedPreUpdate.intern(), Last.intern()];
    for advance in advances {
        for reader in [FixedUpdate.intern(), Update.intern()] {
            let mut app = app(busy_guns().in_schedule(advance).run_if(playing));
            add_state_transition(&mut app);
            assert_nothing_is_lost(app, reader, &format!("{advance:?}, read in {reader:?}"));
        }
    }
}

#[test]
fn the_gate_may_open_between_the_reader_and_the_pool() {
    let mut app = app(busy_guns().in_schedule(Last).run_if(playing));
    // It closes at the start of a frame, so the last messages are still unread when it opens.
    app.add_systems(First, transition.run_if(playing))
        .add_systems(PostUpdate, transition.run_if(not(playing)));
    assert_nothing_is_lost(app, Update, "opened in PostUpdate");
}

#[test]
fn every_way_to_stop_a_pool_keeps_its_messages() {
    let timeline = |guns| {
        let timeline = TimelinePlugin::new().with_pool(guns);
        timeline.with_pool(logged::<Shell>())
    };
    let with_pause = |mut app: App| {
        let pause = |mut guns: ResMut<ObjectPool<Gun, char>>, playing: Res<Playing>| {
            guns.paused = !playing.0;
        };
        app.add_systems(First, pause);
        app
    };
    let mut gated_set = app(busy_guns());
    gated_set.configure_sets(PreUpdate, PoolSystems::Advance.run_if(playing));

    for (case, mut app) in [
        ("gated set", gated_set),
        ("gated timeline", app(timeline(busy_guns()).run_if(playing))),
        ("gated member", app(timeline(busy_guns().run_if(playing)))),
        ("paused pool", with_pause(app(busy_guns()))),
        ("paused member", with_pause(app(timeline(busy_guns())))),
    ] {
        add_state_transition(&mut app);
        assert_nothing_is_lost(app, Update, case);
    }
}

#[test]
fn a_running_pool_keeps_two_frames_of_messages_before_and_after_a_stop() {
    let alone = app(busy_guns().run_if(playing));
    let member = app(TimelinePlugin::new().with_pool(busy_guns().run_if(playing)));
    for mut app in [alone, member] {
        for _ in 0..2 {
            frames(app.insert_resource(Playing(true)), 5);
            assert_eq!(stored_for_guns(&app), [20, 20]);
            frames(app.insert_resource(Playing(false)), 5);
            assert_eq!(stored_for_guns(&app), [10, 10]);
        }
    }
}

#[test]
fn messages_do_not_pile_up_in_a_pool_that_runs_every_other_frame() {
    // With frames of 15 ms, one of the two pools never runs in a frame that has a fixed step.
    for mut runs in [false, true] {
        let mut app = app(busy_guns().run_if(move || {
            runs = !runs;
            runs
        }));
        set_frame_length(&mut app, 15);
        frames(&mut app, 60);
        assert_eq!(spawner::<Gun>(&app).now(), ms(450));
        assert!(stored_for_guns(&app).iter().all(|&count| count <= 10));
    }
}

#[test]
fn messages_that_the_app_updates_by_hand_are_left_alone() {
    let by_hand = |app: &mut App| _ = app.init_resource::<Messages<Expired<Gun>>>();
    let mut app = app((by_hand, busy_guns().run_if(playing)));
    for is_playing in [true, false, true] {
        frames(app.insert_resource(Playing(is_playing)), 5);
    }
    assert_eq!(stored_for_guns(&app), [20, 100]);
}

#[test]
fn a_removed_pool_leaves_no_messages() {
    let mut app = app(busy_guns().run_if(playing));
    frames(&mut app, 1);
    frames(app.insert_resource(Playing(false)), 3);
    assert_eq!(stored_for_guns(&app), [10, 10]);

    app.world_mut().remove_resource::<ObjectPool<Gun, char>>();
    frames(&mut app, 2);
    assert_eq!(stored_for_guns(&app), [0, 0]);
}

#[test]
fn a_stopped_pool_keeps_no_messages_of_a_running_one() {
    let same_objects = PoolPlugin::new(Pool::new(Gun::default)).run_if(|| false);
    let other_objects = logged::<Shell>().run_if(|| false);
    let mut app = app((same_objects, other_objects, busy_guns()));
    frames(&mut app, 10);
    assert_eq!(stored_for_guns(&app), [20, 20]);
}
