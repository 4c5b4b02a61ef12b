//! Spawning and destroying from other threads. The log checks which thread runs each hook.

use std::sync::Mutex;
use std::thread;

use bandolier::Error;
use bandolier::world::WorldSpawner;

use crate::lives::check_lives;
use crate::probe::*;

fn on_worker<R: Send>(world: &Stage, job: impl FnOnce(WorldSpawner<Probe>) -> R + Send) -> R {
    let spawner = world.spawner();
    thread::scope(|scope| scope.spawn(|| job(spawner)).join().unwrap())
}

#[test]
fn a_worker_s_spawns_are_live_at_once_and_enter_in_order_at_the_next_tick() {
    let (mut world, log) = playing();
    // The second round reuses what the first left behind.
    for _ in 0..2 {
        let spawned = on_worker(&world, |spawner| {
            ["a", "b", "c"].map(|name| spawner.spawn(log.probe(name)).unwrap())
        });
        assert!(
            spawned
                .iter()
                .all(|&h| world.is_live(h) && world.get(h).is_none())
        );
        world.timers().invoke(spawned[0], ms(0), 1).unwrap();
        log.expect(&[]);
        world.tick(ms(0));
        log.expect(&[("a b c", SPAWN), ("a", "on_invoke(1)@0"), ("a b c", "tick")]);
        assert!(spawned.iter().all(|&h| world.destroy(h)));
        log.take();
    }
}

#[test]
fn a_worker_s_destroy_kills_at_once_and_ends_play_at_the_next_tick() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a")).unwrap();
    world.timers().invoke(a, ms(1), 1).unwrap();
    log.take();
    assert!(on_worker(&world, |spawner| spawner.destroy(a)));
    assert!(!world.is_live(a) && world.get(a).is_none() && names(&world).is_empty());
    assert!(!world.destroy(a));
    assert_eq!(world.collect(), 0);
    log.expect(&[]);

    // Newcomers may take its handle's index before it has been seen out.
    (0..200).for_each(|n| drop(world.spawn_deferred(log.probe(n))));
    log.take();
    world.tick(ms(1));
    log.expect(&[("a", "end_play(Destroyed)")]);
    assert_eq!(world.collect(), 201);
}

#[test]
fn a_worker_s_destroy_keeps_its_reason_when_the_world_quits_first() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a")).unwrap();
    log.take();
    on_worker(&world, |spawner| {
        spawner.destroy(a);
        spawner.spawn(log.probe("b")).unwrap();
    });
    drop(world);
    log.expect(&[("a", "end_play(Destroyed)"), ("a b", COLLECT)]);
}

#[test]
fn an_actor_that_is_destroyed_before_it_enters_is_only_collected() {
    let (mut world, log) = playing();
    let a = on_worker(&world, |spawner| spawner.spawn(log.probe("a")).unwrap());
    assert!(world.destroy(a));
    world.tick(ms(1));
    world.collect();
    log.expect(&[("a", COLLECT)]);
}

#[test]
fn a_spawn_before_an_unload_is_ended_with_the_level_and_one_after_it_fails() {
    let (mut world, log) = playing();
    let cave = world.stream_in(level(&world, [])).unwrap();
    let spawn = |spawner: WorldSpawner<Probe>| spawner.spawn_in(cave, log.probe("a"));
    on_worker(&world, spawn).unwrap();
    world.stream_out(cave);
    assert_eq!(on_worker(&world, spawn), Err(Error::Stale));
    log.expect(&[("a", SPAWN), ("a", "end_play(RemovedFromWorld)")]);
}

#[test]
fn a_spawn_that_has_yet_to_enter_can_be_kept_through_travel() {
    let (mut world, log) = playing();
    let a = on_worker(&world, |spawner| spawner.spawn(log.probe("a")).unwrap());
    world.seamless_travel(level(&world, []), &[a]).unwrap();
    log.expect(&[("a", SPAWN)]);
    assert_eq!(world.level_of(a), Some(world.map()));
}

