//! Every kind of call, each with enough preparation to give it work to do.
//!
//! Errors are fine: a frozen thread may hold a view, or have closed the pool. Calls only have to
//! return.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bandolier::{Budget, Builder, Growth, Handle, Pool, Spawner, TimerId};

use crate::support::{HOUR, US, timed};

type TestPool = Pool<u64, u32>;

/// Added to an object while it is acquired. A victim that is frozen half-way through taking an
/// object, while the witness takes it and gives it back, must not get it too.
const IN_USE: u64 = 1 << 63;

/// A spawner, with its pool if that is shared.
type Invitation = (Option<Arc<TestPool>>, Spawner<u64, u32>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    Uncapped,
    Capped,
    /// Nobody sleeps on it, so it must take no lock.
    Waitable,
    ByValue,
}

impl Setup {
    pub const ALL: [Self; 4] = [Self::Uncapped, Self::Capped, Self::Waitable, Self::ByValue];
}

/// What two players have in common. Nothing here ever makes one wait for the other.
pub struct Stage {
    setup: Setup,
    pool_is_shared: bool,
    /// The latest objects and timer of either player, so that they get in each other's way.
    handles: [AtomicU64; 4],
    timer: AtomicU64,
    /// Where the host leaves its newest pool for the guest.
    mailbox: Mutex<Option<Invitation>>,
}

impl Stage {
    pub fn new(setup: Setup, pool_is_shared: bool) -> Self {
        Self {
            setup,
            pool_is_shared,
            handles: Default::default(),
            timer: AtomicU64::new(0),
            mailbox: Mutex::new(None),
        }
    }

    /// The host, who has the pool, and the guest, who has it too only if it is shared.
    pub fn players(&self) -> (Player<'_>, Player<'_>) {
        let pool = self.open_pool();
        let player = |pool: Option<Arc<TestPool>>, spawner, is_host| Player {
            stage: self,
            is_host,
            pool,
            spawner,
            rng: fastrand::Rng::with_seed(u64::from(is_host)),
        };
        let mut guest = player(None, pool.spawner(), false);
        guest.keep_up();
        let spawner = pool.spawner();
        (player(Some(pool), spawner, true), guest)
    }

    fn open_pool(&self) -> Arc<TestPool> {
        let builder = match self.setup {
            Setup::Uncapped => timed(),
            Setup::Capped => timed().max(150),
            Setup::Waitable => timed().max(150).waitable(),
            Setup::ByValue => Builder::by_value().max(150),
        };
        let builder = builder
            .on_acquire(|n| {
                assert!(*n < IN_USE, "an object has two owners");
                *n += IN_USE;
            })
            .on_release(|n, _| *n = n.checked_sub(IN_USE).expect("an object came back twice"))
            .ready(|n| (*n += 1, *n % 8 != 0).1);
        let pool = Arc::new(builder.build().unwrap());
        if let Ok(mut mailbox) = self.mailbox.try_lock() {
            *mailbox = Some((
                self.pool_is_shared.then(|| Arc::clone(&pool)),
                pool.spawner(),
            ));
        }
        pool
    }
}

pub struct Player<'a> {
    stage: &'a Stage,
    is_host: bool,
    pool: Option<Arc<TestPool>>,
    pub spawner: Spawner<u64, u32>,
    pub rng: fastrand::Rng,
}

