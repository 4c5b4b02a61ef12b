//! Features in combination, which must cost the same for each object at any size.
//!
//! The sizes are modest, so that a mix still ends in seconds if its cost turns quadratic.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use bandolier::{Builder, Error, Handle, Pool};
use bandolier_harness::Object;
use bandolier_harness::clock::timed;
use bandolier_harness::workload::inputs;

const FRAME: Duration = Duration::from_millis(20);
const SECOND: Duration = Duration::from_secs(1);
const FRAMES_A_SECOND: usize = 50;

/// The operations of a mix whose size is not the number of its operations.
const REPEATS: usize = 500;

/// One kind of mixed work.
#[derive(Clone, Copy, Debug)]
pub struct Mix {
    /// The name in reports.
    pub name: &'static str,
    /// The smaller size. The larger is ten times this.
    pub size: usize,
    /// What the size counts.
    pub unit: &'static str,
    /// Does the work at a size, adds its time to a total, and returns the operations to divide by.
    pub run: fn(usize, &mut Duration) -> usize,
}

/// Every mix.
pub const ALL: [Mix; 6] = [
    Mix {
        name: "shared-deadlines",
        size: 5000,
        unit: "objects",
        run: shared_deadlines,
    },
    Mix {
        name: "re-arming",
        size: 2000,
        unit: "objects",
        run: re_arming,
    },
    Mix {
        name: "dead-timers",
        size: 2000,
        unit: "objects",
        run: dead_timers,
    },
    Mix {
        name: "ready-gate",
        size: 100,
        unit: "spawns a frame",
        run: ready_gate,
    },
    Mix {
        name: "departed-threads",
        size: 20,
        unit: "threads",
        run: departed_threads,
    },
    Mix {
        name: "idle-calls",
        size: 5000,
        unit: "objects",
        run: idle_calls,
    },
];

fn units(count: usize) -> (Pool<Object, u32>, Vec<Handle<Object>>) {
    let pool = Builder::new(Object::default).build().unwrap();
    let units = (0..count).map(|_| pool.spawn(|_| ()).unwrap()).collect();
    (pool, units)
}

fn delays(count: usize) -> Vec<Duration> {
    let ms = inputs::random(count, 100..=500);
    ms.into_iter()
        .map(|ms| Duration::from_millis(ms.into()))
        .collect()
}

/// Every object thinks on the same beat and then renews its lifespan. A tenth are released first.
fn shared_deadlines(count: usize, elapsed: &mut Duration) -> usize {
    const BEATS: usize = 2;
    let pool: Pool<Object, u32> = Builder::new(Object::default).build().unwrap();
    let thinker = |_| {
        let unit = pool.spawn_for(10 * SECOND, |_| ()).unwrap();
        pool.invoke_repeating(unit, SECOND, SECOND, 0).unwrap();
        unit
    };
    let units: Vec<_> = (0..count).map(thinker).collect();
    pool.advance_with(Duration::ZERO, |_, _| ());
    for &unit in units.iter().step_by(10) {
        assert!(pool.release(unit));
    }
    let mut thoughts = 0;
    timed(elapsed, || {
        for _ in 0..BEATS * FRAMES_A_SECOND {
            pool.advance_with(FRAME, |_, due| {
                thoughts += usize::from(due.spawner().release_after(due.handle(), 10 * SECOND));
            });
            pool.collect();
        }
    });
    assert_eq!(thoughts, BEATS * (count - count.div_ceil(10)));
    count
}

/// Every object has a chain of four invokes, in which each handler sets the next.
fn re_arming(count: usize, elapsed: &mut Duration) -> usize {
    const LINKS: usize = 4;
    let (pool, units) = units(count);
    let delays = delays(count);
    let mut fired = 0;
    timed(elapsed, || {
        for (&unit, &delay) in units.iter().zip(&delays) {
            pool.invoke(unit, delay, LINKS as u32 - 1).unwrap();
        }
        for _ in 0..2 * FRAMES_A_SECOND {
            pool.advance_with(FRAME, |_, due| {
                if let Some(&left @ 1..) = due.event() {
                    due.spawner()
                        .invoke(due.handle(), delays[fired % count], left - 1)
                        .unwrap();
                }
                fired += 1;
            });
            pool.collect();
        }
    });
    assert_eq!(fired, LINKS * count);
    count
}

