//! The seats of the C library's views.

use bandolier_loom::{model, race};

use super::ticket::Counter;
use crate::litmus::hands_over;

#[test]
fn from_a_closed_view_to_the_next_in_its_seat() {
    model(2, || {
        let counter = Counter::default();
        let ticket = counter.try_claim().unwrap();
        hands_over(|| counter.close(ticket), || counter.try_claim().is_some());
        assert!(!counter.honours(ticket));
    });
}

#[test]
fn from_a_closed_view_to_a_restore() {
    model(2, || {
        let counter = Counter::default();
        let ticket = counter.try_claim().unwrap();
        hands_over(|| counter.close(ticket), || !counter.is_open());
    });
}

#[test]
fn one_of_two_views_gets_a_seat() {
    model(2, || {
        let counter = Counter::default();
        let (first, second) = race(|| (), || counter.try_claim(), || counter.try_claim());
        assert!(counter.honours(first.xor(second).unwrap()));
    });
}
