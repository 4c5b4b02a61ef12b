//! Unity's generic object pooler: a singleton with a `willGrow` switch.
//!
//! A gun fires every 0.05 s and a bullet lives 2 s, so it takes forty bullets to miss no shot. With
//! the switch off the gun makes do with twenty. Switched on, the pool grows to forty and stays there,
//! and the bullets that it grew are still reused after it is switched off again.

use std::sync::OnceLock;
use std::time::Duration;

use bandolier::{Builder, Error, Growth, Pool, Spawner, Timeline};

const FIRE_TIME: Duration = Duration::from_millis(50);
const LIFESPAN: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Bullet {
    y: f32,
}

#[derive(Clone, PartialEq)]
struct Fire;

/// `ObjectPooler.current`. Any code on any thread can spawn through it, while the game loop owns the
/// pool itself, and with it the right to move the bullets.
static BULLETS: OnceLock<Spawner<Bullet>> = OnceLock::new();

fn current() -> &'static Spawner<Bullet> {
    BULLETS.get().expect("the pool is built before any script")
}

/// A script that knows only the singleton. Returns whether there was a bullet to fire.
fn fire() -> bool {
    let shot = current().spawn_for(LIFESPAN, |bullet| bullet.y = 0.0);
    shot.is_ok()
}

/// The tick box in the inspector.
fn set_will_grow(will_grow: bool) -> Result<(), Error> {
    current().set_growth(match will_grow {
        true => Growth::Step(1),
        false => Growth::Off,
    })
}

/// Four seconds of play.
#[derive(Debug, PartialEq)]
pub(crate) struct Round {
    pub(crate) will_grow: bool,
    pub(crate) fired: u32,
    pub(crate) skipped: u32,
    pub(crate) bullets: usize,
}

/// Plays with the switch off, on, and off again. It sets the singleton, so it runs once in a process.
pub(crate) fn play() -> Result<Vec<Round>, Error> {
    // Awake(). Growth can be switched off only in a pool that has a `max`, however generous.
    let mut bullets = Pool::builder(Bullet::default)
        .prewarm(20)
        .max(10_000)
        .build()?;
    BULLETS.set(bullets.spawner()).expect("there is one pooler");

    // Start(): InvokeRepeating("Fire", 0.05f, 0.05f).
    let guns = Builder::<(), Fire>::new(|| ()).build()?;
    let gun = guns.spawn(|()| {})?;
    guns.invoke_repeating(gun, FIRE_TIME, FIRE_TIME, Fire)?;

    let mut timeline = Timeline::new();
    timeline.add(&guns);
    timeline.add(&bullets);

    let mut rounds = Vec::new();
    for will_grow in [false, true, false] {
        set_will_grow(will_grow)?;
        let (mut fired, mut skipped) = (0, 0);
        let end = guns.now() + Duration::from_secs(4);
        while guns.now() < end {
            let dt = guns.until_frame(60);
            timeline.advance(dt, |step| {
                // Bullets go first, so one that expires at the very moment of a shot is free for it.
                step.fire(&bullets, |_, _| {});
                step.fire(&guns, |(), _| match fire() {
                    true => fired += 1,
                    false => skipped += 1,
                });
            });

            // Update(), for every active bullet.
            for (_, bullet) in &mut bullets.pin_mut() {
                bullet.y += 5.0 * dt.as_secs_f32();
            }
        }
        rounds.push(Round {
            will_grow,
            fired,
            skipped,
            bullets: bullets.stats().capacity,
        });
    }
    Ok(rounds)
}

fn main() -> Result<(), Error> {
    for round in play()? {
        println!(
            "willGrow = {:5}  fired {}, skipped {:2}, {} bullets exist",
            round.will_grow, round.fired, round.skipped, round.bullets,
        );
    }
    Ok(())
}