/// In each of four frames, every object replaces its invoke and its lifespan. Half of the objects
/// are then released, and the timers of the others run out.
fn dead_timers(count: usize, elapsed: &mut Duration) -> usize {
    let (pool, units) = units(count);
    let delays = delays(count);
    let mut timers = vec![None; count];
    let mut fired = 0;
    timed(elapsed, || {
        for frame in 0..2 * FRAMES_A_SECOND {
            if frame < 4 {
                for ((&unit, &delay), timer) in units.iter().zip(&delays).zip(&mut timers) {
                    if let Some(old) = timer.replace(pool.invoke(unit, delay, 0).unwrap()) {
                        assert!(pool.cancel_timer(old));
                    }
                    assert!(pool.release_after(unit, 2 * delay));
                }
            } else if frame == 4 {
                units
                    .iter()
                    .step_by(2)
                    .for_each(|&unit| assert!(pool.release(unit)));
            }
            pool.advance_with(FRAME, |_, _| fired += 1);
            pool.collect();
        }
    });
    // An invoke and a lifespan for each survivor.
    assert_eq!((fired, pool.stats().live), (2 * (count / 2), 0));
    count
}

/// Objects live for one frame, and the `ready` gate holds each for two more while the pool grows.
fn ready_gate(volley: usize, elapsed: &mut Duration) -> usize {
    const FRAMES: u32 = 5;
    // One thread writes and reads it, so it needs no ordering.
    let frame = Arc::new(AtomicU32::new(0));
    let now = Arc::clone(&frame);
    let pool = Pool::builder(Object::default)
        .ready(move |object| now.load(Relaxed) >= object.id() + 2)
        .build()
        .unwrap();
    let mut collected = 0;
    timed(elapsed, || {
        for born in 0..FRAMES {
            for _ in 0..volley {
                pool.spawn_for(FRAME, |object| *object = Object::new(born))
                    .unwrap();
            }
            pool.advance(FRAME);
            frame.store(born + 1, Relaxed);
            collected += pool.collect();
        }
    });
    let spawned = FRAMES as usize * volley;
    assert_eq!(
        (collected, pool.stats().pending_kill),
        (spawned - volley, volley)
    );
    spawned
}

/// Threads lease from a capped pool and exit. One thread then fills it but for one object, which it
/// spawns and releases.
fn departed_threads(threads: usize, elapsed: &mut Duration) -> usize {
    const HELD: usize = 64;
    let max = threads * HELD;
    let pool = Pool::builder(Object::default).max(max).build().unwrap();
    let all_hold = Barrier::new(threads);
    thread::scope(|scope| {
        let visit = || {
            let leases: Vec<_> = (0..HELD).map(|_| pool.acquire()).collect();
            all_hold.wait();
            assert!(leases.iter().all(Result::is_ok));
        };
        // Unlike the end of the scope, a join waits for the thread's destructors.
        let visitors: Vec<_> = (0..threads).map(|_| scope.spawn(visit)).collect();
        visitors
            .into_iter()
            .for_each(|visitor| visitor.join().unwrap());
    });
    for _ in 1..max {
        pool.spawn(|_| ()).unwrap();
    }
    timed(elapsed, || {
        for _ in 0..REPEATS {
            assert!(pool.release(pool.spawn(|_| ()).unwrap()));
        }
    });
    REPEATS
}

/// In a full pool of distant lifespans: an advance with nothing due, a collection with nothing
/// pending, and an acquire that fails.
fn idle_calls(count: usize, elapsed: &mut Duration) -> usize {
    let pool = Pool::builder(Object::default).max(count).build().unwrap();
    for _ in 0..count {
        pool.spawn_for(Duration::from_hours(24), |_| ()).unwrap();
    }
    pool.advance(Duration::ZERO);
    timed(elapsed, || {
        for _ in 0..REPEATS {
            pool.advance(FRAME);
            assert_eq!(pool.collect(), 0);
            assert_eq!(pool.acquire().err(), Some(Error::Exhausted));
        }
    });
    REPEATS
}
