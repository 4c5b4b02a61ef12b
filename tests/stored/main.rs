//! What a release stored still loads, and means the same.
//!
//! Each folder beside this file holds samples that the release or the format of that name wrote, as JSON and as
//! MessagePack with field names. They are never rewritten.

#![cfg(feature = "serde")]

#[path = "../allocation/meter.rs"]
#[expect(dead_code, reason = "other tests measure more")]
mod meter;
#[path = "../support/mod.rs"]
mod support;

mod damage;
mod exercise;
mod formats;
mod pools;
mod snapshots;
mod world;

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

use bandolier::{Handle, Stats, TimerId};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::formats::Format;

const FORMATS: [Format; 2] = [Format::Json, Format::MessagePack];

impl Format {
    fn sample(self, name: &str) -> Vec<u8> {
        let extension = match self {
            Self::Json | Self::SortedJson => "json",
            Self::MessagePack | Self::PositionalMessagePack => "msgpack",
            Self::Ron => "ron",
            Self::Toml => "toml",
            Self::Cbor => "cbor",
            Self::Postcard => "postcard",
            Self::Bincode => "bincode",
        };
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
        fs::read(folder.join(format!("{name}.{extension}"))).unwrap()
    }
}

/// The three samples of a format: its scene with field names, twice, and without.
fn samples(folder: &str) -> [(Format, Vec<u8>); 3] {
    let [json, msgpack] = FORMATS;
    [(json, "scene"), (msgpack, "scene"), (msgpack, "positional")]
        .map(|(format, name)| (format, format.sample(&format!("{folder}/{name}"))))
}

/// Writes those to the folder that `BANDOLIER_SAMPLES` names.
fn write_samples(scene: impl Serialize) {
    let folder = env::var("BANDOLIER_SAMPLES").unwrap();
    for (name, bytes) in [
        ("scene.json", Format::Json.write(&scene)),
        ("scene.msgpack", Format::MessagePack.write(&scene)),
        ("positional.msgpack", rmp_serde::to_vec(&scene).unwrap()),
    ] {
        fs::write(format!("{folder}/{name}"), bytes).unwrap();
    }
}

#[test]
fn handles_and_timer_ids_of_version_1_load() {
    for format in FORMATS {
        let handle: Handle<u8> = format.read(&format.sample("0.1.0/handle"));
        let timer: TimerId = format.read(&format.sample("0.1.0/timer_id"));
        let expected = [0x0f70_c408_0000_0007, 0x0f70_c408_0000_0005];
        assert_eq!([handle.to_bits(), timer.to_bits()], expected, "{format:?}");
    }
    let as_key: HashMap<TimerId, u8> = Format::Json.read(br#"{"1112604610440724485": 0}"#);
    assert!(as_key.contains_key(&TimerId::from_bits(1_112_604_610_440_724_485).unwrap()));
}

#[test]
fn in_version_2_they_are_text_for_people_and_unchanged_for_machines() {
    let handle = Handle::<u8>::from_bits(0x0f70_c408_0000_0007).unwrap();
    assert_eq!(Format::Json.write(handle), br#""7vf70c408""#);
    assert_eq!(
        Format::MessagePack.write(handle),
        Format::MessagePack.sample("0.1.0/handle")
    );
    for bits in [1, 1 << 32, u64::MAX] {
        let timer = TimerId::from_bits(bits).unwrap();
        assert_eq!(
            Format::Json.read::<TimerId>(&Format::Json.write(timer)),
            timer
        );
    }
    for bad in [
        "0",
        "-1",
        "1.1e18",
        r#""0v0""#,
        r#""7v""#,
        r#""7v100000000""#,
        "[7]",
    ] {
        let error = Format::Json
            .try_read::<TimerId>(bad.as_bytes())
            .unwrap_err();
        assert!(
            error.to_string().contains("a handle or id"),
            "{bad}: {error}"
        );
    }
}

#[test]
fn stats_load_field_by_field() {
    for format in FORMATS {
        let stats: Stats = format.read(&format.sample("0.1.0/stats"));
        assert_eq!(stats.capacity, 300, "{format:?}");
        assert_eq!(stats.idle, 276, "{format:?}");
        assert_eq!(stats.leased, 3, "{format:?}");
        assert_eq!(stats.live, 16, "{format:?}");
        assert_eq!(stats.pending_kill, 5, "{format:?}");
        assert_eq!(stats.timers, 6, "{format:?}");
        assert_eq!(stats.peak, 300, "{format:?}");
        assert_eq!(stats.exhausted, 4, "{format:?}");
        assert_eq!(stats.views, 2, "{format:?}");
        assert!(stats.held_back, "{format:?}");
    }
}

/// `Stats` may gain fields, so today's form only has to contain the sample.
#[test]
fn stats_are_written_with_every_released_field() {
    for format in FORMATS {
        let sample = format.sample("0.1.0/stats");
        let released: Map<String, Value> = format.read(&sample);
        let mut today: Map<String, Value> =
            format.read(&format.write(format.read::<Stats>(&sample)));
        today.retain(|field, _| released.contains_key(field));
        assert_eq!(today, released, "{format:?}");
    }
}
