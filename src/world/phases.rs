//! Moves one actor through its phases.
//!
//! ```text
//!            construct             initialize             begin
//! Entering ─────────────▶ Dormant ────────────▶ Waiting ─────────▶ Playing
//!                            ▲                     │                  │
//!                            └───── put_away ──────┴──────────────────┘
//! ```
//!
//! `see_out` leads from any of these to `Ending`, and `bury` from there to a hole. Each step checks
//! the phase and the goal for itself, and otherwise does nothing: a hook may have taken the actor
//! anywhere since the last step.

use std::mem;
use std::ops::Range;

use super::components::{Job, Stage};
use super::roster::{Goal, Phase};
use super::{Actor, EndPlayReason, World, cast};

/// The way in.
impl<A: Actor> World<A> {
    /// Takes a spawned actor from `on_construction` as far as its goal.
    pub(super) fn construct(&mut self, position: usize) {
        self.step(position, Phase::Finishing, Phase::Entering);
        self.enter(position, A::on_construction);
        self.roster[position].is_unannounced = true;
        self.step(position, Phase::Entering, Phase::Dormant);
        self.settle(position);
    }

    /// Initialises all the actors of a level or a copy, and then begins play for all.
    pub(super) fn bring_up(&mut self, positions: Range<usize>) {
        positions.clone().for_each(|at| self.initialize(at));
        positions.for_each(|at| self.begin(at));
    }

    /// Takes an actor to its goal, be that forwards or back.
    pub(super) fn settle(&mut self, position: usize) {
        self.put_away(position);
        self.initialize(position);
        self.begin(position);
    }

    /// Does what was put off because an actor was busy.
    #[cold]
    pub(super) fn go_on(&mut self, position: usize) {
        self.roster[position].is_behind = false;
        self.behind -= 1;
        match self.roster.phases[position] {
            Phase::Finishing => self.construct(position),
            Phase::Ending { .. } => self.bury(position),
            _ => self.settle(position),
        }
    }

    fn initialize(&mut self, position: usize) {
        let seat = &self.roster[position];
        if !(self.roster.phases[position] == Phase::Dormant
            && seat.is_shown()
            && self.is_free(position))
        {
            return;
        }
        self.roster.phases[position] = Phase::Entering;
        self.enter(position, A::pre_initialize_components);
        self.enter(position, |actor, me, world| {
            actor.initialize_components(me, world);
            world.roster[position].components = Stage::Initialized;
        });
        self.enter(position, A::post_initialize_components);
        self.step(position, Phase::Entering, Phase::Waiting);
        if mem::take(&mut self.roster[position].is_unannounced) {
            self.announce(position);
        }
        // One of those hooks may have hidden its level.
        self.put_away(position);
    }

    /// Begins play for an actor that is waiting, if the world has begun. Its components go first.
    pub(super) fn begin(&mut self, position: usize) {
        let may_begin = |world: &Self| {
            let seat = &world.roster[position];
            world.playing
                && world.roster.phases[position] == Phase::Waiting
                && seat.goal == Goal::Playing
        };
        if !(may_begin(self) && self.is_free(position)) {
            return;
        }
        self.run(position, |_, _, world| {
            world.roster[position].components = Stage::Playing;
        });
        // Not `enter`: a worker could destroy the actor between this check and that one, and it
        // would then be owed an `end_play` without having begun.
        if may_begin(self) && self.is_live_at(position) {
            self.roster.phases[position] = Phase::Playing;
            self.run_or_destroy(position, A::begin_play);
        }
    }

    /// Changes an actor's phase if it is `from`, and says whether it was.
    pub(super) fn step(&mut self, position: usize, from: Phase, to: Phase) -> bool {
        let phase = &mut self.roster.phases[position];
        let matches = *phase == from;
        if matches {
            *phase = to;
        }
        matches
    }
}

/// The ways out.
impl<A: Actor> World<A> {
    /// Ends play for an actor whose level is hidden, and keeps it.
    fn put_away(&mut self, position: usize) {
        let seat = &self.roster[position];
        let has_begun = self.roster.phases[position] == Phase::Playing;
        let is_initialized = has_begun || self.roster.phases[position] == Phase::Waiting;
        if !(is_initialized && !seat.is_shown() && self.is_free(position)) {
            return;
        }
        self.roster.phases[position] = Phase::Dormant;
        self.lend(position, |actor, _, world| {
            world.wind_down(position, actor, has_begun, EndPlayReason::RemovedFromWorld);
        });
    }

    /// Kills an actor's handle and sees it out.
    pub(super) fn end(&mut self, position: usize, reason: EndPlayReason) {
        let reason = self.kill(position, reason);
        self.see_out(position, reason);
    }

    /// Kills an actor's handle, and returns why it is dead: a worker may have got there first.
    fn kill(&mut self, position: usize, reason: EndPlayReason) -> EndPlayReason {
        if self.spawner.kill(self.roster[position].handle) {
            reason
        } else {
            EndPlayReason::Destroyed
        }
    }

    /// Ends play for an actor whose handle is dead, and buries it. Only the first call counts.
    pub(super) fn see_out(&mut self, position: usize, reason: EndPlayReason) {
        if self.doom(position, reason) {
            self.bury(position);
        }
    }

    /// Notes that an actor is dead. Returns whether the caller is to bury it: not if that had been
    /// noted before, nor if it is busy.
    fn doom(&mut self, position: usize, reason: EndPlayReason) -> bool {
        let phase = &mut self.roster.phases[position];
        if matches!(phase, Phase::Ending { .. } | Phase::Buried) {
            return false;
        }
        let has_begun = *phase == Phase::Playing;
        *phase = Phase::Ending { reason, has_begun };
        self.is_free(position)
    }

    /// Runs the last hooks of a doomed actor and of all that it owns, and leaves them for collection.
    fn bury(&mut self, position: usize) {
        if self.ending.is_full() {
            return self.roster.links.push_overdue(position);
        }
        let mut next = Some(position);
        while let Some(position) = next {
            let seat = &self.roster[position];
            let Phase::Ending { reason, has_begun } = self.roster.phases[position] else {
                unreachable!("only a doomed actor is buried");
            };
            if seat.is_suspended {
                self.timers().suspensions.forget(cast(seat.handle));
            }
            let mut body = self.roster.remove(position);
            self.ending.push(position);
            self.wind_down(position, body.actor_mut(), has_begun, reason);
            self.ending.pop();
            body.retire(&self.bodies);
            self.disown(position, reason);
            next = self.roster.links.pop_overdue();
        }
    }

    fn wind_down(&mut self, position: usize, actor: &mut A, has_begun: bool, why: EndPlayReason) {
        let seat = &mut self.roster[position];
        let me = seat.handle;
        seat.components = Stage::New;
        if has_begun {
            self.shield(|world| actor.end_play(me, world, why));
        }
        self.run_components(position, actor, Job::WindDown(why));
    }

    /// Takes a buried actor from its owner, and dooms what it owns. Those are queued and not buried
    /// here, so that no depth of ownership takes stack.
    fn disown(&mut self, position: usize, reason: EndPlayReason) {
        let reason = match reason {
            EndPlayReason::Expired => EndPlayReason::Destroyed,
            reason => reason,
        };
        self.roster.links.set_owner(position, None);
        while let Some(owned) = self.roster.links.first_owned(position) {
            self.roster.links.set_owner(owned, None);
            let reason = self.kill(owned, reason);
            if self.doom(owned, reason) {
                self.roster.links.push_overdue(owned);
            }
        }
    }
}
