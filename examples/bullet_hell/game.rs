//! The pools, and the five phases of a frame.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use bandolier::{Builder, Error, Pool, Reclaim, Timeline};
use fastrand::Rng;
use rayon::prelude::*;

use super::emitter::{self, Emitter, Fire};
use super::enemy::{self, Enemy};
use super::grid::Grid;
use super::profile::PhaseTimes;
use super::projectile::{Bullet, Spark};

const FRAMES_PER_SECOND: u32 = 60;
const DT: f32 = 1.0 / FRAMES_PER_SECOND as f32;

pub(crate) struct Game {
    pub(crate) emitters: Pool<Emitter, Fire>,
    pub(crate) bullets: Pool<Bullet>,
    pub(crate) enemies: Pool<Enemy>,
    pub(crate) sparks: Pool<Spark>,
    /// The emitters and the bullets, so that a volley flies for exactly its lifespan wherever in a
    /// frame it was fired.
    timeline: Timeline,
    grid: Grid,
    /// The sparks of this frame's expiries, gathered to be spawned in one batch.
    burnt_out: Vec<Spark>,
    rng: Rng,
    pub(crate) fired: usize,
    pub(crate) hit: usize,
    pub(crate) expired: usize,
}

/// A pool that never grows and is reclaimed only in `collect`, so that no other phase pays for either.
fn fixed_pool<T: Default + Send + 'static>(size: usize) -> Builder<T> {
    Pool::builder(T::default)
        .prewarm(size)
        .max(size)
        .reclaim(Reclaim::Manual)
}

impl Game {
    pub(crate) fn new(bullets: usize) -> Result<Self, Error> {
        let mut game = Self {
            emitters: emitter::build(bullets)?,
            bullets: fixed_pool(bullets).build()?,
            // The spare half lets the loader replace the dead before they are collected.
            enemies: fixed_pool(2 * Enemy::MAX).max_live(Enemy::MAX).build()?,
            // A spark lives a tenth as long as a bullet, and wrecks add some more.
            sparks: fixed_pool(bullets / 8).build()?,
            timeline: Timeline::new(),
            grid: Grid::new(bullets),
            burnt_out: Vec::with_capacity(bullets / 100),
            rng: Rng::with_seed(0),
            fired: 0,
            hit: 0,
            expired: 0,
        };
        game.timeline.add(&game.emitters);
        game.timeline.add(&game.bullets);
        Ok(game)
    }

    /// Starts a thread that sends in enemies until the game is dropped.
    pub(crate) fn start_loader(&self) -> io::Result<JoinHandle<Result<u64, Error>>> {
        let enemies = self.enemies.spawner();
        // The denser the fire, the tougher the enemies.
        let health = self.bullets.stats().capacity / 250;
        let thread = thread::Builder::new().name("loader".into());
        thread.spawn(move || enemy::keep_loading(&enemies, health))
    }

    /// Plays one frame, and returns how long each phase took.
    pub(crate) fn frame(&mut self) -> PhaseTimes {
        let phases: [(_, fn(&mut Self)); _] = [
            ("timers", Self::run_timers),
            ("sparks", Self::spawn_sparks),
            ("move", Self::move_everything),
            ("collide", Self::collide),
            ("collect", Self::collect),
        ];
        phases.map(|(name, phase)| {
            let start = Instant::now();
            phase(self);
            (name, start.elapsed())
        })
    }

    /// Fires the volleys that are due, and ends the bullets that have burnt out.
    fn run_timers(&mut self) {
        let Self { bullets, .. } = self;
        let frame_start = bullets.now();
        let into_frame = |time: Duration| (time - frame_start).as_secs_f32();

        let dt = bullets.until_frame(FRAMES_PER_SECOND);
        self.timeline.advance(dt, |step| {
            step.fire(bullets, |bullet, due| {
                let end = bullet.position + bullet.velocity * into_frame(due.at());
                let spark = Spark::new(end, 34.0, Some(bullet.team), &mut self.rng);
                self.burnt_out.push(spark);
            });
            step.fire(&self.emitters, |emitter, due| {
                self.fired += emitter.fire(bullets, into_frame(due.at()));
            });
        });
        self.expired += self.burnt_out.len();
    }

