//! Tick groups.

use bandolier::world::TickGroup::{DuringPhysics, PostPhysics, PostUpdateWork, PrePhysics};

use crate::probe::*;

#[test]
fn actors_and_their_components_tick_by_group_and_then_by_age() {
    let (mut world, log) = playing();
    let groups = [
        PostUpdateWork,
        PostPhysics,
        PrePhysics,
        DuringPhysics,
        PostPhysics,
        PrePhysics,
    ];
    for (name, group) in "abcdef".chars().zip(groups) {
        world
            .spawn(log.probe(name).in_group(group).with("x"))
            .unwrap();
    }
    log.take();
    for _ in 0..2 {
        world.tick(ms(1));
        log.expect(&[("c c/x f f/x d d/x b b/x e e/x a a/x", "tick")]);
    }
}

#[test]
fn an_actor_that_changes_its_group_ticks_once_in_each_frame() {
    let (mut world, log) = playing();
    let flip = |probe: &mut Probe, _, _: &mut Stage| {
        probe.group = [PrePhysics, PostUpdateWork][usize::from(probe.group == PrePhysics)];
    };
    world.spawn(log.probe("a").on("tick", flip)).unwrap();
    world.spawn(log.probe("b").in_group(PostPhysics)).unwrap();
    log.take();
    (0..3).for_each(|_| world.tick(ms(1)));
    log.expect(&[("a b b a a b", "tick")]);
}

#[test]
fn an_actor_that_is_ended_or_hidden_before_its_group_does_not_tick() {
    let (mut world, log) = playing();
    let late = |name| log.probe(name).in_group(PostPhysics);
    let [a, b] = ["a", "b"].map(|name| world.spawn(late(name)).unwrap());
    let (cave, _) = streamed(&mut world, [late("c")]);
    let d = log.probe("d").on("tick", move |d, _, world| {
        if world.destroy(a) {
            world.spawner().destroy(b);
            world.hide_level(cave).unwrap();
            world.spawn(d.log.probe("e").in_group(PostPhysics)).unwrap();
        }
    });
    world.spawn(d).unwrap();
    log.take();
    world.tick(ms(1));
    log.expect(&[
        ("d", "tick"),
        ("e", SPAWN),
        ("a", "end_play(Destroyed)"),
        ("c", "on_suspend"),
        ("b", "end_play(Destroyed)"),
    ]);
    world.tick(ms(1));
    log.expect(&[("d e", "tick")]);
}

#[test]
fn a_destroy_through_a_spawner_in_the_middle_of_a_tick_is_never_missed() {
    let (mut world, log) = playing();
    let b = log.probe("b").links_to("c").on("tick", |b, _, world| {
        let a = world.iter().find(|(_, it)| it.name == "a").map(|(a, _)| a);
        for actor in a.into_iter().chain(b.link) {
            world.spawner().destroy(actor);
        }
    });
    streamed(&mut world, [log.probe("a"), b, log.probe("c")]);
    world.tick(ms(1));
    log.expect(&[("a b", "tick"), ("c", "end_play(Destroyed)")]);
    world.tick(ms(1));
    log.expect(&[("a", "end_play(Destroyed)"), ("b", "tick")]);
}
