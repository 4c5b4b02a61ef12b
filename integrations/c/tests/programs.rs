//! Compiles real C and C++ programs against the built libraries, and runs them.
//!
//! `CC` and `CXX` choose the compilers, which must take GCC's flags. `BANDOLIER_TEST_FLAGS` adds
//! flags, such as `-fsanitize=address`.

#![cfg(unix)]

use std::env::consts::DLL_SUFFIX;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

const SIGABRT: i32 = 6;

enum Link {
    Static,
    Shared,
    Elsewhere,
}

/// Cargo puts the libraries beside this test's executable.
fn library(suffix: &str) -> PathBuf {
    env::current_exe()
        .unwrap()
        .with_file_name(format!("libbandolier_c{suffix}"))
}

fn sources() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn succeed(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        status.success(),
        "{command:?}: {status}\n{}",
        String::from_utf8_lossy(&stderr)
    );
    String::from_utf8(stdout).unwrap()
}

fn compile(source: &str, link: Link, flags: &[&str]) -> PathBuf {
    let (mut compiler, program) = compiler(source, link, flags);
    succeed(&mut compiler);
    program
}

/// The command that compiles a program, and the file that it writes.
fn compiler(source: &str, link: Link, flags: &[&str]) -> (Command, PathBuf) {
    let (variable, default, standard) = match source.ends_with(".c") {
        true => ("CC", "cc", "-std=c11"),
        false => ("CXX", "c++", "-std=c++17"),
    };
    let program = scratch(&format!("{source}{}", flags.concat()).replace(['/', '.'], "-"));
    let mut compiler = Command::new(env::var_os(variable).unwrap_or(default.into()));
    compiler
        .current_dir(sources())
        .args([standard, "-g", "-pthread", "-Iinclude", source])
        .args([
            "-Wall",
            "-Wextra",
            "-Wpedantic",
            "-Wshadow",
            "-Wconversion",
            "-Werror",
        ])
        .args(
            env::var("BANDOLIER_TEST_FLAGS")
                .unwrap_or_default()
                .split_whitespace(),
        )
        .args(flags)
        .args(match link {
            Link::Static => Some(library(".a")),
            Link::Shared => Some(library(DLL_SUFFIX)),
            Link::Elsewhere => None,
        })
        .args(["-ldl", "-lm", "-o"])
        .arg(&program);
    (compiler, program)
}

fn run(source: &str, link: Link) -> String {
    succeed(&mut Command::new(compile(source, link, &[])))
}

fn assert_aborts(program: &Path, scenario: &str, message: &str) {
    let output = Command::new(program).arg(scenario).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        output.status.signal(),
        Some(SIGABRT),
        "{scenario}: {stderr}"
    );
    assert!(stderr.contains(message), "{scenario}: {stderr}");
}

#[test]
fn c_objects() {
    run("tests/programs/objects.c", Link::Static);
}

#[test]
fn c_timers() {
    run("tests/programs/timers.c", Link::Shared);
}

#[test]
fn c_bad_input() {
    run("tests/programs/bad_input.c", Link::Shared);
}

#[test]
fn c_threads() {
    run("tests/programs/threads.c", Link::Shared);
}

/// Declares tests that only run a program, in the directory that holds `tests/stored`.
macro_rules! programs {
    ($($name:ident: $source:literal,)*) => {$(
        #[test]
        fn $name() {
            let source = concat!("tests/programs/", $source);
            succeed(Command::new(compile(source, Link::Shared, &[])).current_dir(sources()));
        }
    )*};
}

programs! {
    c_allocator: "allocator.c",
    c_batches: "batches.c",
    c_buffered_advance: "buffered.c",
    c_limits: "limits.c",
    c_runs: "runs.c",
    c_scales: "scales.c",
    c_snapshots: "snapshots.c",
    cpp_bulk_calls_and_snapshots: "bulk.cpp",
    cpp_after_the_macros_of_a_host: "macros.cpp",
}

#[test]
fn cpp_as_it_is_commonly_written() {
    let program = compile("tests/programs/everyday.cpp", Link::Shared, &["-std=c++20"]);
    succeed(&mut Command::new(program));
}

