//! Loading levels, and travelling from one map to the next.

use std::iter::FusedIterator;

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
            self.finish_call();
            return Err(error.into());
        }
        let id = map.id;
        self.pack(keep, id);
        self.leave_map(Some(id), EndPlayReason::LevelTransition);

        let has_hidden = self.unpack(id);
        self.add(map);
        self.spawner.set_map(id);
        self.announce_map();
        self.catch_up();
        if has_hidden && let Some(record) = self.levels.get_mut(id) {
            record.state = LevelState::Hidden;
            // Without memory, the following ticks show them.
            let _ = self.start_pass(id, LevelState::Showing, None);
        }
        self.finish_call();
        Ok(id)
    }

    /// The level that was last opened as the map: Unreal's persistent level.
    #[must_use]
    pub fn map(&self) -> LevelId {
        self.spawner.map()
    }

    /// Whether the level is the map or is streamed in, hidden or not, and has not begun to unload.
    #[must_use]
    pub fn is_loaded(&self, level: LevelId) -> bool {
        self.spawner.is_loaded(level)
    }

    /// The levels that are [loaded](Self::is_loaded), hidden or not, in the order in which they were
    /// added. So the map is first.
    pub fn levels(&self) -> impl FusedIterator<Item = LevelId> + Clone {
        self.levels.loaded().map(|(level, _)| level)
    }

    /// The live actor that was loaded with `level` under this name, even if it is hidden or busy.
    /// Names go with their level, so an actor that has travelled has none.
    ///
    /// ```
    /// # use bandolier::world::{Actor, World};
    /// # struct Door;
    /// # impl Actor for Door { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    /// let cave = world.stream_in(world.load_level([("door", Door)])?)?;
    /// let door = world.actor_named(cave, "door").unwrap();
    /// world.destroy(door);
    /// assert_eq!(world.actor_named(cave, "door"), None);
    /// # Ok::<(), bandolier::world::LoadError>(())
    /// ```
    #[must_use]
    pub fn actor_named(&self, level: LevelId, name: &str) -> Option<Handle<A>> {
        let actor = *self.levels.get(level)?.directory.0.get(name)?;
        self.is_live(actor).then_some(actor)
    }

    /// The level of an actor, busy or not, unless it is dead or has yet to enter.
    #[must_use]
    pub fn level_of(&self, actor: Handle<A>) -> Option<LevelId> {
        Some(self.roster.links.level(self.find(actor)?))
    }

    pub(super) fn check(&self, level: &Level<A>) -> Result<(), LoadError> {
        if !level.world.same_world(&self.spawner) {
            Err(LoadError::WrongWorld)
        } else if self.is_leaving_map() {
            Err(LoadError::LeavingMap)
        } else {
            Ok(())
        }
    }

    /// Whether the old map's actors are ending play, and so nothing may be spawned or streamed in. After a
    /// travel from inside a hook they do so when the new map is there already, which is the second case.
    pub(super) fn is_leaving_map(&self) -> bool {
        !self.is_loaded(self.map()) || (self.is_map_new && self.ending.is_some())
    }

    /// Queues `initialize_actors_for_play`, which goes ahead of every actor that is behind.
    pub(super) fn announce_map(&mut self) {
        self.is_map_new = true;
        self.has_backlog = true;
    }

    pub(super) fn make_room_for(&mut self, level: &Level<A>) -> Result<(), Error> {
        self.levels.reserve()?;
        (self.roster).reserve(level.actors.iter().map(|actor| actor.handle))
    }

    /// Makes a level that has a record live, with all its handles, and queues its actors. It runs no
    /// hook, and there must be room.
    pub(super) fn add(&mut self, level: Level<A>) {
        level.lease.publish();
        if let Some(record) = self.levels.get_mut(level.id) {
            record.directory = level.directory;
        }
        for loaded in level.actors {
            let position = self.enroll(loaded.publish(level.id), Phase::Dormant, Goal::Playing);
            self.put_off(position);
        }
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
                (self.roster.links).set_level(position, next, &mut self.levels);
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
        for (level, _) in self.levels.loaded() {
            self.level_ids.release(level.0);
        }
        while let Some(record) = self.levels.pop() {
            // This drops the actors that had yet to arrive.
            self.catch(|_| drop(record));
        }
        self.close_mail();
        for position in self.roster.positions() {
            if Some(self.roster.links.level(position)) != next {
                self.end(position, reason);
                self.bury_the_dying();
            }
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
