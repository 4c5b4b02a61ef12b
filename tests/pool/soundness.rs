//! Promise 1: misuse that the compiler allows is harmless. `scripts/sanitize` runs these with
//! memory errors made visible.

use std::cell::RefCell;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;

use bandolier::{Builder, Error, Growth, Handle, Pool, State};

use crate::support::forged::{assert_all_miss, forgeries};
use crate::support::ledger::{Ledger, Probe};
use crate::support::{HOUR, Kind, MS, counts, fill, numbers, timed, until_error};

#[test]
fn forged_handles_and_timer_ids_miss_in_every_method() {
    let mut pool = timed().salt(3).prewarm(100).build().unwrap();
    assert_all_miss(&mut pool, &forgeries(&[]));

    let mut real = Vec::new();
    for h in fill(&pool, 70) {
        pool.release_after(h, HOUR);
        real.extend([h.to_bits(), pool.invoke(h, HOUR, 0).unwrap().to_bits()]);
    }
    let before = pool.stats();
    assert_all_miss(&mut pool, &forgeries(&real));
    assert_eq!(pool.stats(), before);
}

#[test]
fn a_handle_guessed_from_a_twin_pool_reaches_no_object_that_is_not_live() {
    let [twin, mut pool] = [(); 2].map(|()| timed().salt(3).prewarm(50).build().unwrap());
    let guesses = fill(&twin, 200);
    let bits: Vec<_> = guesses.iter().map(|h| h.to_bits()).collect();
    assert_all_miss(&mut pool, &bits);

    let spawner = pool.spawner();
    let _leases = [(); 20].map(|()| spawner.acquire().unwrap());
    pool.trim(10);
    let mut view = pool.pin_mut();
    for h in guesses {
        assert!(view.get_mut(h).is_none() && !spawner.release(h));
        assert!(!spawner.release_after(h, MS) && spawner.invoke(h, MS, 0).is_err());
    }
}

#[test]
fn a_forgotten_lease_stays_leased_and_harms_nothing() {
    for kind in Kind::BOTH {
        let pool = kind.of(numbers()).build().unwrap();
        let mut lease = pool.acquire().unwrap();
        let h = lease.handle();
        mem::forget(lease);
        assert!(
            fill(&pool, 10)
                .iter()
                .all(|other| other.index() != h.index())
        );
        assert_eq!([pool.release_all(), pool.collect(), pool.trim(0)], [10; 3]);
        assert_eq!(counts(pool.stats()), [0, 1, 0, 0]);
        assert_eq!(pool.state(h), State::Reserved);
    }
}

#[test]
fn leaks_only_the_pool_when_an_owned_lease_or_the_pool_is_forgotten() {
    let pool = numbers().build().unwrap();
    let spawner = pool.spawner();
    mem::forget(pool.acquire_owned().unwrap());
    drop(pool);
    assert_eq!(spawner.spawn(|_| {}), Err(Error::Closed));

    let pool = numbers().max(1).build().unwrap();
    let spawner = pool.spawner();
    mem::forget(pool);
    for _ in 0..3 {
        assert!(spawner.release(spawner.spawn(|_| {}).unwrap()));
    }
}

#[test]
fn a_forgotten_view_stops_reuse_but_not_closing() {
    for mutable in [false, true] {
        let ledger = Ledger::default();
        let mut pool = ledger.builder().max(4).build().unwrap();
        let h = pool.spawn(|_| {}).unwrap();
        match mutable {
            true => mem::forget(pool.pin_mut()),
            false => mem::forget(pool.pin()),
        }
        pool.pin_mut().get_mut(h).unwrap().value = 1;
        let churned = until_error(|| pool.spawn(|_| {}).map(|h| pool.release(h)));
        assert_eq!((churned.len(), pool.collect()), (3, 0));
        assert!(pool.stats().held_back);
        drop(pool.duplicate().unwrap());
        drop(pool);
        assert_eq!(ledger.objects(), 0);
    }
}

/// Takes objects of any type through every state, checking their addresses.
fn assert_pools<T: Clone + Send + 'static>(create: fn() -> T) {
    let aligned = |object: &T| assert!(std::ptr::from_ref(object).is_aligned());
    for kind in Kind::BOTH {
        let mut pool = kind.of(Pool::builder(create)).prewarm(3).build().unwrap();
        aligned(&pool.acquire().unwrap());
        let spawn = |_| pool.spawn_for(MS, |object| aligned(object)).unwrap();
        let handles: Vec<_> = (0..300).map(spawn).collect();

        let mut view = pool.pin_mut();
        assert!(view.get_disjoint_mut([handles[0], handles[1]]).is_some());
        assert!(view.get_disjoint_mut([handles[0], handles[0]]).is_none());
        let visits: Vec<()> = view
            .split_mut(3)
            .flatten()
            .map(|(_, o)| aligned(o))
            .collect();
        assert_eq!(visits.len(), 300);
        drop(view);

        let mut copy = pool.duplicate().unwrap();
        copy.advance_mut(MS, |object, _| aligned(object));
        assert_eq!([copy.collect(), copy.trim(100)], [300, 200]);
    }
}

