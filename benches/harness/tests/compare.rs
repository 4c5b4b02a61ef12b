//! Runs the `compare` program as a user would, on the build that is quickest to compile.

use std::fs;
use std::path::Path;
use std::process::Command;

/// The output of a run that succeeds, or the complaint of one that fails.
fn compare(args: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_compare"))
        .args(["--build", "dev"])
        .args(args)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

#[test]
fn a_whole_run_reports_every_workload_and_draws_every_target() {
    let chart = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ratios.svg");
    let report = compare(&["--smoke", "--chart", chart.to_str().unwrap()]).unwrap();
    let chart = fs::read_to_string(chart).unwrap();

    for workload in bandolier_harness::workloads(bandolier_harness::Size::Smoke) {
        let rows = report
            .lines()
            .filter(|line| line.starts_with(&format!("| {} |", workload.name)));
        let targets = usize::from(workload.target.is_some());
        assert_eq!(rows.count(), 2 + targets, "rows of {}", workload.name);
        assert_eq!(
            chart.matches(&format!(">{}<", workload.name)).count(),
            targets
        );
    }
    for title in ["Tails", "Frame pacing", "Growth", "Memory", "Scale"] {
        assert!(report.contains(&format!("### {title}\n")), "no {title}");
    }
    assert!(
        report
            .lines()
            .next()
            .unwrap()
            .contains("locked read-modify-write takes")
    );
    assert!(!report.contains("NaN") && !chart.contains("NaN"));
}

#[test]
fn a_filter_selects_whole_names() {
    assert_eq!(
        compare(&["--list", "systems", "lease/1"]).unwrap(),
        "systems\nlease/1\n"
    );
    let churns = compare(&["--list", "churn"]).unwrap();
    assert!(
        churns.starts_with("churn/1\n") && !churns.contains("churn-"),
        "{churns}"
    );
}

#[test]
fn a_fixed_count_is_rounded_up_to_whole_steps() {
    let line = compare(&["churn/1", "--ops", "2000"]).unwrap();
    assert!(
        line.starts_with("churn/1, bandolier: 2048 operations"),
        "{line}"
    );
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let cases: [(&[&str], &str); 6] = [
        (&["chum"], "nothing is called 'chum'"),
        (&["get", "--rounds", "0"], "--rounds"),
        (&["memory", "--ops", "1"], "'memory' is a report"),
        (
            &["get", "--ops", "1", "--contender", "Vec"],
            "no contender 'Vec'",
        ),
        (&["memory", "--chart", "unused.svg"], "needs a workload"),
        (
            &["get", "--chart", "no/such/folder.svg"],
            "cannot write no/such/folder.svg",
        ),
    ];
    for (args, complaint) in cases {
        let error = compare(args).unwrap_err();
        assert!(error.contains(complaint), "{args:?}: {error}");
    }
}
