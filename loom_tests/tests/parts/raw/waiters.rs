//! The queue of waiters.

use std::task::Waker;

use bandolier_loom::{model, sometimes};

use crate::litmus::{both, hands_over};
use crate::raw::waiters::Waiters;
use crate::sync::AtomicBool;
use crate::sync::Ordering::Relaxed;

#[test]
fn a_waiter_sees_what_was_freed_or_is_seen() {
    model(2, || {
        let (waiters, freed) = (Waiters::default(), AtomicBool::new(false));
        let mut waiter = waiters.waiter();
        let (found, seen) = both(
            || waiter.poll(Waker::noop()).unwrap() && freed.load(Relaxed),
            || (freed.store(true, Relaxed), waiters.need_notifying()).1,
        );
        assert!(found || seen);
    });
}

#[test]
fn a_slot_goes_to_the_oldest_waiter_unless_that_has_left() {
    model(3, || {
        let waiters = Waiters::default();
        let [mut first, mut second] = [(); 2].map(|()| waiters.waiter());
        assert!(first.poll(Waker::noop()).unwrap() && second.poll(Waker::noop()).unwrap());
        let (is_handed, taken) = both(|| waiters.hand(7, None), || first.leave());
        assert!(is_handed);
        assert_eq!(taken.xor(second.leave()), Some(7));
        assert!(!waiters.has_any());
        sometimes(taken.is_some());
    });
}

#[test]
fn a_collection_from_its_maker_to_who_counts_it() {
    model(2, || {
        let waiters = Waiters::default();
        hands_over(|| waiters.count_collection(), || waiters.collections() == 1);
    });
}

#[test]
fn a_collection_sees_what_is_back_at_the_gate_or_is_counted() {
    model(2, || {
        let (waiters, is_back) = (Waiters::default(), AtomicBool::new(false));
        let put_back = || {
            is_back.store(true, Relaxed);
            assert!(!waiters.need_notifying());
            waiters.collections()
        };
        let collect = || (waiters.count_collection(), is_back.load(Relaxed)).1;
        assert_ne!(both(collect, put_back), (false, 0));
    });
}
