//! Streaming, hiding and showing, spread over frames.

use std::time::Duration;

use bandolier::world::LevelState::{Hidden, Hiding, Showing, Shown, Unloading};
use bandolier::world::{LevelError, LevelId, LoadError, World};
use bandolier::{Budget, Error};

use crate::probe::*;

const TWO: Budget = Budget::objects(2);
const REMOVED: &str = "end_play(RemovedFromWorld)";

fn abc(log: &Log) -> [Probe; 3] {
    ["a", "b", "c"].map(|name| log.probe(name))
}

/// Three frames take the actors of `abc` into play.
fn expect_showing(world: &mut Stage, log: &Log, cave: LevelId) {
    let frames: [&[_]; 3] = [
        &[("a b", INITIALISE)],
        &[("c", INITIALISE), ("a", "begin_play tick")],
        &[("b c", "begin_play"), ("a b c", "tick")],
    ];
    log.expect(&[]);
    for hooks in frames {
        assert_eq!(world.level_state(cave), Some(Showing));
        world.tick(ms(1));
        log.expect(hooks);
    }
    assert_eq!(world.level_state(cave), Some(Shown));
}

#[test]
fn each_tick_spends_the_budget_on_each_of_the_four() {
    let (mut world, log) = playing();
    let loaded = level(&world, abc(&log));
    log.take();
    let cave = world.stream_in_within(loaded, TWO).unwrap();
    assert!(world.is_loaded(cave));
    expect_showing(&mut world, &log, cave);

    let expect_leaving = |world: &mut Stage, hook, during, after| {
        assert_eq!(world.level_state(cave), Some(during));
        world.tick(ms(1));
        log.expect(&[("a b", hook), ("c", "tick")]);
        assert_eq!(
            (world.level_state(cave), names(world)),
            (Some(during), vec!["c"])
        );
        world.tick(ms(1));
        log.expect(&[("c", hook)]);
        assert_eq!(world.level_state(cave), after);
    };
    world.hide_level_within(cave, TWO).unwrap();
    expect_leaving(&mut world, "on_suspend", Hiding, Some(Hidden));
    world.show_level_within(cave, TWO).unwrap();
    world.tick(ms(1));
    log.expect(&[("a b", SHOWN), ("a b", "tick")]);
    world.tick(ms(1));
    log.expect(&[("c", SHOWN), ("a b c", "tick")]);

    assert!(world.stream_out_within(cave, TWO) && !world.is_loaded(cave));
    assert_eq!(world.spawn_in(cave, log.probe("d")), Err(Error::Stale));
    assert_eq!(world.show_level(cave), Err(LevelError::NotLoaded));
    expect_leaving(&mut world, REMOVED, Unloading, None);
    assert!(!world.stream_out_within(cave, TWO) && !world.stream_out_within(world.map(), TWO));
    assert_eq!(world.collect(), 3);
}

#[test]
fn a_time_budget_of_nothing_still_does_one_actor_in_each_frame() {
    let (mut world, log) = playing();
    let (cave, _) = streamed(&mut world, abc(&log));
    world.hide_level_within(cave, Budget::time(ms(0))).unwrap();
    for left in [2, 1, 0] {
        world.tick(ms(1));
        assert_eq!(names(&world).len(), left);
    }
    world
        .show_level_within(cave, Budget::time(Duration::MAX))
        .unwrap();
    world.tick(ms(1));
    assert_eq!(world.level_state(cave), Some(Shown));
}

#[test]
fn the_plain_form_does_the_rest_and_the_opposite_turns_round() {
    let (mut world, log) = playing();
    let cave = world
        .stream_in_within(level(&world, abc(&log)), TWO)
        .unwrap();
    world.tick(ms(1));
    log.take();
    world.show_level(cave).unwrap();
    log.expect(&[("c", INITIALISE), ("a b c", "begin_play")]);

    world.hide_level_within(cave, TWO).unwrap();
    world.tick(ms(1));
    log.take();
    world.show_level(cave).unwrap();
    log.expect(&[("a b", SHOWN)]);

    // Asking again in each frame does not start it again.
    for _ in 0..2 {
        world.hide_level_within(cave, TWO).unwrap();
        world.tick(ms(1));
    }
    assert_eq!(world.level_state(cave), Some(Hidden));
    world.show_level(cave).unwrap();

    world.stream_out_within(cave, TWO);
    world.tick(ms(1));
    log.take();
    assert!(world.stream_out(cave));
    log.expect(&[("c", REMOVED)]);
    assert_eq!(world.level_state(cave), None);
}

#[test]
fn a_level_can_be_preloaded_hidden() {
    let (mut world, log) = playing();
    let loaded = level(&world, abc(&log));
    let a = loaded.directory().resolve("a").unwrap();
    let cave = world.stream_in_within(loaded, TWO).unwrap();
    world.hide_level(cave).unwrap();
    world.tick(ms(1));
    log.expect(&[("a b c", "post_load")]);
    assert_eq!(world[a].name, "a");
    world.show_level_within(cave, TWO).unwrap();
    expect_showing(&mut world, &log, cave);
}

