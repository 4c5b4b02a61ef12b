//! Draws the ratios as bars from 1 on a logarithmic axis, so that a loss looks as large as a win.

use bandolier_harness::markdown::number;

use crate::ratios::Row;

const WIDTH: usize = 760;
const PLOT_LEFT: f64 = 330.0;
const PLOT_RIGHT: f64 = 690.0;
const PLOT_TOP: usize = 62;
const ROW: usize = 22;

const MET: &str = "#2f7fc1";
const MISSED: &str = "#e08a2c";
const STYLE: &str = "text{font:12px sans-serif;fill:#1f2328}.title{font-size:15px;font-weight:bold}\
    .dim{fill:#656d76}.mid{text-anchor:middle}.end{text-anchor:end}";

/// An SVG document with a bar for each ratio that has a target.
pub fn draw(rows: &[Row]) -> String {
    let bars: Vec<_> = rows
        .iter()
        .filter_map(|row| Some((row, row.target?)))
        .collect();
    // The axis runs between powers of two. An outlying round, or a loss of more than sixteen times, is
    // cut off instead of stretching it.
    let marks = || {
        bars.iter()
            .flat_map(|(row, target)| [row.worse().rounds.median(), *target])
    };
    let low = marks().fold(0.5, f64::min).log2().floor().max(-4.0);
    let high = marks().fold(2.0, f64::max).log2().ceil();
    let x = |ratio: f64| {
        let along = (ratio.log2().clamp(low, high) - low) / (high - low);
        (PLOT_LEFT + along * (PLOT_RIGHT - PLOT_LEFT)).round()
    };
    let bottom = PLOT_TOP + ROW * bars.len();
    let height = bottom + 30;

    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">"#
        ),
        format!("<style>{STYLE}</style>"),
        r#"<rect width="100%" height="100%" rx="6" fill="white"/>"#.into(),
        text(
            16.0,
            26,
            "title",
            "Speed of bandolier relative to the best peer, in the worse build",
        ),
        text(
            16.0,
            45,
            "dim",
            "Bar: median, orange if under its target. Line: spread over the rounds. Diamond: target.",
        ),
    ];
    for power in low as i32..=high as i32 {
        let ratio = 2f64.powi(power);
        let colour = if power == 0 { "#656d76" } else { "#e1e4e8" };
        svg.push(format!(
            r#"<path d="M{} {PLOT_TOP}V{bottom}" stroke="{colour}"/>"#,
            x(ratio)
        ));
        let label = if power < 0 {
            format!("1/{}", ratio.recip())
        } else {
            format!("{ratio}×")
        };
        svg.push(text(x(ratio), bottom + 16, "dim mid", &label));
    }
    for (index, &(row, target)) in bars.iter().enumerate() {
        let y = PLOT_TOP + index * ROW + ROW / 2;
        let ratio = row.worse();
        let median = ratio.rounds.median();
        let colour = if row.met() == Some(true) { MET } else { MISSED };
        svg.extend([
            text(16.0, y + 4, "", &row.workload),
            text(120.0, y + 4, "dim", &ratio.peer),
            format!(
                r#"<path d="M{} {y}H{}" stroke="{colour}" stroke-width="14"/>"#,
                x(1.0),
                x(median)
            ),
            format!(
                r##"<path d="M{} {y}H{}" stroke="#1f2328"/>"##,
                x(ratio.rounds.least()),
                x(ratio.rounds.most())
            ),
            format!(
                r##"<path d="M{} {y}m0-4 4 4-4 4-4-4z" fill="white" stroke="#1f2328"/>"##,
                x(target)
            ),
            text(
                WIDTH as f64 - 16.0,
                y + 4,
                "end",
                &format!("{}×", number(median)),
            ),
        ]);
    }
    svg.join("\n") + "\n</svg>\n"
}

fn text(x: f64, y: usize, class: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x}" y="{y}" class="{class}">{content}</text>"#)
}
