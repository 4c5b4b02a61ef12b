//! The logical state of a world apart from its pools: taking it, and filling a new world with it.

use crate::raw::filled_vec;
use crate::world::body::Body;
use crate::world::fallible::{copy_of, try_collect};
use crate::world::mailbox::Arrival;
use crate::world::roster::{Goal, Phase};
use crate::world::suspension::Waiting;
use crate::world::{Actor, Directory, LevelId, LevelState, LoadError, World, cast};
use crate::{Error, Handle};

/// An image is *valid* if its levels and actors are live in the pools that go with it, none is there
/// twice, the map is a level that is not hidden, every actor's level is there, and the owners form
/// trees over the actors.
pub(super) struct Image<A> {
    pub(super) map: LevelId,
    /// Each level, and whether it is hidden. They are sorted.
    pub(super) levels: Vec<(LevelId, bool)>,
    /// Sorted by level.
    pub(super) directories: Vec<(LevelId, Directory<A>)>,
    /// In the order in which they entered.
    pub(super) actors: Vec<SavedActor<A>>,
    /// Pairs of an actor and its owner. Those of one owner are in the order in which it got them.
    pub(super) owners: Vec<(Handle<A>, Handle<A>)>,
}

pub(super) struct SavedActor<A> {
    pub(super) handle: Handle<A>,
    pub(super) level: LevelId,
    /// The level whose directory its `post_load` gets.
    pub(super) origin: LevelId,
    /// `None` if its timers were running. In a level that was half hidden or half shown, some were.
    pub(super) waiting: Option<Waiting>,
    pub(super) actor: A,
}

fn copy_directory<A>(
    (&level, names): (&LevelId, &Directory<A>),
) -> Result<(LevelId, Directory<A>), Error> {
    let mut copy = Directory::with_room_for(names.0.len())?;
    for (name, &handle) in &names.0 {
        copy.0.insert(copy_of(name)?, handle);
    }
    Ok((level, copy))
}

/// Looks a level up in a sorted list.
pub(super) fn entry_of<X>(list: &[(LevelId, X)], level: LevelId) -> Option<&X> {
    let place = list.binary_search_by_key(&level, |&(id, _)| id).ok()?;
    Some(&list[place].1)
}

