//! When the allocator refuses a request, the call that made it says so and the pool goes on working.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use bandolier::{BatchError, Builder, Error, Growth, Handle, MAX_OBJECTS, Pool, TimerId};

use crate::meter::{Meter, unmetered};
use crate::support::threads::elsewhere;
use crate::support::{HOUR, MS, counts, fill, message_of, numbers, sorted, timed, until_error};

const MAX: usize = 2_000;

/// A pool, and the timers that it has accepted and not yet fired.
struct Game {
    pool: Pool<u64, u32>,
    live: Vec<Handle<u64>>,
    deadlines: BTreeMap<(Handle<u64>, Option<TimerId>), Duration>,
    refusals: usize,
}

impl Game {
    fn granted<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        if let Err(error) = &result {
            assert_eq!(*error, Error::OutOfMemory);
            self.refusals += 1;
        }
        result.ok()
    }

    fn spawned(&mut self, h: Handle<u64>, lifespan: Option<Duration>) {
        unmetered(|| self.live.push(h));
        lifespan.inspect(|&lifespan| self.expect(h, None, lifespan));
    }

    fn expect(&mut self, h: Handle<u64>, timer: Option<TimerId>, delay: Duration) {
        unmetered(|| self.deadlines.insert((h, timer), self.pool.now() + delay));
    }

    fn spawn(&mut self, way: u32, lifespan: Duration) -> Option<()> {
        let spawner = self.pool.spawner();
        let h = match way {
            0 => {
                return self
                    .granted(spawner.spawn(|_| {}))
                    .map(|h| self.spawned(h, None));
            }
            1 => self.granted(spawner.spawn_for(lifespan, |_| {}))?,
            2 => {
                let lease = self.granted(spawner.acquire_owned())?;
                let published = catch_unwind(AssertUnwindSafe(|| lease.publish_for(lifespan)));
                self.granted(published.map_err(|panic| {
                    assert!(message_of(&*panic).contains("memory"));
                    Error::OutOfMemory
                }))?
            }
            _ => {
                let mut batch = unmetered(|| Vec::with_capacity(9));
                let result = spawner.spawn_batch_for(9, |_, h, _| (batch.push(h), lifespan).1);
                batch.truncate(result.as_ref().map_or_else(BatchError::spawned, |()| 9));
                batch.iter().for_each(|&h| self.spawned(h, Some(lifespan)));
                return self.granted(result.map_err(|error| error.error()));
            }
        };
        self.spawned(h, Some(lifespan));
        Some(())
    }

    fn set_timers(&mut self, delay: Duration) -> Option<()> {
        let h = *self.live.last()?;
        let set = self.pool.release_after(h, 2 * delay);
        if self
            .granted(set.then_some(()).ok_or(Error::OutOfMemory))
            .is_some()
        {
            self.expect(h, None, 2 * delay);
        }
        let timer = self.granted(self.pool.invoke(h, delay, 0))?;
        self.expect(h, Some(timer), delay);

        // Pausing and cancelling cannot fail. Resuming can, and then the timer stays paused.
        assert!(self.pool.pause_timer(timer));
        if !self.pool.resume_timer(timer) {
            assert!(self.pool.is_paused(timer) && self.pool.cancel_timer(timer));
            self.deadlines.remove(&(h, Some(timer)));
        }
        Some(())
    }

    fn advance(&mut self, dt: Duration) {
        self.pool.advance_with(dt, |_, due| {
            let deadline = unmetered(|| self.deadlines.remove(&(due.handle(), due.timer())));
            // A timer that there was no memory to sort is late.
            assert!(due.at() >= deadline.expect("no such timer"));
            // The invokes that were due after their object's end die with it.
            let dies = |&(h, _): &_, later: &mut _| h == due.handle() && Some(*later) >= deadline;
            if due.timer().is_none() {
                unmetered(|| self.deadlines.retain(|key, later| !dies(key, later)));
            }
            self.live
                .retain(|&h| h != due.handle() || due.timer().is_some());
        });
    }

    fn play(&mut self) {
        for turn in 0..400 {
            self.spawn(turn % 4, (1 + turn % 90) * MS);
            if turn % 3 == 0 {
                self.set_timers((1 + turn % 70) * MS);
            }
            if turn % 200 == 199 {
                self.advance(30 * MS);
                self.pool.collect();
                self.pool.trim(5);
                let copy = self.pool.duplicate();
                let copy = self.granted(copy);
                copy.inspect(|copy| assert_eq!(copy.stats().timers, self.deadlines.len()));
            }
        }
    }

    /// Checks, with memory to spare again, that nothing was lost.
    fn finish(mut self) {
        let live = sorted(self.pool.pin().iter().map(|(h, _)| h));
        assert_eq!(live, sorted(self.live.clone()));
        assert_eq!(self.pool.stats().timers, self.deadlines.len());
        self.advance(HOUR);
        assert_eq!(self.deadlines, BTreeMap::new());
        assert_eq!(self.pool.release_all(), self.live.len());
        self.pool.collect();
        assert_eq!(counts(self.pool.stats())[1..], [0; 3]);
    }
}

