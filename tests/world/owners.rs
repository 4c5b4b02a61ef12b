//! Actors that own others.

use bandolier::Error;
use bandolier::world::{OwnerError, World};

use crate::probe::*;

/// `a` owns `b` and `c`, and `b` owns `d`. They enter in the opposite order.
fn family(world: &mut Stage, log: &Log) -> [Id; 4] {
    let [d, c, b, a] = ["d", "c", "b", "a"].map(|name| world.spawn(log.probe(name)).unwrap());
    for (actor, owner) in [(b, a), (c, a), (d, b)] {
        world.set_owner(actor, Some(owner)).unwrap();
    }
    log.take();
    [a, b, c, d]
}

#[test]
fn owned_actors_end_after_their_owner() {
    let (mut world, log) = playing();
    let [a, b, c, d] = family(&mut world, &log);
    assert!(world.owned_by(a).eq([b, c]));
    assert_eq!(
        [a, b, d].map(|it| world.owner_of(it)),
        [None, Some(a), Some(b)]
    );
    world.destroy(a);
    log.expect(&[("a b c d", "end_play(Destroyed)")]);

    let [a, ..] = family(&mut world, &log);
    world.timers().set_lifespan(a, ms(1));
    world.tick(ms(1));
    log.expect(&[("a", "end_play(Expired)"), ("b c d", "end_play(Destroyed)")]);

    let [_, b, ..] = family(&mut world, &log);
    world.spawner().destroy(b);
    world.tick(ms(1));
    log.expect(&[
        ("d c", "tick"),
        ("b d", "end_play(Destroyed)"),
        ("a", "tick"),
    ]);
    assert_eq!((world.collect(), names(&world)), (10, vec!["c", "a"]));
}

#[test]
fn an_owned_actor_in_another_level_ends_for_its_owner_s_reason() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    let b = world.spawn(log.probe("b")).unwrap();
    world.set_owner(b, Some(a)).unwrap();
    log.take();
    world.stream_out(cave);
    log.expect(&[("a b", "end_play(RemovedFromWorld)")]);
}

#[test]
fn a_cycle_or_a_dead_actor_is_an_error_that_changes_nothing() {
    let (mut world, log) = playing();
    let [a, b, c, d] = family(&mut world, &log);
    for (actor, owner) in [(a, a), (a, c), (a, d), (b, d), (d, d)] {
        assert_eq!(world.set_owner(actor, Some(owner)), Err(OwnerError::Cycle));
    }
    world.destroy(c);
    let mailed = world.spawner().spawn(log.probe("mailed")).unwrap();
    for (actor, owner) in [(c, None), (b, Some(c)), (b, Some(mailed))] {
        assert_eq!(world.set_owner(actor, owner), Err(OwnerError::Stale));
    }
    assert_eq!(world.spawn_owned(c, log.probe("e")), Err(Error::Stale));
    assert_eq!(
        [a, b, d].map(|it| world.owner_of(it)),
        [None, Some(a), Some(b)]
    );

    world.set_owner(d, None).unwrap();
    world.set_owner(a, Some(d)).unwrap();
    assert!(world.owned_by(d).eq([a]) && world.owned_by(b).eq([]));
}

#[test]
fn a_spawn_for_an_owner_joins_its_level_and_knows_it_from_the_first_hook() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    let b = log.probe("b").on("post_actor_created", |b, me, world| {
        b.link = world.owner_of(me)
    });
    let b = world.spawn_owned(a, b).unwrap();
    log.expect(&[("b", SPAWN)]);
    assert_eq!((world[b].link, world.level_of(b)), (Some(a), Some(cave)));
    world.hide_level(cave).unwrap();
    log.expect(&[("a b", "on_suspend")]);
    assert_eq!(world.owner_of(b), Some(a));
}

