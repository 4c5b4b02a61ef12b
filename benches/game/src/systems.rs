//! Loops over every live object.

use std::hint::black_box;

use bandolier::{Handle, Pool};
use bandolier_harness::workload::iterate::{self, Field, Occupancy, Systems};
use bandolier_harness::{Object, Trial};

pub fn systems(occupancy: Occupancy) -> Trial {
    iterate::systems_trial(Box::new(World::thinned(occupancy)), occupancy)
}

pub fn after_burst(peak: usize, live: usize, scattered: bool) -> Trial {
    let survivors = if scattered { live } else { 0 };
    let world = World::thinned(Occupancy {
        slots: peak,
        live: survivors,
    });
    for id in survivors..live {
        world
            .pool
            .spawn(|object| *object = Object::new(id as u32))
            .unwrap();
    }
    iterate::pass_trial(Box::new(world), live)
}

pub fn never_large(live: usize) -> Trial {
    let world = World::thinned(Occupancy { slots: live, live });
    iterate::pass_trial(Box::new(world), live)
}

struct World {
    pool: Pool<Object>,
    chosen: Vec<Handle<Object>>,
}

impl World {
    fn thinned(occupancy: Occupancy) -> Self {
        let pool = Pool::new(Object::default);
        let handles = (0..occupancy.slots as u32)
            .map(|id| pool.spawn(|object| *object = Object::new(id)).unwrap())
            .collect();
        for handle in occupancy.doomed(handles) {
            assert!(pool.release(handle));
        }
        pool.collect();
        Self {
            pool,
            chosen: Vec::new(),
        }
    }
}

impl Systems for World {
    fn run_systems(&mut self) -> (u64, usize) {
        for (_, object) in self.pool.pin_mut().iter_mut() {
            object.fly();
        }

        for (_, object) in self.pool.pin_mut().iter_mut() {
            object.grow_older();
        }

        let phases = self
            .pool
            .pin()
            .iter()
            .map(|(_, object)| u64::from(object.phase()))
            .sum();

        self.chosen.clear();
        for (handle, object) in self.pool.pin().iter() {
            if object.phase() == 0 {
                self.chosen.push(handle);
            }
        }
        (phases, black_box(&self.chosen).len())
    }
}

impl Field for World {
    fn fly_all(&mut self) {
        for (_, object) in self.pool.pin_mut().iter_mut() {
            object.fly();
        }
    }

    fn total_moves(&self) -> u64 {
        let mut moves = 0;
        for (_, object) in self.pool.pin().iter() {
            moves += object.moves();
        }
        moves
    }
}
