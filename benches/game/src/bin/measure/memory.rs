//! The report on memory.

use bandolier::Pool;
use bandolier_game::footprints::{self, SURVIVORS};
use bandolier_harness::markdown::{self, number};
use bandolier_harness::{Object, Plan};
use bandolier_peers::{WHEELED_SLOT_MAP, wheeled_slot_map};

use crate::meter::{self, Bytes};

pub fn report(plan: Plan) {
    let count = plan.size.of(1_000_000);
    let note = format!(
        "Heap bytes requested, touched or not. A slot's figure is what it costs beyond its {} bytes of object, in a pool that has grown to {count} objects. The peer has reserved exactly that many.",
        size_of::<Object>()
    );
    markdown::table(
        "Memory",
        &note,
        &["What", "Ours", "By `allocated_bytes`", WHEELED_SLOT_MAP],
    );
    let overhead = |bytes: f64| number(bytes / count as f64 - size_of::<Object>() as f64);
    let lifespans_ms = footprints::lifespans_ms(count);
    let peer = |lifespans_ms: &[u32]| {
        let (_, bytes) = meter::bytes(|| {
            let mut scene = wheeled_slot_map(count);
            scene.spawn_all(lifespans_ms);
            scene
        });
        overhead(bytes.held)
    };

    let row = |what: &str,
               (pool, bytes): (Pool<Object>, Bytes),
               show: &dyn Fn(f64) -> String,
               peer: &str| {
        markdown::row([
            what,
            &show(bytes.held),
            &show(pool.allocated_bytes() as f64),
            peer,
        ]);
    };
    row(
        "an empty pool",
        meter::bytes(footprints::empty),
        &number,
        "",
    );

    let slot = |what: &str, build: &dyn Fn() -> _, peer: &str| {
        row(what, meter::bytes(build), &overhead, peer)
    };
    slot(
        "a slot without timers",
        &|| footprints::without_timers(count),
        &peer(&[]),
    );
    slot(
        "the same after releasing all at once",
        &|| footprints::emptied(count),
        "",
    );
    slot(
        "a slot with a lifespan",
        &|| footprints::with_lifespans(count, 0),
        &peer(&lifespans_ms),
    );
    slot(
        "the same in its third life",
        &|| footprints::with_lifespans(count, 2),
        "",
    );

    let burst = footprints::burst_ms(count);
    let (pool, bytes) = meter::bytes(|| footprints::after_burst(&burst));
    let peak = bytes.peak;
    let what = format!(
        "share of the peak that is left after a burst with lifespans, {SURVIVORS} scattered survivors and `trim(0)`"
    );
    row(
        &what,
        (pool, bytes),
        &|left| format!("{}%", number(100.0 * left / peak)),
        "",
    );
}
