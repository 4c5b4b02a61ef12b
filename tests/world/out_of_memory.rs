//! Refusing any one allocation, or all from some point on, gives an error and never aborts.

use std::sync::Arc;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use bandolier::world::{Actor, Directory, EndPlayReason, LevelError, LevelState, LoadError, World};
use bandolier::{Budget, Error, Handle};

use crate::meter::{Meter, unmetered};
use crate::probe::ms;

/// Counts the actors that have begun play and have not ended it. Cloning one allocates nothing.
#[derive(Clone)]
struct Pawn(Arc<AtomicIsize>);

impl Actor for Pawn {
    type Event = u32;

    fn begin_play(&mut self, _: Handle<Self>, _: &mut World<Self>) {
        self.0.fetch_add(1, Relaxed);
    }

    fn end_play(&mut self, _: Handle<Self>, _: &mut World<Self>, _: EndPlayReason) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// The only way in which a call here may fail.
struct NoMemory;

impl From<Error> for NoMemory {
    fn from(error: Error) -> Self {
        assert_eq!(error, Error::OutOfMemory);
        Self
    }
}

impl From<LevelError> for NoMemory {
    fn from(error: LevelError) -> Self {
        assert_eq!(error, LevelError::OutOfMemory);
        Self
    }
}

impl From<LoadError> for NoMemory {
    fn from(error: LoadError) -> Self {
        assert!(
            matches!(error, LoadError::Pool(Error::OutOfMemory)),
            "{error}"
        );
        Self
    }
}

fn named(pawn: &Pawn, count: usize) -> Vec<(String, Pawn)> {
    unmetered(|| (0..count).map(|n| (n.to_string(), pawn.clone())).collect())
}

/// Runs `game` once for each of its allocations with only that one refused, and once with all from
/// that one on refused. Returns how many of those runs failed.
fn refuse_each(game: impl Fn(&'static Meter, &Pawn) -> Result<(), NoMemory>) -> usize {
    let mut failures = 0;
    for first in 0.. {
        for end in [first + 1, usize::MAX] {
            let (meter, pawn) = (Meter::new(), Pawn(Arc::default()));
            meter.refuse(first..end);
            let outcome = game(meter, &pawn);
            assert_eq!((pawn.0.load(Relaxed), Arc::strong_count(&pawn.0)), (0, 1));
            failures += usize::from(outcome.is_err());
            if meter.requests() <= first {
                assert!(outcome.is_ok());
                return failures;
            }
        }
    }
    unreachable!()
}

fn lookup(directory: &Directory<Pawn>) -> Result<Handle<Pawn>, NoMemory> {
    match directory.resolve("nobody") {
        Err(LoadError::UnknownName(_)) => Ok(directory.resolve("0")?),
        other => Ok(other?),
    }
}

#[test]
fn every_call_that_can_fail_reports_it() {
    let failures = refuse_each(|meter, pawn| {
        meter.run(|| {
            let mut world = World::builder().prewarm(2).build()?;
            world.begin_play();
            let mut owner = world.spawn(pawn.clone())?;
            let hero = owner;
            for _ in 0..70 {
                owner = world.spawn_owned(owner, pawn.clone())?;
                world.spawner().spawn(pawn.clone())?;
            }
            let deferred = world.spawn_deferred(pawn.clone())?;
            world.finish_spawning(deferred)?;
            world.tick(ms(1));

            let cave = world.load_level(named(pawn, 9))?;
            let guard = lookup(cave.directory())?;
            let cave = world.stream_in(cave)?;
            let crypt = world.load_level(named(pawn, 9))?;
            let crypt = world.stream_in_within(crypt, Budget::objects(4))?;
            let paused = world.timers().invoke(guard, ms(5), 0)?;
            world.timers().pause_timer(paused);
            world.timers().set_lifespan(guard, ms(50));
            world.timers().set_time_scale(guard, 0.5)?;
            world.hide_level(cave)?;
            world.timers().invoke(guard, ms(5), 1)?;
            world.spawn_in(cave, pawn.clone())?;

            // The copies end play too, and their originals began it for them.
            let (saved, playing) = (world.snapshot()?, pawn.0.load(Relaxed));
            World::builder().build_from(&saved)?;
            assert_eq!(pawn.0.swap(playing, Relaxed), 0);
            world.play_in_editor()?;
            world.show_level(cave)?;
            world.tick(ms(10));
            world.stream_out(crypt);
            let map = world.load_level(named(pawn, 3))?;
            world.seamless_travel(map, &[hero])?;
            world.destroy(hero);
            world.collect();
            Ok(())
        })
    });
    assert!(failures > 200, "{failures}");
}

#[test]
fn a_spawn_that_is_refused_leaves_nothing_behind() {
    let failures = refuse_each(|meter, pawn| {
        let mut world = World::new();
        world.begin_play();
        let spawns = meter.run(|| [(); 40].map(|()| world.spawn(pawn.clone())));
        let entered = spawns.iter().flatten().copied();
        assert!(world.iter().map(|(handle, _)| handle).eq(entered));
        let stats = world.stats();
        assert_eq!((stats.leased, stats.pending_kill), (0, 0));
        assert_eq!(Arc::strong_count(&pawn.0), stats.live + 1);
        Ok(spawns.into_iter().try_for_each(|it| it.map(drop))?)
    });
    assert!(failures > 10, "{failures}");
}

#[test]
fn mail_waits_for_memory_and_still_dies_with_its_level() {
    let (mut world, pawn, meter) = (World::new(), Pawn(Arc::default()), Meter::new());
    let cave = world
        .stream_in(world.load_level(named(&pawn, 0)).unwrap())
        .unwrap();
    let mailed = [world.map(), cave].map(|level| world.spawner().spawn_in(level, pawn.clone()));
    let [kept, lost] = mailed.map(Result::unwrap);
    meter.refuse(0..usize::MAX);
    meter.run(|| {
        world.tick(ms(1));
        assert!(world.stream_out(cave));
    });
    assert!(world.get(kept).is_none() && !world.is_live(lost));
    world.tick(ms(1));
    assert!(world.get(kept).is_some() && Arc::strong_count(&pawn.0) == 2);
}

#[test]
fn hiding_and_showing_go_on_once_there_is_memory_and_lose_no_timer() {
    let failures = refuse_each(|meter, pawn| {
        let mut world = World::new();
        world.begin_play();
        let cave = world.stream_in(world.load_level(named(pawn, 40))?)?;
        let actors: Vec<_> = world.iter().map(|(handle, _)| handle).collect();
        for &actor in &actors {
            (0..3).try_for_each(|n| world.timers().invoke(actor, ms(5), n).map(drop))?;
            assert!(world.timers().set_lifespan(actor, ms(7)));
        }
        // A tick that cannot stop the timers leaves its time to the next.
        let hidden = meter.run(|| world.hide_level(cave).map(|()| world.tick(ms(50))));
        let has_lagged = world.timers().now() < ms(50);
        world.tick(ms(50));
        assert_eq!(world.timers().now(), ms(100));
        assert_eq!(world.level_state(cave), Some(LevelState::Hidden));
        let shown = meter.run(|| world.show_level(cave));
        world.tick(ms(4));
        assert_eq!((pawn.0.load(Relaxed), world.stats().timers), (40, 160));
        world.tick(ms(1));
        assert_eq!(world.stats().timers, 40);
        world.tick(ms(2));
        assert_eq!(pawn.0.load(Relaxed), 0);
        hidden.and(shown)?;
        if has_lagged { Err(NoMemory) } else { Ok(()) }
    });
    assert!(failures > 2, "{failures}");
}

#[test]
fn actors_that_arrive_hidden_lose_no_time_and_no_scale_for_lack_of_memory() {
    let lags = refuse_each(|meter, pawn| {
        let mut world = World::new();
        world.begin_play();
        let cave = world.stream_in(world.load_level(named(pawn, 0))?)?;
        world.hide_level(cave)?;
        let mailed = world.spawner().spawn_in(cave, pawn.clone())?;
        assert!(world.timers().set_lifespan(mailed, ms(8)));
        let crypt = world.load_level(named(pawn, 1))?;
        let streamed = crypt.directory().resolve("0")?;
        let crypt = world.stream_in_within(crypt, Budget::objects(1))?;
        world.hide_level_within(crypt, Budget::objects(1))?;

        meter.run(|| world.tick(ms(50)));
        let has_lagged = world.timers().now() < ms(50);
        let spawned = meter.run(|| world.spawn_in(cave, pawn.clone()));
        world.tick(ms(0));
        let actors = Vec::from_iter([mailed, streamed].into_iter().chain(spawned.ok()));
        for &actor in &actors[1..] {
            assert!(world.timers().set_lifespan(actor, ms(8)));
        }
        (actors.iter()).try_for_each(|&it| world.timers().set_time_scale(it, 2.0))?;
        world.tick(ms(50));
        assert_eq!(world.timers().now(), ms(100));
        for level in [cave, crypt] {
            // After an error, the next tick does the rest.
            meter.run(|| world.show_level(level)).ok();
        }
        world.tick(ms(3));
        for &actor in &actors {
            assert_eq!(world.timers().lifespan_left(actor), Some(ms(2)));
        }
        world.tick(ms(1));
        assert_eq!(world.stats().live, 0);
        if has_lagged { Err(NoMemory) } else { Ok(()) }
    });
    assert!(lags > 2, "{lags}");
}

#[test]
fn an_actor_that_streams_in_with_no_memory_to_hold_its_clock_is_held_before_time_passes() {
    let lags = refuse_each(|meter, pawn| {
        let mut world = World::new();
        world.begin_play();
        let crypt = world.load_level(named(pawn, 1))?;
        let actor = crypt.directory().resolve("0")?;
        let crypt = world.stream_in_within(crypt, Budget::objects(1))?;
        world.hide_level_within(crypt, Budget::objects(1))?;
        meter.run(|| world.tick(ms(50)));
        let has_lagged = world.timers().now() < ms(50);
        let left = world.timers().set_lifespan(actor, ms(8)).then_some(ms(8));
        world.tick(ms(50));
        assert_eq!(world.timers().lifespan_left(actor), left);
        if has_lagged { Err(NoMemory) } else { Ok(()) }
    });
    assert!(lags > 0);
}

#[test]
fn ending_actors_needs_no_memory() {
    let (mut world, pawn, meter) = (World::new(), Pawn(Arc::default()), Meter::new());
    world.begin_play();
    let cave = world
        .stream_in(world.load_level(named(&pawn, 500)).unwrap())
        .unwrap();
    let owner = world.spawn(pawn.clone()).unwrap();
    (0..500).for_each(|_| _ = world.spawn_owned(owner, pawn.clone()).unwrap());
    meter.refuse(0..usize::MAX);
    meter.run(|| {
        assert!(world.destroy(owner) && world.stream_out(cave));
        assert_eq!(world.collect(), 1001);
    });
    assert_eq!(pawn.0.load(Relaxed), 0);
}
