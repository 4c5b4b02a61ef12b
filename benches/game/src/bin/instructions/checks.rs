//! What counts as a fault.

use bandolier_harness::Build;

use crate::table::{Count, Table};

/// How far a count may exceed the stored one, as a factor.
const JUMP: f64 = 1.1;

/// A rise of this much is too small to matter, however small the stored count is.
const NEGLIGIBLE: f64 = 0.02;

/// How much more an object may cost at ten times the size, as a factor.
const FLAT: f64 = 1.5;

/// A line for each count that has jumped, and for each row that only one table has.
pub fn jumps(stored: &Table, counted: &Table) -> Vec<String> {
    let mut faults = Vec::new();
    for (name, counts) in &counted.0 {
        let Some(before) = stored.get(name) else {
            faults.push(format!("{name} has no stored count"));
            continue;
        };
        for ((build, before), now) in Build::BOTH.iter().zip(before).zip(counts) {
            for (what, before, now) in [
                ("instructions", before.instructions, now.instructions),
                ("locked instructions", before.locked, now.locked),
            ] {
                if now > before * JUMP + NEGLIGIBLE {
                    faults.push(format!(
                        "{name}, {}: {now:.2} {what}, up from {before:.2}",
                        build.name()
                    ));
                }
            }
        }
    }
    let gone = stored
        .0
        .iter()
        .filter(|(name, _)| counted.get(name).is_none());
    faults.extend(gone.map(|(name, _)| format!("{name} is stored and no longer counted")));
    faults
}

/// A line if a mix is not flat, given its counts at both sizes.
pub fn growth(mix: &str, small: [Count; 2], large: [Count; 2]) -> Option<String> {
    let [release, lto] = [0, 1].map(|build| large[build].instructions / small[build].instructions);
    let growth = release.max(lto);
    (growth > FLAT)
        .then(|| format!("{mix} takes {growth:.2} times the instructions at ten times the size"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(text: &str) -> Table {
        Table::parse(text).unwrap()
    }

    #[test]
    fn a_jump_of_over_a_tenth_in_either_build_is_a_fault() {
        let faults = |counted| jumps(&table("get 100 0 50 2"), &table(counted));
        assert_eq!(faults("get 109 0.01 20 2.1"), [""; 0]);
        assert_eq!(
            faults("get 100 0 56 2"),
            ["get, lto: 56.00 instructions, up from 50.00"]
        );
        assert_eq!(
            faults("get 100 1 50 2"),
            ["get, release: 1.00 locked instructions, up from 0.00"]
        );
        assert_eq!(
            faults("put 100 0 50 2"),
            [
                "put has no stored count",
                "get is stored and no longer counted"
            ]
        );
    }

    #[test]
    fn a_mix_must_be_flat() {
        let counts = table("small 100 0 100 0\nflat 149 0 90 0\nsteep 100 0 151 0");
        let [small, flat, steep] = ["small", "flat", "steep"].map(|name| counts.get(name).unwrap());
        let fails = |large| growth("mix", small, large).is_some();
        assert_eq!([fails(flat), fails(steep)], [false, true]);
    }
}
