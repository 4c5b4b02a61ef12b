//! Time, messages and collection.

use std::time::Duration;

use bevy_app::{App, First, FixedPreUpdate, Last, Update};
use bevy_bandolier::bandolier::{Budget, Builder, Error, Pool, Reclaim};
use bevy_bandolier::{Expired, Invoked, ObjectPool, PoolPlugin, PoolSpawner};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy, Virtual};

type Objects = ObjectPool<u32, char>;

/// What the systems and observers saw, with the deadlines in milliseconds.
#[derive(Resource, Default)]
struct Log(Vec<(char, u128)>);

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn plugin() -> PoolPlugin<u32, char> {
    PoolPlugin::new(
        Builder::new(u32::default)
            .reclaim(Reclaim::Manual)
            .build()
            .unwrap(),
    )
}

fn read_messages(
    mut invoked: MessageReader<Invoked<u32, char>>,
    mut expired: MessageReader<Expired<u32>>,
    mut log: ResMut<Log>,
) {
    log.0
        .extend(invoked.read().map(|due| (due.event, due.at.as_millis())));
    log.0
        .extend(expired.read().map(|due| ('x', due.at.as_millis())));
}

/// An app with frames of 100 ms, past the first one, in which no time passes.
fn app(plugin: PoolPlugin<u32, char>) -> App {
    let mut app = App::new();
    app.add_plugins((plugin, TimePlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(ms(100)))
        .init_resource::<Log>()
        .add_systems(Update, read_messages)
        .update();
    app
}

fn spawner(app: &App) -> PoolSpawner<u32, char> {
    app.world().resource::<PoolSpawner<u32, char>>().clone()
}

fn frame(app: &mut App) -> Vec<(char, u128)> {
    app.update();
    std::mem::take(&mut app.world_mut().resource_mut::<Log>().0)
}

#[test]
fn timers_arrive_as_messages_in_the_frame_they_are_due() {
    let mut app = app(plugin());
    let spawner = spawner(&app);
    let handle = spawner.spawn_for(ms(150), |_| ()).unwrap();
    let timer = spawner
        .invoke_repeating(handle, ms(40), ms(40), 'r')
        .unwrap();
    spawner.invoke(handle, ms(50), 'o').unwrap();

    assert_eq!(frame(&mut app), [('r', 40), ('o', 50), ('r', 80)]);
    assert_eq!(frame(&mut app), [('r', 120), ('x', 150)]);
    let world = app.world_mut();
    let last = world
        .resource_mut::<Messages<Invoked<u32, char>>>()
        .drain()
        .last()
        .unwrap();
    assert_eq!((last.handle, last.timer), (handle, timer));
    let last = world
        .resource_mut::<Messages<Expired<u32>>>()
        .drain()
        .last()
        .unwrap();
    assert_eq!(last.handle, handle);
    assert_eq!(frame(&mut app), []);
}

#[test]
fn pause_and_slow_motion_follow_virtual_time() {
    let mut app = app(plugin());
    spawner(&app).spawn_for(ms(50), |_| ()).unwrap();

    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    for _ in 0..10 {
        assert_eq!(frame(&mut app), []);
    }
    let mut time = app.world_mut().resource_mut::<Time<Virtual>>();
    time.unpause();
    time.set_relative_speed(0.25);
    assert_eq!(frame(&mut app), []);
    assert_eq!(frame(&mut app), [('x', 50)]);
    assert_eq!(
        spawner(&app).now(),
        app.world().resource::<Time<Virtual>>().elapsed()
    );
}

#[test]
fn an_objects_time_scale_multiplies_that_of_virtual_time() {
    let mut app = app(plugin());
    let spawner = spawner(&app);
    let [slowed, frozen] = [(); 2].map(|()| spawner.spawn_for(ms(40), |_| ()).unwrap());
    spawner.set_time_scale(slowed, 0.5).unwrap();
    spawner.set_time_scale_for(frozen, 0.0, ms(100)).unwrap();
    let mut time = app.world_mut().resource_mut::<Time<Virtual>>();
    time.set_relative_speed(0.5);

    assert_eq!(frame(&mut app), []);
    assert_eq!(frame(&mut app), [('x', 80)]);
    assert_eq!(frame(&mut app), [('x', 140)]);
}

#[test]
fn a_pool_is_saved_from_its_resource_and_plays_on_in_another_app() {
    let voices = Builder::new(u32::default).max_live(2).replace_oldest();
    let mut first = app(PoolPlugin::new(voices.build().unwrap()));
    let play = |app: &App, millis| spawner(app).spawn_for(ms(millis), |_| ()).unwrap();
    let [oldest, _] = [120, 150].map(|millis| play(&first, millis));
    assert_eq!(frame(&mut first), []);
    let file = serde_json::to_string(&**first.world().resource::<Objects>()).unwrap();

    let mut second = app(PoolPlugin::new(serde_json::from_str(&file).unwrap()));
    play(&second, 70);
    assert!(!spawner(&second).is_live(oldest));
    assert_eq!(frame(&mut second), [('x', 150), ('x', 170)]);
}

#[test]
fn the_clock_moves_in_the_chosen_schedule() {
    for (plugin, expected) in [
        (plugin().in_schedule(First), 100),
        (plugin().in_schedule(Last), 100),
        (plugin().in_schedule(FixedPreUpdate), 90),
    ] {
        let mut app = app(plugin);
        app.insert_resource(Time::<Fixed>::from_duration(ms(30)))
            .update();
        assert_eq!(spawner(&app).now(), ms(expected));
    }
}

#[test]
fn a_handler_sees_the_object_at_the_deadline_and_reaches_observers() {
    #[derive(Event)]
    struct Explosion(u32);

    let mut app = app(
        plugin().with_handler(|count, due, commands| match due.event() {
            Some(&event) => {
                *count += 1;
                due.spawner().invoke(due.handle(), ms(30), event).unwrap();
            }
            None => commands.trigger(Explosion(*count)),
        }),
    );
    app.add_observer(|explosion: On<Explosion>, mut log: ResMut<Log>| {
        log.0.push(('!', explosion.0.into()));
    });
    let handle = spawner(&app).spawn_for(ms(95), |count| *count = 0).unwrap();
    spawner(&app).invoke(handle, ms(30), 't').unwrap();

    assert_eq!(
        frame(&mut app),
        [('!', 3), ('t', 30), ('t', 60), ('t', 90), ('x', 95)]
    );
}

#[test]
fn collection_keeps_to_its_budget() {
    let mut app = app(plugin().with_budget(Budget::objects(10)));
    let spawner = spawner(&app);
    for _ in 0..50 {
        spawner.release(spawner.spawn(|_| ()).unwrap());
    }
    for left in [40, 30] {
        app.update();
        assert_eq!(spawner.stats().pending_kill, left);
    }
    app.world_mut().resource_mut::<Objects>().budget = Budget::objects(25);
    app.update();
    assert_eq!(spawner.stats().pending_kill, 5);
}

#[test]
fn pools_of_different_types_share_an_app() {
    let mut app = app(plugin());
    let other = Pool::new(String::new);
    let handle = other.spawn_for(ms(10), |_| ()).unwrap();
    app.add_plugins(PoolPlugin::new(other));
    spawner(&app).spawn_for(ms(20), |_| ()).unwrap();

    assert_eq!(frame(&mut app), [('x', 20)]);
    assert!(
        !app.world()
            .resource::<PoolSpawner<String>>()
            .is_live(handle)
    );
}

#[test]
fn the_pool_can_be_removed_and_rolled_back() {
    let mut app = app(plugin());
    let old = spawner(&app);
    old.spawn_for(ms(50), |_| ()).unwrap();
    let saved = app
        .world_mut()
        .resource_mut::<Objects>()
        .duplicate()
        .unwrap();
    assert_eq!(frame(&mut app), [('x', 50)]);

    app.world_mut().remove_resource::<Objects>();
    assert_eq!(frame(&mut app), []);
    assert_eq!(old.spawn(|_| ()), Err(Error::Closed));

    app.insert_resource(PoolSpawner::new(saved.spawner()))
        .insert_resource(ObjectPool::new(saved, Budget::objects(1)));
    assert_eq!(frame(&mut app), [('x', 50)]);
}
