//! Writing a world's snapshot in its stored form, and reading it back.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::form::{Directory, Form, Level, OwnedForm, SavedActor, VERSION, Waiting};
use super::{WorldSnapshot, check};
use crate::world::{Actor, cast};

impl<A> Serialize for WorldSnapshot<A>
where
    A: Actor<Event: Serialize> + Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let image = &self.image;
        let levels = (image.levels.iter()).map(|&(id, hidden)| Level { id, hidden });
        let directories = image.directories.iter().map(|&(level, ref directory)| {
            let names = directory.0.iter().map(|(name, &it)| (name, cast(it)));
            let mut names: Vec<_> = names.collect();
            names.sort_unstable();
            Directory { level, names }
        });
        let actors = image.actors.iter().map(|saved| SavedActor {
            handle: cast(saved.handle),
            level: saved.level,
            progress: saved.progress,
            waiting: saved.waiting.as_ref().map(|waiting| Waiting {
                lifespan: (waiting.lifespan).map(|it| it.as_nanos().try_into().unwrap_or(u64::MAX)),
                paused: waiting.paused.clone(),
            }),
            actor: &saved.actor,
        });
        let owners = (image.owners.iter()).map(|&(owned, owner)| (cast(owned), cast(owner)));
        let form = Form {
            version: VERSION,
            has_begun_play: self.has_begun_play,
            handles: &self.names,
            level_ids: &self.level_ids,
            map: image.map,
            levels: levels.collect(),
            directories: directories.collect(),
            actors: actors.collect(),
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
        check::snapshot(OwnedForm::<A>::deserialize(deserializer)?).map_err(|damage| {
            de::Error::custom(format_args!("the saved world is damaged: {damage}"))
        })
    }
}
