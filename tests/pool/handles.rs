//! Promises 4 and 12: a stale handle stays stale, and a salt fixes which handles are given out.

use std::collections::HashSet;

use bandolier::{Builder, Growth, Handle, State, TimerId};

use crate::support::threads::{elsewhere, race, with_parked};
use crate::support::{Kind, MS, fill, numbers, sorted, timed};

#[test]
fn no_later_occupant_answers_to_an_old_handle() {
    let pool = numbers().max(1).build().unwrap();
    let mut old = HashSet::new();
    for round in 0..400 {
        let mut lease = pool.acquire().unwrap();
        let h = lease.handle();
        assert!(old.iter().all(|&old| pool.state(old) == State::Gone));
        assert!(old.insert(h), "{h:?} was given out twice");
        if round % 4 == 0 {
            continue;
        }
        lease.publish_for(MS);
        let view = pool.pin();
        for &old in old.iter().filter(|&&old| old != h) {
            assert!(view.get(old).is_none() && !pool.release(old) && !pool.cancel_release(old));
        }
        drop(view);
        match round % 4 {
            1 => assert!(pool.release(h)),
            2 => pool.advance(MS),
            _ => assert_eq!([pool.release_all(), pool.collect(), pool.trim(0)], [1; 3]),
        }
    }
}

#[test]
fn the_handle_of_a_dropped_lease_is_never_live() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).build().unwrap();
        let borrowed = pool.acquire().unwrap().handle();
        let owned = pool.acquire_owned().unwrap().handle();
        let next = pool.spawn(|_| {}).unwrap();
        for early in [borrowed, owned] {
            assert_eq!(early.index(), next.index());
            assert_eq!(pool.state(early), State::Gone);
        }
    }
}

#[test]
fn asking_a_lease_for_its_handle_twice_gives_the_same_one() {
    let pool = numbers().build().unwrap();
    let mut lease = pool.acquire().unwrap();
    assert_eq!(lease.handle(), lease.handle());
}

#[test]
fn threads_that_share_a_few_slots_never_see_a_handle_twice() {
    let pool = numbers().max(4).build().unwrap();
    let handles = race(4, |_| {
        let cycle = |round| {
            let mut lease = pool.acquire().ok()?;
            let h = lease.handle();
            assert!(round % 2 == 0 || pool.release(lease.publish()));
            Some(h)
        };
        (0..10_000).filter_map(cycle).collect::<Vec<_>>()
    })
    .concat();
    assert!(handles.len() > 4);
    assert_eq!(handles.iter().collect::<HashSet<_>>().len(), handles.len());
}

#[test]
fn a_handle_from_another_pool_misses() {
    let salted = |salt| numbers().salt(salt);
    for (ours, theirs) in [
        (numbers(), numbers()),
        (salted(0), salted(1)),
        (salted(7), salted(u32::MAX)),
    ] {
        let (ours, theirs) = (ours.build().unwrap(), theirs.build().unwrap());
        fill(&ours, 100);
        // Generations that started next to each other would meet within a few rounds.
        for _ in 0..20 {
            assert!(fill(&theirs, 100).iter().all(|&h| !ours.is_live(h)));
            theirs.release_all();
        }
    }
}

#[test]
fn bits_are_never_zero_and_round_trip() {
    assert_eq!(Handle::<u64>::from_bits(0), None);
    assert_eq!(TimerId::from_bits(0), None);
    for salt in [0, 1, u32::MAX] {
        let pool = timed().salt(salt).build().unwrap();
        for h in fill(&pool, 100) {
            let timer = pool.invoke(h, MS, 0).unwrap();
            assert_eq!(Handle::from_bits(h.to_bits()), Some(h));
            assert_eq!(TimerId::from_bits(timer.to_bits()), Some(timer));
        }
    }
}

#[test]
fn indices_are_dense() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).build().unwrap();
        for _ in 0..3 {
            let indices = sorted(fill(&pool, 1_000).iter().map(|h| h.index()));
            assert_eq!(indices, sorted(0..1_000));
            pool.release_all();
        }
    }
}

/// The bits of every handle and timer that a fixed script of calls is given.
fn play(builder: Builder<u64, u32>) -> Vec<u64> {
    let pool = builder.growth(Growth::Factor(1.5)).build().unwrap();
    let mut rng = fastrand::Rng::with_seed(12);
    let mut bits = Vec::new();
    let mut handles = fill(&pool, 1);
    for _ in 0..5_000 {
        let h = handles[handles.len() - 1 - rng.usize(..handles.len().min(200))];
        let delay = rng.u32(..500) * MS;
        match rng.u8(..20) {
            0..8 => handles.push(pool.spawn_for(delay, |_| {}).unwrap()),
            8..10 => bits.push(pool.acquire().unwrap().handle().to_bits()),
            10..13 => bits.extend(pool.invoke(h, delay, 0).map(TimerId::to_bits)),
            13..16 => bits.push(pool.release(h).into()),
            16..18 => pool.advance_with(5 * MS, |_, due| bits.push(due.handle().to_bits())),
            18 => bits.push(pool.collect() as u64),
            _ => bits.push(pool.trim(30) as u64),
        }
    }
    bits.extend(pool.pin().iter().map(|(h, _)| h.to_bits()));
    bits.extend(handles.iter().map(|h| h.to_bits()));
    bits
}

#[test]
fn the_same_salt_and_calls_give_the_same_handles_on_any_one_thread() {
    for kind in Kind::BOTH {
        let replay = || play(kind.of(timed()).prewarm(100).salt(7));
        let first = replay();
        assert_eq!(replay(), first);
        assert_eq!(elsewhere(replay), first);

        // Which thread id the replay gets must make no difference.
        let other = numbers().build().unwrap();
        let crowded = with_parked(70, |_| other.acquire(), || elsewhere(replay));
        assert_eq!(crowded, first);

        assert_ne!(play(kind.of(timed()).prewarm(100).salt(8)), first);
    }
}

#[test]
fn bits_that_a_double_has_rounded_are_themselves_or_miss() {
    let rounded = |bits: u64| Some(bits as f64 as u64).filter(|&it| it != bits);
    for salt in 0..4 {
        let (pool, mut changed) = (timed().salt(salt).build().unwrap(), 0);
        for _ in 0..3 {
            let handles = fill(&pool, 5_000);
            let timers = Vec::from_iter(handles.iter().map(|&h| pool.invoke(h, MS, 0).unwrap()));
            for bits in handles.iter().filter_map(|h| rounded(h.to_bits())) {
                assert!(Handle::from_bits(bits).is_none_or(|h| pool.state(h) == State::Gone));
                changed += 1;
            }
            for bits in timers.iter().filter_map(|id| rounded(id.to_bits())) {
                assert!(TimerId::from_bits(bits).is_none_or(|id| pool.time_left(id).is_none()));
                changed += 1;
            }
            pool.release_all();
            pool.advance_with(MS, |_, _| {});
        }
        assert!(changed > 20_000, "{changed}");
    }
}