impl<A: Actor + Clone> Image<A> {
    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let directories = self.directories.iter().map(|(level, names)| (level, names));
        let actors = self.actors.iter().map(|saved| {
            Ok(SavedActor {
                waiting: saved.waiting.as_ref().map(Waiting::try_clone).transpose()?,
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

    pub(super) fn post_load(&mut self) -> Result<(), LoadError> {
        let no_names = Directory::with_room_for(0)?;
        self.actors.iter_mut().try_for_each(|saved| {
            let directory = entry_of(&self.directories, saved.origin).unwrap_or(&no_names);
            directory.post_load(saved.handle, &mut saved.actor)
        })
    }
}

impl<A: Actor + Clone> World<A> {
    /// Makes the handles of every level that is streaming in live, so that a copy of the names has them.
    pub(super) fn seat_all_arrivals(&mut self) -> Result<(), Error> {
        for (level, _) in self.loaded_levels()? {
            while self.seat_next_arrival(level)? {}
        }
        Ok(())
    }

    /// Each loaded level, and whether it is hidden or on its way there. They are sorted.
    fn loaded_levels(&self) -> Result<Vec<(LevelId, bool)>, Error> {
        let is_hidden = |state| matches!(state, LevelState::Hiding | LevelState::Hidden);
        let loaded = (self.levels.states()).filter(|&(_, state)| state != LevelState::Unloading);
        let mut levels = try_collect(loaded.map(|(id, state)| Ok((id, is_hidden(state)))))?;
        levels.sort_unstable();
        Ok(levels)
    }

    /// No hook may be running.
    pub(super) fn image(&self) -> Result<Image<A>, Error> {
        let (roster, is_left_out) = (&self.roster, self.left_out()?);
        let is_saved = |&position: &usize| !is_left_out[position];
        let actors = roster.positions().filter(is_saved).map(|position| {
            let seat = &roster[position];
            let waiting =
                (seat.is_suspended).then(|| self.timers().suspensions.save(cast(seat.handle)));
            Ok(SavedActor {
                handle: seat.handle,
                level: roster.links.level(position),
                origin: roster.links.origin(position),
                waiting: waiting.transpose()?,
                actor: (roster.bodies.get(position).expect("no actor is busy")).clone(),
            })
        });
        let owners = roster.positions().filter(is_saved).flat_map(|owner| {
            let owned = roster.links.owned(owner).filter(is_saved);
            owned.map(move |owned| Ok((roster[owned].handle, roster[owner].handle)))
        });
        let is_wanted = |&(&level, _): &_| self.level_state(level) != Some(LevelState::Unloading);
        let directories = self.levels.directories.iter().filter(is_wanted);
        let mut directories = try_collect(directories.map(copy_directory))?;
        directories.sort_unstable_by_key(|&(level, _)| level);
        Ok(Image {
            map: self.map(),
            levels: self.loaded_levels()?,
            directories,
            actors: try_collect(actors)?,
            owners: try_collect(owners)?,
        })
    }

    /// For each position, whether it has no actor that belongs in an image.
    fn left_out(&self) -> Result<Vec<bool>, Error> {
        let mut is_left_out = filled_vec(false, self.roster.positions().len())?;
        for root in self.roster.positions() {
            let is_whole = self.roster.phases[root] != Phase::Deferred
                && self.is_live_at(root)
                && self.is_loaded(self.roster.links.level(root));
            let mut walk = (!is_whole).then_some(root);
            while let Some(position) = walk {
                let is_new = !is_left_out[position];
                is_left_out[position] = true;
                walk = self.roster.links.next_under(root, position, is_new);
            }
        }
        Ok(is_left_out)
    }

    /// Puts a valid image into a world that has just been assembled from its pools. It runs no hook.
    /// After an error the world has no actor, and is fit only to be dropped.
    pub(super) fn fill(&mut self, image: Image<A>) -> Result<(), Error> {
        for &(level, is_hidden) in &image.levels {
            self.levels.reserve()?;
            let state = match is_hidden {
                true => LevelState::Hidden,
                false => LevelState::Shown,
            };
            self.levels.insert(level, state);
        }
        for (level, directory) in image.directories {
            self.levels.reserve()?;
            self.levels.keep_directory(level, directory);
        }
        (self.roster).reserve(image.actors.iter().map(|saved| saved.handle))?;
        let arrivals = image.actors.into_iter().map(|saved| {
            let is_hidden = entry_of(&image.levels, saved.level) == Some(&true);
            self.restore_timers(saved.handle, saved.waiting, is_hidden)?;
            let arrival = Arrival {
                handle: saved.handle,
                level: saved.level,
                body: Body::new(&self.spawner.0.bodies, saved.actor)?,
            };
            let goal = match is_hidden {
                true => Goal::Hidden,
                false => Goal::Playing,
            };
            Ok((arrival, saved.origin, goal))
        });

        for (arrival, origin, goal) in try_collect(arrivals)? {
            let position = self.seat(arrival, Phase::Dormant, goal);
            self.roster.links.set_origin(position, origin);
        }
        for (owned, owner) in image.owners {
            let owned = self.roster.find(owned).expect("the image is valid");
            self.roster.links.set_owner(owned, self.roster.find(owner));
        }
        self.release_left_out();
        Ok(())
    }

    /// Leaves an actor suspended if it is hidden, and otherwise not.
    fn restore_timers(
        &self,
        actor: Handle<A>,
        waiting: Option<Waiting>,
        is_hidden: bool,
    ) -> Result<(), Error> {
        let (timers, was_suspended) = (self.timers(), waiting.is_some());
        if let Some(waiting) = waiting {
            timers.suspensions.load(cast(actor), waiting)?;
        }
        match (was_suspended, is_hidden) {
            (false, true) => timers.suspensions.suspend(cast(actor)),
            (true, false) => timers.suspensions.wake(cast(actor)),
            _ => Ok(()),
        }
    }

    /// Kills the handles and level ids that the pools have, and the image had not.
    fn release_left_out(&mut self) {
        if let Some(names) = &self.names {
            for (name, ()) in names.pin().iter() {
                if self.roster.find(cast(name)).is_none() {
                    names.release(name);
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
