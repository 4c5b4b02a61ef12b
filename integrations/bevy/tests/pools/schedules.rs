//! Where the systems run, and what they need.

use bevy_app::{App, First, FixedPostUpdate, FixedPreUpdate, Last, PreUpdate, Update};
use bevy_bandolier::bandolier::Budget;
use bevy_bandolier::{PoolSystems, TimelinePlugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{LogLevel, ScheduleBuildSettings, ScheduleLabel};

use crate::game::*;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct LoadingScreen;

fn release<T: Object>(app: &App, count: usize) {
    let spawner = spawner::<T>(app);
    for _ in 0..count {
        spawner.release(spawner.spawn(|_| ()).unwrap());
    }
}

fn pending<T: Object>(app: &App) -> usize {
    spawner::<T>(app).stats().pending_kill
}

#[test]
fn each_pool_collects_a_budget_whenever_its_own_schedule_runs() {
    let budget = Budget::objects(10);
    let guns = logged::<Gun>().with_budget(budget);
    let shells = logged::<Shell>().with_budget(budget);
    let mut app = app((
        guns.collect_in(FixedPostUpdate),
        TimelinePlugin::new().with_pool(shells.collect_in(LoadingScreen)),
    ));
    release::<Gun>(&app, 50);
    release::<Shell>(&app, 50);

    app.update();
    assert_eq!([pending::<Gun>(&app), pending::<Shell>(&app)], [20, 50]);
    app.world_mut().run_schedule(LoadingScreen);
    assert_eq!([pending::<Gun>(&app), pending::<Shell>(&app)], [20, 40]);
}

#[test]
fn collection_follows_an_advance_in_the_same_schedule() {
    for schedule in [First.intern(), FixedPreUpdate.intern(), Update.intern()] {
        let guns = logged::<Gun>().in_schedule(schedule).collect_in(schedule);
        let shells = TimelinePlugin::new().with_pool(logged::<Shell>().collect_in(schedule));
        let mut app = app((guns, shells.in_schedule(schedule)));
        spawner::<Gun>(&app).spawn_for(ms(80), |_| ()).unwrap();
        spawner::<Shell>(&app).spawn_for(ms(80), |_| ()).unwrap();

        assert_eq!(frames(&mut app, 1), [('x', 80), ('x', 80)]);
        assert_eq!([pending::<Gun>(&app), pending::<Shell>(&app)], [0, 0]);
    }
}

#[test]
fn a_timeline_conflicts_with_no_system_that_leaves_its_pools_alone() {
    #[derive(Resource, Default)]
    struct Runs(u32);

    let timeline = TimelinePlugin::new().in_schedule(Update);
    let mut app = app(timeline
        .with_pool(logged::<Gun>())
        .with_pool(logged::<Shell>()));
    app.init_resource::<Runs>()
        .add_systems(Update, |mut runs: ResMut<Runs>| runs.0 += 1)
        .edit_schedule(Update, |schedule| {
            schedule.set_build_settings(ScheduleBuildSettings {
                ambiguity_detection: LogLevel::Error,
                ..Default::default()
            });
        })
        .update();
    assert_eq!(app.world().resource::<Runs>().0, 1);
}

#[test]
fn the_sets_cover_a_timeline() {
    let mut app = app(TimelinePlugin::new().with_pool(logged::<Gun>()));
    app.configure_sets(PreUpdate, PoolSystems::Advance.run_if(playing))
        .configure_sets(Last, PoolSystems::Collect.run_if(playing))
        .insert_resource(Playing(false));
    release::<Gun>(&app, 5);
    app.update();
    assert_eq!(
        (spawner::<Gun>(&app).now(), pending::<Gun>(&app)),
        (ms(0), 5)
    );
}

#[test]
#[should_panic(expected = "add Bevy's `TimePlugin`")]
fn a_pool_without_time_says_what_is_missing() {
    App::new().add_plugins(logged::<Gun>()).update();
}

#[test]
#[should_panic(expected = "add Bevy's `TimePlugin`")]
fn a_timeline_without_time_says_what_is_missing() {
    let timeline = TimelinePlugin::new().with_pool(logged::<Gun>());
    App::new().add_plugins(timeline).update();
}
