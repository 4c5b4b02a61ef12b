//! Prints tables and the figures in them.

/// Prints a heading, a sentence, and the head of a table.
pub fn table(title: &str, note: &str, columns: &[&str]) {
    println!("\n### {title}\n\n{note}\n");
    row(columns);
    println!("|{}", "---|".repeat(columns.len()));
}

/// Prints one row of a table.
pub fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) {
    // Unescaped, `Mutex<SlotMap>` would be read as HTML.
    let cells: Vec<_> = cells
        .into_iter()
        .map(|cell| cell.as_ref().replace('<', "\\<"))
        .collect();
    println!("| {} |", cells.join(" | "));
}

/// Three digits or every digit before the point, and two more decimals for a tiny value.
pub fn number(value: f64) -> String {
    let decimals = usize::from(value < 100.0)
        + usize::from(value < 10.0)
        + 2 * usize::from(value > 0.0 && value < 0.01);
    format!("{value:.decimals$}")
}

/// Nanoseconds, in the unit that suits them.
pub fn time(ns: f64) -> String {
    match ns {
        ..1e3 => format!("{} ns", number(ns)),
        1e3..1e6 => format!("{} µs", number(ns / 1e3)),
        _ => format!("{} ms", number(ns / 1e6)),
    }
}
