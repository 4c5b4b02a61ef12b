//! Decals or voices, of which a new one replaces the oldest.

use bandolier::Pool;
use bandolier_harness::workload::oldest::{self, Budgeted};
use bandolier_harness::{Object, Trial};

pub fn oldest(live: usize, threads: usize) -> Trial {
    let builder = Pool::builder(Object::default).max_live(live);
    let pool = builder.replace_oldest().build().unwrap();
    rehearse(&pool);
    oldest::trial(Box::new(Decals(pool)), live, threads)
}

struct Decals(Pool<Object>);

impl Budgeted for Decals {
    fn add_each(&self, count: usize) {
        for id in 0..count as u32 {
            self.0.spawn(|object| *object = Object::new(id)).unwrap();
        }
    }

    fn live(&self) -> usize {
        self.0.len()
    }
}

/// Leaves a scorch mark and a footprint.
fn rehearse(pool: &Pool<Object>) {
    let scorch = pool.spawn(Object::fly).unwrap();
    let footprint = pool.spawn(|object| *object = Object::new(1)).unwrap();
    assert_ne!(scorch, footprint);
}
