//! Collection, reuse and quitting.

use std::sync::Arc;

use bandolier::world::World;
use bandolier::{Budget, Error};

use crate::probe::*;

fn bury(world: &mut Stage, probe: Probe) {
    let log = probe.log.clone();
    let actor = world.spawn(probe).unwrap();
    world.destroy(actor);
    log.take();
}

#[test]
fn an_unready_actor_is_polled_and_holds_up_no_other() {
    let (mut world, log) = playing();
    bury(&mut world, log.probe("slow").unready_for(2));
    bury(&mut world, log.probe("quick"));
    assert_eq!(world.collect(), 1);
    log.expect(&[
        ("slow", "begin_destroy is_ready_for_finish_destroy"),
        ("quick", COLLECT),
    ]);
    assert_eq!((world.collect(), world.stats().pending_kill), (0, 1));
    log.expect(&[("slow", "is_ready_for_finish_destroy")]);
    assert_eq!(world.collect(), 1);
    log.expect(&[("slow", "is_ready_for_finish_destroy finish_destroy")]);
}

#[test]
fn a_budget_spreads_collection_over_calls() {
    let (mut world, log) = playing();
    (0..250).for_each(|n| bury(&mut world, log.probe(n)));
    assert_eq!(world.collect_within(Budget::objects(100)), 100);
    assert_eq!(log.take().len(), 300);
    let timed = world.collect_within(Budget::time(ms(0)));
    assert!((1..150).contains(&timed), "{timed}");
    assert_eq!(world.collect(), 150 - timed);
}

#[test]
fn a_reused_slot_has_nothing_of_its_last_actor() {
    let (mut world, log) = playing_with_max(1);
    let owned = Arc::new(());
    let held = Arc::clone(&owned);
    let probe = log
        .probe("old")
        .on("tick", move |_, _, _| drop(Arc::clone(&held)));
    let old = world.spawn(probe).unwrap();
    world[old].value = 9;
    world.timers().set_lifespan(old, ms(5));
    world
        .timers()
        .invoke_repeating(old, ms(1), ms(1), 1)
        .unwrap();
    world.destroy(old);
    assert_eq!(Arc::strong_count(&owned), 2);
    world.collect();
    assert_eq!(Arc::strong_count(&owned), 1);

    let new = world.spawn(log.probe("new")).unwrap();
    log.take();
    world.tick(ms(20));
    log.expect(&[("new", "tick")]);
    assert!(world[new].value == 0 && world.get(old).is_none() && !world.destroy(old));
}

#[test]
fn dropping_the_world_is_a_quit_that_waits_for_everything() {
    let (mut world, log) = playing();
    world.spawn(log.probe("a").unready_for(1)).unwrap();
    world.stream_in(level(&world, [log.probe("b")])).unwrap();
    let spawner = world.spawner();
    log.take();
    drop(world);
    log.expect(&[
        ("a b", "end_play(Quit)"),
        ("a", "begin_destroy is_ready_for_finish_destroy"),
        ("b", COLLECT),
        ("a", "is_ready_for_finish_destroy finish_destroy"),
    ]);
    assert_eq!(spawner.spawn(log.probe("c")), Err(Error::Closed));
    let refused = spawner.load_level([("c", log.probe("c"))]).unwrap_err();
    assert_eq!(refused.to_string(), Error::Closed.to_string());
    log.expect(&[]);
}

#[test]
fn statistics_count_actors_by_where_they_are() {
    let mut world = Stage::builder().prewarm(10).max(10).build().unwrap();
    let log = Log::default();
    let [a, ..] = [1, 2, 3].map(|n| world.spawn(log.probe(n)).unwrap());
    world.timers().invoke(a, ms(1), 0).unwrap();
    let _loaded = level(&world, [log.probe("b"), log.probe("c")]);
    bury(&mut world, log.probe("d"));
    let s = world.stats();
    let counts = [
        s.capacity,
        s.idle,
        s.leased,
        s.live,
        s.pending_kill,
        s.timers,
    ];
    assert_eq!(counts, [10, 4, 2, 3, 1, 1]);
}

#[test]
fn ticks_collect_until_the_program_does() {
    let calls: [fn(&mut World<Rock>) -> usize; 2] = [World::collect, |world| {
        world.collect_within(Budget::objects(1))
    }];
    for collect in calls {
        let mut world = World::builder().max(2).build().unwrap();
        world.begin_play();
        world.spawn(Rock).unwrap();
        let frame = |world: &mut World<Rock>| {
            let rock = world.spawn(Rock).unwrap();
            world.destroy(rock);
            world.tick(ms(1));
            world.stats().pending_kill
        };
        assert!((0..100_000).all(|_| frame(&mut world) == 0));
        assert_eq!(collect(&mut world), 0);
        assert_eq!(frame(&mut world), 1);
    }
}

#[test]
fn a_tick_that_collects_resumes_the_panic_of_a_destroy_hook() {
    let (mut world, log) = (World::new(), Log::default());
    bury(&mut world, log.probe("a").panics_in("begin_destroy"));
    assert_eq!(panic_of(|| world.tick(ms(1))), "a.begin_destroy");
    bury(&mut world, log.probe("b"));
    world.tick(ms(1));
    log.expect(&[("b", COLLECT)]);
}

#[test]
fn a_collection_frees_an_abandoned_spawn_whose_index_another_has_taken() {
    let (mut world, log) = playing();
    (0..200).for_each(|n| drop(world.spawn_deferred(log.probe(n))));
    assert_eq!(world.collect_within(Budget::objects(50)), 50);
    assert_eq!(world.collect(), 150);
}
