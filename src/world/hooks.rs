//! Runs the user's code.
//!
//! A hook may do anything to the world, so nothing read before one is trusted after it, except
//! roster positions. No hook's panic unwinds through this code: it is kept until a public method
//! ends with `resume_panic`.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::components::Job;
use super::roster::Bodies;
use super::{Actor, EndPlayReason, World};
use crate::Handle;

impl<A: Actor> World<A> {
    /// Runs user code that is given the world. Returns `None` if it panicked.
    #[inline]
    pub(super) fn shield<R>(&mut self, code: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let depth = self.depth;
        self.depth = depth + 1;
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| code(self)));
        self.depth = depth;
        outcome.map_err(|payload| self.keep_panic(payload)).ok()
    }

    #[cold]
    fn keep_panic(&mut self, payload: Box<dyn Any + Send>) {
        self.panic.get_mut().get_or_insert(payload);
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
        self.is_live(self.roster[position].handle)
    }

    /// Whether an actor that is not buried can be lent now. If it is busy, it
    /// [goes on](Self::go_on) when its hook returns.
    pub(super) fn is_free(&mut self, position: usize) -> bool {
        let is_free = self.roster.bodies.get(position).is_some();
        if !is_free && !mem::replace(&mut self.roster[position].is_behind, true) {
            self.behind += 1;
        }
        is_free
    }

    /// Whether a step had to wait because the actor was busy.
    #[inline]
    pub(super) fn is_behind(&self, position: usize) -> bool {
        self.behind > 0 && self.roster[position].is_behind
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
        if self.is_behind(position) {
            self.go_on(position);
        }
        Some(outcome)
    }

    /// As [`lend`](Self::lend), but the caller must call [`go_on`](Self::go_on) if the actor is then behind.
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
        })?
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
