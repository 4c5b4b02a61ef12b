//! Workers against the world's thread: spawning, destroying and setting timers while levels come and go.

#![cfg(loom)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bandolier::world::{Actor, EndPlayReason, Level, LevelId, World, WorldSpawner};
use bandolier::{Error, Handle};
use bandolier_loom::{Probe, cold, model, race};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hook {
    Begin(u32),
    End(EndPlayReason),
    Finish,
}

use EndPlayReason::{Destroyed, LevelTransition, Quit, RemovedFromWorld};
use Hook::{Begin, End, Finish};

/// Behind std's mutex, which loom does not see, so that logging orders nothing.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<Hook>>>);

impl Log {
    fn pawn(&self, number: u32) -> Pawn {
        Pawn(Probe::new(number), self.clone())
    }

    fn push(&self, hook: Hook) {
        self.0.lock().unwrap().push(hook);
    }

    fn hooks(&self) -> Vec<Hook> {
        self.0.lock().unwrap().clone()
    }
}

struct Pawn(Probe, Log);

impl Clone for Pawn {
    fn clone(&self) -> Self {
        self.1.pawn(self.0.get())
    }
}

/// Dropping it sets the lifespan of the pawn that it names, if any.
#[derive(Clone)]
struct Event(Option<(WorldSpawner<Pawn>, Handle<Pawn>)>);

impl PartialEq for Event {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Some((spawner, pawn)) = &self.0 {
            assert!(spawner.timers().set_lifespan(*pawn, 2 * DELAY));
        }
    }
}

impl Actor for Pawn {
    type Event = Event;

    fn begin_play(&mut self, _: Handle<Self>, _: &mut World<Self>) {
        self.1.push(Begin(self.0.get()));
    }

    fn end_play(&mut self, _: Handle<Self>, _: &mut World<Self>, reason: EndPlayReason) {
        self.1.push(End(reason));
    }

    fn finish_destroy(&mut self) {
        self.1.push(Finish);
    }
}

fn playing() -> (World<Pawn>, Log) {
    let mut world = World::builder().prewarm(2).salt(1).build().unwrap();
    world.begin_play();
    // From here on ticks do not collect, which keeps the models small.
    world.collect();
    (world, Log::default())
}

fn empty_level(world: &World<Pawn>) -> Level<Pawn> {
    world.load_level::<String>([]).unwrap()
}

/// Checks that a spawn failed with no hook, or was ended for `reason`, before or after it began.
#[track_caller]
fn assert_failed_or_ended(spawned: Result<Handle<Pawn>, Error>, log: &Log, reason: EndPlayReason) {
    let hooks = log.hooks();
    match spawned {
        Err(error) => assert_eq!((error, hooks), (Error::Stale, vec![])),
        Ok(_) if hooks == [Finish] => {}
        Ok(_) => assert_eq!(hooks, [Begin(1), End(reason), Finish]),
    }
}

#[test]
fn spawn_against_unload() {
    model(4, || {
        let (mut world, log) = playing();
        let cave = world.stream_in(empty_level(&world)).unwrap();
        let spawner = world.spawner();
        let (unloaded, spawned) = race(
            cold,
            || world.stream_out(cave),
            || spawner.spawn_in(cave, log.pawn(1)),
        );
        assert!(unloaded);
        assert!(!spawned.as_ref().is_ok_and(|&pawn| world.is_live(pawn)));
        world.tick(Duration::ZERO);
        world.collect();
        assert_failed_or_ended(spawned, &log, RemovedFromWorld);
    });
}

#[test]
fn spawn_against_travel() {
    model(4, || {
        let (mut world, log) = playing();
        let (next, spawner) = (empty_level(&world), world.spawner());
        let old = spawner.map();
        let (map, (target, spawned)) = race(
            cold,
            || world.open_map(next).unwrap(),
            || {
                let target = spawner.map();
                assert!(target == old || spawner.is_loaded(target));
                (target, spawner.spawn_in(target, log.pawn(1)))
            },
        );
        // A worker that sees the new map sees it loaded.
        assert_eq!(
            spawned.as_ref().is_ok_and(|&pawn| world.is_live(pawn)),
            target == map
        );
        world.tick(Duration::ZERO);
        drop(world);
        let reason = if target == map { Quit } else { LevelTransition };
        assert_failed_or_ended(spawned, &log, reason);
    });
}

#[test]
fn spawn_against_quit() {
    // One preemption takes 80,000 executions, so it is left to the deeper run. The schedules are few.
    // But closing reads each counter and flag of four pools, loom tries every one of those loads both
    // stale and fresh, and no bound on preemptions limits that product.
    model(0, || {
        let (world, log) = playing();
        let spawner = world.spawner();
        let ((), spawned) = race(cold, || drop(world), || spawner.spawn(log.pawn(1)));
        assert!(!spawned.as_ref().is_ok_and(|&pawn| spawner.is_live(pawn)));
        // It never begins play, and the harness checks that it is dropped exactly once.
        let hooks = log.hooks();
        assert!(hooks.is_empty() || (hooks == [Finish] && spawned.is_ok()));
    });
}

