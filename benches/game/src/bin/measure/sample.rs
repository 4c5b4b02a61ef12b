//! Takes samples of several contenders in turns, so that a change in the machine's speed hits all.

use std::time::Duration;

use bandolier_harness::{Plan, Samples, Trial};

/// Nanoseconds an operation, for each trial.
pub fn in_turns(
    mut trials: Vec<Trial>,
    ops_per_step: u64,
    min_steps: u64,
    plan: Plan,
) -> Vec<Samples> {
    let steps: Vec<_> = trials
        .iter_mut()
        .map(|trial| calibrate(trial, plan.sample).max(min_steps))
        .collect();
    let mut samples: Vec<_> = trials.iter().map(|_| Samples(Vec::new())).collect();
    for round in 0..plan.rounds {
        // Each round starts with another contender.
        for turn in (0..trials.len()).map(|turn| (turn + round) % steps.len()) {
            let (trial, steps) = (&mut trials[turn], steps[turn]);
            if steps > 1 {
                // Win the caches back from the contender before.
                trial(steps.div_ceil(16));
            }
            samples[turn]
                .0
                .push(trial(steps).as_nanos() as f64 / (steps * ops_per_step) as f64);
        }
    }
    samples
}

/// The steps that take about `sample`. Its runs also take the page faults of first use.
fn calibrate(trial: &mut Trial, sample: Duration) -> u64 {
    if trial(1) >= sample * 4 {
        return 1;
    }
    let mut steps = 1;
    loop {
        // The shorter of two runs, since one interruption would leave every sample too short.
        let elapsed = trial(steps).min(trial(steps));
        if elapsed >= sample / 8 {
            return (steps as f64 * sample.div_duration_f64(elapsed)).ceil() as u64;
        }
        steps *= 4;
    }
}

#[test]
fn samples_are_per_operation() {
    let costing = |ns: u64| -> Trial { Box::new(move |steps| Duration::from_nanos(steps * ns)) };
    let plan = bandolier_harness::Effort::Quick.plan(Some(3));
    let samples = in_turns(vec![costing(40), costing(60)], 10, 1, plan);
    assert_eq!(samples[0].0, [4.0; 3]);
    assert_eq!(samples[1].0, [6.0; 3]);
}
