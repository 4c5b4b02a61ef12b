//! Turning a stored form, of which nothing is trusted, into a snapshot with a valid image.
//!
//! The two pools have checked themselves. Memory is taken only in proportion to what has been read.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::WorldSnapshot;
use super::form::{self, Name, OwnedForm};
use super::image::{Image, SavedActor};
use super::progress::Progress;
use crate::Snapshot;
use crate::world::suspension::Waiting;
use crate::world::{Actor, Directory, LevelId, cast};

/// What is wrong, in words. It names handles and ids by the numbers that are stored.
type Damage = String;

pub(super) fn snapshot<A: Actor>(form: OwnedForm<A>) -> Result<WorldSnapshot<A>, Damage> {
    let levels = levels(&form.levels, &form.level_ids, form.map)?;
    let mut owner_of = HashMap::new();
    for saved in &form.actors {
        let (actor, level) = (saved.handle.to_bits(), saved.level.0.to_bits());
        if !form.handles.has_live(saved.handle.key) {
            return Err(format!("the handle of actor {actor} is not live"));
        }
        if owner_of.insert(saved.handle, None).is_some() {
            return Err(format!("actor {actor} is there twice"));
        }
        if matches!(saved.progress, Progress::Begun { .. }) && !form.has_begun_play {
            return Err(format!(
                "actor {actor} has begun play, and its world has not"
            ));
        }
        if !levels.contains(&saved.level) {
            return Err(format!(
                "actor {actor} is in level {level}, which is not there"
            ));
        }
    }
    check_owners(&form.owners, owner_of)?;

    let owners = form.owners.into_iter();
    let image = Image {
        map: form.map,
        levels: form.levels.iter().map(|it| (it.id, it.hidden)).collect(),
        directories: directories(form.directories)?,
        actors: form.actors.into_iter().map(actor).collect(),
        owners: owners.map(|(owned, by)| (cast(owned), cast(by))).collect(),
    };
    Ok(WorldSnapshot {
        has_begun_play: form.has_begun_play,
        names: form.handles,
        level_ids: form.level_ids,
        image,
    })
}

fn levels(
    stored: &[form::Level],
    ids: &Snapshot<()>,
    map: LevelId,
) -> Result<HashSet<LevelId>, Damage> {
    let mut levels = HashSet::new();
    for &form::Level { id, hidden } in stored {
        if !levels.insert(id) {
            return Err(format!("level {} is there twice", id.0.to_bits()));
        }
        if !ids.has_live(id.0.key) {
            return Err(format!("the id of level {} is not live", id.0.to_bits()));
        }
        if hidden && id == map {
            return Err("the map is hidden".into());
        }
    }
    if !levels.contains(&map) {
        return Err(format!("the map, {}, is not a level", map.0.to_bits()));
    }
    Ok(levels)
}

/// A name may be that of an actor which has gone, so its handle is not checked.
fn directories<A>(
    stored: Vec<form::Directory<String>>,
) -> Result<Vec<(LevelId, Directory<A>)>, Damage> {
    let (mut directories, mut levels) = (Vec::new(), HashSet::new());
    for form::Directory { level, names } in stored {
        if !levels.insert(level) {
            return Err(format!("level {} has two directories", level.0.to_bits()));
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
            let missing = missing.to_bits();
            return Err(format!(
                "actor {missing} owns or is owned, and is not there"
            ));
        }
        if owner_of.insert(owned, Some(owner)) != Some(None) {
            return Err(format!("actor {} has two owners", owned.to_bits()));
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
                Some(_) => return Err(format!("actor {} owns itself", actor.to_bits())),
            };
        }
    }
    Ok(())
}

fn actor<A>(stored: form::SavedActor<A>) -> SavedActor<A> {
    let waiting = stored.waiting.map(
        |form::Waiting {
             lifespan,
             mut paused,
         }| {
            paused.sort_unstable();
            paused.dedup();
            let lifespan = lifespan.map(Duration::from_nanos);
            Waiting { lifespan, paused }
        },
    );
    SavedActor {
        handle: cast(stored.handle),
        level: stored.level,
        progress: stored.progress,
        waiting,
        actor: stored.actor,
    }
}
