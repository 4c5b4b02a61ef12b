//! `duplicate`: a copy in which every handle, timer and future spawn behaves as in the original.

use std::time::Duration;

use bandolier::{Builder, Error, Growth, Handle, Pool, Reclaim, Spawner, State, TimerId};

use crate::invokes::{fired, pool_of_one};
use crate::support::ledger::{Ledger, Site};
use crate::support::threads::{Ration, elsewhere, meanwhile};
use crate::support::{HOUR, Kind, MS, counts, fill, numbers, timed, until_error};

/// A game whose every choice follows from its seed and from what the pool tells it.
#[derive(Clone)]
struct Game {
    rng: fastrand::Rng,
    timers: Vec<TimerId>,
}

impl Game {
    /// Plays some frames, and returns all that the pool said.
    fn play(&mut self, pool: &mut Pool<u64, u32>, frames: usize) -> Vec<String> {
        let mut log = Vec::new();
        for _ in 0..frames {
            pool.advance_mut(16 * MS, |n, due| {
                *n += 1;
                let firing = (due.at(), due.handle(), due.timer(), due.event(), *n);
                log.push(format!("{firing:?}"));
            });
            let live: Vec<_> = pool.pin().iter().map(|(h, &n)| (h, n)).collect();
            log.push(format!("{live:?}"));
            for _ in 0..self.rng.usize(..40) {
                let h = self.rng.choice(&live).map(|&(h, _)| h);
                log.push(self.act(pool, h));
            }
        }
        log
    }

    fn act(&mut self, pool: &Pool<u64, u32>, h: Option<Handle<u64>>) -> String {
        let delay = self.rng.u32(1..40) * 8 * MS;
        let recent = &self.timers[self.timers.len().saturating_sub(30)..];
        let timer = self.rng.choice(recent).copied();
        let mut keep = |timer: Result<TimerId, Error>| {
            self.timers.extend(&timer);
            format!("{timer:?}")
        };
        match (self.rng.u8(..40), h, timer) {
            (0..4, Some(h), _) => pool.release(h).to_string(),
            (4..6, Some(h), _) => pool.release_after(h, delay).to_string(),
            (6..10, Some(h), _) => keep(pool.invoke(h, delay, 1)),
            (10..12, Some(h), _) => keep(pool.invoke_repeating(h, delay, 8 * MS, 2)),
            (12..14, Some(h), _) => keep(pool.invoke_coalescing(h, delay, 3 * MS, 3)),
            (14..16, _, Some(t)) => pool.cancel_timer(t).to_string(),
            (16..20, _, Some(t)) => (pool.pause_timer(t) || !pool.resume_timer(t)).to_string(),
            (20..22, ..) => format!("{:?}", pool.acquire().map(|mut lease| lease.handle())),
            (22, ..) => pool.collect().to_string(),
            (23, ..) => pool.trim(8).to_string(),
            _ => format!("{:?}", pool.spawn_for(delay, |n| *n = 0)),
        }
    }
}

#[test]
fn a_rollback_replays_with_identical_handles_and_logs() {
    for (seed, builder) in (0..).zip([
        timed(),
        timed().prewarm(500).growth(Growth::Factor(1.5)),
        timed().max(60),
        timed().prewarm(200).max(200).reclaim(Reclaim::Manual),
        timed().on_release(|n, _| *n = 0),
    ]) {
        let mut pool = builder.build().unwrap();
        let mut game = Game {
            rng: fastrand::Rng::with_seed(seed),
            timers: Vec::new(),
        };
        for rollback in 0..12 {
            let (mut saved_game, mut saved_pool) = (game.clone(), pool.duplicate().unwrap());
            let played = game.play(&mut pool, 10);
            let replayed = saved_game.play(&mut saved_pool, 10);
            for (played, replayed) in played.iter().zip(&replayed) {
                assert_eq!(played, replayed, "seed {seed}, rollback {rollback}");
            }
            assert_eq!(played.len(), replayed.len());
            pool = saved_pool;
        }
    }
}

/// They still get their turn in an advance, and so decide when it frees the records of invokes.
#[test]
fn the_unread_lifespans_of_released_objects_do_not_upset_a_replay() {
    let mut pool = timed().build().unwrap();
    let thinker = pool.spawn(|_| {}).unwrap();
    pool.invoke(thinker, MS, 0).unwrap();
    let spawn = |life| pool.spawn_for(life * MS, |_| {}).unwrap();
    pool.release_batch(Vec::from_iter((100..130).map(spawn)));

    let replay = |pool: Pool<u64, u32>| {
        let mut timers = Vec::new();
        pool.advance_with(300 * MS, |_, due| {
            timers.push(due.spawner().invoke(thinker, MS, 0).unwrap());
        });
        timers
    };
    let copy = pool.duplicate().unwrap();
    assert_eq!(replay(copy), replay(pool));
}

