//! The timers of a hidden actor wait.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use bandolier::world::{Actor, LevelId, World};
use bandolier::{Budget, Error, Handle, TimerId};

use crate::probe::*;

/// The lines of the log that timers have caused.
pub fn fired(log: &Log) -> Vec<String> {
    let mut lines = log.take();
    lines.retain(|line| line.contains("on_invoke") || line.contains("Expired"));
    lines
}

#[test]
fn timers_go_on_with_the_time_that_they_had_left() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    let spawner = world.spawner();
    let timers = spawner.timers();
    let once = timers.invoke(a, ms(15), 1).unwrap();
    timers.invoke(a, ms(15), 2).unwrap();
    timers.invoke_repeating(a, ms(8), ms(8), 3).unwrap();
    let paused = timers.invoke(a, ms(1), 4).unwrap();
    assert!(timers.pause_timer(paused) && timers.set_lifespan(a, ms(30)));
    world.tick(ms(10));
    log.take();

    world.hide_level(cave).unwrap();
    world.tick(ms(990));
    assert_eq!(
        (timers.time_left(once), timers.lifespan_left(a)),
        (Some(ms(5)), Some(ms(20)))
    );
    assert!(timers.is_paused(paused) && !timers.is_paused(once) && timers.is_invoking(a));
    world.show_level(cave).unwrap();
    world.tick(ms(100));
    let expected = "on_invoke(1)@1005 on_invoke(2)@1005 on_invoke(3)@1006 on_invoke(3)@1014";
    assert_eq!(
        fired(&log),
        each("a", &format!("{expected} end_play(Expired)"))
    );
}

#[test]
fn a_timer_that_is_set_in_on_suspend_or_by_a_worker_waits_too() {
    let (mut world, log) = playing();
    let a = log.probe("a").on("on_suspend", |_, me, world| {
        world.timers().invoke(me, ms(1), 1).ok();
    });
    let (cave, [a]) = streamed(&mut world, [a]);
    world.hide_level(cave).unwrap();
    let spawner = world.spawner();
    let b = spawner.spawn_in(cave, log.probe("b")).unwrap();
    spawner.timers().invoke(b, ms(2), 2).unwrap();
    assert!(spawner.timers().set_lifespan(a, ms(3)));
    let too_fast = spawner.timers().invoke_repeating(a, ms(1), ms(0), 0);
    assert_eq!(too_fast, Err(Error::PeriodTooShort));
    world.tick(ms(100));
    assert_eq!(fired(&log), [""; 0]);

    world.show_level(cave).unwrap();
    world.tick(ms(3));
    assert_eq!(
        fired(&log),
        [
            "a.on_invoke(1)@101",
            "b.on_invoke(2)@102",
            "a.end_play(Expired)"
        ]
    );
}

#[test]
fn an_invoke_that_comes_due_as_its_actor_arrives_in_a_hidden_level_is_kept() {
    let (mut world, log) = playing();
    let cave = world.stream_in(level(&world, [])).unwrap();
    world.hide_level(cave).unwrap();
    let a = log.probe("a").on("on_invoke", move |a, _, world| {
        for (name, period) in [("once", None), ("repeating", Some(ms(50)))] {
            let spawned = world.spawner().spawn_in(cave, a.log.probe(name)).unwrap();
            // The second is due first, so that each is fired before it has entered or just after.
            match period {
                None => world.timers().invoke(spawned, ms(2), 1).unwrap(),
                Some(period) => world
                    .timers()
                    .invoke_repeating(spawned, ms(1), period, 2)
                    .unwrap(),
            };
        }
    });
    let a = world.spawn(a).unwrap();
    world.timers().invoke(a, ms(1), 0).unwrap();
    world.tick(ms(100));
    assert_eq!(fired(&log), ["a.on_invoke(0)@1"]);
    world.show_level(cave).unwrap();
    world.tick(ms(49));
    assert_eq!(
        fired(&log),
        ["repeating.on_invoke(2)@100", "once.on_invoke(1)@101"]
    );
}

#[test]
fn a_later_actor_with_the_index_of_a_hidden_one_has_running_timers() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    world.timers().set_lifespan(a, ms(1));
    world.hide_level(cave).unwrap();
    world.tick(ms(1));
    world.spawner().destroy(a);
    let spawns = (0..200).map(|_| world.spawn(log.probe("b")).unwrap());
    let b = spawns
        .collect::<Vec<_>>()
        .into_iter()
        .find(|b| b.index() == a.index())
        .unwrap();
    assert_eq!([a, b].map(|it| world.timers().lifespan_left(it)), [None; 2]);
    world.timers().set_lifespan(b, ms(1));
    world.tick(ms(1));
    assert_eq!(fired(&log), ["b.end_play(Expired)"]);
}

