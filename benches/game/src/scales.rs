//! A loop that asks for each object's time scale, and the same loop with a lookup in its place.

use std::hint::black_box;
use std::time::Duration;

use bandolier::Pool;
use bandolier_harness::clock::timed;
use bandolier_harness::{Object, Trial};

pub fn asking(count: usize) -> Trial {
    trial(count, count - count.div_ceil(10), |pool| {
        let view = pool.pin();
        let is_normal = |(handle, _): &(_, _)| pool.time_scale(*handle) == Some(1.0);
        view.iter().filter(is_normal).count()
    })
}

pub fn looking_up(count: usize) -> Trial {
    trial(count, count - count.div_ceil(10), |pool| {
        let view = pool.pin();
        let is_normal = |(handle, _): &(_, _)| view.get(*handle).is_some_and(|it| it.id() > 0);
        view.iter().filter(is_normal).count()
    })
}

/// Every tenth object is slowed, half of those for a while, and has the id 0.
fn trial(count: usize, expected: usize, count_normal: fn(&Pool<Object>) -> usize) -> Trial {
    let pool = Pool::new(Object::default);
    for number in 0..count as u32 {
        let handle = pool.spawn(|it| *it = Object::new(number % 10)).unwrap();
        assert_eq!(pool.time_scale(handle), Some(1.0));
        match number % 20 {
            0 => pool.set_time_scale(handle, 0.5).unwrap(),
            10 => (pool.set_time_scale_for(handle, 0.5, Duration::from_secs(1))).unwrap(),
            _ => continue,
        }
        assert_eq!(pool.time_scale(handle), Some(0.5));
        assert_eq!(pool.pin().get(handle).map(Object::id), Some(0));
    }
    Box::new(move |steps| {
        let mut elapsed = Duration::ZERO;
        timed(&mut elapsed, || {
            (0..steps).for_each(|_| assert_eq!(black_box(count_normal)(&pool), expected));
        });
        elapsed
    })
}
