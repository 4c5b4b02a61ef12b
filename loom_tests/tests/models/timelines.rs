//! Timelines become the driver of several pools, and nothing that races with one hangs.

use bandolier::Timeline;

use crate::support::*;

/// A pool with an invoke that repeats every 1 ms.
fn ticking() -> Pool<Probe> {
    let pool = with_events(fixed(1));
    (pool.invoke_repeating(spawn(&pool, 7), ms(1), ms(1), Probe::new(1))).unwrap();
    pool.advance_with(ms(0), |_, _| ());
    pool
}

#[test]
fn a_timeline_against_the_drop_of_a_member() {
    model(2, || {
        let pool = with_events(fixed(1));
        let handle = pool.spawn_for(ms(1), |_| ()).unwrap();
        pool.invoke(handle, ms(5), Probe::new(1)).unwrap();
        let mut timeline = Timeline::new();
        timeline.add(&pool);
        race(
            warm(&pool),
            || timeline.advance(ms(1), |_| ()),
            || drop(pool),
        );
        timeline.advance(ms(9), |_| unreachable!());
    });
}

/// It has one pool. Several are locked in the order of their addresses, which loom cannot replay.
#[test]
fn a_timeline_against_the_advance_of_a_member() {
    model(3, || {
        let (pool, mut timeline, mut calls) = (ticking(), Timeline::new(), 0);
        timeline.add(&pool);
        let frame = || timeline.advance(ms(1), |step| step.fire(&pool, |_, _| calls += 1));
        let ((), events) = race(warm(&pool), frame, || fired(&pool, ms(1)));
        assert_eq!((calls, events, pool.now()), (1, vec![1], ms(2)));
    });
}

#[test]
fn next_deadline_against_an_advance() {
    model(3, || {
        let pool = ticking();
        let (next, _) = race(warm(&pool), || pool.next_deadline(), || fired(&pool, ms(1)));
        assert!([Some(ms(1)), Some(ms(2))].contains(&next));
    });
}