#[test]
fn zero_sized_objects_are_pooled_and_dropped_like_any_other() {
    static EXISTING: AtomicUsize = AtomicUsize::new(0);
    struct Nothing;
    fn create() -> Nothing {
        EXISTING.fetch_add(1, Relaxed);
        Nothing
    }
    impl Clone for Nothing {
        fn clone(&self) -> Self {
            create()
        }
    }
    impl Drop for Nothing {
        fn drop(&mut self) {
            EXISTING.fetch_sub(1, Relaxed);
        }
    }
    assert_pools(create);
    assert_eq!(EXISTING.load(Relaxed), 0);
}

#[test]
fn objects_of_any_size_and_alignment_are_aligned() {
    #[derive(Clone)]
    #[repr(align(4096))]
    struct Page<T>(T);
    assert_pools(|| Page(()));
    assert_pools(|| Page(1_u8));
    assert_pools(|| [1_u8; 3]);
    assert_pools(|| [1_u128; 1_000]);
}

#[test]
fn zero_sized_and_over_aligned_events_are_delivered() {
    #[derive(Clone, Debug, PartialEq)]
    #[repr(align(512))]
    struct Wide(u8);
    fn deliver<E: Clone + PartialEq + Send + Sync + 'static>(event: E) {
        let pool = Builder::<u64, E>::new(|| 0).build().unwrap();
        for h in fill(&pool, 100) {
            pool.invoke(h, MS, event.clone()).unwrap();
        }
        let mut delivered = 0;
        pool.advance_with(MS, |_, due| {
            let seen = due.event().unwrap();
            delivered += u32::from(std::ptr::from_ref(seen).is_aligned() && *seen == event);
        });
        assert_eq!(delivered, 100);
    }
    deliver(());
    deliver(Wide(7));
}

#[test]
fn an_object_never_moves_as_the_pool_grows() {
    let pool = numbers().build().unwrap();
    let h = pool.spawn(|n| *n = 7).unwrap();
    let view = pool.pin();
    let early = view.get(h).unwrap();
    fill(&pool, 50_000);
    assert!(*early == 7 && std::ptr::eq(early, view.get(h).unwrap()));
}

/// Calls back into a pool from user code of that pool, up to two levels deep.
#[derive(Clone, Default)]
struct Meddler {
    pool: Arc<OnceLock<Weak<Pool<Meddling, Meddling>>>>,
    depth: Arc<AtomicUsize>,
    fuel: Arc<AtomicUsize>,
    ledger: Ledger,
}

/// An object or event whose destructor and comparison meddle.
#[derive(Clone)]
struct Meddling(Meddler, Probe);

impl Meddler {
    fn make(&self) -> Meddling {
        self.meddle();
        Meddling(self.clone(), self.ledger.probe())
    }

    fn meddle(&self) {
        let Some(pool) = self.pool.get().and_then(Weak::upgrade) else {
            return;
        };
        if self.depth.load(Relaxed) == 2 || self.fuel.load(Relaxed) == 0 {
            return;
        }
        self.depth.fetch_add(1, Relaxed);
        let turn = self.fuel.fetch_sub(1, Relaxed);
        let first = pool.pin().iter().next().map(|(h, _)| h);
        match (fastrand::Rng::with_seed(turn as u64).u8(..9), first) {
            (0, _) => drop([(); 3].map(|()| pool.acquire().unwrap())),
            (1, _) => _ = pool.collect(),
            (2, _) => _ = pool.trim(0),
            (3, _) => _ = pool.release_all(),
            (4, Some(h)) => _ = pool.invoke(h, MS, self.make()),
            (5, Some(h)) => _ = pool.cancel_invoke_of(h, &self.make()),
            (6, Some(h)) => _ = pool.cancel_invoke(h),
            _ => _ = pool.spawn_for(MS, |_| self.meddle()).unwrap(),
        }
        self.depth.fetch_sub(1, Relaxed);
    }
}

impl PartialEq for Meddling {
    fn eq(&self, other: &Self) -> bool {
        self.0.meddle();
        self.1.ledger().objects() == other.1.ledger().objects()
    }
}

impl Drop for Meddling {
    fn drop(&mut self) {
        self.0.meddle();
    }
}

