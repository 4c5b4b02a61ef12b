//! Counts the instructions of bandolier's main loops in both builds, and fails if one has jumped or
//! if mixed work costs more for each object at ten times the size.
//!
//! Unlike a time, a count does not depend on what else the machine is doing.

mod callgrind;
mod checks;
mod subjects;
mod table;

use std::process::ExitCode;
use std::{env, fs, io};

use bandolier_game::mixes;
use bandolier_harness::Build;
use rayon::prelude::*;

use crate::callgrind::PROGRAM;
use crate::table::Table;

const USAGE: &str =
    "usage: instructions [--write]    check the counts, or store them and check the mixes
       instructions NAME...      only print the counts of these loops or mixes
       instructions --run NAME   do one's work in this build, for a profiler";

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/counts.txt");

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let result = match args[..] {
        [] => check(false),
        ["--write"] => check(true),
        ["--run", name] => subjects::run(name).map(|operations| println!("{operations}")),
        _ if args.iter().any(|arg| arg.starts_with('-')) => Err(io::Error::other(USAGE)),
        _ => subjects::select(&args)
            .and_then(|names| count(&names))
            .map(drop),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Counts each subject in both builds, and prints the table.
fn count(names: &[String]) -> io::Result<Table> {
    for build in Build::BOTH {
        build.compile(PROGRAM)?;
    }
    let row = |name: &String| {
        let [release, lto] = Build::BOTH;
        let (release, lto) = rayon::join(
            || callgrind::count(release, name),
            || callgrind::count(lto, name),
        );
        Ok((name.clone(), [release?, lto?]))
    };
    let table = Table(names.par_iter().map(row).collect::<io::Result<_>>()?);
    println!("{table}");
    Ok(table)
}

fn check(write: bool) -> io::Result<()> {
    let counted = count(&subjects::all())?;
    let mut faults = Vec::new();
    if write {
        fs::write(STORED, counted.to_string())?;
    } else if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        let stored = fs::read_to_string(STORED)?;
        let stored = Table::parse(&stored)
            .ok_or_else(|| io::Error::other(format!("cannot read {STORED}")))?;
        faults = checks::jumps(&stored, &counted);
        if !faults.is_empty() {
            faults.push(
                "If that is intended, store the counts: .ci/steps/instructions --write".into(),
            );
        }
    } else {
        println!("The stored counts are for x86-64 Linux, so only the mixes are checked.");
    }
    for mix in mixes::ALL {
        let [small, large] =
            subjects::of_mix(mix).map(|name| counted.get(&name).expect("it was counted"));
        faults.extend(checks::growth(mix.name, small, large));
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(io::Error::other(faults.join("\n")))
    }
}
