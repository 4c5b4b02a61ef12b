//! Streaming levels in and out, and hiding and showing them, at once or under a budget.
//!
//! Each is one or two [passes](Pass) over the members of the level. The level's record says how far
//! the pass has come, and is read afresh for each actor. So a later tick can go on with it, and so
//! can a hook, which may also ask for another pass. Inside a hook a pass only queues its actors.

use std::mem;

use super::levels::Pass;
use super::meter::{Cost, Meter};
use super::roster::{Goal, Phase};
use super::{Actor, EndPlayReason, Level, LevelError, LevelId, LevelState, LoadError, World};
use crate::{Budget, Error};

impl<A: Actor> World<A> {
    /// Adds a level beside the map. All its actors are initialised, and then all begin play.
    ///
    /// # Errors
    ///
    /// [`LoadError::WrongWorld`], [`LoadError::LeavingMap`] or no memory. The level is dropped.
    pub fn stream_in(&mut self, level: Level<A>) -> Result<LevelId, LoadError> {
        self.check(&level)?;
        self.make_room_for(&level)?;
        let id = level.id;
        self.levels.insert(id, LevelState::Shown);
        self.add(level);
        self.finish_call();
        Ok(id)
    }

    /// Like [`stream_in`](Self::stream_in), but leaves the work to the following ticks, each of which
    /// spends `budget` on it. The level is loaded at once, and [`Showing`](LevelState::Showing) until
    /// the work is done.
    ///
    /// First its handles come alive, as those of hidden actors. Then the actors are initialised, and
    /// then they begin play and tick. For [`Budget::objects`], initialising one actor counts as one,
    /// and so does beginning, suspending, resuming or ending its play. A tick always makes progress,
    /// and overruns a [`Budget::time`] by at most the hooks of one actor and those that they set off.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use bandolier::Budget;
    /// # use bandolier::world::{Actor, LevelState, World};
    /// # struct Tree;
    /// # impl Actor for Tree { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    /// let forest = world.load_level((0..2000).map(|n| (format!("tree {n}"), Tree)))?;
    /// let forest = world.stream_in_within(forest, Budget::time(Duration::from_millis(1)))?;
    /// while world.level_state(forest) == Some(LevelState::Showing) {
    ///     world.tick(Duration::from_millis(16));
    /// }
    /// assert_eq!(world.iter().count(), 2000);
    /// # Ok::<(), bandolier::world::LoadError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`stream_in`](Self::stream_in).
    pub fn stream_in_within(
        &mut self,
        level: Level<A>,
        budget: Budget,
    ) -> Result<LevelId, LoadError> {
        self.check(&level)?;
        self.levels.reserve()?;
        level.lease.publish();
        let record = self.levels.insert(level.id, LevelState::Hidden);
        record.directory = level.directory;
        record.arriving = level.actors.into_iter();
        self.request(level.id, LevelState::Showing, Some(budget));
        Ok(level.id)
    }

    /// Unloads a streamed level, hidden or not. Its actors end with
    /// [`EndPlayReason::RemovedFromWorld`], in the order in which they entered. If it is being
    /// unloaded under a budget, this does the rest.
    ///
    /// Returns false if there is no such level, or it is the map.
    pub fn stream_out(&mut self, level: LevelId) -> bool {
        self.unload(level, None)
    }

    /// Like [`stream_out`](Self::stream_out), but leaves the work to the following ticks, as
    /// [`stream_in_within`](Self::stream_in_within) does.
    ///
    /// The level stops being loaded at once, so nothing more can be spawned in it. It is
    /// [`Unloading`](LevelState::Unloading) until its last actor has ended, and each plays on until
    /// its turn.
    pub fn stream_out_within(&mut self, level: LevelId, budget: Budget) -> bool {
        self.unload(level, Some(budget))
    }

    /// Takes a streamed level out of play, and keeps its actors under their handles.
    ///
    /// Each that has begun play gets [`on_suspend`](Actor::on_suspend). While it is hidden it does not
    /// tick, its timers wait, and [`iter`](Self::iter) passes it by. It can still be reached by its
    /// handle, and gets its `end_play` if it ends.
    ///
    /// This overrules any showing or hiding of the level that is in progress.
    ///
    /// # Errors
    ///
    /// Any [`LevelError`].
    #[doc(alias = "RemoveFromWorld")]
    pub fn hide_level(&mut self, level: LevelId) -> Result<(), LevelError> {
        self.show_or_hide(level, LevelState::Hiding, None)
    }

