//! What the game loop calls: beginning play, ticking, collecting and quitting.

use std::thread;
use std::time::Duration;

use super::roster::Phase;
use super::{Actor, EndPlayReason, World, cast};
use crate::{Budget, Due, Stats};

impl<A: Actor> World<A> {
    /// Begins play: the clock starts, and every initialised actor gets `begin_play`. From now on an
    /// actor gets it as it enters. A second call does nothing.
    ///
    /// # Panics
    ///
    /// If called from inside a hook.
    pub fn begin_play(&mut self) {
        self.assert_outermost("begin_play");
        self.playing = true;
        self.roster.positions().for_each(|at| self.begin(at));
        self.resume_panic();
    }

    /// Whether [`begin_play`](Self::begin_play) has been called.
    pub fn has_begun_play(&self) -> bool {
        self.playing
    }

    /// Runs one frame of length `dt`:
    ///
    /// 1. The actors that workers have spawned enter, each thread's in the order it spawned them.
    /// 2. Each level that is streaming, hiding or showing under a budget spends that.
    /// 3. The clock moves on by `dt`. Invokes and lifespans come due in the order of their
    ///    deadlines, as exactly as a pool's do.
    /// 4. Every actor that is playing by now gets its `tick`, by [group](Actor::tick_group) and then
    ///    in the order in which they entered. One that a worker has destroyed gets its `end_play`
    ///    instead.
    ///
    /// Before play has begun the clock stands still and no actor ticks. A tick never collects.
    ///
    /// # Panics
    ///
    /// If called from inside a hook.
    pub fn tick(&mut self, dt: Duration) {
        self.assert_outermost("tick");
        // Without memory, the mail waits for the next tick.
        let _ = self.admit();
        self.spend_budgets();

        let names = self.names.take().expect("ticks do not nest");
        if self.playing {
            // Hooks have shields of their own. This one is for the destructors of events.
            self.shield(|world| names.advance_with(dt, |(), due| world.deliver(due)));
        }
        self.names = Some(names);

        self.tick_actors(dt);
        self.compact();
        self.resume_panic();
    }

    /// Hands an actor its invoke or, without an event, ends it because its lifespan has run out.
    fn deliver(&mut self, due: Due<'_, (), A::Event>) {
        let actor = cast(due.handle());
        if self.roster.find(actor).is_none() {
            // A worker spawned it and set the timer after this tick had read the mailbox.
            let _ = self.admit();
        }
        let (Some(event), Some(timer)) = (due.event(), due.timer()) else {
            if let Some(position) = self.roster.find(actor) {
                self.see_out(position, EndPlayReason::Expired);
            }
            return;
        };
        if let Some(position) = self.find(actor)
            && !self.roster[position].is_suspended
        {
            self.run(position, |actor, me, world| {
                actor.on_invoke(me, world, event);
            });
        } else if !self.timers().restart_timer(timer, Duration::ZERO) {
            // That spawn was for a hidden level, or is still in the mail. So the invoke is set again,
            // for when the actor can take it. That fails if the actor is dead.
            let _ = self.timers().invoke(actor, Duration::ZERO, event.clone());
        }
    }

    /// Collects garbage: runs the destroy hooks of the actors that have left the world, and frees
    /// the slots of those that are ready. Returns how many it freed.
    ///
    /// # Panics
    ///
    /// If a destroy hook panics. That actor is dropped, and the next collection does the rest.
    pub fn collect(&mut self) -> usize {
        self.tidy();
        self.bodies.collect()
    }

    /// Like [`collect`](Self::collect), but stops when `budget` is spent. It always makes progress.
    ///
    /// # Panics
    ///
    /// As for [`collect`](Self::collect).
    pub fn collect_within(&mut self, budget: Budget) -> usize {
        self.tidy();
        self.bodies.collect_within(budget)
    }

    /// Buries the deferred spawns that were dropped unfinished. It runs no hook.
    fn tidy(&mut self) {
        if std::mem::take(&mut self.deferring) {
            for position in self.roster.positions() {
                match self.roster.phases[position] {
                    Phase::Deferred if self.is_live_at(position) => self.deferring = true,
                    Phase::Deferred => self.see_out(position, EndPlayReason::Destroyed),
                    _ => {}
                }
            }
        }
        if self.depth == 0 {
            self.compact();
        }
    }

    fn compact(&mut self) {
        self.roster.compact(self.levels.all_members());
    }

    /// Counts the world's slots. `live` actors are in the world, `leased` ones are on their way in,
    /// from a worker or in a [`Level`](super::Level), and `pending_kill` ones wait for collection.
    /// One that a worker has destroyed counts as live until the next tick. Hidden ones count as live.
    pub fn stats(&self) -> Stats {
        let mut stats = self.bodies.stats();
        stats.live = self.roster.len();
        stats.leased = stats.leased.saturating_sub(stats.live);
        stats.timers = self.timers().names.stats().timers;
        stats
    }
}

impl<A: Actor> Drop for World<A> {
    fn drop(&mut self) {
        self.leave_map(None, self.quit_reason);
        loop {
            // After a destroy hook's panic the collection is unfinished, whatever is ready.
            let finished = self.shield(|world| world.bodies.collect()).is_some();
            if self.bodies.stats().pending_kill == 0 || (finished && thread::panicking()) {
                break;
            }
            thread::yield_now();
        }
        if !thread::panicking() {
            self.resume_panic();
        }
    }
}