#[test]
fn a_timer_is_not_lost_on_an_actor_that_arrives_in_the_middle_of_a_tick() {
    let (mut world, log) = playing();
    let a = log.probe("a").on("on_invoke", |a, _, world| {
        let b = a.log.probe("b");
        let b = on_worker(world, |spawner| spawner.spawn(b).unwrap());
        world.timers().invoke(b, ms(2), 2).unwrap();
    });
    let a = world.spawn(a).unwrap();
    world.timers().invoke(a, ms(1), 1).unwrap();
    log.take();
    world.tick(ms(5));
    log.expect(&[
        ("a", "on_invoke(1)@1"),
        ("b", SPAWN),
        ("b", "on_invoke(2)@3"),
        ("a b", "tick"),
    ]);
}

#[test]
fn jobs_can_share_the_world_to_read_it_and_destroy_through_a_spawner() {
    let (mut world, log) = playing();
    let actors = ["a", "b"].map(|name| world.spawn(log.probe(name)).unwrap());
    log.take();
    let job = |actor| world[actor].name == "b" && world.spawner().destroy(actor);
    thread::scope(|scope| actors.map(|actor| scope.spawn(move || job(actor)).join().unwrap()));
    world.tick(ms(1));
    log.expect(&[("a", "tick"), ("b", "end_play(Destroyed)")]);
}

#[test]
fn workers_race_with_streaming_and_travel_and_every_life_is_whole() {
    let (mut world, log) = playing_with_max(256);
    let cave = Mutex::new(world.stream_in(level(&world, [])).unwrap());
    let spawner = world.spawner();
    let work = |worker: u64| {
        let mut rng = fastrand::Rng::with_seed(worker);
        let mut spawned = Vec::new();
        while spawned.len() < 3000 {
            let name = format!("{worker}-{}", spawned.len());
            let level = *cave.lock().unwrap();
            match spawner.spawn_in(level, log.probe(&name)) {
                Ok(actor) => spawned.push((name, actor, level)),
                Err(Error::Exhausted | Error::Stale) => thread::yield_now(),
                Err(error) => panic!("{error}"),
            }
            if let Some(&(_, actor, _)) = rng.choice(spawned.iter().rev().take(8)) {
                match rng.u8(..4) {
                    0 => drop(spawner.destroy(actor)),
                    1 => drop(spawner.timers().set_lifespan(actor, ms(1))),
                    _ => {}
                }
            }
        }
        spawned
    };
    let spawned = thread::scope(|scope| {
        let workers = [1, 2, 3].map(|worker| scope.spawn(move || work(worker)));
        let mut frame = 0;
        while !workers.iter().all(|worker| worker.is_finished()) {
            frame += 1;
            world.tick(ms(1));
            let old = *cave.lock().unwrap();
            match frame % 6 {
                0 => drop(world.open_map(level(&world, [])).unwrap()),
                3 => assert!(world.stream_out(old)),
                _ => continue,
            }
            *cave.lock().unwrap() = world.stream_in(level(&world, [])).unwrap();
            world.collect();
            thread::yield_now();
        }
        workers.map(|worker| worker.join().unwrap()).concat()
    });
    for &(_, actor, level) in &spawned {
        assert!(world.is_loaded(level) || !world.is_live(actor));
    }
    drop(world);
    check_lives(&log.take(), spawned.into_iter().map(|(name, ..)| name), &[]);
}

#[test]
fn a_stream_out_that_a_hook_forestalls_still_lets_that_hook_s_mail_in() {
    let (mut world, log) = playing();
    let (cave, _) = streamed(&mut world, [log.probe("bat")]);
    let first = log.probe("first").on("begin_play", move |me, _, world| {
        assert!(world.stream_out(cave));
        world.spawner().spawn(me.log.probe("second")).unwrap();
    });
    world.spawner().spawn(first).unwrap();
    assert!(!world.stream_out(cave));
    let ended = ("bat", "end_play(RemovedFromWorld)");
    log.expect(&[("first", SPAWN), ended, ("second", SPAWN)]);
}
