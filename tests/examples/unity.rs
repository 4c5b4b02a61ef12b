//! The four scenarios from Unity.

use std::time::Duration;

use bandolier::Growth;

use crate::examples::patrolling_enemy::{self, Action, Entry, LEDGE};
use crate::examples::{fixed_pool, growing_pool, pool_sizing};

#[test]
fn a_fixed_pool_fires_half_of_the_shots_at_any_frame_rate() {
    let expected = fixed_pool::Report {
        fired: 100,
        skipped: 100,
        created: 20,
    };
    for frames_per_second in [1, 7, 60, 144, 1000] {
        assert_eq!(fixed_pool::play(frames_per_second).unwrap(), expected);
    }
}

#[test]
fn a_growing_pool_levels_off_at_forty_and_reuses_what_it_grew() {
    let round = |will_grow, fired, skipped, bullets| growing_pool::Round {
        will_grow,
        fired,
        skipped,
        bullets,
    };
    let expected = [
        round(false, 40, 40, 20),
        round(true, 80, 0, 40),
        round(false, 80, 0, 40),
    ];
    assert_eq!(growing_pool::play().unwrap(), expected);
}

#[test]
fn the_peak_is_seven_however_the_pool_was_sized() {
    for (prewarm, growth, capacity) in [
        (0, Growth::Step(1), 7),
        (4, Growth::Step(1), 7),
        (7, Growth::Step(1), 7),
        (50, Growth::Step(1), 50),
        (1000, Growth::Step(1), 1000),
        (0, Growth::Factor(1.5), 8), // 1, 2, 3, 5, 8
        (4, Growth::Factor(1.5), 9), // 4, 6, 9
        (7, Growth::Factor(1.5), 7),
    ] {
        let stats = pool_sizing::play(prewarm, growth).unwrap();
        let context = format!("prewarm {prewarm}, {growth:?}");
        assert_eq!((stats.peak, stats.capacity), (7, capacity), "{context}");
    }
}

#[test]
fn an_early_release_does_not_cut_the_next_flight_short() {
    let flight = pool_sizing::flight_after_an_early_release();
    assert_eq!(flight, Ok(Duration::from_secs(1)));
}

/// Fifty patrols, each cut just before its first turn.
fn patrols() -> Vec<(Vec<Entry>, Vec<Entry>)> {
    let patrol = |seed| {
        let mut log = patrolling_enemy::play(seed).unwrap();
        let turn = log.iter().position(|entry| entry.action == Action::Turns);
        let rest = log.split_off(turn.unwrap_or(log.len()));
        (log, rest)
    };
    let patrols: Vec<_> = (0..50).map(patrol).collect();
    assert!(patrols.iter().filter(|(_, rest)| rest.len() > 2).count() > 25);
    patrols
}

#[test]
fn the_enemy_has_two_chains_of_thought_until_it_first_turns() {
    for (before, after) in patrols() {
        assert!(before.iter().all(|entry| entry.invokes == 2));
        assert!(after.iter().all(|entry| entry.invokes == 1));

        // Each chain thinks at least once in 5 s.
        let end = after.first().map_or(60, |turn| turn.at.as_secs() as usize);
        assert!(before.len() >= 2 * (end / 5), "{before:?}");
    }
}

#[test]
fn the_enemy_thinks_two_seconds_after_a_turn_and_two_to_five_after_a_thought() {
    let [two, five] = [2, 5].map(Duration::from_secs);
    for (_, log) in patrols() {
        for [last, next] in log.array_windows() {
            let gap = next.at - last.at;
            match (last.action, next.action) {
                (Action::Turns, _) => assert_eq!((next.action, gap), (Action::Thinks, two)),
                (Action::Thinks, Action::Thinks) => assert!((two..=five).contains(&gap)),
                (Action::Thinks, Action::Turns) => assert!(gap <= five),
            }
        }
    }
}

#[test]
fn the_enemy_turns_inwards_just_before_the_ledge() {
    for entry in patrols().iter().flat_map(|(a, b)| a.iter().chain(b)) {
        assert!([-1.0, 0.0, 1.0].contains(&entry.direction));
        assert!(entry.x.abs() < LEDGE);
        if entry.action == Action::Turns {
            assert!((0.17..0.201).contains(&(LEDGE - entry.x.abs())));
            assert_eq!(entry.direction, -entry.x.signum());
        }
    }
}
