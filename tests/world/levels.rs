//! Loading, streaming and travel.

use std::sync::mpsc;
use std::thread;

use bandolier::world::{LoadError, World};
use bandolier::{Budget, Error};

use crate::probe::*;

#[test]
fn a_level_takes_all_its_actors_through_each_stage_in_turn() {
    for enter in [Stage::open_map, Stage::stream_in] {
        let (mut world, log) = playing();
        world.add_spawn_listener(|actor, world| world[actor].note("heard"));
        let loaded = level(&world, [log.probe("a"), log.probe("b")]);
        let a = loaded.directory().resolve("a").unwrap();
        log.expect(&[("a b", "post_load")]);
        assert!(!world.is_live(a));

        let id = enter(&mut world, loaded).unwrap();
        log.expect(&[("a b", INITIALISE), ("a b", "begin_play")]);
        assert_eq!((&*world[a].name, world.level_of(a)), ("a", Some(id)));
    }
}

#[test]
fn post_load_turns_a_cycle_into_handles_that_are_live_from_the_first_hook() {
    let (mut world, log) = playing();
    let ring = [("a", "b"), ("b", "c"), ("c", "a")].map(|(name, next)| {
        let visit = |probe: &mut Probe, _, world: &mut Stage| world[probe.link.unwrap()].value += 1;
        log.probe(name).links_to(next).on("pre_initialize", visit)
    });
    world.open_map(level(&world, ring)).unwrap();
    let next = |(_, probe): (Id, &Probe)| (world[probe.link.unwrap()].name.clone(), probe.value);
    let links: Vec<_> = world.iter().map(next).collect();
    assert_eq!(links, ["b", "c", "a"].map(|name| (name.to_owned(), 1)));
}

#[test]
fn streaming_out_ends_the_level_and_what_was_spawned_in_it() {
    let (mut world, log) = playing();
    let cave = world.stream_in(level(&world, [log.probe("a")])).unwrap();
    world.stream_in(level(&world, [log.probe("b")])).unwrap();
    world.spawn(log.probe("c")).unwrap();
    world.spawn_in(cave, log.probe("d")).unwrap();
    log.take();

    assert!(world.stream_out(cave));
    log.expect(&[("a d", "end_play(RemovedFromWorld)")]);
    assert_eq!(names(&world), ["b", "c"]);

    // Nor does the id come back to life with a later level.
    world.stream_in(level(&world, [])).unwrap();
    assert!(!world.is_loaded(cave) && !world.stream_out(cave) && !world.stream_out(world.map()));
    assert_eq!(world.spawn_in(cave, log.probe("e")), Err(Error::Stale));
    log.expect(&[]);
}

#[test]
fn travel_ends_every_level_before_the_new_map_enters() {
    let (mut world, log) = playing();
    let old = world.open_map(level(&world, [log.probe("a")])).unwrap();
    let cave = world.stream_in(level(&world, [log.probe("b")])).unwrap();
    log.take();

    let new = world.open_map(level(&world, [log.probe("c")])).unwrap();
    log.expect(&[
        ("c", "post_load"),
        ("a b", "end_play(LevelTransition)"),
        ("c", INITIALISE),
        ("c", "begin_play"),
    ]);
    assert_eq!(world.map(), new);
    assert!(world.is_loaded(new) && !world.is_loaded(old) && !world.is_loaded(cave));
}

#[test]
fn seamless_travel_keeps_chosen_actors_with_their_handles_and_timers() {
    let (mut world, log) = playing();
    let cave = world.stream_in(level(&world, [])).unwrap();
    let hero = world.spawn_in(cave, log.probe("hero")).unwrap();
    let [extra, dead] = ["extra", "dead"].map(|name| world.spawn(log.probe(name)).unwrap());
    for actor in [hero, extra] {
        world.timers().invoke(actor, ms(30), 7).unwrap();
        world.timers().set_lifespan(actor, ms(40));
    }
    world.destroy(dead);
    world.tick(ms(10));
    log.take();

    let map = world.seamless_travel(level(&world, []), &[hero, dead, hero]);
    log.expect(&[("extra", "end_play(LevelTransition)")]);
    assert_eq!(world.level_of(hero), map.ok());
    world.tick(ms(30));
    log.expect(&[("hero", "on_invoke(7)@30 end_play(Expired)")]);
}

