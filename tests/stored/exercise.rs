//! What any snapshot that loads must survive. The fuzzer shares this with the tests.

use std::time::Duration;

use bandolier::{Builder, Snapshot};

/// Builds every kind of pool from it, plays each out, and checks that nothing is lost.
pub fn exercise(saved: &Snapshot<String, String>) {
    let reusing = || Builder::new(String::new);
    for builder in [
        reusing(),
        reusing().deterministic(0).max_live(4).replace_oldest(),
        Builder::by_value().max(8),
        Builder::by_value().deterministic(0),
    ] {
        let Ok(mut pool) = builder.on_release(|it, _| it.clear()).build_from(saved) else {
            continue;
        };
        assert_eq!(pool.len(), pool.pin().iter().count());
        let again = rmp_serde::to_vec(&pool.snapshot().unwrap()).unwrap();
        rmp_serde::from_slice::<Snapshot<String, String>>(&again).expect("what is written loads");

        if let Ok(h) = pool.insert_for(Duration::ZERO, "new".into()) {
            pool.invoke(h, Duration::ZERO, "new".into()).unwrap();
        }
        for (h, _) in pool.pin().iter().step_by(2) {
            pool.set_time_scale(h, pool.time_scale(h).unwrap() / 2.0)
                .unwrap();
        }
        _ = pool.next_deadline();
        // A repeat may have centuries to catch up on, so each fires once.
        pool.advance_with(Duration::from_secs(2), |_, due| {
            due.timer().map(|timer| due.spawner().pause_timer(timer));
        });
        _ = pool.restore(saved);
        pool.release_all();
        pool.advance_with(Duration::MAX, |_, _| panic!("a dead object's timer fired"));
        pool.collect();
        pool.trim(0);
        assert_eq!((pool.stats().capacity, pool.stats().timers), (0, 0));
    }
}
