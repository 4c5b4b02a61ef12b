//! What keeps an object from reuse: epochs, limbo's bags, holds and the hazard.

use bandolier_loom::{model, sometimes};

use crate::litmus::{Note, both, hands_over, hands_over_through};
use crate::raw::epoch::{Domain, GRACE};
use crate::raw::holds::{Hazard, Holds};
use crate::raw::limbo::{Limbo, Stage};
use crate::raw::util::set::Batch;
use crate::sync::AtomicBool;
use crate::sync::Ordering::Relaxed;

/// An object that readers may use while it is live. Its flag orders nothing.
#[derive(Default)]
struct Object {
    has_ended: AtomicBool,
    contents: Note,
}

impl Object {
    fn end(&self) {
        self.has_ended.swap(true, Relaxed);
    }

    fn read_if_live(&self) -> bool {
        let is_live = !self.has_ended.load(Relaxed);
        is_live.then(|| self.contents.read()).is_some()
    }

    fn read_under_pin(&self, domain: &Domain) -> bool {
        let _pin = domain.pin();
        self.read_if_live()
    }

    fn reuse_if(&self, is_free: bool) -> bool {
        is_free.then(|| self.contents.write()).is_some()
    }
}

#[test]
fn an_epoch_from_a_reader_that_leaves_to_who_sees_it_move_on() {
    model(1, || {
        let domain = Domain::default();
        let pin = domain.pin();
        assert!(!domain.try_outlast(0));
        hands_over_through(
            || drop(pin),
            || domain.try_outlast(0),
            || domain.epoch() == GRACE,
        );
    });
}

#[test]
fn an_epoch_from_a_reader_that_arrives_to_who_counts_it() {
    model(2, || {
        let domain = Domain::default();
        hands_over(|| domain.pin(), || domain.has_readers());
    });
}

#[test]
fn a_reader_is_counted_or_sees_the_end() {
    model(3, || {
        let (domain, object) = (Domain::default(), Object::default());
        let reuse = || (object.end(), object.reuse_if(domain.is_quiescent())).1;
        sometimes(both(|| object.read_under_pin(&domain), reuse) == (true, true));
    });
}

#[test]
fn a_pin_keeps_the_epoch_within_its_grace_period() {
    model(3, || {
        let domain = Domain::default();
        let (pin, _) = both(|| domain.pin(), || domain.try_outlast(0));
        assert!(domain.epoch() < pin.epoch() + GRACE);
    });
}

#[test]
fn a_reader_of_an_epoch_after_the_stamp_sees_the_end() {
    model(2, || {
        let (domain, object) = (Domain::default(), Object::default());
        let read = || {
            assert!(domain.try_outlast(0));
            object.read_under_pin(&domain)
        };
        let (stamp, was_live) = both(|| (object.end(), domain.stamp()).1, read);
        assert!(!was_live || stamp == GRACE);
    });
}

fn empty_limbo() -> Limbo {
    let limbo = Limbo::default();
    limbo.cover(0).unwrap();
    limbo
}

fn take_ripe(limbo: &Limbo, domain: &Domain) -> Batch {
    let (mut batch, mut round) = (Batch::new(), limbo.round(Stage::Ripe, false));
    limbo.take((Stage::Ripe, &mut round), domain, (2, &mut batch), |_| ());
    batch
}

/// A limbo with index 0 in a bag, and no reader left.
fn limbo_with_a_bag(domain: &Domain) -> Limbo {
    let (limbo, _pin) = (empty_limbo(), domain.pin());
    limbo.insert(&[0], domain);
    limbo
}

