//! Components, on every way in and out.

use std::sync::Arc;
use std::time::Duration;

use bandolier::world::{Actor, Attached, Component, Components, Host, World};
use bandolier::{Handle, NoEvent};

use crate::probe::*;

type Runs<'a> = [(&'a str, &'a str)];

/// Actor `a`, with components `x` and `y`.
const INITIALISE_A: &Runs = &[
    ("a", "pre_initialize_components initialize_components"),
    ("a/x a/y", "initialize_component"),
    ("a", "post_initialize_components"),
];
const BEGIN_A: &Runs = &[("a/x a/y a", "begin_play")];

#[track_caller]
fn expect_end_of_a(log: &Log, reason: &str, then: &Runs) {
    let end_play = format!("end_play({reason})");
    let end = [
        ("a a/x a/y", &*end_play),
        ("a/x a/y", "uninitialize_component"),
    ];
    log.expect(&[&end, then].concat());
}

#[test]
fn components_enter_with_a_spawn() {
    let spawns: [fn(&mut Stage, Probe); 3] = [
        |world, a| _ = world.spawn(a).unwrap(),
        |world, a| {
            let deferred = world.spawn_deferred(a).unwrap();
            world.finish_spawning(deferred).unwrap();
        },
        |world, a| {
            world.spawner().spawn(a).unwrap();
            world.snapshot().unwrap();
        },
    ];
    for spawn in spawns {
        let (mut world, log) = playing();
        world.add_spawn_listener(|actor, world| world[actor].note("heard"));
        spawn(&mut world, log.probe("a").with("x y"));
        let construct = [("a", "post_actor_created on_construction")];
        log.expect(&[&construct, INITIALISE_A, &[("a", "heard")], BEGIN_A].concat());
        world.tick(ms(1));
        log.expect(&[("a a/x a/y", "tick")]);
    }
}

#[test]
fn components_enter_with_a_map_a_level_a_copy_and_a_saved_game() {
    let (mut world, log) = playing();
    let probes = || {
        [
            log.probe("a").with("x y"),
            log.probe("b").on(PREPARE, |_, _, _| {}),
        ]
    };
    let expect = |first, prepares: bool| {
        let prepare: &Runs = if prepares { &[("b", PREPARE)] } else { &[] };
        let (b_in, b_begins) = ([("b", INITIALISE)], [("b", "begin_play")]);
        log.expect(
            &[
                &[("a b", first)],
                prepare,
                INITIALISE_A,
                &b_in,
                BEGIN_A,
                &b_begins,
            ]
            .concat(),
        );
    };
    world.open_map(level(&world, probes())).unwrap();
    expect("post_load", true);
    let _copy = world.play_in_editor().unwrap();
    expect("post_duplicate", true);
    let _loaded = reload(&mut world);
    let (restored, resumed) = (
        [("a b", "post_restore"), ("b", PREPARE)],
        [("a/x a/y a b", LOADED)],
    );
    log.expect(&[&restored, INITIALISE_A, &[("b", INITIALISE)], &resumed].concat());
    world.stream_in(level(&world, probes())).unwrap();
    expect("post_load", false);
}

#[test]
fn components_leave_on_every_way_out() {
    type WayOut = fn(&mut Stage, Id);
    let ways: [(&str, WayOut); 6] = [
        ("Destroyed", |world, a| assert!(world.destroy(a))),
        ("Destroyed", |world, a| {
            world.spawner().destroy(a);
            world.tick(ms(1));
        }),
        ("Expired", |world, a| {
            world.timers().set_lifespan(a, ms(1));
            world.tick(ms(1));
        }),
        ("RemovedFromWorld", |world, a| {
            world.stream_out(world.level_of(a).unwrap());
        }),
        ("LevelTransition", |world, _| {
            world.open_map(level(world, [])).unwrap();
        }),
        ("Quit", |world, _| *world = World::new()),
    ];
    for (reason, way_out) in ways {
        let (mut world, log) = playing();
        let (_, [a]) = streamed(&mut world, [log.probe("a").with("x y")]);
        way_out(&mut world, a);
        let collects = reason == "Quit";
        expect_end_of_a(&log, reason, &[("a", COLLECT)][..usize::from(collects)]);
    }

    let (mut world, log) = playing();
    world.spawn(log.probe("a").with("x y")).unwrap();
    let copy = world.play_in_editor().unwrap();
    log.take();
    drop(copy);
    expect_end_of_a(&log, "EndPlayInEditor", &[("a", COLLECT)]);
}

