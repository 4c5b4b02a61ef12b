//! What is counted: workloads by their names, and mixes as `NAME@SIZE`.

use std::io;
use std::time::Duration;

use bandolier_game::mixes::{self, Mix};
use bandolier_harness::{Size, threads, workloads};

use crate::callgrind;

/// The workloads, with the steps to count. All are on one thread, or the counts would vary.
const LOOPS: &[(&str, u64)] = &[
    ("systems", 4),
    ("systems-70%", 4),
    ("runs", 4),
    ("after-burst", 4),
    ("lease-x8/1", 32),
    ("lease/1", 32),
    ("lease-x1024/1", 32),
    ("hooked", 32),
    ("capped/1", 32),
    ("capped-x1024/1", 32),
    ("churn-default", 32),
    ("churn-full", 32),
    ("churn/1", 32),
    ("batch/1", 32),
    ("oldest-32/1", 32),
    ("oldest-100000/1", 32),
    ("get", 4),
    ("time-scale", 4),
    ("insert/1", 32),
    ("hold", 4),
    ("waiting/1", 32),
    ("waiting-scarce", 8),
    ("cooldowns/1", 128),
    ("turnover", 60),
    ("frame/1", 2),
    ("rollback", 4),
    ("rollback-few", 32),
    ("deterministic", 32),
];

/// Every subject.
pub fn all() -> Vec<String> {
    let loops = LOOPS.iter().map(|&(name, _)| name.into());
    loops
        .chain(mixes::ALL.into_iter().flat_map(of_mix))
        .collect()
}

/// A mix at its size and at ten times that.
pub fn of_mix(mix: Mix) -> [String; 2] {
    [mix.size, 10 * mix.size].map(|size| format!("{}@{size}", mix.name))
}

/// The subjects that have one of `names`, with or without their threads or size.
pub fn select(names: &[&str]) -> io::Result<Vec<String>> {
    let mut selected = Vec::new();
    for &name in names {
        let before = selected.len();
        let called =
            |subject: &String| subject == name || subject.split(['/', '@']).next() == Some(name);
        selected.extend(all().into_iter().filter(called));
        if selected.len() == before {
            return Err(unknown(name));
        }
    }
    Ok(selected)
}

/// Does a subject's work, and returns the number of operations that were counted.
pub fn run(name: &str) -> io::Result<u64> {
    threads::never_retake();
    if let Some((mix_name, size)) = name.split_once('@') {
        let mix = mixes::ALL.into_iter().find(|mix| mix.name == mix_name);
        let size = size.parse().ok().filter(|&size| size > 0);
        let (mix, size) = mix.zip(size).ok_or_else(|| unknown(name))?;
        callgrind::start_counting();
        return Ok((mix.run)(size, &mut Duration::default()) as u64);
    }
    let workload = workloads(Size::Full)
        .into_iter()
        .find(|workload| workload.name == name);
    let steps = LOOPS.iter().find(|(known, _)| *known == name);
    let (workload, &(_, steps)) = workload.zip(steps).ok_or_else(|| unknown(name))?;
    let mut trial = bandolier_game::set_up(workload.job);
    // What happens only in the first step is not the loop's cost.
    trial(1);
    callgrind::start_counting();
    trial(steps);
    Ok(steps * workload.ops_per_step)
}

fn unknown(name: &str) -> io::Error {
    io::Error::other(format!(
        "nothing is called '{name}'; there are: {}",
        all().join(" ")
    ))
}
