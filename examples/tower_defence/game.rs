//! The game: five pools, and one frame of them.

use std::time::Duration;

use bandolier::{Builder, Error, Handle, Pool, Spawner};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::field::{self, BASE, DECALS, DT, Grid, Point, VOICES};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct Enemy {
    at: Point,
    health: i32,
    size: u8,
}

#[derive(Default, Serialize, Deserialize)]
struct Bullet {
    at: Point,
    aim: Point,
    target: Option<Handle<Enemy>>,
    kind: u8,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Attack;

/// An enemy attacks once a second. The pieces of one fall apart after four.
fn spawn_enemy(enemies: &Spawner<Enemy, Attack>, at: Point, size: u8) -> Result<(), Error> {
    let health = 6 * i32::from(size);
    let init = |enemy: &mut Enemy| *enemy = Enemy { at, health, size };
    let enemy = match size {
        3 => enemies.spawn(init),
        _ => enemies.spawn_for(4 * SECOND, init),
    }?;
    enemies.invoke_repeating(enemy, SECOND, SECOND, Attack)?;
    Ok(())
}

fn pool<T, E>(salt: u32, lockstep: bool) -> Builder<T, E>
where
    T: Default + Send + 'static,
    E: Clone + PartialEq + Send + Sync + 'static,
{
    match lockstep {
        true => Builder::new(T::default).deterministic(salt),
        false => Builder::new(T::default),
    }
}

#[derive(Serialize, Deserialize)]
pub struct Game {
    enemies: Pool<Enemy, Attack>,
    bullets: Pool<Bullet>,
    pickups: Pool<Point>,
    decals: Pool<Point>,
    voices: Pool<Point>,
    #[serde(skip)]
    grid: Grid<Handle<Enemy>>,
    wave: u64,
    frame: u64,
    pub score: u64,
    pub hurt: u64,
}

impl Game {
    /// `wave` enemies come in each frame.
    pub fn new(wave: u64, lockstep: bool) -> Result<Self, Error> {
        let capped = |salt, most| pool(salt, lockstep).max_live(most).replace_oldest();
        Ok(Self {
            enemies: pool(1, lockstep).build()?,
            bullets: pool(2, lockstep).build()?,
            pickups: pool(3, lockstep).build()?,
            decals: capped(4, DECALS).build()?,
            voices: capped(5, VOICES).build()?,
            grid: Grid::default(),
            wave,
            frame: 0,
            score: 0,
            hurt: 0,
        })
    }

    /// The parallel passes decide, and what they decide is done in order. So any number of workers
    /// play the same game.
    pub fn step(&mut self) -> Result<(), Error> {
        let (enemies, bullets) = (self.enemies.spawner(), self.bullets.spawner());
        let (dt, voices) = (enemies.until_frame(60), &self.voices);
        self.frame += 1;
        self.bullets.advance(dt);
        for pool in [&self.pickups, &self.decals, voices] {
            pool.advance(dt);
        }
        self.enemies.advance_with(dt, |enemy, due| {
            if due.event().is_some() && enemy.at.is_within(100.0, BASE) {
                self.hurt += 1;
                _ = voices.insert_for(SECOND * 3 / 20, enemy.at);
            }
        });
        for n in 0..self.wave {
            spawn_enemy(&enemies, Point::scattered(self.frame << 20 | n), 3)?;
        }
        let mut view = self.enemies.pin_mut();
        view.par_iter_mut().for_each(|(handle, enemy)| {
            let speed = 20.0 * enemies.time_scale(handle).unwrap_or(1.0);
            enemy.at = enemy.at.towards(BASE, speed * DT);
        });
        self.grid.refill(view.iter().map(|(h, it)| (h, it.at)));

        // Towers fire, and bullets home in.
        let shots = (0..6 * self.wave).into_par_iter().filter_map(|n| {
            let at = Point::scattered((self.frame % 200) << 40 | n);
            let (enemy, aim) = self.grid.near(at, 30.0).next()?;
            Some(Bullet {
                at,
                aim,
                target: Some(enemy),
                kind: n as u8 % 8,
            })
        });
        for bullet in shots.collect::<Vec<_>>() {
            bullets.insert_for(SECOND, bullet)?;
        }
        let mut flying = self.bullets.pin_mut();
        let hits = flying.par_iter_mut().filter_map(|(handle, bullet)| {
            let target = bullet.target.and_then(|enemy| view.get(enemy));
            bullet.aim = target.map_or(bullet.aim, |enemy| enemy.at);
            bullet.at = bullet.at.towards(bullet.aim, 40.0 * DT);
            let is_hit = target.is_some() && bullet.at.is_within(1.0, bullet.aim);
            is_hit.then_some((handle, bullet.at, bullet.kind))
        });
        for (bullet, at, kind) in hits.collect::<Vec<_>>() {
            bullets.release(bullet);
            for (handle, _) in self.grid.near(at, 6.0) {
                let Some(enemy) = view.get_mut(handle) else {
                    continue;
                };
                enemy.health -= 3;
                // One kind of bullet freezes, and one slows.
                if kind < 2 {
                    enemies.set_time_scale_for(handle, 0.5 * f32::from(kind), SECOND / 2)?;
                }
            }
        }

        // The dead split in two, and leave loot.
        let dead = view.par_iter().filter(|(_, enemy)| enemy.health <= 0);
        for (enemy, &Enemy { at, size, .. }) in dead.collect::<Vec<_>>() {
            enemies.release(enemy);
            for side in [-3.0, 3.0].into_iter().filter(|_| size > 1) {
                spawn_enemy(&enemies, Point(at.0 + side, at.1), size - 1)?;
            }
            self.pickups.insert_for(3 * SECOND, at)?;
            self.decals.insert_for(20 * SECOND, at)?;
            voices.insert_for(SECOND * 3 / 5, at)?;
            self.score += 1;
        }
        self.score += self.pickups.retain(|_, at| !at.is_within(100.0, BASE)) as u64;
        Ok(())
    }

    pub fn paint(&self, picture: &mut Vec<Point>) {
        picture.extend(self.enemies.pin().iter().map(|(_, enemy)| enemy.at));
        picture.extend(self.bullets.pin().iter().map(|(_, bullet)| bullet.at));
        for pool in [&self.pickups, &self.decals] {
            picture.extend(pool.pin().iter().map(|(_, &at)| at));
        }
    }

    pub fn checksum(&self) -> u64 {
        let (mut picture, enemies) = (Vec::new(), self.enemies.pin());
        self.paint(&mut picture);
        let health = enemies.iter().map(|(_, enemy)| enemy.health as u64);
        field::checksum(&picture, health.chain([self.score, self.hurt]))
    }

    /// How many enemies, bullets, pickups, decals and voices there are.
    pub fn census(&self) -> [usize; 5] {
        let [pickups, decals, voices] =
            [&self.pickups, &self.decals, &self.voices].map(|it| it.len());
        [
            self.enemies.len(),
            self.bullets.len(),
            pickups,
            decals,
            voices,
        ]
    }
}
