//! The app, the objects and the helpers that the tests share.

use std::time::Duration;

use bevy_app::{App, Plugins};
use bevy_bandolier::bandolier::{Builder, Pool, Reclaim};
use bevy_bandolier::{ObjectPool, PoolPlugin, PoolSpawner};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};

#[derive(Clone, Default)]
pub struct Gun;

#[derive(Clone, Default)]
pub struct Shell;

pub trait Object: Default + Send + Sync + 'static {}
impl<T: Default + Send + Sync + 'static> Object for T {}

/// The run condition [`playing`] holds while this is true.
#[derive(Resource)]
pub struct Playing(pub bool);

pub fn playing(playing: Res<Playing>) -> bool {
    playing.0
}

/// The timers that handlers saw: the event, or `x` for an expiry, and the deadline in milliseconds.
#[derive(Resource, Default)]
struct Log(Vec<(char, u128)>);

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A pool that only its plugin collects.
pub fn pool<T: Object>() -> Pool<T, char> {
    let builder = Builder::new(T::default).reclaim(Reclaim::Manual);
    builder.build().unwrap()
}

/// A plugin whose handler writes the log.
pub fn logged<T: Object>() -> PoolPlugin<T, char> {
    PoolPlugin::new(pool()).with_handler(|_, due, commands| log(commands, due.event(), due.at()))
}

pub fn log(commands: &mut Commands, event: Option<&char>, at: Duration) {
    let entry = (*event.unwrap_or(&'x'), at.as_millis());
    commands.queue(move |world: &mut World| world.resource_mut::<Log>().0.push(entry));
}

/// An app with frames of 100 ms and fixed steps of 30 ms, past the first frame, which takes no time.
pub fn app<M>(plugins: impl Plugins<M>) -> App {
    let mut app = App::new();
    app.add_plugins(TimePlugin)
        .add_plugins(plugins)
        .insert_resource(Time::<Fixed>::from_duration(ms(30)))
        .insert_resource(Playing(true))
        .init_resource::<Log>();
    set_frame_length(&mut app, 100);
    app.update();
    app
}

pub fn set_frame_length(app: &mut App, millis: u64) {
    app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(millis)));
}

/// Runs `count` frames, and returns what they logged.
pub fn frames(app: &mut App, count: u64) -> Vec<(char, u128)> {
    for _ in 0..count {
        app.update();
    }
    std::mem::take(&mut app.world_mut().resource_mut::<Log>().0)
}

pub fn spawner<T: Object>(app: &App) -> PoolSpawner<T, char> {
    app.world().resource::<PoolSpawner<T, char>>().clone()
}

pub fn objects<T: Object>(app: &mut App) -> Mut<'_, ObjectPool<T, char>> {
    app.world_mut().resource_mut()
}

/// Spawns an object on which `event` comes due every `period` milliseconds.
pub fn repeat<T: Object>(app: &App, event: char, period: u64) {
    let spawner = spawner::<T>(app);
    let object = spawner.spawn(|_| ()).unwrap();
    let timer = spawner.invoke_repeating(object, ms(period), ms(period), event);
    timer.unwrap();
}

/// The clocks of the guns and the shells, in milliseconds.
pub fn clocks(app: &App) -> [u128; 2] {
    [spawner::<Gun>(app).now(), spawner::<Shell>(app).now()].map(|now| now.as_millis())
}
