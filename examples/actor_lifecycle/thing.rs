//! The game's actors. Every hook prints its name and its actor's.

use std::error::Error;
use std::time::Duration;

use bandolier::Handle;
use bandolier::world::{
    Actor, Attached, Components, Directory, EndPlayReason, LoadError, ResumeReason, TickGroup,
    World,
};
use serde::Deserialize;

use crate::part::Part;

/// The version of the level format that the game writes today.
pub const VERSION: u32 = 2;

/// Version 1 counted time in frames, at this rate.
const OLD_FRAME_RATE: f64 = 30.0;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thing {
    pub name: String,
    pub kind: Kind,
    /// The version of the file that it was read from.
    #[serde(skip)]
    pub version: u32,
    #[serde(skip)]
    pub parts: Components<Part>,
}

/// One world holds every kind of actor.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Kind {
    Player,
    /// Follows the player, and so ticks late.
    Camera,
    /// Crumbles, and takes its lever with it, when the lever is pulled.
    Door {
        lever: Link,
    },
    /// Is pulled a second after play begins.
    Lever {
        door: Link,
    },
    /// Burns out after `seconds`. Version 1 has `frames` instead.
    Torch {
        seconds: Option<f64>,
        frames: Option<u32>,
    },
    Chest {
        gold: u32,
    },
    /// Has a mesh that the renderer holds for one more collection.
    Statue,
    /// A statue whose mesh the renderer has let go.
    #[serde(skip)]
    Rubble,
}

impl Kind {
    /// The component that an actor of this kind starts with.
    fn part(&self) -> Option<Part> {
        match self {
            Self::Player => Some(Part::Legs),
            Self::Torch { .. } => Some(Part::Flame),
            Self::Chest { .. } => Some(Part::Lock),
            _ => None,
        }
    }
}

/// A reference to another actor: a name in the file, and a handle after `post_load`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Link {
    Name(String),
    Actor(Handle<Thing>),
}

impl From<String> for Link {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl Link {
    fn resolve(&mut self, level: &Directory<Thing>) -> Result<(), LoadError> {
        if let Self::Name(name) = self {
            *self = Self::Actor(level.resolve(name)?);
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pull;

impl Thing {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.to_owned(),
            parts: kind.part().into_iter().collect(),
            kind,
            version: VERSION,
        }
    }

    pub fn say(&self, hook: &str) {
        // Escaped, so that a name with a line break in it still makes one line.
        println!("{hook} {}", self.name.escape_debug());
    }
}

/// Defines hooks that only print their names.
macro_rules! announce {
    ($($hook:ident),*) => {$(
        fn $hook(&mut self, _me: Handle<Self>, _world: &mut World<Self>) {
            self.say(stringify!($hook));
        }
    )*};
}

impl Actor for Thing {
    type Event = Pull;

    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        Some(self.parts.attached())
    }

    fn tick_group(&self) -> TickGroup {
        match self.kind {
            Kind::Camera => TickGroup::PostPhysics,
            _ => TickGroup::PrePhysics,
        }
    }

    fn initialize_actors_for_play(world: &mut World<Self>) {
        let actors = world.iter().count();
        println!("initialize_actors_for_play world ({actors} actors)");
    }

    fn post_load(
        &mut self,
        _me: Handle<Self>,
        level: &Directory<Self>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.say("post_load");
        match &mut self.kind {
            Kind::Door { lever: link } | Kind::Lever { door: link } => link.resolve(level)?,
            Kind::Torch { seconds, frames } => {
                let burns = match (self.version, *seconds, frames.take()) {
                    (1, None, Some(frames)) => f64::from(frames) / OLD_FRAME_RATE,
                    (1, ..) => Err("a torch needs `frames` and no `seconds` in version 1")?,
                    (_, Some(seconds), None) => seconds,
                    _ => Err("a torch needs `seconds` and no `frames` since version 2")?,
                };
                Duration::try_from_secs_f64(burns)
                    .map_err(|_| format!("a torch cannot burn for {burns} seconds"))?;
                *seconds = Some(burns);
            }
            _ => {}
        }
        // A level file has no components.
        self.parts.extend(self.kind.part());
        self.version = VERSION;
        Ok(())
    }

    fn post_restore(&mut self, _me: Handle<Self>) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.say("post_restore");
        if self.version > VERSION {
            return Err("it was saved by a later version of the game".into());
        }
        Ok(())
    }

    announce!(
        post_duplicate,
        post_actor_created,
        pre_initialize_components,
        initialize_components,
        post_initialize_components,
        on_suspend
    );

    fn on_construction(&mut self, _me: Handle<Self>, _world: &mut World<Self>) {
        match self.kind {
            Kind::Chest { gold } => println!("on_construction {} ({gold} gold)", self.name),
            _ => self.say("on_construction"),
        }
    }

    fn begin_play(&mut self, me: Handle<Self>, world: &mut World<Self>) {
        self.say("begin_play");
        let timers = world.timers();
        match self.kind {
            Kind::Lever { .. } => {
                let pull = timers.invoke(me, Duration::from_secs(1), Pull);
                pull.expect("nothing has destroyed the lever");
            }
            Kind::Torch {
                seconds: Some(seconds),
                ..
            } => {
                timers.set_lifespan(me, Duration::from_secs_f64(seconds));
            }
            _ => {}
        }
    }

    fn on_resume(&mut self, _me: Handle<Self>, _world: &mut World<Self>, reason: ResumeReason) {
        println!("on_resume {} ({reason:?})", self.name.escape_debug());
    }

    fn tick(&mut self, _me: Handle<Self>, _world: &mut World<Self>, _dt: Duration) {
        self.say("tick");
    }

    fn on_invoke(&mut self, _me: Handle<Self>, world: &mut World<Self>, _event: &Pull) {
        self.say("on_invoke");
        if let Kind::Lever {
            door: Link::Actor(door),
        } = self.kind
        {
            world.destroy(door);
        }
    }

    fn end_play(&mut self, _me: Handle<Self>, world: &mut World<Self>, reason: EndPlayReason) {
        let now = world.timers().now();
        println!(
            "end_play {} ({reason:?} at {now:?})",
            self.name.escape_debug()
        );
        if let Kind::Door {
            lever: Link::Actor(lever),
        } = self.kind
            && reason == EndPlayReason::Destroyed
        {
            world.destroy(lever);
        }
    }

    fn begin_destroy(&mut self) {
        self.say("begin_destroy");
    }

    fn is_ready_for_finish_destroy(&mut self) -> bool {
        self.say("is_ready_for_finish_destroy");
        let held = self.kind == Kind::Statue;
        if held {
            self.kind = Kind::Rubble;
        }
        !held
    }

    fn finish_destroy(&mut self) {
        self.say("finish_destroy");
    }
}
