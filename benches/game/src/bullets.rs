//! Bullets that fly until their lifespans run out.

use std::time::Duration;

use bandolier::Pool;
use bandolier_harness::workload::frame::{self, Scene};
use bandolier_harness::{Object, Trial};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub fn turnover(volley: usize) -> Trial {
    rehearse(&mut Pool::new(Object::default));
    frame::turnover_trial(growing_scene(), volley)
}

pub fn frame(volley: usize, threads: usize) -> Trial {
    rehearse(&mut Pool::new(Object::default));
    frame::trial(prewarmed_scene(frame::capacity(volley), threads), volley)
}

/// Bullets in a pool that starts empty.
pub fn growing_scene() -> Box<dyn Scene> {
    Box::new(Bullets {
        pool: Pool::new(Object::default),
        workers: None,
    })
}

/// Bullets in a pool that starts with `room` objects, moved by `threads` threads.
pub fn prewarmed_scene(room: usize, threads: usize) -> Box<dyn Scene> {
    let workers = (threads > 1).then(|| {
        let workers = ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        workers.install(|| rehearse_in_parallel(&mut Pool::new(Object::default)));
        workers
    });
    let pool = Pool::builder(Object::default)
        .prewarm(room)
        .build()
        .unwrap();
    Box::new(Bullets { pool, workers })
}

struct Bullets {
    pool: Pool<Object>,
    workers: Option<ThreadPool>,
}

impl Scene for Bullets {
    fn spawn_all(&mut self, lifespans_ms: &[u32]) {
        for (&ms, id) in lifespans_ms.iter().zip(0..) {
            let lifespan = Duration::from_millis(ms.into());
            self.pool
                .spawn_for(lifespan, |bullet| *bullet = Object::new(id))
                .unwrap();
        }
    }

    fn fly_all(&mut self, _: u32) -> usize {
        if let Some(workers) = &self.workers {
            workers.install(|| {
                self.pool
                    .pin_mut()
                    .par_iter_mut()
                    .for_each(|(_, bullet)| bullet.fly());
            });
        } else {
            for (_, bullet) in self.pool.pin_mut().iter_mut() {
                bullet.fly();
            }
        }
        0
    }

    fn advance(&mut self, ms: u32) -> usize {
        self.pool.advance(Duration::from_millis(ms.into()));
        0
    }

    fn collect(&mut self) -> usize {
        self.pool.collect()
    }

    fn total_moves(&self) -> u64 {
        self.pool
            .pin()
            .iter()
            .map(|(_, bullet)| bullet.moves())
            .sum()
    }
}

/// Plays out sparks that last a second, and smoke that lasts two.
fn rehearse(pool: &mut Pool<Object>) {
    let second = Duration::from_secs(1);
    for id in 0..100 {
        pool.spawn_for(second, |spark| *spark = Object::new(id))
            .unwrap();
    }
    for (_, spark) in pool.pin_mut().iter_mut() {
        spark.fly();
    }
    for _ in 0..50 {
        pool.spawn_for(2 * second, |smoke| *smoke = Object::new(0))
            .unwrap();
    }
    pool.advance(second);
    assert_eq!(pool.collect(), 100);

    for (_, smoke) in pool.pin_mut().iter_mut() {
        smoke.grow_older();
        assert_eq!((smoke.moves(), smoke.phase()), (0, 1));
    }
    pool.advance(second);
    assert_eq!(pool.collect(), 50);
}

/// Ages some objects on several threads, and counts those that have aged.
fn rehearse_in_parallel(pool: &mut Pool<Object>) {
    for _ in 0..100 {
        pool.spawn(|smoke| *smoke = Object::new(0)).unwrap();
    }
    let mut view = pool.pin_mut();
    view.par_iter_mut()
        .for_each(|(_, smoke)| smoke.grow_older());
    assert_eq!(
        view.par_iter_mut()
            .filter(|(_, smoke)| smoke.phase() == 1)
            .count(),
        100
    );
}
