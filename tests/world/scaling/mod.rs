//! A call costs the same however many there are of whatever it does not touch.
//!
//! Each test sets a scene at two sizes, and counts the instructions of the same few calls in both.

mod instructions;

use bandolier::world::{Actor, Attached, Component, Components, Host, LevelId, World};
use bandolier::{Budget, Handle, NoEvent};
use fastrand::Rng;

use self::instructions::instructions_in;
use crate::probe::{Rock, ms};

const SMALL: usize = 200;
const LARGE: usize = 100 * SMALL;
const ONE: Budget = Budget::objects(1);

/// `scene` takes a size, and returns the step that is counted. A few steps first run uncounted, so that
/// what happens only once, such as growing a list, is left out.
#[track_caller]
fn assert_flat<S: FnMut()>(scene: impl Fn(usize, Rng) -> S) {
    assert_flat_after(4, scene);
}

#[track_caller]
fn assert_flat_after<S: FnMut()>(uncounted: usize, scene: impl Fn(usize, Rng) -> S) {
    let count = |size, limit| {
        let mut step = scene(size, Rng::with_seed(1));
        (0..uncounted).for_each(|_| step());
        instructions_in(limit, || (0..4).for_each(|_| step()))
    };
    let small = count(SMALL, 1_000_000);
    let large = count(LARGE, 3 * small);
    println!("{small} instructions at {SMALL}, and {large} at {LARGE}");
    assert!(large < 2 * small, "{small} has become {large} or more");
}

fn playing<A: Actor>() -> World<A> {
    let mut world = World::new();
    world.begin_play();
    world
}

fn rocks(world: &mut World<Rock>, count: usize) -> Vec<Handle<Rock>> {
    Vec::from_iter((0..count).map(|_| world.spawn(Rock).unwrap()))
}

fn empty_levels(world: &mut World<Rock>, count: usize) -> Vec<LevelId> {
    let add = |_| world.stream_in(world.load_level::<String>([]).unwrap());
    (0..count).map(add).collect::<Result<_, _>>().unwrap()
}

/// Ticks until the roster has closed up after the dead.
fn settle(world: &mut World<Rock>) {
    (0..40).for_each(|_| world.tick(ms(1)));
}

#[test]
fn a_collection_stays_within_its_budget_after_many_have_died() {
    assert_flat_after(0, |size, mut rng| {
        let mut world = playing();
        let mut rocks = rocks(&mut world, size);
        rng.shuffle(&mut rocks);
        for &rock in &rocks[..size * 3 / 10] {
            assert!(world.destroy(rock));
        }
        move || assert_eq!(world.collect_within(Budget::objects(10)), 10)
    });
}

#[test]
fn no_destroy_pays_for_closing_all_the_holes() {
    assert_flat(|size, mut rng| {
        let mut world = playing();
        let mut rocks = rocks(&mut world, size);
        rng.shuffle(&mut rocks[1..]);
        // The first leaves a hole that all others must move over, once a quarter have died.
        world.destroy(rocks[0]);
        (0..size / 4 - 5).for_each(|_| assert!(world.destroy(rocks.pop().unwrap())));
        move || {
            assert!(world.destroy(rocks.pop().unwrap()));
            assert_eq!(world.collect_within(ONE), 1);
        }
    });
}

#[test]
fn deferred_spawns_cost_a_collection_nothing() {
    assert_flat(|size, mut rng| {
        let mut world = playing();
        let mut deferred = Vec::from_iter((0..size).map(|_| world.spawn_deferred(Rock).unwrap()));
        rng.shuffle(&mut deferred);
        move || {
            deferred.pop();
            assert_eq!(world.collect(), 1);
        }
    });
}

#[test]
fn abandoned_spawns_are_collected_within_the_budget() {
    assert_flat_after(0, |size, _| {
        let mut world = playing();
        drop(Vec::from_iter(
            (0..size).map(|_| world.spawn_deferred(Rock).unwrap()),
        ));
        move || assert_eq!(world.collect_within(ONE), 1)
    });
}

