//! Promise 2: freeze any thread at any instruction, and every call still completes on the others.
//!
//! A victim thread makes calls without pause, and a signal stops it wherever it happens to be.
//! While it is stopped, a witness thread must get through every kind of call. `BANDOLIER_FREEZES`
//! sets the least number of freezes in each test.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod freezer;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{hint, thread};

use self::calls::{CALLS, Needs, Player, Setup, Stage};
use self::freezer::{Stall, freeze_repeatedly};
use self::support::setting;

/// Freezes the victim equally often in each kind of call that it is able to make.
fn assert_lock_free(victim_has: Needs, witness_has: Needs) {
    let kinds = |has| (0..CALLS.len()).filter(move |&kind| CALLS[kind].needs <= has);
    let victims_kinds: Vec<_> = kinds(victim_has).collect();
    let each = setting("BANDOLIER_FREEZES", 1_000)
        .div_ceil((Setup::ALL.len() * victims_kinds.len()) as u64);

    for setup in Setup::ALL {
        let stage = Stage::new(setup, victim_has == witness_has);
        let (mut victim, mut witness) = match victim_has >= witness_has {
            true => stage.players(),
            false => swapped(stage.players()),
        };
        let (wanted, current) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let mut script = (0..each).flat_map(|_| &victims_kinds);
        let mut rng = fastrand::Rng::with_seed(2);
        let mut warmed_up = false;

        let one_call = || {
            // A thread's first call registers a destructor with the C library, which takes locks.
            if !std::mem::replace(&mut warmed_up, true) {
                victim.spawner.register_thread().unwrap();
            }
            let other = rng.choice(&victims_kinds).filter(|_| rng.u8(..8) == 0);
            let kind = other.copied().unwrap_or(wanted.load(SeqCst));
            current.store(kind, SeqCst);
            victim.keep_up();
            (CALLS[kind].make)(&mut victim);
        };
        let every_call = || {
            let victim_drives = CALLS[current.load(SeqCst)].drives;
            witness.keep_up();
            for call in kinds(witness_has).map(|kind| &CALLS[kind]) {
                // The one exception to the promise.
                if !(call.advances && victim_drives) {
                    (call.make)(&mut witness);
                }
            }
            if witness.rng.u8(..8) == 0 {
                call_from_a_new_thread(&witness);
            }
        };
        let enough = || {
            let hit = current.load(SeqCst) == wanted.load(SeqCst);
            hit && script
                .next()
                .map(|&kind| wanted.store(kind, SeqCst))
                .is_none()
        };
        let outcome = freeze_repeatedly(one_call, every_call, enough);
        let frozen_in = CALLS[current.load(SeqCst)].name;
        assert_eq!(outcome, Ok(()), "frozen in {frozen_in}, {setup:?}");
    }
}

fn swapped<T>((a, b): (T, T)) -> (T, T) {
    (b, a)
}

fn call_from_a_new_thread(witness: &Player<'_>) {
    let spawner = witness.spawner.clone();
    let thread = thread::spawn(move || spawner.spawn(|_| {}).map(|h| spawner.release(h)));
    // Sleeping in `join` would look like being blocked if the new thread had to wait for a core.
    while !thread.is_finished() {
        thread::yield_now();
    }
}

#[test]
fn a_frozen_user_of_a_shared_pool_stops_no_other() {
    assert_lock_free(Needs::SharedPool, Needs::SharedPool);
}

#[test]
fn a_frozen_owner_stops_no_spawner() {
    assert_lock_free(Needs::OwnPool, Needs::Spawner);
}

#[test]
fn a_frozen_spawner_does_not_stop_the_owner() {
    assert_lock_free(Needs::Spawner, Needs::OwnPool);
}

/// Runs the same harness on a pool that keeps its free list behind a lock.
fn freeze_locked_pool(with_free_list: impl Fn(&mut dyn FnMut(&mut Vec<u64>)) + Sync) -> Stall {
    let lease_and_return = || {
        let mut object = 0;
        with_free_list(&mut |free| object = free.pop().unwrap_or_default());
        with_free_list(&mut |free| free.push(object + 1));
    };
    let mut freezes = 0..2_000;
    freeze_repeatedly(lease_and_return, lease_and_return, || {
        freezes.next().is_none()
    })
    .unwrap_err()
}

#[test]
fn the_harness_catches_a_pool_behind_a_mutex() {
    let free = Mutex::new(Vec::new());
    let stall = freeze_locked_pool(|action| action(&mut free.lock().unwrap()));
    assert_eq!(stall, Stall::Blocked);
}

#[test]
fn the_harness_catches_a_pool_behind_a_spin_lock() {
    let free = Mutex::new(Vec::new());
    let stall = freeze_locked_pool(|action| {
        loop {
            match free.try_lock() {
                Ok(mut free) => return action(&mut free),
                Err(_) => hint::spin_loop(),
            }
        }
    });
    assert_eq!(stall, Stall::Spinning);
}

#[test]
fn the_harness_passes_threads_that_share_nothing_but_the_allocator() {
    let allocate = || drop(hint::black_box(vec![0_u8; 5_000]));
    // Freeing the victim's blocks needs the lock of the victim's arena.
    let (blocks, mut freezes) = ([(); 2].map(|()| Mutex::new(Vec::new())), 0..300);
    let renew = || {
        for block in &blocks {
            _ = block.try_lock().map(|mut block| *block = vec![0_u8; 5_000]);
        }
        allocate();
    };
    assert_eq!(
        freeze_repeatedly(renew, renew, || freezes.next().is_none()),
        Ok(())
    );
}
