//! Times bandolier and its peers in one build. `cargo compare` builds and runs this program, and a
//! profiler can run it directly.

mod frames;
mod latency;
mod memory;
mod meter;
mod sample;
mod scale;

use std::env;
use std::process::ExitCode;

use bandolier_harness::{
    Contender, Effort, Plan, Size, Workload, clock, markdown, threads, workloads,
};

const USAGE: &str = "usage: measure run WORKLOAD OPERATIONS [CONTENDER]
       measure sample WORKLOAD smoke|quick|full ROUNDS
       measure report REPORT smoke|quick|full ROUNDS";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match dispatch(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(complaint) => {
            eprintln!("{complaint}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(args: &[&str]) -> Result<(), String> {
    match *args {
        ["run", name, ops] => run_alone(name, ops, bandolier_game::NAME),
        ["run", name, ops, contender] => run_alone(name, ops, contender),
        ["sample", name, effort, rounds] => print_samples(name, plan(effort, rounds)?),
        ["report", name, effort, rounds] => report(name, plan(effort, rounds)?),
        _ => Err(USAGE.into()),
    }
}

fn plan(effort: &str, rounds: &str) -> Result<Plan, String> {
    let effort = Effort::named(effort).ok_or(USAGE)?;
    if effort != Effort::Full {
        threads::never_retake();
    }
    Ok(effort.plan(Some(positive(rounds)?)))
}

fn positive(text: &str) -> Result<usize, String> {
    let number = text.parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| format!("'{text}' is not a positive number"))
}

/// The workload of that name, and all who do it. Ours is first.
fn find(name: &str, size: Size) -> Result<(Workload, Vec<Contender>), String> {
    let workload = workloads(size)
        .into_iter()
        .find(|workload| workload.name == name);
    let workload = workload.ok_or_else(|| format!("no workload is called '{name}'"))?;
    let mut contenders = bandolier_game::contenders(workload.job);
    contenders.extend(bandolier_peers::contenders(workload.job));
    Ok((workload, contenders))
}

/// Runs one contender for a fixed count.
fn run_alone(name: &str, ops: &str, entrant: &str) -> Result<(), String> {
    threads::never_retake();
    let (workload, contenders) = find(name, Size::Full)?;
    let Some(contender) = contenders
        .iter()
        .find(|contender| contender.name == entrant)
    else {
        let names: Vec<_> = contenders.iter().map(|contender| contender.name).collect();
        return Err(format!(
            "{name} has no contender '{entrant}'; it has: {}",
            names.join("; ")
        ));
    };
    let steps = (positive(ops)? as u64).div_ceil(workload.ops_per_step);
    let ops = steps.saturating_mul(workload.ops_per_step);
    let mut trial = contender.set_up();
    clock::start_counting();
    let each = markdown::time(trial(steps).as_nanos() as f64 / ops as f64);
    println!("{name}, {entrant}: {ops} operations, {each} each");
    Ok(())
}

/// Prints the number of disturbed runs, and then a line for each contender: its role, its name, and
/// its nanoseconds an operation in each round, with tabs between.
fn print_samples(name: &str, plan: Plan) -> Result<(), String> {
    let (workload, contenders) = find(name, plan.size)?;
    let trials = contenders.iter().map(Contender::set_up).collect();
    let samples = sample::in_turns(trials, workload.ops_per_step, workload.min_steps, plan);
    println!("{}", threads::disturbed_runs());
    for (contender, samples) in contenders.iter().zip(samples) {
        let times: Vec<_> = samples.0.iter().map(f64::to_string).collect();
        println!(
            "{:?}\t{}\t{}",
            contender.role,
            contender.name,
            times.join("\t")
        );
    }
    Ok(())
}

fn report(name: &str, plan: Plan) -> Result<(), String> {
    match name {
        "tails" => latency::tails(plan),
        "pacing" => frames::pacing(plan),
        "growth" => frames::growth(plan),
        "memory" => memory::report(plan),
        "scale" => scale::report(plan),
        _ => return Err(format!("no report is called '{name}'")),
    }
    Ok(())
}
