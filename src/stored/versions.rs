//! Reading two versions of a form into one struct. Its first field is the version, and version 2 has
//! appended others.

use std::fmt;

use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, forward_to_deserialize_any};

use super::Damage;

/// Reads the version of a form that `what` names. It comes first, so that a later one is reported as
/// such before any other field is misread.
pub(crate) fn known_version<'de, D: Deserializer<'de>>(
    deserializer: D,
    what: &str,
) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        version @ (1 | 2) => Ok(version),
        other => Err(de::Error::custom(format_args!(
            "{what} is in format version {other}, and this release of bandolier reads versions 1 and 2"
        ))),
    }
}

/// A field that version 2 has appended, which must be `#[serde(default)]`. It is written as an `X`.
pub(crate) struct Appended<X>(Option<X>);

impl<X> Default for Appended<X> {
    fn default() -> Self {
        Self(None)
    }
}

impl<X> From<X> for Appended<X> {
    fn from(value: X) -> Self {
        Self(Some(value))
    }
}

impl<X: Default> Appended<X> {
    /// Takes the value, which is the default in version 1. The error says what is wrong.
    pub(crate) fn take(&mut self, version: u32, name: &str) -> Result<X, Damage> {
        match (self.0.take(), version) {
            (None, 1) => Ok(X::default()),
            (None, _) => Err(format!("the field `{name}` is missing")),
            (Some(_), 1) => Err(format!("it is of version 1, and has the field `{name}`")),
            (Some(value), _) => Ok(value),
        }
    }
}

impl<X: Serialize> Serialize for Appended<X> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.0.as_ref().expect("a written form has every field");
        value.serialize(serializer)
    }
}

impl<'de, X: Deserialize<'de>> Deserialize<'de> for Appended<X> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        X::deserialize(deserializer).map(Self::from)
    }
}

/// Wraps a deserializer, and then its visitor, with the number of fields in version 1. A format such as
/// bincode does not say where a struct ends, so this ends a struct of version 1 after that many.
pub(crate) struct Versioned<X>(pub(crate) X, pub(crate) usize);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Versioned<D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        (self.0).deserialize_struct(name, fields, Versioned(visitor, self.1))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
        unreachable!("a form is a struct")
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Versioned<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(fields)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rest: A) -> Result<V::Value, A::Error> {
        let version = rest.next_element()?;
        let left = match version {
            Some(1) => self.1,
            _ => usize::MAX,
        };
        self.0.visit_seq(Fields {
            version,
            rest,
            left,
        })
    }
}

/// The fields of a struct without names, whose first has been read already.
struct Fields<A> {
    version: Option<u32>,
    rest: A,
    left: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Fields<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let Some(left) = self.left.checked_sub(1) else {
            return Ok(None);
        };
        self.left = left;
        match self.version.take() {
            Some(version) => seed.deserialize(version.into_deserializer()).map(Some),
            None => self.rest.next_element_seed(seed),
        }
    }
}
