//! Unity's first pooling lesson: twenty bullets, and a gun that would like forty.
//!
//! The gun fires every 0.05 s and a bullet lives 2 s. When all twenty are in the air the shot is
//! skipped, so half of the shots are fired and no bullet is created after the start.

use std::time::Duration;

use bandolier::{Builder, Error, Pool, Timeline};

const POOLED_AMOUNT: usize = 20;
const FIRE_TIME: Duration = Duration::from_millis(50);
const LIFESPAN: Duration = Duration::from_secs(2);
const SPEED: f32 = 5.0;

#[derive(Default)]
struct Bullet {
    y: f32,
}

#[derive(Default)]
struct Gun {
    y: f32,
}

/// Unity invokes a method by name. Here an invoke carries a value of your own type.
#[derive(Clone, PartialEq)]
struct Fire;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Report {
    pub(crate) fired: u32,
    pub(crate) skipped: u32,
    pub(crate) created: usize,
}

/// Plays ten seconds at `rate` frames a second, which makes no difference to the report.
pub(crate) fn play(rate: u32) -> Result<Report, Error> {
    // Start(): instantiate twenty inactive bullets, and InvokeRepeating("Fire", 0.05f, 0.05f).
    let mut bullets = Pool::builder(Bullet::default)
        .prewarm(POOLED_AMOUNT)
        .max(POOLED_AMOUNT)
        .build()?;
    let guns = Builder::<Gun, Fire>::new(Gun::default).build()?;
    let gun = guns.spawn(|gun| gun.y = -4.0)?;
    guns.invoke_repeating(gun, FIRE_TIME, FIRE_TIME, Fire)?;

    // Each pool has its own clock. The timeline moves them together.
    let mut timeline = Timeline::new();
    timeline.add(&guns);
    timeline.add(&bullets);

    let mut report = Report::default();
    while guns.now() < Duration::from_secs(10) {
        let dt = guns.until_frame(rate);
        timeline.advance(dt, |step| {
            // Destroy(). There is no OnDisable to write: a bullet's timers end with it.
            step.fire(&bullets, |_, _| {});

            // Fire(): find an inactive bullet, place it, SetActive(true) and Invoke("Destroy", 2f).
            step.fire(&guns, |gun, _| {
                match bullets.spawn_for(LIFESPAN, |bullet| bullet.y = gun.y) {
                    Ok(_) => report.fired += 1,
                    Err(_) => report.skipped += 1,
                }
            });
        });

        // Update(), for every active bullet.
        for (_, bullet) in &mut bullets.pin_mut() {
            bullet.y += SPEED * dt.as_secs_f32();
        }
    }
    report.created = bullets.stats().capacity;
    Ok(report)
}

fn main() -> Result<(), Error> {
    let report = play(60)?;
    println!(
        "In 10 s the gun fired {} shots and skipped {}, with {} bullets.",
        report.fired, report.skipped, report.created,
    );
    Ok(())
}
