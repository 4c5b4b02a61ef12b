//! Runs the user's code, and then what had to wait for it.
//!
//! A call changes the world at once. The hooks that follow from the change go in one of two queues,
//! for the dying and for the actors that are *behind*, and run when no hook is on the stack. So they
//! find no actor busy, and a chain of them takes no stack. Only a spawn, a `send` and a `call` run code
//! inside another hook.
//!
//! A hook may do anything to the world, so nothing read before one is trusted after it, except
//! roster positions. No hook's panic unwinds through this code: it is kept until a public method
//! ends with `finish_call`.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::components::Job;
use super::roster::Bodies;
use super::{Actor, EndPlayReason, World};
use crate::Handle;

/// With this many hooks on the stack, spawns and messages are queued too.
const MAX_DEPTH: usize = 64;

/// Running one hook.
impl<A: Actor> World<A> {
    /// Runs user code that is given the world, and counts it as a hook on the stack. Returns `None` if it
    /// panicked.
    #[inline]
    pub(super) fn shield<R>(&mut self, code: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let depth = self.depth;
        self.depth = depth + 1;
        let outcome = self.catch(code);
        self.depth = depth;
        outcome
    }

    /// Runs `code`, and keeps its panic for `finish_call`. Returns `None` if it panicked.
    #[inline]
    pub(super) fn catch<R>(&mut self, code: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| code(self)));
        outcome.map_err(|payload| self.keep_panic(payload)).ok()
    }

    #[cold]
    fn keep_panic(&mut self, payload: Box<dyn Any + Send>) {
        self.panic.get_mut().get_or_insert(payload);
    }

    #[track_caller]
    pub(super) fn assert_outermost(&self, method: &str) {
        assert!(
            self.depth == 0,
            "`World::{method}` was called from inside a hook"
        );
    }

    /// Whether there is room on the stack for one more hook.
    pub(super) fn may_nest(&self) -> bool {
        self.depth < MAX_DEPTH
    }

    #[inline]
    pub(super) fn is_live_at(&self, position: usize) -> bool {
        self.is_live(self.roster[position].handle)
    }

    /// Whether a hook of an actor can run inside the present call.
    pub(super) fn can_run_now(&self, position: usize) -> bool {
        self.may_nest() && self.roster.bodies.get(position).is_some()
    }

    /// Makes an actor busy for `code`, which must not unwind, and then does what had to wait for that.
    /// Returns `None` if it was busy already, or buried.
    #[inline]
    pub(super) fn lend<R>(
        &mut self,
        position: usize,
        code: impl FnOnce(&mut A, Handle<A>, &mut Self) -> R,
    ) -> Option<R> {
        let outcome = self.lend_only(position, code)?;
        if self.has_backlog {
            self.after_hook(position);
        }
        Some(outcome)
    }

    /// As [`lend`](Self::lend), but [`after_hook`](Self::after_hook) is left to the caller.
    #[inline]
    pub(super) fn lend_only<R>(
        &mut self,
        position: usize,
        code: impl FnOnce(&mut A, Handle<A>, &mut Self) -> R,
    ) -> Option<R> {
        let me = self.roster[position].handle;
        let code = |actor: &mut A, world: &mut Self| code(actor, me, world);
        Bodies::lend(self, |world| &mut world.roster.bodies, position, code)
    }

    /// Runs a hook of an actor, and lets the components that it added or removed catch up. Returns
    /// `None` if the actor was busy already, or buried, or if the hook panicked.
    #[inline]
    pub(super) fn run<R>(
        &mut self,
        position: usize,
        hook: impl FnOnce(&mut A, Handle<A>, &mut Self) -> R,
    ) -> Option<R> {
        self.lend(position, |actor, me, world| {
            let outcome = world.shield(|world| hook(actor, me, world));
            world.run_components(position, actor, Job::CatchUp);
            outcome
        })
        .flatten()
    }

    /// Runs one hook of the way in, unless the actor is dead.
    pub(super) fn enter(
        &mut self,
        position: usize,
        hook: impl FnOnce(&mut A, Handle<A>, &mut Self),
    ) {
        if self.is_live_at(position) {
            self.run_or_destroy(position, hook);
        }
    }

    /// Runs one hook of the way in. A panic destroys the actor, since later hooks would find it half
    /// built.
    pub(super) fn run_or_destroy(
        &mut self,
        position: usize,
        hook: impl FnOnce(&mut A, Handle<A>, &mut Self),
    ) {
        self.lend(position, |actor, me, world| {
            if world.shield(|world| hook(actor, me, world)).is_none() {
                world.end(position, EndPlayReason::Destroyed);
            }
            world.run_components(position, actor, Job::CatchUp);
        });
    }
}

/// Running what had to wait.
impl<A: Actor> World<A> {
    /// Queues an actor that may be owed hooks or messages.
    pub(super) fn put_off(&mut self, position: usize) {
        self.roster.links.push_behind(position);
        self.has_backlog = true;
    }

    /// Gives an actor the messages that found it busy, and then runs the last hooks of the dead.
    #[cold]
    pub(super) fn after_hook(&mut self, position: usize) {
        if self.roster[position].missed_a_message {
            self.deliver_messages(position);
        }
        self.bury_the_dying();
    }

    /// Runs every hook that is owed. Inside a hook it does nothing, since the outermost call will.
    #[inline]
    pub(super) fn catch_up(&mut self) {
        if self.has_backlog && self.depth == 0 {
            self.clear_backlog();
        }
    }

    #[cold]
    fn clear_backlog(&mut self) {
        loop {
            self.bury_the_dying();
            if mem::take(&mut self.is_map_new) {
                self.shield(A::initialize_actors_for_play);
            } else if let Some(position) = self.roster.links.pop_behind() {
                self.run_queued(position);
            } else {
                break;
            }
        }
        self.has_backlog = false;
    }

    /// Ends every public method that may have queued or run a hook. If that is the outermost call,
    /// this runs the hooks that are owed, and resumes the first panic. Roster positions do not
    /// survive it.
    pub(super) fn finish_call(&mut self) {
        if self.depth > 0 {
            return;
        }
        self.catch_up();
        self.roster.close_holes(&mut self.levels);
        if let Some(payload) = self.panic.get_mut().take() {
            panic::resume_unwind(payload);
        }
    }
}
