//! The main report: the best peer's time divided by ours, in each build.

use bandolier_harness::markdown::{self, number, time};
use bandolier_harness::{Build, Role, Samples};

use crate::worker::{Entry, Measurement};

/// How we did in one workload and one build.
pub struct Ratio {
    pub peer: String,
    pub rounds: Samples,
    /// Ours is first.
    entries: Vec<Entry>,
}

impl Ratio {
    pub fn new(Measurement { entries, .. }: Measurement) -> Self {
        let best = entries
            .iter()
            .filter(|entry| entry.role == Role::Peer)
            .min_by(|a, b| a.times.median().total_cmp(&b.times.median()))
            .expect("every workload has a peer");
        Self {
            peer: best.name.clone(),
            rounds: best.times.over(&entries[0].times),
            entries,
        }
    }
}

/// How we did in one workload.
pub struct Row {
    pub workload: String,
    pub target: Option<f64>,
    /// One for each build.
    pub ratios: Vec<Ratio>,
}

impl Row {
    /// The ratio that counts.
    pub fn worse(&self) -> &Ratio {
        let ratios = self.ratios.iter();
        ratios
            .min_by(|a, b| a.rounds.median().total_cmp(&b.rounds.median()))
            .expect("there is a build")
    }

    /// Whether the worse median reaches the target, if there is one.
    pub fn met(&self) -> Option<bool> {
        self.target
            .map(|target| self.worse().rounds.median() >= target)
    }
}

/// Prints our times and the ratios, and then the others' times.
pub fn report(rows: &[Row], builds: &[Build]) {
    let for_each_build = |what| {
        builds
            .iter()
            .map(move |build| format!("{what}, {}", build.name()))
    };
    let columns: Vec<String> = ["Workload".into()]
        .into_iter()
        .chain(for_each_build("Ours"))
        .chain(for_each_build("Ratio"))
        .chain(["Spread".into(), "Best peer".into()])
        .collect();
    markdown::table(
        "Ratios",
        "The best peer's time divided by ours: above 1, bandolier is faster. The worse build counts: its ratio is bold, and the spread and the peer are its own.",
        &columns.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    for row in rows {
        let worse = row.worse();
        let mut cells = vec![row.workload.clone()];
        cells.extend(
            row.ratios
                .iter()
                .map(|ratio| time(ratio.entries[0].times.median())),
        );
        cells.extend(row.ratios.iter().map(|ratio| {
            let emphasis = if std::ptr::eq(ratio, worse) { "**" } else { "" };
            format!("{emphasis}{}{emphasis}", number(ratio.rounds.median()))
        }));
        cells.push(format!(
            "{} to {}",
            number(worse.rounds.least()),
            number(worse.rounds.most())
        ));
        cells.push(worse.peer.clone());
        markdown::row(cells);
    }

    markdown::table(
        "The others' times",
        "In the build that counts, fastest first. A name in italics is shown for orientation and enters no ratio.",
        &["Workload", "Time for one operation on each thread"],
    );
    for row in rows {
        let mut ranking: Vec<_> = row.worse().entries[1..].iter().collect();
        ranking.sort_by(|a, b| a.times.median().total_cmp(&b.times.median()));
        let entries = ranking.iter().map(|entry| {
            let emphasis = if entry.role == Role::Reference {
                "*"
            } else {
                ""
            };
            format!(
                "{emphasis}{}{emphasis} {}",
                entry.name,
                time(entry.times.median())
            )
        });
        markdown::row([&row.workload, &entries.collect::<Vec<_>>().join("; ")]);
    }
}

/// Prints each ratio that counts beside its target.
pub fn report_targets(rows: &[Row]) {
    markdown::table(
        "Targets",
        "The targets are for a processor on which a locked instruction takes about 6 ns.",
        &["Workload", "Ratio", "Target", "Met"],
    );
    for row in rows {
        if let Some((target, met)) = row.target.zip(row.met()) {
            let ratio = number(row.worse().rounds.median());
            markdown::row([
                row.workload.as_str(),
                &ratio,
                &number(target),
                if met { "yes" } else { "**no**" },
            ]);
        }
    }
}

#[test]
fn the_worse_build_counts_against_its_best_peer_and_never_a_reference() {
    let build = |ours: u32| {
        let text =
            format!("0\nOurs\tus\t{ours}\nPeer\tslow\t40\nPeer\tfast\t30\nReference\tunfair\t1\n");
        Ratio::new(Measurement::parse(&text).unwrap())
    };
    for (times, ratio, met) in [
        ([10, 20], 1.5, false),
        ([20, 10], 1.5, false),
        ([10, 15], 2.0, true),
    ] {
        let row = Row {
            workload: "job".into(),
            target: Some(2.0),
            ratios: times.map(build).into(),
        };
        let worse = row.worse();
        assert_eq!(
            (&*worse.peer, worse.rounds.median(), row.met()),
            ("fast", ratio, Some(met))
        );
    }
}
