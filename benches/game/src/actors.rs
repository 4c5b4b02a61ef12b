//! A world whose actors move in their `tick`.

use std::time::Duration;

use bandolier::world::{Actor, World};
use bandolier::{Handle, NoEvent};
use bandolier_harness::workload::inputs;
use bandolier_harness::workload::iterate::{self, Field};
use bandolier_harness::{Object, Trial};

const FRAME: Duration = Duration::from_millis(16);

pub fn tick<const IS_MORTAL: bool>(actors: usize, replaced: usize) -> Trial {
    rehearse::<IS_MORTAL>();
    let mut world = World::<Drone<IS_MORTAL>>::new();
    world.begin_play();
    let mut handles: Vec<_> = (0..actors as u32)
        .map(|id| world.spawn(Drone(Object::new(id))).unwrap())
        .collect();

    // A hundredth of the actors are replaced between two collections.
    for (done, victim) in (1..).zip(inputs::random(replaced, 0..=actors as u32 - 1)) {
        let handle = &mut handles[victim as usize];
        assert!(world.destroy(*handle));
        *handle = world.spawn(Drone(Object::new(done as u32))).unwrap();
        if done % actors.div_ceil(100) == 0 {
            world.collect();
        }
    }
    iterate::pass_trial(Box::new(Game(world)), actors)
}

/// A mortal one has a call on the world in its `tick`, so the compiler must really lend it the world.
struct Drone<const IS_MORTAL: bool>(Object);

impl<const IS_MORTAL: bool> Actor for Drone<IS_MORTAL> {
    type Event = NoEvent;

    fn tick(&mut self, me: Handle<Self>, world: &mut World<Self>, _: Duration) {
        self.0.fly();
        if IS_MORTAL && self.0.is_lost() {
            world.destroy(me);
        }
    }
}

struct Game<const IS_MORTAL: bool>(World<Drone<IS_MORTAL>>);

impl<const IS_MORTAL: bool> Field for Game<IS_MORTAL> {
    fn fly_all(&mut self) {
        self.0.tick(FRAME);
    }

    fn total_moves(&self) -> u64 {
        self.0.iter().map(|(_, drone)| drone.0.moves()).sum()
    }
}

/// A drone stands still until play begins.
fn rehearse<const IS_MORTAL: bool>() {
    let mut world = World::<Drone<IS_MORTAL>>::new();
    let drone = world.spawn(Drone(Object::new(0))).unwrap();
    world.tick(FRAME);
    world.begin_play();
    world.tick(FRAME);
    assert_eq!(world[drone].0.moves(), 1);
}
