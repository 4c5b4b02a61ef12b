//! Runs hooks, and moves one actor through its phases.
//!
//! A hook may do anything to the world, so nothing read before one is trusted after it, except
//! roster positions. No hook's panic unwinds through this code: it is kept until a public method
//! ends with `resume_panic`.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use super::roster::Phase;
use super::{Actor, EndPlayReason, World, cast};
use crate::Handle;

/// How deep `end_play` calls nest. Beyond it they queue, so that a rope of actors, each of which
/// destroys the next, cannot overflow the stack.
const MAX_NESTED_ENDS: usize = 64;

impl<A: Actor> World<A> {
    /// Runs user code that is given the world. Returns `None` if it panicked.
    #[inline]
    pub(super) fn shield<R>(&mut self, code: impl FnOnce(&mut Self) -> R) -> Option<R> {
        self.depth += 1;
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| code(self)));
        self.depth -= 1;
        outcome
            .map_err(|payload| self.panic.get_mut().get_or_insert(payload))
            .ok()
    }

    /// Resumes the panic of a hook, if there was one and this is the outermost call.
    pub(super) fn resume_panic(&mut self) {
        if self.depth == 0
            && let Some(payload) = self.panic.get_mut().take()
        {
            panic::resume_unwind(payload);
        }
    }

    #[track_caller]
    pub(super) fn assert_outermost(&self, method: &str) {
        assert!(
            self.depth == 0,
            "`World::{method}` was called from inside a hook"
        );
    }

    #[inline]
    pub(super) fn is_live_at(&self, position: usize) -> bool {
        self.names.is_live(cast(self.roster[position].handle))
    }

    /// Lends an actor to a hook, and then does what had to wait because it was busy. Returns `None`
    /// if it was busy already, or buried, or if the hook panicked.
    #[inline]
    pub(super) fn run<R>(
        &mut self,
        position: usize,
        hook: impl FnOnce(&mut A, Handle<A>, &mut Self) -> R,
    ) -> Option<R> {
        let entry = &mut self.roster[position];
        let me = entry.handle;
        let mut body = entry.body.take()?;
        let outcome = self.shield(|world| hook(body.actor_mut(), me, world));
        let entry = &mut self.roster[position];
        entry.body = Some(body);
        match entry.phase {
            Phase::Finishing => self.construct(position),
            Phase::Ending(_) => self.retire(position),
            _ => {}
        }
        outcome
    }

    /// Runs one hook of the way in, unless the actor is dead. A panic destroys the actor, since
    /// later hooks would find it half built.
    pub(super) fn enter(
        &mut self,
        position: usize,
        hook: impl FnOnce(&mut A, Handle<A>, &mut Self),
    ) {
        if self.is_live_at(position) && self.run(position, hook).is_none() {
            self.end(position, EndPlayReason::Destroyed);
        }
    }

    /// Takes a spawned actor from `on_construction` to `begin_play`.
    pub(super) fn construct(&mut self, position: usize) {
        self.step(position, Phase::Finishing, Phase::Entering);
        self.enter(position, A::on_construction);
        self.initialize(position);
        self.announce(position);
        self.begin(position);
    }

    /// Initialises all the actors of a level or a copy, and then begins play for all.
    pub(super) fn bring_up(&mut self, positions: Range<usize>) {
        positions.clone().for_each(|at| self.initialize(at));
        positions.for_each(|at| self.begin(at));
    }

    fn initialize(&mut self, position: usize) {
        self.enter(position, A::pre_initialize_components);
        self.enter(position, A::initialize_components);
        self.enter(position, A::post_initialize_components);
        self.step(position, Phase::Entering, Phase::Waiting);
    }

    /// Begins play for an actor that is waiting, if the world has begun.
    pub(super) fn begin(&mut self, position: usize) {
        // Not `enter`: a worker could destroy the actor between this check and that one, and it
        // would then be owed an `end_play` without having begun.
        if self.playing
            && self.is_live_at(position)
            && self.step(position, Phase::Waiting, Phase::Playing)
            && self.run(position, A::begin_play).is_none()
        {
            self.end(position, EndPlayReason::Destroyed);
        }
    }

    /// Changes an actor's phase if it is `from`, and says whether it was.
    pub(super) fn step(&mut self, position: usize, from: Phase, to: Phase) -> bool {
        let phase = &mut self.roster[position].phase;
        let matches = *phase == from;
        if matches {
            *phase = to;
        }
        matches
    }

    /// Kills an actor's handle and sees it out. If a worker got there first, so does its reason.
    pub(super) fn end(&mut self, position: usize, reason: EndPlayReason) {
        let won = self.names.release(cast(self.roster[position].handle));
        self.see_out(
            position,
            if won {
                reason
            } else {
                EndPlayReason::Destroyed
            },
        );
    }

    /// Ends play for an actor whose handle is dead, and buries it. Only the first call counts.
    pub(super) fn see_out(&mut self, position: usize, reason: EndPlayReason) {
        let entry = &mut self.roster[position];
        entry.phase = match entry.phase {
            Phase::Ending(_) | Phase::Buried => return,
            Phase::Playing => Phase::Ending(Some(reason)),
            _ => Phase::Ending(None),
        };
        // For a busy actor, `run` goes on from here.
        if entry.body.is_some() {
            self.retire(position);
        }
    }

    /// The rest of `see_out`, for an actor that is not busy.
    fn retire(&mut self, position: usize) {
        if self.ending == MAX_NESTED_ENDS {
            self.overdue.push_back(position);
            return;
        }
        self.ending += 1;
        let mut next = Some(position);
        while let Some(position) = next {
            let (me, phase) = (self.roster[position].handle, self.roster[position].phase);
            let mut body = self.roster.remove(position);
            if let Phase::Ending(Some(reason)) = phase {
                self.shield(|world| body.actor_mut().end_play(me, world, reason));
            }
            body.retire(&self.bodies);
            next = self.overdue.pop_front();
        }
        self.ending -= 1;
    }
}