#[test]
fn a_component_that_is_added_to_a_hidden_actor_begins_play_when_that_is_shown() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a").with("w x")]);
    world.hide_level(cave).unwrap();
    log.expect(&[("a a/w a/x", "on_suspend")]);
    world.call(a, |a, _| {
        let (w, _) = a.parts.iter().next().unwrap();
        a.parts.remove(w);
        a.parts.add(Part::new("y"));
    });
    log.expect(&[
        ("a/w", "end_play(Destroyed) uninitialize_component"),
        ("a/y", "initialize_component"),
    ]);
    let mut loaded = reload(&mut world);
    log.take();
    for world in [&mut world, &mut loaded] {
        world.show_level(cave).unwrap();
        log.expect(&[("a/x", SHOWN), ("a/y", "begin_play"), ("a", SHOWN)]);
    }
}

#[test]
fn a_component_that_hides_its_level_as_it_begins_is_suspended_with_its_actor() {
    let (mut world, log) = playing();
    let x = Part::new("x").on("begin_play", |host| {
        let cave = host.world.level_of(host.handle).unwrap();
        host.world.hide_level(cave).unwrap();
    });
    let a = log.probe("a").with_part(x).with("y");
    world.stream_in(level(&world, [a])).unwrap();
    let suspended = [("a a/x a/y", "on_suspend")];
    log.expect(&[&[("a", "post_load")], INITIALISE_A, BEGIN_A, &suspended].concat());
}

#[test]
fn a_change_from_outside_is_caught_up_with_before_a_save() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a").with("w x")).unwrap();
    let (w, _) = world[a].parts.iter().next().unwrap();
    world[a].parts.remove(w);
    world[a].parts.add(Part::new("y"));
    log.take();
    let _loaded = reload(&mut world);
    let caught_up = [
        ("a/w", "end_play(Destroyed) uninitialize_component"),
        ("a/y", "initialize_component begin_play"),
        ("a", "post_restore"),
    ];
    log.expect(&[&caught_up, INITIALISE_A, &[("a/x a/y a", LOADED)]].concat());
}

#[test]
fn components_wait_for_play_and_are_uninitialised_without_it() {
    let (mut world, log) = (World::new(), Log::default());
    let [_, b] = ["a", "b"].map(|name| world.spawn(log.probe(name).with("x")).unwrap());
    log.take();
    world.call(b, |b, _| b.parts.add(Part::new("y")));
    log.expect(&[("b/y", "initialize_component")]);
    world.destroy(b);
    log.expect(&[("b/x b/y", "uninitialize_component")]);
    world.begin_play();
    log.expect(&[("a/x a", "begin_play")]);
}

#[test]
fn a_component_that_is_added_on_the_way_in_catches_up_when_the_hook_returns() {
    let hooks: Vec<_> = SPAWN.split(' ').collect();
    for (index, &hook) in hooks.iter().enumerate() {
        let (mut world, log) = playing();
        let add = |a: &mut Probe, _, _: &mut Stage| _ = a.parts.add(Part::new("x"));
        world.spawn(log.probe("a").on(hook, add)).unwrap();
        let mut expected = each("a", SPAWN);
        expected.insert(index.max(4) + 1, "a/x.begin_play".into());
        expected.insert(index.max(3) + 1, "a/x.initialize_component".into());
        assert_eq!(log.take(), expected, "{hook}");
    }
}