#[test]
fn an_owner_can_set_an_actor_free_in_its_end_play() {
    let (mut world, log) = playing();
    let a = log.probe("a").on("end_play", |a, me, world| {
        // These take the index of its dead handle.
        (0..200).for_each(|n| drop(world.spawn_deferred(Log::default().probe(n))));
        let loot = world.owned_by(me).next().unwrap();
        assert_eq!(world.owner_of(loot), Some(me));
        world.set_owner(loot, None).unwrap();
        a.note("dropped");
    });
    let a = world.spawn(a).unwrap();
    for name in ["loot", "shadow"] {
        world.spawn_owned(a, log.probe(name)).unwrap();
    }
    log.take();
    world.destroy(a);
    log.expect(&[
        ("a", "end_play(Destroyed) dropped"),
        ("shadow", "end_play(Destroyed)"),
    ]);
    assert_eq!(names(&world), ["loot"]);
}

#[test]
fn a_busy_actor_can_destroy_its_owner() {
    let (mut world, log) = playing();
    let [a, b, ..] = family(&mut world, &log);
    world.call(b, |probe, world| {
        assert!(world.destroy(a) && world.is_live(b));
        probe.note("returning");
    });
    log.expect(&[("b", "returning"), ("a b c d", "end_play(Destroyed)")]);
}

#[test]
fn owned_actors_travel_with_their_owner_and_a_kept_one_leaves_its_owner() {
    let (mut world, log) = playing();
    let [a, b, c, d] = family(&mut world, &log);
    let map = world.seamless_travel(level(&world, []), &[d, a]).unwrap();
    log.expect(&[]);
    assert_eq!([a, b, c, d].map(|it| world.level_of(it)), [Some(map); 4]);
    assert_eq!(world.owner_of(d), Some(b));

    world.seamless_travel(level(&world, []), &[b]).unwrap();
    log.expect(&[("c a", "end_play(LevelTransition)")]);
    assert_eq!([b, d].map(|it| world.owner_of(it)), [None, Some(b)]);
}

#[test]
fn a_copy_for_the_editor_has_the_same_owners() {
    let (mut world, log) = playing();
    let [a, b, c, d] = family(&mut world, &log);
    world.spawner().destroy(b);
    let copy = world.play_in_editor().unwrap();
    assert!(copy.owned_by(a).eq([c]) && !copy.is_live(d));
}

#[test]
fn a_long_chain_is_built_from_either_end_and_ends_without_recursion() {
    for is_top_down in [true, false] {
        let mut world = World::new();
        let beads: Vec<_> = (0..100_000).map(|_| world.spawn(Rock).unwrap()).collect();
        let mut pairs: Vec<_> = beads.windows(2).collect();
        if !is_top_down {
            pairs.reverse();
        }
        for pair in pairs {
            world.set_owner(pair[1], Some(pair[0])).unwrap();
        }
        assert_eq!(
            world.set_owner(beads[0], Some(beads[99_999])),
            Err(OwnerError::Cycle)
        );
        let map = world.load_level::<String>([]).unwrap();
        world.seamless_travel(map, &beads[..1]).unwrap();
        let mut world = World::builder()
            .build_from(&world.snapshot().unwrap())
            .unwrap();
        world.destroy(beads[1]);
        assert_eq!((world.collect(), world.iter().count()), (99_999, 1));
    }
}

#[test]
fn the_iterators_of_a_world_can_be_cloned_and_are_fused() {
    fn count_twice(items: impl std::iter::FusedIterator + Clone) -> [usize; 2] {
        [items.clone().count(), items.count()]
    }
    let (mut world, log) = playing();
    let owner = world.spawn(log.probe("a")).unwrap();
    world.spawn_owned(owner, log.probe("b")).unwrap();
    assert_eq!(count_twice(world.iter()), [2; 2]);
    assert_eq!(count_twice(world.owned_by(owner)), [1; 2]);
    assert_eq!(count_twice(world.levels()), [1; 2]);
}
