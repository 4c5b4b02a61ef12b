//! A deterministic pool that is saved and restored.

use std::time::Duration;

use bandolier::{Pool, Snapshot};
use bandolier_harness::workload::rollback::{self, Rewind};
use bandolier_harness::{Object, Trial};

pub fn rollback(live: usize, prewarmed: usize) -> Trial {
    let builder = Pool::builder(Object::default).deterministic(1);
    let mut pool = builder.prewarm(prewarmed).build().unwrap();
    let mut saved = pool.snapshot().unwrap();
    rehearse(&mut pool, &mut saved);
    rollback::trial(Box::new(Game { pool, saved }), live)
}

struct Game {
    pool: Pool<Object>,
    saved: Snapshot<Object>,
}

impl Rewind for Game {
    fn spawn(&mut self, object: Object, lifespan: Duration) {
        self.pool.spawn_for(lifespan, |it| *it = object).unwrap();
    }

    fn advance(&mut self, dt: Duration) {
        self.pool.advance(dt);
        self.pool.collect();
    }

    fn save(&mut self) {
        self.pool.snapshot_into(&mut self.saved).unwrap();
    }

    fn load(&mut self) {
        self.pool.restore(&self.saved).unwrap();
    }

    fn checksum(&self) -> u64 {
        let view = self.pool.pin();
        view.iter().map(|(_, it)| u64::from(it.id())).sum()
    }
}

/// Takes back two shots that were predicted wrongly.
fn rehearse(pool: &mut Pool<Object>, saved: &mut Snapshot<Object>) {
    pool.snapshot_into(saved).unwrap();
    let shot = pool.spawn(Object::fly).unwrap();
    pool.restore(saved).unwrap();
    pool.snapshot_into(saved).unwrap();
    assert_eq!(pool.spawn(Object::grow_older), Ok(shot));
    pool.restore(saved).unwrap();
}