#[test]
fn a_level_is_loaded_on_another_thread_while_frames_go_on() {
    let (mut world, log) = playing();
    world.spawn(log.probe("a")).unwrap();
    log.take();
    let (files, disk) = mpsc::sync_channel(0);
    let spawner = world.spawner();
    let loader = thread::spawn(move || spawner.load_level(disk));
    for name in ["b", "c"] {
        files.send((name, log.probe(name))).unwrap();
        world.tick(ms(1));
    }
    drop(files);
    let loaded = loader.join().unwrap().unwrap();
    world.tick(ms(1));
    world.stream_in(loaded).unwrap();
    log.expect(&[
        ("a a", "tick"),
        ("b c", "post_load"),
        ("a", "tick"),
        ("b c", INITIALISE),
        ("b c", "begin_play"),
    ]);
}

#[test]
fn a_level_that_fails_leaves_the_world_as_it_was_and_names_the_cause() {
    let (mut world, log) = playing_with_max(3);
    let map = world.open_map(level(&world, [log.probe("old")])).unwrap();
    log.take();
    let named = |name| (name, log.probe(name));
    for (actors, message, hooks) in [
        (
            vec![named("a"), named("b"), named("c")],
            "the level has 3 actors, but the world has room for 2",
            vec![],
        ),
        (
            vec![named("a"), named("a")],
            r#"two actors are named "a""#,
            vec![],
        ),
        (
            vec![named("a"), ("b", log.probe("b").links_to("z"))],
            r#"actor "b" failed to load: the level has no actor named "z""#,
            each("a b", "post_load"),
        ),
    ] {
        assert_eq!(world.load_level(actors).unwrap_err().to_string(), message);
        assert_eq!(log.take(), hooks);
        assert_eq!((names(&world), world.map()), (vec!["old"], map));
        assert_eq!((world.stats().leased, world.stats().pending_kill), (0, 0));
    }
    assert!(world.load_level([named("a"), named("b")]).is_ok());
}

#[test]
fn a_level_holds_its_slots_until_it_is_dropped() {
    let (mut world, log) = playing_with_max(1);
    let unused = level(&world, [log.probe("a")]);
    assert_eq!(world.spawn(log.probe("b")), Err(Error::Exhausted));
    drop(unused);
    world.spawn(log.probe("b")).unwrap();
    log.expect(&[("a", "post_load"), ("b", SPAWN)]);
}

#[test]
fn a_level_belongs_to_the_world_that_it_was_loaded_for() {
    let (mut world, log) = playing();
    world.spawn(log.probe("a")).unwrap();
    let other = World::new();
    for enter in [Stage::open_map, Stage::stream_in] {
        let refused = enter(&mut world, level(&other, [log.probe("b")]));
        assert!(matches!(refused, Err(LoadError::WrongWorld)));
    }
    assert_eq!(names(&world), ["a"]);
}

#[test]
fn the_loaded_levels_are_listed_in_the_order_in_which_they_were_added() {
    let (mut world, _) = playing();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut expected = vec![world.open_map(level(&world, [])).unwrap()];
    for round in 0..200 {
        let new = world.stream_in(level(&world, [])).unwrap();
        expected.push(new);
        match rng.u8(..4) {
            0 => world.hide_level(new).unwrap(),
            1 => assert!(world.stream_out(expected.remove(rng.usize(1..expected.len())))),
            2 => assert!(world.stream_out_within(expected.pop().unwrap(), Budget::objects(1))),
            _ => world.tick(ms(1)),
        }
        if round % 50 == 49 {
            world = reload(&mut world);
        }
        assert_eq!(Vec::from_iter(world.levels()), expected);
    }
    let map = world.open_map(level(&world, [])).unwrap();
    assert!(world.levels().eq([map]));
}

#[test]
fn a_name_finds_a_live_actor_of_its_own_level() {
    let (mut world, log) = playing();
    let (cave, [door, key]) = streamed(&mut world, [log.probe("door"), log.probe("key")]);
    let (crypt, [other]) = streamed(&mut world, [log.probe("door")]);
    world.hide_level(crypt).unwrap();
    world.destroy(key);
    let mut loaded = reload(&mut world);
    for world in [&mut world, &mut loaded] {
        let doors = [cave, crypt, world.map()].map(|level| world.actor_named(level, "door"));
        assert_eq!(doors, [Some(door), Some(other), None]);
        assert_eq!(
            ["key", ""].map(|name| world.actor_named(cave, name)),
            [None; 2]
        );
        let found = world.call(door, |_, world| world.actor_named(cave, "door"));
        assert_eq!(found, Some(Some(door)));
        world.stream_out(crypt);
        assert_eq!(world.actor_named(crypt, "door"), None);
    }
}
