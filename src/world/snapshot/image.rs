//! The logical state of a world apart from its pools: taking it, and filling a new world with it.

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};

use crate::raw::filled_vec;
use crate::world::body::Body;
use crate::world::fallible::{copy_of, room_for, try_collect};
use crate::world::mailbox::Arrival;
use crate::world::roster::{Goal, Phase};
use crate::world::{Actor, Directory, LevelId, LevelState, LoadError, ResumeReason, World, cast};
use crate::{Error, Handle};

/// An image is *valid* if its levels and actors are live in the pools that go with it, none is there
/// twice, the map is a level that is not hidden, every actor's level is there, and the owners form
/// trees over the actors.
pub(super) struct Image<A> {
    pub(super) map: LevelId,
    /// In the order in which they were added.
    pub(super) levels: Vec<SavedLevel>,
    pub(super) directories: Vec<(LevelId, Directory<A>)>,
    /// In the order in which they entered.
    pub(super) actors: Vec<SavedActor<A>>,
    /// Pairs of an actor and its owner. Those of one owner are in the order in which it got them.
    pub(super) owners: Vec<(Handle<A>, Handle<A>)>,
}

// The next three types are also part of the stored form. Saved games depend on their names, and on the
// order of their fields and variants.

#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
#[cfg_attr(feature = "serde", serde(rename = "Level"))]
pub(super) struct SavedLevel {
    pub(super) id: LevelId,
    pub(super) hidden: bool,
}

#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(super) struct SavedActor<A> {
    pub(super) handle: Handle<A>,
    pub(super) level: LevelId,
    pub(super) progress: Progress,
    pub(super) actor: A,
}

/// How far a saved actor had come.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(super) enum Progress {
    /// A worker's spawn that had yet to enter.
    Mailed,
    NotBegun,
    /// It had begun play, and this many of its components had not.
    Begun(u32),
}

fn copy_directory<A>(
    (level, names): (LevelId, &Directory<A>),
) -> Result<(LevelId, Directory<A>), Error> {
    let mut copy = Directory::with_room_for(names.0.len())?;
    for (name, &handle) in &names.0 {
        copy.0.insert(copy_of(name)?, handle);
    }
    Ok((level, copy))
}

impl<A: Actor + Clone> Image<A> {
    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let directories = self.directories.iter().map(|(id, names)| (*id, names));
        let actors = self.actors.iter().map(|saved| {
            Ok(SavedActor {
                actor: saved.actor.clone(),
                ..*saved
            })
        });
        Ok(Self {
            map: self.map,
            levels: try_collect(self.levels.iter().copied().map(Ok))?,
            directories: try_collect(directories.map(copy_directory))?,
            actors: try_collect(actors)?,
            owners: try_collect(self.owners.iter().copied().map(Ok))?,
        })
    }

    /// Tells the components which of them had begun play, and runs `post_restore`.
    pub(super) fn restore(&mut self) -> Result<(), LoadError> {
        for saved in &mut self.actors {
            if let Progress::Begun(late_components) = saved.progress
                && let Some(attached) = saved.actor.attached_components()
            {
                attached.list.restore(late_components as usize);
            }
            if let Err(cause) = saved.actor.post_restore(saved.handle) {
                let no_names = Directory::with_room_for(0)?;
                let names = self.directories.iter().find(|it| it.0 == saved.level);
                let actor = names.map_or(&no_names, |it| &it.1).describe(saved.handle)?;
                return Err(LoadError::PostRestore { actor, cause });
            }
        }
        Ok(())
    }
}

impl<A: Actor + Clone> World<A> {
    /// Makes the handles of every level that is streaming in live, so that a copy of their pool has them.
    pub(super) fn enroll_all_arrivals(&mut self) -> Result<(), Error> {
        for level in try_collect(self.levels().map(Ok))? {
            while self.enroll_next_arrival(level)? {}
        }
        Ok(())
    }

    /// Copies the levels, actors and owners. No hook may be running.
    pub(super) fn image(&mut self) -> Result<Image<A>, Error> {
        let is_left_out = self.left_out()?;
        let is_saved = |&position: &usize| !is_left_out[position];
        let positions = self.roster.positions().filter(is_saved);
        let actors = try_collect(positions.clone().map(|it| Ok(self.save_actor(it))))?;
        let roster = &self.roster;
        let owners = positions.flat_map(|owner| {
            let owned = roster.links.owned(owner).filter(is_saved);
            owned.map(move |owned| Ok((roster[owned].handle, roster[owner].handle)))
        });
        let levels = self.levels.loaded().map(|(id, record)| {
            let hidden = record.state.is_hidden();
            Ok(SavedLevel { id, hidden })
        });
        let directories = self.levels.loaded().map(|(id, it)| (id, &it.directory));
        let directories = directories.filter(|(_, names)| !names.0.is_empty());
        Ok(Image {
            map: self.map(),
            levels: try_collect(levels)?,
            directories: try_collect(directories.map(copy_directory))?,
            actors,
            owners: try_collect(owners)?,
        })
    }