#[test]
fn a_lifespan_set_during_the_copying_ends_no_later_object_of_the_copy() {
    /// Cloning it makes a timed spawn, after some handles have been used up.
    struct Meddler(Spawner<u64, Self>, usize);

    impl Clone for Meddler {
        fn clone(&self) -> Self {
            skip_handles(&self.0, self.1);
            self.0.spawn_for(MS, |_| {}).unwrap();
            Self(self.0.clone(), self.1)
        }
    }

    impl PartialEq for Meddler {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    fn skip_handles(pool: &Spawner<u64, Meddler>, count: usize) {
        (0..count).for_each(|_| _ = pool.acquire().unwrap().handle());
    }

    for skipped in 0..3 {
        let mut pool = Builder::new(|| 0).prewarm(2).build().unwrap();
        let owner = pool.spawn(|_| {}).unwrap();
        let meddler = Meddler(pool.spawner(), skipped);
        pool.invoke(owner, HOUR, meddler).unwrap();
        pool.release(pool.spawn_for(MS, |_| {}).unwrap());
        pool.collect();

        let copy = pool.duplicate().unwrap();
        copy.advance_with(Duration::ZERO, |_, _| {});
        skip_handles(copy.as_ref(), skipped);
        let later = copy.spawn_for(HOUR, |_| {}).unwrap();
        copy.advance_with(MS, |_, _| {});
        assert!(copy.is_live(later), "after {skipped} handles");
    }
}

#[test]
fn a_copy_has_the_same_clock_and_timers_and_goes_its_own_way() {
    let (mut pool, h) = pool_of_one();
    let spawner = pool.spawner();
    let running = pool.invoke(h, 5 * MS, 1).unwrap();
    fired(&pool, 2 * MS);
    let paused = elsewhere(|| spawner.invoke(h, 7 * MS, 2).unwrap());
    pool.pause_timer(paused);
    pool.release_after(h, HOUR);

    let mut copy = pool.duplicate().unwrap();
    *copy.pin_mut().get_mut(h).unwrap() = 9;
    assert_eq!(pool.pin().get(h), Some(&0));
    spawner.release(h);
    drop(pool);

    assert_eq!((copy.now(), copy.lifespan_left(h)), (2 * MS, Some(HOUR)));
    assert_eq!(copy.time_left(running), Some(3 * MS));
    assert!(copy.resume_timer(paused));
    assert_eq!(fired(&copy, 7 * MS), [(5 * MS, 1), (9 * MS, 2)]);
}

#[test]
fn a_copy_keeps_the_limit_the_growth_and_the_hooks() {
    let ledger = Ledger::default();
    let mut pool = ledger.builder().prewarm(2).max(9).build().unwrap();
    pool.set_growth(Growth::Step(4)).unwrap();
    let copy = pool.duplicate().unwrap();
    pool.set_growth(Growth::Off).unwrap();

    drop([(); 3].map(|()| copy.acquire().unwrap()));
    assert_eq!((copy.stats().capacity, ledger.ends()), (6, [3, 0, 0, 0]));
    assert_eq!(until_error(|| copy.acquire()).len(), 9);
}

#[test]
fn only_live_objects_are_cloned() {
    let ledger = Ledger::default();
    let mut pool = ledger.builder().prewarm(10).build().unwrap();
    let _lease = pool.acquire_owned().unwrap();
    let handles = [(); 3].map(|()| pool.spawn(|_| {}).unwrap());
    pool.release(handles[0]);
    let copy = pool.duplicate().unwrap();
    assert_eq!(ledger.calls(Site::Clone), 2);
    assert_eq!(handles.map(|h| copy.is_live(h)), [false, true, true]);
}

#[test]
fn a_pending_object_is_pending_in_the_copy_but_runs_no_hook_there() {
    let ledger = Ledger::default();
    let mut pool = ledger.builder().ready(|_| false).build().unwrap();
    let h = pool.spawn(|_| {}).unwrap();
    pool.release(h);
    let copy = pool.duplicate().unwrap();
    assert_eq!(copy.state(h), State::PendingKill);
    assert_eq!((copy.collect(), ledger.ends()), (1, [0; 4]));
}

#[test]
fn an_outstanding_lease_belongs_to_the_original_alone() {
    let mut pool = numbers().max(2).build().unwrap();
    let mut lease = pool.acquire_owned().unwrap();
    let h = lease.handle();
    let copy = pool.duplicate().unwrap();
    lease.publish();

    assert_eq!((pool.state(h), copy.state(h)), (State::Live, State::Gone));
    let spawned = until_error(|| copy.spawn(|_| {}));
    assert!(spawned.len() == 2 && !spawned.contains(&h));
}

#[test]
fn a_copy_made_while_spawners_work_is_a_whole_pool() {
    const MAX: usize = 300;
    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let builder = kind.of(ledger.timed());
        let mut pool = match kind {
            Kind::Capped => builder.max(MAX).build().unwrap(),
            Kind::Uncapped => builder.build().unwrap(),
        };
        let spawner = pool.spawner();
        let steady = [(); 50].map(|()| pool.spawn_for(HOUR, |probe| probe.value = 1).unwrap());
        let ration = Ration::default();
        let work = || {
            let Ok(h) = spawner.spawn_for(HOUR, |probe| probe.value = 1) else {
                return;
            };
            spawner.invoke(h, MS, ledger.note(0)).unwrap();
            _ = spawner.acquire().map(|mut lease| lease.value = 0);
            spawner.release(h);
        };
        meanwhile(
            2,
            |_| ration.spend(work),
            || {
                for _ in 0..40 {
                    ration.renew(500);
                    let copy = pool.duplicate().unwrap();
                    pool.advance_with(Duration::ZERO, |_, _| {});
                    assert!(steady.iter().all(|&h| copy.lifespan_left(h) == Some(HOUR)));
                    assert!(copy.pin().iter().all(|(_, probe)| probe.value == 1));

                    // Every object was born with a lifespan, so none may be left without one.
                    copy.advance_with(HOUR, |probe, _| assert!(probe.in_use));
                    copy.collect();
                    assert_eq!(
                        (&counts(copy.stats())[1..], copy.stats().timers),
                        (&[0; 3][..], 0)
                    );
                    if let Kind::Capped = kind {
                        assert_eq!(until_error(|| copy.acquire()).len(), MAX);
                    }
                }
            },
        );
        drop((pool, spawner));
        assert_eq!((ledger.objects(), ledger.events()), (0, 0));
    }
}

