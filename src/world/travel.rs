//! Loading levels, and travelling from one map to the next.

use std::collections::HashMap;
use std::ops::Range;

use super::mailbox::Arrival;
use super::roster::{Goal, Phase};
use super::{Actor, EndPlayReason, Level, LevelId, LevelState, LoadError, World};
use crate::sync::{Ordering, fence};
use crate::{Error, Handle};

impl<A: Actor> World<A> {
    /// Makes a level out of named actors. To do it on a loader thread, call
    /// [`WorldSpawner::load_level`](super::WorldSpawner::load_level), which has the details.
    ///
    /// # Errors
    ///
    /// If the level does not fit, a name is used twice, a `post_load` fails or memory runs out. The
    /// world is as it was.
    pub fn load_level<N: Into<String>>(
        &self,
        actors: impl IntoIterator<Item = (N, A)>,
    ) -> Result<Level<A>, LoadError> {
        self.spawner.load_level(actors)
    }

    /// Travels to a new map. Every actor of the old map and of its streamed levels ends, with
    /// [`EndPlayReason::LevelTransition`], and then the new map's actors enter. The clock and the
    /// listeners carry on.
    ///
    /// # Errors
    ///
    /// As for [`stream_in`](Self::stream_in).
    #[doc(alias = "travel", alias = "OpenLevel")]
    pub fn open_map(&mut self, map: Level<A>) -> Result<LevelId, LoadError> {
        self.seamless_travel(map, &[])
    }

    /// Like [`open_map`](Self::open_map), but the actors in `keep`, and all that they
    /// [own](Self::set_owner), move to the new map with their handles and timers. Dead handles in it
    /// are ignored.
    ///
    /// They get no hook, except that hidden ones are shown once the new map has entered. One whose
    /// owner stays behind is set free.
    ///
    /// # Errors
    ///
    /// As for [`stream_in`](Self::stream_in).
    pub fn seamless_travel(
        &mut self,
        map: Level<A>,
        keep: &[Handle<A>],
    ) -> Result<LevelId, LoadError> {
        self.check(&map)?;
        // Room is made last, since the hooks of those that are admitted could take it.
        let prepared = self.admit().and_then(|()| self.make_room_for(&map));
        if let Err(error) = prepared {
            self.resume_panic();
            return Err(error.into());
        }
        let id = map.id;
        self.pack(keep, id);
        self.leave_map(Some(id), EndPlayReason::LevelTransition);
        self.forget_unused_directories();

        let has_hidden = self.unpack(id);
        let positions = self.add(map);
        self.spawner.set_map(id);
        self.shield(A::initialize_actors_for_play);
        self.bring_up(positions);
        if has_hidden && let Some(record) = self.levels.get_mut(id) {
            record.state = LevelState::Hidden;
            // Without memory, the following ticks show them.
            let _ = self.set_off(id, LevelState::Showing, None);
        }
        self.resume_panic();
        Ok(id)
    }

    /// The level that was last opened as the map: Unreal's persistent level.
    pub fn map(&self) -> LevelId {
        self.spawner.map()
    }

    /// Whether the level is the map or is streamed in, hidden or not, and has not begun to unload.
    pub fn is_loaded(&self, level: LevelId) -> bool {
        self.spawner.is_loaded(level)
    }

    /// The level of an actor, busy or not, unless it is dead or has yet to enter.
    pub fn level_of(&self, actor: Handle<A>) -> Option<LevelId> {
        Some(self.roster.links.level(self.find(actor)?))
    }

    pub(super) fn check(&self, level: &Level<A>) -> Result<(), LoadError> {
        if !level.world.same_world(&self.spawner) {
            Err(LoadError::WrongWorld)
        } else if !self.is_loaded(self.map()) {
            Err(LoadError::LeavingMap)
        } else {
            Ok(())
        }
    }

    pub(super) fn make_room_for(&mut self, level: &Level<A>) -> Result<(), Error> {
        self.levels.reserve()?;
        (self.roster).reserve(level.actors.iter().map(|actor| actor.handle))
    }

    /// Makes a level and all its handles live, and returns the positions of its actors. It runs no
    /// hook, and there must be room.
    pub(super) fn add(&mut self, level: Level<A>) -> Range<usize> {
        level.lease.publish();
        self.levels.keep_directory(level.id, level.directory);
        let members = &mut self.levels.insert(level.id, LevelState::Shown).members;
        let first = self.roster.positions().end;
        for loaded in level.actors {
            loaded.name.publish();
            let arrival = Arrival {
                handle: loaded.handle,
                level: level.id,
                body: loaded.body,
            };
            (self.roster).push(arrival, members, Phase::Dormant, Goal::Playing);
        }
        first..self.roster.positions().end
    }

    /// Moves the actors to `keep`, and all that they own, to the `next` map.
    fn pack(&mut self, keep: &[Handle<A>], next: LevelId) {
        for &actor in keep {
            let Some(root) = self.find(actor) else {
                continue;
            };
            let mut walk = Some(root);
            while let Some(position) = walk {
                let is_new = self.roster.links.level(position) != next;
                self.roster.links.set_level(position, next);
                walk = self.roster.links.next_under(root, position, is_new);
            }
        }
        for &actor in keep {
            if let Some(position) = self.find(actor)
                && let Some(owner) = self.roster.links.owner(position)
                && self.roster.links.level(owner) != next
            {
                self.roster.links.set_owner(position, None);
            }
        }
    }

    /// Makes the actors that were kept the first members of the new map. Returns whether any of them
    /// has yet to be shown.
    fn unpack(&mut self, map: LevelId) -> bool {
        let record = self.levels.insert(map, LevelState::Shown);
        let mut has_hidden = false;
        for position in self.roster.positions() {
            if self.roster.links.level(position) == map && !self.roster.is_buried(position) {
                self.roster.links.join(position, &mut record.members);
                has_hidden |= self.roster[position].goal != Goal::Playing;
            }
        }
        has_hidden
    }

    /// Unloads every level, and ends every actor that has not been moved to the `next` map. No hook
    /// can add to those levels, so one pass is enough.
    pub(super) fn leave_map(&mut self, next: Option<LevelId>, reason: EndPlayReason) {
        self.level_ids.release_all();
        self.shield(|world| world.levels.clear());
        self.close_mail();
        for position in self.roster.positions() {
            if Some(self.roster.links.level(position)) != next {
                self.end(position, reason);
            }
        }
    }

    /// After travel, keeps only the directories of the actors that came along. Without memory to work
    /// out which those are, it keeps all until the next travel.
    fn forget_unused_directories(&mut self) {
        let all = &mut self.levels.directories;
        let mut used = HashMap::new();
        if used.try_reserve(all.len() + 1).is_ok() {
            let kept = (self.roster.positions()).filter(|&at| !self.roster.is_buried(at));
            for origin in kept.map(|position| self.roster.links.origin(position)) {
                if let Some(directory) = all.remove(&origin) {
                    used.insert(origin, directory);
                }
            }
            *all = used;
        }
    }

    /// Kills the workers' spawns for levels that have just been unloaded.
    pub(super) fn close_mail(&mut self) {
        // Pairs with the fence in `WorldSpawner::spawn_in`: a spawn that is not in the mail we read
        // now will find its level unloaded, and kill its own handle.
        fence(Ordering::SeqCst);
        if self.admit().is_err() {
            let spawner = &self.spawner;
            self.mailbox.inspect(|arrival| {
                if !spawner.is_loaded(arrival.level) {
                    spawner.kill(arrival.handle);
                }
            });
        }
    }
}
