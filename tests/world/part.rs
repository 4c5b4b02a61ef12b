//! A component that logs its hooks as `actor/name.hook`, and runs a test's code in them.

use std::panic;
use std::sync::Arc;
use std::time::Duration;

use bandolier::world::{Component, EndPlayReason, Host, ResumeReason};

use crate::probe::Probe;

type Script = Arc<dyn Fn(&mut Host<'_, Probe>) + Send + Sync>;

#[derive(Clone)]
pub struct Part {
    pub name: String,
    scripts: Vec<(&'static str, Script)>,
}

impl Part {
    pub fn new(name: impl ToString) -> Self {
        Self {
            name: name.to_string(),
            scripts: Vec::new(),
        }
    }

    /// Runs `script` in `hook`, after the hook is logged.
    pub fn on(
        mut self,
        hook: &'static str,
        script: impl Fn(&mut Host<'_, Probe>) + Send + Sync + 'static,
    ) -> Self {
        self.scripts.push((hook, Arc::new(script)));
        self
    }

    pub fn panics_in(self, hook: &'static str) -> Self {
        self.on(hook, move |_| {
            panic::resume_unwind(Box::new(hook.to_owned()))
        })
    }

    fn run(&self, what: &str, mut host: Host<'_, Probe>) {
        assert!(host.world.get(host.handle).is_none() && host.actor.parts.get(host.id).is_none());
        let line = format!("{}/{}.{what}", host.actor.name, self.name);
        host.actor.log.push(line);
        for (_, script) in self.scripts.iter().filter(|it| what.starts_with(it.0)) {
            script(&mut host);
        }
    }
}

impl Component<Probe> for Part {
    fn initialize_component(&mut self, host: Host<'_, Probe>) {
        self.run("initialize_component", host);
    }

    fn begin_play(&mut self, host: Host<'_, Probe>) {
        self.run("begin_play", host);
    }

    fn on_suspend(&mut self, host: Host<'_, Probe>) {
        self.run("on_suspend", host);
    }

    fn on_resume(&mut self, host: Host<'_, Probe>, reason: ResumeReason) {
        self.run(&format!("on_resume({reason:?})"), host);
    }

    fn tick(&mut self, host: Host<'_, Probe>, _dt: Duration) {
        self.run("tick", host);
    }

    fn end_play(&mut self, host: Host<'_, Probe>, reason: EndPlayReason) {
        self.run(&format!("end_play({reason:?})"), host);
    }

    fn uninitialize_component(&mut self, host: Host<'_, Probe>) {
        self.run("uninitialize_component", host);
    }
}
