//! The serde formats that users store saves in.

use std::io::Write;
use std::process::{Command, Stdio};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Json,
    /// With the fields in the order of the alphabet, as many tools leave them.
    SortedJson,
    Ron,
    Toml,
    Cbor,
    MessagePack,
    PositionalMessagePack,
    Postcard,
    Bincode,
}

/// Serde reads what is in such an enum from a buffer, and not from the format.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Tagged<X> {
    Save { inside: X },
}

impl Format {
    pub const ALL: [Self; 9] = [
        Self::Json,
        Self::SortedJson,
        Self::Ron,
        Self::Toml,
        Self::Cbor,
        Self::MessagePack,
        Self::PositionalMessagePack,
        Self::Postcard,
        Self::Bincode,
    ];

    /// Those in which serde can read a [`Tagged`] that has enums in it.
    pub const TAGGING: [Self; 4] = [Self::Json, Self::Toml, Self::Cbor, Self::MessagePack];

    pub fn try_read<T: DeserializeOwned>(
        self,
        bytes: &[u8],
    ) -> Result<T, Box<dyn std::error::Error>> {
        Ok(match self {
            Self::Json | Self::SortedJson => serde_json::from_slice(bytes)?,
            Self::Ron => ron::de::from_bytes(bytes)?,
            Self::Toml => toml::from_slice(bytes)?,
            Self::Cbor => ciborium::from_reader(bytes)?,
            Self::MessagePack | Self::PositionalMessagePack => rmp_serde::from_slice(bytes)?,
            Self::Postcard => postcard::from_bytes(bytes)?,
            Self::Bincode => bincode::serde::decode_from_slice(bytes, bincode::config::legacy())?.0,
        })
    }

    #[track_caller]
    pub fn read<T: DeserializeOwned>(self, bytes: &[u8]) -> T {
        match self.try_read(bytes) {
            Ok(value) => value,
            Err(error) => panic!("{self:?}: {error}"),
        }
    }

    pub fn write(self, value: impl Serialize) -> Vec<u8> {
        match self {
            Self::Json => serde_json::to_vec(&value).unwrap(),
            Self::SortedJson => serde_json::to_value(value)
                .unwrap()
                .to_string()
                .into_bytes(),
            Self::Ron => ron::to_string(&value).unwrap().into_bytes(),
            Self::Toml => toml::to_string(&value).unwrap().into_bytes(),
            Self::Cbor => {
                let mut bytes = Vec::new();
                ciborium::into_writer(&value, &mut bytes).unwrap();
                bytes
            }
            Self::MessagePack => rmp_serde::to_vec_named(&value).unwrap(),
            Self::PositionalMessagePack => rmp_serde::to_vec(&value).unwrap(),
            Self::Postcard => postcard::to_stdvec(&value).unwrap(),
            Self::Bincode => {
                bincode::serde::encode_to_vec(value, bincode::config::legacy()).unwrap()
            }
        }
    }
}

/// What Node's `JSON.parse` and `stringify` make of this.
pub fn through_javascript(json: &[u8]) -> Vec<u8> {
    let script = "process.stdout.write(JSON.stringify(JSON.parse(require('fs').readFileSync(0))))";
    let mut node = Command::new("node");
    node.args(["-e", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut node = node.spawn().expect("Node is installed");
    node.stdin.take().unwrap().write_all(json).unwrap();
    let output = node.wait_with_output().unwrap();
    assert!(output.status.success());
    output.stdout
}

/// Checks that no whole number in this JSON is one that a double would round.
pub fn assert_survives_doubles(json: &serde_json::Value) {
    match json {
        serde_json::Value::Number(number) => {
            assert!(number.as_u64().is_none_or(|it| it <= 1 << 53))
        }
        serde_json::Value::Array(items) => items.iter().for_each(assert_survives_doubles),
        serde_json::Value::Object(fields) => fields.values().for_each(assert_survives_doubles),
        _ => {}
    }
}
