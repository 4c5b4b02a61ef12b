//! `rollback`: save a container's objects and timers, and go back to what was saved.

use std::hint::black_box;
use std::time::Duration;

use crate::clock::timed;
use crate::contender::Trial;
use crate::object::Object;

/// A container of objects with lifespans, and one saved state.
pub trait Rewind {
    /// Adds an object.
    fn spawn(&mut self, object: Object, lifespan: Duration);
    /// Moves the clock, and removes the objects whose time is up.
    fn advance(&mut self, dt: Duration);
    /// Overwrites the saved state.
    fn save(&mut self);
    /// Goes back to the saved state.
    fn load(&mut self);
    /// The sum of the live objects' ids.
    fn checksum(&self) -> u64;
}

/// Lifespans are spread evenly over this, in no order.
const LONGEST: Duration = Duration::from_secs(4);

/// Fills `game` with `live` objects, and times one save and one load a step.
pub fn trial(mut game: Box<dyn Rewind>, live: usize) -> Trial {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut early = 0;
    for id in 0..live as u32 {
        let lifespan = LONGEST.mul_f64(rng.f64()) + Duration::from_nanos(1);
        game.spawn(Object::new(id), lifespan);
        early += u64::from(id) * u64::from(lifespan <= LONGEST / 2);
    }
    game.advance(Duration::ZERO);
    let all = (0..live as u64).sum::<u64>();
    Box::new(move |steps| {
        let game = black_box(&mut *game);
        let mut elapsed = Duration::ZERO;
        timed(&mut elapsed, || {
            for _ in 0..steps {
                game.save();
                game.load();
            }
        });
        game.advance(LONGEST / 2);
        assert_eq!(game.checksum(), all - early, "the timers");
        game.load();
        assert_eq!(game.checksum(), all, "the objects");
        elapsed
    })
}
