//! Snapshots of a world. `tests/stored` has their stored form.

use std::thread;

use bandolier::Budget;
use bandolier::world::{LevelState, LoadError, World};

use crate::probe::*;

fn reload(world: &mut Stage) -> Stage {
    World::builder()
        .build_from(&world.snapshot().unwrap())
        .unwrap()
}

#[test]
fn every_actor_gets_post_load_and_then_the_usual_way_in() {
    let (mut world, log) = (World::new(), Log::default());
    let a = log.probe("a").links_to("b").on(PREPARE, |_, _, _| {});
    world.open_map(level(&world, [a, log.probe("b")])).unwrap();
    let (cave, _) = streamed(&mut world, [log.probe("hidden")]);
    world.hide_level(cave).unwrap();
    world.spawn(log.probe("c")).unwrap();
    log.take();

    let way_in = [
        ("a b hidden c", "post_load"),
        ("a", PREPARE),
        ("a b c", INITIALISE),
    ];
    let waiting = reload(&mut world);
    log.expect(&way_in);
    world.begin_play();
    log.take();
    let mut playing = reload(&mut world);
    log.expect(&[&way_in[..], &[("a b c", "begin_play")]].concat());
    assert!(playing.has_begun_play() && !waiting.has_begun_play());
    playing.show_level(cave).unwrap();
    log.expect(&[("hidden", INITIALISE), ("hidden", "begin_play")]);
}

#[test]
fn handles_levels_owners_and_timers_mean_the_same() {
    let (mut world, log) = playing();
    let (gone, [stale]) = streamed(&mut world, [log.probe("stale")]);
    world.stream_out(gone);
    let (cave, [a, b]) = streamed(&mut world, [log.probe("a"), log.probe("b")]);
    let (crypt, [c]) = streamed(&mut world, [log.probe("c")]);
    let d = world.spawn_owned(a, log.probe("d")).unwrap();
    world.set_owner(b, Some(a)).unwrap();
    world[a].value = 7;
    let timers = world.timers();
    let repeating = timers.invoke_repeating(a, ms(4), ms(10), 1).unwrap();
    timers.invoke(d, ms(14), 2).unwrap();
    timers.set_lifespan(a, ms(20));
    timers.invoke(c, ms(6), 3).unwrap();
    timers.set_lifespan(c, ms(7));
    let paused = timers.invoke(c, ms(1), 4).unwrap();
    timers.pause_timer(paused);
    world.tick(ms(5));
    world.hide_level(crypt).unwrap();

    let mut loaded = reload(&mut world);
    let [original, again] = [&mut world, &mut loaded].map(|world| {
        assert!(!world.is_live(stale) && !world.is_loaded(gone));
        assert_eq!(
            [a, c].map(|it| world.level_of(it)),
            [Some(cave), Some(crypt)]
        );
        assert!(world[a].value == 7 && world.owned_by(a).eq([d, b]));
        assert_eq!(world.timers().time_left(repeating), Some(ms(9)));
        assert!(world.timers().is_paused(paused));
        log.take();
        world.tick(ms(10));
        world.show_level(crypt).unwrap();
        world.tick(ms(10));
        let new: Vec<_> = (0..100)
            .map(|_| world.spawn(Log::default().probe("")).unwrap())
            .collect();
        assert!([stale, a, b, c, d].iter().all(|old| !new.contains(old)));
        log.take()
    });
    assert_eq!(original, again);
    assert_eq!(original[..2], ["d.on_invoke(2)@14", "a.on_invoke(1)@14"]);
    assert!(original.contains(&"c.on_invoke(3)@16".into()));
}

#[test]
fn an_actor_that_has_travelled_still_gets_the_names_of_its_first_level() {
    let (mut world, log) = playing();
    let (_, [a, b]) = streamed(&mut world, [log.probe("a").links_to("b"), log.probe("b")]);
    for _ in 0..2 {
        world
            .seamless_travel(level(&world, [log.probe("b")]), &[a])
            .unwrap();
        world = reload(&mut world);
        assert!(world[a].link == Some(b) && !world.is_live(b));
    }
}

