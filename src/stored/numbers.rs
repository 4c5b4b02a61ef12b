//! Numbers of 64 bits. JavaScript rounds those above 2⁵³, so in a human-readable format they are text.
//! Version 1 wrote plain numbers there too, which still load.

use std::fmt;
use std::num::NonZeroU64;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::raw::Key;
use crate::{Handle, TimerId};

/// Reads a number, or text that `parse` knows.
struct Number {
    expected: &'static str,
    parse: fn(&str) -> Option<u64>,
}

impl Number {
    /// One whose only text is its digits.
    fn plain(expected: &'static str) -> Self {
        let parse = |_: &str| None;
        Self { expected, parse }
    }

    fn read<'de, D: Deserializer<'de>>(self, deserializer: D) -> Result<u64, D::Error> {
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(self),
            false => deserializer.deserialize_u64(self),
        }
    }
}

impl Visitor<'_> for Number {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(number)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u64, E> {
        u64::try_from(number).map_err(|_| E::invalid_value(Unexpected::Signed(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        let number = text.parse().ok().or_else(|| (self.parse)(text));
        number.ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// A count, or an id that comes from one.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub(crate) u64);

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() && self.0 >= 1 << f64::MANTISSA_DIGITS {
            serializer.collect_str(&self.0)
        } else {
            serializer.serialize_u64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Number::plain("a whole number").read(deserializer).map(Self)
    }
}

/// A time or a duration.
#[derive(Clone, Copy)]
pub(crate) struct Nanos(pub(crate) u64);

impl Serialize for Nanos {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Count(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Nanos {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = Number::plain("a whole number of nanoseconds");
        number.read(deserializer).map(Self)
    }
}

fn write_key<S: Serializer>(key: Key, serializer: S) -> Result<S::Ok, S::Error> {
    match serializer.is_human_readable() {
        true => serializer.collect_str(&format_args!("{}v{:x}", key.index(), key.generation())),
        false => serializer.serialize_u64(key.to_bits()),
    }
}

fn read_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
    let expected = "a handle or id such as \"7vf70c408\", or its bits as a whole number";
    let parse = |text: &str| {
        let (index, generation) = text.split_once('v')?;
        let generation = u32::from_str_radix(generation, 16).ok()?;
        Some(u64::from(generation) << 32 | u64::from(index.parse::<u32>().ok()?))
    };
    let bits = NonZeroU64::new(Number { expected, parse }.read(deserializer)?);
    let zero = || de::Error::invalid_value(Unexpected::Unsigned(0), &expected);
    bits.map(Key::from_bits).ok_or_else(zero)
}

impl<T> Serialize for Handle<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_key(self.key, serializer)
    }
}

impl<'de, T> Deserialize<'de> for Handle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_key(deserializer).map(Self::new)
    }
}

impl Serialize for TimerId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_key(self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for TimerId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_key(deserializer).map(Self)
    }
}
