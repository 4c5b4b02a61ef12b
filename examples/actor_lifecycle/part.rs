//! The game's components. Every hook prints its name, its actor's and its own.

use std::time::Duration;

use bandolier::world::{Component, EndPlayReason, Host, ResumeReason};

use crate::thing::Thing;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Flame,
    Lock,
    Legs,
    Shield,
}

impl Part {
    fn say(self, hook: &str, host: &Host<'_, Thing>) {
        println!("{hook} {}.{self:?}", host.actor.name.escape_debug());
    }
}

impl Component<Thing> for Part {
    fn initialize_component(&mut self, host: Host<'_, Thing>) {
        self.say("initialize_component", &host);
    }

    fn begin_play(&mut self, host: Host<'_, Thing>) {
        self.say("begin_play", &host);
    }

    fn on_suspend(&mut self, host: Host<'_, Thing>) {
        self.say("on_suspend", &host);
    }

    fn on_resume(&mut self, host: Host<'_, Thing>, reason: ResumeReason) {
        let actor = host.actor.name.escape_debug();
        println!("on_resume {actor}.{self:?} ({reason:?})");
    }

    fn tick(&mut self, host: Host<'_, Thing>, _dt: Duration) {
        self.say("tick", &host);
    }

    fn end_play(&mut self, host: Host<'_, Thing>, reason: EndPlayReason) {
        let (actor, now) = (host.actor.name.escape_debug(), host.world.timers().now());
        println!("end_play {actor}.{self:?} ({reason:?} at {now:?})");
    }

    fn uninitialize_component(&mut self, host: Host<'_, Thing>) {
        self.say("uninitialize_component", &host);
    }
}