#[test]
fn what_is_on_its_way_is_saved_as_if_it_had_arrived() {
    let (mut world, log) = playing();
    let one = Budget::objects(1);
    let (hiding, [a, b]) = streamed(&mut world, [log.probe("a"), log.probe("b")]);
    let (showing, [c, d]) = streamed(&mut world, [log.probe("c"), log.probe("d")]);
    let (unloading, [_, e]) = streamed(&mut world, [log.probe("x"), log.probe("e")]);
    let owned = world.spawn(log.probe("owned")).unwrap();
    world.set_owner(owned, Some(e)).unwrap();
    world.hide_level(showing).unwrap();
    world.hide_level_within(hiding, one).unwrap();
    world.show_level_within(showing, one).unwrap();
    world.stream_out_within(unloading, one);
    world.tick(ms(1));
    assert!(
        [a, b, c, d]
            .iter()
            .all(|&it| world.timers().set_lifespan(it, ms(5)))
    );
    let arriving = world
        .stream_in_within(level(&world, [log.probe("f")]), one)
        .unwrap();
    world.spawner().spawn(log.probe("mailed")).unwrap();
    let deferred = world.spawn_deferred(log.probe("deferred")).unwrap();
    let not_added = level(&world, [log.probe("not added")]);

    let mut loaded = reload(&mut world);
    assert_eq!(names(&loaded), ["c", "d", "mailed", "f"]);
    let states = [hiding, showing, unloading, arriving].map(|it| loaded.level_state(it));
    let (hidden, shown) = (Some(LevelState::Hidden), Some(LevelState::Shown));
    assert_eq!(states, [hidden, shown, None, shown]);
    let reserved = not_added.directory().resolve("not added").unwrap();
    assert!(
        [e, owned, deferred.handle(), reserved]
            .iter()
            .all(|&it| !loaded.is_live(it))
    );
    loaded.tick(ms(5));
    assert_eq!(
        [a, b, c, d].map(|it| loaded.is_live(it)),
        [true, true, false, false]
    );
}

#[test]
fn a_load_that_fails_names_the_cause_and_runs_no_other_hook() {
    let (mut world, log) = playing();
    let (_, [a]) = streamed(&mut world, [log.probe("a")]);
    let b = world.spawn(log.probe("b").links_to("nobody")).unwrap();
    let saved = world.snapshot().unwrap();
    log.take();
    let too_small = World::builder().max(1).build_from(&saved).unwrap_err();
    assert!(matches!(
        too_small,
        LoadError::DoesNotFit {
            actors: 2,
            room: 1,
            ..
        }
    ));
    log.expect(&[]);

    let cause = r#"failed to load: the level has no actor named "nobody""#;
    let message = World::builder().build_from(&saved).unwrap_err().to_string();
    assert_eq!(message, format!(r#"actor "{b:?}" {cause}"#));
    log.expect(&[("a b", "post_load")]);

    world[a] = log.probe("a").links_to("nobody");
    let failed = World::builder().build_from(&world.snapshot().unwrap());
    assert_eq!(
        failed.unwrap_err().to_string(),
        format!(r#"actor "a" {cause}"#)
    );
}

#[test]
fn a_snapshot_that_races_with_invokes_on_a_hidden_actor_has_their_delays() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    world.hide_level(cave).unwrap();
    let spawner = world.spawner();
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            for _ in 0..50_000 {
                let timer = spawner.timers().invoke(a, ms(1), 0).unwrap();
                assert!(spawner.timers().cancel_timer(timer));
            }
        });
        while !worker.is_finished() {
            let mut loaded = reload(&mut world);
            loaded.show_level(cave).unwrap();
            loaded.tick(ms(1));
            assert!(!loaded.timers().is_invoking(a));
            world.tick(ms(1));
        }
    });
}

#[test]
fn a_snapshot_that_races_with_workers_has_whole_actors() {
    let (mut world, log) = playing();
    let spawner = world.spawner();
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let mut last = None;
            for n in 0..3000 {
                let new = spawner.spawn(log.probe(n)).unwrap();
                spawner.timers().invoke(new, ms(1000), n).unwrap();
                last.replace(new).map(|old| spawner.destroy(old));
            }
        });
        loop {
            let is_last = worker.is_finished();
            let loaded = reload(&mut world);
            let actors = loaded.iter().count();
            assert!(loaded.stats().live == actors && loaded.stats().timers <= actors);
            world.tick(ms(0));
            if is_last {
                break assert_eq!((names(&loaded), loaded.stats().timers), (vec!["2999"], 1));
            }
        }
    });
}
