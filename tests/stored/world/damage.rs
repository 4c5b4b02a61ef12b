//! Loading trusts nothing: damage is an error that names its cause, or gives a world that works.

use serde_json::{Value, json};

use super::exercise::exercise;
use super::samples::Saved;
use crate::Format;
use crate::damage::{assert_named, survivors_of_random_damage};

const FOLDERS: [&str; 2] = ["world-1", "world-2"];

fn scene(folder: &str) -> Value {
    Format::Json.read(&Format::Json.sample(&format!("{folder}/scene")))
}

#[test]
fn each_kind_of_damage_is_named() {
    FOLDERS.into_iter().for_each(assert_common_damage_is_named);

    let cases = [
        ("/version", json!(2), "has a field of version 1"),
        (
            "/actors/0/waiting",
            json!({"lifespan": 1, "paused": []}),
            "slot 0 has two lifespans",
        ),
        ("/actors/3/waiting/lifespan", json!(-1), "nanoseconds"),
    ];
    assert_named::<Saved>("world-1", cases);
    let mut nameless = scene("world-2")["actors"][0].clone();
    nameless.as_object_mut().unwrap().remove("progress");
    let cases = [
        (
            "/version",
            json!(1),
            "it is of version 1, and actor 0vf70c408 has other fields",
        ),
        (
            "/has_begun_play",
            json!(false),
            "has begun play, and its world has not",
        ),
        (
            "/actors/0",
            nameless,
            "actor 0vf70c408 lacks the field `progress`",
        ),
        ("/actors/0/progress", json!("late"), "unknown variant"),
        ("/actors/0/handle", json!("knight"), "a handle or id"),
        (
            "/directories/0/level",
            json!("9v1"),
            "level 9v1 has a directory, and is not there",
        ),
        ("/handles/objects/0/1", json!(1), "the object of a handle"),
        ("/handles/clocks/0/scale", json!(-1), "time scale"),
        (
            "/handles/oldest_first",
            json!([99]),
            "has an age, and no live object",
        ),
    ];
    assert_named::<Saved>("world-2", cases);

    let mut mixed = scene("world-1");
    mixed["handles"] = scene("world-2")["handles"].clone();
    mixed["actors"] = json!([mixed["actors"][0]]);
    mixed["owners"] = json!([]);
    let error = serde_json::from_value::<Saved>(mixed).unwrap_err();
    assert!(
        error.to_string().contains("its handles have clocks"),
        "{error}"
    );
}

fn assert_common_damage_is_named(folder: &str) {
    let sample = scene(folder);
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
        ("/version", json!(3), "world is in format version 3"),
        ("/handles/now", json!(u64::MAX), "the clock"),
        ("/level_ids/generations", json!([]), "there are only 0"),
        ("/map", nobody.clone(), "is not a level"),
        ("/levels", json!([]), "is not a level"),
        (&map_is_hidden, json!(true), "the map is hidden"),
        (&cave_id, at("/map"), "is there twice"),
        (&cave_id, nobody.clone(), "the id of level 0v1 is not live"),
        (
            "/directories",
            json!([at("/directories/1"), at("/directories/1")]),
            "two directories",
        ),
        (
            "/directories/1/names",
            json!([["x", knight], ["x", sword]]),
            r#"are named "x""#,
        ),
        ("/actors/1/handle", knight.clone(), "is there twice"),
        ("/actors/1/handle", nobody.clone(), "actor 0v1 is not live"),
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
    assert_named::<Saved>(folder, cases);
}

#[test]
fn a_file_that_is_cut_short_or_holds_a_pool_is_an_error() {
    for folder in FOLDERS {
        for (format, name) in [
            (Format::PositionalMessagePack, "positional"),
            (Format::Postcard, "scene"),
            (Format::Bincode, "scene"),
        ] {
            let bytes = format.sample(&format!("{folder}/{name}"));
            assert!((0..bytes.len()).all(|len| format.try_read::<Saved>(&bytes[..len]).is_err()));
        }
    }
    let pool = serde_json::from_slice::<Saved>(&Format::Json.sample("snapshot-1/scene"));
    assert!(pool.unwrap_err().to_string().contains("missing field"));
}

#[test]
fn random_damage_is_refused_or_harmless() {
    for folder in FOLDERS {
        let (loaded, cases) = survivors_of_random_damage(folder, 1_500, exercise);
        assert!((cases / 10..cases * 3 / 2).contains(&loaded), "{loaded}");
    }
}