impl Player<'_> {
    /// Moves the guest on to the host's newest pool.
    pub fn keep_up(&mut self) {
        let mailbox = (!self.is_host).then(|| self.stage.mailbox.try_lock().ok());
        if let Some(mail) = mailbox.flatten().and_then(|mut mailbox| mailbox.take()) {
            (self.pool, self.spawner) = mail;
        }
    }

    /// Now and then replaces the pool, which closes the old one and makes the new one grow.
    fn reopen(&mut self) {
        if self.is_host && self.rng.u8(..8) == 0 {
            self.pool = Some(self.stage.open_pool());
            self.spawner = self.pool().spawner();
        }
    }

    fn pool(&self) -> &TestPool {
        self.pool.as_ref().unwrap()
    }

    fn pool_mut(&mut self) -> &mut TestPool {
        Arc::get_mut(self.pool.as_mut().unwrap()).unwrap()
    }

    fn post(&mut self, h: Option<Handle<u64>>) {
        let place = &self.stage.handles[self.rng.usize(..4)];
        let displaced = h.and_then(|h| Handle::from_bits(place.swap(h.to_bits(), Relaxed)));
        displaced.map(|h| self.spawner.release(h));
    }

    /// Calls `action` on one of the latest objects, spawning one if need be.
    fn on_object<R>(&mut self, action: impl FnOnce(&mut Self, Handle<u64>) -> R) {
        let bits = self.stage.handles[self.rng.usize(..4)].load(Relaxed);
        let mut h = Handle::from_bits(bits).filter(|&h| self.spawner.is_live(h));
        if h.is_none() {
            h = self
                .spawner
                .spawn(|_| {})
                .ok()
                .or_else(|| self.spawner.insert(0).ok());
            self.post(h);
        }
        black_box(h.map(|h| action(self, h)));
    }

    /// Sets a timer of any kind in place of the latest, and calls `action` on it.
    fn on_timer<R>(&mut self, action: impl FnOnce(&Spawner<u64, u32>, TimerId) -> R) {
        self.on_object(|this, h| {
            let (spawner, delay) = (&this.spawner, this.rng.u32(..200) * US);
            let timer = match this.rng.u8(..3) {
                0 => spawner.invoke(h, delay, 0),
                1 => spawner.invoke_repeating(h, delay, 50 * US, 1),
                _ => spawner.invoke_coalescing(h, delay, 50 * US, 2),
            };
            let displaced =
                TimerId::from_bits(this.stage.timer.swap(timer.ok()?.to_bits(), Relaxed));
            black_box(action(spawner, displaced?));
            displaced.map(|timer| spawner.cancel_timer(timer))
        });
    }

    /// Spawns and releases enough objects to fill and empty a thread's cache.
    fn churn(&mut self) {
        let mut batch = Vec::with_capacity(100);
        _ = self
            .spawner
            .spawn_batch(self.rng.usize(..100), |_, h, _| batch.push(h));
        self.spawner.release_batch(batch);
    }

    fn set_timers(&mut self) {
        _ = self
            .spawner
            .spawn_batch_for(8, |i, _, _| i as u32 * 15 * US);
        self.on_timer(|_, _| {});
    }
}

/// What a thread must hold to make a call.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Needs {
    Spawner,
    SharedPool,
    OwnPool,
}

pub struct Call {
    pub name: &'static str,
    pub needs: Needs,
    /// Whether it waits for the driver.
    pub advances: bool,
    /// Whether it may be the driver.
    pub drives: bool,
    pub make: fn(&mut Player<'_>),
}

const fn call(name: &'static str, needs: Needs, make: fn(&mut Player<'_>)) -> Call {
    Call {
        name,
        needs,
        advances: false,
        drives: false,
        make,
    }
}

const fn advancing(call: Call) -> Call {
    Call {
        advances: true,
        ..driving(call)
    }
}

const fn driving(call: Call) -> Call {
    Call {
        drives: true,
        ..call
    }
}