#[test]
fn cpp_refuses_bad_factories_in_its_own_words() {
    let source = "tests/programs/factories.cpp";
    run(source, Link::Shared);
    for (flag, words) in [
        ("-DMUTABLE", "so it must not be mutable"),
        ("-DWRONG_TYPE", "must return its object type"),
        ("-DNOT_PLAIN", "copies objects as bytes"),
    ] {
        let output = compiler(source, Link::Shared, &[flag]).0.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let errors: Vec<_> = stderr
            .lines()
            .filter(|it| it.contains("error: static"))
            .collect();
        assert!(
            errors.len() == 1 && errors[0].contains(words),
            "{flag}: {stderr}"
        );
    }
}

#[test]
fn cpp_game_code_can_be_reloaded() {
    let (host, game) = ("tests/programs/reload.cpp", "tests/programs/reloaded.cpp");
    let builds = ["-DBUILD=1", "-DBUILD=2"]
        .map(|build| compile(game, Link::Shared, &["-shared", "-fPIC", build]));
    let mut host = Command::new(compile(host, Link::Shared, &[]));
    succeed(host.arg(scratch(&format!("game{DLL_SUFFIX}"))).args(builds));
}

#[test]
fn c_two_copies_of_the_library_share_a_pool_but_no_shard() {
    let copies = ["first", "second"].map(|name| {
        let copy = scratch(&format!("{name}{DLL_SUFFIX}"));
        fs::copy(library(DLL_SUFFIX), &copy).unwrap();
        copy
    });
    succeed(
        Command::new(compile("tests/programs/two_copies.c", Link::Elsewhere, &[])).args(copies),
    );
}

/// Cargo's own archive must come after the other, and the sealed one may come anywhere.
#[test]
#[cfg(target_os = "linux")]
fn c_links_beside_another_rust_library() {
    let (ours, theirs) = (library(".a"), scratch("libneighbour.a"));
    succeed(
        Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
            .current_dir(sources())
            .args(["--edition=2024", "--crate-type=staticlib", "-Dwarnings"])
            .args(["tests/programs/neighbour.rs", "-o"])
            .arg(&theirs),
    );
    let sealed = scratch("sealed/libbandolier_c.a");
    succeed(Command::new(sources().join("seal")).args([&ours, &sealed]));
    for archives in [[&sealed, &theirs], [&theirs, &sealed], [&theirs, &ours]] {
        let (mut cc, program) = compiler("tests/programs/two_libraries.c", Link::Elsewhere, &[]);
        succeed(cc.args(archives).args(["-ldl", "-lm"]));
        succeed(&mut Command::new(&program));
        succeed(Command::new(&program).arg("with the host's allocator"));
    }
}

#[test]
fn cpp_wrapper() {
    let program = compile("tests/programs/wrapper.cpp", Link::Static, &[]);
    succeed(&mut Command::new(&program));
    assert_aborts(&program, "throwing-hook", "terminated by: from the hook");
    assert_aborts(
        &program,
        "lease-outlives-pool",
        "still has a lease or a view open",
    );
}

#[test]
fn cpp_without_exceptions() {
    let flags = ["-fno-exceptions", "-fno-rtti"];
    let program = compile("tests/programs/no_exceptions.cpp", Link::Shared, &flags);
    succeed(&mut Command::new(&program));
    assert_aborts(&program, "bad-options", "prewarm is over max");
}

#[test]
fn examples() {
    assert_eq!(run("examples/minimal.c", Link::Shared), "x = 3\nx = 6\n");
    assert!(run("examples/bullets.cpp", Link::Shared).starts_with("fired "));
}

/// The manual's C and C++ blocks are whole programs.
#[test]
fn manual() {
    let read = |path| fs::read_to_string(sources().join(path)).unwrap();
    let manual = read("../../docs/c.md");
    let block = |language: &str| {
        let (_, rest) = manual.split_once(&format!("```{language}\n")).unwrap();
        rest.split_once("```").unwrap().0
    };
    assert_eq!(block("c"), read("examples/minimal.c"));

    let source = scratch("manual.cpp");
    fs::write(&source, block("cpp")).unwrap();
    assert_eq!(
        run(source.to_str().unwrap(), Link::Shared),
        "turn at 3\nexpired at 0\n"
    );
}