    /// Like [`hide_level`](Self::hide_level), but leaves the work to the following ticks, as
    /// [`stream_in_within`](Self::stream_in_within) does. Each actor plays on until its turn.
    ///
    /// # Errors
    ///
    /// [`LevelError::NotLoaded`] or [`LevelError::IsMap`].
    pub fn hide_level_within(&mut self, level: LevelId, budget: Budget) -> Result<(), LevelError> {
        self.show_or_hide(level, LevelState::Hiding, Some(budget))
    }

    /// Brings a hidden level back. Each actor gets [`on_resume`](Actor::on_resume), and its timers go
    /// on with the time that they had left. One that has never been shown is first initialised, and
    /// begins play instead.
    ///
    /// This overrules any hiding of the level that is in progress, and does the rest of any showing or
    /// streaming in.
    ///
    /// # Errors
    ///
    /// [`LevelError::NotLoaded`] or [`LevelError::OutOfMemory`].
    #[doc(alias = "AddToWorld")]
    pub fn show_level(&mut self, level: LevelId) -> Result<(), LevelError> {
        self.show_or_hide(level, LevelState::Showing, None)
    }

    /// Like [`show_level`](Self::show_level), but leaves the work to the following ticks, as
    /// [`stream_in_within`](Self::stream_in_within) does.
    ///
    /// # Errors
    ///
    /// [`LevelError::NotLoaded`].
    pub fn show_level_within(&mut self, level: LevelId, budget: Budget) -> Result<(), LevelError> {
        self.show_or_hide(level, LevelState::Showing, Some(budget))
    }

    /// Where a level stands, or `None` if it is gone or has yet to be added.
    #[must_use]
    pub fn level_state(&self, level: LevelId) -> Option<LevelState> {
        Some(self.levels.get(level)?.state)
    }

    fn show_or_hide(
        &mut self,
        level: LevelId,
        way: LevelState,
        budget: Option<Budget>,
    ) -> Result<(), LevelError> {
        if !self.is_loaded(level) {
            return Err(LevelError::NotLoaded);
        }
        if level == self.map() && way == LevelState::Hiding {
            return Err(LevelError::IsMap);
        }
        let outcome = self.start_pass(level, way, budget);
        self.finish_call();
        outcome.map_err(|_| LevelError::OutOfMemory)
    }

    fn unload(&mut self, level: LevelId, budget: Option<Budget>) -> bool {
        let is_under_way = (self.levels.get(level))
            .is_some_and(|it| it.state == LevelState::Unloading && it.budget.is_some());
        if !is_under_way && (level == self.map() || !self.is_loaded(level)) {
            return false;
        }
        // Without memory, `close_mail` kills the level's spawns where they are.
        let _ = self.admit();
        // A hook of one of those spawns may have unloaded the level first.
        let is_ours = is_under_way || self.level_ids.release(level.0);
        if is_ours {
            self.request(level, LevelState::Unloading, budget);
        }
        self.close_mail();
        if is_ours && budget.is_none() {
            let ended = self.work_on(level, Budget::UNLIMITED);
            ended.expect("ending actors needs no memory");
        }
        self.finish_call();
        is_ours
    }

    /// Starts showing or hiding a level. Without a budget it does all the work now.
    pub(super) fn start_pass(
        &mut self,
        level: LevelId,
        way: LevelState,
        budget: Option<Budget>,
    ) -> Result<(), Error> {
        self.request(level, way, budget);
        match budget {
            Some(_) => Ok(()),
            None => self.work_on(level, Budget::UNLIMITED),
        }
    }

    fn request(&mut self, level: LevelId, way: LevelState, budget: Option<Budget>) {
        (self.levels).request(level, way, budget, &mut self.roster.links);
    }

    /// A tick's work on the levels.
    pub(super) fn spend_budgets(&mut self) {
        self.levels.start_turns();
        while let Some(level) = self.levels.next_turn() {
            let budget = self.levels.get(level).and_then(|record| record.budget);
            // Without memory, the level waits for the next tick.
            let _ = self.work_on(level, budget.unwrap_or(Budget::UNLIMITED));
        }
    }

