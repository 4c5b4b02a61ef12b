//! Two guns and a mover share one pool, in parallel, on Bevy's multithreaded executor.
//!
//! The game runs at full speed, in slow motion and paused. It fails unless every bullet is
//! accounted for. Run it with `cargo run -p bevy_bandolier --example headless`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bevy_app::{App, TaskPoolPlugin, Update};
use bevy_bandolier::bandolier::Builder;
use bevy_bandolier::{Expired, Invoked, ObjectPool, PoolPlugin, PoolSpawner};
use bevy_ecs::prelude::*;
use bevy_time::{Time, TimePlugin, TimeUpdateStrategy, Virtual};

const WALL: f32 = 100.0;

#[derive(Default)]
struct Bullet {
    x: f32,
    speed: f32,
}

/// Some bullets are duds, which start slowly and fizzle out early.
#[derive(Clone, PartialEq)]
struct Fizzle;

type Bullets = ObjectPool<Bullet, Fizzle>;
type Spawner = PoolSpawner<Bullet, Fizzle>;

/// Atomic, so that keeping score does not make the systems conflict.
#[derive(Resource, Default)]
struct Score {
    fired: AtomicUsize,
    hit: AtomicUsize,
    fizzled: AtomicUsize,
    expired: AtomicUsize,
}

fn gun<const SPEED: u16>(spawner: Res<Spawner>, time: Res<Time>, score: Res<Score>) -> Result {
    let shots = 10 * time.delta().as_millis() as usize;
    for shot in 0..shots {
        let bullet = spawner.spawn_for(Duration::from_millis(800), |bullet| {
            *bullet = Bullet {
                x: 0.0,
                speed: SPEED.into(),
            };
        })?;
        if shot % 10 == 0 {
            spawner.invoke(bullet, Duration::from_millis(200), Fizzle)?;
            spawner.set_time_scale_for(bullet, 0.5, Duration::from_millis(100))?;
        }
    }
    score.fired.fetch_add(shots, Relaxed);
    Ok(())
}

fn fly(mut bullets: ResMut<Bullets>, spawner: Res<Spawner>, time: Res<Time>, score: Res<Score>) {
    for (handle, bullet) in bullets.pin_mut().iter_mut() {
        let scale = spawner.time_scale(handle).unwrap_or(0.0);
        bullet.x += bullet.speed * scale * time.delta_secs();
        if bullet.x > WALL && spawner.release(handle) {
            score.hit.fetch_add(1, Relaxed);
        }
    }
}

fn fizzle(
    mut due: MessageReader<Invoked<Bullet, Fizzle>>,
    spawner: Res<Spawner>,
    score: Res<Score>,
) {
    let fizzled = due.read().filter(|due| spawner.release(due.handle)).count();
    score.fizzled.fetch_add(fizzled, Relaxed);
}

fn count_expired(mut expired: MessageReader<Expired<Bullet>>, score: Res<Score>) {
    score.expired.fetch_add(expired.read().count(), Relaxed);
}

fn main() -> Result {
    let pool = Builder::<Bullet, Fizzle>::new(Bullet::default)
        .prewarm(10_000)
        .build()?;
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, PoolPlugin::new(pool)))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            16,
        )))
        .init_resource::<Score>()
        .add_systems(Update, (gun::<50>, gun::<200>, fly, fizzle, count_expired));

    for (phase, speed) in [("full speed", 1.0), ("slow motion", 0.25), ("paused", 0.0)] {
        app.world_mut()
            .resource_mut::<Time<Virtual>>()
            .set_relative_speed(speed);
        for _ in 0..120 {
            app.update();
        }

        let (bullets, score) = (
            app.world().resource::<Bullets>(),
            app.world().resource::<Score>(),
        );
        let [fired, hit, fizzled, expired] =
            [&score.fired, &score.hit, &score.fizzled, &score.expired].map(|n| n.load(Relaxed));
        let (now, live) = (bullets.now(), bullets.stats().live);
        println!(
            "{phase:>11}, to {now:.2?}: fired {fired} = hit {hit} + fizzled {fizzled} \
             + expired {expired} + live {live}"
        );
        assert_eq!(fired, hit + fizzled + expired + live);
    }
    Ok(())
}
