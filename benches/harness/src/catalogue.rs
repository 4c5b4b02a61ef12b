//! Every workload, with its sizes and its target.

use std::iter;

use crate::plan::Size;
use crate::threads;
use crate::workload::iterate::Occupancy;
use crate::workload::waiting::Supply;
use crate::workload::{cooldowns, frame, get, lease, oldest, store};

/// What a workload does. Each side turns it into contenders.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Job {
    /// A frame of the tower defence on `threads` workers, with `wave` new enemies.
    Defence {
        wave: usize,
        lockstep: bool,
        threads: usize,
    },
    /// Four loops over the live objects.
    Systems(Occupancy),
    /// A copy of `count` live objects.
    Runs { count: usize },
    /// A pass over `live` objects after a burst of `peak`. They are spawned once it is over, or are
    /// its `scattered` survivors.
    AfterBurst {
        peak: usize,
        live: usize,
        scattered: bool,
    },
    /// Each of `threads` threads takes `held` objects from an uncapped pool, and drops them.
    Lease { held: usize, threads: usize },
    /// The same on one thread, with a hook that resets each object.
    Hooked { held: usize },
    /// The same from a pool with a limit.
    Capped { held: usize, threads: usize },
    /// Each of `threads` threads releases its oldest object and spawns another.
    Churn { room: Room, threads: usize },
    /// One thread spawns and another releases.
    Handoff,
    /// As `Churn`, by batch calls.
    Batch { threads: usize },
    /// Each of `threads` threads spawns objects, which replace the oldest of `live`.
    Oldest { live: usize, threads: usize },
    /// A loop over `count` objects that asks for each one's time scale.
    TimeScale { count: usize },
    /// Lookups by handle.
    Get,
    /// As `Churn`, with values that are moved in.
    Insert { threads: usize },
    /// Lookups that each protect their one object.
    Hold,
    /// Tasks that await buffers from a pool with a limit.
    Waiting { supply: Supply, threads: usize },
    /// Invokes that `threads` threads set and cancel.
    Cooldowns { threads: usize },
    /// Frames that spawn `volley` objects with lifespans, and move none.
    Turnover { volley: usize },
    /// Whole frames, in which `threads` threads move the objects.
    Frame { volley: usize, threads: usize },
    /// A save and a load of `live` objects with lifespans, in a container with room for `prewarmed`.
    Rollback { live: usize, prewarmed: usize },
    /// A tick of `actors` actors, after `replaced` times a random one has made way for a new one.
    Tick { actors: usize, replaced: usize },
    /// A tick in which each actor would destroy itself if it were lost.
    MortalTick { actors: usize },
}

/// The room that a container of the `churn` workloads starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// None: it grows as needed.
    Default,
    /// The same, and our pool is deterministic.
    Deterministic,
    /// Exactly what is live, and it cannot grow.
    Full,
    /// Twice what is live.
    Prewarmed,
}

impl Room {
    /// The objects to make room for, if `threads` threads share the container.
    pub fn objects(self, threads: usize) -> usize {
        match self {
            Self::Default | Self::Deterministic => 0,
            Self::Full => store::STEP * threads,
            Self::Prewarmed => 2 * store::STEP * threads,
        }
    }
}

impl Job {
    fn ops_per_step(self) -> usize {
        match self {
            Self::Systems(occupancy) => 4 * occupancy.live,
            Self::Runs { count } | Self::TimeScale { count } => count,
            Self::Oldest { .. } => oldest::STEP,
            Self::AfterBurst { live, .. } => live,
            Self::Lease { .. }
            | Self::Hooked { .. }
            | Self::Capped { .. }
            | Self::Waiting { .. } => lease::STEP,
            Self::Churn { .. } | Self::Handoff | Self::Batch { .. } | Self::Insert { .. } => {
                store::STEP
            }
            Self::Get | Self::Hold => get::STEP,
            Self::Cooldowns { .. } => cooldowns::STEP,
            Self::Turnover { volley } => volley,
            Self::Tick { actors, .. } | Self::MortalTick { actors } => actors,
            Self::Defence { .. } | Self::Frame { .. } | Self::Rollback { .. } => 1,
        }
    }

    fn min_steps(self) -> u64 {
        match self {
            // A second of game time, so that no sample falls between two cascades of a wheel.
            Self::Defence { .. }
            | Self::Cooldowns { .. }
            | Self::Turnover { .. }
            | Self::Frame { .. } => 60,
            _ => 1,
        }
    }
}

/// One row of the results.
#[derive(Debug)]
pub struct Workload {
    /// The job and, after a slash, its threads.
    pub name: String,
    /// What it does.
    pub job: Job,
    /// The operations in a step, on each thread.
    pub ops_per_step: u64,
    /// The fewest steps that are a fair sample.
    pub min_steps: u64,
    /// The ratio to reach in the worse build, if one has been set.
    pub target: Option<f64>,
}

#[derive(Default)]
struct List(Vec<Workload>);

