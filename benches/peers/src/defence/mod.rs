//! The tower defence of `examples`, without bandolier.

#[expect(dead_code, reason = "no frame needs the checksum")]
mod game;

use bandolier_harness::Contender;
use bandolier_harness::workload::defence::{self, Defence, field};
use game::Game;

pub(crate) fn by_hand(wave: usize, threads: usize) -> Vec<Contender> {
    let set_up = move || defence::trial(move || Box::new(Game::new(wave as u64)), threads);
    vec![Contender::new(
        "by hand: DenseSlotMap and countdowns",
        set_up,
    )]
}

impl Defence for Game {
    fn step(&mut self) {
        self.step();
    }

    fn paint(&self, picture: &mut Vec<field::Point>) {
        self.paint(picture);
    }

    fn census(&self) -> [usize; 5] {
        self.census()
    }
}
