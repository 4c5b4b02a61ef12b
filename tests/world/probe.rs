//! An actor that logs its hooks, and runs a test's code in them.

use std::error::Error;
use std::panic;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use bandolier::Handle;
use bandolier::world::{
    Actor, Attached, Components, Directory, EndPlayReason, Level, LevelId, ResumeReason, TickGroup,
    World,
};

pub use crate::part::Part;
pub use crate::support::panic_of;

pub type Id = Handle<Probe>;
pub type Stage = World<Probe>;
type Script = Arc<dyn Fn(&mut Probe, Id, &mut Stage) + Send + Sync>;

pub const INITIALISE: &str =
    "pre_initialize_components initialize_components post_initialize_components";
pub const SPAWN: &str = "post_actor_created on_construction \
    pre_initialize_components initialize_components post_initialize_components begin_play";
pub const PREPARE: &str = "initialize_actors_for_play";
pub const SHOWN: &str = "on_resume(Shown)";
pub const LOADED: &str = "on_resume(Loaded)";
pub const COLLECT: &str = "begin_destroy is_ready_for_finish_destroy finish_destroy";

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The log lines of some hooks on some actors: all the hooks of one actor, then those of the next.
pub fn each(actors: &str, hooks: &str) -> Vec<String> {
    let lines = |actor| hooks.split(' ').map(move |hook| format!("{actor}.{hook}"));
    actors.split(' ').flat_map(lines).collect()
}

/// A world that has begun play and leaves collecting to the test, and a log.
pub fn playing() -> (Stage, Log) {
    begun(World::new())
}

/// The same, with room for `max` actors.
pub fn playing_with_max(max: usize) -> (Stage, Log) {
    begun(World::builder().max(max).build().unwrap())
}

fn begun(mut world: Stage) -> (Stage, Log) {
    world.begin_play();
    world.collect();
    (world, Log::default())
}

/// Saves a world and loads it as another, which leaves collecting to the test.
pub fn reload<A: Actor + Clone>(world: &mut World<A>) -> World<A> {
    let saved = world.snapshot().unwrap();
    let mut loaded = World::builder().build_from(&saved).unwrap();
    loaded.collect();
    loaded
}

/// Loads probes as a level, under their own names.
pub fn level(world: &Stage, probes: impl IntoIterator<Item = Probe>) -> Level<Probe> {
    let named = probes.into_iter().map(|probe| (probe.name.clone(), probe));
    world.load_level(named).unwrap()
}

/// Streams in a level of probes, and empties the log.
pub fn streamed<const N: usize>(world: &mut Stage, probes: [Probe; N]) -> (LevelId, [Id; N]) {
    let (log, names) = (
        probes[0].log.clone(),
        probes.each_ref().map(|it| it.name.clone()),
    );
    let loaded = level(world, probes);
    let handles = names.map(|name| loaded.directory().resolve(&name).unwrap());
    let id = world.stream_in(loaded).unwrap();
    log.take();
    (id, handles)
}

/// The names of a world's actors, in order.
pub fn names(world: &Stage) -> Vec<&str> {
    world.iter().map(|(_, probe)| &*probe.name).collect()
}

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<(String, ThreadId)>>>);

impl Log {
    pub fn probe(&self, name: impl ToString) -> Probe {
        Probe {
            name: name.to_string(),
            log: self.clone(),
            scripts: Vec::new(),
            panics_in: None,
            links_to: None,
            link: None,
            unready_polls: 0,
            value: 0,
            parts: Box::default(),
            group: TickGroup::default(),
            is_unreadable: false,
        }
    }

    pub fn push(&self, line: impl Into<String>) {
        let entry = (line.into(), thread::current().id());
        self.0.lock().unwrap().push(entry);
    }

    /// Empties the log, and checks that every hook but `post_load` ran on this thread.
    #[track_caller]
    pub fn take(&self) -> Vec<String> {
        let entries = std::mem::take(&mut *self.0.lock().unwrap());
        for (line, thread) in &entries {
            let here = *thread == thread::current().id();
            assert!(here || line.ends_with("post_load"), "{line} ran elsewhere");
        }
        entries.into_iter().map(|(line, _)| line).collect()
    }

    /// Empties the log, and checks that it was exactly these runs of lines.
    #[track_caller]
    pub fn expect(&self, runs: &[(&str, &str)]) {
        let expected = runs.iter().flat_map(|(actors, hooks)| each(actors, hooks));
        assert_eq!(self.take(), expected.collect::<Vec<_>>());
    }
}