#[test]
fn every_piece_of_user_code_may_call_back_into_its_pool() {
    for kind in Kind::BOTH {
        let meddler = Meddler::default();
        let maker = meddler.clone();
        let pool = kind
            .of(Builder::<Meddling, Meddling>::new(move || maker.make()))
            .growth(Growth::Step(2))
            .on_acquire(|object| {
                assert!(!mem::replace(&mut object.1.in_use, true));
                object.0.meddle();
            })
            .on_release(|object, _| {
                object.0.meddle();
                assert!(mem::take(&mut object.1.in_use));
            })
            .ready(|object| {
                object.0.meddle();
                !object.1.in_use
            });
        let pool = Arc::new(pool.build().unwrap());
        meddler.pool.set(Arc::downgrade(&pool)).unwrap();
        meddler.fuel.store(50_000, Relaxed);

        while meddler.fuel.load(Relaxed) > 0 {
            let h = pool.spawn_for(2 * MS, |_| meddler.meddle()).unwrap();
            _ = pool.invoke_repeating(h, MS, MS, meddler.make());
            _ = pool.is_invoking_of(h, &meddler.make());
            pool.advance_with(MS, |object, _| {
                meddler.meddle();
                assert!(object.1.in_use);
            });
        }
        pool.release_all();
        pool.collect();
        assert_eq!(counts(pool.stats())[1..], [0; 3]);
        drop(pool);
        meddler.ledger.assert_settled();
    }
}

#[test]
fn user_code_may_drop_the_pool_in_the_middle_of_a_spawners_call() {
    for site in ["create", "on_acquire", "init", "on_release", "ready"] {
        for kind in Kind::BOTH {
            let ledger = Ledger::default();
            let home = Arc::new(Mutex::new(None::<Pool<Probe>>));
            let close_at = |here: &'static str| {
                let home = Arc::clone(&home);
                move || drop((here == site).then(|| home.lock().unwrap().take()))
            };
            let [create, acquire, init, release, ready] =
                ["create", "on_acquire", "init", "on_release", "ready"].map(close_at);
            let maker = ledger.clone();
            let builder = Pool::builder(move || (create(), maker.probe()).1)
                .growth(Growth::Step(5))
                .on_acquire(move |probe| (acquire(), _ = probe.ledger()).1)
                .on_release(move |probe, _| (release(), _ = probe.ledger()).1)
                .ready(move |probe| (ready(), probe.ledger().objects() > 0).1);
            let pool = kind.of(builder).build().unwrap();
            let spawner = pool.spawner();
            *home.lock().unwrap() = Some(pool);

            let spawn = || spawner.spawn(|probe| (init(), _ = probe.ledger()).1);
            until_error(|| spawn().map(|h| spawner.release(h)));
            assert_eq!(spawn(), Err(Error::Closed));
            drop(spawner);
            ledger.assert_settled();
        }
    }
}

#[test]
fn a_thread_local_destructor_may_use_the_pool() {
    struct OnExit(Option<Box<dyn FnOnce()>>);
    impl Drop for OnExit {
        fn drop(&mut self) {
            self.0.take().unwrap()();
        }
    }
    // Whichever order destructors run in, one of these outlives the crate's own thread state.
    thread_local! {
        static BEFORE: RefCell<Option<OnExit>> = const { RefCell::new(None) };
        static AFTER: RefCell<Option<OnExit>> = const { RefCell::new(None) };
    }

    for kind in Kind::BOTH {
        let ledger = Ledger::default();
        let pool = Arc::new(kind.of(ledger.timed()).build().unwrap());
        let start = |first_use_is_on_exit: bool| {
            let (pool, ledger) = (Arc::clone(&pool), ledger.clone());
            let work = move || {
                drop(pool.acquire().unwrap());
                let h: Handle<Probe> = pool.spawn_for(HOUR, |_| {}).unwrap();
                pool.invoke(h, HOUR, ledger.note(0)).unwrap();
                pool.advance_with(MS, |_, _| {});
                assert!(pool.pin().get(h).is_some() && pool.release(h));
                pool.collect();
            };
            thread::spawn(move || {
                BEFORE.set(Some(OnExit(Some(Box::new(work.clone())))));
                if !first_use_is_on_exit {
                    work();
                }
                AFTER.set(Some(OnExit(Some(Box::new(work)))));
            })
        };
        for _ in 0..20 {
            let threads = [true, false, true, false].map(start);
            threads
                .into_iter()
                .for_each(|thread| thread.join().unwrap());
        }
        pool.collect();
        assert_eq!(ledger.ends(), [200, 200, 0, 0]);
        assert_eq!(counts(pool.stats()), [ledger.objects(), 0, 0, 0]);
        drop(pool);
        ledger.assert_settled();
    }
}
