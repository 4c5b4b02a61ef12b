//! Moves one actor through its phases.
//!
//! ```text
//!                                   initialize           start
//! Spawned ──▶ Created ──▶ Dormant ─────────────▶ Waiting ───────▶ Playing
//!                                                 ▲   ▲              │
//!                        Restored ────────────────┘   └── suspend ───┘
//! ```
//!
//! `doom` leads from any of these to `Ending`, and `bury` from there to a hole. Each step checks the
//! phase and the goal for itself, and otherwise does nothing: a hook may have changed either since the
//! last step.

use std::mem;

use super::components::{Job, Stage};
use super::roster::{Goal, Phase};
use super::{Actor, EndPlayReason, ResumeReason, World};

/// The way in, and hiding.
impl<A: Actor> World<A> {
    /// Takes a spawn as far as it may go, inside the present call if it can.
    pub(super) fn bring_in(&mut self, position: usize) {
        if self.can_run_now(position) {
            self.construct(position);
            self.initialize(position);
            self.start(position);
        } else {
            self.put_off(position);
        }
    }

    /// Runs the hooks that a queued actor is owed. After initialising it goes to the back of the queue,
    /// so that a level's actors are all initialised before any begins play.
    pub(super) fn run_queued(&mut self, position: usize) {
        self.construct(position);
        if self.initialize(position) {
            self.put_off(position);
            return;
        }
        self.start(position);
        self.suspend(position);
        self.deliver_messages(position);
        self.update_components(position);
    }

    fn construct(&mut self, position: usize) {
        if self.step(position, Phase::Spawned, Phase::Created) {
            self.enter(position, A::post_actor_created);
        }
        if !self.roster[position].is_deferred && self.step(position, Phase::Created, Phase::Dormant)
        {
            self.roster[position].is_unannounced = true;
            self.enter(position, A::on_construction);
        }
    }

    /// Initialises an actor if it is owed that, and returns whether it was.
    fn initialize(&mut self, position: usize) -> bool {
        match self.roster.phases[position] {
            Phase::Restored => {}
            Phase::Dormant if self.roster[position].is_shown() => {}
            _ => return false,
        }
        self.roster.phases[position] = Phase::Waiting;
        self.enter(position, A::pre_initialize_components);
        self.enter(position, |actor, me, world| {
            actor.initialize_components(me, world);
            world.roster[position].components = Stage::Initialized;
        });
        self.enter(position, A::post_initialize_components);
        if mem::take(&mut self.roster[position].is_unannounced) {
            self.announce(position);
        }
        true
    }

    /// Begins or resumes play for an actor that is waiting, if the world has begun. Its components go
    /// first. If they hide its level, it starts all the same, and is then suspended with them.
    fn start(&mut self, position: usize) {
        if !self.playing
            || self.roster[position].goal != Goal::Playing
            || !self.step(position, Phase::Waiting, Phase::Playing)
        {
            return;
        }
        self.roster[position].components = Stage::Playing;
        self.update_components(position);
        // Not `enter`: a worker could destroy the actor between this check and that one, and it
        // would then be owed an `end_play` without having begun.
        if !self.is_live_at(position) {
            return;
        }
        let resumes_as = &mut self.roster[position].resumes_as;
        match resumes_as.replace(ResumeReason::Shown) {
            None => self.run_or_destroy(position, A::begin_play),
            Some(reason) => {
                self.run(position, |actor, me, world| {
                    actor.on_resume(me, world, reason);
                });
            }
        }
    }

    /// Takes an actor whose level is hidden out of play. Its components follow.
    fn suspend(&mut self, position: usize) {
        let row = &mut self.roster[position];
        if row.is_shown() {
            return;
        }
        // An actor from a save may still be waiting for `on_resume(Loaded)`. Now it resumes when it is shown.
        if row.has_begun() {
            row.resumes_as = Some(ResumeReason::Shown);
        }
        if self.is_live_at(position) && self.step(position, Phase::Playing, Phase::Waiting) {
            self.roster[position].components = Stage::Initialized;
            self.run(position, A::on_suspend);
        }
    }

    /// Runs the hooks that an actor's components are owed.
    pub(super) fn update_components(&mut self, position: usize) {
        self.run(position, |_, _, _| {});
    }

    /// Changes an actor's phase if it is `from`, and says whether it was.
    fn step(&mut self, position: usize, from: Phase, to: Phase) -> bool {
        let phase = &mut self.roster.phases[position];
        let matches = *phase == from;
        if matches {
            *phase = to;
        }
        matches
    }
}

/// The way out.
impl<A: Actor> World<A> {
    /// Kills an actor's handle and dooms it. If a worker got there first, it was destroyed.
    pub(super) fn end(&mut self, position: usize, reason: EndPlayReason) {
        if self.spawner.kill(self.roster[position].handle) {
            self.doom(position, reason);
        } else {
            self.doom(position, EndPlayReason::Destroyed);
        }
    }

    /// Queues an actor whose handle is dead for its last hooks. Only the first call counts.
    pub(super) fn doom(&mut self, position: usize, reason: EndPlayReason) {
        match self.roster.phases[position] {
            Phase::Ending(_) | Phase::Buried => return,
            Phase::Spawned => self.drop_messages(self.roster[position].handle),
            _ => {}
        }
        self.roster.phases[position] = Phase::Ending(reason);
        self.roster.links.push_dying(position);
        self.has_backlog = true;
    }

    /// Runs the last hooks of the doomed, and of those that these doom. Inside a hook it does nothing.
    pub(super) fn bury_the_dying(&mut self) {
        while self.depth == 0
            && let Some(position) = self.roster.links.pop_dying()
        {
            self.bury(position);
        }
    }

    fn bury(&mut self, position: usize) {
        let Phase::Ending(reason) = self.roster.phases[position] else {
            unreachable!("only a doomed actor is buried");
        };
        self.deliver_messages(position);
        let me = self.roster[position].handle;
        let has_begun = self.roster[position].has_begun();
        let mut body = self.roster.remove(position, &mut self.levels);
        self.ending = Some(position);
        if has_begun {
            self.shield(|world| body.actor_mut().end_play(me, world, reason));
        }
        self.run_components(position, body.actor_mut(), Job::WindDown(reason));
        self.ending = None;
        body.retire(&self.bodies);
        self.disown(position, reason);
    }

    /// Takes a buried actor from its owner, and ends what it owns.
    fn disown(&mut self, position: usize, reason: EndPlayReason) {
        let reason = match reason {
            EndPlayReason::Expired => EndPlayReason::Destroyed,
            reason => reason,
        };
        self.roster.links.set_owner(position, None);
        while let Some(owned) = self.roster.links.first_owned(position) {
            self.roster.links.set_owner(owned, None);
            self.end(owned, reason);
        }
    }
}
