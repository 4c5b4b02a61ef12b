//! Writing a world's snapshot in its stored form, and reading it back.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::form::{ActorOfVersion1, Directory, FIELDS, Form, ReadActor, ReadForm, Version};
use super::image::SavedActor;
use super::{WorldSnapshot, check};
use crate::world::{Actor, cast};

impl<A> Serialize for WorldSnapshot<A>
where
    A: Actor<Event: Serialize> + Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let image = &self.image;
        let directories = image.directories.iter().filter_map(|(level, directory)| {
            let live = (directory.0.iter()).filter(|(_, actor)| self.handles.has_live(actor.key));
            let mut names = Vec::from_iter(live.map(|(name, &actor)| (name, cast(actor))));
            names.sort_unstable();
            let level = *level;
            (!names.is_empty()).then_some(Directory { level, names })
        });
        let owners = (image.owners.iter()).map(|&(owned, owner)| (cast(owned), cast(owner)));
        let form = Form {
            version: Version(2),
            has_begun_play: self.has_begun_play,
            handles: self.handles.to_stored(),
            level_ids: self.level_ids.to_stored(),
            map: image.map,
            levels: image.levels.clone(),
            directories: directories.collect(),
            actors: image.actors.iter().collect(),
            owners: owners.collect(),
        };
        form.serialize(serializer)
    }
}

impl<'de, A> Deserialize<'de> for WorldSnapshot<A>
where
    A: Actor<Event: Deserialize<'de>> + Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = deserializer.deserialize_struct("WorldSnapshot", FIELDS, Reader(PhantomData))?;
        check::snapshot(form).map_err(|damage| {
            de::Error::custom(format_args!("the saved world is damaged: {damage}"))
        })
    }
}

/// Reads either version. They differ in the fields of an actor. Where those have names, the version may
/// come after them, so each is read with the fields of both. Where they have none, it comes first.
struct Reader<A>(PhantomData<A>);

impl<'de, A> Visitor<'de> for Reader<A>
where
    A: Actor<Event: Deserialize<'de>> + Deserialize<'de>,
{
    type Value = ReadForm<A, A::Event>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved world")
    }

    fn visit_map<M: MapAccess<'de>>(self, fields: M) -> Result<Self::Value, M::Error> {
        Form::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut fields: S) -> Result<Self::Value, S::Error> {
        let fields = &mut fields;
        let version = next(fields, "version")?;
        Ok(Form {
            version,
            has_begun_play: next(fields, "has_begun_play")?,
            handles: next(fields, "handles")?,
            level_ids: next(fields, "level_ids")?,
            map: next(fields, "map")?,
            levels: next(fields, "levels")?,
            directories: next(fields, "directories")?,
            actors: match version {
                Version(1) => widened::<ActorOfVersion1<A>, A>(next(fields, "actors")?),
                _ => widened::<SavedActor<A>, A>(next(fields, "actors")?),
            },
            owners: next(fields, "owners")?,
        })
    }
}

fn next<'de, S: SeqAccess<'de>, X: Deserialize<'de>>(
    fields: &mut S,
    name: &'static str,
) -> Result<X, S::Error> {
    (fields.next_element()?).ok_or_else(|| de::Error::missing_field(name))
}

fn widened<X: Into<ReadActor<A>>, A>(actors: Vec<X>) -> Vec<ReadActor<A>> {
    actors.into_iter().map(X::into).collect()
}
