//! A map and a heap of deadlines, which are saved by copying both.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use bandolier_harness::workload::rollback::{self, Rewind};
use bandolier_harness::{Contender, Object};
use slotmap::{DefaultKey, SlotMap};

/// The peer of `rollback`.
pub(crate) fn copies(live: usize, prewarmed: usize) -> Vec<Contender> {
    vec![Contender::new("SlotMap + BinaryHeap", move || {
        let mut game = Game::default();
        game.state.objects.reserve(prewarmed);
        rollback::trial(Box::new(game), live)
    })]
}

#[derive(Default)]
struct State {
    objects: SlotMap<DefaultKey, Object>,
    deadlines: BinaryHeap<Reverse<(u64, DefaultKey)>>,
    now: u64,
}

impl State {
    fn copy_from(&mut self, other: &Self) {
        self.objects.clone_from(&other.objects);
        self.deadlines.clone_from(&other.deadlines);
        self.now = other.now;
    }
}

#[derive(Default)]
struct Game {
    state: State,
    saved: State,
}

impl Rewind for Game {
    fn spawn(&mut self, object: Object, lifespan: Duration) {
        let key = self.state.objects.insert(object);
        let deadline = self.state.now + lifespan.as_nanos() as u64;
        self.state.deadlines.push(Reverse((deadline, key)));
    }

    fn advance(&mut self, dt: Duration) {
        let state = &mut self.state;
        state.now += dt.as_nanos() as u64;
        while let Some(&Reverse((deadline, key))) = state.deadlines.peek()
            && deadline <= state.now
        {
            state.deadlines.pop();
            state.objects.remove(key);
        }
    }

    fn save(&mut self) {
        self.saved.copy_from(&self.state);
    }

    fn load(&mut self) {
        self.state.copy_from(&self.saved);
    }

    fn checksum(&self) -> u64 {
        let objects = self.state.objects.values();
        objects.map(|it| u64::from(it.id())).sum()
    }
}
