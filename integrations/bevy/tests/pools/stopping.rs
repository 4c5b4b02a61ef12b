//! Pausing and gating one pool.

use std::sync::Arc;

use bevy_app::{App, FixedPreUpdate};
use bevy_bandolier::bandolier::Builder;
use bevy_bandolier::{ObjectPool, PoolPlugin, PoolSpawner, TimelinePlugin};
use bevy_time::{Time, Virtual};

use crate::game::*;

/// The guns and the shells, first each by itself and then on one timeline.
fn both_ways(guns: fn() -> PoolPlugin<Gun, char>) -> [App; 2] {
    let timeline = TimelinePlugin::new().with_pool(guns());
    [
        app((guns(), logged::<Shell>())),
        app(timeline.with_pool(logged::<Shell>())),
    ]
}

#[test]
fn a_gated_pool_stops_alone_and_resumes_where_it_was() {
    for mut app in both_ways(|| logged().run_if(playing)) {
        repeat::<Gun>(&app, 'g', 150);
        repeat::<Shell>(&app, 's', 220);
        assert_eq!(frames(&mut app, 1), []);

        app.insert_resource(Playing(false));
        assert_eq!(frames(&mut app, 4), [('s', 220), ('s', 440)]);
        app.insert_resource(Playing(true));
        assert_eq!(frames(&mut app, 1), [('g', 150)]);
        assert_eq!(clocks(&app), [200, 600]);
    }
}

#[test]
fn a_paused_pool_stops_alone_and_fires_only_what_has_no_delay() {
    for mut app in both_ways(logged) {
        repeat::<Gun>(&app, 'g', 150);
        repeat::<Shell>(&app, 's', 220);
        assert_eq!(frames(&mut app, 1), []);

        objects::<Gun>(&mut app).paused = true;
        spawner::<Gun>(&app).spawn_for(ms(0), |_| ()).unwrap();
        assert_eq!(frames(&mut app, 4), [('x', 100), ('s', 220), ('s', 440)]);
        objects::<Gun>(&mut app).paused = false;
        assert_eq!(frames(&mut app, 1), [('g', 150)]);
        assert_eq!(clocks(&app), [200, 600]);
    }
}

#[test]
fn every_condition_must_hold() {
    let plugins: [fn() -> _; 2] = [
        || logged().run_if(playing).run_if(|| false),
        || logged().run_if(|| false).run_if(playing),
    ];
    for mut app in plugins.into_iter().flat_map(both_ways) {
        app.update();
        assert_eq!(clocks(&app), [0, 100]);
    }
}

#[test]
fn a_stopped_pool_is_still_collected() {
    for mut app in both_ways(|| logged().run_if(playing)) {
        app.insert_resource(Playing(false));
        objects::<Gun>(&mut app).paused = true;
        let guns = spawner::<Gun>(&app);
        guns.release(guns.spawn(|_| ()).unwrap());
        assert_eq!(guns.stats().pending_kill, 1);
        app.update();
        assert_eq!(guns.stats().pending_kill, 0);
    }
}

/// The table in docs/bevy.md.
#[test]
fn cancelled_timers_are_freed_only_where_a_stopped_pool_is_advanced() {
    type Event = Arc<()>;
    type Stop = fn(&mut App, bool);
    let pause: Stop = |app, stop| {
        let world = app.world_mut();
        world.resource_mut::<ObjectPool<Gun, Event>>().paused = stop;
    };
    let gate: Stop = |app, stop| _ = app.insert_resource(Playing(!stop));
    let pause_time: Stop = |app, stop| {
        let mut time = app.world_mut().resource_mut::<Time<Virtual>>();
        if stop { time.pause() } else { time.unpause() }
    };

    for (stop, is_fixed, is_freed) in [
        (pause, false, true),
        (pause, true, true),
        (pause_time, false, true),
        (pause_time, true, false),
        (gate, false, false),
        (gate, true, false),
    ] {
        let pool = Builder::<Gun, Event>::new(Gun::default).build().unwrap();
        let mut plugin = PoolPlugin::new(pool).run_if(playing);
        if is_fixed {
            plugin = plugin.in_schedule(FixedPreUpdate);
        }
        let mut app = app(plugin);
        stop(&mut app, true);

        let guns = app.world().resource::<PoolSpawner<Gun, Event>>().clone();
        let event = Event::default();
        let gun = guns.spawn(|_| ()).unwrap();
        guns.cancel_timer(guns.invoke(gun, ms(60_000), event.clone()).unwrap());
        frames(&mut app, 3);
        assert_eq!(Arc::strong_count(&event) == 1, is_freed);
        assert_eq!(guns.now(), ms(0));

        stop(&mut app, false);
        frames(&mut app, 3);
        assert_eq!(Arc::strong_count(&event), 1);
    }
}
