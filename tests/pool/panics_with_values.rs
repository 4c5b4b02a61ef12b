//! Promise 10 for inserts, removals, holds and waits: a panic in each call of user code in turn.

use std::time::Duration;

use bandolier::{Builder, Growth, Pool};

use crate::support::ledger::{Ledger, Note, Probe, Site, survive};
use crate::support::{HOUR, MS, counts, until_error};

const MAX: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flavour {
    Reusing,
    ByValue,
    /// Without hooks, so that the destructor is all that reclaiming runs.
    Bare,
}

type Step = fn(&mut Pool<Probe, Note>, &Ledger);

const SCRIPT: &[Step] = &[
    |pool, ledger| (0..8).for_each(|_| _ = pool.release(pool.insert(ledger.probe()).unwrap())),
    |pool, ledger| (0..6).for_each(|i| _ = pool.insert_for(i * MS, ledger.probe()).unwrap()),
    |pool, _| {
        let holds = Vec::from_iter(pool.pin().iter().take(2).map(|(h, _)| pool.hold(h)));
        pool.advance_with(2 * MS, |_, _| {});
        pool.collect();
        drop(holds);
    },
    |pool, ledger| {
        let h = pool.insert(ledger.probe()).unwrap();
        pool.invoke(h, MS, ledger.note(0)).unwrap();
        pool.remove(h).unwrap().in_use = false;
    },
    |pool, _| drop(pool.duplicate().unwrap()),
    |pool, _| drop(pool.acquire_timeout(Duration::ZERO)),
    |pool, ledger| (0..5).for_each(|_| _ = pool.insert(ledger.probe()).unwrap()),
    |pool, ledger| _ = pool.retain(|h, _| (ledger.pass(Site::Init), h.index() % 2 == 0).1),
    |pool, _| _ = pool.collect(),
    |pool, _| _ = pool.trim(1),
];

fn play(ledger: &Ledger, flavour: Flavour) {
    let builder = match flavour {
        Flavour::Reusing => ledger.timed().waitable(),
        Flavour::ByValue => Ledger::by_value(),
        Flavour::Bare => Builder::by_value(),
    };
    let builder = match flavour {
        Flavour::Bare => builder,
        _ => builder.growth(Growth::Step(2)).ready(|probe| {
            probe.ledger().pass(Site::Ready);
            (probe.value += 1, probe.value % 2 == 0).1
        }),
    };
    let (mut pool, mut panics) = (builder.max(MAX).build().unwrap(), 0);
    for step in SCRIPT {
        panics += u32::from(survive(|| step(&mut pool, ledger)).is_none());
        let [idle, leased, live, pending] = counts(pool.stats());
        assert_eq!((leased, live), (0, pool.pin().iter().count()));
        let idle = if flavour == Flavour::Reusing { idle } else { 0 };
        assert_eq!(ledger.objects(), idle + live + pending);
    }
    if ledger.has_blown() {
        pool.release_all();
        pool.advance_with(HOUR, |_, _| panic!("a dead object's timer fired"));
        pool.collect();
        let filled = until_error(|| pool.insert(ledger.probe()));
        assert_eq!(filled.len(), MAX, "a slot was lost");
    }
    panics += u32::from(survive(|| drop(pool)).is_none());
    assert_eq!(
        panics,
        u32::from(ledger.has_blown()),
        "a panic was swallowed"
    );
    assert_eq!((ledger.objects(), ledger.events()), (0, 0));
}

#[test]
fn nothing_is_lost_or_dropped_twice_whichever_call_panics() {
    use Site::{Acquire, Clone, Create, Drop, Init, Ready, Release};

    for flavour in [Flavour::Reusing, Flavour::ByValue, Flavour::Bare] {
        let quiet = Ledger::default();
        play(&quiet, flavour);
        quiet.assert_settled();
        assert!(quiet.calls(Drop) >= 20);
        for site in [Create, Clone, Drop, Acquire, Release, Ready, Init] {
            for nth in 0..quiet.calls(site) {
                let _case = scopeguard::guard_on_unwind((), |()| {
                    eprintln!("with a panic in call {nth} of {site:?}, {flavour:?}");
                });
                let ledger = Ledger::default();
                ledger.arm(site, nth);
                play(&ledger, flavour);
                assert!(ledger.has_blown());
            }
        }
    }
}
