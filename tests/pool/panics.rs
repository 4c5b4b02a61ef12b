//! Promise 10: a panic in user code reaches the caller, and loses nothing.

use std::cell::Cell;
use std::time::Duration;

use bandolier::{Budget, Growth, Pool};

use crate::invokes::{fired, pool_of_one};
use crate::support::ledger::{Ledger, Note, Probe, Site, survive};
use crate::support::{HOUR, MS, counts, fill, numbers, panic_of, until_error};

const MAX: usize = 80;

type Step = fn(&mut Pool<Probe, Note>, &Ledger);

fn init(probe: &mut Probe) {
    probe.ledger().pass(Site::Init);
}

/// A game that reaches every piece of user code by every route.
const SCRIPT: &[Step] = &[
    |pool, _| drop([(); 3].map(|()| pool.acquire().unwrap())),
    |pool, _| drop(pool.acquire_owned().unwrap()),
    |pool, _| assert!(pool.release(pool.spawn(init).unwrap())),
    |pool, _| pool.spawn_batch(40, |_, _, probe| init(probe)).unwrap(),
    |pool, _| _ = pool.release_all(),
    |pool, _| _ = pool.collect_within(Budget::objects(3)),
    |pool, _| _ = pool.collect(),
    |pool, _| _ = pool.trim(4),
    |pool, _| {
        let init = |i, _, probe: &mut Probe| {
            init(probe);
            i as u32 * MS
        };
        pool.spawn_batch_for(8, init).unwrap();
    },
    |pool, ledger| {
        for _ in 0..3 {
            let h = pool.spawn_for(5 * MS, init).unwrap();
            pool.invoke(h, MS, ledger.note(1)).unwrap();
            pool.invoke_repeating(h, MS, 2 * MS, ledger.note(2))
                .unwrap();
            pool.invoke(h, HOUR, ledger.note(3)).unwrap();
            pool.invoke(h, HOUR, ledger.note(4)).unwrap();
            assert!(pool.is_invoking_of(h, &ledger.note(1)));
            assert_eq!(pool.cancel_invoke_of(h, &ledger.note(3)), 1);
        }
    },
    |pool, _| drop(pool.duplicate().unwrap()),
    |pool, ledger| pool.advance_with(2 * MS, |_, _| ledger.pass(Site::Handler)),
    |pool, ledger| {
        pool.advance_mut(4 * MS, |_, due| {
            due.spawner().spawn(init).unwrap();
            ledger.pass(Site::Handler);
        });
    },
    |pool, _| _ = pool.collect(),
    |pool, _| pool.advance_with(MS, |_, _| {}),
];

/// Leaves objects and events in every state for closing to find.
const LAST_STEP: Step = |pool, ledger| {
    let handles = [(); 6].map(|()| pool.spawn(init).unwrap());
    for h in handles {
        pool.invoke(h, HOUR, ledger.note(5)).unwrap();
    }
    pool.release_batch(handles[..3].iter().copied());
};

/// Plays the script, checking after each step that the pool's books balance.
fn play(ledger: &Ledger, capped: bool) {
    let panics = Cell::new(0);
    let note_panic = |survived: Option<()>| panics.set(panics.get() + survived.map_or(1, |()| 0));
    let builder = ledger.timed().prewarm(5).growth(Growth::Step(3));
    let builder = if capped { builder.max(MAX) } else { builder };
    let builder = builder.ready(|probe| {
        probe.ledger().pass(Site::Ready);
        probe.value += 1;
        probe.value % 4 != 0
    });
    let Some(mut pool) = survive(|| builder.build().unwrap()) else {
        return assert_eq!(ledger.objects(), 0);
    };

    for step in SCRIPT {
        note_panic(survive(|| step(&mut pool, ledger)));
        let stats = pool.stats();
        let [_, leased, live, _] = counts(stats);
        assert_eq!((leased, stats.views), (0, 0));
        assert_eq!(live, pool.pin().iter().count());
        assert_eq!(stats.capacity, ledger.objects());
    }

    if ledger.has_blown() {
        pool.release_all();
        pool.collect();
        pool.collect();
        pool.advance_with(HOUR, |_, _| panic!("a dead object's timer fired"));
        assert_eq!(counts(pool.stats())[1..], [0; 3]);
        assert_eq!(pool.stats().timers, 0);
        if capped {
            assert_eq!(
                until_error(|| pool.spawn(init)).len(),
                MAX,
                "a slot was lost"
            );
        }
    } else {
        note_panic(survive(|| LAST_STEP(&mut pool, ledger)));
    }

    let late = survive(|| pool.acquire_owned().ok());
    note_panic(late.as_ref().map(|_| ()));
    note_panic(survive(|| drop(pool)));
    note_panic(survive(|| _ = late.flatten().map(|lease| lease.publish())));
    assert_eq!(
        panics.get(),
        u32::from(ledger.has_blown()),
        "a panic was swallowed"
    );
    assert_eq!((ledger.objects(), ledger.events()), (0, 0));
}

