//! The containers of the core.

use std::ops::ControlFlow;
use std::ptr::NonNull;
use std::task::Waker;

use bandolier_loom::model;

use super::free::reserve::Reserve;
use super::free::set::{self, FreeSet, Group};
use super::reclaim::epoch::Domain;
use super::reclaim::hazard::Hazard;
use super::reclaim::holds::Holds;
use super::shard::cache::{Cache, Entry};
use super::shard::table::{Settings, Shards};
use super::slot::pages::{Free, Slots};
use super::util::counted::Counted;
use super::util::replaceable::{Owned, Replaceable};
use super::util::stack::Stack;
use super::util::summary::Summary;
use super::util::waiters::Waiters;
use crate::error::Error;
use crate::litmus::{hands_over, hands_over_through, then_acquire, together};
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::{AtomicBool, RaceCheck};

fn one_page() -> Slots<u8> {
    let slots = Slots::new(1);
    slots.cover(0).unwrap();
    slots
}

#[test]
fn a_reserve_from_its_owner_to_whoever_empties_it() {
    model(2, || {
        let reserve = Reserve::default();
        hands_over(|| reserve.fill(0..1), || reserve.take(1).is_some());
    });
}

#[test]
fn a_free_slot_from_who_inserts_it_to_who_finds_it() {
    model(2, || {
        let (slots, set) = (one_page(), FreeSet::new(Free::Idle));
        let slot = slots.get(0).unwrap();
        hands_over(
            || set.insert(Group::of(slot)),
            || then_acquire(set.peek(slot) != 0),
        );
    });
}

/// A refill uses each group as it takes it, before the fence that it passes for the page.
#[test]
fn a_free_slot_from_who_inserts_it_to_a_refill() {
    model(2, || {
        let (slots, set) = (one_page(), FreeSet::new(Free::Idle));
        let (slot, object) = (slots.get(0).unwrap(), RaceCheck::default());
        // This leaves the page in the summary.
        set.insert(Group::of(slot));
        set.take(&slots, slot, set::lowest).unwrap();
        together(
            || (object.write(), set.insert(Group::of(slot))).1,
            || {
                set.take_lowest(&slots, set::lowest, |_| {
                    (object.read(), ControlFlow::Break(())).1
                })
            },
            || (),
        );
    });
}

#[test]
fn a_free_slot_from_who_takes_it_to_who_finds_it_gone() {
    model(2, || {
        let (slots, set) = (one_page(), FreeSet::new(Free::Idle));
        let slot = slots.get(0).unwrap();
        set.insert(Group::of(slot));
        hands_over(
            || set.take(&slots, slot, set::lowest),
            || then_acquire(set.peek(slot) == 0),
        );
    });
}

#[test]
fn a_stack_from_who_pops_it_to_who_finds_it_empty() {
    model(2, || {
        let (slots, stack) = (one_page(), Stack::default());
        stack.push(&slots, &[0]);
        hands_over(|| stack.pop_one(&slots), || stack.is_empty());
    });
}

#[test]
fn a_summary_is_not_empty_after_either_of_two_insertions() {
    model(3, || {
        let summary = Summary::default();
        let insert = || (summary.insert(0), assert!(!summary.is_empty())).1;
        together(insert, insert, || ());
    });
}

#[test]
fn a_summary_from_who_empties_a_container_to_who_finds_its_number_gone() {
    model(2, || {
        let (summary, emptied) = (Summary::default(), AtomicBool::new(false));
        summary.insert(0);
        hands_over_through(
            || emptied.store(true, Release),
            || summary.remove_if(0, || emptied.load(Relaxed)),
            || then_acquire(summary.first_in(0..1).is_none()),
        );
    });
}

