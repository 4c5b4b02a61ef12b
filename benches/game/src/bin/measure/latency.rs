//! The report on slow calls, which averages hide.

use std::iter;
use std::time::Instant;

use bandolier_harness::markdown::{self, time};
use bandolier_harness::workload::tails::{Latencies, Probe};
use bandolier_harness::{Plan, threads};

/// Single spawns and releases, with a thread a core and with four.
pub fn tails(plan: Plan) {
    let probes: Vec<_> = iter::once((bandolier_game::NAME, bandolier_game::tails as Probe))
        .chain(bandolier_peers::tails())
        .collect();
    let note = format!(
        "Single calls. Each includes a reading of the clock, which takes {}.",
        time(clock_ns())
    );
    markdown::table(
        "Tails",
        &note,
        &[
            "Threads",
            "Call",
            "Contender",
            "p50",
            "p99",
            "p99.9",
            "p99.99",
            "Worst",
        ],
    );
    let cores = threads::cores().max(2);
    for threads in [cores, 4 * cores] {
        let mut all: Vec<_> = probes.iter().map(|_| Latencies::default()).collect();
        for _ in 0..plan.rounds {
            for ((_, probe), latencies) in probes.iter().zip(&mut all) {
                latencies.merge(&probe(threads, plan.size.of(256)));
            }
        }
        let spawns = all
            .iter()
            .zip(&probes)
            .map(|(all, (name, _))| ("spawn", name, &all.spawn));
        let releases = all
            .iter()
            .zip(&probes)
            .map(|(all, (name, _))| ("release", name, &all.release));
        for (call, name, times) in spawns.chain(releases) {
            let quantiles =
                [0.5, 0.99, 0.999, 0.9999, 1.0].map(|q| time(times.value_at_quantile(q) as f64));
            markdown::row(
                [&threads.to_string(), call, name]
                    .into_iter()
                    .chain(quantiles.iter().map(|q| &**q)),
            );
        }
    }
}

fn clock_ns() -> f64 {
    const READINGS: usize = 100_000;
    let start = Instant::now();
    let end = iter::repeat_with(Instant::now)
        .take(READINGS)
        .last()
        .unwrap();
    (end - start).as_nanos() as f64 / READINGS as f64
}
