//! The state of an invoke's record.

use bandolier_loom::model;

use super::record::{Phase, Record, Repeat, State, When};
use crate::litmus::hands_over;
use crate::raw::Key;

fn set(record: &Record<()>) -> State {
    // SAFETY: each model sets its record once.
    unsafe { record.set(Key::new(0, 1), When::At(1), Repeat::ONCE, ()) }
}

#[test]
fn from_the_setter_to_who_finds_it_set() {
    model(2, || {
        let record = Record::default();
        hands_over(|| set(&record), || record.state().is(Phase::Fixed));
    });
}

#[test]
fn from_the_winner_of_a_race_to_the_loser() {
    model(2, || {
        let record = Record::default();
        let state = set(&record);
        let end = || record.leave_fixed(state, Phase::Dead);
        hands_over(end, || !end());
    });
}

#[test]
fn from_the_driver_to_who_finds_it_retired() {
    model(2, || {
        let record = Record::<()>::default();
        hands_over(|| record.set_uses(1), || record.state().uses() == 1);
    });
}
