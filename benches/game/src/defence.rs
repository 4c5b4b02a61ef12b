//! The tower defence, as it is in `examples`.

#[path = "../../../examples/tower_defence/game.rs"]
#[expect(dead_code, reason = "no frame needs the checksum")]
mod game;

use bandolier_harness::Trial;
use bandolier_harness::workload::defence::{self, Defence, field};
use game::Game;

pub fn defence(wave: usize, lockstep: bool, threads: usize) -> Trial {
    defence::trial(
        move || Box::new(Game::new(wave as u64, lockstep).unwrap()),
        threads,
    )
}

impl Defence for Game {
    fn step(&mut self) {
        self.step().unwrap();
    }

    fn paint(&self, picture: &mut Vec<field::Point>) {
        self.paint(picture);
    }

    fn census(&self) -> [usize; 5] {
        self.census()
    }
}
