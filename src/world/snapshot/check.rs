//! Turning a stored form, of which nothing is trusted, into a snapshot with a valid image.
//!
//! The two pools have checked themselves. Memory is taken only in proportion to what has been read.

use std::collections::HashMap;
use std::time::Duration;

use super::WorldSnapshot;
use super::form::{self, Name, OwnedForm};
use super::image::{Image, SavedActor, entry_of};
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
        if entry_of(&levels, saved.level).is_none() {
            return Err(format!(
                "actor {actor} is in level {level}, which is not there"
            ));
        }
    }
    check_owners(&form.owners, owner_of)?;

    let owners = form.owners.into_iter();
    let image = Image {
        map: form.map,
        levels,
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
) -> Result<Vec<(LevelId, bool)>, Damage> {
    let mut levels: Vec<_> = stored.iter().map(|it| (it.id, it.hidden)).collect();
    if let Some(twice) = sort_by_level(&mut levels) {
        return Err(format!("level {twice} is there twice"));
    }
    if let Some((id, _)) = levels.iter().find(|(id, _)| !ids.has_live(id.0.key)) {
        return Err(format!("the id of level {} is not live", id.0.to_bits()));
    }
    match entry_of(&levels, map) {
        None => Err(format!("the map, {}, is not a level", map.0.to_bits())),
        Some(true) => Err("the map is hidden".into()),
        Some(false) => Ok(levels),
    }
}

/// A name may be that of an actor which has gone, so its handle is not checked.
fn directories<A>(
    stored: Vec<form::Directory<String>>,
) -> Result<Vec<(LevelId, Directory<A>)>, Damage> {
    let mut directories = Vec::new();
    for form::Directory { level, names } in stored {
        let mut directory = HashMap::new();
        for (name, handle) in names {
            if directory.contains_key(&name) {
                return Err(format!("two actors of one level are named {name:?}"));
            }
            directory.insert(name, cast(handle));
        }
        directories.push((level, Directory(directory)));
    }
    match sort_by_level(&mut directories) {
        Some(twice) => Err(format!("level {twice} has two directories")),
        None => Ok(directories),
    }
}

/// Sorts a list, and returns a level that is in it twice, if there is one.
fn sort_by_level<X>(list: &mut [(LevelId, X)]) -> Option<u64> {
    list.sort_by_key(|&(level, _)| level);
    let twice = list.array_windows().find(|[a, b]| a.0 == b.0);
    twice.map(|[(level, _), _]| level.0.to_bits())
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
        origin: stored.origin,
        waiting,
        actor: stored.actor,
    }
}
