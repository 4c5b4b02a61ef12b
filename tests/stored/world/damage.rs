//! Loading trusts nothing: damage is an error that names its cause, or gives a world that works.

use serde_json::{Value, json};

use super::exercise::exercise;
use super::samples::Saved;
use crate::Format;
use crate::damage::{assert_named, survivors_of_random_damage};

#[test]
fn each_kind_of_damage_is_named() {
    let sample: Value = Format::Json.read(&Format::Json.sample("world-1/scene"));
    let at = |pointer| sample.pointer(pointer).unwrap().clone();
    let (knight, sword, nobody) = (
        at("/actors/0/handle"),
        at("/actors/2/handle"),
        json!(1_u64 << 32),
    );
    let shown = (sample["levels"].as_array().unwrap().iter()).position(|it| it["hidden"] == false);
    let (map, cave) = (shown.unwrap(), 1 - shown.unwrap());
    let [map_is_hidden, cave_id] = [
        format!("/levels/{map}/hidden"),
        format!("/levels/{cave}/id"),
    ];
    let cases = [
        ("/version", json!(2), "world is in format version 2"),
        ("/handles/now", json!(u64::MAX), "the clock"),
        ("/level_ids/generations", json!([]), "there are only 0"),
        ("/map", nobody.clone(), "is not a level"),
        ("/levels", json!([]), "is not a level"),
        (&map_is_hidden, json!(true), "the map is hidden"),
        (&cave_id, at("/map"), "is there twice"),
        (
            &cave_id,
            nobody.clone(),
            "the id of level 4294967296 is not live",
        ),
        (
            "/directories/1/level",
            at("/directories/0/level"),
            "two directories",
        ),
        (
            "/directories/0/names",
            json!([["x", knight], ["x", sword]]),
            r#"are named "x""#,
        ),
        ("/actors/1/handle", knight.clone(), "is there twice"),
        (
            "/actors/1/handle",
            nobody.clone(),
            "actor 4294967296 is not live",
        ),
        ("/actors/1/level", nobody.clone(), "which is not there"),
        (
            "/actors/0/actor/parts/added",
            json!(2),
            "components are damaged",
        ),
        (
            "/actors/0/actor/parts/added",
            json!(u64::MAX),
            "components are damaged",
        ),
        (
            "/actors/0/actor/parts/list/1/0",
            json!(0),
            "components are damaged",
        ),
        ("/owners/0/1", nobody, "owns or is owned, and is not there"),
        ("/owners/1/0", sword.clone(), "has two owners"),
        ("/owners/0/1", sword.clone(), "owns itself"),
        ("/owners/1", json!([knight, sword]), "owns itself"),
    ];
    assert_named::<Saved>("world-1", cases);

    let mut early = sample.clone();
    (early["has_begun_play"], early["actors"][0]["origin"]) = (json!(false), json!(3));
    let message = serde_json::from_value::<Saved>(early)
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("has begun play, and its world has not"),
        "{message}"
    );
}

#[test]
fn a_file_that_is_cut_short_or_holds_a_pool_is_an_error() {
    let bytes = Format::MessagePack.sample("world-1/positional");
    assert!((0..bytes.len()).all(|len| rmp_serde::from_slice::<Saved>(&bytes[..len]).is_err()));
    let pool = serde_json::from_slice::<Saved>(&Format::Json.sample("snapshot-1/scene"));
    assert!(pool.unwrap_err().to_string().contains("missing field"));
}

#[test]
fn random_damage_is_refused_or_harmless() {
    let (loaded, cases) = survivors_of_random_damage("world-1", 1_500, exercise);
    assert!((cases / 10..cases * 3 / 2).contains(&loaded), "{loaded}");
}
