//! `systems`, `after-burst` and `tick`: loops over every live object.

use std::hint::black_box;
use std::time::Duration;

use super::inputs;
use crate::clock::timed;
use crate::contender::Trial;
use crate::object::Object;

/// A container whose objects can all be moved.
pub trait Field {
    /// Calls [`Object::fly`] on every live object.
    fn fly_all(&mut self);

    /// The sum of [`Object::moves`] over the live objects.
    fn total_moves(&self) -> u64;
}

/// A container with four systems, each a loop of its own.
pub trait Systems: Field {
    /// Moves every object, makes every object older, sums their phases, and lists the handles of
    /// those in phase 0. Returns that sum and the length of that list.
    fn run_systems(&mut self) -> (u64, usize);
}

/// A container is filled with `slots` objects, and all but `live` of them are then removed.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    /// The objects added. Their ids count up from 0.
    pub slots: usize,
    /// The objects left.
    pub live: usize,
}

impl Occupancy {
    /// Given the handles in the order of their ids, returns those that the caller must remove: the
    /// same random choice for every contender.
    pub fn doomed<H>(self, mut handles: Vec<H>) -> Vec<H> {
        inputs::shuffle(&mut handles);
        handles.split_off(self.live)
    }

    /// What [`Systems::run_systems`] must return, for each age of the objects.
    fn results_by_age(self) -> Vec<(u64, usize)> {
        let mut ids: Vec<u32> = (0..self.slots as u32).collect();
        inputs::shuffle(&mut ids);
        let results = |age| {
            let phases = ids[..self.live]
                .iter()
                .map(|id| (id + age) % Object::PHASES);
            (
                phases.clone().map(u64::from).sum(),
                phases.filter(|&phase| phase == 0).count(),
            )
        };
        (0..Object::PHASES).map(results).collect()
    }
}

fn check_moves(field: &dyn Field, passes: u64, live: usize) {
    assert_eq!(
        field.total_moves(),
        passes.min(1 << 24) * live as u64,
        "moves"
    );
}

/// Times one pass a step over `field`, which holds `live` objects.
pub fn pass_trial(mut field: Box<dyn Field>, live: usize) -> Trial {
    let mut passes = 0;
    Box::new(move |steps| {
        let field = black_box(&mut *field);
        let mut elapsed = Duration::ZERO;
        timed(&mut elapsed, || (0..steps).for_each(|_| field.fly_all()));
        passes += steps;
        check_moves(field, passes, live);
        elapsed
    })
}

/// Times the four systems once a step.
pub fn systems_trial(mut world: Box<dyn Systems>, occupancy: Occupancy) -> Trial {
    let expected = occupancy.results_by_age();
    let mut passes = 0;
    Box::new(move |steps| {
        let world = black_box(&mut *world);
        let mut elapsed = Duration::ZERO;
        timed(&mut elapsed, || {
            for _ in 0..steps {
                passes += 1;
                assert_eq!(
                    world.run_systems(),
                    expected[passes % expected.len()],
                    "phases"
                );
            }
        });
        check_moves(world, passes as u64, occupancy.live);
        elapsed
    })
}
