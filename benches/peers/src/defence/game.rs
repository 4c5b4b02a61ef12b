//! The game on a dense map, vectors and countdown fields. It is deterministic as it is.

use std::collections::VecDeque;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use slotmap::{DefaultKey as Key, DenseSlotMap};

use super::field::{self, BASE, DECALS, DT, Grid, Point, VOICES};

#[derive(Serialize, Deserialize)]
struct Enemy {
    at: Point,
    health: i32,
    size: u8,
    rate: f32,
    until_attack: f32,
    until_thaw: f32,
    life: f32,
}

#[derive(Serialize, Deserialize)]
struct Bullet {
    at: Point,
    aim: Point,
    target: Key,
    kind: u8,
    life: f32,
}

fn enemy(at: Point, size: u8) -> Enemy {
    Enemy {
        at,
        health: 6 * i32::from(size),
        size,
        rate: 1.0,
        until_attack: 1.0,
        until_thaw: 0.0,
        life: if size < 3 { 4.0 } else { f32::MAX },
    }
}

/// Places, with the time that each has left.
type Fading = VecDeque<(Point, f32)>;

fn push_capped(queue: &mut Fading, most: usize, at: Point, life: f32) {
    if queue.len() == most {
        queue.pop_front();
    }
    queue.push_back((at, life));
}

#[derive(Default, Serialize, Deserialize)]
pub struct Game {
    enemies: DenseSlotMap<Key, Enemy>,
    bullets: Vec<Bullet>,
    pickups: Vec<(Point, f32)>,
    decals: Fading,
    voices: Fading,
    #[serde(skip)]
    grid: Grid<Key>,
    wave: u64,
    frame: u64,
    pub score: u64,
    pub hurt: u64,
}

impl Game {
    pub fn new(wave: u64) -> Self {
        Self {
            wave,
            ..Self::default()
        }
    }

    pub fn step(&mut self) {
        self.frame += 1;
        for queue in [&mut self.decals, &mut self.voices] {
            queue.retain_mut(|(_, life)| {
                *life -= DT;
                *life > 0.0
            });
        }
        for n in 0..self.wave {
            let at = Point::scattered(self.frame << 20 | n);
            self.enemies.insert(enemy(at, 3));
        }
        let enemies = self.enemies.values_as_mut_slice();
        let attacks = enemies.par_iter_mut().filter_map(|enemy| {
            enemy.until_thaw -= DT;
            if enemy.until_thaw <= 0.0 {
                enemy.rate = 1.0;
            }
            enemy.at = enemy.at.towards(BASE, 20.0 * DT * enemy.rate);
            enemy.life -= DT * enemy.rate;
            enemy.until_attack -= DT * enemy.rate;
            if enemy.until_attack > 0.0 {
                return None;
            }
            enemy.until_attack += 1.0;
            enemy.at.is_within(100.0, BASE).then_some(enemy.at)
        });
        for at in attacks.collect::<Vec<_>>() {
            self.hurt += 1;
            push_capped(&mut self.voices, VOICES, at, 0.15);
        }
        self.enemies.retain(|_, enemy| enemy.life > 0.0);
        let places = self.enemies.iter().map(|(key, enemy)| (key, enemy.at));
        self.grid.refill(places);

        let shots = (0..6 * self.wave).into_par_iter().filter_map(|n| {
            let at = Point::scattered((self.frame % 200) << 40 | n);
            let (target, aim) = self.grid.near(at, 30.0).next()?;
            Some(Bullet {
                at,
                aim,
                target,
                kind: n as u8 % 8,
                life: 1.0,
            })
        });
        self.bullets.par_extend(shots);
        let hits = self.bullets.par_iter_mut().filter_map(|bullet| {
            let target = self.enemies.get(bullet.target);
            bullet.aim = target.map_or(bullet.aim, |enemy| enemy.at);
            bullet.at = bullet.at.towards(bullet.aim, 40.0 * DT);
            bullet.life -= DT;
            (target.is_some() && bullet.at.is_within(1.0, bullet.aim)).then(|| {
                bullet.life = 0.0;
                (bullet.at, bullet.kind)
            })
        });
        for (at, kind) in hits.collect::<Vec<_>>() {
            for (key, _) in self.grid.near(at, 6.0) {
                let Some(enemy) = self.enemies.get_mut(key) else {
                    continue;
                };
                enemy.health -= 3;
                if kind < 2 {
                    (enemy.rate, enemy.until_thaw) = (0.5 * f32::from(kind), 0.5);
                }
            }
        }
        self.bullets.retain(|bullet| bullet.life > 0.0);

        let (keys, enemies) = self.enemies.as_slices();
        let dead = keys.par_iter().zip(enemies).filter(|it| it.1.health <= 0);
        for key in dead.map(|(&key, _)| key).collect::<Vec<_>>() {
            let Enemy { at, size, .. } = self.enemies.remove(key).unwrap();
            for side in [-3.0, 3.0].into_iter().filter(|_| size > 1) {
                let at = Point(at.0 + side, at.1);
                self.enemies.insert(enemy(at, size - 1));
            }
            self.pickups.push((at, 3.0));
            push_capped(&mut self.decals, DECALS, at, 20.0);
            push_capped(&mut self.voices, VOICES, at, 0.6);
            self.score += 1;
        }
        self.pickups.retain_mut(|(at, life)| {
            *life -= DT;
            let is_taken = at.is_within(100.0, BASE);
            self.score += u64::from(is_taken);
            !is_taken && *life > 0.0
        });
    }

    pub fn paint(&self, picture: &mut Vec<Point>) {
        picture.extend(self.enemies.values().map(|enemy| enemy.at));
        picture.extend(self.bullets.iter().map(|bullet| bullet.at));
        picture.extend(self.pickups.iter().chain(&self.decals).map(|it| it.0));
    }

    pub fn checksum(&self) -> u64 {
        let mut picture = Vec::new();
        self.paint(&mut picture);
        let health = self.enemies.values().map(|enemy| enemy.health as u64);
        field::checksum(&picture, health.chain([self.score, self.hurt]))
    }

    pub fn census(&self) -> [usize; 5] {
        [
            self.enemies.len(),
            self.bullets.len(),
            self.pickups.len(),
            self.decals.len(),
            self.voices.len(),
        ]
    }
}
