//! Hooks that use the world.

use bandolier::Error;
use bandolier::world::{LoadError, World};

use crate::probe::*;

fn destroy_self(probe: &mut Probe, me: Id, world: &mut Stage) {
    assert!(world.destroy(me) && !world.is_live(me));
    probe.note("returning");
}

fn destroy_link(probe: &mut Probe, _: Id, world: &mut Stage) {
    world.destroy(probe.link.unwrap());
    probe.note("returning");
}

#[test]
fn an_actor_can_destroy_itself_in_any_hook_of_its_way_in() {
    let hooks: Vec<_> = SPAWN.split(' ').collect();
    for (index, &hook) in hooks.iter().enumerate() {
        let (mut world, log) = playing();
        let a = world.spawn(log.probe("a").on(hook, destroy_self)).unwrap();
        assert!(!world.is_live(a));
        drop(world);
        let ending = match hook {
            "begin_play" => "returning end_play(Destroyed)",
            _ => "returning",
        };
        let ran = hooks[..=index].join(" ");
        log.expect(&[("a", &ran), ("a", ending), ("a", COLLECT)]);
    }
}

#[test]
fn an_actor_that_a_hook_destroys_ends_play_as_soon_as_that_returns() {
    let (mut world, log) = playing();
    let a = log.probe("a").links_to("b").on("tick", destroy_link);
    let b = log.probe("b").links_to("a").on("end_play", destroy_link);
    let c = log.probe("c").on("tick", destroy_self);
    world.open_map(level(&world, [a, b, c])).unwrap();
    log.take();
    world.tick(ms(1));
    log.expect(&[
        ("a", "tick returning"),
        ("b", "end_play(Destroyed) returning"),
        ("a", "end_play(Destroyed)"),
        ("c", "tick returning end_play(Destroyed)"),
    ]);
}

#[test]
fn a_hook_reaches_every_actor_that_is_not_busy() {
    let (mut world, log) = playing();
    let b = world.spawn(log.probe("b")).unwrap();
    let a = log.probe("a").on("tick", move |a, me, world| {
        assert!(world.is_live(me) && world.get(me).is_none() && world.get_mut(me).is_none());
        assert_eq!(names(world), ["b"]);
        world[b].value += 1;
        let answer = world.call(b, |b, world| {
            assert_eq!(world.call(me, |_, _| ()), None);
            b.value * 10
        });
        a.value = answer.unwrap();
    });
    let a = world.spawn(a).unwrap();
    world.tick(ms(1));
    assert_eq!((world[a].value, world[b].value), (10, 1));
}

#[test]
fn an_actor_spawned_by_a_tick_begins_at_once_and_ticks_from_the_next_frame() {
    let (mut world, log) = playing();
    let parent = log.probe("a").on("tick", |a, me, world| {
        world.spawn(a.log.probe("b")).unwrap();
        world.destroy(me);
    });
    world.spawn(parent).unwrap();
    log.take();
    world.tick(ms(1));
    log.expect(&[("a", "tick"), ("b", SPAWN), ("a", "end_play(Destroyed)")]);
    world.tick(ms(1));
    log.expect(&[("b", "tick")]);
}

#[test]
fn a_long_chain_of_destroys_does_not_overflow_the_stack() {
    let (mut world, log) = playing();
    let mut next = world.spawn(log.probe(0)).unwrap();
    for n in 1..50_000 {
        let mut link = log.probe(n).on("end_play", destroy_link);
        link.link = Some(next);
        next = world.spawn(link).unwrap();
    }
    log.take();
    world.destroy(next);
    let ends = log
        .take()
        .into_iter()
        .filter(|line| line.contains("end_play"));
    assert!(
        ends.eq((0..50_000)
            .rev()
            .map(|n| format!("{n}.end_play(Destroyed)")))
    );
    assert_eq!(world.collect(), 50_000);
}

#[test]
fn a_hook_can_unload_its_own_level_or_travel() {
    let (mut world, log) = playing();
    let trap = log.probe("trap").on("tick", |_, me, world| {
        assert!(world.stream_out(world.level_of(me).unwrap()));
    });
    world
        .stream_in(level(&world, [trap, log.probe("a")]))
        .unwrap();
    let hero = log.probe("hero").on("tick", |hero, me, world| {
        let next = level(world, [hero.log.probe("c")]);
        world.seamless_travel(next, &[me]).unwrap();
    });
    world.spawn(hero).unwrap();
    world.spawn(log.probe("b")).unwrap();
    log.take();

    world.tick(ms(1));
    log.expect(&[
        ("trap", "tick"),
        ("trap a", "end_play(RemovedFromWorld)"),
        ("hero", "tick"),
        ("c", "post_load"),
        ("b", "end_play(LevelTransition)"),
        ("c", INITIALISE),
        ("c", "begin_play"),
    ]);
    assert_eq!(names(&world), ["hero", "c"]);
}

#[test]
fn nothing_enters_while_the_world_is_leaving_its_map() {
    let (mut world, log) = playing();
    let clinger = log.probe("a").on("end_play", |a, _, world| {
        assert_eq!(world.spawn(a.log.probe("b")), Err(Error::Stale));
        for enter in [Stage::open_map, Stage::stream_in] {
            let empty = level(world, []);
            assert!(matches!(enter(world, empty), Err(LoadError::LeavingMap)));
        }
        a.note("refused");
    });
    world.spawn(clinger.clone()).unwrap();
    log.take();
    world.open_map(level(&world, [])).unwrap();
    world.collect();
    log.expect(&[("a", "end_play(LevelTransition) refused"), ("a", COLLECT)]);

    // From inside a hook, the new map is there before the old one's actors end play.
    let a = world.spawn(clinger.clone()).unwrap();
    log.take();
    world.call(a, |_, world| world.open_map(level(world, [])).unwrap());
    world.collect();
    log.expect(&[("a", "end_play(LevelTransition) refused"), ("a", COLLECT)]);

    world.spawn(clinger).unwrap();
    log.take();
    drop(world);
    log.expect(&[("a", "end_play(Quit) refused"), ("a", COLLECT)]);
}