/// Plays once for each call of `site`, with a panic in that call.
fn panic_on_each_call(site: Site) {
    for capped in [false, true] {
        let quiet = Ledger::default();
        play(&quiet, capped);
        quiet.assert_settled();
        assert!(quiet.calls(site) >= 5, "the script barely reaches {site:?}");

        for nth in 0..quiet.calls(site) {
            let _case = scopeguard::guard_on_unwind((), |()| {
                eprintln!("with a panic in call {nth} of {site:?}, capped: {capped}");
            });
            let ledger = Ledger::default();
            ledger.arm(site, nth);
            play(&ledger, capped);
            assert!(ledger.has_blown());
            // A duplicate whose cloning has failed drops clones that were never in a pool.
            if site != Site::Clone {
                assert_eq!(ledger.unpaired(), usize::from(site == Site::Acquire));
            }
        }
    }
}

macro_rules! panicking {
    ($($test:ident: $site:ident,)*) => {$(
        #[test]
        fn $test() {
            panic_on_each_call(Site::$site);
        }
    )*};
}

panicking! {
    nothing_is_lost_when_the_constructor_panics: Create,
    nothing_is_lost_when_an_objects_clone_panics: Clone,
    nothing_is_lost_when_an_objects_destructor_panics: Drop,
    nothing_is_lost_when_on_acquire_panics: Acquire,
    nothing_is_lost_when_on_release_panics: Release,
    nothing_is_lost_when_ready_panics: Ready,
    nothing_is_lost_when_an_initialiser_panics: Init,
    nothing_is_lost_when_a_handler_panics: Handler,
    nothing_is_lost_when_an_events_clone_panics: EventClone,
    nothing_is_lost_when_an_events_comparison_panics: EventEq,
    nothing_is_lost_when_an_events_destructor_panics: EventDrop,
}

#[test]
fn after_a_handler_panics_the_next_advance_covers_the_unfinished_time() {
    let arm = || {
        let (pool, h) = pool_of_one();
        pool.invoke_repeating(h, MS, MS, 0).unwrap();
        for event in 1..8 {
            pool.invoke(h, (event / 2) * 2 * MS, event).unwrap();
        }
        pool
    };
    let expected = fired(&arm(), 10 * MS);

    for nth in 0..fired(&arm(), 7 * MS).len() {
        let (pool, ledger, mut log) = (arm(), Ledger::default(), Vec::new());
        ledger.arm(Site::Handler, nth);
        let interrupted = survive(|| {
            pool.advance_with(7 * MS, |_, due| {
                log.push((due.at(), *due.event().unwrap()));
                ledger.pass(Site::Handler);
            });
        });
        assert_eq!((interrupted, pool.now()), (None, expected[nth].0));
        log.extend(fired(&pool, 3 * MS));
        assert_eq!((&log, pool.now()), (&expected, 10 * MS));
    }
}

#[test]
fn an_expiry_whose_handler_panics_is_spent_and_its_object_comes_back() {
    let pool = numbers().build().unwrap();
    let [first, second] = [(); 2].map(|()| pool.spawn_for(MS, |_| {}).unwrap());
    let message = panic_of(|| pool.advance_with(HOUR, |_, _| panic!("misfire")));
    assert_eq!(message, "misfire");
    assert_eq!([first, second].map(|h| pool.is_live(h)), [false, true]);
    pool.advance(Duration::ZERO);
    assert_eq!((pool.collect(), pool.now()), (2, HOUR));
}

#[test]
fn a_panic_while_holding_a_lease_or_a_view_gives_it_back() {
    let mut pool = numbers().max(2).build().unwrap();
    let spawner = pool.spawner();
    fill(&pool, 1);
    panic_of(|| {
        let _lease = spawner.acquire().unwrap();
        for (h, _) in pool.pin_mut().iter_mut() {
            assert!(!spawner.release(h), "on purpose");
        }
    });
    assert_eq!(until_error(|| pool.acquire()).len(), 2);
}

#[test]
fn a_batch_of_releases_keeps_those_made_before_its_iterator_panics() {
    let pool = numbers().build().unwrap();
    let handles = fill(&pool, 100).into_iter().enumerate();
    let handles = handles.map(|(i, h)| if i < 70 { h } else { panic!("on purpose") });
    panic_of(|| pool.release_batch(handles));
    let released = 100 - pool.pin().iter().count();
    assert_eq!((released, pool.collect()), (70, 70));
}
