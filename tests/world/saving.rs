//! Snapshots of a world. `tests/stored` has their stored form.

use std::{iter, thread};

use bandolier::Budget;
use bandolier::world::{LevelId, LevelState, LoadError, World};

use crate::probe::*;

#[test]
fn every_actor_is_restored_and_initialised_and_those_that_played_are_resumed() {
    let (mut world, log) = (World::new(), Log::default());
    let a = log.probe("a").links_to("b").on(PREPARE, |_, _, _| {});
    world.open_map(level(&world, [a, log.probe("b")])).unwrap();
    let (cave, _) = streamed(&mut world, [log.probe("hidden")]);
    world.hide_level(cave).unwrap();
    world.spawn(log.probe("c")).unwrap();
    log.take();

    let way_in = [
        ("a b hidden c", "post_restore"),
        ("a", PREPARE),
        ("a b hidden c", INITIALISE),
    ];
    let waiting = reload(&mut world);
    log.expect(&way_in);
    world.begin_play();
    log.take();
    let mut playing = reload(&mut world);
    log.expect(&[&way_in[..], &[("a b c", LOADED)]].concat());
    assert!(playing.has_begun_play() && !waiting.has_begun_play());
    playing.show_level(cave).unwrap();
    log.expect(&[("hidden", "begin_play")]);

    playing.hide_level(cave).unwrap();
    playing.tick(ms(1));
    log.take();
    let mut again = reload(&mut playing);
    log.expect(&[&way_in[..], &[("a b c", LOADED)]].concat());
    again.show_level(cave).unwrap();
    log.expect(&[("hidden", SHOWN)]);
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
fn links_are_loaded_as_they_were_saved() {
    let (mut world, log) = playing();
    let map = [log.probe("lever").links_to("gate"), log.probe("gate")];
    let map = world.open_map(level(&world, map)).unwrap();
    let lever = world.actor_named(map, "lever").unwrap();
    let (_, [far_gate]) = streamed(&mut world, [log.probe("far gate")]);
    let spawned = world
        .spawn(log.probe("spawned").links_to("far gate"))
        .unwrap();
    for lever in [lever, spawned] {
        world[lever].link = Some(far_gate);
    }
    let loaded = reload(&mut world);
    assert_eq!(
        [lever, spawned].map(|it| loaded[it].link),
        [Some(far_gate); 2]
    );
}

#[test]
fn nothing_happens_twice_after_three_loads_or_three_showings() {
    let detours: [fn(&mut Stage, LevelId); 2] = [
        |world, _| *world = reload(world),
        |world, cave| {
            world.hide_level(cave).unwrap();
            world.tick(ms(5000));
            world.show_level(cave).unwrap();
        },
    ];
    for detour in detours {
        let (mut world, log) = playing();
        let turret = log.probe("turret").on("begin_play", |turret, me, world| {
            let timers = world.timers();
            timers.invoke_repeating(me, ms(1000), ms(1000), 1).unwrap();
            timers.invoke(me, ms(500), 2).unwrap();
            timers.set_lifespan(me, ms(10_500));
            world.spawn(turret.log.probe("torch")).unwrap();
        });
        let (cave, [turret]) = streamed(&mut world, [turret]);
        world.tick(ms(600));
        (0..3).for_each(|_| detour(&mut world, cave));
        assert_eq!(names(&world), ["turret", "torch"]);
        assert_eq!(world.timers().lifespan_left(turret), Some(ms(9900)));
        world.tick(ms(9400));
        let lines = log.take();
        let count = |hook| lines.iter().filter(|line| line.contains(hook)).count();
        assert_eq!(
            ["on_invoke(1)", "on_invoke(2)", "begin_play"].map(count),
            [10, 1, 0]
        );
    }
}

/// Spawns the next through a spawner, until there are `left` more.
fn breeder(log: &Log, left: u32) -> Probe {
    log.probe(left).on("begin_play", move |parent, _, world| {
        let child = left.checked_sub(1).map(|left| breeder(&parent.log, left));
        parent.link = child.map(|child| world.spawner().spawn(child).unwrap());
    })
}

#[test]
fn a_child_of_an_actor_that_enters_during_the_snapshot_is_saved() {
    for descendants in [1, 100] {
        let (mut world, log) = playing();
        let first = world.spawner().spawn(breeder(&log, descendants)).unwrap();
        let saved = world.snapshot().unwrap();
        let mut loaded = World::builder().build_from(&saved).unwrap();
        let children = loaded.iter().filter_map(|(_, parent)| parent.link);
        assert!(children.into_iter().all(|child| loaded.is_live(child)));

        (0..descendants).for_each(|_| loaded.tick(ms(1)));
        let line = iter::successors(Some(first), |&parent| loaded[parent].link);
        assert_eq!(line.count(), descendants as usize + 1);
        let mut begun = log.take();
        begun.retain(|line| line.ends_with("begin_play"));
        assert_eq!(begun.len(), descendants as usize + 1);
    }
}

#[test]
fn what_a_worker_s_destroy_leaves_behind_is_saved() {
    let (mut world, log) = playing();
    let chest = log.probe("chest").on("end_play", |chest, _, world| {
        let loot = world.spawner().spawn(chest.log.probe("loot")).unwrap();
        world.send(loot, |loot, _| loot.value = 40);
    });
    let chest = world.spawn(chest).unwrap();
    world.spawner().destroy(chest);
    let loaded = reload(&mut world);
    let actors = Vec::from_iter(loaded.iter().map(|(_, it)| (&*it.name, it.value)));
    assert_eq!(actors, [("loot", 40)]);
}

#[test]
fn an_actor_that_is_hidden_before_it_is_resumed_is_told_that_it_was_shown() {
    let (mut world, log) = playing();
    let a = log.probe("a").on(LOADED, |_, me, world| {
        world.hide_level(world.level_of(me).unwrap()).unwrap();
    });
    let (cave, _) = streamed(&mut world, [a, log.probe("b")]);
    let mut loaded = reload(&mut world);
    loaded.show_level(cave).unwrap();
    let way_in = [("a b", "post_restore"), ("a b", INITIALISE)];
    let rest = [("a", LOADED), ("a", "on_suspend"), ("a b", SHOWN)];
    log.expect(&[&way_in[..], &rest].concat());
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
    let b = world.spawn(log.probe("b")).unwrap();
    world[b].is_unreadable = true;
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

    let cause = "failed to load: it is too old";
    let message = World::builder().build_from(&saved).unwrap_err().to_string();
    assert_eq!(message, format!(r#"actor "{b:?}" {cause}"#));
    log.expect(&[("a b", "post_restore")]);

    world[a].is_unreadable = true;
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

#[test]
fn a_spawn_that_eight_rounds_leave_is_saved_without_its_messages_and_enters_during_the_load() {
    /// Sends the next link through the mail, with a message that waits for it.
    #[derive(Clone)]
    struct Link {
        number: u32,
        has_entered: bool,
        has_heard: bool,
    }

    fn mail(world: &mut World<Link>, number: u32) {
        let link = Link {
            number,
            has_entered: false,
            has_heard: false,
        };
        let link = world.spawner().spawn(link).unwrap();
        world.send(link, |link, _| link.has_heard = true);
    }

    impl bandolier::world::Actor for Link {
        type Event = bandolier::NoEvent;

        fn post_actor_created(&mut self, _: bandolier::Handle<Self>, world: &mut World<Self>) {
            self.has_entered = true;
            mail(world, self.number + 1);
        }
    }

    let mut world = World::new();
    mail(&mut world, 1);
    let loaded = reload(&mut world);
    assert_eq!(world.iter().count(), 8);
    let links = loaded
        .iter()
        .map(|(_, it)| (it.number, it.has_entered, it.has_heard));
    assert!(links.eq((1..=9).map(|number| (number, true, number <= 8))));
}