    /// Puts out old sparks, and lights those of the bullets that have burnt out.
    fn spawn_sparks(&mut self) {
        // With no handler to call in order, `advance` need not sort what expires.
        let dt = self.sparks.until_frame(FRAMES_PER_SECOND);
        self.sparks.advance(dt);
        // Sparks are only for show: when the pool runs out, we do without the rest.
        let _ = (self.sparks).spawn_batch_for(self.burnt_out.len(), |i, _, spark| {
            *spark = self.burnt_out[i];
            Spark::LIFESPAN
        });
        self.burnt_out.clear();
    }

    /// Moves the enemies and then the bullets, filling the grid on the way.
    fn move_everything(&mut self) {
        self.grid.clear();
        let spawner = self.enemies.spawner();
        for (handle, enemy) in &mut self.enemies.pin_mut() {
            enemy.position += enemy.velocity * DT;
            if enemy.has_left() {
                spawner.release(handle);
            } else {
                self.grid.mark(enemy.position, Enemy::RADIUS);
            }
        }

        // The one pass over all bullets. `&mut` on the pool is what lets each job write its share
        // with no lock and no atomic read-modify-write.
        let mut bullets = self.bullets.pin_mut();
        bullets.par_iter_mut().for_each(|(handle, bullet)| {
            bullet.position += bullet.velocity * DT;
            self.grid.file(handle, bullet.position);
        });
    }

    /// Lets all enemies at once take the bullets that touch them.
    fn collide(&mut self) {
        let bullets = self.bullets.pin();
        let spawner = self.enemies.spawner();
        let mut enemies = self.enemies.pin_mut();
        let seed = self.rng.u64(..);

        let hits = enemies.par_iter_mut().map(|(handle, enemy)| {
            let mut rng = Rng::with_seed(seed ^ handle.to_bits());
            let mut hits = 0;
            for candidate in self.grid.near(enemy.position, Enemy::RADIUS) {
                // Where enemies overlap, two threads can find the same bullet. `release` is true for
                // exactly one of them, and the view keeps `bullet` valid for both.
                if let Some(bullet) = bullets.get(candidate)
                    && bullet.position.distance_squared(enemy.position) < Enemy::RADIUS.powi(2)
                    && self.bullets.release(candidate)
                {
                    hits += 1;
                    let spark = Spark::new(bullet.position, 22.0, None, &mut rng);
                    let _ = self.sparks.spawn_for(Spark::LIFESPAN, |new| *new = spark);
                }
            }

            if hits > enemy.health {
                spawner.release(handle);
                let _ = self.sparks.spawn_batch_for(8 * hits, |_, _, spark| {
                    *spark = Spark::new(enemy.position, 70.0, None, &mut rng);
                    Spark::LIFESPAN
                });
            } else {
                enemy.health -= hits;
            }
            hits
        });
        self.hit += hits.sum::<usize>();
    }

    /// No view is open now, so everything that ended in this frame can be reused in the next.
    fn collect(&mut self) {
        self.bullets.collect();
        self.enemies.collect();
        self.sparks.collect();
    }

    /// Checks that no bullet was lost, or ended twice.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let live = self.bullets.pin().iter().count();
        let balanced = self.fired == self.hit + self.expired + live;
        balanced
            .then_some(())
            .ok_or("fired is not hit + expired + live")
    }
}

impl fmt::Display for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bullets = self.bullets.stats();
        writeln!(f, "bullets  {bullets}")?;
        writeln!(f, "sparks   {}", self.sparks.stats())?;
        writeln!(f, "enemies  {}", self.enemies.stats())?;
        write!(
            f,
            "fired {} = hit {} + expired {} + live {}",
            self.fired, self.hit, self.expired, bullets.live,
        )
    }
}
