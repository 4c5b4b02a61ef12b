//! What a release stored still loads, and what is stored today means the same to that release.
//!
//! Each folder beside this file holds samples that the release or the format of that name wrote, as JSON and as
//! MessagePack with field names. They are never rewritten.

#![cfg(feature = "serde")]

#[path = "../support/mod.rs"]
mod support;

mod damage;
mod exercise;
mod snapshots;
mod world;

use std::path::Path;
use std::{env, fs};

use bandolier::{Handle, Stats, TimerId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug)]
enum Format {
    Json,
    MessagePack,
}

const FORMATS: [Format; 2] = [Format::Json, Format::MessagePack];

impl Format {
    fn sample(self, name: &str) -> Vec<u8> {
        let extension = match self {
            Self::Json => "json",
            Self::MessagePack => "msgpack",
        };
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
        fs::read(folder.join(format!("{name}.{extension}"))).unwrap()
    }

    fn read<T: DeserializeOwned>(self, bytes: &[u8]) -> T {
        match self {
            Self::Json => serde_json::from_slice(bytes).unwrap(),
            Self::MessagePack => rmp_serde::from_slice(bytes).unwrap(),
        }
    }

    fn write(self, value: impl Serialize) -> Vec<u8> {
        match self {
            Self::Json => serde_json::to_vec(&value).unwrap(),
            Self::MessagePack => rmp_serde::to_vec_named(&value).unwrap(),
        }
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
fn a_handle_loads_and_is_written_byte_for_byte() {
    for format in FORMATS {
        let sample = format.sample("0.1.0/handle");
        let handle: Handle<u8> = format.read(&sample);
        assert_eq!(handle.to_bits(), 0x0f70_c408_0000_0007, "{format:?}");
        assert_eq!(format.write(handle), sample, "{format:?}");
    }
}

#[test]
fn a_timer_id_loads_and_is_written_byte_for_byte() {
    for format in FORMATS {
        let sample = format.sample("0.1.0/timer_id");
        let timer: TimerId = format.read(&sample);
        assert_eq!(timer.to_bits(), 0x0f70_c408_0000_0005, "{format:?}");
        assert_eq!(format.write(timer), sample, "{format:?}");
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
