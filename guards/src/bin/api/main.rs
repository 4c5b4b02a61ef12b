//! Guards the released Rust API of `bandolier`.
//!
//! `api list` prints today's API, one promise a line. `api check LISTING...` fails unless today's
//! API keeps every promise in the listings.

mod listing;
mod promise;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::promise::Promise;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first() {
        Some((command, [])) if command == "list" => {
            for promise in listing::of(&rustdoc_json()?)? {
                println!("{promise}");
            }
            Ok(())
        }
        Some((command, listings @ [_, ..])) if command == "check" => check(listings),
        _ => bail!("usage: api list | api check LISTING..."),
    }
}

fn check(listings: &[String]) -> Result<()> {
    let today = listing::of(&rustdoc_json()?)?;
    let mut broken = 0;
    for path in listings {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
        ensure!(!text.trim().is_empty(), "{path} is empty");
        for (number, line) in (1..).zip(text.lines()) {
            let released = Promise::parse(line);
            if !today.iter().any(|promise| promise.keeps(&released)) {
                eprintln!("{path}:{number}: removed or changed: {line}");
                broken += 1;
            }
        }
        println!("{path}: checked {} lines", text.lines().count());
    }
    ensure!(
        broken == 0,
        "{broken} released items are removed or changed. To see today's API, run: \
         cargo run --package bandolier-guards --bin api list"
    );
    Ok(())
}

/// Has rustdoc describe the crate, and returns the path of its output.
fn rustdoc_json() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    // A directory of its own, because a change in `RUSTC_BOOTSTRAP` rebuilds some dependencies.
    let target = env::var_os("CARGO_TARGET_DIR")
        .map_or(root.join("target"), PathBuf::from)
        .join("api");
    let status = Command::new(env!("CARGO"))
        .args(["rustdoc", "--quiet", "--lib", "--all-features"])
        .args(["--package", "bandolier", "--manifest-path"])
        .arg(root.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target)
        .args(["--", "-Zunstable-options", "--output-format=json"])
        // JSON output is unstable, and this lets a stable toolchain write it.
        .env("RUSTC_BOOTSTRAP", "1")
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "cargo rustdoc failed");
    Ok(target.join("doc/bandolier.json"))
}