#[test]
fn a_component_is_added_and_removed_during_play() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a")).unwrap();
    log.take();
    let owned = Arc::new(());
    let held = Arc::clone(&owned);
    let part = Part::new("x").on("tick", move |_| drop(Arc::clone(&held)));
    let x = world.call(a, |a, _| a.parts.add(part)).unwrap();
    log.expect(&[("a/x", "initialize_component begin_play")]);
    assert_eq!(world[a].parts.get(x).unwrap().name, "x");

    // Through a plain reference, the hooks wait for the tick.
    assert!(world[a].parts.remove(x) && !world[a].parts.remove(x));
    let [y, never] = ["y", "never"].map(|name| world[a].parts.add(Part::new(name)));
    assert!(world[a].parts.remove(never) && world[a].parts.get_mut(x).is_none());
    assert!(world[a].parts.iter().map(|(id, _)| id).eq([y]) && y != x);
    log.expect(&[]);
    world.tick(ms(1));
    log.expect(&[
        ("a", "tick"),
        ("a/x", "end_play(Destroyed) uninitialize_component"),
        ("a/y", "initialize_component begin_play tick"),
    ]);
    assert_eq!(Arc::strong_count(&owned), 1);
}

#[test]
fn a_component_can_replace_itself_and_remove_a_later_one() {
    let (mut world, log) = playing();
    let x = Part::new("x").on("tick", |host| {
        let parts = &mut host.actor.parts;
        let (y, _) = parts.iter().next().unwrap();
        assert!(parts.remove(host.id) && parts.remove(y));
        parts.add(Part::new("new"));
    });
    world
        .spawn(log.probe("a").with_part(x).with("y z"))
        .unwrap();
    log.take();
    world.tick(ms(1));
    log.expect(&[
        ("a a/x a/z", "tick"),
        ("a/x a/y", "end_play(Destroyed)"),
        ("a/x a/y", "uninitialize_component"),
        ("a/new", "initialize_component begin_play"),
    ]);
    world.tick(ms(1));
    log.expect(&[("a a/z a/new", "tick")]);
}

#[test]
fn a_component_that_destroys_its_actor_or_panics_leaves_every_hook_paired() {
    for (hook, rest) in [
        (
            "initialize_component",
            &[("a/x", "uninitialize_component")][..],
        ),
        (
            "begin_play",
            &[
                ("a/y", "initialize_component"),
                ("a", "post_initialize_components"),
                ("a/x", "begin_play end_play(Destroyed)"),
                ("a/x a/y", "uninitialize_component"),
            ],
        ),
    ] {
        let destroys = Part::new("x").on(hook, |host| assert!(host.world.destroy(host.handle)));
        for (x, panics) in [(destroys, false), (Part::new("x").panics_in(hook), true)] {
            let (mut world, log) = playing();
            let a = log.probe("a").with_part(x).with("y");
            if panics {
                assert_eq!(panic_of(|| world.spawn(a)), hook);
            } else {
                world.spawn(a).unwrap();
            }
            let start = [
                ("a", SPAWN.split(" post_initialize").next().unwrap()),
                ("a/x", "initialize_component"),
            ];
            log.expect(&[&start, rest].concat());
            assert_eq!(world.collect(), 1);
        }
    }
}

#[test]
fn later_components_do_not_tick_for_a_dead_actor_but_do_after_a_panic() {
    let (mut world, log) = playing();
    let x = Part::new("x").on("tick", |host| assert!(host.world.destroy(host.handle)));
    world.spawn(log.probe("a").with_part(x).with("y")).unwrap();
    let x = Part::new("x").panics_in("tick").panics_in("end_play");
    let b = world.spawn(log.probe("b").with_part(x).with("y")).unwrap();
    log.take();
    assert_eq!(panic_of(|| world.tick(ms(1))), "tick");
    log.expect(&[
        ("a a/x", "tick"),
        ("a a/x a/y", "end_play(Destroyed)"),
        ("a/x a/y", "uninitialize_component"),
        ("b b/x b/y", "tick"),
    ]);
    assert_eq!(panic_of(|| world.destroy(b)), "end_play");
    log.expect(&[
        ("b b/x b/y", "end_play(Destroyed)"),
        ("b/x b/y", "uninitialize_component"),
    ]);
}

