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
        timeline.advance(ms(9), |_| ());
        assert_eq!(probes_alive(), 0);
    });
}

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

/// Two pools whose order of locking is fixed by their salts.
fn pair() -> [Pool; 2] {
    [1, 2].map(|salt| build(fixed(1).salt(salt)))
}

fn timeline_of(pools: [&Pool; 2]) -> Timeline {
    let mut timeline = Timeline::new();
    pools.into_iter().for_each(|pool| timeline.add(pool));
    timeline
}

#[test]
fn two_timelines_with_the_same_pools_in_opposite_orders() {
    model(3, || {
        let [a, b] = pair();
        let [mut x, mut y] = [[&a, &b], [&b, &a]].map(timeline_of);
        let warm_up = || (warm(&a)(), warm(&b)()).1;
        race(
            warm_up,
            || x.advance(ms(1), |_| ()),
            || y.advance(ms(1), |_| ()),
        );
        assert_eq!([a.now(), b.now()], [ms(2); 2]);
    });
}

/// The timeline starts once the handler has. Before that, loom could block its `try_lock`.
fn timeline_against_a_nested_advance([outer, inner]: [&Pool; 2]) {
    outer.spawn_for(ms(0), |_| ()).unwrap();
    let mut timeline = timeline_of([outer, inner]);
    let (in_handler, start) = loom::sync::mpsc::channel();
    let handler = move || (in_handler.send(()).unwrap(), inner.advance(ms(1))).1;
    race(
        || (warm(outer)(), warm(inner)()).1,
        || outer.advance_with(ms(1), move |_, _| handler()),
        move || (start.recv().unwrap(), timeline.advance(ms(1), |_| ())),
    );
    assert_eq!([outer.now(), inner.now()], [ms(2); 2]);
}

#[test]
fn a_timeline_against_a_handler_that_advances_the_later_pool() {
    model(3, || timeline_against_a_nested_advance(pair().each_ref()));
}

#[test]
fn a_timeline_against_a_handler_that_advances_the_earlier_pool() {
    model(3, || {
        let [a, b] = pair();
        timeline_against_a_nested_advance([&b, &a]);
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