#[test]
fn a_spawn_finished_while_its_actor_is_busy_goes_on_when_it_is_free() {
    let (mut world, log) = playing();
    let deferred = world.spawn_deferred(log.probe("a")).unwrap();
    world.call(deferred.handle(), |a, world| {
        world.finish_spawning(deferred).unwrap();
        a.note("returning");
    });
    log.expect(&[
        ("a", "post_actor_created returning on_construction"),
        ("a", INITIALISE),
        ("a", "begin_play"),
    ]);
}

#[test]
fn a_listener_can_spawn_and_destroy() {
    let (mut world, log) = playing();
    world.add_spawn_listener(|actor, world| {
        if world[actor].name == "a" {
            let replacement = world[actor].log.probe("b");
            world.spawn(replacement).unwrap();
            world.destroy(actor);
        }
    });
    world.add_spawn_listener(|actor, world| assert_eq!(world[actor].name, "b"));
    world.spawn(log.probe("a")).unwrap();
    log.expect(&[("a", SPAWN.trim_end_matches(" begin_play")), ("b", SPAWN)]);
}

#[test]
fn the_calls_of_the_game_loop_refuse_to_run_inside_a_hook() {
    let calls: [(_, fn(&mut Stage)); 4] = [
        ("tick", |world| world.tick(ms(1))),
        ("begin_play", World::begin_play),
        ("snapshot", |world| drop(world.snapshot())),
        ("play_in_editor", |world| drop(world.play_in_editor())),
    ];
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a")).unwrap();
    for (name, call) in calls {
        let message = panic_of(|| world.call(a, |_, world| call(world)));
        assert_eq!(
            message,
            format!("`World::{name}` was called from inside a hook")
        );
    }
    assert_eq!(names(&world), ["a"]);
}

/// A barrel that hurts every actor there is, in each of these hooks.
fn barrel(log: &Log, hooks: &[&'static str]) -> Probe {
    let blast = |_: &mut Probe, _, world: &mut Stage| {
        world.iter_mut().for_each(|(_, near)| near.value += 1);
    };
    (hooks.iter()).fold(log.probe("barrel"), |barrel, hook| barrel.on(hook, blast))
}

#[test]
fn an_explosion_finds_the_actor_that_set_it_off() {
    type Deed = fn(&mut Stage, Id, Id);
    let deeds: [(_, Deed); 7] = [
        ("end_play", |world, _, barrel| {
            assert!(world.destroy(barrel))
        }),
        ("end_play", |world, _, barrel| {
            assert!(world.destroy(world.owner_of(barrel).unwrap()));
        }),
        ("end_play", |world, _, barrel| {
            assert!(world.stream_out(world.level_of(barrel).unwrap()));
        }),
        ("end_play", |world, hero, _| {
            world.seamless_travel(level(world, []), &[hero]).unwrap();
        }),
        ("end_play", |world, _, barrel| {
            world.call(world.owner_of(barrel).unwrap(), |_, world| {
                world.destroy(barrel)
            });
        }),
        ("on_suspend", |world, _, barrel| {
            world.hide_level(world.level_of(barrel).unwrap()).unwrap();
        }),
        ("on_invoke", |world, _, _| {
            let new = barrel(&Log::default(), &["begin_play"]);
            world.stream_in(level(world, [new])).unwrap();
        }),
    ];
    for (number, (hook, deed)) in deeds.into_iter().enumerate() {
        let (mut world, log) = playing();
        let (_, [cart, barrel]) = streamed(&mut world, [log.probe("cart"), barrel(&log, &[hook])]);
        world.set_owner(barrel, Some(cart)).unwrap();
        let hero = log
            .probe("hero")
            .on("tick", move |_, me, world| deed(world, me, barrel));
        let hero = world.spawn(hero).unwrap();
        world.tick(ms(1));
        assert_eq!(world[hero].value, 1, "deed {number}");
    }
}

#[test]
fn an_actor_that_an_invoke_destroys_ends_play_before_the_next_timer() {
    let (mut world, log) = playing();
    let probes = [
        log.probe("a").links_to("b").on("on_invoke", destroy_link),
        log.probe("b"),
    ];
    let (_, [a, _]) = streamed(&mut world, probes);
    for event in [1, 2] {
        world.timers().invoke(a, ms(1), event).unwrap();
    }
    world.tick(ms(1));
    log.expect(&[
        ("a", "on_invoke(1)@1 returning"),
        ("b", "end_play(Destroyed)"),
        ("a", "on_invoke(2)@1 returning tick"),
    ]);
}

#[test]
fn a_level_that_a_hook_streams_in_is_live_at_once_and_enters_in_stages_afterwards() {
    let (mut world, log) = playing();
    let lever = world.spawn(log.probe("lever")).unwrap();
    let cave = level(&world, [log.probe("a"), log.probe("b")]);
    log.take();
    world.call(lever, |lever, world| {
        let cave = world.stream_in(cave).unwrap();
        assert_eq!(world[world.actor_named(cave, "b").unwrap()].name, "b");
        lever.note("returning");
    });
    log.expect(&[
        ("lever", "returning"),
        ("a b", INITIALISE),
        ("a b", "begin_play"),
    ]);
}
