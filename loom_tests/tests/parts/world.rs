//! The world's count of the destroys that workers make.

use bandolier_loom::model;

use super::destroys::Destroys;
use crate::litmus::hands_over;

#[test]
fn a_destroy_from_its_worker_to_the_tick_that_accounts_for_it() {
    model(2, || {
        let destroys = Destroys::default();
        hands_over(|| destroys.count(|| ()), || destroys.finished() == 1);
    });
}
