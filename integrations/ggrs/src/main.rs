//! Plays a shooter under ggrs's sync test, which rolls back several frames in every frame and fails if
//! playing them again gives another checksum.
//!
//! ```sh
//! cargo run --package bandolier-ggrs
//! ```

mod game;

use std::error::Error;
use std::{array, iter};

use game::{Game, Input, PLAYERS, Saved};
use ggrs::{Config, GgrsRequest, PredictRepeatLast, SessionBuilder};
use rayon::ThreadPoolBuilder;

const ROLLBACK: usize = 7;

struct Shooter;

impl Config for Shooter {
    type Input = Input;
    type InputPredictor = PredictRepeatLast;
    type State = Saved;
    type Address = ();
}

/// How a match has gone.
#[derive(Debug, PartialEq)]
struct Outcome {
    checksum: u64,
    scores: [u32; PLAYERS],
    enemies: usize,
    sparks: usize,
}

impl Outcome {
    fn of(game: &mut Game) -> Result<Self, bandolier::Error> {
        Ok(Self {
            checksum: game.save()?.checksum(),
            scores: game.scores(),
            enemies: game.enemies(),
            sparks: game.sparks(),
        })
    }
}

/// The same in every match.
fn inputs(frames: usize) -> impl Iterator<Item = [Input; PLAYERS]> {
    let mut rng = fastrand::Rng::with_seed(7);
    iter::repeat_with(move || array::from_fn(|_| rng.u8(..8))).take(frames)
}

/// Each of ggrs's requests runs on another thread than the one before, and `step` plays a frame.
fn sync_test(
    frames: usize,
    workers: usize,
    mut step: impl FnMut(&mut Game, [Input; PLAYERS]) -> Result<(), bandolier::Error> + Send,
) -> Result<Outcome, Box<dyn Error>> {
    let team = || ThreadPoolBuilder::new().num_threads(workers).build();
    let teams = [team()?, team()?, team()?];
    let mut session = SessionBuilder::<Shooter>::new()
        .with_num_players(PLAYERS)?
        .with_check_distance(ROLLBACK)
        .start_synctest_session()?;
    let (mut game, mut teams) = (Game::new()?, teams.iter().cycle());

    for inputs in inputs(frames) {
        for (player, input) in inputs.into_iter().enumerate() {
            session.add_local_input(player, input)?;
        }
        for (request, team) in session.advance_frame()?.into_iter().zip(&mut teams) {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let saved = team.install(|| game.save())?;
                    let checksum = saved.checksum().into();
                    cell.save(frame, Some(saved), Some(checksum));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    let saved: &Saved = &*cell.data().ok_or("that frame was never saved")?;
                    team.install(|| game.load(saved))?;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    team.install(|| step(&mut game, array::from_fn(|player| inputs[player].0)))?;
                }
            }
        }
    }
    Ok(Outcome::of(&mut game)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    for workers in [1, 2, 4] {
        let Outcome {
            checksum, scores, ..
        } = sync_test(300, workers, Game::play)?;
        println!("workers: {workers}, scores: {scores:?}, checksum: {checksum:016x}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_workers_ends_as_a_game_that_was_never_rolled_back() {
        let mut game = Game::new().unwrap();
        let (mut most_enemies, mut most_sparks) = (0, 0);
        for inputs in inputs(250) {
            game.play(inputs).unwrap();
            most_enemies = most_enemies.max(game.enemies());
            most_sparks = most_sparks.max(game.sparks());
        }
        assert_eq!(most_enemies, game::MAX_ENEMIES);
        assert_eq!(most_sparks, game::MAX_SPARKS);
        let expected = Outcome::of(&mut game).unwrap();
        assert!(expected.scores.iter().all(|&score| score > 20) && expected.sparks > 0);
        for workers in [1, 2, 3, 8] {
            assert_eq!(sync_test(250, workers, Game::play).unwrap(), expected);
        }
    }

    #[test]
    fn a_game_with_state_outside_its_snapshots_is_caught() {
        let mut calls = 0;
        let forgetful = |game: &mut Game, _| {
            calls += 1;
            game.play([calls % 3; PLAYERS])
        };
        let error = sync_test(12, 1, forgetful).unwrap_err();
        assert!(matches!(
            error.downcast_ref(),
            Some(ggrs::GgrsError::MismatchedChecksum { .. })
        ));
    }
}
