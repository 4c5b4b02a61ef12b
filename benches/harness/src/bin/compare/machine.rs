//! What a reader must know of the machine to judge the ratios.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use std::{env, fs};

use bandolier_harness::{Samples, threads};

/// The processor, its cores and the system.
pub fn description() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cpu = model.map_or(env::consts::ARCH, |(_, name)| name);
    format!("{cpu}, {} cores, {}", threads::cores(), env::consts::OS)
}

/// The nanoseconds of one locked read-modify-write on a line that no other core wants.
///
/// It differs severalfold between processors, and so do the ratios against locks and allocators.
pub fn locked_instruction_ns() -> f64 {
    const ADDITIONS: u32 = 100_000;
    let counter = AtomicU64::new(0);
    let counter = black_box(&counter);
    let round = |_| {
        let start = Instant::now();
        for _ in 0..ADDITIONS {
            counter.fetch_add(1, Relaxed);
        }
        start.elapsed().as_nanos() as f64 / f64::from(ADDITIONS)
    };
    Samples((0..9).map(round).collect()).median()
}
