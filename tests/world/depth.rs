//! However hooks set each other off, the stack stays shallow.

use std::cell::Cell;
use std::thread;

use bandolier::world::LevelId;

use crate::probe::*;

const LINKS: usize = 3000;

thread_local! {
    /// How many links of the chain are on the stack, the most that have been, and how many have run.
    static COUNTS: Cell<[usize; 3]> = const { Cell::new([0; 3]) };
}

/// Runs `step` as one link of a chain, unless the chain is long enough.
fn link(step: impl FnOnce()) {
    let [depth, deepest, total] = COUNTS.get();
    if total < LINKS {
        COUNTS.set([depth + 1, deepest.max(depth + 1), total + 1]);
        step();
        COUNTS.set([depth, COUNTS.get()[1], COUNTS.get()[2]]);
    }
}

/// Plays a game on a stack of 1 MB, checks that its chain ran to the end, and returns how deep it went.
fn depth_of(game: impl FnOnce(&mut Stage, &Log) + Send + 'static) -> usize {
    let play = || {
        let (mut world, log) = playing();
        game(&mut world, &log);
        COUNTS.get()
    };
    let thread = thread::Builder::new().stack_size(1 << 20).spawn(play);
    let [_, deepest, total] = thread.unwrap().join().unwrap();
    assert_eq!(total, LINKS);
    deepest
}

/// Streams in a level of actors, each of which makes `call` on that level in `hook`.
fn crowd(
    world: &mut Stage,
    log: &Log,
    hook: &'static str,
    call: fn(&mut Stage, LevelId),
) -> LevelId {
    let step = move |_: &mut Probe, _, world: &mut Stage| {
        let cave = world.levels().last().unwrap();
        link(|| call(world, cave));
    };
    let probes = (0..LINKS).map(|n| log.probe(n).on(hook, step));
    let cave = world.stream_in(level(world, [])).unwrap();
    world.hide_level(cave).unwrap();
    probes.for_each(|probe| _ = world.spawn_in(cave, probe).unwrap());
    world.show_level(cave).unwrap();
    cave
}

#[test]
fn hooks_that_show_or_hide_their_own_level_do_not_nest() {
    let show = |world: &mut Stage, cave| world.show_level(cave).unwrap();
    let hide = |world: &mut Stage, cave| world.hide_level(cave).unwrap();
    for hook in [
        "pre_initialize",
        "begin_play",
        "on_resume",
        "on_suspend",
        "end_play",
    ] {
        let is_leaving = matches!(hook, "on_suspend" | "end_play");
        let depth = depth_of(move |world, log| {
            let cave = crowd(world, log, hook, if is_leaving { hide } else { show });
            hide(world, cave);
            show(world, cave);
            let actors = Vec::from_iter(world.iter().map(|(actor, _)| actor));
            actors.into_iter().for_each(|it| assert!(world.destroy(it)));
        });
        assert_eq!(depth, 1, "{hook}");
    }
}

#[test]
fn an_actor_that_turns_its_level_round_again_and_again_does_not_nest() {
    let depth = depth_of(|world, log| {
        let show = |_: &mut Probe, me, world: &mut Stage| {
            link(|| world.show_level(world.level_of(me).unwrap()).unwrap());
        };
        let hide = |_: &mut Probe, me, world: &mut Stage| {
            link(|| world.hide_level(world.level_of(me).unwrap()).unwrap());
        };
        let (cave, _) = streamed(
            world,
            [log.probe("a").on("on_suspend", show).on("on_resume", hide)],
        );
        world.hide_level(cave).unwrap();
    });
    assert_eq!(depth, 1);
}

#[test]
fn workers_spawns_that_each_stream_a_level_out_do_not_nest() {
    let depth = depth_of(|world, log| {
        for n in 0..LINKS {
            let cave = world.stream_in(level(world, [])).unwrap();
            let probe = log.probe(n).on("begin_play", move |_, _, world| {
                link(|| assert!(world.stream_out(cave)));
            });
            world.spawner().spawn(probe).unwrap();
        }
        world.tick(ms(1));
        assert_eq!((world.levels().count(), world.iter().count()), (1, LINKS));
    });
    assert_eq!(depth, 1);
}

/// An actor that hands a copy of itself to `enter` in `hook`.
fn breeder(log: &Log, hook: &'static str, enter: fn(&mut Stage, Probe)) -> Probe {
    log.probe("a")
        .on(hook, move |me, _, world| link(|| enter(world, me.clone())))
}

#[test]
fn levels_that_each_bring_in_the_next_do_not_nest() {
    let ways: [fn(&mut Stage, Probe); 2] = [
        |world, next| _ = world.stream_in(level(world, [next])).unwrap(),
        |world, next| _ = world.open_map(level(world, [next])).unwrap(),
    ];
    for enter in ways {
        let depth = depth_of(move |world, log| enter(world, breeder(log, "begin_play", enter)));
        assert_eq!(depth, 1);
    }
}

#[test]
fn spawns_that_each_spawn_the_next_nest_64_deep_and_all_begin_play() {
    let ways: [fn(&mut Stage, Probe); 2] = [
        |world, next| _ = world.spawn(next).unwrap(),
        |world, next| {
            let deferred = world.spawn_deferred(next).unwrap();
            world.finish_spawning(deferred).unwrap();
        },
    ];
    for (enter, hook) in ways
        .into_iter()
        .flat_map(|way| SPAWN.split(' ').map(move |it| (way, it)))
    {
        let depth = depth_of(move |world, log| {
            enter(world, breeder(log, hook, enter));
            assert_eq!(log.take().len(), (LINKS + 1) * SPAWN.split(' ').count());
        });
        assert_eq!(depth, 64, "{hook}");
    }
}

#[test]
fn a_listener_that_spawns_nests_64_deep() {
    let depth = depth_of(|world, log| {
        world.add_spawn_listener(|actor, world| {
            link(|| _ = world.spawn(world[actor].clone()).unwrap())
        });
        world.spawn(log.probe("a")).unwrap();
    });
    assert_eq!(depth, 64);
}

/// Spawns actors that each link to the one before, and returns the last.
fn rope(world: &mut Stage, log: &Log) -> Id {
    let first = world.spawn(log.probe(0)).unwrap();
    (1..=LINKS).fold(first, |before, n| {
        let next = world.spawn(log.probe(n)).unwrap();
        world[next].link = Some(before);
        next
    })
}

#[test]
fn messages_that_each_send_the_next_nest_64_deep() {
    fn relay(probe: &mut Probe, world: &mut Stage) {
        link(|| assert!(world.send(probe.link.unwrap(), relay)));
    }
    let depth = depth_of(|world, log| {
        let last = rope(world, log);
        world.send(last, relay);
    });
    assert_eq!(depth, 64);
}

#[test]
fn components_that_each_give_the_next_actor_one_nest_at_most_64_deep() {
    fn infect(probe: &mut Probe, _: &mut Stage) {
        probe.parts.add(Part::new("x").on("begin_play", |host| {
            link(|| host.world.call(host.actor.link.unwrap(), infect).unwrap());
        }));
    }
    let depth = depth_of(|world, log| {
        let last = rope(world, log);
        world.call(last, infect);
    });
    assert!(depth <= 64, "{depth}");
}
