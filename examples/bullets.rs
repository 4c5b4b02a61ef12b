//! Many threads fire bullets that come back by themselves.
//!
//! In each frame, all at once: workers spawn bullets with a lifespan and release some early, a reader
//! walks the live ones, and the main thread advances the clock and collects. The threads meet at the
//! end of a frame, as an engine's jobs do, and never wait for each other inside the pool.
//!
//! ```text
//! cargo run --release --example bullets -- --help
//! ```

use std::process::ExitCode;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use bandolier::{Error, Growth, Handle, MAX_OBJECTS, Pool, Spawner, Stats};
use clap::{Parser, value_parser};

const FRAMES_PER_SECOND: u32 = 60;

/// Fires bullets from many threads, as fast as frames can run, and checks that none is lost.
#[derive(Debug, Parser)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Options {
    /// Worker threads that fire
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..=256))]
    threads: u32,
    /// Shots in a second of game time, from all workers together
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(1..))]
    rate: u32,
    /// Seconds of game time that a bullet lives
    #[arg(long, default_value = "0.5", value_parser = seconds)]
    lifespan: Duration,
    /// Frames to run, at 60 to a second of game time
    #[arg(long, default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    frames: u32,
    /// The most bullets that may exist; a shot is skipped if none is free
    #[arg(long, default_value_t = 500_000)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_OBJECTS as i64))]
    capacity: u32,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok();
    let duration = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.ok_or("expected a number of seconds, such as 0.5, from 0 to 1e19")
}

/// A bullet flies straight, so anyone who knows the time knows where it is.
#[derive(Default)]
struct Bullet {
    fired_at: f32,
    speed: f32,
}

/// One worker's weapon. A spawner is all that it needs of the pool.
struct Gun {
    spawner: Spawner<Bullet>,
    lifespan: Duration,
    /// Bullets that will hit something in the next frame.
    on_target: Vec<Handle<Bullet>>,
    spawned: u64,
    released: u64,
    skipped: u64,
}

impl Gun {
    fn frame(&mut self, shots: u64) {
        // Some of these may have expired, or be expiring right now. Only a winner is counted.
        self.released += self.spawner.release_batch(self.on_target.drain(..)) as u64;

        let fired_at = self.spawner.now().as_secs_f32();
        for shot in 0..shots {
            let speed = 100.0 + (shot % 400) as f32;
            let aim = |bullet: &mut Bullet| *bullet = Bullet { fired_at, speed };
            let Ok(bullet) = self.spawner.spawn_for(self.lifespan, aim) else {
                self.skipped += 1;
                continue;
            };
            self.spawned += 1;
            if self.spawned.is_multiple_of(4) {
                self.on_target.push(bullet);
            }
        }
    }
}

/// The reader's job, standing in for a renderer: counts the bullets within 100 units of their gun.
fn count_on_screen(pool: &Pool<Bullet>) -> u64 {
    let now = pool.now().as_secs_f32();
    // No bullet that this view can see is reused until the view is dropped.
    let view = pool.pin();
    let distances = view.iter().map(|(_, b)| (now - b.fired_at) * b.speed);
    distances.filter(|&distance| distance < 100.0).count() as u64
}

/// What happened. The counts are the program's own, so that they can check the pool's.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) spawned: u64,
    pub(crate) released: u64,
    pub(crate) expired: u64,
    pub(crate) live: u64,
    pub(crate) skipped: u64,
    pub(crate) drawn: u64,
    pub(crate) frame_times: Vec<Duration>,
    pub(crate) stats: Stats,
}

pub(crate) fn play(options: &Options) -> Result<Report, Error> {
    let capacity = options.capacity as usize;
    let pool = Pool::builder(Bullet::default)
        .max(capacity)
        .growth(Growth::Step(1024))
        .build()?;

    let end_of_frame = Barrier::new(options.threads as usize + 2);
    let mut report = Report::default();

    let work = |worker: u32| {
        let mut gun = Gun {
            spawner: pool.spawner(),
            lifespan: options.lifespan,
            on_target: Vec::new(),
            spawned: 0,
            released: 0,
            skipped: 0,
        };
        // Shots are dealt out like cards, so that no remainder is lost.
        let share_by = |frame: u32| {
            let all = u64::from(options.rate) * u64::from(frame) / u64::from(FRAMES_PER_SECOND);
            (all + u64::from(worker)) / u64::from(options.threads)
        };
        for frame in 0..options.frames {
            gun.frame(share_by(frame + 1) - share_by(frame));
            end_of_frame.wait();
        }
        gun
    };
    let read = || {
        let mut drawn = 0;
        for _ in 0..options.frames {
            drawn += count_on_screen(&pool);
            end_of_frame.wait();
        }
        drawn
    };

    thread::scope(|scope| {
        let workers: Vec<_> = (0..options.threads)
            .map(|worker| scope.spawn(move || work(worker)))
            .collect();
        let reader = scope.spawn(read);

        for _ in 0..options.frames {
            let start = Instant::now();
            let dt = pool.until_frame(FRAMES_PER_SECOND);
            // `pool.advance(dt)` would do, but we want to count the expiries for ourselves.
            pool.advance_with(dt, |_, _| report.expired += 1);
            pool.collect();
            end_of_frame.wait();
            report.frame_times.push(start.elapsed());
        }

        report.drawn = reader.join().expect("the reader panicked");
        for worker in workers {
            let gun = worker.join().expect("a worker panicked");
            report.spawned += gun.spawned;
            report.released += gun.released;
            report.skipped += gun.skipped;
        }
    });

    pool.collect();
    report.live = pool.pin().iter().count() as u64;
    report.stats = pool.stats();
    report.frame_times.sort_unstable();
    Ok(report)
}

impl Report {
    /// Checks that every bullet ended at most once, and that the pool's counts agree with ours.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let stats = &self.stats;
        if self.spawned != self.released + self.expired + self.live {
            Err("spawned is not released + expired + live")
        } else if stats.live as u64 != self.live || stats.idle + stats.live != stats.capacity {
            Err("the pool has bullets that are neither live nor idle")
        } else if stats.exhausted as u64 != self.skipped {
            Err("shots failed although the pool was not exhausted: is memory short?")
        } else {
            Ok(())
        }
    }

    fn print(&self) {
        let times = &self.frame_times;
        let elapsed: Duration = times.iter().sum();
        let millions_a_second = |count: u64| count as f64 / elapsed.as_secs_f64() / 1e6;
        let [p50, p99, worst] = [50, 99, 100].map(|p| times[(times.len() * p).div_ceil(100) - 1]);

        println!("frames      {} in {elapsed:.2?}", times.len());
        println!("frame time  p50 {p50:.2?}, p99 {p99:.2?}, worst {worst:.2?}");
        println!(
            "throughput  {:.2} million bullets spawned and {:.2} million drawn a second",
            millions_a_second(self.spawned),
            millions_a_second(self.drawn),
        );
        println!("pool        {}", self.stats);
        println!(
            "bullets     spawned {} = released {} + expired {} + live {}; {} shots skipped",
            self.spawned, self.released, self.expired, self.live, self.skipped,
        );
    }
}

fn run(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let report = play(options)?;
    report.print();
    report.check()?;
    println!("ok: every bullet is accounted for");
    Ok(())
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