/// Plays a game with these requests refused. Returns how many it made, and how many calls failed.
fn play_refusing(requests: Range<usize>, builder: Builder<u64, u32>) -> (usize, usize) {
    // This thread's id outlives the pool, so it must not be charged to the meter.
    fill(&numbers().build().unwrap(), 1);
    let meter = Meter::new();
    let mut game = Game {
        pool: builder.growth(Growth::Step(7)).build().unwrap(),
        live: Vec::new(),
        deadlines: BTreeMap::new(),
        refusals: 0,
    };
    let _case = scopeguard::guard_on_unwind(requests.clone(), |r| eprintln!("refusing {r:?}"));
    meter.refuse(requests);
    meter.run(|| game.play());
    let refusals = game.refusals;
    game.finish();
    assert_eq!(meter.bytes(), 0, "memory was leaked");
    (meter.requests(), refusals)
}

fn refuse_each_request(refused: impl Fn(usize) -> Range<usize>) {
    for builder in [timed, || timed().max(MAX)] {
        let (requests, refusals) = play_refusing(0..0, builder());
        assert!(requests > 20 && refusals == 0, "{requests} requests");
        let noticed = (0..requests).filter(|&nth| play_refusing(refused(nth), builder()).1 > 0);
        assert!(noticed.count() > 10);
    }
}

#[test]
fn any_one_allocation_may_fail() {
    refuse_each_request(|nth| nth..nth + 1);
}

#[test]
fn memory_may_run_out_for_good_at_any_point() {
    refuse_each_request(|nth| nth..usize::MAX);
}

#[test]
fn failed_growth_takes_nothing_from_max() {
    let pool = numbers()
        .max(MAX)
        .growth(Growth::Step(100))
        .build()
        .unwrap();
    let meter = Meter::new();
    meter.refuse(0..usize::MAX);
    for _ in 0..MAX {
        if let Err(error) = meter.run(|| pool.spawn(|_| {})) {
            assert_eq!(error, Error::OutOfMemory);
            fill(&pool, 1);
        }
    }
    assert!(meter.requests() > 1);
    assert_eq!(counts(pool.stats()), [0, 0, MAX, 0]);
}

#[test]
fn a_new_thread_with_no_memory_can_still_release_return_and_collect() {
    let pool = timed().max(300).build().unwrap();
    let leases = [(); 100].map(|()| pool.acquire().unwrap());
    let handles = fill(&pool, 200);
    let timer = pool.invoke(handles[0], MS, 0).unwrap();
    pool.invoke(handles[1], MS, 0).unwrap();
    pool.release_after(handles[1], MS);

    let meter = Meter::new();
    meter.refuse(0..usize::MAX);
    elsewhere(|| {
        meter.run(|| {
            assert!(pool.cancel_timer(timer) && pool.cancel_release(handles[1]));
            assert!(handles.iter().all(|&h| pool.release(h)));
            for (i, lease) in leases.into_iter().enumerate() {
                assert!(i % 2 == 0 || pool.release(lease.publish()));
            }
            assert_eq!(pool.collect(), 250);
        });
    });
    assert!(meter.requests() > 0);
    assert_eq!(
        (counts(pool.stats()), pool.stats().timers),
        ([300, 0, 0, 0], 0)
    );
    assert_eq!(until_error(|| pool.acquire()).len(), 300);
}

#[test]
fn a_prewarm_that_does_not_fit_is_out_of_memory() {
    let requests_to_build = |prewarm| {
        let (meter, builder) = (Meter::new(), numbers().prewarm(prewarm));
        meter.run(|| builder.build().unwrap());
        meter.requests()
    };
    let (fixed, all) = (requests_to_build(0), requests_to_build(5_000));
    assert!(all > fixed);
    for (nth, prewarm) in (fixed..all).flat_map(|nth| [(nth, 5_000), (nth, MAX_OBJECTS)]) {
        let (meter, builder) = (Meter::new(), numbers().prewarm(prewarm));
        meter.refuse(nth..nth + 1);
        assert_eq!(
            meter.run(|| builder.build().err()),
            Some(Error::OutOfMemory)
        );
        assert_eq!(meter.bytes(), 0);
    }
}

#[test]
fn a_value_comes_back_whichever_request_is_refused() {
    for by_value in [false, true] {
        for refused in 0.. {
            let builder = if by_value {
                Builder::by_value()
            } else {
                numbers()
            };
            let (pool, meter) = (builder.max(1).build().unwrap(), Meter::new());
            meter.refuse(refused..refused + 1);
            let Err(error) = meter.run(|| pool.insert_for(MS, 7)) else {
                assert!(refused > 3);
                break;
            };
            assert_eq!((error.error(), error.into_inner()), (Error::OutOfMemory, 7));
            assert_eq!(
                (&counts(pool.stats())[1..], pool.stats().timers),
                (&[0; 3][..], 0)
            );
            assert!(pool.insert_for(MS, 7).is_ok());
        }
    }
}
