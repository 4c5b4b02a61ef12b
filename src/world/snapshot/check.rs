//! Turning a stored form, of which nothing is trusted, into a snapshot with a valid image.
//!
//! The two pools have checked themselves. Memory is taken only in proportion to what has been read.

use std::collections::{HashMap, HashSet};

use super::form::{self, AnyHandle, ReadActor, ReadForm};
use super::image::{Image, Progress, SavedActor, SavedLevel};
use super::{WorldSnapshot, upgrade};
use crate::Snapshot;
use crate::stored::{Damage, Unit, ensure};
use crate::world::{Actor, Directory, LevelId, cast};

pub(super) fn snapshot<A: Actor>(
    mut form: ReadForm<A, A::Event>,
) -> Result<WorldSnapshot<A>, Damage> {
    let levels = levels(&form.levels, &form.level_ids, form.map)?;
    let mut owner_of = HashMap::new();
    for &ReadActor { handle, level, .. } in &form.actors {
        let actor = handle.key;
        ensure!(
            form.handles.has_live(actor),
            "the handle of actor {actor:?} is not live"
        );
        let is_new = owner_of.insert(handle, None).is_none();
        ensure!(is_new, "actor {actor:?} is there twice");
        ensure!(
            levels.contains(&level),
            "actor {actor:?} is in level {:?}, which is not there",
            level.0.key
        );
    }
    check_owners(&form.owners, owner_of)?;
    if form.version.0 == 1 {
        upgrade::to_version_2(&mut form)?;
    }

    let actors = form.actors.into_iter();
    let actors = actors.map(|it| actor(it, form.has_begun_play));
    let owners = form.owners.into_iter();
    let image = Image {
        map: form.map,
        levels: form.levels,
        actors: actors.collect::<Result<_, _>>()?,
        directories: directories(form.directories, &levels)?,
        owners: owners.map(|(owned, by)| (cast(owned), cast(by))).collect(),
    };
    Ok(WorldSnapshot {
        has_begun_play: form.has_begun_play,
        handles: form.handles.into_units(),
        level_ids: form.level_ids.into_units(),
        image,
    })
}

fn levels(
    stored: &[SavedLevel],
    ids: &Snapshot<Unit>,
    map: LevelId,
) -> Result<HashSet<LevelId>, Damage> {
    let mut levels = HashSet::new();
    for &SavedLevel { id, hidden } in stored {
        let key = id.0.key;
        ensure!(levels.insert(id), "level {key:?} is there twice");
        ensure!(ids.has_live(key), "the id of level {key:?} is not live");
        ensure!(!hidden || id != map, "the map is hidden");
    }
    let key = map.0.key;
    ensure!(levels.contains(&map), "the map, {key:?}, is not a level");
    Ok(levels)
}

/// A name may be that of an actor which has gone, so its handle is not checked.
fn directories<A>(
    stored: Vec<form::Directory<String>>,
    levels: &HashSet<LevelId>,
) -> Result<Vec<(LevelId, Directory<A>)>, Damage> {
    let mut directories = Vec::new();
    let mut seen = HashSet::new();
    for form::Directory { level, names } in stored {
        let key = level.0.key;
        ensure!(
            levels.contains(&level),
            "level {key:?} has a directory, and is not there"
        );
        ensure!(seen.insert(level), "level {key:?} has two directories");
        let mut directory = HashMap::new();
        for (name, handle) in names {
            let is_new = !directory.contains_key(&name);
            ensure!(is_new, "two actors of one level are named {name:?}");
            directory.insert(name, cast(handle));
        }
        directories.push((level, Directory(directory)));
    }
    Ok(directories)
}

/// `owner_of` has every actor, with no owner yet.
fn check_owners(
    pairs: &[(AnyHandle, AnyHandle)],
    mut owner_of: HashMap<AnyHandle, Option<AnyHandle>>,
) -> Result<(), Damage> {
    for &(owned, owner) in pairs {
        for actor in [owned, owner] {
            ensure!(
                owner_of.contains_key(&actor),
                "actor {:?} owns or is owned, and is not there",
                actor.key
            );
        }
        let earlier = owner_of.insert(owned, Some(owner)).flatten();
        ensure!(earlier.is_none(), "actor {:?} has two owners", owned.key);
    }
    // To find a cycle, walk up from each owned actor until one that has been seen before. If the same walk
    // saw it, that has gone round. So every actor is passed once.
    let mut seen_by = HashMap::new();
    for (walk, &(start, _)) in pairs.iter().enumerate() {
        let mut next = Some(start);
        while let Some(actor) = next {
            next = match seen_by.insert(actor, walk) {
                None => owner_of[&actor],
                Some(earlier) if earlier < walk => None,
                Some(_) => return Err(format!("actor {:?} owns itself", actor.key)),
            };
        }
    }
    Ok(())
}

fn actor<A>(stored: ReadActor<A>, has_begun_play: bool) -> Result<SavedActor<A>, Damage> {
    let damage = |what| Err(format!("actor {:?} {what}", stored.handle.key));
    if stored.origin.is_some() || stored.waiting.is_some() {
        return damage("has a field of version 1, in a save of version 2");
    }
    let progress = match stored.progress {
        None => return damage("lacks the field `progress`"),
        Some(Progress::Begun(_)) if !has_begun_play => {
            return damage("has begun play, and its world has not");
        }
        Some(progress) => progress,
    };
    Ok(SavedActor {
        handle: cast(stored.handle),
        level: stored.level,
        progress,
        actor: stored.actor,
    })
}