#[test]
fn an_epoch_from_a_reader_that_leaves_to_who_sees_it_move_on() {
    model(2, || {
        let domain = Domain::default();
        let pin = domain.pin();
        assert!(domain.try_advance(0));
        hands_over_through(
            || drop(pin),
            || domain.try_advance(1),
            || domain.epoch() == 2,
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
fn a_hazard_from_one_handler_to_who_sees_the_next() {
    model(2, || {
        let hazard = Hazard::default();
        let first = hazard.protect(1);
        hands_over(|| (drop(first), hazard.protect(2)), || hazard.get() == 2);
    });
}

/// Runs `body` on the shards of a capped pool, and on the cache of one, which has an object in it.
fn with_cache(body: impl FnOnce(&Shards<()>, &Cache)) {
    let (only_pops, returns_plainly, has_reclaim_hooks) = (true, true, false);
    let settings = Settings {
        max: Some(2),
        only_pops,
        returns_plainly,
        has_reclaim_hooks,
    };
    let shards = Counted::<_>::new(|home| Ok(Shards::new(home, settings))).unwrap();
    let local = shards.local();
    let cache = &local.own().unwrap().shard().cache;
    put(cache);
    body(&shards, cache);
    // SAFETY: this is its only user, and its last use.
    unsafe { shards.destroy() };
}

fn put(cache: &Cache) {
    let object = NonNull::dangling();
    assert!(cache.push(Entry { object, tag: 0 }, 0));
}

#[test]
fn a_cache_from_a_thief_to_the_owner_who_finds_a_hole() {
    model(2, || {
        with_cache(|_, cache| hands_over(|| cache.steal(), || cache.pop(0).is_none()))
    });
}

#[test]
fn a_cache_from_its_owner_to_a_thief_who_trusts_another_that_it_is_empty() {
    model(2, || {
        with_cache(|_, cache| {
            // It rules out the executions in which a thief got the object, and orders nothing.
            let is_popped = std::cell::Cell::new(false);
            hands_over_through(
                || is_popped.set(cache.pop(0).is_some()),
                || cache.steal(),
                || then_acquire(cache.steal().is_none()) && is_popped.get(),
            );
        });
    });
}

#[test]
fn a_put_from_its_maker_to_who_sees_the_version_change() {
    model(2, || {
        with_cache(|shards, cache| {
            let before = shards.version();
            hands_over(|| put(cache), || shards.version() != before);
        });
    });
}

#[test]
fn a_put_without_a_shard_from_its_maker_to_who_sees_the_version_change() {
    model(2, || {
        with_cache(|shards, _| {
            let before = shards.version();
            hands_over(|| shards.count_put(), || shards.version() != before);
        });
    });
}

#[test]
fn the_version_counts_the_puts_of_whoever_took_an_object_that_is_found_gone() {
    model(2, || {
        with_cache(|shards, cache| {
            let (before, taken) = (shards.version(), AtomicBool::new(false));
            together(
                || (put(cache), taken.store(true, Release)).1,
                || assert!(!taken.load(Relaxed) || shards.version() != before),
                || (),
            );
        });
    });
}

fn replaceable() -> Replaceable<u8> {
    let cell = Replaceable::default();
    cell.put(Owned::new(1).ok());
    cell
}

/// The taker has no memory for a copy, so it waits for a replacer that is reading.
#[test]
fn a_replaceable_value_from_a_replacer_to_a_taker() {
    model(3, || {
        let cell = replaceable();
        together(
            || _ = cell.replace(|&old| Owned::new(old).map(Some)),
            || assert_eq!(cell.take(|_| Err(Error::OutOfMemory)).as_deref(), Some(&1)),
            || (),
        );
    });
}

#[test]
fn a_replaceable_value_from_a_taker_to_who_finds_it_back() {
    model(2, || {
        let cell = replaceable();
        let value = cell.take(|_| unreachable!());
        hands_over(|| cell.put(value), || cell.is_between_takers());
    });
}

#[test]
fn a_replaceable_value_from_who_finds_it_there_to_the_next_taker() {
    model(2, || {
        let (cell, was_there) = (replaceable(), AtomicBool::new(false));
        hands_over(
            || was_there.store(cell.is_between_takers(), Relaxed),
            || cell.take(|_| unreachable!()).is_some() && was_there.load(Relaxed),
        );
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
fn a_held_object_from_its_holder_to_who_finds_it_free() {
    model(2, || {
        let holds = one_hold();
        hands_over(|| let_go(&holds), || !holds.is_held(0));
    });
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
fn a_waiter_sees_what_was_freed_or_is_seen() {
    model(2, || {
        let (waiters, freed) = (Waiters::default(), AtomicBool::new(false));
        let (mut waiter, mut found, mut seen) = (waiters.waiter(), false, false);
        together(
            || found = waiter.queue(Waker::noop()).unwrap() && freed.load(Relaxed),
            || {
                (
                    freed.store(true, Relaxed),
                    waiters.wake(|| (seen = true, 0).1),
                )
                    .1
            },
            || (),
        );
        assert!(found || seen);
    });
}

#[test]
fn an_announcement_from_its_maker_to_who_counts_it() {
    model(2, || {
        let waiters = Waiters::default();
        hands_over(|| waiters.announce(), || waiters.announcements() == 1);
    });
}