#[test]
fn destroy_against_unload() {
    model(4, || {
        let (mut world, log) = playing();
        let cave = world.stream_in(empty_level(&world)).unwrap();
        let pawn = world.spawn_in(cave, log.pawn(1)).unwrap();
        let spawner = world.spawner();
        let (_, won) = race(cold, || world.stream_out(cave), || spawner.destroy(pawn));
        drop(world);
        let reason = if won { Destroyed } else { RemovedFromWorld };
        assert_eq!(log.hooks(), [Begin(1), End(reason), Finish]);
    });
}

#[test]
fn destroy_against_begin_play() {
    model(4, || {
        let (mut world, log) = playing();
        let deferred = world.spawn_deferred(log.pawn(1)).unwrap();
        let (pawn, spawner) = (deferred.handle(), world.spawner());
        let (_, won) = race(
            cold,
            || world.finish_spawning(deferred),
            || spawner.destroy(pawn),
        );
        assert!(won);
        world.tick(Duration::ZERO);
        world.collect();
        assert_failed_or_ended(Ok(pawn), &log, Destroyed);
    });
}

#[test]
fn spawn_against_a_tick_that_fetches_earlier_mail() {
    model(1, || {
        let (mut world, log) = playing();
        let spawner = world.spawner();
        spawner.spawn(log.pawn(1)).unwrap();
        race(
            || (),
            || world.tick(Duration::ZERO),
            || spawner.spawn(log.pawn(2)).unwrap(),
        );
        world.tick(Duration::ZERO);
        assert_eq!(log.hooks(), [Begin(1), Begin(2)]);
    });
}

#[test]
fn spawn_against_spawn() {
    // The second sender can read a stale top and lose its exchange with no preemption. With one, the
    // races inside three pools multiply.
    model(0, || {
        let (mut world, log) = playing();
        let spawner = world.spawner();
        let spawn = |number| spawner.spawn(log.pawn(number)).unwrap();
        race(|| (), || spawn(1), || spawn(2));
        world.tick(Duration::ZERO);
        let hooks = log.hooks();
        assert!(hooks == [Begin(1), Begin(2)] || hooks == [Begin(2), Begin(1)]);
    });
}

#[test]
fn destroy_against_tick() {
    model(4, || {
        let (mut world, log) = playing();
        let (pawn, spawner) = (world.spawn(log.pawn(1)).unwrap(), world.spawner());
        race(
            cold,
            || world.tick(Duration::ZERO),
            || assert!(spawner.destroy(pawn)),
        );
        world.tick(Duration::ZERO);
        assert_eq!(log.hooks(), [Begin(1), End(Destroyed)]);
    });
}

const DELAY: Duration = Duration::from_millis(5);

/// A world with one pawn, which is in a streamed level and has a lifespan of [`DELAY`].
fn with_cave() -> (World<Pawn>, LevelId, Handle<Pawn>) {
    let (mut world, log) = playing();
    let cave = world.stream_in(empty_level(&world)).unwrap();
    let pawn = world.spawn_in(cave, log.pawn(1)).unwrap();
    assert!(world.timers().set_lifespan(pawn, DELAY));
    (world, cave, pawn)
}

/// Hides a level and stops its timers, which a plain `hide_level` leaves to the next tick.
fn hide(world: &mut World<Pawn>, level: LevelId) {
    world.hide_level(level).unwrap();
    world.tick(Duration::ZERO);
}

#[test]
fn set_time_scale_against_show() {
    model(1, || {
        let (mut world, cave, pawn) = with_cave();
        hide(&mut world, cave);
        let spawner = world.spawner();
        race(
            || (),
            || world.show_level(cave).unwrap(),
            || spawner.timers().set_time_scale(pawn, 2.0).unwrap(),
        );
        // It lives on if either change is lost.
        world.tick(DELAY / 2);
        assert!(!world.is_live(pawn));
    });
}

#[test]
fn a_refused_invoke_whose_event_sets_a_lifespan_against_hide() {
    model(1, || {
        let (mut world, cave, pawn) = with_cave();
        let spawner = world.spawner();
        let event = Event(Some((world.spawner(), pawn)));
        let ((), refused) = race(
            || (),
            || hide(&mut world, cave),
            || (spawner.timers()).invoke_repeating(pawn, DELAY, Duration::ZERO, event),
        );
        assert_eq!(refused, Err(Error::PeriodTooShort));
        world.tick(3 * DELAY);
        assert_eq!(world.timers().lifespan_left(pawn), Some(2 * DELAY));
    });
}

#[test]
fn a_paused_invoke_of_a_hidden_actor_against_a_snapshot() {
    model(1, || {
        let (mut world, cave, pawn) = with_cave();
        assert!(world.timers().cancel_lifespan(pawn));
        hide(&mut world, cave);
        let spawner = world.spawner();
        let (saved, first) = race(
            || (),
            || world.snapshot().unwrap(),
            || {
                let timer = spawner.timers().invoke(pawn, DELAY, Event(None)).unwrap();
                assert!(spawner.timers().pause_timer(timer));
                timer
            },
        );
        let mut loaded = World::builder().build_from(&saved).unwrap();
        let is_paused = loaded.timers().is_paused(first);
        let second = loaded.timers().invoke(pawn, DELAY, Event(None)).unwrap();
        loaded.show_level(cave).unwrap();
        loaded.tick(DELAY);
        assert_eq!(loaded.timers().time_left(second), None);
        assert_eq!(loaded.stats().timers, usize::from(is_paused));
    });
}
