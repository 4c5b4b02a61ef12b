//! Worlds in every format, and through JavaScript.

use bandolier::world::{ComponentId, Components, World};
use serde_json::{Value, json};

use super::prop::{LOG, Part};
use super::samples::{Saved, play_on, scene};
use crate::formats::{Format, Tagged, assert_survives_doubles, through_javascript};

#[track_caller]
fn assert_plays_on(saved: &Saved) {
    let expected = play_on(scene());
    assert!(expected.len() > 10);
    assert_eq!(
        play_on(World::builder().build_from(saved).unwrap()),
        expected
    );
}

#[test]
fn a_world_plays_on_from_every_format() {
    let saved = scene().snapshot().unwrap();
    for format in Format::ALL {
        assert_plays_on(&format.read(&format.write(&saved)));
    }
    for format in Format::TAGGING {
        let Tagged::Save { inside } = format.read(&format.write(Tagged::Save { inside: &saved }));
        assert_plays_on(&inside);
    }
    assert_survives_doubles(&serde_json::to_value(saved).unwrap());
}

#[test]
fn a_world_of_version_1_loads_from_inside_a_tagged_enum() {
    let sample = Format::Json.sample("world-1/scene");
    let (inside, expected): (Value, Saved) =
        (Format::Json.read(&sample), Format::Json.read(&sample));
    for format in [Format::Json, Format::Cbor, Format::MessagePack] {
        let bytes = format.write(Tagged::Save { inside: &inside });
        let Tagged::<Saved>::Save { inside } = format.read(&bytes);
        assert_eq!(format.write(inside), format.write(&expected));
    }
}

#[test]
#[ignore = "it needs Node"]
fn a_world_plays_on_after_javascript_has_rewritten_its_save() {
    let save = through_javascript(&Format::Json.write(scene().snapshot().unwrap()));
    assert_plays_on(&Format::Json.read(&save));
}

#[test]
fn large_component_ids_are_text_for_people() {
    let old = json!({"added": (1_u64 << 60) + 1, "list": [[7, "a"], [1_u64 << 60, "b"]]});
    let mut parts: Components<Part> = serde_json::from_value(old).unwrap();
    let id = parts.add(Part("c".into()));
    assert_survives_doubles(&serde_json::to_value((&parts, id)).unwrap());
    for format in Format::ALL {
        let read: Components<Part> = format.read(&format.write(&parts));
        assert!(read.iter().map(|it| it.0).eq(parts.iter().map(|it| it.0)));
    }
    assert_eq!(
        Format::Json.read::<ComponentId>(br#""1152921504606846977""#),
        id
    );
}

#[test]
fn a_spawn_that_was_in_the_mail_enters_during_the_load() {
    let mut save = serde_json::to_value(scene().snapshot().unwrap()).unwrap();
    assert_eq!(save["actors"][1]["actor"]["name"], "gate");
    save["actors"][1]["progress"] = json!("mailed");
    let saved: Saved = serde_json::from_value(save.clone()).unwrap();
    assert_eq!(serde_json::to_value(&saved).unwrap(), save);
    LOG.take();
    let _world = World::builder().build_from(&saved).unwrap();
    assert!(LOG.take().contains(&"begin gate".into()));
}
