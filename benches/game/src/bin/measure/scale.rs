//! The report on mixed work at two sizes.

use std::time::Duration;

use bandolier_game::mixes::{self, Mix};
use bandolier_harness::markdown::{self, number, time};
use bandolier_harness::{Plan, Samples};

pub fn report(plan: Plan) {
    markdown::table(
        "Scale",
        "Time for each object or call in mixed work, at one size and at ten times that. Growth is the second over the first.",
        &["Mix", "Size", "At that size", "At ten times", "Growth"],
    );
    for mix in mixes::ALL {
        let size = plan.size.of(mix.size);
        let [small, large] = [size, 10 * size].map(|size| median_ns(mix, size, plan.rounds));
        markdown::row([
            mix.name.into(),
            format!("{size} {}", mix.unit),
            time(small),
            time(large),
            number(large / small),
        ]);
    }
}

fn median_ns(mix: Mix, size: usize, rounds: usize) -> f64 {
    let round = |_| {
        let mut elapsed = Duration::ZERO;
        let operations = (mix.run)(size, &mut elapsed);
        elapsed.as_nanos() as f64 / operations as f64
    };
    Samples((0..rounds).map(round).collect()).median()
}
