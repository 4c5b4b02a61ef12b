//! A bullets game for `wasm32-unknown-unknown`. The host owns the frame loop and passes time in, as
//! a page does from `requestAnimationFrame`. `run.mjs` is that host, and checks every frame.

mod workers;

use std::cell::RefCell;
use std::time::Duration;

use bandolier::{Budget, Builder, Handle, Pool};

const WALL: u32 = 1000;
const LIFESPAN: Duration = Duration::from_secs(1);
const BOOST_PERIOD: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Bullet {
    x: u32,
    /// Units per frame.
    speed: u32,
}

#[derive(Clone, PartialEq)]
struct Boost;

thread_local! {
    static BULLETS: RefCell<Option<Pool<Bullet, Boost>>> = const { RefCell::new(None) };
}

fn with_bullets<R>(f: impl FnOnce(&mut Pool<Bullet, Boost>) -> R) -> R {
    BULLETS.with_borrow_mut(|pool| f(pool.as_mut().expect("call `start` first")))
}

/// Starts a game with at most `max` bullets in the air, or any number if that is 0.
#[unsafe(no_mangle)]
pub extern "C" fn start(max: usize) {
    let mut builder = Builder::new(Bullet::default);
    if max != 0 {
        builder = builder.max_live(max);
    }
    BULLETS.set(Some(builder.build().expect("the settings are valid")));
}

/// Fires a bullet and returns its handle, or 0 if the game is at its limit.
#[unsafe(no_mangle)]
pub extern "C" fn fire(speed: u32) -> u64 {
    with_bullets(|pool| {
        let bullet = pool
            .spawn_for(LIFESPAN, |bullet| *bullet = Bullet { x: 0, speed })
            .ok()?;
        pool.invoke_repeating(bullet, BOOST_PERIOD, BOOST_PERIOD, Boost)
            .expect("it is live");
        Some(bullet.to_bits())
    })
    .unwrap_or(0)
}

/// Runs a frame of `micros`, and returns how many bullets hit the wall or expired in it.
#[unsafe(no_mangle)]
pub extern "C" fn frame(micros: u64) -> usize {
    with_bullets(|pool| {
        let spawner = pool.spawner();
        for (handle, bullet) in pool.pin_mut().iter_mut() {
            bullet.x += bullet.speed;
            if bullet.x >= WALL {
                spawner.release(handle);
            }
        }
        pool.advance_mut(Duration::from_micros(micros), |bullet, due| {
            if let Some(Boost) = due.event() {
                bullet.speed += 1;
            }
        });
        pool.collect_within(Budget::objects(100)) + pool.collect()
    })
}

/// Returns a bullet's position, or -1 if the handle is not live.
#[unsafe(no_mangle)]
pub extern "C" fn position(handle: u64) -> i32 {
    with_bullets(|pool| Some(pool.pin().get(Handle::from_bits(handle)?)?.x as i32)).unwrap_or(-1)
}

/// Returns the number of live bullets.
#[unsafe(no_mangle)]
pub extern "C" fn live() -> usize {
    with_bullets(|pool| pool.stats().live)
}

/// Asks for the system clock, which this target does not have, and so traps. That shows that the
/// other calls would trap too if they read it.
#[unsafe(no_mangle)]
pub extern "C" fn collect_by_the_clock() -> usize {
    with_bullets(|pool| {
        pool.release_all();
        pool.collect_within(Budget::time(Duration::from_millis(1)))
    })
}
