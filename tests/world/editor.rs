//! Playing in the editor.

use bandolier::Error;
use bandolier::world::World;

use crate::probe::*;

#[test]
fn the_copy_is_duplicated_then_initialised_then_played() {
    let (mut editor, log) = (World::new(), Log::default());
    editor.open_map(level(&editor, [log.probe("a")])).unwrap();
    editor.spawn(log.probe("b")).unwrap();
    log.take();

    let copy = editor.play_in_editor().unwrap();
    log.expect(&[
        ("a b", "post_duplicate"),
        ("a b", INITIALISE),
        ("a b", "begin_play"),
    ]);
    drop(copy);
    log.expect(&[("a b", "end_play(EndPlayInEditor)"), ("a b", COLLECT)]);
    drop(editor);
    log.expect(&[("a b", COLLECT)]);
}

#[test]
fn playing_leaves_the_original_untouched() {
    let (mut editor, log) = (World::new(), Log::default());
    let poke = |probe: &mut Probe, _, world: &mut Stage| world[probe.link.unwrap()].value += 1;
    let probes = [
        log.probe("a").links_to("b").on("tick", poke),
        log.probe("b"),
    ];
    let cave = editor.stream_in(level(&editor, probes)).unwrap();
    let c = editor.spawn(log.probe("c")).unwrap();
    editor.timers().set_lifespan(c, ms(5));
    editor.add_spawn_listener(|actor, world| world[actor].note("heard"));
    let state = |world: &Stage| {
        let actors = world.iter().map(|(h, p)| (h, p.value, world.level_of(h)));
        let timers = (world.timers().now(), world.timers().lifespan_left(c));
        let levels = (world.map(), world.is_loaded(cave));
        let rest = (world.has_begun_play(), world.stats().to_string());
        (actors.collect::<Vec<_>>(), timers, levels, rest)
    };
    let before = state(&editor);

    let mut copy = editor.play_in_editor().unwrap();
    assert_eq!(state(&copy).0, before.0);
    copy.collect();
    log.take();
    copy.tick(ms(10));
    log.expect(&[("c", "end_play(Expired)"), ("a b", "tick")]);
    assert_eq!(
        copy.iter().map(|(_, p)| p.value).collect::<Vec<_>>(),
        [0, 1]
    );
    copy.spawn(log.probe("d")).unwrap();
    log.expect(&[("d", SPAWN)]);
    assert!(copy.stream_out(cave));
    copy.open_map(level(&copy, [])).unwrap();
    drop(copy);

    assert_eq!(state(&editor), before);
}

#[test]
fn invokes_are_not_doubled_by_hooks_that_run_again() {
    let (mut world, log) = playing();
    let probe = log.probe("a").on("begin_play", |_, me, world| {
        world.timers().invoke(me, ms(1), 1).unwrap();
    });
    world.spawn(probe).unwrap();
    let mut copy = world.play_in_editor().unwrap();
    log.take();
    copy.tick(ms(1));
    world.tick(ms(1));
    log.expect(&[("a a", "on_invoke(1)@1 tick")]);
}

#[test]
fn what_is_not_wholly_in_the_world_is_not_copied_and_max_is() {
    let (mut world, log) = playing_with_max(4);
    world.spawn(log.probe("whole")).unwrap();
    let destroyed = world.spawn(log.probe("destroyed")).unwrap();
    world.spawner().destroy(destroyed);
    let deferred = world.spawn_deferred(log.probe("deferred")).unwrap();
    let mailed = world.spawner().spawn(log.probe("mailed")).unwrap();

    let mut copy = world.play_in_editor().unwrap();
    assert_eq!(names(&copy), ["whole"]);
    for handle in [deferred.handle(), mailed] {
        assert!(world.is_live(handle) && !copy.is_live(handle));
    }
    let spawns = [0, 1, 2, 3].map(|n| copy.spawn(log.probe(n)).err());
    assert_eq!(spawns, [None, None, None, Some(Error::Exhausted)]);
}
