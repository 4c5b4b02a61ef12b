//! Every workload and contender under criterion: `cargo bench [--profile lto] [REGEX]`.

use std::env;
use std::time::Duration;

use bandolier_harness::{Size, workloads};
use criterion::{Criterion, SamplingMode, Throughput};

fn main() {
    // Criterion's own rule for its test mode, which it does not expose.
    let has = |flag: &str| env::args().any(|arg| arg == flag);
    let size = if has("--bench") && !has("--test") {
        Size::Full
    } else {
        Size::Smoke
    };

    // With criterion's default times, this many benchmarks would take half an hour.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .nresamples(10_000)
        .configure_from_args();

    for workload in workloads(size) {
        let mut group = criterion.benchmark_group(&workload.name);
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Elements(workload.ops_per_step));
        let ours = bandolier_game::contenders(workload.job);
        for contender in ours
            .iter()
            .chain(&bandolier_peers::contenders(workload.job))
        {
            // Set up on first use, so that a benchmark which is filtered out costs nothing.
            let mut trial = None;
            group.bench_function(contender.name, |bencher| {
                bencher.iter_custom(trial.get_or_insert_with(|| contender.set_up()));
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