pub const CALLS: &[Call] = &[
    call("acquire", Needs::Spawner, |p| drop(p.spawner.acquire())),
    call("acquire, many", Needs::Spawner, |p| {
        drop([(); 70].map(|()| p.spawner.acquire()));
    }),
    call("acquire_owned", Needs::Spawner, |p| {
        drop(p.spawner.clone().acquire_owned());
    }),
    call("publish", Needs::Spawner, |p| {
        p.post(p.spawner.acquire().ok().map(|lease| lease.publish()));
        p.post(p.spawner.acquire_owned().ok().map(|l| l.publish_for(US)));
    }),
    call("spawn and release", Needs::Spawner, |p| {
        p.post(p.spawner.spawn(|_| {}).ok());
    }),
    call("spawn_for", Needs::Spawner, |p| {
        p.post(p.spawner.spawn_for(HOUR, |_| {}).ok());
    }),
    call("insert", Needs::Spawner, |p| {
        p.post(p.spawner.insert(0).ok());
        p.post(p.spawner.insert_for(US, 0).ok());
        black_box(p.spawner.len());
    }),
    call("a wait of no time", Needs::Spawner, |p| {
        drop(p.spawner.acquire_timeout(Duration::ZERO));
    }),
    call("batches", Needs::Spawner, |p| p.churn()),
    call("lifespans", Needs::Spawner, |p| {
        p.on_object(|p, h| (p.spawner.release_after(h, US), p.spawner.lifespan_left(h)));
        p.on_object(|p, h| (p.spawner.cancel_release(h), p.spawner.state(h)));
    }),
    call("invoke and cancel_timer", Needs::Spawner, |p| {
        p.on_timer(|spawner, timer| (spawner.time_left(timer), spawner.now()));
    }),
    call("pause and resume", Needs::Spawner, |p| {
        p.on_timer(|s, timer| {
            (
                s.pause_timer(timer),
                s.is_paused(timer),
                s.resume_timer(timer),
                s.restart_timer(timer, US),
            )
        });
    }),
    call("cancel_invoke", Needs::Spawner, |p| {
        p.on_timer(|_, _| {});
        p.on_object(|p, h| (p.spawner.cancel_invoke_of(h, &1), p.spawner.is_invoking(h)));
        p.on_object(|p, h| (p.spawner.is_invoking_of(h, &2), p.spawner.cancel_invoke(h)));
    }),
    call("stats and set_growth", Needs::Spawner, |p| {
        black_box(p.spawner.stats());
        _ = p.spawner.set_growth(Growth::Step(p.rng.usize(1..20)));
    }),
    call("views", Needs::SharedPool, |p| {
        p.on_object(|p, h| p.pool().pin().get(h).copied());
        black_box(p.pool().pin().split(2).flatten().count());
        black_box((p.pool().pin().runs().count(), p.spawner.allocated_bytes()));
    }),
    driving(call("holds", Needs::SharedPool, |p| {
        p.on_object(|p, h| {
            let hold = p.pool().hold(h)?;
            p.pool().release(h);
            p.pool().collect();
            assert!(*hold.clone() >= IN_USE, "a held object was reclaimed");
            Some(())
        });
    })),
    driving(call("collect", Needs::SharedPool, |p| {
        p.churn();
        p.pool().collect_within(Budget::objects(3));
        p.pool().collect_within(Budget::time(Duration::ZERO));
        p.pool().collect();
    })),
    call("release_all", Needs::SharedPool, |p| {
        _ = p.spawner.spawn_batch(20, |_, _, _| {});
        p.pool().release_all();
    }),
    driving(call("trim and growth", Needs::SharedPool, |p| {
        p.churn();
        p.pool().collect();
        p.pool().trim(2);
        p.pool().release_all();
        p.pool().collect();
        p.pool().trim(0);
    })),
    advancing(call("advance_with", Needs::SharedPool, |p| {
        p.set_timers();
        p.pool().advance_with(100 * US, |_, due| {
            due.spawner().release_after(due.handle(), 20 * US);
        });
    })),
    call("mutable views", Needs::OwnPool, |p| {
        p.on_object(|p, h| p.pool_mut().pin_mut().get_disjoint_mut([h]).is_some());
        p.pool_mut().pin_mut().iter_mut().for_each(|(_, n)| *n += 1);
    }),
    advancing(call("advance_mut", Needs::OwnPool, |p| {
        p.set_timers();
        p.pool_mut().advance_mut(100 * US, |n, _| *n += 1);
    })),
    call("remove and retain", Needs::OwnPool, |p| {
        p.on_object(|p, h| p.pool_mut().remove(h));
        p.pool_mut().retain(|h, _| h.index() % 4 != 0);
    }),
    call("duplicate", Needs::OwnPool, |p| {
        p.set_timers();
        drop(p.pool_mut().duplicate());
        p.pool().release_all();
    }),
    call("closing", Needs::SharedPool, |p| {
        p.on_timer(|_, _| {});
        p.reopen();
    }),
];
