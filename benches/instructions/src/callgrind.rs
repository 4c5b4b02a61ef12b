//! Runs one build of this program under callgrind.

use std::process::Command;
use std::{fs, io};

use bandolier_harness::{Build, clock};

use crate::table::Count;

pub const PROGRAM: &str = "instructions";

/// Counts one subject. Its profile stays in `callgrind/` beside the program, for `callgrind_annotate`.
pub fn count(build: Build, subject: &str) -> io::Result<Count> {
    let program = build.path(PROGRAM)?;
    let folder = program.with_file_name("callgrind");
    fs::create_dir_all(&folder)?;
    // Valgrind would read a `%` in the name as a placeholder.
    let file = subject.replace('/', "-").replace('%', "") + ".out";

    let output = Command::new("valgrind")
        .current_dir(&folder)
        .args(["--quiet", "--tool=callgrind", "--collect-bus=yes"])
        .arg(format!("--toggle-collect={}", clock::COUNTED_SYMBOL))
        .arg(format!("--callgrind-out-file={file}"))
        .arg(&program)
        .args(["--run", subject])
        .output()
        .map_err(|error| io::Error::other(format!("cannot run valgrind: {error}")))?;
    let failure = |what: &str| io::Error::other(format!("{subject}, {}: {what}", build.name()));
    if !output.status.success() {
        return Err(failure(&format!(
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )));
    }
    let profile = fs::read_to_string(folder.join(file))?;
    per_operation(&profile, &String::from_utf8_lossy(&output.stdout))
        .ok_or_else(|| failure("nothing was counted"))
}

fn per_operation(profile: &str, operations: &str) -> Option<Count> {
    let operations: f64 = operations.trim().parse().ok()?;
    let totals = profile
        .lines()
        .find_map(|line| line.strip_prefix("totals:"))?;
    let mut totals = totals.split_whitespace().map(str::parse::<f64>);
    let instructions = totals.next()?.ok().filter(|&total| total > 0.0)?;
    // Callgrind leaves out a last figure that is zero.
    let locked = totals.next().unwrap_or(Ok(0.0)).ok()?;
    Some(Count {
        instructions: instructions / operations,
        locked: locked / operations,
    })
}

#[test]
fn totals_are_divided_and_an_empty_profile_is_no_count() {
    let count = |instructions, locked| {
        Some(Count {
            instructions,
            locked,
        })
    };
    assert_eq!(
        per_operation("events: Ir Ge\ntotals: 300 20\n", "10\n"),
        count(30.0, 2.0)
    );
    assert_eq!(per_operation("totals: 300\n", "10\n"), count(30.0, 0.0));
    assert_eq!(per_operation("totals: 0\n", "10\n"), None);
}