    /// Goes on with a level until it is done, the budget is spent, or a hook asks for something else.
    fn work_on(&mut self, level: LevelId, budget: Budget) -> Result<(), Error> {
        let request = self.levels.get(level).map(|record| record.requests);
        let mut meter = Meter::new(budget);
        while let Some(record) = self.levels.get_mut(level)
            && Some(record.requests) == request
            && let Some(pass) = record.pass
        {
            let is_arriving = record.arriving.len() > 0;
            let member = record.members.current();
            // Finishing is free, so that a level is done in the tick that does its last actor.
            let is_finishing = !is_arriving && member.is_none() && record.leftover_names.len() == 0;
            if meter.is_spent && !is_finishing {
                break;
            }
            let cost = if is_arriving && pass == Pass::End {
                let unwanted = record.arriving.next();
                self.catch(|_| drop(unwanted));
                Cost::Bookkeeping
            } else if is_arriving {
                self.enroll_next_arrival(level)?;
                Cost::Bookkeeping
            } else if let Some(position) = member {
                self.visit_member(level, position, pass)?
            } else if record.leftover_names.next().is_some() {
                Cost::Bookkeeping
            } else {
                self.end_pass(level, pass);
                continue;
            };
            meter.charge(cost);
        }
        Ok(())
    }

    /// Puts one more actor of a level that is streaming in on the roster, hidden. Returns false if
    /// there was none.
    pub(super) fn enroll_next_arrival(&mut self, level: LevelId) -> Result<bool, Error> {
        let Some(record) = self.levels.get_mut(level) else {
            return Ok(false);
        };
        let Some(handle) = record.arriving.as_slice().first().map(|next| next.handle) else {
            return Ok(false);
        };
        self.roster.reserve([handle])?;
        let loaded = record.arriving.next().expect("it has just been seen");
        let position = self.enroll(loaded.publish(level), Phase::Dormant, Goal::Hidden);
        if let Some(record) = self.levels.get_mut(level) {
            self.roster.links.rewind(&mut record.members);
        }
        // Only a live actor's clock can be held, so this comes last. The next tick tries it again.
        let stopped = self.stop_timers(level, position);
        self.has_timers_to_stop |= stopped.is_err();
        stopped.map(|()| true)
    }

    /// Does a pass's work on the member at the level's cursor, and moves that on.
    fn visit_member(&mut self, level: LevelId, position: usize, pass: Pass) -> Result<Cost, Error> {
        let row = &self.roster[position];
        let goal = match pass {
            Pass::Initialize => row.goal.max(Goal::Initialized),
            Pass::Begin => Goal::Playing,
            Pass::Hide => Goal::Hidden,
            Pass::End => row.goal,
        };
        let is_live = self.is_live_at(position);
        let has_new_goal = goal != row.goal;
        // This can fail, so it comes before anything that could not be tried again.
        match pass {
            Pass::Hide if is_live => self.stop_timers(level, position)?,
            Pass::Begin if is_live => self.timers().hold(row.handle, false)?,
            _ => {}
        }
        if let Some(record) = self.levels.get_mut(level) {
            self.roster.links.step_past(&mut record.members);
        }

        self.roster[position].goal = goal;
        let is_initialized = self.roster.phases[position] == Phase::Waiting;
        if !is_live || pass == Pass::End {
            self.end(position, EndPlayReason::RemovedFromWorld);
        } else if !has_new_goal || (pass == Pass::Initialize && is_initialized) {
            return Ok(Cost::Bookkeeping);
        } else {
            self.put_off(position);
        }
        self.catch_up();
        Ok(Cost::Hooks)
    }

    /// Makes the timers of an actor that is being hidden wait. Stopping them loses their order among
    /// timers with the same deadline, so that is left until the clock is about to move: a level that is
    /// shown again before then plays on exactly as if it had not been hidden.
    fn stop_timers(&mut self, level: LevelId, position: usize) -> Result<(), Error> {
        let is_clock_moving = self.handles.is_none();
        let has_budget = self.levels.get(level).is_some_and(|it| it.budget.is_some());
        if is_clock_moving || has_budget {
            return self.timers().hold(self.roster[position].handle, true);
        }
        self.has_timers_to_stop = true;
        Ok(())
    }

    /// Starts what follows a pass that has been over every member.
    fn end_pass(&mut self, level: LevelId, pass: Pass) {
        let Some(record) = self.levels.get_mut(level) else {
            return;
        };
        let names = &mut record.directory.0;
        if pass == Pass::Initialize {
            record.pass = Some(Pass::Begin);
            self.roster.links.rewind(&mut record.members);
        } else if pass == Pass::End && names.len() as u64 > Meter::STEPS_PER_OBJECT {
            record.leftover_names = mem::take(names).into_iter();
        } else {
            self.levels.finish(level);
        }
    }
}
