//! Running a closure on an actor: `call` does so now or not at all, and `send` waits if it must.

use super::components::Job;
use super::roster::Phase;
use super::{Actor, Message, World};
use crate::Handle;

impl<A: Actor> World<A> {
    /// Runs `method` on an actor as if it were a hook, so that it can use the actor and the world at
    /// once. Returns `None` where [`get`](Self::get) would, or if it panicked inside another hook.
    /// From a hook, [`send`](Self::send) also reaches the actors that are busy.
    ///
    /// ```
    /// # use bandolier::world::{Actor, World};
    /// struct Barrel { health: u32 }
    /// # impl Actor for Barrel { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    ///
    /// let target = world.spawn(Barrel { health: 5 })?;
    /// world.call(target, |barrel, world| {
    ///     barrel.health = barrel.health.saturating_sub(8);
    ///     if barrel.health == 0 {
    ///         world.destroy(target);
    ///     }
    /// });
    /// assert!(!world.is_live(target));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    pub fn call<R>(
        &mut self,
        actor: Handle<A>,
        method: impl FnOnce(&mut A, &mut Self) -> R,
    ) -> Option<R> {
        let position = self.find(actor)?;
        let method = |actor: &mut A, _, world: &mut Self| method(actor, world);
        let outcome = if self.may_nest() {
            self.run(position, method)
        } else {
            // The caller needs the result now. The components and any messages can wait.
            self.put_off(position);
            self.lend_only(position, |actor, me, world| {
                world.shield(|world| method(actor, me, world))
            })
            .flatten()
        };
        self.finish_call();
        outcome
    }

    /// Runs `message` on an actor as if it were a hook: at once, or if the actor is busy, when its
    /// hook returns. Returns whether the actor is live. If it is not, `message` is dropped.
    ///
    /// An actor gets its messages in the order in which they were sent, and before its `end_play` if
    /// it dies meanwhile. A worker's spawn gets them once it has entered, and never if it dies before
    /// that. With 64 hooks on the stack, a message waits until the outermost has returned. One that
    /// has to wait is boxed.
    ///
    /// ```
    /// # use bandolier::world::{Actor, World};
    /// struct Fighter { health: u32 }
    /// # impl Actor for Fighter { type Event = bandolier::NoEvent; }
    /// # let mut world = World::new();
    ///
    /// let hero = world.spawn(Fighter { health: 10 })?;
    /// let cactus = world.spawn(Fighter { health: 10 })?;
    /// world.call(hero, |_, world| {
    ///     world.send(cactus, move |cactus, world| {
    ///         cactus.health -= 5;
    ///         world.send(hero, |hero, _| hero.health -= 1); // the hero is busy here
    ///     });
    /// });
    /// assert_eq!((world[hero].health, world[cactus].health), (9, 5));
    /// # Ok::<(), bandolier::Error>(())
    /// ```
    pub fn send(
        &mut self,
        actor: Handle<A>,
        message: impl FnOnce(&mut A, &mut Self) + Send + 'static,
    ) -> bool {
        if !self.is_live(actor) {
            return false;
        }
        // A spawn that has had no hook yet gets its messages when it has come in.
        let has_entered = |&position: &usize| self.roster.phases[position] != Phase::Spawned;
        let position = self.roster.find(actor).filter(has_entered);
        let is_first = !self.messages.get_mut().contains_key(&actor);
        if is_first && position.is_some_and(|it| self.can_run_now(it)) {
            self.call(actor, message);
            return true;
        }
        let waiting = self.messages.get_mut().entry(actor).or_default();
        waiting.push_back(Box::new(message));
        if let Some(position) = position {
            self.roster[position].missed_a_message = true;
            self.put_off(position);
        }
        self.finish_call();
        true
    }

    /// Runs the messages that wait for an actor which is not busy, and any that it is sent meanwhile.
    pub(super) fn deliver_messages(&mut self, position: usize) {
        while let Some(message) = self.next_message(self.roster[position].handle) {
            self.lend_only(position, |actor, _, world| {
                world.shield(|world| message(actor, world));
                world.run_components(position, actor, Job::CatchUp);
            });
        }
        self.roster[position].missed_a_message = false;
    }

    /// Drops the messages of a spawn that has died before its first hook.
    pub(super) fn drop_messages(&mut self, actor: Handle<A>) {
        while let Some(message) = self.next_message(actor) {
            self.catch(|_| drop(message));
        }
    }

    fn next_message(&mut self, actor: Handle<A>) -> Option<Message<A>> {
        let messages = self.messages.get_mut();
        let waiting = messages.get_mut(&actor)?;
        let message = waiting.pop_front();
        if waiting.is_empty() {
            messages.remove(&actor);
        }
        message
    }
}
