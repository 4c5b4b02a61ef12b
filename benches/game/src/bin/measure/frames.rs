//! The reports on single frames: the slow ones, and where their time goes.

use std::time::Duration;

use bandolier_harness::clock::timed;
use bandolier_harness::markdown::{self, number, time};
use bandolier_harness::workload::frame::{self, Game, Phases, Scene};
use bandolier_harness::workload::inputs;
use bandolier_harness::{Plan, Samples, threads};
use bandolier_peers::{WHEELED_SLOT_MAP, wheeled_slot_map};

const FRAMES_A_ROUND: usize = 60;

/// Single frames of `frame`, and the share of each of their steps.
pub fn pacing(plan: Plan) {
    let volley = plan.size.of(frame::VOLLEY_FOR_A_MILLION);
    let room = frame::capacity(volley);
    let mut scenes = vec![(
        "bandolier".to_string(),
        bandolier_game::prewarmed_scene(room, 1),
    )];
    if let cores @ 2.. = threads::cores() {
        scenes.push((
            format!("bandolier, {cores} threads"),
            bandolier_game::prewarmed_scene(room, cores),
        ));
    }
    scenes.push((WHEELED_SLOT_MAP.into(), wheeled_slot_map(room)));
    let mut runs: Vec<_> = scenes
        .into_iter()
        .map(|(name, scene)| (name, Game::settled(scene, volley), Vec::new()))
        .collect();
    for _ in 0..plan.rounds {
        for (_, game, frames) in &mut runs {
            // Win the caches back from the contender before.
            game.play(true);
            frames.extend((0..FRAMES_A_ROUND).map(|_| game.play(true)));
            game.check_moves();
        }
    }

    let note = format!(
        "{} single frames of `frame`, and the share of their time that each step takes. Only the move is spread over threads.",
        plan.rounds * FRAMES_A_ROUND
    );
    markdown::table(
        "Frame pacing",
        &note,
        &[
            "Contender",
            "p50",
            "p99",
            "Worst",
            "Spawn",
            "Move",
            "Advance",
            "Collect",
        ],
    );
    for (name, _, frames) in runs {
        let sum = |step: fn(&Phases) -> Duration| frames.iter().map(step).sum::<Duration>();
        let whole = sum(|frame| frame.total());
        let shares = [
            sum(|f| f.spawn),
            sum(|f| f.fly),
            sum(|f| f.advance),
            sum(|f| f.collect),
        ]
        .map(|step| format!("{:.0}%", 100.0 * step.div_duration_f64(whole)));
        let times = percentiles(frames.iter().map(|frame| frame.total()).collect()).map(time);
        markdown::row([name].into_iter().chain(times).chain(shares));
    }
}

/// Single frames while a container grows from nothing to two million objects with lifespans.
pub fn growth(plan: Plan) {
    const FRAMES: usize = 2000;
    let volley = plan.size.of(1000);
    // Longer than all the frames together, so that nothing expires.
    let lifespans_ms = inputs::random(FRAMES * volley, 60_000..=120_000);
    let note = format!(
        "{FRAMES} frames that each spawn {volley} objects with long lifespans, advance and collect, from an empty start. Medians over the rounds."
    );
    markdown::table(
        "Growth",
        &note,
        &["Contender", "p50", "p99", "Worst", "Worst / p50"],
    );

    let row = |name: &str, new: fn() -> Box<dyn Scene>| {
        let rounds: Vec<_> = (0..plan.rounds.min(5))
            .map(|_| {
                let mut scene = new();
                let frames = lifespans_ms.chunks(volley).map(|volley| {
                    let mut elapsed = Duration::ZERO;
                    let expired = timed(&mut elapsed, || {
                        scene.spawn_all(volley);
                        scene.advance(16) + scene.collect()
                    });
                    assert_eq!(expired, 0);
                    elapsed
                });
                percentiles(frames.collect())
            })
            .collect();
        let [p50, p99, worst] =
            [0, 1, 2].map(|i| Samples(rounds.iter().map(|round| round[i]).collect()).median());
        markdown::row([
            name.into(),
            time(p50),
            time(p99),
            time(worst),
            number(worst / p50),
        ]);
    };
    row(bandolier_game::NAME, bandolier_game::growing_scene);
    row(WHEELED_SLOT_MAP, || wheeled_slot_map(0));
}

/// The median, the 99th percentile and the worst, in nanoseconds.
fn percentiles(mut frames: Vec<Duration>) -> [f64; 3] {
    frames.sort();
    [50, 99, 100].map(|p| frames[(frames.len() * p).div_ceil(100) - 1].as_nanos() as f64)
}
