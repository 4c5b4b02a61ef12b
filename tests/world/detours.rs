//! A random game plays the same whether or not it is saved and loaded, or hidden and shown, on the way.

use std::cell::RefCell;
use std::error::Error;
use std::time::Duration;

use bandolier::Handle;
use bandolier::world::{
    Actor, Attached, Component, Components, Directory, EndPlayReason, Host, LevelId, LevelState,
    TickGroup, World,
};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::probe::ms;
use crate::support::setting;

thread_local! {
    static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// All that it does follows from its seed, which changes with each deed. Its handle never matters.
#[derive(Clone, Serialize, Deserialize)]
struct Mob {
    seed: u64,
    /// The name of the actor that it is loaded with as its `target`.
    neighbour: String,
    target: Option<Handle<Mob>>,
    parts: Components<Charm>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Charm;

/// The event of an actor's one repeating invoke. Those of the others are below it.
const REPEAT: u8 = 3;

/// Each event has its own instant in a millisecond. So many timers tie, but never two different invokes
/// of one actor: if the game itself hides that for a time, their order is not promised.
fn delay(now: Duration, millis: u64, event: u8) -> Duration {
    ms(now.as_millis() as u64 + millis) + Duration::from_micros(100) * event.into() - now
}

impl Mob {
    fn new(rng: &mut Rng) -> Self {
        Self {
            seed: rng.u64(..),
            neighbour: rng.u8(..4).to_string(),
            target: None,
            parts: (0..rng.u8(..2)).map(|_| Charm).collect(),
        }
    }

    /// Logs a hook, and does up to `most` things.
    fn act(&mut self, hook: &str, most: u8, me: Handle<Self>, world: &mut World<Self>) {
        let line = format!("{:?} {:x} {hook}", world.timers().now(), self.seed);
        LOG.with_borrow_mut(|log| log.push(line));
        let mut rng = Rng::with_seed(self.seed);
        self.seed = rng.u64(..);
        for _ in 0..rng.u8(..=most) {
            let (millis, event) = (rng.u64(1..30), rng.u8(..REPEAT));
            let delay = |event| delay(world.timers().now(), millis, event);
            let target = self.target.unwrap_or(me);
            let has_room = world.iter().count() < 25;
            match rng.u8(..16) {
                0..3 => _ = world.timers().invoke(me, delay(event), event),
                3 if !world.timers().is_invoking_of(me, &REPEAT) => {
                    _ = (world.timers()).invoke_repeating(
                        me,
                        delay(REPEAT),
                        ms(millis * 3),
                        REPEAT,
                    );
                }
                4 => {
                    _ = world
                        .timers()
                        .set_lifespan(me, delay(event) + ms(millis * 3))
                }
                5 => _ = world.timers().cancel_invoke_of(target, &event),
                6 => _ = world.timers().invoke(target, delay(event), event),
                7 | 8 if has_room => self.target = world.spawn(Mob::new(&mut rng)).ok(),
                9 if has_room => _ = world.spawn_owned(me, Mob::new(&mut rng)),
                10 => _ = world.destroy(target),
                11 => _ = world.send(target, move |it, world| it.act("message", 1, target, world)),
                12 if self.parts.iter().count() < 2 => _ = self.parts.add(Charm),
                13 => {
                    let first = self.parts.iter().map(|(id, _)| id).next();
                    first.map(|id| self.parts.remove(id));
                }
                _ => {}
            }
        }
    }
}

impl Actor for Mob {
    type Event = u8;

    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        Some(self.parts.attached())
    }

    fn tick_group(&self) -> TickGroup {
        [TickGroup::PrePhysics, TickGroup::PostPhysics][usize::from(self.seed.is_multiple_of(3))]
    }

    fn post_load(
        &mut self,
        _: Handle<Self>,
        level: &Directory<Self>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.target = Some(level.resolve(&self.neighbour)?);
        Ok(())
    }

    fn begin_play(&mut self, me: Handle<Self>, world: &mut World<Self>) {
        self.act("begin_play", 4, me, world);
    }

    fn tick(&mut self, me: Handle<Self>, world: &mut World<Self>, _: Duration) {
        self.act("tick", u8::from(self.seed.is_multiple_of(4)), me, world);
    }

    fn on_invoke(&mut self, me: Handle<Self>, world: &mut World<Self>, event: &u8) {
        self.act(&format!("on_invoke {event}"), 2, me, world);
    }

    fn end_play(&mut self, me: Handle<Self>, world: &mut World<Self>, reason: EndPlayReason) {
        // A world that has been saved quits, and that is no part of the game.
        if reason != EndPlayReason::Quit {
            self.act(&format!("end_play {reason:?}"), 2, me, world);
        }
    }
}

impl Component<Mob> for Charm {
    fn begin_play(&mut self, host: Host<'_, Mob>) {
        (host.actor).act("charm begin_play", 1, host.handle, host.world);
    }

    fn end_play(&mut self, host: Host<'_, Mob>, reason: EndPlayReason) {
        if reason != EndPlayReason::Quit {
            (host.actor).act("charm end_play", 0, host.handle, host.world);
        }
    }
}

type Detour = fn(&mut World<Mob>);

fn save_and_load(world: &mut World<Mob>) {
    let saved = world.snapshot().unwrap();
    #[cfg(feature = "serde")]
    let saved = rmp_serde::from_slice(&rmp_serde::to_vec(&saved).unwrap()).unwrap();
    *world = World::builder().build_from(&saved).unwrap();
}

/// Hides every level that is shown, takes the `inner` detour, and shows them again.
fn hide_and_show(world: &mut World<Mob>, inner: Detour) {
    let is_shown = |&level: &LevelId| world.level_state(level) == Some(LevelState::Shown);
    let levels = Vec::from_iter(world.levels().skip(1).filter(is_shown));
    levels.iter().for_each(|&it| world.hide_level(it).unwrap());
    inner(world);
    levels.iter().for_each(|&it| world.show_level(it).unwrap());
}

/// Plays the game of a seed, which streams, preloads, hides and shows levels of its own accord.
fn play(seed: u64, detour: Detour) -> Vec<String> {
    let (mut rng, mut detours) = (Rng::with_seed(seed), Rng::with_seed(!seed));
    let mut world = World::new();
    for step in 0..80 {
        let levels = Vec::from_iter(world.levels());
        let level = levels[rng.usize(..levels.len())];
        let mut load = || world.load_level((0..4).map(|n| (n.to_string(), Mob::new(&mut rng))));
        let new = load().unwrap();
        match rng.u8(..14) {
            _ if step == 6 => world.begin_play(),
            0 | 1 => _ = world.stream_in(new).unwrap(),
            2 => {
                let preloaded = world.stream_in_within(new, bandolier::Budget::objects(1));
                world.hide_level(preloaded.unwrap()).unwrap();
            }
            3 => _ = world.hide_level(level),
            4 | 5 => world.show_level(level).unwrap(),
            6 => _ = world.stream_out(level),
            _ => world.tick(ms(rng.u64(..20))),
        }
        if detours.u8(..4) == 0 {
            detour(&mut world);
        }
    }
    LOG.take()
}

#[test]
fn saving_and_hiding_change_nothing_that_happens() {
    let detours: [(_, Detour); 3] = [
        ("saved", save_and_load),
        ("hidden", |world| hide_and_show(world, |_| {})),
        ("both", |world| hide_and_show(world, save_and_load)),
    ];
    let (first, games) = (setting("BANDOLIER_SEED", 0), setting("BANDOLIER_CASES", 40));
    let mut invokes = 0;
    for seed in first..first + games {
        let plain = play(seed, |_| {});
        invokes += plain.iter().filter(|it| it.contains("on_invoke")).count();
        for (name, detour) in detours {
            let other = play(seed, detour);
            let difference = plain.iter().zip(&other).find(|(a, b)| a != b);
            assert_eq!(
                (difference, other.len()),
                (None, plain.len()),
                "seed {seed}, {name}"
            );
        }
    }
    assert!(invokes as u64 > 100 * games, "{invokes}");
}
