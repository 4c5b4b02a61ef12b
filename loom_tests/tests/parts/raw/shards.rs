//! The version that makes `Exhausted` exact, and shards whose threads have gone.

use std::ptr;

use bandolier_loom::{model, sometimes};
use loom::thread;

use crate::litmus::{all_three, all_three_after, both, hands_over, then_acquire};
use crate::raw::limit::Limit;
use crate::raw::population::Population;
use crate::raw::shard::{Path, Shard, Shards};
use crate::raw::thread_id::{self, Claim, ThreadId};
use crate::raw::util::counted::Counted;
use crate::raw::{Shape, Slots};
use crate::settings::Growth;
use crate::sync::AtomicBool;
use crate::sync::Ordering::{Relaxed, Release};

fn new_shards() -> Counted<Shards> {
    Counted::new(|home| Ok(Shards::new(home, [true; _]))).unwrap()
}

/// Runs `body` on a pool's shards, and on this thread's.
fn with_shards(body: impl FnOnce(&Shards, &Shard)) {
    let shards = new_shards();
    body(&shards, shards.local().own().unwrap().shard());
    // SAFETY: this is its only user, and its last use.
    unsafe { shards.destroy() };
}

#[test]
fn a_put_from_its_maker_to_who_sees_the_version_change() {
    model(2, || {
        with_shards(|shards, shard| {
            let before = shards.version();
            hands_over(|| shard.cache.push(0, 2), || shards.version() != before);
        });
    });
}

#[test]
fn a_put_without_a_shard_from_its_maker_to_who_sees_the_version_change() {
    model(2, || {
        with_shards(|shards, _| {
            let before = shards.version();
            hands_over(|| shards.count_put(None), || shards.version() != before);
        });
    });
}

#[test]
fn the_version_counts_the_puts_of_whoever_took_an_object_that_is_found_gone() {
    model(2, || {
        with_shards(|shards, shard| {
            let (before, taken) = (shards.version(), AtomicBool::new(false));
            both(
                || (shard.cache.push(0, 2), taken.store(true, Release)),
                || assert!(!taken.load(Relaxed) || shards.version() != before),
            );
        });
    });
}

#[test]
fn the_last_place_from_who_takes_it_to_who_finds_the_pool_full() {
    model(2, || {
        let population = Population::default();
        let admit = || population.admit(Growth::Step(1), 1);
        hands_over(admit, || then_acquire(admit().is_none()));
    });
}

#[test]
fn the_last_unmade_object_from_who_takes_it_to_who_finds_none() {
    model(2, || {
        let population = Population::default();
        population.reset(1, 0, 0..1);
        let take = || population.take_unmade();
        hands_over(take, || then_acquire(take().is_none()));
    });
}

#[test]
fn a_place_under_the_live_limit_from_who_leaves_it_to_who_claims_it() {
    model(2, || {
        let (limit, slots) = (Limit::new(1, false), Slots::one_page(Shape::of::<u8>()));
        assert!(limit.claim(&slots).is_some());
        hands_over(|| limit.leave(), || limit.claim(&slots).is_some());
    });
}

/// A shard comes and goes with a put in between, and leaves the same shards active as before.
#[test]
fn the_version_counts_a_shard_that_is_found_inactive() {
    model(2, || {
        with_shards(|shards, _| {
            let before = shards.version();
            let address = ptr::from_ref(shards);
            // SAFETY: the thread is joined at once.
            id_left_by(move || assert!(unsafe { &*address }.local().own.is_some()));
            let gone = shards.active().last().unwrap();
            let (_, version) = both(
                || shards.deactivate_if_gone(gone, || true),
                || shards.version(),
            );
            assert_ne!(version, before);
            sometimes(shards.active().count() == 1);
        });
    });
}

/// Under loom the first id and the third share a bucket, so the third thread meets the first's shard
/// at the front, or in the chain.
#[test]
fn two_threads_of_one_bucket_get_shards_of_their_own() {
    model(2, || {
        let shards = new_shards();
        let own = || shards.local().own().unwrap().shard();
        let register = || _ = thread_id::register().unwrap();
        let (a, (), b) = all_three_after(register, own, || (), own);
        assert!(!ptr::eq(a, b) && ptr::eq(a, own()));
        assert_eq!(shards.active().count(), 2);
        // SAFETY: this is its only user, and its last use.
        unsafe { shards.destroy() };
    });
}

#[test]
fn a_shard_that_is_activated_during_the_closing_has_its_paths_shut() {
    model(2, || {
        let shards = new_shards();
        let (_, ()) = both(|| shards.local().own.is_some(), || shards.close());
        let own = shards.local().own().unwrap();
        assert!(own.own_for(Path::Acquire).is_none());
        // SAFETY: this is its only user, and its last use.
        unsafe { shards.destroy() };
    });
}

#[test]
fn two_new_threads_get_ids_of_their_own() {
    model(3, || {
        let register = || thread_id::register().unwrap().0.to_bits();
        // It makes the list of ids, which loom would otherwise synchronise on.
        let first = register();
        let ((), a, b) = all_three(|| (), register, register);
        assert!(a != b && a != first && b != first);
    });
}

/// Runs `work` on a new thread, and claims that thread's id once it has exited.
fn id_left_by(work: impl FnOnce() + 'static) -> (ThreadId, Claim) {
    let id = thread::spawn(|| (work(), thread_id::register().unwrap().0).1);
    let id = id.join().unwrap();
    loop {
        match id.try_claim() {
            Some(claim) => return (id, claim),
            None => thread::yield_now(),
        }
    }
}

/// This thread's shard is active, and takes the front from that of the third id, which looks free.
/// The heir of that id then meets it there.
#[test]
fn a_shard_from_who_moves_it_to_the_front_to_who_finds_it_there() {
    model(2, || {
        let shards = new_shards();
        thread_id::register().unwrap();
        let (user, _second) = (shards.clone(), id_left_by(|| ()));
        let third = id_left_by(move || assert!(user.local().own.is_some()));
        assert!(shards.local().own.is_some() && shards.own_for(Path::Plain).is_none());
        drop(third);
        let is_displaced = || {
            thread_id::register().unwrap();
            shards.own_for(Path::Plain).is_none()
        };
        hands_over(|| shards.local().own.is_some(), is_displaced);
        // SAFETY: the other user has gone, and this is its last use.
        unsafe { shards.destroy() };
    });
}

#[test]
fn an_id_from_one_holder_to_the_next() {
    model(2, || {
        let (id, claim) = id_left_by(|| ());
        hands_over(|| drop(claim), || id.try_claim().is_some());
    });
}
