//! The part of a tick in which the actors tick.
//!
//! One pass ticks the first group and marks the actors of the others, and each of those that has any
//! gets a pass of its own.

use std::ops::Range;
use std::time::Duration;

use super::components::Job;
use super::roster::Phase;
use super::{Actor, EndPlayReason, TickGroup, World};
use crate::Handle;

/// What one tick keeps between its passes.
struct Frame {
    dt: Duration,
    /// By group, whether an actor has been marked for it.
    is_used: [bool; 4],
}

impl<A: Actor> World<A> {
    pub(super) fn tick_actors(&mut self, dt: Duration) {
        use TickGroup::{DuringPhysics, PostPhysics, PostUpdateWork};

        let positions = self.roster.positions();
        let finished = self.spawner.0.destroys.finished();
        let frame = &mut Frame {
            dt,
            is_used: [false; 4],
        };
        let mut rest = positions.clone();
        while let Some(position) = self.tick_while_plain(&mut rest, frame) {
            self.after_hook(position);
            self.catch_up();
        }
        for position in rest {
            self.lend_if_playing(position, |actor, me, world| {
                world.tick_or_mark(position, actor, me, frame);
            });
        }

        let later = [DuringPhysics, PostPhysics, PostUpdateWork];
        for group in later.into_iter().filter(|&it| frame.is_used[it as usize]) {
            for position in positions.clone() {
                let mark = &mut self.roster[position].ticks_in;
                if mark.take_if(|marked| *marked == group).is_some() {
                    self.lend_if_playing(position, |actor, me, world| {
                        world.tick_actor(position, actor, me, dt);
                    });
                }
            }
        }
        self.accounted = finished;
        self.roster.pass_holes();
    }

    /// The first pass, for as long as no worker may have destroyed an actor. It also stops after an
    /// actor whose hooks have left a backlog, and returns that one.
    ///
    /// So the loop calls nothing but the hooks. If those are inlined and leave the world alone, the
    /// compiler keeps the roster's arrays in registers, and does not move the actors at all.
    #[inline(never)]
    fn tick_while_plain(&mut self, rest: &mut Range<usize>, frame: &mut Frame) -> Option<usize> {
        // `bound` never ends the loop. Asking for it in each round takes the place of three bounds
        // checks, which a build without LTO would otherwise keep.
        while rest.start < rest.end.min(self.roster.bound()) && !self.may_have_dead() {
            let position = rest.start;
            rest.start += 1;
            if matches!(self.roster.phases[position], Phase::Playing) {
                self.lend_only(position, |actor, me, world| {
                    world.tick_or_mark(position, actor, me, frame);
                });
                if self.has_backlog {
                    return Some(position);
                }
            }
        }
        None
    }

    #[inline]
    fn may_have_dead(&self) -> bool {
        self.spawner.0.destroys.any_beyond(self.accounted)
    }

    /// Lends an actor that is playing to `code`. One that a worker has destroyed is ended instead.
    #[inline]
    fn lend_if_playing(
        &mut self,
        position: usize,
        code: impl FnOnce(&mut A, Handle<A>, &mut Self),
    ) {
        let phase = self.roster.phases[position];
        if matches!(phase, Phase::Buried) {
            return;
        }
        if self.may_have_dead() && !self.is_live_at(position) {
            self.doom(position, EndPlayReason::Destroyed);
        } else if matches!(phase, Phase::Playing) {
            self.lend(position, code);
        }
        self.catch_up();
    }

    #[inline]
    fn tick_or_mark(&mut self, position: usize, actor: &mut A, me: Handle<A>, frame: &mut Frame) {
        match self.shield(|_| actor.tick_group()).unwrap_or_default() {
            TickGroup::PrePhysics => self.tick_actor(position, actor, me, frame.dt),
            later => {
                self.roster[position].ticks_in = Some(later);
                frame.is_used[later as usize] = true;
            }
        }
    }

    #[inline]
    fn tick_actor(&mut self, position: usize, actor: &mut A, me: Handle<A>, dt: Duration) {
        self.shield(|world| actor.tick(me, world, dt));
        self.run_components(position, actor, Job::Tick(dt));
    }
}