impl List {
    fn add(&mut self, name: &str, target: Option<f64>, job: Job) {
        self.0.push(Workload {
            name: name.into(),
            job,
            ops_per_step: job.ops_per_step() as u64,
            min_steps: job.min_steps(),
            target,
        });
    }

    /// Adds a row for each thread count. Targets exist for one thread and for two.
    fn add_threaded(&mut self, name: &str, targets: [f64; 2], job: impl Fn(usize) -> Job) {
        for threads in thread_counts(threads::cores()) {
            self.add(
                &format!("{name}/{threads}"),
                targets.get(threads - 1).copied(),
                job(threads),
            );
        }
    }
}

/// All the workloads, for the cores of this machine.
pub fn workloads(size: Size) -> Vec<Workload> {
    let mut list = List::default();

    for (name, lockstep, target) in [("game", false, 0.85), ("game-lockstep", true, 0.8)] {
        list.add_threaded(name, [target; 2], |threads| Job::Defence {
            wave: size.of(40),
            lockstep,
            threads,
        });
    }

    let slots = size.of(50_000);
    let systems = |percent| {
        Job::Systems(Occupancy {
            slots,
            live: slots * percent / 100,
        })
    };
    list.add("systems", Some(0.8), systems(100));
    list.add("systems-70%", Some(2.0), systems(70));
    list.add("runs", Some(0.7), Job::Runs { count: slots });
    let after_burst = |scattered| Job::AfterBurst {
        peak: size.of(1_000_000),
        live: size.of(1000),
        scattered,
    };
    list.add("after-burst", Some(0.25), after_burst(false));
    list.add("after-burst-scattered", None, after_burst(true));

    for (name, held, target) in [
        ("lease-x8", 8, 1.1),
        ("lease", 16, 1.1),
        ("lease-x1024", 1024, 0.9),
    ] {
        list.add_threaded(name, [target; 2], |threads| Job::Lease { held, threads });
    }
    list.add("hooked", Some(1.5), Job::Hooked { held: 8 });
    for (name, held, targets) in [
        ("capped", 16, [1.2, 2.5]),
        ("capped-x1024", 1024, [1.0, 1.0]),
    ] {
        list.add_threaded(name, targets, |threads| Job::Capped { held, threads });
    }

    let churn = |room, threads| Job::Churn { room, threads };
    list.add("churn-default", Some(1.2), churn(Room::Default, 1));
    list.add("churn-full", Some(1.0), churn(Room::Full, 1));
    list.add_threaded("churn", [1.8, 2.5], |threads| {
        churn(Room::Prewarmed, threads)
    });
    if threads::cores() > 1 {
        list.add("handoff", Some(2.0), Job::Handoff);
    }
    list.add_threaded("batch", [1.0, 1.0], |threads| Job::Batch { threads });
    for (name, live) in [("oldest-32", 32), ("oldest-100000", size.of(100_000))] {
        list.add_threaded(name, [0.7; 2], |threads| Job::Oldest { live, threads });
    }
    list.add("get", Some(1.0), Job::Get);
    list.add("time-scale", Some(1.0), Job::TimeScale { count: slots });

    list.add_threaded("insert", [1.2, 2.5], |threads| Job::Insert { threads });
    list.add("hold", Some(1.0), Job::Hold);
    let waiting = |supply, threads| Job::Waiting { supply, threads };
    list.add_threaded("waiting", [1.0, 1.0], |threads| {
        waiting(Supply::Plenty, threads)
    });
    list.add("waiting-scarce", Some(1.0), waiting(Supply::Scarce, 1));

    list.add_threaded("cooldowns", [0.9, 2.0], |threads| Job::Cooldowns {
        threads,
    });
    list.add(
        "turnover",
        Some(0.8),
        Job::Turnover {
            volley: size.of(4000),
        },
    );
    let volley = size.of(frame::VOLLEY_FOR_A_MILLION);
    list.add_threaded("frame", [1.0, 1.3], |threads| Job::Frame {
        volley,
        threads,
    });

    let rollback = |live, prewarmed| Job::Rollback {
        live: size.of(live),
        prewarmed,
    };
    list.add("rollback", Some(0.2), rollback(10_000, 0));
    list.add("rollback-few", Some(0.1), rollback(100, size.of(100_000)));
    list.add("deterministic", Some(0.6), churn(Room::Deterministic, 1));

    let actors = size.of(100_000);
    let tick = |replaced| Job::Tick { actors, replaced };
    list.add("tick", Some(0.5), tick(0));
    list.add("tick-churned", None, tick(3 * actors));
    list.add("tick-mortal", None, Job::MortalTick { actors });
    list.0
}

/// The powers of two below `cores`, and `cores`.
fn thread_counts(cores: usize) -> Vec<usize> {
    iter::successors(Some(1), |n| Some(n * 2))
        .take_while(|&n| n < cores)
        .chain([cores])
        .collect()
}

#[test]
fn thread_counts_reach_every_core() {
    assert_eq!(thread_counts(1), [1]);
    assert_eq!(thread_counts(2), [1, 2]);
    assert_eq!(thread_counts(12), [1, 2, 4, 8, 12]);
}
