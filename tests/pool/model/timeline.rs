//! Three pools on a timeline, whose handlers make calls on each other, against three sorted maps.

use bandolier::{Due, Pool, Timeline};
use proptest::collection::vec;
use proptest::prelude::*;

use super::ops::{self, Call, Settings, Shared, Span};
use super::{Model, build, check};

const POOLS: usize = 3;

/// Calls, each with the number of its pool.
type Script = Vec<(usize, Call)>;

#[derive(Clone, Debug)]
enum Op {
    /// It may advance that pool by itself, so the clocks differ.
    On(usize, Shared),
    /// The length as one pool works it out, the order of firing, and the first handlers' scripts.
    Advance((usize, Span), Vec<usize>, Vec<Script>),
}

fn program() -> impl Strategy<Value = Vec<Op>> {
    let call = || (0..POOLS, ops::timer_call());
    let order = Just(Vec::from_iter(0..POOLS)).prop_shuffle();
    let frame = (
        (0..POOLS, ops::any_span()),
        order,
        vec(vec(call(), 0..4), 0..12),
    );
    let shared = prop_oneof![
        12 => ops::timer_call().prop_map(Shared::Call),
        1 => Just(Shared::NextDeadline),
        1 => ops::any_span().prop_map(|dt| Shared::Advance(ops::Frame(dt, Vec::new()))),
    ];
    let op = prop_oneof![
        6 => (0..POOLS, shared).prop_map(|(pool, op)| Op::On(pool, op)),
        1 => frame.prop_map(|(dt, order, scripts)| Op::Advance(dt, order, scripts)),
    ];
    vec(op, 0..200)
}

/// Moves every model to the next instant at which any has a timer due.
fn reach_next_instant(models: &mut [Model]) {
    let waits = models
        .iter()
        .map(|Model { schedule, .. }| schedule.next_deadline().map(|time| time - schedule.now));
    let wait = waits.flatten().min().expect("a step with no timer due");
    for model in models {
        model.schedule.now += wait;
        model.compare();
    }
}

fn run(settings: Settings, program: &[Op]) {
    let (mut pools, mut models): (Vec<Pool<_, _>>, Vec<_>) =
        (0..POOLS).map(|_| build(settings)).unzip();
    let mut timeline = Timeline::new();
    pools.iter().for_each(|pool| timeline.add(pool));
    for op in program {
        let ((measurer, dt), order, scripts) = match op {
            Op::On(pool, op) => {
                models[*pool].shared(&pools[*pool], op);
                continue;
            }
            Op::Advance(dt, order, scripts) => (*dt, order, scripts),
        };
        let (dt, mut scripts) = (models[measurer].schedule.length(dt), scripts.iter());
        (models.iter_mut()).for_each(|model| model.schedule.begin_advance(dt));
        timeline.advance(dt, |step| {
            reach_next_instant(&mut models);
            for &firing in order {
                let mut handler = |value, due: Due<'_, u64, u32>| {
                    models[firing].enter_handler(value, &due);
                    for (pool, call) in scripts.next().into_iter().flatten() {
                        models[*pool].call(call);
                        models[*pool].compare();
                    }
                    models[firing].stock.handled = None;
                };
                match firing {
                    0 => step.fire_mut(&mut pools[0], |n, due| handler(*n, due)),
                    _ => step.fire(&pools[firing], |&n, due| handler(n, due)),
                }
                let schedule = &mut models[firing].schedule;
                assert_eq!(schedule.fire_by(schedule.now), None, "it did not fire");
            }
        });
        for model in &mut models {
            model.schedule.end_advance();
            model.compare();
        }
    }
}

#[test]
fn three_pools_on_a_timeline_behave_like_sorted_maps() {
    check(program(), run);
}