#[derive(Clone)]
pub struct Probe {
    pub name: String,
    pub log: Log,
    scripts: Vec<(&'static str, Script)>,
    panics_in: Option<&'static str>,
    links_to: Option<&'static str>,
    pub link: Option<Id>,
    unready_polls: usize,
    pub value: u32,
    pub parts: Box<Components<Part>>,
    pub group: TickGroup,
    /// Whether its `post_restore` fails.
    pub is_unreadable: bool,
}

// The world stores small actors in one way and large ones in another. `sizes` tests both.
const _: () = assert!(size_of::<Probe>() <= 128);

impl Probe {
    /// Runs `script` in `hook`, after the hook is logged.
    pub fn on(
        mut self,
        hook: &'static str,
        script: impl Fn(&mut Probe, Id, &mut Stage) + Send + Sync + 'static,
    ) -> Self {
        self.scripts.push((hook, Arc::new(script)));
        self
    }

    pub fn panics_in(mut self, hook: &'static str) -> Self {
        self.panics_in = Some(hook);
        self
    }

    /// Makes `post_load` set `link` to the level's actor of this name.
    pub fn links_to(mut self, name: &'static str) -> Self {
        self.links_to = Some(name);
        self
    }

    /// Adds a plain component for each of these names.
    pub fn with(self, names: &str) -> Self {
        names.split(' ').map(Part::new).fold(self, Self::with_part)
    }

    pub fn with_part(mut self, part: Part) -> Self {
        self.parts.add(part);
        self
    }

    pub fn in_group(mut self, group: TickGroup) -> Self {
        self.group = group;
        self
    }

    pub fn unready_for(mut self, polls: usize) -> Self {
        self.unready_polls = polls;
        self
    }

    pub fn note(&self, what: &str) {
        self.log.push(format!("{}.{what}", self.name));
        if self.panics_in.is_some_and(|hook| what.starts_with(hook)) {
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new(format!("{}.{what}", self.name)));
        }
    }

    fn run(&mut self, what: &str, me: Id, world: &mut Stage) {
        self.note(what);
        for (hook, script) in self.scripts.clone() {
            if what.starts_with(hook) {
                script(self, me, world);
            }
        }
    }
}

macro_rules! plain_hooks {
    ($($hook:ident),*) => {$(
        fn $hook(&mut self, me: Id, world: &mut Stage) {
            self.run(stringify!($hook), me, world);
        }
    )*};
}

impl Actor for Probe {
    type Event = u32;

    fn post_load(
        &mut self,
        me: Id,
        level: &Directory<Self>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.note("post_load");
        assert_eq!(level.resolve(&self.name).ok(), Some(me));
        self.link = self.links_to.map(|name| level.resolve(name)).transpose()?;
        Ok(())
    }

    fn post_restore(&mut self, _me: Id) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.note("post_restore");
        if self.is_unreadable {
            return Err("it is too old".into());
        }
        Ok(())
    }

    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        Some(self.parts.attached())
    }

    fn tick_group(&self) -> TickGroup {
        self.group
    }

    /// It is logged by the probes that have a script for it.
    fn initialize_actors_for_play(world: &mut Stage) {
        let listens = |probe: &Probe| probe.scripts.iter().any(|&(hook, _)| hook == PREPARE);
        let listeners = world.iter().filter(|(_, probe)| listens(probe));
        for me in listeners.map(|(me, _)| me).collect::<Vec<_>>() {
            world.call(me, |probe, world| probe.run(PREPARE, me, world));
        }
    }

    plain_hooks!(
        post_duplicate,
        post_actor_created,
        on_construction,
        pre_initialize_components,
        initialize_components,
        post_initialize_components,
        begin_play,
        on_suspend
    );

    fn on_resume(&mut self, me: Id, world: &mut Stage, reason: ResumeReason) {
        self.run(&format!("on_resume({reason:?})"), me, world);
    }

    fn tick(&mut self, me: Id, world: &mut Stage, _dt: Duration) {
        self.run("tick", me, world);
    }

    fn on_invoke(&mut self, me: Id, world: &mut Stage, event: &u32) {
        let now = world.timers().now().as_millis();
        self.run(&format!("on_invoke({event})@{now}"), me, world);
    }

    fn end_play(&mut self, me: Id, world: &mut Stage, reason: EndPlayReason) {
        assert!(!world.is_live(me));
        self.run(&format!("end_play({reason:?})"), me, world);
    }

    fn begin_destroy(&mut self) {
        self.note("begin_destroy");
    }

    fn is_ready_for_finish_destroy(&mut self) -> bool {
        self.note("is_ready_for_finish_destroy");
        let ready = self.unready_polls == 0;
        self.unready_polls = self.unready_polls.saturating_sub(1);
        ready
    }

    fn finish_destroy(&mut self) {
        self.note("finish_destroy");
    }
}

/// An actor with no size and no hooks, for tests that need very many.
#[derive(Clone)]
pub struct Rock;

impl Actor for Rock {
    type Event = bandolier::NoEvent;
}
