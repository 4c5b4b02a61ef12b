//! The stored form of a list of components. Saved games depend on its names and their order.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{ComponentId, Components};
use crate::stored::Count;

impl Serialize for ComponentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Count(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ComponentId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Count::deserialize(deserializer).map(|count| Self(count.0))
    }
}

/// `C` is a component, or a reference to one.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Components")]
struct Form<C> {
    added: Count,
    list: Vec<(ComponentId, C)>,
}

impl<C: Serialize> Serialize for Components<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let added = Count(self.added);
        let list = self.iter().collect();
        Form { added, list }.serialize(serializer)
    }
}

impl<'de, C: Deserialize<'de>> Deserialize<'de> for Components<C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Form { added, list } = Form::<C>::deserialize(deserializer)?;
        // The ids ascend and are below `added`, which is below 2⁶³ so that it can never overflow.
        let ids = list.iter().map(|(id, _)| id.0).chain([added.0, 1 << 63]);
        if !ids.is_sorted_by(|a, b| a < b) {
            return Err(de::Error::custom(
                "the components are damaged: their ids are out of order or out of range",
            ));
        }
        let mut components = Self::new();
        components.added = added.0;
        for (id, component) in list {
            components.push(id, component);
        }
        Ok(components)
    }
}