/// One world is hidden now and then, and the other only skips the ticks in those times.
#[test]
fn every_timer_call_answers_as_if_the_clock_stood_still() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut twins = [(); 2].map(|()| {
            let (mut world, log) = playing();
            let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
            (world, log, cave, a, Vec::<TimerId>::new())
        });
        let mut is_hidden = false;
        for step in 0..300 {
            let (call, pick) = (rng.u8(..16), rng.usize(..6));
            // No two timers have one deadline, since showing reorders ties.
            let time = ms(rng.u64(1..60)) + Duration::from_nanos(rng.u64(1..1_000_000));
            let time = if rng.u8(..20) == 0 && call < 10 {
                Duration::MAX
            } else {
                time
            };
            is_hidden ^= call == 14;
            let [plain, hiding] = [0, 1].map(|hides| {
                let (world, log, cave, a, ids) = &mut twins[hides];
                let (a, timers) = (*a, world.timers());
                let id = ids.iter().rev().nth(pick).copied();
                let mut set = |id: Result<_, Error>| Some(id.map(|id| ids.push(id)).is_ok());
                let answer = match call {
                    0 | 1 => set(timers.invoke(a, time, step)),
                    2 => set(timers.invoke_repeating(a, time, time, step)),
                    3 => set(timers.invoke_coalescing(a, time, time, step)),
                    4 => id.map(|id| timers.pause_timer(id)),
                    5 => id.map(|id| timers.resume_timer(id)),
                    6 => id.map(|id| timers.cancel_timer(id)),
                    7 => id.map(|id| timers.restart_timer(id, time)),
                    8 => Some(timers.set_lifespan(a, time.saturating_mul(8))),
                    9 => Some(timers.cancel_lifespan(a)),
                    // At a scale that is not whole, each hiding can round a nanosecond away.
                    15 => Some(timers.set_time_scale(a, (pick % 4) as f32).is_ok()),
                    _ => None,
                };
                match (call, hides == 1, is_hidden) {
                    (10..14, true, _) | (10..14, _, false) => world.tick(time / 4),
                    (14, true, true) => world.hide_level(*cave).unwrap(),
                    (14, true, false) => world.show_level(*cave).unwrap(),
                    _ => {}
                }
                let timers = world.timers();
                let state = ids
                    .iter()
                    .map(|&id| (timers.time_left(id), timers.is_paused(id)));
                let events = fired(log).into_iter();
                let events = events.map(|line| line.split('@').next().unwrap().to_owned());
                let (state, events) = (state.collect::<Vec<_>>(), events.collect::<Vec<_>>());
                (
                    answer,
                    state,
                    timers.lifespan_left(a),
                    timers.time_scale(a),
                    events,
                )
            });
            assert_eq!(plain, hiding, "seed {seed}, step {step}");
        }
    }
}

#[test]
fn a_worker_s_invokes_race_with_hiding_and_each_fires_once_while_shown() {
    let (mut world, log) = playing();
    let (cave, [a]) = streamed(&mut world, [log.probe("a")]);
    let (spawner, is_done) = (world.spawner(), AtomicBool::new(false));
    let mut events = Vec::new();
    let mut cycle = |world: &mut Stage| {
        world.hide_level(cave).unwrap();
        world.tick(ms(10));
        assert_eq!(fired(&log), [""; 0]);
        world.show_level(cave).unwrap();
        world.tick(ms(10));
        let event = |line: &String| {
            line.split(['(', ')'])
                .nth(1)
                .unwrap()
                .parse::<u32>()
                .unwrap()
        };
        events.extend(fired(&log).iter().map(event));
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for event in 0..5000 {
                spawner.timers().invoke(a, ms(1), event).unwrap();
            }
            is_done.store(true, Relaxed);
        });
        while !is_done.load(Relaxed) {
            cycle(&mut world);
        }
    });
    cycle(&mut world);
    events.sort_unstable();
    assert!(events.into_iter().eq(0..5000));
}

