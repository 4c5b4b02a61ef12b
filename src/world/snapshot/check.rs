//! Turning a stored form, of which nothing is trusted, into a snapshot with a valid image.
//!
//! The two pools have checked themselves. Memory is taken only in proportion to what has been read.

use std::collections::{HashMap, HashSet};

use super::form::{self, Name, ReadActor, ReadForm};
use super::image::{Image, Progress, SavedActor};
use super::{WorldSnapshot, upgrade};
use crate::Snapshot;
use crate::stored::Unit;
use crate::world::{Actor, Directory, LevelId, cast};

/// What is wrong, in words.
pub(super) type Damage = String;

/// A handle or id as a human-readable form has it.
pub(super) fn text(Name { key, .. }: Name) -> String {
    format!("{}v{:x}", key.index(), key.generation())
}

pub(super) fn snapshot<A: Actor>(
    mut form: ReadForm<A, A::Event>,
) -> Result<WorldSnapshot<A>, Damage> {
    let levels = levels(&form.levels, &form.level_ids, form.map)?;
    let mut owner_of = HashMap::new();
    for &ReadActor { handle, level, .. } in &form.actors {
        if !form.handles.has_live(handle.key) {
            return Err(format!("the handle of actor {} is not live", text(handle)));
        }
        if owner_of.insert(handle, None).is_some() {
            return Err(format!("actor {} is there twice", text(handle)));
        }
        if !levels.contains(&level) {
            let (actor, level) = (text(handle), text(level.0));
            return Err(format!(
                "actor {actor} is in level {level}, which is not there"
            ));
        }
    }
    check_owners(&form.owners, owner_of)?;
    if form.version.0 == 1 {
        upgrade::to_version_2(&mut form)?;
    }

    let actors = (form.actors.into_iter()).map(|it| actor(it, form.has_begun_play));
    let (actors, owners) = (actors.collect::<Result<_, _>>()?, form.owners.into_iter());
    let image = Image {
        map: form.map,
        levels: form.levels.iter().map(|it| (it.id, it.hidden)).collect(),
        directories: directories(form.directories, &levels)?,
        actors,
        owners: owners.map(|(owned, by)| (cast(owned), cast(by))).collect(),
    };
    Ok(WorldSnapshot {
        has_begun_play: form.has_begun_play,
        names: form.handles.into_units(),
        level_ids: form.level_ids.into_units(),
        image,
    })
}

fn levels(
    stored: &[form::Level],
    ids: &Snapshot<Unit>,
    map: LevelId,
) -> Result<HashSet<LevelId>, Damage> {
    let mut levels = HashSet::new();
    for &form::Level { id, hidden } in stored {
        if !levels.insert(id) {
            return Err(format!("level {} is there twice", text(id.0)));
        }
        if !ids.has_live(id.0.key) {
            return Err(format!("the id of level {} is not live", text(id.0)));
        }
        if hidden && id == map {
            return Err("the map is hidden".into());
        }
    }
    if !levels.contains(&map) {
        return Err(format!("the map, {}, is not a level", text(map.0)));
    }
    Ok(levels)
}

/// A name may be that of an actor which has gone, so its handle is not checked.
fn directories<A>(
    stored: Vec<form::Directory<String>>,
    levels: &HashSet<LevelId>,
) -> Result<Vec<(LevelId, Directory<A>)>, Damage> {
    let (mut directories, mut seen) = (Vec::new(), HashSet::new());
    for form::Directory { level, names } in stored {
        if !levels.contains(&level) {
            let level = text(level.0);
            return Err(format!("level {level} has a directory, and is not there"));
        }
        if !seen.insert(level) {
            return Err(format!("level {} has two directories", text(level.0)));
        }
        let mut directory = HashMap::new();
        for (name, handle) in names {
            if directory.contains_key(&name) {
                return Err(format!("two actors of one level are named {name:?}"));
            }
            directory.insert(name, cast(handle));
        }
        directories.push((level, Directory(directory)));
    }
    Ok(directories)
}

/// `owner_of` has every actor, with no owner yet.
fn check_owners(
    pairs: &[(Name, Name)],
    mut owner_of: HashMap<Name, Option<Name>>,
) -> Result<(), Damage> {
    for &(owned, owner) in pairs {
        if let Some(missing) = [owned, owner].iter().find(|it| !owner_of.contains_key(it)) {
            let missing = text(*missing);
            return Err(format!(
                "actor {missing} owns or is owned, and is not there"
            ));
        }
        if owner_of.insert(owned, Some(owner)) != Some(None) {
            return Err(format!("actor {} has two owners", text(owned)));
        }
    }
    // Each walk goes up until it meets an actor that a walk has seen. If that was itself, it has gone
    // round. So every actor is passed once.
    let mut seen_by = HashMap::new();
    for (walk, &(start, _)) in pairs.iter().enumerate() {
        let mut next = Some(start);
        while let Some(actor) = next {
            next = match seen_by.insert(actor, walk) {
                None => owner_of[&actor],
                Some(earlier) if earlier < walk => None,
                Some(_) => return Err(format!("actor {} owns itself", text(actor))),
            };
        }
    }
    Ok(())
}

fn actor<A>(stored: ReadActor<A>, has_begun_play: bool) -> Result<SavedActor<A>, Damage> {
    let damage = |what| Err(format!("actor {} {what}", text(stored.handle)));
    if stored.origin.is_some() || stored.waiting.is_some() {
        return damage("has a field of version 1, in a save of version 2");
    }
    let progress = match stored.progress {
        None => return damage("lacks the field `progress`"),
        Some(form::Progress::Mailed) => Progress::Mailed,
        Some(form::Progress::NotBegun) => Progress::NotBegun,
        Some(form::Progress::Begun(_)) if !has_begun_play => {
            return damage("has begun play, and its world has not");
        }
        Some(form::Progress::Begun(late)) => Progress::Begun {
            late_components: late as usize,
        },
    };
    Ok(SavedActor {
        handle: cast(stored.handle),
        level: stored.level,
        progress,
        actor: stored.actor,
    })
}
