//! `send`, which reaches an actor whether or not it is busy.

use std::sync::Arc;

use crate::probe::*;

fn note(what: &'static str) -> impl FnOnce(&mut Probe, &mut Stage) + Send {
    move |probe, _| probe.note(what)
}

#[test]
fn a_message_runs_at_once_or_when_its_actor_s_hook_returns() {
    let (mut world, log) = playing();
    let (_, [a, b]) = streamed(&mut world, [log.probe("a"), log.probe("b")]);
    world.call(a, |outer, world| {
        assert!(world.send(a, note("first")));
        assert!(world.send(b, move |inner, world| {
            assert!(world.send(a, note("second")) && world.send(b, note("own")));
            inner.note("returning");
        }));
        outer.note("returning");
    });
    log.expect(&[("b", "returning own"), ("a", "returning first second")]);
}

#[test]
fn a_spawn_can_hurt_the_actor_that_spawns_it() {
    let (mut world, log) = playing();
    let hero = log.probe("hero").on("tick", |hero, me, world| {
        let blast = hero
            .log
            .probe("blast")
            .on("begin_play", move |_, _, world| {
                assert!(world.send(me, |hero, _| hero.value += 1));
            });
        world.spawn(blast).unwrap();
    });
    let hero = world.spawn(hero).unwrap();
    world.tick(ms(1));
    assert_eq!(world[hero].value, 1);
}

#[test]
fn a_message_that_was_accepted_comes_before_end_play_and_no_other_is() {
    let (mut world, log) = playing();
    let (_, [a]) = streamed(&mut world, [log.probe("a")]);
    world.call(a, |_, world| {
        assert!(world.send(a, note("accepted")) && world.destroy(a));
        assert!(!world.send(a, note("refused")));
    });
    assert!(!world.send(a, note("refused")));
    log.expect(&[("a", "accepted end_play(Destroyed)")]);
}

#[test]
fn a_hidden_actor_gets_a_message_and_its_components_catch_up() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    world.hide_level(cave).unwrap();
    world.call(a, |_, world| {
        world.send(a, |a, _| _ = a.parts.add(Part::new("x")));
    });
    log.expect(&[("a", "on_suspend"), ("a/x", "initialize_component")]);
}

#[test]
fn a_worker_s_spawn_gets_its_messages_once_it_has_entered_or_drops_them() {
    let (mut world, log) = playing();
    let [a, b] = ["a", "b"].map(|name| world.spawner().spawn(log.probe(name)).unwrap());
    let owned = Arc::new(());
    let held = Arc::clone(&owned);
    assert!(world.send(a, note("first")) && world.send(a, note("second")));
    assert!(world.send(b, move |b, _| b.note(&format!("{held:?}"))) && world.destroy(b));
    log.expect(&[]);
    world.tick(ms(1));
    log.expect(&[("a", SPAWN), ("a", "first second tick")]);
    assert_eq!(Arc::strong_count(&owned), 1);
}

#[test]
fn a_worker_s_spawn_whose_level_a_hook_unloads_gets_no_message() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    let b = world.spawner().spawn_in(cave, log.probe("b")).unwrap();
    world.call(a, |_, world| {
        assert!(world.send(b, note("early")) && world.stream_out(cave))
    });
    world.collect();
    log.expect(&[("a", "end_play(RemovedFromWorld)"), ("a b", COLLECT)]);
}

#[test]
fn a_message_that_panics_holds_up_no_other() {
    let (mut world, log) = playing();
    let (_, [a]) = streamed(&mut world, [log.probe("a").panics_in("first")]);
    let send_both = |_: &mut Probe, world: &mut Stage| {
        world.send(a, note("first"));
        world.send(a, note("second"));
    };
    assert_eq!(panic_of(|| world.call(a, send_both)), "a.first");
    log.expect(&[("a", "first second")]);
}
