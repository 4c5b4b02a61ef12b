//! Hiding levels and showing them again.

use bandolier::world::{LevelError, LevelState, World};

use crate::probe::*;

#[test]
fn the_same_actors_are_suspended_and_resumed() {
    let (mut world, log) = playing();
    world.add_spawn_listener(|actor, world| world[actor].note("heard"));
    let (cave, [a, _]) = streamed(&mut world, [log.probe("a"), log.probe("b")]);
    world.spawn(log.probe("outside")).unwrap();
    world.spawn_in(cave, log.probe("c")).unwrap();
    log.take();

    for round in 1..=2 {
        // The second of each call has nothing to do.
        (0..2).for_each(|_| world.hide_level(cave).unwrap());
        log.expect(&[("a b c", "on_suspend")]);
        assert_eq!(world.level_state(cave), Some(LevelState::Hidden));
        assert!(world.is_loaded(cave) && world.level_of(a) == Some(cave));
        assert_eq!(world.iter_mut().count(), 1);
        assert_eq!(names(&world), ["outside"]);
        world[a].value += 1;
        world.tick(ms(1));
        assert_eq!((world.collect(), world.stats().live), (0, 4));
        log.expect(&[("outside", "tick")]);

        (0..2).for_each(|_| world.show_level(cave).unwrap());
        log.expect(&[("a b c", SHOWN)]);
        assert_eq!(world.level_state(cave), Some(LevelState::Shown));
        assert_eq!(world[a].value, round);
        world.tick(ms(1));
        log.expect(&[("a b outside c", "tick")]);
    }
}

#[test]
fn only_a_streamed_level_that_is_loaded_can_be_hidden() {
    let (mut world, log) = playing();
    let (gone, _) = streamed(&mut world, [log.probe("a")]);
    world.stream_out(gone);
    assert_eq!(world.hide_level(gone), Err(LevelError::NotLoaded));
    assert_eq!(world.show_level(gone), Err(LevelError::NotLoaded));
    assert_eq!(world.level_state(gone), None);
    assert_eq!(world.hide_level(world.map()), Err(LevelError::IsMap));
    assert_eq!(world.show_level(world.map()), Ok(()));
}

#[test]
fn a_hidden_actor_ends_play_once_however_it_goes() {
    type WayOut = fn(&mut Stage, Id);
    let ways: [(&str, WayOut); 5] = [
        ("Destroyed", |world, a| assert!(world.destroy(a))),
        ("Destroyed", |world, a| assert!(world.spawner().destroy(a))),
        ("RemovedFromWorld", |world, a| {
            assert!(world.stream_out(world.level_of(a).unwrap()))
        }),
        ("LevelTransition", |world, _| {
            _ = world.open_map(level(world, [])).unwrap()
        }),
        ("Quit", |world, _| *world = World::new()),
    ];
    for (reason, way_out) in ways {
        let (mut world, log) = playing();
        let (cave, [a]) = streamed(&mut world, [log.probe("a").with("x")]);
        world.hide_level(cave).unwrap();
        log.take();
        way_out(&mut world, a);
        world.tick(ms(1));
        world.collect();
        log.expect(&[
            ("a a/x", &format!("end_play({reason})")),
            ("a/x", "uninitialize_component"),
            ("a", COLLECT),
        ]);
    }
}

#[test]
fn an_actor_that_a_worker_has_destroyed_keeps_that_reason() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    world.spawner().destroy(a);
    world.hide_level(cave).unwrap();
    world.show_level(cave).unwrap();
    log.expect(&[("a", "end_play(Destroyed)")]);
}

#[test]
fn a_level_that_is_hidden_before_play_waits_to_be_shown() {
    let (mut world, log) = (World::new(), Log::default());
    let (cave, _) = streamed(&mut world, [log.probe("a").with("x")]);
    world.hide_level(cave).unwrap();
    world.begin_play();
    log.expect(&[]);
    world.show_level(cave).unwrap();
    log.expect(&[("a/x a", "begin_play")]);
}

#[test]
fn a_spawn_in_a_hidden_level_is_constructed_and_waits() {
    let (mut world, log) = playing();
    world.add_spawn_listener(|actor, world| world[actor].note("heard"));
    let cave = world.stream_in(level(&world, [])).unwrap();
    let early = world.spawn_deferred_in(cave, log.probe("a")).unwrap();
    world.hide_level(cave).unwrap();
    world.finish_spawning(early).unwrap();
    world.spawn_in(cave, log.probe("b")).unwrap();
    world.spawner().spawn_in(cave, log.probe("c")).unwrap();
    world.tick(ms(1));
    log.expect(&[("a b c", "post_actor_created on_construction")]);
    world.show_level(cave).unwrap();
    let announced = format!("{INITIALISE} heard");
    log.expect(&[("a b c", &announced), ("a b c", "begin_play")]);
}

