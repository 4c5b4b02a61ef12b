//! The shooter: four deterministic pools on one timeline. It knows nothing of ggrs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use bandolier::{Builder, EndReason, Error, Handle, Pool, Snapshot, Timeline};
use rayon::prelude::*;
use serde::Serialize;

pub const PLAYERS: usize = 2;
pub const MAX_SPARKS: usize = 6;
pub const MAX_ENEMIES: usize = 60;
const FRAMES_PER_SECOND: u32 = 60;
const WIDTH: i32 = 400;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// What a player does in one frame: the low bits steer, and the next one fires.
pub type Input = u8;
const LEFT: Input = 1;
const RIGHT: Input = 2;
const FIRE: Input = 4;

/// Whole numbers, so that every machine gets the same results.
#[derive(Clone, Copy, Default, Serialize)]
struct Body {
    x: i32,
    y: i32,
}

#[derive(Clone, Default, Serialize)]
struct Ship {
    x: i32,
    score: u32,
    is_reloading: bool,
}

#[derive(Clone, Serialize)]
struct Bullet {
    body: Body,
    shooter: Handle<Ship>,
}

#[derive(Clone, Default, Serialize)]
struct Enemy {
    body: Body,
    speed: i32,
}

#[derive(Clone, PartialEq, Serialize)]
struct Reloaded;

#[derive(Clone, PartialEq, Serialize)]
struct Turn;

pub struct Game {
    ships: Pool<Ship, Reloaded>,
    bullets: Pool<Bullet>,
    enemies: Pool<Enemy, Turn>,
    sparks: Pool<Body>,
    timeline: Timeline,
    players: [Handle<Ship>; PLAYERS],
    /// The seed of the next frame's random numbers.
    seed: u64,
}

/// All of a game that changes.
#[derive(Serialize)]
pub struct Saved {
    ships: Snapshot<Ship, Reloaded>,
    bullets: Snapshot<Bullet>,
    enemies: Snapshot<Enemy, Turn>,
    sparks: Snapshot<Body>,
    seed: u64,
}

impl Saved {
    /// Equal histories serialise to equal bytes, so this covers every handle and timer too.
    pub fn checksum(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let bytes = rmp_serde::to_vec(self).expect("a whole snapshot serialises");
        bytes.hash(&mut hasher);
        hasher.finish()
    }
}

impl Game {
    pub fn new() -> Result<Self, Error> {
        let sparks = Pool::builder(Body::default)
            .deterministic(1)
            .max_live(MAX_SPARKS)
            .replace_oldest()
            .build()?;
        let sparkler = sparks.spawner();
        let enemies = Builder::new(Enemy::default)
            .deterministic(2)
            .max_live(MAX_ENEMIES)
            .on_release(move |enemy, end| {
                if end.reason() == EndReason::Released {
                    // It fails only once the game is being dropped.
                    let _ = sparkler.spawn_for(ms(320), |spark| *spark = enemy.body);
                }
            })
            .build()?;
        let bullets = Builder::by_value().deterministic(3).build()?;
        let ships = Builder::new(Ship::default).deterministic(4).build()?;
        let join = |x| {
            ships.insert(Ship {
                x,
                ..Ship::default()
            })
        };
        let players = [join(WIDTH / 3)?, join(2 * WIDTH / 3)?];

        let mut timeline = Timeline::new();
        timeline.add(&ships);
        timeline.add(&bullets);
        timeline.add(&enemies);
        timeline.add(&sparks);
        Ok(Self {
            ships,
            bullets,
            enemies,
            sparks,
            timeline,
            players,
            seed: 1,
        })
    }

    pub fn save(&mut self) -> Result<Saved, Error> {
        Ok(Saved {
            ships: self.ships.snapshot()?,
            bullets: self.bullets.snapshot()?,
            enemies: self.enemies.snapshot()?,
            sparks: self.sparks.snapshot()?,
            seed: self.seed,
        })
    }

    /// The timeline, and the spawner in the enemies' hook, go on working.
    pub fn load(&mut self, saved: &Saved) -> Result<(), Error> {
        self.ships.restore(&saved.ships)?;
        self.bullets.restore(&saved.bullets)?;
        self.enemies.restore(&saved.enemies)?;
        self.sparks.restore(&saved.sparks)?;
        self.seed = saved.seed;
        Ok(())
    }