#[test]
fn a_copy_can_use_the_idle_objects_that_other_threads_had_cached() {
    let mut pool = numbers().max(100).build().unwrap();
    elsewhere(|| (fill(&pool, 100), pool.release_all(), pool.collect()));
    let copy = pool.duplicate().unwrap();
    assert_eq!(counts(copy.stats()), [100, 0, 0, 0]);
    assert_eq!(until_error(|| copy.acquire()).len(), 100);
}

#[test]
fn a_copy_of_a_trimmed_pool_spawns_in_the_same_order() {
    let mut pool = numbers().max(100).build().unwrap();
    let live = fill(&pool, 8);
    drop(pool.acquire());
    pool.trim(0);
    pool.release_batch(live);
    pool.collect();
    let play = |pool: &Pool<u64>| {
        let mut handles = Vec::new();
        let init = |_, h, _: &mut u64| handles.extend([h, pool.spawn(|_| {}).unwrap()]);
        pool.spawn_batch(3, init).unwrap();
        handles
    };
    assert_eq!(play(&pool.duplicate().unwrap()), play(&pool));
}

#[test]
fn a_copy_of_a_capped_pool_is_robbed_in_the_same_order() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let shuffle = |pool: &Pool<u64>, rng: &mut fastrand::Rng| {
            drop(Vec::from_iter((0..rng.u8(..8)).map(|_| pool.acquire())));
            pool.trim(rng.usize(..8));
        };
        let mut pool = numbers().max(8).prewarm(4).build().unwrap();
        (0..3).for_each(|_| shuffle(&pool, &mut rng));
        let [copy, original] = [&pool.duplicate().unwrap(), &pool].map(|pool| {
            shuffle(pool, &mut rng.clone());
            until_error(|| pool.spawn(|_| {}))
        });
        assert_eq!(original, copy, "seed {seed}");
    }
}

#[test]
fn a_restart_to_the_same_deadline_goes_last_among_ties_in_a_copy_too() {
    for is_filed in [false, true] {
        let (mut pool, h) = pool_of_one();
        let first = pool.invoke(h, MS, 1).unwrap();
        pool.invoke(h, MS, 2).unwrap();
        if is_filed {
            assert_eq!(fired(&pool, Duration::ZERO), []);
        }
        assert!(pool.restart_timer(first, MS));
        for pool in [pool.duplicate().unwrap(), pool] {
            assert_eq!(fired(&pool, MS), [(MS, 2), (MS, 1)]);
        }
    }
}