#[test]
fn a_level_that_a_hook_hides_is_hidden_at_once_and_suspended_when_that_returns() {
    let (mut world, log) = playing();
    let a = log.probe("a").with("x").on("tick", |a, me, world| {
        let cave = world.level_of(me).unwrap();
        world.hide_level(cave).unwrap();
        assert_eq!(world.level_state(cave), Some(LevelState::Hidden));
        assert_eq!(world.iter().count(), 0);
        a.note("returning");
    });
    streamed(&mut world, [a, log.probe("b")]);
    world.tick(ms(1));
    log.expect(&[("a", "tick returning"), ("a a/x b", "on_suspend")]);
}

#[test]
fn an_actor_that_hides_its_level_on_its_way_in_does_not_begin() {
    for hook in INITIALISE.split(' ') {
        let (mut world, log) = playing();
        let a = log.probe("a").on(hook, |_, me, world| {
            world.hide_level(world.level_of(me).unwrap()).unwrap();
        });
        world.stream_in(level(&world, [a, log.probe("b")])).unwrap();
        world.tick(ms(1));
        log.expect(&[("a b", "post_load"), ("a", INITIALISE)]);
    }
}

#[test]
fn an_on_suspend_can_call_the_hiding_off() {
    let (mut world, log) = playing();
    let b = log.probe("b").on("on_suspend", |_, me, world| {
        world.show_level(world.level_of(me).unwrap()).unwrap();
    });
    let (cave, _) = streamed(&mut world, [log.probe("a"), b, log.probe("c")]);
    world.hide_level(cave).unwrap();
    log.expect(&[("a b", "on_suspend"), ("a b", SHOWN)]);
    assert_eq!(world.level_state(cave), Some(LevelState::Shown));
}

#[test]
fn hiding_and_showing_are_completed_round_a_panic() {
    let (mut world, log) = playing();
    let (cave, _) = streamed(
        &mut world,
        [log.probe("a").panics_in("on_"), log.probe("b")],
    );
    assert_eq!(panic_of(|| world.hide_level(cave)), "a.on_suspend");
    assert_eq!(panic_of(|| world.show_level(cave)), format!("a.{SHOWN}"));
    log.expect(&[("a b", "on_suspend"), ("a b", SHOWN)]);
    assert_eq!(names(&world), ["a", "b"]);
}

#[test]
fn a_hidden_actor_that_travels_is_shown_in_the_new_map() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    world.timers().invoke(a, ms(5), 1).unwrap();
    world.hide_level(cave).unwrap();
    world.tick(ms(100));
    log.take();
    let map = world
        .seamless_travel(level(&world, [log.probe("b")]), &[a])
        .unwrap();
    log.expect(&[
        ("b", "post_load"),
        ("b", &format!("{INITIALISE} begin_play")),
        ("a", SHOWN),
    ]);
    assert_eq!(world.level_state(map), Some(LevelState::Shown));
    world.tick(ms(5));
    log.expect(&[("a", "on_invoke(1)@105"), ("a b", "tick")]);
}

#[test]
fn a_hidden_level_is_hidden_in_a_copy_for_the_editor() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    world.timers().set_lifespan(a, ms(5));
    world.hide_level(cave).unwrap();
    log.take();
    let mut copy = world.play_in_editor().unwrap();
    copy.collect();
    copy.tick(ms(100));
    log.expect(&[("a", "post_duplicate")]);
    copy.show_level(cave).unwrap();
    copy.tick(ms(5));
    log.expect(&[("a", INITIALISE), ("a", "begin_play end_play(Expired)")]);
    assert_eq!(world.timers().lifespan_left(a), Some(ms(5)));
}

#[test]
fn a_level_is_resumed_only_when_its_newcomers_have_been_initialised() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    let lever = world.spawn(log.probe("lever")).unwrap();
    for is_in_hook in [false, true] {
        world.hide_level(cave).unwrap();
        let b = world.spawn_owned(a, log.probe("b")).unwrap();
        log.take();
        match is_in_hook {
            true => world
                .call(lever, |_, world| world.show_level(cave))
                .unwrap(),
            false => world.show_level(cave),
        }
        .unwrap();
        log.expect(&[("b", INITIALISE), ("a", SHOWN), ("b", "begin_play")]);
        world.destroy(b);
    }
}