#[test]
fn the_timers_of_an_actor_that_is_streaming_in_wait_until_it_begins_play() {
    let (mut world, log) = playing();
    let cave = level(&world, [log.probe("a"), log.probe("b")]);
    let b = cave.directory().resolve("b").unwrap();
    let cave = world.stream_in_within(cave, Budget::objects(1)).unwrap();
    while !world.is_live(b) {
        world.tick(ms(10));
    }
    world.timers().set_time_scale(b, 2.0).unwrap();
    assert!(world.timers().set_lifespan(b, ms(4)));
    world.tick(ms(10));
    assert_eq!(world.timers().lifespan_left(b), Some(ms(4)));

    // A save has the level as shown.
    let mut loaded = reload(&mut world);
    world.show_level(cave).unwrap();
    for world in [&mut world, &mut loaded] {
        world.tick(ms(1));
        assert_eq!(world.timers().lifespan_left(b), Some(ms(2)));
    }
}

type Code = Box<dyn FnOnce() + Send>;

/// Runs some code once, in the middle of a call of the world.
#[derive(Clone, Default)]
struct Trap(Arc<Mutex<Option<Code>>>);

impl Trap {
    fn set(&self, code: impl FnOnce() + Send + 'static) {
        *self.0.lock().unwrap() = Some(Box::new(code));
    }

    fn spring(&self) {
        let code = self.0.lock().unwrap().take();
        code.into_iter().for_each(|code| code());
    }
}

/// An event that springs its trap when it is dropped.
#[derive(Clone, Default)]
struct Alarm(Trap);

impl PartialEq for Alarm {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.spring();
    }
}

/// An actor that springs its trap when it is cloned, and counts its invokes.
#[derive(Default)]
struct Sentry(Trap, u32);

impl Clone for Sentry {
    fn clone(&self) -> Self {
        self.0.spring();
        Self(Trap::default(), self.1)
    }
}

impl Actor for Sentry {
    type Event = Alarm;

    fn on_invoke(&mut self, _: Handle<Self>, _: &mut World<Self>, _: &Alarm) {
        self.1 += 1;
    }
}

fn guarded_cave() -> (World<Sentry>, LevelId, Handle<Sentry>) {
    let mut world = World::new();
    world.begin_play();
    let cave = world.load_level([("sentry", Sentry::default())]).unwrap();
    let cave = world.stream_in(cave).unwrap();
    let sentry = world.actor_named(cave, "sentry").unwrap();
    (world, cave, sentry)
}

#[test]
fn an_invoke_that_a_worker_sets_and_pauses_during_a_snapshot_leaves_no_trace_in_it() {
    let (mut world, cave, sentry) = guarded_cave();
    world.hide_level(cave).unwrap();
    world.tick(ms(1));
    let (spawner, (sender, paused)) = (world.spawner(), mpsc::channel());
    // The actors are cloned after the timers.
    world[sentry].0.set(move || {
        let worker = thread::spawn(move || {
            let timer = spawner.timers().invoke(sentry, ms(1), Alarm::default());
            timer.inspect(|&it| assert!(spawner.timers().pause_timer(it)))
        });
        sender.send(worker.join().unwrap().unwrap()).unwrap();
    });
    let (mut loaded, paused) = (reload(&mut world), paused.try_recv().unwrap());
    assert!(world.timers().is_paused(paused));
    assert_eq!(loaded.stats().timers, 0);

    let timer = loaded.timers().invoke(sentry, ms(1), Alarm::default());
    assert_eq!(timer, Ok(paused), "the loaded world has yet to use that id");
    loaded.show_level(cave).unwrap();
    loaded.tick(ms(1));
    assert_eq!((loaded[sentry].1, loaded.stats().timers), (1, 0));
}

#[test]
fn hiding_does_not_wait_for_a_refused_invoke_whose_event_makes_a_timer_call() {
    let (mut world, cave, sentry) = guarded_cave();
    let (spawner, alarm) = (world.spawner(), Alarm::default());
    let ((dropping, is_dropping), (hidden, is_hidden)) = (mpsc::channel(), mpsc::channel());
    alarm.0.set(move || {
        dropping.send(()).unwrap();
        // The limit only turns a deadlock into a failure.
        is_hidden.recv_timeout(Duration::from_secs(120)).unwrap();
        assert!(spawner.timers().set_lifespan(sentry, ms(5)));
    });
    let spawner = world.spawner();
    let worker =
        thread::spawn(move || (spawner.timers()).invoke_repeating(sentry, ms(1), ms(0), alarm));
    is_dropping.recv().unwrap();
    world.hide_level(cave).unwrap();
    world.tick(ms(1));
    hidden.send(()).unwrap();
    assert_eq!(worker.join().unwrap(), Err(Error::PeriodTooShort));
    world.tick(ms(100));
    assert_eq!(world.timers().lifespan_left(sentry), Some(ms(5)));
}
