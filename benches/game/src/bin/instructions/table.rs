//! The table of counts, and its form as text.

use std::fmt;

/// What one operation takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    pub instructions: f64,
    /// The atomic read-modify-writes among them.
    pub locked: f64,
}

/// Each subject's name, with its counts in the release build and in the LTO build.
#[derive(Debug, PartialEq)]
pub struct Table(pub Vec<(String, [Count; 2])>);

impl Table {
    pub fn get(&self, subject: &str) -> Option<[Count; 2]> {
        self.0
            .iter()
            .find(|(name, _)| name == subject)
            .map(|&(_, counts)| counts)
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let row = |line: &str| {
            let mut fields = line.split_whitespace();
            let name = fields.next()?.into();
            let mut figure = || {
                fields
                    .next()?
                    .parse()
                    .ok()
                    .filter(|figure: &f64| figure.is_finite())
            };
            let mut count = || {
                Some(Count {
                    instructions: figure()?,
                    locked: figure()?,
                })
            };
            Some((name, [count()?, count()?]))
        };
        let rows = text.lines().filter(|line| !line.starts_with('#')).map(row);
        rows.collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Instructions for each operation, and the locked ones among them."
        )?;
        writeln!(
            f,
            "{:24}{:>10}{:>8}{:>10}{:>8}",
            "#", "release", "locked", "lto", "locked"
        )?;
        for (name, counts) in &self.0 {
            write!(f, "{name:24}")?;
            for count in counts {
                write!(f, " {:9.2} {:7.2}", count.instructions, count.locked)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[test]
fn a_table_is_read_back_and_a_damaged_one_is_refused() {
    let counts = [(12.25, 0.5), (1234567.0, 2.0)].map(|(instructions, locked)| Count {
        instructions,
        locked,
    });
    let table = Table(vec![("lease/1".into(), counts)]);
    assert_eq!(Table::parse(&table.to_string()), Some(table));
    assert_eq!(Table::parse("lease/1 12 0 13"), None);
}
