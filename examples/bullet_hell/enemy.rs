//! Enemies, and the loader thread that sends them in.

use std::f32::consts::TAU;
use std::thread;
use std::time::Duration;

use bandolier::{Error, Handle, Spawner};
use fastrand::Rng;
use glam::Vec2;

/// Enemies enter on this ellipse, and are gone if they reach it again.
const HORIZON: Vec2 = Vec2::new(860.0, 520.0);

#[derive(Default)]
pub(crate) struct Enemy {
    pub(crate) position: Vec2,
    pub(crate) velocity: Vec2,
    /// Hits that it can still take.
    pub(crate) health: usize,
}

impl Enemy {
    pub(crate) const RADIUS: f32 = 8.0;
    /// The most that are in play at once.
    pub(crate) const MAX: usize = 32;

    pub(crate) fn has_left(&self) -> bool {
        (self.position / HORIZON).length_squared() > 1.01
    }
}

/// Sends in one enemy, with up to `health`.
pub(crate) fn load(
    enemies: &Spawner<Enemy>,
    health: usize,
    rng: &mut Rng,
) -> Result<Handle<Enemy>, Error> {
    // A lease is a deferred spawn. However long it takes to set the enemy up, no frame sees it
    // half made, and no frame waits for it.
    let mut enemy = enemies.acquire()?;
    enemy.position = Vec2::from_angle(TAU * rng.f32()) * HORIZON;
    let heading = Vec2::from_angle(rng.f32() - 0.5).rotate(-enemy.position.normalize());
    enemy.velocity = heading * (70.0 + 90.0 * rng.f32());
    enemy.health = rng.usize(health / 4..=health);
    Ok(enemy.publish())
}

/// Keeps the pool at its limit until it is closed, and returns how many enemies that took.
///
/// The thread knows nothing of frames. Its spawner works even while the game has the pool mutably.
pub(crate) fn keep_loading(enemies: &Spawner<Enemy>, health: usize) -> Result<u64, Error> {
    let mut rng = Rng::with_seed(1);
    let mut loaded = 0;
    loop {
        match load(enemies, health, &mut rng) {
            Ok(_) => loaded += 1,
            Err(Error::Exhausted) => thread::sleep(Duration::from_millis(2)),
            Err(Error::Closed) => return Ok(loaded),
            Err(error) => return Err(error),
        }
    }
}
