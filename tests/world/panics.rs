//! A panic in a hook reaches the caller, and nothing is lost.

use std::sync::Arc;

use crate::probe::*;

#[test]
fn an_actor_that_panics_on_its_way_in_is_destroyed_and_its_slot_is_usable() {
    let hooks: Vec<_> = SPAWN.split(' ').collect();
    let (mut world, log) = playing_with_max(1);
    for (index, &hook) in hooks.iter().enumerate() {
        let message = panic_of(|| world.spawn(log.probe("a").panics_in(hook)));
        assert_eq!(message, format!("a.{hook}"));
        assert_eq!(world.collect(), 1);
        let mut ran = hooks[..=index].join(" ");
        if hook == "begin_play" {
            ran += " end_play(Destroyed)";
        }
        log.expect(&[("a", &ran), ("a", COLLECT)]);
    }
}

#[test]
fn a_frame_is_finished_before_its_first_panic_is_resumed() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a").panics_in("on_invoke")).unwrap();
    world.spawn(log.probe("b").panics_in("tick")).unwrap();
    let c = world.spawn(log.probe("c")).unwrap();
    world.timers().invoke(a, ms(1), 1).unwrap();
    world.timers().invoke(c, ms(2), 2).unwrap();
    log.take();

    assert_eq!(panic_of(|| world.tick(ms(5))), "a.on_invoke(1)@1");
    log.expect(&[
        ("a", "on_invoke(1)@1"),
        ("c", "on_invoke(2)@2"),
        ("a b c", "tick"),
    ]);
    assert_eq!(panic_of(|| world.tick(ms(5))), "b.tick");
    log.expect(&[("a b c", "tick")]);
}

#[test]
fn one_actor_s_panic_does_not_unwind_through_another_s_hook() {
    let (mut world, log) = playing();
    let a = log.probe("a").on("begin_play", |a, _, world| {
        world
            .spawn(a.log.probe("b").panics_in("begin_play"))
            .unwrap();
        a.note("returning");
    });
    assert_eq!(panic_of(|| world.spawn(a)), "b.begin_play");
    log.expect(&[
        ("a b", SPAWN),
        ("a", "returning"),
        ("b", "end_play(Destroyed)"),
    ]);
    assert_eq!((world.collect(), names(&world)), (1, vec!["a"]));
}

#[test]
fn travel_is_completed_round_a_panic() {
    let (mut world, log) = playing();
    let old = [log.probe("a").panics_in("end_play"), log.probe("b")];
    world.open_map(level(&world, old)).unwrap();
    let new = level(
        &world,
        [log.probe("c").panics_in("pre_init"), log.probe("d")],
    );
    log.take();
    assert_eq!(
        panic_of(|| world.open_map(new)),
        "a.end_play(LevelTransition)"
    );
    log.expect(&[
        ("a b", "end_play(LevelTransition)"),
        ("c", "pre_initialize_components"),
        ("d", INITIALISE),
        ("d", "begin_play"),
    ]);
    assert_eq!((world.collect(), names(&world)), (3, vec!["d"]));
}

#[test]
fn a_panic_in_post_load_or_post_duplicate_leaves_the_world_as_it_was() {
    let (mut world, log) = playing_with_max(2);
    world
        .spawn(log.probe("a").panics_in("post_duplicate"))
        .unwrap();
    let load = || level(&world, [log.probe("b").panics_in("post_load")]);
    assert_eq!(panic_of(load), "b.post_load");
    assert_eq!(panic_of(|| world.play_in_editor()), "a.post_duplicate");
    world.spawn(log.probe("c")).unwrap();
    assert_eq!(names(&world), ["a", "c"]);
}

#[test]
fn a_listener_s_panic_does_not_stop_the_spawn() {
    let (mut world, log) = playing();
    world.add_spawn_listener(|actor, world| world[actor].note("heard"));
    assert_eq!(
        panic_of(|| world.spawn(log.probe("a").panics_in("heard"))),
        "a.heard"
    );
    assert_eq!(log.take()[5..], each("a", "heard begin_play"));
}

#[test]
fn after_a_panic_in_a_destroy_hook_the_actor_is_dropped_and_the_rest_are_collected() {
    for hook in COLLECT.split(' ') {
        let (mut world, log) = playing_with_max(2);
        let owned = Arc::new(());
        let held = Arc::clone(&owned);
        let a = log
            .probe("a")
            .on("tick", move |_, _, _| drop(Arc::clone(&held)));
        for probe in [a.panics_in(hook), log.probe("b")] {
            let actor = world.spawn(probe).unwrap();
            world.destroy(actor);
        }
        log.take();
        assert_eq!(panic_of(|| world.collect()), format!("a.{hook}"));
        assert_eq!(log.take().last(), Some(&format!("a.{hook}")));
        world.collect();
        log.expect(&[("b", COLLECT)]);
        assert_eq!(Arc::strong_count(&owned), 1);
        assert!(
            world
                .load_level(["c", "d"].map(|n| (n, log.probe(n))))
                .is_ok()
        );
    }
}

#[test]
fn quitting_is_completed_round_panics() {
    let (mut world, log) = playing();
    world.spawn(log.probe("a").panics_in("end_play")).unwrap();
    world
        .spawn(log.probe("b").panics_in("begin_destroy"))
        .unwrap();
    world.spawn(log.probe("c")).unwrap();
    log.take();
    assert_eq!(panic_of(|| drop(world)), "a.end_play(Quit)");
    log.expect(&[
        ("a b c", "end_play(Quit)"),
        ("a", COLLECT),
        ("b", "begin_destroy"),
        ("c", COLLECT),
    ]);
}

#[test]
fn a_world_that_is_dropped_by_a_panic_neither_aborts_nor_waits() {
    let (mut world, log) = playing();
    let stuck = log.probe("a").panics_in("end_play").unready_for(usize::MAX);
    world.spawn(stuck).unwrap();
    world.spawn(log.probe("b").panics_in("tick")).unwrap();
    log.take();
    let game = move || {
        let mut world = world;
        world.tick(ms(1));
    };
    assert_eq!(panic_of(game), "b.tick");
    log.expect(&[
        ("a b", "tick"),
        ("a b", "end_play(Quit)"),
        ("a", "begin_destroy is_ready_for_finish_destroy"),
        ("b", COLLECT),
    ]);
}