/// Index 1 ends under a pin that stays. It may join the bag that `take` has already found ripe.
fn late_arrival_against(take: fn(&Limbo, &Domain) -> Batch) {
    let domain = Domain::default();
    let limbo = limbo_with_a_bag(&domain);
    let end_under_pin = || {
        let ripe = take_ripe(&limbo, &domain);
        let pin = domain.pin();
        limbo.insert(&[1], &domain);
        (ripe, pin)
    };
    let (a, (b, pin)) = both(|| take(&limbo, &domain), end_under_pin);
    let mut taken = [&a[..], &b[..], &take_ripe(&limbo, &domain)[..]].concat();
    assert!(!taken.contains(&1), "it was taken under the pin");
    drop(pin);
    (0..2).for_each(|_| taken.extend(take_ripe(&limbo, &domain)));
    taken.sort_unstable();
    assert_eq!((&taken[..], limbo.len_bound()), (&[0, 1][..], 0));
}

#[test]
fn a_bag_that_is_stamped_again_against_a_taker() {
    model(2, || late_arrival_against(take_ripe));
}

#[test]
fn a_bag_that_is_stamped_again_against_its_move_to_the_ripe_set() {
    model(2, || {
        late_arrival_against(|limbo, domain| (limbo.straighten(domain), Batch::new()).1);
    });
}

/// The two may pick the same empty bag with different stamps, and the later stamp must stay.
#[test]
fn a_bag_keeps_the_later_of_two_stamps() {
    model(2, || {
        let (domain, limbo) = (Domain::default(), empty_limbo());
        let old_pin = domain.pin();
        let end_later = || {
            assert!(!domain.try_outlast(0));
            let pin = domain.pin();
            limbo.insert(&[1], &domain);
            pin
        };
        let ((), _new_pin) = both(|| limbo.insert(&[0], &domain), end_later);
        drop(old_pin);
        let taken = [(); 2].map(|()| take_ripe(&limbo, &domain));
        assert!(taken.iter().all(|batch| !batch.contains(&1)));
        sometimes(taken[0].contains(&0));
    });
}

fn one_hold() -> Holds {
    let holds = Holds::default();
    assert!(holds.count(0, || 1).unwrap().add());
    holds
}

fn let_go(holds: &Holds) -> bool {
    holds.count(0, || 1).unwrap().remove()
}

#[test]
fn a_held_object_from_its_holder_to_who_need_not_park_it() {
    model(2, || {
        let holds = one_hold();
        hands_over(|| let_go(&holds), || !holds.park(0));
    });
}

#[test]
fn a_parked_object_from_who_parks_it_to_its_last_holder() {
    model(2, || {
        let holds = one_hold();
        hands_over(|| holds.park(0), || let_go(&holds));
    });
}

#[test]
fn a_parked_object_from_who_parks_it_to_who_closes_the_pool() {
    model(2, || {
        let holds = one_hold();
        hands_over(|| holds.park(0), || holds.clear(0));
    });
}

#[test]
fn a_hazard_from_one_handler_to_who_sees_the_next() {
    model(2, || {
        let hazard = Hazard::default();
        hazard.set(1);
        hands_over(|| hazard.set(2), || hazard.get() == 2);
    });
}

#[test]
fn a_hazard_from_a_handler_to_who_need_not_park_its_object() {
    model(2, || {
        let hazard = Hazard::default();
        hazard.set(1);
        hands_over(|| hazard.set(2), || !hazard.park(1));
    });
}

#[test]
fn a_hazard_from_who_parks_its_object_to_the_driver() {
    model(2, || {
        let hazard = Hazard::default();
        hazard.set(1);
        hands_over(|| hazard.park(1), || hazard.set(2) == Some(1));
    });
}

#[test]
fn a_hazard_is_seen_or_sees_the_end_and_leaves_one_owner() {
    model(3, || {
        let (domain, hazard, object) = (Domain::default(), Hazard::default(), Object::default());
        let handle = || {
            assert_eq!(hazard.set(1), None);
            object.read_if_live();
            object.reuse_if(hazard.set(Hazard::NONE) == Some(1))
        };
        let reclaim = || {
            object.end();
            assert!(domain.is_quiescent());
            object.reuse_if(!hazard.park(1))
        };
        let (driver_owns, reclaimer_owns) = both(handle, reclaim);
        assert_ne!(driver_owns, reclaimer_owns);
        sometimes(driver_owns);
    });
}
