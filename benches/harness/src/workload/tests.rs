//! A contender that skips work must not get a time.

use std::sync::Mutex;

use super::cooldowns::{self, Cooldowns, Order};
use super::frame::{self, Scene};
use super::get;
use super::iterate::{self, Field, Occupancy, Systems};
use crate::object::Object;

/// A correct contender, unless told otherwise.
#[derive(Default)]
struct Naive {
    objects: Vec<(u32, Object)>,
    now_ms: u32,
    late_ms: u32,
    skipped: usize,
}

impl Field for Naive {
    fn fly_all(&mut self) {
        for (_, object) in &mut self.objects[self.skipped..] {
            object.fly();
        }
    }

    fn total_moves(&self) -> u64 {
        self.objects.iter().map(|(_, object)| object.moves()).sum()
    }
}

impl Systems for Naive {
    fn run_systems(&mut self) -> (u64, usize) {
        self.objects.iter_mut().for_each(|(_, object)| object.fly());
        for (_, object) in &mut self.objects[self.skipped..] {
            object.grow_older();
        }
        let phases = self.objects.iter().map(|(_, object)| object.phase());
        (
            phases.clone().map(u64::from).sum(),
            phases.filter(|&phase| phase == 0).count(),
        )
    }
}

impl Scene for Naive {
    fn spawn_all(&mut self, lifespans_ms: &[u32]) {
        let start = self.now_ms + self.late_ms;
        let bullets = lifespans_ms.iter().zip(0..);
        self.objects
            .extend(bullets.map(|(lifespan, id)| (start + lifespan, Object::new(id))));
    }

    fn fly_all(&mut self, _: u32) -> usize {
        Field::fly_all(self);
        0
    }

    fn advance(&mut self, ms: u32) -> usize {
        self.now_ms += ms;
        self.objects
            .extract_if(.., |(deadline, _)| *deadline <= self.now_ms)
            .count()
    }

    fn total_moves(&self) -> u64 {
        Field::total_moves(self)
    }
}

impl get::Lookup for Naive {
    type Handle = usize;

    fn insert(&mut self, value: Object) -> usize {
        self.objects.push((0, value));
        self.objects.len() - 1
    }

    fn look_up(&self, indices: &[usize]) -> u64 {
        let found = indices.iter().filter(|&&index| index >= self.skipped);
        found
            .map(|&index| u64::from(self.objects[index].1.id()))
            .sum()
    }
}

/// It never sets a timer that will be cancelled, and keeps a firing's checksum as an id.
impl Cooldowns for Mutex<Box<Naive>> {
    type Key = ();

    fn set_all(&self, orders: &[Order], keys: &mut Vec<()>) {
        let mut naive = self.lock().unwrap();
        for order in orders {
            if order.interrupted {
                keys.push(());
            } else {
                let deadline = naive.now_ms + naive.late_ms + order.delay_ms;
                naive
                    .objects
                    .push((deadline, Object::new(order.owner + order.event)));
            }
        }
    }

    fn cancel_all(&self, keys: &mut Vec<()>) -> usize {
        keys.drain(..).count()
    }

    fn advance(&self, ms: u32) -> u64 {
        let naive = &mut **self.lock().unwrap();
        naive.now_ms += ms;
        let due = naive
            .objects
            .extract_if(.., |(deadline, _)| *deadline <= naive.now_ms);
        due.map(|(_, object)| u64::from(object.id())).sum()
    }
}

const HUNDRED: Occupancy = Occupancy {
    slots: 100,
    live: 100,
};

fn late() -> Box<Naive> {
    Box::new(Naive {
        late_ms: 1,
        ..Naive::default()
    })
}

fn skipping() -> Box<Naive> {
    Box::new(Naive {
        skipped: 1,
        ..Naive::default()
    })
}

fn with_a_hundred(mut naive: Box<Naive>) -> Box<Naive> {
    naive.spawn_all(&[1; 100]);
    naive
}

#[test]
fn a_correct_contender_passes() {
    iterate::systems_trial(with_a_hundred(Box::default()), HUNDRED)(200);
    frame::trial(Box::<Naive>::default(), 8)(200);
    cooldowns::trial(Box::new(Mutex::<Box<Naive>>::default()), 2)(100);
    get::trial(Naive::default())(1);
}

#[test]
#[should_panic(expected = "expiries in frame")]
fn frame_catches_a_lifespan_one_millisecond_long() {
    frame::trial(late(), 8)(1);
}

#[test]
#[should_panic(expected = "moves")]
fn frame_catches_a_bullet_left_behind() {
    frame::trial(skipping(), 8)(200);
}

#[test]
#[should_panic(expected = "moves")]
fn a_pass_catches_a_skipped_object() {
    iterate::pass_trial(with_a_hundred(skipping()), 100)(1);
}

#[test]
#[should_panic(expected = "phases")]
fn systems_catches_an_object_that_one_loop_skips() {
    iterate::systems_trial(with_a_hundred(skipping()), HUNDRED)(1);
}

#[test]
#[should_panic(expected = "left == right")]
fn get_catches_a_miss() {
    get::trial(*skipping())(1);
}
