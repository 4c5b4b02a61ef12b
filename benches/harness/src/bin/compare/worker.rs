//! Runs one build of the `measure` program, and reads what it prints.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use bandolier_harness::{Build, Role, Samples};

const PROGRAM: &str = "measure";

/// The `measure` program in one build.
pub struct Worker {
    pub build: Build,
    path: PathBuf,
}

/// One contender's nanoseconds an operation.
pub struct Entry {
    pub role: Role,
    pub name: String,
    pub times: Samples,
}

/// One workload in one build.
pub struct Measurement {
    /// Ours is first.
    pub entries: Vec<Entry>,
    /// The runs that were kept although a thread was kept off its core.
    pub disturbed: usize,
}

impl Worker {
    /// Finds the program, after bringing it up to date if `compile` is set.
    pub fn new(build: Build, compile: bool) -> io::Result<Self> {
        if compile {
            build.compile(PROGRAM)?;
        }
        let path = build.path(PROGRAM)?;
        if !path.is_file() {
            return Err(io::Error::other(format!(
                "{} has not been built",
                path.display()
            )));
        }
        Ok(Self { build, path })
    }

    /// Runs it with `args`, and returns what it printed.
    pub fn run(&self, args: &[&str]) -> io::Result<String> {
        let output = Command::new(&self.path)
            .args(args)
            .stderr(Stdio::inherit())
            .output()?;
        if !output.status.success() {
            let (path, args) = (self.path.display(), args.join(" "));
            return Err(io::Error::other(format!(
                "{path} {args}: {}",
                output.status
            )));
        }
        String::from_utf8(output.stdout).map_err(io::Error::other)
    }

    /// Times every contender of a workload.
    pub fn sample(&self, workload: &str, effort: &str, rounds: &str) -> io::Result<Measurement> {
        let text = self.run(&["sample", workload, effort, rounds])?;
        Measurement::parse(&text).ok_or_else(|| io::Error::other(format!("cannot read: {text}")))
    }
}

impl Measurement {
    /// Reads the output of `measure sample`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let disturbed = lines.next()?.parse().ok()?;
        let entry = |line: &str| {
            let mut fields = line.split('\t');
            let role = match fields.next()? {
                "Ours" => Role::Ours,
                "Peer" => Role::Peer,
                "Reference" => Role::Reference,
                _ => return None,
            };
            let name = fields.next()?.into();
            let times = Samples(fields.map(|ns| ns.parse().ok()).collect::<Option<_>>()?);
            Some(Entry { role, name, times })
        };
        Some(Self {
            entries: lines.map(entry).collect::<Option<_>>()?,
            disturbed,
        })
    }
}
