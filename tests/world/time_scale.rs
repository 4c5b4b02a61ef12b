//! An actor's own time, and stepping at a fixed rate.

use std::thread;
use std::time::Duration;

use bandolier::world::{Actor, Attached, Component, Components, Host, World};
use bandolier::{Error, Handle, NoEvent};

use crate::hidden_timers::fired;
use crate::probe::*;

#[test]
fn timers_count_in_the_actors_own_time_and_what_it_owns_keeps_the_worlds() {
    let (mut world, log) = playing();
    let a = world.spawn(log.probe("a")).unwrap();
    let b = world.spawn_owned(a, log.probe("b")).unwrap();
    let timers = world.timers();
    timers.invoke_repeating(a, ms(10), ms(10), 1).unwrap();
    timers.invoke(b, ms(25), 2).unwrap();
    timers.set_time_scale_for(a, 0.5, ms(40)).unwrap();
    assert!(timers.set_lifespan(a, ms(35)));
    assert_eq!(
        [a, b].map(|it| timers.time_scale(it)),
        [Some(0.5), Some(1.0)]
    );
    world.tick(ms(54));
    let expected = "a.on_invoke(1)@20 b.on_invoke(2)@25 a.on_invoke(1)@40 a.on_invoke(1)@50";
    assert_eq!(fired(&log).join(" "), expected);
    assert_eq!(world.timers().time_scale(a), Some(1.0));

    world.tick(ms(1));
    assert_eq!(world.timers().time_scale(a), None);
    assert_eq!(world.timers().set_time_scale(a, 2.0), Err(Error::Stale));
}

#[test]
fn a_worker_scales_its_spawn_before_that_has_entered() {
    let (mut world, log) = playing();
    let (spawner, probe) = (world.spawner(), log.probe("a"));
    let worker = thread::spawn(move || {
        let (a, timers) = (spawner.spawn(probe).unwrap(), spawner.timers());
        for scale in [-1.0, f32::NAN, f32::INFINITY] {
            assert_eq!(
                timers.set_time_scale(a, scale),
                Err(Error::InvalidTimeScale)
            );
        }
        timers.set_time_scale(a, 4.0).unwrap();
        timers.invoke(a, ms(8), 1).unwrap();
    });
    worker.join().unwrap();
    world.tick(ms(10));
    assert_eq!(fired(&log), ["a.on_invoke(1)@2"]);
}

#[test]
fn a_scale_outlasts_hiding_saving_and_the_editor_and_its_duration_runs_meanwhile() {
    let (mut world, log) = playing();
    let (cave, actors) = streamed(&mut world, ["a", "b", "c", "d"].map(|it| log.probe(it)));
    let [slow, frozen, brief, late] = actors;
    let timers = world.timers();
    assert!(actors.iter().all(|&it| timers.set_lifespan(it, ms(100))));
    timers.set_time_scale(slow, 0.5).unwrap();
    timers.set_time_scale(frozen, 0.0).unwrap();
    timers.set_time_scale_for(brief, 0.5, ms(30)).unwrap();
    world.hide_level(cave).unwrap();
    world.tick(ms(20));
    world.timers().set_time_scale(late, 2.0).unwrap();

    let (loaded, copy) = (reload(&mut world), world.play_in_editor().unwrap());
    for mut world in [world, loaded, copy] {
        world.tick(ms(20));
        let scales = actors.map(|it| world.timers().time_scale(it).unwrap());
        assert_eq!(scales, [0.5, 0.0, 1.0, 2.0]);
        world.show_level(cave).unwrap();
        world.tick(ms(10));
        let left = actors.map(|it| world.timers().lifespan_left(it).unwrap());
        assert_eq!(left, [95, 100, 90, 80].map(ms));
    }
}

/// It and its one component each add up their `dt`.
struct Watch(Duration, Components<Hand>);

struct Hand;

impl Actor for Watch {
    type Event = NoEvent;

    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        Some(self.1.attached())
    }

    fn tick(&mut self, _: Handle<Self>, _: &mut World<Self>, dt: Duration) {
        self.0 += dt;
    }
}

impl Component<Watch> for Hand {
    fn tick(&mut self, host: Host<'_, Watch>, dt: Duration) {
        host.actor.0 += dt;
    }
}

#[test]
fn a_frozen_actor_and_its_components_tick_with_the_worlds_dt_and_sixty_frames_are_a_second() {
    let mut world = World::new();
    world.begin_play();
    let watch = Watch(Duration::ZERO, Components::from_iter([Hand]));
    let watch = world.spawn(watch).unwrap();
    world.timers().set_time_scale(watch, 0.0).unwrap();
    (0..60).for_each(|_| world.tick(world.timers().until_frame(60)));
    assert_eq!((world.timers().now(), world[watch].0), (ms(1000), ms(2000)));
}