    fn save_actor(&mut self, position: usize) -> SavedActor<A> {
        let actor = self.roster.bodies.get_mut(position);
        let actor = actor.expect("no actor is busy");
        let components = actor.attached_components();
        let late = components.map_or(0, |it| it.list.yet_to_begin());
        SavedActor {
            actor: actor.clone(),
            handle: self.roster[position].handle,
            level: self.roster.links.level(position),
            progress: if self.roster[position].has_begun() {
                Progress::Begun(late.try_into().unwrap_or(u32::MAX))
            } else {
                Progress::NotBegun
            },
        }
    }

    /// Adds the workers' spawns that have been fetched and have yet to enter.
    pub(super) fn save_mail(&mut self, image: &mut Image<A>) -> Result<(), Error> {
        let spawner = &self.spawner;
        let mut outcome = Ok(());
        self.mailbox.inspect(|arrival| {
            if !spawner.is_live(arrival.handle) || !spawner.is_loaded(arrival.level) {
                return;
            }
            match image.actors.try_reserve(1) {
                Err(_) => outcome = Err(Error::OutOfMemory),
                Ok(()) => image.actors.push(SavedActor {
                    handle: arrival.handle,
                    level: arrival.level,
                    progress: Progress::Mailed,
                    actor: arrival.body.actor().clone(),
                }),
            }
        });
        outcome
    }

    /// For each position, whether an image leaves it out: a hole, a dead actor, an unfinished deferred
    /// spawn, an actor of a level that is unloading, or one that any of those owns.
    fn left_out(&self) -> Result<Vec<bool>, Error> {
        let mut is_left_out = filled_vec(false, self.roster.positions().len())?;
        for root in self.roster.positions() {
            if !self.roster[root].is_deferred
                && self.is_live_at(root)
                && self.is_loaded(self.roster.links.level(root))
            {
                continue;
            }
            let mut walk = Some(root);
            while let Some(position) = walk {
                let is_new = !is_left_out[position];
                is_left_out[position] = true;
                walk = self.roster.links.next_under(root, position, is_new);
            }
        }
        Ok(is_left_out)
    }

    /// Puts a valid image into a world that has just been assembled from its pools, with every actor
    /// `Dormant` and new to play. It runs no hook. After an error the world has no actor, and is fit
    /// only to be dropped.
    pub(super) fn fill(&mut self, image: Image<A>) -> Result<(), Error> {
        // The map must come first, and a save of version 1 may list it anywhere.
        self.levels.reserve()?;
        self.levels.insert(image.map, LevelState::Shown);
        for level in image.levels.iter().filter(|it| it.id != image.map) {
            self.levels.reserve()?;
            let state = if level.hidden {
                LevelState::Hidden
            } else {
                LevelState::Shown
            };
            self.levels.insert(level.id, state);
        }
        for (level, directory) in image.directories {
            if let Some(record) = self.levels.get_mut(level) {
                record.directory = directory;
            }
        }
        (self.roster).reserve(image.actors.iter().map(|saved| saved.handle))?;
        let mut arrivals = room_for(image.actors.len())?;
        for saved in image.actors {
            let goal = match self.level_state(saved.level) {
                Some(LevelState::Hidden) => Goal::Hidden,
                _ => Goal::Playing,
            };
            // In a level that was saved half-way to being shown, some actors' clocks are still held.
            // In a hidden level some may still be running, and the first tick holds those.
            if goal == Goal::Playing {
                self.timers().hold(saved.handle, false)?;
            }
            let arrival = Arrival {
                handle: saved.handle,
                level: saved.level,
                body: Body::new(&self.spawner.0.bodies, saved.actor)?,
            };
            arrivals.push((arrival, goal));
        }

        for (arrival, goal) in arrivals {
            self.enroll(arrival, Phase::Dormant, goal);
        }
        self.has_timers_to_stop = true;
        for (owned, owner) in image.owners {
            let owned = self.roster.find(owned).expect("the image is valid");
            self.roster.links.set_owner(owned, self.roster.find(owner));
        }
        self.release_left_out();
        Ok(())
    }

    /// Takes the actors of a world that has just been filled to where they were when it was saved.
    pub(super) fn take_up_progress(&mut self, progress: Vec<Progress>) {
        for (position, progress) in self.roster.positions().zip(progress) {
            self.roster.phases[position] = match progress {
                Progress::Mailed => Phase::Spawned,
                _ => Phase::Restored,
            };
            if let Progress::Begun(_) = progress {
                self.roster[position].resumes_as = Some(ResumeReason::Loaded);
            }
        }
    }

    /// Kills the handles and level ids that the pools have, and the image had not.
    fn release_left_out(&mut self) {
        if let Some(handles) = &self.handles {
            for (handle, ()) in handles.pin().iter() {
                if self.roster.find(cast(handle)).is_none() {
                    handles.release(handle);
                }
            }
        }
        for (id, ()) in self.level_ids.pin().iter() {
            if self.levels.get(LevelId(id)).is_none() {
                self.level_ids.release(id);
            }
        }
    }
}
