//! `cargo compare`: runs bandolier and its peers in turns, in two builds, and reports in Markdown.

mod chart;
mod machine;
mod ratios;
mod worker;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use bandolier_harness::{Build, Effort, Samples, Workload, markdown, workloads};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum, value_parser};

use crate::ratios::{Ratio, Row};
use crate::worker::Worker;

/// The reports that are not ratios.
const REPORTS: [&str; 5] = ["tails", "pacing", "growth", "memory", "scale"];

/// Runs bandolier and its peers in turns, in two builds, and reports in Markdown.
#[derive(Parser)]
#[command(bin_name = "cargo compare")]
struct Args {
    /// What to run: `churn` is every thread count, `churn/2` is one [default: everything]
    filters: Vec<String>,
    /// Print the names that the filters select, and run nothing
    #[arg(long)]
    list: bool,
    /// The builds to measure. Reports other than the ratios come from the first
    #[arg(long, value_enum, default_value_t = Builds::Both)]
    build: Builds,
    /// Use the builds as they are, without asking Cargo to bring them up to date
    #[arg(long)]
    no_build: bool,
    /// Take fewer and shorter samples
    #[arg(long)]
    quick: bool,
    /// Run once on tiny inputs, to check results; the times mean nothing
    #[arg(long, conflicts_with = "quick")]
    smoke: bool,
    /// Take this many samples of each contender [default: 11, or 3 with --quick]
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// Also draw the ratios that have targets, as SVG
    #[arg(long, value_name = "PATH")]
    chart: Option<PathBuf>,
    /// Run one contender alone for this many operations a thread (frames, in `frame`), for a profiler
    #[arg(long, value_parser = value_parser!(u64).range(1..), requires = "filters", conflicts_with_all = ["quick", "rounds", "chart"])]
    ops: Option<u64>,
    /// The contender that --ops runs
    #[arg(
        long,
        value_name = "NAME",
        default_value = "bandolier",
        requires = "ops"
    )]
    contender: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Builds {
    /// `release` and `lto`; the worse ratio counts
    Both,
    /// Cargo's default release profile
    Release,
    /// The same with thin LTO and one code generation unit
    Lto,
    /// Quick to compile, for checking results
    Dev,
}

impl Args {
    fn effort(&self) -> Effort {
        match (self.smoke, self.quick) {
            (true, _) => Effort::Smoke,
            (_, true) => Effort::Quick,
            _ => Effort::Full,
        }
    }

    fn selects(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| matches(filter, name))
    }

    fn workers(&self) -> io::Result<Vec<Worker>> {
        let builds: &[Build] = match self.build {
            Builds::Both => &Build::BOTH,
            Builds::Release => &[Build::Release],
            Builds::Lto => &[Build::Lto],
            Builds::Dev => &[Build::Dev],
        };
        builds
            .iter()
            .map(|&build| Worker::new(build, !self.no_build))
            .collect()
    }
}

fn matches(filter: &str, name: &str) -> bool {
    name.strip_prefix(filter)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn refuse(message: String) -> ! {
    Args::command()
        .error(ErrorKind::InvalidValue, message)
        .exit()
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> io::Result<()> {
    let plan = args.effort().plan(args.rounds.map(usize::from));
    let mut workloads = workloads(plan.size);
    let names: Vec<&str> = workloads.iter().map(|w| &*w.name).chain(REPORTS).collect();
    let unknown = |filter: &&String| !names.iter().any(|name| matches(filter, name));
    if let Some(filter) = args.filters.iter().find(unknown) {
        refuse(format!(
            "nothing is called '{filter}'; there are: {}",
            names.join(" ")
        ));
    }
    if args.list {
        for name in names.iter().filter(|name| args.selects(name)) {
            println!("{name}");
        }
        return Ok(());
    }
    workloads.retain(|workload| args.selects(&workload.name));
    let reports: Vec<_> = REPORTS
        .into_iter()
        .filter(|name| args.selects(name))
        .collect();

    if let Some(ops) = args.ops {
        if let Some(name) = reports.first() {
            refuse(format!("--ops needs a workload, and '{name}' is a report"));
        }
        for worker in args.workers()? {
            for workload in &workloads {
                let line =
                    worker.run(&["run", &workload.name, &ops.to_string(), &args.contender])?;
                println!("{} ({})", line.trim_end(), worker.build.name());
            }
        }
        return Ok(());
    }
    if let Some(path) = &args.chart {
        check_chart(path, &workloads);
    }
    compare(args, &workloads, &reports, plan.rounds)
}

/// Fails now and not after minutes of measuring, but leaves an earlier chart as it is.
fn check_chart(path: &Path, workloads: &[Workload]) {
    if workloads.iter().all(|workload| workload.target.is_none()) {
        refuse("--chart needs a workload that has a target".into());
    }
    if let Err(error) = fs::File::options().create(true).append(true).open(path) {
        refuse(format!("cannot write {}: {error}", path.display()));
    }
}

fn compare(args: &Args, workloads: &[Workload], reports: &[&str], rounds: usize) -> io::Result<()> {
    let workers = args.workers()?;
    let (effort, rounds) = (args.effort().name(), &rounds.to_string());
    let mut locked = Samples(vec![machine::locked_instruction_ns()]);
    let mut disturbed = 0;
    let mut rows = Vec::new();
    for workload in workloads {
        eprintln!("running {}", workload.name);
        let mut ratios = Vec::new();
        for worker in &workers {
            let measurement = worker.sample(&workload.name, effort, rounds)?;
            disturbed += measurement.disturbed;
            ratios.push(Ratio::new(measurement));
        }
        rows.push(Row {
            workload: workload.name.clone(),
            target: workload.target,
            ratios,
        });
        locked.0.push(machine::locked_instruction_ns());
    }

    println!(
        "{}; rounds: {rounds}. One locked read-modify-write takes {} ({} to {} during the run).",
        machine::description(),
        markdown::time(locked.median()),
        markdown::number(locked.least()),
        markdown::number(locked.most()),
    );
    if disturbed > 0 {
        println!(
            "\n**The machine was busy.** Samples in which a thread was kept off its core: {disturbed}."
        );
    }
    if !rows.is_empty() {
        let builds: Vec<_> = workers.iter().map(|worker| worker.build).collect();
        ratios::report(&rows, &builds);
    }
    if let Some(path) = &args.chart
        && let Err(error) = fs::write(path, chart::draw(&rows))
    {
        refuse(format!("cannot write {}: {error}", path.display()));
    }
    for name in reports {
        eprintln!("running {name}");
        print!("{}", workers[0].run(&["report", name, effort, rounds])?);
    }
    if rows.iter().any(|row| row.target.is_some()) {
        ratios::report_targets(&rows);
    }
    Ok(())
}