#[test]
fn a_list_that_is_overwritten_in_a_hook_drops_its_components_with_no_hook() {
    let (mut world, log) = playing();
    let x = Part::new("x").on("tick", |host| {
        *host.actor.parts = Components::from_iter([Part::new("new")]);
    });
    world.spawn(log.probe("a").with_part(x).with("y")).unwrap();
    log.take();
    world.tick(ms(1));
    log.expect(&[
        ("a a/x", "tick"),
        ("a/new", "initialize_component begin_play"),
    ]);
}

#[test]
fn each_kind_of_actor_can_have_its_own_type_of_component() {
    enum Thing {
        Rock,
        Cart(u32, Components<Wheel>),
        Robot(u32, Components<Box<dyn Component<Thing>>>),
    }
    struct Wheel;

    impl Actor for Thing {
        type Event = NoEvent;

        fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
            match self {
                Self::Rock => None,
                Self::Cart(_, wheels) => Some(wheels.attached()),
                Self::Robot(_, parts) => Some(parts.attached()),
            }
        }
    }

    impl Component<Thing> for Wheel {
        fn tick(&mut self, host: Host<'_, Thing>, _: Duration) {
            if let Thing::Cart(turns, _) | Thing::Robot(turns, _) = host.actor {
                *turns += 1;
            }
        }
    }

    let mut world = World::new();
    world.begin_play();
    world.spawn(Thing::Rock).unwrap();
    let cart = Thing::Cart(0, Components::from_iter([Wheel, Wheel]));
    let robot = Thing::Robot(0, Components::from_iter([Box::new(Wheel) as _]));
    let [cart, robot] = [cart, robot].map(|it| world.spawn(it).unwrap());
    world.tick(ms(1));
    assert!(matches!(
        (&world[cart], &world[robot]),
        (Thing::Cart(2, _), Thing::Robot(1, _))
    ));
}

/// A trait method that takes `&mut self` would be chosen over this getter.
#[test]
fn an_actor_s_own_method_named_components_is_the_one_that_its_hooks_call() {
    struct Car {
        wheels: [u32; 2],
        weight: u32,
    }

    impl Car {
        fn components(&self) -> &[u32] {
            &self.wheels
        }
    }

    impl Actor for Car {
        type Event = NoEvent;

        fn initialize_components(&mut self, _: Handle<Self>, _: &mut World<Self>) {
            self.weight = self.components().iter().sum();
        }
    }

    let (mut world, wheels) = (World::new(), [3, 4]);
    let car = world.spawn(Car { wheels, weight: 0 }).unwrap();
    assert_eq!(world[car].weight, 7);
}

#[test]
fn the_length_of_a_list_leaves_out_what_has_been_removed() {
    let mut list = Components::new();
    assert!(list.is_empty());
    let ids = ['x', 'y', 'z'].map(|name| list.add(name));
    for (left, id) in [2, 1, 0].into_iter().zip(ids) {
        list.remove(id);
        assert_eq!((list.len(), list.is_empty()), (left, left == 0));
    }
}

#[test]
fn a_for_loop_passes_by_a_removed_component() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a").with("x y z")).unwrap();
    let parts = &mut *world[a].parts;
    let ids = Vec::from_iter(parts.iter().map(|(id, _)| id));
    // It stays in the list until its last hooks have run.
    assert!(parts.remove(ids[1]));

    for (_, part) in &mut *parts {
        part.name.push('!');
    }
    let mut seen = Vec::new();
    for (id, part) in &*parts {
        seen.push((id, &*part.name));
    }
    assert_eq!(seen, [(ids[0], "x!"), (ids[2], "z!")]);
}