#[test]
fn an_actor_that_waits_its_turn_gets_no_invoke_and_does_not_begin_with_the_world() {
    let (mut world, log) = (World::new(), Log::default());
    let a = log.probe("a").on("post_initialize", |_, me, world| {
        world.timers().invoke(me, ms(1), 1).unwrap();
    });
    let loaded = level(&world, [a, log.probe("b")]);
    world.stream_in_within(loaded, Budget::objects(1)).unwrap();
    world.tick(ms(10));
    log.take();
    world.begin_play();
    world.tick(ms(10));
    log.expect(&[("b", INITIALISE)]);
    world.tick(ms(10));
    log.expect(&[("a", "begin_play on_invoke(1)@11 tick")]);
}

#[test]
fn a_level_that_goes_before_it_has_arrived_frees_its_slots_with_no_hook() {
    let ways: [fn(&mut Stage, LevelId); 2] = [
        |world, cave| assert!(world.stream_out(cave)),
        |world, _| _ = world.open_map(level(world, [])).unwrap(),
    ];
    for way_out in ways {
        let (mut world, log) = playing_with_max(3);
        let cave = world
            .stream_in_within(level(&world, abc(&log)), TWO)
            .unwrap();
        way_out(&mut world, cave);
        world.tick(ms(1));
        log.expect(&[("a b c", "post_load")]);
        assert_eq!((world.level_state(cave), world.stats().idle), (None, 3));
    }
}

#[test]
fn levels_that_stream_together_each_spend_their_own_budget() {
    let (mut world, log) = playing();
    let (cave, _) = streamed(&mut world, abc(&log));
    let (crypt, _) = streamed(&mut world, ["d", "e"].map(|name| log.probe(name)));
    world.stream_out_within(crypt, Budget::objects(1));
    world.hide_level_within(cave, TWO).unwrap();
    world.tick(ms(1));
    log.expect(&[("d", REMOVED), ("a b", "on_suspend"), ("c e", "tick")]);
    world.tick(ms(1));
    log.expect(&[("e", REMOVED), ("c", "on_suspend")]);

    let foreign = level(&World::new(), []);
    assert!(matches!(
        world.stream_in_within(foreign, TWO),
        Err(LoadError::WrongWorld)
    ));
}

#[test]
fn a_level_keeps_its_place_while_the_roster_is_compacted() {
    let (mut world, log) = playing();
    let (cave, actors) = streamed(
        &mut world,
        std::array::from_fn::<_, 40, _>(|n| log.probe(n)),
    );
    world.hide_level_within(cave, Budget::objects(5)).unwrap();
    world.tick(ms(1));
    // The next in turn is among them.
    (3..30)
        .filter(|n| n % 10 != 9)
        .for_each(|n| assert!(world.destroy(actors[n])));
    world.collect();
    log.take();
    world.tick(ms(1));
    log.expect(&[
        ("9 19 29 30 31", "on_suspend"),
        ("32 33 34 35 36 37 38 39", "tick"),
    ]);
}

/// A budget is charged for each actor that a pass looks at, even if that needs no hook. So the count
/// of frames is a count of steps.
#[test]
fn a_level_costs_what_it_holds_in_a_world_of_any_size() {
    let frames_for = |others: usize, members: usize| {
        let mut world = World::new();
        let rocks = (0..members).map(|n| (n.to_string(), Rock));
        let (loaded, budget) = (world.load_level(rocks).unwrap(), Budget::objects(10));
        (0..others / 2).for_each(|_| _ = world.spawn(Rock).unwrap());
        let cave = world.stream_in_within(loaded, budget).unwrap();
        let frames_until = |world: &mut World<Rock>, state| {
            let frames = (1..).find(|_| {
                world.tick(ms(1));
                world.level_state(cave) == state
            });
            (0..others / 8).for_each(|_| _ = world.spawn(Rock).unwrap());
            frames.unwrap()
        };
        let stream_in = frames_until(&mut world, Some(Shown));
        world.hide_level_within(cave, budget).unwrap();
        let hide = frames_until(&mut world, Some(Hidden));
        world.show_level_within(cave, budget).unwrap();
        let show = frames_until(&mut world, Some(Shown));
        world.stream_out_within(cave, budget);
        [stream_in, hide, show, frames_until(&mut world, None)]
    };
    assert_eq!(frames_for(0, 1), [1; 4]);
    assert_eq!(frames_for(100_000, 1), [1; 4]);
    // Making 6,400 handles live counts as 100 objects, and so does freeing as many names, or finding
    // that as many actors are initialised already.
    assert_eq!(frames_for(0, 6400), [1290, 640, 650, 650]);
}
