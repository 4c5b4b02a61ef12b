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
        .args(cfg!(target_arch = "x86_64").then_some("--instr-atstart=no"))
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

/// Called by the program under callgrind when its set-up is over. Until then callgrind only runs
/// the code, which is many times quicker than watching it.
pub fn start_counting() {
    clock::start_counting();
    // `CALLGRIND_START_INSTRUMENTATION` of valgrind's C header, which is a macro and cannot be linked.
    #[cfg(target_arch = "x86_64")]
    {
        let request: [u64; 6] = [u64::from_be_bytes(*b"\0\0\0\0CT\0\x04"), 0, 0, 0, 0, 0];
        // SAFETY: on a processor this changes only the flags: the rotations add up to two whole
        // turns, and the exchange is of a register with itself. Valgrind recognises the sequence,
        // reads the six words at `rax`, and answers in `rdx`.
        unsafe {
            std::arch::asm!(
                "rol rdi, 3",
                "rol rdi, 13",
                "rol rdi, 61",
                "rol rdi, 51",
                "xchg rbx, rbx",
                in("rax") request.as_ptr(),
                inout("rdx") 0_u64 => _,
            );
        }
    }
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
