//! What the game loop calls: beginning play, ticking, collecting and quitting.

use std::time::Duration;
use std::{mem, thread};

use super::meter::{Cost, Meter};
use super::roster::Goal;
use super::{Actor, EndPlayReason, LevelState, World, cast};
use crate::{Budget, Due, Error, Stats};

impl<A: Actor> World<A> {
    /// Begins play: the clock starts, and every initialised actor gets `begin_play`. From now on an
    /// actor gets it as it enters. A second call does nothing.
    ///
    /// # Panics
    ///
    /// If called from inside a hook.
    pub fn begin_play(&mut self) {
        self.assert_outermost("begin_play");
        if !mem::replace(&mut self.playing, true) {
            self.roster.positions().for_each(|at| self.put_off(at));
        }
        self.finish_call();
    }

    /// Whether [`begin_play`](Self::begin_play) has been called.
    #[must_use]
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
    /// 5. Garbage is collected, unless the program has ever called [`collect`](Self::collect) or
    ///    [`collect_within`](Self::collect_within) on this world.
    ///
    /// Before play has begun the clock stands still and no actor ticks. For a fixed rate, take `dt` from
    /// [`until_frame`](super::Timers::until_frame).
    ///
    /// # Panics
    ///
    /// If called from inside a hook.
    pub fn tick(&mut self, dt: Duration) {
        self.assert_outermost("tick");
        // Without memory, the mail waits for the next tick.
        let is_mail_late = self.admit().is_err();
        self.spend_budgets();
        if self.playing {
            self.lag = self.lag.saturating_add(dt);
            // Without memory to stop the timers of a hidden actor, the clock waits for the next tick too.
            if self.stop_hidden_timers().is_ok() && !(is_mail_late && self.has_hidden_mail()) {
                self.advance();
            }
        }
        self.tick_actors(dt);
        if self.ticks_collect {
            self.catch(|world| world.collect_garbage(Budget::UNLIMITED));
        }
        self.finish_call();
    }

    /// Moves the clock by the time that it lags, and delivers what comes due.
    fn advance(&mut self) {
        let dt = mem::take(&mut self.lag);
        let handles = self.handles.take().expect("ticks do not nest");
        // A hook's panic is caught where it runs. This catches one from the destructor of an event.
        self.catch(|world| {
            handles.advance_with(dt, |(), due| {
                world.deliver(due);
                world.catch_up();
            });
        });
        self.handles = Some(handles);
    }

    /// Stops the timers that [`hide_level`](Self::hide_level) has left running.
    fn stop_hidden_timers(&mut self) -> Result<(), Error> {
        if self.has_timers_to_stop {
            for position in self.roster.positions() {
                let row = &self.roster[position];
                if row.goal != Goal::Playing {
                    self.timers().hold(row.handle, true)?;
                }
            }
            self.has_timers_to_stop = false;
        }
        Ok(())
    }

    /// Whether a worker's spawn for a hidden level has been fetched, and has yet to enter.
    fn has_hidden_mail(&mut self) -> bool {
        let mut is_found = false;
        self.mailbox.inspect(|arrival| {
            let state = self.levels.get(arrival.level).map(|record| record.state);
            is_found |= state.is_some_and(LevelState::is_hidden);
        });
        is_found
    }

    /// Hands an actor its invoke or, without an event, ends it because its lifespan has run out.
    fn deliver(&mut self, due: Due<'_, (), A::Event>) {
        let actor = cast(due.handle());
        if self.roster.find(actor).is_none() {
            // A worker spawned it and set the timer after this tick had read the mailbox.
            let _ = self.admit();
        }
        let Some((event, timer)) = due.event().zip(due.timer()) else {
            if let Some(position) = self.roster.find(actor) {
                self.doom(position, EndPlayReason::Expired);
            }
            return;
        };
        if let Some(position) = self.find(actor)
            && self.roster[position].goal == Goal::Playing
        {
            self.run(position, |actor, me, world| {
                actor.on_invoke(me, world, event);
            });
        } else if !self.timers().restart_timer(timer, Duration::ZERO) {
            // The actor is a worker's spawn that is hidden or still in the mail, and the invoke could not
            // be restarted. So it is set anew, for when the actor can take it. That fails if it is dead.
            let _ = self.timers().invoke(actor, Duration::ZERO, event.clone());
        }
    }

    /// Collects garbage: runs the destroy hooks of the actors that have left the world, and frees
    /// the slots of those that are ready. Returns how many it freed.
    ///
    /// Each [`tick`](Self::tick) does this until the program first calls this or
    /// [`collect_within`](Self::collect_within). From then on it is left to the program.
    ///
    /// # Panics
    ///
    /// If a destroy hook panics. That actor is dropped, and the next collection does the rest.
    pub fn collect(&mut self) -> usize {
        self.collect_within(Budget::UNLIMITED)
    }

    /// Like [`collect`](Self::collect), but stops when `budget` is spent. It always makes progress.
    ///
    /// # Panics
    ///
    /// As for [`collect`](Self::collect).
    pub fn collect_within(&mut self, budget: Budget) -> usize {
        self.ticks_collect = false;
        let freed = self.collect_garbage(budget);
        self.finish_call();
        freed
    }

    fn collect_garbage(&mut self, budget: Budget) -> usize {
        let mut meter = Meter::new(budget);
        while !meter.is_spent {
            let Some(abandoned) = self.spawner.0.abandoned.lock().pop() else {
                break;
            };
            if let Some(position) = self.roster.find(abandoned) {
                self.doom(position, EndPlayReason::Destroyed);
                self.catch_up();
            }
            meter.charge(Cost::Hooks);
        }
        let freed = self.bodies.collect_within(meter.next_stage());
        // Nothing else tidies the pool of handles and timers while the clock stands still.
        if let Some(handles) = &self.handles {
            handles.collect_within(meter.next_stage());
        }
        freed
    }

    /// Counts the world's slots. `live` actors are in the world, `leased` ones are on their way in,
    /// from a worker or in a [`Level`](super::Level), and `pending_kill` ones wait for collection.
    /// One that a worker has destroyed counts as live until the next tick. Hidden ones count as live.
    #[must_use]
    pub fn stats(&self) -> Stats {
        let mut stats = self.bodies.stats();
        stats.live = self.roster.len();
        stats.leased = stats.leased.saturating_sub(stats.live);
        stats.timers = self.timers().handles.stats().timers;
        stats
    }
}

impl<A: Actor> Drop for World<A> {
    fn drop(&mut self) {
        self.leave_map(None, self.quit_reason);
        loop {
            // After a destroy hook's panic the collection is unfinished, whatever is ready.
            let finished = self.catch(|world| world.bodies.collect()).is_some();
            if self.bodies.stats().pending_kill == 0 || (finished && thread::panicking()) {
                break;
            }
            thread::yield_now();
        }
        if !thread::panicking() {
            self.finish_call();
        }
    }
}
