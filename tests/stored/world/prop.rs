//! The actor of the stored worlds. The fuzzer shares it with the tests.

use std::cell::RefCell;

use bandolier::Handle;
use bandolier::world::{
    Actor, Attached, Component, Components, EndPlayReason, Host, ResumeReason, World,
};
use serde::{Deserialize, Serialize};

thread_local! {
    /// A line for each hook that has run on this thread.
    pub static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

fn note(line: String) {
    LOG.with_borrow_mut(|log| log.push(line));
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Prop {
    pub name: String,
    /// The name of another actor of its level.
    pub friend: Option<String>,
    /// After this many more invokes it cancels the rest, since a damaged one may have centuries to
    /// catch up on.
    pub patience: u8,
    pub parts: Components<Part>,
}

impl Actor for Prop {
    type Event = String;

    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        Some(self.parts.attached())
    }

    fn begin_play(&mut self, _: Handle<Self>, _: &mut World<Self>) {
        note(format!("begin {}", self.name));
    }

    fn on_resume(&mut self, _: Handle<Self>, _: &mut World<Self>, reason: ResumeReason) {
        note(format!("resume {} {reason:?}", self.name));
    }

    fn on_invoke(&mut self, me: Handle<Self>, world: &mut World<Self>, event: &String) {
        let timers = world.timers();
        note(format!("invoke {} {event} {:?}", self.name, timers.now()));
        self.patience = self.patience.saturating_sub(1);
        if self.patience == 0 {
            timers.cancel_invoke(me);
        }
    }

    fn end_play(&mut self, _: Handle<Self>, world: &mut World<Self>, reason: EndPlayReason) {
        let now = world.timers().now();
        note(format!("end {} {reason:?} {now:?}", self.name));
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Part(pub String);

impl Component<Prop> for Part {
    fn begin_play(&mut self, host: Host<'_, Prop>) {
        note(format!("begin {}/{}", host.actor.name, self.0));
    }

    fn on_resume(&mut self, host: Host<'_, Prop>, reason: ResumeReason) {
        note(format!("resume {}/{} {reason:?}", host.actor.name, self.0));
    }

    fn end_play(&mut self, host: Host<'_, Prop>, _: EndPlayReason) {
        note(format!("end {}/{}", host.actor.name, self.0));
    }
}
