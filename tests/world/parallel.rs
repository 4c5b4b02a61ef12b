//! Jobs that write every actor, while they spawn, destroy and set timers.

use std::thread;

use bandolier::world::{World, WorldSpawner};

use crate::probe::*;

/// Of each ten actors, one destroys itself, one spawns, one is invoked and one gains a component.
fn job(me: Id, probe: &mut Probe, spawner: &WorldSpawner<Probe>) {
    probe.value += 1;
    match probe.name.parse::<u32>().unwrap() % 10 {
        0 => assert!(spawner.destroy(me)),
        1 => assert!(spawner.spawn(probe.log.probe("child")).is_ok()),
        2 => assert!(spawner.timers().invoke(me, ms(1), 0).is_ok()),
        3 => _ = probe.parts.add(Part::new("x")),
        _ => {}
    }
}

fn check(pass: impl FnOnce(&mut Stage, &WorldSpawner<Probe>)) {
    let (mut world, log) = playing();
    let (cave, [hidden]) = streamed(&mut world, [log.probe("hidden")]);
    world.hide_level(cave).unwrap();
    let [buried, dead] = ["buried", "dead"].map(|name| world.spawn(log.probe(name)).unwrap());
    (0..2000).for_each(|n| _ = world.spawn(log.probe(n)).unwrap());
    let spawner = world.spawner();
    assert!(world.destroy(buried) && spawner.destroy(dead));
    log.take();

    pass(&mut world, &spawner);
    log.expect(&[]);
    let values: Vec<_> = world.iter().map(|(_, probe)| probe.value).collect();
    assert_eq!((values, world[hidden].value), (vec![1; 1800], 0));
    world.tick(ms(1));
    let lines = log.take();
    let count = |hook| lines.iter().filter(|line| line.contains(hook)).count();
    let hooks = [
        "end_play",
        "child.begin_play",
        "on_invoke",
        "x.begin_play",
        "tick",
    ];
    assert_eq!(hooks.map(count), [201, 200, 200, 200, 2200]);
}

#[test]
fn threads_write_the_parts_of_a_split() {
    check(|world, spawner| {
        thread::scope(|scope| {
            for part in world.split_mut(3) {
                scope.spawn(|| part.for_each(|(me, probe)| job(me, probe, spawner)));
            }
        });
    });
}

#[cfg(feature = "rayon")]
#[test]
fn rayon_writes_every_actor() {
    use rayon::iter::ParallelIterator;

    check(|world, spawner| {
        let order: Vec<_> = world.par_iter_mut().map(|(me, _)| me).collect();
        assert!(world.iter().map(|(me, _)| me).eq(order));
        world
            .par_iter_mut()
            .for_each(|(me, probe)| job(me, probe, spawner));
    });
}

#[test]
fn a_for_loop_writes_and_reads_every_actor() {
    check(|world, spawner| {
        for (me, probe) in &mut *world {
            job(me, probe, spawner);
        }
        let mut values = Vec::new();
        for (_, probe) in &*world {
            values.push(probe.value);
        }
        assert_eq!(values, [1; 1800]);
    });
}

#[test]
fn a_split_has_as_many_even_parts_as_were_asked_for() {
    let (mut world, log) = playing();
    let lengths =
        |world: &mut Stage, n| world.split_mut(n).map(Iterator::count).collect::<Vec<_>>();
    assert_eq!(lengths(&mut world, 2), [0, 0]);
    (0..5).for_each(|n| _ = world.spawn(log.probe(n)).unwrap());
    assert_eq!(lengths(&mut world, 3), [2, 2, 1]);
    assert_eq!(lengths(&mut world, 7), [1, 1, 1, 1, 1, 0, 0]);
    assert!(panic_of(|| lengths(&mut world, 0)).contains("0 parts"));
}

#[test]
fn a_hook_can_run_a_pass_over_the_others() {
    let (mut world, log) = playing();
    let [_, b, _] = ["a", "b", "c"].map(|name| world.spawn(log.probe(name)).unwrap());
    world.call(b, |_, world| {
        world
            .split_mut(2)
            .flatten()
            .for_each(|(_, probe)| probe.value += 1);
    });
    assert!(world.iter().map(|(_, probe)| probe.value).eq([1, 0, 1]));
}

/// A split is by position, so its parts are even only if the dead have left no holes.
#[test]
fn ticks_close_the_holes_that_a_few_dead_actors_have_left() {
    let mut world = World::new();
    let rocks = [(); 100].map(|()| world.spawn(Rock).unwrap());
    assert!(rocks[..10].iter().all(|&rock| world.destroy(rock)));
    let mut halves_after = |ticks| {
        (0..ticks).for_each(|_| world.tick(ms(1)));
        Vec::from_iter(world.split_mut(2).map(Iterator::count))
    };
    assert_eq!(halves_after(1), [40, 50]);
    assert_eq!(halves_after(30), [45, 45]);
}