    pub fn play(&mut self, inputs: [Input; PLAYERS]) -> Result<(), Error> {
        // This comes first, so that the enemies hit in one frame are saved with their hook still owed.
        self.enemies.collect();
        self.send_in_an_enemy()?;
        for (player, input) in self.players.into_iter().zip(inputs) {
            self.steer(player, input)?;
        }
        self.fly();
        self.collide()?;

        // The step follows from the clock, so it is rolled back with that.
        let dt = self.ships.until_frame(FRAMES_PER_SECOND);
        self.timeline.advance(dt, |step| {
            step.fire_mut(&mut self.ships, |ship, _| ship.is_reloading = false);
            step.fire_mut(&mut self.enemies, |enemy, _| enemy.speed = -enemy.speed);
        });
        Ok(())
    }

    pub fn scores(&self) -> [u32; PLAYERS] {
        let ships = self.ships.pin();
        self.players
            .map(|player| ships.get(player).map_or(0, |ship| ship.score))
    }

    pub fn enemies(&self) -> usize {
        self.enemies.len()
    }

    pub fn sparks(&self) -> usize {
        self.sparks.len()
    }

    fn send_in_an_enemy(&mut self) -> Result<(), Error> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let body = Body {
            x: rng.i32(0..WIDTH),
            y: rng.i32(50..300),
        };
        let (speed, beat) = (rng.i32(-3..=3), ms(rng.u64(80..480)));
        self.seed = rng.u64(..);
        let arrive = |it: &mut Enemy| *it = Enemy { body, speed };
        let enemy = match self.enemies.spawn_for(ms(3200), arrive) {
            Err(Error::Exhausted) => return Ok(()),
            spawned => spawned?,
        };
        self.enemies.invoke_repeating(enemy, beat, beat, Turn)?;
        Ok(())
    }

    fn steer(&mut self, player: Handle<Ship>, input: Input) -> Result<(), Error> {
        let mut ships = self.ships.pin_mut();
        let ship = ships.get_mut(player).ok_or(Error::Stale)?;
        ship.x += 5 * (i32::from(input & RIGHT != 0) - i32::from(input & LEFT != 0));
        ship.x = ship.x.clamp(0, WIDTH);
        if input & FIRE == 0 || ship.is_reloading {
            return Ok(());
        }
        ship.is_reloading = true;
        for spread in -5..=5 {
            let body = Body {
                x: ship.x + 12 * spread,
                y: 0,
            };
            self.bullets.insert_for(
                ms(1000),
                Bullet {
                    body,
                    shooter: player,
                },
            )?;
        }
        drop(ships);
        self.ships.invoke(player, ms(50), Reloaded)?;
        Ok(())
    }

    /// A parallel pass that only writes objects needs no care.
    fn fly(&mut self) {
        (self.bullets.pin_mut().par_iter_mut()).for_each(|(_, it)| it.body.y += 6);
        (self.enemies.pin_mut().par_iter_mut()).for_each(|(_, it)| it.body.x += it.speed);
    }

    /// The workers decide, and one thread acts. `collect` keeps the order of iteration, however the
    /// pass was split.
    fn collide(&mut self) -> Result<(), Error> {
        let (bullets, enemies) = (self.bullets.pin(), self.enemies.pin());
        let first_hit = |(handle, bullet): (Handle<Bullet>, &Bullet)| {
            let Body { x, y } = bullet.body;
            let is_near = |it: &Body| (it.x - x).abs() < 4 && (it.y - y).abs() < 4;
            let (victim, enemy) = enemies.iter().find(|(_, it)| is_near(&it.body))?;
            Some((handle, bullet.shooter, victim, enemy.body))
        };
        let hits: Vec<_> = bullets.par_iter().filter_map(first_hit).collect();
        drop((bullets, enemies));

        for (bullet, shooter, victim, place) in hits {
            self.bullets.release(bullet);
            self.sparks.spawn_for(ms(30), |spark| *spark = place)?;
            if self.enemies.release(victim)
                && let Some(ship) = self.ships.pin_mut().get_mut(shooter)
            {
                ship.score += 1;
            }
            // A hit halves the time that the gun takes to reload, for a while.
            self.ships.set_time_scale_for(shooter, 2.0, ms(100))?;
        }
        Ok(())
    }
}
