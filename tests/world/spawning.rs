//! Spawning, at once and deferred, and listeners.

use std::sync::{Arc, OnceLock};

use bandolier::world::World;
use bandolier::{Error, Handle};

use crate::probe::*;

#[test]
fn a_spawn_runs_its_hooks_and_then_the_listeners_and_then_begins_play() {
    let (mut world, log) = playing();
    world.add_spawn_listener(|actor, world| world[actor].note("first"));
    world.add_spawn_listener(|actor, world| world[actor].note("second"));
    let a = world.spawn(log.probe("a")).unwrap();
    log.expect(&[
        ("a", "post_actor_created on_construction"),
        ("a", INITIALISE),
        ("a", "first second begin_play"),
    ]);
    assert_eq!(world.level_of(a), Some(world.map()));
}

#[test]
fn destroy_ends_play_at_once_and_only_once() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a")).unwrap();
    log.take();
    assert!(world.destroy(a));
    log.expect(&[("a", "end_play(Destroyed)")]);
    assert!(!world.destroy(a) && !world.is_live(a) && world.get(a).is_none());
    assert_eq!(world.level_of(a), None);
    world.tick(ms(1));
    log.expect(&[]);
    assert_eq!(world.collect(), 1);
    drop(world);
    log.expect(&[("a", COLLECT)]);
}

#[test]
fn begin_play_waits_for_the_world_and_end_play_needs_it() {
    let (mut world, log) = (World::new(), Log::default());
    let [_, b, _] = ["a", "b", "c"].map(|name| world.spawn(log.probe(name)).unwrap());
    log.expect(&[("a b c", SPAWN.trim_end_matches(" begin_play"))]);
    world.destroy(b);
    world.tick(ms(5));
    log.expect(&[("b", COLLECT)]);
    assert!(!world.has_begun_play());
    assert_eq!(world.timers().now(), ms(0));

    world.begin_play();
    world.begin_play();
    log.expect(&[("a c", "begin_play")]);
    assert!(world.has_begun_play());
}

#[test]
fn a_deferred_spawn_is_configured_before_it_is_constructed() {
    let (mut world, log) = playing();
    world.add_spawn_listener(|actor, world| world[actor].note("heard"));
    let probe = log.probe("a").on("on_construction", |a, _, _| a.value *= 2);
    let deferred = world.spawn_deferred(probe).unwrap();
    let handle = deferred.handle();
    world[handle].value = 21;
    world.tick(ms(1));
    world.collect();
    log.expect(&[("a", "post_actor_created")]);

    assert_eq!(world.finish_spawning(deferred), Ok(handle));
    log.expect(&[
        ("a", "on_construction"),
        ("a", INITIALISE),
        ("a", "heard begin_play"),
    ]);
    assert_eq!(world[handle].value, 42);
}

#[test]
fn a_dropped_deferred_spawn_gives_its_slot_back_and_never_begins_play() {
    let (mut world, log) = playing_with_max(1);
    let deferred = world.spawn_deferred(log.probe("a")).unwrap();
    let handle = deferred.handle();
    assert_eq!(world.collect(), 0);
    drop(deferred);
    assert!(!world.is_live(handle));
    assert_eq!(world.collect(), 1);
    log.expect(&[("a", "post_actor_created"), ("a", COLLECT)]);
    assert_ne!(world.spawn(log.probe("b")).unwrap(), handle);
}

#[test]
fn a_deferred_spawn_ends_with_its_level() {
    let (mut world, log) = playing();
    let cave = world.stream_in(level(&world, [])).unwrap();
    let deferred = world.spawn_deferred_in(cave, log.probe("a")).unwrap();
    world.stream_out(cave);
    assert_eq!(world.finish_spawning(deferred), Err(Error::Stale));
    drop(world);
    log.expect(&[("a", "post_actor_created"), ("a", COLLECT)]);
}

#[test]
fn a_deferred_spawn_cannot_be_finished_in_another_world() {
    let twin = || World::builder().salt(1).build().unwrap();
    let (mut ours, mut theirs, log) = (twin(), twin(), Log::default());
    let deferred = ours.spawn_deferred(log.probe("a")).unwrap();
    let other = theirs.spawn_deferred(log.probe("b")).unwrap();
    assert_eq!(deferred.handle(), other.handle());
    assert_eq!(theirs.finish_spawning(deferred), Err(Error::Stale));
    assert_eq!((names(&ours), names(&theirs)), (vec![], vec!["b"]));
    log.expect(&[("a b", "post_actor_created")]);
}

#[test]
fn listeners_can_come_and_go_while_they_run() {
    let (mut world, log) = playing();
    let own_id = Arc::new(OnceLock::new());
    let id = Arc::clone(&own_id);
    let once = world.add_spawn_listener(move |actor, world| {
        world[actor].note("once");
        assert!(world.remove_spawn_listener(*id.get().unwrap()));
        world.add_spawn_listener(|actor, world| world[actor].note("later"));
    });
    own_id.set(once).unwrap();
    world.add_spawn_listener(|actor, world| world[actor].note("always"));

    for (name, heard) in [("a", "once always"), ("b", "always later")] {
        world.spawn(log.probe(name)).unwrap();
        assert_eq!(log.take()[5..], each(name, &format!("{heard} begin_play")));
    }
    assert!(!world.remove_spawn_listener(once));
}

#[test]
fn a_full_world_refuses_a_spawn_until_it_is_collected() {
    let (mut world, log) = playing_with_max(1);
    let a = world.spawn(log.probe("a")).unwrap();
    world.destroy(a);
    log.take();
    assert_eq!(world.spawn(log.probe("b")), Err(Error::Exhausted));
    log.expect(&[]);
    world.collect();
    assert!(world.spawn(log.probe("b")).is_ok());
}

#[test]
fn an_impossible_setting_is_an_error() {
    let built = Stage::builder().prewarm(2).max(1).build();
    assert_eq!(built.unwrap_err(), Error::PrewarmOverMax);
}

#[test]
fn forged_handles_miss() {
    let (mut world, log) = playing();
    let real = world.spawn(log.probe("a")).unwrap().to_bits();
    let mut rng = fastrand::Rng::with_seed(5);
    let near = (0..64).map(|bit| real ^ (1 << bit));
    let far = (0..1000).map(|_| rng.u64(..));
    for forged in near.chain(far).filter_map(Handle::from_bits) {
        assert!(world.get(forged).is_none() && world.level_of(forged).is_none());
        assert!(world.call(forged, |_, _| ()).is_none() && !world.destroy(forged));
    }
    assert_eq!(names(&world), ["a"]);
    assert!(world.is_loaded(world.map()));
}
