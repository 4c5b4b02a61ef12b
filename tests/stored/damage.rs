//! Loading trusts nothing: damage is an error that names its cause, or gives a pool that works.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Format;
use crate::exercise::exercise;
use crate::snapshots::Saved;
use crate::support::setting;

fn scene(folder: &str) -> Value {
    Format::Json.read(&Format::Json.sample(&format!("{folder}/scene")))
}

/// Each case is a place in the scene, what to put there, and words that the error must have.
pub fn assert_named<'a, S: DeserializeOwned + Debug>(
    folder: &str,
    cases: impl IntoIterator<Item = (&'a str, Value, &'a str)>,
) {
    for (pointer, value, cause) in cases {
        let mut damaged = scene(folder);
        *damaged.pointer_mut(pointer).unwrap() = value;
        let error = serde_json::from_value::<S>(damaged).expect_err(pointer);
        assert!(error.to_string().contains(cause), "{pointer}: {error}");
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let cases = [
        ("/version", json!(3), "format version 3"),
        ("/first_generation", json!(0), "first generation, 0,"),
        ("/generations/1", json!(0), "generation of slot 1, 0,"),
        ("/generations/1", json!(1 << 28), "generation of slot 1,"),
        ("/generations", json!([]), "there are only 0"),
        ("/vacant/0", json!(0), "slot 0 is named twice"),
        ("/worn_out", json!([5]), "slot 5 is named twice"),
        ("/worn_out", json!([8]), "has generations left"),
        ("/objects/1/0", json!(0), "slot 0 is named twice"),
        ("/objects/0/0", json!(8), "not in the order of their slots"),
        ("/objects", json!([[0, "one"]]), "has no object"),
        ("/pending/0/0", json!(8), "slot 8 is owed a hook"),
        ("/pending/0/0", json!(3), "slot 3 is named twice"),
        ("/replaceable", json!(u32::MAX), "replaceable"),
        ("/now", json!(u64::MAX), "the clock"),
        ("/record_uses/0", json!(u32::MAX), "uses of timer record 0"),
        ("/record_uses/0", json!(u32::MAX >> 2), "worn out"),
        (
            "/ended_records/0",
            json!(0),
            "timer record 0 is named twice",
        ),
        (
            "/timers/0/invoke/slot",
            json!(3),
            "slot 3 has a timer, and no live object",
        ),
        (
            "/timers/0/invoke/record",
            json!(99),
            "timer record 99 is named",
        ),
        (
            "/timers/0/invoke/repeat",
            json!({"coalesce": 9_999}),
            "under the minimum",
        ),
        ("/timers/0/invoke/repeat", json!("once"), "does not repeat"),
        (
            "/timers/0/invoke/when",
            json!({"paused": u64::MAX}),
            "out of range",
        ),
        (
            "/timers/0",
            json!({"lifespan": {"slot": 1, "deadline": 0}}),
            "two lifespans",
        ),
    ];
    assert_named::<Saved>("snapshot-1", cases);
    let cases = [
        ("/version", json!(1), "of version 1, and has the field"),
        ("/now", json!("soon"), "nanoseconds"),
        ("/unused_idle", json!(u32::MAX), "more than a pool can have"),
        (
            "/skipped_slots",
            json!([0, 99, 1]),
            "skipped slots, from 0 to 99",
        ),
        (
            "/skipped_slots",
            json!([50, 99, 1 << 27]),
            "uses of the skipped slots",
        ),
        (
            "/skipped_records",
            json!([9, 8, 1]),
            "skipped timer records",
        ),
        (
            "/oldest_first/0",
            json!(3),
            "slot 3 has an age, and no live object",
        ),
        ("/oldest_first/0", json!(1), "slot 1 has two ages"),
        (
            "/clocks/0/slot",
            json!(99),
            "slot 99 has a clock, and no live object",
        ),
        ("/clocks/0/scale", json!(-1), "time scale"),
        ("/clocks/0/scale", json!(1e99), "time scale"),
        ("/clocks/0/own", json!(u64::MAX), "a time in the clock"),
    ];
    assert_named::<Saved>("snapshot-2", cases);
    assert_named::<Saved>("snapshot-1", [("/version", json!(2), "is missing")]);
}

#[test]
fn a_length_that_lies_asks_for_no_memory_to_match() {
    let mut bytes = Format::MessagePack.sample("snapshot-1/positional");
    // The array of nine generations claims to have 2³² − 1.
    let position = bytes
        .windows(2)
        .position(|pair| pair == [0x99, 0xce])
        .unwrap();
    bytes.splice(position..=position, [0xdd, 0xff, 0xff, 0xff, 0xff]);
    assert!(rmp_serde::from_slice::<Saved>(&bytes).is_err());
}

/// Changes one number, flag or list somewhere in `value`.
fn damage(value: &mut Value, rng: &mut fastrand::Rng) {
    match value {
        Value::Number(number) => {
            let edge = (1_u64 << rng.choice([0, 1, 2, 3, 28, 30, 32, 63]).unwrap()) - rng.u64(..2);
            let near = number
                .as_u64()
                .unwrap_or(0)
                .wrapping_add_signed(rng.i64(-4..4));
            let choices = [edge, near, (1 << 63) - rng.u64(..6), rng.u64(..10)];
            *value = json!(rng.choice(choices));
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Array(items) if items.is_empty() => items.push(json!(rng.u8(..10))),
        Value::Array(items) => match (rng.u8(..6), rng.usize(..items.len())) {
            (0, position) => _ = items.remove(position),
            (1, position) => items.push(items[position].clone()),
            (2, position) => items.swap(0, position),
            (_, position) => damage(&mut items[position], rng),
        },
        Value::Object(fields) => damage(rng.choice(fields.values_mut()).unwrap(), rng),
        _ => {}
    }
}

/// Damages the samples of a format, and gives those that still load to `exercise`. Returns how many
/// did, and the number of cases, each of which damages two.
pub fn survivors_of_random_damage<S: DeserializeOwned>(
    folder: &str,
    cases: u64,
    exercise: fn(&S),
) -> (u64, u64) {
    let mut rng = fastrand::Rng::with_seed(setting("BANDOLIER_SEED", 1));
    let (tree, bytes) = (
        scene(folder),
        Format::MessagePack.sample(&format!("{folder}/positional")),
    );
    let (cases, mut loaded) = (setting("BANDOLIER_CASES", cases), 0);
    for _ in 0..cases {
        let (mut tree, mut bytes) = (tree.clone(), bytes.clone());
        for _ in 0..rng.u8(1..4) {
            damage(&mut tree, &mut rng);
            *rng.choice(&mut bytes).unwrap() = rng.u8(..);
        }
        let survivors = [
            serde_json::from_value(tree).ok(),
            rmp_serde::from_slice(&bytes).ok(),
        ];
        loaded += survivors
            .iter()
            .flatten()
            .inspect(|saved| exercise(saved))
            .count() as u64;
    }
    (loaded, cases)
}

#[test]
fn random_damage_is_refused_or_harmless() {
    for folder in ["snapshot-1", "snapshot-2"] {
        let (loaded, cases) = survivors_of_random_damage(folder, 2_500, exercise);
        assert!((cases / 10..cases * 3 / 2).contains(&loaded), "{loaded}");
    }
}
