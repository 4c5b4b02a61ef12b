//! The ways in which a measuring program is built.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// A Cargo profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    /// Cargo's default release profile.
    Release,
    /// The same with `lto = "thin"` and `codegen-units = 1`.
    Lto,
    /// Quick to compile, for checking results. Its times mean nothing.
    Dev,
}

impl Build {
    /// The builds that figures come from.
    pub const BOTH: [Self; 2] = [Self::Release, Self::Lto];

    /// The name of the profile.
    pub fn name(self) -> &'static str {
        match self {
            Self::Release => "release",
            Self::Lto => "lto",
            Self::Dev => "dev",
        }
    }

    /// Where this build of `program` is: in the same target directory as the running program.
    pub fn path(self, program: &str) -> io::Result<PathBuf> {
        let folder = if self == Self::Dev {
            "debug"
        } else {
            self.name()
        };
        let file = format!("{program}{}", env::consts::EXE_SUFFIX);
        Ok(target_dir()?.join(folder).join(file))
    }

    /// Has Cargo bring a program of `bandolier-game` up to date.
    pub fn compile(self, program: &str) -> io::Result<()> {
        let status = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["build", "--profile", self.name()])
            .args(["--package", "bandolier-game", "--bin", program])
            .arg("--target-dir")
            .arg(target_dir()?)
            .status()?;
        if status.success() {
            Ok(())
        } else {
            Err(io::Error::other(format!(
                "the {} build of {program} failed",
                self.name()
            )))
        }
    }
}

fn target_dir() -> io::Result<PathBuf> {
    let program = env::current_exe()?;
    let dir = program.parent().and_then(Path::parent);
    dir.map(Path::to_path_buf)
        .ok_or_else(|| io::Error::other("this program is not in a target directory"))
}
