//! Pools in the states whose memory is reported.

use std::time::Duration;

use bandolier::Pool;
use bandolier_harness::Object;
use bandolier_harness::workload::inputs;

/// The objects that outlive a burst.
pub const SURVIVORS: usize = 50;

const FRAME: Duration = Duration::from_millis(16);
const LONGEST_LIFESPAN_MS: u32 = 5000;

/// A pool that has never held an object.
pub fn empty() -> Pool<Object> {
    Pool::new(Object::default)
}

/// A pool that has grown to `count` live objects.
pub fn without_timers(count: usize) -> Pool<Object> {
    let pool = empty();
    for _ in 0..count {
        pool.spawn(|_| ()).unwrap();
    }
    pool
}

/// The same, after all of them were released at once and collected.
pub fn emptied(count: usize) -> Pool<Object> {
    let pool = without_timers(count);
    assert_eq!((pool.release_all(), pool.collect()), (count, count));
    pool
}

/// A pool of `count` objects with lifespans, after `earlier` such loads have run out.
pub fn with_lifespans(count: usize, earlier: usize) -> Pool<Object> {
    let pool = empty();
    let lifespans_ms = lifespans_ms(count);
    for _ in 0..earlier {
        spawn_all(&pool, &lifespans_ms);
        assert_eq!(run_out(&pool), count);
    }
    spawn_all(&pool, &lifespans_ms);
    pool
}

/// The lifespans of a burst of `count` objects, of which [`SURVIVORS`] random ones are long.
pub fn burst_ms(count: usize) -> Vec<u32> {
    let mut lifespans_ms = lifespans_ms(count);
    lifespans_ms[..SURVIVORS].fill(100 * LONGEST_LIFESPAN_MS);
    inputs::shuffle(&mut lifespans_ms);
    lifespans_ms
}

/// A pool that held a [burst](burst_ms), and was trimmed when only the survivors were left.
pub fn after_burst(burst_ms: &[u32]) -> Pool<Object> {
    let pool = empty();
    spawn_all(&pool, burst_ms);
    assert_eq!(run_out(&pool), burst_ms.len() - SURVIVORS);
    pool.trim(0);
    assert_eq!(pool.stats().live, SURVIVORS);
    pool
}

/// The lifespans of `count` objects.
pub fn lifespans_ms(count: usize) -> Vec<u32> {
    inputs::random(count, 1..=LONGEST_LIFESPAN_MS)
}

/// Spawns the objects, and has the pool file their timers.
fn spawn_all(pool: &Pool<Object>, lifespans_ms: &[u32]) {
    for &ms in lifespans_ms {
        pool.spawn_for(Duration::from_millis(ms.into()), |_| ())
            .unwrap();
    }
    pool.advance(Duration::ZERO);
}

/// Plays frames until the longest lifespan is over, and returns how many objects were collected.
fn run_out(pool: &Pool<Object>) -> usize {
    let end = pool.now() + Duration::from_millis(LONGEST_LIFESPAN_MS.into());
    let mut collected = 0;
    while pool.now() < end {
        pool.advance(FRAME);
        collected += pool.collect();
    }
    collected
}
