//! The numbers of passes, and the flag that says whether one may be open.

use bandolier_loom::{model, sometimes};

use crate::litmus::{all_three, both};
use crate::raw::epoch::Domain;
use crate::raw::passes::Passes;

/// Checks that an object which is published now is left out of `pass`, and of no later one.
fn assert_leaves_out_new_objects(passes: &Passes, pass: u64) {
    assert!(passes.may_be_open());
    let stamp = passes.stamp();
    assert!(pass <= stamp && stamp < passes.begin());
}

/// The new pass may share the number of the old one, and so write nothing.
#[test]
fn a_pass_that_begins_against_the_closing_of_the_last() {
    model(4, || {
        let (domain, passes) = (Domain::default(), Passes::default());
        let old = passes.begin();
        let ((), (_pin, pass)) = both(|| passes.close(&domain), || (domain.pin(), passes.begin()));
        assert_leaves_out_new_objects(&passes, pass);
        sometimes(pass == old);
    });
}

#[test]
fn a_pass_that_begins_against_two_closings() {
    model(2, || {
        let (domain, passes) = (Domain::default(), Passes::default());
        passes.begin();
        let close = || passes.close(&domain);
        let ((), (), (_pin, pass)) = all_three(close, close, || (domain.pin(), passes.begin()));
        assert_leaves_out_new_objects(&passes, pass);
    });
}

#[test]
fn two_threads_that_each_publish_between_two_passes() {
    model(3, || {
        let passes = Passes::default();
        let work = || assert_leaves_out_new_objects(&passes, passes.begin());
        both(work, work);
    });
}
