//! A map and a queue of its keys behind a mutex, in which a new object replaces the oldest.

use std::collections::VecDeque;

use bandolier_harness::workload::oldest::{self, Budgeted};
use bandolier_harness::{Contender, Object};
use slotmap::{DefaultKey, SlotMap};

use crate::lock::Lock;

type Queued = (SlotMap<DefaultKey, Object>, VecDeque<DefaultKey>);

pub(crate) fn queues(live: usize, threads: usize) -> Vec<Contender> {
    fn behind<L: Lock<Queued>>(name: &'static str, live: usize, threads: usize) -> Contender {
        let queue = move || Box::new(Locked(L::from(Queued::default()), live));
        Contender::new(name, move || oldest::trial(queue(), live, threads))
    }
    vec![
        behind::<std::sync::Mutex<_>>("Mutex<SlotMap + VecDeque> (std)", live, threads),
        behind::<parking_lot::Mutex<_>>("Mutex<SlotMap + VecDeque> (parking_lot)", live, threads),
    ]
}

/// The lock, and the budget.
struct Locked<L>(L, usize);

impl<L: Lock<Queued>> Budgeted for Locked<L> {
    fn add_each(&self, count: usize) {
        for id in 0..count as u32 {
            let (map, order) = &mut *self.0.enter();
            while map.len() >= self.1 {
                map.remove(order.pop_front().unwrap());
            }
            order.push_back(map.insert(Object::new(id)));
        }
    }

    fn live(&self) -> usize {
        self.0.enter().0.len()
    }
}