#[test]
fn a_level_costs_the_same_among_many_that_are_on_their_way() {
    assert_flat(|size, mut rng| {
        let mut world = playing();
        let mut levels = empty_levels(&mut world, size);
        levels
            .iter()
            .for_each(|&it| world.hide_level_within(it, ONE).unwrap());
        rng.shuffle(&mut levels);
        move || {
            let level = levels.pop().unwrap();
            world.show_level(level).unwrap();
            world.hide_level(level).unwrap();
            assert!(world.stream_out(level));
        }
    });
}

#[test]
fn idle_levels_cost_a_frame_nothing() {
    assert_flat(|size, _| {
        let mut world = playing();
        empty_levels(&mut world, size);
        settle(&mut world);
        move || {
            let rock = world.spawn(Rock).unwrap();
            world.destroy(rock);
            world.tick(ms(1));
        }
    });
}

#[test]
fn a_past_burst_of_levels_costs_nothing() {
    assert_flat(|size, _| {
        let mut world = playing();
        for level in empty_levels(&mut world, size) {
            world.stream_out_within(level, ONE);
        }
        settle(&mut world);
        move || {
            assert_eq!(world.levels().count(), 1);
            world
                .open_map(world.load_level([("rock", Rock)]).unwrap())
                .unwrap();
            world.tick(ms(1));
        }
    });
}

#[test]
fn a_past_burst_of_workers_spawns_costs_nothing() {
    assert_flat(|size, _| {
        let mut world = playing();
        let spawner = world.spawner();
        let burst = Vec::from_iter((0..size).map(|_| spawner.spawn(Rock).unwrap()));
        world.tick(ms(1));
        burst
            .into_iter()
            .for_each(|it| assert!(spawner.destroy(it)));
        settle(&mut world);
        move || {
            let rock = spawner.spawn(Rock).unwrap();
            world.tick(ms(1));
            assert!(world.get(rock).is_some() && world.destroy(rock));
            world.collect();
        }
    });
}

#[test]
fn waiting_mail_and_messages_cost_other_calls_nothing() {
    assert_flat(|size, mut rng| {
        let mut world = playing();
        let spawner = world.spawner();
        let mailed = Vec::from_iter((0..size).map(|_| spawner.spawn(Rock).unwrap()));
        mailed
            .iter()
            .for_each(|&it| assert!(world.send(it, |_, _| {})));
        move || {
            assert!(world.send(mailed[rng.usize(..size)], |_, _| {}));
            let rock = world.spawn(Rock).unwrap();
            assert!(spawner.spawn(Rock).is_ok() && world.destroy(rock));
            assert_eq!(world.collect_within(ONE), 1);
        }
    });
}

#[test]
fn an_owned_actor_costs_the_same_among_many() {
    assert_flat(|size, mut rng| {
        let mut world = playing();
        let owner = world.spawn(Rock).unwrap();
        let mut owned = Vec::from_iter((0..size).map(|_| world.spawn_owned(owner, Rock).unwrap()));
        rng.shuffle(&mut owned);
        move || {
            let [a, b] = [(); 2].map(|()| owned.pop().unwrap());
            world.set_owner(a, Some(b)).unwrap();
            assert!(world.destroy(b) && !world.is_live(a));
        }
    });
}

struct Rack(Components<Bolt>);

/// As it begins play, it adds this many more, one after the other.
struct Bolt(usize);

impl Actor for Rack {
    type Event = NoEvent;

    fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
        Some(self.0.attached())
    }
}

impl Component<Rack> for Bolt {
    fn begin_play(&mut self, host: Host<'_, Rack>) {
        if let Some(more) = self.0.checked_sub(1) {
            host.actor.0.add(Bolt(more));
        }
    }
}

#[test]
fn a_component_is_added_and_removed_at_the_same_cost_among_many() {
    assert_flat(|size, mut rng| {
        let mut world = playing();
        let rack = world
            .spawn(Rack((0..size).map(|_| Bolt(0)).collect()))
            .unwrap();
        let mut ids = Vec::from_iter(world[rack].0.iter().map(|(id, _)| id));
        rng.shuffle(&mut ids);
        move || {
            world.call(rack, |rack, _| assert!(rack.0.remove(ids.pop().unwrap())));
            world.call(rack, |rack, _| rack.0.add(Bolt(1)));
        }
    });
}
